//! Mappings that ONNX's own cases leave out or cover thinly, against values that are worked out here.

use bamako_model::{ImportOptions, Model};

use crate::{
    check,
    writer::{Attribute::*, *},
};

#[test]
fn a_line_is_convolved_and_pooled() {
    let file = File::new(13)
        .input("x", F32, &[1, 1, 5])
        .floats("w", &[1, 1, 2], &[1.0, 10.0])
        .node("c = Conv x w", &[("auto_pad", Text("SAME_LOWER")), ("dilations", Ints(vec![3]))])
        .node("p = MaxPool c", &[("kernel_shape", Ints(vec![2])), ("strides", Ints(vec![2])), ("ceil_mode", Int(1))])
        .output("c")
        .output("p");
    check(
        &file.import().unwrap(),
        &[&[1.0, 2.0, 3.0, 4.0, 5.0]],
        &[&[20.0, 30.0, 41.0, 52.0, 3.0], &[30.0, 52.0, 3.0]],
    );
}

#[test]
fn a_transposed_filter_is_read_by_group() {
    let file = File::new(13)
        .input("x", F32, &[1, 4, 1])
        .floats("w", &[4, 2, 1], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])
        .node("y = ConvTranspose x w", &[("group", Int(2))])
        .output("y");
    check(&file.import().unwrap(), &[&[1.0, 10.0, 1.0, 10.0]], &[&[31.0, 42.0, 75.0, 86.0]]);
}

#[test]
fn softmax_takes_all_later_axes_before_opset_13() {
    let softmax = |opset| File::new(opset).input("x", F32, &[1, 2, 2]).node("y = Softmax x", &[]).output("y");
    check(&softmax(11).import().unwrap(), &[&[3.0; 4]], &[&[0.25; 4]]);
    check(&softmax(13).import().unwrap(), &[&[3.0; 4]], &[&[0.5; 4]]);
}

#[test]
fn einsum_contracts_batches() {
    let file = File::new(13)
        .input("a", F32, &[2, 1, 2])
        .input("b", F32, &[2, 2, 2])
        .node("y = Einsum a b", &[("equation", Text("...ik, ...jk -> j...i"))])
        .node("s = Einsum b", &[("equation", Text("cba->a"))])
        .output("y")
        .output("s");
    let inputs: [&[f32]; 2] = [&[1.0, 2.0, 3.0, 4.0], &[1.0, 0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 0.0]];
    check(&file.import().unwrap(), &inputs, &[&[1.0, 7.0, 2.0, 6.0], &[4.0, 2.0]]);
}

#[test]
fn only_the_branch_that_is_taken_is_imported() {
    let branch = |text| Graph(File::default().node(text, &[]).output("inner"));
    let file = File::new(13)
        .input("x", F32, &[2])
        .longs("two", &[], &[2])
        .node("y = If pair", &[("then_branch", branch("inner = Neg size")), ("else_branch", branch("inner = Det x"))])
        .node("pair = Equal count two", &[])
        .node("count = Size x", &[])
        .node("size = Abs x", &[])
        .output("y");
    check(&file.import().unwrap(), &[&[1.0, -2.0]], &[&[-1.0, -2.0]]);
}

#[test]
fn the_names_of_a_branch_end_with_it() {
    let branch = Graph(File::default().floats("c", &[], &[10.0]).node("inner = Add x c", &[]).output("inner"));
    let file = File::new(13)
        .input("x", F32, &[2])
        .tensor("yes", BOOL, &[], &[1])
        .node("sum = If yes", &[("then_branch", branch.clone()), ("else_branch", branch)])
        .node("c = Constant", &[("value_float", Float(2.0))])
        .node("y = Mul sum c", &[])
        .output("y");
    assert_eq!(crate::on_host(&file.import().unwrap(), &[&[1.0, 2.0]]), [[22.0, 24.0]]);
}

