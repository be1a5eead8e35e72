//! Choosing kernels and work-groups by measurement.
//!
//! A *variant* is one way to compute a layer, in one launch or several. A *candidate* is a variant with a work-group
//! for each launch. `layers.rs` and `kernels.rs` prepare the variants on memory of the tuner's own, `search.rs` narrows
//! the candidates down, `timer.rs` times them on the device's clock, and `answer.rs` rejects any whose result differs
//! from the untuned one. `replay.rs` makes one more choice, for a whole network. `file.rs` stores the choices.

mod answer;
mod file;
mod kernels;
#[cfg(feature = "kernels")]
mod layers;
mod prepared;
mod replay;
mod search;
#[cfg(feature = "kernels")]
mod tensors;
mod timer;

use std::{fmt, path::PathBuf, time::Duration};

use bamako_core::{Choice, TuningMode, Variant};

pub use file::Tuning;

use crate::{Context, Result};

/// Searches for the fastest way to run layers and kernels.
///
/// Trials run on memory and a queue of their own, so no tensor changes. A variant whose answer differs from
/// the untuned one's is rejected, and the untuned choice stays unless another is clearly faster.
///
/// ```
/// # #[cfg(feature = "kernels")] {
/// use bamako::kernels::{Activation, Elementwise, Layer};
/// use bamako::{Context, DataType, Function, TensorInfo, Tuner, Tuning, TuningMode};
///
/// let context = Context::new()?;
/// let (relu, info) = (Elementwise::from(Activation::Relu), TensorInfo::new(&[1000], DataType::F32)?);
/// let inputs = [info.into()];
/// let layer = Layer::new(&relu, &inputs, info)?;
///
/// let mut tuning = Tuning::default();
/// let tuned = Tuner::new(&context, TuningMode::Rapid).tune_layers(&[layer.clone()], &mut tuning)?;
/// let function = Function::from_layer(&context, &layer, Some(&tuned[0].choice))?;
/// assert_eq!(tuning.len(), 1);
/// # }
/// # Ok::<(), bamako::Error>(())
/// ```
#[must_use]
pub struct Tuner<'a> {
    context: Context,
    mode: TuningMode,
    budget: Option<Duration>,
    retune: bool,
    file: Option<PathBuf>,
    #[cfg(feature = "kernels")]
    bake: bool,
    progress: Box<dyn FnMut(Progress) + 'a>,
}

/// How far a [`Tuner`] has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The pieces of work that are done.
    pub done: usize,
    /// The pieces of work in all.
    pub total: usize,
    /// What comes next: a layer's or kernel's key, or `compiling`. It is empty at the end.
    pub task: &'a str,
}

/// What a [`Tuner`] chose for one layer or kernel.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tuned {
    /// The choice.
    pub choice: Choice,
    /// Its typical time on the device, if it was measured now.
    pub time: Option<Duration>,
    /// That of the untuned choice.
    pub untuned_time: Option<Duration>,
    /// The variants that did not build or gave a wrong answer, each with the reason.
    pub rejected: Vec<(Variant, String)>,
}

impl From<Choice> for Tuned {
    fn from(choice: Choice) -> Self {
        Self { choice, ..Self::default() }
    }
}

impl<'a> Tuner<'a> {
    /// A tuner with no time budget. In the mode `None` it only looks choices up.
    pub fn new(context: &Context, mode: TuningMode) -> Self {
        Self {
            context: context.clone(),
            mode,
            budget: None,
            retune: false,
            file: None,
            #[cfg(feature = "kernels")]
            bake: true,
            progress: Box::new(|_| {}),
        }
    }

    /// Limits each call to about this long; a compile or a launch that has begun is finished. What was not reached
    /// keeps its untuned choice and is not recorded, so a later call goes on from there.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Measures even what the [`Tuning`] has an entry for.
    pub fn retune(self, retune: bool) -> Self {
        Self { retune, ..self }
    }

    /// Adds each choice to this tuning file as soon as it is made, as [`Tuning::save`] does. A search that a kill or a
    /// power cut ends can then go on from the file. A failure to write it ends the search.
    pub fn save_to(self, file: impl Into<PathBuf>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    /// Whether to try kernels with the shapes compiled in, as it does by default from `Normal` on. They are often
    /// faster, but each is a program of its own to build or load.
    #[cfg(feature = "kernels")]
    pub fn bake(self, bake: bool) -> Self {
        Self { bake, ..self }
    }

    /// Calls `progress` before each piece of work, and at the end.
    pub fn progress(self, progress: impl FnMut(Progress) + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// The context that it measures on.
    #[doc(hidden)] // For `bamako-model`.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// How hard it searches.
    #[doc(hidden)] // For `bamako-model`.
    pub fn mode(&self) -> TuningMode {
        self.mode
    }

    /// Adds a choice to `tuning`, and to the tuner's file if it has one.
    #[doc(hidden)] // For `bamako-model`.
    pub fn record(&self, tuning: &mut Tuning, key: &str, choice: Choice) -> Result<()> {
        tuning.insert(self.context.device(), key, choice);
        let Some(file) = &self.file else { return Ok(()) };
        let mut entry = Tuning::default();
        entry.insert(self.context.device(), key, choice);
        entry.save(file).map(drop)
    }

    /// Whether `key` is to be measured.
    fn wants(&self, tuning: &Tuning, key: &str) -> bool {
        self.mode != TuningMode::None && (self.retune || tuning.get_exact(self.context.device(), key).is_none())
    }

    fn report(&mut self, done: usize, total: usize, task: &str) {
        (self.progress)(Progress { done, total, task });
    }
}

impl fmt::Debug for Tuner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner").field("mode", &self.mode).field("budget", &self.budget).finish_non_exhaustive()
    }
}
