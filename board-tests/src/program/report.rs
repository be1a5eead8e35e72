//! The results: as lines of text, as JUnit XML and as JSON.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    time::Duration,
};

use bamako::{Tuning, reserved_stdout, write_atomically};
use bamako_board_tests::Outcome;
use quick_xml::{Writer, events::BytesText};
use serde::Serialize;
use serde_json::json;

use crate::{
    Arguments,
    suite::{Finding, Test, Verdict},
};

/// The version of the JSON report.
const FORMAT: u32 = 1;

pub struct Report<'a> {
    arguments: &'a Arguments,
    /// By the test's place in the list.
    entries: BTreeMap<usize, Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    seconds: f64,
    #[serde(flatten)]
    finding: Finding,
}

pub fn print_names(tests: &[Test]) -> Outcome<()> {
    match tests.iter().try_for_each(|test| writeln!(reserved_stdout()?, "{}", test.name)) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

impl<'a> Report<'a> {
    /// Finds a missing folder now, and not after an hour of tests.
    pub fn new(arguments: &'a Arguments) -> Outcome<Self> {
        for path in arguments.junit.iter().chain(&arguments.report) {
            if !std::path::absolute(path)?.parent().is_some_and(|folder| folder.is_dir()) {
                return Err(format!("{}: there is no such folder", path.display()).into());
            }
        }
        Ok(Self { arguments, entries: BTreeMap::new() })
    }

    pub fn add(&mut self, index: usize, name: &str, finding: Finding, time: Duration) {
        let word = match finding.verdict {
            Verdict::Passed => "ok",
            Verdict::Skipped => "skipped",
            Verdict::Failed => "FAILED",
        };
        let colon = if finding.message.is_empty() { "" } else { ": " };
        // The files matter more than a terminal that has gone away.
        let _ = reserved_stdout().and_then(|mut out| writeln!(out, "{word:8}{name}{colon}{}", finding.message));
        self.entries.insert(index, Entry { name: name.into(), seconds: time.as_secs_f64(), finding });
    }

    pub fn verdict_of(&self, index: usize) -> Option<Verdict> {
        self.entries.get(&index).map(|entry| entry.finding.verdict)
    }

    /// Writes the files and the summary, and tells whether no test failed.
    pub fn finish(mut self) -> Outcome<bool> {
        if let Some(path) = &self.arguments.junit {
            write_atomically(path, &self.junit()?)?;
        }
        if let Some(path) = &self.arguments.report {
            write_atomically(path, &self.json()?)?;
        }
        let [passed, skipped, failed] = [Verdict::Passed, Verdict::Skipped, Verdict::Failed].map(|v| self.count(v));
        writeln!(reserved_stdout()?, "{passed} passed, {skipped} skipped, {failed} failed")?;
        Ok(failed == 0)
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.entries.values().filter(|entry| entry.finding.verdict == verdict).count()
    }

    /// Gathers the benchmarks' tuning into one tuning file's text.
    fn json(&mut self) -> Outcome<Vec<u8>> {
        let mut tuning = Tuning::default();
        for entry in self.entries.values_mut() {
            if let Some(text) = entry.finding.data.as_object_mut().and_then(|data| data.remove("tuning")) {
                tuning.merge(&text.as_str().unwrap_or_default().parse()?);
            }
        }
        let device = self.entries.get_mut(&0).map(|entry| entry.finding.data.take());
        Ok(serde_json::to_vec_pretty(&json!({
            "format": FORMAT,
            "bamako": env!("CARGO_PKG_VERSION"),
            "system": format!("{} {}", std::env::consts::ARCH, std::env::consts::OS),
            "device": device,
            "tests": self.entries.values().collect::<Vec<_>>(),
            "tuning": tuning.to_string(),
        }))?)
    }

    fn junit(&self) -> io::Result<Vec<u8>> {
        let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
        let totals = [self.entries.len(), self.count(Verdict::Failed), self.count(Verdict::Skipped)];
        let totals = totals.map(|count| count.to_string());
        xml.create_element("testsuites").write_inner_content(|xml| {
            xml.create_element("testsuite")
                .with_attribute(("name", "bamako-board-tests"))
                .with_attributes(["tests", "failures", "skipped"].into_iter().zip(totals.iter().map(String::as_str)))
                .write_inner_content(|xml| self.entries.values().try_for_each(|entry| entry.write(xml)))
                .map(drop)
        })?;
        Ok(xml.into_inner())
    }
}

impl Entry {
    fn write(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        // XML cannot hold most control characters, even escaped.
        let illegal = |letter: char| letter.is_control() && letter != '\n' || matches!(letter, '\u{fffe}' | '\u{ffff}');
        let [name, message] = [&self.name, &self.finding.message].map(|text| text.replace(illegal, " "));
        let (class, name) = name.split_once('/').unwrap_or((&name, &name));
        let time = format!("{:.3}", self.seconds);
        let case =
            xml.create_element("testcase").with_attributes([("classname", class), ("name", name), ("time", &time)]);
        let headline = ("message", message.lines().next().unwrap_or_default());
        case.write_inner_content(|xml| {
            let element = match self.finding.verdict {
                Verdict::Passed => xml.create_element("system-out"),
                Verdict::Skipped => xml.create_element("skipped").with_attribute(headline),
                Verdict::Failed => xml.create_element("failure").with_attribute(headline),
            };
            element.write_text_content(BytesText::new(&message)).map(drop)
        })?;
        Ok(())
    }
}
