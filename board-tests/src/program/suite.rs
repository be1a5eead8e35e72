//! The list of tests, and running one in this process.

use std::{
    cell::OnceCell,
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
};

use bamako::{Context, ContextOptions};
use bamako_board_tests::{
    Outcome,
    cases::{Case, FAMILIES, Size},
    soak::soak,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Arguments, bench, folders, probe, runtime};

pub struct Test {
    pub name: String,
    /// Other work on the device would disturb it.
    pub alone: bool,
    body: Box<Body>,
}

type Body = dyn Fn(&Board) -> Outcome<Finding> + Sync;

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
        Self { name: name.into(), alone: false, body: Box::new(body) }
    }

    pub fn alone(self) -> Self {
        Self { alone: true, ..self }
    }

    /// A failure drops `board`, so that a lost context does not fail the next test too.
    pub fn run(&self, board: &mut Option<Board>, arguments: &Arguments) -> Finding {
        let attempt = || {
            let ready = board.take().map_or_else(|| Board::open(arguments), Ok)?;
            (self.body)(&ready).inspect(|_| *board = Some(ready))
        };
        catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or(Err("the test panicked".into()))
            .unwrap_or_else(Finding::failed)
    }
}

impl Board {
    fn open(arguments: &Arguments) -> Outcome<Self> {
        let options = arguments.device.iter().fold(ContextOptions::default(), ContextOptions::device);
        Ok(Self { context: Context::with_options(&options)?, options, ceilings: OnceCell::new() })
    }
}

/// The tests to run. The first is always `device`, and those that run alone are last.
pub fn select(arguments: &Arguments) -> Outcome<Vec<Test>> {
    let mut tests = if arguments.probe { Vec::new() } else { checks(arguments.launch_variants) };
    for folder in &arguments.cases {
        tests.extend(folders::tests(folder)?);
    }
    if arguments.probe {
        tests.extend(probe::tests());
    }
    if arguments.bench {
        tests.extend(bench::tests(arguments.tune));
    }
    if let Some(launches) = arguments.soak {
        tests.push(Test::new("soak", move |board| endure(board, launches.get())).alone());
    }
    let matches = |test: &Test, texts: &[String]| texts.iter().any(|text| test.name.contains(text));
    tests.insert(0, Test::new("device", describe));
    if let Some(unused) = arguments.filters.iter().find(|&text| !tests.iter().any(|test| test.name.contains(text))) {
        return Err(format!("no test's name contains `{unused}`; see --list").into());
    }
    let wanted = |test: &Test| arguments.filters.is_empty() || matches(test, &arguments.filters);
    tests.retain(|test| test.name == "device" || wanted(test) && !matches(test, &arguments.skip));
    Ok(tests)
}

fn checks(only_launches: bool) -> Vec<Test> {
    let mut tests = if only_launches { Vec::new() } else { runtime::tests() };
    let body = if only_launches { launch } else { check };
    for (family, cases) in FAMILIES {
        let test = |case: Case| Test::new(format!("kernels/{family}/{}", case.name), move |board| body(&case, board));
        tests.extend(cases(Size::Usual).into_iter().map(test));
    }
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

fn check(case: &Case, Board { context, .. }: &Board) -> Outcome<Finding> {
    let choices = case.choices(context.device())?;
    let failure = |choice| case.check(context, choice).err().map(|error| format!("as {choice}: {error}"));
    let failures: Vec<_> = choices.iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(count(choices.len())) } else { Err(failures.join("\n").into()) }
}

fn launch(case: &Case, Board { context, .. }: &Board) -> Outcome<Finding> {
    let (choices, mut seen) = (case.choices(context.device())?, HashSet::new());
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
