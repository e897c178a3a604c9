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
        self.command("replay", path, &["--seed".to_owned(), seed.to_string()], variant, &self.options)
    }

    /// `None` with `--set`, as `fix` edits the file as it is.
    pub fn fix_line(&self, path: &str, variant: &str) -> Option<String> {
        self.options.iter().all(|option| option != "--set").then(|| self.command("fix", path, &[], variant, &[]))
    }

    fn command(&self, name: &str, path: &str, first: &[String], variant: &str, options: &[String]) -> String {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        let mut words = [&[self.program.clone(), name.to_owned(), path], first].concat();
        match variant {
            Variant::BASE => {}
            _ if variant.starts_with('-') => words.push(format!("--variant={variant}")),
            _ => words.extend(["--variant".to_owned(), variant.to_owned()]),
        }
        let words = words.iter().chain(options).map(String::as_str);
        shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL cannot be quoted")
    }
}
