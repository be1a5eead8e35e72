//! Sorting any number of candidates with no allocation.

use core::cmp::Ordering;

use bamako_core::heapless::{BinaryHeap, binary_heap::Max};

/// The candidates that one pass sorts. Suppression seldom needs a second.
const BATCH: usize = 512;

/// One anchor's score for one class. The better of two is the lesser, and ties go as in TFLite.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Candidate {
    pub score: f32,
    pub class: usize,
    pub anchor: usize,
}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then((self.class, self.anchor).cmp(&(other.class, other.anchor)))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate {}

/// Shows the candidates to `wants_more` from the best down, for as long as it returns true.
pub(super) fn best_first<I: Iterator<Item = Candidate>>(
    candidates: impl Fn() -> I,
    wants_more: &mut dyn FnMut(Candidate) -> bool,
) {
    let mut last_shown = None;
    loop {
        let mut best = BinaryHeap::<Candidate, Max, BATCH>::new();
        for candidate in candidates().filter(|&candidate| Some(candidate) > last_shown) {
            if best.push(candidate).is_err() && best.peek() > Some(&candidate) {
                best.pop();
                let _ = best.push(candidate);
            }
        }
        let mut batch = best.into_vec();
        batch.sort_unstable();
        if !batch.iter().all(|&candidate| wants_more(candidate)) || !batch.is_full() {
            return;
        }
        last_shown = batch.last().copied();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_each_candidate_once_and_in_order_across_batches() {
        let count = 3 * BATCH + 5;
        let candidates = || (0..count).map(|anchor| Candidate { score: (anchor * 37 % 11) as f32, class: 0, anchor });
        let (mut shown, mut previous) = (0, None);
        best_first(candidates, &mut |candidate| {
            assert!(Some(candidate) > previous);
            (shown, previous) = (shown + 1, Some(candidate));
            true
        });
        assert_eq!(shown, count);
    }
}
