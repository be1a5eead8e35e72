//! What real drivers do and allow.

use std::process::Command;

use crate::Folder;

/// It prints at once, and again through C's buffer, which is flushed only when the process exits.
const TALKATIVE_DRIVER: &str = r#"
#include <stdio.h>
__attribute__((constructor)) static void start(void) {
    puts("arm_release_ver: g6p0-01eac0"), fflush(stdout);
    printf("rk_so_ver: 7");
}"#;

#[test]
fn json_stays_parseable_when_the_driver_prints_a_banner() {
    let folder = Folder::new();
    folder.write("banner.c", TALKATIVE_DRIVER);
    // The library takes its OpenCL functions from the system's.
    let arguments = ["banner.c", "-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-o", "banner.so"];
    assert!(Command::new("cc").current_dir(&folder.0).args(arguments).status().unwrap().success());
    let commands = [
        ("devices --json", "devices"),
        ("bench model.tflite --runs 1 --json", "median_ms"),
        ("profile model.tflite --runs 1 --json", "layers"),
    ];
    for (command, key) in commands {
        let outcome = folder.call(&format!("BAMAKO_OPENCL_LIBRARY=./banner.so {command}"));
        let report: serde_json::Value = serde_json::from_str(&outcome.stdout).expect(command);
        assert!(report.get(key).is_some(), "{report}");
        assert!(outcome.stderr.contains("g6p0-01eac0") && outcome.stderr.contains("rk_so_ver"), "{}", outcome.stderr);
    }
}

#[test]
fn the_standard_output_can_still_be_named_as_a_file() {
    let folder = Folder::new();
    let outcome = folder.call_after("exec > m.plan", "compile model.tflite --target g610 --output /dev/stdout");
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    assert_eq!(folder.json("inspect m.plan --json")["target"], "Mali-G610");
}
