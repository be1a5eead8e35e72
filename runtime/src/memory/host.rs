//! The host's turn at a buffer.
//!
//! The host must wait for the queued work that conflicts with it. If it held a claim meanwhile, another thread's
//! `submit` would block for as long as the device takes. So it claims the buffer only to see what there is to wait for,
//! lets go, waits, and claims it again. If more such work was queued in between, it starts over. A buffer that is never
//! idle would starve it, so after a few rounds it keeps the claim.
//!
//! Mapping and unmapping go through a queue of their own, so that they never stand behind unrelated launches.

use std::ops::{Deref, DerefMut};

use bamako_core::heapless;

use super::hazards::{Access, MAX_READERS, PATIENCE, State, Tracked};
use crate::{
    Error, Event, Result,
    driver::{MapMode, Mapped, Queue},
    queued::QueuedWork,
};

/// A buffer's bytes on the host. No work that conflicts is queued, and none can be.
pub(crate) struct HostView<'a> {
    /// It is dropped before the turn, whose end unmaps the buffer.
    mapped: Mapped<'a>,
    turn: HostTurn<'a>,
}

/// Keeps other threads from mapping the buffer.
struct HostTurn<'a> {
    buffer: &'a Tracked,
    access: Access,
    has_claim: bool,
}

impl Tracked {
    /// Waits for the work on this buffer that conflicts with `mode`, and maps it.
    pub fn map(&self, mode: MapMode) -> Result<HostView<'_>> {
        let turn = self.wait_for_turn(mode)?;
        Ok(HostView { mapped: self.memory().map(mode, self.scheduler.mapping_queue())?, turn })
    }

    /// Waits likewise, and calls `transfer` with the mapping queue. The transfer must be over when it returns.
    pub(super) fn in_host_turn(&self, mode: MapMode, transfer: impl FnOnce(&Queue) -> Result<()>) -> Result<()> {
        let _turn = self.wait_for_turn(mode)?;
        transfer(self.scheduler.mapping_queue())
    }

    /// Whether the host could write it without waiting for the device. Work whose end is not known counts as running.
    pub fn is_idle(&self) -> bool {
        let is_over = |work: &mut QueuedWork| {
            work.is_on(self.scheduler.mapping_queue())
                || work.event.as_ref().is_some_and(|end| end.is_complete() == Ok(true))
        };
        !self.is_exposed() && self.lock().conflicts(Access::Write).all(is_over)
    }

    fn wait_for_turn(&self, mode: MapMode) -> Result<HostTurn<'_>> {
        let mut turn = HostTurn::take(self, if mode == MapMode::Read { Access::Read } else { Access::Write })?;
        self.foreign_work().map_or(Ok(()), |mut work| work.end()?.wait())?;
        turn.claim_when_idle().map(|()| turn)
    }

    /// Maps it for the application, which may keep it for as long as it likes. So nobody may wait for it.
    pub(super) fn lend(&self) -> Result<HostView<'_>> {
        let view = self.map(MapMode::Update)?;
        let mut state = self.lock();
        state.is_lent = true;
        self.wake(&state);
        Ok(view)
    }

    /// Enqueues the end of a mapping whose view is gone, if there is one. After a failure the buffer's next user tries
    /// again.
    #[inline]
    pub(super) fn finish_unmap(&self, state: &mut State) -> Result<()> {
        let Some(access) = state.left_mapped else { return Ok(()) };
        let queue = self.scheduler.mapping_queue();
        let event = self.memory().unmap(queue)?;
        state.left_mapped = None;
        if event.is_none() {
            return Ok(());
        }
        let unmap = Some(QueuedWork { queue: queue.clone(), event });
        *if access == Access::Write { &mut state.write } else { &mut state.host_read } = unmap;
        queue.flush()
    }
}

impl<'a> HostTurn<'a> {
    fn take(buffer: &'a Tracked, access: Access) -> Result<Self> {
        let mut state = buffer.lock();
        while state.has_host_user && !state.is_lent {
            state = buffer.sleep(state);
        }
        if state.is_lent {
            return Err(Error::Mapped);
        }
        state.has_host_user = true;
        Ok(Self { buffer, access, has_claim: false })
    }

    fn claim_when_idle(&mut self) -> Result<()> {
        let (buffer, access) = (self.buffer, self.access);
        let conflicts_made =
            |state: &State| if access == Access::Write { state.claims_made } else { state.writes_made };
        let mut waited_for = None;
        for round in 0.. {
            let mut state = buffer.acquire(access)?;
            self.has_claim = true;
            if waited_for == Some(conflicts_made(&state)) {
                break;
            }
            waited_for = Some(conflicts_made(&state));
            buffer.finish_unmap(&mut state)?;
            // The mapping queue keeps its own work in order.
            let elsewhere = state.conflicts(access).filter(|work| !work.is_on(buffer.scheduler.mapping_queue()));
            let ends: heapless::Vec<Event, MAX_READERS> = elsewhere.map(QueuedWork::end).collect::<Result<_>>()?;
            let keeps_claim = ends.is_empty() || round >= PATIENCE;
            if !keeps_claim {
                buffer.give_back(&mut state, access);
                self.has_claim = false;
            }
            drop(state);
            ends.iter().try_for_each(Event::wait)?;
            if keeps_claim {
                break;
            }
        }
        buffer.lock().forget_work_before(access, buffer.scheduler.mapping_queue());
        Ok(())
    }

    /// Unmaps the buffer, and lets others at it.
    fn end(&mut self) -> Result<()> {
        let (buffer, mut state) = (self.buffer, self.buffer.lock());
        (state.has_host_user, state.is_lent) = (false, false);
        buffer.wake(&state);
        if !self.has_claim {
            return Ok(());
        }
        state.left_mapped.get_or_insert(self.access);
        let unmapped = buffer.finish_unmap(&mut state);
        buffer.give_back(&mut state, self.access);
        drop(state);
        unmapped?;
        // Neither the application's own work on its queue, nor another user of its dma-buf, can wait for our event.
        let has_other_users = buffer.is_exposed() || self.access == Access::Write && buffer.memory().maps_a_shadow();
        if has_other_users { buffer.scheduler.mapping_queue().marker()?.wait() } else { Ok(()) }
    }
}

impl Drop for HostTurn<'_> {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

impl HostView<'_> {
    /// Hands the memory back to the device. Dropping does the same, but cannot report a failure.
    pub fn unmap(self) -> Result<()> {
        let Self { mapped, turn } = self;
        drop(mapped);
        std::mem::ManuallyDrop::new(turn).end()
    }
}

impl Deref for HostView<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.mapped
    }
}

impl DerefMut for HostView<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.mapped
    }
}
