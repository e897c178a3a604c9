//! The verdicts of a sweep, in plain words.

use std::io::{Result, Write};
use std::path::Path;

use churnsim_engine::{Duration, Share};
use churnsim_scenario::{Expect, Scenario, Shortfall, Tally, ViolationTally};
use indexmap::IndexSet;

use super::Case;
use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, counted, healing, place_and_time};

const INDENT: &str = "        ";

/// Gives the command that replays one seed of a case.
pub type Replay<'a> = &'a dyn Fn(&Case, u64) -> String;

pub fn checked(out: &mut impl Write, scenario: &Scenario) -> Result<()> {
    writeln!(out, "{GOOD}ok{GOOD:#}    {} ({})", scenario.path, counted(scenario.variants.len() as u64, "variant"))?;
    notes(out, scenario)
}

/// The cases of one scenario, in the order of its file.
pub fn scenario(out: &mut impl Write, cases: &[Case], replay: Replay) -> Result<()> {
    let scenario = cases[0].scenario;
    let source = scenario.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    writeln!(out, "{BOLD}{}{BOLD:#}{source}\n{DIM}{}{DIM:#}", scenario.name, scenario.path)?;
    notes(out, scenario)?;
    for variant in &scenario.variants {
        cases.iter().filter(|case| case.variant.name == variant.name).try_for_each(|found| case(out, found, replay))?;
    }
    writeln!(out)
}

pub fn totals(out: &mut impl Write, cases: &[Case], took: std::time::Duration, reports: &Path) -> Result<()> {
    let (met, all) = (cases.iter().filter(|case| case.is_met()).count(), cases.len());
    let style = if met == all { GOOD } else { BAD };
    let runs = counted(cases.iter().map(|case| case.tally.seeds).sum(), "run");
    let simulated = match cases.iter().map(|case| case.tally.simulated_secs).sum::<f64>() / 3600.0 {
        hours if hours < 48.0 => format!("{hours:.1} hours"),
        hours => format!("{:.0} days", hours / 24.0),
    };
    let (took, reports) = (took.as_secs_f64(), reports.display());
    writeln!(
        out,
        "{style}{met} of {} met.{style:#} {runs}, {simulated} simulated in {took:.1} s. Reports: {reports}",
        counted(all as u64, "expectation")
    )
}

fn notes(out: &mut impl Write, scenario: &Scenario) -> Result<()> {
    let notes: IndexSet<&String> = scenario.variants.iter().flat_map(|variant| variant.notes()).collect();
    notes.into_iter().try_for_each(|note| writeln!(out, "  {NOTABLE}note{NOTABLE:#}  {note}"))
}

fn case(out: &mut impl Write, case: &Case, replay: Replay) -> Result<()> {
    let (tally, expect) = (&case.tally, case.variant.expect());
    let shortfalls = tally.shortfalls(expect);
    let (style, mark) = if shortfalls.is_empty() { (GOOD, "ok  ") } else { (BAD, "FAIL") };
    writeln!(
        out,
        "  {style}{mark}{style:#}  {BOLD}{}{BOLD:#}: {}",
        case.variant.name,
        headline(tally, expect, &shortfalls)
    )?;
    writeln!(out, "{INDENT}{DIM}{}{DIM:#}", case.variant.summary())?;
    for assumption in &case.variant.assumes {
        writeln!(out, "{INDENT}{NOTABLE}assumes:{NOTABLE:#} {assumption}")?;
    }

    let (mut seeds_shown, mut others) = (IndexSet::new(), Vec::new());
    for (name, violations) in &tally.violations {
        let missed = shortfalls
            .iter()
            .find(|missed| matches!(missed, Shortfall::Violated(of) | Shortfall::WrongShare(of, _) if of == name));
        let (style, remark) = match missed {
            Some(Shortfall::WrongShare(_, Some(share))) => {
                (BAD, format!(", not the expected {}..{}", share.start(), share.end()))
            }
            Some(_) => (BAD, String::new()),
            None if expect.wants_violated(name) => (BOLD, ", as expected".to_owned()),
            None => {
                others.push(format!("{name} ({})", Share::of(violations.seeds, tally.seeds)));
                continue;
            }
        };
        writeln!(
            out,
            "{INDENT}{style}{name}{style:#} broke on {}{remark}; {}",
            share(violations.seeds, tally),
            healed(violations)
        )?;
        let first = &violations.first;
        writeln!(
            out,
            "{INDENT}  seed {}, {}, {}:\n{INDENT}  {}",
            violations.first_seed,
            place_and_time(first),
            healing(first),
            first.detail
        )?;
        seeds_shown.insert(violations.first_seed);
    }
    for shortfall in &shortfalls {
        if let Shortfall::WrongShare(name, _) = shortfall
            && tally.violated(name) == 0
        {
            writeln!(out, "{INDENT}{BAD}{name}{BAD:#} was expected to break, but held on every seed")?;
            seeds_shown.insert(case.seeds.start);
        }
    }
    if !others.is_empty() {
        writeln!(out, "{INDENT}also broke, which `expect` leaves open: {}", others.join(", "))?;
    }
    if let Some((seed, stuck)) = &tally.first_stuck {
        let style = if shortfalls.contains(&Shortfall::Stuck) { BAD } else { BOLD };
        writeln!(out, "{INDENT}{style}stuck{style:#} on {}", share(tally.stuck, tally))?;
        writeln!(out, "{INDENT}  seed {seed}, at {}, in {}: {}", stuck.at, stuck.step, stuck.reason)?;
        seeds_shown.insert(*seed);
    }
    if let Some((seed, error)) = &tally.first_error {
        writeln!(out, "{INDENT}{BAD}error{BAD:#} on {}\n{INDENT}  seed {seed}: {error}", share(tally.errors, tally))?;
        seeds_shown.insert(*seed);
    }
    case.insight.dependences().iter().try_for_each(|sentence| writeln!(out, "        it {sentence}"))?;
    for (label, &(count, least, total, most)) in &tally.measures {
        let mean = Duration::micros((total / count as f64 * 1e6) as u64);
        writeln!(out, "{INDENT}{label} took {mean} on average, from {least} to {most}")?;
    }
    seeds_shown.into_iter().try_for_each(|seed| writeln!(out, "{INDENT}{DIM}replay:{DIM:#} {}", replay(case, seed)))
}

fn headline(tally: &Tally, expect: &Expect, shortfalls: &[Shortfall]) -> String {
    let seeds = counted(tally.seeds, "seed");
    match expect {
        Expect::Pass if shortfalls.is_empty() => format!("passed on {seeds}"),
        Expect::Pass => format!("failed on {}", share(tally.seeds - tally.passed, tally)),
        Expect::Named { .. } if !shortfalls.is_empty() => format!("the expectation is not met on {seeds}"),
        Expect::Named { violates, holds, .. } => match (violates.is_empty(), holds.join(", ")) {
            (true, held) if held.is_empty() => format!("ran on {seeds}"),
            (true, held) => format!("{held} held on {seeds}"),
            (false, held) if held.is_empty() => "the expected failure is reproduced".to_owned(),
            (false, held) => format!("the expected failure is reproduced, and {held} held"),
        },
    }
}

fn share(seeds: u64, tally: &Tally) -> String {
    format!("{seeds} of {} ({})", counted(tally.seeds, "seed"), Share::of(seeds, tally.seeds))
}

fn healed(violations: &ViolationTally) -> String {
    match violations.healed {
        0 => "it never healed".to_owned(),
        all if all == violations.seeds => "it always healed".to_owned(),
        some => format!("it healed on {some}"),
    }
}
