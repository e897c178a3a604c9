//! The invariants that real agents let one see.

use churnsim_scenario::{Demand, Driver, Findings, Plan, Subject};

use super::api::ip_of;
use super::rig::Rig;
use super::transfer::can_transfer;
use crate::Consul;
use crate::system::conditions::Condition;
use crate::system::invariants::check_rivals;
use churnsim_hashicorp::serf::Status;

const LEADER_IN_LOOKUP: &str = "leader_in_lookup";
const REQUESTS_SUCCEED: &str = "requests_succeed";

type Check = fn(&Rig, &mut Findings);

/// Any other needs an agent's memory. Of `leader_in_lookup`, only a failure that lasts can be seen.
const OBSERVED: &[(&str, Check)] = &[
    ("one_leader_per_term", |rig, findings| check_rivals(rig.hosts(), rig.terms.rivals, findings)),
    ("leader_available", leader_available),
    (REQUESTS_SUCCEED, requests_succeed),
    ("members_converge", members_converge),
    ("no_flapping", |rig, findings| rig.flaps.check(rig.hosts(), rig.now(), findings)),
    ("voters_match", voters_match),
    ("catalog_matches_agents", catalog_matches_agents),
    ("clusters_isolated", clusters_isolated),
];

/// The plan's invariants of which a real run cannot show that they hold.
pub fn unobserved(plan: &Plan<Consul>) -> Vec<&'static str> {
    let is_whole = |name: &str| name == "follow_up" && can_transfer(plan.system());
    plan.built_in_invariants().filter(|name| !is_observed(name) && !is_whole(name)).collect()
}

/// The requests that are sent just to see what becomes of them. They disturb agents a little, so each kind is sent only
/// if the plan asks for what it shows.
#[derive(Clone, Copy)]
pub struct Probes {
    pub of_requests: bool,
    pub of_lookup: bool,
}

impl Probes {
    pub fn of(plan: &Plan<Consul>) -> Self {
        let asks = |(_, demand): &(String, Demand<Consul>)| {
            matches!(demand, Demand::Condition(Condition::RequestOk(_)) | Demand::Invariant(REQUESTS_SUCCEED))
        };
        let is_on = |wanted| plan.built_in_invariants().any(|name| name == wanted);
        Self {
            of_requests: is_on(REQUESTS_SUCCEED) || plan.demands().iter().any(asks),
            of_lookup: is_on(LEADER_IN_LOOKUP),
        }
    }
}

pub fn is_observed(invariant: &str) -> bool {
    OBSERVED.iter().any(|(name, _)| *name == invariant)
}

pub fn check(rig: &Rig, invariant: &str, findings: &mut Findings) {
    let checks = OBSERVED.iter().copied().chain([(LEADER_IN_LOOKUP, leader_in_lookup as Check)]);
    checks.filter(|(name, _)| *name == invariant).for_each(|(_, check)| check(rig, findings));
}

fn leader_in_lookup(rig: &Rig, findings: &mut Findings) {
    for (host, sight) in rig.running().filter(|(host, _)| rig.agents[host].cannot_forward) {
        if let Some(leader) = sight.live_leader(rig.hosts()[host].started_as.ip) {
            findings.fail(host, || {
                format!(
                    "{} follows {} and lists it as alive, but finds no leader for a read",
                    rig.handle(host),
                    leader.name
                )
            });
        }
    }
}

fn leader_available(rig: &Rig, findings: &mut Findings) {
    for cluster in rig.clusters().filter(|&cluster| rig.leader(cluster).is_none()) {
        let subject = Subject { node: None, other: rig.ledger.state.fleet.servers(cluster).first().copied() };
        findings.fail(subject, || "no leader is followed by a quorum".to_owned());
    }
}

fn requests_succeed(rig: &Rig, findings: &mut Findings) {
    for (host, _) in rig.running().filter(|(host, _)| !rig.takes_requests(*host)) {
        findings.fail(host, || format!("a consistent read through {} fails", rig.handle(host)));
    }
}

fn members_converge(rig: &Rig, findings: &mut Findings) {
    for (viewer, sight) in rig.running() {
        for (host, _) in rig.running_in(rig.cluster(viewer)).filter(|(host, _)| *host != viewer) {
            let (status, names) = (rig.status_of(sight, host), [viewer, host].map(|host| rig.handle(host)));
            if !status.is_some_and(Status::is_present) {
                findings.fail((viewer, host), || match (status, names) {
                    (Some(status), [viewer, host]) => format!("{viewer} lists the running {host} as {status}"),
                    (None, [viewer, host]) => format!("{viewer} does not list the running {host} at its address"),
                });
            }
        }
    }
}

fn voters_match(rig: &Rig, findings: &mut Findings) {
    for cluster in rig.clusters() {
        let leader = rig.leader(cluster);
        for host in rig.running_servers(cluster) {
            let seat = leader.and_then(|leader| rig.seat(leader, host)).filter(|_| rig.hosts()[host].is_bound());
            let what = match (leader, seat) {
                (_, Some(seat)) if seat.voter => continue,
                (_, Some(_)) => "is running but has no vote",
                (Some(_), None) => "is running but is not a Raft peer at its address",
                (None, None) => "is running but has no leader to count it as a voter",
            };
            findings.fail(host, || format!("{} {what}", rig.handle(host)));
        }
        let Some(leader) = leader else { continue };
        for seat in leader.sight.voters() {
            if !rig.running_servers(cluster).any(|host| rig.seat(leader, host) == Some(seat)) {
                let subject = Subject { node: rig.hosts().holder(ip_of(seat.address)), other: None };
                findings.fail(subject, || format!("the voter {} at {} is no running server", seat.id, seat.address));
            }
        }
    }
}

fn catalog_matches_agents(rig: &Rig, findings: &mut Findings) {
    for (host, _) in rig.running() {
        let lack = match rig.leader(rig.cluster(host)) {
            Some(leader) => rig.missing_from_catalog(leader, host),
            None => Some(format!("there is no leader whose catalog could hold {}", rig.handle(host))),
        };
        lack.into_iter().for_each(|lack| findings.fail(host, || lack));
    }
}

fn clusters_isolated(rig: &Rig, findings: &mut Findings) {
    for (viewer, sight) in rig.running() {
        for stranger in rig.hosts().ids().filter(|&host| rig.cluster(host) != rig.cluster(viewer)) {
            let id = rig.hosts()[stranger].started_as.id.to_string();
            if sight.member(rig.name(stranger)).is_some_and(|member| member.id() == id) {
                findings.fail(viewer, || {
                    format!("{} lists {} of another cluster", rig.handle(viewer), rig.handle(stranger))
                });
            }
        }
    }
}
