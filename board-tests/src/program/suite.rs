//! The list of tests, and running one in this process.

use std::{
    cell::OnceCell,
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
};

use bamako::{Context, ContextOptions, DeviceInfo};
use bamako_board_tests::{
    Outcome,
    cases::{Case, FAMILIES, Runner, Size},
    soak::soak,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Api, Arguments, bench, folders, gles, probe, runtime};

pub struct Test {
    pub name: String,
    /// Other work on the device would disturb it.
    pub alone: bool,
    body: Body,
}

type Check<T> = Box<dyn Fn(&T) -> Outcome<Finding> + Sync>;

enum Body {
    OpenCl(Check<Board>),
    Gles(Check<bamako_gles::Context>),
}

/// The contexts that a thread has opened for its tests.
#[derive(Default)]
pub struct Opened {
    opencl: Option<Board>,
    gles: Option<bamako_gles::Context>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Skipped,
    Failed,
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub message: String,
    /// What the test measured, for the report.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

/// What the tests of one process share.
pub struct Board {
    pub options: ContextOptions,
    pub context: Context,
    pub ceilings: OnceCell<bench::Ceilings>,
}

impl Finding {
    pub fn passed(message: impl ToString) -> Self {
        Self { verdict: Verdict::Passed, message: message.to_string(), data: Value::Null }
    }

    pub fn skipped(reason: impl ToString) -> Self {
        Self { verdict: Verdict::Skipped, ..Self::passed(reason) }
    }

    pub fn failed(reason: impl ToString) -> Self {
        Self { verdict: Verdict::Failed, ..Self::passed(reason) }
    }

    pub fn with(self, data: Value) -> Self {
        Self { data, ..self }
    }
}

impl Test {
    pub fn new(name: impl Into<String>, body: impl Fn(&Board) -> Outcome<Finding> + Sync + 'static) -> Self {
        Self { name: name.into(), alone: false, body: Body::OpenCl(Box::new(body)) }
    }

    pub fn on_gles(
        name: impl Into<String>,
        body: impl Fn(&bamako_gles::Context) -> Outcome<Finding> + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), alone: false, body: Body::Gles(Box::new(body)) }
    }

    pub fn alone(self) -> Self {
        Self { alone: true, ..self }
    }

    pub fn run(&self, opened: &mut Opened, arguments: &Arguments) -> Finding {
        /// A failure drops the context, so that a lost one does not fail the next test too.
        fn run_in<T>(kept: &mut Option<T>, open: impl FnOnce() -> Outcome<T>, check: &Check<T>) -> Outcome<Finding> {
            let ready = kept.take().map_or_else(open, Ok)?;
            check(&ready).inspect(|_| *kept = Some(ready))
        }
        let attempt = || match &self.body {
            Body::OpenCl(check) => run_in(&mut opened.opencl, || Board::open(arguments), check),
            Body::Gles(check) => run_in(&mut opened.gles, || gles::open(arguments), check),
        };
        catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or(Err("the test panicked".into()))
            .unwrap_or_else(Finding::failed)
    }
}

impl Board {
    fn open(arguments: &Arguments) -> Outcome<Self> {
        let options = arguments.device.iter().fold(ContextOptions::default(), ContextOptions::device);
        let context = Context::with_options(&options).map_err(|error| match bamako_gles::devices() {
            Ok(_) if matches!(error, bamako::Error::NoDevice(_)) => {
                format!("{error}\nOr try --api gles, which is there")
            }
            _ => error.to_string(),
        })?;
        Ok(Self { context, options, ceilings: OnceCell::new() })
    }
}

