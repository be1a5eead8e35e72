//! `--api gles`, on a machine whose OpenCL is missing.

use crate::{
    Folder, Y,
    file::{I8, RELU, Subgraph, Tensor},
};

const NO_OPENCL: &str = "BAMAKO_OPENCL_LIBRARY=missing.so";

#[test]
fn every_command_works_without_opencl() {
    let (folder, gles) = (Folder::new(), |line: &str| format!("{NO_OPENCL} {line} --api gles"));
    let device = &folder.json(&gles("devices --json"))["devices"][0];
    let name = device["name"].as_str().unwrap();
    assert_eq!(device["software"], name.contains("a software renderer"));
    assert!(folder.succeeds(&gles("devices")).starts_with(name));

    assert_eq!(folder.result(&gles("run model.tflite --input x.npy")), Y);
    assert_eq!(
        folder.result(&format!("{NO_OPENCL} BAMAKO_API=gles run model.tflite --input x.npy --precision f16")),
        Y
    );
    let report = folder.json(&gles("bench model.tflite --runs 2 --device-time --json"));
    assert_eq!((report["device"].as_str(), report["host_steps"].as_u64()), (Some(name), Some(0)));
    assert_eq!(report["programs_built"], 0, "the first run has filled the cache");
    assert_eq!(folder.json(&gles("profile model.tflite --runs 2 --json"))["layers"][0]["operator"], "fully_connected");
    assert!(folder.succeeds(&gles("verify model.tflite")).contains("all 1 layers agree with the host"));
    assert_eq!(folder.json(&gles("inspect model.tflite --json"))["api"], "gles");
}

#[test]
fn a_plan_names_its_back_end() {
    let folder = Folder::new();
    assert!(
        folder
            .succeeds("compile model.tflite --api gles --target t860 --output mali.plan")
            .contains("Mali-T860 under OpenGL ES")
    );
    folder.succeeds("compile model.tflite --api gles --output own.plan");
    folder.succeeds("compile model.tflite --target g610 --output opencl.plan");
    assert_eq!(folder.result("run mali.plan --api gles --input x.npy"), Y);
    assert_eq!(folder.json("bench own.plan --api gles --no-cache --runs 1 --json")["programs_built"], 0);
    assert_eq!(folder.json("inspect own.plan --json")["api"], "gles");
    folder.fails("bench mali.plan", 1, "the plan is for OpenGL ES, not OpenCL; run it with --api gles");
    folder.fails("bench opencl.plan --api gles", 1, "the plan is for OpenCL, not OpenGL ES");
}

#[test]
fn a_missing_driver_is_explained_and_the_other_is_suggested() {
    let folder = Folder::new();
    for command in ["devices", "bench model.tflite"] {
        folder.fails(&format!("{NO_OPENCL} {command}"), 1, "try --api gles");
        folder.fails(&format!("BAMAKO_EGL_LIBRARY=absent.so {command} --api gles"), 1, "absent.so");
        assert!(!folder.call(&format!("{NO_OPENCL} BAMAKO_EGL_LIBRARY=absent.so {command}")).stderr.contains("gles"));
    }
    folder.fails("tune model.tflite --tuning board.tuning --api gles", 2, "only OpenCL's kernels can be tuned");
}

#[test]
fn quantized_tensors_and_run_time_sizes_are_refused_with_the_cause() {
    let folder = Folder::new();
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(I8, &[2, 3]).scaled(&[0.5], 0));
    model.then(RELU, &[x], &[], Tensor::new(I8, &[2, 3]).scaled(&[0.25], 3));
    folder.write("bytes.tflite", model.file());
    folder.fails("bench bytes.tflite --api gles", 3, "there is no kernel for quantized tensors on OpenGL ES");
    let listed = folder.call("inspect bytes.tflite --api gles --json");
    let report: serde_json::Value = serde_json::from_str(&listed.stdout).unwrap();
    assert_eq!((listed.status, &report["unsupported"][0]["node"]), (3, &"t1".into()));

    let edges = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/embedded/edges.onnx");
    std::fs::copy(edges, folder.path("edges.onnx")).unwrap();
    folder.fails("inspect edges.onnx --dim width=..64 --api gles", 3, "OpenGL ES takes no run-time sizes");
}
