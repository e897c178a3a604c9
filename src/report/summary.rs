//! `summary.json`, which `run --json` prints too. With the CSV files it holds all that `merge` needs.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use churnsim_engine::{Duration, Share};
use churnsim_scenario::{Expect, Harms, Stuck, Tally};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::case::{ScenarioFacts, VariantFacts};
use super::cost::{self, FigureSummary};
use super::directory::ReportFile;
use super::insight::Insight;
use super::tables::RowCounts;
use super::{Case, Fingerprint, ReplayCommand, Shard, Sweep};

pub const FILE: ReportFile = ReportFile { name: "summary.json", mark: "\"churnsim_version\"" };
/// It rises when a key or a column of any report file is removed or changes its meaning.
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    format_version: u64,
    pub churnsim_version: String,
    pub shard: Shard,
    pub stopped_early: bool,
    pub replay: ReplayCommand,
    pub rows: RowCounts,
    pub results: Vec<CaseSummary>,
}

#[derive(Serialize, Deserialize)]
pub struct CaseSummary {
    pub scenario: String,
    pub variant: String,
    seeds: u64,
    passed: u64,
    stuck: u64,
    errors: u64,
    violations: IndexMap<String, u64>,
    /// On how many seeds each invariant was never checked.
    #[serde(default)]
    unchecked: BTreeMap<String, u64>,
    impact: Option<IndexMap<String, FigureSummary>>,
    /// Those of the invariants that broke.
    #[serde(default)]
    harms: Harms,
    expectation_met: bool,
    complete: bool,
    checked_against: String,
    /// The two parts of `checked_against`.
    system: Option<String>,
    evidence: Option<String>,
    #[serde(default)]
    ignored: Vec<String>,
    assumes: Vec<String>,
    notes: Vec<String>,
    name: String,
    description: Option<String>,
    source: Option<String>,
    position: usize,
    pub seed_range: Range<u64>,
    /// `None` is `pass`.
    expect: Option<NamedExpectation>,
    first_stuck: Option<FirstStuck>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Serialize, Deserialize)]
struct NamedExpectation {
    violates: Vec<String>,
    share_per_million: Option<[u32; 2]>,
    holds: Vec<String>,
    stuck: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct FirstStuck {
    seed: u64,
    at_s: f64,
    step: String,
    reason: String,
}

impl Summary {
    pub fn of(sweep: &Sweep, rows: RowCounts) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            churnsim_version: sweep.version.clone(),
            shard: sweep.shard,
            stopped_early: sweep.stopped_early(),
            replay: sweep.replay.clone(),
            rows,
            results: sweep.cases.iter().map(CaseSummary::of).collect(),
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// Reads the summary of a report that this or an earlier version of churnsim has written.
    pub fn read(directory: &Path) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Versions {
            format_version: u64,
            churnsim_version: String,
        }

        let path = directory.join(FILE.name);
        let read = || {
            let bytes = std::fs::read(&path)?;
            let Versions { format_version, churnsim_version } = serde_json::from_slice(&bytes)?;
            if format_version != FORMAT_VERSION {
                return Err(io::Error::other(format!(
                    "churnsim {churnsim_version} wrote it in format {format_version}, and this one reads format {FORMAT_VERSION}"
                )));
            }
            let summary: Self = serde_json::from_slice(&bytes)?;
            if summary.results.is_empty() || summary.results.iter().any(|result| result.seed_range.is_empty()) {
                return Err(io::Error::other("it names no seeds"));
            }
            Ok(summary)
        };
        read().map_err(|error| io::Error::other(format!("cannot use {}: {error}", path.display())))
    }

    /// The sweep of which this is a shard, before any run.
    pub fn whole_sweep(&self) -> Sweep {
        let cases = self.results.iter().map(CaseSummary::blank_case).collect();
        Sweep { cases, shard: Shard::ONLY, replay: self.replay.clone(), version: self.churnsim_version.clone() }
    }
}

impl CaseSummary {
    fn of(case: &Case) -> Self {
        let Case { scenario, variant, seeds, tally, .. } = case;
        let scenario = scenario.clone();
        let variant = variant.clone();
        let seeds = seeds.clone();
        let tally = tally.clone();
        let checked_against = variant.provenance();
        let mut harms = variant.harms;
        harms.0.retain(|name, _| tally.violations.contains_key(name));
        harms.0.sort_keys();
        let expect = match variant.expect {
            Expect::Pass => None,
            Expect::Named { violates, share, holds, allows_stuck } => {
                let share_per_million = share.map(|share| [*share.start(), *share.end()].map(Share::parts_per_million));
                Some(NamedExpectation { violates, share_per_million, holds, stuck: allows_stuck })
            }
        };
        let first_stuck =
            |(seed, Stuck { at, step, reason })| FirstStuck { seed, at_s: at.as_secs_f64(), step, reason };
        Self {
            scenario: scenario.path,
            variant: variant.name,
            seeds: tally.seeds,
            passed: tally.passed,
            stuck: tally.stuck,
            errors: tally.errors,
            violations: tally.violations.into_iter().map(|(name, broken)| (name, broken.seeds)).collect(),
            expectation_met: case.is_met(),
            complete: case.is_complete(),
            unchecked: tally.unchecked.into_iter().collect(),
            impact: cost::figures(&tally.impact),
            harms,
            checked_against,
            system: Some(variant.system),
            evidence: variant.evidence,
            ignored: variant.ignored,
            assumes: variant.assumes,
            notes: variant.notes,
            name: scenario.name,
            description: scenario.description,
            source: scenario.source,
            position: variant.position,
            seed_range: seeds,
            expect,
            first_stuck: tally.first_stuck.map(first_stuck),
            fingerprint: scenario.fingerprint,
        }
    }

    /// Adds to the case of the whole sweep what this shard's rows do not hold.
    pub fn add_to(&self, case: &mut Case) {
        case.variant.harms.0.extend(self.harms.0.clone());
        for (name, seeds) in &self.unchecked {
            *case.tally.unchecked.entry(name.clone()).or_default() += seeds;
        }
    }

    /// Where this seed got stuck, if it is the first that did.
    pub fn stuck_on(&self, seed: u64) -> Option<Stuck> {
        let FirstStuck { at_s, step, reason, .. } = self.first_stuck.clone().filter(|first| first.seed == seed)?;
        Some(Stuck { at: Duration::micros((at_s * 1e6).round() as u64), step, reason })
    }

    fn blank_case(&self) -> Case {
        let expect = self.expect.clone().map_or(Expect::Pass, |named| Expect::Named {
            violates: named.violates,
            share: named.share_per_million.map(|[low, high]| Share::per_million(low)..=Share::per_million(high)),
            holds: named.holds,
            allows_stuck: named.stuck,
        });
        Case {
            scenario: ScenarioFacts {
                path: self.scenario.clone(),
                name: self.name.clone(),
                description: self.description.clone(),
                source: self.source.clone(),
                fingerprint: self.fingerprint.clone(),
            },
            variant: VariantFacts {
                name: self.variant.clone(),
                position: self.position,
                system: self.system.clone().unwrap_or_else(|| self.checked_against.clone()),
                evidence: self.evidence.clone(),
                ignored: self.ignored.clone(),
                harms: Harms::default(),
                assumes: self.assumes.clone(),
                notes: self.notes.clone(),
                expect,
            },
            seeds: self.seed_range.clone(),
            tally: Tally::default(),
            insight: Insight::default(),
        }
    }
}
