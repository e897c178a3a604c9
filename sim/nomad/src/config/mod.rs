//! A server's configuration, as far as it affects the model.

mod unread;

use std::sync::Arc;

use churnsim_engine::Duration;
use churnsim_hashicorp::config::values::{self, positive, unless_zero};
use churnsim_hashicorp::config::{Config, ConfigKey, Merge, NodeConfig};
use churnsim_hashicorp::memberlist::Key;
use churnsim_hashicorp::{autopilot, key};
use churnsim_scenario::{Node, Result, SettingGroup};

const AUTOPILOT: autopilot::Config = autopilot::Config::DEFAULT;
const RETRY_INTERVAL: Duration = Duration::secs(30);
pub const REGION: &str = "global";

#[derive(Clone)]
pub struct ServerConfig {
    pub node: NodeConfig,
    pub region: Arc<str>,
    pub bootstrap_expect: u32,
    pub retry_interval: Duration,
    /// 0 is no limit.
    pub retry_max: u32,
    pub leave_on_terminate: bool,
    pub rejoin_after_leave: bool,
    pub raft_multiplier: u32,
    pub encrypt: Key,
}

/// Nomad's own defaults.
impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            node: NodeConfig::new(AUTOPILOT),
            region: REGION.into(),
            bootstrap_expect: 0,
            retry_interval: RETRY_INTERVAL,
            retry_max: 0,
            leave_on_terminate: false,
            rejoin_after_leave: false,
            raft_multiplier: 1,
            encrypt: Key::NONE,
        }
    }
}

impl Config for ServerConfig {
    const PRODUCT: &str = "Nomad";
    const KEYS: &[ConfigKey<Self>] = &[
        key!("name" Personal, node.name = values::name),
        key!("region", region = |node| Ok(values::name(node)?.as_deref().unwrap_or(REGION).into())),
        key!("bind_addr" Address, values::set_address),
        key!("advertise.rpc" Address, values::set_address),
        key!("advertise.serf" Address, values::set_address),
        key!("consul" Secret, read_consul),
        key!("leave_on_terminate", leave_on_terminate = Node::flag),
        key!("server.bootstrap_expect", bootstrap_expect = |node| node.count_in(0..=10_000)),
        key!("server.raft_multiplier", raft_multiplier = |node| unless_zero(node.count_in(0..=10), 1)),
        key!("server.rejoin_after_leave", rejoin_after_leave = Node::flag),
        key!("server.encrypt" Secret, encrypt = values::gossip_key),
        key!("server.server_join.retry_join" JoinList, values::add_join_addresses),
        key!("server.server_join.start_join" JoinList, values::add_join_addresses),
        key!("server.server_join.retry_max", retry_max = positive),
        key!("server.server_join.retry_interval", retry_interval = read_retry_interval),
        key!("server.retry_join" JoinList, values::add_join_addresses),
        key!("server.start_join" JoinList, values::add_join_addresses),
        key!("server.retry_max", retry_max = positive),
        key!("server.retry_interval", retry_interval = read_retry_interval),
        key!("autopilot.cleanup_dead_servers", node.autopilot.cleanup_dead_servers = Node::flag),
        key!(
            "autopilot.last_contact_threshold",
            node.autopilot.last_contact_threshold =
                |node| unless_zero(node.setting_duration(), AUTOPILOT.last_contact_threshold)
        ),
        key!(
            "autopilot.max_trailing_logs",
            node.autopilot.max_trailing_logs = |node| unless_zero(positive(node), AUTOPILOT.max_trailing_logs)
        ),
        key!("autopilot.min_quorum", node.autopilot.min_quorum = |node| node.count_in(0..=10_000)),
        key!(
            "autopilot.server_stabilization_time",
            node.autopilot.server_stabilization_time =
                |node| unless_zero(node.setting_duration(), AUTOPILOT.server_stabilization_time)
        ),
    ];
    const SECTIONS: &[&str] = &["advertise", "autopilot", "ports", "server", "server.server_join"];
    const UNREAD: &[SettingGroup] = unread::GROUPS;

    fn node(&self) -> &NodeConfig {
        &self.node
    }

    fn node_mut(&mut self) -> &mut NodeConfig {
        &mut self.node
    }

    fn merge(path: &str) -> Merge {
        match path {
            "leave_on_terminate" | "server.rejoin_after_leave" => Merge::AnyTrue,
            "server.server_join.retry_join" | "server.server_join.start_join" => Merge::Last,
            _ => Merge::InTurn,
        }
    }
}

/// The default join list stands for finding the other servers through Consul.
fn read_consul(config: &mut ServerConfig, blocks: &Node) -> Result<()> {
    for flag in blocks.one_or_many().iter().filter_map(|block| block.get("server_auto_join")) {
        if !flag.flag()? {
            config.node.drop_default_join();
        }
    }
    Ok(())
}

fn read_retry_interval(node: &Node) -> Result<Duration> {
    if node.setting_duration()? == Duration::ZERO { Ok(RETRY_INTERVAL) } else { values::pause(node) }
}
