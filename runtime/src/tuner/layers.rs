//! Tuning operators, in two rounds. In the first, all variants take their shapes as arguments, which needs few
//! programs. In the second, the best of them are tried again in forms that need a program for each layer.

use std::time::Duration;

use bamako_core::{Capabilities, Choice, Features, TuningMode, Variant, plan::Program};
use bamako_kernels::Layer;

use super::{
    Tuned, Tuner, Tuning,
    answer::AnswerCheck,
    prepared::PreparedVariant,
    search::Search,
    tensors::TrialTensors,
    timer::{Candidate, Deadline, Timer, is_refusal},
};
use crate::{Error, Result, driver::Trust, launch_list::SingleLayer, pipeline::Pipeline, sync::parallel_map};

/// Packed weights that may be in the making at one time.
const PACKING_BYTES: usize = 128 << 20;

/// Compiling takes most of the time, so a rapid search keeps to the most promising variants, and bakes none.
const RAPID_VARIANTS: usize = 6;

/// One distinct layer, and how far its tuning has come.
struct LayerProgress<'a> {
    layer: &'a Layer<'a>,
    key: String,
    /// The variants for the next round, the untuned one first.
    variants: Vec<OutlinedVariant>,
    tuned: Option<Tuned>,
    /// Whether the caller has the last word on its choice, which must not be saved before that.
    is_provisional: bool,
}

/// A variant with its launches, before any weights are packed for it.
struct OutlinedVariant {
    variant: Variant,
    outline: SingleLayer,
}

