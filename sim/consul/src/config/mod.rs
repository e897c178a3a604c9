//! An agent's configuration, as far as it affects the model.

mod files;
mod hcl;
pub mod keys;
mod layer;

use std::sync::Arc;

use churnsim_engine::{Duration, Ip, NodeId};

pub use self::layer::{Layer, Scope, modelled_keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Server,
    Client,
}

impl Role {
    pub const BOTH: [Self; 2] = [Self::Server, Self::Client];

    /// What handles begin with.
    pub fn letter(self) -> char {
        if self == Self::Server { 's' } else { 'c' }
    }
}

/// Stands for a gossip encryption key. All that matters is whether two are equal, so the key itself is not kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GossipKey(u32);

impl GossipKey {
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug)]
pub struct GossipConfig {
    pub gossip_nodes: u32,
    pub gossip_interval: Duration,
    pub probe_interval: Duration,
    pub probe_timeout: Duration,
    pub retransmit_mult: u32,
    /// The default depends on the release.
    pub suspicion_mult: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AutopilotConfig {
    pub cleanup_dead_servers: bool,
    pub last_contact_threshold: Duration,
    pub max_trailing_logs: u32,
    pub min_quorum: u32,
    pub server_stabilization_time: Duration,
}

#[derive(Clone)]
pub struct AgentConfig {
    pub node_name: Option<String>,
    pub node_id: Option<NodeId>,
    pub address: Option<Ip>,
    pub datacenter: Arc<str>,
    pub bootstrap: bool,
    pub bootstrap_expect: u32,
    pub retry_join: Vec<String>,
    pub retry_interval: Duration,
    /// 0 is no limit.
    pub retry_max: u32,
    /// The default depends on the role and the release.
    pub leave_on_terminate: Option<bool>,
    pub rejoin_after_leave: bool,
    pub reconnect_timeout: Duration,
    pub server_rejoin_age_max: Duration,
    pub raft_multiplier: u32,
    pub raft_prevote_disabled: bool,
    pub rpc_hold_timeout: Duration,
    pub leave_drain_time: Duration,
    pub has_wan_pool: bool,
    pub sends_coordinates: bool,
    pub gossip_key: GossipKey,
    pub gossip: GossipConfig,
    pub autopilot: AutopilotConfig,
    pub services: Vec<Arc<str>>,
}

impl AgentConfig {
    /// Whether the server starts a cluster of one by itself.
    pub fn is_bootstrap(&self) -> bool {
        self.bootstrap || self.bootstrap_expect == 1
    }
}

/// Consul's own defaults.
impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            node_name: None,
            node_id: None,
            address: None,
            datacenter: "dc1".into(),
            bootstrap: false,
            bootstrap_expect: 0,
            retry_join: Vec::new(),
            retry_interval: Duration::secs(30),
            retry_max: 0,
            leave_on_terminate: None,
            rejoin_after_leave: false,
            reconnect_timeout: Duration::hours(72),
            server_rejoin_age_max: Duration::days(7),
            raft_multiplier: 5,
            raft_prevote_disabled: false,
            rpc_hold_timeout: Duration::secs(7),
            leave_drain_time: Duration::secs(5),
            has_wan_pool: true,
            sends_coordinates: true,
            gossip_key: GossipKey::NONE,
            gossip: GossipConfig {
                gossip_nodes: 3,
                gossip_interval: Duration::millis(200),
                probe_interval: Duration::secs(1),
                probe_timeout: Duration::millis(500),
                retransmit_mult: 4,
                suspicion_mult: None,
            },
            autopilot: AutopilotConfig {
                cleanup_dead_servers: true,
                last_contact_threshold: Duration::millis(200),
                max_trailing_logs: 250,
                min_quorum: 0,
                server_stabilization_time: Duration::secs(10),
            },
            services: Vec::new(),
        }
    }
}
