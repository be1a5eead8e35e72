use core::ops::Range;

use super::LaunchError;
use crate::{MAX_RANK, Shape};

/// One dimension of a [`Window`]: a work-item for every `step` elements of `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: usize,
    end: usize,
    step: usize,
}

impl Span {
    const ONE: Self = Self { start: 0, end: 1, step: 1 };

    /// The step must divide the start, so that a kernel finds its element as `get_global_id(d) * step`.
    pub fn new(range: Range<usize>, step: usize) -> Result<Self, LaunchError> {
        let valid =
            range.start <= range.end && range.end <= i32::MAX as usize && range.start.checked_rem(step) == Some(0);
        valid.then_some(Self { start: range.start, end: range.end, step }).ok_or(LaunchError::Span)
    }

    /// The first element.
    pub const fn start(self) -> usize {
        self.start
    }

    /// One past the last element.
    pub const fn end(self) -> usize {
        self.end
    }

    /// Elements per work-item.
    pub const fn step(self) -> usize {
        self.step
    }

    /// The number of work-items. The last may get less than a whole step.
    pub const fn items(self) -> usize {
        (self.end - self.start).div_ceil(self.step)
    }

    fn part(self, items: Range<usize>) -> Self {
        let element = |item: usize| self.start.saturating_add(item.saturating_mul(self.step));
        let start = element(items.start);
        Self { start, end: element(items.end).min(self.end).max(start), step: self.step }
    }
}

/// The elements that a kernel visits. Dimension 0 changes fastest and becomes `get_global_id(0)`.
///
/// ```
/// use bamako_core::{Shape, Window};
///
/// let window = Window::covering(&Shape::new(&[2, 5, 7, 10])?).with_step(0, 4)?.collapsed(1..4)?;
/// assert_eq!(window.items()?, [3, 70, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    spans: [Span; MAX_RANK],
}

impl Window {
    /// A window of the given spans, fastest first.
    pub fn new(spans: &[Span]) -> Result<Self, LaunchError> {
        let mut window = Self { spans: [Span::ONE; MAX_RANK] };
        window.spans.get_mut(..spans.len()).ok_or(LaunchError::Dimensions)?.copy_from_slice(spans);
        Ok(window)
    }

    /// A work-item for each point of an x, y, z grid.
    pub fn grid([x, y, z]: [usize; 3]) -> Result<Self, LaunchError> {
        Self::new(&[Span::new(0..x, 1)?, Span::new(0..y, 1)?, Span::new(0..z, 1)?])
    }

    /// A work-item for each element. The shape's last axis becomes dimension 0.
    pub fn covering(shape: &Shape) -> Self {
        let mut spans = [Span::ONE; MAX_RANK];
        for (span, &extent) in spans.iter_mut().zip(shape.iter().rev()) {
            span.end = extent;
        }
        Self { spans }
    }

    /// All six spans; unused ones are `0..1`.
    pub const fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// This window with `step` elements per work-item along `dimension`.
    pub fn with_step(mut self, dimension: usize, step: usize) -> Result<Self, LaunchError> {
        let span = self.spans.get_mut(dimension).ok_or(LaunchError::Dimensions)?;
        *span = Span::new(span.start..span.end, step)?;
        Ok(self)
    }

    /// Merges `dimensions` into one, and moves the later ones down. The kernel's tensors must have no gaps there.
    pub fn collapsed(&self, dimensions: Range<usize>) -> Result<Self, LaunchError> {
        let merged = self.spans.get(dimensions.clone()).filter(|spans| !spans.is_empty());
        let whole =
            |total: usize, span: &Span| total.checked_mul(span.end).filter(|_| span.start == 0 && span.step == 1);
        let total = merged.and_then(|spans| spans.iter().try_fold(1, whole)).ok_or(LaunchError::Collapse)?;
        let mut spans = self.spans;
        spans[dimensions.start] = Span::new(0..total, 1).map_err(|_| LaunchError::Collapse)?;
        spans.copy_within(dimensions.end.., dimensions.start + 1);
        spans[MAX_RANK + 1 - dimensions.len()..].fill(Span::ONE);
        Ok(Self { spans })
    }

    /// Cuts `dimension` into at most `parts` windows, whose work-item counts differ by at most one.
    pub fn split(&self, dimension: usize, parts: usize) -> Result<impl Iterator<Item = Self> + use<>, LaunchError> {
        let window = *self;
        let span = *self.spans.get(dimension).ok_or(LaunchError::Dimensions)?;
        let parts = parts.clamp(1, span.items().max(1));
        let first_item = move |part: usize| part * (span.items() / parts) + part.min(span.items() % parts);
        Ok((0..parts).map(move |part| {
            let mut piece = window;
            piece.spans[dimension] = span.part(first_item(part)..first_item(part + 1));
            piece
        }))
    }

    /// The three-dimensional windows that make up this one, each with its elements along dimensions 3, 4 and 5.
    pub fn slices(&self) -> impl Iterator<Item = (Self, [usize; 3])> + use<> {
        let [x, y, z, a, b, c] = self.spans;
        let slice = Self { spans: [x, y, z, Span::ONE, Span::ONE, Span::ONE] };
        let steps = |span: Span| (span.start..span.end).step_by(span.step);
        steps(c).flat_map(move |c| steps(b).flat_map(move |b| steps(a).map(move |a| (slice, [a, b, c]))))
    }

    /// The work-items along x, y and z. Further dimensions must first be collapsed or sliced away.
    pub fn items(&self) -> Result<[usize; 3], LaunchError> {
        let [x, y, z, rest @ ..] = self.spans;
        rest.iter().all(|span| span.items() == 1).then(|| [x, y, z].map(Span::items)).ok_or(LaunchError::Dimensions)
    }
}
