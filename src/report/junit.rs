//! `junit.xml`: a suite for each scenario, and a case for each variant.

use std::io::{self, Write};

use xml::writer::{EmitterConfig, EventWriter, Result, XmlEvent};

use super::directory::ReportFile;
use super::{Case, Sweep, cost, terminal};

pub const FILE: ReportFile = ReportFile { name: "junit.xml", mark: "<testsuites name=\"churnsim\"" };

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed,
    Failure,
    Error,
    Skipped,
}

impl Verdict {
    fn of(case: &Case) -> Self {
        match case.tally.seeds {
            0 => Self::Skipped,
            _ if case.tally.errors > 0 => Self::Error,
            _ if case.is_met() => Self::Passed,
            _ => Self::Failure,
        }
    }
}

pub fn write(out: &mut impl Write, sweep: &Sweep) -> io::Result<()> {
    let mut xml = EmitterConfig::new().perform_indent(true).create_writer(&mut *out);
    suite(&mut xml, "testsuites", "churnsim", &sweep.cases, |xml| {
        sweep.scenarios().try_for_each(|cases| {
            let each = |xml: &mut _| {
                element(xml, "properties", &[], |xml| cases.iter().try_for_each(|case| impact(xml, case)))?;
                cases.iter().try_for_each(|case| test_case(xml, sweep, case))
            };
            suite(xml, "testsuite", &cases[0].scenario.path, cases, each)
        })
    })
    .map_err(io::Error::other)?;
    writeln!(out)
}

fn suite<W: Write>(
    xml: &mut EventWriter<W>,
    tag: &str,
    name: &str,
    cases: &[Case],
    content: impl FnOnce(&mut EventWriter<W>) -> Result<()>,
) -> Result<()> {
    let count = |verdict| cases.iter().filter(|case| Verdict::of(case) == verdict).count().to_string();
    let attributes = [
        ("name", name),
        ("tests", &cases.len().to_string()),
        ("failures", &count(Verdict::Failure)),
        ("errors", &count(Verdict::Error)),
        ("skipped", &count(Verdict::Skipped)),
    ];
    element(xml, tag, &attributes, content)
}

/// A property for each figure, such as `base.outage.worst`.
fn impact<W: Write>(xml: &mut EventWriter<W>, case: &Case) -> Result<()> {
    for (figure, summary) in cost::figures(&case.tally.impact).unwrap_or_default() {
        for (key, value) in
            [("median", summary.median), ("worst", summary.worst), ("worst_seed", summary.worst_seed.into())]
        {
            let name = format!("{}.{figure}.{key}", case.variant.name);
            element(xml, "property", &[("name", &name), ("value", &value.to_string())], |_| Ok(()))?;
        }
    }
    Ok(())
}

fn test_case<W: Write>(xml: &mut EventWriter<W>, sweep: &Sweep, case: &Case) -> Result<()> {
    let path = case.scenario.path.as_str();
    let headline = super::verdict::Verdict::of(sweep, case, &case.variant.system).headline;
    let message = [("message", headline.as_str())];
    let text = |xml: &mut EventWriter<W>| xml.write(XmlEvent::characters(&legal(&terminal::plain(sweep, case))));
    let content = |xml: &mut _| match Verdict::of(case) {
        Verdict::Passed => element(xml, "system-out", &[], text),
        Verdict::Failure => element(xml, "failure", &message, text),
        Verdict::Error => element(xml, "error", &message, text),
        Verdict::Skipped => element(xml, "skipped", &message, |_| Ok(())),
    };
    element(xml, "testcase", &[("name", &case.variant.name), ("classname", path), ("file", path)], content)
}

fn element<W: Write>(
    xml: &mut EventWriter<W>,
    tag: &str,
    attributes: &[(&str, &str)],
    content: impl FnOnce(&mut EventWriter<W>) -> Result<()>,
) -> Result<()> {
    let attributes: Vec<_> = attributes.iter().map(|(key, value)| (*key, legal(value))).collect();
    xml.write(attributes.iter().fold(XmlEvent::start_element(tag), |start, (key, value)| start.attr(*key, value)))?;
    content(xml)?;
    xml.write(XmlEvent::end_element())
}

/// XML has no way to write most control characters, escaped or not.
fn legal(text: &str) -> String {
    text.replace(|letter| !xml::common::is_xml10_char(letter), "\u{fffd}")
}
