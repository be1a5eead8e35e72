//! Turns a `.cl` file and a layer into a program and a launch.
//!
//! A program is the prelude, the layer's tail, the macros that a family defines, and the family's file. A kernel's
//! arguments are its tensors, its `shape`, `TAIL_PARAMETERS`, and then anything else.

mod axes;
mod tail;
mod words;

use core::fmt::{self, Write};

pub(crate) use axes::{Axes, is_aligned};
use bamako_core::{
    Argument, Capabilities, Choice, DataType, Features, Grouping, KernelDescriptor, Slot, TensorInfo, Variant, Window,
    WorkGroup, heapless,
};
pub(crate) use tail::Tail;
use words::Words;

use crate::{Emitter, Error, elementwise::Class};

/// A header for kernels that read an image named `input` four channels at a time.
pub(crate) const CHANNELS: &str = include_str!("channels.cl");

/// A launch while a family puts it together.
pub(crate) struct Launch<'a> {
    entry: &'static str,
    files: &'a [&'static str],
    tail: Tail,
    choice: Choice,
    macros: heapless::String<768>,
    tensors: heapless::Vec<(Slot, u32), 8>,
    extras: heapless::Vec<Argument<'static>, 4>,
    tiles: heapless::Vec<Variant, 4>,
    capabilities: Capabilities,
    overflowed: bool,
    /// The kernel's `shape` argument. A kernel with no words has none.
    pub shape: Words,
    /// `Guarded` at first.
    pub grouping: Grouping,
}

