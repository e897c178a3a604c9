//! Annotations and the step summary, when churnsim runs under GitHub Actions.

use std::fs::File;
use std::io::{self, Result, Write};
use std::path::Path;

use churnsim_scenario::Errors;

use super::directory::about;
use super::verdict::Verdict;
use super::{Shard, Sweep, terminal};

fn is_active() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Marks each fault at its line.
pub fn input_errors(errors: &Errors) {
    for error in errors.iter().filter(|_| is_active()) {
        let place = error.span().map(|span| {
            let (line, column) = span.position();
            format!("file={},line={line},col={column},", file(span.path()))
        });
        annotate(&format!("{}title=churnsim", place.unwrap_or_default()), &error.render(false));
    }
}

/// Marks each scenario that misses its expectation, and adds the results to the job's page.
pub fn results(sweep: &Sweep) -> Result<()> {
    if !is_active() {
        return Ok(());
    }
    for case in sweep.cases.iter().filter(|case| !case.is_met()) {
        let title = property(&format!("{} ({})", case.scenario.name, case.variant.name));
        let properties = format!("file={},title={title}", file(Path::new(&case.scenario.path)));
        annotate(&properties, &terminal::plain(sweep, case));
    }
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let page = File::options().append(true).create(true).open(&path);
    page.and_then(|mut page| step_summary(&mut page, sweep)).map_err(about(Path::new(&path)))
}

/// The runner reads commands from both streams. Standard error keeps them out of `--json`.
fn annotate(properties: &str, message: &str) {
    // With standard error closed, the exit status still gives the verdict.
    let _ = writeln!(io::stderr(), "::error {properties}::{}", data(message.trim_end()));
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// GitHub places an annotation by its path from the root of the checkout.
fn file(path: &Path) -> String {
    let in_checkout = std::env::var_os("GITHUB_WORKSPACE")
        .and_then(|root| Some(std::path::absolute(path).ok()?.strip_prefix(root).ok()?.to_owned()));
    property(&in_checkout.as_deref().unwrap_or(path).to_string_lossy())
}

fn step_summary(out: &mut impl Write, sweep: &Sweep) -> Result<()> {
    let shard = if sweep.shard == Shard::ONLY { String::new() } else { format!(", shard {}", sweep.shard) };
    writeln!(out, "## churnsim{shard}\n\n{}", sweep.score())?;
    for case in sweep.cases.iter().filter(|case| !case.is_met()) {
        writeln!(out, "\n### {}\n", markdown(&case.scenario.path))?;
        // No text can end an indented code block.
        for line in terminal::plain(sweep, case).trim_end().split(['\n', '\r']) {
            writeln!(out, "    {line}")?;
        }
    }
    writeln!(
        out,
        "\n<details><summary>All variants</summary>\n\n| | Scenario | Variant | Result | Impact |\n|---|---|---|---|---|"
    )?;
    for case in &sweep.cases {
        let verdict = Verdict::of(sweep, case, &case.variant.system);
        let cells =
            [&case.scenario.path, &case.variant.name, &verdict.headline, &verdict.impact].map(|cell| markdown(cell));
        writeln!(out, "| {} | {} |", verdict.mark.word(), cells.join(" | "))?;
    }
    writeln!(out, "\n</details>\n")
}

fn markdown(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_control() => " ".to_owned(),
        _ if letter.is_ascii_punctuation() => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
