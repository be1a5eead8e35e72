//! Random graphs behind a selection by a mask, beside the same graphs with that mask as a constant. Those have only
//! fixed sizes, so they share no rule for lengths with what they check.

use bamako::Context;
use bamako_model::{Model, Options};
use fastrand::Rng;

use crate::{
    assert_close,
    writer::{Attribute::*, *},
};

const ROWS: usize = 6;

/// Appends nodes that make the matrix `y` from the matrix `x`, whatever its shape is. Other names end in `y` too.
fn step(file: File, [x, y]: [&str; 2], random: &mut Rng) -> File {
    let (axis, flag) = (random.i64(0..2), random.i64(0..2));
    let spell = |text: &str| text.replace("$x", x).replace("$y", y);
    let nodes = |file: File, lines: &[(&str, &[(&str, Attribute)])]| {
        lines.iter().fold(file, |file, (text, attributes)| file.node(&spell(text), attributes))
    };
    let list = |file: File, name: &str, values: &[i64]| file.longs(&spell(name), &[values.len() as i64], values);
    let along = &[("axis", Int(axis))][..];
    let file = list(file, "axes$y", &[axis]).longs(&spell("axis$y"), &[], &[axis]);
    let file = nodes(file, &[("shape$y = Shape $x", &[]), ("length$y = Gather shape$y axis$y", &[])]);
    match random.usize(..14) {
        0 => nodes(file, &[("$y = Transpose $x", &[])]),
        1 => nodes(file, &[("a$y = Neg $x", &[]), ("$y = Concat $x a$y", along)]),
        2 => {
            let reduce =
                ["ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceProd", "ReduceL2"][random.usize(..6)];
            nodes(file, &[(&format!("a$y = {reduce} $x axes$y"), &[]), ("$y = Sub $x a$y", &[])])
        }
        3 => nodes(file, &[("$y = Softmax $x", along)]),
        4 => {
            let top = &[("axis", Int(axis)), ("largest", Int(flag))];
            nodes(file, &[("k$y = Gather shape$y axes$y", &[]), ("$y i$y = TopK $x k$y", top)])
        }
        5 => {
            let file = list(list(file, "from$y", &[random.i64(-8..4)]), "to$y", &[random.i64(-4..9)]);
            let (file, ends) =
                (list(file, "by$y", &[[1, 2, -1, -3][random.usize(..4)]]), ["from$y to$y", "to$y from$y"]);
            nodes(file, &[(&format!("$y = Slice $x {} axes$y by$y", ends[flag as usize]), &[])])
        }
        6 => nodes(list(file, "a$y", &[-1, 1]), &[("$y = Reshape $x a$y", &[])]),
        7 => {
            let lines = [("b$y = Gather shape$y a$y", &[][..]), ("$y = Reshape $x b$y", &[("allowzero", Int(1))])];
            nodes(list(file, "a$y", &[1, 0]), &lines)
        }
        8 => nodes(
            file,
            &[("a$y = Transpose $x", &[]), (["$y = MatMul $x a$y", "$y = MatMul a$y $x"][flag as usize], &[])],
        ),
        9 => nodes(file, &[("$y = CumSum $x axis$y", &[("reverse", Int(flag))])]),
        10 => nodes(list(file, "a$y", &[flag, 2, 1, 0]), &[("$y = Pad $x a$y", &[])]),
        11 => nodes(list(file, "a$y", &[1 + axis, 2 - axis]), &[("$y = Tile $x a$y", &[])]),
        12 => nodes(
            file,
            &[("a$y = Range zero length$y two", &[]), ("b$y = Sub minus_one a$y", &[]), ("$y = Gather $x b$y", along)],
        ),
        _ => nodes(
            file,
            &[
                ("a$y = ConstantOfShape shape$y", &[]),
                ("b$y = ReduceSum $x axes$y", &[]),
                ("c$y = Expand b$y shape$y", &[]),
                ("$y = Add a$y c$y", &[]),
            ],
        ),
    }
}

