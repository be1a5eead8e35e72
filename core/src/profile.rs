//! A tree of timed events in bounded memory. It reads no clock and waits for nothing: instruments supply the times.

use core::ops::{Range, RangeInclusive};

/// Something that took time. Times are in nanoseconds, from an origin that the recorder chooses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<L> {
    /// Its number, counted from 0 in the order of opening.
    pub id: u64,
    /// The event that it is part of.
    pub parent: Option<u64>,
    /// What it is.
    pub label: L,
    /// The thread that opened it.
    pub thread: u32,
    /// When it happened by the wall clock. For a launch, that is the enqueueing.
    pub host: Range<u64>,
    /// When the device worked on it, if that is known.
    pub device: Option<Range<u64>>,
}

impl<L> Event<L> {
    /// How long it took the device, or else the host.
    pub fn nanoseconds(&self) -> u64 {
        let span = self.device.as_ref().unwrap_or(&self.host);
        span.end.saturating_sub(span.start)
    }
}

/// The latest events, as many as its storage has places.
///
/// ```
/// use bamako_core::profile::{Event, Ring};
///
/// let mut ring = Ring::new([const { None::<Event<&str>> }; 2]);
/// let (run, _) = ring.open("run", None, 0, 100);
/// let (layer, _) = ring.open("conv", Some(run), 0, 110);
/// ring.get_mut(layer).unwrap().device = Some(120..170);
/// ring.open("next run", None, 0, 200);
///
/// let kept: Vec<_> = ring.events().map(|event| (event.label, event.nanoseconds())).collect();
/// assert_eq!(kept, [("conv", 50), ("next run", 0)]);
/// ```
#[derive(Clone, Debug)]
#[doc(hidden)] // For the runtime.
pub struct Ring<S> {
    storage: S,
    opened: u64,
}

impl<S> Ring<S> {
    /// A ring in `storage`, a slice or array of `None`.
    pub const fn new(storage: S) -> Self {
        Self { storage, opened: 0 }
    }

    /// How many events have been opened, including those that have been pushed out.
    pub const fn opened(&self) -> u64 {
        self.opened
    }

    /// Adds an event that starts `now`. Returns its number, and the event that it pushed out.
    pub fn open<L>(&mut self, label: L, parent: Option<u64>, thread: u32, now: u64) -> (u64, Option<Event<L>>)
    where
        S: AsMut<[Option<Event<L>>]>,
    {
        let id = self.opened;
        self.opened += 1;
        let event = Event { id, parent, label, thread, host: now..now, device: None };
        (id, self.place(id).and_then(|place| place.replace(event)))
    }

    /// The event with this number, unless it has been pushed out.
    pub fn get_mut<L>(&mut self, id: u64) -> Option<&mut Event<L>>
    where
        S: AsMut<[Option<Event<L>>]>,
    {
        self.place(id)?.as_mut().filter(|event| event.id == id)
    }

    /// The events, oldest first.
    pub fn events<'a, L: 'a>(&'a self) -> impl Iterator<Item = &'a Event<L>>
    where
        S: AsRef<[Option<Event<L>>]>,
    {
        let places = self.storage.as_ref();
        let (newer, older) = places.split_at(self.opened.checked_rem(places.len() as u64).unwrap_or(0) as usize);
        older.iter().chain(newer).flatten()
    }

    fn place<L>(&mut self, id: u64) -> Option<&mut Option<Event<L>>>
    where
        S: AsMut<[Option<Event<L>>]>,
    {
        let places = self.storage.as_mut();
        places.get_mut(id.checked_rem(places.len() as u64)? as usize)
    }
}

/// A summary of durations, in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    count: u64,
    total: u64,
    range: Option<RangeInclusive<u64>>,
}

impl Statistics {
    /// Counts one more.
    pub fn add(&mut self, nanoseconds: u64) {
        let (min, max) = self.range.clone().map_or((nanoseconds, nanoseconds), RangeInclusive::into_inner);
        self.range = Some(min.min(nanoseconds)..=max.max(nanoseconds));
        self.count += 1;
        self.total = self.total.saturating_add(nanoseconds);
    }

    /// How many there are.
    pub const fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub const fn total(&self) -> u64 {
        self.total
    }

    /// The shortest, or 0.
    pub fn min(&self) -> u64 {
        self.range.as_ref().map_or(0, |range| *range.start())
    }

    /// Their mean, or 0.
    pub fn mean(&self) -> u64 {
        self.total.checked_div(self.count).unwrap_or(0)
    }

    /// The longest, or 0.
    pub fn max(&self) -> u64 {
        self.range.as_ref().map_or(0, |range| *range.end())
    }
}
