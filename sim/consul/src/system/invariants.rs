//! What must hold of Consul by default.

use crate::agent::Raft;
use crate::peer::Servers;
use churnsim_engine::{Duration, HostId, Hosts, Key};
use churnsim_scenario::Severity::{Latent, LostData, Outage};
use churnsim_scenario::{Findings, Harm, Invariant, Subject, Window};

use super::diagnosis::as_cause;
use super::history::{Loss, LossCause};
use super::quorum::Quorum;
use super::view::{Obstacle, View};
use super::{Consul, World};
use crate::agent::Agent;
use churnsim_hashicorp::cause_keys::{self, entry};
use churnsim_hashicorp::raft::{ServerId, Term};
use churnsim_hashicorp::serf::Status;

const fn always(name: &'static str, doc: &'static str, check: fn(&World, &mut Findings)) -> Invariant<Consul> {
    Invariant { name, doc, window: Window::Always, excuses_cut_off: true, check }
}

const fn within(minutes: u64, invariant: Invariant<Consul>) -> Invariant<Consul> {
    Invariant { window: Window::Within(Duration::mins(minutes)), ..invariant }
}

/// A write whose last copy is gone is reported at the next election, which shows what followed, or else after this long.
const LOSS_REPORT_DELAY: Duration = Duration::mins(2);

pub const HARMS: &[(&str, Harm)] = &[
    ("acked_writes_survive", Harm::new(LostData, "acknowledged writes are lost")),
    ("quorum_kept", Harm::new(Outage, "the quorum is lost")),
    ("leader_available", Harm::new(Outage, "the cluster has no leader")),
    ("requests_succeed", Harm::new(Outage, "writes through some agent fail")),
    ("clusters_isolated", Harm::new(Latent, "two clusters merge")),
    ("one_leader_per_term", Harm::new(Latent, "two servers win one term")),
    ("leader_in_lookup", Harm::new(Latent, "a server cannot forward to its leader")),
    ("members_converge", Harm::new(Latent, "agents lose sight of each other")),
    ("voters_match", Harm::new(Latent, "the voters are not the running servers")),
    ("catalog_matches_agents", Harm::new(Latent, "the catalog lacks a node or service")),
    ("lookup_matches_members", Harm::new(Latent, "a server's lookup map is wrong")),
    ("no_flapping", Harm::new(Latent, "a node keeps dropping out")),
];

pub const ALL: &[Invariant<Consul>] = &[
    always(
        "quorum_kept",
        "Once there has been a leader, a majority of the voters in the newest committed configuration run and can reach each other. An election alone does not break it",
        quorum_kept,
    ),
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
        "Some server's disk holds every acknowledged write, and so does each new leader",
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

fn quorum_kept(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    let mut quorums = view.fleet.clusters().filter_map(|cluster| Quorum::of(view, cluster)).peekable();
    if quorums.peek().is_none() {
        findings.nothing_to_check();
    }
    for quorum in quorums.filter(|quorum| quorum.spare().is_none()) {
        findings.fail(Subject::SYSTEM, || quorum.explain_loss());
        findings.because(|| quorum.grounds());
    }
}

fn leader_in_lookup(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    // With no event waiting, what the handler has seen is what Serf lists.
    for (host, agent, raft) in
        view.all_running_servers().filter(|(_, agent, raft)| agent.is_up_to_date() && !raft.is_leader())
    {
        let Some(ip) = raft.leader().filter(|&ip| raft.lookup.at(ip).is_none()) else { continue };
        if agent.serf.roster.servers().any(|member| member.node.ip == ip && member.status.is_present()) {
            findings.fail(host, || {
                format!("{}, though gossip lists it as alive", view.explain(Obstacle::NotInLookup(host, ip)))
            });
            findings.because(|| view.grounds(Obstacle::NotInLookup(host, ip)));
        }
    }
}

fn lookup_matches_members(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for (host, agent, raft) in view.all_running_servers() {
        if lookup_mismatch(agent, raft, |_, _| ()).is_some() {
            let reason = |peer: &str, what: &str| format!("{} {what} {peer}", view.handle(host));
            findings.fail(host, || lookup_mismatch(agent, raft, reason).unwrap_or_default());
            findings.because(|| {
                [Key::of(host, if agent.is_asking_for_peers() { cause_keys::BACKLOG } else { cause_keys::LOOKUP })]
            });
        }
    }
}

/// An ID that no server has any more is never asked for, so its entry does not count.
fn lookup_mismatch<T>(agent: &Agent, raft: &Raft, describe: impl Fn(&str, &str) -> T) -> Option<T> {
    let roster = &agent.serf.roster;
    for peer in roster.servers().filter(|member| member.status.is_present()).map(|member| &member.node) {
        if raft.lookup.at(peer.ip).is_none_or(|held| held.name != peer.name) {
            return Some(describe(&peer.label, "has no lookup entry for the address of the live server"));
        }
        if peer.meta.id.is_some_and(|id| raft.lookup.address_of(ServerId::Node(id)) != Some(peer.ip)) {
            return Some(describe(&peer.label, "has no lookup entry for the node ID of the live server"));
        }
    }
    let is_alive =
        |name, ip| roster.member(name).is_some_and(|member| member.status.is_present() && member.node.ip == ip);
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
            [
                Key::of(second, cause_keys::LEADER),
                Key::of(first, cause_keys::LEADER),
                Key::of(second, cause_keys::PROCESS),
            ]
        });
    }
}

