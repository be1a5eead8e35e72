//! The C functions, called as an application calls them.

mod client;
mod misuse;
mod running;
