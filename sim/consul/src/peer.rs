//! A member of the gossip pool, and the tags in which it describes itself.
//!
//! Follows Consul 1.7.3 `agent/metadata/server.go`.

use std::sync::Arc;

use churnsim_engine::{Ip, Name, NodeId};
use churnsim_hashicorp::raft::{self, ServerId};
use churnsim_hashicorp::{memberlist, serf};

use crate::agent::{Member, Roster};
use crate::config::AgentConfig;
use crate::release::Behaviour;
use crate::wire::{Cx, RPC_PORT};
use churnsim_hashicorp::config::Role;

pub type Peer = memberlist::Node<Tags>;

/// The tags that only a server has.
#[derive(Clone, Copy)]
pub struct ServerTags {
    pub expect: u32,
    pub bootstrap: bool,
}

pub struct Tags {
    /// The name in lower case, by which the catalog knows it.
    pub folded: Name,
    pub id: Option<NodeId>,
    pub datacenter: Arc<str>,
    pub server: Option<ServerTags>,
}

impl Tags {
    pub fn own(cx: &mut Cx, role: Role, config: &AgentConfig, rules: &Behaviour) -> Self {
        let bootstrap = config.is_bootstrap();
        let expect = if bootstrap { 0 } else { config.bootstrap_expect };
        let lowered = cx.text(cx.identity().name).to_lowercase();
        Self {
            folded: cx.intern(&lowered),
            id: rules.node_ids.then_some(cx.identity().id),
            datacenter: Arc::clone(&config.datacenter),
            server: (role == Role::Server).then_some(ServerTags { expect, bootstrap }),
        }
    }

    pub fn is_server(&self) -> bool {
        self.server.is_some()
    }

    /// The prefix of this agent's own log lines.
    pub fn scope(&self) -> &'static str {
        if self.is_server() { "agent.server" } else { "agent.client" }
    }
}

impl serf::Tags for Tags {
    fn bytes(&self) -> u32 {
        if self.is_server() { 185 } else { 130 }
    }
}

pub trait Servers {
    fn servers(&self) -> impl Iterator<Item = &Member>;
}

impl Servers for Roster {
    fn servers(&self) -> impl Iterator<Item = &Member> {
        self.members().filter(|member| member.node.meta.is_server())
    }
}

/// Whether an agent takes the two for one name. Gossip itself always minds the letter case.
pub fn is_same_name(one: &Peer, other: &Peer, rules: &Behaviour) -> bool {
    if rules.names_ignore_case { one.meta.folded == other.meta.folded } else { one.name == other.name }
}

/// The server as Consul logs it.
pub fn logged(server: &Peer) -> String {
    format!("\"{server} (Addr: tcp/{}) (DC: {})\"", server.ip.port(RPC_PORT), server.meta.datacenter)
}

pub fn id_at(ip: Ip, id: Option<NodeId>, rules: &Behaviour) -> ServerId {
    id.filter(|_| rules.raft.raft_ids).map_or(ServerId::Address(ip.port(RPC_PORT)), ServerId::Node)
}

pub fn server_id(peer: &Peer, rules: &Behaviour) -> ServerId {
    id_at(peer.ip, peer.meta.id, rules)
}

pub fn voter(peer: &Peer, rules: &Behaviour) -> raft::Server {
    raft::Server { id: server_id(peer, rules), address: peer.ip.port(RPC_PORT), is_voter: true }
}
