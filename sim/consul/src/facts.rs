//! What each change of an agent's state wrote and read, for `--why`.

use churnsim_engine::{Duration, Fact, HostId, Ip, Key, Name};

use crate::peer::Peer;
use crate::raft::{Change, Configuration, Term};
use crate::serf::MemberEvent;
use crate::wire::{Cx, Presence};

/// Until then, the members that an agent hears of are news only to itself.
const FIRST_JOIN: Duration = Duration::secs(3);
pub const BACKLOG: &str = "backlog";
pub const BOOTSTRAP: &str = "bootstrap";
pub const LEADER: &str = "leader";
pub const REMOVAL: &str = "removal";
pub const LOOKUP: &str = "lookup";
pub const PEERS: &str = "peers";
pub const PROCESS: &str = "process";
pub const SERVERS: &str = "servers";
const CANDIDACY: &str = "candidacy";

/// The name of the part of some state that is about one member or address.
pub fn entry(state: &str, about: impl std::fmt::Display) -> String {
    format!("{state} {about}")
}

pub fn start(host: HostId, name: &str, ip: Ip) -> Fact {
    Fact::notable(format!("starts as {name} at {ip}")).writes([Key::own(PROCESS)]).reads([Key::steps_on(host)])
}

pub fn bootstrap_blocks(silent: &Peer) -> Fact {
    let fact = Fact::notable(format!("keeps asking {silent} for its peers, and handles no Serf event meanwhile"));
    fact.writes([Key::own(BACKLOG)]).reads([Key::own(PROCESS), Key::steps_on_named(silent.name), Key::network()])
}

pub fn member(cx: &Cx, event: MemberEvent, peer: &Peer, had_failed: bool) -> Fact {
    let own = || Key::own(entry("member", &peer.label));
    let steps = || [Key::steps_on_named(peer.name), Key::steps_at(peer.ip)];
    let fact = match event {
        MemberEvent::Join if cx.uptime() < FIRST_JOIN => {
            Fact::detail(format!("learns of {peer}")).reads([Key::own(PROCESS)])
        }
        MemberEvent::Join => Fact::notable(format!("sees {peer} join at {}", peer.ip)).reads(steps()),
        MemberEvent::Update => Fact::detail(format!("sees {peer} change")).reads(steps()),
        MemberEvent::Leave if had_failed => {
            Fact::notable(format!("lists the failed {peer} as left, and keeps a tombstone for that name"))
                .reads([own()])
        }
        MemberEvent::Leave => {
            Fact::notable(format!("sees {peer} leave, and keeps a tombstone for that name")).reads(steps())
        }
        MemberEvent::Failed => Fact::notable(format!("declares {peer} failed")).reads(steps()).reads([Key::network()]),
        MemberEvent::Reap => {
            Fact::notable(format!("reaps {peer}, last at {} (EventMemberReap)", peer.ip)).reads([own()])
        }
    };
    fact.writes([own(), Key::own(entry("member", peer.ip))])
}

/// `held` is whose entry the address had before.
pub fn lookup(peer: &Peer, held: Option<&Peer>, has_entry: bool, is_arrival: bool) -> Fact {
    let (ip, at_address) = (peer.ip, || Key::own(entry(LOOKUP, peer.ip)));
    let fact = match held.filter(|held| held.name != peer.name) {
        _ if is_arrival => Fact::detail(format!("enters {peer} in its lookup map, at {ip}")),
        Some(held) if !has_entry => Fact::notable(format!(
            "removes {held} from its lookup map, taking it for {peer}, which had the same address"
        ))
        .reads([at_address()]),
        _ => Fact::detail(format!("removes {peer} from its lookup map")),
    };
    fact.writes([at_address(), Key::own(LOOKUP)]).reads([Key::own(entry("member", &peer.label))])
}

pub fn server_list(peer: &Peer, is_arrival: bool) -> Fact {
    let text =
        if is_arrival { format!("adds {peer} to its servers") } else { format!("drops {peer} from its servers") };
    Fact::detail(text).writes([Key::own(SERVERS)]).reads([Key::own(entry("member", &peer.label))])
}

