//! The merge veto. It never compares with the local table, so third parties accept a second name for a known ID.

use std::fmt;
use std::rc::Rc;

use crate::peer::Peer;
use crate::release::Behaviour;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Veto {
    OurId(Rc<Peer>),
    SharedId(Rc<Peer>, Rc<Peer>),
    WrongDatacenter(Rc<Peer>),
}

impl fmt::Display for Veto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = |peer: &Peer| peer.id.map(|id| id.to_string()).unwrap_or_default();
        match self {
            Self::OurId(peer) => {
                write!(f, "Member '{peer}' has conflicting node ID '{}' with this agent's ID", id(peer))
            }
            Self::SharedId(peer, other) => {
                write!(f, "Member '{peer}' has conflicting node ID '{}' with member '{other}'", id(peer))
            }
            Self::WrongDatacenter(peer) => write!(f, "Member '{peer}' part of wrong datacenter '{}'", peer.datacenter),
        }
    }
}

/// Whether the agent `me` accepts these members.
pub fn merge_veto<'a>(
    me: &Peer,
    rules: &Behaviour,
    members: impl Iterator<Item = &'a Rc<Peer>> + Clone,
) -> Result<(), Veto> {
    let mut count = 0;
    for member in members.clone() {
        count += 1;
        if me.id.is_some() && member.id == me.id && !member.is_named_like(me, rules) {
            return Err(Veto::OurId(Rc::clone(member)));
        }
        if member.datacenter != me.datacenter {
            return Err(Veto::WrongDatacenter(Rc::clone(member)));
        }
    }
    if count < 2 || me.id.is_none() {
        return Ok(());
    }
    let mut ids: Vec<_> = members.clone().filter_map(|member| member.id).collect();
    ids.sort_unstable();
    let Some(shared) = ids.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]) else { return Ok(()) };
    let mut holders = members.filter(|member| member.id == Some(shared)).cloned();
    holders.next().zip(holders.next()).map_or(Ok(()), |(first, second)| Err(Veto::SharedId(second, first)))
}
