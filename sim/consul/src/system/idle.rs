//! The claim that nothing will change until the next reap. Each part shows that every periodic loop either finds
//! nothing to do, or fails as it did last time. Any doubt withdraws the claim, which costs only time.

use std::collections::BTreeMap;

use churnsim_engine::{Digest, Duration, HostId, Ip, Protocol, Sim, Time};
use churnsim_hashicorp::cluster::{Agent as _, RaftStatus, idle};
use churnsim_hashicorp::memberlist::State;
use churnsim_hashicorp::serf::Status;

use super::View;
use crate::agent::{Agent, Raft, SerfServers};
use crate::wire::GOSSIP_PORT;

/// Stands for the set of members that an agent sees alive.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Pool {
    fingerprint: u64,
    size: usize,
}

pub fn claim(view: View) -> Option<Time> {
    let sim = view.simulation()?;
    let latency = sim.network().worst_latency()?;
    let is_calm = |agent: &Agent| {
        // A relayed ping and a TCP handshake both take four trips.
        let is_prompt = latency * 4 < agent.serf.memberlist.probe_timeout() && latency * 4 < Duration::millis(200);
        is_prompt && agent.is_at_rest() && !agent.has_request_in_hand()
    };
    let is_idle = view.models().all(|(_, agent)| is_calm(agent))
        && view.all_servers().all(|server| is_server_idle(view, server, latency))
        && !sim.has_late_data()
        && is_gossip_idle(view, sim)
        && view.models().all(|(host, agent)| is_sync_idle(view, host, agent));
    let reaps = view.models().flat_map(|(_, agent)| agent.serf.roster.departed().map(|(_, due)| due));
    is_idle.then(|| reaps.min().unwrap_or(Time::NEVER))
}

fn is_gossip_idle(view: View, sim: &Sim<Agent>) -> bool {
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
    let would_merge = |host: HostId, agent: &Agent, ip: Ip| {
        sim.answerer(host, ip.port(GOSSIP_PORT), Protocol::Tcp).is_some_and(|(other, stranger)| {
            pools[other.index()] != pools[host.index()]
                && stranger.serf.memberlist.config().key == agent.serf.memberlist.config().key
                && stranger.me.meta.datacenter == agent.me.meta.datacenter
        })
    };
    sharers.iter().all(|(pool, count)| pool.size == *count)
        && !view.models().any(|(_, agent)| agent.is_joining() && agent.config.retry_max > 0)
        && gossiping().all(|(host, agent)| {
            let failed = agent.serf.roster.departed().filter(|(member, _)| member.status == Status::Failed);
            let names = agent.config.node.retry_join.iter().filter(|_| agent.is_joining());
            let listed = names.flat_map(|name| sim.dns().resolve(sim.hosts(), name));
            !failed.map(|(member, _)| member.node.ip).chain(listed).any(|ip| would_merge(host, agent, ip))
        })
}

/// The agent's pool, if each member that it lists is just as listed and answers its probes.
fn pool_of(sim: &Sim<Agent>, host: HostId, agent: &Agent) -> Option<Pool> {
    let list = &agent.serf.memberlist;
    let mut pool = Pool::default();
    for entry in list.entries().filter(|entry| entry.state != State::Left || agent.rules.memberlist.forget_left) {
        let answerer = |protocol| sim.answerer(host, entry.node.ip.port(GOSSIP_PORT), protocol);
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

fn is_server_idle<'a>(view: View<'a>, status: RaftStatus<'a, Agent>, latency: Duration) -> bool {
    let Some(agent) = view.model(status.host).filter(|_| status.is_leader) else {
        return idle::is_follower_idle(view, status);
    };
    let roster = &agent.serf.roster;
    idle::is_leader_idle(view, status, &SerfServers(roster, &agent.rules), latency)
        && !agent.server.as_ref().is_some_and(|server| server.has_reconciling_to_do(roster))
}

/// Whether anti-entropy has nothing to write to any leader that the agent can reach.
fn is_sync_idle(view: View, host: HostId, agent: &Agent) -> bool {
    let own_path = agent.server.is_some().then(|| view.write_path(host));
    let paths = agent.servers.all().iter().map(|server| view.write_via(host, server.ip)).chain(own_path);
    // A client that is on a bad server now will rotate to a good one, so its present state must not be frozen.
    let is_on_its_way = || view.write_path(host).is_err();
    let store = |leader| view.model(leader).and_then(Agent::raft).map(Raft::state);
    paths.flatten().filter_map(store).all(|store| !agent.sync_would_change(store) && !is_on_its_way())
}
