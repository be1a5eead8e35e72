use bamako_core::TensorInfo;
use bamako_kernels::{Layer, Operand, Operator};

use crate::{
    Result, Value,
    memory::packing::{check_values, pack, unpack},
};

/// A tensor in the process's own memory. Operators run on it with their plain Rust reference, and need no driver.
///
/// ```
/// use bamako::HostTensor;
/// use bamako::kernels::{Binary, Elementwise};
///
/// let (a, b) = (HostTensor::from_values(&[2], &[1, 2])?, HostTensor::from_values(&[2], &[10, 20])?);
/// let mut sum = HostTensor::new(*a.info());
/// sum.compute(&Elementwise::from(Binary::Add), &[a.operand(), b.operand()])?;
/// assert_eq!(sum.to_vec::<i32>()?, [11, 22]);
/// # Ok::<(), bamako::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct HostTensor {
    info: TensorInfo,
    buffer: Vec<u8>,
}

impl HostTensor {
    /// A zeroed tensor.
    pub fn new(info: TensorInfo) -> Self {
        Self { info, buffer: vec![0; info.buffer_bytes()] }
    }

    /// A contiguous tensor that holds `values`.
    pub fn from_values<T: Value>(shape: &[usize], values: &[T]) -> Result<Self> {
        let info = TensorInfo::new(shape, T::DATA_TYPES[0])?;
        check_values(&info, values).map(|()| Self { info, buffer: bytemuck::cast_slice(values).into() })
    }

    /// Its shape, type and strides.
    pub fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// It as an input with known contents: of [`compute`](Self::compute), or the weights of a
    /// [`Function`](crate::Function).
    pub fn operand(&self) -> Operand<'_> {
        Operand::constant(self.info, &self.buffer)
    }

    /// Sets all its values, in row-major order.
    pub fn write<T: Value>(&mut self, values: &[T]) -> Result<()> {
        check_values(&self.info, values).map(|()| unpack(&self.info, bytemuck::cast_slice(values), &mut self.buffer))
    }

    /// Gets all its values, in row-major order.
    pub fn to_vec<T: Value>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::default(); self.info.elements()];
        check_values(&self.info, &values)?;
        pack(&self.info, &self.buffer, bytemuck::cast_slice_mut(&mut values));
        Ok(values)
    }

    /// Sets it to the operator's result.
    pub fn compute(&mut self, operator: &dyn Operator, inputs: &[Operand]) -> Result<()> {
        Ok(Layer::new(operator, inputs, self.info)?.evaluate(&mut self.buffer)?)
    }

    /// Replaces it with the result of an operator whose inputs are itself and then `others`.
    pub fn compute_in_place(&mut self, operator: &dyn Operator, others: &[Operand]) -> Result<()> {
        let before = self.clone();
        self.compute(operator, &[&[before.operand()], others].concat())
    }
}
