//! Random operators.

use bamako::Context;
use bamako_model::{Options, Precision};

use crate::{
    assert_close, check, on_host,
    writer::{Attribute::*, *},
};

const COUNT: i64 = 10_000;

fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().sum::<f32>() / COUNT as f32
}

#[test]
fn each_operator_has_its_distribution_on_the_host_and_the_device() {
    let file = File::new(17)
        .input("logits", F32, &[1, 4])
        .floats("chance", &[COUNT], &[0.2; COUNT as usize])
        .node("a = RandomUniform", &[("shape", Ints(vec![COUNT])), ("low", Float(-1.0)), ("high", Float(3.0))])
        .node("b = RandomNormalLike chance", &[("mean", Float(2.0)), ("scale", Float(0.5)), ("seed", Float(1.0))])
        .node("c = RandomUniformLike chance", &[])
        .node("d = Bernoulli chance", &[("dtype", Int(BOOL))])
        .node("e = Multinomial logits", &[("sample_size", Int(COUNT)), ("dtype", Int(I64))]);
    let model = ["a", "b", "c", "d", "e"].into_iter().fold(file, File::output).import().unwrap();
    let logits = [0.1f32, 0.0, 0.6, 0.3].map(|chance| chance.ln() + 200.0);
    let [a, b, c, d, e] = &on_host(&model, &[&logits])[..] else { panic!("there are five outputs") };

    assert!(a.iter().all(|value| (-1.0..3.0).contains(value)));
    let moment = |values: &[f32], centre: f32, power| mean(values.iter().map(|value| (value - centre).powi(power)));
    assert_close(&[moment(a, 0.0, 1), moment(a, 1.0, 2)], &[1.0, 4.0 / 3.0], 0.05);
    assert_close(&[1, 2, 4].map(|power| moment(b, 2.0, power)), &[0.0, 0.25, 3.0 / 16.0], 0.025);
    let covariance = mean(a.iter().zip(c).map(|(a, c)| (a - 1.0) * (c - 0.5)));
    assert_close(&[covariance, moment(d, 0.0, 1)], &[0.0, 0.2], 0.015);
    let shares = [0.0, 1.0, 2.0, 3.0].map(|class| mean(e.iter().map(|&drawn| f32::from(drawn == class))));
    assert_close(&shares, &[0.1, 0.0, 0.6, 0.3], 0.02);
    assert_eq!(shares[1], 0.0);
    check(&model, &[&logits], &[a, b, c, d, e]);
}

#[test]
fn the_seed_of_a_run_decides_its_values() {
    let file = File::new(17).node("a = RandomNormal", &[("shape", Ints(vec![7]))]).output("a");
    let (mut model, mut options) = (file.import().unwrap(), Options::default());
    options.precision = Precision::F16;
    let mut network = model.compile(&Context::new().unwrap(), &options).unwrap();
    let mut submit = |seed| {
        network.set_seed(seed);
        (seed, network.submit().unwrap())
    };
    let mut drawn = Vec::new();
    for (seed, job) in [0, 1 << 40, 1, 0].map(&mut submit) {
        model.set_seed(seed);
        drawn.push(job.output(0).unwrap().to_vec::<f32>().unwrap());
        assert_close(drawn.last().unwrap(), &on_host(&model, &[])[0], 1e-5);
    }
    assert!(drawn[0] != drawn[1] && drawn[0] != drawn[2] && drawn[0] == drawn[3]);
}

#[test]
fn an_axis_cannot_be_random() {
    let file = File::new(17).input("x", F32, &[1]).node("a = Bernoulli x", &[("dtype", Int(I64))]);
    assert!(file.node("y = Unsqueeze x a", &[]).output("y").refusal().contains("computed from data"));
}
