//! Autopilot's view of each server's health, sampled every two seconds.

use churnsim_engine::{Tick, log};

use super::{Autopilot, HEALTH_INTERVAL, Timer};
use crate::agent::rpc::{Purpose, Rpc};
use crate::agent::{Answer, Reply, Request, Server};
use crate::raft::{RaftId, Stats};
use crate::serf::{Member, Roster, Status};
use crate::wire::{Cx, Report};

#[derive(Clone, Copy)]
pub struct ServerHealth {
    id: RaftId,
    is_alive: bool,
    stats: Option<Stats>,
    healthy_since: Option<Tick>,
}

/// A round of asking the servers for their Raft statistics.
pub struct Sample {
    servers: Vec<ServerHealth>,
    unanswered: u32,
    leader: Option<RaftId>,
}

impl Autopilot {
    /// Whether every server was healthy at the last sample.
    pub fn is_healthy(&self) -> bool {
        !self.health.is_empty() && self.health.iter().all(|server| server.healthy_since.is_some())
    }

    pub fn healthy_since(&self, id: RaftId) -> Option<Tick> {
        self.health.iter().find(|server| server.id == id)?.healthy_since
    }

    /// How many servers the last sample covered.
    pub fn sampled(&self) -> usize {
        self.health.len()
    }

    /// The library counts a member that is leaving as alive.
    pub fn is_alive(&self, member: &Member) -> bool {
        member.status == Status::Alive || member.status == Status::Leaving && self.rules.autopilot_library
    }

    /// The members that can stand for that ID. The library does not skip left ones, so an old name can stand in for
    /// its live successor.
    pub fn members_with<'a>(&self, roster: &'a Roster, id: RaftId) -> impl Iterator<Item = &'a Member> + use<'a> {
        let counts_left = self.rules.autopilot_library;
        let servers = roster.servers().filter(move |member| RaftId::of(&member.peer, &roster.rules) == id);
        servers.filter(move |member| counts_left || member.status != Status::Left)
    }

    /// The member that Go's map order makes stand for that ID: the last one met.
    pub(super) fn member_for<'a>(&self, cx: &mut Cx, roster: &'a Roster, id: RaftId) -> Option<&'a Member> {
        let mut members = self.members_with(roster, id);
        match (members.next(), members.next()) {
            (only, None) => only,
            _ => roster.in_map_order(cx.rng(), self.members_with(roster, id)).pop(),
        }
    }
}

impl Server {
    pub(super) fn sample_health(&mut self, cx: &mut Cx, roster: &Roster, rpc: &mut Rpc) {
        let (autopilot, raft) = (&mut self.autopilot, &self.raft);
        if !autopilot.rules.raft_ids {
            return;
        }
        autopilot.rounds += 1;
        let (round, seats) = (autopilot.rounds, raft.configuration().seats());
        let leader = seats.iter().find(|seat| Some(seat.ip) == raft.leader()).map(|seat| seat.id);
        let mut sample = Sample { servers: Vec::with_capacity(seats.len()), unanswered: 0, leader };
        for seat in seats {
            let member = autopilot.member_for(cx, roster, seat.id).filter(|member| autopilot.is_alive(member));
            // The library keeps the last statistics of a server that does not answer.
            let last = autopilot.health.iter().find(|server| server.id == seat.id && autopilot.rules.autopilot_library);
            let mut stats = last.and_then(|server| server.stats);
            match member {
                Some(member) if member.peer.ip == roster.me.ip => stats = Some(raft.stats(cx.tick())),
                Some(member) if !rpc.is_fetching_stats(seat.id) => {
                    rpc.call(cx, member.peer.ip, Request::Stats, Purpose::Stats(round, seat.id));
                    sample.unanswered += 1;
                }
                _ => {}
            }
            sample.servers.push(ServerHealth { id: seat.id, is_alive: member.is_some(), stats, healthy_since: None });
        }
        let is_complete = sample.unanswered == 0;
        autopilot.sample = Some(sample);
        if is_complete {
            self.finish_sample(cx, round);
        } else {
            cx.set_timer(HEALTH_INTERVAL / 2, Timer::StatsOverdue(round).into());
        }
    }

    pub(in crate::agent) fn on_stats(&mut self, cx: &mut Cx, round: u32, id: RaftId, answer: Answer) {
        if let Err(error) = &answer {
            log!(cx, Warn, "agent: error getting server health from server: server={id} error=\"{error}\"");
        }
        let Some(sample) = self.autopilot.sample.as_mut().filter(|_| round == self.autopilot.rounds) else { return };
        if let (Ok(Reply::Stats(stats)), Some(server)) =
            (answer, sample.servers.iter_mut().find(|server| server.id == id))
        {
            server.stats = Some(stats);
        }
        sample.unanswered -= 1;
        if sample.unanswered == 0 {
            self.finish_sample(cx, round);
        }
    }

    pub(super) fn finish_sample(&mut self, cx: &mut Cx, round: u32) {
        let autopilot = &mut self.autopilot;
        let Some(Sample { mut servers, leader, .. }) = autopilot.sample.take_if(|_| round == autopilot.rounds) else {
            return;
        };
        let config = self.raft.store().autopilot.unwrap_or(autopilot.initial_config);
        let fetched = || servers.iter().find(|server| Some(server.id) == leader)?.stats;
        let leader = if self.raft.is_leader() { Some(self.raft.stats(cx.tick())) } else { fetched() };
        for server in &mut servers {
            let is_in_step = server.stats.zip(leader).is_some_and(|(stats, leader)| {
                stats.last_contact.is_some_and(|silence| silence <= config.last_contact_threshold)
                    && stats.last_term == leader.last_term
                    && stats.last_index.saturating_add(config.max_trailing_logs) >= leader.last_index
            });
            server.healthy_since =
                (server.is_alive && is_in_step).then(|| autopilot.healthy_since(server.id).unwrap_or(cx.tick()));
        }
        let verdict = |server: &ServerHealth| (server.id, server.healthy_since.is_some());
        if !servers.iter().map(verdict).eq(autopilot.health.iter().map(verdict)) {
            cx.report(Report::Health);
        }
        autopilot.health = servers;
    }
}
