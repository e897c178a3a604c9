//! `junit.xml`: a suite for each scenario, and a case for each variant.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite, XmlString};

use super::directory::ReportFile;
use super::verdict::Verdict;
use super::{Case, Sweep, cost, terminal};

pub const FILE: ReportFile = ReportFile { name: "junit.xml", mark: "<testsuites name=\"churnsim\"" };

pub fn write(out: &mut impl Write, sweep: &Sweep) -> io::Result<()> {
    let mut report = Report::new("churnsim");
    for cases in sweep.scenarios() {
        let mut suite = TestSuite::new(legal(&cases[0].scenario.path));
        suite.add_properties(cases.iter().flat_map(impact));
        suite.add_test_cases(cases.iter().map(|case| test_case(sweep, case)));
        report.add_test_suite(suite);
    }
    report.serialize(out).map_err(io::Error::other)
}

/// A property for each figure, such as `base.outage.worst`.
fn impact(case: &Case) -> impl Iterator<Item = Property> {
    cost::figures(&case.tally.impact).unwrap_or_default().into_iter().flat_map(|(figure, summary)| {
        let values = [("median", summary.median), ("worst", summary.worst), ("worst_seed", summary.worst_seed.into())];
        values.map(|(key, value)| {
            Property::new(legal(&format!("{}.{figure}.{key}", case.variant.name)), value.to_string())
        })
    })
}

fn test_case(sweep: &Sweep, case: &Case) -> TestCase {
    let text = legal(&terminal::plain(sweep, case));
    let mut status = match case.tally.seeds {
        0 => TestCaseStatus::skipped(),
        _ if case.tally.errors > 0 => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ if case.is_met() => TestCaseStatus::success(),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(legal(&Verdict::of(sweep, case, &case.variant.system).headline)).set_description(text.clone());
    let mut test = TestCase::new(legal(&case.variant.name), status);
    test.system_out = matches!(test.status, TestCaseStatus::Success { .. }).then_some(text);
    test.set_classname(legal(&case.scenario.path));
    test.extra.insert("file".into(), legal(&case.scenario.path));
    test
}

/// The library drops the control characters that XML cannot hold, but not these two.
fn legal(text: &str) -> XmlString {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").into()
}
