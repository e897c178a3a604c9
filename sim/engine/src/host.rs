//! Hosts, and who holds which name and address.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

use indexmap::{IndexMap, IndexSet};

use crate::{Digest, Ip, Name, Time};

/// Fresh addresses count up from 10.0.0.1, and the first of them are looked up by index.
const FIRST_IP: u32 = 0x0a00_0001;
const INDEXED_IPS: usize = 1 << 16;

/// A host, for the whole run. Hosts are numbered from 0 in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostId(pub(crate) u32);

impl HostId {
    /// The host's number, to index a table with.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The unique ID that a node keeps on its disk. It prints as a UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub u64);

impl NodeId {
    /// Reads a UUID. Different ones are all but sure to give different IDs, and a printed ID reads back as itself.
    pub fn parse(uuid: &str) -> Option<Self> {
        let digits = uuid.trim().replace('-', "");
        let id = u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32)?;
        Some(Self(id as u64 ^ ((id >> 64) as u64).rotate_left(32)))
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00000000-0000-0000-{:04x}-{:012x}", self.0 >> 48, self.0 & 0xffff_ffff_ffff)
    }
}

/// What others know a node by. Each part can change without the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The host name.
    pub name: Name,
    /// The address.
    pub ip: Ip,
    /// The node ID.
    pub id: NodeId,
}

/// What a host is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    /// The host is up without a process, and refuses connections.
    Stopped,
    /// Its process runs.
    Running,
    /// Its process is frozen. The host still accepts connections and buffers input.
    Paused,
    /// The host is gone, and its address answers nothing.
    Destroyed,
}

/// A machine. It outlives its processes, names and addresses.
#[derive(Clone, Debug)]
pub struct Host {
    /// The identity that the next process will get.
    pub identity: Identity,
    /// The identity that the present or last process got.
    pub started_as: Identity,
    /// When that process started.
    pub started_at: Time,
    /// How many processes it has started.
    pub boots: u32,
    /// What it is doing.
    pub power: Power,
    /// The address that it last gave up.
    pub former_ip: Option<Ip>,
}

impl Host {
    /// Whether it has a process, running or paused.
    #[inline]
    pub fn has_process(&self) -> bool {
        matches!(self.power, Power::Running | Power::Paused)
    }

    /// Whether the process that it had when [`Host::boots`] was `boot` has ended.
    pub fn has_exited(&self, boot: u32) -> bool {
        self.boots != boot || !self.has_process()
    }

    /// Whether the host still holds the address that its process is bound to.
    #[inline]
    pub fn is_bound(&self) -> bool {
        self.identity.ip == self.started_as.ip && self.power != Power::Destroyed
    }
}

/// Every host of a run.
#[derive(Debug, Default)]
pub struct Hosts {
    hosts: Vec<Host>,
    handles: IndexMap<String, Digest>,
    names: IndexSet<String>,
    /// An address has a slot here or in `other_holders` once it has been used, so a fresh one is never a reused one.
    holders: Vec<Option<HostId>>,
    other_holders: BTreeMap<Ip, Option<HostId>>,
    ids_issued: u64,
}

impl Hosts {
    /// Every host ever added, destroyed ones included.
    pub fn ids(&self) -> impl Iterator<Item = HostId> + use<> {
        (0..self.hosts.len() as u32).map(HostId)
    }

    /// How many hosts were ever added.
    pub fn count(&self) -> usize {
        self.hosts.len()
    }

    /// The label under which a host was added.
    pub fn handle(&self, host: HostId) -> &str {
        self.handles.get_index(host.index()).expect("every host has a handle").0
    }

    /// The host with that handle.
    pub fn find(&self, handle: &str) -> Option<HostId> {
        self.handles.get_index_of(handle).map(|index| HostId(index as u32))
    }

    /// The host that holds an address now.
    #[inline]
    pub fn holder(&self, ip: Ip) -> Option<HostId> {
        match self.holders.get(ip.0.wrapping_sub(FIRST_IP) as usize) {
            Some(holder) => *holder,
            None => self.other_holders.get(&ip).copied().flatten(),
        }
    }

    /// A host for a reader: its handle, and the name of its last process if that is another, as in `s1 (consul-a)`.
    pub fn label(&self, host: HostId) -> String {
        let handle = self.handle(host);
        let name = self.text(self[host].started_as.name);
        if name == handle { handle.to_owned() } else { format!("{handle} ({name})") }
    }

