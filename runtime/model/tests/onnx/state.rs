//! Bounded dimensions and state, as the import options name them.

use bamako::{DeviceInfo, Network, Plan};
use bamako_model::{ImportOptions, Model, Options};

use crate::{
    compiled,
    writer::{Attribute::*, *},
};

fn import(file: &File, change: impl FnOnce(&mut ImportOptions)) -> Result<Model, bamako_model::Error> {
    let mut options = ImportOptions::default();
    change(&mut options);
    Model::parse(file.bytes(), &options)
}

fn with_cache(options: &mut ImportOptions) {
    (options.bounds, options.cache) = (vec![("past".into(), 8), ("new".into(), 2)], true);
}

fn step(network: &mut Network, x: &[f32]) -> Vec<f32> {
    network.input("x").unwrap().set_shape(&[x.len()]).unwrap().write(x).unwrap();
    network.run().unwrap();
    network.output("y").unwrap().to_vec().unwrap()
}

#[test]
fn a_mask_that_is_named_as_a_sum_follows_the_cache() {
    let file = File::new(18).named_input("past_key_values.0", F32, &["past"]).named_input("x", F32, &["new"]);
    let file = file.named_input("mask", F32, &["past + new"]);
    let file =
        file.node("present.0 = Concat past_key_values.0 x", &[("axis", Int(0))]).node("y = Mul present.0 mask", &[]);
    let model = import(&file.output("present.0").output("y"), with_cache).unwrap();
    assert!(model.graph().inputs().map(|(name, _)| name).eq(["x", "mask"]));
    assert!(model.graph().outputs().map(|(name, _)| name).eq(["y"]));
    let mut network = compiled(&model);
    for (x, mask, y) in
        [(&[1f32, 2.0][..], &[1f32, 0.0][..], &[1.0, 0.0][..]), (&[3.0], &[0.0, 2.0, 1.0], &[0.0, 4.0, 3.0])]
    {
        network.set_dimension("new", x.len()).unwrap();
        network.input("mask").unwrap().write(mask).unwrap();
        assert_eq!(step(&mut network, x), y);
    }
    assert!(network.run().unwrap_err().to_string().contains("`mask` is given as [3], but the network now needs [4]"));
}

/// As in Whisper's, the first step computes a cache of fixed size, for which later steps give an empty tensor.
#[test]
fn a_merged_decoder_takes_the_branch_for_its_cache_without_a_wait() {
    let first =
        File::new(18).node("own = Identity x", &[]).node("cross = ReduceSum x", &[]).node("out = Mul own cross", &[]);
    let later =
        File::new(18).node("own = Concat past_key_values.own x", &[("axis", Int(0))]).floats("cross", &[0], &[]);
    let later = later.node("out = Mul own past_key_values.cross", &[]);
    let [later, first] = [later, first].map(|side| Graph(side.output("out").output("own").output("cross")));
    let file = File::new(18).named_input("x", F32, &["new"]).named_input("past_key_values.own", F32, &["past"]);
    let file = file.input("past_key_values.cross", F32, &[1]).input("use_cache_branch", BOOL, &[1]);
    let file = file
        .node("y present.own present.cross = If use_cache_branch", &[("then_branch", later), ("else_branch", first)]);
    let model = import(&file.output("y").output("present.own").output("present.cross"), with_cache).unwrap();
    let plan = model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    assert!(Plan::parse(&plan).unwrap().steps().filter_map(|step| step.control()).all(|control| !control.waits()));
    assert_eq!(model.graph().inputs().len(), 1);
    let mut network = compiled(&model);
    assert_eq!(step(&mut network, &[1.0, 2.0]), [3.0, 6.0]);
    assert_eq!(step(&mut network, &[4.0]), [3.0, 6.0, 12.0]);
    assert_eq!(step(&mut network, &[5.0]), [3.0, 6.0, 12.0, 15.0]);
    network.reset_state().unwrap();
    assert_eq!(step(&mut network, &[5.0]), [25.0]);
}

#[test]
fn any_output_can_feed_an_input() {
    let file = File::new(18).input("h", F32, &[2]).input("x", F32, &[2]).node("y = Sub x h", &[]);
    let file = file.node("hn = Add h x", &[]).output("y").output("hn");
    let paired = |output: &str, input: &str| import(&file, |options| options.state.push((output.into(), input.into())));
    let mut network = compiled(&paired("hn", "h").unwrap());
    assert_eq!([(); 3].map(|()| step(&mut network, &[1.0, 2.0])), [[1.0, 2.0], [0.0, 0.0], [-1.0, -2.0]]);

    assert!(paired("h", "hn").unwrap_err().to_string().contains("no output `h`; it has `y`, `hn`"));
    assert!(import(&file, |options| options.cache = true).unwrap_err().to_string().contains("has no cache"));
}

#[test]
fn a_cache_without_a_bound_is_told_to_get_one() {
    let file = File::new(18).named_input("past", F32, &["length"]).input("x", F32, &[1]);
    let file = file.node("present = Concat past x", &[("axis", Int(0))]).output("present");
    let error = import(&file, |options| options.cache = true).unwrap_err().to_string();
    assert!(error.contains("can grow only if it has a bound"), "{error}");
}
