//! What layers are lowered into: the one record from which functions, the tuner and plans are made.
//!
//! A [`LaunchList`] is filled a layer at a time. It keeps each launch with its arguments, packs the constants, and
//! notes at which steps each block of memory is in use. Nothing has an address yet. [`LaunchList::plan_memory`] then
//! lays out the inner tensors and the layers' scratch together, numbers the slots, and gives the records of a plan.
//! `bamako-model` writes those to bytes. A function is the same thing with one layer, run without being written.

mod control;
mod recorder;
mod single;
mod sizes;
mod slots;
mod weights;

use std::collections::HashMap;

use bamako_core::{
    Capabilities, Choice, DeviceInfo, Grouping, TensorInfo, Window, WorkGroup,
    plan::{Control, SizeUse},
    size::SizeId,
};
use bamako_kernels::Layer;

use recorder::Recorder;
pub use single::SingleLayer;
pub use sizes::SizeTable;
pub use slots::Planned;
use weights::Weights;

pub use crate::memory::arena::{Arena, Lifetimes};

/// The memory that a tensor lies in.
#[derive(Clone, Copy, Debug)]
pub enum Storage<'a> {
    /// The input with this index.
    Input(usize),
    /// The output with this index.
    Output(usize),
    /// The state tensor with this index.
    State(usize),
    /// A block of the arena. The number only tells blocks apart.
    Block(usize),
    /// These bytes. They are stored only if a step reads them as they are. Constants are told apart by their address, so
    /// all those of one list must exist before its first layer is recorded.
    Constant(&'a [u8]),
}

/// Where a layer stands in its network.
#[derive(Clone, Copy, Debug)]
pub struct Site<'s, 'a> {
    /// The layer's name.
    pub layer: &'s str,
    /// The name of the tensor that it writes.
    pub tensor: &'s str,
    /// The storage of each of [`Layer::operands`].
    pub operands: &'s [Storage<'a>],
    /// That of its output.
    pub output: Storage<'a>,
    /// For the operands and then the output, the term for the bytes by which a run moves it. Missing ones stay.
    pub shifts: &'s [Option<SizeId>],
}

/// Another way to run a layer, for runs in which its lengths are small.
pub struct Alternative<'a> {
    /// The layer at the largest lengths that this is for.
    pub layer: Layer<'a>,
    /// How to run it.
    pub choice: Choice,
    /// Whether it declares the same constants as the layer at its bounds, so that they need not be packed again.
    pub shares_constants: bool,
}

/// How constants and blocks are put into buffers.
#[derive(Clone, Copy, Debug)]
pub enum Packing {
    /// In as few buffers as will do.
    Together {
        /// The largest buffer that the device allows.
        buffer_limit: usize,
        /// The most bytes of constants.
        weight_limit: u64,
    },
    /// Each in a buffer of its own, so that a checking driver sees a kernel that leaves one.
    Apart,
    /// Constants are only counted, which saves the work of packing them. Such a list cannot run.
    Outline,
}

/// Launches and host steps in order, with the memory that they use.
pub struct LaunchList {
    packing: Packing,
    input_bytes: Vec<usize>,
    output_bytes: Vec<usize>,
    state_bytes: Vec<usize>,
    weights: Weights,
    /// The constants that a step reads as they are, by their address and length.
    stored_operands: HashMap<(usize, usize), Location>,
    lifetimes: Lifetimes<BlockId>,
    /// Each source with its options, and its index.
    programs: HashMap<(String, String), u32>,
    capabilities: Capabilities,
    parameters: Vec<(String, Vec<u8>)>,
    layers: Vec<RecordedLayer>,
    steps: Vec<RecordedStep>,
    /// The first step of each loop that has not ended yet.
    open_loops: Vec<usize>,
    /// What is computed from the dimensions.
    pub sizes: SizeTable,
    /// What in the steps follows from that, in their order.
    size_uses: Vec<SizeUse<'static>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BlockId {
    Tensor(usize),
    /// By the layer's index, and that of its declaration.
    Scratch(usize, usize),
}

/// The start of some memory, before there are slots.
#[derive(Clone, Copy, PartialEq)]
enum Location {
    Input(usize),
    Output(usize),
    Block(BlockId),
    Weights { buffer: usize, offset: usize },
    State(usize),
}

struct RecordedLayer {
    name: String,
    operator: &'static str,
    tensor: String,
    output: (Location, TensorInfo),
    operations: u64,
    traffic: u64,
    steps: std::ops::Range<usize>,
}

#[derive(PartialEq)]
enum RecordedStep {
    Launch(RecordedLaunch),
    Host { operator: String, version: u32, settings: Vec<u8>, inputs: Vec<(Location, TensorInfo)> },
    Control(Control),
}

#[derive(PartialEq)]
struct RecordedLaunch {
    program: u32,
    entry: String,
    arguments: Vec<RecordedArgument>,
    window: Box<Window>,
    grouping: Grouping,
    work_group: Option<WorkGroup>,
    batch_modifier: i8,
    /// The bytes that it must read and write at least once.
    traffic: u64,
}

