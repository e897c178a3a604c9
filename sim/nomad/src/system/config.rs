//! What a cluster's config must be like for the model to judge it.

use churnsim_hashicorp::cluster::Cluster;
use churnsim_hashicorp::config::values::split_port;
use churnsim_hashicorp::config::{Layer, Role};
use churnsim_scenario::{Caveat, Node, Settings};

use crate::config::ServerConfig;
use crate::server::{GOSSIP_PORT, RPC_PORT, Server};

pub fn caveats(cluster: &Cluster<Server>, layer: &Layer<ServerConfig>) -> Vec<Caveat> {
    let mut settings = cluster.unread_settings(Role::Server, "");
    settings.overlay(&layer.unread);
    let [serf, rpc] = [("ports.serf", GOSSIP_PORT), ("ports.rpc", RPC_PORT)]
        .map(|(path, usual)| settings.get(path).map_or(usual.0.to_string(), |port| port.key().trim().to_owned()));
    let others = [
        refuse_other_advertised_port(layer.get("advertise.serf"), &serf),
        refuse_other_advertised_port(layer.get("advertise.rpc"), &rpc),
        refuse_two_join_lists(layer),
        refuse_client(layer, &settings),
    ];
    layer.refuse_other_join_ports(&serf).chain(others.into_iter().flatten()).collect()
}

fn refuse_other_advertised_port(address: Option<&Node>, port: &str) -> Option<Caveat> {
    let address = address.filter(|address| split_port(address.key().trim()).1.is_some_and(|own| own != port))?;
    Some(Caveat::refusal(
        "join_ports",
        address.error(format!("the server does not listen on this port, but on {port}")),
    ))
}

fn refuse_two_join_lists(layer: &Layer<ServerConfig>) -> Option<Caveat> {
    let list = |path| layer.get(path).filter(|list| !list.one_or_many().is_empty());
    let old = list("server.server_join.retry_join").and(list("server.retry_join"))?;
    Some(Caveat::refusal("join_lists", old.error("Nomad does not start with both `retry_join` and `server_join`")))
}

fn refuse_client(layer: &Layer<ServerConfig>, settings: &Settings) -> Option<Caveat> {
    let client = layer.unread.get("client.enabled").filter(|flag| flag.flag().unwrap_or(false))?;
    let error = client.error("this is a client's config, and only servers are modelled");
    settings.get("server.enabled").is_none().then(|| Caveat::refusal("server", error))
}
