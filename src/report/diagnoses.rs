//! What `diagnose` prints. It repeats no line of the user's log, which may hold secrets.

use std::io::{Result, Write};

use churnsim_scenario::Variant;

use super::style::{BOLD, DIM, GOOD, NOTABLE, counted, say};
use super::terminal::clipped;
use crate::diagnose::Match;

const ROOM: usize = 220;
const MOST_WAYS_OUT: usize = 3;

pub fn list(out: &mut impl Write, matches: &[Match], lines: usize) -> Result<()> {
    let read = counted(lines as u64, "line");
    if matches.is_empty() {
        return say!(out, "No known failure fits the {read}. That does not show that all is well.");
    }
    (1..).zip(matches).try_for_each(|(number, found)| one(out, number, found))?;
    say!(
        out,
        "{DIM}From {read}. The lines shown are the simulated ones, and the files are in churnsim's library.{DIM:#}"
    )?;
    if matches.iter().any(|it| it.failure.system != "clickhouse") {
        say!(
            out,
            "For a way out of your cluster's present state, save its members and peers, and run `churnsim import` and `churnsim fix`."
        )?;
    }
    Ok(())
}

fn one(out: &mut impl Write, number: usize, found: &Match) -> Result<()> {
    let failure = found.failure;
    say!(out, "{BOLD}{number}. {}{BOLD:#} {DIM}(match {:.0}%){DIM:#}", failure.name, 100.0 * found.likeness)?;
    let variant =
        if failure.variant == Variant::BASE { String::new() } else { format!(", variant {}", failure.variant) };
    let source = failure.source.as_ref().map(|source| format!(". Report: {source}")).unwrap_or_default();
    say!(out, "   {DIM}{}{variant}, on {}{source}{DIM:#}", failure.path, failure.release)?;
    failure.description.iter().try_for_each(|text| say!(out, "   {text}"))?;
    say!(out, "   {NOTABLE}harm:{NOTABLE:#} {}", clipped(&failure.harm, ROOM))?;
    for (line, count) in &found.shared {
        say!(out, "   {NOTABLE}you have {}:{NOTABLE:#} {line}", counted(u64::from(*count), "such line"))?;
    }
    for (line, is_there) in found.telling.iter().filter(|(line, _)| found.shared.iter().all(|(shown, _)| shown != line))
    {
        let label = if *is_there { "only this one logs, as you do" } else { "to tell it apart, look for" };
        say!(out, "   {NOTABLE}{label}:{NOTABLE:#} {line}")?;
    }
    for way in failure.ways_out.iter().take(MOST_WAYS_OUT) {
        say!(out, "   {GOOD}way out:{GOOD:#} variant {}", clipped(way, ROOM))?;
    }
    writeln!(out)
}
