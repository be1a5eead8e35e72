//! The search for one layer or kernel, by successive halving.
//!
//! 1. Each variant whose answer is right is timed once in a few work-groups.
//! 2. The promising variants are timed once in every work-group. One of several launches is searched a launch at a
//!    time, with the best work-groups so far for the others.
//! 3. The slower half of all candidates is dropped, and the rest are timed again, until one is left.
//! 4. The winner's answer is checked, and it replaces the untuned choice only if it is clearly faster.

use std::time::Duration;

use bamako_core::{Capabilities, Choice, TuningMode, Variant};

use super::{
    Tuned,
    answer::AnswerCheck,
    prepared::PreparedVariant,
    timer::{Candidate, Deadline, Timer, is_refusal},
};
use crate::Result;

/// Work-groups in which each variant is probed, besides its default.
const PROBES: usize = 10;

pub(super) struct Search<'a, 'p> {
    pub mode: TuningMode,
    pub timer: &'a Timer,
    pub answer: &'a AnswerCheck,
    /// The first is the untuned one.
    pub variants: &'a mut [PreparedVariant<'p>],
    pub deadline: Deadline,
}

impl Search<'_, '_> {
    /// The winner, and the variants that were timed, the fastest first.
    pub fn run(&mut self) -> Result<(Tuned, Vec<Variant>)> {
        let mut tuned = Tuned::from(Choice::from(self.variants[0].variant));
        let mut candidates = Vec::new();
        let checking = self.deadline.share(0.3);
        for index in (0..self.variants.len()).take_while(|&index| index == 0 || !checking.has_passed()) {
            let candidate = Candidate::new(index, self.variants[index].variant.into());
            match if index == 0 { None } else { self.fault(&candidate)? } {
                Some(reason) => tuned.rejected.push((candidate.choice.variant, reason)),
                None => candidates.push(candidate),
            }
        }
        self.probe(&mut candidates)?;
        self.widen(&mut candidates)?;
        let mut ranking = self.halve(candidates)?;
        self.try_batch_modifiers(&mut ranking)?;
        for candidate in ranking.iter().take(4) {
            match self.fault(candidate)? {
                Some(reason) => tuned.rejected.push((candidate.choice.variant, reason)),
                None => {
                    self.confirm(candidate, &mut tuned)?;
                    break;
                }
            }
        }
        Ok((tuned, best_of_each(&ranking).iter().map(|candidate| candidate.choice.variant).collect()))
    }

    /// Why a candidate cannot be used, if it cannot.
    fn fault(&mut self, candidate: &Candidate) -> Result<Option<String>> {
        match self.answer.is_given_by(&mut self.variants[candidate.variant], &candidate.choice) {
            Ok(true) => Ok(None),
            Ok(false) => Ok(Some(format!("the answer of `{}` differs from the untuned one", candidate.choice))),
            Err(error) if is_refusal(&error) => Ok(Some(error.to_string())),
            Err(error) => Err(error),
        }
    }

    /// A candidate in each other work-group that `mode` tries for one of its launches.
    fn vary(&self, base: &Candidate, launch: usize, mode: TuningMode) -> Vec<Candidate> {
        let choices = self.variants[base.variant].vary(base.choice, launch, mode);
        choices.into_iter().map(|choice| Candidate::new(base.variant, choice)).collect()
    }

    /// Adds a few work-groups for each variant's largest launch, times everything once, and sorts it.
    fn probe(&mut self, candidates: &mut Vec<Candidate>) -> Result<()> {
        for base in candidates.clone() {
            let varied = self.vary(&base, self.variants[base.variant].largest_launch(), TuningMode::Rapid);
            let stride = varied.len().div_ceil(PROBES).max(1);
            candidates.extend(varied.into_iter().skip(stride / 2).step_by(stride));
        }
        self.measure(candidates, 1, 0.35)?;
        candidates.sort_by_key(Candidate::typical);
        Ok(())
    }

    /// Adds every work-group for the promising variants, and times those once.
    fn widen(&mut self, candidates: &mut Vec<Candidate>) -> Result<()> {
        let promising = match self.mode {
            TuningMode::Exhaustive => usize::MAX,
            TuningMode::Normal => 8,
            _ => 3,
        };
        let mut more = Vec::new();
        for best in best_of_each(candidates).into_iter().take(promising) {
            let (prepared, mut base) = (&self.variants[best.variant], best.clone());
            let (launches, largest) = (prepared.tunable_launches(), prepared.largest_launch());
            for launch in (0..launches).filter(|&launch| launch != largest) {
                base = self.with_best_group(&base, launch)?;
            }
            more.extend(self.vary(&base, largest, self.mode));
            more.push(base);
        }
        let mut known: Vec<_> = candidates.iter().map(|candidate| candidate.choice).collect();
        more.retain(|new| {
            let is_new = !known.contains(&new.choice);
            known.push(new.choice);
            is_new
        });
        self.measure(&mut more, 1, 0.5)?;
        candidates.append(&mut more);
        Ok(())
    }

