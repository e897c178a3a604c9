//! One real run, in a process of its own: this program again, with the same arguments, inside fresh namespaces.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;

use churnsim_scenario::{Error, Run, RunError, Setting, Systems};
use serde::{Deserialize, Serialize};

use super::Subject;
use super::record::Record;
use crate::cli::{Outcome, Status};
use crate::report::story;

/// Holds the assignment of the process inside.
const VARIABLE: &str = "CHURNSIM_REAL_RUN";

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub scenario: PathBuf,
    pub seed: u64,
    pub binary: PathBuf,
    pub logs: PathBuf,
}

impl Assignment {
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_str(&std::env::var(VARIABLE).ok()?).ok()
    }

    /// Has a new process make the run, and waits for it.
    pub fn delegate(&self) -> Run {
        let run = self.supervise();
        // It is absent if the process never got that far.
        drop(std::fs::remove_dir(self.logs.join(churnsim_real::SCRATCH)));
        run.unwrap_or_else(|error| {
            let error = RunError::Limit(format!("the real run could not be made: {error}"));
            Run { seed: self.seed, error: Some(error), ..Run::default() }
        })
    }

    fn supervise(&self) -> io::Result<Run> {
        if self.logs.exists() {
            std::fs::remove_dir_all(&self.logs)?;
        }
        std::fs::create_dir_all(&self.logs)?;
        let mut command = churnsim_real::isolated(&std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).env(VARIABLE, serde_json::to_string(self)?);
        // The pipe to its input stays open until it has answered, or this process has died.
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut answer = String::new();
        let read = child.stdout.take().expect("it is piped").read_to_string(&mut answer);
        let status = child.wait()?;
        read?;
        let record: Record =
            serde_json::from_str(&answer).map_err(|_| io::Error::other(format!("its process ended with {status}")))?;
        Ok(record.into_run(self.seed))
    }

    /// Makes the run in this process, and prints its record.
    pub fn carry_out(&self, systems: &Systems, settings: &[Setting], variant: &str, out: &mut impl Write) -> Outcome {
        let scenario = systems.load(&self.scenario, settings)?;
        let Subject { variant, runner, .. } = Subject::of(&scenario, variant)?;
        let run = runner.run(variant, self.seed, &self.binary, &self.logs)?;
        let mut text = anstream::StripStream::new(Vec::new());
        story::log(&mut text, run.trace.iter())?;
        std::fs::write(self.logs.join("story.txt"), text.into_inner())?;
        serde_json::to_writer(out, &Record::of(run)).map_err(|error| Error::new(error.to_string()))?;
        Ok(Status::Met)
    }
}
