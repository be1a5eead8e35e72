//! The matrix product of two tensors that are known only at run time.

use bamako_core::{DataType, DeviceInfo, MAX_RANK, Shape, TensorInfo, WorkGroup, heapless, kernel_struct, size::Size};

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value,
    elementwise::Class,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{Axes, LaunchBuilder, Tail, is_aligned, is_gles, planned, shader::MAX_TURNS},
};

/// `[.., M, K]` times `[.., K, N]`, of floats, `I32` or `I64`. The leading axes broadcast.
///
/// With a constant right side, [`FullyConnected`](crate::FullyConnected) is faster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatMul;

impl MatMul {
    /// The product of the operands as they are.
    pub const fn new() -> Self {
        Self
    }
}

/// Both operands, stretched over their common batch.
fn stretched(inputs: &[Operand]) -> Result<[TensorInfo; 2], Error> {
    let [a, b] = exactly(inputs)?.map(|input| input.info);
    require(a.rank() >= 2 && b.rank() >= 2, "the operands of a matrix product need at least 2 dimensions")?;
    require(a.shape()[a.rank() - 1] == b.shape()[b.rank() - 2], "the inner dimensions of a matrix product must agree")?;
    let leading = |info: &TensorInfo| Shape::new(&info.shape()[..info.rank() - 2]);
    let batch = leading(&a)?.broadcast(&leading(&b)?)?;
    let stretch = |info: TensorInfo| {
        info.broadcast_to(&Shape::collect(batch.iter().chain(&info.shape()[info.rank() - 2..]).copied())?)
    };
    Ok([stretch(a)?, stretch(b)?])
}

kernel_struct! {
    /// The shape of `matmul.cl` and `matmul.glsl`.
    struct MatMulShape {
        batches: Size,
        rows: Size,
        columns: Size,
        depth: Size,
        a_row_stride: isize,
        a_depth_stride: isize,
        b_depth_stride: isize,
        b_column_stride: isize,
        a_batches: Axes,
        b_batches: Axes,
    }
}

impl MatMulShape {
    fn grid(&self) -> [Size; 3] {
        [self.columns.div_ceil(4), self.rows.div_ceil(4), self.batches]
    }

    fn work_group(&self, device: &DeviceInfo) -> WorkGroup {
        WorkGroup::filling(planned(&self.grid()), device.default_group_items().min(64), 8)
    }
}

fn lower_shader(
    shape: &MatMulShape,
    [a, b]: [&TensorInfo; 2],
    tail: Tail,
    lowering: &mut Lowering,
) -> Result<(), Error> {
    let (device, last) = (lowering.device, a.rank() - 1);
    lowering.refuse_long_vectors(a.data_type())?;
    let [a_depth, b_depth, b_columns] = [(a, last), (b, last - 1), (b, last)].map(|(it, axis)| is_aligned(it, axis, 4));
    let lanes = |is_vector| if is_vector { 4 } else { 1 };
    let mut launch = LaunchBuilder::shader("matmul", &[include_str!("matmul.glsl")], lowering.variant).with_tail(tail);
    launch
        .input("a", 0, a)
        .in_vectors("a", lanes(a_depth))
        .input("b", 1, b)
        .in_vectors("b", lanes(b_depth || b_columns));
    launch.flag("A_DEPTH", a_depth).flag("B_DEPTH", b_depth).flag("B_COLUMNS", b_columns);
    launch.unroll("EACH_ROW", "r", 4).storing(4);

    let turns = shape.depth.planned().div_ceil(4);
    let parts = if turns > MAX_TURNS { device.default_group_items() } else { 1 };
    lowering.limit_turns(turns / parts)?;
    let ([across, down, batches], whole_group) = (shape.grid(), WorkGroup([parts, 1, 1]));
    let group = if parts > 1 { whole_group } else { shape.work_group(device) };
    launch.define("PARTS", parts).emit(shape, [across * parts, down, batches], group, lowering)
}

impl Operator for MatMul {
    fn name(&self) -> &'static str {
        "matmul"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [a, b] = stretched(inputs)?;
        let (left, right) = (a.data_type(), b.data_type());
        require(left == right || left.is_float() && right.is_float(), "the operands must have one type")?;
        if Class::of(left).data_type().size() != left.size() && !left.is_float() {
            return Err(Error::Type(left));
        }
        let last = a.rank() - 1;
        Ok(TensorInfo::new(&a.shape().with_extent(last, b.shape()[last])?, left)?.with_layout(a.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let ([a, b], last) = (stretched(inputs)?, result.rank() - 1);
        for position in result.shape().positions() {
            let pairs = (0..a.shape()[last]).map(|k| {
                let (mut left, mut right) = (position, position);
                (left[last], right[last - 1]) = (k, k);
                (inputs[0].at(a.index(&left)), inputs[1].at(b.index(&right)))
            });
            let value = match result.data_type() {
                DataType::F32 | DataType::F16 => {
                    Value::Float(pairs.map(|(x, y)| f64::from(x.float()) * f64::from(y.float())).sum::<f64>() as f32)
                }
                data_type => {
                    Value::Int(pairs.fold(0i64, |sum, (x, y)| sum.wrapping_add(x.int().wrapping_mul(y.int()))))
                        .cast(data_type)
                }
            };
            sink(&position, value);
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let ([a, b], last) = (stretched(layer.inputs)?, layer.result.rank() - 1);
        let batches = |operand: &TensorInfo| Axes::new(&operand.with_lengths(layer.result.lengths()), 0..last - 1);
        let [a_batches, b_batches] = [&a, &b].map(batches);
        let shape = MatMulShape {
            batches: a_batches.count(),
            rows: layer.result.size(last - 1),
            columns: layer.result.size(last),
            depth: a.size(last),
            a_row_stride: a.strides()[last - 1],
            a_depth_stride: a.strides()[last],
            b_depth_stride: b.strides()[last - 1],
            b_column_stride: b.strides()[last],
            a_batches,
            b_batches,
        };
        let tail = Tail::new(layer, &(0..last).collect::<heapless::Vec<_, MAX_RANK>>(), Some(last))?;
        if is_gles(lowering.device) {
            return lower_shader(&shape, [&a, &b], tail, lowering);
        }
        let mut launch = LaunchBuilder::new("matmul", &[include_str!("matmul.cl")], lowering.variant).with_tail(tail);
        launch.input("a", 0, &a).input("b", 1, &b).flag("A_DEPTH", is_aligned(&a, last, 4));
        launch.flag("B_DEPTH", is_aligned(&b, last - 1, 4)).flag("B_COLUMNS", is_aligned(&b, last, 4));
        let class = Class::of(layer.result.data_type());
        launch.define("RESULT", class).define("WRAPPING", class.wrapping());
        launch.emit(&shape, shape.grid(), shape.work_group(lowering.device), lowering)
    }

    fn operations(&self, inputs: &[Operand], result: &TensorInfo) -> u64 {
        2 * result.elements() as u64 * inputs[0].info.shape().last().map_or(0, |&depth| depth as u64)
    }
}
