//! Turns a `.cl` file and a layer into a program and a launch.
//!
//! An operator names each argument once, to a [`LaunchBuilder`]. Both the launch's arguments and the kernel's
//! `PARAMETERS` are made from that list, in this order:
//!
//! | argument | the kernel gets |
//! |---|---|
//! | each tensor or other memory | a byte pointer `NAME`, which is `const` unless it is written, and `NAME_offset` |
//! | the shape | `shape`, a struct that `kernel_struct!` declares. The kernel reads it as `SHAPE` |
//! | the [`Tail`], if it stores the layer's output | `TAIL_PARAMETERS` |
//! | local memory and per-run parameters | each under its name |
//!
//! A program is the structs of those arguments, the prelude, the tail, the macros that the operator defines, and the
//! operator's files. A field or a side of the grid that is a `Size` follows the tensors' run-time lengths. No size appears
//! in it unless the variant is baked, so layers of one kind share a program.
//!
//! For OpenGL ES the same list becomes a [`shader`]. Its files are either GLSL, or `.cl` files that keep to the subset of
//! `portable.cl`, which both compilers take.

mod axes;
mod declarations;
mod divisor;
mod midgard;
mod program;
pub(crate) mod shader;
mod tail;

use core::fmt::{self, Write};

pub(crate) use axes::{Axes, is_aligned, stretched_like};
use bamako_core::{
    Capabilities, DataType, Features, Grouping, KernelDescriptor, MAX_ARGUMENTS, TensorInfo, Variant, Window,
    WorkGroup,
    by_value::{ByValue, encode_with_sizes},
    heapless,
    size::Size,
};
pub(crate) use divisor::Divisor;
pub(crate) use midgard::is_midgard;
use program::{Program, TileSuffix};
pub(crate) use shader::is_gles;
pub(crate) use tail::Tail;

use crate::{
    Error,
    elementwise::Class,
    lowering::{Access, Argument, ArgumentValue, Elements, Launch, Lowering, Resource},
};

/// A portable header for kernels that read an image named `input` four channels at a time.
pub(crate) const CHANNELS: &str = include_str!("channels.cl");

/// What a launch's files are written in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    OpenCl,
    Portable,
    Glsl,
}

/// A launch while an operator puts it together. Running out of room is reported by [`LaunchBuilder::emit`].
pub(crate) struct LaunchBuilder<'a> {
    entry: &'static str,
    files: &'a [&'static str],
    language: Language,
    variant: Variant,
    tail: Option<Tail>,
    macros: heapless::String<1024>,
    memory: heapless::Vec<Argument<'a>, 8>,
    /// The arguments after the tail's.
    extras: heapless::Vec<Argument<'a>, 4>,
    tiles: heapless::Vec<Variant, 4>,
    /// The loops that a shader has written out.
    unrolled: heapless::Vec<shader::Unrolled, 4>,
    capabilities: Capabilities,
    overflowed: bool,
    /// `Guarded` at first.
    pub grouping: Grouping,
}

