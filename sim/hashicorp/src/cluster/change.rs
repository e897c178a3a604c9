//! How much each report of an agent matters to a run.

use churnsim_engine::HostId;
use churnsim_scenario::Change;

use super::Product;
use super::fleet::Fleet;
use crate::operator::Report;
use crate::{raft, serf};

impl Report {
    /// How much it matters, coming from that host.
    pub(super) fn change(&self, fleet: &Fleet<impl Product>, host: HostId) -> Change {
        use raft::Report::*;
        let is_server = |name| fleet.host_named(name).is_some_and(|member| fleet.is_server(member));
        match *self {
            Self::Serf(serf::Report::Member(_, name, _)) if is_server(name) && fleet.is_server(host) => Change::Major,
            Self::Serf(serf::Report::Member(..) | serf::Report::Intent | serf::Report::Keys) | Self::Catalog(..) => {
                Change::Bulk
            }
            Self::Serf(serf::Report::ShutDown) | Self::Lookup | Self::Local => Change::Major,
            Self::Raft(Leader | Elected { .. } | Configuration | Added(_) | Removed(_) | Restored) => Change::Major,
            Self::Raft(Committed(_) | Stall | Term) => Change::Minor,
            Self::Raft(Applied { .. } | Overwritten(_) | Recovered(_)) => Change::Routine,
            Self::Autopilot(_) | Self::ServerOrder | Self::Answer(..) => Change::Minor,
        }
    }
}
