//! Tuning operators. All variants race with their shapes as arguments, which takes few programs. Then the best of them
//! race again in forms that need a program for each layer.

use std::time::Duration;

use bamako_core::{Capabilities, Choice, Features, TuningMode, Variant, WorkGroup, plan::Program};
use bamako_kernels::Layer;

use super::{
    Tuned, Tuner, Tuning,
    contender::Contender,
    judge::Judge,
    race::Race,
    scratch::Scratch,
    stopwatch::{Candidate, Deadline, Stopwatch, is_refusal},
};
use crate::{Error, Result, function::Lowered, sync::parallel_map};

/// Packed weights that may be in the making at one time.
const PACKING_BYTES: usize = 128 << 20;

/// Compiling takes most of the time, so a rapid search keeps to the most promising variants, and bakes none.
const RAPID_VARIANTS: usize = 6;

/// No kernel asks for this by itself, so a launch that is lowered with it takes its work-group from the choice.
const TELLTALE: WorkGroup = WorkGroup([1, 1, 1 << 15]);

/// One distinct layer.
struct Entry<'a> {
    layer: &'a Layer<'a>,
    key: String,
    /// The variants for the next race, the untuned one first.
    field: Vec<Entrant>,
    tuned: Option<Tuned>,
}

struct Entrant {
    variant: Variant,
    outline: Lowered,
}

