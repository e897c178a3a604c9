//! What must hold of Consul by default.

use churnsim_engine::{Duration, HostId, Hosts, Key};
use churnsim_scenario::{Findings, Invariant, Subject, Window};

use super::grounds::{grounds, leaderless, member_key};
use super::view::{Obstacle, View};
use super::{Consul, World};
use crate::agent::Agent;
use crate::facts::{self, entry};
use crate::raft::{Raft, RaftId, Term};
use crate::serf::Status;

const fn always(name: &'static str, doc: &'static str, check: fn(&World, &mut Findings)) -> Invariant<Consul> {
    Invariant { name, doc, window: Window::Always, excuses_cut_off: true, check }
}

const fn within(minutes: u64, invariant: Invariant<Consul>) -> Invariant<Consul> {
    Invariant { window: Window::Within(Duration::mins(minutes)), ..invariant }
}

pub const ALL: &[Invariant<Consul>] = &[
    always(
        "leader_in_lookup",
        "A server whose Raft leader is alive at that address, by the gossip events that it has handled, has it in its lookup map",
        leader_in_lookup,
    ),
    within(
        1,
        always(
            "lookup_matches_members",
            "Each server's lookup map holds just the servers that it sees alive",
            lookup_matches_members,
        ),
    ),
    always("one_leader_per_term", "No two servers win the same term of one Raft history", one_leader_per_term),
    always(
        "acked_writes_survive",
        "A new leader holds every write acknowledged before it was elected",
        acked_writes_survive,
    ),
    Invariant {
        excuses_cut_off: false,
        ..within(1, always("leader_available", "A leader is followed by a quorum", leader_available))
    },
    within(2, always("requests_succeed", "A write through each running agent would succeed", requests_succeed)),
    within(
        3,
        always(
            "members_converge",
            "Running agents see each other alive. `leaving` counts, as such a member is still probed and routed to",
            members_converge,
        ),
    ),
    always(
        "no_flapping",
        "No unrestarted node drops out of and returns to one agent's members, the Raft peers or the catalog more than twice in 10 minutes",
        no_flapping,
    ),
    within(3, always("voters_match", "The voters are the running servers, at their present addresses", voters_match)),
    within(
        5,
        always("catalog_matches_agents", "The catalog holds every running agent's services", catalog_matches_agents),
    ),
    always("clusters_isolated", "No agent lists a member of another declared cluster", clusters_isolated),
];

fn leader_in_lookup(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    // With no event waiting, what the handler has seen is what Serf lists.
    for (host, agent, raft) in
        view.all_running_servers().filter(|(_, agent, raft)| agent.is_up_to_date() && !raft.is_leader())
    {
        let Some(ip) = raft.leader().filter(|&ip| raft.lookup.at(ip).is_none()) else { continue };
        if let Some(member) =
            agent.serf.roster.servers().find(|member| member.peer.ip == ip && member.status.is_present())
        {
            let lack = || view.explain(Obstacle::NotInLookup(host, ip));
            findings.fail(host, || format!("{}, though gossip lists it as alive, named {}", lack(), member.peer));
            findings.because(|| grounds(view, Obstacle::NotInLookup(host, ip)));
        }
    }
}

fn lookup_matches_members(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for (host, agent, raft) in view.all_running_servers() {
        if lookup_mismatch(agent, raft, |_, _| ()).is_some() {
            let reason = |peer: &str, what: &str| format!("{} {what} {peer}", view.handle(host));
            findings.fail(host, || lookup_mismatch(agent, raft, reason).unwrap_or_default());
            findings
                .because(|| [Key::of(host, if agent.is_asking_for_peers() { facts::BACKLOG } else { facts::LOOKUP })]);
        }
    }
}

/// An ID that no server has any more is never asked for, so its entry does not count.
fn lookup_mismatch<T>(agent: &Agent, raft: &Raft, describe: impl Fn(&str, &str) -> T) -> Option<T> {
    let roster = &agent.serf.roster;
    for peer in roster.servers().filter(|member| member.status.is_present()).map(|member| &member.peer) {
        if raft.lookup.at(peer.ip).is_none_or(|held| held.name != peer.name) {
            return Some(describe(&peer.label, "has no lookup entry for the address of the live server"));
        }
        if peer.id.is_some_and(|id| raft.lookup.address_of(RaftId::Node(id)) != Some(peer.ip)) {
            return Some(describe(&peer.label, "has no lookup entry for the node ID of the live server"));
        }
    }
    let is_alive =
        |name, ip| roster.member(name).is_some_and(|member| member.status.is_present() && member.peer.ip == ip);
    let stale = raft.lookup.servers().iter().find(|held| !is_alive(held.name, held.ip))?;
    Some(describe(&stale.label, "still has a lookup entry for the departed server"))
}

fn one_leader_per_term(world: &World, findings: &mut Findings) {
    check_rivals(world.sim.hosts(), world.state.history.rivals, findings);
}

/// `rivals` are the second and the first winner of one term.
pub fn check_rivals(hosts: &Hosts, rivals: Option<(HostId, HostId, Term)>, findings: &mut Findings) {
    if let Some((second, first, term)) = rivals {
        findings.fail(second, || {
            format!("{} won term {term}, which {} had won already", hosts.handle(second), hosts.handle(first))
        });
        findings.because(|| {
            [Key::of(second, facts::LEADER), Key::of(first, facts::LEADER), Key::of(second, facts::PROCESS)]
        });
    }
}

