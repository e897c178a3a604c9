//! The options that decide what a seed does, which `run` hands on to `replay`.

use churnsim_scenario::{Errors, Options, Setting};

use crate::report::ReplayCommand;

#[derive(Clone, clap::Args)]
pub struct Changes {
    /// Change one value of the scenario, as in consul.version=2.0.1 or steps.0.wait=5s
    #[arg(long = "set", value_name = "KEY.PATH=VALUE")]
    settings: Vec<String>,
}

impl Changes {
    /// Parsed here and not by clap, whose error would repeat a secret in the value.
    pub fn settings(&self) -> Result<Vec<Setting>, Errors> {
        Ok(self.settings.iter().map(|setting| setting.parse()).collect::<Result<_, _>>()?)
    }
}

#[derive(Clone, clap::Args)]
pub struct Setup {
    #[command(flatten)]
    changes: Changes,
    /// Simulate idle time in full, and check each claim that it could be skipped
    #[arg(long)]
    no_skip: bool,
    /// End a run with `error` after this many events [default: 200 million, plus 1 million for each host]
    #[arg(long, value_name = "N")]
    max_events: Option<u64>,
}

impl Setup {
    pub fn settings(&self) -> Result<Vec<Setting>, Errors> {
        self.changes.settings()
    }

    pub fn options(&self) -> Options {
        Options { no_skip: self.no_skip, max_events: self.max_events, ..Options::default() }
    }

    /// What the commands that replay seeds of this setup share. `settings` must have been applied and read, which
    /// tells their secrets apart.
    pub fn replay(&self, settings: &[Setting]) -> ReplayCommand {
        let mut options: Vec<_> =
            settings.iter().flat_map(|setting| ["--set".to_owned(), setting.to_string()]).collect();
        options.extend(self.no_skip.then(|| "--no-skip".to_owned()));
        options.extend(self.max_events.into_iter().flat_map(|max| ["--max-events".to_owned(), max.to_string()]));
        ReplayCommand { program: super::program(), options }
    }
}
