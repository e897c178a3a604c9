//! A node's configuration, as far as it affects the model.

mod unread;

use std::net::IpAddr;

use churnsim_engine::{Digest, Duration, NodeId};
use churnsim_hashicorp::config::values::{self, positive, split_port, unless_zero};
use churnsim_hashicorp::config::{Config, ConfigKey, NodeConfig};
use churnsim_hashicorp::{autopilot, key};
use churnsim_scenario::{Node, Result, SettingGroup, Value};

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
    pub seal: Option<Seal>,
    /// Whether it has a listener, and so is a whole config and not just a few keys.
    pub is_whole: bool,
    pub performance_multiplier: u32,
}

impl VaultConfig {
    pub fn seal(&self) -> Seal {
        self.seal.unwrap_or(Seal::Shamir)
    }
}

/// Vault's own defaults.
impl Default for VaultConfig {
    fn default() -> Self {
        Self { node: NodeConfig::new(AUTOPILOT), seal: None, is_whole: false, performance_multiplier: 5 }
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
        key!("listener" Secret, is_whole = |_| Ok(true)),
        key!("seal" Secret, seal = read_seal),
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

/// The host of a URL.
fn host_of(url: &str) -> &str {
    let address = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    let authority = address.split('/').next().unwrap_or_default();
    split_port(authority.rsplit('@').next().unwrap_or_default()).0
}

/// A template gives an address.
fn is_name(node: &Node) -> Result<bool> {
    let host = host_of(node.text()?).trim_matches(['[', ']']);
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
            (Some(url), None) => Node::new(Value::Scalar(host_of(url.text()?).to_owned()), url.span.clone()),
            (None, Some(auto_join)) => auto_join.clone(),
            _ => return Err(block.error("a `retry_join` block needs either `leader_api_addr` or `auto_join`")),
        };
        values::add_join_addresses(config, &address)?;
    }
    Ok(())
}
