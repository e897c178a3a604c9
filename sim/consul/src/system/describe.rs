//! What one agent knows, for `expr`. Every host has every key, so that an expression can look at all alike.

use churnsim_engine::HostId;
use serde_json::{Map, Value, json};

use super::view::View;
use crate::agent::{Agent, Health};

pub fn host(view: View, host: HostId) -> Map<String, Value> {
    let agent = view.sim.process(host);
    let raft = agent.and_then(Agent::raft);
    let members = agent.iter().flat_map(|agent| agent.serf.roster.members()).map(|member| {
        let peer = &member.peer;
        json!({ "name": &*peer.label, "ip": peer.ip.to_string(), "status": member.status.to_string(), "server": peer.is_server() })
    });
    let seats = raft.iter().flat_map(|raft| raft.configuration().seats());
    let peers =
        seats.map(|seat| json!({ "id": seat.id.to_string(), "ip": seat.ip.to_string(), "voter": seat.is_voter }));
    let entry = |peer: &std::rc::Rc<crate::peer::Peer>| json!({ "name": &*peer.label, "ip": peer.ip.to_string() });
    // Only a leader reports changes to its catalog.
    let nodes = raft.iter().filter(|raft| raft.is_leader()).flat_map(|raft| raft.store().nodes());
    let catalog = nodes.map(|(_, node)| {
        json!({
            "name": &*node.label,
            "ip": node.ip.to_string(),
            "id": node.id.map(|id| id.to_string()).unwrap_or_default(),
            "health": node.health.map_or("none", |health| if health == Health::Passing { "passing" } else { "critical" }),
            "services": node.services.iter().map(|service| &**service).collect::<Vec<_>>(),
        })
    });
    let state = json!({
        "server": view.fleet.is_server(host),
        "members": members.collect::<Value>(),
        "raft": {
            "state": raft.map_or("none", |raft| raft.role_name()),
            "term": raft.map_or(0, |raft| raft.term().0),
            "leader": raft.and_then(|raft| raft.leader()).map(|ip| ip.to_string()).unwrap_or_default(),
            "peers": peers.collect::<Value>(),
        },
        "lookup": raft.iter().flat_map(|raft| raft.lookup.servers()).map(entry).collect::<Value>(),
        "servers": agent.iter().flat_map(|agent| agent.servers.all()).map(entry).collect::<Value>(),
        "services": agent.iter().flat_map(|agent| agent.syncer.services()).map(|service| &**service).collect::<Value>(),
        "catalog": catalog.collect::<Value>(),
    });
    let Value::Object(state) = state else { unreachable!("it is an object") };
    state
}
