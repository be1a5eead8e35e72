//! Seeded damage and nonsense. Whatever is imported must also compile and run, or be refused, without a panic.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
    panic::catch_unwind,
    path::Path,
};

use bamako_model::{Format, ImportOptions, Model};
use fastrand::Rng;

use crate::writer::{Attribute::*, *};

/// Returns the reason, if the file was refused. One that was not is kept as a fuzzer's seed, if a folder is named.
fn survives(bytes: &[u8], label: &str) -> Result<(), String> {
    let attempt = || {
        let mut options = ImportOptions::default();
        options.max_rows = Some(5);
        let model = Model::parse(bytes, &options).map_err(|error| error.to_string())?;
        let (graph, compiled) = (model.graph(), crate::common::compile(bytes));
        if graph.inputs().chain(graph.outputs()).all(|(_, info)| info.elements() < 1 << 12) {
            let inputs: Vec<_> = graph.inputs().map(|(_, info)| vec![1; info.packed_bytes()]).collect();
            graph.run_on_host(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
            compiled.unwrap();
        }
        if let Some(folder) = std::env::var_os("BAMAKO_SEED_DIR") {
            fs::write(Path::new(&folder).join(RandomState::new().hash_one(bytes).to_string()), bytes).unwrap();
        }
        Ok(())
    };
    catch_unwind(attempt).unwrap_or_else(|_| panic!("{label} panicked: {}", bytes.escape_ascii()))
}

#[test]
fn changed_bytes() {
    let (original, mut random) = (crate::quantized::network([0; 3]).bytes(), Rng::with_seed(1));
    let mut attempt = |round: &usize| {
        let mut bytes = original.clone();
        for _ in 0..random.usize(1..=3) {
            let at = random.usize(..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[at] ^ 1 << random.u8(..3) };
        }
        survives(&bytes, &format!("round {round}")).is_ok()
    };
    let imported = (0..3000).filter(&mut attempt).count();
    assert!((100..2900).contains(&imported), "{imported} were imported");
}

const INT_ATTRIBUTES: &str = "axis to group ceil_mode count_include_pad keepdims blocksize size transA transB num_groups \
    batch_dims k p start end allowzero layout linear_before_reset block_size antialias exclusive reverse is_causal \
    q_num_heads kv_num_heads num_heads left_window_size rotary_embedding_dim value_int num_outputs align_corners \
    offset_group output_height output_width sampling_ratio storage_order new_axis channels_last opset";
const LIST_ATTRIBUTES: &str =
    "axes perm pads strides dilations kernel_shape output_padding output_shape split starts ends pooled_shape";
const TEXT_ATTRIBUTES: &[(&str, &[&str])] = &[
    ("auto_pad", &["SAME_UPPER", "SAME_LOWER", "VALID"]),
    ("mode", &["linear", "cubic", "reflect", "edge", "wrap", "CRD"]),
    ("direction", &["reverse", "bidirectional", "LEFT"]),
    ("reduction", &["add", "max"]),
    ("coordinate_transformation_mode", &["align_corners", "tf_crop_and_resize"]),
    ("equation", &["ij,jk", "...i,...i->...", "ab->ba", "a...,b->...ab", "é->"]),
];

fn number(random: &mut Rng) -> i64 {
    match random.u8(..12) {
        0 => [i64::MIN, i64::MAX, 1 << 31, 1 << 33, -(1 << 31)][random.usize(..5)],
        1 | 2 => random.i64(-3..=0),
        _ => random.i64(1..=3),
    }
}

fn attributes(random: &mut Rng) -> Vec<(&'static str, Attribute)> {
    let mut all = vec![("alpha", Float(random.f32()))];
    all.extend(INT_ATTRIBUTES.split_whitespace().map(|name| (name, Int(number(random)))));
    for name in LIST_ATTRIBUTES.split_whitespace() {
        all.push((name, Ints((0..[1, 2, 2, 4][random.usize(..4)]).map(|_| number(random)).collect())));
    }
    all.extend(TEXT_ATTRIBUTES.iter().map(|&(name, texts)| (name, Text(texts[random.usize(..texts.len())]))));
    all.retain(|_| random.bool());
    all
}

fn operand(file: File, name: &str, usual: &[i64], random: &mut Rng) -> File {
    let odd: Vec<_> = (0..random.usize(..=4)).map(|_| [0, 1, 1, 2, 2, 2, 3, 4][random.usize(..8)]).collect();
    let (shape, list) = (if random.bool() { usual } else { &odd }, [random.i64(0..=4)]);
    let count = shape.iter().product::<i64>() as usize;
    match random.u8(..10) {
        0..=2 => file.input(name, F32, shape),
        3 => file.input(name, [U8, I8, I32, I64, BOOL][random.usize(..5)], shape),
        4 | 5 => file.floats(name, shape, &wave(count)),
        6 => file.floats(name, &list, &(0..list[0]).map(|_| number(random) as f32 / 2.0).collect::<Vec<_>>()),
        7 => file.longs(name, &[], &[number(random)]),
        _ => file.longs(name, &list, &(0..list[0]).map(|_| number(random)).collect::<Vec<_>>()),
    }
}

#[test]
fn every_operator_on_random_operands_and_attributes() {
    let (mut random, mut imported) = (Rng::with_seed(2), 0);
    let rounds = std::env::var("BAMAKO_MUTATION_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    for (round, operator) in
        (0..rounds).flat_map(|round| Format::Onnx.operators().into_iter().map(move |it| (round, it)))
    {
        let usual: Vec<_> = (0..random.usize(1..=4)).map(|_| random.i64(1..=2)).collect();
        let inputs = &["a", "b", "c", "d", "e", "f", "g", "h"][..[1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8][random.usize(..11)]];
        let start = File::new([7, 11, 13, 25][random.usize(..4)]).output("y");
        let file = inputs.iter().fold(start, |file, name| operand(file, name, &usual, &mut random));
        let (call, mut attributes) = (format!("y z = {operator} {}", inputs.join(" ")), attributes(&mut random));
        let label = format!("{operator} in round {round}");
        // A refusal names the attributes that the operator does not have, and the second try goes without them.
        let refusal = survives(&file.clone().node(&call, &attributes).bytes(), &label).err().unwrap_or_default();
        attributes.retain(|(name, _)| !refusal.contains(&format!("`{name}`")));
        imported += usize::from(survives(&file.node(&call, &attributes).bytes(), &label).is_ok());
    }
    assert!(imported > 10 * rounds, "only {imported} were imported");
}