fn acked_writes_survive(world: &World, findings: &mut Findings) {
    for (leader, key) in world.state.history.losses() {
        findings.fail(*leader, || {
            format!("{} was elected without an acknowledged write to the key {key}", world.handle(*leader))
        });
        findings.because(|| [Key::of(*leader, facts::LEADER), Key::of(*leader, facts::PROCESS)]);
    }
}

fn leader_available(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters().filter(|&cluster| view.leader(cluster).is_none()) {
        let subject = Subject { node: None, other: view.fleet.servers(cluster).first().copied() };
        findings.fail(subject, || {
            let servers = view.running_servers(cluster).take(7).map(|(host, _, raft)| {
                let (voters, role) = (raft.configuration().voters().count(), raft.role_name());
                let vote = if raft.configuration().has_vote(raft.id()) { "" } else { ", itself not among them" };
                format!("{} is a {role} that knows {voters} voters{vote}", view.handle(host))
            });
            match servers.collect::<Vec<_>>().join("; ") {
                none if none.is_empty() => "there is no leader, as no server is running".to_owned(),
                servers => format!("no leader is followed by a quorum: {servers}"),
            }
        });
        findings.because(|| leaderless(view, cluster));
    }
}

fn requests_succeed(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for (host, _) in view.running() {
        if let Err(obstacle) = view.write_path(host) {
            findings.fail(host, || format!("a write through {} fails: {}", view.handle(host), view.explain(obstacle)));
            findings.because(|| grounds(view, obstacle));
        }
    }
}

fn members_converge(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters() {
        let agents: Vec<(HostId, &Agent)> = view.running_in(cluster).collect();
        for &(viewer, agent) in &agents {
            for &(host, _) in agents.iter().filter(|(host, _)| *host != viewer) {
                let status = view.status_of(agent, host);
                if !status.is_some_and(Status::is_present) {
                    findings.fail((viewer, host), || match status {
                        Some(status) => {
                            format!("{} lists the running {} as {status}", view.handle(viewer), view.handle(host))
                        }
                        None => format!(
                            "{} does not list the running {} at its address",
                            view.handle(viewer),
                            view.handle(host)
                        ),
                    });
                    findings.because(|| {
                        [
                            member_key(view, viewer, host),
                            Key::of(viewer, facts::PROCESS),
                            Key::of(host, facts::PROCESS),
                            Key::network(),
                        ]
                    });
                }
            }
        }
    }
}

fn no_flapping(world: &World, findings: &mut Findings) {
    world.state.history.flaps.check(world.sim.hosts(), world.sim.now(), findings);
}

fn voters_match(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters() {
        let leader = view.leader(cluster);
        for (host, ..) in view.running_servers(cluster) {
            let seat = leader.and_then(|leader| view.seat(leader, host)).filter(|_| view.sim.hosts()[host].is_bound());
            let what = match (leader, seat) {
                (_, Some(seat)) if seat.is_voter => continue,
                (_, Some(_)) => "is running but has no vote",
                (Some(_), None) => "is running but is not a Raft peer at its address",
                (None, None) => "is running but has no leader to count it as a voter",
            };
            findings.fail(host, || format!("{} {what}", view.handle(host)));
            findings.because(|| match leader {
                Some(leader) => vec![
                    Key::shared(entry(facts::PEERS, view.sim.hosts()[host].identity.ip)),
                    member_key(view, leader.host, host),
                    Key::of(host, facts::PROCESS),
                ],
                None => leaderless(view, cluster),
            });
        }
        let Some(leader) = leader else { continue };
        for seat in leader.configuration.voters() {
            if !view.running_servers(cluster).any(|(host, ..)| view.seat(leader, host) == Some(seat)) {
                let subject = Subject { node: view.sim.hosts().holder(seat.ip), other: None };
                findings.fail(subject, || {
                    format!("the voter {} at {} is no running server", seat.id, view.name_address(seat.ip))
                });
                findings.because(|| {
                    [Key::of(leader.host, entry("member", seat.ip)), Key::steps_at(seat.ip), Key::shared(facts::PEERS)]
                });
            }
        }
    }
}

fn catalog_matches_agents(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters() {
        let leader = view.leader(cluster);
        for (host, _) in view.running_in(cluster) {
            let handle = view.handle(host);
            match leader.map(|leader| view.missing_from_catalog(leader, host)) {
                Some(None) => continue,
                Some(Some(None)) => {
                    findings.fail(host, || format!("the catalog has no node for {handle} at its address"))
                }
                Some(Some(Some(service))) => {
                    findings.fail(host, || format!("the catalog lacks {handle}'s service {service}"))
                }
                None => findings.fail(host, || format!("there is no leader whose catalog could hold {handle}")),
            }
            findings.because(|| {
                let node = Key::shared(entry("catalog", view.sim.hosts().text(view.sim.hosts()[host].started_as.name)));
                view.write_path(host)
                    .err()
                    .into_iter()
                    .flat_map(|obstacle| grounds(view, obstacle))
                    .chain([node, Key::of(host, facts::PROCESS)])
            });
        }
    }
}

fn clusters_isolated(world: &World, findings: &mut Findings) {
    for (&(viewer, name), &stranger) in &world.state.history.strangers {
        if world.sim.process(viewer).is_some_and(|agent| agent.serf.roster.member(name).is_some()) {
            findings.fail(viewer, || {
                format!("{} lists {} of another cluster", world.handle(viewer), world.handle(stranger))
            });
            findings
                .because(|| [member_key(View::of(world), viewer, stranger), Key::steps_on(viewer), Key::last_step()]);
        }
    }
}
