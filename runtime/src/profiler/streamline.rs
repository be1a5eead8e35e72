//! Annotations for Arm Streamline, in version 5 of the protocol that its daemon, `gatord`, listens for.

#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::{
    collections::HashMap,
    ffi::{c_int, c_long},
    io::Write,
    os::unix::net::{SocketAddr, UnixStream},
    process,
};

use super::{Profiler, Report};
use crate::{Error, Result};

const SOCKET: &str = "streamline-annotate";
const HANDSHAKE: &[u8] = b"ANNOTATE 5\n";
/// Starts a channel's text, or with no text ends it.
const TEXT: u8 = 1;
const CHANNEL_NAME: u8 = 3;
const DEVICE_CHANNEL: u32 = 0;
/// Each thread has a channel for each depth of nesting up to this.
const DEPTHS: u32 = 16;

impl Profiler {
    /// Sends the events so far to a running Streamline capture on this machine, and clears them.
    pub fn send_to_streamline(&self) -> Result<()> {
        let socket = SocketAddr::from_abstract_name(SOCKET).and_then(|address| UnixStream::connect_addr(&address));
        let sent = socket.and_then(|mut socket| socket.write_all(&self.streamline_annotations()));
        sent.map(|()| self.clear()).map_err(|error| Error::io("gatord's socket @streamline-annotate", &error))
    }

    /// What [`send_to_streamline`](Self::send_to_streamline) sends, for a daemon that is reached some other way.
    pub fn streamline_annotations(&self) -> Vec<u8> {
        let origin = streamline_clock().saturating_sub(self.now());
        let process = process::id().to_le_bytes();
        // The process's id stands for its main thread's too.
        let mut bytes = [HANDSHAKE, &process, &process, &[0]].concat();
        message(&mut bytes, CHANNEL_NAME, &[origin, DEVICE_CHANNEL.into(), 0], "Bamako: device");
        for (time, channel, text) in changes(&self.report()) {
            message(&mut bytes, TEXT, &[origin + time, channel.into()], text);
        }
        bytes
    }
}

/// When each channel's text changes, in order.
fn changes(report: &Report) -> Vec<(u64, u32, &str)> {
    let (mut depths, mut changes, mut device_free) = (HashMap::new(), Vec::new(), 0);
    for event in report.events() {
        let depth = event.parent.and_then(|parent| depths.get(&parent)).map_or(0, |depth| (DEPTHS - 1).min(depth + 1));
        depths.insert(event.id, depth);
        let channel = event.thread.wrapping_mul(DEPTHS) + depth;
        changes.extend([(event.host.start, channel, &*event.label.name), (event.host.end, channel, "")]);
        if let Some(span) = &event.device {
            let start = span.start.max(device_free);
            device_free = start.saturating_add(event.nanoseconds());
            changes.extend([(start, DEVICE_CHANNEL, &*event.label.name), (device_free, DEVICE_CHANNEL, "")]);
        }
    }
    changes.sort_by_key(|&(time, ..)| time);
    changes
}

/// A kind, the body's length, and the body: numbers in signed LEB128, then text.
fn message(bytes: &mut Vec<u8>, kind: u8, numbers: &[u64], text: &str) {
    let mut body = Vec::new();
    for mut number in numbers.iter().copied() {
        while number >= 0x40 {
            body.push(number as u8 | 0x80);
            number >>= 7;
        }
        body.push(number as u8);
    }
    body.extend(text.bytes());
    bytes.push(kind);
    bytes.extend((body.len() as u32).to_le_bytes().into_iter().chain(body));
}

/// `CLOCK_MONOTONIC_RAW`, in nanoseconds.
fn streamline_clock() -> u64 {
    #[expect(unsafe_code)]
    unsafe extern "C" {
        // This symbol's `timespec` is two longs, and it writes nothing else.
        safe fn clock_gettime(clock: c_int, time: &mut [c_long; 2]) -> c_int;
    }
    const CLOCK_MONOTONIC_RAW: c_int = 4;
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC_RAW, &mut time);
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

#[test]
fn numbers_are_signed_leb128() {
    let mut bytes = Vec::new();
    message(&mut bytes, TEXT, &[63, 64, 300], "a");
    assert_eq!(bytes, [1, 6, 0, 0, 0, 0x3f, 0xc0, 0x00, 0xac, 0x02, b'a']);
}

#[test]
fn nested_scopes_get_channels_of_their_own() {
    let profiler = Profiler::new(8);
    let frame = profiler.scope("frame");
    drop(profiler.scope("layer"));
    drop(frame);
    let report = profiler.report();
    let changes: Vec<_> = changes(&report).iter().map(|&(_, channel, text)| (channel % DEPTHS, text)).collect();
    assert_eq!(changes, [(0, "frame"), (1, "layer"), (1, ""), (0, "")]);
    assert!(profiler.streamline_annotations().starts_with(HANDSHAKE));
}
