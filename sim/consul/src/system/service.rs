//! How well the clusters serve at this instant, from which a run's impact is measured.

use churnsim_engine::{Duration, HostId, Ip, Power, Protocol, Share};
use churnsim_scenario::{Findings, Service, Subject};

use super::World;
use super::quorum::Quorum;
use super::view::View;
use crate::agent::{Agent, Route};
use crate::wire::RPC_PORT;
use churnsim_hashicorp::raft::Server as Seat;

/// A request that faults slow by more than this counts as held.
const PROMPT: Duration = Duration::secs(1);

pub fn measure(world: &World, findings: &mut Findings) -> Service {
    let view = View::of(world);
    let leaders = view.all_running_servers().filter(|&(host, agent, _)| commits_at_once(view, host, agent));
    let mut serving: Vec<HostId> = leaders.map(|(host, ..)| host).collect();
    for cluster in
        view.fleet.clusters().filter(|&cluster| serving.iter().all(|&host| view.fleet[host].cluster != cluster))
    {
        findings.fail(Subject::SYSTEM, || view.why_leaderless(cluster));
        findings.because(|| view.leaderless_grounds(cluster));
    }
    let leader_count = serving.len();
    for (host, agent, _) in view.all_running_servers() {
        if let Some(Route::Leader(ip)) = agent.route()
            && prompt_server(view, host, ip).is_some_and(|next| serving[..leader_count].contains(&next))
        {
            serving.push(host);
        }
    }
    let is_served = |&(host, agent): &(HostId, &Agent)| match agent.server {
        Some(_) => serving.contains(&host),
        None => next_server(view, host, agent).is_some_and(|server| serving.contains(&server)),
    };
    let failing = view.running().filter(|node| !is_served(node)).count();
    let tolerance = |cluster| Some(Quorum::of(view, cluster)?.spare().unwrap_or(0) as u64);
    Service {
        failing: Share::of(failing as u64, view.running().count() as u64),
        tolerance: view.fleet.clusters().filter_map(tolerance).min(),
        elections: view.history.elections,
    }
}

/// Whether the server leads, and a quorum would take a new entry from it without delay.
fn commits_at_once(view: View, host: HostId, agent: &Agent) -> bool {
    let Some(raft) = agent.raft().filter(|raft| raft.takes_proposals()) else { return false };
    let takes_entry = |seat: &Seat| {
        let peer = || view.sim.running(prompt_server(view, host, raft.address_of(*seat))?)?.raft();
        seat.id == raft.id()
            || raft.replicates_promptly(seat.id, view.sim.tick())
                && peer().is_some_and(|peer| peer.term() <= raft.term())
    };
    let configuration = raft.configuration();
    matches!(agent.route(), Some(Route::Here))
        && configuration.voters().filter(takes_entry).count() >= configuration.quorum()
}

/// The server that a client's write would go to. A server whose process is gone costs no time: its host says so at once.
fn next_server(view: View, host: HostId, client: &Agent) -> Option<HostId> {
    let hosts = view.sim.hosts();
    let refuses = |ip: Ip| {
        let is_empty = |holder: HostId| hosts[holder].power == Power::Stopped || !view.fleet.is_server(holder);
        hosts
            .holder(ip)
            .is_some_and(|holder| is_empty(holder) && view.sim.network().answers(host, holder, Protocol::Tcp, RPC_PORT))
    };
    let chosen = client.servers.within_one_retry().iter().find(|server| !refuses(server.ip))?;
    prompt_server(view, host, chosen.ip)
}

fn prompt_server(view: View, from: HostId, ip: Ip) -> Option<HostId> {
    let (server, _) = view.server_at(from, ip)?;
    (view.sim.network().added_round_trip(from, server, RPC_PORT) <= PROMPT).then_some(server)
}
