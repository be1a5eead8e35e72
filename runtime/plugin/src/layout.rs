//! Declares a host's C structs so that a test can compare them with its headers.
//!
//! The test writes what Rust has laid out as static assertions, and gives them to the C compiler with the real headers.

use std::{
    env,
    io::Write,
    process::{Command, Stdio},
};

/// Declares `#[repr(C)]` structs under their C names, and for tests a function `layout` with C conditions on them.
///
/// A struct may end before the host's does. The field behind a `;` is one that the headers do not have.
#[macro_export]
macro_rules! c_structs {
    ($($(#[$meta:meta])* struct $name:ident { $($field:ident: $type:ty),* $(,)? $(; $padding:ident: $room:ty)? })*) => {
        $(
            $(#[$meta])*
            #[repr(C)]
            #[allow(non_snake_case, dead_code, reason = "the fields are the header's")]
            pub struct $name {
                $(pub $field: $type,)*
                $(pub $padding: $room,)?
            }
        )*

        #[cfg(test)]
        pub fn layout() -> Vec<String> {
            vec![$($({
                let (name, field) = (stringify!($name), stringify!($field).trim_start_matches("r#"));
                let (offset, size) = (std::mem::offset_of!($name, $field), size_of::<$type>());
                format!("offsetof({name}, {field}) == {offset} && sizeof((({name} *)0)->{field}) == {size}")
            },)*)*]
        }
    };
}

/// Declares the values of a host's enums under their C names, and for tests a function `values` with C conditions on them.
#[macro_export]
macro_rules! c_constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(
            #[allow(non_upper_case_globals, reason = "the name is the header's")]
            pub const $name: $type = $value;
        )*

        #[cfg(test)]
        pub fn values() -> Vec<String> {
            vec![$(format!("{} == {}", stringify!($name), $name)),*]
        }
    };
}

/// Whether the C compiler finds all `conditions` true, with these headers from the folder `BAMAKO_HOST_HEADERS`. It prints
/// those that are not.
pub fn holds_in_c(headers: &[&str], conditions: &[String]) -> std::io::Result<bool> {
    let folder = env::var_os("BAMAKO_HOST_HEADERS").ok_or_else(|| std::io::Error::other("set BAMAKO_HOST_HEADERS"))?;
    let includes = ["stddef.h"].iter().chain(headers).map(|header| format!("#include <{header}>\n"));
    let assertions = conditions.iter().map(|condition| format!("_Static_assert({condition}, \"{condition}\");\n"));
    let mut command = Command::new("cc");
    let mut compiler =
        command.args(["-fsyntax-only", "-x", "c", "-", "-I"]).arg(folder).stdin(Stdio::piped()).spawn()?;
    if let Some(mut source) = compiler.stdin.take() {
        source.write_all(includes.chain(assertions).collect::<String>().as_bytes())?;
    }
    Ok(compiler.wait()?.success())
}
