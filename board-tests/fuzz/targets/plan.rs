#![no_main]

#[path = "../../tests/stored/parsers.rs"]
#[expect(dead_code, reason = "the other targets use the rest")]
mod parsers;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    parsers::plan(bytes);
});
