//! Recorded causes. A model says which pieces of state a change wrote and which it read. Whoever last wrote what a
//! fact reads is its cause.

use std::fmt::Display;

use crate::{HostId, Hosts, Ip, Name, Time};

/// A piece of state, by a name that its writers and readers agree on.
#[derive(Clone, Debug)]
pub struct Key {
    owner: Owner,
    name: String,
}

#[derive(Clone, Copy, Debug)]
enum Owner {
    OwnProcess,
    Process(HostId),
    Host(HostId),
    HostAt(Ip),
    HostNamed(Name),
    Nobody,
}

/// A [`Key`] whose owner has been looked up: the host, its process, and the name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location(Option<HostId>, Option<u32>, String);

const STEPS: &str = "steps";

impl Key {
    fn new(owner: Owner, name: impl Display) -> Self {
        Self { owner, name: name.to_string() }
    }

    /// In the memory of the process that records the fact.
    pub fn own(name: impl Display) -> Self {
        Self::new(Owner::OwnProcess, name)
    }

    /// In the memory of a host's present process.
    pub fn of(host: HostId, name: impl Display) -> Self {
        Self::new(Owner::Process(host), name)
    }

    /// On a host, where it outlives processes.
    pub fn kept(host: HostId, name: impl Display) -> Self {
        Self::new(Owner::Host(host), name)
    }

    /// Of the system as a whole.
    pub fn shared(name: impl Display) -> Self {
        Self::new(Owner::Nobody, name)
    }

    /// What steps have done to a host.
    pub fn steps_on(host: HostId) -> Self {
        Self::kept(host, STEPS)
    }

    /// What steps have done to the host that has that address, or last had it.
    pub fn steps_at(ip: Ip) -> Self {
        Self::new(Owner::HostAt(ip), STEPS)
    }

    /// What steps have done to the host that last started with that name.
    pub fn steps_on_named(name: Name) -> Self {
        Self::new(Owner::HostNamed(name), STEPS)
    }

    /// The last step that did anything.
    pub fn last_step() -> Self {
        Self::shared(STEPS)
    }

    /// The network's faults.
    pub fn network() -> Self {
        Self::shared("network")
    }

    /// `None` if the owner does not exist. `recorder` is the host that records the fact.
    pub fn locate(self, hosts: &Hosts, recorder: Option<HostId>) -> Option<Location> {
        let process = |host: HostId| (Some(host), Some(hosts[host].boots));
        let find = |is_it: &dyn Fn(&crate::Host) -> bool| hosts.ids().find(|&host| is_it(&hosts[host]));
        let (host, boot) = match self.owner {
            Owner::OwnProcess => process(recorder?),
            Owner::Process(host) => process(host),
            Owner::Host(host) => (Some(host), None),
            Owner::HostAt(ip) => (
                Some(
                    hosts
                        .holder(ip)
                        .or_else(|| find(&|host| host.former_ip == Some(ip) || host.started_as.ip == ip))?,
                ),
                None,
            ),
            Owner::HostNamed(name) => (Some(find(&|host| host.started_as.name == name)?), None),
            Owner::Nobody => (None, None),
        };
        Some(Location(host, boot, self.name))
    }
}

/// A change of state, in plain words. `K` is how it names state.
#[derive(Clone, Debug)]
pub struct Fact<K = Key> {
    /// What the host does, such as `wins the election`.
    pub text: String,
    /// Whether it belongs in the story of any run. A detail appears only as a cause.
    pub is_notable: bool,
    /// The state that it changed.
    pub written: Vec<K>,
    /// The state that it followed from.
    pub read: Vec<K>,
}

/// A fact, and when and where it was recorded.
pub type Recorded = (Time, HostId, Fact<Location>);

impl Fact {
    /// A change that a reader of the run should hear of.
    pub fn notable(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_notable: true, written: Vec::new(), read: Vec::new() }
    }

    /// A change that matters only if something follows from it.
    pub fn detail(text: impl Into<String>) -> Self {
        Self { is_notable: false, ..Self::notable(text) }
    }

    /// Adds state that it changed.
    #[must_use]
    pub fn writes(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.written.extend(keys);
        self
    }

    /// Adds state that it followed from.
    #[must_use]
    pub fn reads(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.read.extend(keys);
        self
    }

    /// Looks up the owners of its keys.
    pub fn locate(self, hosts: &Hosts, recorder: Option<HostId>) -> Fact<Location> {
        let locate = |keys: Vec<Key>| keys.into_iter().filter_map(|key| key.locate(hosts, recorder)).collect();
        Fact { text: self.text, is_notable: self.is_notable, written: locate(self.written), read: locate(self.read) }
    }
}

/// Records a [`Fact`]: `fact!(cx, Fact::notable("wins the election").writes([Key::shared("leader")]))`. The fact is
/// built only in a traced run, so building it must have no side effects.
#[macro_export]
macro_rules! fact {
    ($cx:expr, $fact:expr) => {
        if $cx.is_traced() {
            let fact = $fact;
            $cx.write_fact(fact);
        }
    };
}
