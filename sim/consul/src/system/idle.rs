//! The claim that nothing will change until the next reap. Each part shows that every periodic loop either finds
//! nothing to do, or fails as it did last time. Any doubt withdraws the claim, which costs only time.

use crate::agent::Raft;
use std::collections::BTreeMap;

use churnsim_engine::{Digest, Duration, HostId, Ip, Protocol, Time};

use super::view::View;
use crate::agent::{Agent, Server};
use churnsim_hashicorp::memberlist::State;

use crate::wire::GOSSIP_PORT;
use churnsim_hashicorp::serf::Status;

/// An idle leader sends at least this often.
const LONGEST_SILENCE: Duration = Duration::millis(100);

/// Stands for the set of members that an agent sees alive.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Pool {
    fingerprint: u64,
    size: usize,
}

pub fn claim(view: View) -> Option<Time> {
    let latency = view.sim.network().worst_latency()?;
    let is_calm = |agent: &Agent| {
        // A relayed ping and a TCP handshake both take four trips.
        let is_prompt = latency * 4 < agent.serf.memberlist.probe_timeout() && latency * 4 < Duration::millis(200);
        is_prompt && agent.is_at_rest() && !agent.has_request_in_hand()
    };
    let is_idle = view.running().all(|(_, agent)| is_calm(agent))
        && view.all_running_servers().all(|(host, agent, _)| is_server_idle(view, host, agent, latency))
        && !view.sim.has_late_data()
        && is_gossip_idle(view)
        && view.running().all(|(host, agent)| is_sync_idle(view, host, agent));
    let reaps = view.running().flat_map(|(_, agent)| agent.serf.roster.departed().map(|(_, due)| due));
    is_idle.then(|| reaps.min().unwrap_or(Time::NEVER))
}

fn is_gossip_idle(view: View) -> bool {
    let mut pools = vec![Pool::default(); view.sim.hosts().count()];
    let (mut sharers, mut statuses) = (BTreeMap::new(), BTreeMap::new());
    let gossiping = || view.running().filter(|(_, agent)| !agent.serf.is_shut_down());
    for (host, agent) in gossiping() {
        let Some(pool) = pool_of(view, host, agent) else { return false };
        pools[host.index()] = pool;
        *sharers.entry(pool).or_insert(0) += 1;
        // Push/pull would turn one agent's failed into another's left.
        let mut departed = agent.serf.roster.departed().map(|(member, _)| member);
        if departed.any(|member| *statuses.entry((pool, member.node.name)).or_insert(member.status) != member.status) {
            return false;
        }
    }
    // A reconnect is a rare draw, but one that would merge two pools must not be skipped.
    let would_merge = |host: HostId, agent: &Agent, ip: Ip| {
        view.sim.answerer(host, ip.port(GOSSIP_PORT), Protocol::Tcp).is_some_and(|(other, stranger)| {
            pools[other.index()] != pools[host.index()]
                && stranger.serf.memberlist.config().key == agent.serf.memberlist.config().key
                && stranger.me.meta.datacenter == agent.me.meta.datacenter
        })
    };
    sharers.iter().all(|(pool, count)| pool.size == *count)
        && !view.running().any(|(_, agent)| agent.is_joining() && agent.config.retry_max > 0)
        && gossiping().all(|(host, agent)| {
            let failed = agent.serf.roster.departed().filter(|(member, _)| member.status == Status::Failed);
            let names = agent.config.retry_join.iter().filter(|_| agent.is_joining());
            let listed = names.flat_map(|name| view.sim.dns().resolve(view.sim.hosts(), name));
            !failed.map(|(member, _)| member.node.ip).chain(listed).any(|ip| would_merge(host, agent, ip))
        })
}

/// The agent's pool, if each member that it lists is just as listed and answers its probes.
fn pool_of(view: View, host: HostId, agent: &Agent) -> Option<Pool> {
    let (list, mut pool) = (&agent.serf.memberlist, Pool::default());
    for entry in list.entries().filter(|entry| entry.state != State::Left || agent.rules.memberlist.forget_left) {
        let answerer = |protocol| view.sim.answerer(host, entry.node.ip.port(GOSSIP_PORT), protocol);
        let (member_host, member) = match entry.node.name == agent.me.name {
            true => (host, agent),
            false => answerer(Protocol::Udp)
                .or_else(|| answerer(Protocol::Tcp).filter(|_| agent.rules.memberlist.tcp_fallback))?,
        };
        let own = member.serf.memberlist.own_entry()?;
        let is_current = entry.state == State::Alive
            && (entry.node.name, entry.node.encoding, entry.incarnation)
                == (own.node.name, own.node.encoding, own.incarnation)
            && member.serf.memberlist.config().key == list.config().key
            && agent.serf.roster.member(entry.node.name)?.status == Status::Alive;
        is_current.then_some(())?;
        let mark = Digest::default().with(member_host.index() as u64).with(1).with(2).value();
        pool = Pool { fingerprint: pool.fingerprint.wrapping_add(mark), size: pool.size + 1 };
    }
    Some(pool)
}

