//! A plugin execution provider that runs ONNX Runtime's models on Bamako.
