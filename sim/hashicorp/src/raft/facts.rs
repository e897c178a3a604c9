//! What each change of Raft's state wrote and read, for `--why`.

use churnsim_engine::{Context, Fact, Ip, Key, Process};

use super::{Change, Configuration, Term};
use crate::cause_keys::{BOOTSTRAP, LEADER, MEMBER, PEERS, PROCESS, REMOVAL, entry};

const CANDIDACY: &str = "candidacy";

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

pub fn leader(cx: &Context<impl Process>, before: Option<Ip>, after: Option<Ip>) -> Fact {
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
        .reads(configuration.voters().map(|voter| Key::steps_at(voter.address.ip)))
        .reads([Key::network()])
        .writes([Key::own(LEADER)])
}

pub fn bootstrap(cx: &Context<impl Process>, configuration: &Configuration) -> Fact {
    let mut voters: Vec<String> = configuration.voters().map(|voter| cx.label_address(voter.address.ip)).collect();
    voters.sort();
    Fact::notable(format!("has no Raft data, and bootstraps a new cluster of {}", voters.join(", ")))
        .reads([Key::own(PROCESS)])
        .writes([Key::shared(BOOTSTRAP)])
}

/// `before` is the configuration that is being changed.
pub fn peers(cx: &Context<impl Process>, change: Change, before: &Configuration) -> Fact {
    let (ip, text) = match change {
        Change::Add(server) if server.is_voter => {
            (server.address.ip, format!("makes {} a voter", cx.label_address(server.address.ip)))
        }
        Change::Add(server) if before.has_vote(server.id) => {
            (server.address.ip, format!("takes the new address of the voter {}", cx.label_address(server.address.ip)))
        }
        Change::Add(server) => {
            (server.address.ip, format!("adds {} as a Raft peer without a vote", cx.label_address(server.address.ip)))
        }
        Change::Remove(id) => match before.server(id) {
            Some(server) => {
                (server.address.ip, format!("removes {} from the Raft peers", cx.label_address(server.address.ip)))
            }
            None => return Fact::detail("removes a Raft peer that it does not have"),
        },
    };
    let removal = matches!(change, Change::Remove(_)).then(|| Key::shared(entry(REMOVAL, ip)));
    Fact::notable(text)
        .writes([Key::shared(PEERS), Key::shared(entry(PEERS, ip))])
        .writes(removal)
        .reads([Key::own(entry(MEMBER, ip))])
}
