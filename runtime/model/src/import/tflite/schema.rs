//! The parts of a TFLite flatbuffer that the importer reads. A field is named by its slot in the schema's table.

use std::cell::Cell;

use bytes::Bytes;
use planus::{SliceWithStartOffset as Slice, TableRead, Vector, VectorRead, errors::ErrorKind, table_reader};

use super::names;
use crate::{Error, Format};

const CUSTOM: i32 = 32;

/// Tables may share what they point to, so a tiny file could unfold without end. Reading it may give this much, and
/// more for each of its bytes.
const FREE_BYTES: usize = 4 << 20;
const BYTES_PER_FILE_BYTE: usize = 16;

/// About what a table takes once it is read.
const TABLE_BYTES: usize = 128;

pub(super) struct Subgraph<'a> {
    pub tensors: Vec<Tensor>,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    pub operators: Vec<Operator<'a>>,
}

pub(super) struct Tensor {
    pub name: String,
    pub shape: Vec<i32>,
    /// The shape with -1 for each dynamic axis, or nothing.
    pub signature: Vec<i32>,
    pub type_code: i8,
    /// Empty unless it is a constant.
    pub data: Bytes,
    pub scales: Vec<f32>,
    pub zero_points: Vec<i64>,
    pub quantized_axis: i32,
    pub is_variable: bool,
    pub sparsity: Option<Sparsity>,
    /// A way of storing it that the importer cannot read.
    pub unreadable: Option<&'static str>,
}

pub(super) struct Sparsity {
    pub traversal: Vec<i32>,
    /// The axis of the tensor that each axis of a block divides.
    pub block_axes: Vec<i32>,
    pub levels: Vec<Level>,
}

pub(super) enum Level {
    Dense(i32),
    Compressed { segments: Vec<i32>, indices: Vec<i32> },
}

pub(super) struct Operator<'a> {
    /// The builtin's name in the schema, or the custom code.
    pub name: String,
    /// An input that is left out is -1.
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    pub options: Table<'a>,
    pub custom_options: &'a [u8],
}

/// A table, which may be absent: then all its fields are too.
#[derive(Clone, Copy, Default)]
pub(super) struct Table<'a>(Option<table_reader::Table<'a>>);

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(buffer: Slice<'a>, offset: usize) -> Result<Self, ErrorKind> {
        table_reader::Table::from_buffer(buffer, offset).map(|table| Self(Some(table)))
    }
}

/// The offsets of a vector of tables, and their number.
struct Tables<'a>(Slice<'a>, usize);

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(buffer: Slice<'a>, offset: usize) -> Result<Self, ErrorKind> {
        let count = <Vector<u32> as TableRead>::from_buffer(buffer, offset)?.len();
        let distance = <u32 as TableRead>::from_buffer(buffer, offset)? as usize;
        Ok(Self(buffer.advance(offset)?.advance(distance)?.advance(4)?, count))
    }
}

impl<'a> Table<'a> {
    pub fn get<T: TableRead<'a>>(self, slot: usize) -> Result<Option<T>, Error> {
        let field = self.0.map_or(Ok(None), |table| table.access(slot, "", ""));
        field.map_err(|error| damaged(error.error_kind))
    }

    pub fn field<T: TableRead<'a> + Default>(self, slot: usize) -> Result<T, Error> {
        self.get(slot).map(Option::unwrap_or_default)
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Damaged { format: Format::Tflite, cause: cause.to_string() }
}

/// The subgraphs of a file. The first is the model.
pub(super) fn parse(file: &Bytes) -> Result<Vec<Subgraph<'_>>, Error> {
    let reader =
        Reader { file, budget: file.len().saturating_mul(BYTES_PER_FILE_BYTE).saturating_add(FREE_BYTES).into() };
    let model = Table::from_buffer(Slice { buffer: file, offset_from_start: 0 }, 0).map_err(damaged)?;
    match model.field::<u32>(0)? {
        3 => {}
        version => return Err(damaged(format!("its schema has version {version}, and not 3"))),
    }
    let codes = reader.each(model, 1, |code| reader.operator_name(code))?;
    let buffers = reader.each(model, 4, |buffer| reader.bytes(buffer, 0, 1))?;
    reader.each(model, 2, |subgraph| {
        Ok(Subgraph {
            tensors: reader.each(subgraph, 0, |tensor| reader.tensor(tensor, &buffers))?,
            inputs: reader.list(subgraph, 1)?,
            outputs: reader.list(subgraph, 2)?,
            operators: reader.each(subgraph, 3, |operator| reader.operator(operator, &codes))?,
        })
    })
}

struct Reader<'a> {
    file: &'a Bytes,
    budget: Cell<usize>,
}

