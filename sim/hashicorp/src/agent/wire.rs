//! Everything that crosses an agent's boundary: messages and timers.

use derive_more::From;

use super::{Answer, Caller, Dialect, Request};
use crate::store::Store;
use crate::{Ticket, autopilot, memberlist, raft, serf};

#[derive(From)]
pub enum Message<A: Dialect + serf::Application> {
    #[from]
    Packet(serf::Packet<A>),
    #[from]
    Gossip(serf::StreamMessage<A>),
    #[from]
    Raft(raft::Request<Store<A::Tables>>),
    #[from]
    RaftReply(raft::Reply),
    Rpc(Request<A>),
    RpcReply(Answer<A>),
}

#[derive(Clone, Copy, From)]
pub enum Timer<T> {
    #[from]
    Memberlist(memberlist::Timer),
    #[from]
    Serf(serf::Timer),
    #[from]
    Raft(raft::Timer),
    #[from]
    Autopilot(autopilot::Timer),
    RetryJoin,
    Bootstrap,
    Calls,
    /// A request that found no leader has waited long enough to try again.
    Retry(u32),
    Reconcile,
    Leave,
    /// A server has told the WAN pool of an operator's force-leave.
    ForcedOnWan(Ticket),
    Exit,
    Own(T),
}

/// Who waits for Raft.
#[derive(Clone, Copy, Default)]
pub enum Waiter<C> {
    #[default]
    Nobody,
    Request(Caller<C>),
    /// A restore, after which the leader starts its loops afresh.
    Restore(Caller<C>),
    Reconciler,
    Autopilot,
    Leave,
}
