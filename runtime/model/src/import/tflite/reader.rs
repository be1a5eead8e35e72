//! Reads the subgraphs of a file into plain structs.
//!
//! Shapes, names and lists are copied, within a budget that grows with the file. Weights stay slices of the file. An
//! operator's options stay unread until its mapping asks for them. What the importer cannot handle is recorded and not
//! refused, because the outputs may not need it.

use std::cell::Cell;

use bamako::host_memory;
use bytes::Bytes;
use planus::{ReadAsRoot, Vector, VectorRead, errors::ErrorKind};

use super::{
    error::{ImportError, Result, damaged},
    names,
    schema::{
        BufferRef, BuiltinOptionsRef, DimensionMetadataRef, DimensionType, EMPTY_TABLE, ModelRef, OperatorCodeRef,
        OperatorRef, QuantizationParametersRef, SparseIndexVectorRef, SparsityParametersRef, TensorMapRef, TensorRef,
    },
};

const SCHEMA_VERSION: u32 = 3;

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
    /// Whether its missing operators have been looked for.
    pub is_seen: Cell<bool>,
}

#[derive(Default)]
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
    pub blocks: Option<Blocks>,
    /// A way of storing it that the importer cannot read.
    pub unreadable: Option<String>,
}

/// Quantization in blocks along the last axis, with the numbers of the tensors that hold their scales and zero points.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    pub size: usize,
    pub scales: i32,
    pub zero_points: Option<i32>,
}

impl Blocks {
    /// The tag of `BlockwiseQuantization` among the details of a quantization.
    const TAG: u8 = 2;

    fn read(quantization: QuantizationParametersRef) -> Result<Option<Self>> {
        if quantization.details_type()? != Self::TAG {
            return Ok(None);
        }
        let Some(details) = quantization.details()? else { return Ok(None) };
        let (scales, zero_points) = (details.scales()?, Some(details.zero_points()?).filter(|&number| number >= 0));
        let size = usize::try_from(details.block_size()?).ok().filter(|&size| size > 0);
        Ok(size.map(|size| Self { size, scales, zero_points }))
    }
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
    /// Tensors that only give the scales of values inside the operator.
    pub intermediates: Vec<i32>,
    /// `None` if it has none, or only of a kind that the schema does not list.
    pub options: Option<BuiltinOptionsRef<'a>>,
    /// The flatbuffer whose root is the table to read if `options` has none of the right kind.
    pub other_options: &'a [u8],
    pub custom_options: &'a [u8],
    /// The number of the variable whose handle it gives, or takes first, where `variables.rs` can tell.
    pub variable: Option<usize>,
}

impl Operator<'_> {
    /// The indices of the subgraphs that it may run.
    pub fn subgraphs(&self) -> impl Iterator<Item = usize> + use<> {
        let indices = match self.options {
            Some(BuiltinOptionsRef::IfOptions(it)) => [it.then_subgraph_index().ok(), it.else_subgraph_index().ok()],
            Some(BuiltinOptionsRef::WhileOptions(it)) => [it.cond_subgraph_index().ok(), it.body_subgraph_index().ok()],
            Some(BuiltinOptionsRef::CallOnceOptions(it)) => [it.init_subgraph_index().ok(), None],
            _ => [None; 2],
        };
        indices.into_iter().flatten().filter_map(|index| index.try_into().ok())
    }
}

/// A subgraph that the file offers under a name, with names of its own for the inputs and outputs.
pub(super) struct Signature {
    pub name: String,
    pub subgraph: usize,
    pub inputs: Vec<(String, i32)>,
    pub outputs: Vec<(String, i32)>,
}

pub(super) fn read_signatures(file: &Bytes) -> Result<Vec<Signature>> {
    let reader = Reader::new(file);
    let port = |port: TensorMapRef| Ok((reader.text(port.name()?)?, port.tensor_index()? as i32));
    reader.tables(ModelRef::read_as_root(file)?.signature_defs()?, |signature| {
        Ok(Signature {
            name: reader.text(signature.signature_key()?)?,
            subgraph: signature.subgraph_index()? as usize,
            inputs: reader.tables(signature.inputs()?, port)?,
            outputs: reader.tables(signature.outputs()?, port)?,
        })
    })
}

