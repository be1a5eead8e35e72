//! Writes small ONNX files, with a protocol buffer encoder that shares nothing with the importer.

use bamako_model::{DataType, Error, Model};

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    pub fn int(self, field: u64, value: i64) -> Self {
        self.varint(field << 3).varint(value as u64)
    }

    pub fn ints(self, field: u64, values: &[i64]) -> Self {
        values.iter().fold(self, |message, &value| message.int(field, value))
    }

    pub fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut message = self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64);
        message.0.extend(bytes.as_ref());
        message
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub const F32: i64 = 1;
pub const U8: i64 = 2;
pub const I8: i64 = 3;
pub const I32: i64 = 6;
pub const I64: i64 = 7;
pub const BOOL: i64 = 9;
pub const F64: i64 = 11;
pub const BF16: i64 = 16;

#[derive(Clone)]
pub enum Attribute {
    Float(f32),
    Int(i64),
    Text(&'static str),
    Graph(File),
    Ints(Vec<i64>),
}

/// A model under construction. A dimension of -1 is dynamic.
#[derive(Clone, Default)]
pub struct File {
    pub graph: Message,
    pub opset: i64,
}

impl File {
    pub fn new(opset: i64) -> Self {
        Self { graph: Message::default(), opset }
    }

    pub fn field(self, field: u64, message: Message) -> Self {
        Self { graph: self.graph.bytes(field, message), ..self }
    }

    pub fn input(self, name: &str, code: i64, shape: &[i64]) -> Self {
        self.field(11, declared(name, code, shape))
    }

    /// An input whose dimensions are all dynamic, and have these names.
    pub fn named_input(self, name: &str, code: i64, axes: &[&str]) -> Self {
        self.field(11, with_dimensions(name, code, axes.iter().map(|axis| Message::default().bytes(2, axis))))
    }

    pub fn output(self, name: &str) -> Self {
        self.field(12, Message::default().bytes(1, name))
    }

    pub fn tensor(self, name: &str, code: i64, shape: &[i64], bytes: &[u8]) -> Self {
        self.field(5, header(name, code, shape).bytes(9, bytes))
    }

    pub fn floats(self, name: &str, shape: &[i64], values: &[f32]) -> Self {
        self.tensor(name, F32, shape, &float_bytes(values))
    }

    pub fn longs(self, name: &str, shape: &[i64], values: &[i64]) -> Self {
        self.field(5, header(name, I64, shape).ints(7, values))
    }

    /// A node that is written as `outputs = Operator inputs`, with `_` for an input that is left out. The operator
    /// may follow its domain and a dot.
    pub fn node(self, text: &str, attributes: &[(&str, Attribute)]) -> Self {
        let (outputs, call) = text.split_once(" = ").unwrap();
        let mut words = call.split_whitespace();
        let operator = words.next().unwrap();
        let mut node = match operator.rsplit_once('.') {
            Some((domain, name)) => Message::default().bytes(4, name).bytes(7, domain),
            None => Message::default().bytes(4, operator),
        };
        node = words.fold(node, |node, input| node.bytes(1, input.trim_matches('_')));
        node = outputs.split(' ').fold(node, |node, output| node.bytes(2, output));
        for (name, value) in attributes {
            let named = Message::default().bytes(1, name);
            node = node.bytes(
                5,
                match value {
                    Attribute::Float(value) => {
                        Message([named.0, vec![2 << 3 | 5], float_bytes(&[*value])].concat()).int(20, 1)
                    }
                    Attribute::Int(value) => named.int(3, *value).int(20, 2),
                    Attribute::Text(text) => named.bytes(4, text).int(20, 3),
                    Attribute::Graph(file) => named.bytes(6, &file.graph).int(20, 5),
                    Attribute::Ints(values) => named.ints(8, values).int(20, 7),
                },
            );
        }
        self.field(1, node)
    }

    pub fn bytes(&self) -> Vec<u8> {
        Message::default().int(1, 8).bytes(7, &self.graph).bytes(8, Message::default().int(2, self.opset)).0
    }

    pub fn import(&self) -> Result<Model, Error> {
        Model::from_bytes(self.bytes())
    }

    /// The message of the error that importing must give.
    pub fn refusal(&self) -> String {
        self.import().unwrap_err().to_string()
    }
}

pub fn header(name: &str, code: i64, shape: &[i64]) -> Message {
    Message::default().ints(1, shape).int(2, code).bytes(8, name)
}

pub fn declared(name: &str, code: i64, shape: &[i64]) -> Message {
    let dimension =
        |&extent: &i64| if extent == -1 { Message::default().bytes(2, "n") } else { Message::default().int(1, extent) };
    with_dimensions(name, code, shape.iter().map(dimension))
}

fn with_dimensions(name: &str, code: i64, dimensions: impl Iterator<Item = Message>) -> Message {
    let shape = dimensions.fold(Message::default(), |shape, dimension| shape.bytes(1, dimension));
    let tensor = Message::default().int(1, code).bytes(2, shape);
    Message::default().bytes(1, name).bytes(2, Message::default().bytes(1, tensor))
}

pub fn float_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Values between -1 and 1 that follow no short pattern.
pub fn wave(count: usize) -> Vec<f32> {
    (0..count).map(|index| ((index * index) as f32 * 0.37 + 1.0).sin()).collect()
}

pub fn as_floats(data_type: DataType, bytes: &[u8]) -> Vec<f32> {
    (0..bytes.len() / data_type.size())
        .map(|index| bamako_model::kernels::Value::read(data_type, bytes, index).float())
        .collect()
}

/// A raw YOLO head on an 8x8 image. Whatever that shows, it gives a 4x4 box of class 1 in the middle, with a score of 0.75.
#[allow(dead_code, reason = "only the command's and the C API's tests use it")]
pub fn one_box_detector() -> Vec<u8> {
    let head: Vec<f32> = [4.0, 4.0, 4.0, 4.0, 0.5, 0.75].into_iter().flat_map(|value| [value; 7]).collect();
    let model = File::new(13).input("x", F32, &[1, 3, 8, 8]).floats("head", &[1, 6, 7], &head);
    let model = model.floats("zero", &[], &[0.0]).node("mean = ReduceMean x", &[("keepdims", Attribute::Int(0))]);
    model.node("nothing = Mul mean zero", &[]).node("y = Add head nothing", &[]).output("y").bytes()
}
