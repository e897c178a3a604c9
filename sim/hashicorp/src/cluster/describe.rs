//! What an agent knows, for `expr`.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::agent::{self, Peer};
use crate::raft::{Application, Raft, Server};

/// A host without Raft has every key too, so that an expression can look at all alike.
pub fn raft(raft: Option<&Raft<impl Application>>) -> Value {
    let peer = |server: &Server| json!({ "id": server.id.to_string(), "ip": server.address.ip.to_string(), "voter": server.is_voter });
    json!({
        "state": raft.map_or("none", |raft| raft.role_name()),
        "term": raft.map_or(0, |raft| raft.term().0),
        "leader": raft.and_then(|raft| raft.leader()).map(|ip| ip.to_string()).unwrap_or_default(),
        "peers": raft.iter().flat_map(|raft| raft.configuration().servers()).map(peer).collect::<Value>(),
    })
}

pub fn members(agent: Option<&impl agent::Application>) -> Value {
    let members = agent.iter().flat_map(|agent| agent.serf.roster.members()).map(|member| {
        let peer = &member.node;
        let status = member.status.to_string();
        json!({ "name": &*peer.label, "ip": peer.ip.to_string(), "status": status, "server": peer.meta.is_server() })
    });
    members.collect()
}

pub fn lookup(raft: Option<&Raft<impl agent::Application>>) -> Value {
    servers(raft.map_or(&[], |raft| raft.lookup.servers()))
}

pub fn servers(servers: &[Rc<Peer>]) -> Value {
    servers.iter().map(|peer| json!({ "name": &*peer.label, "ip": peer.ip.to_string() })).collect()
}
