//! A member of the gossip pool, as its alive message describes it.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name, NodeId};

use crate::release::Behaviour;
use crate::wire::RPC_PORT;

/// The tags that only a server has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServerTags {
    pub expect: u32,
    pub bootstrap: bool,
}

/// A name, an address and tags. Every table that lists the member shares one of these.
#[derive(Debug, PartialEq, Eq)]
pub struct Peer {
    pub name: Name,
    pub label: Rc<str>,
    /// The name in lower case, by which the catalog knows it.
    pub folded: Name,
    pub ip: Ip,
    pub id: Option<NodeId>,
    pub datacenter: Arc<str>,
    pub server: Option<ServerTags>,
    /// Stands for the bytes of the tags. Go encodes them in map order, so they differ after a restart.
    pub encoding: u64,
}

impl Peer {
    pub fn is_server(&self) -> bool {
        self.server.is_some()
    }

    /// Whether the agent takes the two for one name. Gossip itself always minds the letter case.
    pub fn is_named_like(&self, other: &Self, rules: &Behaviour) -> bool {
        if rules.names_ignore_case { self.folded == other.folded } else { self.name == other.name }
    }

    /// The prefix of this agent's own log lines.
    pub fn scope(&self) -> &'static str {
        if self.is_server() { "agent.server" } else { "agent.client" }
    }

    /// The server as Consul logs it.
    pub fn as_server(&self) -> String {
        format!("\"{self} (Addr: tcp/{}) (DC: {})\"", self.ip.port(RPC_PORT), self.datacenter)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}
