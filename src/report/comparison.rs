//! Real runs beside simulated ones.

use std::io::{Result, Write};
use std::path::Path;

use churnsim_engine::Duration;
use churnsim_scenario::{Expect, Outcome, Run, Scenario, Shortfall, Tally, Variant};
use indexmap::IndexSet;

use super::style::{BAD, BOLD, DIM, GOOD, NOTABLE, counted, period, say};

/// A real measure can be this far off just because agents are polled, and take a moment to start.
const SLACK: Duration = Duration::millis(500);

pub struct Comparison<'a> {
    pub scenario: &'a Scenario,
    pub variant: &'a Variant,
    pub simulated: &'a [Run],
    pub real: &'a [Run],
    /// The invariants of which real runs cannot show that they hold.
    pub unobserved: Vec<&'a str>,
    pub has_aftermath: bool,
    pub logs: &'a Path,
}

/// Whether the real runs meet the scenario's `expect`.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    Met,
    Unmet,
    /// All that was seen meets it, but it names these invariants too.
    Unobserved(Vec<&'a str>),
}

struct Row {
    label: String,
    simulated: String,
    real: String,
    differs: bool,
}

impl<'a> Comparison<'a> {
    pub fn verdict(&self) -> Verdict<'a> {
        let mut tally = Tally::default();
        self.real.iter().for_each(|run| tally.add(run));
        let expect = self.variant.expect();
        let is_blind = |missed: &Shortfall| matches!(missed, Shortfall::WrongShare(name, _) if self.is_unseen(name));
        let is_named = |name: &str| {
            expect.wants_violated(name)
                || matches!(expect, Expect::Named { holds, .. } if holds.iter().any(|held| held == name))
        };
        match self.unobserved.iter().copied().filter(|name| is_named(name) && self.is_unseen(name)).collect::<Vec<_>>()
        {
            _ if !tally.shortfalls(expect).iter().all(is_blind) => Verdict::Unmet,
            unseen if unseen.is_empty() => Verdict::Met,
            unseen => Verdict::Unobserved(unseen),
        }
    }

    fn is_unseen(&self, invariant: &str) -> bool {
        self.unobserved.contains(&invariant) && self.real.iter().all(|run| run.violation(invariant).is_none())
    }

    fn all_runs(&self) -> impl Iterator<Item = &'a Run> {
        self.simulated.iter().chain(self.real)
    }

    /// A count of runs. It differs if a real run did what no seed did.
    fn count(&self, label: String, is_counted: impl Fn(&Run) -> bool) -> Row {
        let cell = |runs: &[Run]| format!("{}/{}", runs.iter().filter(|run| is_counted(run)).count(), runs.len());
        let differs = self.real.iter().any(|real| self.simulated.iter().all(|run| is_counted(run) != is_counted(real)));
        Row { label, simulated: cell(self.simulated), real: cell(self.real), differs }
    }

    fn outcomes(&self) -> impl Iterator<Item = Row> {
        let outcomes: std::collections::BTreeSet<Outcome> = self.all_runs().map(Run::outcome).collect();
        outcomes.into_iter().map(|outcome| {
            let row = self.count(outcome.to_string(), |run| run.outcome() == outcome);
            // The invariants' own rows say whether these differ, and leave out what cannot be seen.
            Row { differs: row.differs && outcome > Outcome::Violated, ..row }
        })
    }

    fn violations(&self) -> impl Iterator<Item = Row> {
        let names: IndexSet<&String> =
            self.all_runs().flat_map(|run| &run.violations).map(|broke| &broke.invariant).collect();
        names.into_iter().map(|name| match self.count(format!("{name} broke"), |run| run.violation(name).is_some()) {
            row if self.is_unseen(name) => Row { real: "unobserved".into(), differs: false, ..row },
            row => row,
        })
    }

    fn measures(&self) -> impl Iterator<Item = Row> {
        let labels: IndexSet<&String> =
            self.all_runs().flat_map(|run| &run.measures).map(|measure| &measure.label).collect();
        labels.into_iter().map(|label| {
            let [simulated, real] = [self.simulated, self.real].map(|runs| {
                let measures = runs.iter().flat_map(|run| &run.measures).filter(|measure| measure.label == *label);
                let mut times: Vec<Duration> = measures.map(|measure| measure.took).collect();
                times.sort();
                times
            });
            let taken = self.count(String::new(), |run| run.measures.iter().any(|measure| measure.label == *label));
            let is_outside = |&time: &Duration| {
                simulated.iter().all(|&known| known > time + SLACK)
                    || simulated.iter().all(|&known| known + SLACK < time)
            };
            Row {
                label: label.clone(),
                differs: taken.differs || real.iter().any(is_outside),
                simulated: format!("{}{}", taken.simulated, spread(&simulated)),
                real: format!("{}{}", taken.real, spread(&real)),
            }
        })
    }
}

