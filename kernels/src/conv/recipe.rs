//! How a tile of a convolution is computed: by which kernel, in which arithmetic, and with which loads.

use bamako_core::{Architecture, Capabilities, DeviceInfo, Features, Target, Variant};

use super::Convolution;
use crate::{
    source::{is_aligned, is_gles},
    sweep::ImageStrides,
};

/// The most input channels that the shallow kernel takes.
pub(super) const MAX_SHALLOW_DEPTH: usize = 4;

/// Its widest filter and its longest stride, since it unrolls a row of the filter and holds a row of values.
const MAX_SHALLOW_WIDTH: usize = 8;
const MAX_SHALLOW_STRIDE: usize = 2;

/// A float holds every whole number up to this, and so every sum of products that stays within it.
const EXACT_IN_FLOAT: usize = 1 << 24;

/// The kernels that multiply pixels by packed weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// `conv.cl`, which can do every layer.
    General,
    /// `product.cl`, for evenly spaced pixels and one tap.
    Product,
    /// `shallow.cl`, for a few channels that fill no vector.
    Shallow,
}

/// What the 4 bytes of a line hold, and so how the kernel multiplies. The numbers are `ARITHMETIC` in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Float = 0,
    Halves = 1,
    Bytes = 2,
    /// One weight, less its zero point.
    Int = 3,
}

impl Arithmetic {
    pub fn depth_per_line(self) -> usize {
        match self {
            Self::Float | Self::Int => 1,
            Self::Halves => 2,
            Self::Bytes => 4,
        }
    }
}

/// A tile with all that follows from it, for one layer and device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Recipe {
    pub tile: Variant,
    pub kernel: Kernel,
    pub arithmetic: Arithmetic,
    /// The 4-byte words of a pixel in one aligned load; 0 if channels must be read one by one.
    pub words: usize,
    /// The channels in one load of weights.
    pub width: usize,
    /// The columns of the tiles for which the weights are laid out.
    pub packed_columns: usize,
    /// Whether bytes are multiplied as floats.
    pub float_sums: bool,
}

impl Recipe {
    pub fn new(problem: &Convolution, tile: Variant, device: &DeviceInfo) -> Self {
        let words = widest_load(problem, device);
        // The other kernels' pointers only move forwards along a row.
        let runs_forwards = ImageStrides::in_bytes(&problem.input.info).pixel >= 0;
        let is_plain = problem.groups == 1 && !problem.transposed && runs_forwards;
        let has_few_channels = problem.depth <= MAX_SHALLOW_DEPTH && problem.input.info.elements() > 0;
        let has_short_rows = (1..=MAX_SHALLOW_WIDTH).contains(&problem.window[1])
            && problem.sweep.stride[1] <= MAX_SHALLOW_STRIDE
            && problem.sweep.dilation[1] == 1;
        let fills_no_vector = words == 0 || problem.depth < 4 && !problem.is_quantized();
        let is_shallow = fills_no_vector && has_few_channels && has_short_rows && !tile.has(Features::SPLIT);
        let kernel = match () {
            () if is_plain && words > 0 && problem.is_one_row_of_pixels() => Kernel::Product,
            () if is_plain && is_shallow && (!problem.is_quantized() || is_exact_in_floats(problem, 255 * 255)) => {
                Kernel::Shallow
            }
            () => Kernel::General,
        };
        // As `LARGE_WORDS` in `tile.cl`. A shader's loads are as wide as its buffer is declared.
        let is_short_of_registers =
            is_gles(device) && device.target.is_mali() && tile.rows * tile.columns >= 32 && tile.has(Features::SPLIT);
        let words = match kernel {
            Kernel::Shallow => 0,
            _ if is_short_of_registers => words.min(2),
            _ => words,
        };
        let arithmetic = match (kernel, words, problem.input.info.data_type().size()) {
            (Kernel::Shallow, ..) if tile.has(Features::HALF_SUMS) => Arithmetic::Halves,
            (Kernel::Shallow, ..) => Arithmetic::Float,
            (_, 0, 1) => Arithmetic::Int,
            (_, 1.., 1) => Arithmetic::Bytes,
            (_, 1.., 2) => Arithmetic::Halves,
            _ => Arithmetic::Float,
        };
        Self::with(problem, tile, kernel, arithmetic, words, device)
    }

    /// For a kernel that computes each step of four input channels itself.
    pub fn of_four_channels(problem: &Convolution, tile: Variant, device: &DeviceInfo) -> Self {
        let words = problem.input.info.data_type().size();
        let arithmetic = [Arithmetic::Bytes, Arithmetic::Halves, Arithmetic::Float][words / 2];
        Self::with(problem, tile, Kernel::General, arithmetic, words, device)
    }

