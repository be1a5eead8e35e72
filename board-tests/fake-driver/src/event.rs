//! Events, markers and barriers.

use crate::codes::*;
use crate::ffi::{Handle, In, Info, Out, status_calls};
use crate::queue::{Command, Ticket};
use crate::state::lock;

type Callback = extern "system" fn(event: Handle, status: i32, user_data: usize);

pub struct Event {
    pub context: Handle,
    pub queue: Handle,
    pub ticket: Ticket,
    /// The start and the end, on a profiling queue.
    pub times: Option<(u64, u64)>,
}

status_calls! {
    fn clEnqueueMarkerWithWaitList(state, queue: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) {
        let command = Command(queue, count, waits, event);
        command.check(&mut state)?;
        command.finish(state, 0)
    }

    fn clEnqueueBarrierWithWaitList(state, queue: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) {
        let command = Command(queue, count, waits, event);
        command.check(&mut state)?;
        command.finish(state, 0)
    }

    fn clWaitForEvents(state, count: u32, events: In<Handle>) {
        state.require(count > 0 && events.given(), INVALID_VALUE, "clWaitForEvents got no event")?;
        let ticket = |&event| Ok(state.events.get(event)?.ticket.clone());
        let tickets = events.list(count as usize).iter().map(ticket).collect::<Result<Vec<_>, i32>>()?;
        drop(state);
        tickets.iter().try_for_each(|ticket| ticket.wait(lock()))
    }

    fn clSetEventCallback(state, event: Handle, _stage: i32, callback: Option<Callback>, user_data: usize) {
        let (ticket, callback) = (state.events.get(event)?.ticket.clone(), callback.ok_or(INVALID_VALUE)?);
        std::thread::spawn(move || callback(event, ticket.watch(lock()), user_data));
        Ok(())
    }

    fn clGetEventInfo(state, handle: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        let event = state.events.get(handle)?;
        let info = match query {
            0x11D0 => Info::size(event.queue),
            0x11D2 => Info::uint(state.events.references(handle)),
            0x11D3 => Info::uint(event.ticket.poll(&state) as u32),
            0x11D4 => Info::size(event.context),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clGetEventProfilingInfo(state, event: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        let event = state.events.get(event)?;
        let (start, end) = event.times.filter(|_| event.ticket.poll(&state) == 0).ok_or(PROFILING_INFO_NOT_AVAILABLE)?;
        let time = match query {
            0x1280 => start - 1000,
            0x1281 => start - 500,
            0x1282 => start,
            0x1283 => end,
            _ => return Err(INVALID_VALUE),
        };
        Info::ulong(time).reply(room, value, size)
    }

    fn clRetainEvent(state, event: Handle) {
        state.events.retain(event)
    }

    fn clReleaseEvent(state, event: Handle) {
        state.events.release(event)
    }
}
