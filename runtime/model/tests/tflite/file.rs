//! Writes small TFLite files. Operators, types and options go by their numbers in the schema.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset};

pub const F32: i8 = 0;
pub const I32: i8 = 2;
pub const U8: i8 = 3;
pub const BOOL: i8 = 6;
pub const I8: i8 = 9;
const RESOURCE: i8 = 13;

pub const ADD: i32 = 0;
pub const DEPTHWISE_CONV_2D: i32 = 4;
pub const FULLY_CONNECTED: i32 = 9;
pub const RELU: i32 = 19;
pub const SOFTMAX: i32 = 25;
const CUSTOM: i32 = 32;
pub const STRIDED_SLICE: i32 = 45;
pub const RESIZE_NEAREST_NEIGHBOR: i32 = 97;
pub const IF: i32 = 118;
pub const WHILE: i32 = 119;
pub const CALL_ONCE: i32 = 129;
const VAR_HANDLE: i32 = 142;

/// The tag of an operator's options, for those that the tests give any.
fn options_type(code: i32) -> u8 {
    match code {
        DEPTHWISE_CONV_2D => 2,
        FULLY_CONNECTED => 8,
        SOFTMAX => 9,
        ADD => 11,
        STRIDED_SLICE => 32,
        RESIZE_NEAREST_NEIGHBOR => 74,
        IF => 92,
        WHILE => 93,
        CALL_ONCE => 103,
        VAR_HANDLE => 111,
        _ => 0,
    }
}

#[derive(Clone, Default)]
pub struct Tensor {
    pub shape: Vec<i32>,
    pub signature: Vec<i32>,
    pub kind: i8,
    pub data: Vec<u8>,
    pub scales: Vec<f32>,
    pub zero_point: i64,
    pub axis: i32,
    /// The number of the tensor with the scales of its blocks, and their size.
    pub blocks: Option<(i32, u32)>,
    pub is_variable: bool,
}

impl Tensor {
    pub fn new(kind: i8, shape: &[i32]) -> Self {
        Self { kind, shape: shape.into(), ..Self::default() }
    }

    pub fn floats(shape: &[i32], values: &[f32]) -> Self {
        Self { data: values.iter().flat_map(|value| value.to_le_bytes()).collect(), ..Self::new(F32, shape) }
    }

    pub fn ints(shape: &[i32], values: &[i32]) -> Self {
        Self { data: values.iter().flat_map(|value| value.to_le_bytes()).collect(), ..Self::new(I32, shape) }
    }

    pub fn scaled(self, scales: &[f32], zero_point: i64) -> Self {
        Self { scales: scales.into(), zero_point, ..self }
    }
}

#[derive(Clone, Default)]
pub struct Operator {
    code: i32,
    custom: Option<(&'static str, Vec<u8>)>,
    inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    /// Each option as one word; a narrower one is its first bytes.
    options: Vec<u32>,
    /// The second option, if that is a name.
    shared_name: Option<&'static str>,
    /// The tag of the options' table in their union.
    pub options_type: u8,
    /// Writes that tag, and no field after it.
    pub ends_at_options_type: bool,
}

/// Tensor `n` is named `tn`.
#[derive(Clone, Default)]
pub struct Subgraph {
    pub tensors: Vec<Tensor>,
    pub operators: Vec<Operator>,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    /// The name of its signature, whose inputs are `in0` and on, and whose outputs are `out0` and on.
    pub signature: Option<&'static str>,
}

impl Subgraph {
    pub fn tensor(&mut self, tensor: Tensor) -> i32 {
        self.tensors.push(tensor);
        self.tensors.len() as i32 - 1
    }

    pub fn input(&mut self, tensor: Tensor) -> i32 {
        let number = self.tensor(tensor);
        self.inputs.push(number);
        number
    }

    /// Adds an operator, whose result is the output until another follows.
    pub fn then(&mut self, code: i32, inputs: &[i32], options: &[u32], result: Tensor) -> i32 {
        self.outputs = vec![self.tensor(result)];
        self.push(code, inputs, options, self.outputs.clone());
        self.outputs[0]
    }

    /// Adds an operator with no result.
    pub fn effect(&mut self, code: i32, inputs: &[i32], options: &[u32]) {
        self.push(code, inputs, options, Vec::new());
    }

    /// Adds the handle of a variable.
    pub fn handle(&mut self, name: &'static str) -> i32 {
        let handle = self.tensor(Tensor::new(RESOURCE, &[]));
        self.push(VAR_HANDLE, &[], &[], vec![handle]);
        self.operators.last_mut().unwrap().shared_name = Some(name);
        handle
    }

    fn push(&mut self, code: i32, inputs: &[i32], options: &[u32], outputs: Vec<i32>) {
        let (inputs, options) = (inputs.into(), options.into());
        assert!(Vec::is_empty(&options) || options_type(code) != 0, "`options_type` lacks operator {code}");
        self.operators.push(Operator {
            code,
            custom: None,
            inputs,
            outputs,
            options,
            options_type: options_type(code),
            ..Operator::default()
        });
    }

    pub fn custom(&mut self, name: &'static str, inputs: &[i32], options: Vec<u8>, results: Vec<Tensor>) -> i32 {
        self.outputs = results.into_iter().map(|result| self.tensor(result)).collect();
        let (inputs, outputs, custom) = (inputs.into(), self.outputs.clone(), Some((name, options)));
        self.operators.push(Operator { code: CUSTOM, custom, inputs, outputs, ..Operator::default() });
        self.outputs[0]
    }

