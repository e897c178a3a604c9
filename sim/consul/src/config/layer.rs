//! Consul's own keys, laid over a configuration.

use std::sync::Arc;

use churnsim_engine::{Digest, Duration, NodeId};
use churnsim_scenario::{Node, Result, Value};

use super::keys::{IRRELEVANT, NOT_MODELLED};
use super::{AgentConfig, AutopilotConfig, GossipKey};

type Setter = fn(&mut AgentConfig, &Node) -> Result<()>;

const SECTIONS: [&str; 4] = ["autopilot", "gossip_lan", "performance", "ports"];
/// These say who one agent is, so they mean nothing in a file that a group shares.
const PERSONAL: [&str; 4] = ["node_name", "node_id", "bind_addr", "advertise_addr"];
/// From the files of one directory these add up, as in Consul. A later layer replaces them.
const JOIN_LISTS: [&str; 2] = ["retry_join", "start_join"];

macro_rules! set {
    ($($field:ident).+ = $read:expr) => {
        |config, node| {
            let read: fn(&Node) -> Result<_> = $read;
            config.$($field).+ = read(node)?;
            Ok(())
        }
    };
}

const MODELLED: &[(&str, Setter)] = &[
    ("node_name", set!(node_name = |node| Ok(Some(node.text()?.to_owned()).filter(|name| !name.is_empty())))),
    ("node_id", set!(node_id = read_node_id)),
    ("bind_addr", read_address),
    ("advertise_addr", read_address),
    ("datacenter", set!(datacenter = |node| Ok(node.text()?.to_lowercase().into()))),
    ("bootstrap", set!(bootstrap = Node::flag)),
    ("bootstrap_expect", set!(bootstrap_expect = |node| node.count_in(0..=10_000))),
    ("retry_join", add_join_addresses),
    ("start_join", add_join_addresses),
    ("retry_interval", set!(retry_interval = read_interval)),
    ("retry_max", set!(retry_max = |node| node.count_in(0..=u32::MAX))),
    ("leave_on_terminate", set!(leave_on_terminate = |node| node.flag().map(Some))),
    ("rejoin_after_leave", set!(rejoin_after_leave = Node::flag)),
    ("reconnect_timeout", set!(reconnect_timeout = read_interval)),
    ("server_rejoin_age_max", set!(server_rejoin_age_max = Node::duration)),
    ("raft_prevote_disabled", set!(raft_prevote_disabled = Node::flag)),
    ("disable_coordinates", set!(sends_coordinates = |node| Ok(!node.flag()?))),
    ("disable_host_node_id", |_, node| node.flag().map(drop)),
    ("encrypt", set!(gossip_key = read_gossip_key)),
    ("service", add_services),
    ("services", add_services),
    ("performance.raft_multiplier", set!(raft_multiplier = |node| node.count_in(1..=10))),
    ("performance.rpc_hold_timeout", set!(rpc_hold_timeout = Node::duration)),
    ("performance.leave_drain_time", set!(leave_drain_time = Node::duration)),
    ("ports.serf_wan", set!(has_wan_pool = |node| Ok(!node.text()?.trim().starts_with('-')))),
    ("gossip_lan.gossip_nodes", set!(gossip.gossip_nodes = |node| node.count_in(1..=100))),
    ("gossip_lan.gossip_interval", set!(gossip.gossip_interval = read_interval)),
    ("gossip_lan.probe_interval", set!(gossip.probe_interval = read_probe_time)),
    ("gossip_lan.probe_timeout", set!(gossip.probe_timeout = read_probe_time)),
    ("gossip_lan.retransmit_mult", set!(gossip.retransmit_mult = |node| node.count_in(1..=100))),
    ("gossip_lan.suspicion_mult", set!(gossip.suspicion_mult = |node| node.count_in(1..=100).map(Some))),
    ("autopilot.cleanup_dead_servers", set!(autopilot.cleanup_dead_servers = Node::flag)),
    ("autopilot.last_contact_threshold", set!(autopilot.last_contact_threshold = Node::duration)),
    ("autopilot.max_trailing_logs", set!(autopilot.max_trailing_logs = |node| node.count_in(0..=u32::MAX))),
    ("autopilot.min_quorum", set!(autopilot.min_quorum = |node| node.count_in(0..=10_000))),
    ("autopilot.server_stabilization_time", set!(autopilot.server_stabilization_time = Node::duration)),
];

/// Whom a layer is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Group,
    Node,
}

/// Settings that have been checked, and can be applied to any configuration.
#[derive(Clone, Default)]
pub struct Layer {
    settings: Vec<(Setter, Node)>,
    sets_join_list: bool,
}

impl Layer {
    /// Reads a map of Consul's keys, a path to a file or directory of them, or a list of those.
    pub fn read(node: &Node, scope: Scope, notes: &mut Vec<String>) -> Result<Self> {
        let (mut layer, mut ignored) = (Self::default(), Vec::new());
        for item in node.one_or_many() {
            for map in super::files::load(item)? {
                layer.add(&map, "", scope, &mut ignored)?;
            }
        }
        notes.extend(ignored);
        Ok(layer)
    }

    /// Reads the keys of the section `autopilot`, or the path of a file that has them or that section.
    pub fn read_autopilot(node: &Node) -> Result<Self> {
        let mut layer = Self::default();
        for map in super::files::load(node)? {
            for block in map.get("autopilot").unwrap_or(&map).one_or_many() {
                layer.add(block, "autopilot.", Scope::Group, &mut Vec::new())?;
            }
        }
        Ok(layer)
    }

