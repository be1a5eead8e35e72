//! Turns an operator's parsed options back into their table of TFLite's schema, which is what the importer reads.
//!
//! An operator that is missing here gets no table. If its mapping asks for one, it is refused, and never run with defaults.

use std::ffi::{c_int, c_void};

use flatbuffers::{FlatBufferBuilder, field_index_to_field_offset};

use self::Field::{Byte, Float, Int};
use crate::abi::params::*;

/// The version of `STRIDED_SLICE` that has the option `offset`.
const VERSION_WITH_OFFSET: c_int = 8;

enum Field {
    /// An enum or a flag.
    Byte(u8),
    Int(i32),
    Float(f32),
    Ints(Vec<i32>),
}

/// The flatbuffer of a built-in operator's options, if it has any that are known.
///
/// # Safety
/// `data` is null, or the `builtin_data` of a node with this operator.
pub unsafe fn table(operator: &str, version: c_int, data: *const c_void) -> Option<Vec<u8>> {
    // Lists a table's fields in the schema's order.
    macro_rules! fields {
        (|$it:ident: $params:ty| $fields:expr) => {{
            // SAFETY: LiteRT parses this operator's options into that struct, and keeps it as long as the node.
            let $it = unsafe { data.cast::<$params>().as_ref() }?;
            Vec::from($fields)
        }};
    }
    let fields = match operator {
        "ADD" => fields!(|it: TfLiteAddParams| [code(it.activation), Byte(it.pot_scale_int16)]),
        "AVERAGE_POOL_2D" | "L2_POOL_2D" | "MAX_POOL_2D" => fields!(|it: TfLitePoolParams| [
            padding(it.padding),
            Int(it.stride_width),
            Int(it.stride_height),
            Int(it.filter_width),
            Int(it.filter_height),
            code(it.activation),
        ]),
        "BATCH_MATMUL" => fields!(|it: TfLiteBatchMatMulParams| [Byte(it.adj_x), Byte(it.adj_y)]),
        "CONCATENATION" => fields!(|it: TfLiteConcatenationParams| [Int(it.axis), code(it.activation)]),
        "CONV_2D" => fields!(|it: TfLiteConvParams| [
            padding(it.padding),
            Int(it.stride_width),
            Int(it.stride_height),
            code(it.activation),
            Int(it.dilation_width_factor),
            Int(it.dilation_height_factor),
        ]),
        "CONV_3D" | "CONV_3D_TRANSPOSE" => fields!(|it: TfLiteConv3DParams| [
            padding(it.padding),
            Int(it.stride_depth),
            Int(it.stride_width),
            Int(it.stride_height),
            code(it.activation),
            Int(it.dilation_depth_factor),
            Int(it.dilation_width_factor),
            Int(it.dilation_height_factor),
        ]),
        "CUMSUM" => fields!(|it: TfLiteCumsumParams| [Byte(it.exclusive), Byte(it.reverse)]),
        "DEPTHWISE_CONV_2D" => fields!(|it: TfLiteDepthwiseConvParams| [
            padding(it.padding),
            Int(it.stride_width),
            Int(it.stride_height),
            Int(it.depth_multiplier),
            code(it.activation),
            Int(it.dilation_width_factor),
            Int(it.dilation_height_factor),
        ]),
        "DEPTH_TO_SPACE" => fields!(|it: TfLiteDepthToSpaceParams| [Int(it.block_size)]),
        "DIV" => fields!(|it: TfLiteDivParams| [code(it.activation)]),
        "FULLY_CONNECTED" => fields!(|it: TfLiteFullyConnectedParams| [
            code(it.activation),
            code(it.weights_format),
            Byte(it.keep_num_dims),
        ]),
        "GATHER" => fields!(|it: TfLiteGatherParams| [Int(it.axis), Int(it.batch_dims)]),
        "GELU" => fields!(|it: TfLiteGeluParams| [Byte(it.approximate)]),
        "L2_NORMALIZATION" => fields!(|it: TfLiteL2NormParams| [code(it.activation)]),
        "LEAKY_RELU" => fields!(|it: TfLiteLeakyReluParams| [Float(it.alpha)]),
        "LOCAL_RESPONSE_NORMALIZATION" => fields!(|it: TfLiteLocalResponseNormParams| [
            Int(it.radius),
            Float(it.bias),
            Float(it.alpha),
            Float(it.beta),
        ]),
        "MEAN" | "REDUCE_ALL" | "REDUCE_ANY" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_PROD" | "SUM" => {
            fields!(|it: TfLiteReducerParams| [Byte(it.keep_dims)])
        }
        "MIRROR_PAD" => fields!(|it: TfLiteMirrorPaddingParams| [code(it.mode - kTfLiteMirrorPaddingReflect)]),
        "MUL" => fields!(|it: TfLiteMulParams| [code(it.activation)]),
        "ONE_HOT" => fields!(|it: TfLiteOneHotParams| [Int(it.axis)]),
        "PACK" => fields!(|it: TfLitePackParams| [Int(it.values_count), Int(it.axis)]),
        "RESHAPE" => fields!(|it: TfLiteReshapeParams| [list(&it.shape, it.num_dimensions)?]),
        // The first two fields are a size that the schema no longer uses.
        "RESIZE_BILINEAR" => fields!(|it: TfLiteResizeBilinearParams| [
            Int(0),
            Int(0),
            Byte(it.align_corners),
            Byte(it.half_pixel_centers),
        ]),
        "RESIZE_NEAREST_NEIGHBOR" => {
            fields!(|it: TfLiteResizeNearestNeighborParams| [Byte(it.align_corners), Byte(it.half_pixel_centers)])
        }
        "REVERSE_SEQUENCE" => fields!(|it: TfLiteReverseSequenceParams| [Int(it.seq_dim), Int(it.batch_dim)]),
        "SOFTMAX" => fields!(|it: TfLiteSoftmaxParams| [Float(it.beta)]),
        "SPACE_TO_DEPTH" => fields!(|it: TfLiteSpaceToDepthParams| [Int(it.block_size)]),
        "SQUEEZE" => fields!(|it: TfLiteSqueezeParams| [list(&it.squeeze_dims, it.num_squeeze_dims)?]),
        "STRIDED_SLICE" => fields!(|it: TfLiteStridedSliceParams| [
            Int(it.begin_mask),
            Int(it.end_mask),
            Int(it.ellipsis_mask),
            Int(it.new_axis_mask),
            Int(it.shrink_axis_mask),
            // Releases before 2.14 have no such field, so only a node that they could not load is trusted to set it.
            (it.offset == 0 || version >= VERSION_WITH_OFFSET).then_some(Byte(it.offset))?,
        ]),
        "SUB" => fields!(|it: TfLiteSubParams| [code(it.activation), Byte(it.pot_scale_int16)]),
        "TRANSPOSE_CONV" => fields!(|it: TfLiteTransposeConvParams| [
            padding(it.padding),
            Int(it.stride_width),
            Int(it.stride_height),
            code(it.activation),
        ]),
        "UNPACK" => fields!(|it: TfLiteUnpackParams| [Int(it.num), Int(it.axis)]),
        _ => return None,
    };
    Some(encode(&fields))
}

