//! The structs into which LiteRT parses the operators' options, up to the last field that the importer reads.

use std::ffi::c_int;

/// C's `bool`, read as the byte that it is.
type Flag = u8;

bamako_plugin::c_constants! {
    kTfLitePaddingSame: c_int = 1;
    kTfLiteMirrorPaddingReflect: c_int = 1;
}

bamako_plugin::c_structs! {
    struct TfLiteAddParams { activation: c_int, pot_scale_int16: Flag }
    struct TfLiteBatchMatMulParams { adj_x: Flag, adj_y: Flag }
    struct TfLiteConcatenationParams { axis: c_int, activation: c_int }
    struct TfLiteConvParams {
        padding: c_int,
        stride_width: c_int,
        stride_height: c_int,
        activation: c_int,
        dilation_width_factor: c_int,
        dilation_height_factor: c_int,
    }
    struct TfLiteConv3DParams {
        padding: c_int,
        stride_width: c_int,
        stride_height: c_int,
        stride_depth: c_int,
        dilation_width_factor: c_int,
        dilation_height_factor: c_int,
        dilation_depth_factor: c_int,
        activation: c_int,
    }
    struct TfLiteCumsumParams { exclusive: Flag, reverse: Flag }
    struct TfLiteDepthToSpaceParams { block_size: c_int }
    struct TfLiteDepthwiseConvParams {
        padding: c_int,
        stride_width: c_int,
        stride_height: c_int,
        depth_multiplier: c_int,
        activation: c_int,
        dilation_width_factor: c_int,
        dilation_height_factor: c_int,
    }
    struct TfLiteDivParams { activation: c_int }
    struct TfLiteFullyConnectedParams { activation: c_int, weights_format: c_int, keep_num_dims: Flag }
    struct TfLiteGatherParams { axis: c_int, batch_dims: c_int }
    struct TfLiteGeluParams { approximate: Flag }
    struct TfLiteL2NormParams { activation: c_int }
    struct TfLiteLeakyReluParams { alpha: f32 }
    struct TfLiteLocalResponseNormParams { radius: c_int, bias: f32, alpha: f32, beta: f32 }
    struct TfLiteMirrorPaddingParams { mode: c_int }
    struct TfLiteMulParams { activation: c_int }
    struct TfLiteOneHotParams { axis: c_int }
    struct TfLitePackParams { values_count: c_int, axis: c_int }
    struct TfLitePoolParams {
        padding: c_int,
        stride_width: c_int,
        stride_height: c_int,
        filter_width: c_int,
        filter_height: c_int,
        activation: c_int,
    }
    struct TfLiteReducerParams { keep_dims: Flag }
    struct TfLiteReshapeParams { shape: [c_int; 8], num_dimensions: c_int }
    struct TfLiteResizeBilinearParams { align_corners: Flag, half_pixel_centers: Flag }
    struct TfLiteResizeNearestNeighborParams { align_corners: Flag, half_pixel_centers: Flag }
    struct TfLiteReverseSequenceParams { seq_dim: c_int, batch_dim: c_int }
    struct TfLiteSoftmaxParams { beta: f32 }
    struct TfLiteSpaceToDepthParams { block_size: c_int }
    struct TfLiteSqueezeParams { squeeze_dims: [c_int; 8], num_squeeze_dims: c_int }
    /// `offset` came with release 2.14, after the headers that the test has. The operator cases check it instead.
    struct TfLiteStridedSliceParams {
        begin_mask: c_int,
        end_mask: c_int,
        ellipsis_mask: c_int,
        new_axis_mask: c_int,
        shrink_axis_mask: c_int;
        offset: Flag
    }
    struct TfLiteSubParams { activation: c_int, pot_scale_int16: Flag }
    struct TfLiteTransposeConvParams { padding: c_int, stride_width: c_int, stride_height: c_int, activation: c_int }
    struct TfLiteUnpackParams { num: c_int, axis: c_int }
}
