//! The `budget` key.

use churnsim_engine::Duration;

use crate::{Figure, Node, Result};

/// The bounds on a run's impact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Budget {
    pub outage: Option<Duration>,
    pub longest_outage: Option<Duration>,
    pub client_outage: Option<Duration>,
    pub elections: Option<u64>,
    pub least_tolerance: Option<u64>,
}

impl Budget {
    pub(super) fn read(node: &Node) -> Result<Self> {
        node.entries().map_err(|error| error.help("write `budget: { longest_outage: 10s }`"))?;
        node.fields(crate::keys::names(crate::keys::BUDGET))?;
        let time = |node: &Node| if node.key().trim() == "0" { Ok(Duration::ZERO) } else { node.duration() };
        Ok(Self {
            outage: node.read(Figure::Outage.name(), time)?,
            longest_outage: node.read(Figure::LongestOutage.name(), time)?,
            client_outage: node.read(Figure::ClientOutage.name(), time)?,
            elections: node.read(Figure::Elections.name(), Node::count)?,
            least_tolerance: node.read(Figure::LeastTolerance.name(), Node::count)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
