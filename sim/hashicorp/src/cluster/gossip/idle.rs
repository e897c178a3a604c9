//! The claim that nothing will change until the next reap. Each part shows that every periodic loop either finds
//! nothing to do, or fails as it did last time. Any doubt withdraws the claim, which costs only time.

use std::collections::BTreeMap;

use super::GossipProduct;
use crate::agent::Server;
use crate::autopilot::KnownServers;
use crate::cluster::View;
use crate::cluster::{RaftStatus, idle};
use crate::memberlist::State;
use crate::serf::Status;
use churnsim_engine::{Digest, Duration, HostId, Ip, Protocol, Sim, Time};

/// Stands for the set of members that an agent sees alive.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Pool {
    fingerprint: u64,
    size: usize,
}

pub fn claim<P: GossipProduct>(view: View<P>) -> Option<Time> {
    let sim = view.simulation()?;
    let latency = sim.network().worst_latency()?;
    let is_calm = |agent: &P| {
        // A relayed ping and a TCP handshake both take four trips.
        let is_prompt = latency * 4 < agent.serf.memberlist.probe_timeout() && latency * 4 < Duration::millis(200);
        is_prompt && agent.is_at_rest() && !agent.has_request_in_hand()
    };
    let is_idle = view.models().all(|(_, agent)| is_calm(agent))
        && view.all_servers().all(|server| is_server_idle(view, server, latency))
        && !sim.has_late_data()
        && is_gossip_idle(view, sim)
        && view.models().all(|(host, agent)| P::is_own_work_idle(view, host, agent));
    let reaps = view.models().flat_map(|(_, agent)| agent.serf.roster.departed().map(|(_, due)| due));
    is_idle.then(|| reaps.min().unwrap_or(Time::NEVER))
}

fn is_gossip_idle<P: GossipProduct>(view: View<P>, sim: &Sim<P>) -> bool {
    let mut pools = vec![Pool::default(); sim.hosts().count()];
    let mut sharers = BTreeMap::new();
    let mut statuses = BTreeMap::new();
    let gossiping = || view.models().filter(|(_, agent)| !agent.serf.is_shut_down());
    for (host, agent) in gossiping() {
        let Some(pool) = pool_of(sim, host, agent) else { return false };
        pools[host.index()] = pool;
        *sharers.entry(pool).or_insert(0) += 1;
        // Push/pull would turn one agent's failed into another's left.
        let mut departed = agent.serf.roster.departed().map(|(member, _)| member);
        if departed.any(|member| *statuses.entry((pool, member.node.name)).or_insert(member.status) != member.status) {
            return false;
        }
    }
    // A reconnect is a rare draw, but one that would merge two pools must not be skipped.
    let would_merge = |host: HostId, agent: &P, ip: Ip| {
        sim.answerer(host, ip.port(P::GOSSIP_PORT), Protocol::Tcp).is_some_and(|(other, stranger)| {
            pools[other.index()] != pools[host.index()]
                && stranger.serf.memberlist.understands(&agent.serf.memberlist)
                && (P::QUALIFIES_NAMES || stranger.me.meta.datacenter == agent.me.meta.datacenter)
        })
    };
    sharers.iter().all(|(pool, count)| pool.size == *count)
        && !view.models().any(|(_, agent)| agent.is_joining() && agent.config.retry_max > 0)
        && gossiping().all(|(host, agent)| {
            let failed = agent.serf.roster.departed().filter(|(member, _)| member.status == Status::Failed);
            let names = agent.config.retry_join.iter().filter(|_| agent.is_joining());
            let listed = names.flat_map(|name| sim.dns().resolve(sim.hosts(), name));
            !failed.map(|(member, _)| member.node.ip).chain(listed).any(|ip| would_merge(host, agent, ip))
        })
}

/// The agent's pool, if each member that it lists is just as listed and answers its probes.
fn pool_of<P: GossipProduct>(sim: &Sim<P>, host: HostId, agent: &P) -> Option<Pool> {
    let list = &agent.serf.memberlist;
    let mut pool = Pool::default();
    for entry in list.entries().filter(|entry| entry.state != State::Left || agent.config.memberlist_rules.forget_left)
    {
        let answerer = |protocol| sim.answerer(host, entry.node.ip.port(P::GOSSIP_PORT), protocol);
        let (member_host, member) = match entry.node.name == agent.me.name {
            true => (host, agent),
            false => answerer(Protocol::Udp)
                .or_else(|| answerer(Protocol::Tcp).filter(|_| agent.config.memberlist_rules.tcp_fallback))?,
        };
        let own = member.serf.memberlist.own_entry()?;
        let is_current = entry.state == State::Alive
            && (entry.node.name, entry.node.encoding, entry.incarnation)
                == (own.node.name, own.node.encoding, own.incarnation)
            && member.serf.memberlist.understands(list)
            && list.understands(&member.serf.memberlist)
            && agent.serf.roster.member(entry.node.name)?.status == Status::Alive;
        is_current.then_some(())?;
        let mark = Digest::default().with(member_host.index() as u64).with(1).with(2).value();
        pool = Pool { fingerprint: pool.fingerprint.wrapping_add(mark), size: pool.size + 1 };
    }
    Some(pool)
}

fn is_server_idle<'a, P: GossipProduct>(view: View<'a, P>, status: RaftStatus<'a, P>, latency: Duration) -> bool {
    let Some(agent) = view.model(status.host).filter(|_| status.is_leader) else {
        return idle::is_follower_idle(view, status);
    };
    agent.server.as_ref().is_some_and(|server| {
        idle::is_replication_idle(view, status)
            && is_autopilot_idle(view, status, server, &server.known_servers(&agent.serf), latency)
            && !server.has_reconciling_to_do(&agent.serf.roster)
    })
}

/// Whether the next samples will find what the last one did, and lead to no promotion or removal.
fn is_autopilot_idle<'a, P: GossipProduct>(
    view: View<'a, P>,
    leader: RaftStatus<'a, P>,
    Server { raft, autopilot, .. }: &Server<P>,
    known: &impl KnownServers,
    latency: Duration,
) -> bool {
    let is_sampling = autopilot.is_sampling(raft);
    let is_steady = |(server, _): (crate::raft::Server, bool)| {
        let mut candidates = autopilot.candidates(known, server.id);
        let member = candidates.next();
        let is_healthy =
            view.peer_of(leader, server).is_some() && member.is_some_and(|member| autopilot.is_alive(member));
        let is_asked_elsewhere = member.is_some_and(|member| member.ip != view.address_of(raft, server));
        let is_judged_rightly = is_healthy == autopilot.healthy_since(server.id).is_some();
        candidates.next().is_none() && !is_asked_elsewhere && is_judged_rightly && (server.is_voter || !is_healthy)
    };
    let is_prompt = P::config(raft.state()).is_none_or(|config| {
        let is_sampled = !raft.rules().raft_ids || autopilot.sampled() == raft.configuration().servers().len();
        let silence = raft.longest_silence() + latency * 2;
        is_sampled && silence <= config.last_contact_threshold && config.max_trailing_logs >= 2
    });
    // A sample that spans the election can find the new leader itself behind. The next one mends that.
    let judges_itself_rightly = autopilot.healthy_since(raft.id()).is_some()
        || !autopilot.candidates(known, raft.id()).any(|member| autopilot.is_alive(member));
    is_prompt
        && (!is_sampling || judges_itself_rightly && raft.followers().all(is_steady))
        && !autopilot.may_remove_dead_servers(raft, known)
}
