//! Other ways to look at the same memory.

use core::ops::Range;

use super::{Border, Layout, Lengths, MAX_RANK, Shape, TensorError, TensorInfo};

impl TensorInfo {
    /// The view whose axis `i` is this tensor's axis `order[i]`.
    pub fn permuted(&self, order: &[usize]) -> Result<Self, TensorError> {
        if order.len() != self.rank() || !(0..self.rank()).all(|axis| order.contains(&axis)) {
            return Err(TensorError::Permutation);
        }
        let mut strides = [0; MAX_RANK];
        for (stride, &axis) in strides.iter_mut().zip(order) {
            *stride = self.strides[axis];
        }
        let lengths = Lengths::from_fn(|axis| self.lengths.get(*order.get(axis)?));
        Ok(Self { shape: Shape::collect(order.iter().map(|&axis| self.shape[axis]))?, strides, lengths, ..*self })
    }

    /// A four-dimensional tensor with its axes in the order of `layout`.
    pub fn viewed_as(&self, layout: Layout) -> Result<Self, TensorError> {
        if self.rank() < 4 {
            return Err(TensorError::Axis { axis: 3, rank: self.rank() });
        }
        Ok(self.permuted(&layout.arrange(self.layout.axes()))?.with_layout(layout))
    }

    /// The view of `count` elements along `axis`, from `start`, `step` apart. A negative step goes backwards.
    pub fn sliced(&self, axis: usize, start: usize, count: usize, step: isize) -> Result<Self, TensorError> {
        let extent = self.shape.extent(axis)?;
        let mut view =
            Self { shape: self.shape.with_extent(axis, count)?, lengths: self.lengths.with(axis, None), ..*self };
        let last = start as i128 + (count as i128 - 1) * step as i128;
        if count > 0 && (start >= extent || !(0..extent as i128).contains(&last)) {
            return Err(TensorError::OutOfRange { axis });
        }
        if view.elements() > 0 {
            view.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
            view.strides[axis] *= if count > 1 { step } else { 1 };
        }
        Ok(view)
    }

    /// The view of `range` along `axis`.
    pub fn narrowed(&self, axis: usize, range: Range<usize>) -> Result<Self, TensorError> {
        self.sliced(axis, range.start, range.len(), 1)
    }

    /// The part of an image that lies inside `border`. This is how a tensor gets padding: allocate the whole image,
    /// and work on this view.
    pub fn inside(&self, border: Border) -> Result<Self, TensorError> {
        let [_, rows, columns, _] = self.layout.axes();
        let trim = |info: &Self, axis: usize, before: usize, after: usize| {
            let count = info.shape.extent(axis)?.checked_sub(before.saturating_add(after));
            info.sliced(axis, before, count.ok_or(TensorError::OutOfRange { axis })?, 1)
        };
        trim(&trim(self, rows, border.top, border.bottom)?, columns, border.left, border.right)
    }

    /// The view that repeats this tensor to fill `shape`, under NumPy's rule.
    pub fn broadcast_to(&self, shape: &Shape) -> Result<Self, TensorError> {
        let added = shape.rank().checked_sub(self.rank());
        let added = added.ok_or(TensorError::Axis { axis: shape.rank() as i64, rank: shape.rank() })?;
        if let Some((&from, &to)) = self.shape.iter().zip(&shape[added..]).find(|&(&from, &to)| from != to && from != 1)
        {
            return Err(TensorError::Broadcast(from, to));
        }
        let mut strides = [0; MAX_RANK];
        for axis in (0..self.rank()).filter(|&axis| self.shape[axis] == shape[added + axis]) {
            strides[added + axis] = self.strides[axis];
        }
        let lengths = Lengths::from_fn(|axis| self.lengths.get(axis.checked_sub(added)?));
        Ok(Self { shape: *shape, strides, lengths, ..*self })
    }

    /// The same elements in row-major order under another shape, or `None` if no strides can express that.
    pub fn reshaped(&self, shape: &Shape) -> Option<Self> {
        if shape.elements() != self.elements() {
            return None;
        }
        let mut view = Self { shape: *shape, strides: [0; MAX_RANK], lengths: Lengths::FIXED, ..*self };
        if self.elements() == 0 {
            return view.contiguous().ok();
        }
        // From the innermost axis outwards, each new axis is cut from a run of evenly spaced elements.
        let mut old = (0..self.rank()).rev().filter(|&axis| self.shape[axis] > 1);
        let (mut run, mut stride) = (1, 1);
        for axis in (0..shape.rank()).rev() {
            while run % shape[axis] != 0 {
                let next = old.next()?;
                if run == 1 {
                    stride = self.strides[next];
                } else if Some(self.strides[next]) != stride.checked_mul(run as isize) {
                    return None;
                }
                run *= self.shape[next];
            }
            view.strides[axis] = stride;
            run /= shape[axis];
            // Past the end of a run the stride is only a placeholder, and must not overflow.
            stride = stride.checked_mul(shape[axis] as isize).filter(|s| i32::try_from(*s).is_ok()).unwrap_or(0);
        }
        Some(view)
    }
}