impl Tuner<'_> {
    /// Chooses for each layer: from `tuning` if it has the layer's key, and otherwise by measuring, which adds to it.
    /// Layers with the same key are measured once.
    pub fn tune_layers(&mut self, layers: &[Layer], tuning: &mut Tuning) -> Result<Vec<Tuned>> {
        self.tune_layers_provisionally(layers, layers.len(), tuning)
    }

    /// The same, but the choices for the layers from `first_provisional` on are only returned. The caller
    /// [records](Self::record) them.
    #[doc(hidden)] // For `bamako-model`.
    pub fn tune_layers_provisionally(
        &mut self,
        layers: &[Layer],
        first_provisional: usize,
        tuning: &mut Tuning,
    ) -> Result<Vec<Tuned>> {
        let (device, deadline) = (self.context.device().clone(), Deadline::after(self.budget));
        let mut distinct = Vec::<LayerProgress>::new();
        for (index, layer) in layers.iter().enumerate() {
            let key = layer.key().to_string();
            if self.wants(tuning, &key) && distinct.iter().all(|known| known.key != key) {
                let mut offered = layer.variants(&device);
                offered.truncate(if self.mode == TuningMode::Rapid { RAPID_VARIANTS } else { usize::MAX });
                let variants = self.outline(layer, &offered)?;
                if !variants.is_empty() {
                    let is_provisional = index >= first_provisional;
                    distinct.push(LayerProgress { layer, key, variants, tuned: None, is_provisional });
                }
            }
        }
        // If time runs out, the layers that matter most have had theirs.
        distinct.sort_by_key(|progress| std::cmp::Reverse(progress.layer.operations()));
        if !distinct.is_empty() {
            self.search_all(&mut distinct, deadline, tuning)?;
        }
        let result = |layer: &Layer| {
            let key = layer.key().to_string();
            let untuned = || layer.variants(&device).first().copied().unwrap_or_default().into();
            let measured = distinct.iter().find(|known| known.key == key).and_then(|known| known.tuned.clone());
            measured.unwrap_or_else(|| tuning.get(&device, &key).unwrap_or_else(untuned).into())
        };
        Ok(layers.iter().map(result).collect())
    }

    /// The typical time of a layer under one choice, from the start of its first launch to the end of its last. It runs
    /// on memory of its own.
    pub fn time_layer(&self, layer: &Layer, choice: Option<&Choice>) -> Result<Duration> {
        let lowered = SingleLayer::new(layer, self.context.device(), choice)?;
        let mut pipeline = TrialTensors::new(&self.context, layer)?.pipeline(&lowered)?;
        let variants = &mut [PreparedVariant::new(Variant::default(), &mut pipeline)];
        // Lowering has applied the work-groups already.
        let candidates = &mut [Candidate::new(0, choice.copied().unwrap_or_default().with_work_groups(&[]))];
        let timer = Timer::new(&self.context)?;
        variants[0].enqueue(&timer.queue, &candidates[0].choice)?;
        timer.measure(variants, candidates, 16, Deadline::after(None))?;
        Ok(Duration::from_nanos(candidates[0].typical()))
    }

    fn search_all(&mut self, layers: &mut [LayerProgress], deadline: Deadline, tuning: &mut Tuning) -> Result<()> {
        let timer = Timer::new(&self.context)?;
        let (count, total) = (layers.len(), 2 * (layers.len() + 1));
        for round in 0..2 {
            let deadline = deadline.share(if round == 0 && !self.specialisations().is_empty() { 0.7 } else { 1.0 });
            self.report(round * (count + 1), total, "compiling");
            // Compiling for all layers at once keeps every core busy, and lets a budget share out what time is left.
            // But it can take minutes, in which nothing would be saved.
            let compiles_per_layer = round == 0 && self.file.is_some() && self.budget.is_none();
            if !compiles_per_layer {
                self.compile(layers, deadline.share(0.5));
            }
            for (index, progress) in layers.iter_mut().enumerate() {
                self.report(round * (count + 1) + 1 + index, total, &progress.key);
                if compiles_per_layer {
                    self.compile(std::slice::from_ref(progress), deadline);
                }
                if !progress.variants.is_empty() && !deadline.has_passed() {
                    // A layer may take up to twice its even share, since most need less.
                    let ranking = self.search(progress, &timer, deadline.share(2.0 / (count - index + 1) as f64))?;
                    if let Some(tuned) = progress.tuned.as_ref().filter(|_| !progress.is_provisional) {
                        self.record(tuning, &progress.key, tuned.choice)?;
                    }
                    progress.variants = if round == 0 { self.second_round(progress, &ranking)? } else { Vec::new() };
                }
            }
        }
        self.report(total, total, "");
        Ok(())
    }

    /// The distinct lowerings among `variants`; none if the first is not made of launches.
    fn outline(&self, layer: &Layer, variants: &[Variant]) -> Result<Vec<OutlinedVariant>> {
        let mut distinct = Vec::<OutlinedVariant>::new();
        for &variant in variants {
            let lowered = SingleLayer::outline(layer, self.context.device(), Some(&variant.into()));
            let outline = match lowered {
                Ok(outline) if outline.is_all_launches() => outline,
                _ if !distinct.is_empty() => continue,
                _ => return lowered.map(|_| distinct),
            };
            if !distinct.iter().any(|known| known.outline.has_the_steps_of(&outline)) {
                distinct.push(OutlinedVariant { variant, outline });
            }
        }
        Ok(distinct)
    }

    fn specialisations(&self) -> Vec<Features> {
        let mut offered = Features::empty();
        offered.set(Features::BAKED, self.bake && self.mode != TuningMode::Rapid);
        offered.set(Features::REGISTERS, self.context.device().has(Capabilities::REGISTER_ALLOCATION));
        let all = [Features::BAKED, Features::REGISTERS, Features::BAKED | Features::REGISTERS];
        all.into_iter().filter(|&features| offered.contains(features)).collect()
    }

    /// The variants for the second round, or none if it would have nothing new.
    fn second_round(&self, progress: &LayerProgress, ranking: &[Variant]) -> Result<Vec<OutlinedVariant>> {
        let count = match self.mode {
            TuningMode::Exhaustive => 10,
            TuningMode::Normal => 4,
            _ => 1,
        };
        let best = &ranking[..ranking.len().min(count)];
        let mut variants = [&[progress.variants[0].variant], best].concat();
        for features in self.specialisations() {
            variants.extend(best.iter().map(|variant| variant.with(features)));
        }
        let outlined = self.outline(progress.layer, &variants)?;
        let is_new = |new: &OutlinedVariant| progress.variants.iter().all(|old| old.variant != new.variant);
        Ok(if outlined.iter().any(is_new) { outlined } else { Vec::new() })
    }

    /// Builds the variants' programs on all cores. A failure shows again when its variant is set up.
    fn compile(&self, layers: &[LayerProgress], deadline: Deadline) {
        let mut wanted = Vec::<(Program, Vec<&str>, Trust)>::new();
        for OutlinedVariant { outline, .. } in layers.iter().flat_map(|progress| &progress.variants) {
            for (program, entry) in outline.launches() {
                match wanted.iter_mut().find(|(known, ..)| *known == program) {
                    Some((_, entries, _)) if entries.contains(&entry) => {}
                    Some((_, entries, _)) => entries.push(entry),
                    None => wanted.push((program, vec![entry], outline.trust)),
                }
            }
        }
        let programs = self.context.programs();
        parallel_map(&wanted, |(program, entries, trust)| {
            deadline.has_passed() || programs.kernels(program, entries, false, *trust).is_ok()
        });
    }

    /// Searches among a layer's variants, and returns them from the fastest.
    fn search(&self, progress: &mut LayerProgress, timer: &Timer, deadline: Deadline) -> Result<Vec<Variant>> {
        let mut tensors = TrialTensors::new(&self.context, progress.layer)?;
        let mut rejected = Vec::new();
        let mut pipelines = self.set_up(progress, &mut tensors, &mut rejected, deadline.share(0.5))?;
        let mut variants: Vec<_> =
            pipelines.iter_mut().map(|(variant, pipeline)| PreparedVariant::new(*variant, pipeline)).collect();
        let answer = AnswerCheck::new(&timer.queue, tensors.checked(), &mut variants[0])?;
        let (mut tuned, ranking) =
            Search { mode: self.mode, timer, answer: &answer, variants: &mut variants, deadline }.run()?;

        // A second round that was cut short may have missed the winner of the first.
        let gain = |tuned: &Tuned| Some(tuned.untuned_time?.div_duration_f64(tuned.time?));
        rejected.append(&mut tuned.rejected);
        if let Some(mut earlier) = progress.tuned.take() {
            rejected.append(&mut earlier.rejected);
            tuned = if self.budget.is_some() && gain(&tuned) < gain(&earlier) { earlier } else { tuned };
        }
        progress.tuned = tuned.time.is_some().then_some(Tuned { rejected, ..tuned });
        Ok(ranking)
    }

    /// Packs the weights and makes the pipeline of the untuned variant, and of as many others as there is time for.
    fn set_up(
        &self,
        progress: &LayerProgress,
        tensors: &mut TrialTensors,
        rejected: &mut Vec<(Variant, String)>,
        deadline: Deadline,
    ) -> Result<Vec<(Variant, Pipeline)>> {
        let (layer, device) = (progress.layer, self.context.device());
        let packed_together = PACKING_BYTES / progress.variants[0].outline.constant_bytes().max(1);
        let mut pipelines = Vec::new();
        for batch in progress.variants.chunks(packed_together.max(1)) {
            let packed =
                parallel_map(batch, |outlined| SingleLayer::new(layer, device, Some(&outlined.variant.into())));
            for (&OutlinedVariant { variant, .. }, lowered) in batch.iter().zip(packed) {
                let is_optional = !pipelines.is_empty();
                if is_optional && deadline.has_passed() {
                    return Ok(pipelines);
                }
                match lowered.and_then(|lowered| tensors.pipeline(&lowered)) {
                    Err(error) if is_optional && (is_refusal(&error) || matches!(error, Error::Operator(_))) => {
                        rejected.push((variant, error.to_string()));
                    }
                    pipeline => pipelines.push((variant, pipeline?)),
                }
            }
        }
        Ok(pipelines)
    }
}
