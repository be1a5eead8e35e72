use std::{collections::HashMap, fmt, sync::Arc};

use bamako_core::profile::{Event, Statistics};

use super::{Label, Record};

/// What a [`Profiler`](super::Profiler) had recorded at one moment. It displays as a table of the layers.
#[derive(Clone, Debug)]
pub struct Report {
    events: Vec<Record>,
    layers: Vec<LayerTimes>,
}

/// One layer, over all its recorded runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LayerTimes {
    /// Which layer it is.
    pub label: Arc<Label>,
    /// Its time in each run, summed over its launches.
    pub times: Statistics,
    /// Whether those are the device's times. If not, they are the wall clock's: of the work itself for a host step or
    /// a synchronous scheduler, and otherwise only of enqueueing it.
    pub on_device: bool,
    /// Its part of the time of all layers, from 0 to 1.
    pub share: f64,
}

impl LayerTimes {
    /// Billions of arithmetic operations per second, at the mean time.
    pub fn gflops(&self) -> f64 {
        self.per_nanosecond(self.label.operations)
    }

    /// Gigabytes of necessary traffic per second, at the mean time.
    pub fn gigabytes_per_second(&self) -> f64 {
        self.per_nanosecond(self.label.traffic)
    }

    fn per_nanosecond(&self, amount: u64) -> f64 {
        if self.times.mean() == 0 { 0.0 } else { amount as f64 / self.times.mean() as f64 }
    }
}

impl Report {
    pub(super) fn new(events: Vec<Record>) -> Self {
        let first = events.first().map_or(0, |event| event.id);
        // A run whose start has been pushed out may have lost some of a layer's launches too.
        let counts = |event: &&Record| !event.label.operator.is_empty() && event.parent.is_none_or(|run| run >= first);
        let (mut rows, mut launches) = (HashMap::new(), Vec::<Vec<&Record>>::new());
        for event in events.iter().filter(counts) {
            let row = *rows.entry(Arc::as_ptr(&event.label)).or_insert(launches.len());
            launches.resize_with(launches.len().max(row + 1), Vec::new);
            launches[row].push(event);
        }
        let mut layers: Vec<_> = launches.iter().map(|launches| summarise(launches)).collect();
        let total: f64 = layers.iter().map(|layer| layer.times.total() as f64).sum();
        layers.iter_mut().for_each(|layer| layer.share = layer.times.total() as f64 / total.max(1.0));
        Self { events, layers }
    }

    /// The tree of events, each after its parent.
    pub fn events(&self) -> &[Event<Arc<Label>>] {
        &self.events
    }

    /// The layers, in the order in which they first ran.
    pub fn layers(&self) -> &[LayerTimes] {
        &self.layers
    }
}

fn summarise(launches: &[&Record]) -> LayerTimes {
    let on_device = launches.iter().any(|launch| launch.device.is_some());
    let mut times = Statistics::default();
    for run in launches.chunk_by(|a, b| a.parent.is_some() && a.parent == b.parent) {
        if run.last().is_some_and(|launch| launch.device.is_some() == on_device) {
            times.add(run.iter().map(|launch| launch.nanoseconds()).fold(0, u64::saturating_add));
        }
    }
    LayerTimes { label: launches[0].label.clone(), times, on_device, share: 0.0 }
}

pub(super) fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.layers.iter().map(|layer| layer.label.operator.len()).fold(8, usize::max);
        writeln!(f, "   min ms   mean ms    max ms   share   GFLOP/s     GB/s  {:width$}  layer", "operator")?;
        for layer in &self.layers {
            let [min, mean, max] = [layer.times.min(), layer.times.mean(), layer.times.max()].map(milliseconds);
            let (share, clock) = (layer.share * 100.0, if layer.on_device { "" } else { " (wall clock)" });
            write!(f, "{min:9.4} {mean:9.4} {max:9.4} {share:6.1}% {:9.1} ", layer.gflops())?;
            let name = layer.label.name.replace(char::is_control, " ");
            writeln!(f, "{:8.1}  {:width$}  {name}{clock}", layer.gigabytes_per_second(), layer.label.operator)?;
        }
        let total = milliseconds(self.layers.iter().map(|layer| layer.times.mean()).fold(0, u64::saturating_add));
        write!(f, "{:9} {total:9.4} in all, over {} layers", "", self.layers.len())
    }
}
