//! An agent's configuration, as far as it affects the model.

mod files;
mod hcl;
pub mod keys;
mod layer;

use std::sync::Arc;

use churnsim_engine::{Duration, Ip, NodeId};
use churnsim_hashicorp::{autopilot, memberlist};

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
    pub gossip: memberlist::Config,
    /// The default depends on the release.
    pub suspicion_mult: Option<u32>,
    pub autopilot: autopilot::Config,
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
            gossip: memberlist::Config::LAN,
            suspicion_mult: None,
            autopilot: autopilot::Config::DEFAULT,
            services: Vec::new(),
        }
    }
}
