//! The hosts as each step found them.

use churnsim_engine::{HostId, Hosts, Identity};

use super::stage::Stage;
use crate::plan::Step;
use crate::{Driver, Picks, System};

/// Time 0, the beginning of a step, the end of the steps, or the end of the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waypoint {
    /// The step's place, such as `4.1`.
    pub step: Option<String>,
    /// Each list of selectors that the step has, and what that picked, as indexes into `hosts`.
    pub picks: Vec<(Vec<String>, Vec<usize>)>,
    /// All that there have been.
    pub hosts: Vec<HostRecord>,
}

/// One host at a waypoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostRecord {
    /// Its handle.
    pub handle: String,
    /// The name, address and ID of its next process.
    pub identity: [String; 3],
    /// Those of its last one.
    pub ran_as: [String; 3],
    /// See [`Monitoring::standing`](crate::Monitoring::standing).
    pub standing: Vec<&'static str>,
}

impl Waypoint {
    /// The hosts with that standing.
    pub fn standing_as<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a HostRecord> {
        self.hosts.iter().filter(move |host| host.standing.contains(&word))
    }
}

fn texts(hosts: &Hosts, identity: Identity) -> [String; 3] {
    [hosts.text(identity.name).to_owned(), identity.ip.to_string(), identity.id.to_string()]
}

impl<S: System, D: Driver<S>> Stage<'_, S, D> {
    pub fn keep_waypoint(&self, step: Option<(&Step<S>, &Picks)>) {
        if !self.keeps_waypoints {
            return;
        }
        let driver = self.driver.borrow();
        let hosts = driver.hosts();
        let record = |host: HostId| HostRecord {
            handle: hosts.handle(host).to_owned(),
            identity: texts(hosts, hosts[host].identity),
            ran_as: texts(hosts, hosts[host].started_as),
            standing: driver.standing(host),
        };
        self.run.borrow_mut().waypoints.push(Waypoint {
            step: step.map(|(step, _)| step.number.clone()),
            picks: step.map(|(step, picks)| picks.by_selectors(&step.slots)).unwrap_or_default(),
            hosts: hosts.ids().map(record).collect(),
        });
    }
}
