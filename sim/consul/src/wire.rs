//! Everything that crosses an agent's boundary: messages and timers.

use churnsim_engine::{Context, Port};
use churnsim_hashicorp::{autopilot, memberlist, raft, serf};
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
