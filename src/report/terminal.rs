//! The verdicts of a sweep, for a terminal.

use std::io::{Result, Write};
use std::path::Path;

use churnsim_scenario::Scenario;

use super::case::{ScenarioFacts, VariantFacts};
use super::heading::{Heading, Remark};
use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, counted, say};
use super::verdict::{Mark, Verdict};
use super::{Case, Sweep};

const INDENT: &str = "        ";
/// The columns that an abridged verdict keeps within.
const WIDTH: usize = 120;

pub fn checked(out: &mut impl Write, scenario: &Scenario) -> Result<()> {
    say!(out, "{GOOD}ok{GOOD:#}    {} ({})", scenario.path, counted(scenario.variants.len() as u64, "variant"))?;
    let variants: Vec<VariantFacts> = scenario.variants.iter().map(|it| VariantFacts::of(scenario, it)).collect();
    let heading = Heading::of(&ScenarioFacts::of(scenario), &Vec::from_iter(&variants));
    remarks(out, heading.remarks.iter().filter(|remark| remark.label != "assumes"))
}

/// The cases of one scenario that have run, in the order of its file.
pub fn scenario(out: &mut impl Write, sweep: &Sweep, cases: &[Case]) -> Result<()> {
    let Some((heading, verdicts)) = sweep.judge(cases.iter().filter(|case| case.tally.seeds > 0)) else {
        return Ok(());
    };
    say!(out, "{BOLD}{}{BOLD:#} {DIM}({}){DIM:#}", heading.name, heading.path)?;
    provenance(out, &heading)?;
    let mut has_command = false;
    for (_, found) in verdicts {
        let found = if found.mark == Mark::Met { abridged(found, has_command) } else { found };
        has_command |= found.why.is_some();
        verdict(out, &found)?;
    }
    writeln!(out)
}

/// A failure that was expected takes few lines, and a file needs only one command that explains such a one.
fn abridged(mut verdict: Verdict, has_command: bool) -> Verdict {
    let room = WIDTH - INDENT.len();
    verdict.cause = verdict.cause.map(|cause| clipped(&cause, room));
    verdict.why = verdict.why.filter(|_| !has_command);
    if let (Some(_), [other]) = (&verdict.cause, verdict.others.as_slice())
        && verdict.impact.len() + other.len() + 2 <= room
    {
        verdict.impact = format!("{}; {other}", verdict.impact);
        verdict.others.clear();
    }
    verdict
}

/// The text up to the last word that fits.
pub fn clipped(text: &str, room: usize) -> String {
    if text.chars().count() <= room {
        return text.to_owned();
    }
    let start: String = text.chars().take(room - 3).collect();
    format!("{} ...", start.rsplit_once(' ').map_or(start.as_str(), |(words, _)| words))
}

/// The verdict on one case for other reports: without colours, and without what `merge` could not say in the same words.
pub fn plain(sweep: &Sweep, case: &Case) -> String {
    let mut text = anstream::StripStream::new(Vec::new());
    let heading = Heading::of(&case.scenario, &[&case.variant]);
    let found = Verdict { insights: Vec::new(), ..Verdict::of(sweep, case, &case.variant.system) };
    verdict(&mut text, &found).and_then(|()| provenance(&mut text, &heading)).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&text.into_inner()).into_owned()
}

pub fn totals(out: &mut impl Write, sweep: &Sweep, took: Option<std::time::Duration>, reports: &Path) -> Result<()> {
    let cases = &sweep.cases;
    let style = if cases.iter().all(Case::is_met) { GOOD } else { BAD };
    let runs = counted(cases.iter().map(|case| case.tally.seeds).sum(), "run");
    let simulated = match cases.iter().map(|case| case.tally.simulated_secs).sum::<f64>() / 3600.0 {
        hours if hours < 48.0 => format!("{hours:.1} hours"),
        hours => format!("{:.0} days", hours / 24.0),
    };
    let took = took.map(|took| format!(" in {:.1} s", took.as_secs_f64())).unwrap_or_default();
    say!(out, "{style}{}{style:#} {runs}, {simulated} simulated{took}. Reports: {}", sweep.score(), reports.display())
}

pub fn provenance(out: &mut impl Write, heading: &Heading) -> Result<()> {
    say!(out, "  {DIM}{}{DIM:#}", heading.provenance)?;
    remarks(out, heading.remarks.iter())
}

fn remarks<'a>(out: &mut impl Write, mut remarks: impl Iterator<Item = &'a Remark>) -> Result<()> {
    remarks.try_for_each(|Remark { label, text }| say!(out, "  {NOTABLE}{label}:{NOTABLE:#} {text}"))
}

fn verdict(out: &mut impl Write, verdict: &Verdict) -> Result<()> {
    let style = match verdict.mark {
        Mark::Met => GOOD,
        Mark::Unmet => BAD,
        Mark::Open | Mark::Skipped => NOTABLE,
    };
    let mark = format!("  {style}{:4}{style:#}  ", verdict.mark.word());
    if verdict.cause.is_none() && verdict.mark != Mark::Unmet {
        say!(out, "{mark}{}; {}", verdict.title(), verdict.impact)?;
    } else {
        say!(out, "{mark}{BOLD}{}{BOLD:#}", verdict.title())?;
        verdict.cause.iter().chain([&verdict.impact]).try_for_each(|line| say!(out, "{INDENT}{line}"))?;
    }
    verdict.others.iter().chain(&verdict.insights).try_for_each(|line| say!(out, "{INDENT}{line}"))?;
    verdict.why.iter().try_for_each(|command| say!(out, "{INDENT}{DIM}why:{DIM:#}  {command}"))?;
    verdict.fix.iter().try_for_each(|command| say!(out, "{INDENT}{DIM}fix:{DIM:#}  {command}"))
}
