//! `churnsim list`.

use std::io::Write;

use churnsim_scenario::{Error, Systems, Topic};

use super::{Outcome, Status, ignore_closed_pipe};
use crate::report::reference;

const TOPICS: [Topic; 6] =
    [Topic::Verbs, Topic::Conditions, Topic::Invariants, Topic::Settings, Topic::Switches, Topic::Versions];

#[derive(clap::Args)]
pub struct Args {
    /// Only these: a system such as `consul`, a topic (verbs, conditions, invariants, settings, switches, versions), or both
    #[arg(value_name = "WHAT")]
    filters: Vec<String>,
    /// Print the reference page of the manual
    #[arg(long)]
    markdown: bool,
}

pub fn list(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let mut sections = systems.reference();
    let topics = TOPICS.map(reference::topic_name);
    let keys = || systems.keys().chain(systems.platforms().map(|(key, _)| key));
    for filter in &args.filters {
        if keys().any(|key| key == filter) {
            sections.retain(|section| section.system.is_none_or(|key| key == filter));
        } else if topics.contains(filter) {
            sections.retain(|section| reference::topic_name(section.topic) == *filter);
        } else {
            let known = topics.iter().map(String::as_str).chain(keys().map(|key| -> &str { key }));
            return Err(Error::new(format!("there is no system or topic `{filter}`")).suggesting(filter, known).into());
        }
    }
    ignore_closed_pipe(if args.markdown {
        reference::markdown(out, &sections)
    } else {
        reference::text(out, &sections)
    })?;
    Ok(Status::Met)
}
