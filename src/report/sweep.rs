//! A sweep's results, and the writing of all its report files.

use std::io::{Result, Write};
use std::path::Path;

use churnsim_scenario::Run;

use super::directory::Directory;
use super::html::{self, Rerun};
use super::tables::Tables;
use super::{Case, ReplayCommand, Rows, Shard, Summary, junit, summary, tables};

/// What `run` or `merge` has found so far.
pub struct Sweep {
    /// By path, and then by variant.
    pub cases: Vec<Case>,
    pub shard: Shard,
    pub replay: ReplayCommand,
}

impl Sweep {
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
        self.sweep.cases[case].tally.add(run);
        self.sweep.cases[case].insight.add(run);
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
