//! Rotary position embedding. Attention shares its rules and `rotation.cl`, to turn queries while it reads them.

use bamako_core::{MAX_RANK, Position, TensorInfo, heapless, kernel_struct, size::Size};

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{Axes, LaunchBuilder, Tail, is_aligned, planned},
};

/// Rotary position embedding: turns each pair `(a, b)` along the last axis into `(a cos - b sin, b cos + a sin)`.
///
/// The inputs are floats: the tensor, the cosines and the sines. The last axis of both tables has an entry either for
/// each pair or for each turned element. Their other axes broadcast to the tensor's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rotary {
    /// How many elements at the start of each row are turned. The rest stay as they are.
    pub width: usize,
    /// A pair is two neighbours, as in GPT-J. Otherwise element `i` pairs with `i + width / 2`, as in Llama.
    pub interleaved: bool,
}

impl Rotary {
    /// Turns the first `width` elements, and pairs their first half with their second.
    pub const fn halves(width: usize) -> Self {
        Self { width, interleaved: false }
    }

    /// Turns the first `width` elements, and pairs neighbours.
    pub const fn neighbours(width: usize) -> Self {
        Self { width, interleaved: true }
    }

    /// Checks the tensors, and stretches the tables over the rows of `x`.
    pub(super) fn rotation<'a>(self, x: Operand<'a>, tables: &[Operand<'a>]) -> Result<Rotation<'a>, Error> {
        let [cosines, sines] = *exactly(tables)?;
        super::require_floats(&[x, cosines, sines])?;
        let [depth, entries, others] = [x, cosines, sines].map(|it| it.info.shape().last().copied().unwrap_or(0));
        let fits = self.width > 0 && self.width <= depth && self.width.is_multiple_of(2);
        require(fits, "an even number of each row's elements must be turned")?;
        let matches = entries == others && [self.width, self.width / 2].contains(&entries);
        require(matches, "the cosines and sines must have an entry for each pair or for each turned element")?;
        let shape = x.info.shape().with_extent(x.info.rank() - 1, entries)?;
        let stretch = |table: Operand<'a>| table.info.broadcast_to(&shape).map(|info| table.with_info(info));
        Ok(Rotation { rotary: self, x, tables: [stretch(cosines)?, stretch(sines)?], per_pair: entries < self.width })
    }
}

/// A [`Rotary`] with its checked tensors.
pub(super) struct Rotation<'a> {
    rotary: Rotary,
    x: Operand<'a>,
    pub tables: [Operand<'a>; 2],
    per_pair: bool,
}

impl Rotation<'_> {
    /// One element of the result.
    pub fn get(&self, position: &Position) -> f64 {
        let (last, Rotary { width, interleaved }) = (self.x.info.rank() - 1, self.rotary);
        let read = |tensor: &Operand, at: usize| {
            let mut moved = *position;
            moved[last] = at;
            f64::from(tensor.get(&moved).float())
        };
        let at = position[last];
        if at >= width {
            return read(&self.x, at);
        }
        let (pair, leads, gap) = match interleaved {
            true => (at / 2, at.is_multiple_of(2), 1),
            false => (at % (width / 2), at < width / 2, width / 2),
        };
        let partner = if leads { -read(&self.x, at + gap) } else { read(&self.x, at - gap) };
        let [cosine, sine] = self.tables.map(|table| read(&table, if self.per_pair { pair } else { at }));
        read(&self.x, at) * cosine + partner * sine
    }

    /// Passes the tables, which are the layer's operands from `first` on, and the settings of `rotation.cl`.
    pub fn pass(&self, first: usize, launch: &mut LaunchBuilder) {
        let ([cosines, sines], last) = (self.tables.map(|table| table.info), self.x.info.rank() - 1);
        launch.input("cosines", first, &cosines).input("sines", first + 1, &sines).flag("ROTARY", true);
        let vectors =
            self.rotary.width.is_multiple_of(8) && is_aligned(&cosines, last, 4) && is_aligned(&sines, last, 4);
        launch.flag("TABLE_VECTORS", vectors);
        launch.flag("INTERLEAVED", self.rotary.interleaved).flag("PER_PAIR", self.per_pair);
    }
}

kernel_struct! {
    /// The shape of `rotary.cl`. Each array is for the input, the cosines and the sines.
    struct RotaryShape {
        rows: Size,
        depth: usize,
        width: usize,
        strides: [isize; 3],
        starts: [Axes; 3],
    }
}

impl Operator for Rotary {
    fn name(&self) -> &'static str {
        "rotary"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [x, ..] = exactly::<3>(inputs)?;
        self.rotation(*x, &inputs[1..])?;
        Ok(x.info.contiguous()?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let rotation = self.rotation(inputs[0], &inputs[1..])?;
        result.shape().positions().for_each(|position| sink(&position, Value::Float(rotation.get(&position) as f32)));
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Output
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (rotation, last) = (self.rotation(layer.inputs[0], &layer.inputs[1..])?, layer.result.rank() - 1);
        let tensors = [rotation.x, rotation.tables[0], rotation.tables[1]]
            .map(|tensor| tensor.info.with_lengths(layer.result.lengths()));
        let tail = Tail::new(layer, &(0..last).collect::<heapless::Vec<_, MAX_RANK>>(), Some(last))?;
        let shape = RotaryShape {
            rows: tail.present[0],
            depth: tail.columns,
            width: self.width,
            strides: tensors.map(|info| info.strides()[last]),
            starts: tensors.map(|info| Axes::new(&info, 0..last)),
        };
        let files = &[include_str!("rotation.cl"), include_str!("rotary.cl")];
        let mut launch = LaunchBuilder::new("rotary", files, lowering.variant).with_tail(tail);
        launch.input("input", 0, &tensors[0]).flag("INPUT_VECTORS", is_aligned(&tensors[0], last, 4));
        rotation.pass(1, &mut launch);
        let grid = [shape.depth.div_ceil(4).into(), shape.rows, 1.into()];
        launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
    }
}
