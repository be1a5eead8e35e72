//! Files that are no model, are damaged, or ask for too much.

use std::{fs, os::unix::fs::symlink, path::Path};

use bamako::core::DeviceInfo;
use bamako_model::{Error, Model, Options};

use crate::{
    on_host,
    writer::{Attribute::*, *},
};

fn relu() -> File {
    File::new(13).input("x", F32, &[2]).node("y = Relu x", &[]).output("y")
}

#[test]
fn each_kind_of_other_file_is_named() {
    let plan = relu().import().unwrap().graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default());
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    let kinds: [(&[u8], _); 4] =
        [(b"", "empty"), (pointer, "Git LFS"), (&plan.unwrap(), "compiled plan"), (b"\x89PNG\r\n\x1a\n", "neither")];
    for (bytes, name) in kinds {
        assert!(matches!(Model::from_bytes(bytes), Err(Error::NotAModel(what)) if what.contains(name)), "{name}");
    }
    assert!(matches!(Model::from_path("no such model.onnx"), Err(Error::Read { .. })));
}

#[test]
fn a_file_that_is_cut_anywhere_is_called_truncated() {
    let bytes = relu().bytes();
    for length in 2..bytes.len() {
        let error = Model::from_bytes(&bytes[..length]).unwrap_err();
        assert!(matches!(error, Error::Damaged { .. }), "{length} bytes: {error}");
    }
}

#[test]
fn contradictions_are_refused_by_name() {
    let start = || File::new(13).input("x", F32, &[2]).output("y");
    let cases = [
        (start().node("y = Add x z", &[]).node("z = Neg y", &[]), "cycle"),
        (start().node("y = Neg x", &[]).node("y = Abs x", &[]), "two nodes produce `y`"),
        (start().node("y = Add x z", &[]), "no tensor `z`"),
        (start().floats("w", &[1 << 20], &[1.0]).node("y = Neg w", &[]), "holds 4 bytes"),
        (start().floats("w", &[1 << 40, 1 << 40], &[]).node("y = Neg w", &[]), "larger than the limit"),
        (start().floats("w", &[-2], &[]).node("y = Neg w", &[]), "-2 is not a size"),
        (start().longs("i", &[], &[2]).node("y = Gather x i", &[]), "index 2 is outside"),
        (start().node("y = Softmax x", &[("axis", Int(i64::MIN))]), "has no axis"),
    ];
    for (file, cause) in cases {
        let error = file.import().unwrap_err();
        assert!(error.to_string().contains(cause) && !error.is_unsupported(), "{error}");
    }
}

#[test]
fn shape_arithmetic_goes_on_after_large_constants_have_spent_the_budget() {
    let file = File::new(13)
        .input("x", F32, &[2, 3])
        .longs("zero", &[], &[0])
        .longs("one", &[], &[1])
        .longs("many", &[], &[2 << 20])
        .node("ramp = Range zero many one", &[])
        .node("more = Add ramp ramp", &[])
        .node("shape = Shape x", &[])
        .node("same = Mul shape one", &[])
        .node("y = Reshape x same", &[]);
    let model = file.output("more").output("y").import().unwrap();
    assert_eq!(model.graph().host_steps(), 1);
}

#[test]
fn a_long_chain_does_not_exhaust_the_stack() {
    let link = |file: File, index: usize| file.node(&format!("t{} = Neg t{index}", index + 1), &[]);
    let chain = (0..20_001).rev().fold(File::new(13).input("t0", F32, &[1]), link).output("t20001");
    assert_eq!(on_host(&chain.import().unwrap(), &[&[1.0]]), [[-1.0]]);
}

fn with_external_data(folder: &Path, location: &str, offset: &str) -> Result<Model, Error> {
    let entry = |key, value| Message::default().bytes(1, key).bytes(2, value);
    let weights =
        header("w", F32, &[2]).int(14, 1).bytes(13, entry("location", location)).bytes(13, entry("offset", offset));
    fs::write(folder.join("model.onnx"), File::new(13).field(5, weights).output("w").bytes()).unwrap();
    Model::from_path(folder.join("model.onnx"))
}

