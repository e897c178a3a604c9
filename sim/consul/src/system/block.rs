//! The `consul` block's keys, and what the model lacks of a config or an upgrade.

use churnsim_hashicorp::cluster::{self, Cluster, keys};
use churnsim_hashicorp::config::{Layer, Role};
use churnsim_scenario::{Block, Caveat, Field, Kind, Node, Result};

use crate::agent::Agent;
use crate::config::AgentConfig;
use crate::release::RELEASES;

const CLUSTER: &[Field] = &[
    Field::required("version", Kind::Text, "The release of Consul, from 0.5.0. Required"),
    keys::SERVERS,
    Field::optional("clients", Kind::Count, "How many clients: c1, c2, ... (default 0)"),
    keys::CONFIG,
    Field::optional("server_config", Kind::MapOrPath, "For servers, on top of `config`"),
    Field::optional("client_config", Kind::MapOrPath, "For clients, on top of `config`"),
    keys::NODE_CONFIG,
    keys::STATE,
    keys::BEHAVIOUR,
];

pub const BLOCK: Block = Block {
    doc: "Simulate Consul",
    keys: constcat::concat_slices!([Field]: CLUSTER, &[keys::clusters(&Kind::Map(CLUSTER))]),
    starter: Some(include_str!("starter.yaml")),
    reference: cluster::reference::<Agent>,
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
    let own = layer.alone();
    if own.bootstrap && own.bootstrap_expect > 1 {
        let message = "Consul does not start with both `bootstrap` and `bootstrap_expect`";
        caveats.push(Caveat::refusal("bootstrap", churnsim_scenario::Error::new(message)));
    }
    let is_other_role = |server: &&Node| role.is_some_and(|role| server.flag().ok() != Some(role == Role::Server));
    caveats.extend(layer.unread.get("server").filter(is_other_role).map(|server| {
        Caveat::refusal("server", server.error("a host's role is that of its group, and `server` cannot change it"))
    }));
    caveats
}

pub fn admit_upgrade(cluster: &Cluster<Agent>, to: &Node) -> Result<()> {
    let raft_format = |version| {
        let rules = cluster.behaviour(version).raft;
        (rules.logged_configuration, rules.raft_ids)
    };
    if raft_format(RELEASES.read(to)?) != raft_format(cluster.version) {
        let help = "Raft's format changed in 0.7.0 and in 1.0.0; stay on one side of each";
        return Err(to.error("an upgrade across Raft protocols is not modelled").help(help));
    }
    Ok(())
}