impl<'a> Reader<'a> {
    fn spend(&self, bytes: usize) -> Result<(), Error> {
        let left = self.budget.get().checked_sub(bytes);
        left.map(|left| self.budget.set(left)).ok_or_else(|| damaged("it refers to the same data over and over"))
    }

    fn each<T>(
        &self,
        table: Table<'a>,
        slot: usize,
        read: impl Fn(Table<'a>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let Some(Tables(offsets, count)) = table.get(slot)? else { return Ok(Vec::new()) };
        self.spend(count.saturating_mul(TABLE_BYTES))?;
        (0..count).map(|index| read(Table::from_buffer(offsets, 4 * index).map_err(damaged)?)).collect()
    }

    fn list<T: VectorRead<'a>>(&self, table: Table<'a>, slot: usize) -> Result<Vec<T>, Error> {
        let Some(vector) = table.get::<Vector<T>>(slot)? else { return Ok(Vec::new()) };
        self.spend(vector.len().saturating_mul(size_of::<T>()))?;
        Ok(vector.iter().collect())
    }

    fn text(&self, table: Table<'a>, slot: usize) -> Result<String, Error> {
        let bytes: &[u8] = table.field(slot)?;
        self.spend(bytes.len()).map(|()| String::from_utf8_lossy(bytes).into())
    }

    /// Bytes that lie in a vector, or else after the flatbuffer at the offset and size that two fields give.
    fn bytes(&self, table: Table<'a>, vector: usize, offset: usize) -> Result<&'a [u8], Error> {
        let (start, length): (u64, u64) = (table.field(offset)?, table.field(offset + 1)?);
        if start <= 1 {
            return table.field(vector);
        }
        let inside = || self.file.get(start.try_into().ok()?..)?.get(..length.try_into().ok()?);
        inside().ok_or_else(|| damaged("a buffer lies outside it"))
    }

    fn operator_name(&self, code: Table<'a>) -> Result<String, Error> {
        // Codes above 127 outgrew their field and got a second one.
        match i32::from(code.field::<i8>(0)?).max(code.field(3)?) {
            CUSTOM => self.text(code, 1),
            builtin => Ok(names::operator(builtin)),
        }
    }

    fn operator(&self, operator: Table<'a>, codes: &[String]) -> Result<Operator<'a>, Error> {
        let name = codes.get(operator.field::<u32>(0)? as usize).ok_or_else(|| damaged("an operator has no code"))?;
        self.spend(name.len())?;
        Ok(Operator {
            name: name.clone(),
            inputs: self.list(operator, 1)?,
            outputs: self.list(operator, 2)?,
            options: operator.field(4)?,
            custom_options: self.bytes(operator, 5, 9)?,
        })
    }

    fn tensor(&self, tensor: Table<'a>, buffers: &[&'a [u8]]) -> Result<Tensor, Error> {
        let data = match tensor.field::<u32>(2)? {
            0 => &[][..],
            index => buffers.get(index as usize).ok_or_else(|| damaged("a tensor's buffer does not exist"))?,
        };
        let quantization: Table = tensor.field(4)?;
        let unreadable = match (quantization.field::<u8>(4)?, tensor.field::<u32>(10)?) {
            (0, 0) => None,
            (0, _) => Some("data in another file"),
            _ => Some("block-wise or custom quantization"),
        };
        Ok(Tensor {
            name: self.text(tensor, 3)?,
            shape: self.list(tensor, 0)?,
            signature: self.list(tensor, 7)?,
            type_code: tensor.field(1)?,
            scales: self.list(quantization, 2)?,
            zero_points: self.list(quantization, 3)?,
            quantized_axis: quantization.field(6)?,
            is_variable: tensor.field(5)?,
            sparsity: tensor.get(6)?.map(|sparsity| self.sparsity(sparsity)).transpose()?,
            data: self.file.slice_ref(data),
            unreadable,
        })
    }

    fn sparsity(&self, sparsity: Table<'a>) -> Result<Sparsity, Error> {
        let numbers = |level: Table<'a>, slot: usize| {
            let values = level.field(slot + 1)?;
            Ok::<_, Error>(match level.field::<u8>(slot)? {
                2 => self.list::<u16>(values, 0)?.into_iter().map(i32::from).collect(),
                3 => {
                    let bytes: &[u8] = values.field(0)?;
                    self.spend(4 * bytes.len())?;
                    bytes.iter().copied().map(i32::from).collect()
                }
                _ => self.list(values, 0)?,
            })
        };
        let levels = self.each(sparsity, 2, |level| match level.field::<i8>(0)? {
            0 => level.field(1).map(Level::Dense),
            _ => Ok(Level::Compressed { segments: numbers(level, 2)?, indices: numbers(level, 4)? }),
        })?;
        Ok(Sparsity { traversal: self.list(sparsity, 0)?, block_axes: self.list(sparsity, 1)?, levels })
    }
}