fn is_server_idle(view: View, host: HostId, agent: &Agent, latency: Duration) -> bool {
    let Some(server) = agent.server.as_deref() else { return true };
    let raft = &server.raft;
    match raft.leader() {
        _ if raft.is_leader() => is_leader_idle(view, host, agent, server, latency),
        // The leader's own check covers the rest.
        Some(ip) => view.sim.hosts().holder(ip).and_then(|leader| view.leading(leader)).is_some_and(|leader| {
            let is_us = |peer: &Raft| std::ptr::eq(peer, raft);
            leader.raft.followers().any(|(seat, _)| view.peer_of(leader.host, leader.raft, seat).is_some_and(is_us))
        }),
        None => !raft.could_win(|seat| view.peer_of(host, raft, seat)),
    }
}

fn is_leader_idle(view: View, host: HostId, agent: &Agent, server: &Server, latency: Duration) -> bool {
    let (raft, roster) = (&server.raft, &agent.serf.roster);
    let known = crate::agent::SerfServers(roster, &agent.rules);
    let is_steady = |(seat, is_caught_up)| {
        let peer = view.peer_of(host, raft, seat);
        let follows = |peer: &Raft| {
            let has_applied = peer.is_committed_through(raft);
            is_caught_up && peer.leader() == Some(agent.me.ip) && peer.term() == raft.term() && has_applied
        };
        if !peer.is_none_or(follows) {
            return false;
        }
        if !(agent.rules.autopilot.autopilot && agent.rules.raft.raft_ids) {
            return true;
        }
        let mut members = server.autopilot.candidates(&known, seat.id);
        let (member, rival) = (members.next(), members.next());
        let is_healthy = peer.is_some() && member.is_some_and(|member| server.autopilot.is_alive(member));
        let is_asked_elsewhere = member.is_some_and(|member| member.ip != raft.address_of(seat));
        let is_judged_rightly = is_healthy == server.autopilot.healthy_since(seat.id).is_some();
        rival.is_none() && !is_asked_elsewhere && is_judged_rightly && (seat.is_voter || !is_healthy)
    };
    let is_prompt = raft.state().autopilot.is_none_or(|config| {
        let is_sampled =
            !agent.rules.raft.raft_ids || server.autopilot.sampled() == raft.configuration().servers().len();
        is_sampled && LONGEST_SILENCE + latency * 2 <= config.last_contact_threshold && config.max_trailing_logs >= 2
    });
    // A sample that spans the election can find the new leader itself behind. The next one mends that.
    let judges_itself_rightly = !(agent.rules.autopilot.autopilot && agent.rules.raft.raft_ids)
        || server.autopilot.healthy_since(raft.id()).is_some()
        || !server.autopilot.candidates(&known, raft.id()).any(|member| server.autopilot.is_alive(member));
    is_prompt
        && judges_itself_rightly
        && view.leading(host).is_some()
        && raft.followers().all(is_steady)
        && !server.autopilot.may_remove_dead_servers(raft, &known)
        && !server.has_reconciling_to_do(roster)
}

/// Whether anti-entropy has nothing to write to any leader that the agent can reach.
fn is_sync_idle(view: View, host: HostId, agent: &Agent) -> bool {
    let own_path = agent.server.is_some().then(|| view.write_path(host));
    let paths = agent.servers.all().iter().map(|server| view.write_via(host, server.ip)).chain(own_path);
    // A client that is on a bad server now will rotate to a good one, so its present state must not be frozen.
    let is_on_its_way = || view.write_path(host).is_err();
    let store = |leader| view.sim.running(leader).and_then(Agent::raft).map(Raft::state);
    paths.flatten().filter_map(store).all(|store| !agent.sync_would_change(store) && !is_on_its_way())
}
