//! How the time and memory that compiling takes grow with the graph. Linear growth gives ratios near 1.

use std::time::Instant;

use bamako::{DataType, DeviceInfo, Layout};
use bamako_model::{Activation, Binary, Error, Graph, Options, Sweep, kernels::Conv2d};

/// Residual blocks of three operators each.
fn chain(nodes: usize) -> Result<Graph, Error> {
    let mut graph = Graph::new(Layout::Nhwc);
    let mut x = graph.input("x", &[1, 8, 8, 8], DataType::F32)?;
    for block in 0..nodes / 3 {
        let filter = graph.floats(&[8, 1, 1, 8], &[block as f32; 64])?;
        let mixed = graph.conv2d(Conv2d::new(Sweep::default()), &[x, filter])?;
        let bent = graph.add(Activation::Relu, &[mixed])?;
        x = graph.add(Binary::Add, &[x, bent])?;
    }
    graph.output("y", x)?;
    Ok(graph)
}

/// Branches whose results are all alive at once, until a chain of sums reads them.
fn fan(width: usize) -> Result<Graph, Error> {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[1, 8, 8, 8], DataType::F32)?;
    let branch = |index: usize| {
        let filter = graph.floats(&[8, 1, 1, 8], &[index as f32; 64])?;
        graph.conv2d(Conv2d::new(Sweep::default()), &[x, filter])
    };
    let branches = (0..width).map(branch).collect::<Result<Vec<_>, _>>()?;
    // Each is read twice, so that none can be computed only where it is needed.
    let sum = branches.iter().chain(&branches).try_fold(x, |sum, &branch| graph.add(Binary::Add, &[sum, branch]))?;
    graph.output("y", sum)?;
    Ok(graph)
}

/// The most memory that the process has held, in kB.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (device, start_memory) = (DeviceInfo::for_target("g610")?, peak_memory().ok_or("no /proc")?);
    let mut first = None;
    for nodes in [1_250, 2_500, 5_000, 10_000] {
        let start = Instant::now();
        chain(nodes)?.plan_for(&device, &Options::default())?;
        let each = [start.elapsed().as_secs_f64(), peak_memory().ok_or("no /proc")? - start_memory]
            .map(|cost| cost / nodes as f64);
        let [time, memory] = *first.get_or_insert(each);
        println!(
            "{nodes:6} nodes: {:.2} times the time and {:.2} times the memory per node",
            each[0] / time,
            each[1] / memory
        );
    }
    let mut first = None;
    for alive in [1_000, 3_000, 10_000, 30_000] {
        let start = Instant::now();
        fan(alive)?.plan_for(&device, &Options::default())?;
        let seconds = start.elapsed().as_secs_f64();
        let ratio = seconds / alive as f64 / *first.get_or_insert(seconds / alive as f64);
        println!("{alive:6} tensors alive at once: {seconds:.2} s, {ratio:.2} times the time per tensor");
    }
    Ok(())
}
