//! Autopilot: promotes non-voters that have been healthy for a while, and removes dead servers.

mod cleanup;
mod health;

use churnsim_engine::{Duration, Tick, log};

use self::health::{Sample, ServerHealth};
use super::{Agent, Server, Waiter};
use crate::branch::Branch;
use crate::config::AutopilotConfig;
use crate::raft::{Change, Seat};
use crate::release::Behaviour;
use crate::serf::Serf;
use crate::wire::{self, Cx, RPC_PORT, Report};

const INTERVAL: Duration = Duration::secs(10);
const HEALTH_INTERVAL: Duration = Duration::secs(2);

/// Each carries the number of the stint or round that set it.
#[derive(Clone, Copy)]
pub enum Timer {
    Tick(u32),
    Health(u32),
    StatsOverdue(u32),
}

impl From<Timer> for wire::Timer {
    fn from(timer: Timer) -> Self {
        super::Timer::Autopilot(timer).into()
    }
}

pub struct Autopilot {
    rules: Behaviour,
    initial_config: AutopilotConfig,
    /// Counts the times that the loops have been stopped.
    stint: u32,
    started: Tick,
    is_leading: bool,
    /// The Raft changes that the loop is blocked on, and whether the clean-up of this tick is still to come.
    pending_changes: u32,
    is_cleanup_due: bool,
    health: Vec<ServerHealth>,
    sample: Option<Sample>,
    rounds: u32,
}

impl Autopilot {
    pub(super) fn start(cx: &mut Cx, rules: Behaviour, initial_config: AutopilotConfig) -> Self {
        let mut autopilot = Self {
            rules,
            initial_config,
            stint: 0,
            started: cx.tick(),
            is_leading: false,
            pending_changes: 0,
            is_cleanup_due: false,
            health: Vec::new(),
            sample: None,
            rounds: 0,
        };
        if rules.autopilot_on_followers {
            autopilot.start_loops(cx);
        }
        autopilot
    }

    pub(super) fn initial_config(&self) -> AutopilotConfig {
        self.initial_config
    }

    pub(super) fn start_leading(&mut self, cx: &mut Cx) {
        self.is_leading = self.rules.autopilot;
        if !self.rules.autopilot_on_followers {
            self.start_loops(cx);
        }
    }

    pub(super) fn stop_leading(&mut self, cx: &mut Cx) {
        self.is_leading = false;
        if !self.rules.autopilot_on_followers {
            (self.stint, self.health, self.sample) = (self.stint + 1, Vec::new(), None);
            cx.report(Report::Health);
        }
    }

    fn start_loops(&mut self, cx: &mut Cx) {
        self.started = cx.tick();
        if self.rules.autopilot {
            cx.set_timer(INTERVAL, Timer::Tick(self.stint).into());
            let first_sample = if self.rules.autopilot_library { Duration::ZERO } else { HEALTH_INTERVAL };
            cx.set_timer(first_sample, Timer::Health(self.stint).into());
        }
    }
}

impl Agent {
    pub(super) fn on_autopilot_timer(&mut self, cx: &mut Cx, timer: Timer) {
        let Some(server) = &mut self.server else { return };
        let (stint, started) = (server.autopilot.stint, server.autopilot.started);
        match timer {
            Timer::Tick(set_in) if set_in == stint => {
                cx.set_timer(started.until_next(INTERVAL, cx.tick()), timer.into());
                server.on_autopilot_tick(cx, &mut self.serf);
            }
            Timer::Health(set_in) if set_in == stint => {
                cx.set_timer(started.until_next(HEALTH_INTERVAL, cx.tick()), timer.into());
                server.sample_health(cx, &self.serf.roster, &mut self.rpc);
            }
            Timer::StatsOverdue(round) => server.finish_sample(cx, round),
            _ => {}
        }
    }
}

impl Server {
    fn on_autopilot_tick(&mut self, cx: &mut Cx, serf: &mut Serf) {
        let autopilot = &self.autopilot;
        let Some(config) =
            self.raft.store().autopilot.filter(|_| autopilot.is_leading && autopilot.pending_changes == 0)
        else {
            return;
        };
        // The library does not ask for a longer record than it can have kept.
        let is_young =
            autopilot.rules.autopilot_library && cx.tick() - autopilot.started <= config.server_stabilization_time;
        let stable_for = if is_young { Duration::ZERO } else { config.server_stabilization_time };
        let seats = self.raft.configuration().seats().iter().copied();
        let is_stable =
            |seat: &Seat| autopilot.healthy_since(seat.id).is_some_and(|since| cx.tick() - since >= stable_for);
        let mut promotions: Vec<Seat> = seats.filter(|seat| !seat.is_voter).filter(is_stable).collect();
        let voters_after = self.raft.configuration().voters().count() + promotions.len();
        if !autopilot.rules.promote_at_once && voters_after.is_multiple_of(2) {
            promotions.pop();
        }
        self.autopilot.is_cleanup_due = true;
        for seat in promotions {
            let (id, address) = (seat.id, seat.ip.port(RPC_PORT));
            let what = "agent.server.autopilot: Promoting server to voter";
            log!(cx, Info, "{what}: server=\"Server (ID: \"{id}\" Address: \"{address}\")\"");
            cx.reach(Branch::Promotes);
            self.make_change(cx, Change::Add(Seat { is_voter: true, ..seat }));
        }
        self.clean_up_if_due(cx, serf);
    }

    pub(super) fn on_autopilot_change(&mut self, cx: &mut Cx, serf: &mut Serf) {
        self.autopilot.pending_changes -= 1;
        self.clean_up_if_due(cx, serf);
    }

    /// Asked for after a server has been added.
    pub(super) fn remove_dead_servers_now(&mut self, cx: &mut Cx, serf: &mut Serf) {
        self.autopilot.is_cleanup_due = true;
        self.clean_up_if_due(cx, serf);
    }

    fn clean_up_if_due(&mut self, cx: &mut Cx, serf: &mut Serf) {
        let autopilot = &mut self.autopilot;
        if autopilot.pending_changes == 0 && std::mem::take(&mut autopilot.is_cleanup_due) && autopilot.is_leading {
            self.remove_dead_servers(cx, serf);
        }
    }

    fn make_change(&mut self, cx: &mut Cx, change: Change) {
        self.autopilot.pending_changes += 1;
        self.raft.change(cx, change, Waiter::Autopilot);
    }
}