#[test]
fn external_data_is_read_from_the_models_folder_alone() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("modèle 1"), root.path().join("outside.bin"));
    fs::create_dir_all(folder.join("data")).unwrap();
    for path in [&folder.join("data/w.bin"), &outside] {
        fs::write(path, float_bytes(&[1.0, 2.0, 3.0])).unwrap();
    }
    symlink(&outside, folder.join("link.bin")).unwrap();

    assert_eq!(on_host(&with_external_data(&folder, "data/w.bin", "4").unwrap(), &[]), [[2.0, 3.0]]);
    let from_memory = Model::from_bytes(fs::read(folder.join("model.onnx")).unwrap());
    assert!(from_memory.unwrap_err().to_string().contains("open the model by path"));
    assert!(matches!(with_external_data(&folder, "missing.bin", "0"), Err(Error::Read { .. })));
    assert_eq!(on_host(&with_external_data(&folder, "data/../data/w.bin", "0").unwrap(), &[]), [[1.0, 2.0]]);
    for (location, cause) in [
        ("../outside.bin", "`..` leads out"),
        ("data/../../outside.bin", "`..` leads out"),
        (outside.to_str().unwrap(), "an absolute path"),
        ("link.bin", "a link leads out"),
        ("data", "it is a folder"),
        ("", "it is a folder"),
    ] {
        let error = with_external_data(&folder, location, "0").unwrap_err().to_string();
        assert!(error.contains(&format!("not a file in the model's folder: {cause}")), "{location}: {error}");
        assert!(!error.contains("damaged"), "{error}");
    }
    for offset in ["8", "-4", "18446744073709551615"] {
        assert!(
            with_external_data(&folder, "data/w.bin", offset).unwrap_err().to_string().contains("does not lie within")
        );
    }
}

#[test]
fn a_model_and_its_data_may_be_links_into_one_folder_of_blobs() {
    let cache = tempfile::tempdir().unwrap();
    let (blobs, snapshot) = (cache.path().join("blobs"), cache.path().join("snapshots/main/onnx"));
    [&blobs, &snapshot].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    for (file, link) in [("blobs/9f4b", "model.onnx_data"), ("elsewhere", "other_data")] {
        fs::write(cache.path().join(file), float_bytes(&[1.0, 2.0])).unwrap();
        symlink(Path::new("../../..").join(file), snapshot.join(link)).unwrap();
    }
    // The model is then written through this link.
    symlink("../../../blobs/c6ed", snapshot.join("model.onnx")).unwrap();

    assert_eq!(on_host(&with_external_data(&snapshot, "model.onnx_data", "0").unwrap(), &[]), [[1.0, 2.0]]);
    let error = with_external_data(&snapshot, "other_data", "0").unwrap_err();
    assert!(matches!(&error, Error::ExternalData { cause, .. } if cause.ends_with("elsewhere")), "{error}");
}

#[test]
fn listed_values_may_be_packed_in_any_number_of_runs() {
    let unpacked = |value: f32| Message([vec![4 << 3 | 5], float_bytes(&[value])].concat());
    let floats = header("y", F32, &[4]).bytes(4, float_bytes(&[1.0, -2.0]));
    let lists = [
        floats.clone().bytes(4, float_bytes(&[3.0, 300.0])),
        Message([floats.0, unpacked(3.0).0, unpacked(300.0).0].concat()),
        header("y", I32, &[4]).bytes(5, [1]).int(5, -2).bytes(5, [3, 0xac, 2]),
        header("y", I64, &[4]).ints(7, &[1, -2, 3, 300]),
        header("y", F64, &[4]).bytes(10, [1f64, -2.0, 3.0, 300.0].map(f64::to_le_bytes).concat()),
    ];
    for tensor in lists {
        let model = File::new(13).field(5, tensor).output("y").import().unwrap();
        assert_eq!(on_host(&model, &[]), [[1.0, -2.0, 3.0, 300.0]]);
    }
    let cut_short = File::new(13).field(5, header("y", I64, &[1]).bytes(7, [1, 0x80])).output("y");
    assert!(matches!(cut_short.import(), Err(Error::Damaged { .. })));
}