impl<'a> Launch<'a> {
    /// A launch of the kernel `entry`, which the last of `files` holds.
    pub fn new(entry: &'static str, files: &'a [&'static str], tail: Tail, choice: &Choice) -> Self {
        Self {
            entry,
            files,
            tail,
            choice: *choice,
            macros: heapless::String::new(),
            tensors: heapless::Vec::new(),
            extras: heapless::Vec::new(),
            tiles: heapless::Vec::new(),
            capabilities: Capabilities::empty(),
            overflowed: false,
            shape: Words::default(),
            grouping: Grouping::Guarded,
        }
    }

    pub fn define(&mut self, name: &str, value: impl fmt::Display) -> &mut Self {
        self.overflowed |= writeln!(self.macros, "#define {name} {value}").is_err();
        self
    }

    /// Notes an extension that the source uses.
    pub fn requires(&mut self, capabilities: Capabilities) -> &mut Self {
        self.capabilities |= capabilities;
        self
    }

    /// Defines `name` as 0 or 1.
    pub fn flag(&mut self, name: &str, set: bool) -> &mut Self {
        self.define(name, u8::from(set))
    }

    /// Appends a tensor argument. For the name `input` it defines `read_input`, `read4_input`, and the types that they
    /// return, `input_t` and `input4_t`.
    pub fn input(&mut self, name: &str, slot: usize, info: &TensorInfo) -> &mut Self {
        let (stored, class) = (accessor(info.data_type()), Class::of(info.data_type()));
        let macros = &mut self.macros;
        self.overflowed |= writeln!(macros, "#define read_{name} read_{stored}\n#define read4_{name} read4_{stored}")
            .and_then(|()| writeln!(macros, "typedef {class} {name}_t;\ntypedef {class}4 {name}4_t;"))
            .is_err();
        self.buffer(Slot(slot as u32), byte_offset(info))
    }

    /// Appends a tensor argument that the kernel reads in its own way.
    pub fn buffer(&mut self, slot: Slot, offset: u32) -> &mut Self {
        self.overflowed |= self.tensors.push((slot, offset)).is_err();
        self
    }

    /// Appends an argument after the tail's.
    pub fn extra(&mut self, argument: Argument<'static>) -> &mut Self {
        self.overflowed |= self.extras.push(argument).is_err();
        self
    }

    /// Lets the items along `axis` share one task, with `bytes` of local memory each in a last argument.
    pub fn share(&mut self, axis: u8, bytes: usize) -> &mut Self {
        self.grouping = Grouping::Shared(axis);
        self.extra(Argument::Local { fixed: 0, per_item: bytes as u32 })
    }

    /// Includes the last file once for each tile, with `ROWS`, `COLUMNS`, `SPLIT` and `TILED(name)` defined.
    ///
    /// The `untuned` tiles share one program, so that a new input size needs no compile. Any other tile stands alone.
    pub fn tiled(&mut self, untuned: &[Variant]) -> &mut Self {
        let chosen = [self.choice.variant];
        for &tile in if untuned.contains(&chosen[0]) { untuned } else { &chosen } {
            if !self.tiles.contains(&tile) {
                self.overflowed |= self.tiles.push(tile).is_err();
            }
        }
        self
    }

    /// Emits the launch over `grid`, in work-groups of `untuned` unless the choice has others.
    pub fn emit(&self, grid: [usize; 3], untuned: WorkGroup, emitter: &mut dyn Emitter) -> Result<(), Error> {
        let mut entry = heapless::String::<48>::new();
        let named = match self.tiles.is_empty() {
            true => entry.write_str(self.entry),
            false => write!(entry, "{}{}", self.entry, Suffix(self.choice.variant)),
        };
        if self.overflowed || named.is_err() {
            return Err(Error::TooComplex);
        }
        let mut kernel = KernelDescriptor::new(&entry, Window::grid(grid)?);
        (kernel.grouping, kernel.work_group) = (self.grouping, Some(untuned));
        kernel.apply(&self.choice);
        let pointers = |(slot, offset)| [Argument::Buffer(slot), Argument::Offset(slot, offset)];
        let shape = if self.shape.is_empty() { None } else { Some(self.shape.argument()?) };
        let tail = self.tail.tensors().flat_map(pointers).chain([self.tail.words().argument()?]);
        let own = self.tensors.iter().copied().flat_map(pointers).chain(shape);
        own.chain(tail).chain(self.extras.iter().copied()).try_for_each(|argument| kernel.push(argument))?;
        // Khronos's dot product is declared only in OpenCL C 3.0.
        let standard = if self.capabilities.contains(Capabilities::DOT) { " -cl-std=CL3.0" } else { "" };
        let registers = if self.choice.variant.has(Features::REGISTERS) { " -fregister-allocation=64" } else { "" };
        let options = heapless::format!(80; "-w -cl-mad-enable{standard}{registers}").map_err(|_| Error::TooComplex)?;
        emitter.requires(self.capabilities);
        emitter.requires(if registers.is_empty() { Capabilities::empty() } else { Capabilities::REGISTER_ALLOCATION });
        emitter.launch(self, &options, &kernel);
        Ok(())
    }
}

/// The program's source.
impl fmt::Display for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let baked = self.choice.variant.has(Features::BAKED);
        f.write_str(include_str!("prelude.cl"))?;
        self.shape.define(f, "SHAPE", "shape", baked)?;
        self.tail.words().define(f, "TAIL", "tail_shape", baked)?;
        write!(f, "{}{}", self.tail, self.macros)?;
        let Some((last, headers)) = self.files.split_last() else { return Ok(()) };
        headers.iter().try_for_each(|header| f.write_str(header))?;
        for &tile in &self.tiles {
            let (rows, columns, split) = (tile.rows, tile.columns, u8::from(tile.has(Features::SPLIT)));
            writeln!(f, "#define ROWS {rows}\n#define COLUMNS {columns}\n#define SPLIT {split}")?;
            writeln!(f, "#define TILED(name) name##{}\n{last}", Suffix(tile))?;
            f.write_str("#undef ROWS\n#undef COLUMNS\n#undef SPLIT\n#undef TILED\n")?;
        }
        if self.tiles.is_empty() { f.write_str(last) } else { Ok(()) }
    }
}

/// What tells apart the kernels of one program.
struct Suffix(Variant);

impl fmt::Display for Suffix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "_{}x{}{}", self.0.rows, self.0.columns, if self.0.has(Features::SPLIT) { "_split" } else { "" })
    }
}

/// The suffix of the prelude's accessors for a type.
fn accessor(data_type: DataType) -> &'static str {
    if data_type == DataType::Bool { "u8" } else { data_type.name() }
}

pub(crate) fn byte_offset(info: &TensorInfo) -> u32 {
    (info.offset() * info.data_type().size()) as u32
}
