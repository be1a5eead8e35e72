//! The header is what the sources generate, and the C tests misuse each of its functions.

use std::{env, fs};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

fn generated() -> String {
    let config = cbindgen::Config::from_root_or_default(FOLDER);
    let mut header = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(format!("{FOLDER}/src/lib.rs"));
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_header_is_current() {
    let path = format!("{FOLDER}/include/bamako.h");
    if env::var_os("BAMAKO_WRITE_HEADER").is_some() {
        fs::write(&path, generated()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == generated(), "run again with BAMAKO_WRITE_HEADER=1");
}

#[test]
fn every_function_is_misused() {
    let (header, misuse) = (generated(), fs::read_to_string(format!("{FOLDER}/tests/misuse.c")).unwrap());
    let names: Vec<_> = header.split("BamakoStatus bamako_").skip(1).filter_map(|rest| rest.split_once('(')).collect();
    assert!(names.len() > 40);
    for (name, _) in names {
        assert!(misuse.contains(&format!(", bamako_{name}(")), "misuse.c expects no failure of bamako_{name}");
    }
}

#[test]
fn pkg_config_has_the_crates_version() {
    assert!(include_str!("../bamako.pc").contains(concat!("Version: ", env!("CARGO_PKG_VERSION"), "\n")));
}
