//! The `consul` block's keys, and what the model lacks of a config or an upgrade.

use churnsim_hashicorp::cluster::{Cluster, keys};
use churnsim_hashicorp::config::{Config, Layer, Role};
use churnsim_hashicorp::release::Edition;
use churnsim_scenario::{Block, Caveat, Field, Kind, Node, Reader, Result, Topic};

use crate::Consul;
use crate::agent::Agent;
use crate::config::AgentConfig;
use crate::config::keys::UPGRADE_MIGRATION;
use crate::release::{Behaviour, RELEASES};

const CLUSTER: &[Field] = &[
    Field::required("version", Kind::Text, "The release of Consul, from 0.5.0. Required"),
    keys::SERVERS,
    Field::optional("clients", Kind::Count, "How many clients: c1, c2, ... (default 0)"),
    keys::CONFIG,
    Field::optional("server_config", Kind::MapOrPath, "For servers, on top of `config`"),
    Field::optional("client_config", Kind::MapOrPath, "For clients, on top of `config`"),
    keys::NODE_CONFIG,
    keys::BEHAVIOUR,
];

pub const BLOCK: Block = Block {
    doc: "Simulate Consul",
    keys: constcat::concat_slices!([Field]: CLUSTER, &[keys::clusters(&Kind::Map(CLUSTER))]),
    starter: Some(include_str!("starter.yaml")),
    reference: || {
        [(Topic::Settings, AgentConfig::reference())].into_iter().chain(RELEASES.reference::<Behaviour>()).collect()
    },
    ..Block::OPEN
};

pub fn notes(cluster: &Cluster<Agent>) -> Vec<String> {
    let shared = cluster.config(Role::Server).node.autopilot;
    let own = cluster.node_configs.iter().map(|(_, layer)| layer.apply_to_autopilot(shared));
    let sets_min_quorum = own.chain([shared]).any(|autopilot| autopilot.min_quorum > 0);
    let is_ignored = sets_min_quorum && !cluster.behaviour(cluster.version).autopilot.min_quorum;
    Vec::from_iter(
        is_ignored.then(|| format!("Consul {} has no `autopilot.min_quorum`, so it is ignored", cluster.version)),
    )
}

pub fn caveats(cluster: &Cluster<Agent>, layer: &Layer<AgentConfig>, role: Option<Role>) -> Vec<Caveat> {
    let server_settings = cluster.unread_settings(Role::Server, "");
    let gossip_port = server_settings.get("ports.serf_lan").map_or("8301", |port| port.key().trim());
    let mut caveats: Vec<Caveat> = layer.refuse_other_join_ports(gossip_port).collect();
    let is_other_role = |server: &&Node| role.is_some_and(|role| server.flag().ok() != Some(role == Role::Server));
    caveats.extend(layer.unread.get("server").filter(is_other_role).map(|server| {
        Caveat::refusal("server", server.error("a host's role is that of its group, and `server` cannot change it"))
    }));
    caveats
}

pub fn admit_upgrade(reader: &mut Reader<Consul>, cluster: &Cluster<Agent>, roles: &[Role], to: &Node) -> Result<()> {
    let raft_format = |version| {
        let rules = cluster.behaviour(version).raft;
        (rules.logged_configuration, rules.raft_ids)
    };
    if raft_format(RELEASES.read(to)?) != raft_format(cluster.version) {
        let help = "Raft's format changed in 0.7.0 and in 1.0.0; stay on one side of each";
        return Err(to.error("an upgrade across Raft protocols is not modelled").help(help));
    }
    if cluster.edition_after(to) == Edition::Enterprise && roles.contains(&Role::Server) {
        refuse_migration(reader, cluster, to);
    }
    Ok(())
}

fn refuse_migration(reader: &mut Reader<Consul>, cluster: &Cluster<Agent>, to: &Node) {
    let settings = cluster.unread_settings(Role::Server, "");
    let is_disabled =
        settings.get("autopilot.disable_upgrade_migration").is_some_and(|flag| flag.flag().unwrap_or(false));
    if !is_disabled {
        let message = "Enterprise moves the votes to upgraded servers, which is not modelled, \
                       unless `autopilot.disable_upgrade_migration` is set";
        reader.caveat(Caveat::refusal(UPGRADE_MIGRATION, to.error(message)));
    }
}
