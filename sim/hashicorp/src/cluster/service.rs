//! How well the clusters serve at this instant, from which a run's impact is measured.

use churnsim_engine::{Duration, HostId, Ip, Power, Protocol, Share};
use churnsim_scenario::{Findings, Service, Subject};

use super::quorum::Quorum;
use super::{Product, Reason, View, World};
use crate::operator::Route;
use crate::raft::Server;

/// A request that faults slow by more than this counts as held.
const PROMPT: Duration = Duration::secs(1);

pub fn measure<P: Product>(world: &World<P>, findings: &mut Findings) -> Service {
    let view = View::of(world);
    let servers = || view.all_servers().map(|server| server.host);
    let mut serving: Vec<HostId> = servers().filter(|&host| commits_at_once(world, host)).collect();
    for cluster in view.fleet.clusters().filter(|&cluster| serving.iter().all(|&host| view.cluster(host) != cluster)) {
        findings.report(Subject::SYSTEM, || Reason::of(view.why_leaderless(cluster)));
        findings.because(|| view.leaderless_keys(cluster));
    }
    let leader_count = serving.len();
    for host in servers() {
        if let Some(agent) = view.model(host)
            && let Some(Route::Leader(ip)) = agent.route(view.hosts())
            && let Some(next) = prompt_server(view, host, ip).filter(|next| serving[..leader_count].contains(next))
            && view.model(next).is_some_and(|leader| leader.takes_requests_of(agent))
        {
            serving.push(host);
        }
    }
    let is_served = |host: HostId| match view.fleet.is_server(host) {
        true => serving.contains(&host),
        false => next_server(view, host).is_some_and(|server| serving.contains(&server)),
    };
    let failing = view.running().filter(|&host| !is_served(host)).count();
    let tolerance = |cluster| Some(Quorum::of(view, cluster)?.spare().unwrap_or(0) as u64);
    Service {
        failing: Share::of(failing as u64, view.running().count() as u64),
        tolerance: view.fleet.clusters().filter_map(tolerance).min(),
        elections: view.past.elections,
    }
}

/// Whether the server leads, and a quorum would take a new entry from it without delay.
fn commits_at_once<P: Product>(world: &World<P>, host: HostId) -> bool {
    let view = View::of(world);
    let Some(agent) = view.model(host) else { return false };
    let Some(raft) = agent.raft().filter(|raft| raft.takes_proposals()) else { return false };
    let takes_entry = |&voter: &Server| {
        let peer = || view.raft(prompt_server(view, host, view.address_of(raft, voter))?);
        voter.id == raft.id()
            || raft.replicates_promptly(voter.id, world.sim.tick())
                && peer()
                    .is_some_and(|peer| peer.term <= raft.term() && peer.model.is_some_and(|peer| peer.trusts(raft)))
    };
    let configuration = raft.configuration();
    matches!(agent.route(view.hosts()), Some(Route::Here))
        && configuration.voters().filter(takes_entry).count() >= configuration.quorum()
}

/// The server that a client's write would go to. A server whose process is gone costs no time: its host says so at once.
fn next_server<P: Product>(view: View<P>, client: HostId) -> Option<HostId> {
    let is_empty = |holder: HostId| view.hosts()[holder].power == Power::Stopped || !view.fleet.is_server(holder);
    let refuses = |holder| is_empty(holder) && view.network().answers(client, holder, Protocol::Tcp, P::PORT);
    let chosen = view.model(client)?.servers_to_try().find(|&ip| !view.hosts().holder(ip).is_some_and(refuses))?;
    prompt_server(view, client, chosen)
}

fn prompt_server<P: Product>(view: View<P>, from: HostId, ip: Ip) -> Option<HostId> {
    view.server_at(from, ip).filter(|&server| view.network().added_round_trip(from, server, P::PORT) <= PROMPT)
}
