//! The shell command that replays a seed.

use churnsim_scenario::Variant;
use serde::{Deserialize, Serialize};

/// What all replay commands of a sweep share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplayCommand {
    /// `churnsim`, or the name of a user's own binary.
    pub program: String,
    /// The options that decide what a seed does, with secrets blanked.
    pub options: Vec<String>,
}

impl ReplayCommand {
    pub fn line(&self, path: &str, variant: &str, seed: u64) -> String {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        let mut words = vec![self.program.clone(), "replay".to_owned(), path, "--seed".to_owned(), seed.to_string()];
        match variant {
            Variant::BASE => {}
            _ if variant.starts_with('-') => words.push(format!("--variant={variant}")),
            _ => words.extend(["--variant".to_owned(), variant.to_owned()]),
        }
        let words = words.iter().chain(&self.options).map(String::as_str);
        shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL cannot be quoted")
    }
}
