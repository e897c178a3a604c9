//! What nodes keep in the replicated storage about their own cluster.
//!
//! Follows `core/lock`, `core/leader/` and `core/keyring` in Vault 1.20 `vault/ha.go`.

use std::rc::Rc;

use churnsim_hashicorp::raft::{Server, StateMachine};
use churnsim_hashicorp::store;

/// The random ID of one spell as the active node. It also stands for the certificate that standbys need to forward.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tenure(pub u64);

/// Stands for the key that `init` makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RootKey(pub u64);

/// Where the active node says that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Advertisement {
    pub tenure: Tenure,
    pub node: Server,
}

pub enum Command {
    Init(RootKey),
    Lock(Tenure),
    Advertise(Advertisement),
    Withdraw(Tenure),
}

impl Command {
    pub fn entry(self) -> Option<Rc<store::Command<Self>>> {
        Some(Rc::new(store::Command::Own(self)))
    }
}

#[derive(Clone, Default)]
pub struct Tables {
    pub root_key: Option<RootKey>,
    /// It is never deleted, so it names a dead node until another is active.
    pub lock: Option<Tenure>,
    pub advertisement: Option<Advertisement>,
}

impl StateMachine for Tables {
    type Command = Command;
    type Response = ();

    fn apply(&mut self, command: &Command) {
        match *command {
            Command::Init(key) => self.root_key = Some(key),
            Command::Lock(tenure) => self.lock = Some(tenure),
            Command::Advertise(advertisement) => self.advertisement = Some(advertisement),
            Command::Withdraw(tenure) => self.advertisement = self.advertisement.filter(|held| held.tenure != tenure),
        }
    }

    fn restore(&mut self, snapshot: Option<&Self>) {
        *self = snapshot.cloned().unwrap_or_default();
    }
}
