//! `--seed`, on TFLite's random operators.

use crate::{
    Folder,
    file::{F32, I32, Subgraph, Tensor},
};

const CAST: i32 = 53;
const RANDOM_STANDARD_NORMAL: i32 = 146;
const RANDOM_UNIFORM: i32 = 148;
const MULTINOMIAL: i32 = 149;

#[test]
fn a_seed_gives_the_same_values_to_a_model_a_plan_and_the_host() {
    let (folder, mut model) = (Folder::new(), Subgraph::default());
    let [shape, samples] = [Tensor::ints(&[2], &[1, 5]), Tensor::ints(&[], &[40])].map(|it| model.tensor(it));
    let uniform = model.then(RANDOM_UNIFORM, &[shape], &[], Tensor::new(F32, &[1, 5]));
    let logits = model.then(RANDOM_STANDARD_NORMAL, &[shape], &[], Tensor::new(F32, &[1, 5]));
    let classes = model.then(MULTINOMIAL, &[logits, samples], &[], Tensor::new(I32, &[1, 40]));
    model.then(CAST, &[classes], &[], Tensor::new(F32, &[1, 40]));
    model.outputs.push(uniform);
    folder.write("m.tflite", model.file());

    let expected = folder.result("run m.tflite --device host --seed 9");
    assert!(expected.len() == 40 && expected.iter().all(|class| (0.0..5.0).contains(class)));
    assert_ne!(folder.result("run m.tflite --device host"), expected);
    folder.succeeds("compile m.tflite --seed 9 --output nine.plan");
    folder.succeeds("compile m.tflite --output zero.plan");
    for line in ["run nine.plan", "run zero.plan --seed 9"] {
        assert_eq!(folder.result(line), expected, "{line}");
    }
    folder.succeeds("verify m.tflite --seed 9");
}
