//! `GroupQueryAttention` as ONNX Runtime's model builder writes it, with its cache as state.

use bamako::{DeviceInfo, Plan};
use bamako_model::{ImportOptions, Model, Options};

use crate::{
    assert_close, compiled, on_host,
    writer::{Attribute::*, *},
};

const DEPTH: usize = 16;
/// Two heads of queries, and one each of keys and values.
const WIDTH: usize = 4 * DEPTH;
const TOKENS: usize = 6;

/// Two layers, which are told the lengths by a mask of ones.
fn decoder() -> Model {
    let mut file = File::new(18).named_input("x", F32, &["batch", "new", "width"]);
    file = file.named_input("mask", F32, &["batch", "past + new"]).longs("one", &[1], &[1]);
    file = file.node("ones = Cast mask", &[("to", Int(I64))]).node("count = ReduceSum ones one", &[]);
    file = file.node("last = Sub count one", &[]).node("keys = Cast last", &[("to", Int(I32))]);
    file = file.node("shape = Shape mask", &[]).node("size = Gather shape one", &[]);
    file = file.node("total = Cast size", &[("to", Int(I32))]);
    let (angles, table) = (wave(TOKENS * DEPTH / 2), [TOKENS as i64, DEPTH as i64 / 2]);
    for (name, function) in [("cos", f32::cos as fn(f32) -> f32), ("sin", f32::sin)] {
        file = file.floats(name, &table, &angles.iter().copied().map(function).collect::<Vec<_>>());
    }
    for (layer, x) in ["x", "x1"].into_iter().enumerate() {
        let [past, present] = ["past_key_values", "present"].map(|name| format!("{name}.{layer}"));
        for part in ["key", "value"] {
            file = file.named_input(&format!("{past}.{part}"), F32, &["batch", "heads", "past", "depth"]);
            file = file.output(&format!("{present}.{part}"));
        }
        let inputs = format!("{x} _ _ {past}.key {past}.value keys total cos sin");
        let node = format!("y{layer} {present}.key {present}.value = com.microsoft.GroupQueryAttention {inputs}");
        file = file.node(&node, &[("num_heads", Int(2)), ("kv_num_heads", Int(1)), ("do_rotary", Int(1))]);
        file = file.node(&format!("x{} = Concat y{layer} y{layer}", layer + 1), &[("axis", Int(2))]);
    }
    let mut options = ImportOptions::default();
    (options.bounds, options.cache) = (vec![("past".into(), TOKENS), ("new".into(), TOKENS)], true);
    options.dimensions = vec![("width".into(), WIDTH), ("depth".into(), DEPTH)];
    Model::parse(file.output("y1").bytes(), &options).unwrap()
}

#[test]
fn steps_over_the_cache_give_what_the_whole_text_does() {
    let (model, text) = (decoder(), wave(TOKENS * WIDTH));
    let (mut network, mut actual, mut past) = (compiled(&model), Vec::new(), 0);
    for tokens in [3, 1, 2] {
        let piece = &text[past * WIDTH..][..tokens * WIDTH];
        past += tokens;
        network.input("x").unwrap().set_shape(&[1, tokens, WIDTH]).unwrap().write(piece).unwrap();
        network.input("mask").unwrap().write(&vec![1f32; past]).unwrap();
        network.run().unwrap();
        actual.extend(network.output("y1").unwrap().to_vec::<f32>().unwrap());
    }
    assert_close(&actual, &on_host(&model, &[&text, &[1.0; TOKENS]])[0], 1e-5);

    network.set_dimension("past", 1).unwrap();
    network.input("mask").unwrap().write(&[0f32, 1.0, 1.0]).unwrap();
    assert!(network.run().unwrap_err().to_string().contains("the past must hold just the keys"));
}

#[test]
fn the_layers_look_their_angles_up_once() {
    let bytes = decoder().graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    assert_eq!(Plan::parse(&bytes).unwrap().steps().filter(|step| step.operator == "gather").count(), 2);
}
