//! Raft's requests and replies.

use std::rc::Rc;

use churnsim_engine::Ip;

use super::log::{Entry, Snapshot};
use super::{FollowerId, History, Index, RaftId, Seat, Spell, Term};

pub enum Request {
    Append(Append),
    Install(Sender, Rc<Snapshot>),
    Vote(Ballot),
    TimeoutNow,
}

/// The leader that sends a request.
#[derive(Clone, Copy)]
pub struct Sender {
    pub term: Term,
    pub ip: Ip,
    pub history: History,
}

/// A heartbeat is one of these with no position, entries or commit index.
pub struct Append {
    pub sender: Sender,
    pub previous_index: Index,
    pub previous_term: Term,
    pub entries: Box<[Entry]>,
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
    pub id: RaftId,
    pub ip: Ip,
    pub last_entry: (Term, Index),
}

#[derive(Clone, Copy)]
pub struct Reply {
    pub term: Term,
    pub is_success: bool,
    pub last_index: Index,
}

/// What a call is for.
pub enum Purpose {
    Vote(Spell, Seat),
    /// Entries or a snapshot, up to this index.
    Append(FollowerId, Index),
    Heartbeat(FollowerId),
    TimeoutNow,
}