/// The median of sorted times, and their range.
fn spread(times: &[Duration]) -> String {
    let (Some(least), Some(most)) = (times.first(), times.last()) else { return String::new() };
    let median = (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2;
    format!("  {:.1} s ({:.1}..{:.1})", median.as_secs_f64(), least.as_secs_f64(), most.as_secs_f64())
}

pub fn write(out: &mut impl Write, comparison: &Comparison) -> Result<()> {
    let Comparison { scenario, variant, real, .. } = comparison;
    say!(out, "{BOLD}{}{BOLD:#}, variant {}", scenario.name, variant.name)?;
    say!(out, "{DIM}{}{DIM:#}", scenario.path)?;
    let heading = Row { label: String::new(), simulated: "simulated".into(), real: "real".into(), differs: false };
    let rows: Vec<Row> = [heading]
        .into_iter()
        .chain(comparison.outcomes())
        .chain(comparison.violations())
        .chain(comparison.measures())
        .collect();
    let width = |cell: fn(&Row) -> &String| rows.iter().map(|row| cell(row).chars().count()).max().unwrap_or(0);
    let first = width(|row| &row.label);
    let second = width(|row| &row.simulated);
    for Row { label, simulated, real, differs } in &rows {
        let mark = if *differs { format!("   {NOTABLE}differs{NOTABLE:#}") } else { String::new() };
        say!(out, "  {label:first$}   {simulated:second$}   {real}{mark}")?;
    }

    let mut shown = IndexSet::new();
    for run in *real {
        for broke in run.violations.iter().filter(|broke| shown.insert(&broke.invariant)) {
            say!(out, "  real run {}: {} broke. {}: {}", run.seed, broke.invariant, period(broke), broke.detail)?;
        }
        if let Some(stuck) = &run.stuck {
            say!(out, "  real run {}: stuck at {}, in {}: {}", run.seed, stuck.at, stuck.step, stuck.reason)?;
        }
        if let Some(error) = &run.error {
            say!(out, "  real run {}: {BAD}error:{BAD:#} {error}", run.seed)?;
        }
    }
    let unseen: Vec<&str> = comparison.unobserved.iter().copied().filter(|name| comparison.is_unseen(name)).collect();
    if !unseen.is_empty() {
        say!(out, "  {NOTABLE}unobserved:{NOTABLE:#} {}", unseen.join(", "))?;
    }
    if comparison.has_aftermath {
        say!(out, "  {NOTABLE}left out of real runs:{NOTABLE:#} the aftermath's wait for long timers")?;
    }
    let runs = counted(real.len() as u64, "real run");
    match comparison.verdict() {
        Verdict::Met => say!(out, "  {GOOD}ok{GOOD:#}    `expect` is met in {runs}, as far as observed"),
        Verdict::Unmet => say!(out, "  {BAD}FAIL{BAD:#}  `expect` is not met in {runs}"),
        Verdict::Unobserved(names) => {
            say!(out, "  {NOTABLE}open{NOTABLE:#}  `expect` names what is unobserved: {}", names.join(", "))
        }
    }?;
    say!(out, "  {DIM}logs: {}{DIM:#}", comparison.logs.display())?;
    writeln!(out)
}
