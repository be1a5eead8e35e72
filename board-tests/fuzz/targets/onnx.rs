#![no_main]

#[path = "../../../runtime/model/tests/common/mod.rs"]
mod common;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.get(4..8) != Some(b"TFL3") {
        let _ = common::compile(bytes).map_err(|error| error.to_string());
    }
});
