//! A second churnsim, in which an environment variable switches each edit on.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bugs::BUGS;

/// A bit for each bug.
pub const VARIABLE: &str = "PLANTED";

const PARTS: [&str; 5] = ["Cargo.toml", "Cargo.lock", "src", "sim", "examples"];
const SWITCH: &str = r#"
/// Whether that edit is switched on.
pub fn is_planted(bit: usize) -> bool {
    static MASK: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| std::env::var("PLANTED").unwrap().parse().unwrap());
    *MASK >> bit & 1 == 1
}
"#;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns the path of the binary.
pub fn build() -> PathBuf {
    let place = Path::new(env!("CARGO_TARGET_TMPDIR")).join("planted");
    let entries = PARTS.iter().flat_map(|part| walkdir::WalkDir::new(repository().join(part))).map(Result::unwrap);
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        let file = entry.path().strip_prefix(repository()).unwrap();
        let (text, copy) = (edited(file, std::fs::read_to_string(entry.path()).unwrap()), place.join(file));
        // A file that is left alone is not built again.
        if std::fs::read_to_string(&copy).ok().as_ref() != Some(&text) {
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::write(copy, text).unwrap();
        }
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--bin", "churnsim", "--target-dir", "target"]).current_dir(&place);
    assert!(cargo.status().unwrap().success());
    place.join("target/debug/churnsim")
}

fn edited(file: &Path, mut text: String) -> String {
    let edits = BUGS.iter().map(|bug| &bug.edit).enumerate();
    for (bit, edit) in edits.filter(|(_, edit)| file == edit.file) {
        text = text.replace(edit.old, &edit.new.replace("BUG", &format!("churnsim_engine::is_planted({bit})")));
    }
    if file == "sim/engine/src/lib.rs" { text + SWITCH } else { text }
}
