//! The search: probe every variant, try the promising ones in every work-group, and halve the field until one is left.

use std::time::Duration;

use bamako_core::{Capabilities, Choice, TuningMode, Variant};

use super::{
    Tuned,
    contender::Contender,
    judge::Judge,
    stopwatch::{Candidate, Deadline, Stopwatch, is_refusal},
};
use crate::Result;

/// Work-groups in which each variant is probed, besides its default.
const PROBES: usize = 10;

pub(super) struct Race<'a, 'p> {
    pub mode: TuningMode,
    pub stopwatch: &'a Stopwatch,
    pub judge: &'a Judge,
    /// The first is the untuned variant.
    pub contenders: &'a mut [Contender<'p>],
    pub deadline: Deadline,
}

impl Race<'_, '_> {
    /// The winner, and the variants that were timed, the fastest first.
    pub fn run(&mut self) -> Result<(Tuned, Vec<Variant>)> {
        let mut tuned = Tuned::from(Choice::from(self.contenders[0].variant));
        let mut field = Vec::new();
        let vetting = self.deadline.share(0.3);
        for index in (0..self.contenders.len()).take_while(|&index| index == 0 || !vetting.has_passed()) {
            let candidate = Candidate::new(index, self.contenders[index].variant.into());
            match if index == 0 { None } else { self.fault(&candidate)? } {
                Some(reason) => tuned.rejected.push((candidate.choice.variant, reason)),
                None => field.push(candidate),
            }
        }
        self.explore(&mut field)?;
        let mut ranking = self.halve(field)?;
        self.try_batch_modifiers(&mut ranking)?;
        for candidate in ranking.iter().take(4) {
            match self.fault(candidate)? {
                Some(reason) => tuned.rejected.push((candidate.choice.variant, reason)),
                None => {
                    self.duel(candidate, &mut tuned)?;
                    break;
                }
            }
        }
        Ok((tuned, best_of_each(&ranking).iter().map(|candidate| candidate.choice.variant).collect()))
    }

    /// Why a candidate cannot be used, if it cannot.
    fn fault(&mut self, candidate: &Candidate) -> Result<Option<String>> {
        match self.judge.accepts(&mut self.contenders[candidate.contender], &candidate.choice) {
            Err(error) if is_refusal(&error) => Ok(Some(error.to_string())),
            right => {
                Ok((!right?).then(|| format!("the answer of `{}` differs from the untuned one", candidate.choice)))
            }
        }
    }

    /// Adds work-groups to a field of variants, and times everything once.
    fn explore(&mut self, field: &mut Vec<Candidate>) -> Result<()> {
        let in_groups = |race: &Self, index: usize, mode| {
            let contender = &race.contenders[index];
            let mut choice = Choice::from(contender.variant);
            contender.work_groups(mode).into_iter().map(move |group| {
                choice.work_group = Some(group);
                Candidate::new(index, choice)
            })
        };
        for index in field.iter().map(|candidate| candidate.contender).collect::<Vec<_>>() {
            let groups = in_groups(self, index, TuningMode::Rapid);
            let stride = groups.len().div_ceil(PROBES).max(1);
            field.extend(groups.skip(stride / 2).step_by(stride));
        }
        self.measure(field, 1, 0.35)?;
        field.sort_by_key(Candidate::typical);

        let promising = match self.mode {
            TuningMode::Exhaustive => usize::MAX,
            TuningMode::Normal => 8,
            _ => 3,
        };
        let mut more = Vec::new();
        for best in best_of_each(field).iter().take(promising) {
            let is_new = |new: &Candidate| field.iter().all(|known| known.choice != new.choice);
            more.extend(in_groups(self, best.contender, self.mode).filter(is_new));
        }
        self.measure(&mut more, 1, 0.5)?;
        field.append(&mut more);
        Ok(())
    }

