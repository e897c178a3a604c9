//! What each change of an agent's state wrote and read, for `--why`.

use churnsim_engine::{Fact, Key};

use super::Peer;
use crate::cause_keys::{BACKLOG, LOOKUP, MEMBER, PROCESS, entry};

pub fn bootstrap_blocks(silent: &Peer) -> Fact {
    let fact = Fact::notable(format!("keeps asking {silent} for its peers, and handles no Serf event meanwhile"));
    fact.writes([Key::own(BACKLOG)]).reads([Key::own(PROCESS), Key::steps_on_named(silent.name), Key::network()])
}

/// `held` is whose entry the address had before.
pub fn lookup(peer: &Peer, held: Option<&Peer>, has_entry: bool, is_arrival: bool) -> Fact {
    let ip = peer.ip;
    let at_address = || Key::own(entry(LOOKUP, ip));
    let fact = match held.filter(|held| held.name != peer.name) {
        _ if is_arrival => Fact::detail(format!("enters {peer} in its lookup map, at {ip}")),
        Some(held) if !has_entry => Fact::notable(format!(
            "removes {held} from its lookup map, taking it for {peer}, which had the same address"
        ))
        .reads([at_address()]),
        _ => Fact::detail(format!("removes {peer} from its lookup map")),
    };
    fact.writes([at_address(), Key::own(LOOKUP)]).reads([Key::own(entry(MEMBER, &peer.label))])
}
