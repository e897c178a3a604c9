//! Raft's requests and replies.
//!
//! Follows raft v1.1.2 `commands.go`.

use std::rc::Rc;

use churnsim_engine::Ip;

use super::log::{Entry, Snapshot};
use super::{Certificate, FollowerId, Index, Lineage, RoleEpoch, Server, ServerId, StateMachine, Term};

pub struct Request<M: StateMachine>(pub(super) Certificate, pub(super) Body<M>);

pub enum Body<M: StateMachine> {
    Append(Append<M>),
    Install(Sender, Rc<Snapshot<M>>),
    Vote(Ballot),
    TimeoutNow,
}

/// The leader that sends a request.
#[derive(Clone, Copy)]
pub struct Sender {
    pub term: Term,
    pub ip: Ip,
    pub lineage: Lineage,
}

/// A heartbeat is one of these with no position, entries or commit index.
pub struct Append<M: StateMachine> {
    pub sender: Sender,
    pub previous_index: Index,
    pub previous_term: Term,
    pub entries: Box<[Entry<M>]>,
    pub commit: Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Poll {
    PreVote,
    Vote,
    /// A vote in a leadership transfer, which a voter grants even though it knows a leader.
    Transfer,
}

#[derive(Clone, Copy)]
pub struct Ballot {
    pub poll: Poll,
    pub term: Term,
    pub id: ServerId,
    pub ip: Ip,
    pub last_entry: (Term, Index),
}

#[derive(Clone, Copy)]
pub struct Reply {
    pub term: Term,
    pub is_success: bool,
    pub last_index: Index,
    /// Whether this stands for a failed TLS handshake.
    pub is_foreign: bool,
}

/// What a call is for.
pub enum Purpose {
    Vote(RoleEpoch, Server),
    /// Entries or a snapshot, up to this index.
    Append(FollowerId, Index),
    Heartbeat(FollowerId),
    TimeoutNow,
}
