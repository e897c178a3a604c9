//! The invariants that real agents let one see.

use churnsim_scenario::{Demand, Driver, Findings, Plan, Subject};

use super::api::ip_of;
use super::rig::Rig;
use crate::Consul;
use crate::serf::Status;
use crate::system::conditions::Condition;

const REQUESTS_SUCCEED: &str = "requests_succeed";

type Check = fn(&Rig, &mut Findings);

/// Any other needs an agent's memory, or each one of its changes. Of `follow_up`, only a failure can be seen.
const OBSERVED: &[(&str, Check)] = &[
    ("leader_available", leader_available),
    (REQUESTS_SUCCEED, requests_succeed),
    ("members_converge", members_converge),
    ("voters_match", voters_match),
    ("catalog_matches_agents", catalog_matches_agents),
    ("clusters_isolated", clusters_isolated),
];

/// The plan's invariants of which a real run cannot show that they hold.
pub fn unobserved(plan: &Plan<Consul>) -> Vec<&'static str> {
    plan.built_in_invariants().filter(|name| !is_observed(name)).collect()
}

/// Whether anything in the plan asks if requests work. Probes disturb agents a little, so they are sent only then.
pub fn needs_probes(plan: &Plan<Consul>) -> bool {
    let asks = |(_, demand): &(String, Demand<Consul>)| {
        matches!(demand, Demand::Condition(Condition::RequestOk(_)) | Demand::Invariant(REQUESTS_SUCCEED))
    };
    plan.built_in_invariants().any(|name| name == REQUESTS_SUCCEED) || plan.demands().iter().any(asks)
}

pub fn is_observed(invariant: &str) -> bool {
    OBSERVED.iter().any(|(name, _)| *name == invariant)
}

pub fn check(rig: &Rig, invariant: &str, findings: &mut Findings) {
    OBSERVED.iter().filter(|(name, _)| *name == invariant).for_each(|(_, check)| check(rig, findings));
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
