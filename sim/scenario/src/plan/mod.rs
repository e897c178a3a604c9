//! From a tree to a checked plan, which all seeds share.

mod condition;
mod demands;
mod expect;
mod expr;
mod invariants;
mod reader;
mod step;
mod verbs;

use std::sync::Arc;

use churnsim_engine::{DurationRange, Network, Share};

pub(crate) use condition::Condition;
pub use demands::Demand;
pub use expect::Expect;
pub(crate) use expr::{Exprs, Memo, describe_host};
pub(crate) use invariants::{ASSERT, Check, FOLLOW_UP, Invariants, SETTLES};
pub use reader::{Drawn, Nodes, Reader};
pub(crate) use reader::{Selector, Slots};
pub use step::MODIFIERS;
pub(crate) use step::{Expectation, Step};
pub(crate) use verbs::{Action, Destination, Keep, Order, Traffic};

use crate::{Errors, Node, Result, System};

/// The state of the system at time 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Begin {
    Settled,
    Stopped,
}

/// One variant of a scenario for the system `S`, read and checked.
pub struct Plan<S: System> {
    pub(crate) system: Arc<S>,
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
}

impl<S: System> Plan<S> {
    /// Reads a variant's tree, and reports as many of its faults as it can.
    pub fn read(root: &Node) -> std::result::Result<Self, Errors> {
        let mut notes = Vec::new();
        let block = root.need(S::KEY)?;
        let system = Arc::new(S::read(block, &mut notes)?);
        let mut reader = Reader::new(Arc::clone(&system), notes, block)?;
        let (latency, loss) = reader.errors.keep(read_network(root)).unwrap_or((Network::DEFAULT_LATENCY, Share::NONE));
        let begin = root.read("begin", |node| node.choice(&[("settled", Begin::Settled), ("stopped", Begin::Stopped)]));
        let begin = reader.errors.keep(begin).flatten().unwrap_or(Begin::Settled);
        let has_aftermath = reader.errors.keep(root.read("aftermath", Node::flag)).flatten().unwrap_or(true);
        let invariants = Invariants::read(&mut reader, root.get("invariants"), has_aftermath);
        reader.reads_log = false;
        let steps = root.read("steps", |steps| reader.procedure(steps));
        let steps = reader.errors.keep(steps).flatten().unwrap_or_default();
        let expect = root.read("expect", |expect| Expect::read(expect, &invariants));
        let expect = reader.errors.keep(expect).flatten().unwrap_or_default();
        let exprs = reader.finish();
        reader.errors.or(Self {
            system,
            handles: reader.handles.into_iter().collect(),
            latency,
            loss,
            begin,
            steps,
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

fn read_network(root: &Node) -> Result<(DurationRange, Share)> {
    let Some(network) = root.get("network") else { return Ok((Network::DEFAULT_LATENCY, Share::NONE)) };
    network.fields(["latency", "loss"])?;
    let latency = network.read("latency", Node::duration_range)?.unwrap_or(Network::DEFAULT_LATENCY);
    Ok((latency, network.read("loss", Node::share)?.unwrap_or_default()))
}
