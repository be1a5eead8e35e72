//! `cl-sys` always asks the linker for `-lOpenCL`. An empty archive satisfies it, so building needs no library.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_LINKED").is_none() {
        let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
        fs::write(folder.join("libOpenCL.a"), b"!<arch>\n")?;
        // Zig looks only for a shared library, but takes any contents. Elsewhere `cargo run` would try to load it.
        let (shared, target) = (folder.join("libOpenCL.so"), env::var("TARGET").unwrap_or_default());
        println!("cargo::rerun-if-env-changed=CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"));
        if env::var("RUSTC_LINKER").is_ok_and(|linker| linker.contains("zig")) {
            fs::write(shared, b"!<arch>\n")?;
        } else if shared.exists() {
            fs::remove_file(shared)?;
        }
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
