//! Command queues, and when their commands complete.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::codes::*;
use crate::context::Context;
use crate::device::check_device;
use crate::event::Event;
use crate::ffi::{Handle, In, Info, Out, Result, create_calls, status_calls};
use crate::state::{CHANGED, DEVICE, Locked, State, enter};

const PROFILING: u64 = 1 << 1;
const SUBMITTED: i32 = 2;
const QUEUED: i32 = 3;

pub struct Queue {
    pub context: Handle,
    pub printer: Context,
    pub timeline: Arc<Timeline>,
    properties: u64,
    /// When the last command ends, on the device's clock in nanoseconds and on the host's.
    end: (u64, Instant),
    /// The numbers of the launches that were in flight when last looked at.
    launches: VecDeque<u64>,
}

/// How many commands of a queue have reached each stage. Events outlive their queue, so they share it.
/// It changes only under the driver's lock.
#[derive(Default)]
pub struct Timeline {
    enqueued: AtomicU64,
    flushed: AtomicU64,
    completed: AtomicU64,
    error: AtomicI32,
}

/// One command's place in its queue, counted from 1.
#[derive(Clone)]
pub struct Ticket {
    timeline: Arc<Timeline>,
    number: u64,
    ready: Instant,
}

impl Timeline {
    fn flush(&self) {
        self.flushed.store(self.enqueued.load(Relaxed), Relaxed);
        CHANGED.notify_all();
    }
}

impl Ticket {
    pub fn is_complete(&self) -> bool {
        self.timeline.completed.load(Relaxed) >= self.number
    }

    /// The execution status. Asking completes a flushed command whose time has come.
    pub fn poll(&self, state: &State) -> i32 {
        if !self.is_complete() {
            if self.timeline.flushed.load(Relaxed) < self.number {
                return QUEUED;
            }
            if state.settings.stalled || Instant::now() < self.ready {
                return SUBMITTED;
            }
            self.timeline.completed.store(self.number, Relaxed);
            self.timeline.error.store(state.settings.command_error.unwrap_or(0), Relaxed);
        }
        self.timeline.error.load(Relaxed)
    }

    /// Blocks until the command is complete, without flushing it, and gives its status.
    pub fn watch(&self, mut state: Locked) -> i32 {
        while self.poll(&state) > 0 {
            let left = self.ready.checked_duration_since(Instant::now()).unwrap_or(Duration::from_millis(50));
            state = CHANGED.wait_timeout(state, left).expect("not poisoned").0;
        }
        self.poll(&state)
    }

    pub fn wait(&self, state: Locked) -> Result {
        self.timeline.flush();
        if self.watch(state) == 0 { Ok(()) } else { Err(EXEC_STATUS_ERROR) }
    }
}

/// The arguments that every enqueue has: the queue, the length of the wait list, the list, and the event to make.
pub struct Command(pub Handle, pub u32, pub In<Handle>, pub Out<Handle>);

impl Command {
    /// Checks the arguments, and gives the queue's context.
    pub fn check(&self, state: &mut State) -> Result<Handle> {
        let context = state.queues.get(self.0)?.context;
        state.require(self.2.given() == (self.1 > 0), INVALID_VALUE, "a wait list and its length disagree")?;
        for &event in self.2.list(self.1 as usize) {
            if state.events.get(event)?.context != context {
                return Err(INVALID_CONTEXT);
            }
        }
        Ok(context)
    }

