//! `churnsim replay`.

use std::io::Write;
use std::path::PathBuf;

use churnsim_engine::Duration;
use churnsim_scenario::{Entry, Error, Options, RunError, Systems, Variant, parse_time};

use super::setup::Setup;
use super::{Outcome, Status, ignore_closed_pipe};
use crate::report::{json, state, story};

#[derive(clap::Args)]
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
    /// Show the logs of only these nodes: handles with commas between them, or `all`
    #[arg(long, value_name = "NODES", value_delimiter = ',', default_value = "all")]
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
    /// Print the outcome, the digest and the violations as one JSON object
    #[arg(long)]
    json: bool,
}

fn time(text: &str) -> Result<Duration, String> {
    if text.trim() == "0" { Ok(Duration::ZERO) } else { parse_time(text).map_err(|error| error.message().to_owned()) }
}

pub fn replay(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let scenario = systems.load(&args.file, &args.setup.settings()?)?;
    let variant = scenario.variant(&args.variant)?;
    let mut run =
        variant.run(args.seed, &Options { trace: !args.json, state_at: args.state_at, ..args.setup.options() });
    let logged = run
        .trace
        .iter()
        .filter_map(|moment| if let Entry::Log { node, .. } = &moment.entry { Some(node) } else { None });
    let known: indexmap::IndexSet<&str> =
        variant.handles().iter().chain(logged).map(String::as_str).chain(["all"]).collect();
    if let Some(unknown) = args.log.iter().find(|node| !known.contains(node.as_str())) {
        return Err(Error::new(format!("--log names the unknown node `{unknown}`")).suggesting(unknown, known).into());
    }
    let is_wanted = |node: &str| args.log.iter().any(|wanted| wanted == "all" || wanted == node);
    run.trace.retain(|moment| {
        let is_in_time = args.from.is_none_or(|from| from <= moment.at) && args.to.is_none_or(|to| moment.at <= to);
        is_in_time && !matches!(&moment.entry, Entry::Log { node, .. } if !is_wanted(node))
    });
    run.state.iter_mut().for_each(|(_, nodes)| nodes.retain(|node| node["handle"].as_str().is_some_and(is_wanted)));
    let written = match &run.state {
        _ if args.json => json::run(out, &scenario, variant, &run),
        Some((at, nodes)) => state::write(out, *at, nodes),
        None => story::write(out, &scenario, variant, &run),
    };
    ignore_closed_pipe(written)?;
    // One seed can show that an invariant broke as expected, but not on what share of seeds.
    Ok(match run.error {
        Some(RunError::Fault(_)) => Status::Fault,
        _ if variant.expect().allows(&run) => Status::Met,
        _ => Status::Unmet,
    })
}