#[derive(PartialEq)]
enum RecordedArgument {
    Memory { location: Location, offset: u32 },
    Struct(Vec<u8>),
    Parameter(u32),
    Local { bytes_per_item: u32 },
}

impl LaunchList {
    /// Gives each large constant that follows a buffer of its own, which another network can share.
    pub fn separate_weights(&mut self) {
        self.weights.is_shareable = true;
    }

    /// An empty list, for inputs and outputs of these sizes.
    pub fn new(input_bytes: Vec<usize>, output_bytes: Vec<usize>, packing: Packing) -> Self {
        let weights = match packing {
            Packing::Together { buffer_limit, weight_limit } => Weights::new(buffer_limit, weight_limit),
            Packing::Apart => Weights::new(0, u64::MAX),
            Packing::Outline => Weights::new(0, 0),
        };
        Self {
            packing,
            input_bytes,
            output_bytes,
            state_bytes: Vec::new(),
            weights,
            stored_operands: HashMap::new(),
            lifetimes: Lifetimes::default(),
            programs: HashMap::new(),
            capabilities: Capabilities::empty(),
            parameters: Vec::new(),
            layers: Vec::new(),
            steps: Vec::new(),
            open_loops: Vec::new(),
            sizes: SizeTable::default(),
            size_uses: Vec::new(),
        }
    }

    /// Lowers a layer, and appends its steps.
    pub fn record(
        &mut self,
        layer: &Layer,
        site: Site,
        device: &DeviceInfo,
        choice: Option<&Choice>,
    ) -> Result<(), bamako_kernels::Error> {
        self.record_with(layer, &[], site, device, choice)
    }

    /// The same for a layer that has alternatives. A run takes the first that its lengths fit, or else the layer itself,
    /// and the launches of the others get empty grids.
    pub fn record_with(
        &mut self,
        layer: &Layer,
        alternatives: &[Alternative],
        site: Site,
        device: &DeviceInfo,
        choice: Option<&Choice>,
    ) -> Result<(), bamako_kernels::Error> {
        let first_step = self.steps.len();
        let (guards, fits_none) = self.sizes.guards(alternatives);
        let mut recorder = Recorder::new(self, layer, site, fits_none);
        layer.lower(device, choice, &mut recorder)?;
        let declared = recorder.into_declared();
        for (Alternative { layer, choice, shares_constants }, guard) in alternatives.iter().zip(guards) {
            let recorder = Recorder::new(self, layer, site, Some(guard));
            layer.lower(device, Some(choice), &mut recorder.beside(if *shares_constants { &declared } else { &[] }))?;
        }
        let steps = first_step..self.steps.len();
        let Some(last_step) = steps.clone().last() else { return Ok(()) };
        // Whichever step wrote the output, it is looked at when the layer ends.
        let output = self.locate(site.output, layer.output(), last_step);
        self.layers.push(RecordedLayer {
            name: site.layer.into(),
            operator: layer.operator().name(),
            tensor: site.tensor.into(),
            output: (output, layer.output().with_lengths(Default::default())),
            operations: layer.operations(),
            traffic: layer.traffic(),
            steps,
        });
        Ok(())
    }

    /// Adds a state tensor of this size. All come before the first layer, whose own state follows them.
    pub fn add_state(&mut self, bytes: usize) {
        self.state_bytes.push(bytes);
    }

    /// Makes room for `whole`, of which the next layer uses a part that a run moves.
    pub fn reserve(&mut self, storage: Storage, whole: &TensorInfo) {
        self.locate(storage, whole, self.steps.len());
    }

    /// What in the steps follows from the dimensions, in the order of the steps.
    pub fn size_uses(&self) -> &[SizeUse<'static>] {
        &self.size_uses
    }

    /// Whether all constants so far were within the limit. If not, some are missing, and the list cannot run.
    pub fn weights_fit(&self) -> bool {
        self.weights.is_complete()
    }

    /// Fails if memory ran out for a constant. Then too the list cannot run.
    pub fn check_memory(&self) -> crate::Result<()> {
        self.weights.failure.clone().map_or(Ok(()), Err)
    }

    /// The size of the constants so far.
    pub fn weight_bytes(&self) -> usize {
        self.weights.bytes.len()
    }

    /// The number of steps so far.
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// The contents of the buffers of constants, end to end.
    pub fn into_weights(self) -> Vec<u8> {
        self.weights.bytes
    }

    /// Where a tensor's storage starts, for a step that uses it.
    fn locate(&mut self, storage: Storage, info: &TensorInfo, step: usize) -> Location {
        match storage {
            Storage::Input(index) => Location::Input(index),
            Storage::Output(index) => Location::Output(index),
            Storage::State(index) => Location::State(index),
            Storage::Block(id) => {
                self.lifetimes.touch(BlockId::Tensor(id), info.buffer_bytes(), step);
                Location::Block(BlockId::Tensor(id))
            }
            Storage::Constant(data) => {
                let store = || self.weights.store(data.len(), &mut |buffer| buffer.copy_from_slice(data));
                *self.stored_operands.entry((data.as_ptr().addr(), data.len())).or_insert_with(store)
            }
        }
    }
}
