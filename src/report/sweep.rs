//! A sweep's results, and the writing of all its report files.

use std::io::{Result, Write};
use std::path::Path;

use churnsim_scenario::Run;

use super::directory::Directory;
use super::heading::Heading;
use super::html::{self, Rerun};
use super::style::counted;
use super::tables::Tables;
use super::verdict::Verdict;
use super::{Case, ReplayCommand, Rows, Shard, Summary, junit, summary, tables};

/// What `run` or `merge` has found so far.
pub struct Sweep {
    /// By path, and then by variant.
    pub cases: Vec<Case>,
    pub shard: Shard,
    pub replay: ReplayCommand,
    /// The version of churnsim that ran the seeds.
    pub version: String,
}

impl Sweep {
    pub fn new(cases: Vec<Case>, shard: Shard, replay: ReplayCommand) -> Self {
        Self { cases, shard, replay, version: env!("CARGO_PKG_VERSION").to_owned() }
    }

    /// The heading and the verdicts of some cases of one scenario, in the order of its file.
    pub fn judge<'a>(&self, cases: impl Iterator<Item = &'a Case>) -> Option<(Heading, Vec<(&'a Case, Verdict)>)> {
        let mut cases: Vec<&Case> = cases.collect();
        cases.sort_by_key(|case| case.variant.position);
        let first = cases.first()?;
        let variants: Vec<_> = cases.iter().map(|case| &case.variant).collect();
        let verdicts = cases.iter().map(|&case| (case, Verdict::of(self, case, &first.variant.system)));
        Some((Heading::of(&first.scenario, &variants), verdicts.collect()))
    }

    /// How many expectations are met, as a sentence.
    pub fn score(&self) -> String {
        let met = self.cases.iter().filter(|case| case.is_met()).count();
        let all = counted(self.cases.len() as u64, "expectation");
        match self.shard {
            _ if self.stopped_early() => "Stopped at the first failure, by --fail-fast.".to_owned(),
            Shard::ONLY => format!("{met} of {all} met."),
            shard => format!("{met} of {all} not refuted by shard {shard}; `merge` gives the verdict."),
        }
    }
    /// The command that replays one seed of a case.
    pub fn replay(&self, case: &Case, seed: u64) -> String {
        self.replay.line(&case.scenario.path, &case.variant.name, seed)
    }

    /// The cases of each scenario.
    pub fn scenarios(&self) -> impl Iterator<Item = &[Case]> {
        self.cases.chunk_by(|first, second| first.scenario.path == second.scenario.path)
    }

    /// Whether some of this shard's seeds have not run.
    pub fn stopped_early(&self) -> bool {
        let mut parts = self.cases.iter().zip(self.shard.seeds(&self.cases));
        parts.any(|(case, seeds)| case.tally.seeds < seeds.end - seeds.start)
    }
}

/// A report in the making. Dropped before [`Report::commit`], it leaves the directory as it was.
pub struct Report {
    pub sweep: Sweep,
    directory: Directory,
    tables: Tables,
}

impl Report {
    pub fn create(path: &Path, sweep: Sweep) -> Result<Self> {
        let directory =
            Directory::open(path, &[&tables::FILES[..], &[html::INDEX, junit::FILE, summary::FILE]].concat())?;
        Ok(Self { sweep, tables: Tables::create(&directory)?, directory })
    }

    /// Adds a run of the case with that index. Runs must come by case, and then by seed.
    pub fn add(&mut self, case: usize, run: &Run) -> Result<()> {
        self.add_rows(case, run, &Rows::of(&self.sweep.cases[case], run))
    }

    /// The same, for a run whose rows another report has already written.
    pub fn add_rows(&mut self, case: usize, run: &Run, rows: &Rows) -> Result<()> {
        let case = &mut self.sweep.cases[case];
        case.tally.add(run);
        case.insight.add(run, &case.variant);
        self.tables.add(rows)
    }

    pub fn commit(self, rerun: Option<&Rerun>) -> Result<(Sweep, Summary)> {
        let Self { sweep, mut directory, tables } = self;
        // Timelines take a while, and until a file is staged an interrupt leaves nothing behind.
        let index = html::index(&sweep, rerun);
        let summary = Summary::of(&sweep, tables.stage(&mut directory)?);
        directory.stage(html::INDEX, |out| out.write_all(index.as_bytes()))?;
        directory.stage(junit::FILE, |out| junit::write(out, &sweep))?;
        directory.stage(summary::FILE, |out| summary.write(out))?;
        directory.commit()?;
        Ok((sweep, summary))
    }
}
