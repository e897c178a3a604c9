//! A member of the gossip pool, and the tags in which it describes itself.
//!
//! Follows Consul 1.7.3 `agent/metadata/server.go`, and `isNomadServer` in Nomad 1.11.3 `nomad/util.go`.

use std::sync::Arc;

use churnsim_engine::{Context, Name, NodeId, Process};

use super::{Config, Rules};
use crate::raft::{self, ServerId};
use crate::serf::{Member, Roster};
use crate::{memberlist, serf};

pub type Peer = memberlist::Node<Tags>;

/// The tags that only a server has.
#[derive(Clone, Copy)]
pub struct ServerTags {
    pub expect: u32,
    pub bootstrap: bool,
}

pub struct Tags {
    /// The name in lower case.
    pub folded: Name,
    pub id: Option<NodeId>,
    pub datacenter: Arc<str>,
    pub server: Option<ServerTags>,
}

impl Tags {
    pub(super) fn own(cx: &mut Context<impl Process>, config: &Config, is_server: bool) -> Self {
        let bootstrap = config.raft.bootstraps_alone;
        let expect = if bootstrap { 0 } else { config.bootstrap_expect };
        let lowered = cx.text(cx.identity().name).to_lowercase();
        Self {
            folded: cx.intern(&lowered),
            id: config.rules.node_ids.then_some(cx.identity().id),
            datacenter: Arc::clone(&config.datacenter),
            server: is_server.then_some(ServerTags { expect, bootstrap }),
        }
    }

    pub fn is_server(&self) -> bool {
        self.server.is_some()
    }

    /// Whether the member is a server of the other's Raft cluster.
    pub fn serves(&self, other: &Self) -> bool {
        self.is_server() && self.datacenter == other.datacenter
    }
}

impl serf::Tags for Tags {
    fn bytes(&self) -> u32 {
        if self.is_server() { 185 } else { 130 }
    }
}

pub trait Servers<A: serf::Application> {
    /// Those of the agent's own Raft cluster.
    fn servers<'a>(&'a self) -> impl Iterator<Item = &'a Member<A>>
    where
        A: 'a;
}

impl<A: serf::Application<Tags = Tags>> Servers<A> for Roster<A> {
    fn servers<'a>(&'a self) -> impl Iterator<Item = &'a Member<A>>
    where
        A: 'a,
    {
        self.members().filter(|member| member.node.meta.serves(&self.me.meta))
    }
}

/// Whether an agent takes the two for one name. Gossip itself always minds the letter case.
pub fn is_same_name(one: &Peer, other: &Peer, rules: &Rules) -> bool {
    if rules.names_ignore_case { one.meta.folded == other.meta.folded } else { one.name == other.name }
}

pub(super) fn voter<A: raft::Application>(peer: &Peer, rules: &raft::Rules) -> raft::Server {
    let address = peer.ip.port(A::PORT);
    raft::Server::voter(ServerId::of(address, peer.meta.id, rules), address)
}