    pub fn with(
        problem: &Convolution,
        tile: Variant,
        kernel: Kernel,
        arithmetic: Arithmetic,
        words: usize,
        device: &DeviceInfo,
    ) -> Self {
        let is_wide = device.target == Target::Cpu && arithmetic == Arithmetic::Float;
        // A Mali multiplies integers at a quarter of the rate of floats. Bytes and the filter's zero point are at most
        // 128 in size.
        let float_sums =
            arithmetic == Arithmetic::Bytes && unpacks_bytes(device) && is_exact_in_floats(problem, 2 << 14);
        // A layer with run-time lengths has several tiles, which should share its weights.
        let pairs_up = !(problem.present.lines() * problem.present.output[1]).is_fixed()
            && device.target == Target::OtherGpu
            && problem.groups == 1
            && problem.outputs.is_multiple_of(8);
        let (columns, packed_columns) = (tile.columns.into(), if pairs_up { 8 } else { tile.columns.into() });
        Self { tile, kernel, arithmetic, words, width: if is_wide { columns } else { 4 }, packed_columns, float_sums }
    }

    /// The same, with float sums wherever this layer's own weights keep those exact. It reads them all, so only lowering
    /// asks. The general kernel's tiles are the same either way, and a network's layers then mostly share a program.
    pub fn knowing_weights(self, problem: &Convolution, has_weight_zero: bool, device: &DeviceInfo) -> Self {
        let could = self.kernel == Kernel::General && self.arithmetic == Arithmetic::Bytes && unpacks_bytes(device);
        let zero = i64::from(problem.filter.quantization().zero_point);
        let size = |channel: usize| problem.weights(channel).map(|weight| weight.int().abs_diff(zero)).sum::<u64>();
        let is_exact = || (0..problem.outputs).all(|channel| size(channel) * 128 <= EXACT_IN_FLOAT as u64);
        Self { float_sums: self.float_sums || could && !has_weight_zero && is_exact(), ..self }
    }

    /// All that decides how the weights are packed.
    pub fn layout(&self) -> impl PartialEq + use<> {
        let order = (self.kernel == Kernel::Shallow, self.kernel == Kernel::General, self.width, self.packed_columns);
        (order, self.arithmetic, self.has_half_sums())
    }

    pub fn has_half_sums(&self) -> bool {
        self.tile.has(Features::HALF_SUMS)
    }

    /// How many products are added up as halves before they join the total. Rounding errors grow with its root.
    pub fn run_products(&self) -> usize {
        // Winograd's larger tile magnifies them.
        if self.has_half_sums() && !self.tile.has(Features::WINOGRAD_4) { 64 } else { 32 }
    }

    /// The steps of the inner loop for one tap.
    pub fn steps(&self, problem: &Convolution) -> usize {
        problem.depth / self.arithmetic.depth_per_line() / self.words.max(1)
    }
}

/// The most words of a pixel that one aligned load can take.
fn widest_load(problem: &Convolution, device: &DeviceInfo) -> usize {
    // Packed bytes fold the input's zero point into the bias, which is right only if every tap is visited.
    if problem.transposed && problem.is_quantized() {
        return 0;
    }
    let (input, size) = (&problem.input.info, problem.input.info.data_type().size());
    let fits = |words: &usize| is_aligned(input, 3, words * 4 / size) && problem.depth.is_multiple_of(words * 4 / size);
    let widths: &[usize] = if size == 1 && unpacks_bytes(device) { &[1] } else { &[4, 2, 1] };
    widths.iter().copied().find(fits).unwrap_or(0)
}

/// Whether floats hold every sum of the layer's products exactly, if none is larger than `largest_product`.
fn is_exact_in_floats(problem: &Convolution, largest_product: usize) -> bool {
    (problem.taps() * problem.depth).saturating_mul(largest_product) <= EXACT_IN_FLOAT
}

/// A Mali without a dot product spends a register on each byte that it has loaded. Mesa emulates it on older ones.
pub(super) fn unpacks_bytes(device: &DeviceInfo) -> bool {
    let older = matches!(device.target.architecture(), Some(Architecture::Midgard | Architecture::Bifrost));
    let has_arms = device.capabilities.intersects(Capabilities::ARM_DOT | Capabilities::ARM_DOT_ACCUMULATE);
    device.target.is_mali() && !has_arms && (older || !device.has(Capabilities::DOT))
}
