//! Consul's own keys, laid over a configuration.

use std::sync::Arc;

use churnsim_engine::{Duration, NodeId};
use churnsim_scenario::{Caveat, Definition, Node, Result, SettingGroup, Settings, Value};

use super::AgentConfig;
use super::keys::UNREAD;
use churnsim_hashicorp::{autopilot, memberlist::Key};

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
    ("encrypt", set!(gossip.key = |node| Ok(Key::of(node.text()?.trim())))),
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
    ("gossip_lan.suspicion_mult", set!(suspicion_mult = |node| node.count_in(1..=100).map(Some))),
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
    join_addresses: Vec<Node>,
    /// The values that the model does not read, or reads only in part.
    pub unread: Settings,
    /// The keys whose values are or hold `null`, with which an author may mean to take a setting away.
    pub nulls: Vec<Node>,
    /// Whether it has a key of the section `autopilot`.
    pub sets_autopilot: bool,
    /// The personal keys that were passed over, because a group shares the layer.
    passed_over: Vec<&'static str>,
}

/// The reference's row for the keys that the model reads.
pub fn modelled_keys() -> Definition {
    let keys: Vec<String> = MODELLED.iter().map(|(key, _)| format!("`{key}`")).collect();
    Definition::plain("agent", "modelled", keys.join(", "))
}

fn unread_keys() -> impl Iterator<Item = &'static str> {
    UNREAD.iter().flat_map(SettingGroup::path_names)
}

impl Layer {
    /// Reads a map of Consul's keys, a path to a file or directory of them, or a list of those.
    pub fn read(node: &Node, scope: Scope) -> Result<Self> {
        let mut layer = Self::default();
        for item in node.one_or_many() {
            for map in super::files::load(item)? {
                layer.add(&map, "", scope)?;
            }
        }
        Ok(layer)
    }

    /// Reads the keys of the section `autopilot`, or the path of a file that has them or that section.
    pub fn read_autopilot(node: &Node) -> Result<Self> {
        let mut layer = Self::default();
        for map in super::files::load(node)? {
            for block in map.get("autopilot").unwrap_or(&map).one_or_many() {
                layer.add(block, "autopilot.", Scope::Group)?;
            }
        }
        Ok(layer)
    }

    /// What the user must know of the layer, wherever it stands.
    pub fn caveats(&self) -> Vec<Caveat> {
        let note = |key: &&str| {
            Caveat::note(key, format!("`{key}` is ignored in a config that a group shares; set it under `node_config`"))
        };
        self.unread.caveats(UNREAD).into_iter().chain(self.passed_over.iter().map(note)).collect()
    }

    /// The name that it gives to its node.
    pub fn node_name(&self) -> Option<String> {
        let mut config = AgentConfig::default();
        self.apply(&mut config);
        config.node_name
    }

    /// A refusal for each join address with another port than this one, where no agent would answer.
    pub fn refuse_other_join_ports(&self, port: &str) -> impl Iterator<Item = Caveat> {
        let is_elsewhere = move |address: &&Node| split_port(address.key().trim()).1.is_some_and(|own| own != port);
        self.join_addresses.iter().filter(is_elsewhere).map(move |address| {
            let message = format!("this join address has another port than the servers' gossip, {port}");
            Caveat::refusal("join_ports", address.error(message))
        })
    }

    /// The entries of its join lists.
    pub fn join_list(&self) -> Vec<String> {
        let mut config = AgentConfig::default();
        self.apply(&mut config);
        config.retry_join
    }

    pub fn apply(&self, config: &mut AgentConfig) {
        if self.sets_join_list {
            config.retry_join.clear();
        }
        for (set, value) in &self.settings {
            set(config, value).expect("the value was checked when it was read");
        }
    }

    pub fn apply_to_autopilot(&self, autopilot: autopilot::Config) -> autopilot::Config {
        let mut config = AgentConfig { autopilot, ..AgentConfig::default() };
        self.apply(&mut config);
        config.autopilot
    }

    fn add(&mut self, map: &Node, section: &str, scope: Scope) -> Result<()> {
        for (key, value) in map.entries()? {
            let path = format!("{section}{}", key.key());
            if SECTIONS.contains(&path.as_str()) {
                value.one_or_many().iter().try_for_each(|block| self.add(block, &format!("{path}."), scope))?;
                continue;
            }
            self.sets_autopilot |= section == "autopilot.";
            self.nulls.extend(has_null(value).then(|| key.clone()));
            let modelled = MODELLED.iter().find(|(known, _)| *known == path);
            let is_unread = unread_keys().any(|known| known == path);
            match modelled {
                Some(&(known, set)) => self.add_modelled(known, set, value, scope)?,
                None if is_unread => {}
                None => {
                    let all = MODELLED.iter().map(|(known, _)| *known).chain(SECTIONS).chain(unread_keys());
                    let siblings = all.filter_map(|known| known.strip_prefix(section));
                    return Err(key.unknown("Consul config key", siblings.filter(|known| !known.contains('.'))));
                }
            }
            if is_unread && !leaves_address_to_host(&path, value) {
                self.unread.add(&path, value);
            }
        }
        Ok(())
    }

    fn add_modelled(&mut self, key: &'static str, set: Setter, value: &Node, scope: Scope) -> Result<()> {
        set(&mut AgentConfig::default(), value)?;
        if key != "encrypt" {
            value.disclose();
        }
        if scope == Scope::Group && PERSONAL.contains(&key) {
            self.passed_over.extend((!leaves_address_to_host(key, value)).then_some(key));
            return Ok(());
        }
        if JOIN_LISTS.contains(&key) {
            self.sets_join_list = true;
            self.join_addresses.extend_from_slice(value.one_or_many());
        }
        for service in value.one_or_many().iter().filter(|block| block.is_map()) {
            let name = service_name(service)?;
            name.disclose();
            let checks = ["check", "checks"].into_iter().filter_map(|key| service.get(key));
            checks.for_each(|check| self.unread.add(&format!("checks.{}", name.key()), check));
        }
        self.settings.push((set, value.clone()));
        Ok(())
    }
}

fn has_null(node: &Node) -> bool {
    node.is_null() || node.entries().is_ok_and(|entries| entries.iter().any(|(_, value)| has_null(value)))
}

/// Whether this is `bind_addr` or `advertise_addr`, with a template or `0.0.0.0`.
fn leaves_address_to_host(key: &str, value: &Node) -> bool {
    let is_specific = value.key().trim().parse::<std::net::IpAddr>().is_ok_and(|ip| !ip.is_unspecified());
    PERSONAL.contains(&key) && key.ends_with("_addr") && !is_specific
}

fn split_port(address: &str) -> (&str, Option<&str>) {
    let split = address.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    split.map_or((address, None), |(host, port)| (host, Some(port)))
}

fn service_name(service: &Node) -> Result<&Node> {
    let named = ["id", "ID", "Name"].into_iter().find_map(|key| service.get(key));
    named.map_or_else(|| service.need("name"), Ok)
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
            None => split_port(text).0.to_owned(),
        };
        config.retry_join.push(address);
    }
    Ok(())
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
