//! A launch as an OpenGL ES 3.1 compute shader.
//!
//! Each memory argument is a storage buffer, bound in the order of the list. All else lies in one uniform array of words:
//! eight that the runtime sets, and then each offset and struct in order. `docs/plans.md` has the layout.
//!
//! A shader's work-group is a part of its source. So that layers still share programs, the source names only the number
//! of items, and `prelude.glsl` arranges them along x, y and z by two of those words.
//!
//! Every launch keeps to what a Mali allows, whatever device it is for.

mod program;

use bamako_core::{
    Api, Capabilities, DataType, DeviceInfo, Grouping, KernelDescriptor, MAX_ARGUMENTS, Target, Variant, Window,
    WorkGroup,
    by_value::{self, ByValue},
    heapless, kernel_struct,
};
use program::Shader;

use super::{Language, LaunchBuilder, is_midgard, midgard::whole_groups};
use crate::{
    Error, Layer,
    elementwise::Class,
    lowering::{Access, Argument, ArgumentValue, Launch, Lowering},
};

/// The storage buffers that Mesa gives a shader on a Mali.
const MAX_BUFFERS: usize = 8;

/// The most side inputs of a fused layer. An element-wise operator's three inputs and its output take the other buffers.
pub const MAX_SHADER_SIDE_INPUTS: usize = MAX_BUFFERS - 4;

/// Mesa's llvmpipe ends a work-item's loops, without a word, once they have taken 65,535 turns between them.
/// The rest is left for the short loops around the one that an operator counts.
pub(crate) const MAX_TURNS: usize = 64_000;

kernel_struct! {
    /// The bytes that a launch may touch through one buffer, from which the runtime learns where barriers are needed.
    struct Reach {
        /// Both count from the argument's offset.
        start: isize,
        end: isize,
        is_written: u32,
    }
}

/// A macro that repeats a statement, since GLSL cannot ask for a loop to be unrolled.
#[derive(Clone, Copy)]
pub(super) struct Unrolled {
    name: &'static str,
    index: &'static str,
    count: usize,
}

/// Whether launches for this device are shaders. Without the feature, the compiler can drop all that depends on it.
#[inline(always)]
pub(crate) fn is_gles(device: &DeviceInfo) -> bool {
    cfg!(feature = "gles") && device.api() == Api::Gles
}

/// The device whose kernels are chosen. A software renderer runs work-items side by side as a GPU does, and is there to
/// try out what a Mali would run.
pub(crate) fn as_planned(device: &DeviceInfo) -> DeviceInfo {
    let mut planned = device.clone();
    if is_gles(device) && device.target == Target::Cpu {
        planned.target = Target::UnknownMali;
    }
    // Any driver takes mediump, so a plan needs no capability for it. It only pays on a Mali with registers to spare.
    if is_gles(device) && planned.target.is_mali() && !is_midgard(device) {
        planned.capabilities |= Capabilities::FP16;
    }
    planned
}

/// Refuses what no shader can do, whichever operator it is.
pub(crate) fn check_layer(layer: &Layer, device: &DeviceInfo) -> Result<(), Error> {
    if device.api() != Api::Gles {
        return Ok(());
    }
    let mut tensors = layer.operands().map(|operand| &operand.info).chain([&layer.result, &layer.output]);
    Err(Error::Unsupported(match () {
        () if !is_gles(device) => "OpenGL ES in a build without the feature `gles`",
        () if layer.has_lengths() => "run-time sizes on OpenGL ES",
        () if tensors.any(|info| info.quantization().is_some()) => QUANTIZED,
        () => return Ok(()),
    }))
}

const QUANTIZED: &str = "quantized tensors on OpenGL ES";

impl Lowering<'_> {
    /// Refuses `what` if the launches are shaders, and it `is_needed`.
    pub(crate) fn refuse_in_shaders(&self, is_needed: bool, what: &'static str) -> Result<(), Error> {
        if is_gles(self.device) && is_needed { Err(Error::Unsupported(what)) } else { Ok(()) }
    }

    /// Refuses OpenGL ES altogether.
    pub(crate) fn refuse_shaders(&self) -> Result<(), Error> {
        self.refuse_in_shaders(true, "this operator on OpenGL ES")
    }

    /// Refuses a shader for 8-bit arithmetic.
    pub(crate) fn refuse_quantized_shaders(&self, is_quantized: bool) -> Result<(), Error> {
        self.refuse_in_shaders(is_quantized, QUANTIZED)
    }

    /// Refuses a shader whose vectors would be of this type, if that is 64 bits wide.
    pub(crate) fn refuse_long_vectors(&self, data_type: DataType) -> Result<(), Error> {
        self.refuse_in_shaders(Class::of(data_type) == Class::Long, "this operator's 64-bit integers on OpenGL ES")
    }

    /// Refuses a shader in which a work-item's loops take so many turns that a driver may cut them short.
    pub(crate) fn limit_turns(&self, turns: usize) -> Result<(), Error> {
        self.refuse_in_shaders(turns > MAX_TURNS, "a sum, row or window this long on OpenGL ES")
    }
}

/// Whether `prelude.glsl` reads and writes vectors of this type.
pub(super) fn has_vectors(data_type: DataType) -> bool {
    matches!(data_type, DataType::F32 | DataType::F16 | DataType::I32)
}

/// The number of words in a value.
fn words_in(value: &dyn ByValue) -> usize {
    let mut count = 0;
    by_value::encode(value, &mut |_| count += 1);
    count
}

/// The number of words before a value's member, which `path` reaches by the index at each level.
pub(super) fn word_of(value: &dyn ByValue, path: &[usize]) -> usize {
    let Some((&index, rest)) = path.split_first() else { return 0 };
    let before: usize = by_value::members(value).take(index).map(|(_, member)| words_in(member)).sum();
    before + value.member(index).map_or(0, |(_, member)| word_of(member, rest))
}

