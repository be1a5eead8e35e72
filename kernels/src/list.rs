//! The list of all operators. Adding one takes a line here.

use crate::{Operator, operator::sealed::Sealed};

macro_rules! operators {
    ($($(#[cfg($condition:meta)] #[doc(hidden)])? $name:ident,)*) => {
        /// Any operator, for a graph to hold. A program that uses this links every kernel; one that names only the
        /// operators it needs links only those.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Op {
            $(
                #[doc = concat!("See [`", stringify!($name), "`](crate::", stringify!($name), ").")]
                $(#[cfg($condition)] #[doc(hidden)])?
                $name(crate::$name),
            )*
        }

        impl Op {
            /// The operator inside.
            pub fn operator(&self) -> &dyn Operator {
                match self {
                    $($(#[cfg($condition)])? Self::$name(operator) => operator,)*
                }
            }
        }

        $(
            $(#[cfg($condition)])?
            impl Sealed for crate::$name {}

            $(#[cfg($condition)])?
            impl From<crate::$name> for Op {
                fn from(operator: crate::$name) -> Self {
                    Self::$name(operator)
                }
            }
        )*
    };
}

operators! {
    ArgExtreme,
    Concat,
    Conv2d,
    Depthwise,
    Detections,
    Elementwise,
    Fft,
    FillBorder,
    FitQuantization,
    FullyConnected,
    Gather,
    InputStage,
    LocalResponse,
    MatMul,
    NonMaxSuppression,
    Normalize,
    Pad,
    Pool2d,
    Random,
    Reduce,
    Resize,
    Separable,
    Softmax,
    Stft,
    TopK,
    TransposedConv2d,
    View,
    LastPosition,
    Partition,
    Dequantize,
    PackedGather,
    PackedMatMul,
    Attention,
    Rotary,
    Conv3d,
    CropAndResize,
    MaxPoolIndices,
    MaxUnpool,
    Pool3d,
    RoiAlign,
    RoiPool,
    Scatter,
    PickBoxes,
    #[cfg(feature = "test-operator")]
    #[doc(hidden)]
    RunningSum,
}

macro_rules! formulas {
    ($($name:ident),*) => {$(
        impl From<crate::$name> for Op {
            fn from(formula: crate::$name) -> Self {
                Self::Elementwise(formula.into())
            }
        }
    )*};
}

formulas!(Activation, Binary, Formula, Unary);
