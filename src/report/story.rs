//! One run, from its first step to its verdict.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use anstyle::Style;
use churnsim_engine::Duration;
use churnsim_scenario::{Entry, Happening, Moment, Outcome, Run, Scenario, Sort, Variant};

use super::case::{ScenarioFacts, VariantFacts};
use super::heading::Heading;
use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, period, rough, say};
use super::{cost, terminal};

/// About a screen, with the heading and the verdict.
const STORY_LINES: usize = 40;
const CHAIN_LINES: usize = 15;
/// Nodes that do the same share a line, if each does so within this time of the one before.
const SAME_NEWS: Duration = Duration::secs(2);
const IDLE: Duration = Duration::mins(10);

/// The same thing, on one or more nodes.
pub struct Line<'a> {
    pub first: &'a Happening,
    last_at: Duration,
    pub nodes: Vec<&'a str>,
    pub is_cause: bool,
}

impl<'a> Line<'a> {
    fn of(first: &'a Happening, is_cause: bool) -> Self {
        Self { first, last_at: first.at, nodes: first.node.as_deref().into_iter().collect(), is_cause }
    }

    /// Whether a story that is too long may leave it out. Steps, causes and violations always stay.
    pub fn is_optional(&self) -> bool {
        self.first.sort == Sort::Notable && !self.is_cause
    }
}

/// What `--why` explains, and what led to it.
pub struct Chain {
    /// Such as `quorum_kept broke`.
    pub question: String,
    /// Indexes of happenings, the oldest first.
    pub causes: Vec<usize>,
    left_out: usize,
}

impl Chain {
    /// That of an invariant's first violation, or with `None` that of the step at which the run got stuck.
    pub fn of(run: &Run, invariant: Option<&str>) -> Option<Self> {
        let (happening, question) = match invariant {
            Some(name) => (*run.history.violations.get(name)?, format!("{name} broke")),
            None => (run.history.stuck?, "the run got stuck".to_owned()),
        };
        let (causes, left_out) = run.history.chain(happening, CHAIN_LINES);
        Some(Self { question, causes, left_out })
    }

    /// That of the run's worst violation.
    pub fn of_worst(variant: &Variant, run: &Run) -> Option<Self> {
        Self::of(run, variant.harms().worst(run).map(|worst| worst.invariant.as_str()))
    }
}

pub fn heading(out: &mut impl Write, scenario: &Scenario, variant: &Variant, run: &Run) -> Result<()> {
    say!(out, "{BOLD}{}{BOLD:#}, variant {}, seed {}", scenario.name, variant.name, run.seed)?;
    terminal::provenance(out, &Heading::of(&ScenarioFacts::of(scenario), &[&VariantFacts::of(scenario, variant)]))?;
    writeln!(out)
}

/// A line for each happening that is wanted. Equal changes on several nodes share one.
pub fn fold<'a>(run: &'a Run, chain: Option<&Chain>, is_wanted: impl Fn(&Happening, bool) -> bool) -> Vec<Line<'a>> {
    let causes: BTreeSet<usize> = chain.iter().flat_map(|chain| &chain.causes).copied().collect();
    let mut lines: Vec<Line> = Vec::new();
    for (index, happening) in run.history.happenings.iter().enumerate() {
        let is_cause = causes.contains(&index);
        if !is_wanted(happening, is_cause) {
            continue;
        }
        let node = happening.node.as_deref();
        let is_same = |line: &&mut Line| {
            happening.sort == Sort::Notable
                && line.last_at + SAME_NEWS >= happening.at
                && line.first.text == happening.text
                && !line.nodes.iter().any(|known| Some(*known) == node)
        };
        match lines.iter_mut().rev().take(200).take_while(|line| line.first.sort != Sort::Step).find(is_same) {
            Some(line) => {
                line.nodes.extend(node);
                line.last_at = happening.at;
                line.is_cause |= is_cause;
            }
            None => lines.push(Line::of(happening, is_cause)),
        }
    }
    lines
}

/// The steps, the violations and the changes that matter most, among those that `is_shown`.
pub fn story(out: &mut impl Write, variant: &Variant, run: &Run, is_shown: impl Fn(Duration) -> bool) -> Result<()> {
    let chain = Chain::of_worst(variant, run);
    let mut lines = fold(run, chain.as_ref(), |happening, _| happening.sort != Sort::Detail && is_shown(happening.at));
    let kept = lines.iter().filter(|line| !line.is_optional()).count();
    let mut room = STORY_LINES.saturating_sub(kept).max(STORY_LINES / 3);
    let before = lines.len();
    lines.retain(|line| !line.is_optional() || room.checked_sub(1).inspect(|left| room = *left).is_some());
    write_lines(out, &lines)?;
    match before - lines.len() {
        0 => Ok(()),
        more => say!(out, "{DIM}{more} later changes are left out: narrow the story with --from and --to{DIM:#}"),
    }
}

