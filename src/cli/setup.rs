//! The options that decide what a seed does, which `run` hands on to `replay`.

use churnsim_scenario::{Errors, Options, Setting, Variant};

#[derive(clap::Args)]
pub struct Setup {
    /// Change one value of the scenario, as in consul.version=2.0.1 or steps.0.wait=5s
    #[arg(long = "set", value_name = "KEY.PATH=VALUE")]
    settings: Vec<String>,
    /// Simulate idle time in full, and check each claim that it could be skipped
    #[arg(long)]
    no_skip: bool,
    /// End a run with `error` after this many events [default: 200 million, plus 1 million for each host]
    #[arg(long, value_name = "N")]
    max_events: Option<u64>,
}

impl Setup {
    /// Parsed here and not by clap, whose error would repeat a secret in the value.
    pub fn settings(&self) -> Result<Vec<Setting>, Errors> {
        Ok(self.settings.iter().map(|setting| setting.parse()).collect::<Result<_, _>>()?)
    }

    pub fn options(&self) -> Options {
        Options { no_skip: self.no_skip, max_events: self.max_events, ..Options::default() }
    }

    /// The shell command that replays a seed.
    pub fn replay_command(&self, path: &str, variant: &str, seed: u64) -> String {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        let mut words = vec!["replay".to_owned(), path, "--seed".to_owned(), seed.to_string()];
        match variant {
            Variant::BASE => {}
            _ if variant.starts_with('-') => words.push(format!("--variant={variant}")),
            _ => words.extend(["--variant".to_owned(), variant.to_owned()]),
        }
        words.extend(
            self.settings().into_iter().flatten().flat_map(|setting| ["--set".to_owned(), setting.to_string()]),
        );
        words.extend(self.no_skip.then(|| "--no-skip".to_owned()));
        words.extend(self.max_events.into_iter().flat_map(|max| ["--max-events".to_owned(), max.to_string()]));
        let quoter = shlex::Quoter::new().allow_nul(true);
        format!("churnsim {}", quoter.join(words.iter().map(String::as_str)).expect("only a NUL cannot be quoted"))
    }
}