    pub fn file(&self) -> Vec<u8> {
        file(&[self])
    }
}

type Offset = WIPOffset<UnionWIPOffset>;

fn table(out: &mut FlatBufferBuilder, words: &[(u16, u32)], offsets: &[(u16, Offset)]) -> Offset {
    let start = out.start_table();
    words.iter().for_each(|&(slot, word)| out.push_slot_always(4 + 2 * slot, word));
    offsets.iter().for_each(|&(slot, offset)| out.push_slot_always(4 + 2 * slot, offset));
    out.end_table(start).as_union_value()
}

fn list<T: flatbuffers::Push<Output: 'static>>(out: &mut FlatBufferBuilder, values: &[T]) -> Offset {
    out.create_vector(values).as_union_value()
}

fn signature(out: &mut FlatBufferBuilder, name: &str, subgraph: &Subgraph, index: u32) -> Offset {
    let [inputs, outputs] = [("in", &subgraph.inputs), ("out", &subgraph.outputs)].map(|(prefix, numbers)| {
        let port = |(place, &number): (usize, &i32)| {
            let name = out.create_string(&format!("{prefix}{place}")).as_union_value();
            table(out, &[(1, number as u32)], &[(0, name)])
        };
        let ports: Vec<_> = numbers.iter().enumerate().map(port).collect();
        list(out, &ports)
    });
    let name = out.create_string(name).as_union_value();
    table(out, &[(4, index)], &[(0, inputs), (1, outputs), (2, name)])
}

/// A layer of 256 KiB whose weights are 0.5 on the diagonal, for 2048 rows as `prefill` and for one as `decode`.
pub fn two_signatures() -> Vec<u8> {
    let weights: Vec<_> = (0..256 * 256).map(|index| if index % 257 == 0 { 0.5 } else { 0.0 }).collect();
    let [prefill, decode] = [("prefill", 2048), ("decode", 1)].map(|(name, rows)| {
        let mut layer = Subgraph { signature: Some(name), ..Subgraph::default() };
        let operands = [layer.input(Tensor::new(F32, &[rows, 256])), layer.tensor(Tensor::floats(&[256; 2], &weights))];
        layer.then(FULLY_CONNECTED, &operands, &[], Tensor::new(F32, &[rows, 256]));
        layer
    });
    file(&[&prefill, &decode])
}

pub fn file(subgraphs: &[&Subgraph]) -> Vec<u8> {
    let out = &mut FlatBufferBuilder::new();
    let (mut buffers, mut codes, mut graphs) = (vec![table(out, &[], &[])], Vec::new(), Vec::new());
    let mut signatures = Vec::new();
    for subgraph in subgraphs {
        signatures.extend(subgraph.signature.map(|name| signature(out, name, subgraph, graphs.len() as u32)));
        let (mut tensors, mut operators) = (Vec::new(), Vec::new());
        for (number, tensor) in subgraph.tensors.iter().enumerate() {
            let data = list(out, &tensor.data);
            buffers.push(table(out, &[], &[(0, data)]));
            let scales =
                [(2, list(out, &tensor.scales)), (3, list(out, &vec![tensor.zero_point; tensor.scales.len()]))];
            let quantization = match tensor.blocks {
                Some((scales, size)) => {
                    let details = table(out, &[(0, scales as u32), (1, u32::MAX), (2, size)], &[]);
                    table(out, &[(4, 2)], &[(5, details)])
                }
                None => table(out, &[(6, tensor.axis as u32)], &scales),
            };
            let fields = [
                (0, list(out, &tensor.shape)),
                (3, out.create_string(&format!("t{number}")).as_union_value()),
                (4, quantization),
                (7, list(out, &tensor.signature)),
            ];
            let words = [(1, tensor.kind as u32), (2, buffers.len() as u32 - 1), (5, tensor.is_variable.into())];
            tensors.push(table(out, &words, &fields));
        }
        for operator in &subgraph.operators {
            let (name, custom) = operator.custom.clone().unwrap_or_default();
            let name = out.create_string(name).as_union_value();
            codes.push(table(out, &[(3, operator.code as u32)], &[(1, name)]));
            let shared_name = operator.shared_name.map(|name| (1, out.create_string(name).as_union_value()));
            let options = table(out, &(0..).zip(operator.options.clone()).collect::<Vec<_>>(), shared_name.as_slice());
            let fields = [
                (1, list(out, &operator.inputs)),
                (2, list(out, &operator.outputs)),
                (4, options),
                (5, list(out, &custom)),
            ];
            let fields = if operator.ends_at_options_type { &fields[..2] } else { &fields };
            operators.push(table(out, &[(0, codes.len() as u32 - 1), (3, operator.options_type.into())], fields));
        }
        let ports = [(1, list(out, &subgraph.inputs)), (2, list(out, &subgraph.outputs))];
        let fields = [(0, list(out, &tensors)), ports[0], ports[1], (3, list(out, &operators))];
        graphs.push(table(out, &[], &fields));
    }
    let fields =
        [(1, list(out, &codes)), (2, list(out, &graphs)), (4, list(out, &buffers)), (7, list(out, &signatures))];
    let model = table(out, &[(0, 3)], &fields);
    out.finish(model, Some("TFL3"));
    out.finished_data().into()
}
