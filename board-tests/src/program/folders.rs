//! Model cases: folders with a model, its inputs and expected outputs as `.npy`, and a tolerance in `case.json`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use bamako::{DataType, TensorInfo, kernels::Value};
use bamako_board_tests::Outcome;
use bamako_model::{GivenInput, ImportOptions, Model, Options};
use npyz::{DType, NpyHeader, Order};

use crate::suite::Finding;

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Tolerance {
    RelativeL2 { rel_l2: f64 },
    Largest { max_abs: f64 },
    Share { differing: f64 },
    Close { rtol: f64, atol: f64 },
    Detections { detections_above: f64 },
}

pub struct Array {
    info: TensorInfo,
    bytes: Vec<u8>,
}

/// A context that models can run on.
pub trait ModelRunner {
    /// Compiles the model and runs it once. The inner error is the compiler's.
    fn run_model(&self, model: &Model, inputs: &[&[u8]]) -> Outcome<Result<Vec<Array>, bamako_model::Error>>;
}

/// The two back ends' networks have the same methods, and no trait in common.
macro_rules! model_runner {
    ($context:ty, $compile:ident) => {
        impl ModelRunner for $context {
            fn run_model(&self, model: &Model, inputs: &[&[u8]]) -> Outcome<Result<Vec<Array>, bamako_model::Error>> {
                let mut network = match model.graph().$compile(self, &Options::default()) {
                    Ok(network) => network,
                    Err(error) => return Ok(Err(error)),
                };
                inputs.iter().enumerate().try_for_each(|(index, bytes)| network.input(index)?.write_bytes(bytes))?;
                network.run()?;
                let read = |(index, (_, info)): (usize, (&str, &TensorInfo))| -> Outcome<Array> {
                    let mut bytes = vec![0; info.packed_bytes()];
                    network.output(index)?.read_bytes(&mut bytes)?;
                    Ok(Array { info: *info, bytes })
                };
                network.outputs().enumerate().map(read).collect::<Outcome<_>>().map(Ok)
            }
        }
    };
}
model_runner!(bamako::Context, compile);
model_runner!(bamako_gles::Context, compile_on);

/// Each of the folders that is a case, and each case in them, with its test's name.
pub fn cases(folders: &[PathBuf]) -> Outcome<Vec<(String, PathBuf)>> {
    let named = |case: PathBuf| (format!("cases/{}", case.file_name().unwrap_or_default().display()), case);
    Ok(folders
        .iter()
        .map(|folder| cases_in(folder))
        .collect::<Outcome<Vec<_>>>()?
        .into_iter()
        .flatten()
        .map(named)
        .collect())
}

fn cases_in(folder: &Path) -> Outcome<Vec<PathBuf>> {
    let named = |error| format!("{}: {error}", folder.display());
    let mut cases = vec![folder.canonicalize().map_err(named)?];
    cases.extend(fs::read_dir(folder).map_err(named)?.flatten().map(|entry| entry.path()));
    cases.retain(|case| case.join("case.json").exists());
    cases.sort();
    if cases.is_empty() {
        return Err(format!("{}: neither it nor a folder in it has a case.json", folder.display()).into());
    }
    Ok(cases)
}

pub fn run(context: &impl ModelRunner, case: &Path) -> Outcome<Finding> {
    let text = fs::read_to_string(case.join("case.json"))?;
    let tolerance = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let tolerance: Tolerance = tolerance.map_err(|error| format!("case.json holds no known tolerance: {error}"))?;
    let path = Some(case.join("model.onnx")).filter(|path| path.exists()).unwrap_or(case.join("model.tflite"));
    let mut import = ImportOptions::default();
    let unsupported = |error: bamako_model::Error| match error.is_unsupported() {
        true => Ok(Finding::skipped(error)),
        false => Err(error.into()),
    };
    if let Err(error) = Model::check(&path, &import) {
        return unsupported(error);
    }
    let inputs = arrays(case, "input")?;
    import.inputs = inputs.iter().map(|array| GivenInput::new(array.info).with_data(array.bytes.clone())).collect();
    let (model, expected) = match Model::open(&path, &import) {
        Ok(model) => (model, arrays(case, "output")?),
        Err(error) => return unsupported(error),
    };
    let (has, needs) =
        ([inputs.len(), expected.len()], [model.graph().inputs().count(), model.graph().outputs().count()]);
    if has != needs {
        return Err(format!("the case has {has:?} inputs and outputs, and the model {needs:?}").into());
    }
    let results = match context.run_model(&model, &inputs.iter().map(|input| &*input.bytes).collect::<Vec<_>>())? {
        Ok(results) => results,
        Err(error) => return unsupported(error),
    };
    for (index, (Array { info, .. }, Array { info: wanted, .. })) in results.iter().zip(&expected).enumerate() {
        if (info.shape(), info.data_type()) != (wanted.shape(), wanted.data_type()) {
            return Err(format!("output {index} is {info}, not {wanted}").into());
        }
    }
    let [results, expected] = [results, expected].map(|arrays| arrays.iter().map(Array::values).collect::<Vec<_>>());
    tolerance.judge(&results, &expected).map(|()| Finding::passed(""))
}

