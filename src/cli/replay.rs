//! `churnsim replay`.

use std::io::Write;
use std::path::PathBuf;

use churnsim_engine::Duration;
use churnsim_scenario::{Entry, Error, Options, Run, RunError, Systems, Variant, parse_time};

use super::setup::Setup;
use super::{Outcome, Status, cannot_write, ignore_closed_pipe};
use crate::report::story::Chain;
use crate::report::{against, html, is_replaceable, json, state, story};

#[derive(Clone, clap::Args)]
pub struct Args {
    /// The scenario
    file: PathBuf,
    /// The seed to run
    #[arg(long, value_name = "N")]
    seed: u64,
    /// The variant. The file itself is `base`
    #[arg(long, value_name = "NAME", default_value = Variant::BASE)]
    variant: String,
    #[command(flatten)]
    setup: Setup,
    /// Print the logs of these nodes, in place of the story: handles or configured names with commas between them, or `all`
    #[arg(long, value_name = "NODES", value_delimiter = ',')]
    log: Vec<String>,
    /// Leave out what happened before this time, such as 24h
    #[arg(long, value_name = "T", value_parser = time)]
    from: Option<Duration>,
    /// Leave out what happened after this time
    #[arg(long, value_name = "T", value_parser = time)]
    to: Option<Duration>,
    /// Print each node's state at this time, in place of the story. `--log` chooses the nodes
    #[arg(long, value_name = "T", value_parser = time)]
    state_at: Option<Duration>,
    /// Print the chain of causes that led to an invariant's violation [default: the worst one]
    #[arg(long, value_name = "INVARIANT", num_args = 0..=1, require_equals = true, conflicts_with = "against")]
    why: Option<Option<String>>,
    /// Run the same seed in this variant too, and print where the two part
    #[arg(long, value_name = "VARIANT", conflicts_with_all = ["state_at", "log", "json"])]
    against: Option<String>,
    /// Also write the run as a timeline, in one page that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the outcome, the digest and the violations as one JSON object
    #[arg(long)]
    json: bool,
}

fn time(text: &str) -> Result<Duration, String> {
    if text.trim() == "0" { Ok(Duration::ZERO) } else { parse_time(text).map_err(|error| error.message().to_owned()) }
}

pub fn replay(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    if let Some((from, to)) = args.from.zip(args.to).filter(|(from, to)| from > to) {
        return Err(Error::new(format!("--from {from} is after --to {to}")).into());
    }
    if let Some(path) = args.html.as_ref().filter(|path| path.is_file() && !is_replaceable(path, html::INDEX.mark)) {
        return Err(Error::new(format!("{} is not a page of churnsim; choose another --html", path.display())).into());
    }
    let settings = args.setup.settings()?;
    let scenario = systems.load(&args.file, &settings)?;
    let variant = scenario.variant(&args.variant)?;
    let args = &args.clone().with_handles_for_names(variant);
    let other = args.against.as_deref().map(|name| scenario.variant(name)).transpose()?;
    let trace = args.html.is_some() || args.why.is_some() || !(args.json || args.state_at.is_some());
    let options = Options { trace, film: args.html.is_some(), state_at: args.state_at, ..args.setup.options() };
    let mut run = variant.run(args.seed, &options);
    check_nodes(args, variant, &run)?;
    let chain = chain(args, variant, &run)?;
    if let Some(path) = &args.html {
        let written = std::fs::write(path, html::timeline(&scenario, variant, &run, &args.setup.replay(&settings)));
        written.map_err(|error| cannot_write(path, &error))?;
    }
    if let Some(state) = &mut run.state {
        state.nodes.retain(|node| node["handle"].as_str().is_some_and(|handle| args.wants(handle)));
    }
    let written = if args.json {
        json::run(out, &scenario, variant, &run, chain.as_ref())
    } else {
        story::heading(out, &scenario, variant, &run).and_then(|()| match other {
            Some(other) => against::write(out, [(variant, &run), (other, &other.run(args.seed, &options))]),
            None => tell(out, args, variant, &run, chain.as_ref()),
        })
    };
    ignore_closed_pipe(written)?;
    // One seed can show that an invariant broke as expected, but not on what share of seeds.
    Ok(match run.error {
        Some(RunError::Fault(_)) => Status::Fault,
        _ if variant.expect().allows(&run) => Status::Met,
        _ => Status::Unmet,
    })
}

impl Args {
    fn with_handles_for_names(mut self, variant: &Variant) -> Self {
        let names = variant.node_names();
        for node in self.log.iter_mut().filter(|node| !variant.handles().contains(node)) {
            if let Some((_, handle)) = names.iter().find(|(name, _)| name == node) {
                node.clone_from(handle);
            }
        }
        self
    }
    fn wants(&self, node: &str) -> bool {
        self.log.is_empty() || self.log.iter().any(|wanted| wanted == "all" || wanted == node)
    }

    fn covers(&self, at: Duration) -> bool {
        self.from.is_none_or(|from| from <= at) && self.to.is_none_or(|to| at <= to)
    }
}

fn check_nodes(args: &Args, variant: &Variant, run: &Run) -> Result<(), Error> {
    let logged = run
        .trace
        .iter()
        .filter_map(|moment| if let Entry::Log { node, .. } = &moment.entry { Some(node.as_str()) } else { None });
    let described = run.state.iter().flat_map(|state| &state.nodes).filter_map(|node| node["handle"].as_str());
    let known: indexmap::IndexSet<&str> =
        variant.handles().iter().map(String::as_str).chain(logged).chain(described).chain(["all"]).collect();
    match args.log.iter().find(|node| !known.contains(node.as_str())) {
        Some(unknown) => {
            Err(Error::new(format!("--log names the unknown node `{unknown}`")).suggesting(unknown, known))
        }
        None => Ok(()),
    }
}

/// What `--why` prints, if anything went wrong.
fn chain(args: &Args, variant: &Variant, run: &Run) -> Result<Option<Chain>, Error> {
    let broken = run.violations.iter().map(|violation| violation.invariant.as_str());
    match &args.why {
        Some(Some(name)) if run.violation(name).is_none() => {
            Err(Error::new(format!("`{name}` does not break on this seed")).suggesting(name, broken))
        }
        Some(Some(name)) => Ok(Chain::of(run, Some(name))),
        Some(None) => Ok(Chain::of_worst(variant, run)),
        None => Ok(None),
    }
}

fn tell(out: &mut impl Write, args: &Args, variant: &Variant, run: &Run, chain: Option<&Chain>) -> std::io::Result<()> {
    if let Some(chain) = chain {
        story::why(out, run, chain)?;
    }
    if let Some(state) = &run.state {
        return state::write(out, state);
    }
    if !args.log.is_empty() {
        let is_wanted = |entry: &Entry| !matches!(entry, Entry::Log { node, .. } if !args.wants(node));
        story::log(out, run.trace.iter().filter(|moment| args.covers(moment.at) && is_wanted(&moment.entry)))?;
    } else if chain.is_none() {
        story::story(out, variant, run, |at| args.covers(at))?;
    }
    story::verdict(out, variant, run)
}
