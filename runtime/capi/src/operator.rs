//! Describing a single operator.

use std::{ffi::c_char, ffi::c_void, fmt::Debug};

use bamako::{
    core::{Border, Element, MAX_RANK},
    kernels::{self, *},
};
use heck::ToSnakeCase;

use crate::{
    arguments::{self, array, invalid, non_null, nonzero, text},
    frame::Frame,
    info::TensorInfo,
    status::{Result, Status},
};

/// An operator's input.
#[repr(C)]
pub struct Operand {
    pub info: TensorInfo,
    /// Its buffer, if the contents are known beforehand, as those of weights are. Otherwise null.
    pub data: *const c_void,
    pub bytes: usize,
}

impl Operand {
    /// # Safety
    /// The contract.
    pub unsafe fn read_all<'a>(start: *const Self, count: usize) -> Result<Vec<kernels::Operand<'a>>> {
        let read = |operand: &Self| {
            let (info, bytes) = (operand.info.read()?, operand.bytes);
            if operand.data.is_null() && bytes == 0 {
                return Ok(info.into());
            } else if bytes < info.buffer_bytes() {
                return Err(bamako::Error::BufferTooSmall { bytes, needs: info.buffer_bytes() }.into());
            }
            // SAFETY: the contract.
            Ok(kernels::Operand::constant(info, unsafe { array(operand.data.cast(), bytes, "data") }?))
        };
        // SAFETY: the contract.
        unsafe { array(start, count, "list of inputs") }?.iter().map(read).collect()
    }
}

/// An operator and its settings. The manual lists the names, and the settings that each one reads.
#[repr(C)]
pub struct Operator {
    pub struct_size: usize,
    /// Such as "relu", "add" or "conv2d".
    pub name: *const c_char,
    pub alpha: f32,
    pub beta: f32,
    pub epsilon: f32,
    /// One axis, and a set of axes with a bit for each. Axis 0 is the outermost.
    pub axis: u32,
    pub axes: u32,
    /// A number of groups or of results, where 0 means 1, or a Fourier transform's length, where 0 means the input's.
    pub count: u32,
    /// Heights and widths. A stride or dilation of 0 means 1.
    pub size: [u32; 2],
    pub stride: [u32; 2],
    pub dilation: [u32; 2],
    /// Top, bottom, left and right.
    pub padding: [u32; 4],
    pub frame: *const Frame,
}

arguments::growable!(Operator first ended with frame: *const Frame);

/// The variant of a Rust enum that is spelled `name` in snake case.
fn named<T: Debug + Copy>(all: &[T], name: &str) -> Option<T> {
    all.iter().copied().find(|variant| format!("{variant:?}").to_snake_case() == name)
}

impl Operator {
    /// The operator whose result has the type and quantization of `output`, where it lets those be chosen.
    ///
    /// # Safety
    /// The contract.
    pub unsafe fn read(start: *const Self, inputs: &[kernels::Operand], output: &TensorInfo) -> Result<Op> {
        // SAFETY: the contract.
        let settings: Self = unsafe { arguments::options(non_null(nonzero(start), "operator")?) }?;
        // SAFETY: the contract.
        let name = non_null(unsafe { text(settings.name) }?, "operator's name")?;
        if name == "input_stage" {
            // SAFETY: the contract.
            let frame = unsafe { Frame::at(settings.frame) }?;
            let mut stage = InputStage::new(frame.source()?, output.read()?)?;
            return frame.configure(&mut stage).map(|()| stage.into());
        }
        let wanted = nonzero(output.data_type).map(|_| output.element()).transpose()?;
        let quantized = wanted.filter(|element| element.quantization().is_some());
        Ok(match (name, settings.formula(name)) {
            ("cast" | "convert", _) => {
                let formula = if name == "cast" { Formula::Cast } else { Formula::Convert(Rounding::Away) };
                Elementwise::giving(formula, wanted.ok_or_else(|| invalid("the output's type is not set"))?).into()
            }
            (_, Some(formula)) => {
                quantized.map_or(formula.into(), |output| Elementwise::giving(formula, output).into())
            }
            _ => settings.layer(name, inputs, quantized)?,
        })
    }

    fn formula(&self, name: &str) -> Option<Formula> {
        let Self { alpha, beta, .. } = *self;
        let activation = match name {
            "identity" => Activation::Identity,
            "relu" => Activation::Relu,
            "clamp" => Activation::Clamp { min: alpha, max: beta },
            "leaky_relu" => Activation::LeakyRelu { alpha },
            "elu" => Activation::Elu { alpha },
            "selu" => Activation::Selu { alpha, gamma: beta },
            "hard_sigmoid" => Activation::HardSigmoid { alpha, beta },
            "swish" => Activation::Swish { beta: nonzero(beta).unwrap_or(1.0) },
            "hard_swish" => Activation::HardSwish,
            "scaled_tanh" => Activation::Tanh { alpha, beta },
            "gelu" => Activation::Gelu,
            "gelu_tanh" => Activation::GeluTanh,
            "square" => Activation::Square,
            "linear" => Activation::Linear { alpha, beta },
            "select" => return Some(Formula::Select),
            "prelu" => return Some(Binary::PRelu.into()),
            _ => return named(Unary::ALL, name).map(Formula::from).or(named(Binary::ALL, name).map(Formula::from)),
        };
        Some(activation.into())
    }