    /// `base` with the fastest work-group for one of its launches. It keeps its own unless another is clearly faster.
    fn with_best_group(&mut self, base: &Candidate, launch: usize) -> Result<Candidate> {
        let mut varied = self.vary(base, launch, self.mode);
        self.measure(&mut varied, 1, 0.15)?;
        self.replace_if_faster(base, varied, 0.1)
    }

    /// Drops the slower half again and again, and spends more on those that stay. Returns all, the last to go first.
    fn halve(&mut self, mut candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        candidates.retain(|candidate| candidate.typical() != u64::MAX);
        let mut left = candidates.len();
        while left > 1 {
            candidates[..left].sort_by_key(Candidate::typical);
            let hopeless = candidates[0].typical().saturating_mul(2);
            let hopeful = candidates[..left].partition_point(|other| other.typical() <= hopeless);
            left = if left <= 2 { 1 } else { left.div_ceil(2).min(hopeful) };
            if left > 1 {
                self.measure(&mut candidates[..left], (32 / left).clamp(1, 8), 0.3)?;
            }
        }
        Ok(candidates)
    }

    fn try_batch_modifiers(&mut self, ranking: &mut [Candidate]) -> Result<()> {
        let offered = self.timer.queue.context.device.info().has(Capabilities::BATCH_MODIFIER);
        let Some(best) = ranking.first_mut().filter(|_| offered) else { return Ok(()) };
        let modified = |modifier| {
            let mut choice = best.choice;
            choice.batch_modifier = modifier;
            Candidate::new(best.variant, choice)
        };
        let mut others: Vec<_> = self.mode.batch_modifiers().filter(|&modifier| modifier != 0).map(modified).collect();
        self.measure(&mut others, 4, 0.3)?;
        *best = self.replace_if_faster(best, others, 0.5)?;
        Ok(())
    }

    /// The fastest of `others`, which have been timed, if it is clearly faster than `current`; or else `current`.
    fn replace_if_faster(&mut self, current: &Candidate, others: Vec<Candidate>, share: f64) -> Result<Candidate> {
        let faster = match self.halve(others)?.first() {
            Some(best) => self.compare(current, best, share)?.1,
            None => None,
        };
        Ok(faster.unwrap_or_else(|| current.clone()))
    }

    /// Lets `winner` replace the untuned choice if it is clearly faster.
    fn confirm(&mut self, winner: &Candidate, tuned: &mut Tuned) -> Result<()> {
        let time = |candidate: &Candidate| {
            Some(candidate.typical()).filter(|&time| time != u64::MAX).map(Duration::from_nanos)
        };
        let (untuned, faster) = match winner.choice == tuned.choice {
            true => (winner.clone(), None),
            false => self.compare(&Candidate::new(0, tuned.choice), winner, 1.0)?,
        };
        (tuned.untuned_time, tuned.time) = (time(&untuned), time(&untuned));
        if let Some(faster) = faster {
            (tuned.choice, tuned.time) = (faster.choice, time(&faster));
        }
        Ok(())
    }

    /// Times two candidates afresh, since a winner's own times are the lucky ones. Returns the old one, and the new one
    /// if it is 1% faster by three standard deviations of the Mann-Whitney statistic.
    fn compare(&mut self, old: &Candidate, new: &Candidate, share: f64) -> Result<(Candidate, Option<Candidate>)> {
        let mut pair = [old, new].map(|candidate| Candidate::new(candidate.variant, candidate.choice));
        let (deadline, mut is_faster) = (self.deadline.share(share), false);
        for _ in 0..4 {
            self.timer.measure(self.variants, &mut pair, 10, deadline)?;
            let [old, new] = [&pair[0].times, &pair[1].times];
            let wins: usize = old.iter().map(|&old| new.partition_point(|&new| new + new / 100 < old)).sum();
            let pairs = (old.len() * new.len()) as f64;
            is_faster = wins as f64 > pairs / 2.0 + 3.0 * (pairs * (old.len() + new.len() + 1) as f64 / 12.0).sqrt();
            if is_faster {
                break;
            }
        }
        let [old, new] = pair;
        Ok((old, is_faster.then_some(new)))
    }

    /// Measures for at most this share of the time that is left.
    fn measure(&mut self, candidates: &mut [Candidate], repeats: usize, share: f64) -> Result<()> {
        self.timer.measure(self.variants, candidates, repeats, self.deadline.share(share))
    }
}

/// The first candidate of each variant.
fn best_of_each(ranking: &[Candidate]) -> Vec<&Candidate> {
    let mut best = Vec::<&Candidate>::new();
    for candidate in ranking {
        if best.iter().all(|other| other.variant != candidate.variant) {
            best.push(candidate);
        }
    }
    best
}