    /// Puts the command in its queue. Only a launch has a time.
    pub fn submit(self, state: &mut State, time: Option<Duration>) -> Result<Ticket> {
        let waits = if state.settings.real_time { time.unwrap_or_default() } else { Duration::ZERO };
        let queue = state.queues.get_mut(self.0)?;
        let start = queue.end.0 + 1000;
        queue.end = (start + time.unwrap_or_default().as_nanos() as u64, queue.end.1.max(Instant::now()) + waits);
        let number = queue.timeline.enqueued.fetch_add(1, Relaxed) + 1;
        let ticket = Ticket { timeline: queue.timeline.clone(), number, ready: queue.end.1 };

        let completed = queue.timeline.completed.load(Relaxed);
        queue.launches.drain(..queue.launches.partition_point(|&launch| launch <= completed));
        queue.launches.extend(time.map(|_| number));
        state.stats.most_in_flight = state.stats.most_in_flight.max(queue.launches.len());

        if self.3.wanted() {
            let times = (queue.properties & PROFILING != 0).then_some((start, queue.end.0));
            let event = Event { context: queue.context, queue: self.0, ticket: ticket.clone(), times };
            self.3.set(state.events.add(event));
        }
        Ok(ticket)
    }

    /// Submits a command that is not a launch, and waits for it if `blocking`.
    pub fn finish(self, mut state: Locked, blocking: u32) -> Result {
        let (handle, lost) = (self.0, state.settings.command_error.is_some());
        state.stats.blocking_transfers += u64::from(blocking != 0);
        if blocking != 0 && lost {
            state.queues.get(handle)?.timeline.flush();
            return Err(OUT_OF_RESOURCES);
        }
        let ticket = self.submit(&mut state, None)?;
        if blocking == 0 { Ok(()) } else { ticket.wait(state) }
    }
}

fn create(state: &mut State, context: Handle, device: Handle, list: &[(u64, u64)]) -> Result<Handle> {
    let printer = *state.contexts.get(context)?;
    check_device(state, device)?;
    let mut properties = 0;
    for &(key, value) in list {
        match key {
            0x1093 => properties = value,
            0x1096 if state.has("cl_khr_priority_hints") && matches!(value, 1 | 2 | 4) => {
                state.stats.priorities.push(value);
            }
            0x41E7 if state.has("cl_arm_scheduling_controls") => {}
            _ => state.require(false, INVALID_QUEUE_PROPERTIES, &format!("queue property {key:#x} is not offered"))?,
        }
    }
    let (timeline, end) = (Arc::default(), (1_000_000_000, Instant::now()));
    Ok(state.queues.add(Queue { context, printer, timeline, properties, end, launches: VecDeque::new() }))
}

pub extern "system" fn create_khr(context: Handle, device: Handle, properties: In<u64>, status: Out<i32>) -> Handle {
    let call = "clCreateCommandQueueWithPropertiesKHR";
    let result = enter(call, |mut state| create(&mut state, context, device, &properties.properties()));
    status.set(result.err().unwrap_or(0));
    result.unwrap_or(0)
}

create_calls! {
    fn clCreateCommandQueue(state, context: Handle, device: Handle, properties: u64) {
        create(&mut state, context, device, &[(0x1093, properties)])
    }

    fn clCreateCommandQueueWithProperties(state, context: Handle, device: Handle, properties: In<u64>) {
        let offered = state.is_version_2();
        state.require(offered, INVALID_OPERATION, "clCreateCommandQueueWithProperties needs OpenCL 2.0")?;
        create(&mut state, context, device, &properties.properties())
    }
}

status_calls! {
    fn clRetainCommandQueue(state, queue: Handle) {
        state.queues.retain(queue)
    }

    fn clReleaseCommandQueue(state, queue: Handle) {
        state.queues.get(queue)?.timeline.flush();
        state.queues.release(queue)
    }

    fn clGetCommandQueueInfo(state, handle: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        let queue = state.queues.get(handle)?;
        let info = match query {
            0x1090 => Info::size(queue.context),
            0x1091 => Info::size(DEVICE),
            0x1092 => Info::uint(state.queues.references(handle)),
            0x1093 => Info::ulong(queue.properties),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clFlush(state, queue: Handle) {
        state.queues.get(queue).map(|queue| queue.timeline.flush())
    }

    fn clFinish(state, queue: Handle) {
        let Queue { timeline, end, .. } = state.queues.get(queue)?;
        let last = Ticket { timeline: timeline.clone(), number: timeline.enqueued.load(Relaxed), ready: end.1 };
        last.wait(state).or(Err(OUT_OF_RESOURCES))
    }
}