    /// Drops the slower half again and again, and spends more on those that stay. Returns all, the last to go first.
    fn halve(&mut self, mut field: Vec<Candidate>) -> Result<Vec<Candidate>> {
        field.retain(|candidate| candidate.typical() != u64::MAX);
        let mut left = field.len();
        while left > 1 {
            field[..left].sort_by_key(Candidate::typical);
            let hopeful =
                field[..left].partition_point(|other| other.typical() <= field[0].typical().saturating_mul(2));
            left = if left <= 2 { 1 } else { left.div_ceil(2).min(hopeful) };
            if left > 1 {
                self.measure(&mut field[..left], (32 / left).clamp(1, 8), 0.3)?;
            }
        }
        Ok(field)
    }

    fn try_batch_modifiers(&mut self, ranking: &mut [Candidate]) -> Result<()> {
        let offered = self.stopwatch.queue.context.device.info().has(Capabilities::BATCH_MODIFIER);
        let Some(best) = ranking.first_mut().filter(|_| offered) else { return Ok(()) };
        let modified = |modifier| {
            let mut choice = best.choice;
            choice.batch_modifier = modifier;
            Candidate::new(best.contender, choice)
        };
        let mut field: Vec<_> = self.mode.batch_modifiers().filter(|&modifier| modifier != 0).map(modified).collect();
        self.measure(&mut field, 4, 0.3)?;
        if let Some(challenger) = self.halve(field)?.first() {
            let (_, challenger) = self.compare(best, challenger, 0.5)?;
            *best = challenger.unwrap_or_else(|| best.clone());
        }
        Ok(())
    }

    /// Lets `winner` replace the untuned choice if it is clearly faster.
    fn duel(&mut self, winner: &Candidate, tuned: &mut Tuned) -> Result<()> {
        let time = |candidate: &Candidate| {
            Some(candidate.typical()).filter(|&time| time != u64::MAX).map(Duration::from_nanos)
        };
        let (untuned, faster) = match winner.choice == tuned.choice {
            true => (winner.clone(), None),
            false => self.compare(&Candidate::new(0, tuned.choice), winner, 1.0)?,
        };
        tuned.untuned_time = time(&untuned);
        (tuned.choice, tuned.time) =
            faster.map_or((tuned.choice, tuned.untuned_time), |faster| (faster.choice, time(&faster)));
        Ok(())
    }

    /// Times two candidates afresh, since a winner's own times are the lucky ones. Returns the holder, and the
    /// challenger if it is 1% faster by three standard deviations of the Mann-Whitney statistic.
    fn compare(
        &mut self,
        holder: &Candidate,
        challenger: &Candidate,
        share: f64,
    ) -> Result<(Candidate, Option<Candidate>)> {
        let mut pair = [holder, challenger].map(|candidate| Candidate::new(candidate.contender, candidate.choice));
        let (deadline, mut is_faster) = (self.deadline.share(share), false);
        for _ in 0..4 {
            self.stopwatch.measure(self.contenders, &mut pair, 10, deadline)?;
            let [old, new] = [&pair[0].times, &pair[1].times];
            let wins: usize = old.iter().map(|&old| new.partition_point(|&new| new + new / 100 < old)).sum();
            let pairs = (old.len() * new.len()) as f64;
            is_faster = wins as f64 > pairs / 2.0 + 3.0 * (pairs * (old.len() + new.len() + 1) as f64 / 12.0).sqrt();
            if is_faster {
                break;
            }
        }
        let [holder, challenger] = pair;
        Ok((holder, is_faster.then_some(challenger)))
    }

    /// Measures for at most this share of the time that is left.
    fn measure(&mut self, candidates: &mut [Candidate], repeats: usize, share: f64) -> Result<()> {
        self.stopwatch.measure(self.contenders, candidates, repeats, self.deadline.share(share))
    }
}

/// The first candidate of each contender.
fn best_of_each(ranking: &[Candidate]) -> Vec<&Candidate> {
    let mut best = Vec::<&Candidate>::new();
    for candidate in ranking {
        if best.iter().all(|other| other.contender != candidate.contender) {
            best.push(candidate);
        }
    }
    best
}
