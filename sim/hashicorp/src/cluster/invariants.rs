//! What must hold of a cluster by default. Each check serves the model and real agents alike.

use churnsim_engine::{Duration, HostId, Key};
use churnsim_scenario::Severity::{Latent, LostData, Outage};
use churnsim_scenario::{Findings, Harm, Invariant, Subject, Window};

use super::breach::Breach;
use super::commits::Disagreement;
use super::past::{Loss, LossCause};
use super::quorum::Quorum;
use super::{Cause, Clusters, Leader, Product, Reason, View, World};
use crate::cause_keys::{BOOTSTRAP, LEADER, MEMBER, PEERS, PROCESS, entry};
use crate::serf::Status;

/// A write whose last copy is gone is reported at the next election, which shows what followed, or else after this long.
const LOSS_REPORT_DELAY: Duration = Duration::mins(2);
/// A write that only a saved snapshot holds is lost unless that is restored within this long.
const RESTORE_PATIENCE: Duration = Duration::mins(30);

/// The products' own invariants are among them, as the order ranks them.
pub(super) const HARMS: &[(&str, Harm)] = &[
    ("acked_writes_survive", Harm::new(LostData, "acknowledged writes are lost")),
    ("logs_agree", Harm::new(LostData, "servers hold different data")),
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

/// An invariant that may be false for that many minutes at a stretch.
pub const fn within<P: Product>(
    minutes: u64,
    name: &'static str,
    doc: &'static str,
    check: fn(&World<P>, &mut Findings),
) -> Invariant<Clusters<P>> {
    let window = if minutes == 0 { Window::Always } else { Window::Within(Duration::mins(minutes)) };
    Invariant { name, doc, window, excuses_cut_off: true, check }
}

impl<P: Product> Clusters<P> {
    pub const QUORUM_KEPT: Invariant<Self> = within(
        0,
        "quorum_kept",
        "Once there has been a leader, a majority of the voters in the newest committed configuration run and can \
         reach each other. An election alone does not break it",
        quorum_kept,
    );
    pub const ONE_LEADER_PER_TERM: Invariant<Self> =
        within(0, "one_leader_per_term", "No two servers win the same term of one Raft history", one_leader_per_term);
    pub const LOGS_AGREE: Invariant<Self> = within(
        0,
        "logs_agree",
        "Within one Raft history, no two servers commit different entries at one index, and none drops an entry that \
         it has committed",
        logs_agree,
    );
    pub const ACKED_WRITES_SURVIVE: Invariant<Self> = within(
        0,
        "acked_writes_survive",
        "Some server's disk holds every acknowledged write, and so does each new leader",
        acked_writes_survive,
    );
    pub const LEADER_AVAILABLE: Invariant<Self> = Invariant {
        excuses_cut_off: false,
        ..within(1, "leader_available", "A leader is followed by a quorum", leader_available)
    };
    pub const REQUESTS_SUCCEED: Invariant<Self> =
        within(2, "requests_succeed", "A write through each running agent would succeed", requests_succeed);
    pub const MEMBERS_CONVERGE: Invariant<Self> = within(
        3,
        "members_converge",
        "Running agents see each other alive. `leaving` counts, as such a member is still probed and routed to",
        members_converge,
    );
    pub const NO_FLAPPING: Invariant<Self> = within(
        0,
        "no_flapping",
        "No unrestarted node drops out of and returns to one agent's members, the Raft peers or the catalog more \
         than twice in 10 minutes",
        |world, findings| world.state.past.flaps.check(world.sim.hosts(), world.sim.now(), findings),
    );
    pub const VOTERS_MATCH: Invariant<Self> =
        within(3, "voters_match", "The voters are the running servers, at their present addresses", voters_match);
    pub const CLUSTERS_ISOLATED: Invariant<Self> =
        within(0, "clusters_isolated", "No agent lists a member of another declared cluster", clusters_isolated);
}

fn quorum_kept<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    let mut quorums = view.fleet.clusters().filter_map(|cluster| Quorum::of(view, cluster)).peekable();
    if quorums.peek().is_none() {
        findings.nothing_to_check();
    }
    for quorum in quorums.filter(|quorum| quorum.spare().is_none()) {
        findings.report(Subject::SYSTEM, || Reason::of(Cause::TooFewVoters(quorum.explain_loss())));
        findings.because(|| quorum.cause_keys());
    }
}

fn one_leader_per_term<P: Product>(world: &World<P>, findings: &mut Findings) {
    let Some((second, first, term)) = world.state.past.rivals else { return };
    findings.report(second, || {
        Reason::of(Breach::SecondLeader { second: world.handle(second), first: world.handle(first), term })
    });
    findings.because(|| [Key::of(second, LEADER), Key::of(first, LEADER), Key::of(second, PROCESS)]);
}

fn logs_agree<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    if view.simulation().is_none() {
        return findings.cannot_see();
    }
    let Some(disagreement) = view.past.commits.disagreement else { return };
    let (Disagreement::Differs { second: server, .. } | Disagreement::Overwritten { server, .. }) = disagreement;
    findings.report(server, || {
        Reason::of(match disagreement {
            Disagreement::Differs { first, index, .. } => {
                Breach::EntriesDiffer { second: view.label(server), first: view.label(first), index }
            }
            Disagreement::Overwritten { index, .. } => Breach::CommitOverwritten { server: view.label(server), index },
        })
    });
    findings.because(|| [Key::of(server, LEADER), Key::of(server, PROCESS), Key::shared(BOOTSTRAP)]);
}

