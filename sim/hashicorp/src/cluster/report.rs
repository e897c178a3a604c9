//! What passes between an agent and its operator: commands, their answers, and reports of change.

use std::sync::Arc;

use churnsim_engine::{HostId, Ip, Name};
use churnsim_scenario::Change;

use super::Product;
use super::fleet::Fleet;
use crate::raft::ServerId;
use crate::{Ticket, autopilot, raft, serf};

/// Marks one write, so that an observer can look for it later. No rule reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteId(pub u32);

/// A command to one agent. `T` is the product's own kinds.
pub enum Operation<T> {
    Join(Vec<Ip>),
    ForceLeave {
        name: Name,
        prune: bool,
    },
    Put {
        key: Arc<str>,
        value: Arc<str>,
        id: WriteId,
    },
    Get(Arc<str>),
    /// Removes the peer with that ID, or else the one at that address.
    RemovePeer(ServerId, Ip),
    SetAutopilot(autopilot::Config),
    /// Has this leader hand over to that voter.
    Transfer(ServerId),
    Own(T),
}

/// The value, if one was read.
pub type Answer = Result<Option<Arc<str>>, Refusal>;

pub struct Refusal {
    /// The HTTP status, unless the command itself says why.
    pub status: Option<u16>,
    pub text: String,
    /// Whether a pooled connection turned out to be dead, or an earlier caller's dial failed. Neither says how a new
    /// connection would fare.
    pub is_broken_connection: bool,
}

/// A change in an agent's state. The agent itself never depends on what becomes of these.
#[derive(derive_more::From)]
pub enum Report {
    #[from]
    Serf(serf::Report),
    #[from]
    Raft(raft::Report),
    #[from]
    Autopilot(autopilot::Report),
    /// The lookup map changed.
    Lookup,
    /// A client's list of servers changed its order.
    ServerOrder,
    /// As the leader, it changed this catalog node.
    Catalog(Name, Option<Presence>),
    /// The agent took on a service, or began to leave or to refuse requests.
    Local,
    /// An operator's command has ended.
    Answer(Ticket, Answer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    In,
    Out,
}

impl Report {
    /// How much it matters, coming from that host.
    pub(super) fn change(&self, fleet: &Fleet<impl Product>, host: HostId) -> Change {
        use raft::Report::*;
        let is_server = |name| fleet.host_named(name).is_some_and(|member| fleet.is_server(member));
        match *self {
            Self::Serf(serf::Report::Member(_, name, _)) if is_server(name) && fleet.is_server(host) => Change::Major,
            Self::Serf(serf::Report::Member(..) | serf::Report::Intent) | Self::Catalog(..) => Change::Bulk,
            Self::Serf(serf::Report::ShutDown) | Self::Lookup | Self::Local => Change::Major,
            Self::Raft(Leader | Elected { .. } | Configuration | Added(_) | Removed(_)) => Change::Major,
            Self::Raft(Committed(_) | Stall | Term) => Change::Minor,
            Self::Raft(Applied { .. } | Overwritten(_) | Recovered(_)) => Change::Routine,
            Self::Autopilot(_) | Self::ServerOrder | Self::Answer(..) => Change::Minor,
        }
    }
}
