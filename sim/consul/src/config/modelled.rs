//! The configuration keys that the model reads.

use std::sync::Arc;

use churnsim_engine::Duration;
use churnsim_hashicorp::config::{Config, ConfigKey, NodeConfig, values};
use churnsim_hashicorp::key;
use churnsim_scenario::{Node, Result, SettingGroup, Settings, Value};

use super::{AgentConfig, RECONNECT_TIMEOUT};

const KEYS: &[ConfigKey<AgentConfig>] = &[
    key!("node_name" Personal, node.name = values::name),
    key!("node_id" Personal, node.id = values::node_id),
    key!("bind_addr" Address, values::set_address),
    key!("advertise_addr" Address, values::set_address),
    key!("datacenter", datacenter = |node| Ok(node.text()?.to_lowercase().into())),
    key!("bootstrap", bootstrap = Node::flag),
    key!("bootstrap_expect", bootstrap_expect = |node| node.count_in(0..=10_000)),
    key!("retry_join" JoinList, values::add_join_addresses),
    key!("start_join" JoinList, values::add_join_addresses),
    key!("retry_interval", retry_interval = values::pause),
    key!("retry_max", retry_max = values::positive),
    key!("leave_on_terminate", leave_on_terminate = |node| node.flag().map(Some)),
    key!("rejoin_after_leave", rejoin_after_leave = Node::flag),
    key!(
        "reconnect_timeout",
        reconnect_timeout = |node| values::unless_zero(node.setting_duration(), RECONNECT_TIMEOUT)
    ),
    key!("server_rejoin_age_max", server_rejoin_age_max = Node::setting_duration),
    key!("raft_prevote_disabled", raft_prevote_disabled = Node::flag),
    key!("disable_coordinates", sends_coordinates = |node| Ok(!node.flag()?)),
    key!("encrypt" Secret, encrypt = values::gossip_key),
    key!("encrypt_verify_incoming", gossip.verifies_incoming = Node::flag),
    key!("encrypt_verify_outgoing", gossip.verifies_outgoing = Node::flag),
    key!("service", add_services),
    key!("services", add_services),
    key!("performance.raft_multiplier", raft_multiplier = |node| node.count_in(1..=10)),
    key!("performance.rpc_hold_timeout", rpc_hold_timeout = Node::setting_duration),
    key!("performance.leave_drain_time", leave_drain_time = Node::setting_duration),
    key!("ports.serf_wan", has_wan_pool = |node| Ok(values::positive(node)? > 0)),
    key!("gossip_lan.gossip_nodes", gossip.gossip_nodes = |node| node.count_in(1..=100)),
    key!("gossip_lan.gossip_interval", gossip.gossip_interval = values::interval),
    key!("gossip_lan.probe_interval", gossip.probe_interval = read_probe_time),
    key!("gossip_lan.probe_timeout", gossip.probe_timeout = read_probe_time),
    key!("gossip_lan.retransmit_mult", gossip.retransmit_mult = |node| node.count_in(1..=100)),
    key!("gossip_lan.suspicion_mult", suspicion_mult = |node| node.count_in(1..=100).map(Some)),
    key!("autopilot.cleanup_dead_servers", node.autopilot.cleanup_dead_servers = Node::flag),
    key!("autopilot.last_contact_threshold", node.autopilot.last_contact_threshold = Node::setting_duration),
    key!("autopilot.max_trailing_logs", node.autopilot.max_trailing_logs = |node| node.count_in(0..=u32::MAX)),
    key!("autopilot.min_quorum", node.autopilot.min_quorum = |node| node.count_in(0..=10_000)),
    key!("autopilot.server_stabilization_time", node.autopilot.server_stabilization_time = Node::setting_duration),
];

impl Config for AgentConfig {
    const PRODUCT: &str = "Consul";
    const KEYS: &[ConfigKey<Self>] = KEYS;
    const SECTIONS: &[&str] = &["autopilot", "gossip_lan", "performance", "ports"];
    const UNREAD: &[SettingGroup] = super::keys::UNREAD;

    fn node(&self) -> &NodeConfig {
        &self.node
    }

    fn node_mut(&mut self) -> &mut NodeConfig {
        &mut self.node
    }

    /// Only a service is a map, and its checks are not modelled.
    fn note_unread_parts(_: &str, value: &Node, unread: &mut Settings) -> Result<()> {
        for service in value.one_or_many().iter().filter(|block| block.is_map()) {
            let name = service_name(service)?;
            name.disclose();
            let checks = ["check", "checks"].into_iter().filter_map(|key| service.get(key));
            checks.for_each(|check| unread.add(&format!("checks.{}", name.key()), check));
        }
        Ok(())
    }
}

fn service_name(service: &Node) -> Result<&Node> {
    let named = service.get("id").filter(|id| !id.key().is_empty());
    named.map_or_else(|| service.need("name"), Ok)
}

fn read_probe_time(node: &Node) -> Result<Duration> {
    values::interval(node).and_then(|d| if d <= Duration::mins(10) { Ok(d) } else { Err(node.expected("at most 10m")) })
}

fn add_services(config: &mut AgentConfig, node: &Node) -> Result<()> {
    for service in node.one_or_many() {
        let name: Arc<str> = match &service.value {
            Value::Scalar(name) => name.as_str().into(),
            _ => service_name(service)?.text()?.into(),
        };
        if !config.services.contains(&name) {
            config.services.push(name);
        }
    }
    Ok(())
}
