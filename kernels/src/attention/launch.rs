//! The tiles and work-groups of `attention.cl`. A tile is the queries by the keys that one work-item scores at once.

use bamako_core::{DeviceInfo, Target, Variant, WorkGroup, kernel_struct, size::Size};

use super::{Attention, Tensors};
use crate::{
    Error, Layer, Operand, Variants,
    lowering::Lowering,
    source::{LaunchBuilder, Tail, is_aligned, planned},
};

/// For many queries. Both of its products load as little for each multiplication as a matrix product does.
const SQUARE: Variant = Variant::tile(4, 4);
/// The same where turning the queries, or reading lane by lane, would take more registers than a Mali has.
const SLIM: Variant = Variant::tile(2, 4);
/// For decoding on a device with few lanes: each query that is read serves four keys.
const ROW: Variant = Variant::tile(1, 4);
/// For decoding on a large GPU, where the time is that of one item's chain of loads.
const SINGLE: Variant = Variant::tile(1, 1);

/// The items that may share one query on a large GPU, which has nothing else to do while it decodes.
const WIDE_GROUP: usize = 256;
/// The tiles that a work-group keeps side by side if it can, since they read the same keys.
const NEIGHBOURS: usize = 4;

kernel_struct! {
    /// The strides of a tensor of `attention.cl`. A mask's element is a key.
    struct Strides {
        batch: isize,
        head: isize,
        position: isize,
        element: isize,
    }
}

impl Strides {
    /// Zeros for a tensor that is absent.
    fn of(tensor: Option<Operand>) -> Self {
        let [batch, head, position, element] = [0, 1, 2, 3].map(|axis| tensor.map_or(0, |it| it.info.strides()[axis]));
        Self { batch, head, position, element }
    }
}

kernel_struct! {
    /// The shape of `attention.cl`.
    struct AttentionShape {
        /// The heads of all batches.
        planes: Size,
        heads: Size,
        queries: Size,
        keys: Size,
        depth: usize,
        value_depth: usize,
        heads_per_key: usize,
        heads_per_value: usize,
        /// A power of two with an item for every four columns of the result.
        team_size: usize,
        rotary_width: usize,
        scale: f32,
        softcap: f32,
        hidden_score: f32,
        causal: i32,
        hides_where: i32,
        adds_hidden_score: i32,
        zeroes_blind_queries: i32,
        query: Strides,
        key: Strides,
        value: Strides,
        mask: Strides,
        cosine: Strides,
        sine: Strides,
    }
}

pub(super) fn variants(tensors: &Tensors, device: &DeviceInfo) -> Variants {
    let are_vectors = [tensors.queries, tensors.keys, tensors.values].iter().all(|it| is_aligned(&it.info, 3, 4));
    let is_plain = are_vectors && tensors.rotation.is_none();
    let many = if is_plain || !device.target.is_mali() { SQUARE } else { SLIM };
    let decoding = if device.target == Target::OtherGpu { SINGLE } else { ROW };
    let order = if tensors.queries.info.shape()[2] > 2 { [many, decoding] } else { [decoding, many] };
    order.into_iter().collect()
}

pub(super) fn lower(op: &Attention, tensors: &Tensors, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
    let [queries, keys, values] = [tensors.queries, tensors.keys, tensors.values].map(|tensor| tensor.info);
    let (result, tile) = (&layer.result, lowering.variant);
    let table = |index: usize| tensors.rotation.as_ref().map(|rotation| rotation.tables[index]);
    let shape = AttentionShape {
        planes: result.size(0) * result.size(1),
        heads: result.size(1),
        queries: result.size(2),
        keys: keys.size(2),
        depth: keys.shape()[3],
        value_depth: result.shape()[3],
        heads_per_key: tensors.heads_per(&tensors.keys),
        heads_per_value: tensors.heads_per(&tensors.values),
        team_size: result.shape()[3].div_ceil(4).next_power_of_two(),
        rotary_width: op.rotary.map_or(0, |rotary| rotary.width),
        scale: op.scale,
        softcap: op.softcap.unwrap_or(1.0),
        hidden_score: op.hidden_score,
        causal: op.causal.into(),
        hides_where: op.hides_where.into(),
        adds_hidden_score: op.adds_hidden_score.into(),
        zeroes_blind_queries: op.zeroes_blind_queries.into(),
        query: Strides::of(Some(tensors.queries)),
        key: Strides::of(Some(tensors.keys)),
        value: Strides::of(Some(tensors.values)),
        mask: Strides::of(tensors.mask),
        cosine: Strides::of(table(0)),
        sine: Strides::of(table(1)),
    };
    let files = &[include_str!("rotation.cl"), include_str!("attention.cl")];
    let mut launch = LaunchBuilder::new("attention", files, tile).with_tail(Tail::new(layer, &[0, 1, 2], Some(3))?);
    launch.input("input", 0, &queries).flag("INPUT_VECTORS", is_aligned(&queries, 3, 4));
    launch.input("keys", 1, &keys).flag("KEY_VECTORS", is_aligned(&keys, 3, 4));
    launch.input("values", 2, &values).flag("VALUE_VECTORS", is_aligned(&values, 3, 4));
    if let Some(Operand { info, .. }) = tensors.mask {
        let kind = if info.data_type().is_float() { "ADDED_MASK" } else { "BOOLEAN_MASK" };
        launch.input("mask", 3, &info).flag(kind, true);
    }
    if let Some(rotation) = &tensors.rotation {
        rotation.pass(layer.inputs.len() - 2, &mut launch);
    }
    launch.flag("SOFTCAP", op.softcap.is_some()).define("ROWS", tile.rows).define("COLUMNS", tile.columns);
    launch.share(1, "float4", 16 * (3 + 2 * u32::from(tile.rows)));
    let grid = [shape.queries.div_ceil(usize::from(tile.rows)), 1.into(), shape.planes];
    launch.emit(&shape, grid, work_group(&shape, tile, lowering.device), lowering)
}

/// One team for each tile, and more while the device has idle lanes and there are keys for them.
fn work_group(shape: &AttentionShape, tile: Variant, device: &DeviceInfo) -> WorkGroup {
    let [planes, queries, keys] = planned(&[shape.planes, shape.queries, shape.keys]);
    let tiles = queries.div_ceil(tile.rows.into()).max(1);
    let budget = if tile == SINGLE { WIDE_GROUP.min(device.group_limits.items) } else { device.default_group_items() };
    let idle = if device.target == Target::Cpu { 1 } else { device.saturating_items() / (tiles * planes).max(1) };
    let useful = keys.div_ceil(tile.columns.into()).next_power_of_two();
    let wanted = idle.next_power_of_two().min(useful).min(budget / tiles.min(NEIGHBOURS)).max(shape.team_size);
    let parts = 1 << wanted.min(device.group_limits.items).ilog2();
    WorkGroup([(budget / parts).clamp(1, tiles.next_power_of_two()), parts, 1])
}
