//! The bytes of each record, with writing and reading side by side.

use super::{
    Action, BufferKind, CompiledInput, Control, Dimension, HostCall, Named, Port, Program, Region, SizeUse, Step,
};
use crate::{
    Argument, DataType, Element, Grouping, KernelDescriptor, Layout, MAX_RANK, Slot, Span, TensorInfo, Window,
    WorkGroup, size::SizeId,
};

/// Takes encoded bytes.
pub(super) type Sink<'s> = dyn FnMut(&[u8]) + 's;

/// A value with a stored form.
pub(super) trait Record<'a>: Sized {
    fn put(&self, sink: &mut Sink);

    /// Takes a value off the front of `bytes`.
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
}

pub(super) fn take<'a, T: Record<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    T::take(bytes)
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Record<'_> for $number {
            fn put(&self, sink: &mut Sink) {
                sink(&self.to_le_bytes());
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                bytes.split_off(..size_of::<Self>())?.try_into().ok().map(Self::from_le_bytes)
            }
        }
    )*};
}
numbers!(u8, i8, u16, u32, i32, u64, i64, f32);

/// A record that is its fields in order.
macro_rules! fields {
    ($record:ty { $($field:tt),* }) => {
        impl<'a> Record<'a> for $record {
            fn put(&self, sink: &mut Sink) {
                $(self.$field.put(sink);)*
            }

            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: take(bytes)?),* })
            }
        }
    };
}
fields!(Slot { 0 });
fields!(SizeId { 0 });
fields!(SizeUse<'a> { term, role });
fields!(Dimension<'a> { name, bound, size });
fields!(Region { slot, info });
fields!(Port<'a> { name, region });
fields!(Named<'a> { name, value });
fields!(CompiledInput<'a> { index, values });
fields!(Program<'a> { source, options, binary, built_by });
fields!(HostCall<'a> { operator, version, settings, inputs });
fields!(KernelDescriptor<'a> { entry, arguments, window, grouping, work_group, batch_modifier });
fields!(Step<'a> { layer, operator, output, operations, traffic, action });
fields!(BufferEntry { kind, bytes, weights_start });

/// A row of the slot table. Rows have one size, so that a slot is found without a search.
pub(super) struct BufferEntry {
    pub kind: BufferKind,
    pub bytes: usize,
    pub weights_start: u64,
}

impl BufferEntry {
    pub const BYTES: usize = 13;
}

/// Sizes are stored in 32 bits, so that a plan reads the same on a 32-bit board.
impl Record<'_> for usize {
    fn put(&self, sink: &mut Sink) {
        (*self as u32).put(sink);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u32::take(bytes)?.try_into().ok()
    }
}

impl<'a> Record<'a> for &'a [u8] {
    fn put(&self, sink: &mut Sink) {
        self.len().put(sink);
        sink(self);
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let length: usize = take(bytes)?;
        bytes.split_off(..length)
    }
}

impl<'a> Record<'a> for &'a str {
    fn put(&self, sink: &mut Sink) {
        self.as_bytes().put(sink);
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        core::str::from_utf8(take(bytes)?).ok()
    }
}

impl<'a, T: Record<'a>, const N: usize> Record<'a> for heapless::Vec<T, N> {
    fn put(&self, sink: &mut Sink) {
        (self.len() as u8).put(sink);
        self.iter().for_each(|item| item.put(sink));
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut items = Self::new();
        for _ in 0..u8::take(bytes)? {
            items.push(take(bytes)?).ok()?;
        }
        Some(items)
    }
}

impl Record<'_> for BufferKind {
    fn put(&self, sink: &mut Sink) {
        (*self as u8).put(sink);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let kinds = [Self::Weights, Self::Arena, Self::Input, Self::Output, Self::State];
        kinds.get(usize::from(u8::take(bytes)?)).copied()
    }
}

impl Record<'_> for TensorInfo {
    fn put(&self, sink: &mut Sink) {
        sink(&[self.data_type() as u8, self.layout() as u8]);
        self.quantization().map_or(0.0, |q| q.scale).put(sink);
        self.quantization().map_or(0, |q| q.zero_point).put(sink);
        self.shape().iter().copied().collect::<heapless::Vec<_, MAX_RANK>>().put(sink);
        self.strides().iter().for_each(|&stride| (stride as i32).put(sink));
        self.offset().put(sink);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let data_type = *DataType::ALL.get(usize::from(u8::take(bytes)?))?;
        let layout = *[Layout::Nhwc, Layout::Nchw].get(usize::from(u8::take(bytes)?))?;
        let (scale, zero_point): (f32, i32) = (take(bytes)?, take(bytes)?);
        let element =
            if scale == 0.0 { data_type.into() } else { Element::quantized(data_type, scale, zero_point).ok()? };
        let shape: heapless::Vec<usize, MAX_RANK> = take(bytes)?;
        let mut strides = [0; MAX_RANK];
        for stride in &mut strides[..shape.len()] {
            *stride = i32::take(bytes)? as isize;
        }
        let info = Self::new(&shape, element).ok()?.with_layout(layout);
        info.with_strides(&strides[..shape.len()], take(bytes)?).ok()
    }
}

impl Record<'_> for Window {
    fn put(&self, sink: &mut Sink) {
        self.spans()[..3].iter().flat_map(|span| [span.start(), span.end(), span.step()]).for_each(|n| n.put(sink));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut span = || Span::new(take(bytes)?..take(bytes)?, take(bytes)?).ok();
        Self::new(&[span()?, span()?, span()?]).ok()
    }
}

impl Record<'_> for Option<WorkGroup> {
    fn put(&self, sink: &mut Sink) {
        self.map_or([0; 3], |group| group.0).iter().for_each(|extent| extent.put(sink));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        match [take(bytes)?, take(bytes)?, take(bytes)?] {
            [0, 0, 0] => Some(None),
            extents => (!extents.contains(&0)).then_some(Some(WorkGroup(extents))),
        }
    }
}

impl Record<'_> for Grouping {
    fn put(&self, sink: &mut Sink) {
        sink(&[match *self {
            Self::Dividing => 0,
            Self::Guarded => 1,
            Self::Fixed => 2,
            Self::Shared(axis) => axis.saturating_add(3),
        }]);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        match u8::take(bytes)? {
            0 => Some(Self::Dividing),
            1 => Some(Self::Guarded),
            2 => Some(Self::Fixed),
            code @ 3..=5 => Some(Self::Shared(code - 3)),
            _ => None,
        }
    }
}

