//! Counts how often a process drops out of some list and returns to it.

use std::collections::BTreeMap;

use churnsim_engine::{Duration, HostId, Hosts, Key, Time};
use churnsim_scenario::Findings;

use super::Reason;
use super::breach::Breach;
use crate::cause_keys::{CATALOG, MEMBER, PEERS, PROCESS, entry};
use crate::operator::Presence;

const WINDOW: Duration = Duration::mins(10);

/// What a node can drop out of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    MembersOf(HostId),
    RaftPeers,
    Catalog,
}

/// One process's comings and goings in one place.
struct Attendance {
    boot: u32,
    is_out: bool,
    /// Its last two returns.
    returns: [Option<Time>; 2],
}

#[derive(Default)]
pub struct Flaps {
    attendance: BTreeMap<(HostId, Place), Attendance>,
    /// Until when each node counts as flapping in each place.
    flapping: BTreeMap<(HostId, Place), Time>,
}

impl Flaps {
    pub fn note(&mut self, hosts: &Hosts, now: Time, subject: HostId, place: Place, presence: Presence) {
        if !hosts[subject].has_process() {
            return;
        }
        let key = (subject, place);
        let boot = hosts[subject].boots;
        match (self.attendance.get_mut(&key).filter(|record| record.boot == boot), presence) {
            (None, Presence::Out) => {
                _ = self.attendance.insert(key, Attendance { boot, is_out: true, returns: [None; 2] })
            }
            (Some(record), Presence::Out) => record.is_out = true,
            (Some(record), Presence::In) if record.is_out => {
                record.is_out = false;
                if let Some(third_last) = record.returns[0].filter(|&third_last| now - third_last <= WINDOW) {
                    self.flapping.insert(key, third_last + WINDOW);
                }
                record.returns = [record.returns[1], Some(now)];
            }
            (_, Presence::In) => {}
        }
    }

    /// The invariant `no_flapping`.
    pub fn check(&self, hosts: &Hosts, now: Time, findings: &mut Findings) {
        for (&(host, place), &until) in self.flapping.iter().filter(|(_, until)| **until >= now) {
            findings.recheck_at(until + Duration::micros(1));
            findings.report(host, || {
                let (kind, place) = match place {
                    Place::MembersOf(viewer) => ("members", format!("{}'s members", hosts.handle(viewer))),
                    Place::RaftPeers => ("raft_peers", "the Raft peers".to_owned()),
                    Place::Catalog => ("catalog", "the catalog".to_owned()),
                };
                Reason { kind, ..Reason::of(Breach::Flapping { host: hosts.handle(host), place, window: WINDOW }) }
            });
            findings.because(|| {
                let name = hosts.text(hosts[host].started_as.name);
                let ip = hosts[host].started_as.ip;
                let list = match place {
                    Place::MembersOf(viewer) => Key::of(viewer, entry(MEMBER, name)),
                    Place::RaftPeers => Key::shared(entry(PEERS, ip)),
                    Place::Catalog => Key::shared(entry(CATALOG, name)),
                };
                [list, Key::of(host, PROCESS), Key::network()]
            });
        }
    }
}
