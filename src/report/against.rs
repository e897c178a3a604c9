//! `--against`: where one seed goes two ways.

use std::io::{Result, Write};

use churnsim_scenario::{Run, Sort, Variant};

use super::story::{verdict, write_happenings};
use super::style::{BOLD, say};

const CONTEXT: usize = 3;
const AFTER: usize = 6;

pub fn write(out: &mut impl Write, sides: [(&Variant, &Run); 2]) -> Result<()> {
    let [first, second] = sides.map(|(_, run)| &run.history.happenings);
    let shared =
        first.iter().zip(second).take_while(|(a, b)| (a.at, &a.node, &a.text) == (b.at, &b.node, &b.text)).count();
    let is_same = shared == first.len().max(second.len());
    if is_same {
        writeln!(out, "{BOLD}The two runs do the same throughout.{BOLD:#}")?;
    } else if shared > 0 {
        writeln!(out, "{BOLD}The same in both, up to:{BOLD:#}")?;
        write_happenings(out, first[shared.saturating_sub(CONTEXT)..shared].iter())?;
    }
    for (variant, run) in sides {
        writeln!(out)?;
        say!(out, "{BOLD}{} {}:{BOLD:#}", if is_same { "In" } else { "Then, in" }, variant.name)?;
        let rest = run.history.happenings[shared..].iter().enumerate();
        write_happenings(
            out,
            rest.filter(|(index, it)| *index == 0 || it.sort != Sort::Detail).map(|(_, it)| it).take(AFTER),
        )?;
        verdict(out, variant, run)?;
    }
    Ok(())
}
