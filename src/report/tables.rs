//! The three CSV files. They grow without a name, and take the place of the old ones only once they are whole.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, Result, Seek};
use std::path::{Path, PathBuf};

use churnsim_engine::Duration;
use churnsim_scenario::Run;

use super::Case;

const KEY: &str = "scenario,variant,seed";

pub struct Tables {
    runs: Table,
    violations: Table,
    measures: Table,
}

impl Tables {
    pub fn create(directory: &Path) -> Result<Self> {
        std::fs::create_dir_all(directory).map_err(about(directory))?;
        Ok(Self {
            runs: Table::create(directory, "runs.csv", "outcome,digest,events,simulated_s,detail")?,
            violations: Table::create(directory, "violations.csv", "invariant,node,at_s,healed_s,detail,since_s")?,
            measures: Table::create(directory, "measures.csv", "measure,seconds")?,
        })
    }

    pub fn add(&mut self, case: &Case, run: &Run) -> Result<()> {
        let seed = run.seed.to_string();
        let key = [case.scenario.path.as_str(), &case.variant.name, &seed];
        let stuck = run.stuck.as_ref().map(|stuck| format!("{}: {}", stuck.step, stuck.reason));
        let detail = run.error.as_ref().map(ToString::to_string).or(stuck).unwrap_or_default();
        let (outcome, digest, events) = (run.outcome().to_string(), run.digest.to_string(), run.events.to_string());
        self.runs.add(key, &[&outcome, &digest, &events, &seconds(run.simulated), &detail])?;
        for broken in &run.violations {
            let (node, healed) =
                (broken.node.as_deref().unwrap_or_default(), broken.healed.map(seconds).unwrap_or_default());
            self.violations.add(
                key,
                &[&broken.invariant, node, &seconds(broken.at), &healed, &broken.detail, &seconds(broken.since)],
            )?;
        }
        run.measures.iter().try_for_each(|measure| self.measures.add(key, &[&measure.label, &seconds(measure.took)]))
    }

    pub fn commit(self) -> Result<()> {
        let staged =
            [self.runs, self.violations, self.measures].into_iter().map(Table::stage).collect::<Result<Vec<_>>>()?;
        staged
            .into_iter()
            .try_for_each(|(file, path)| file.persist(&path).map(drop).map_err(|error| about(&path)(error.error)))
    }
}

struct Table {
    path: PathBuf,
    writer: csv::Writer<File>,
}

impl Table {
    fn create(directory: &Path, name: &str, columns: &str) -> Result<Self> {
        let path = directory.join(name);
        let first_line = File::open(&path).ok().and_then(|old| io::BufReader::new(old).lines().next());
        if first_line.is_some_and(|line| !line.is_ok_and(|line| line.starts_with(KEY))) {
            return Err(io::Error::other(format!(
                "{} is not a report of churnsim; choose another --out",
                path.display()
            )));
        }
        let mut writer = csv::Writer::from_writer(tempfile::tempfile_in(directory).map_err(about(directory))?);
        writer.write_record(KEY.split(',').chain(columns.split(',')))?;
        Ok(Self { path, writer })
    }

    fn add(&mut self, key: [&str; 3], cells: &[&str]) -> Result<()> {
        let cells = key.iter().chain(cells).map(|cell| as_text(cell));
        let written = cells.into_iter().try_for_each(|cell| self.writer.write_field(&*cell));
        written.and_then(|()| self.writer.write_record(None::<&[u8]>)).map_err(|error| about(&self.path)(error.into()))
    }

    /// Copies the table to a file beside its place, from where a rename puts it there.
    fn stage(self) -> Result<(tempfile::NamedTempFile, PathBuf)> {
        let Self { path, writer } = self;
        let copy = || {
            let mut rows = writer.into_inner().map_err(|error| error.into_error())?;
            let create = |path: &Path| File::create_new(path);
            let mut staged = tempfile::Builder::new().make_in(path.parent().expect("it is in a directory"), create)?;
            rows.rewind()?;
            io::copy(&mut rows, staged.as_file_mut())?;
            Ok(staged)
        };
        Ok((copy().map_err(about(&path))?, path))
    }
}

/// A spreadsheet would run a cell that begins like a formula. A leading quote keeps it text.
fn as_text(cell: &str) -> Cow<'_, str> {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}").into() } else { cell.into() }
}

fn seconds(duration: Duration) -> String {
    let millis = duration.as_micros() / 1000;
    format!("{}.{:03}", millis / 1000, millis % 1000)
}

fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("cannot write {}: {error}", path.display()))
}
