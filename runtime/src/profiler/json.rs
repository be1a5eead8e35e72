//! Reports for other programs.

use std::{
    fmt::{self, Write},
    ops::Range,
};

use super::{LayerTimes, Record, Report, report::milliseconds};

/// The track of a trace that shows the device. Threads count from 1.
const DEVICE_TRACK: u32 = 0;

impl Report {
    /// The table as JSON: an object with `version` and `layers`. `docs/profiler.md` lists the keys.
    pub fn to_json(&self) -> String {
        let layers: Vec<_> = self.layers().iter().map(layer_object).collect();
        format!("{{\"version\": 1, \"layers\": [\n{}\n]}}\n", layers.join(",\n"))
    }

    /// The events in Chrome's trace format, which Perfetto opens. The device and each thread have a track.
    pub fn to_chrome_trace(&self) -> String {
        let mut objects = vec![format!(
            r#"{{"ph": "M", "name": "thread_name", "pid": 1, "tid": {DEVICE_TRACK}, "args": {{"name": "device"}}}}"#
        )];
        // The link between the two clocks is good to a few microseconds, and slices of one track must not overlap.
        let mut device_free = 0;
        for event in self.events() {
            objects.push(slice_object(event, event.thread, &event.host));
            if let Some(span) = &event.device {
                let start = span.start.max(device_free);
                device_free = start.saturating_add(event.nanoseconds());
                objects.push(slice_object(event, DEVICE_TRACK, &(start..device_free)));
            }
        }
        format!("{{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n{}\n]}}\n", objects.join(",\n"))
    }
}

fn layer_object(layer: &LayerTimes) -> String {
    let [min, mean, max] = [layer.times.min(), layer.times.mean(), layer.times.max()].map(milliseconds);
    let (name, operator) = (Quoted(&layer.label.name), Quoted(&layer.label.operator));
    let (runs, share, on_device) = (layer.times.count(), layer.share, layer.on_device);
    let (gflops, bandwidth) = (layer.gflops(), layer.gigabytes_per_second());
    format!(
        "{{\"name\": {name}, \"operator\": {operator}, \"runs\": {runs}, \"on_device\": {on_device}, \
         \"min_ms\": {min}, \"mean_ms\": {mean}, \"max_ms\": {max}, \"share\": {share}, \
         \"gflops\": {gflops}, \"gbps\": {bandwidth}}}"
    )
}

fn slice_object(event: &Record, track: u32, span: &Range<u64>) -> String {
    let (name, category) = (Quoted(&event.label.name), Quoted(&event.label.operator));
    let [start, length] = [span.start, span.end.saturating_sub(span.start)].map(|nanoseconds| nanoseconds as f64 / 1e3);
    format!(
        r#"{{"ph": "X", "name": {name}, "cat": {category}, "pid": 1, "tid": {track}, "ts": {start}, "dur": {length}}}"#
    )
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|letter| match letter {
            '"' | '\\' => write!(f, "\\{letter}"),
            '\0'..' ' => write!(f, "\\u{:04x}", u32::from(letter)),
            _ => f.write_char(letter),
        })?;
        f.write_char('"')
    }
}
