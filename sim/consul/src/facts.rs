//! What each change of an agent's own state wrote and read, for `--why`.

use churnsim_engine::{Fact, Key};
use churnsim_hashicorp::agent::Peer;
use churnsim_hashicorp::cause_keys::{CATALOG, MEMBER, SERVERS, entry};
use churnsim_hashicorp::operator::Presence;

pub fn server_list(peer: &Peer, is_arrival: bool) -> Fact {
    let text =
        if is_arrival { format!("adds {peer} to its servers") } else { format!("drops {peer} from its servers") };
    Fact::detail(text).writes([Key::own(SERVERS)]).reads([Key::own(entry(MEMBER, &peer.label))])
}

pub fn catalog(name: &str, presence: Option<Presence>) -> Fact {
    let verb = if presence == Some(Presence::Out) { "deregisters" } else { "registers" };
    Fact::detail(format!("{verb} {name} in the catalog"))
        .writes([Key::shared(entry(CATALOG, name))])
        .reads([Key::own(entry(MEMBER, name))])
}
