//! One run, from its first step to its verdict.

use std::io::{Result, Write};

use churnsim_scenario::{Entry, Moment, Outcome, Run, Scenario, Variant};

use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, healing, place_and_time};

pub fn write(out: &mut impl Write, scenario: &Scenario, variant: &Variant, run: &Run) -> Result<()> {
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
    writeln!(out)?;
    run.trace.iter().try_for_each(|moment| line(out, moment))?;
    verdict(out, run)
}

fn line(out: &mut impl Write, Moment { at, entry }: &Moment) -> Result<()> {
    write!(out, "{DIM}{at:>16}{DIM:#}  ")?;
    match entry {
        Entry::Step { number, title } => writeln!(out, "{BOLD}step {number}: {title}{BOLD:#}"),
        Entry::Remark(text) => writeln!(out, "{BOLD}{text}{BOLD:#}"),
        Entry::Log { node, level, text } => writeln!(out, "{node:4} {level:7} {text}"),
        Entry::Broke(violation) => writeln!(out, "{BAD}{} breaks:{BAD:#} {}", violation.invariant, violation.detail),
        Entry::Healed(invariant) => writeln!(out, "{GOOD}{invariant} holds again{GOOD:#}"),
    }
}

fn verdict(out: &mut impl Write, run: &Run) -> Result<()> {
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
