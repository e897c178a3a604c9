//! One run, from its first step to its verdict.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use anstyle::Style;
use churnsim_engine::Duration;
use churnsim_scenario::{Entry, Happening, Moment, Outcome, Run, Scenario, Sort, Variant};

use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, healing, place_and_time};

/// About a screen, with the heading and the verdict.
const STORY_LINES: usize = 40;
pub const CHAIN_LINES: usize = 15;
/// Nodes that do the same share a line, if each does so within this time of the one before.
const SAME_NEWS: Duration = Duration::secs(2);
const IDLE: Duration = Duration::mins(10);

/// The same thing, on one or more nodes.
struct Line<'a> {
    first: &'a Happening,
    last_at: Duration,
    nodes: Vec<&'a str>,
    is_cause: bool,
}

impl<'a> Line<'a> {
    fn of(first: &'a Happening, is_cause: bool) -> Self {
        Self { first, last_at: first.at, nodes: first.node.as_deref().into_iter().collect(), is_cause }
    }
}

pub fn heading(out: &mut impl Write, scenario: &Scenario, variant: &Variant, run: &Run) -> Result<()> {
    writeln!(
        out,
        "{BOLD}{}{BOLD:#}, variant {}, seed {}\n{DIM}{}{DIM:#}",
        scenario.name,
        variant.name,
        run.seed,
        variant.summary()
    )?;
    for assumption in &variant.assumes {
        writeln!(out, "{NOTABLE}assumes:{NOTABLE:#} {assumption}")?;
    }
    writeln!(out)
}

/// The chain that `--why` prints by default.
pub fn principal_causes(run: &Run) -> BTreeSet<usize> {
    run.history
        .principal(CHAIN_LINES)
        .into_iter()
        .flat_map(|invariant| run.history.chain(invariant, CHAIN_LINES).0)
        .collect()
}

/// The steps, the violations and the changes that matter most, among those that `is_shown`.
pub fn story(out: &mut impl Write, run: &Run, is_shown: impl Fn(Duration) -> bool) -> Result<()> {
    let causes: BTreeSet<usize> = principal_causes(run);
    let mut lines: Vec<Line> = Vec::new();
    for (index, happening) in
        run.history.happenings.iter().enumerate().filter(|(_, it)| it.sort != Sort::Detail && is_shown(it.at))
    {
        let recent = lines.iter_mut().rev().take(200).filter(|line| line.last_at + SAME_NEWS >= happening.at);
        let (node, is_cause) = (happening.node.as_deref(), causes.contains(&index));
        let is_same = |line: &&mut Line| {
            happening.sort == Sort::Notable
                && line.first.text == happening.text
                && !line.nodes.iter().any(|known| Some(*known) == node)
        };
        match recent.into_iter().find(is_same) {
            Some(line) => {
                line.nodes.extend(node);
                (line.last_at, line.is_cause) = (happening.at, line.is_cause || is_cause);
            }
            None => lines.push(Line::of(happening, is_cause)),
        }
    }
    let is_optional = |line: &Line| line.first.sort == Sort::Notable && !line.is_cause;
    let mut room =
        STORY_LINES.saturating_sub(lines.iter().filter(|line| !is_optional(line)).count()).max(STORY_LINES / 3);
    let before = lines.len();
    lines.retain(|line| !is_optional(line) || room.checked_sub(1).inspect(|left| room = *left).is_some());
    write_lines(out, &lines)?;
    if lines.len() < before {
        writeln!(
            out,
            "{DIM}{} later changes are left out: narrow the story with --from and --to{DIM:#}",
            before - lines.len()
        )?;
    }
    Ok(())
}

/// The recorded causes of an invariant's first violation.
pub fn why(out: &mut impl Write, run: &Run, invariant: &str) -> Result<()> {
    let (chain, left_out) = run.history.chain(invariant, CHAIN_LINES);
    writeln!(out, "{BOLD}Why {invariant} broke{BOLD:#}")?;
    write_happenings(out, chain.iter().map(|&index| &run.history.happenings[index]))?;
    if left_out > 0 {
        writeln!(out, "{DIM}{left_out} more distant causes are left out{DIM:#}")?;
    }
    Ok(())
}

pub fn write_happenings<'a>(out: &mut impl Write, happenings: impl Iterator<Item = &'a Happening>) -> Result<()> {
    write_lines(out, &happenings.map(|happening| Line::of(happening, false)).collect::<Vec<_>>())
}

fn write_lines(out: &mut impl Write, lines: &[Line]) -> Result<()> {
    let mut last = lines.first().map_or(Duration::ZERO, |line| line.first.at);
    for Line { first: Happening { at, sort, text, .. }, nodes, .. } in lines {
        let idle = at.saturating_sub(std::mem::replace(&mut last, *at));
        if idle >= IDLE {
            writeln!(out, "{DIM}{:14}  ... {} pass{DIM:#}", "", idle.floor_to(Duration::mins(1)))?;
        }
        let who = match nodes.as_slice() {
            _ if *sort == Sort::Broke => String::new(),
            [] => String::new(),
            [node] => format!("{node} "),
            few if few.len() <= 5 => format!("each of {} ", few.join(", ")),
            many => format!("each of {} nodes ", many.len()),
        };
        let style = match sort {
            Sort::Step => BOLD,
            Sort::Broke => BAD,
            Sort::Healed => GOOD,
            Sort::Notable | Sort::Detail => Style::new(),
        };
        let indent = if style == Style::new() { "  " } else { "" };
        writeln!(out, "{DIM}{:>14}{DIM:#}  {indent}{style}{who}{text}{style:#}", at.floor_to(Duration::millis(1)))?;
    }
    Ok(())
}

/// The nodes' logs, between the steps and violations.
pub fn log<'a>(out: &mut impl Write, moments: impl Iterator<Item = &'a Moment>) -> Result<()> {
    for Moment { at, entry } in moments {
        write!(out, "{DIM}{at:>16}{DIM:#}  ")?;
        match entry {
            Entry::Step { number, title } => writeln!(out, "{BOLD}step {number}: {title}{BOLD:#}"),
            Entry::Remark(text) => writeln!(out, "{BOLD}{text}{BOLD:#}"),
            Entry::Log { node, level, text } => writeln!(out, "{node:4} {level:7} {text}"),
            Entry::Broke(violation) => {
                writeln!(out, "{BAD}{} breaks:{BAD:#} {}", violation.invariant, violation.detail)
            }
            Entry::Healed(invariant) => writeln!(out, "{GOOD}{invariant} holds again{GOOD:#}"),
        }?;
    }
    Ok(())
}

pub fn verdict(out: &mut impl Write, run: &Run) -> Result<()> {
    let style = if run.outcome() == Outcome::Pass { GOOD } else { BAD };
    writeln!(
        out,
        "\n{style}{}{style:#} after {} and {} events, digest {}",
        run.outcome(),
        run.simulated,
        run.events,
        run.digest
    )?;
    for violation in &run.violations {
        let (name, detail) = (&violation.invariant, &violation.detail);
        writeln!(
            out,
            "  {BOLD}{name}{BOLD:#} broke {}, and {}:\n    {detail}",
            place_and_time(violation),
            healing(violation)
        )?;
    }
    if let Some(stuck) = &run.stuck {
        writeln!(out, "  stuck at {}, in {}: {}", stuck.at, stuck.step, stuck.reason)?;
    }
    run.error.iter().try_for_each(|error| writeln!(out, "  {error}"))?;
    run.measures.iter().try_for_each(|measure| writeln!(out, "  {} took {}", measure.label, measure.took))
}
