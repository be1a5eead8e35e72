//! An external delegate that runs LiteRT's models on Bamako.
