//! Gives the shared library its SONAME.

use std::{env, os::unix::fs::symlink, path::PathBuf};

const SONAME: &str = "libbamako.so.1";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Android's packages hold only files that end in `.so`.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{SONAME}");
        // Lets a program run against the build folder. `install.sh` does not rely on it.
        if let Some(folder) = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).ancestors().nth(3) {
            let _ = symlink("libbamako.so", folder.join(SONAME));
        }
    }
}