#[test]
fn an_old_batch_normalization_that_gives_statistics_is_training() {
    let file = File::new(9).input("x", F32, &[2, 1]).floats("p", &[1], &[1.0]);
    let file = file.node("y mean variance a b = BatchNormalization x p p p p", &[]).output("y");
    assert!(file.refusal().contains("training"));
}

#[test]
fn a_bidirectional_lstm_stops_at_each_length() {
    let (x, w, r, b, lengths) = (wave(6), wave(8), wave(16).split_off(8), wave(16), [3, 2]);
    let file = File::new(14)
        .input("x", F32, &[3, 2, 1])
        .floats("w", &[2, 4, 1], &w)
        .floats("r", &[2, 4, 1], &r)
        .floats("b", &[2, 8], &b)
        .tensor("lengths", I32, &[2], &[3, 0, 0, 0, 2, 0, 0, 0])
        .node("y h c = LSTM x w r b lengths", &[("direction", Text("bidirectional")), ("hidden_size", Int(1))])
        .output("y")
        .output("c");
    let (mut sequence, mut cells) = ([0.0; 12], [0.0; 4]);
    for (direction, row) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let (mut hidden, cell) = (0.0, &mut cells[2 * direction + row]);
        for step in (0..lengths[row]).map(|step| if direction == 1 { lengths[row] - 1 - step } else { step }) {
            let [input, output, forget, candidate] = [0, 1, 2, 3].map(|gate| {
                let bias = b[8 * direction + gate] + b[8 * direction + 4 + gate];
                w[4 * direction + gate] * x[2 * step + row] + r[4 * direction + gate] * hidden + bias
            });
            let sigmoid = |sum: f32| 1.0 / (1.0 + (-sum).exp());
            *cell = sigmoid(forget) * *cell + sigmoid(input) * candidate.tanh();
            hidden = sigmoid(output) * cell.tanh();
            sequence[4 * step + 2 * direction + row] = hidden;
        }
    }
    check(&file.import().unwrap(), &[&x], &[&sequence, &cells]);
}

#[test]
fn suppression_gives_bounded_rows_and_their_count() {
    let file = File::new(11)
        .input("boxes", F32, &[1, 3, 4])
        .input("scores", F32, &[1, 2, 3])
        .longs("most", &[1], &[i64::MAX])
        .floats("overlap", &[1], &[0.5])
        .floats("least", &[1], &[0.15])
        .node("rows = NonMaxSuppression boxes scores most overlap least", &[])
        .output("rows");
    let mut options = ImportOptions::default();
    options.max_rows = Some(4);
    let model = Model::parse(file.bytes(), &options).unwrap();
    assert!(model.graph().outputs().map(|(name, _)| name).eq(["rows", "rows.count"]));
    let boxes = [0.0, 0.0, 1.0, 1.0, 1.0, 1.1, 0.0, 0.1, 5.0, 5.0, 6.0, 6.0];
    let rows = [0.0, 0.0, 1.0, 0.0, 1.0, 2.0, 0.0, 1.0, 0.0, -1.0, -1.0, -1.0];
    check(&model, &[&boxes, &[0.8, 0.9, 0.1, 0.3, 0.2, 0.7]], &[&rows, &[3.0]]);
}

#[test]
fn top_k_orders_ties_by_index_and_nan_first() {
    let file =
        File::new(11).input("x", F32, &[6]).longs("k", &[1], &[5]).node("values at = TopK x k", &[]).output("at");
    check(&file.import().unwrap(), &[&[-0.0, 2.0, f32::NAN, -1.0, 0.0, 2.0]], &[&[2.0, 1.0, 5.0, 0.0, 4.0]]);
}

#[test]
fn nearest_sampling_rounds_up_where_it_shrinks_in_opset_10() {
    let file = File::new(10)
        .input("x", F32, &[1, 1, 1, 4])
        .floats("scales", &[4], &[1.0, 1.0, 2.0, 0.6])
        .node("y = Resize x scales", &[])
        .output("y");
    check(&file.import().unwrap(), &[&[1.0, 2.0, 3.0, 4.0]], &[&[1.0, 3.0, 1.0, 3.0]]);
}
