//! Who is in the cluster, and who votes.
//!
//! Follows raft v1.1.2 `configuration.go`.

use std::fmt;

use churnsim_engine::{Ip, Name, NodeId, SocketAddr};

use super::{Rules, Wording};

/// What Raft knows a server by: its address before protocol 3, and its node ID from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServerId {
    Address(SocketAddr),
    Node(NodeId),
}

impl ServerId {
    pub fn of(address: SocketAddr, id: Option<NodeId>, rules: &Rules) -> Self {
        id.filter(|_| rules.raft_ids).map_or(Self::Address(address), Self::Node)
    }
}

impl fmt::Display for ServerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => address.fmt(f),
            Self::Node(id) => id.fmt(f),
        }
    }
}

/// One server in a configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Server {
    pub id: ServerId,
    pub address: SocketAddr,
    /// If its address is a host's name: that name, which is looked up for each call. `address` is then where it was.
    pub name: Option<Name>,
    pub is_voter: bool,
}

impl Server {
    pub fn voter(id: ServerId, address: SocketAddr) -> Self {
        Self { id, address, name: None, is_voter: true }
    }

    /// Where its own address leads, given a way to look up names.
    #[inline]
    pub fn locate(self, look_up: impl FnOnce(Name) -> Option<Ip>) -> Ip {
        self.name.map_or(self.address.ip, |name| look_up(name).unwrap_or(Ip::NOWHERE))
    }

    pub fn shares_address(self, other: Self) -> bool {
        self.name == other.name && (self.name.is_some() || self.address == other.address)
    }

    fn suffrage(self) -> &'static str {
        if self.is_voter { "Voter" } else { "Nonvoter" }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{{{} {} {}}}\"", self.suffrage(), self.id, self.address)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Adding a known ID updates its address, and never takes its vote.
    Add(Server),
    Remove(ServerId),
}

impl Change {
    pub(super) fn logged(self, wording: Wording) -> String {
        match self {
            Self::Add(server) => {
                let of_voter = if wording == Wording::Old { "AddStaging" } else { "AddVoter" };
                let command = if server.is_voter { of_voter } else { "AddNonvoter" };
                format!("command={command} server-id={} server-addr={}", server.id, server.address)
            }
            Self::Remove(id) => format!("command=RemoveServer server-id={id} server-addr="),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfigurationError {
    DuplicateId(ServerId),
    DuplicateAddress(SocketAddr),
    NoVoter,
    /// Only a server without state can be bootstrapped.
    NotNew,
}

impl fmt::Display for ConfigurationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DuplicateId(id) => write!(f, "Found duplicate ID in configuration: {id}"),
            Self::DuplicateAddress(address) => write!(f, "Found duplicate address in configuration: {address}"),
            Self::NoVoter => f.write_str("Need at least one voter in configuration"),
            Self::NotNew => f.write_str("bootstrap only works on new clusters"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Configuration(Vec<Server>);

impl Configuration {
    pub fn new(servers: Vec<Server>) -> Result<Self, ConfigurationError> {
        for (index, server) in servers.iter().enumerate() {
            if servers[..index].iter().any(|earlier| earlier.id == server.id) {
                return Err(ConfigurationError::DuplicateId(server.id));
            }
            if servers[..index].iter().any(|earlier| earlier.shares_address(*server)) {
                return Err(ConfigurationError::DuplicateAddress(server.address));
            }
        }
        if servers.iter().any(|server| server.is_voter) { Ok(Self(servers)) } else { Err(ConfigurationError::NoVoter) }
    }

    pub fn servers(&self) -> &[Server] {
        &self.0
    }

    pub fn server(&self, id: ServerId) -> Option<Server> {
        self.0.iter().copied().find(|server| server.id == id)
    }

    pub fn voters(&self) -> impl Iterator<Item = Server> {
        self.0.iter().copied().filter(|server| server.is_voter)
    }

    pub fn has_vote(&self, id: ServerId) -> bool {
        self.voters().any(|server| server.id == id)
    }

    pub fn quorum(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    pub fn after(&self, change: Change) -> Result<Self, ConfigurationError> {
        let mut servers = self.0.clone();
        match change {
            Change::Remove(id) => servers.retain(|server| server.id != id),
            Change::Add(new) => match servers.iter_mut().find(|server| server.id == new.id) {
                Some(server) => *server = Server { is_voter: server.is_voter || new.is_voter, ..new },
                None => servers.push(new),
            },
        }
        Self::new(servers)
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server =
            |server: &Server| format!("{{Suffrage:{} ID:{} Address:{}}}", server.suffrage(), server.id, server.address);
        write!(f, "\"[{}]\"", self.0.iter().map(server).collect::<Vec<_>>().join(" "))
    }
}
