//! The report directory. Files appear in it only when all are whole, and replace only what churnsim wrote.

use std::fs::File;
use std::io::{self, BufWriter, Read, Result, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file of a report.
#[derive(Clone, Copy)]
pub struct ReportFile {
    pub name: &'static str,
    /// A text near the start of each such file, by which an earlier one is known.
    pub mark: &'static str,
}

pub struct Directory {
    path: PathBuf,
    staged: Vec<(NamedTempFile, PathBuf)>,
}

impl Directory {
    /// Creates the directory, and refuses one in which somebody else's file has the name of one of these.
    pub fn open(path: &Path, files: &[ReportFile]) -> Result<Self> {
        std::fs::create_dir_all(path).map_err(about(path))?;
        for file in files {
            let old = path.join(file.name);
            if old.symlink_metadata().is_ok() && !is_replaceable(&old, file.mark) {
                let message = format!("{} is not a report of churnsim; choose another --out", old.display());
                return Err(io::Error::other(message));
            }
        }
        Ok(Self { path: path.to_owned(), staged: Vec::new() })
    }

    /// A file without a name, which vanishes however the process ends.
    pub fn scratch(&self) -> Result<File> {
        tempfile::tempfile_in(&self.path).map_err(about(&self.path))
    }

    pub fn path_of(&self, file: ReportFile) -> PathBuf {
        self.path.join(file.name)
    }

    /// Writes a file beside its place, from where [`Self::commit`] renames it.
    pub fn stage(&mut self, file: ReportFile, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let path = self.path_of(file);
        let fill = || {
            // Made in this way, it gets the usual permissions and not those of a private file.
            let staged = tempfile::Builder::new().make_in(&self.path, |path| File::create_new(path))?;
            let mut out = BufWriter::new(staged.as_file());
            write(&mut out)?;
            out.flush()?;
            drop(out);
            Ok(staged)
        };
        let staged = fill().map_err(about(&path))?;
        self.staged.push((staged, path));
        Ok(())
    }

    /// Puts the staged files in place. The last one is absent meanwhile, so where it exists the others belong to it.
    pub fn commit(self) -> Result<()> {
        if let Some((_, last)) = self.staged.last().filter(|(_, last)| last.exists()) {
            std::fs::remove_file(last).map_err(about(last))?;
        }
        let persist = |(file, path): (NamedTempFile, PathBuf)| {
            file.persist(&path).map(drop).map_err(|error| about(&path)(error.error))
        };
        self.staged.into_iter().try_for_each(persist)
    }
}

/// Whether the file is empty, or has the mark of one that churnsim wrote.
pub fn is_replaceable(path: &Path, mark: &str) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || String::from_utf8_lossy(&start).contains(mark))
}

pub fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("cannot write {}: {error}", path.display()))
}
