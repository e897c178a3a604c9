//! An agent's settings, the changes that tell releases apart, and its notable branches.

use std::sync::Arc;

use churnsim_engine::Duration;

use crate::memberlist::{self, Key};
use crate::{autopilot, raft, serf};

/// What a product makes of its own config and release.
pub struct Config {
    /// Consul's datacenter, or Nomad's region: the servers that form one Raft cluster.
    pub datacenter: Arc<str>,
    pub bootstrap_expect: u32,
    pub encrypt: Key,
    pub retry_join: Vec<String>,
    pub retry_interval: Duration,
    /// 0 is no limit.
    pub retry_max: u32,
    pub leaves_on_sigterm: bool,
    /// After a signal the agent exits by then, whether or not it has left.
    pub graceful_timeout: Duration,
    /// For how long a leaving server waits for the news to spread in the WAN pool.
    pub wan_propagation: Duration,
    pub leave_drain_time: Duration,
    pub rpc_hold_timeout: Duration,
    pub serf: serf::Config,
    /// Its `id` is left to the agent.
    pub raft: raft::Config,
    pub autopilot: autopilot::Config,
    pub rules: Rules,
    pub memberlist_rules: memberlist::Rules,
    pub serf_rules: serf::Rules,
    pub raft_rules: raft::Rules,
    pub autopilot_rules: autopilot::Rules,
}

/// What becomes of a request that cannot be served at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forwarding {
    /// Consul's: it is tried again if that can do no harm, even after another server has failed it.
    Retried,
    /// Nomad's: it waits for a leader that is ready, and is then sent once.
    Once,
}

crate::switches! {
    node_ids "Members and catalog nodes carry a node ID, and a join is vetoed if two share one",
    names_ignore_case "The node ID veto and the leader's reconcile compare names without letter case",
    bootstrap_asks_peers "`bootstrap_expect` first asks the other servers whether they have peers",
    rpc_hold "A request that finds no leader is retried for `rpc_hold_timeout`",
    growing_rpc_back_off "The wait before each retry of a request doubles",
    lookup_error "A leader missing from the lookup map gives its own error, at once",
    reap_removes_server "EventMemberReap removes a server from the lookup map and the server list",
    update_adds_to_lookup "EventMemberUpdate adds a server to the lookup map",
    guarded_lookup_remove "A lookup entry is deleted only if its ID, name and address are the departing member's",
    reconcile_updates "The leader reconciles a member on EventMemberUpdate",
    reconcile_despite_errors "A member that cannot be reconciled does not end the leader's pass",
    reconcile_self "A leader mends its own Raft entry even in a cluster of one or two",
    autopilot_skips_departed "Autopilot is told only of alive servers, so it takes a failed one straight out of Raft",
    leave_drain "A leaving server refuses requests for 5 s before it exits",
    transfer_on_leave "A leader that leaves transfers leadership first",
}

churnsim_engine::branches!(pub Branch {
    RetriesJoin "retry_join fails, and will try again",
    Bootstraps "servers bootstrap a cluster",
    FindsCluster "an empty server finds a cluster, and does not bootstrap",
    BlocksOnBootstrap "an empty server waits for a silent peer, and handles no events",
    ReplacesLookupEntry "a server's lookup entry is taken over by another name",
    SparesLookupEntry "a departure leaves another name's lookup entry in place",
    LosesLookupEntry "a departure takes the lookup entry of a live server",
    LosesOwnLookupEntry "a departure takes a server's own lookup entry",
    AddsPeer "the leader adds a peer or updates its address",
    RemovesClashingPeer "the leader removes a peer whose ID or address a new server has",
    RemovesLeftPeer "the leader removes a peer that has left",
    RemovesLivePeer "the leader removes a live peer in place of a name that has left",
    FailsToReconcile "the leader fails to reconcile a member",
    HoldsRequest "a request waits for a leader",
    ForwardsToItself "a server forwards a request to itself",
});
