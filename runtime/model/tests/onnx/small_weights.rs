//! Quantized matrices that stay so on the device.

use bamako::{
    DeviceInfo, Plan,
    core::plan::{Action, BufferKind},
};
use bamako_model::{Model, Options};

use crate::{
    check,
    writer::{Attribute::Int, F32, File, I8, I64, Message, U8},
};

const U4: i64 = 21;
const I4: i64 = 22;

/// Adds one of ONNX Runtime's operators, which gives `y`.
fn with_node(file: File, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> File {
    let node = Message::default().bytes(2, "y").bytes(4, operator).bytes(7, "com.microsoft");
    let node = inputs.iter().fold(node, |node, input| node.bytes(1, input));
    let attribute = |&(name, value): &(&str, i64)| Message::default().bytes(1, name).int(3, value).int(20, 2);
    file.field(1, attributes.iter().map(attribute).fold(node, |node, attribute| node.bytes(5, attribute))).output("y")
}

fn plan(model: &Model) -> Vec<u8> {
    model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap()
}

/// Imports a model, and checks how many of its launches unpack weights.
#[track_caller]
fn unpacking(file: &File, launches: usize) -> Model {
    let model = file.import().unwrap();
    let unpacks = |action: &Action| matches!(action, Action::Launch(_, kernel) if kernel.entry.starts_with("packed_"));
    assert_eq!(Plan::parse(&plan(&model)).unwrap().steps().filter(|step| unpacks(&step.action)).count(), launches);
    model
}

/// A model whose indices are given as floats.
fn with_indices(count: i64) -> File {
    File::new(21).input("x", F32, &[count]).node("i = Cast x", &[("to", Int(I64))])
}

#[test]
fn matmul_n_bits_takes_each_width_and_each_form_of_zero_points() {
    // Two rows of two blocks, the second with only two weights. Each byte of the first row is 0x21, and of the other 0x43.
    let x = [&[1.0; 16][..], &[10.0, 100.0]].concat();
    let check_form = |bits: i64, zeros: &str, expected: [f32; 2]| {
        let weights = [vec![0x21; 4 * bits as usize], vec![0x43; 4 * bits as usize]].concat();
        let file = File::new(21).input("x", F32, &[1, 18]).tensor("w", U8, &[2, 2, 2 * bits], &weights);
        let file = file.floats("scales", &[4], &[1.0, 0.5, 2.0, 0.25]).floats("bias", &[2], &[0.5, -0.5]);
        let file = file.tensor("packed", U8, &[2], &[0x10, 0x32]).floats("real", &[2, 2], &[0.5, 1.0, 2.0, 3.0]);
        let attributes = [("K", 18), ("N", 2), ("bits", bits), ("block_size", 16), ("accuracy_level", 4)];
        let file = with_node(file, "MatMulNBits", &["x", "w", "scales", zeros, "", "bias"], &attributes);
        check(&unpacking(&file, 1), &[&x], &[&expected]);
    };
    check_form(4, "", [-438.5, -257.0]);
    check_form(4, "packed", [74.5, 72.5]);
    check_form(4, "real", [66.5, 72.5]);
    check_form(8, "", [-6744.5, -3630.0]);
    check_form(2, "", [-124.5, -80.0]);
}

#[test]
fn matmul_n_bits_refuses_weights_of_another_size() {
    let file = File::new(21).input("x", F32, &[1, 32]).tensor("w", U8, &[1, 1, 8], &[0; 8]).floats("s", &[1], &[1.0]);
    let file = with_node(file, "MatMulNBits", &["x", "w", "s"], &[("K", 32), ("N", 1), ("block_size", 32)]);
    assert!(file.refusal().contains("rows of whole blocks"));
}

#[test]
fn blocks_of_int4_feed_a_product_along_its_depth_and_anything_else_as_floats() {
    // The rows are (1, -2), (7, -8) and (0, 3).
    let weights = File::new(21).input("x", F32, &[1, 3]).tensor("q", I4, &[3, 2], &[0xe1, 0x87, 0x30]);
    let product = |file: File, axis| {
        let file = file.node("w = DequantizeLinear q s z", &[("axis", Int(axis)), ("block_size", Int(2))]);
        file.node("y = MatMul x w", &[]).output("y")
    };
    let down = weights.clone().floats("s", &[2, 2], &[1.0, 2.0, 4.0, 8.0]).tensor("z", I4, &[2, 2], &[0x00, 0x1f]);
    check(&unpacking(&product(down, 0), 1), &[&[1.0, 10.0, 100.0]], &[&[471.0, 1436.0]]);
    let across = weights.floats("s", &[3, 1], &[1.0, 2.0, 4.0]).tensor("z", I4, &[3, 1], &[0, 0]);
    check(&unpacking(&product(across, 1), 0), &[&[1.0, 10.0, 100.0]], &[&[141.0, 1038.0]]);
}

#[test]
fn only_dequantizing_takes_4_bits() {
    let file = File::new(21).input("x", F32, &[1]).floats("s", &[], &[1.0]).tensor("z", U4, &[], &[0]);
    assert!(file.node("y = QuantizeLinear x s z", &[]).output("y").refusal().contains("sub-byte"));
}

#[test]
fn a_matrix_with_scales_by_row_is_looked_up_and_multiplied() {
    let file = with_indices(1).tensor("q", I8, &[2, 3], &[1, 2, 0xfd, 4, 5, 6]).floats("s", &[2], &[1.0, 0.5]);
    let file = file.node("w = DequantizeLinear q s", &[("axis", Int(0))]).node("row = Gather w i", &[]);
    let file = file.node("a = Gemm row w", &[("transB", Int(1))]).node("t = Transpose w", &[]);
    let file = file.longs("zero", &[1], &[0]).node("first = Gather w zero", &[]).node("b = Sub row first", &[]);
    let file = file.node("c = MatMul b t", &[]).output("a").output("c");
    check(&unpacking(&file, 3), &[&[-1.0]], &[&[-2.0, 19.25], &[-16.0, 21.25]]);
}

#[test]
fn gather_block_quantized_takes_4_bit_types_and_packed_bytes() {
    let gather = |file: File, inputs: &[&str], attributes| with_node(file, "GatherBlockQuantized", inputs, attributes);
    let (stored, scaled) = ([0x21, 0x43, 0xf5, 0x87], with_indices(1).floats("s", &[2, 1], &[1.0, 0.5]));
    let signed = gather(scaled.clone().tensor("q", I4, &[2, 4], &stored), &["q", "i", "s"], &[]);
    check(&unpacking(&signed, 1), &[&[1.0]], &[&[2.5, -0.5, 3.5, -4.0]]);
    let bytes = scaled.tensor("q", U8, &[2, 2], &stored).tensor("z", U8, &[2, 1], &[0, 5]);
    check(&unpacking(&gather(bytes.clone(), &["q", "i", "s"], &[]), 1), &[&[1.0]], &[&[-1.5, 3.5, -0.5, 0.0]]);
    check(&unpacking(&gather(bytes, &["q", "i", "s", "z"], &[]), 1), &[&[1.0]], &[&[0.0, 5.0, 1.0, 1.5]]);

    let columns = with_indices(1).tensor("q", U4, &[2, 4], &stored).floats("s", &[1, 4], &[1.0, 2.0, 3.0, 4.0]);
    let columns = gather(columns, &["q", "i", "s"], &[("gather_axis", 1), ("quantize_axis", 0)]);
    check(&columns.import().unwrap(), &[&[1.0]], &[&[4.0, 30.0]]);
}

#[test]
fn an_8_bit_table_that_a_product_reads_too_is_stored_once() {
    let (rows, depth) = (256, 128);
    let table: Vec<u8> = (0..rows * depth).map(|index| (index / depth * 7 + index % 3) as u8).collect();
    let file = with_indices(1).tensor("q", U8, &[rows as i64, depth as i64], &table).floats("s", &[], &[0.5]);
    let file = file.tensor("z", U8, &[], &[100]).node("picked = Gather q i", &[]).node("t = Transpose q", &[]);
    let file = file.node("row = DequantizeLinear picked s z", &[]).node("w = DequantizeLinear t s z", &[]);
    let model = unpacking(&file.node("y = MatMul row w", &[]).output("y"), 2);

    let real = |row: usize, k: usize| (f32::from(table[row * depth + k]) - 100.0) / 2.0;
    let expected: Vec<f32> = (0..rows).map(|row| (0..depth).map(|k| real(3, k) * real(row, k)).sum()).collect();
    check(&model, &[&[3.0]], &[&expected]);
    let stored = Plan::parse(&plan(&model)).unwrap().bytes_of(BufferKind::Weights) as usize;
    assert!(stored < table.len() * 9 / 8, "{stored}");
}