/// An enum with the same numbers in C and in the schema. The importer refuses one that the schema does not have.
fn code(value: c_int) -> Field {
    Byte(value.try_into().unwrap_or(u8::MAX))
}

/// In C, the first value stands for an unknown padding.
fn padding(value: c_int) -> Field {
    code(value - kTfLitePaddingSame)
}

fn list(values: &[c_int], count: c_int) -> Option<Field> {
    Some(Field::Ints(values.get(..count.try_into().ok()?)?.into()))
}

fn encode(fields: &[Field]) -> Vec<u8> {
    let mut builder = FlatBufferBuilder::new();
    // A vector must be written before the table that points to it.
    let vector =
        |field: &Field| if let Field::Ints(values) = field { Some(builder.create_vector(values)) } else { None };
    let vectors: Vec<_> = fields.iter().map(vector).collect();
    let start = builder.start_table();
    for (index, (field, vector)) in (0..).zip(fields.iter().zip(vectors)) {
        let slot = field_index_to_field_offset(index);
        match *field {
            Byte(value) => builder.push_slot_always(slot, value),
            Int(value) => builder.push_slot_always(slot, value),
            Float(value) => builder.push_slot_always(slot, value),
            Field::Ints(_) => vector.into_iter().for_each(|vector| builder.push_slot_always(slot, vector)),
        }
    }
    let table = builder.end_table(start);
    builder.finish_minimal(table);
    builder.finished_data().into()
}
