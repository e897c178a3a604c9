//! What one agent knows, for `expr`. Every host has every key, so that an expression can look at all alike.

use churnsim_engine::HostId;
use churnsim_hashicorp::cluster::{Agent as _, describe};
use churnsim_scenario::Wanted;
use serde_json::{Map, Value, json};

use super::View;
use crate::agent::{Agent, Health, Raft};

pub fn host(view: View, host: HostId, wanted: Wanted) -> Map<String, Value> {
    let agent = view.simulation().and_then(|sim| sim.process(host));
    let raft = agent.and_then(Agent::raft);
    wanted.build(&[
        ("server", &|| view.fleet.is_server(host).into()),
        ("members", &|| describe::members(agent)),
        ("raft", &|| describe::raft(raft)),
        ("lookup", &|| describe::lookup(raft)),
        ("servers", &|| describe::servers(agent.map_or(&[], |agent| agent.own.servers.all()))),
        ("services", &|| {
            agent.iter().flat_map(|agent| agent.own.syncer.services()).map(|service| &**service).collect()
        }),
        ("catalog", &|| catalog(raft)),
    ])
}

/// Only a leader reports changes to its catalog.
fn catalog(raft: Option<&Raft>) -> Value {
    let nodes = raft.iter().filter(|raft| raft.is_leader()).flat_map(|raft| raft.state().tables.nodes()).map(|(_, node)| {
        json!({
            "name": &*node.label,
            "ip": node.ip.to_string(),
            "id": node.id.map(|id| id.to_string()).unwrap_or_default(),
            "health": node.health.map_or("none", |health| if health == Health::Passing { "passing" } else { "critical" }),
            "services": node.services.iter().map(|service| &**service).collect::<Vec<_>>(),
        })
    });
    nodes.collect()
}
