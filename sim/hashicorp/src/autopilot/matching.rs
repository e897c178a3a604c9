//! The changes with which a leader adds a server to Raft or removes it, given the entries that share its ID or address.
//!
//! Follows `AddServer` and `RemoveServer` in raft-autopilot v0.1.6 `raft.go`, and their forerunners in Consul and Nomad.

use crate::raft::{Change, Configuration, Server};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// The library's: a known ID takes its new address in place, and a removal goes by ID alone.
    Id,
    /// Consul's before the library: a clashing entry is removed first. A removal that matches only by address fails.
    IdThenFail,
    /// Nomad's: a clashing entry is removed first. A removal takes the first entry with the ID or the address.
    IdOrAddress,
}

/// Why a server cannot be added to Raft or removed from it.
#[derive(derive_more::Display)]
pub enum Refusal {
    #[display(
        "Preventing server addition that would require removal of too many servers and cause cluster instability"
    )]
    TooManyRemovals,
    #[display("operation not supported with current protocol version")]
    RemoveByAddress,
}

impl Matching {
    /// The next change towards a configuration that has the server, or `None` once it does.
    pub fn change_to_add(self, configuration: &Configuration, wanted: Server) -> Result<Option<Change>, Refusal> {
        let mut clashes = clashes(configuration, wanted);
        if clashes.clone().any(|server| server.id == wanted.id && server.shares_address(wanted)) {
            return Ok(None);
        }
        let spare_voters = configuration.voters().count().saturating_sub(configuration.quorum());
        match clashes.find(|server| self != Self::Id || server.id != wanted.id) {
            Some(server) if self == Self::Id && server.is_voter && spare_voters == 0 => Err(Refusal::TooManyRemovals),
            Some(server) => Ok(Some(Change::Remove(server.id))),
            None => Ok(Some(Change::Add(wanted))),
        }
    }

    /// It does not check whether a live server has that ID or address now.
    pub fn change_to_remove(self, configuration: &Configuration, gone: Server) -> Result<Option<Change>, Refusal> {
        match clashes(configuration, gone).find(|server| self != Self::Id || server.id == gone.id) {
            Some(server) if server.id != gone.id && self == Self::IdThenFail => Err(Refusal::RemoveByAddress),
            found => Ok(found.map(|server| Change::Remove(server.id))),
        }
    }
}

fn clashes(configuration: &Configuration, with: Server) -> impl Iterator<Item = &Server> + Clone {
    configuration.servers().iter().filter(move |server| server.id == with.id || server.shares_address(with))
}