impl<'a> Record<'a> for Argument<'a> {
    fn put(&self, sink: &mut Sink) {
        let mut words = |kind: u8, words: &[u32]| {
            kind.put(sink);
            words.iter().for_each(|word| word.put(sink));
        };
        match *self {
            Self::Scalar(value) => {
                words(0, &[]);
                value.put(sink);
            }
            Self::Parameter(index) => words(1, &[index]),
            Self::Buffer(slot) => words(2, &[slot.0]),
            Self::Offset(slot, bytes) => words(3, &[slot.0, bytes]),
            Self::Local { fixed, per_item } => words(4, &[fixed, per_item]),
        }
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(match u8::take(bytes)? {
            0 => Self::Scalar(take(bytes)?),
            1 => Self::Parameter(take(bytes)?),
            2 => Self::Buffer(take(bytes)?),
            3 => Self::Offset(take(bytes)?, take(bytes)?),
            4 => Self::Local { fixed: take(bytes)?, per_item: take(bytes)? },
            _ => return None,
        })
    }
}

impl<'a> Record<'a> for Action<'a> {
    fn put(&self, sink: &mut Sink) {
        match self {
            Self::Launch(program, kernel) => {
                0u8.put(sink);
                program.put(sink);
                kernel.put(sink);
            }
            Self::Host(call) => {
                1u8.put(sink);
                call.put(sink);
            }
            Self::Control(control) => {
                2u8.put(sink);
                control.put(sink);
            }
        }
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        match u8::take(bytes)? {
            0 => Some(Self::Launch(take(bytes)?, take(bytes)?)),
            1 => take(bytes).map(Self::Host),
            2 => take(bytes).map(Self::Control),
            _ => None,
        }
    }
}

impl Record<'_> for Control {
    fn put(&self, sink: &mut Sink) {
        let (kind, numbers): (u8, &[u32]) = match *self {
            Self::If => (0, &[]),
            Self::Else => (1, &[]),
            Self::EndIf => (2, &[]),
            Self::Loop { first_turn, max_turns } => (3, &[first_turn, max_turns]),
            Self::While => (4, &[]),
            Self::Repeat { turns } => (5, &[turns]),
            Self::EndLoop => (6, &[]),
            Self::IfSize { term } => (7, &[term]),
        };
        kind.put(sink);
        numbers.iter().for_each(|number| number.put(sink));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(match u8::take(bytes)? {
            0 => Self::If,
            1 => Self::Else,
            2 => Self::EndIf,
            3 => Self::Loop { first_turn: take(bytes)?, max_turns: take(bytes)? },
            4 => Self::While,
            5 => Self::Repeat { turns: take(bytes)? },
            6 => Self::EndLoop,
            7 => Self::IfSize { term: take(bytes)? },
            _ => return None,
        })
    }
}