fn acked_writes_survive<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    if view.simulation().is_none() {
        return findings.cannot_see();
    }
    if !view.past.has_acknowledged_write() {
        findings.nothing_to_check();
    }
    let elected = |leader| [Key::of(leader, LEADER), Key::of(leader, PROCESS)];
    for &Loss { ref key, cause, since, is_backed_up } in view.past.losses() {
        let due = since + if is_backed_up { RESTORE_PATIENCE } else { LOSS_REPORT_DELAY };
        match cause {
            _ if view.now() < due && (is_backed_up || matches!(cause, LossCause::LastDisk(_))) => {
                findings.undecided_until(due);
                continue;
            }
            LossCause::Election(leader) => {
                findings.report(leader, || Reason::of(Breach::ElectedWithoutWrite { leader: view.label(leader), key }));
                findings.because(|| elected(leader));
            }
            LossCause::Bootstrap(leader) => {
                findings.report(leader, || Reason::of(Breach::BootstrappedAnew { leader: view.label(leader), key }));
                findings.because(|| elected(leader).into_iter().chain([Key::shared(BOOTSTRAP)]));
            }
            LossCause::LastDisk(server) => {
                findings.report(server, || Reason::of(Breach::LastCopyLost { server: view.label(server), key }));
                findings.because(|| view.fleet.servers(view.cluster(server)).iter().map(|&host| Key::steps_on(host)));
            }
        }
        if is_backed_up || matches!(cause, LossCause::LastDisk(_)) {
            findings.backdate(since);
        }
    }
}

fn leader_available<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters().filter(|&cluster| view.leader(cluster).is_none()) {
        let subject = Subject { node: None, other: view.fleet.servers(cluster).first().copied() };
        findings.report(subject, || Reason::of(view.why_leaderless(cluster)));
        findings.because(|| view.leaderless_keys(cluster));
    }
}

fn requests_succeed<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    for host in view.running() {
        let Err(obstacle) = view.write_path(host) else { continue };
        findings.report(host, || {
            let reason = view.explain(obstacle);
            Reason { text: format!("a write through {} fails: {}", view.label(host), reason.text), ..reason }
        });
        findings.because(|| view.cause_keys(obstacle));
    }
}

fn members_converge<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters() {
        let agents: Vec<HostId> = view.running_in(cluster).collect();
        for &viewer in &agents {
            for &host in agents.iter().filter(|&&host| host != viewer) {
                let status = view.status_of(viewer, host);
                if !status.is_some_and(Status::is_present) {
                    report_unseen(view, viewer, host, status, findings);
                }
            }
        }
    }
}

fn report_unseen<P: Product>(
    view: View<P>,
    viewer: HostId,
    host: HostId,
    status: Option<Status>,
    findings: &mut Findings,
) {
    findings.report((viewer, host), || {
        let breach = match status {
            Some(status) => Breach::ListedAsGone { viewer: view.label(viewer), host: view.label(host), status },
            None => Breach::NotListed { viewer: view.label(viewer), host: view.label(host) },
        };
        Reason::of(breach).caused_by(P::why_apart(view, viewer, host))
    });
    findings
        .because(|| [view.member_key(viewer, host), Key::of(viewer, PROCESS), Key::of(host, PROCESS), Key::network()]);
}

fn voters_match<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters() {
        let leader = view.leader(cluster);
        let running = || view.fleet.servers(cluster).iter().copied().filter(|&host| view.is_running(host));
        running().for_each(|host| check_vote(view, leader, host, findings));
        let Some(leader) = leader else { continue };
        for voter in leader.configuration.voters() {
            if running().all(|host| view.entry_of(leader, host) != Some(voter)) {
                let ip = voter.address.ip;
                let subject = Subject { node: view.hosts().holder(ip), other: None };
                let moved = || running().find(|&host| view.server_id(host) == voter.id);
                findings.report(subject, || {
                    let cause = moved().and_then(|host| view.why_isolated(host));
                    Reason::of(Breach::DeadVoter(view.hosts().label_address(ip))).caused_by(cause)
                });
                findings.because(|| [Key::of(leader.host, entry(MEMBER, ip)), Key::steps_at(ip), Key::shared(PEERS)]);
            }
        }
    }
}

fn check_vote<P: Product>(view: View<P>, leader: Option<Leader<P>>, host: HostId, findings: &mut Findings) {
    if let Some(absence) = view.absence(host) {
        findings.report(host, || Reason::of(Breach::Absent(view.label(host), absence)));
        return findings.because(|| [Key::of(host, PROCESS)]);
    }
    let listed = leader.and_then(|leader| view.entry_of(leader, host)).filter(|_| view.hosts()[host].is_bound());
    let breach = match (leader, listed) {
        (_, Some(server)) if server.is_voter => return,
        (Some(leader), Some(_)) if view.status_of(leader.host, host) == Some(Status::Leaving) => Breach::StuckLeaving,
        (_, Some(_)) => Breach::NoVote,
        (Some(_), None) => Breach::NotAPeer,
        (None, None) => Breach::VoteUncounted,
    };
    findings.report(host, || Reason::of(breach(view.label(host))).caused_by(view.why_isolated(host)));
    findings.because(|| match leader {
        Some(leader) => vec![
            Key::shared(entry(PEERS, view.hosts()[host].identity.ip)),
            view.member_key(leader.host, host),
            Key::of(host, PROCESS),
        ],
        None => view.leaderless_keys(view.cluster(host)),
    });
}

fn clusters_isolated<P: Product>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    for (&(viewer, name), &stranger) in &view.past.strangers {
        if view.listing(viewer, name).is_some() {
            findings.report(viewer, || {
                Reason::of(Breach::Stranger { viewer: view.handle(viewer), stranger: view.handle(stranger) })
            });
            findings.because(|| [view.member_key(viewer, stranger), Key::steps_on(viewer), Key::last_step()]);
        }
    }
}
