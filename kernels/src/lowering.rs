//! The contract between an operator and whatever runs it.
//!
//! An operator's `lower` gets a [`Lowering`]. It declares the memory that it needs, and then emits its launches in
//! order. It never sees an address or a slot: a [`Resource`] only names memory, and the [`Emitter`] places it later,
//! when the whole network has been lowered and every lifetime is known.
//!
//! | declared as | holds | lives |
//! |---|---|---|
//! | a constant | what the operator packs now, such as weights | as long as the network |
//! | scratch | anything, until a launch writes it | from its first launch to its last |
//! | state | zeros at first, and then what the last run left | as long as the network |

use core::fmt;

use bamako_core::{
    Capabilities, Choice, DataType, DeviceInfo, KernelDescriptor, Variant, by_value::ByValue, heapless,
    plan::MAX_HOST_OPERANDS, size::Size,
};

use crate::{Error, error::require};

/// The most constants, scratch and state that one layer can declare.
const MAX_DECLARED: usize = 16;

/// Memory that a layer's launches can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// The buffer of the operand with this index in [`Layer::operands`](crate::Layer::operands).
    Operand(usize),
    /// The buffer of the layer's output.
    Output,
    /// What the layer declared, counted from 0.
    Declared(usize),
}

/// Memory that a layer asks for. It starts at a multiple of 128 bytes.
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Declaration<'a> {
    /// So many zeroed `bytes`, which `fill` writes if their contents are wanted.
    Constant { bytes: usize, fill: &'a mut dyn FnMut(&mut [u8]) },
    /// So many `bytes` that pass from one of the layer's launches to a later one.
    Scratch { bytes: usize },
    /// So many `bytes` that pass from one run to the next.
    State { bytes: usize },
}

/// What a launch does with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads, and its pointer is `const`.
    Read,
    /// It uses nothing that was there before.
    Write,
    /// It changes what was there.
    ReadWrite,
}

/// How a launch sees a resource. A shader must declare that, where an OpenCL kernel casts a pointer.
#[derive(Clone, Copy)]
pub struct Elements {
    /// What they are.
    pub(crate) data_type: DataType,
    /// How many are read or written at once.
    pub(crate) lanes: usize,
    /// The bytes of the resource from the lowest one to the end of the highest, unless that is all that was declared.
    pub(crate) span: Option<[usize; 2]>,
}

/// One argument of a launch, under the name that the kernel knows it by.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    /// The name.
    pub name: &'a str,
    /// What is passed.
    pub value: ArgumentValue<'a>,
}

/// What a launch passes to its kernel.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum ArgumentValue<'a> {
    /// A byte pointer to a buffer, and then `NAME_offset`: where the `resource` lies in it, plus `offset` bytes.
    /// The launch touches about `bytes` of it, or else all that was declared.
    Memory { resource: Resource, offset: u32, access: Access, bytes: Option<usize>, elements: Elements },
    /// A struct that never changes.
    Struct(&'a dyn ByValue),
    /// A struct that is `first_value` until the application sets the per-run parameter named `key`.
    Parameter { key: &'a str, first_value: &'a dyn ByValue },
    /// A `local` pointer to `element`s, with `bytes_per_item` for each work-item of the group.
    Local { element: &'a str, bytes_per_item: u32 },
}

/// One launch of a kernel.
pub struct Launch<'a> {
    /// The source of its program.
    pub source: &'a dyn fmt::Display,
    /// The program's build options.
    pub options: &'a str,
    /// The extensions that the program uses.
    pub requires: Capabilities,
    /// The kernel's name, window and work-group. It has no arguments, since those need slots.
    pub kernel: KernelDescriptor<'a>,
    /// The work-items along x, y and z. The window has their planned numbers.
    pub grid: [Size; 3],
    /// The arguments, in order.
    pub arguments: &'a [Argument<'a>],
}

/// Receives what a layer is lowered into.
pub trait Emitter {
    /// Takes the layer's next declaration.
    fn declare(&mut self, declaration: Declaration);

    /// Appends a launch.
    fn launch(&mut self, launch: &Launch);

    /// Appends a step for [`run_host_step`](crate::run_host_step) that reads all operands and writes the output.
    fn host(&mut self, operator: &str, version: u32, settings: &[u8]);
}

/// An emitter that keeps nothing, for a lowering that is run only for its checks.
pub struct Discard;

