//! What passes between an agent and its operator: commands, their answers, and reports of change.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name};

use crate::memberlist::KeyChange;
use crate::raft::ServerId;
use crate::store::Write;
use crate::{Ticket, autopilot, raft, serf};

/// A command to one agent. `T` is the product's own kinds.
pub enum Operation<T> {
    Join(Vec<Ip>),
    ForceLeave {
        name: Name,
        prune: bool,
    },
    Keyring(KeyChange),
    Put(Write),
    Get(Arc<str>),
    /// Removes the peer with that ID, or else the one at that address.
    RemovePeer(ServerId, Ip),
    SetAutopilot(autopilot::Config),
    /// Has this leader hand over to that voter.
    Transfer(ServerId),
    SaveSnapshot,
    RestoreSnapshot(Archive),
    Own(T),
}

/// A saved snapshot: the model's [`raft::Snapshot`], or a real agent's bytes.
#[derive(Clone)]
pub struct Archive(pub Rc<dyn Any>);

impl Archive {
    pub fn open<T: 'static>(&self) -> &T {
        self.0.downcast_ref().expect("an archive is restored by the kind of agent that saved it")
    }
}

pub enum Output {
    Nothing,
    Text(Arc<str>),
    Archive(Archive),
}

impl Output {
    pub fn text(self) -> Option<Arc<str>> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

pub type Answer = Result<Output, Refusal>;

pub struct Refusal {
    /// The HTTP status, unless the command itself says why.
    pub status: Option<u16>,
    pub text: String,
    /// Whether a pooled connection turned out to be dead, or an earlier caller's dial failed. Neither says how a new
    /// connection would fare.
    pub is_broken_connection: bool,
}

impl Refusal {
    pub fn new(status: Option<u16>, text: impl ToString) -> Self {
        Self { status, text: text.to_string(), is_broken_connection: false }
    }
}

/// Where an agent sends a request for the leader.
pub enum Route {
    Here,
    Leader(Ip),
    /// It follows the leader at that address, but its lookup map lacks it. This is the error that it gives.
    NotInLookup(Ip, &'static str),
    /// It knows no leader. This is the error that it gives.
    Nowhere(&'static str),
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
    /// Its choice among the servers changed.
    ServerOrder,
    /// As the leader, it changed this catalog node.
    Catalog(Name, Option<Presence>),
    /// Its own state changed, as when it begins to leave or is sealed.
    Local,
    /// An operator's command has ended.
    Answer(Ticket, Answer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    In,
    Out,
}
