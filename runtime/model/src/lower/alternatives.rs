//! Further kernels for a layer whose lengths change from run to run.
//!
//! The best tile for 512 tokens leaves a device idle at one. So the layer is also looked at for a few smaller sizes of
//! the dimensions, and for the size at which the graph is tuned. Where that gives other kernels, the plan has those too,
//! and a run takes the first that its lengths fit.

use bamako::Tuning;
use bamako_core::{Choice, DeviceInfo, Grouping, TensorInfo};
use bamako_kernels::lowering::{Declaration, Emitter, Launch};

use super::{Place, Task};
use crate::{Error, Graph};

/// All dimensions are tried at each of these sizes, and each alone at the first.
const SMALL_SIZES: [usize; 3] = [1, 16, 128];

/// The values of the graph's terms at the sizes that are worth a look.
pub(super) struct Samples {
    small: Vec<Vec<i64>>,
    tuned: Vec<i64>,
}

/// A task at smaller lengths, with how to run it there.
pub(super) struct Smaller<'g> {
    pub task: Task<'g>,
    pub choice: Choice,
    pub shares_constants: bool,
    kernels: Kernels,
}

impl Samples {
    pub fn of(graph: &Graph) -> Self {
        let (declared, terms) = (&graph.dimensions.declared, &graph.dimensions.terms);
        let at = |size: &dyn Fn(usize) -> usize| {
            terms.evaluate(&(0..declared.len()).map(|index| size(index).min(declared[index].bound)).collect::<Vec<_>>())
        };
        let all = SMALL_SIZES.map(|size| at(&|_| size));
        let alone =
            (0..declared.len()).map(|small| at(&|index| if index == small { SMALL_SIZES[0] } else { usize::MAX }));
        Self { small: all.into_iter().chain(alone).collect(), tuned: at(&|index| declared[index].size) }
    }

    /// The alternatives of a task, the smallest first.
    pub fn alternatives<'g>(
        &self,
        task: &Task<'g>,
        device: &DeviceInfo,
        tuning: &Tuning,
    ) -> Result<Vec<Smaller<'g>>, Error> {
        let operands = task.operands();
        let whole = task.as_layer(&operands)?;
        if !whole.has_lengths() {
            return Ok(Vec::new());
        }
        let whole_choice = whole.settled(device, tuning.get(device, whole.key()).as_ref());
        let look_at = |values: &Vec<i64>| {
            let task = task.present(values);
            let operands = task.operands();
            // The model may not work at all at this size.
            let layer = task.as_layer(&operands).ok().filter(|layer| layer.output().elements() > 0)?;
            let tuned = tuning.get(device, layer.key());
            let choice = layer.settled(device, tuned.as_ref());
            let shares_constants =
                layer.operator().packs_alike([(&whole, whole_choice.variant), (&layer, choice.variant)], device);
            let kernels = Kernels::of(&layer, device, &choice, tuned.is_some())?;
            // Only a measurement is worth a second copy of the weights.
            (shares_constants || tuned.is_some()).then(|| Smaller {
                task: task.clone(),
                choice,
                shares_constants,
                kernels,
            })
        };
        let mut found: Vec<_> = self.small.iter().chain([&self.tuned]).filter_map(look_at).collect();
        found.sort_by_key(|smaller| std::cmp::Reverse(smaller.task.elements()));
        let (whole_kernels, mut kept) = (Kernels::of(&whole, device, &whole_choice, false), Vec::<Smaller>::new());
        for smaller in found.into_iter().filter(|smaller| !smaller.task.covers(task)) {
            let next_larger = kept.iter().rfind(|larger| larger.task.covers(&smaller.task));
            let is_same_size = next_larger.is_some_and(|larger| smaller.task.covers(&larger.task));
            if !is_same_size
                && next_larger.map(|larger| &larger.kernels).or(whole_kernels.as_ref()) != Some(&smaller.kernels)
            {
                kept.push(smaller);
            }
        }
        kept.reverse();
        Ok(kept)
    }
}

/// The tasks at the size at which the graph is tuned. One that is empty or invalid there stays at its bounds.
pub(crate) fn at_tuned_size<'g>(graph: &Graph, tasks: Vec<Task<'g>>) -> Vec<Task<'g>> {
    let values = Samples::of(graph).tuned;
    let works = |task: &Task| task.output.info.elements() > 0 && task.as_layer(&task.operands()).is_ok();
    let smaller = |task: Task<'g>| Some(task.present(&values)).filter(works).unwrap_or(task);
    if values.is_empty() { tasks } else { tasks.into_iter().map(smaller).collect() }
}

impl<'g> Task<'g> {
    fn places(&self) -> impl Iterator<Item = &Place<'g>> {
        self.operands.iter().chain([&self.output])
    }

    fn present(&self, values: &[i64]) -> Self {
        let present = |place: &Place<'g>| place.with_info(place.info.present(values));
        let (mut operands, output): (Vec<_>, _) = (self.operands.iter().map(present).collect(), present(&self.output));
        // A side input has no lengths of its own, since it is read wherever the output is written.
        for (_, side) in (1..).zip(&mut operands[self.arity..]).filter(|&(input, _)| !self.tail.looks_up(input)) {
            side.info = part_under(side.info, &output.info).unwrap_or(side.info);
        }
        Self { operands, output, ..self.clone() }
    }

    fn elements(&self) -> usize {
        self.places().map(|place| place.info.elements()).sum()
    }

    /// Whether all lengths of `other` fit it.
    fn covers(&self, other: &Self) -> bool {
        let covers = |(own, other): (&Place, &Place)| {
            own.info.shape().iter().zip(other.info.shape().iter()).all(|(a, b)| a >= b)
        };
        self.places().zip(other.places()).all(covers)
    }
}

/// The part of a tensor that is broadcast to `output`.
fn part_under(side: TensorInfo, output: &TensorInfo) -> Option<TensorInfo> {
    let mut axes = (0..side.rank()).rev().zip(output.shape().to_vec().into_iter().rev());
    axes.try_fold(side, |part, (axis, extent)| part.narrowed(axis, 0..extent.min(part.shape()[axis])).ok())
}

/// What tells two ways to run a layer apart: the name of each kernel, and how many items share one of its tasks.
#[derive(PartialEq)]
struct Kernels {
    launches: Vec<(String, usize)>,
    tuned: Option<Choice>,
}

impl Kernels {
    fn of(layer: &bamako_kernels::Layer, device: &DeviceInfo, choice: &Choice, is_tuned: bool) -> Option<Self> {
        let mut kernels = Self { launches: Vec::new(), tuned: is_tuned.then_some(*choice) };
        layer.lower(device, Some(choice), &mut kernels).ok().map(|()| kernels)
    }
}

impl Emitter for Kernels {
    fn declare(&mut self, _: Declaration) {}

    fn launch(&mut self, launch: &Launch) {
        let sharing = match (launch.kernel.grouping, launch.kernel.work_group) {
            (Grouping::Shared(axis), Some(group)) => group.0[usize::from(axis)],
            _ => 1,
        };
        self.launches.push((launch.kernel.entry.into(), sharing));
    }

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {}
}