    fn layer(&self, name: &str, inputs: &[kernels::Operand], output: Option<Element>) -> Result<Op> {
        let [size, stride, dilation] = [self.size, self.stride, self.dilation].map(|pair| pair.map(|it| it as usize));
        let [top, bottom, left, right] = self.padding.map(|pixels| pixels as usize);
        let (border, at_least_1) = (Border { top, bottom, left, right }, |step: usize| step.max(1));
        let sweep = Sweep::default()
            .with_stride(stride.map(at_least_1))
            .with_dilation(dilation.map(at_least_1))
            .with_padding(border);
        let (axis, count) = (self.axis as usize, at_least_1(self.count as usize));
        if self.axes >> MAX_RANK != 0 {
            return Err(invalid(format!("a tensor has at most {MAX_RANK} axes")));
        }
        let axes = AxisSet::new((0..MAX_RANK).filter(|axis| self.axes >> axis & 1 == 1));
        let pool = |pooling| Pool2d::new(pooling, size, sweep).into();
        let resize = |sampling| Resize::new(size, Coordinates::HalfPixel, sampling).into();
        let reduce = |reduction| Reduce::new(reduction, axes).into();
        let normalize = |normalization| Normalize::new(normalization, axes, self.epsilon).into();
        let fill = |padding| FillBorder::new(border, padding).into();
        let pad = |padding| {
            let layout = inputs.first().map(|image| image.info.layout()).unwrap_or_default();
            let (mut before, mut after) = ([0; MAX_RANK], [0; MAX_RANK]);
            before[..4].copy_from_slice(&layout.arrange([0, top, left, 0]));
            after[..4].copy_from_slice(&layout.arrange([0, bottom, right, 0]));
            Pad::new(before, after, padding).into()
        };
        let (constant, scale) = (Padding::Constant(Value::Float(self.alpha)), nonzero(self.alpha).unwrap_or(1.0));
        Ok(match name {
            "conv2d" => edited(Conv2d::new(sweep), |it| (it.groups, it.output) = (count, output)),
            "transposed_conv2d" => edited(TransposedConv2d::new(sweep), |it| (it.groups, it.output) = (count, output)),
            "depthwise" => edited(Depthwise::new(sweep), |it| it.output = output),
            "fully_connected" => edited(FullyConnected::default(), |it| it.output = output),
            "matmul" => MatMul::new().into(),
            "max_pool" => pool(Pooling::Max),
            "average_pool" => pool(Pooling::Average),
            "l2_pool" => pool(Pooling::L2),
            "resize_nearest" => resize(Sampling::HalfUp),
            "resize_bilinear" => resize(Sampling::Linear),
            "softmax" | "log_softmax" => edited(Softmax::along(axis), |it| it.logarithm = name == "log_softmax"),
            "normalize" => normalize(Normalization::Standard),
            "l2_normalize" => normalize(Normalization::L2),
            "reduce_sum" => reduce(Reduction::Sum),
            "reduce_mean" => reduce(Reduction::Mean),
            "reduce_min" => reduce(Reduction::Min),
            "reduce_max" => reduce(Reduction::Max),
            "reduce_product" => reduce(Reduction::Product),
            "reduce_l2" => reduce(Reduction::L2),
            "arg_max" | "arg_min" => ArgExtreme::new(axis, name == "arg_max").into(),
            "top_k" => TopK::new(axis, count, true).into(),
            "non_max_suppression" => edited(NonMaxSuppression::new(count, self.alpha), |it| it.min_score = self.beta),
            "fft" | "ifft" | "rfft" | "irfft" => edited(Fft::along(axis), |it| {
                it.length = nonzero(self.count as usize);
                (it.inverse, it.one_sided) = (name.starts_with('i'), name.ends_with("rfft"));
            }),
            "stft" => Stft::new(size[0], at_least_1(stride[0])).into(),
            "concat" => Concat::new(axis).into(),
            "gather" => Gather::along(axis).into(),
            "roi_align" => edited(RoiAlign::new(size, scale), |it| it.samples = self.count as usize),
            "roi_pool" => RoiPool::new(size, scale).into(),
            "crop_and_resize" => edited(CropAndResize::new(size), |it| it.outside = self.alpha),
            "pad" | "pad_edge" | "pad_reflect" if inputs.iter().any(|image| image.info.rank() != 4) => {
                return Err(invalid("padding needs an image, with four axes"));
            }
            "pad" => pad(constant),
            "pad_edge" => pad(Padding::Edge),
            "pad_reflect" => pad(Padding::Reflect),
            "fill_border" => fill(constant),
            "replicate_border" => fill(Padding::Edge),
            _ => {
                self.scatter(name).ok_or_else(|| Status::NotFound.because(format!("there is no operator `{name}`")))?
            }
        })
    }

    /// The name may end in how an update is combined, as `scatter_nd_add` does.
    fn scatter(&self, name: &str) -> Option<Op> {
        use Combine::*;
        let combine = |suffix: &str| match suffix {
            "" => Some(Replace),
            _ => named(&[Add, Mul, Min, Max, Mean], suffix.strip_prefix('_')?),
        };
        let scatter = match name.strip_prefix("scatter_nd") {
            Some(suffix) => Scatter::tuples(combine(suffix)?),
            None => Scatter::elements(self.axis as usize, combine(name.strip_prefix("scatter_elements")?)?),
        };
        Some(scatter.into())
    }
}

fn edited<T: Into<Op>>(mut operator: T, edit: impl FnOnce(&mut T)) -> Op {
    edit(&mut operator);
    operator.into()
}