impl<'a> LaunchBuilder<'a> {
    /// A launch of the shader that these GLSL files make. `entry` only names it.
    pub fn shader(entry: &'static str, files: &'a [&'static str], variant: Variant) -> Self {
        Self { language: Language::Glsl, ..Self::new(entry, files, variant) }
    }

    /// Says that the kernel calls `store2` or `store4` of its tail, and not `store1`.
    pub fn storing(&mut self, lanes: usize) -> &mut Self {
        self.tail.iter_mut().for_each(|tail| tail.lanes = lanes);
        self
    }

    /// Says that the kernel takes the tensor `name` only in aligned vectors of so many elements.
    pub fn in_vectors(&mut self, name: &str, lanes: usize) -> &mut Self {
        for argument in self.memory.iter_mut().filter(|argument| argument.name == name) {
            if let ArgumentValue::Memory { elements, .. } = &mut argument.value {
                elements.lanes = lanes;
            }
        }
        self
    }

    /// Defines `VECTOR`, which says that the kernel reads its tensor `input` in aligned vectors of four.
    pub fn vector_flag(&mut self, input: &bamako_core::TensorInfo, axis: usize, device: &DeviceInfo) -> &mut Self {
        let is_vector = super::is_aligned(input, axis, 4) && (!is_gles(device) || has_vectors(input.data_type()));
        self.flag("VECTOR", is_vector).in_vectors("input", if is_vector { 4 } else { 1 })
    }

    /// Defines, in a shader, the macro `name`. It repeats a statement with the constant `index` from 0 up to `count`.
    pub fn unroll(&mut self, name: &'static str, index: &'static str, count: usize) -> &mut Self {
        self.overflowed |= self.unrolled.push(Unrolled { name, index, count }).is_err();
        self
    }

    /// The arguments that a shader declares, in order.
    fn shader_arguments<'s>(&'s self, shape: &'s dyn ByValue) -> impl Iterator<Item = Argument<'s>> {
        let shape = Argument { name: "shape", value: ArgumentValue::Struct(shape) };
        self.memory.iter().copied().chain([shape]).chain(self.tail.iter().flat_map(|tail| tail.shader_arguments()))
    }

    pub(super) fn emit_shader(
        &self,
        entry: &str,
        shape: &dyn ByValue,
        grid: [usize; 3],
        untuned: WorkGroup,
        lowering: &mut Lowering,
    ) -> Result<(), Error> {
        if self.language == Language::OpenCl {
            return lowering.refuse_shaders();
        }
        lowering.refuse_quantized_shaders(self.tail.as_ref().is_some_and(|tail| !tail.expression().has_glsl()))?;
        let mut reaches = heapless::Vec::<Reach, MAX_BUFFERS>::new();
        for argument in self.shader_arguments(shape) {
            let ArgumentValue::Memory { resource, offset, access, elements, .. } = argument.value else { continue };
            let span = elements.span.unwrap_or([0, lowering.declared_bytes(resource)]);
            let is_too_large = span[1] > lowering.device.max_allocation;
            lowering.refuse_in_shaders(is_too_large, "a tensor or packed weights of over 128 MiB on OpenGL ES")?;
            let [start, end] = span.map(|byte| byte as isize - offset as isize);
            let reach = Reach { start, end, is_written: u32::from(access != Access::Read) };
            reaches.push(reach).map_err(|_| Error::Unsupported("a layer of more than 8 tensors on OpenGL ES"))?;
        }
        let reaches = Argument { name: "reaches", value: ArgumentValue::Struct(&reaches) };
        let arguments: heapless::Vec<_, { MAX_ARGUMENTS / 2 }> =
            [reaches].into_iter().chain(self.shader_arguments(shape)).collect();

        let group = self.shader_group(shape, grid, untuned, lowering.device);
        let mut kernel = KernelDescriptor::new(entry, Window::grid(whole_groups(grid, group))?);
        (kernel.grouping, kernel.work_group) = (Grouping::Fixed, Some(group));
        let source = Shader { launch: self, shape, group_items: group.items() };
        let (requires, grid) = (Capabilities::GLES, grid.map(Into::into));
        lowering.launch(Launch { source: &source, options: "", requires, kernel, grid, arguments: &arguments })
    }

    /// A group like `untuned` whose sides are powers of two. It has the usual number of items where it can, since another
    /// number is another program.
    fn shader_group(
        &self,
        shape: &dyn ByValue,
        grid: [usize; 3],
        untuned: WorkGroup,
        device: &DeviceInfo,
    ) -> WorkGroup {
        let mut group = WorkGroup(untuned.0.map(|side| 1 << side.max(1).ilog2()));
        // Every kernel checks x and y against its grid, unless the items there share a task, or it has no use for y.
        let is_free = |axis: u8| self.grouping != Grouping::Shared(axis);
        let spare_axis = usize::from(!is_free(0) || is_free(1) && grid[1] > 1);
        group.0[spare_axis] *= (device.default_group_items() / group.items()).max(1);

        let local_bytes = |argument: Argument| match argument.value {
            ArgumentValue::Local { bytes_per_item, .. } => bytes_per_item as usize,
            _ => 0,
        };
        let bytes_per_item: usize = self.arguments(shape, self.variant).map(local_bytes).sum();
        let most_items = device.group_limits.items.min(device.group_limits.local_bytes / bytes_per_item.max(1));
        while group.items() > most_items.max(1) {
            let widest_free =
                (0..3).filter(|&axis| group.0[axis] > 1).max_by_key(|&axis| (is_free(axis as u8), group.0[axis]));
            group.0[widest_free.unwrap_or(0)] /= 2;
        }
        group
    }
}
