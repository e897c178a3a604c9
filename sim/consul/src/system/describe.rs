//! What one agent knows, for `expr`. Every host has every key, so that an expression can look at all alike.

use std::rc::Rc;

use churnsim_engine::HostId;
use churnsim_hashicorp::cluster::{Agent as _, describe};
use churnsim_scenario::Wanted;
use serde_json::{Map, Value, json};

use super::View;
use crate::agent::{Agent, Health, Raft};
use crate::peer::Peer;

pub fn host(view: View, host: HostId, wanted: Wanted) -> Map<String, Value> {
    let agent = view.simulation().and_then(|sim| sim.process(host));
    let raft = agent.and_then(Agent::raft);
    let entry = |peer: &Rc<Peer>| json!({ "name": &*peer.label, "ip": peer.ip.to_string() });
    wanted.build(&[
        ("server", &|| view.fleet.is_server(host).into()),
        ("members", &|| members(agent)),
        ("raft", &|| describe::raft(raft)),
        ("lookup", &|| raft.iter().flat_map(|raft| raft.lookup.servers()).map(entry).collect()),
        ("servers", &|| agent.iter().flat_map(|agent| agent.servers.all()).map(entry).collect()),
        ("services", &|| agent.iter().flat_map(|agent| agent.syncer.services()).map(|service| &**service).collect()),
        ("catalog", &|| catalog(raft)),
    ])
}

fn members(agent: Option<&Agent>) -> Value {
    let members = agent.iter().flat_map(|agent| agent.serf.roster.members()).map(|member| {
        let peer = &member.node;
        let status = member.status.to_string();
        json!({ "name": &*peer.label, "ip": peer.ip.to_string(), "status": status, "server": peer.meta.is_server() })
    });
    members.collect()
}

/// Only a leader reports changes to its catalog.
fn catalog(raft: Option<&Raft>) -> Value {
    let nodes = raft.iter().filter(|raft| raft.is_leader()).flat_map(|raft| raft.state().nodes()).map(|(_, node)| {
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