pub fn candidacy(is_transfer: bool) -> Fact {
    let fact = if is_transfer {
        Fact::detail("is handed the leadership").reads([Key::last_step()])
    } else {
        Fact::detail("stands for election").reads([Key::own(LEADER), Key::own(PROCESS)])
    };
    fact.writes([Key::own(CANDIDACY)])
}

pub fn elected(term: Term) -> Fact {
    Fact::notable(format!("wins the election for term {term}"))
        .writes([Key::shared(LEADER), Key::own(LEADER)])
        .reads([Key::own(CANDIDACY)])
}

pub fn leader(cx: &Cx, before: Option<Ip>, after: Option<Ip>) -> Fact {
    let fact = match (before, after) {
        (_, Some(ip)) if ip == cx.ip() => Fact::detail("leads").reads([Key::shared(LEADER)]),
        (_, Some(ip)) => Fact::detail(format!("follows {}", cx.label_address(ip))).reads([Key::shared(LEADER)]),
        (Some(ip), None) if ip == cx.ip() => Fact::notable("stops leading").reads([Key::own(LEADER)]),
        (Some(ip), None) => Fact::notable(format!("loses its leader, {}", cx.label_address(ip)))
            .reads([Key::steps_at(ip), Key::network()]),
        (None, None) => Fact::detail("has no leader"),
    };
    fact.writes([Key::own(LEADER)])
}

pub fn lease_lost(configuration: &Configuration) -> Fact {
    Fact::notable("has heard from too few voters to go on leading")
        .reads(configuration.voters().map(|voter| Key::steps_at(voter.ip)))
        .reads([Key::network()])
        .writes([Key::own(LEADER)])
}

pub fn bootstrap(cx: &Cx, configuration: &Configuration) -> Fact {
    let voters: Vec<String> = configuration.voters().map(|voter| cx.label_address(voter.ip)).collect();
    Fact::notable(format!("has no Raft data, and bootstraps a new cluster of {}", sorted(voters)))
        .reads([Key::own(PROCESS)])
        .writes([Key::shared(BOOTSTRAP)])
}

fn sorted(mut names: Vec<String>) -> String {
    names.sort();
    names.join(", ")
}

pub fn eviction(name: &str) -> Fact {
    let member = || [Key::own(entry("member", name))];
    Fact::notable(format!("has autopilot remove {name} as a dead server")).reads(member()).writes(member())
}

/// `before` is the configuration that is being changed.
pub fn peers(cx: &Cx, change: Change, before: &Configuration) -> Fact {
    let (ip, text) = match change {
        Change::Add(seat) if seat.is_voter => (seat.ip, format!("makes {} a voter", cx.label_address(seat.ip))),
        Change::Add(seat) if before.has_vote(seat.id) => {
            (seat.ip, format!("takes the new address of the voter {}", cx.label_address(seat.ip)))
        }
        Change::Add(seat) => (seat.ip, format!("adds {} as a Raft peer without a vote", cx.label_address(seat.ip))),
        Change::Remove(id) => match before.seat(id) {
            Some(seat) => (seat.ip, format!("removes {} from the Raft peers", cx.label_address(seat.ip))),
            None => return Fact::detail("removes a Raft peer that it does not have"),
        },
    };
    let removal = matches!(change, Change::Remove(_)).then(|| Key::shared(entry(REMOVAL, ip)));
    Fact::notable(text)
        .writes([Key::shared(PEERS), Key::shared(entry(PEERS, ip))])
        .writes(removal)
        .reads([Key::own(entry("member", ip))])
}

pub fn catalog(name: &str, presence: Option<Presence>) -> Fact {
    let verb = if presence == Some(Presence::Out) { "deregisters" } else { "registers" };
    Fact::detail(format!("{verb} {name} in the catalog"))
        .writes([Key::shared(entry("catalog", name))])
        .reads([Key::own(entry("member", name))])
}

pub fn conflict_lost(name: Name) -> Fact {
    Fact::notable("loses the vote on its name, and ends its gossip")
        .reads([Key::own(PROCESS), Key::steps_on_named(name)])
        .writes([Key::own(PROCESS)])
}
