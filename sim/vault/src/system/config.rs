//! What a cluster's config must be like for the model to judge it.

use churnsim_hashicorp::cluster::Cluster;
use churnsim_hashicorp::config::{Layer, Role, Scope};
use churnsim_hashicorp::release::Behaviour as _;
use churnsim_scenario::{self as scenario, Caveat, Result};

use crate::config::{Seal, VaultConfig, host_and_port};
use crate::node::{API_PORT, Node};
use crate::release::{Behaviour, RELEASES};

/// Where a load balancer before the nodes answers.
const WEB_PORTS: [&str; 2] = ["80", "443"];

pub fn read_own_keys(block: &scenario::Node, config: &mut VaultConfig) -> Result<()> {
    let own_configs = block.get("node_config").and_then(|configs| configs.entries().ok()).unwrap_or_default();
    for layer in block.get("config").into_iter().chain(own_configs.iter().map(|(_, config)| config)) {
        if Layer::<VaultConfig>::read(layer, Scope::Node)?.sets_autopilot {
            let error = layer.error("Vault reads no `autopilot` settings from a config");
            return Err(error.help("begin the steps with `set_autopilot`"));
        }
    }
    config.declared_seal = block.read("seal", |kind| kind.choice(&[("auto", Seal::Auto), ("shamir", Seal::Shamir)]))?;
    if config.declared_seal.is_some() && config.declared_seal != config.stated_seal() {
        return Err(block.need("seal")?.error("the config's `seal` stanza says otherwise").help("leave `seal` out"));
    }
    // A cluster that runs on such a release has the key somewhere, if only from a Helm chart.
    config.decides_mlock |= Behaviour::of(RELEASES.read(block.need("version")?)?).needs_mlock_decision;
    Ok(())
}

pub fn caveats(cluster: &Cluster<Node>, layer: &Layer<VaultConfig>) -> Vec<Caveat> {
    let mut config = VaultConfig::clone(cluster.config(Role::Server));
    cluster.chart(Role::Server).chain([layer]).for_each(|layer| layer.apply(&mut config));
    let is_silently_shamir = config.is_whole && config.stated_seal().is_none();
    let note = "the config has no `seal` stanza, so a node that starts must be unsealed by hand";
    let note = is_silently_shamir.then(|| Caveat::note("seal", note.to_owned()));
    refuse_other_join_ports(cluster, layer).into_iter().chain(note).collect()
}

fn refuse_other_join_ports(cluster: &Cluster<Node>, layer: &Layer<VaultConfig>) -> Vec<Caveat> {
    let mut settings = cluster.unread_settings(Role::Server, "");
    settings.overlay(&layer.unread);
    let listeners = settings.iter().filter(|(path, _)| path.starts_with("listener.") && path.ends_with(".address"));
    let usual = API_PORT.0.to_string();
    let mut ports: Vec<&str> = listeners.filter_map(|(_, address)| host_and_port(address.key()).1).collect();
    ports.extend(ports.is_empty().then_some(usual.as_str()).into_iter().chain(WEB_PORTS));
    let addresses = layer.join_addresses.iter().filter_map(|block| block.get("leader_api_addr"));
    let is_elsewhere = |url: &&scenario::Node| host_and_port(url.key()).1.is_some_and(|port| !ports.contains(&port));
    let refuse = |url: &scenario::Node| {
        Caveat::refusal("join_ports", url.error("this join address has another port than the nodes' listeners"))
    };
    addresses.filter(is_elsewhere).map(refuse).collect()
}