fn acked_writes_survive(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    if !view.history.has_acknowledged_write() {
        findings.nothing_to_check();
    }
    for Loss { key, cause } in view.history.losses() {
        let write = || format!("the acknowledged write to the key {key}");
        let elected = |leader| [Key::of(leader, cause_keys::LEADER), Key::of(leader, cause_keys::PROCESS)];
        match *cause {
            LossCause::Election(leader) => {
                findings.fail(leader, || format!("{} was elected without {}", view.label(leader), write()));
                findings.because(|| elected(leader));
            }
            LossCause::Bootstrap(leader) => {
                findings.fail(leader, || {
                    format!(
                        "empty servers bootstrapped a new cluster, and its leader {} lacks {}",
                        view.label(leader),
                        write()
                    )
                });
                findings.because(|| elected(leader).into_iter().chain([Key::shared(cause_keys::BOOTSTRAP)]));
            }
            LossCause::LastDisk(_, at) if view.sim.now() < at + LOSS_REPORT_DELAY => {
                findings.recheck_at(at + LOSS_REPORT_DELAY)
            }
            LossCause::LastDisk(server, at) => {
                findings.fail(server, || {
                    format!("the last copy of {} went with the disk of {}", write(), view.label(server))
                });
                findings.backdate(at);
                let servers = view.fleet.servers(view.fleet[server].cluster);
                findings.because(|| servers.iter().map(|&server| Key::steps_on(server)));
            }
        }
    }
}

fn leader_available(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters().filter(|&cluster| view.leader(cluster).is_none()) {
        let subject = Subject { node: None, other: view.fleet.servers(cluster).first().copied() };
        findings.fail(subject, || view.why_leaderless(cluster));
        findings.because(|| view.leaderless_grounds(cluster));
    }
}

fn requests_succeed(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for (host, _) in view.running() {
        if let Err(obstacle) = view.write_path(host) {
            findings.fail(host, || format!("a write through {} fails: {}", view.label(host), view.explain(obstacle)));
            findings.because(|| view.grounds(obstacle));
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
                    findings.fail((viewer, host), || {
                        let what = match status {
                            Some(status) => format!("lists the running {} as {status}", view.label(host)),
                            None => format!("does not list the running {}", view.label(host)),
                        };
                        format!("{} {what}{}", view.label(viewer), as_cause(view.why_apart(viewer, host)))
                    });
                    findings.because(|| {
                        [
                            view.member_key(viewer, host),
                            Key::of(viewer, cause_keys::PROCESS),
                            Key::of(host, cause_keys::PROCESS),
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
                (Some(leader), Some(_)) if view.status_of(leader.agent, host) == Some(Status::Leaving) => {
                    "is running but gets no vote, as the leader lists it as `leaving`"
                }
                (_, Some(_)) => "is running but has no vote",
                (Some(_), None) => "is running but is not a Raft peer at its address",
                (None, None) => "is running but has no leader to count it as a voter",
            };
            findings.fail(host, || format!("{} {what}{}", view.label(host), view.cause_of_isolation(host)));
            findings.because(|| match leader {
                Some(leader) => vec![
                    Key::shared(entry(cause_keys::PEERS, view.sim.hosts()[host].identity.ip)),
                    view.member_key(leader.host, host),
                    Key::of(host, cause_keys::PROCESS),
                ],
                None => view.leaderless_grounds(cluster),
            });
        }
        let Some(leader) = leader else { continue };
        for seat in leader.configuration.voters() {
            if !view.running_servers(cluster).any(|(host, ..)| view.seat(leader, host) == Some(seat)) {
                let subject = Subject { node: view.sim.hosts().holder(seat.address.ip), other: None };
                findings.fail(subject, || {
                    format!(
                        "the voter that was {} is no running server",
                        view.sim.hosts().label_address(seat.address.ip)
                    )
                });
                findings.because(|| {
                    [
                        Key::of(leader.host, entry("member", seat.address.ip)),
                        Key::steps_at(seat.address.ip),
                        Key::shared(cause_keys::PEERS),
                    ]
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
            let missing = leader.map(|leader| view.missing_from_catalog(leader, host));
            if missing == Some(None) {
                continue;
            }
            findings.fail(host, || {
                let label = view.label(host);
                let lack = match missing.flatten() {
                    Some(None) => format!("the catalog has no node for {label} at its address"),
                    Some(Some(service)) => format!("the catalog lacks {label}'s service {service}"),
                    None => format!("there is no leader whose catalog could hold {label}"),
                };
                format!("{lack}{}", view.cause_of_isolation(host))
            });
            findings.because(|| {
                let node = Key::shared(entry("catalog", view.sim.hosts().text(view.sim.hosts()[host].started_as.name)));
                view.write_path(host)
                    .err()
                    .into_iter()
                    .flat_map(|obstacle| view.grounds(obstacle))
                    .chain([node, Key::of(host, cause_keys::PROCESS)])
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
                .because(|| [View::of(world).member_key(viewer, stranger), Key::steps_on(viewer), Key::last_step()]);
        }
    }
}
