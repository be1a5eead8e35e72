use std::fs;

use serde_json::json;

use crate::{Folder, Y};

const NO_DRIVER: &str = "BAMAKO_OPENCL_LIBRARY=absent.so";

#[test]
fn run_gives_one_answer_on_the_device_and_on_the_host() {
    let folder = Folder::new();
    assert_eq!(folder.result("run model.tflite --input x.npy"), Y);
    assert_eq!(folder.result("run model.tflite --input x.npy --precision f16 --keep-f32 t2"), Y);
    assert_eq!(folder.result(&format!("{NO_DRIVER} BAMAKO_DEVICE=host run model.tflite --input x.npy")), Y);
    assert_eq!(folder.result("run model.tflite --input x.npy --device host --cut t2"), [3.0, -4.0, 9.0, 4.0]);
}

#[test]
fn devices_lists_what_there_is_or_what_was_tried() {
    let folder = Folder::new();
    let name = folder.json("devices --json")["devices"][0]["name"].clone();
    assert!(folder.succeeds("devices").contains(name.as_str().unwrap()));
    folder.fails(&format!("{NO_DRIVER} devices"), 1, "absent.so");
    folder.fails(&format!("{NO_DRIVER} bench model.tflite"), 1, "no OpenCL device was found");
}

#[test]
fn inspect_needs_no_driver() {
    let report = Folder::new().json(&format!("{NO_DRIVER} inspect model.tflite --json"));
    assert_eq!(report["inputs"], json!([{ "name": "t0", "type": "f32", "shape": [2, 3], "quantization": null }]));
    assert_eq!(report["operators"], json!({ "FULLY_CONNECTED": 1, "RELU": 1 }));
    assert_eq!([&report["dispatches"], &report["host_steps"]], [1, 0]);
}

#[test]
fn bench_has_its_keys_and_builds_nothing_from_a_warm_cache() {
    let folder = Folder::new();
    assert_eq!(folder.json("bench model.tflite --runs 3 --json")["programs_built"], 1);
    let report = folder.json("bench model.tflite --runs 3 --json --fps 200");
    assert_eq!([&report["programs_built"], &report["dispatches"], &report["host_steps"]], [0, 1, 0]);
    let keys = "median_ms p10_ms p90_ms first_result_ms arena_bytes weight_bytes p99_ms max_ms missed cpu_percent";
    assert!(report["device"].is_string() && keys.split(' ').all(|key| report[key].is_number()), "{report}");
    assert_eq!(folder.json("bench model.tflite --runs 1 --json --no-cache")["programs_built"], 1);
    assert_eq!(folder.json("bench model.tflite --runs 1 --json --device host")["host_steps"], 3);
}

#[test]
fn bench_reads_the_devices_clock_only_when_asked() {
    let folder = Folder::new();
    assert!(folder.json("bench model.tflite --json --runs 2 --device-time")["device_ms"].is_f64());
    assert!(folder.json("bench model.tflite --json --runs 2")["device_ms"].is_null());
}

#[test]
fn profile_names_the_fused_layers_and_writes_a_trace() {
    let folder = Folder::new();
    let layer = &folder.json("profile model.tflite --json --trace trace.json")["layers"][0];
    assert_eq!(
        [&layer["name"], &layer["operator"], &layer["operations"]],
        [&json!("t2 + t3"), &json!("fully_connected"), &json!(24)]
    );
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(folder.path("trace.json")).unwrap()).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == "t2 + t3"));
}

#[test]
fn tune_writes_a_file_that_other_commands_use() {
    let folder = Folder::new();
    folder.succeeds("tune model.tflite --tuning board.tuning --tune rapid");
    assert!(fs::read_to_string(folder.path("board.tuning")).unwrap().contains("fully_connected"));
    assert_eq!(folder.result("run model.tflite --input x.npy --tuning board.tuning"), Y);

    let uses = [
        ("bench model.tflite --runs 1", "note", 1),
        ("compile model.tflite --output m.plan", "note", 1),
        ("compile model.tflite --output m.plan --target g52", "warning", 0),
        ("inspect model.tflite --json", "warning", 0),
    ];
    for (command, level, tuned) in uses {
        let outcome = folder.call(&format!("{command} --tuning board.tuning"));
        let says_so = outcome.stderr.contains(&format!("{tuned} of 1 layers found an entry"));
        assert!(outcome.status == 0 && outcome.stderr.starts_with(level) && says_so, "{command}: {}", outcome.stderr);
    }
}

#[test]
fn a_plan_runs_from_its_binaries_and_carries_metadata() {
    let folder = Folder::new();
    folder.write("labels.txt", "a\nb\n");
    folder.succeeds("compile model.tflite --output m.plan --metadata version=7 --metadata labels=@labels.txt");
    assert_eq!(folder.result("run m.plan --input x.npy"), Y);
    assert_eq!(folder.json("bench m.plan --runs 1 --json --no-cache")["programs_built"], 0);
    assert_eq!(folder.json("inspect m.plan --json")["metadata"], json!({ "version": "7", "labels": "a\nb\n" }));
    folder.fails("run m.plan --input x.npy --output-dir out --device host", 1, "needs the TFLite or ONNX file");
}

#[test]
fn compile_for_a_target_needs_no_driver() {
    let folder = Folder::new();
    folder.succeeds(&format!("{NO_DRIVER} compile model.tflite --output m.plan --target g52:mesa"));
    assert_eq!(folder.json("inspect m.plan --json")["target"], "Mali-G52");
}

#[test]
fn verify_dumps_both_sides_of_each_layer() {
    let folder = Folder::new();
    assert!(folder.succeeds("verify model.tflite --input x.npy --dump layers").contains("agree with the host"));
    for name in ["layers/0000_t3.npy", "layers/0000_t3.host.npy"] {
        assert_eq!(
            npyz::NpyFile::new(&fs::read(folder.path(name)).unwrap()[..]).unwrap().into_vec::<f32>().unwrap(),
            Y
        );
    }
}

#[test]
fn a_damaged_cache_is_rebuilt_and_changes_no_answer() {
    let (folder, bench) = (Folder::new(), "bench model.tflite --runs 1 --json --cache-dir kept");
    assert_eq!(folder.json(bench)["programs_built"], 1);
    let entry = fs::read_dir(folder.path("kept")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&entry).unwrap();
    let late = bytes.len() * 9 / 10;
    bytes[late] ^= 1;
    for damaged in [&bytes[..], &bytes[..late]] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(folder.result("run model.tflite --input x.npy --cache-dir kept"), Y);
        assert_eq!(folder.json(bench)["programs_built"], 0);
    }
}

#[test]
fn a_kill_or_a_full_disk_leaves_the_old_plan() {
    let (folder, line) = (Folder::new(), "compile model.tflite --output m.plan --target g52");
    folder.succeeds("compile model.tflite --output m.plan --target g610");
    let old = fs::read(folder.path("m.plan")).unwrap();
    // Writing past the limit kills the process, or fails if it ignores that signal.
    for (limits, status) in [("ulimit -c 0 && ulimit -f 1", 128), ("trap '' XFSZ && ulimit -f 1", 1)] {
        assert_eq!(folder.call_after(limits, line).status, status);
        assert_eq!(fs::read(folder.path("m.plan")).unwrap(), old);
    }
}
