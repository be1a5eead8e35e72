//! The types of operands, and their values.

use std::borrow::Cow;

use bamako_model::{DataType, Element, TensorInfo};

use crate::error::{Result, bad_data, require};

/// `ANeuralNetworksOperandType`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OperandType {
    /// The operand code.
    pub code: i32,
    /// 0 for a scalar, and for a tensor whose rank is not known yet.
    pub dimension_count: u32,
    /// The extents, with 0 for one that is not known yet.
    pub dimensions: *const u32,
    /// The size of a quantized step.
    pub scale: f32,
    /// The stored value that means 0.
    pub zero_point: i32,
}

/// The operand codes, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float32,
    Int32,
    Uint32,
    TensorFloat32,
    TensorInt32,
    TensorQuant8,
}

/// A checked [`OperandType`].
#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Kind,
    pub element: Element,
    pub shape: Vec<usize>,
}

impl Type {
    pub fn new(declared: &OperandType, dimensions: &[u32]) -> Result<Self> {
        let OperandType { code, scale, zero_point, .. } = *declared;
        let (kind, element) = match code {
            0 => (Kind::Float32, DataType::F32.into()),
            1 => (Kind::Int32, DataType::I32.into()),
            2 => (Kind::Uint32, DataType::I32.into()),
            3 => (Kind::TensorFloat32, DataType::F32.into()),
            // A bias carries a scale, which only repeats those of its layer.
            4 => (Kind::TensorInt32, DataType::I32.into()),
            5 => {
                require(scale > 0.0 && (0..=255).contains(&zero_point), "the scale or zero point is out of range")?;
                (Kind::TensorQuant8, Element::quantized(DataType::U8, scale, zero_point)?)
            }
            _ => return bad_data(format_args!("{code} is no operand type of feature level 1 or 2")),
        };
        let checked = Self { kind, element, shape: dimensions.iter().map(|&extent| extent as usize).collect() };
        require(checked.is_tensor() || dimensions.is_empty(), "a scalar cannot have dimensions")?;
        TensorInfo::new(&checked.shape, element)?;
        Ok(checked)
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self.kind, Kind::TensorFloat32 | Kind::TensorInt32 | Kind::TensorQuant8)
    }

    /// The size of a value, if the whole shape is known.
    pub fn bytes(&self) -> Option<usize> {
        let is_known = !self.is_tensor() || !(self.shape.is_empty() || self.shape.contains(&0));
        is_known.then(|| self.shape.iter().product::<usize>() * self.element.data_type().size())
    }

    pub fn check_length(&self, length: usize) -> Result {
        let Some(bytes) = self.bytes() else { return bad_data("the operand's dimensions are not all known") };
        require(length == bytes, format_args!("the operand takes {bytes} bytes, not {length}"))
    }

    /// Fails unless `shape` agrees with all that is known of this one.
    pub fn check_shape(&self, shape: &[usize]) -> Result {
        let agrees = |(&known, &extent): (&usize, &usize)| known == 0 || known == extent;
        let fits = self.shape.is_empty() || self.shape.len() == shape.len() && self.shape.iter().zip(shape).all(agrees);
        require(fits, format_args!("an operand that was declared as {:?} cannot be {shape:?}", self.shape))
    }

    /// This type, with the dimensions that an execution gives.
    pub fn with_dimensions_of(&self, given: Option<Self>) -> Result<Self> {
        let Some(given) = given else { return Ok(self.clone()) };
        require((given.kind, given.element) == (self.kind, self.element), "the type differs from the model's")?;
        self.check_shape(&given.shape)?;
        Ok(given)
    }
}

/// An operand's value on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor<'a> {
    pub shape: Vec<usize>,
    pub bytes: Cow<'a, [u8]>,
}

impl Tensor<'_> {
    /// The bytes of each slice along the first axis.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.bytes.chunks_exact(self.bytes.len() / self.shape[0])
    }

    pub fn words(&self) -> &[[u8; 4]] {
        self.bytes.as_chunks().0
    }
}