fn arrays(case: &Path, kind: &str) -> Outcome<Vec<Array>> {
    let paths = (0..).map(|index| case.join(format!("{kind}_{index}.npy"))).take_while(|path| path.exists());
    paths
        .map(|path: PathBuf| Array::load(&path).map_err(|error| format!("{}: {error}", path.display()).into()))
        .collect()
}

impl Array {
    fn load(path: &Path) -> Outcome<Self> {
        let file = fs::read(path)?;
        let mut bytes = &file[..];
        let header = NpyHeader::from_reader(&mut bytes)?;
        let DType::Plain(name) = header.dtype() else { return Err("it does not hold plain numbers".into()) };
        let data_type = match name.to_string().as_str() {
            "<f4" => DataType::F32,
            "<f2" => DataType::F16,
            "|i1" => DataType::I8,
            "|u1" => DataType::U8,
            "<i4" => DataType::I32,
            "<i8" => DataType::I64,
            "|b1" => DataType::Bool,
            other => return Err(format!("a case must have the model's own types, and not `{other}`").into()),
        };
        let shape = header.shape().iter().map(|&extent| extent.try_into()).collect::<Result<Vec<usize>, _>>()?;
        let info = TensorInfo::new(&shape, data_type)?;
        let backwards: Vec<_> = (0..shape.len()).rev().collect();
        let stored = if header.order() == Order::Fortran { info.packed(&backwards)? } else { info };
        let bytes = bytes.get(..info.packed_bytes()).ok_or("it is shorter than its shape")?;
        let element = |position: [usize; 6]| &bytes[stored.index(&position) * data_type.size()..][..data_type.size()];
        Ok(Self { info, bytes: info.shape().positions().flat_map(element).copied().collect() })
    }

    fn values(&self) -> Vec<f64> {
        let value = |index| match Value::read(self.info.data_type(), &self.bytes, index) {
            Value::Float(value) => value.into(),
            Value::Int(value) => value as f64,
        };
        (0..self.info.elements()).map(value).collect()
    }
}

impl Tolerance {
    fn judge(&self, results: &[Vec<f64>], expected: &[Vec<f64>]) -> Outcome<()> {
        for (index, (ours, theirs)) in results.iter().zip(expected).enumerate() {
            let pairs = || ours.iter().copied().zip(theirs.iter().copied());
            let squares = |value: fn((f64, f64)) -> f64| pairs().map(|pair| value(pair).powi(2)).sum::<f64>().sqrt();
            let (measure, error, limit) = match *self {
                Self::RelativeL2 { rel_l2 } => {
                    ("the relative error", squares(|(a, b)| a - b) / squares(|(_, b)| b).max(1e-30), rel_l2)
                }
                Self::Largest { max_abs } => {
                    let largest = pairs().map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp);
                    ("the largest error", largest.unwrap_or(0.0), max_abs)
                }
                Self::Share { differing } => {
                    let share = pairs().filter(|(a, b)| a != b).count() as f64 / ours.len().max(1) as f64;
                    ("the share that differs", share, differing)
                }
                Self::Close { rtol, atol } => {
                    let near = |a: f64, b: f64| b.is_finite() && (a - b).abs() <= atol + rtol * b.abs();
                    let far = pairs().filter(|&(a, b)| !(a == b || near(a, b) || a.is_nan() && b.is_nan()));
                    ("the number of values that differ", far.count() as f64, 0.0)
                }
                Self::Detections { detections_above } => return same_detections(results, expected, detections_above),
            };
            if error > limit || error.is_nan() {
                return Err(format!("output {index}: {measure} is {error:.3e}, above {limit:.3e}").into());
            }
        }
        Ok(())
    }
}

/// Compares outputs of boxes, classes and scores as sets, since ties may come in any order.
fn same_detections(results: &[Vec<f64>], expected: &[Vec<f64>], threshold: f64) -> Outcome<()> {
    let rows = |outputs: &[Vec<f64>]| -> Outcome<Vec<Vec<f64>>> {
        let [boxes, classes, scores, ..] = outputs else { return Err("detections take three outputs".into()) };
        let confident = boxes.chunks(4).zip(classes).zip(scores).filter(|&(_, &score)| score > threshold);
        Ok(confident.map(|((corners, &class), &score)| [&[class, score], corners].concat()).collect())
    };
    let mut ours = rows(results)?;
    for row in rows(expected)? {
        let found = ours.iter().position(|other| other.iter().zip(&row).all(|(a, b)| (a - b).abs() <= 0.01));
        ours.swap_remove(found.ok_or_else(|| format!("the detection {row:.3?} is missing"))?);
    }
    ours.first().map_or(Ok(()), |row| Err(format!("the detection {row:.3?} is not expected").into()))
}
