//! An agent's configuration, as far as it affects the model.

mod keys;
mod modelled;

use std::sync::Arc;

use churnsim_engine::Duration;
use churnsim_hashicorp::config::NodeConfig;
use churnsim_hashicorp::{autopilot, memberlist};

const RECONNECT_TIMEOUT: Duration = Duration::hours(72);

#[derive(Clone)]
pub struct AgentConfig {
    pub node: NodeConfig,
    pub datacenter: Arc<str>,
    pub bootstrap: bool,
    pub bootstrap_expect: u32,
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
    pub encrypt: memberlist::Key,
    pub gossip: memberlist::Config,
    /// The default depends on the release.
    pub suspicion_mult: Option<u32>,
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
            node: NodeConfig::new(autopilot::Config::DEFAULT),
            datacenter: "dc1".into(),
            bootstrap: false,
            bootstrap_expect: 0,
            retry_interval: Duration::secs(30),
            retry_max: 0,
            leave_on_terminate: None,
            rejoin_after_leave: false,
            reconnect_timeout: RECONNECT_TIMEOUT,
            server_rejoin_age_max: Duration::days(7),
            raft_multiplier: 5,
            raft_prevote_disabled: false,
            rpc_hold_timeout: Duration::secs(7),
            leave_drain_time: Duration::secs(5),
            has_wan_pool: true,
            sends_coordinates: true,
            encrypt: memberlist::Key::NONE,
            gossip: memberlist::Config::LAN,
            suspicion_mult: None,
            services: Vec::new(),
        }
    }
}
