//! Operators that work along rows: reductions, arg-min and arg-max, softmax and normalisation.

mod normalize;
mod quantization;
mod reduce;

use bamako_core::{
    MAX_RANK, Position, Shape, Target, TensorError, TensorInfo, Variant, WorkGroup, heapless, kernel_struct, size::Size,
};
pub use normalize::{Normalization, Normalize, Softmax};
pub use quantization::FitQuantization;
pub use reduce::{ArgExtreme, Reduce, Reduction};

use crate::{
    Error, Layer,
    lowering::Lowering,
    source::{Axes, LaunchBuilder, Tail, is_gles, shader::MAX_TURNS},
};

/// Some of a tensor's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AxisSet(u8);

impl AxisSet {
    /// These axes, counted from the outermost.
    pub fn new(axes: impl IntoIterator<Item = usize>) -> Self {
        // An axis that no tensor has becomes the top bit, which `Rows::new` refuses.
        Self(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis.min(7)))
    }

    /// Whether `axis` is one of them.
    pub fn contains(self, axis: usize) -> bool {
        axis < 8 && self.0 >> axis & 1 == 1
    }
}

/// The most items that share a row.
const WIDE_GROUP: usize = 512;

/// The most times that a kernel goes through a row. One that only reduces it does so once.
const MOST_PASSES: usize = 3;

type AxisList = heapless::Vec<usize, MAX_RANK>;

kernel_struct! {
    /// The shape of every kernel that includes `rows.cl`.
    struct RowsShape {
        count: Size,
        /// The elements in each row.
        size: Size,
        /// Where each row starts, and where each element lies in its row.
        starts: Axes,
        elements: Axes,
        /// Each kernel says what this is to it.
        setting: f32,
    }
}

/// A tensor cut into rows along some of its axes.
struct Rows {
    input: TensorInfo,
    along: AxisSet,
    /// The axes that count rows, and those within a row, each in the order of memory.
    outer: AxisList,
    inner: AxisList,
}

impl Rows {
    fn new(input: &TensorInfo, along: AxisSet) -> Result<Self, Error> {
        if let Some(axis) = (input.rank()..8).find(|&axis| along.contains(axis)) {
            return Err(TensorError::Axis { axis: axis as i64, rank: input.rank() }.into());
        }
        let select =
            |inside: bool| input.axis_order().into_iter().filter(|&axis| along.contains(axis) == inside).collect();
        Ok(Self { input: *input, along, outer: select(false), inner: select(true) })
    }

    /// The input's shape with 1 for the axes within a row, or for the others.
    fn squashed(&self, within: bool) -> Result<Shape, Error> {
        let extents = self.input.shape();
        let squash = |(axis, &extent): (usize, &usize)| if self.along.contains(axis) == within { 1 } else { extent };
        Ok(Shape::collect(extents.iter().enumerate().map(squash))?)
    }

    /// Each row's first position, with the positions of its elements.
    fn each(&self) -> Result<impl Iterator<Item = (Position, impl Fn() -> RowPositions)>, Error> {
        let row = self.squashed(false)?;
        Ok(self.squashed(true)?.positions().map(move |start| (start, move || RowPositions { start, row, next: 0 })))
    }

    /// A launch of `entry`, for a result with a value for each row or, if `whole`, for each element.
    fn launch<'a>(
        &self,
        entry: &'static str,
        files: &'a [&'static str],
        layer: &Layer,
        whole: bool,
        variant: Variant,
    ) -> Result<LaunchBuilder<'a>, Error> {
        let counted: AxisList = self.outer.iter().chain(self.inner.iter().filter(|_| whole)).copied().collect();
        Ok(self.launch_without_tail(entry, files, variant).with_tail(Tail::new(layer, &counted, None)?))
    }

    fn launch_without_tail<'a>(
        &self,
        entry: &'static str,
        files: &'a [&'static str],
        variant: Variant,
    ) -> LaunchBuilder<'a> {
        let mut launch = LaunchBuilder::portable(entry, files, variant);
        launch.input("input", 0, &self.input).share(self.part_axis(), "long", 16);
        launch.define("ELEMENT_RANK", self.axes().1.rank).define("PART_AXIS", self.part_axis());
        launch
    }

    fn emit(&self, launch: &LaunchBuilder, setting: f32, passes: usize, lowering: &mut Lowering) -> Result<(), Error> {
        self.emit_sections(launch, setting, passes, 1, lowering)
    }

    /// The same with so many work-groups for each row, which z counts.
    fn emit_sections(
        &self,
        launch: &LaunchBuilder,
        setting: f32,
        passes: usize,
        sections: usize,
        lowering: &mut Lowering,
    ) -> Result<(), Error> {
        let (device, (starts, elements)) = (lowering.device, self.axes());
        let shape = RowsShape { count: starts.count(), size: elements.count(), starts, elements, setting };
        let mut budget = device.default_group_items();
        // Sharing a row pays while the device has idle lanes, or where it makes neighbours read adjacent memory.
        let idle = device.saturating_items().div_ceil(starts.len().max(1));
        let wanted = match device.target {
            Target::Cpu => 1,
            // With so few rows, a large GPU takes as long as one item's chain of loads.
            Target::OtherGpu if self.part_axis() == 0 && idle >= WIDE_GROUP * sections => {
                budget = WIDE_GROUP.min(device.group_limits.items);
                elements.len()
            }
            _ => if self.part_axis() == 0 { idle.max(16) } else { idle }.min(elements.len().div_ceil(4)),
        };
        let mut parts = 1 << wanted.clamp(1, budget).ilog2();
        if is_gles(device) {
            let visits = elements.len().saturating_mul(passes);
            parts = visits.div_ceil(MAX_TURNS).next_power_of_two().clamp(parts, device.group_limits.items.max(parts));
            lowering.limit_turns(visits / parts)?;
        }
        let rows = (budget / parts).clamp(1, starts.len().next_power_of_two());
        let (mut grid, mut group) = ([1.into(), shape.count, sections.into()], [parts, rows, 1]);
        grid.swap(0, self.part_axis().into());
        group.swap(0, self.part_axis().into());
        launch.emit(&shape, grid, WorkGroup(group), lowering)
    }

    fn axes(&self) -> (Axes, Axes) {
        (Axes::new(&self.input, self.outer.iter().copied()), Axes::new(&self.input, self.inner.iter().copied()))
    }

    fn part_axis(&self) -> u8 {
        let elements = self.axes().1;
        u8::from(elements.strides[elements.rank - 1] != 1)
    }
}

/// The positions of one row, in row-major order.
struct RowPositions {
    start: Position,
    row: Shape,
    next: usize,
}

impl Iterator for RowPositions {
    type Item = Position;

    fn next(&mut self) -> Option<Position> {
        let mut index = Some(self.next).filter(|&next| next < self.row.elements())?;
        self.next += 1;
        let mut position = self.start;
        for (at, &extent) in position.iter_mut().zip(self.row.iter()).rev() {
            *at += index % extent;
            index /= extent;
        }
        Some(position)
    }
}
