//! Operators that are a few reshapes and transposes, and so cost at most one copy.

use bamako_core::Shape;
use bamako_kernels::{Binary, View};

use super::{Extent, Graph, TensorId};
use crate::Error;

impl Graph {
    /// `x` repeated along each axis.
    pub fn tile(&mut self, mut x: TensorId, repeats: &[usize]) -> Result<TensorId, Error> {
        let mut shape = self.info(x)?.shape();
        if repeats.len() != shape.rank() {
            return Err(Error::Invalid(format!("{} repeats cannot tile a tensor of {shape}", repeats.len())));
        }
        for (axis, &times) in repeats.iter().enumerate().filter(|&(_, &times)| times != 1) {
            let [outer, inner] = [&shape[..axis], &shape[axis..]].map(|part| part.iter().product());
            let single = self.reshape(x, &[outer, 1, inner])?;
            let repeated = self.add(View::Broadcast(Shape::new(&[outer, times, inner])?), &[single])?;
            shape = shape.with_extent(axis, shape[axis].saturating_mul(times))?;
            x = self.reshape(repeated, &shape)?;
        }
        Ok(x)
    }

    /// Spreads an image's channels into squares of `block` pixels. The channels count through (y, x, channel), as in
    /// TFLite and ONNX's `DCR`, or with `channel_first` through (channel, y, x), as in `CRD` and pixel shuffle.
    pub fn depth_to_space(&mut self, x: TensorId, block: usize, channel_first: bool) -> Result<TensorId, Error> {
        let (x, [n, h, w, depth]) = self.channels_last(x)?;
        let c = whole_parts(depth, block.saturating_mul(block))?;
        let (split, order) = match channel_first {
            true => ([n, h, w, c, block, block], [0, 1, 4, 2, 5, 3]),
            false => ([n, h, w, block, block, c], [0, 1, 3, 2, 4, 5]),
        };
        let parts = self.reshape(x, &split)?;
        self.shuffle(parts, order, [n, h.saturating_mul(block), w.saturating_mul(block), c])
    }

    /// Gathers squares of `block` pixels into channels that count through (y, x, channel).
    pub fn space_to_depth(&mut self, x: TensorId, block: usize) -> Result<TensorId, Error> {
        let (x, [n, height, width, c]) = self.channels_last(x)?;
        let parts = if self.has_lengths(x) {
            let own = self.extents(x)?;
            let [rows, columns] = [self.blocks_along(own[1], block)?, self.blocks_along(own[2], block)?];
            self.reshape_to(x, &[own[0], rows, block.into(), columns, block.into(), own[3]].map(Some))?
        } else {
            self.reshape(x, &[n, whole_parts(height, block)?, block, whole_parts(width, block)?, block, c])?
        };
        let split = self.info(parts)?.shape();
        self.shuffle(parts, [0, 1, 3, 2, 4, 5], [n, split[1], split[3], c.saturating_mul(block).saturating_mul(block)])
    }

    fn blocks_along(&mut self, extent: Extent, block: usize) -> Result<Extent, Error> {
        let length = self.length(extent)?;
        let blocks = self.with_integer(Binary::Div, length, block as i64)?;
        self.computed_extent(blocks)
    }

    fn channels_last(&mut self, x: TensorId) -> Result<(TensorId, [usize; 4]), Error> {
        let x = self.transpose(x, &self.layout.axes())?;
        let shape = self.info(x)?.shape();
        Ok((x, [0, 1, 2, 3].map(|axis| shape[axis])))
    }

    fn shuffle(&mut self, parts: TensorId, order: [usize; 6], image: [usize; 4]) -> Result<TensorId, Error> {
        let moved = self.transpose(parts, &order)?;
        let joined = self.reshape(moved, &image)?;
        self.transpose(joined, &self.layout.arrange([0, 1, 2, 3]))
    }
}

fn whole_parts(extent: usize, part: usize) -> Result<usize, Error> {
    let parts = extent.checked_div(part).filter(|parts| parts * part == extent);
    parts.ok_or_else(|| Error::Invalid(format!("an axis of {extent} cannot be cut into blocks of {part}")))
}
