//! Given inputs, cuts, and the list of unsupported nodes.

use bamako_model::{DataType, Error, GivenInput, ImportOptions, Model, TensorInfo};

use crate::{
    on_host,
    writer::{Attribute::*, *},
};

type Given<'a> = (&'a [usize], DataType, Option<&'a [u8]>);

fn given(inputs: &[Given]) -> ImportOptions {
    let mut options = ImportOptions::default();
    for &(shape, data_type, data) in inputs {
        options.inputs.push(GivenInput::new(TensorInfo::new(shape, data_type).unwrap()).with_data(data.map(Vec::from)));
    }
    options
}

fn output_shape(model: &Model) -> Vec<usize> {
    model.graph().outputs().next().unwrap().1.shape().to_vec()
}

#[test]
fn given_shapes_fix_dynamic_dimensions_and_shape_arithmetic() {
    let file = File::new(15)
        .input("x", F32, &[-1, 6])
        .longs("rest", &[2], &[-1, 2])
        .node("batch = Shape x", &[("end", Int(1))])
        .node("shape = Concat batch rest", &[("axis", Int(0))])
        .node("y = Reshape x shape", &[])
        .output("y");
    assert_eq!(output_shape(&file.import().unwrap()), [1, 3, 2]);
    let model = Model::parse(file.bytes(), &given(&[(&[5, 6], DataType::F32, None)])).unwrap();
    assert_eq!(output_shape(&model), [5, 3, 2]);
    assert!(model.operators().eq([("Concat", 1), ("Reshape", 1), ("Shape", 1)]));

    let error = Model::parse(file.bytes(), &given(&[(&[5, 7], DataType::F32, None)])).unwrap_err();
    assert_eq!(error.to_string(), "input `x`: the model takes f32[?, 6], not f32[5, 7]");
    assert!(!error.is_unsupported());
}

#[test]
fn an_input_that_is_a_setting_is_bound_and_stays_an_input() {
    let file = File::new(13)
        .input("x", F32, &[6])
        .input("sizes", U8, &[2])
        .node("shape = Cast sizes", &[("to", Int(I64))])
        .node("y = Reshape x shape", &[])
        .output("y");
    assert!(matches!(file.import(), Err(Error::NeedsInput { input, node }) if input == "sizes" && node == "y"));
    let options = given(&[(&[6], DataType::F32, None), (&[2], DataType::U8, Some(&[3, 2]))]);
    let model = Model::parse(file.bytes(), &options).unwrap();
    assert_eq!((output_shape(&model), model.graph().inputs().len()), (vec![3, 2], 2));
    assert!(model.notes().eq(["the values of input `sizes` are compiled in; others are an error"]));

    let mut only_sizes = options;
    only_sizes.inputs[0] = GivenInput::default();
    assert_eq!(output_shape(&Model::parse(file.bytes(), &only_sizes).unwrap()), [3, 2]);
}

#[test]
fn a_guessed_image_size_is_pointed_out() {
    let note = "input `x` has dynamic dimensions, and is taken as f32[1, 3, 1, 1]; give that input to fix them";
    let start = |shape| File::new(13).input("x", F32, shape).output("y");
    assert!(start(&[-1, 3, -1, -1]).node("y = Relu x", &[]).import().unwrap().notes().eq([note]));
    assert_eq!(start(&[-1, 3, 4, 4]).node("y = Relu x", &[]).import().unwrap().notes().count(), 0);
    let pooled = start(&[-1, 3, -1, -1]).node("y = MaxPool x", &[("kernel_shape", Ints(vec![2, 2]))]);
    let error = pooled.import().unwrap_err().to_string();
    assert!(error.ends_with(note), "{error}");
}

#[test]
fn float64_constants_and_non_zero_are_folded() {
    let file = File::new(13)
        .input("x", F32, &[2])
        .tensor("half", F64, &[], &0.5f64.to_le_bytes())
        .longs("mask", &[2, 2], &[0, 1, 0, 7])
        .node("places = NonZero mask", &[])
        .node("wide = Cast places", &[("to", Int(F64))])
        .node("halved = Mul wide half", &[])
        .node("narrow = Cast halved", &[("to", Int(F32))])
        .node("y = Add x narrow", &[]);
    assert_eq!(on_host(&file.output("y").import().unwrap(), &[&[10.0, 20.0]]), [[10.0, 20.5, 10.5, 20.5]]);
    let wide_result = File::new(13).tensor("y", F64, &[], &[0; 8]).field(12, declared("y", F64, &[]));
    assert_eq!(on_host(&wide_result.import().unwrap(), &[]), [[0.0]]);
}

#[test]
fn a_shape_that_is_computed_from_data_is_refused() {
    let file = File::new(13)
        .input("x", I64, &[100])
        .node("shape = ReduceMax x", &[])
        .node("y = ConstantOfShape shape", &[])
        .output("y");
    let error = Model::parse(file.bytes(), &given(&[(&[100], DataType::I64, Some(&[0; 800]))])).unwrap_err();
    assert!(error.is_unsupported() && error.to_string().contains("computed from data"), "{error}");
}

fn with_unsupported_tail() -> File {
    File::new(13)
        .input("x", F32, &[2])
        .node("a = Relu x", &[])
        .node("b = Det a", &[])
        .node("c = Neg b", &[])
        .node("d = ImageDecoder c", &[])
        .field(13, declared("d", F32, &[2]))
        .node("e = Elu d", &[("beta", Float(1.0))])
        .node("f = Cast a", &[("to", Int(BF16))])
        .node("dead = NonZero x", &[])
        .output("e")
        .output("f")
}

#[test]
fn every_unsupported_node_is_listed_at_once() {
    let Err(Error::Unsupported(nodes)) = with_unsupported_tail().import() else { panic!("it was not refused") };
    let expected = [
        "`b` (Det): the operator is not supported",
        "`d` (ImageDecoder): the operator is not supported",
        "`e` (Elu): the attribute `beta` is not supported",
        "`f` (Cast): bfloat16 tensors are not supported",
    ];
    assert_eq!(nodes.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
}

#[test]
fn a_cut_leaves_out_what_is_behind_it() {
    let (bytes, mut options) = (with_unsupported_tail().bytes(), ImportOptions::default());
    options.outputs = vec!["a".into()];
    assert_eq!(on_host(&Model::parse(&*bytes, &options).unwrap(), &[&[-1.0, 1.0]]), [[0.0, 1.0]]);
    options.outputs = vec!["z".into()];
    assert_eq!(Model::parse(bytes, &options).unwrap_err().to_string(), "output `z`: there is no tensor `z`");
}

#[test]
fn a_check_reports_only_what_no_input_can_change() {
    let folder = tempfile::tempdir().unwrap();
    let check = |file: File| {
        std::fs::write(folder.path().join("model.onnx"), file.bytes()).unwrap();
        Model::check(folder.path().join("model.onnx"), &ImportOptions::default())
    };
    let reshape = File::new(13).input("x", F32, &[6]).input("shape", I64, &[2]).node("y = Reshape x shape", &[]);
    check(reshape.clone().output("y")).unwrap();
    assert!(check(reshape.node("z = Det y", &[]).output("z")).unwrap_err().is_unsupported());
}
