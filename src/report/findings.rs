//! What `explore` prints.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use churnsim_engine::BranchId;
use churnsim_scenario::{Node, RunError, Scenario, Variant};

use super::case::{ScenarioFacts, VariantFacts};
use super::heading::Heading;
use super::style::{BAD, BOLD, DIM, GOOD, counted, say};
use super::terminal;
use churnsim_search::{Finding, Search};

pub fn heading(
    out: &mut impl Write,
    scenario: &Scenario,
    variant: &Variant,
    unused_verbs: &[String],
) -> io::Result<()> {
    let mut facts = VariantFacts::of(scenario, variant);
    facts.notes.extend(unused_verbs.iter().map(|verb| format!("no allowed move uses `{verb}`")));
    say!(out, "{BOLD}{}{BOLD:#}", scenario.path)?;
    terminal::provenance(out, &Heading::of(&ScenarioFacts::of(scenario), &[&facts]))
}

pub fn finding(out: &mut impl Write, finding: &Finding, path: &Path) -> io::Result<()> {
    let specimen = &finding.specimen;
    let first_run = finding.first_run;
    let steps = counted(specimen.draft.steps.len() as u64, "step");
    writeln!(out)?;
    say!(out, "  {BAD}FOUND{BAD:#} in run {first_run}, shrunk to {steps}: {}", path.display())?;
    say!(out, "        {}", specimen.reason())?;
    specimen.draft.steps.iter().try_for_each(|step| say!(out, "        {DIM}- {}{DIM:#}", unbraced(&step.node)))
}

fn unbraced(step: &Node) -> String {
    let text = step.to_string();
    text.strip_prefix("{ ").and_then(|text| text.strip_suffix(" }")).unwrap_or(&text).to_owned()
}

pub fn error(out: &mut impl Write, error: &RunError, path: &Path) -> io::Result<()> {
    writeln!(out)?;
    say!(out, "  {BAD}ERROR{BAD:#} not shrunk: {}", path.display())?;
    say!(out, "        {error}")
}

/// `files` are those of the findings, in order. `branches` are the model's.
pub fn totals(out: &mut impl Write, search: &Search, files: &[PathBuf], branches: &[&'static str]) -> io::Result<()> {
    let findings = &search.findings;
    let missed: Vec<_> = branches.iter().filter(|what| !findings.branches.has_reached(BranchId(what))).collect();
    if !branches.is_empty() && !search.has_what_it_wants() {
        let reached = branches.len() - missed.len();
        let rest = if missed.is_empty() { "" } else { " In no run:" };
        writeln!(out, "\nThe runs reached {reached} of the model's {} notable branches.{rest}", branches.len())?;
        missed.iter().try_for_each(|what| say!(out, "  {DIM}{what}{DIM:#}"))?;
    }
    writeln!(out)?;
    for (finding, path) in findings.all.iter().zip(files) {
        say!(out, "{:>12}  {}, first in run {}", counted(finding.runs, "run"), path.display(), finding.first_run)?;
        if let Some(BranchId(what)) = findings.cause(finding) {
            say!(out, "{:12}  {DIM}likely cause: {what}{DIM:#}", "")?;
        }
    }
    let counts = &search.counts;
    let colour = if files.is_empty() { GOOD } else { BAD };
    let found = counted(files.len() as u64, "finding");
    let runs = counted(counts.runs, "run");
    write!(out, "{colour}{found}{colour:#} in {runs}: {} violated, {} stuck", counts.violated, counts.stuck)?;
    say!(out, ", {} with an error, {} invalid", counts.errors, counts.invalid)?;
    if counts.restless > 0 {
        say!(out, "{} never came to rest, and had no long wait or aftermath", counted(counts.restless, "run"))?;
    }
    let first_fault = search.first_invalid.iter().flat_map(|errors| errors.iter()).next();
    first_fault.map_or(Ok(()), |fault| say!(out, "The first invalid procedure: {}", fault.message()))
}
