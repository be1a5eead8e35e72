//! The product of rows and a packed matrix, and the tiles that compute it.

use core::fmt;

use bamako_core::{
    DeviceInfo, Features, MAX_RANK, Target, TensorInfo, Variant, WorkGroup, heapless, kernel_struct, size::Size,
};

use super::{
    matrix::{Matrix, MatrixFormat},
    packing::{MatrixShape, Packing, UNPACKING},
};
use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value, Variants,
    error::require,
    lowering::Lowering,
    source::{Axes, LaunchBuilder, Tail, is_aligned, is_midgard, planned},
};

/// The columns of every tile: one word of each in a 16-byte load.
const COLUMNS: u8 = 4;

/// So many neighbouring work-items read a whole line.
const LINE_ITEMS: usize = 8;

/// Each row along the last axis of a float input, times the transpose of the [matrix](MatrixFormat) that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackedMatMul {
    /// How the matrix is stored.
    pub format: MatrixFormat,
}

impl PackedMatMul {
    /// The product with a matrix of this format.
    pub const fn new(format: MatrixFormat) -> Self {
        Self { format }
    }
}

kernel_struct! {
    /// The shape of `product.cl`.
    struct PackedProductShape {
        rows: Size,
        columns: usize,
        depth_stride: isize,
        /// Where each row of the input starts.
        starts: Axes,
        matrix: MatrixShape,
    }
}

impl Operator for PackedMatMul {
    fn name(&self) -> &'static str {
        "packed_matmul"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let (matrix, input) = (Matrix::new(self.format, inputs, 1)?, inputs[0].info);
        require(input.shape().last() == Some(&self.format.depth), "the input's rows must be as long as the matrix's")?;
        if !input.data_type().is_float() {
            return Err(Error::Type(input.data_type()));
        }
        let shape = input.shape().with_extent(input.rank() - 1, matrix.rows)?;
        Ok(TensorInfo::new(&shape, input.data_type())?.with_layout(input.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (matrix, last) = (Matrix::new(self.format, inputs, 1)?, result.rank() - 1);
        for position in result.shape().positions() {
            let products = (0..self.format.depth).map(|k| {
                let mut at = position;
                at[last] = k;
                f64::from(inputs[0].get(&at).float()) * f64::from(matrix.weight(position[last], k))
            });
            sink(&position, Value::Float(products.sum::<f64>() as f32));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (matrix, input) = (Matrix::new(self.format, layer.inputs, 1)?, &layer.inputs[0].info);
        let (packing, last, tile) = (Packing::new(&matrix), input.rank() - 1, lowering.variant);
        let tail = Tail::new(layer, &(0..last).collect::<heapless::Vec<_, MAX_RANK>>(), Some(last))?;
        let (rows, starts) = (tail.present[0], Axes::new(&input.with_lengths(layer.result.lengths()), 0..last));
        // With the shapes baked in, Mesa's compiler for Mali only needs more registers.
        let tile = if lowering.device.target.is_mali() { tile.without(Features::BAKED) } else { tile };
        let files = &[UNPACKING, include_str!("product.cl")];
        let mut launch = LaunchBuilder::new("packed_product", files, tile).with_tail(tail);
        launch.input("input", 0, input).tiled(&[]).define("ROW_AXES", starts.rank);
        launch.define("INPUT_BYTES", input.data_type().size());
        launch.flag("UNROLLED", tile.rows == 1 && !lowering.device.target.is_mali());
        launch.flag("VECTORS", reads_vectors(&packing, input));
        launch.flag("RUN_IS_BLOCK", packing.runs == self.format.blocks());
        let shape = PackedProductShape {
            rows,
            columns: matrix.rows,
            depth_stride: input.strides()[last],
            starts,
            matrix: packing.pass(&mut launch, lowering)?,
        };
        let grid = grid(tile, rows, matrix.rows);
        launch.emit(&shape, grid, work_group(tile, planned(&grid), packing.runs, lowering.device), lowering)
    }

    fn variants(&self, layer: &Layer, device: &DeviceInfo) -> Variants {
        let columns = layer.result.shape().last().copied().unwrap_or(1);
        let matrix = Matrix::new(self.format, layer.inputs, 1);
        let in_vectors = matrix.is_ok_and(|matrix| reads_vectors(&Packing::new(&matrix), &layer.inputs[0].info));
        offered(layer.result.elements() / columns, columns, in_vectors, device)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.format.describe(out)
    }

    fn operations(&self, _: &[Operand], result: &TensorInfo) -> u64 {
        2 * result.elements() as u64 * self.format.depth as u64
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn has_filter(&self) -> bool {
        true
    }
}

/// Whether the kernel can take the input's rows four values at a time.
fn reads_vectors(packing: &Packing, input: &TensorInfo) -> bool {
    packing.is_dense() && is_aligned(input, input.rank() - 1, 4)
}

fn grid(tile: Variant, rows: Size, columns: usize) -> [Size; 3] {
    [columns.div_ceil(COLUMNS.into()).into(), rows.div_ceil(usize::from(tile.rows)), 1.into()]
}

/// The work-items that keep enough loads in flight. A large GPU's memory is far away, so it needs more than fill it.
fn wanted_items(device: &DeviceInfo) -> usize {
    device.saturating_items().saturating_mul(if device.target == Target::OtherGpu { 8 } else { 2 })
}

/// The untuned tile is the tallest that the rows fill to three quarters, since each tile unpacks the weights anew.
fn offered(rows: usize, columns: usize, in_vectors: bool, device: &DeviceInfo) -> Variants {
    let heights: &[u8] = match device.target {
        Target::Cpu | Target::OtherGpu => &[8, 4, 2, 1],
        // A second row spills if its inputs are read one by one, and a fourth always does.
        _ if is_midgard(device) || !in_vectors => &[1],
        _ => &[3, 2, 1],
    };
    let useful = heights.iter().filter(|&&height| 3 * usize::from(height) <= 4 * rows.max(1));
    let forms = useful.flat_map(|&height| {
        let whole = Variant::tile(height, COLUMNS);
        let split = whole.with(Features::SPLIT);
        let is_starved = 2 * WorkGroup(planned(&grid(whole, rows.into(), columns))).items() <= wanted_items(device);
        if is_starved && device.target != Target::Cpu { [split, whole] } else { [whole, split] }
    });
    forms.collect()
}

fn work_group(tile: Variant, grid: [usize; 3], runs: usize, device: &DeviceInfo) -> WorkGroup {
    if !tile.has(Features::SPLIT) {
        let widest = if device.target == Target::Cpu { LINE_ITEMS } else { 2 * LINE_ITEMS };
        return device.snug_work_group(grid, device.default_group_items(), widest);
    }
    let sum_bytes = usize::from(tile.rows) * usize::from(COLUMNS) * 4;
    let budget = if device.target == Target::OtherGpu { 256 } else { device.default_group_items() };
    let budget = budget.min(device.group_limits.items).min(device.group_limits.local_bytes / 2 / sum_bytes).max(1);
    let wanted = wanted_items(device).div_ceil(WorkGroup(grid).items().max(1));
    let most = (budget / LINE_ITEMS).clamp(1, device.group_limits.extents[2].max(1));
    let parts = 1 << wanted.min(runs).next_power_of_two().min(most).ilog2();
    let [x, y, _] = WorkGroup::filling(grid, (device.default_group_items() / parts).max(LINE_ITEMS).min(budget), 32).0;
    WorkGroup([x, y, parts])
}