/// The subgraphs of a file. The first is the model, unless a signature is chosen.
pub(super) fn read_subgraphs(file: &Bytes) -> Result<Vec<Subgraph<'_>>> {
    let reader = Reader::new(file);
    let model = ModelRef::read_as_root(file)?;
    let version = model.version()?;
    if version != SCHEMA_VERSION {
        return Err(damaged(format!("its schema has version {version}, and not {SCHEMA_VERSION}")).into());
    }
    let names = reader.tables(model.operator_codes()?, |code| reader.operator_name(code))?;
    let buffers = reader.tables(model.buffers()?, |buffer| reader.buffer(buffer))?;
    reader.tables(model.subgraphs()?, |subgraph| {
        Ok(Subgraph {
            tensors: reader.tables(subgraph.tensors()?, |tensor| reader.tensor(tensor, &buffers))?,
            inputs: reader.list(subgraph.inputs()?)?,
            outputs: reader.list(subgraph.outputs()?)?,
            operators: reader.tables(subgraph.operators()?, |operator| reader.operator(operator, &names))?,
            is_seen: Cell::new(false),
        })
    })
}

struct Reader<'a> {
    file: &'a Bytes,
    /// The bytes that may still be allocated.
    budget: Cell<usize>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a Bytes) -> Self {
        Self { file, budget: file.len().saturating_mul(BYTES_PER_FILE_BYTE).saturating_add(FREE_BYTES).into() }
    }

    fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget.set(left.ok_or_else(|| damaged("it refers to the same data over and over"))?);
        Ok(())
    }

    fn tables<Table, T>(
        &self,
        tables: Option<Vector<'a, planus::Result<Table>>>,
        read: impl Fn(Table) -> Result<T>,
    ) -> Result<Vec<T>>
    where
        planus::Result<Table>: VectorRead<'a>,
    {
        let Some(tables) = tables else { return Ok(Vec::new()) };
        self.spend(tables.len().saturating_mul(TABLE_BYTES))?;
        let mut items = Vec::new();
        host_memory::reserve(&mut items, tables.len())?;
        // For their names and shapes, and the importer's tables of them.
        host_memory::check_room(tables.len() * 2 * TABLE_BYTES)?;
        for table in tables {
            items.push(read(table?)?);
        }
        Ok(items)
    }

    fn list<T: VectorRead<'a>>(&self, vector: Option<Vector<'a, T>>) -> Result<Vec<T>> {
        let Some(vector) = vector else { return Ok(Vec::new()) };
        self.spend(vector.len().saturating_mul(size_of::<T>()))?;
        let mut items = Vec::new();
        host_memory::reserve(&mut items, vector.len())?;
        items.extend(vector.iter());
        Ok(items)
    }

    fn text(&self, bytes: Option<&[u8]>) -> Result<String> {
        let bytes = bytes.unwrap_or_default();
        self.spend(bytes.len())?;
        Ok(String::from_utf8_lossy(bytes).into())
    }

    /// Bytes that lie after the flatbuffer, as a large model's do. An offset of 0 or 1 says that there are none.
    fn appended_bytes(&self, offset: u64, size: u64) -> Result<Option<&'a [u8]>> {
        if offset <= 1 {
            return Ok(None);
        }
        let inside = || self.file.get(offset.try_into().ok()?..)?.get(..size.try_into().ok()?);
        Ok(Some(inside().ok_or_else(|| damaged("a buffer lies outside it"))?))
    }

    fn buffer(&self, buffer: BufferRef<'a>) -> Result<&'a [u8]> {
        match self.appended_bytes(buffer.offset()?, buffer.size()?)? {
            Some(bytes) => Ok(bytes),
            None => Ok(buffer.data()?.unwrap_or_default()),
        }
    }

    fn operator_name(&self, code: OperatorCodeRef<'a>) -> Result<String> {
        // Codes above 127 outgrew their field and got a second one.
        let name = names::operator(i32::from(code.deprecated_builtin_code()?).max(code.builtin_code()?));
        if name == "CUSTOM" { self.text(code.custom_code()?) } else { Ok(name) }
    }

    fn operator(&self, operator: OperatorRef<'a>, names: &[String]) -> Result<Operator<'a>> {
        let name = names.get(operator.opcode_index()? as usize).ok_or_else(|| damaged("an operator has no code"))?;
        self.spend(name.len())?;
        Ok(Operator {
            name: name.clone(),
            inputs: self.list(operator.inputs()?)?,
            outputs: self.list(operator.outputs()?)?,
            intermediates: self.list(operator.intermediates()?)?,
            options: builtin_options(operator)?,
            other_options: EMPTY_TABLE,
            custom_options: self.custom_options(operator)?,
            variable: None,
        })
    }

    fn custom_options(&self, operator: OperatorRef<'a>) -> Result<&'a [u8]> {
        match self.appended_bytes(operator.large_custom_options_offset()?, operator.large_custom_options_size()?)? {
            Some(bytes) => Ok(bytes),
            None => Ok(operator.custom_options()?.unwrap_or_default()),
        }
    }

    fn tensor(&self, source: TensorRef<'a>, buffers: &[&'a [u8]]) -> Result<Tensor> {
        let data = match source.buffer()? {
            0 => &[][..],
            index => buffers.get(index as usize).ok_or_else(|| damaged("a tensor's buffer does not exist"))?,
        };
        let mut tensor = Tensor {
            name: self.text(source.name()?)?,
            shape: self.list(source.shape()?)?,
            signature: self.list(source.shape_signature()?)?,
            type_code: source.type_()?,
            is_variable: source.is_variable()?,
            data: self.file.slice_ref(data),
            ..Tensor::default()
        };
        if source.external_buffer()? != 0 {
            tensor.unreadable = Some("data in another file".into());
        }
        if let Some(quantization) = source.quantization()? {
            tensor.scales = self.list(quantization.scale()?)?;
            tensor.zero_points = self.list(quantization.zero_point()?)?;
            tensor.quantized_axis = quantization.quantized_dimension()?;
            tensor.blocks = Blocks::read(quantization)?;
            if quantization.details_type()? != 0 && tensor.blocks.is_none() {
                tensor.unreadable = Some("custom quantization".into());
            }
        }
        if let Some(sparsity) = source.sparsity()? {
            match self.sparsity(sparsity) {
                Ok(sparsity) => tensor.sparsity = Some(sparsity),
                Err(ImportError::UnknownValue { field, value }) => {
                    tensor.unreadable = Some(format!("the value {value} of `{field}` in their sparsity"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(tensor)
    }

    fn sparsity(&self, sparsity: SparsityParametersRef<'a>) -> Result<Sparsity> {
        Ok(Sparsity {
            levels: self.tables(sparsity.dim_metadata()?, |dimension| self.level(dimension))?,
            traversal: self.list(sparsity.traversal_order()?)?,
            block_axes: self.list(sparsity.block_map()?)?,
        })
    }

    fn level(&self, dimension: DimensionMetadataRef<'a>) -> Result<Level> {
        Ok(match dimension.format()? {
            DimensionType::Dense => Level::Dense(dimension.dense_size()?),
            DimensionType::SparseCsr => Level::Compressed {
                segments: self.sparse_indices(dimension.array_segments()?)?,
                indices: self.sparse_indices(dimension.array_indices()?)?,
            },
        })
    }

    fn sparse_indices(&self, indices: Option<SparseIndexVectorRef<'a>>) -> Result<Vec<i32>> {
        Ok(match indices {
            None => Vec::new(),
            Some(SparseIndexVectorRef::Int32Vector(vector)) => self.list(vector.values()?)?,
            Some(SparseIndexVectorRef::Uint16Vector(vector)) => {
                self.list(vector.values()?)?.into_iter().map(i32::from).collect()
            }
            Some(SparseIndexVectorRef::Uint8Vector(vector)) => {
                let bytes = vector.values()?.unwrap_or_default();
                self.spend(bytes.len().saturating_mul(size_of::<i32>()))?;
                bytes.iter().copied().map(i32::from).collect()
            }
        })
    }
}

fn builtin_options(operator: OperatorRef<'_>) -> Result<Option<BuiltinOptionsRef<'_>>> {
    operator.builtin_options().or_else(|error| match error.error_kind {
        // No mapping reads these. If the operator is needed, it is reported by its name.
        ErrorKind::UnknownUnionTag { .. } => Ok(None),
        // A writer named the kind of options and gave none, so the vtable ends between the union's tag and its table.
        // That is the only case in which planus objects to a length that is valid.
        ErrorKind::InvalidVtableLength { length } if length >= 4 && length.is_multiple_of(2) => Ok(None),
        _ => Err(error.into()),
    })
}
