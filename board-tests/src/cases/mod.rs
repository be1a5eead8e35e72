//! Operators on awkward shapes, checked on a device against the host reference.

mod attention;
mod check;
mod convolutions;
mod detection;
mod elementwise;
mod fourier;
mod frames;
mod integer_sums;
mod lowering;
mod movement;
mod packed_matrices;
mod positions;
mod random;
mod regions;
mod rows;
mod runner;
mod scatter;
mod tensors;
mod volumes;

use bamako::kernels::{Elementwise, Op};
use bamako_core::{DataType, Element, Features, Layout, TensorInfo};
pub use convolutions::{large_layers, small_products};
pub use lowering::Kernel;
pub use runner::{Run, Runner};

/// How large the cases' tensors are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Enough for several work-groups.
    Usual,
    /// The least that reaches each kernel's branches, for a simulator.
    Tiny,
}

impl Size {
    fn pick<T>(self, usual: T, tiny: T) -> T {
        if self == Self::Usual { usual } else { tiny }
    }
}

/// Makes the cases of one family.
pub type Family = fn(Size) -> Vec<Case>;

/// Every family, by name.
pub const FAMILIES: &[(&str, Family)] = &[
    ("attention", attention::cases),
    ("conv_tiles", convolutions::tiles),
    ("conv_products", convolutions::products),
    ("conv_shallow", convolutions::shallow),
    ("conv_winograd", convolutions::winograd),
    ("conv_shapes", convolutions::shapes),
    ("depthwise", convolutions::depthwise),
    ("detection", detection::cases),
    ("elementwise", elementwise::cases),
    ("fourier", fourier::cases),
    ("integer_sums", integer_sums::cases),
    ("frames", frames::cases),
    ("movement", movement::cases),
    ("packed_matrices", packed_matrices::cases),
    ("random", random::cases),
    ("positions", positions::cases),
    ("regions", regions::cases),
    ("rows", rows::cases),
    ("scatter", scatter::cases),
    ("volumes", volumes::cases),
];

/// One operator with the description of its inputs. Their contents are seeded.
#[derive(Clone, Debug)]
pub struct Case {
    /// Tells it from the others of its family.
    pub name: String,
    op: Op,
    inputs: Vec<Input>,
    /// A binary operator that is fused behind it, with its second input.
    tail: Option<(Elementwise, Input)>,
    /// The output is row-major with gaps, and not as the operator prefers it.
    scattered: bool,
    every_variant: bool,
    /// If there are any, only the variants with one of these features are checked.
    features: Features,
    /// It first runs with extreme words in its per-run parameters.
    wild_parameters: bool,
    /// Elements of poison before and after each tensor.
    guard: usize,
}

#[derive(Clone, Copy, Debug)]
struct Input {
    info: TensorInfo,
    constant: bool,
    /// The lowest and highest stored value.
    range: (f32, f32),
    /// A quarter of the values are instead the type's extremes.
    wild: bool,
}

impl Case {
    fn new(name: impl Into<String>, op: impl Into<Op>, inputs: impl IntoIterator<Item = Input>) -> Self {
        let (name, op, inputs) = (name.into(), op.into(), inputs.into_iter().collect());
        let (tail, scattered, every_variant, features, wild_parameters) = Default::default();
        Self { name, op, inputs, tail, scattered, every_variant, features, wild_parameters, guard: tensors::GUARD }
    }

    /// Its operator.
    pub fn op(&self) -> &Op {
        &self.op
    }

    /// The first extent of its first input.
    pub fn batch(&self) -> Option<usize> {
        self.inputs[0].info.shape().first().copied()
    }

    /// The case with no guards, so that each tensor ends where its buffer does.
    pub fn unguarded(self) -> Self {
        Self { guard: 0, ..self }
    }

    fn then(self, op: impl Into<Elementwise>, side: Input) -> Self {
        Self { tail: Some((op.into(), side)), ..self }
    }

    fn scattered(self) -> Self {
        Self { scattered: true, ..self }
    }

    fn in_every_variant(self) -> Self {
        Self { every_variant: true, ..self }
    }

    fn in_variants_with(self, features: Features) -> Self {
        Self { features, ..self.in_every_variant() }
    }

    fn with_wild_parameters(self) -> Self {
        Self { wild_parameters: true, ..self }
    }
}

fn tensor(shape: &[usize], element: impl Into<Element>) -> Input {
    let info = TensorInfo::new(shape, element).expect("the cases are small");
    let range = match info.data_type() {
        DataType::I32 | DataType::I64 => (-1000.0, 1000.0),
        other => other.range().map_or((-1.0, 1.0), |range| (*range.start() as f32, *range.end() as f32)),
    };
    Input { info, constant: false, range, wild: false }
}

impl Input {
    fn constant(self) -> Self {
        Self { constant: true, ..self }
    }

    fn within(self, low: f32, high: f32) -> Self {
        Self { range: (low, high), ..self }
    }

    fn wild(self) -> Self {
        Self { wild: true, ..self }
    }

    fn viewed(self, view: impl FnOnce(TensorInfo) -> Result<TensorInfo, bamako_core::TensorError>) -> Self {
        Self { info: view(self.info).expect("the cases' views are valid"), ..self }
    }

    /// An `Nhwc` image as a row-major `Nchw` one.
    fn planar(self) -> Self {
        self.viewed(|info| info.viewed_as(Layout::Nchw)?.contiguous())
    }
}

fn quantized(data_type: DataType, scale: f32, zero_point: i32) -> Element {
    Element::quantized(data_type, scale, zero_point).expect("the cases' quantizations are valid")
}

/// One element of each kind that image operators take.
fn real_elements() -> [Element; 4] {
    [DataType::F32.into(), DataType::F16.into(), quantized(DataType::I8, 0.02, -7), quantized(DataType::U8, 0.03, 120)]
}
