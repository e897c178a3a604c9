//! The binary, run as a user would run it.

mod authoring;
mod bad_input;
mod browser;
mod ci;
mod diagnose;
mod explain;
mod explore;
mod fix;
mod import;
mod kubernetes;
mod library;
mod pages;
mod real;
mod run;
mod runbook;
mod secrets;
mod shrink;
mod stored;
mod verdicts;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const PRODUCTS: [&str; 4] = ["consul", "nomad", "vault", "clickhouse"];

/// A directory for one test's files and reports.
struct Desk(TempDir);

struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Output {
    fn both(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs a shell-like command line in the directory. `@` stands for the repository.
    fn churnsim(&self, line: &str) -> Output {
        self.finish(&mut self.command(line))
    }

    fn command(&self, line: &str) -> Command {
        let words = shlex::split(line)
            .unwrap()
            .into_iter()
            .map(|word| word.replace("@/", concat!(env!("CARGO_MANIFEST_DIR"), "/")));
        let mut command = Command::new(env!("CARGO_BIN_EXE_churnsim"));
        command.args(words).env_remove("GITHUB_ACTIONS");
        command
    }

    fn finish(&self, command: &mut Command) -> Output {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let text =
            |bytes: Vec<u8>| String::from_utf8(bytes).unwrap().replace(concat!(env!("CARGO_MANIFEST_DIR"), "/"), "");
        Output { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

fn repository(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}
