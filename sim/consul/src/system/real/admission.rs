//! What is refused before any agent starts.

use std::path::{Path, PathBuf};

use churnsim_engine::{Duration, Network};
use churnsim_scenario::{Demand, Error, Plan};

use super::invariants::is_observed;
use super::namespace::{has_groups, isolated, output_of, tool};
use super::transfer::{self, can_transfer};
use crate::system::verbs::Verb;
use crate::{Consul, Version};

/// A scenario that can wait for longer than this runs only if the user says so.
const LONG_WAIT: Duration = Duration::mins(30);
const MAX_HOSTS: usize = 100;
/// The agents' config files are written in the keys of this release.
const OLDEST: Version = Version(1, 0, 0);

/// A Consul executable that has run in namespaces on this machine.
pub struct Binary {
    /// Its absolute path.
    pub path: PathBuf,
    /// The release that it says it is.
    pub version: Version,
}

impl Binary {
    /// What keeps a plan from running on any binary. `hosts` counts the handles of its variant.
    pub fn objections(plan: &Plan<Consul>, hosts: usize, may_wait_long: bool) -> Vec<Error> {
        let objection = |(place, demand)| {
            let (what, help) = obstacle(plan.system(), &demand)?;
            Some(Error::new(format!("{place}: {what}")).help(help))
        };
        let mut errors: Vec<Error> = plan.demands().into_iter().filter_map(objection).collect();
        if plan.system().clusters.iter().any(|cluster| !cluster.switches.is_empty()) {
            errors.push(Error::new("`behaviour` cannot change a real binary").help("bring a release that behaves so"));
        }

        if hosts > MAX_HOSTS {
            errors.push(Error::new(format!("{hosts} hosts are more than the limit of {MAX_HOSTS} real ones")));
        }
        if plan.longest_wait() > LONG_WAIT && !may_wait_long {
            let what = format!("it can wait for {} of real time, which is over {LONG_WAIT}", plan.longest_wait());
            errors.push(Error::new(what).help("pass --long-waits to run it all the same"));
        }
        errors
    }

    /// Asks the executable for its version, and checks that this machine has what a run needs.
    pub fn examine(path: &Path) -> Result<Self, Error> {
        let shown = path.display();
        let path = std::path::absolute(path).ok().filter(|path| path.is_file());
        let path = path.ok_or_else(|| Error::new(format!("there is no file {shown}")))?;
        let needs = "`churnsim real` needs Linux with util-linux, iproute2 and nftables, and root or user namespaces";
        for (command, words) in [(&mut tool("ip"), "-Version"), (&mut isolated("nft".as_ref()), "list ruleset")] {
            output_of(command.args(words.split(' ')), "").map_err(|why| Error::new(why).help(needs))?;
        }
        let said = output_of(isolated(&path).arg("version").env("CHECKPOINT_DISABLE", "1"), "")
            .map_err(|why| Error::new(format!("{shown} does not run: {why}")))?;
        match said.lines().find_map(|line| Version::parse(line.strip_prefix("Consul ")?)) {
            Some(version) if version >= OLDEST => Ok(Self { path, version }),
            Some(version) => Err(Error::new(format!("{shown} is Consul {version}; real runs need {OLDEST} or later"))),
            None => Err(Error::new(format!("{shown} is not Consul: `version` does not print `Consul v...`"))),
        }
    }

    /// What keeps a plan from running on this binary and this machine.
    pub fn mismatches(&self, plan: &Plan<Consul>) -> Vec<Error> {
        let mut errors = Vec::new();
        if let Some(cluster) = plan.system().clusters.iter().find(|cluster| cluster.version != self.version) {
            let what = format!("it is for Consul {}, but the binary is {}", cluster.version, self.version);
            errors.push(Error::new(what).help(format!("pass --set consul.version={}", self.version)));
        }
        for (place, _) in plan.demands().iter().filter(|(_, demand)| matches!(demand, Demand::Filter) && !has_groups())
        {
            let help = "the firewall tells agents apart by their groups, and only root has several";
            errors.push(Error::new(format!("{place}: only root can filter traffic between real agents")).help(help));
        }
        errors
    }
}

/// Why a demand cannot be met, and what to do.
fn obstacle(consul: &Consul, demand: &Demand<Consul>) -> Option<(String, &'static str)> {
    let (what, help) = match demand {
        Demand::Verb(Verb::MakeLeader(_)) if !can_transfer(consul) => {
            let what = format!("`make_leader` needs real agents of {} or later", transfer::SINCE);
            return Some((what, "restart the leader, or `drop` its port 8300 for a while"));
        }
        Demand::Verb(Verb::Upgrade(..)) => ("`upgrade` needs a second binary", "run each release by itself"),
        Demand::State => ("`expr` reads state that real agents do not show", "use the named conditions"),
        Demand::Impact => ("the impact of real runs is not measured", "leave the budget out"),
        Demand::Delay => ("`delay` cannot be done on loopback", "`drop` and `partition` can"),
        Demand::Latency(range) if range.high > Network::DEFAULT_LATENCY.high => {
            ("loopback cannot be slower than the default latency", "leave it out")
        }
        Demand::Invariant(name) if !is_observed(name) => {
            return Some((format!("`{name}` cannot be seen on real agents"), "use a condition such as `request_ok`"));
        }
        _ => return None,
    };
    Some((what.to_owned(), help))
}
