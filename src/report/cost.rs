//! A procedure's impact, in words and as JSON.

use churnsim_engine::Duration;
use churnsim_scenario::{Figure, Impact, ImpactTally, Spread};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::style::{counted, rough};

/// The outage of an average node is told only if it is this much longer than that of all, in milliseconds.
const NOTICEABLE: f64 = 1000.0;

/// Whether a worst figure comes with its seed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seeds {
    Named,
    Unnamed,
}

/// One figure over a sweep. Times are seconds.
#[derive(Clone, Serialize, Deserialize)]
pub struct FigureSummary {
    pub median: Number,
    pub worst: Number,
    pub worst_seed: u64,
}

/// A count as it is, and milliseconds as seconds.
pub fn number(figure: Figure, value: f64) -> Number {
    match figure.is_time() {
        false if value.fract() == 0.0 => Number::from(value as u64),
        is_time => Number::from_f64(if is_time { value / 1000.0 } else { value }).expect("the value is finite"),
    }
}

/// Every figure by its name, or `None` if no run was measured.
pub fn figures(tally: &ImpactTally) -> Option<IndexMap<String, FigureSummary>> {
    let summary = |figure: Figure| {
        let Spread { median, worst, worst_seed } = tally.spread(figure)?;
        let summary = FigureSummary { median: number(figure, median), worst: number(figure, worst as f64), worst_seed };
        Some((figure.name().to_owned(), summary))
    };
    Figure::ALL.into_iter().map(summary).collect()
}

/// Such as `no writes for 1m19s (worst 1m42s, seed 31), 3 elections, tolerance 0`.
pub fn of_sweep(tally: &ImpactTally, seeds: Seeds) -> String {
    describe(tally, seeds).unwrap_or_else(|| "impact not measured".to_owned())
}

pub fn of_run(impact: Option<&Impact>) -> String {
    let mut tally = ImpactTally::default();
    impact.into_iter().for_each(|impact| tally.add(0, impact));
    of_sweep(&tally, Seeds::Unnamed)
}

fn describe(tally: &ImpactTally, seeds: Seeds) -> Option<String> {
    let outage = tally.spread(Figure::Outage)?;
    let of_node = tally.spread(Figure::ClientOutage)?;
    let elections = tally.spread(Figure::Elections)?;
    let is_partial =
        of_node.median > outage.median + NOTICEABLE || of_node.worst as f64 > outage.worst as f64 + NOTICEABLE;
    let mut parts = vec![match outage.worst {
        0 if is_partial => "no full outage".to_owned(),
        0 => "no outage".to_owned(),
        _ => format!("no writes for {}", times(outage, seeds)),
    }];
    parts.extend(is_partial.then(|| format!("client outage {}", times(of_node, seeds))));
    match tally.unrecovered {
        0 => {}
        all if all == tally.runs => parts.push("still failing at the end".to_owned()),
        some => parts.push(format!("still failing at the end on {}", counted(some, "seed"))),
    }
    let usual = elections.median.ceil() as u64;
    match elections.worst {
        0 => {}
        worst if worst == usual => parts.push(counted(usual, "election")),
        worst => parts.push(format!("{} (worst {worst})", counted(usual, "election"))),
    }
    parts.push(format!("tolerance {}", tally.spread(Figure::LeastTolerance)?.worst));
    Some(parts.join(", "))
}

fn times(spread: Spread, seeds: Seeds) -> String {
    let median = rough(Duration::millis(spread.median.ceil() as u64));
    match rough(Duration::millis(spread.worst)) {
        worst if worst == median => median.to_string(),
        worst if seeds == Seeds::Unnamed => format!("{median} (worst {worst})"),
        worst => format!("{median} (worst {worst}, seed {})", spread.worst_seed),
    }
}