pub fn why(out: &mut impl Write, run: &Run, chain: &Chain) -> Result<()> {
    say!(out, "{BOLD}Why {}{BOLD:#}", chain.question)?;
    write_happenings(out, chain.causes.iter().map(|&index| &run.history.happenings[index]))?;
    match chain.left_out {
        0 => Ok(()),
        more => say!(out, "{DIM}{more} more distant causes are left out{DIM:#}"),
    }
}

pub fn write_happenings<'a>(out: &mut impl Write, happenings: impl Iterator<Item = &'a Happening>) -> Result<()> {
    write_lines(out, &happenings.map(|happening| Line::of(happening, false)).collect::<Vec<_>>())
}

fn write_lines(out: &mut impl Write, lines: &[Line]) -> Result<()> {
    let mut last = lines.first().map_or(Duration::ZERO, |line| line.first.at);
    for Line { first: Happening { at, sort, text, .. }, nodes, .. } in lines {
        let idle = at.saturating_sub(std::mem::replace(&mut last, *at));
        if idle >= IDLE {
            say!(out, "{DIM}{:14}  ... {} pass{DIM:#}", "", idle.floor_to(Duration::mins(1)))?;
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
            Sort::Broke | Sort::Stuck => BAD,
            Sort::Healed => GOOD,
            Sort::Impact => NOTABLE,
            Sort::Notable | Sort::Detail => Style::new(),
        };
        let indent = if style == Style::new() { "  " } else { "" };
        say!(out, "{DIM}{:>14}{DIM:#}  {indent}{style}{who}{text}{style:#}", at.floor_to(Duration::millis(1)))?;
    }
    Ok(())
}

/// The nodes' logs, between the steps and violations.
pub fn log<'a>(out: &mut impl Write, moments: impl Iterator<Item = &'a Moment>) -> Result<()> {
    for Moment { at, entry } in moments {
        let text = match entry {
            Entry::Step { number, title } => format!("{BOLD}step {number}: {title}{BOLD:#}"),
            Entry::Remark(text) | Entry::Wait(text) => format!("{BOLD}{text}{BOLD:#}"),
            Entry::Log { node, level, text } => format!("{node:4} {level:7} {text}"),
            Entry::Impact(text) => format!("{NOTABLE}{text}{NOTABLE:#}"),
            Entry::Stuck(stuck) => format!("{BAD}stuck{BAD:#} in {}: {}", stuck.step, stuck.reason),
            Entry::Broke(violation) => format!("{BAD}{} breaks:{BAD:#} {}", violation.invariant, violation.detail),
            Entry::Healed(invariant) => format!("{GOOD}{invariant} holds again{GOOD:#}"),
        };
        say!(out, "{DIM}{at:>16}{DIM:#}  {text}")?;
    }
    Ok(())
}

/// What went wrong in a run, the worst first, and what it cost.
pub fn conclusion(variant: &Variant, run: &Run) -> Vec<String> {
    let harms = variant.harms();
    let mut violations: Vec<_> = run.violations.iter().collect();
    violations.sort_by_key(|violation| harms.rank(&violation.invariant));
    let mut lines = Vec::new();
    if let Some(worst) = violations.first() {
        lines.push(harms.title(&worst.invariant, ""));
        lines.push(format!("{}: {}", period(worst), worst.detail));
    }
    lines.extend(
        run.stuck.iter().map(|stuck| format!("stuck at {}, in {}: {}", rough(stuck.at), stuck.step, stuck.reason)),
    );
    lines.extend(run.error.iter().map(ToString::to_string));
    lines.push(cost::of_run(run.impact.as_ref()));
    let others = violations.iter().skip(1).map(|it| format!("{} ({})", it.invariant, period(it).to_lowercase()));
    lines.extend(others.reduce(|list, next| format!("{list}, {next}")).map(|list| format!("also broke: {list}")));
    lines
}

pub fn verdict(out: &mut impl Write, variant: &Variant, run: &Run) -> Result<()> {
    let style = if run.outcome() == Outcome::Pass { GOOD } else { BAD };
    writeln!(out)?;
    say!(
        out,
        "{style}{}{style:#} after {} and {} events, digest {}",
        run.outcome(),
        run.simulated,
        run.events,
        run.digest
    )?;
    conclusion(variant, run).iter().try_for_each(|line| say!(out, "  {line}"))?;
    run.measures.iter().try_for_each(|measure| say!(out, "  {} took {}", measure.label, measure.took))
}
