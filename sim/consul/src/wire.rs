//! Everything that crosses an agent's boundary: messages, timers and reports.

use churnsim_engine::{Context, Name, Port};
use churnsim_hashicorp::{Ticket, autopilot, memberlist, raft, serf};
use derive_more::From;

use crate::agent::{self, Agent, Answer, Store};

/// Gossip, over UDP and TCP.
pub const GOSSIP_PORT: Port = Port(8301);
/// Raft and RPC, on servers.
pub const RPC_PORT: Port = Port(8300);

pub type Cx<'a> = Context<'a, Agent>;

#[derive(From)]
pub enum Message {
    Packet(serf::Packet<Agent>),
    Gossip(serf::StreamMessage<Agent>),
    Raft(raft::Request<Store>),
    RaftReply(raft::Reply),
    Rpc(agent::Request),
    RpcReply(Answer),
}

#[derive(Clone, Copy, From)]
pub enum Timer {
    Memberlist(memberlist::Timer),
    Serf(serf::Timer),
    Raft(raft::Timer),
    Autopilot(autopilot::Timer),
    Agent(agent::Timer),
}

/// A change in an agent's state. The agent itself never depends on what becomes of these.
#[derive(From)]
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
