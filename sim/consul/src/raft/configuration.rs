//! Who is in the cluster, and who votes.

use std::fmt;

use churnsim_engine::{Ip, NodeId};

use crate::peer::Peer;
use crate::release::Behaviour;
use crate::wire::RPC_PORT;

/// What Raft knows a server by: its address before protocol 3, and its node ID from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RaftId {
    Address(Ip),
    Node(NodeId),
}

impl RaftId {
    pub fn new(ip: Ip, id: Option<NodeId>, rules: &Behaviour) -> Self {
        id.filter(|_| rules.raft_ids).map_or(Self::Address(ip), Self::Node)
    }

    pub fn of(peer: &Peer, rules: &Behaviour) -> Self {
        Self::new(peer.ip, peer.id, rules)
    }
}

impl fmt::Display for RaftId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(ip) => ip.port(RPC_PORT).fmt(f),
            Self::Node(id) => id.fmt(f),
        }
    }
}

/// One server in a configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub id: RaftId,
    pub ip: Ip,
    pub is_voter: bool,
}

impl Seat {
    pub fn voter(peer: &Peer, rules: &Behaviour) -> Self {
        Self { id: RaftId::of(peer, rules), ip: peer.ip, is_voter: true }
    }

    fn suffrage(self) -> &'static str {
        if self.is_voter { "Voter" } else { "Nonvoter" }
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{{{} {} {}}}\"", self.suffrage(), self.id, self.ip.port(RPC_PORT))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Adding a known ID updates its address, and never takes its vote.
    Add(Seat),
    Remove(RaftId),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add(seat) => {
                let command = if seat.is_voter { "AddStaging" } else { "AddNonvoter" };
                write!(f, "command={command} server-id={} server-addr={}", seat.id, seat.ip.port(RPC_PORT))
            }
            Self::Remove(id) => write!(f, "command=RemoveServer server-id={id} server-addr="),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfigurationError {
    DuplicateId(RaftId),
    DuplicateAddress(Ip),
    NoVoter,
    /// Only a server without state can be bootstrapped.
    NotNew,
}

impl fmt::Display for ConfigurationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DuplicateId(id) => write!(f, "Found duplicate ID in configuration: {id}"),
            Self::DuplicateAddress(ip) => write!(f, "Found duplicate address in configuration: {}", ip.port(RPC_PORT)),
            Self::NoVoter => f.write_str("Need at least one voter in configuration"),
            Self::NotNew => f.write_str("bootstrap only works on new clusters"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Configuration(Vec<Seat>);

impl Configuration {
    pub fn new(seats: Vec<Seat>) -> Result<Self, ConfigurationError> {
        for (index, seat) in seats.iter().enumerate() {
            if seats[..index].iter().any(|earlier| earlier.id == seat.id) {
                return Err(ConfigurationError::DuplicateId(seat.id));
            }
            if seats[..index].iter().any(|earlier| earlier.ip == seat.ip) {
                return Err(ConfigurationError::DuplicateAddress(seat.ip));
            }
        }
        if seats.iter().any(|seat| seat.is_voter) { Ok(Self(seats)) } else { Err(ConfigurationError::NoVoter) }
    }

    pub fn seats(&self) -> &[Seat] {
        &self.0
    }

    pub fn seat(&self, id: RaftId) -> Option<Seat> {
        self.0.iter().copied().find(|seat| seat.id == id)
    }

    pub fn voters(&self) -> impl Iterator<Item = Seat> {
        self.0.iter().copied().filter(|seat| seat.is_voter)
    }

    pub fn has_vote(&self, id: RaftId) -> bool {
        self.voters().any(|seat| seat.id == id)
    }

    pub fn quorum(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    pub fn after(&self, change: Change) -> Result<Self, ConfigurationError> {
        let mut seats = self.0.clone();
        match change {
            Change::Remove(id) => seats.retain(|seat| seat.id != id),
            Change::Add(new) => match seats.iter_mut().find(|seat| seat.id == new.id) {
                Some(seat) => *seat = Seat { is_voter: seat.is_voter || new.is_voter, ..new },
                None => seats.push(new),
            },
        }
        Self::new(seats)
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seat =
            |seat: &Seat| format!("{{Suffrage:{} ID:{} Address:{}}}", seat.suffrage(), seat.id, seat.ip.port(RPC_PORT));
        write!(f, "\"[{}]\"", self.0.iter().map(seat).collect::<Vec<_>>().join(" "))
    }
}
