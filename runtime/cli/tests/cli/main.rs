//! The command as scripts call it.

mod bad_input;
mod commands;
mod compiled_inputs;
mod control;
mod drivers;
#[path = "../../../model/tests/tflite/file.rs"]
#[expect(dead_code, reason = "the importer's tests use the rest")]
mod file;
#[cfg(feature = "gles")]
mod gles;
mod halves;
mod lengths;
mod limits;
#[path = "../../../model/tests/onnx/writer.rs"]
#[expect(dead_code, reason = "the importer's tests use the rest")]
mod onnx;
mod ordinary_files;
mod random;
mod signatures;
mod sizes;
mod stages;

use std::{fs, path::PathBuf, process::Command};

use file::{F32, FULLY_CONNECTED, RELU, Subgraph, Tensor};

/// A folder with `model.tflite`, which maps (a, b, c) to `t2` = (a + b, b - 2c) and then applies a ReLU, and `x.npy`.
struct Folder(tempfile::TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::Builder::new().prefix("caméra de test ").tempdir().unwrap());
        let mut model = Subgraph::default();
        let x = model.input(Tensor::new(F32, &[2, 3]));
        let weights = model.tensor(Tensor::floats(&[2, 3], &[1.0, 1.0, 0.0, 0.0, 1.0, -2.0]));
        let y = model.then(FULLY_CONNECTED, &[x, weights], &[], Tensor::new(F32, &[2, 2]));
        model.then(RELU, &[y], &[], Tensor::new(F32, &[2, 2]));
        folder.write("model.tflite", model.file());
        folder.write("x.npy", npy(1, "'<f4'", false, "(2, 3)", &X.map(f32::to_le_bytes).concat()));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Runs the command in the folder. Leading words of the form NAME=VALUE set variables.
    fn call(&self, line: &str) -> Outcome {
        self.call_after(":", line)
    }

    /// The same behind a shell command that sets limits. A signal gives the status 128.
    fn call_after(&self, limits: &str, line: &str) -> Outcome {
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"{limits} && exec "$0" "$@""#), env!("CARGO_BIN_EXE_bamako")]);
        let variables = line.split(' ').map_while(|word| word.split_once('='));
        command.current_dir(&self.0).env("BAMAKO_CACHE_DIR", self.path("cache")).envs(variables.clone());
        let output = command.args(line.split(' ').skip(variables.count())).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap_or(128), stdout, stderr }
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let outcome = self.call(line);
        assert_eq!(outcome.status, 0, "{line}: {}", outcome.stderr);
        outcome.stdout
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.succeeds(line)).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, cause: &str) {
        let Outcome { status: got, stderr, .. } = self.call(line);
        assert!(got == status && stderr.contains(cause), "{line}: status {got}: {stderr}");
    }

    /// The first output of a `run`.
    #[track_caller]
    fn result(&self, line: &str) -> Vec<f32> {
        self.succeeds(&format!("{line} --output-dir out"));
        npyz::NpyFile::new(fs::File::open(self.path("out/output_0.npy")).unwrap()).unwrap().into_vec().unwrap()
    }
}

const X: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 0.5];
const Y: [f32; 4] = [3.0, 0.0, 9.0, 4.0];

fn npy(version: u8, data_type: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {data_type}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = &header.len().to_le_bytes()[..2 * usize::from(version)];
    [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), data].concat()
}