impl Tuner<'_> {
    /// Chooses for each layer: from `tuning` if it has the layer's key, and otherwise by measuring, which adds to it.
    /// Layers with the same key are measured once.
    pub fn tune_layers(&mut self, layers: &[Layer], tuning: &mut Tuning) -> Result<Vec<Tuned>> {
        let (device, deadline) = (self.context.device().clone(), Deadline::after(self.budget));
        let mut entries = Vec::<Entry>::new();
        for layer in layers {
            let key = layer.key().to_string();
            if self.wants(tuning, &key) && entries.iter().all(|entry| entry.key != key) {
                let mut variants = layer.variants(&device);
                variants.truncate(if self.mode == TuningMode::Rapid { RAPID_VARIANTS } else { usize::MAX });
                let field = self.entrants(layer, &variants)?;
                entries.extend((!field.is_empty()).then_some(Entry { layer, key, field, tuned: None }));
            }
        }
        // If time runs out, the layers that matter most have had theirs.
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.layer.operations()));
        let outcome = if entries.is_empty() { Ok(()) } else { self.race_all(&mut entries, deadline) };
        for entry in &entries {
            entry.tuned.iter().for_each(|tuned| tuning.insert(&device, &entry.key, tuned.choice));
        }
        outcome?;
        let result = |layer: &Layer| {
            let key = layer.key().to_string();
            let untuned = || layer.variants(&device).first().copied().unwrap_or_default().into();
            let measured = entries.iter().find(|entry| entry.key == key).and_then(|entry| entry.tuned.clone());
            measured.unwrap_or_else(|| tuning.get(&device, &key).unwrap_or_else(untuned).into())
        };
        Ok(layers.iter().map(result).collect())
    }

    /// The typical time of a layer's launches under one choice, on scratch memory.
    pub fn time_layer(&self, layer: &Layer, choice: Option<&Choice>) -> Result<Duration> {
        let mut pipeline =
            Scratch::new(&self.context, layer)?.pipeline(Lowered::new(layer, self.context.device(), choice)?)?;
        let contenders = &mut [Contender::new(Variant::default(), &mut pipeline, |_| false)];
        let stopwatch = Stopwatch::new(&self.context)?;
        contenders[0].enqueue(&stopwatch.queue, &Choice::default())?;
        let candidates = &mut [Candidate::new(0, Choice::default())];
        stopwatch.measure(contenders, candidates, 16, Deadline::after(None))?;
        Ok(Duration::from_nanos(candidates[0].typical()))
    }

    fn race_all(&mut self, entries: &mut [Entry], deadline: Deadline) -> Result<()> {
        let stopwatch = Stopwatch::new(&self.context)?;
        let (count, total) = (entries.len(), 2 * (entries.len() + 1));
        for round in 0..2 {
            let deadline = deadline.share(if round == 0 && !self.specialisations().is_empty() { 0.7 } else { 1.0 });
            self.report(round * (count + 1), total, "compiling");
            self.compile(entries, deadline.share(0.5));
            for (index, entry) in entries.iter_mut().enumerate() {
                self.report(round * (count + 1) + 1 + index, total, &entry.key);
                if !entry.field.is_empty() && !deadline.has_passed() {
                    // A layer may take up to twice its even share, since most need less.
                    let ranking = self.race(entry, &stopwatch, deadline.share(2.0 / (count - index + 1) as f64))?;
                    entry.field = if round == 0 { self.finalists(entry, &ranking)? } else { Vec::new() };
                }
            }
        }
        self.report(total, total, "");
        Ok(())
    }

    /// The distinct lowerings among `variants`; none if the first is not made of launches.
    fn entrants(&self, layer: &Layer, variants: &[Variant]) -> Result<Vec<Entrant>> {
        let mut field = Vec::<Entrant>::new();
        for &variant in variants {
            let mut choice = Choice::from(variant);
            choice.work_group = Some(TELLTALE);
            match Lowered::outline(layer, self.context.device(), Some(&choice)) {
                Ok(outline) if !outline.is_all_launches() && field.is_empty() => break,
                Ok(outline)
                    if outline.is_all_launches()
                        && !field.iter().any(|known| known.outline.has_the_steps_of(&outline)) =>
                {
                    field.push(Entrant { variant, outline });
                }
                Err(error) if field.is_empty() => return Err(error),
                _ => {}
            }
        }
        Ok(field)
    }

    fn specialisations(&self) -> Vec<Features> {
        let mut offered = Features::empty();
        offered.set(Features::BAKED, self.bake && self.mode != TuningMode::Rapid);
        offered.set(Features::REGISTERS, self.context.device().has(Capabilities::REGISTER_ALLOCATION));
        let all = [Features::BAKED, Features::REGISTERS, Features::BAKED | Features::REGISTERS];
        all.into_iter().filter(|&features| offered.contains(features)).collect()
    }

    /// The field of the second race, or none if it would have nothing new.
    fn finalists(&self, entry: &Entry, ranking: &[Variant]) -> Result<Vec<Entrant>> {
        let count = match self.mode {
            TuningMode::Exhaustive => 10,
            TuningMode::Normal => 4,
            _ => 1,
        };
        let best = &ranking[..ranking.len().min(count)];
        let mut variants = [&[entry.field[0].variant], best].concat();
        variants.extend(
            self.specialisations().into_iter().flat_map(|features| best.iter().map(move |best| best.with(features))),
        );
        let field = self.entrants(entry.layer, &variants)?;
        let is_new = |entrant: &Entrant| entry.field.iter().all(|old| old.variant != entrant.variant);
        Ok(if field.iter().any(is_new) { field } else { Vec::new() })
    }

    /// Builds the fields' programs on all cores. A failure shows again when its variant is set up.
    fn compile(&self, entries: &[Entry], deadline: Deadline) {
        let mut wanted = Vec::<(Program, Vec<&str>)>::new();
        for (program, kernel) in
            entries.iter().flat_map(|entry| &entry.field).flat_map(|entrant| entrant.outline.launches())
        {
            match wanted.iter_mut().find(|(known, _)| *known == program) {
                Some((_, names)) if names.contains(&&*kernel.entry) => {}
                Some((_, names)) => names.push(&kernel.entry),
                None => wanted.push((program, vec![&kernel.entry])),
            }
        }
        let programs = self.context.programs();
        parallel_map(&wanted, |(program, names)| {
            // SAFETY: there are no binaries.
            deadline.has_passed() || unsafe { programs.kernels(program, names, false) }.is_ok()
        });
    }

    /// Races the entry's field, and returns its variants from the fastest.
    fn race(&self, entry: &mut Entry, stopwatch: &Stopwatch, deadline: Deadline) -> Result<Vec<Variant>> {
        let (layer, device) = (entry.layer, self.context.device());
        let mut scratch = Scratch::new(&self.context, layer)?;
        let (mut pipelines, mut rejected, setting_up) = (Vec::new(), Vec::new(), deadline.share(0.5));
        for entrants in entry.field.chunks((PACKING_BYTES / entry.field[0].outline.constant_bytes.max(1)).max(1)) {
            let packed = parallel_map(entrants, |entrant| Lowered::new(layer, device, Some(&entrant.variant.into())));
            for (entrant, lowered) in entrants.iter().zip(packed) {
                if !pipelines.is_empty() && setting_up.has_passed() {
                    break;
                }
                match lowered.and_then(|lowered| scratch.pipeline(lowered)) {
                    Err(error)
                        if !pipelines.is_empty() && (is_refusal(&error) || matches!(error, Error::Operator(_))) =>
                    {
                        rejected.push((entrant.variant, error.to_string()));
                    }
                    pipeline => pipelines.push((entrant, pipeline?)),
                }
            }
        }
        let mut contenders: Vec<_> = (pipelines.iter_mut())
            .map(|(entrant, pipeline)| {
                let groups: Vec<_> = entrant.outline.launches().map(|(_, kernel)| kernel.outline.work_group).collect();
                Contender::new(entrant.variant, pipeline, |step| groups.get(step) == Some(&Some(TELLTALE)))
            })
            .collect();
        let judge = Judge::new(&stopwatch.queue, scratch.watched(), &mut contenders[0])?;
        let (mut tuned, ranking) =
            Race { mode: self.mode, stopwatch, judge: &judge, contenders: &mut contenders, deadline }.run()?;

        // A second race that was cut short may have missed the winner of the first.
        let gain = |tuned: &Tuned| Some(tuned.untuned_time?.div_duration_f64(tuned.time?));
        rejected.append(&mut tuned.rejected);
        if let Some(mut earlier) = entry.tuned.take() {
            rejected.append(&mut earlier.rejected);
            tuned = if self.budget.is_some() && gain(&tuned) < gain(&earlier) { earlier } else { tuned };
        }
        entry.tuned = tuned.time.is_some().then_some(Tuned { rejected, ..tuned });
        Ok(ranking)
    }
}
