//! Autopilot's view of each server's health, sampled every two seconds.
//!
//! Follows raft-autopilot v0.1.6 `state.go`, and `isHealthy` in `types.go`.

use churnsim_engine::{Context, Rng, Tick};

use super::{
    Application, Autopilot, Delegate, Fetch, HEALTH_INTERVAL, KnownServer, KnownServers, NodeStatus, Report, Timer,
};
use crate::raft::{Raft, ServerId, Stats};

/// The number of a sample.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Round(u32);

#[derive(Clone, Copy)]
pub struct ServerHealth {
    id: ServerId,
    is_alive: bool,
    stats: Option<Stats>,
    healthy_since: Option<Tick>,
    first_seen: Tick,
}

/// A round of asking the servers for their Raft statistics.
pub struct Sample {
    servers: Vec<ServerHealth>,
    unanswered: u32,
    leader: Option<ServerId>,
}

impl Autopilot {
    /// Whether every server was healthy at the last sample.
    pub fn is_healthy(&self) -> bool {
        !self.health.is_empty() && self.health.iter().all(|server| server.healthy_since.is_some())
    }

    pub fn healthy_since(&self, id: ServerId) -> Option<Tick> {
        self.health.iter().find(|server| server.id == id)?.healthy_since
    }

    /// Since when a server that is healthy now counts as stable. The library means to start that clock again when the
    /// server's health changes, but compares the new health with itself.
    pub(super) fn stable_since(&self, id: ServerId) -> Option<Tick> {
        let server = self.health.iter().find(|server| server.id == id)?;
        server.healthy_since.map(|since| if self.rules.autopilot_library { server.first_seen } else { since })
    }

    /// Whether its release and Raft's protocol let it judge servers at all.
    pub fn is_sampling(&self, raft: &Raft<impl Application>) -> bool {
        self.rules.autopilot && raft.rules().raft_ids
    }

    /// How many servers the last sample covered.
    pub fn sampled(&self) -> usize {
        self.health.len()
    }

    /// The library counts a server that is leaving as alive.
    pub fn is_alive(&self, server: KnownServer) -> bool {
        server.status == NodeStatus::Alive || server.status == NodeStatus::Leaving && self.rules.autopilot_library
    }

    /// The servers that can stand for that ID. The library does not skip left ones, so an old name can stand in for
    /// its live successor.
    pub fn candidates(&self, known: &impl KnownServers, id: ServerId) -> impl Iterator<Item = KnownServer> {
        let counts_left = self.rules.autopilot_library;
        known.all().filter(move |server| server.id == id && (counts_left || server.status != NodeStatus::Left))
    }

    /// The server that stands for that ID this time: the last one listed.
    pub(super) fn server_for(&self, rng: &mut Rng, known: &impl KnownServers, id: ServerId) -> Option<KnownServer> {
        let mut candidates = self.candidates(known, id);
        let first = candidates.next();
        if candidates.next().is_none() {
            return first;
        }
        let mut rivals: Vec<KnownServer> = self.candidates(known, id).collect();
        known.arrange(rng, &mut rivals);
        rivals.pop()
    }

    pub(super) fn sample_health<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &Raft<A>,
        delegate: &mut impl Delegate<A>,
    ) {
        if !self.is_sampling(raft) {
            return;
        }
        self.round.0 += 1;
        let servers = raft.configuration().servers();
        let leader = servers.iter().find(|server| Some(server.address.ip) == raft.leader()).map(|server| server.id);
        let mut sample = Sample { servers: Vec::with_capacity(servers.len()), unanswered: 0, leader };
        for id in servers.iter().map(|server| server.id) {
            let alive = self.server_for(cx.rng(), &delegate.known_servers(), id).filter(|&known| self.is_alive(known));
            // The library keeps the last statistics of a server that does not answer.
            let last = self.health.iter().find(|server| server.id == id && self.rules.autopilot_library);
            let mut stats = last.and_then(|server| server.stats);
            match alive.map(|known| delegate.fetch_stats(cx, known, self.round)) {
                Some(Fetch::Own) => stats = Some(raft.stats(cx.tick())),
                Some(Fetch::Known(known)) => stats = Some(known),
                Some(Fetch::Asked) => sample.unanswered += 1,
                Some(Fetch::Busy) | None => {}
            }
            let first_seen = last.map_or(cx.tick(), |server| server.first_seen);
            sample.servers.push(ServerHealth { id, is_alive: alive.is_some(), stats, healthy_since: None, first_seen });
        }
        let is_complete = sample.unanswered == 0;
        self.sample = Some(sample);
        if is_complete {
            self.finish_sample(cx, raft, self.round);
        } else {
            cx.set_timer(HEALTH_INTERVAL / 2, Timer::StatsOverdue(self.round).into());
        }
    }

    /// Takes a server's statistics, or with `None` the news that it gave none.
    pub fn on_stats<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &Raft<A>,
        round: Round,
        id: ServerId,
        stats: Option<Stats>,
    ) {
        let Some(sample) = self.sample.as_mut().filter(|_| round == self.round) else { return };
        let server = sample.servers.iter_mut().find(|server| server.id == id).expect("only a sampled server is asked");
        server.stats = stats.or(server.stats);
        sample.unanswered -= 1;
        if sample.unanswered == 0 {
            self.finish_sample(cx, raft, round);
        }
    }

    pub(super) fn finish_sample<A: Application>(&mut self, cx: &mut Context<A>, raft: &Raft<A>, round: Round) {
        let Some(Sample { mut servers, leader, .. }) = self.sample.take_if(|_| round == self.round) else { return };
        let config = A::config(raft.state()).unwrap_or(self.initial_config);
        let fetched = || servers.iter().find(|server| Some(server.id) == leader)?.stats;
        let leader = if raft.is_leader() { Some(raft.stats(cx.tick())) } else { fetched() };
        for server in &mut servers {
            let is_in_step = server.stats.zip(leader).is_some_and(|(stats, leader)| {
                stats.last_contact.is_some_and(|silence| silence <= config.last_contact_threshold)
                    && stats.last_term == leader.last_term
                    && stats.last_index.saturating_add(config.max_trailing_logs) >= leader.last_index
            });
            server.healthy_since =
                (server.is_alive && is_in_step).then(|| self.healthy_since(server.id).unwrap_or(cx.tick()));
        }
        let verdict = |server: &ServerHealth| (server.id, server.healthy_since.is_some());
        if !servers.iter().map(verdict).eq(self.health.iter().map(verdict)) {
            cx.report(Report::Health.into());
        }
        self.health = servers;
    }
}
