//! Everything that crosses an agent's boundary: messages, timers and reports.

use std::rc::Rc;

use churnsim_engine::{Context, Name, Port};

use crate::agent::{self, Agent, Answer, Ticket};
use crate::peer::Peer;
use crate::raft::{self, History, RaftId, Term};
use crate::{memberlist, serf};

/// Gossip, over UDP and TCP.
pub const GOSSIP_PORT: Port = Port(8301);
/// Raft and RPC, on servers.
pub const RPC_PORT: Port = Port(8300);

pub type Cx<'a> = Context<'a, Agent>;

pub enum Message {
    Packet(memberlist::Packet),
    Gossip(memberlist::StreamMessage),
    Raft(raft::Request),
    RaftReply(raft::Reply),
    Rpc(agent::Request),
    RpcReply(Answer),
}

#[derive(Clone, Copy)]
pub enum Timer {
    Memberlist(memberlist::Timer),
    Serf(serf::Timer),
    Raft(raft::Timer),
    Agent(agent::Timer),
}

macro_rules! layer_timers {
    ($($variant:ident($timer:ty)),*) => {$(
        impl From<$timer> for Timer {
            #[inline]
            fn from(timer: $timer) -> Self {
                Self::$variant(timer)
            }
        }
    )*};
}

layer_timers!(Memberlist(memberlist::Timer), Serf(serf::Timer), Raft(raft::Timer), Agent(agent::Timer));

/// A change in an agent's state. The agent itself never depends on what becomes of these.
pub enum Report {
    /// Serf raised this event.
    Member(serf::MemberEvent, Rc<Peer>),
    /// An intent moved a member between alive and leaving.
    Intent,
    /// The lookup map changed.
    Lookup,
    /// A client's list of servers changed its order.
    ServerOrder,
    /// The server began or ceased to know a leader.
    Leader,
    /// Its term or role changed.
    Term,
    Elected {
        term: Term,
        history: History,
    },
    /// Its Raft configuration changed.
    Configuration,
    /// As the leader, it has committed this configuration, or its first entry under it.
    Committed(Rc<raft::Configuration>),
    /// As the leader, it began or ceased to wait for a follower, or for a transfer.
    Stall,
    /// As the leader, its autopilot set out to remove this peer.
    Evicted(RaftId),
    /// As the leader, it added this peer or removed it.
    Peer(RaftId, Presence),
    /// As the leader, it changed this catalog node.
    Catalog(Name, Option<Presence>),
    /// Autopilot changed its mind about a server.
    Health,
    /// The agent took on a service, began to refuse requests, or ended its gossip.
    Local,
    /// An operator's command has ended.
    Answer(Ticket, Answer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    In,
    Out,
}
