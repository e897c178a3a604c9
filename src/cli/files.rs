//! Finds and reads the scenarios under some paths, and writes new ones.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use churnsim_scenario::{Error, Errors, Scenario, Setting, Source, Systems};

/// Reads each file, and each scenario below each directory, in order of path. It reports the faults of all.
pub fn load(systems: &Systems, paths: &[PathBuf], settings: &[Setting]) -> Result<Vec<Scenario>, Errors> {
    let mut errors = Errors::default();
    let mut scenarios = Vec::new();
    for path in paths {
        if path.extension().is_none() && !path.exists() {
            let missing = Error::new(format!("there is no file or directory {}", path.display()));
            errors.push(missing.help(format!("name a scenario, or write one with `{} new`", super::program())));
            continue;
        }
        let files = if path.is_dir() { errors.keep(yaml_files(path)).unwrap_or_default() } else { vec![path.clone()] };
        let sources: Vec<_> = files.iter().filter_map(|file| errors.keep(Source::read(file))).collect();
        let mut sources = sources.iter().filter(|source| !path.is_dir() || systems.is_scenario(source)).peekable();
        if path.is_dir() && sources.peek().is_none() {
            errors.push(Error::new(format!("there is no scenario under {}", path.display())));
        }
        for source in sources {
            match systems.parse(source, settings) {
                Ok(scenario) => scenarios.push(scenario),
                Err(more) => errors.append(more),
            }
        }
    }
    scenarios.sort_by(|first, second| first.path.cmp(&second.path));
    let mut seen = BTreeSet::new();
    scenarios.retain(|scenario| seen.insert(std::path::absolute(&scenario.path).ok()));
    errors.or(scenarios)
}

fn yaml_files(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let is_yaml = |path: &PathBuf| {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
    };
    let entries =
        walkdir::WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    let paths =
        entries.map(|entry| entry.map(walkdir::DirEntry::into_path).map_err(|error| Error::new(error.to_string())));
    paths.filter(|path| path.as_ref().map_or(true, |path| is_yaml(path) && path.is_file())).collect()
}

pub fn refuse_to_overwrite(path: &Path) -> Result<(), Error> {
    let exists = || Error::new(format!("{} exists already", path.display())).help("choose another `--out`");
    if path.exists() { Err(exists()) } else { Ok(()) }
}

/// `text` gets the file's folder, from which the paths in a scenario lead.
pub fn write_new(path: &Path, text: impl FnOnce(&Path) -> std::io::Result<String>) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)
        .and_then(|()| text(folder))
        .and_then(|text| std::fs::File::create_new(path)?.write_all(text.as_bytes()))
        .map_err(|error| super::cannot_write(path, &error))
}
