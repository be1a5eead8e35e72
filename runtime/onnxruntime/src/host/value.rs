//! The host's tensors: constants, and the inputs and outputs of a run.

use std::{ptr, slice};

use bamako::core::{MAX_RANK, Shape, TensorError};
use bamako_model::source::SourceTensor;
use bamako_plugin::{Error, Result};

use super::Host;
use crate::abi::*;

/// One run of a fused node.
pub struct KernelContext<'a>(&'a Host, *mut OrtKernelContext);

impl<'a> KernelContext<'a> {
    /// # Safety
    /// `context` is valid for `'a`.
    pub unsafe fn new(host: &'a Host, context: *mut OrtKernelContext) -> Self {
        Self(host, context)
    }

    pub fn input_shape(&self, index: usize) -> Result<Shape> {
        let (host, mut extents) = (self.0, [0; MAX_RANK]);
        let read = |info| {
            // SAFETY: `info` is valid within this closure, and the host writes only as many extents as there is room for.
            let rank = unsafe {
                host.check((host.api.GetDimensions)(info, extents.as_mut_ptr(), MAX_RANK))?;
                host.get(host.api.GetDimensionsCount, info)?
            };
            let extents = extents.map(|extent| extent as usize);
            Ok(Shape::new(extents.get(..rank).ok_or(TensorError::Rank(rank))?)?)
        };
        // SAFETY: an input lasts as long as the context.
        unsafe { host.with_type(self.input(index)?, read) }
    }

    pub fn input_bytes(&self, index: usize) -> Result<&[u8]> {
        // SAFETY: an input lasts as long as the context, and nothing writes it.
        unsafe { self.0.bytes(self.input(index)?) }
    }

    /// Has the host allocate an output, and gives its memory.
    pub fn output_bytes(&mut self, index: usize, shape: &Shape) -> Result<&mut [u8]> {
        let (host @ Host { api, .. }, mut output, mut data) = (self.0, ptr::null_mut(), ptr::null_mut());
        let extents: [i64; MAX_RANK] = std::array::from_fn(|axis| shape.get(axis).map_or(0, |&extent| extent as i64));
        // SAFETY: the context is valid. The output has `size` bytes, and no input can be read while `self` is borrowed.
        unsafe {
            host.check((api.KernelContext_GetOutput)(self.1, index, extents.as_ptr(), shape.rank(), &mut output))?;
            if output.is_null() {
                return Err(Error::Host(format!("the node has no output number {index}")));
            }
            let size = host.get(api.GetTensorSizeInBytes, output)?;
            host.check((api.GetTensorMutableData)(output, &mut data))?;
            Ok(if size == 0 { &mut [] } else { slice::from_raw_parts_mut(data, size) })
        }
    }

    fn input(&self, index: usize) -> Result<*const OrtValue> {
        let mut input = ptr::null();
        // SAFETY: the context is valid.
        unsafe { self.0.check((self.0.api.KernelContext_GetInput)(self.1, index, &mut input)) }?;
        if input.is_null() { Err(Error::Host(format!("the node has no input number {index}"))) } else { Ok(input) }
    }
}

impl Host {
    /// A copy of a tensor, with no name.
    ///
    /// # Safety
    /// `value` is valid.
    pub(super) unsafe fn constant(&self, value: *const OrtValue) -> Result<SourceTensor> {
        // SAFETY: the caller's promise.
        unsafe {
            let tensor = self.with_type(value, |info| self.declared(info))?;
            if tensor.type_code == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING {
                return Err(Error::Host("string tensors are not supported".into()));
            }
            Ok(tensor.with_data(bamako::host_memory::copy(self.bytes(value)?)?))
        }
    }

    /// A tensor of this type and shape, with no name. A free axis gets the extent 1.
    ///
    /// # Safety
    /// `info` is valid.
    pub(super) unsafe fn declared(&self, info: *const OrtTensorTypeAndShapeInfo) -> Result<SourceTensor> {
        // SAFETY: the caller's promise; the vector has room for all extents.
        let (type_code, extents) = unsafe {
            let mut extents = vec![0; self.get(self.api.GetDimensionsCount, info)?];
            self.check((self.api.GetDimensions)(info, extents.as_mut_ptr(), extents.len()))?;
            (self.get(self.api.GetTensorElementType, info)?, extents)
        };
        let shape: Vec<_> = extents.iter().map(|&extent| extent.try_into().unwrap_or(1)).collect();
        let mut tensor = SourceTensor::new("", type_code, &shape);
        tensor.free_axes = (0..extents.len()).filter(|&axis| extents[axis] < 0).collect();
        Ok(tensor)
    }

    /// # Safety
    /// `value` is valid.
    unsafe fn with_type<T>(
        &self,
        value: *const OrtValue,
        read: impl FnOnce(*const OrtTensorTypeAndShapeInfo) -> Result<T>,
    ) -> Result<T> {
        // SAFETY: the caller's promise. The description is ours to release.
        unsafe {
            let info = self.get(self.api.GetTensorTypeAndShape, value)?;
            let outcome = read(info);
            (self.api.ReleaseTensorTypeAndShapeInfo)(info);
            outcome
        }
    }

    /// # Safety
    /// `value` is a tensor of numbers that stays as it is for `'v`.
    unsafe fn bytes<'v>(&self, value: *const OrtValue) -> Result<&'v [u8]> {
        // SAFETY: the caller's promise. An empty tensor may have no address.
        unsafe {
            let (data, size) =
                (self.get(self.api.GetTensorData, value)?, self.get(self.api.GetTensorSizeInBytes, value)?);
            Ok(if size == 0 { &[] } else { slice::from_raw_parts(data, size) })
        }
    }
}
