//! Seeded damage to each kind of stored file.

use std::panic::catch_unwind;

use fastrand::Rng;

use crate::parsers;

const EVERY_RECORD: &[u8] = include_bytes!("../../../core/tests/fixtures/format-1.plan");
const ROUNDS: usize = 5000;

fn mutate(original: &[u8], parser: fn(&[u8]) -> bool) {
    assert!(parser(original));
    let mut random = Rng::with_seed(3);
    let mut attempt = |_: &usize| {
        let mut bytes = original.to_vec();
        for _ in 0..random.usize(1..=2) {
            let at = random.usize(..bytes.len());
            match random.u8(..8) {
                0 => _ = bytes.remove(at),
                1 => bytes.insert(at, bytes[random.usize(..bytes.len())]),
                2..5 => bytes[at] ^= 1 << random.u8(..8),
                _ => bytes[at] = random.choice(*b"\0\x01\x7f\x80\xff09x=[]#+- \r\n").unwrap(),
            }
        }
        catch_unwind(|| parser(&bytes)).unwrap_or_else(|_| panic!("it panicked on {}", bytes.escape_ascii()))
    };
    let accepted = (0..ROUNDS).filter(&mut attempt).count();
    assert!((ROUNDS / 10..ROUNDS * 9 / 10).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn plans() {
    mutate(EVERY_RECORD, parsers::plan);
}

#[test]
fn cache_entries() {
    mutate(EVERY_RECORD, parsers::cache_entry);
}

#[test]
fn tuning_files() {
    mutate(include_bytes!("../fixtures/format-1.tuning"), parsers::tuning);
}