/// The mask is an input unless it is given.
fn model(seed: u64, mask: Option<&[u8]>) -> Model {
    let (mut random, file) = (Rng::with_seed(seed), File::new(18).input("x", F32, &[ROWS as i64, 3]));
    let mut file = match mask {
        Some(mask) => file.tensor("mask", BOOL, &[ROWS as i64], mask),
        None => file.input("mask", BOOL, &[ROWS as i64]),
    };
    file = file.longs("zero", &[], &[0]).longs("two", &[], &[2]).longs("minus_one", &[], &[-1]);
    file = file.node("at = NonZero mask", &[]).node("rows = Transpose at", &[]).node("t0 = GatherND x rows", &[]);
    for index in 0..4 {
        let names = [index, index + 1].map(|index| format!("t{index}"));
        file = step(file, [&names[0], &names[1]], &mut random).output(&names[1]);
    }
    file.import().unwrap_or_else(|error| panic!("seed {seed}: {error}"))
}

/// A scene's inputs, with NaN in the rows that it leaves out.
fn scene(random: &mut Rng, kept: usize) -> (Vec<u8>, Vec<u8>) {
    let mut mask: Vec<u8> = (0..ROWS).map(|row| (row < kept).into()).collect();
    random.shuffle(&mut mask);
    let x: Vec<f32> = (0..ROWS * 3).map(|at| if mask[at / 3] == 1 { random.f32() - 0.5 } else { f32::NAN }).collect();
    (float_bytes(&x), mask)
}

#[track_caller]
fn assert_same(actual: &[f32], expected: &[u8]) {
    let expected = as_floats(bamako_model::DataType::F32, expected);
    assert_close(actual, &expected, 1e-4 * expected.iter().fold(1.0, |most, value| value.abs().max(most)));
}

#[test]
fn the_host_sees_only_true_rows() {
    for seed in 0..150 {
        let (sized, mut random) = (model(seed, None), Rng::with_seed(seed));
        for kept in [0, 1, random.usize(2..=ROWS)] {
            println!("seed {seed}, {kept} rows");
            let (x, mask) = scene(&mut random, kept);
            let expected = model(seed, Some(&mask)).graph().run_on_host_with_shapes(&[&x]).unwrap();
            let actual = sized.graph().run_on_host_with_shapes(&[&x, &mask]).unwrap();
            assert_eq!(actual.shapes, expected.shapes);
            for (actual, expected) in actual.outputs.iter().zip(&expected.outputs) {
                assert_same(&as_floats(bamako_model::DataType::F32, actual), expected);
            }
        }
    }
}

/// Each graph builds a dozen programs, so `BAMAKO_TEST_SEEDS` asks for more than one.
#[test]
fn a_device_sees_nothing_of_an_earlier_run_at_the_bound() {
    let context = Context::new().unwrap();
    for seed in 0..std::env::var("BAMAKO_TEST_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let mut network = model(seed, None).compile(&context, &Options::default()).unwrap();
        let mut random = Rng::with_seed(seed);
        for kept in 0..=ROWS {
            println!("seed {seed}, {kept} rows");
            let (x, mask) = scene(&mut random, kept);
            for (x, mask) in [(&float_bytes(&[f32::NAN; ROWS * 3]), &vec![1; ROWS]), (&x, &mask)] {
                network.fill_arena(0xff).unwrap();
                network.input("x").unwrap().write_bytes(x).unwrap();
                network.input("mask").unwrap().write_bytes(mask).unwrap();
                network.run().unwrap();
            }
            let expected = model(seed, Some(&mask)).graph().run_on_host_with_shapes(&[&x]).unwrap();
            for (index, (shape, bytes)) in expected.shapes.iter().zip(&expected.outputs).enumerate() {
                let output = network.output(index).unwrap();
                assert_eq!(output.shape().unwrap(), *shape);
                assert_same(&output.to_vec().unwrap(), bytes);
            }
        }
    }
}
