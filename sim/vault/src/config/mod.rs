//! A node's configuration, as far as it affects the model.

mod unread;

use std::net::IpAddr;

use churnsim_engine::{Digest, Duration, NodeId};
use churnsim_hashicorp::config::values::{self, positive, split_port, unless_zero};
use churnsim_hashicorp::config::{Config, ConfigKey, NodeConfig};
use churnsim_hashicorp::{autopilot, key};
use churnsim_scenario::{Node, Result, SettingGroup, Settings, Value};

/// Vault keeps these in its storage, and has no file form for them.
pub const AUTOPILOT: autopilot::Config = autopilot::Config {
    cleanup_dead_servers: false,
    last_contact_threshold: Duration::secs(10),
    max_trailing_logs: 1000,
    ..autopilot::Config::DEFAULT
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seal {
    /// A node unseals itself, through a key service that is taken to answer.
    Auto,
    Shamir,
}

#[derive(Clone)]
pub struct VaultConfig {
    pub node: NodeConfig,
    /// `None` if no `seal` stanza says.
    pub seal_stanza: Option<Seal>,
    /// What the scenario's own key `seal` says.
    pub declared_seal: Option<Seal>,
    /// Whether it has `disable_mlock`, with either value.
    pub decides_mlock: bool,
    /// Whether it has a listener, and so is a whole config and not just a few keys.
    pub is_whole: bool,
    pub performance_multiplier: u32,
}

impl VaultConfig {
    pub fn seal(&self) -> Seal {
        self.stated_seal().unwrap_or(if self.is_whole { Seal::Shamir } else { Seal::Auto })
    }

    pub fn stated_seal(&self) -> Option<Seal> {
        self.seal_stanza.or(self.declared_seal)
    }
}

/// Vault's own defaults.
impl Default for VaultConfig {
    fn default() -> Self {
        Self {
            node: NodeConfig::new(AUTOPILOT),
            seal_stanza: None,
            declared_seal: None,
            decides_mlock: false,
            is_whole: false,
            performance_multiplier: 5,
        }
    }
}

/// Makes the key of an autopilot setting. Vault takes a zero for "leave it as it is".
macro_rules! autopilot_key {
    ($path:literal, $field:ident, $read:expr) => {
        key!($path, |config: &mut VaultConfig, node| {
            let autopilot = &mut config.node.autopilot;
            autopilot.$field = unless_zero($read(node), autopilot.$field)?;
            Ok(())
        })
    };
}

impl Config for VaultConfig {
    const PRODUCT: &str = "Vault";
    const KEYS: &[ConfigKey<Self>] = &[
        key!("cluster_addr" Secret, node.is_reached_by_name = is_name),
        key!("disable_mlock", decides_mlock = |node| node.flag().map(|_| true)),
        key!("listener" Secret, take_as_whole),
        key!("seal" Secret, seal_stanza = read_seal),
        key!("storage.raft.node_id" Identity, node.id = read_id),
        key!("storage.raft.performance_multiplier", performance_multiplier = |node| node.count_in(1..=100)),
        key!("storage.raft.retry_join" JoinList, add_join_blocks),
        key!("autopilot.cleanup_dead_servers", node.autopilot.cleanup_dead_servers = Node::flag),
        autopilot_key!("autopilot.last_contact_threshold", last_contact_threshold, seconds),
        autopilot_key!("autopilot.dead_server_last_contact_threshold", dead_server_last_contact_threshold, seconds),
        autopilot_key!("autopilot.max_trailing_logs", max_trailing_logs, positive),
        autopilot_key!("autopilot.min_quorum", min_quorum, positive),
        autopilot_key!("autopilot.server_stabilization_time", server_stabilization_time, seconds),
    ];
    const SECTIONS: &[&str] = &["autopilot", "storage", "storage.raft"];
    const UNREAD: &[SettingGroup] = unread::GROUPS;

    fn node(&self) -> &NodeConfig {
        &self.node
    }

    fn node_mut(&mut self) -> &mut NodeConfig {
        &mut self.node
    }

    /// Those are the certificates of a join.
    fn note_unread_parts(path: &str, value: &Node, unread: &mut Settings) -> Result<()> {
        let blocks = value.one_or_many().iter().filter(|_| path == "storage.raft.retry_join");
        for (key, value) in blocks.filter_map(|block| block.entries().ok()).flatten() {
            if !["leader_api_addr", "auto_join"].contains(&key.key()) {
                unread.add(&format!("{path}.{}", key.key()), value);
            }
        }
        Ok(())
    }
}

/// Vault has no option for joining, so a whole config without `retry_join` means joining by hand.
fn take_as_whole(config: &mut VaultConfig, _: &Node) -> Result<()> {
    config.is_whole = true;
    config.node.drop_default_join();
    Ok(())
}

/// A duration in whole seconds, which may be a bare number.
fn seconds(node: &Node) -> Result<Duration> {
    let duration = node.count_in(0..=u32::MAX).map(|seconds| Duration::secs(seconds.into()));
    Ok(duration.or_else(|_| node.setting_duration())?.floor_to(Duration::secs(1)))
}

/// An ID is any text. Only whether two are equal matters, so it becomes a UUID.
fn read_id(node: &Node) -> Result<Option<NodeId>> {
    Ok(values::name(node)?.map(|text| NodeId::parse(&text).unwrap_or(NodeId(Digest::of(&text).value()))))
}

pub fn host_and_port(url: &str) -> (&str, Option<&str>) {
    let address = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    let authority = address.split('/').next().unwrap_or_default();
    split_port(authority.rsplit('@').next().unwrap_or_default())
}

/// A template gives an address.
fn is_name(node: &Node) -> Result<bool> {
    let host = host_and_port(node.text()?).0.trim_matches(['[', ']']);
    Ok(!host.is_empty() && !host.contains("{{") && host.parse::<IpAddr>().is_err())
}

fn read_seal(node: &Node) -> Result<Option<Seal>> {
    let mut seal = Seal::Shamir;
    for stanza in node.one_or_many() {
        for (kind, settings) in stanza.entries()? {
            let is_disabled = |body: &Node| body.get("disabled").is_some_and(|flag| flag.flag().unwrap_or(false));
            if kind.key() != "shamir" && !settings.one_or_many().iter().any(is_disabled) {
                seal = Seal::Auto;
            }
        }
    }
    Ok(Some(seal))
}

fn add_join_blocks(config: &mut VaultConfig, node: &Node) -> Result<()> {
    for block in node.one_or_many() {
        let address = match (block.get("leader_api_addr"), block.get("auto_join")) {
            (Some(url), None) => Node::new(Value::Scalar(host_and_port(url.text()?).0.to_owned()), url.span.clone()),
            (None, Some(auto_join)) => auto_join.clone(),
            _ => return Err(block.error("a `retry_join` block needs either `leader_api_addr` or `auto_join`")),
        };
        values::add_join_addresses(config, &address)?;
    }
    Ok(())
}
