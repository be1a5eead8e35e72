//! A safe view of one of the interpreter's tensors.

use std::ffi::c_int;

use bamako_model::source::SourceTensor;
use bamako_plugin::{Error, Result};

use crate::{
    abi::*,
    host::{ints, items, text},
};

#[derive(Clone, Copy)]
pub struct Tensor<'a>(&'a TfLiteTensor);

impl<'a> Tensor<'a> {
    /// # Safety
    /// `tensor` belongs to an interpreter, and nothing changes it during `'a`.
    pub unsafe fn new(tensor: &'a TfLiteTensor) -> Self {
        Self(tensor)
    }

    pub fn extents(self) -> impl ExactSizeIterator<Item = usize> + use<'a> {
        // SAFETY: the array is the tensor's.
        unsafe { ints(self.0.dims) }.iter().map(|&extent| extent.try_into().unwrap_or(0))
    }

    /// Its values. Only a run is sure to have them.
    pub fn bytes(self) -> Result<&'a [u8]> {
        if self.0.data.is_null() && self.0.bytes > 0 {
            return Err(Error::Host(format!("the tensor `{}` has no memory", self.name())));
        }
        // SAFETY: that is the tensor's memory and its size.
        Ok(unsafe { items(self.0.data, self.0.bytes) })
    }

    pub fn has_memory(self) -> bool {
        !self.0.data.is_null()
    }

    pub fn is_dynamic(self) -> bool {
        self.0.allocation_type == kTfLiteDynamic
    }

    /// Whether the interpreter expects its values once its node is prepared, as it does a `SHAPE`'s.
    pub fn is_known_early(self) -> bool {
        self.0.allocation_type == kTfLitePersistentRo
    }

    pub fn is_int16(self) -> bool {
        self.0.r#type == kTfLiteInt16
    }

    /// # Safety
    /// A constant's data is not copied, so it must not be read once the interpreter is gone.
    pub unsafe fn describe(self) -> SourceTensor {
        let mut tensor =
            SourceTensor::new(&self.name(), type_in_files(self.0.r#type), &self.extents().collect::<Vec<_>>());
        // SAFETY: the array is the tensor's.
        let signature = unsafe { ints(self.0.dims_signature) };
        tensor.free_axes = (0..signature.len()).filter(|&axis| signature[axis] < 0).collect();
        tensor.obstacle = self.obstacle().map(Into::into);
        if self.0.quantization.r#type == kTfLiteAffineQuantization {
            // SAFETY: that kind of quantization has these parameters, and the floats follow their array's size.
            unsafe {
                if let Some(affine) = self.0.quantization.params.as_ref().filter(|affine| !affine.scale.is_null()) {
                    tensor.scales = items(affine.scale.add(1).cast::<f32>(), (*affine.scale).size).into();
                    tensor.zero_points = ints(affine.zero_point).iter().map(|&zero_point| zero_point.into()).collect();
                    tensor.quantized_axis = affine.quantized_dimension;
                }
            }
        }
        if self.0.allocation_type != kTfLiteMmapRo {
            return tensor;
        }
        // SAFETY: the data lies in the model's file, which outlasts the interpreter, and the caller promises the rest.
        tensor.with_data(unsafe { items::<'static, u8>(self.0.data, self.0.bytes) })
    }

    fn obstacle(self) -> Option<&'static str> {
        let quantization = self.0.quantization.r#type;
        if self.0.is_variable {
            Some("its state stays with the interpreter")
        } else if !self.0.sparsity.is_null() {
            Some("it reads a sparse tensor")
        } else if quantization != kTfLiteNoQuantization && quantization != kTfLiteAffineQuantization {
            Some("one of its tensors is quantized in blocks or along several axes")
        } else if self.0.allocation_type == kTfLiteMmapRo && self.bytes().is_err() {
            Some("its weights are not loaded yet")
        } else {
            None
        }
    }

    fn name(self) -> String {
        // SAFETY: the name is the tensor's.
        unsafe { text(self.0.name) }
    }
}

/// The number that the schema gives to a type of the C interface, or -1 for one that the importer does not know.
fn type_in_files(code: c_int) -> i32 {
    #[allow(non_upper_case_globals, reason = "the names are the header's")]
    match code {
        kTfLiteFloat32 => 0,
        kTfLiteFloat16 => 1,
        kTfLiteInt32..=kTfLiteInt8 => code,
        kTfLiteFloat64..=kTfLiteInt4 => code - 1,
        _ => -1,
    }
}
