//! The verdicts of a sweep, in plain words.

use std::io::{Result, Write};
use std::path::Path;

use churnsim_engine::{Duration, Share};
use churnsim_scenario::{Expect, Scenario, Shortfall, Tally, ViolationTally};
use indexmap::{IndexMap, IndexSet};

use super::insight::Insight;
use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, counted, healing, place_and_time};
use super::{Case, Shard, Sweep};

const INDENT: &str = "        ";

pub fn checked(out: &mut impl Write, scenario: &Scenario) -> Result<()> {
    writeln!(out, "{GOOD}ok{GOOD:#}    {} ({})", scenario.path, counted(scenario.variants.len() as u64, "variant"))?;
    notes(out, scenario.variants.iter().flat_map(|variant| variant.notes()))
}

/// The cases of one scenario that have run, in the order of its file.
pub fn scenario(out: &mut impl Write, sweep: &Sweep, cases: &[Case]) -> Result<()> {
    let mut cases: Vec<&Case> = cases.iter().filter(|case| case.tally.seeds > 0).collect();
    cases.sort_by_key(|case| case.variant.position);
    let Some(Case { scenario, .. }) = cases.first() else { return Ok(()) };
    let source = scenario.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    writeln!(out, "{BOLD}{}{BOLD:#}{source}\n{DIM}{}{DIM:#}", scenario.name, scenario.path)?;
    notes(out, cases.iter().flat_map(|case| &case.variant.notes))?;
    cases.iter().try_for_each(|found| case(out, sweep, found))?;
    writeln!(out)
}

/// The verdict on one case for other reports: without colours, and without what `merge` could not say in the same words.
pub fn plain(sweep: &Sweep, of: &Case) -> String {
    let verdict = Case {
        scenario: of.scenario.clone(),
        variant: of.variant.clone(),
        seeds: of.seeds.clone(),
        tally: Tally { measures: IndexMap::new(), ..of.tally.clone() },
        insight: Insight::default(),
    };
    let mut text = Vec::new();
    case(&mut text, sweep, &verdict).expect("writing to memory cannot fail");
    anstream::adapter::strip_str(&String::from_utf8_lossy(&text)).to_string()
}

/// How many expectations are met, as a sentence.
pub fn score(sweep: &Sweep) -> String {
    let met = sweep.cases.iter().filter(|case| case.is_met()).count();
    let all = counted(sweep.cases.len() as u64, "expectation");
    match sweep.shard {
        _ if sweep.stopped_early() => "Stopped at the first failure.".to_owned(),
        Shard::ONLY => format!("{met} of {all} met."),
        shard => format!("{met} of {all} not refuted by shard {shard}; `merge` gives the verdict."),
    }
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
    writeln!(
        out,
        "{style}{}{style:#} {runs}, {simulated} simulated{took}. Reports: {}",
        score(sweep),
        reports.display()
    )
}

/// Four letters for the verdict.
pub fn mark(case: &Case) -> &'static str {
    match case.is_met() {
        true if case.tally.seeds == 0 => "skip",
        true => "ok  ",
        false => "FAIL",
    }
}

fn notes<'a>(out: &mut impl Write, notes: impl Iterator<Item = &'a String>) -> Result<()> {
    let notes: IndexSet<&String> = notes.collect();
    notes.into_iter().try_for_each(|note| writeln!(out, "  {NOTABLE}note{NOTABLE:#}  {note}"))
}

fn case(out: &mut impl Write, sweep: &Sweep, case: &Case) -> Result<()> {
    let (tally, expect, shortfalls) = (&case.tally, &case.variant.expect, case.shortfalls());
    let style = if shortfalls.is_empty() { GOOD } else { BAD };
    writeln!(out, "  {style}{}{style:#}  {BOLD}{}{BOLD:#}: {}", mark(case), case.variant.name, headline(case))?;
    writeln!(out, "{INDENT}{DIM}{}{DIM:#}", case.variant.summary)?;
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
    seeds_shown
        .into_iter()
        .try_for_each(|seed| writeln!(out, "{INDENT}{DIM}replay:{DIM:#} {}", sweep.replay(case, seed)))
}

pub fn headline(case: &Case) -> String {
    let (tally, shortfalls) = (&case.tally, case.shortfalls());
    let seeds = counted(tally.seeds, "seed");
    match &case.variant.expect {
        _ if tally.seeds == 0 => "no seed was run".to_owned(),
        Expect::Pass if shortfalls.is_empty() => format!("passed on {seeds}"),
        Expect::Pass => format!("failed on {}", share(tally.seeds - tally.passed, tally)),
        Expect::Named { .. } if !shortfalls.is_empty() => format!("the expectation is not met on {seeds}"),
        Expect::Named { violates, .. } if !violates.is_empty() && !case.is_complete() => {
            format!("ran on {seeds}; only all {} can decide `violates`", case.planned())
        }
        Expect::Named { violates, .. } if violates.iter().any(|name| !tally.violations.contains_key(name)) => {
            format!("the share of failures is as expected on {seeds}")
        }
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
