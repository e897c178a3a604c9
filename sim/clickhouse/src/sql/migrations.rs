//! Migration files as dbmate, goose and golang-migrate keep them.

use std::path::{Path, PathBuf};

/// Which half a marker line begins, if the line is one: `-- migrate:up` or `-- +goose Down`.
fn begins_up(line: &str) -> Option<bool> {
    let comment = line.trim_start().strip_prefix("--")?.trim_start().to_ascii_lowercase();
    let half = comment.strip_prefix("migrate:").or(comment.strip_prefix("+goose"))?;
    match half.split_whitespace().next()? {
        "up" => Some(true),
        "down" => Some(false),
        _ => None,
    }
}

/// The text with spaces in place of its down halves, so that places in it stay. Each marker ends a statement.
pub fn up_halves(text: &str) -> String {
    let mut is_up = true;
    let mut kept = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match begins_up(line) {
            Some(up) => {
                is_up = up;
                kept += &format!(";{}", " ".repeat(line.len() - 1));
            }
            None if is_up => kept += line,
            None => kept += &" ".repeat(line.len()),
        }
    }
    kept
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Whether it is golang-migrate's file for a down half.
pub fn is_down(path: &Path) -> bool {
    name_of(path).ends_with(".down.sql")
}

/// The number that a migration's name begins with.
pub fn version(path: &Path) -> Option<u128> {
    name_of(path).split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// The files of a directory that run, by number. Beside numbered files, others such as dbmate's dump do not.
pub fn in_order(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.retain(|file| name_of(file).ends_with(".sql") && !is_down(file));
    if files.iter().any(|file| version(file).is_some()) {
        files.retain(|file| version(file).is_some());
    }
    files.sort_by_key(|file| (version(file), file.clone()));
    files
}

/// Whether it is dbmate's, which goes by name where the other tools go by number.
pub fn is_dbmate(text: &str) -> bool {
    text.contains("migrate:up")
}
