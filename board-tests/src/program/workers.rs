//! Runs tests in child processes, so that a driver's crash or hang fails one test and not the run.
//!
//! A worker is this program with the same arguments, and so has the same list. It reads a test's index from each line
//! of its input, and prints the finding as a line of JSON.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    ops::Range,
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use bamako_board_tests::Outcome;

use crate::{
    Arguments,
    report::Report,
    suite::{Finding, Opened, Test, Verdict},
};

/// Tells a finding from what an emulator or a preloaded library prints before the program starts.
const MARK: &str = "bamako finding: ";

/// A worker's whole life.
pub fn serve(tests: &[Test], arguments: &Arguments) -> Outcome<()> {
    let mut opened = Opened::default();
    for line in io::stdin().lines() {
        let test = tests.get(line?.parse::<usize>()?).ok_or("the list of tests has changed")?;
        let finding = serde_json::to_string(&test.run(&mut opened, arguments))?;
        writeln!(bamako::reserved_stdout()?, "\n{MARK}{finding}")?;
    }
    Ok(())
}

/// Runs all the tests, unless the first finds no device.
pub fn run(tests: &[Test], arguments: &Arguments, report: &mut Report) {
    let together = tests.iter().take_while(|test| !test.alone).count();
    for (range, jobs) in [(0..1, 1), (1..together, arguments.jobs.get()), (together..tests.len(), 1)] {
        share(tests, range, jobs, arguments, report);
        if report.verdict_of(0) == Some(Verdict::Failed) {
            return;
        }
    }
}

fn share(tests: &[Test], range: Range<usize>, jobs: usize, arguments: &Arguments, report: &mut Report) {
    let (next, (sender, results)) = (AtomicUsize::new(range.start), mpsc::channel());
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| range.contains(index));
    thread::scope(|scope| {
        for sender in vec![sender; jobs.min(range.len())] {
            scope.spawn(move || {
                let (mut opened, mut worker) = (Opened::default(), None);
                while let Some(index) = take() {
                    let start = Instant::now();
                    let finding = match arguments.in_process {
                        true => tests[index].run(&mut opened, arguments),
                        false => ask(&mut worker, index, arguments.timeout).unwrap_or_else(Finding::failed),
                    };
                    sender.send((index, finding, start.elapsed())).expect("the receiver outlives the scope");
                }
            });
        }
        results.iter().for_each(|(index, finding, time)| report.add(index, &tests[index].name, finding, time));
    });
}

/// Runs a test on the worker, which is started if need be and is gone after an error.
fn ask(idle: &mut Option<Worker>, index: usize, seconds: u32) -> Outcome<Finding> {
    let start = || Worker::start().map_err(|error| format!("no worker starts ({error}); try --in-process"));
    let mut worker = idle.take().map_or_else(start, Ok)?;
    // If the worker has died, the wait below says how.
    let _ = worker.child.stdin.as_mut().map(|input| writeln!(input, "{index}"));
    match worker.findings.recv_timeout(Duration::from_secs(seconds.into())) {
        Ok(finding) => Ok(serde_json::from_str(&finding).inspect(|_| *idle = Some(worker))?),
        Err(RecvTimeoutError::Timeout) => Err(format!("the worker hung: there was no result in {seconds} s").into()),
        Err(RecvTimeoutError::Disconnected) => Err(format!("the worker crashed: {}", worker.child.wait()?).into()),
    }
}

struct Worker {
    child: Child,
    findings: Receiver<String>,
}

impl Worker {
    fn start() -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--worker").args(env::args_os().skip(1));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (output, (sender, findings)) = (child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?, mpsc::channel());
        thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                match line.strip_prefix(MARK) {
                    Some(finding) => drop(sender.send(finding.to_owned())),
                    None if line.is_empty() => {}
                    None => eprintln!("{line}"),
                }
            }
        });
        Ok(Self { child, findings })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A process that is stuck in a kernel driver may never end, so it is waited for only briefly.
        let _ = self.child.kill();
        if matches!(self.findings.recv_timeout(Duration::from_secs(2)), Err(RecvTimeoutError::Disconnected)) {
            let _ = self.child.try_wait();
        }
    }
}