/// The tests to run. The first is always `device`, and those that run alone are last.
pub fn select(arguments: &Arguments) -> Outcome<Vec<Test>> {
    let mut tests = if arguments.api == Api::Gles { gles::tests(arguments)? } else { on_opencl(arguments)? };
    let matches = |test: &Test, texts: &[String]| texts.iter().any(|text| test.name.contains(text));
    if let Some(unused) = arguments.filters.iter().find(|&text| !tests.iter().any(|test| test.name.contains(text))) {
        return Err(format!("no test's name contains `{unused}`; see --list").into());
    }
    let wanted = |test: &Test| arguments.filters.is_empty() || matches(test, &arguments.filters);
    tests.retain(|test| test.name == "device" || wanted(test) && !matches(test, &arguments.skip));
    Ok(tests)
}

fn on_opencl(arguments: &Arguments) -> Outcome<Vec<Test>> {
    let mut tests = vec![Test::new("device", describe)];
    tests.extend(if arguments.probe { probe::tests() } else { checks(arguments.launch_variants) });
    for (name, case) in folders::cases(&arguments.cases)? {
        tests.insert(
            tests.partition_point(|test| !test.alone),
            Test::new(name, move |board| folders::run(&board.context, &case)),
        );
    }
    if arguments.bench {
        tests.extend(bench::tests(arguments.tune));
    }
    if let Some(launches) = arguments.soak {
        tests.push(Test::new("soak", move |board| endure(board, launches.get())).alone());
    }
    Ok(tests)
}

/// Each kernel case, with its test's name.
pub fn kernel_cases() -> impl Iterator<Item = (String, Case)> {
    let named = |family| move |case: Case| (format!("kernels/{family}/{}", case.name), case);
    FAMILIES.iter().flat_map(move |(family, cases)| cases(Size::Usual).into_iter().map(named(family)))
}

fn checks(only_launches: bool) -> Vec<Test> {
    let mut tests = if only_launches { Vec::new() } else { runtime::tests() };
    let body = if only_launches { launch } else { check };
    let test = |(name, case): (String, Case)| {
        Test::new(name, move |board| body(&case, &board.context, board.context.device()))
    };
    tests.extend(kernel_cases().map(test));
    tests
}

fn describe(board: &Board) -> Outcome<Finding> {
    let (driver, info) = (board.context.driver(), board.context.device());
    let summary = format!("{} ({}, {} cores), {}", info.name, info.target, info.compute_units, driver.version());
    Ok(Finding::passed(summary).with(json!({
        "name": info.name.as_str(),
        "target": info.target.to_string(),
        "compute_units": info.compute_units,
        "platform": driver.platform(),
        "version": driver.version(),
        "driver_version": driver.driver_version(),
        "library": driver.library().to_string_lossy(),
        "max_allocation": info.max_allocation,
        "capabilities": info.capabilities.iter_names().map(|(name, _)| name).collect::<Vec<_>>(),
        "quirks": info.quirks.iter_names().map(|(name, _)| name).collect::<Vec<_>>(),
        "extensions": driver.extensions().collect::<Vec<_>>(),
    })))
}

pub fn check(case: &Case, context: &impl Runner, device: &DeviceInfo) -> Outcome<Finding> {
    let choices = case.choices(device)?;
    let failure = |choice| case.check(context, choice).err().map(|error| format!("as {choice}: {error}"));
    let failures: Vec<_> = choices.iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(count(choices.len())) } else { Err(failures.join("\n").into()) }
}

pub fn launch(case: &Case, context: &impl Runner, device: &DeviceInfo) -> Outcome<Finding> {
    let (choices, mut seen) = (case.choices(device)?, HashSet::new());
    choices.iter().filter(|choice| seen.insert(choice.variant)).try_for_each(|choice| case.launch(context, choice))?;
    Ok(count(seen.len()))
}

fn count(choices: usize) -> Finding {
    Finding::passed(if choices > 1 { format!("{choices} ways") } else { String::new() })
}

fn endure(board: &Board, launches: usize) -> Outcome<Finding> {
    let soaked = soak(&board.context, launches)?;
    let [first, last] = [0, 9].map(|tenth| soaked.resident_bytes[tenth] / 1000);
    Ok(Finding::passed(format!("{} launches; memory went from {first} to {last} kB", soaked.launches))
        .with(json!(soaked)))
}
