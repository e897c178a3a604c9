//! From a tree to a checked plan, which all seeds share.

mod budget;
mod condition;
mod expect;
mod expr;
mod invariants;
mod reach;
mod reader;
mod requirements;
mod step;
mod verbs;

use std::sync::Arc;

use churnsim_engine::{DurationRange, Network, Share};

pub(crate) use budget::Budget;
pub(crate) use condition::Condition;
pub use expect::Expect;
pub(crate) use expr::{Exprs, Memo, describe_host};
pub(crate) use invariants::{ASSERT, BUDGET, COMMON, Check, FOLLOW_UP, Invariants, SETTLES, Watched};
pub use reach::Reach;
pub use reader::{Drawn, Nodes, Reader};
pub(crate) use reader::{Level, Selector, Slots};
pub use requirements::Requirement;
pub(crate) use step::{Expectation, Step};
pub(crate) use verbs::{Action, Destination, Keep, Order, Traffic};

use crate::caveat::Ignored;
use crate::keys::{self, names};
use crate::{Errors, Harms, Node, Platform, Presence, Result, System};

const MOST_ZONES: u32 = 100;

/// A failure domain, such as `zone1`. They are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Zone(pub usize);

impl std::fmt::Display for Zone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "zone{}", self.0 + 1)
    }
}

/// The state of the system at time 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Begin {
    Settled,
    Stopped,
}

/// One variant of a scenario for the system `S`, read and checked.
pub struct Plan<S: System> {
    pub(crate) system: Arc<S>,
    pub(crate) platform: Option<Arc<dyn Platform<S>>>,
    /// Every handle that a run can come to have.
    pub(crate) handles: Vec<String>,
    pub(crate) latency: DurationRange,
    pub(crate) loss: Share,
    pub(crate) begin: Begin,
    pub(crate) steps: Vec<Step<S>>,
    pub(crate) invariants: Invariants<S>,
    pub(crate) has_aftermath: bool,
    pub(crate) patterns: Vec<String>,
    pub(crate) steps_read_log: bool,
    pub(crate) exprs: Exprs,
    pub(crate) expect: Expect,
    pub(crate) notes: Vec<String>,
    pub(crate) zones: usize,
    pub(crate) budget: Budget,
    pub(crate) harms: Harms,
    pub(crate) ignored: Vec<String>,
    /// How many steps can violate `assert`.
    pub(crate) assertions: usize,
}

impl<S: System> Plan<S> {
    /// Reads a variant's tree, and reports as many of its faults as it can.
    pub fn read(root: &Node) -> std::result::Result<Self, Errors> {
        let mut notes = Vec::new();
        let block = root.need(S::KEY)?;
        if !S::BLOCK.keys.is_empty() && block.is_map() {
            block.fields(names(S::BLOCK.keys))?;
        }
        let platform_block = S::PLATFORM.and_then(|kind| {
            let implied = (kind.presence == Presence::Always).then_some(block);
            Some((kind.read, root.get(kind.key).or(implied)?))
        });
        let (system, platform) = match platform_block {
            Some((read, _)) => read(root, &mut notes).map(|(system, platform)| (system, Some(platform)))?,
            None => (S::read(block, &mut notes)?, None),
        };
        let system = Arc::new(system);
        let zones = root.read("zones", |zones| zones.count_in(1..=MOST_ZONES))?.unwrap_or(0) as usize;
        let mut reader = Reader::new(Arc::clone(&system), (0..zones).map(Zone).collect(), block)?;
        reader.ignored = root.read("ignore", Ignored::read)?.unwrap_or_default();
        reader.notes.extend(notes);
        system.input().caveats().into_iter().for_each(|caveat| reader.caveat(caveat));
        reader.platform = platform.clone();
        if let Some((platform, (_, block))) = platform.as_ref().zip(platform_block) {
            platform.prepare(&mut reader, block)?;
        }
        let budget = reader.errors.keep(root.read("budget", read_budget::<S>)).flatten().unwrap_or_default();
        let (latency, loss) = reader.errors.keep(read_network(root)).unwrap_or((Network::DEFAULT_LATENCY, Share::NONE));
        let begin = root.read("begin", |node| node.choice(&[("settled", Begin::Settled), ("stopped", Begin::Stopped)]));
        let begin = reader.errors.keep(begin).flatten().unwrap_or(Begin::Settled);
        if let Some(node) =
            root.get("begin").filter(|_| begin == Begin::Stopped && reader.system().input().begins_as_found())
        {
            reader.errors.push(node.error("a system with a `state` begins in that state").help("leave `begin` out"));
        }
        let has_aftermath = reader.errors.keep(root.read("aftermath", Node::flag)).flatten().unwrap_or(true);
        let invariants = Invariants::read(&mut reader, root.get("invariants"), has_aftermath);
        reader.reads_log = false;
        let steps = root.read("steps", |steps| reader.procedure(steps));
        let steps = reader.errors.keep(steps).flatten().unwrap_or_default();
        // Steps that could not be read would pass for missing ones.
        let vacuous = if reader.errors.is_empty() { vacuous_invariants(&reader, budget) } else { Vec::new() };
        let expect = root.read("expect", |expect| Expect::read(expect, &invariants, &vacuous, &mut reader.notes));
        let expect = reader.errors.keep(expect).flatten().unwrap_or_default();
        let can_break = |name: &str| !invariants.is_off(name) && vacuous.iter().all(|(idle, _)| *idle != name);
        if !reader.has_gate && !invariants.names().any(can_break) {
            let error = root.get("invariants").unwrap_or(root).error("no invariant is on, so no run can fail");
            reader.errors.push(error.help("switch one on, or add an `assert` or `until` step"));
        }
        if !invariants.switched_off().is_empty() {
            reader.note(format!("switched off: {}", invariants.switched_off().join(", ")));
        }
        let exprs = reader.finish();
        reader.errors.or(Self {
            harms: invariants.harms(&system),
            system,
            platform,
            handles: reader.handles.into_iter().collect(),
            latency,
            loss,
            begin,
            steps,
            zones,
            budget,
            ignored: reader.ignored.names(),
            assertions: reader.assertions,
            invariants,
            has_aftermath,
            patterns: reader.patterns.into_iter().collect(),
            steps_read_log: reader.reads_log,
            exprs,
            expect,
            notes: reader.notes.into_iter().collect(),
        })
    }
}

fn read_budget<S: System>(node: &Node) -> Result<Budget> {
    if S::MONITORING.service().is_none() {
        return Err(node.error(format!("{} does not measure impact, so it cannot be held to a budget", S::KEY)));
    }
    Budget::read(node)
}

/// The invariants that cannot break in this variant, each with the reason.
fn vacuous_invariants<S: System>(reader: &Reader<S>, budget: Budget) -> Vec<(&'static str, &'static str)> {
    let mut vacuous = reader.system.input().vacuous_invariants();
    vacuous.extend(budget.is_empty().then_some((BUDGET, "there is no `budget`")));
    vacuous.extend((reader.assertions == 0).then_some((ASSERT, "no step asserts anything")));
    vacuous
}

fn read_network(root: &Node) -> Result<(DurationRange, Share)> {
    let Some(network) = root.get("network") else { return Ok((Network::DEFAULT_LATENCY, Share::NONE)) };
    network.fields(names(keys::NETWORK))?;
    let latency = network.read("latency", Node::duration_range)?.unwrap_or(Network::DEFAULT_LATENCY);
    Ok((latency, network.read("loss", Node::share)?.unwrap_or_default()))
}
