//! A camera loop with two jobs in flight: its time per frame, over the device's own.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use bamako::{
    Context, Fit, Network, Profiler, SchedulerOptions, Tensor,
    kernels::{Frame, PixelFormat},
};
use bamako_board_tests::{Outcome, networks};
use bamako_model::Options;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(300);

fn main() -> Outcome<()> {
    let (context, profiler) = (Context::new()?, Profiler::new(1 << 18));
    let profiled = context.with_scheduler(&SchedulerOptions::default().profiler(&profiler))?;
    println!("device: {}", context.device().name);

    let frame = Frame::new(PixelFormat::Nv12, 1920, 1080);
    let info = frame.info()?;
    let pixels = || (0..info.elements()).map(|_| fastrand::u8(..)).collect::<Vec<_>>();
    let ring =
        (0..4).map(|_| Tensor::from_values(&context, &info.shape(), &pixels())).collect::<Result<Vec<_>, _>>()?;
    for (name, mut graph) in [("detector", networks::detector()?), ("mobilenet", networks::mobilenet()?)] {
        graph.read_frames(0, frame)?.normalize([0.0; 3], [1.0 / 255.0; 3]).fit = Fit::Letterbox;
        let mut plain = graph.compile(&context, &Options::default())?;
        let mut watched = graph.compile(&profiled, &Options::default())?;
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            times[0].push(stream(&mut plain, &ring, 1)?);
            times[1].push(stream(&mut plain, &ring, 2)?);
            profiler.clear();
            stream(&mut watched, &ring, 2)?;
            times[2]
                .push(Duration::from_nanos(profiler.report().layers().iter().map(|layer| layer.times.mean()).sum()));
        }
        let [one, two, device] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        println!("{name}, from 1080p NV12: the device's kernels take {device:.3?} a frame");
        for (jobs, time) in [("one job", one), ("two jobs", two)] {
            println!("  {jobs} in flight: {time:.3?} a frame, ratio {:.3}", time.div_duration_f64(device));
        }
    }
    Ok(())
}

/// The mean time for a frame, including the reading of its result.
fn stream(network: &mut Network, ring: &[Tensor], in_flight: usize) -> Outcome<Duration> {
    let mut result = vec![0f32; network.output(0)?.info().elements()];
    let (mut jobs, mut frames, start) = (VecDeque::new(), 0, Instant::now());
    loop {
        while jobs.len() < in_flight && start.elapsed() < ROUND {
            network.bind_input(0, &ring[frames % ring.len()])?;
            jobs.push_back(network.submit()?);
            frames += 1;
        }
        let Some(job) = jobs.pop_front() else { return Ok(start.elapsed() / frames as u32) };
        job.output(0)?.read(&mut result)?;
    }
}