    pub fn apply(&self, config: &mut AgentConfig) {
        if self.sets_join_list {
            config.retry_join.clear();
        }
        for (set, value) in &self.settings {
            set(config, value).expect("the value was checked when it was read");
        }
    }

    pub fn apply_to_autopilot(&self, autopilot: AutopilotConfig) -> AutopilotConfig {
        let mut config = AgentConfig { autopilot, ..AgentConfig::default() };
        self.apply(&mut config);
        config.autopilot
    }

    fn add(&mut self, map: &Node, section: &str, scope: Scope, notes: &mut Vec<String>) -> Result<()> {
        for (key, value) in map.entries()? {
            let path = format!("{section}{}", key.key());
            let is_in = |list: &str| list.split_whitespace().any(|known| known == path);
            if SECTIONS.contains(&path.as_str()) {
                value.one_or_many().iter().try_for_each(|block| self.add(block, &format!("{path}."), scope, notes))?;
            } else if let Some((_, set)) = MODELLED.iter().find(|(known, _)| *known == path) {
                set(&mut AgentConfig::default(), value)?;
                if scope == Scope::Group && PERSONAL.contains(&path.as_str()) {
                    let is_specific = !path.ends_with("_addr")
                        || value.key().parse::<std::net::Ipv4Addr>().is_ok_and(|ip| !ip.is_unspecified());
                    notes.extend(is_specific.then(|| {
                        format!("`{path}` is ignored in a config that a group shares; set it under `node_config`")
                    }));
                    continue;
                }
                if path == "disable_host_node_id" && !value.flag()? {
                    notes.push(
                        "node IDs derived from the host are not modelled, so `disable_host_node_id` is ignored".into(),
                    );
                }
                // A service's checks can hold headers and commands.
                let blocks = value.one_or_many().iter().flat_map(|block| block.entries().unwrap_or_default());
                blocks.filter(|(field, _)| field.key() != "name").for_each(|(_, value)| value.withhold());
                self.sets_join_list |= JOIN_LISTS.contains(&path.as_str());
                self.settings.push((*set, value.clone()));
            } else if is_in(NOT_MODELLED) || is_in(IRRELEVANT) {
                value.withhold();
                notes.extend(is_in(NOT_MODELLED).then(|| format!("the config key `{path}` is not modelled")));
            } else {
                let all = MODELLED.iter().map(|(known, _)| *known).chain(SECTIONS);
                let all = all.chain(NOT_MODELLED.split_whitespace()).chain(IRRELEVANT.split_whitespace());
                let siblings = all.filter_map(|known| known.strip_prefix(section)).filter(|known| !known.contains('.'));
                return Err(key.unknown("Consul config key", siblings));
            }
        }
        Ok(())
    }
}

fn read_interval(node: &Node) -> Result<Duration> {
    node.duration().and_then(|d| if d >= Duration::millis(1) { Ok(d) } else { Err(node.expected("at least 1ms")) })
}

fn read_probe_time(node: &Node) -> Result<Duration> {
    read_interval(node).and_then(|d| if d <= Duration::mins(10) { Ok(d) } else { Err(node.expected("at most 10m")) })
}

fn read_node_id(node: &Node) -> Result<Option<NodeId>> {
    let digits = node.text()?.trim().replace('-', "");
    match u128::from_str_radix(&digits, 16) {
        _ if digits.is_empty() => Ok(None),
        Ok(id) if digits.len() == 32 => Ok(Some(NodeId(id as u64 ^ ((id >> 64) as u64).rotate_left(32)))),
        _ => Err(node.expected("a UUID")),
    }
}

/// A template or `0.0.0.0` leaves the address to the host.
fn read_address(config: &mut AgentConfig, node: &Node) -> Result<()> {
    let literal = node.text()?.trim();
    config.address = literal.parse().ok().filter(|_| literal != "0.0.0.0").or(config.address);
    Ok(())
}

fn read_gossip_key(node: &Node) -> Result<GossipKey> {
    let key = node.text()?.trim();
    Ok(if key.is_empty() { GossipKey::NONE } else { GossipKey((Digest::of(key).value() >> 32) as u32 | 1) })
}

fn add_join_addresses(config: &mut AgentConfig, node: &Node) -> Result<()> {
    for item in node.one_or_many() {
        let text = item.text()?.trim();
        let address = match text.split_once("provider=") {
            // Cloud auto-join finds the servers. Its arguments can hold credentials, so only the provider is kept.
            Some((_, rest)) => {
                let provider: String = rest.chars().take_while(char::is_ascii_alphanumeric).collect();
                format!("provider={provider}")
            }
            None if text.contains(['=', '@', ' ']) && !text.contains("{{") => {
                return Err(item.error("expected an address or a DNS name"));
            }
            None => text
                .rsplit_once(':')
                .filter(|(_, port)| port.parse::<u16>().is_ok())
                .map_or(text, |(host, _)| host)
                .to_owned(),
        };
        config.retry_join.push(address);
    }
    Ok(())
}

fn add_services(config: &mut AgentConfig, node: &Node) -> Result<()> {
    for service in node.one_or_many() {
        let name: Arc<str> = match &service.value {
            Value::Scalar(name) => name.as_str().into(),
            _ => service
                .get("id")
                .or(service.get("ID"))
                .or(service.get("Name"))
                .map_or_else(|| service.need("name"), Ok)?
                .text()?
                .into(),
        };
        if !config.services.contains(&name) {
            config.services.push(name);
        }
    }
    Ok(())
}
