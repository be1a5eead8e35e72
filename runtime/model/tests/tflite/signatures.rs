//! Choosing a signature, and sharing weights between the networks of one file.

use std::sync::{Arc, Mutex};

use bamako::{
    Buffer, Context, ContextOptions, MemoryKind, Network, Plan,
    core::{DeviceInfo, Target, plan::BufferKind},
};
use bamako_model::{Error, ImportOptions, Model, Options, Precision};

use crate::file::{self, F32, RELU, Subgraph, Tensor, two_signatures};

const WEIGHT_BYTES: usize = 256 * 256 * 4;

fn import(file: Vec<u8>, signature: &str) -> Result<Model, Error> {
    let mut options = ImportOptions::default();
    options.signature = Some(signature.into());
    Model::parse(file, &options)
}

fn sharing() -> Options {
    let mut options = Options::default();
    options.share_weights = true;
    options
}

#[test]
fn a_signature_is_chosen_by_name_and_names_its_ports() {
    let ports = |model: &Model| -> Vec<_> {
        let graph = model.graph();
        graph.inputs().chain(graph.outputs()).map(|(name, info)| format!("{name} {}", info.shape()[0])).collect()
    };
    let decode = import(two_signatures(), "decode").unwrap();
    assert_eq!(ports(&decode), ["in0 1", "out0 1"]);
    assert_eq!(decode.notes().count(), 0);

    let first = Model::from_bytes(two_signatures()).unwrap();
    assert_eq!(ports(&first), ["t0 2048", "t2 2048"]);
    assert!(first.notes().any(|note| note.contains("`prefill`, `decode`")));
    let refusal = import(two_signatures(), "encode").unwrap_err().to_string();
    assert!(refusal.contains("no signature `encode`; the file has `prefill`, `decode`"), "{refusal}");
}

#[test]
fn a_signature_with_a_missing_tensor_is_damaged() {
    let mut broken = Subgraph { signature: Some("main"), ..Subgraph::default() };
    let x = broken.input(Tensor::new(F32, &[1]));
    broken.then(RELU, &[x], &[], Tensor::new(F32, &[1]));
    broken.inputs.push(9);
    assert!(matches!(import(file::file(&[&broken]), "main"), Err(Error::Damaged { .. })));
}

#[test]
fn every_kind_of_device_packs_the_weights_alike_for_one_row_and_for_many() {
    let mut other_gpu = DeviceInfo::for_target("g610").unwrap();
    other_gpu.target = Target::OtherGpu;
    let malis = ["g610", "g52", "t860"].map(|name| DeviceInfo::for_target(name).unwrap());
    let models = ["prefill", "decode"].map(|name| import(two_signatures(), name).unwrap());
    for device in malis.iter().chain([&other_gpu]) {
        for precision in [Precision::F32, Precision::F16] {
            let mut options = sharing();
            options.precision = precision;
            let [prefill, decode] = models.each_ref().map(|model| {
                let bytes = model.graph().plan_for(device, &options).unwrap();
                let weights = Plan::parse(&bytes).unwrap().buffers().filter(|it| it.kind == BufferKind::Weights);
                weights.map(|buffer| buffer.contents.to_vec()).collect::<Vec<_>>()
            });
            assert!(prefill == decode && !decode.is_empty(), "{:?} in {precision:?}", device.target);
        }
    }
}

#[test]
fn networks_hold_equal_weights_once_for_as_long_as_one_needs_them() {
    let copies = Arc::new(Mutex::new(0));
    let counted = copies.clone();
    let options = ContextOptions::default().allocator(move |context: &Context, bytes| {
        *counted.lock().unwrap() += usize::from((WEIGHT_BYTES..2 * WEIGHT_BYTES).contains(&bytes));
        Buffer::new(context, bytes, MemoryKind::Buffer)
    });
    let context = Context::with_options(&options).unwrap();
    let compile = |name, options: &Options| {
        let network = import(two_signatures(), name).unwrap().compile(&context, options).unwrap();
        (network, *copies.lock().unwrap())
    };
    let halves_its_input = |network: &mut Network| {
        let (x, mut y): (Vec<_>, _) = ((0..256u16).map(f32::from).collect(), vec![0f32; 256]);
        network.input("in0").unwrap().write(&x).unwrap();
        network.run().unwrap();
        network.output("out0").unwrap().read(&mut y).unwrap();
        y.iter().zip(x).all(|(y, x)| 2.0 * y == x)
    };

    let (prefill, _) = compile("prefill", &sharing());
    let (mut decode, uploads) = compile("decode", &sharing());
    drop(prefill);
    assert!(uploads == 1 && halves_its_input(&mut decode));
    assert_eq!(compile("decode", &Options::default()).1, 2);
    drop(decode);
    assert_eq!(compile("decode", &sharing()).1, 3);
}
