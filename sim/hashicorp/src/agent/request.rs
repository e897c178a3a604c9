//! What agents ask of servers, and what they get back.
//!
//! Follows Consul 1.7.3 `agent/structs/errors.go`, and Nomad 1.11.3 `nomad/structs/errors.go`.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, StreamError};
use derive_where::derive_where;

use super::{Dialect, Forwarding};
use crate::operator::{Archive, Refusal};
use crate::raft::{self, ServerId, StateMachine, Stats};
use crate::store::Command;
use crate::transport::{CallError, Mishap};

pub const NO_LEADER: &str = "No cluster leader";
pub const LEADER_NOT_TRACKED: &str = "Raft leader not found in server lookup mapping";

#[derive_where(Clone)]
pub enum Request<A: Dialect> {
    Write(Rc<Command<<A::Tables as StateMachine>::Command>>),
    Get(Arc<str>),
    /// Removes the peer with that ID, or else the one at that address.
    RemovePeer(ServerId, Ip),
    Save,
    Restore(Archive),
    Own(A::Request),
    // Whichever server is asked answers these itself.
    Peers,
    Stats,
    Ping,
}

pub enum Reply<A: Dialect> {
    Done,
    Value(Arc<str>),
    Archive(Archive),
    HasPeers(bool),
    Stats(Stats),
    Own(A::Reply),
}

pub type Answer<A> = Result<Reply<A>, Failure>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    NoLeader,
    NotReady,
    LeaderNotTracked,
    NoServers,
    UnknownPeer(ServerId),
    Call(CallError),
    Raft(raft::Error),
    /// The entry was committed, but the state machine refused it.
    Refused(String),
}

/// An error, and how many calls it has come back through.
#[derive(Clone)]
pub struct Failure {
    pub(super) cause: Rc<Cause>,
    calls: u8,
    forwarding: Forwarding,
}

impl Failure {
    pub(super) fn new(cause: Cause, forwarding: Forwarding) -> Self {
        let was_sent = matches!(cause, Cause::Call(error) if error.cause == StreamError::Reset);
        Self { cause: Rc::new(cause), calls: was_sent.into(), forwarding }
    }

    pub(super) fn passed_back(self) -> Self {
        Self { calls: self.calls.saturating_add(1), ..self }
    }

    pub(super) fn is_local(&self) -> bool {
        self.calls == 0
    }

    pub(super) fn refusal(&self) -> Refusal {
        Refusal { is_broken_connection: self.is_broken_connection(), ..Refusal::new(Some(500), self) }
    }

    /// Whether a pooled connection turned out to be dead, as it does once after a server has restarted, or an earlier
    /// caller's dial failed. Neither says how a new connection would fare.
    pub(super) fn is_broken_connection(&self) -> bool {
        matches!(*self.cause, Cause::Call(error) if error.cause == StreamError::Reset || error.mishap == Mishap::SharedDial)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [of_call, of_dial] = match self.forwarding {
            Forwarding::Retried => ["rpc error making call: ", "rpc error getting client: "],
            Forwarding::Once => ["rpc error: "; 2],
        };
        (0..self.calls).try_for_each(|_| f.write_str(of_call))?;
        match &*self.cause {
            Cause::NoLeader => f.write_str(NO_LEADER),
            Cause::NotReady => f.write_str("Not ready to serve consistent reads"),
            Cause::LeaderNotTracked => f.write_str(LEADER_NOT_TRACKED),
            Cause::NoServers => f.write_str("No known Consul servers"),
            Cause::UnknownPeer(id) => write!(f, "id \"{id}\" was not found in the Raft configuration"),
            Cause::Call(error) if error.cause == StreamError::Reset => error.fmt(f),
            Cause::Call(error) => write!(f, "{of_dial}failed to get conn: {error}"),
            Cause::Raft(error) => error.fmt(f),
            Cause::Refused(why) => f.write_str(why),
        }
    }
}