impl Emitter for Discard {
    fn declare(&mut self, _: Declaration) {}

    fn launch(&mut self, _: &Launch) {}

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {}
}

/// What a launch may do with a declared resource.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    ReadOnly,
    Undefined,
    Defined,
}

/// One layer on its way to an [`Emitter`]. It checks each launch's accesses, and gives it its tuned work-group.
pub struct Lowering<'a> {
    pub(crate) device: &'a DeviceInfo,
    /// The variant to emit, which is one that the operator offers.
    pub(crate) variant: Variant,
    choice: Choice,
    emitter: &'a mut dyn Emitter,
    /// Each declaration, with its size.
    declared: heapless::Vec<(Contents, usize), MAX_DECLARED>,
    launches: usize,
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(device: &'a DeviceInfo, choice: Choice, emitter: &'a mut dyn Emitter) -> Self {
        Self { device, variant: choice.variant, choice, emitter, declared: heapless::Vec::new(), launches: 0 }
    }

    /// Declares memory for the launches that follow.
    pub(crate) fn declare(&mut self, declaration: Declaration) -> Result<Resource, Error> {
        let declared = match declaration {
            Declaration::Constant { bytes, .. } => (Contents::ReadOnly, bytes),
            Declaration::Scratch { bytes } => (Contents::Undefined, bytes),
            Declaration::State { bytes } => (Contents::Defined, bytes),
        };
        self.declared.push(declared).map_err(|_| Error::TooComplex)?;
        self.emitter.declare(declaration);
        Ok(Resource::Declared(self.declared.len() - 1))
    }

    /// Declares a constant.
    pub(crate) fn constant(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Result<Resource, Error> {
        self.declare(Declaration::Constant { bytes, fill })
    }

    /// The size of a resource that the layer has declared, and 0 for any other.
    pub(crate) fn declared_bytes(&self, resource: Resource) -> usize {
        if let Resource::Declared(index) = resource { self.declared[index].1 } else { 0 }
    }

    pub(crate) fn launch(&mut self, mut launch: Launch) -> Result<(), Error> {
        for argument in launch.arguments {
            if let ArgumentValue::Memory { resource, access, .. } = argument.value {
                self.check_access(resource, access)?;
            }
        }
        launch.kernel.apply(&self.choice, self.launches);
        self.launches += 1;
        self.emitter.launch(&launch);
        Ok(())
    }

    pub(crate) fn host(&mut self, operands: usize, operator: &str, version: u32, settings: &[u8]) -> Result<(), Error> {
        if operands > MAX_HOST_OPERANDS {
            return Err(Error::InputCount(operands));
        }
        self.emitter.host(operator, version, settings);
        Ok(())
    }

    /// The runtime relies on these rules: it lets queues read an input at the same time, and it reuses scratch.
    fn check_access(&mut self, resource: Resource, access: Access) -> Result<(), Error> {
        let contents = match resource {
            Resource::Operand(_) => &mut Contents::ReadOnly,
            Resource::Output => &mut Contents::Defined,
            Resource::Declared(index) => &mut self.declared[index].0,
        };
        match contents {
            Contents::ReadOnly => require(access == Access::Read, "a launch must not write an operand or a constant"),
            Contents::Undefined => {
                *contents = Contents::Defined;
                require(access == Access::Write, "a launch must not read scratch that no launch has written")
            }
            Contents::Defined => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_and_constants_are_only_read_and_scratch_is_written_first() {
        let (device, mut emitter) = (DeviceInfo::for_target("g610").unwrap(), Discard);
        let mut lowering = Lowering::new(&device, Choice::default(), &mut emitter);
        let constant = lowering.constant(4, &mut |_| {}).unwrap();
        let [written, unwritten] = [(); 2].map(|()| lowering.declare(Declaration::Scratch { bytes: 4 }).unwrap());
        let state = lowering.declare(Declaration::State { bytes: 4 }).unwrap();
        let mut allows = |resource, access| lowering.check_access(resource, access).is_ok();

        assert!(allows(constant, Access::Read) && !allows(constant, Access::Write));
        assert!(allows(Resource::Operand(0), Access::Read) && !allows(Resource::Operand(0), Access::ReadWrite));
        assert!(allows(written, Access::Write) && allows(written, Access::Read));
        assert!(!allows(unwritten, Access::Read));
        assert!(allows(state, Access::ReadWrite) && allows(Resource::Output, Access::ReadWrite));
    }
}
