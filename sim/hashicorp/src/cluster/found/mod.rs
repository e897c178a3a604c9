//! The key `state`: a cluster as it was found.

mod history;

use churnsim_engine::Ip;
use churnsim_scenario::keys::names;
use churnsim_scenario::{Field, Kind, Node, Result};

pub use self::history::{comes_late, prepare, reach};
use super::Product;
use crate::config::Role;
use crate::release::Version;

pub const KEYS: &[Field] = &[
    Field::optional("name", Kind::Text, "The node's name"),
    Field::optional("address", Kind::Text, "Its IPv4 address, or the DNS name that Raft knows it by"),
    Field::optional("id", Kind::Text, "Its node ID"),
    Field::optional(
        "status",
        Kind::Choice(&["alive", "sealed", "failed", "left", "unknown"]),
        "Default alive. `unknown` is a dead server that only Raft still lists",
    ),
    Field::optional("raft", Kind::Choice(&["leader", "voter", "nonvoter", "none"]), "Default voter, for a server"),
    Field::optional("raft_address", Kind::Text, "The address that Raft has for it, if it has moved since"),
    Field::optional("version", Kind::Text, "Its release, if that is not the block's"),
    Field::optional(
        "can_return",
        Kind::Flag,
        "Whether a node that is down still has its host and disk (default false)",
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Alive,
    Sealed,
    Failed,
    Left,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seat {
    Leader,
    Voter,
    Nonvoter,
    None,
}

pub struct Host {
    pub handle: String,
    pub role: Role,
    pub name: Option<String>,
    pub address: Option<String>,
    pub id: Option<String>,
    health: Health,
    seat: Seat,
    raft_address: Option<Ip>,
    version: Option<Version>,
    can_return: bool,
}

impl Host {
    fn is_up(&self) -> bool {
        matches!(self.health, Health::Alive | Health::Sealed)
    }

    fn votes(&self) -> bool {
        matches!(self.seat, Seat::Leader | Seat::Voter)
    }

    /// Whether it is a server that has never had a vote, and so starts after the others.
    pub fn comes_late(&self) -> bool {
        self.role == Role::Server && (self.seat == Seat::Nonvoter || self.seat == Seat::None && self.is_up())
    }
}

/// The entries of a cluster's `state`, if it has one.
pub fn read<P: Product>(block: &Node, prefix: &str) -> Result<Vec<Host>> {
    let Some(state) = block.get("state") else { return Ok(Vec::new()) };
    if let Some(count) = block.get("servers").or(block.get("clients")) {
        return Err(count.error("`state` gives the counts of hosts").help("leave this key out"));
    }
    let entries = state.entries()?;
    let mut hosts: Vec<Host> = Vec::new();
    for (key, entry) in entries {
        let is_in_series = |role: &&Role| {
            let count = entries.iter().filter(|(other, _)| other.key().starts_with(role.letter())).count();
            let number = key.key().strip_prefix(role.letter()).filter(|rest| !rest.starts_with(['0', '+']));
            number.and_then(|number| number.parse().ok()).is_some_and(|number: usize| number <= count)
        };
        let Some(&role) = P::ROLES.iter().find(is_in_series) else {
            return Err(key.expected("a handle").help("number the servers s1, s2 and so on, without a gap"));
        };
        let host = read_host::<P>(entry, role, format!("{prefix}{}", key.key()))?;
        if let Some(clash) = hosts.iter().find_map(|other| clash(&host, other)) {
            return Err(key.error(clash));
        }
        hosts.push(host);
    }
    if !hosts.iter().any(Host::votes) {
        return Err(state.error("`state` has no voter"));
    }
    Ok(hosts)
}

fn clash(host: &Host, other: &Host) -> Option<String> {
    let is_shared = |text: fn(&Host) -> &Option<String>| text(host).is_some() && text(host) == text(other);
    let can_follow = |late: &Host, old: &Host| late.comes_late() && !old.is_up() && !old.can_return;
    let what = match () {
        () if host.seat == Seat::Leader && other.seat == Seat::Leader => "are both the leader",
        () if can_follow(host, other) || can_follow(other, host) => return None,
        () if is_shared(|it| &it.name) => "have the same name",
        () if is_shared(|it| &it.id) => "have the same ID",
        () if is_shared(|it| &it.address) && host.is_up() && other.is_up() => "have the same address",
        () => return None,
    };
    Some(format!("{} and {} {what}", other.handle, host.handle))
}

fn read_host<P: Product>(entry: &Node, role: Role, handle: String) -> Result<Host> {
    entry.fields(names(KEYS))?;
    let text = |key| Ok(entry.read(key, Node::text)?.map(str::to_owned));
    let healths = [
        ("alive", Health::Alive),
        ("sealed", Health::Sealed),
        ("failed", Health::Failed),
        ("left", Health::Left),
        ("unknown", Health::Unknown),
    ];
    let seats = [("leader", Seat::Leader), ("voter", Seat::Voter), ("nonvoter", Seat::Nonvoter), ("none", Seat::None)];
    let (usual_seat, seats) = if role == Role::Server { (Seat::Voter, &seats[..]) } else { (Seat::None, &seats[3..]) };
    let ip = |node: &Node| node.text()?.parse::<Ip>().map_err(|_| node.expected("an IPv4 address"));
    if !P::TAKES_DNS_ADDRESSES {
        entry.read("address", ip)?;
    }
    let host = Host {
        handle,
        role,
        name: text("name")?,
        address: text("address")?,
        id: text("id")?,
        health: entry.read("status", |node| node.choice(&healths))?.unwrap_or(Health::Alive),
        seat: entry.read("raft", |node| node.choice(seats))?.unwrap_or(usual_seat),
        raft_address: entry.read("raft_address", ip)?,
        version: entry.read("version", |node| P::RELEASES.read(node))?,
        can_return: entry.read("can_return", Node::flag)?.unwrap_or(false),
    };
    if host.seat == Seat::Leader && host.health != Health::Alive {
        return Err(entry.error("a leader is alive").help("if there is no leader, make it a `voter`"));
    }
    Ok(host)
}
