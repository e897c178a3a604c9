//! What a server knows of Raft, for `expr`.

use serde_json::{Value, json};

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
