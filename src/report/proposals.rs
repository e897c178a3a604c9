//! What `fix` prints.

use std::io::{Result, Write};

use churnsim_search::{Mending, Proposal, Sheet, Tried};
use similar::{ChangeTag, TextDiff};

use super::cost::{self, Seeds};
use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, counted, say};

/// `edited` has the file with each proposal, where that could be written.
pub fn mending(
    out: &mut impl Write,
    sheet: &Sheet,
    mending: &Mending,
    edited: &[Option<Sheet>],
    took: std::time::Duration,
) -> Result<()> {
    let (failure, proposals, release, tried) = match mending {
        Mending::Needless(seeds) => {
            return say!(out, "  {GOOD}ok{GOOD:#}    no fix is needed: it passed on {}", counted(*seeds, "seed"));
        }
        Mending::Undecided(seeds) => {
            return say!(
                out,
                "  {NOTABLE}open{NOTABLE:#}  `--budget` ran out after {}, none of which failed",
                counted(*seeds, "seed")
            );
        }
        Mending::Searched { failure, proposals, release, tried } => (failure, proposals, release, tried),
    };
    say!(out, "  {BAD}FAIL{BAD:#}  {failure}")?;
    for (number, (proposal, edited)) in (1..).zip(proposals.iter().zip(edited)) {
        writeln!(out)?;
        heading(out, number, proposal)?;
        match edited {
            Some(edited) => diff(out, &sheet.scenario().path, &sheet.without_secrets(), &edited.without_secrets())?,
            None => say!(out, "steps: {}", proposal.steps)?,
        }
    }
    writeln!(out)?;
    if proposals.is_empty() {
        attempts(out, tried)?;
    }
    if let Some(release) = release {
        say!(out, "On release {BOLD}{release}{BOLD:#} the procedure passes unchanged, on 1000 fresh seeds.")?;
    }
    let found = match proposals.len() {
        0 => "No fix".to_owned(),
        1 => "1 fix".to_owned(),
        count => format!("{count} fixes"),
    };
    let end = if tried.is_cut_short { ", when `--budget` ran out" } else { "" };
    say!(
        out,
        "{found} among {}, in {:.1} s{end}.",
        counted(tried.procedures as u64, "changed procedure"),
        took.as_secs_f64()
    )
}

fn heading(out: &mut impl Write, number: usize, proposal: &Proposal) -> Result<()> {
    say!(out, "{GOOD}Fix {number}{GOOD:#}  {BOLD}{}{BOLD:#}", proposal.remedies.join(". "))?;
    let impact = cost::of_sweep(&proposal.tally.impact, Seeds::Unnamed);
    say!(out, "       passed on {} fresh seeds with the aftermath; {impact}", proposal.tally.seeds)?;
    if proposal.is_risky {
        say!(
            out,
            "       {NOTABLE}a last resort:{NOTABLE:#} it loses any write that the survivors lack, and the lost servers must never return"
        )?;
    }
    if proposal.loses_data {
        say!(out, "       {BAD}it loses data{BAD:#}, by an invariant that the scenario has switched off")?;
    }
    Ok(())
}

fn diff(out: &mut impl Write, path: &str, old: &str, new: &str) -> Result<()> {
    say!(out, "{DIM}--- {path}{DIM:#}")?;
    say!(out, "{DIM}+++ {path}{DIM:#}")?;
    let diff = TextDiff::from_lines(old, new);
    for hunk in diff.unified_diff().context_radius(2).iter_hunks() {
        say!(out, "{DIM}{}{DIM:#}", hunk.header())?;
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Equal => anstyle::Style::new(),
                ChangeTag::Delete => BAD,
                ChangeTag::Insert => GOOD,
            };
            say!(out, "{style}{}{}{style:#}", change.tag(), change.value().trim_end_matches(['\r', '\n']))?;
        }
    }
    Ok(())
}

fn attempts(out: &mut impl Write, tried: &Tried) -> Result<()> {
    if tried.remedies.is_empty() {
        return say!(out, "No remedy fits these steps.");
    }
    say!(out, "These were tried, alone and together:")?;
    tried.remedies.iter().try_for_each(|remedy| say!(out, "  {remedy}"))?;
    tried
        .closest
        .iter()
        .try_for_each(|(remedies, why)| say!(out, "The closest: {}. Even so, {why}", remedies.join(". ")))
}
