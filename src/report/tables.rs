//! The CSV files: written a run at a time, and read back in the same way.

use std::fs::File;
use std::io::{self, Result, Seek};
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::directory::{Directory, ReportFile, about};
use super::rows::{ImpactCells, Key, MeasureCells, Rows, RunCells, ViolationCells};

const KEY: &str = "scenario,variant,seed";

#[derive(Clone, Copy)]
struct Layout {
    file: ReportFile,
    columns: &'static str,
}

const RUNS: Layout = Layout::new("runs.csv", "outcome,digest,events,simulated_s,detail");
const VIOLATIONS: Layout = Layout::new("violations.csv", "invariant,node,at_s,healed_s,detail,since_s,kind");
const MEASURES: Layout = Layout::new("measures.csv", "measure,seconds");
const IMPACT: Layout =
    Layout::new("impact.csv", "outage,longest_outage,client_outage,elections,least_tolerance,recovered");
pub const FILES: [ReportFile; 4] = [RUNS.file, VIOLATIONS.file, MEASURES.file, IMPACT.file];

impl Layout {
    const fn new(name: &'static str, columns: &'static str) -> Self {
        Self { file: ReportFile { name, mark: KEY }, columns }
    }

    fn header(self) -> impl Iterator<Item = &'static str> {
        KEY.split(',').chain(self.columns.split(','))
    }
}

/// How many rows each file has below its header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    runs: u64,
    violations: u64,
    measures: u64,
    /// A report may lack this table.
    #[serde(default)]
    impact: u64,
}

impl RowCounts {
    fn add(&mut self, rows: &Rows) {
        self.runs += 1;
        self.impact += 1;
        self.violations += rows.violations.len() as u64;
        self.measures += rows.measures.len() as u64;
    }
}

pub struct Tables {
    runs: Table,
    violations: Table,
    measures: Table,
    impact: Table,
    counts: RowCounts,
}

impl Tables {
    pub fn create(directory: &Directory) -> Result<Self> {
        Ok(Self {
            runs: Table::create(directory, RUNS)?,
            violations: Table::create(directory, VIOLATIONS)?,
            measures: Table::create(directory, MEASURES)?,
            impact: Table::create(directory, IMPACT)?,
            counts: RowCounts::default(),
        })
    }

    pub fn add(&mut self, rows: &Rows) -> Result<()> {
        self.counts.add(rows);
        self.runs.add(&rows.run)?;
        self.impact.add(&rows.impact)?;
        rows.violations.iter().try_for_each(|row| self.violations.add(row))?;
        rows.measures.iter().try_for_each(|row| self.measures.add(row))
    }

    pub fn stage(self, directory: &mut Directory) -> Result<RowCounts> {
        for table in [self.runs, self.violations, self.measures, self.impact] {
            directory.stage(table.file, |out| {
                let mut rows = table.writer.into_inner().map_err(|error| error.into_error())?;
                rows.rewind()?;
                io::copy(&mut rows, out).map(drop)
            })?;
        }
        Ok(self.counts)
    }
}

struct Table {
    file: ReportFile,
    path: PathBuf,
    writer: csv::Writer<File>,
}

impl Table {
    fn create(directory: &Directory, layout: Layout) -> Result<Self> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(directory.scratch()?);
        writer.write_record(layout.header())?;
        Ok(Self { file: layout.file, path: directory.path_of(layout.file), writer })
    }

    fn add(&mut self, row: &impl Serialize) -> Result<()> {
        self.writer.serialize(row).map_err(|error| about(&self.path)(error.into()))
    }
}

/// The tables of an existing report.
pub struct StoredTables {
    directory: PathBuf,
    runs: StoredTable<RunCells>,
    violations: StoredTable<ViolationCells>,
    measures: StoredTable<MeasureCells>,
    impact: Option<StoredTable<ImpactCells>>,
    /// What the report's summary says, and what has been taken.
    written: RowCounts,
    counts: RowCounts,
}

impl StoredTables {
    pub fn open(directory: &Path, written: RowCounts) -> Result<Self> {
        Ok(Self {
            directory: directory.to_owned(),
            runs: StoredTable::open(directory, RUNS)?,
            violations: StoredTable::open(directory, VIOLATIONS)?,
            measures: StoredTable::open(directory, MEASURES)?,
            impact: (written.impact > 0).then(|| StoredTable::open(directory, IMPACT)).transpose()?,
            written: RowCounts { impact: written.runs, ..written },
            counts: RowCounts::default(),
        })
    }

    /// The rows of the next run, which must be this one.
    pub fn take(&mut self, key: &Key) -> Result<Rows> {
        let rows = Rows {
            run: self.runs.take_one(key)?,
            violations: self.violations.take(key)?,
            measures: self.measures.take(key)?,
            impact: self
                .impact
                .as_mut()
                .map_or_else(|| Ok((key.clone(), ImpactCells::default())), |table| table.take_one(key))?,
        };
        self.counts.add(&rows);
        Ok(rows)
    }

    /// Checks that all rows have been taken, and that none was lost since they were written.
    pub fn finish(mut self) -> Result<()> {
        let has_more = self.runs.rows.peek().is_some()
            || self.violations.rows.peek().is_some()
            || self.measures.rows.peek().is_some()
            || self.impact.as_mut().is_some_and(|table| table.rows.peek().is_some());
        if has_more || self.counts != self.written {
            let directory = self.directory.display();
            return Err(io::Error::other(format!("the CSV files in {directory} do not match its summary.json")));
        }
        Ok(())
    }
}

struct StoredTable<Cells: DeserializeOwned> {
    path: PathBuf,
    rows: Peekable<csv::DeserializeRecordsIntoIter<File, (Key, Cells)>>,
}

impl<Cells: DeserializeOwned> StoredTable<Cells> {
    fn open(directory: &Path, layout: Layout) -> Result<Self> {
        let path = directory.join(layout.file.name);
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(&path).map_err(unreadable(&path))?;
        let mut header = csv::StringRecord::new();
        reader.read_record(&mut header).map_err(unreadable(&path))?;
        if !header.iter().eq(layout.header()) && !header.iter().eq(layout.header().filter(|&column| column != "kind")) {
            return Err(io::Error::other(format!("{} does not have churnsim's columns", path.display())));
        }
        Ok(Self { path, rows: reader.into_deserialize().peekable() })
    }

    /// The next row, which must be the only one with this key.
    fn take_one(&mut self, key: &Key) -> Result<(Key, Cells)> {
        let Ok([row]) = <[_; 1]>::try_from(self.take(key)?) else {
            return Err(io::Error::other(format!("{} lacks {key}, or repeats it", self.path.display())));
        };
        Ok(row)
    }

    /// The next rows, as long as they have this key.
    fn take(&mut self, key: &Key) -> Result<Vec<(Key, Cells)>> {
        let rows = std::iter::from_fn(|| self.rows.next_if(|row| !row.as_ref().is_ok_and(|(other, _)| other != key)));
        rows.collect::<csv::Result<_>>().map_err(unreadable(&self.path))
    }
}

fn unreadable(path: &Path) -> impl Fn(csv::Error) -> io::Error {
    move |error| io::Error::other(format!("cannot read {}: {error}", path.display()))
}
