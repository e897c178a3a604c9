//! Name resolution.

use std::collections::BTreeMap;

use crate::{HostId, Hosts, Ip, Power};

/// What a DNS name stands for.
#[derive(Clone, Debug)]
pub enum Record {
    /// These addresses, whoever holds them.
    Pinned(Vec<Ip>),
    /// The present addresses of those of these hosts that still exist.
    Following(Vec<HostId>),
}

/// The network's DNS. Answers are instant and never cached; a model that caches does so itself.
#[derive(Debug, Default)]
pub struct Dns {
    records: BTreeMap<String, Record>,
}

impl Dns {
    /// Creates or replaces a record.
    pub fn set(&mut self, name: &str, record: Record) {
        self.records.insert(name.to_ascii_lowercase(), record);
    }

    /// The record of a name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&Record> {
        self.records.get(&name.to_ascii_lowercase())
    }

    /// The addresses for an IP literal, a record, a host's present name or its handle, tried in that order.
    pub fn resolve(&self, hosts: &Hosts, name: &str) -> Vec<Ip> {
        let address = |host: HostId| (hosts[host].power != Power::Destroyed).then_some(hosts[host].identity.ip);
        if let Ok(ip) = name.parse() {
            return vec![ip];
        }
        match self.get(name) {
            Some(Record::Pinned(addresses)) => addresses.clone(),
            Some(Record::Following(followed)) => followed.iter().copied().filter_map(address).collect(),
            None => {
                let known = hosts.known_name(name);
                let named = hosts.ids().filter(|&host| Some(hosts[host].identity.name) == known);
                named.chain(hosts.find(name)).find_map(address).into_iter().collect()
            }
        }
    }
}
