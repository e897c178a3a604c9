//! What the common verbs do to one host, and when they can.

use churnsim_engine::{HostId, Hosts, Ip, Power};

use crate::{Done, Failure};

/// Where a host moves to.
#[derive(Clone, Copy, Debug)]
pub enum NewAddress {
    /// An address that nobody has had.
    Fresh,
    /// This address.
    Given(Ip),
    /// The address that this host last gave up.
    FormerOf(HostId),
}

/// One change to one host. Verbs such as `restart` and `recreate` are sequences of these.
#[derive(Clone, Debug)]
pub enum HostAction {
    /// Start a process from what is on disk.
    Start,
    /// SIGKILL.
    Kill,
    /// SIGTERM, and wait for the exit.
    Stop,
    /// SIGSTOP.
    Pause,
    /// SIGCONT.
    Resume,
    /// Take this name, or a fresh one.
    Rename(Option<String>),
    /// Take another address.
    ChangeIp(NewAddress),
    /// Exchange addresses with that host.
    SwapIp(HostId),
    /// Empty the disk, except for the node ID.
    Wipe,
    /// Take a fresh node ID.
    RenewId,
    /// Remove the host.
    Destroy,
}

impl HostAction {
    /// Whether the host is in a state for this action.
    pub fn check(&self, hosts: &Hosts, host: HostId) -> Done {
        let says = |what: &str| format!("{} {what}", hosts.handle(host));
        match (self, hosts[host].power) {
            (_, Power::Destroyed) => Err(Failure::Refused(says("does not exist any more"))),
            (Self::SwapIp(other), _) if *other == host => Err(Failure::Refused(says("cannot swap with itself"))),
            (Self::SwapIp(other), _) => Self::RenewId.check(hosts, *other),
            (Self::Start, Power::Running | Power::Paused) => Err(Failure::Needless(says("has been started already"))),
            (Self::Kill | Self::Stop | Self::Pause, Power::Stopped) => Err(Failure::Needless(says("is not running"))),
            (Self::Pause, Power::Paused) => Err(Failure::Needless(says("is paused already"))),
            (Self::Resume, Power::Running | Power::Stopped) => Err(Failure::Needless(says("is not paused"))),
            (Self::Wipe, Power::Running | Power::Paused) => Err(Failure::Refused(says("must be stopped first"))),
            _ => Ok(()),
        }
    }
}

impl NewAddress {
    /// The address, or `None` for a fresh one.
    pub fn resolve(self, hosts: &Hosts) -> Done<Option<Ip>> {
        match self {
            Self::Fresh => Ok(None),
            Self::Given(ip) => Ok(Some(ip)),
            Self::FormerOf(host) => match hosts[host].former_ip {
                None => Err(Failure::Refused(format!("{} has not given up an address", hosts.handle(host)))),
                former => Ok(former),
            },
        }
    }
}
