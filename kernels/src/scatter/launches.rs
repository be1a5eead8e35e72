//! The launches that scattering and unpooling share.

use bamako_core::{MAX_RANK, TensorInfo, heapless, kernel_struct};

use super::Combine;
use crate::{
    Error, Layer,
    lowering::{Access, Declaration, Lowering},
    source::{Axes, LaunchBuilder, Tail},
};

kernel_struct! {
    /// The shape of `scatter.cl`.
    pub(super) struct ScatterShape {
        pub slots: usize,
        pub slice_length: usize,
        /// Of the updates.
        pub count: usize,
        /// Where each update's index starts, and from one of its numbers to the next.
        pub indices: Axes,
        pub coordinate_stride: isize,
        /// The slot that an index of zeros would give each update.
        pub places: Axes,
        /// For each number of an index, how many values it has, and how many slots lie between them.
        pub extents: [usize; MAX_RANK],
        pub strides: [isize; MAX_RANK],
        pub updates: Axes,
        pub update_slice: Axes,
        pub data: Axes,
        /// The stored value of a slot that has neither data nor an update.
        pub zero: i32,
    }
}

/// A tensor with its number among the layer's inputs.
pub(super) type Input<'a> = (usize, &'a TensorInfo);

pub(super) struct Launches<'a> {
    pub shape: ScatterShape,
    pub coordinates: usize,
    pub combine: Combine,
    /// Without it the output starts as zeros, and a negative index is outside.
    pub data: Option<Input<'a>>,
    pub indices: Input<'a>,
    pub updates: Input<'a>,
}

impl Launches<'_> {
    pub fn emit(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let Self { shape, data, indices, updates, .. } = self;
        let (device, variant, has_lists) = (lowering.device, lowering.variant, self.combine != Combine::Replace);
        let mut integers = |count: usize| lowering.declare(Declaration::Scratch { bytes: count * size_of::<i32>() });
        let heads = integers(shape.slots)?;
        let links = has_lists.then(|| integers(shape.count.max(1))).transpose()?;
        let stage = |entry, number: u8, head_access, link_access: Option<Access>| {
            let mut launch = LaunchBuilder::new(entry, &[include_str!("scatter.cl")], variant);
            launch.define("STAGE", number).memory("heads", heads, head_access);
            if let Some((links, access)) = links.zip(link_access) {
                launch.memory("links", links, access);
            }
            launch
        };
        let mut emit = |launch: &LaunchBuilder, items: usize| {
            let grid = [items.max(1), 1, 1];
            launch.emit(shape, grid, device.default_work_group(grid), lowering)
        };

        emit(&stage("clear_slots", 0, Access::Write, None), shape.slots)?;
        let mut link = stage("link_updates", 1, Access::ReadWrite, Some(Access::Write));
        link.input("indices", indices.0, indices.1).define("COORDINATES", self.coordinates);
        emit(link.flag("COMBINE", has_lists).flag("FROM_END", data.is_some()), shape.count)?;
        if has_lists {
            emit(&stage("sort_updates", 2, Access::ReadWrite, Some(Access::ReadWrite)), shape.slots)?;
        }

        let tail = Tail::new(layer, &(0..layer.result.rank()).collect::<heapless::Vec<_, MAX_RANK>>(), None)?;
        let mut gather = stage("scatter", 3, Access::Read, Some(Access::Read)).with_tail(tail);
        gather.input("updates", updates.0, updates.1).define("COMBINE", self.combine as u8);
        gather.flag("INTEGER", !layer.result.data_type().is_float()).flag("DATA", data.is_some());
        if let Some((number, info)) = data {
            gather.input("data", *number, info);
        }
        emit(&gather, layer.result.elements())
    }
}