impl<'a> LaunchBuilder<'a> {
    /// A launch of the kernel `entry`, which the last of `files` holds.
    pub fn new(entry: &'static str, files: &'a [&'static str], variant: Variant) -> Self {
        Self {
            entry,
            files,
            language: Language::OpenCl,
            variant,
            tail: None,
            macros: heapless::String::new(),
            memory: heapless::Vec::new(),
            extras: heapless::Vec::new(),
            tiles: heapless::Vec::new(),
            unrolled: heapless::Vec::new(),
            capabilities: Capabilities::empty(),
            overflowed: false,
            grouping: Grouping::Guarded,
        }
    }

    /// The same for files that keep to the subset of `portable.cl`, and so serve OpenGL ES too.
    pub fn portable(entry: &'static str, files: &'a [&'static str], variant: Variant) -> Self {
        Self { language: Language::Portable, ..Self::new(entry, files, variant) }
    }

    /// Makes it the launch that stores the layer's output.
    pub fn with_tail(self, tail: Tail) -> Self {
        Self { tail: Some(tail), ..self }
    }

    pub fn define(&mut self, name: &str, value: impl fmt::Display) -> &mut Self {
        self.overflowed |= writeln!(self.macros, "#define {name} {value}").is_err();
        self
    }

    /// Defines `name` as 0 or 1.
    pub fn flag(&mut self, name: &str, set: bool) -> &mut Self {
        self.define(name, u8::from(set))
    }

    /// Notes an extension that the source uses.
    pub fn requires(&mut self, capabilities: Capabilities) -> &mut Self {
        self.capabilities |= capabilities;
        self
    }

    /// Passes the layer's operand with this index, as [`LaunchBuilder::tensor`] does.
    pub fn input(&mut self, name: &'a str, operand: usize, info: &TensorInfo) -> &mut Self {
        self.tensor(name, Resource::Operand(operand), info)
    }

    /// Passes a tensor that the kernel reads. For the name `input` it defines `read_input`, `read4_input`, and the types
    /// that they return, `input_t` and `input4_t`. A portable kernel reads with `load_input`.
    pub fn tensor(&mut self, name: &'a str, resource: Resource, info: &TensorInfo) -> &mut Self {
        if self.language == Language::OpenCl {
            self.overflowed |= define_accessors(&mut self.macros, name, info.data_type()).is_err();
        }
        self.bytes(name, (resource, *info), Access::Read)
    }

    /// Passes a tensor whose type the kernel knows, so that nothing is defined for it.
    pub fn bytes(&mut self, name: &'a str, (resource, info): (Resource, TensorInfo), access: Access) -> &mut Self {
        self.overflowed |= self.memory.push(tensor_argument(name, resource, &info, access)).is_err();
        self
    }

    /// Passes memory that the kernel uses in its own way. A shader sees vectors of four floats.
    pub fn memory(&mut self, name: &'a str, resource: Resource, access: Access) -> &mut Self {
        let elements = Elements { data_type: DataType::F32, lanes: 4, span: None };
        let value = ArgumentValue::Memory { resource, offset: 0, access, bytes: None, elements };
        self.overflowed |= self.memory.push(Argument { name, value }).is_err();
        self
    }

    /// Passes a struct that the application can change between runs, under `key`.
    pub fn parameter(&mut self, name: &'a str, key: &'a str, first_value: &'a dyn ByValue) -> &mut Self {
        let value = ArgumentValue::Parameter { key, first_value };
        self.overflowed |= self.extras.push(Argument { name, value }).is_err();
        self
    }

    /// Lets the items along `axis` share one task, with `bytes_per_item` of local memory in `partials`.
    pub fn share(&mut self, axis: u8, element: &'a str, bytes_per_item: u32) -> &mut Self {
        self.grouping = Grouping::Shared(axis);
        self.overflowed |= self.extras.push(partials(element, bytes_per_item)).is_err();
        self
    }

    /// Includes the last file once for each tile, with `ROWS`, `COLUMNS`, `SPLIT` and `TILED(name)` defined. In a split
    /// tile the items along z share one task, and each has room for a whole tile of sums in `partials`.
    ///
    /// The `untuned` tiles share one program, so that a new input size needs no compile. Any other tile stands alone.
    pub fn tiled(&mut self, untuned: &[Variant]) -> &mut Self {
        let chosen = [self.variant];
        for &tile in if untuned.contains(&self.variant) { untuned } else { &chosen } {
            if !self.tiles.contains(&tile) {
                self.overflowed |= self.tiles.push(tile).is_err();
            }
        }
        if self.variant.has(Features::SPLIT) {
            self.grouping = Grouping::Shared(2);
        }
        self
    }

    /// Emits the launch over `grid`, in work-groups of `untuned` unless tuning has chosen others.
    pub fn emit(
        &self,
        shape: &dyn ByValue,
        grid: [impl Into<Size>; 3],
        untuned: WorkGroup,
        lowering: &mut Lowering,
    ) -> Result<(), Error> {
        let mut entry = heapless::String::<48>::new();
        let named = match self.tiles.is_empty() {
            true => entry.write_str(self.entry),
            false => write!(entry, "{}{}", self.entry, TileSuffix(self.variant)),
        };
        if self.overflowed || named.is_err() {
            return Err(Error::TooComplex);
        }
        let grid: [Size; 3] = grid.map(Into::into);
        let sides = planned(&grid);
        if is_gles(lowering.device) {
            return self.emit_shader(&entry, shape, sides, untuned, lowering);
        }
        let midgard_group = is_midgard(lowering.device).then(|| midgard::only_group(self.grouping, sides, untuned));
        let (grouping, group, sides) = match midgard_group {
            Some(group) => (Grouping::Fixed, group, midgard::whole_groups(sides, group)),
            None => (self.grouping, untuned, sides),
        };
        let mut kernel = KernelDescriptor::new(&entry, Window::grid(sides)?);
        (kernel.grouping, kernel.work_group) = (grouping, Some(group));

        let mut requires = self.capabilities;
        requires.set(Capabilities::REGISTER_ALLOCATION, self.variant.has(Features::REGISTERS));
        // Khronos's dot product is declared only in OpenCL C 3.0.
        let standard = if requires.contains(Capabilities::DOT) { " -cl-std=CL3.0" } else { "" };
        let registers = if self.variant.has(Features::REGISTERS) { " -fregister-allocation=64" } else { "" };
        let options = heapless::format!(80; "-w -cl-mad-enable{standard}{registers}").map_err(|_| Error::TooComplex)?;

        // Memory takes two of a kernel's arguments. The capacities above keep a launch below this.
        let arguments: heapless::Vec<_, { MAX_ARGUMENTS / 2 }> = self.arguments(shape, self.variant).collect();
        if !(grid.iter().all(|side| side.formula().is_some()) && arguments.iter().all(keeps_its_formulas)) {
            return Err(Error::TooComplex);
        }
        let source = Program { launch: self, shape, midgard_group };
        lowering.launch(Launch { source: &source, options: &options, requires, kernel, grid, arguments: &arguments })
    }

    /// The arguments of the kernel for one of the program's tiles.
    fn arguments<'s>(&'s self, shape: &'s dyn ByValue, tile: Variant) -> impl Iterator<Item = Argument<'s>> {
        let shape = Argument { name: "shape", value: ArgumentValue::Struct(shape) };
        let tail = self.tail.iter().flat_map(Tail::arguments);
        let sum_bytes = u32::from(tile.rows) * u32::from(tile.columns) * 4;
        let split = self.tiles.first().filter(|_| tile.has(Features::SPLIT)).map(|_| partials("result4_t", sum_bytes));
        self.memory.iter().copied().chain([shape]).chain(tail).chain(self.extras.iter().copied()).chain(split)
    }
}

/// The values of sizes for the tensors' descriptions.
pub(crate) fn planned<const N: usize>(sizes: &[Size; N]) -> [usize; N] {
    sizes.each_ref().map(Size::planned)
}

fn keeps_its_formulas(argument: &Argument) -> bool {
    let mut is_whole = true;
    if let ArgumentValue::Struct(value) = argument.value {
        encode_with_sizes(value, &mut |_, size| is_whole &= size.is_none_or(|size| size.formula().is_some()));
    }
    is_whole
}

fn partials(element: &str, bytes_per_item: u32) -> Argument<'_> {
    Argument { name: "partials", value: ArgumentValue::Local { element, bytes_per_item } }
}

fn tensor_argument<'a>(name: &'a str, resource: Resource, info: &TensorInfo, access: Access) -> Argument<'a> {
    let offset = (info.offset() * info.data_type().size()) as u32;
    let (span, bytes) = (info.span(), Some(distinct_bytes(info)));
    let elements = Elements { data_type: info.data_type(), lanes: 1, span: Some([span.start, span.end]) };
    Argument { name, value: ArgumentValue::Memory { resource, offset, access, bytes, elements } }
}

fn define_accessors(out: &mut dyn Write, name: &str, data_type: DataType) -> fmt::Result {
    let (stored, class) = (accessor(data_type), Class::of(data_type));
    writeln!(out, "#define read_{name} read_{stored}\n#define read4_{name} read4_{stored}")?;
    writeln!(out, "typedef {class} {name}_t;\ntypedef {class}4 {name}4_t;")
}

/// The size of a tensor, counting once what broadcasting repeats.
pub(crate) fn distinct_bytes(info: &TensorInfo) -> usize {
    let shape = info.shape();
    let extents =
        shape.iter().zip(info.strides()).map(|(&extent, &stride)| if stride == 0 { extent.min(1) } else { extent });
    extents.product::<usize>() * info.data_type().size()
}

/// The suffix of the prelude's accessors for a type.
fn accessor(data_type: DataType) -> &'static str {
    match data_type {
        DataType::Bool => "u8",
        DataType::U64 => "i64",
        _ => data_type.name(),
    }
}