    /// An address for a reader: the host that has it, or else the one that last had it.
    pub fn label_address(&self, ip: Ip) -> String {
        let had_it = |host: &HostId| self[*host].former_ip == Some(ip) || self[*host].started_as.ip == ip;
        match (self.holder(ip), self.ids().find(had_it)) {
            (Some(host), _) => self.label(host),
            (None, Some(host)) if self[host].power == Power::Destroyed => self.label(host),
            (None, Some(host)) => format!("{} at its old address {ip}", self.handle(host)),
            (None, None) => format!("a former host at {ip}"),
        }
    }

    /// The address of the existing host that has that name now.
    pub fn locate(&self, name: Name) -> Option<Ip> {
        let mut hosts = self.ids().map(|host| &self[host]).filter(|host| host.power != Power::Destroyed);
        hosts.find(|host| host.identity.name == name).map(|host| host.identity.ip)
    }

    /// The text of a name.
    pub fn text(&self, name: Name) -> &str {
        &self.names[name.0 as usize]
    }

    /// The name with that text, if it has been used.
    pub fn known_name(&self, text: &str) -> Option<Name> {
        self.names.get_index_of(text).map(|index| Name(index as u32))
    }

    /// The name with that text.
    pub fn intern(&mut self, text: &str) -> Name {
        self.known_name(text).unwrap_or_else(|| Name(self.names.insert_full(text.to_owned()).0 as u32))
    }

    /// Gives the host another name, or one that nobody has had, for its next process.
    pub fn rename(&mut self, host: HostId, to: Option<&str>) {
        let name = match to {
            Some(text) => self.intern(text),
            None => {
                let mut candidates = (2..).map(|generation| format!("{}-{generation}", self.handle(host)));
                let fresh = candidates.find(|text| self.known_name(text).is_none()).expect("some name is free");
                self.intern(&fresh)
            }
        };
        self.hosts[host.index()].identity.name = name;
    }

    /// Gives the host another node ID, or one that nobody has had, for its next process.
    pub fn set_id(&mut self, host: HostId, to: Option<NodeId>) {
        self.hosts[host.index()].identity.id = to.unwrap_or_else(|| self.fresh_id());
    }

    pub(crate) fn add(&mut self, handle: &str) -> HostId {
        let host = HostId(self.hosts.len() as u32);
        let is_new = self.handles.insert(handle.to_owned(), Digest::of(handle)).is_none();
        assert!(is_new, "two hosts have the handle {handle}");
        let identity = Identity { name: self.intern(handle), ip: self.fresh_ip(), id: self.fresh_id() };
        self.set_holder(identity.ip, Some(host));
        self.hosts.push(Host {
            identity,
            started_as: identity,
            started_at: Time::ZERO,
            boots: 0,
            power: Power::Stopped,
            former_ip: None,
        });
        host
    }

    /// Names the host's random streams, which thus do not shift when other hosts come or go.
    pub(crate) fn stream_key(&self, host: HostId) -> u64 {
        self.handles[host.index()].value()
    }

    pub(crate) fn get_mut(&mut self, host: HostId) -> &mut Host {
        &mut self.hosts[host.index()]
    }

    pub(crate) fn release_ip(&mut self, host: HostId) {
        let ip = self[host].identity.ip;
        self.set_holder(ip, None);
        self.get_mut(host).former_ip = Some(ip);
    }

    pub(crate) fn take_ip(&mut self, host: HostId, ip: Ip) {
        self.set_holder(ip, Some(host));
        self.get_mut(host).identity.ip = ip;
    }

    pub(crate) fn fresh_ip(&mut self) -> Ip {
        let mut ip = Ip(FIRST_IP + self.holders.len() as u32);
        loop {
            let used = self.other_holders.get(&ip).copied();
            if self.holders.len() < INDEXED_IPS {
                self.holders.push(used.flatten());
            }
            if used.is_none() {
                return ip;
            }
            ip.0 += 1;
        }
    }

    fn set_holder(&mut self, ip: Ip, holder: Option<HostId>) {
        match self.holders.get_mut(ip.0.wrapping_sub(FIRST_IP) as usize) {
            Some(slot) => *slot = holder,
            None => drop(self.other_holders.insert(ip, holder)),
        }
    }

    fn fresh_id(&mut self) -> NodeId {
        self.ids_issued += 1;
        NodeId(self.ids_issued)
    }
}

impl Index<HostId> for Hosts {
    type Output = Host;

    #[inline]
    fn index(&self, host: HostId) -> &Host {
        &self.hosts[host.index()]
    }
}
