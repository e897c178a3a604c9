//! ServerLookup: a server's two maps of the other servers, by address and by node ID.
//!
//! Follows Consul 1.7.3 `agent/consul/server_lookup.go`. Nomad's `localPeers` is the map by address alone.

use std::rc::Rc;

use churnsim_engine::Ip;

use super::{Peer, Rules};
use crate::raft::{self, AddressProvider, ServerId};

#[derive(Default)]
pub struct Lookup {
    by_address: Vec<Rc<Peer>>,
    by_id: Vec<Rc<Peer>>,
}

impl Lookup {
    /// Overwrites whatever holds the server's address and its ID.
    pub fn add(&mut self, server: &Rc<Peer>) {
        self.delete(server, |_| true);
        self.by_address.push(Rc::clone(server));
        self.by_id.extend(server.meta.id.map(|_| Rc::clone(server)));
    }

    /// Deletes both of the server's keys. Without the guard it does not look at what they hold.
    pub fn remove(&mut self, server: &Peer, rules: &Rules) {
        let is_same = |held: &Peer| (held.meta.id, held.name, held.ip) == (server.meta.id, server.name, server.ip);
        self.delete(server, |held| !rules.guarded_lookup_remove || is_same(held));
    }

    pub fn at(&self, ip: Ip) -> Option<&Rc<Peer>> {
        self.by_address.iter().find(|server| server.ip == ip)
    }

    #[inline]
    pub fn address_of(&self, id: ServerId) -> Option<Ip> {
        let ServerId::Node(id) = id else { return None };
        self.by_id.iter().find(|server| server.meta.id == Some(id)).map(|server| server.ip)
    }

    /// The entries of the map by address.
    pub fn servers(&self) -> &[Rc<Peer>] {
        &self.by_address
    }

    fn delete(&mut self, server: &Peer, may_delete: impl Fn(&Peer) -> bool) {
        self.by_address.retain(|held| held.ip != server.ip || !may_delete(held));
        self.by_id.retain(|held| held.meta.id != server.meta.id || !may_delete(held));
    }
}

impl AddressProvider for Lookup {
    #[inline]
    fn provide(&self, server: raft::Server) -> Option<Ip> {
        self.address_of(server.id)
    }
}
