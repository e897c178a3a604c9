//! Autopilot: promotes non-voters that have been healthy for a while, and removes dead servers.
//!
//! Follows raft-autopilot v0.1.6 `run.go` and `reconcile.go`. Without the rule `autopilot_library`, it follows the
//! forerunner in Consul 1.7.3 `agent/consul/autopilot/autopilot.go`.

mod cleanup;
mod delegate;
mod health;
mod matching;

use churnsim_engine::{Alarm, Context, Duration, Tick, log};

pub use self::delegate::{Application, Config, Delegate, Fetch, KnownServer, KnownServers, NodeStatus, Report};
pub use self::health::Round;
use self::health::{Sample, ServerHealth};
pub use self::matching::{Matching, Refusal};
use crate::raft::{Change, Raft, Server, Wording};

const INTERVAL: Duration = Duration::secs(10);
const HEALTH_INTERVAL: Duration = Duration::secs(2);

crate::switches! {
    autopilot "Autopilot removes dead servers",
    promote_at_once "Autopilot promotes every stable server, not only as many as make an odd number of voters",
    remove_failed_non_voters "Autopilot removes a failed non-voter however many servers are dead",
    min_quorum "`autopilot.min_quorum` exists",
    remove_any_minority "Autopilot removes up to (n - 1) / 2 of n voters, so one of three. Before, fewer than n / 2, rounded down",
    autopilot_library "Autopilot matches servers by ID, removes as many as is safe, and updates an address in place",
    counts_future_voters "A non-voter that awaits its promotion counts towards `min_quorum`, and towards the removals that are safe",
    autopilot_on_followers "Followers track server health too",
}

churnsim_engine::branches!(pub Branch {
    Promotes "autopilot promotes a non-voter",
    RemovesFailedServer "autopilot forces a failed server out",
    RemovesStaleServer "autopilot removes a peer that Serf does not know",
});

#[derive(Clone, Copy)]
pub enum Timer {
    Tick,
    Health,
    StatsOverdue(Round),
}

pub struct Autopilot {
    rules: Rules,
    /// What holds until the state machine has a config.
    initial_config: Config,
    next_tick: Alarm,
    next_sample: Alarm,
    started: Tick,
    is_leading: bool,
    /// The Raft changes that the loop is blocked on, and whether the clean-up of this tick is still to come.
    pending_changes: u32,
    is_cleanup_due: bool,
    health: Vec<ServerHealth>,
    sample: Option<Sample>,
    round: Round,
}

impl Autopilot {
    pub fn start(cx: &mut Context<impl Application>, rules: Rules, initial_config: Config) -> Self {
        let mut autopilot = Self {
            rules,
            initial_config,
            next_tick: Alarm::default(),
            next_sample: Alarm::default(),
            started: cx.tick(),
            is_leading: false,
            pending_changes: 0,
            is_cleanup_due: false,
            health: Vec::new(),
            sample: None,
            round: Round::default(),
        };
        if rules.autopilot_on_followers {
            autopilot.start_loops(cx);
        }
        autopilot
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn initial_config(&self) -> Config {
        self.initial_config
    }

    pub fn start_leading(&mut self, cx: &mut Context<impl Application>) {
        self.is_leading = self.rules.autopilot;
        if !self.rules.autopilot_on_followers {
            self.start_loops(cx);
        }
    }

    pub fn stop_leading(&mut self, cx: &mut Context<impl Application>) {
        self.is_leading = false;
        if !self.rules.autopilot_on_followers {
            cx.cancel(&mut self.next_tick);
            cx.cancel(&mut self.next_sample);
            self.health.clear();
            self.sample = None;
            cx.report(Report::Health.into());
        }
    }

    pub fn on_timer<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &mut Raft<A>,
        delegate: &mut impl Delegate<A>,
        timer: Timer,
    ) {
        match timer {
            Timer::Tick => {
                cx.set_alarm(&mut self.next_tick, self.started.until_next(INTERVAL, cx.tick()), timer.into());
                self.tick(cx, raft, delegate);
            }
            Timer::Health => {
                cx.set_alarm(&mut self.next_sample, self.started.until_next(HEALTH_INTERVAL, cx.tick()), timer.into());
                self.sample_health(cx, raft, delegate);
            }
            Timer::StatsOverdue(round) => self.finish_sample(cx, raft, round),
        }
    }

    /// Call this when a change for [`Application::WAITER`] has ended.
    pub fn on_change_done<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &mut Raft<A>,
        delegate: &mut impl Delegate<A>,
    ) {
        self.pending_changes = self.pending_changes.checked_sub(1).expect("each change ends once");
        self.clean_up_if_due(cx, raft, delegate);
    }

    /// Asked for after a server has been added.
    pub fn remove_dead_servers_now<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &mut Raft<A>,
        delegate: &mut impl Delegate<A>,
    ) {
        self.is_cleanup_due = true;
        self.clean_up_if_due(cx, raft, delegate);
    }

    fn start_loops(&mut self, cx: &mut Context<impl Application>) {
        self.started = cx.tick();
        if self.rules.autopilot {
            cx.set_alarm(&mut self.next_tick, INTERVAL, Timer::Tick.into());
            let first_sample = if self.rules.autopilot_library { Duration::ZERO } else { HEALTH_INTERVAL };
            cx.set_alarm(&mut self.next_sample, first_sample, Timer::Health.into());
        }
    }

    fn tick<A: Application>(&mut self, cx: &mut Context<A>, raft: &mut Raft<A>, delegate: &mut impl Delegate<A>) {
        let Some(config) = A::config(raft.state()).filter(|_| self.is_leading && self.pending_changes == 0) else {
            return;
        };
        // The library does not ask for a longer record than it can have kept.
        let is_young = self.rules.autopilot_library && cx.tick() - self.started < config.server_stabilization_time;
        let stable_for = if is_young { Duration::ZERO } else { config.server_stabilization_time };
        let is_stable =
            |server: &Server| self.stable_since(server.id).is_some_and(|since| cx.tick() - since >= stable_for);
        let servers = raft.configuration().servers().iter().copied();
        let mut promotions: Vec<Server> = servers.filter(|server| !server.is_voter).filter(is_stable).collect();
        let voters_after = raft.configuration().voters().count() + promotions.len();
        if !self.rules.promote_at_once && voters_after.is_multiple_of(2) {
            promotions.pop();
        }
        for server in promotions {
            let logger = A::AUTOPILOT_LOGGER;
            match A::WORDING {
                Wording::Old => log!(cx, Info, "{logger}: Promoting server to voter: server={}", logged(server)),
                Wording::Current => {
                    log!(cx, Info, "{logger}: Promoting server: id={} address={}", server.id, server.address)
                }
            }
            cx.reach(Branch::Promotes);
            self.make_change(cx, raft, Change::Add(Server { is_voter: true, ..server }));
        }
        self.remove_dead_servers_now(cx, raft, delegate);
    }

    fn clean_up_if_due<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &mut Raft<A>,
        delegate: &mut impl Delegate<A>,
    ) {
        if self.pending_changes == 0 && std::mem::take(&mut self.is_cleanup_due) && self.is_leading {
            self.remove_dead_servers(cx, raft, delegate);
        }
    }

    fn make_change<A: Application>(&mut self, cx: &mut Context<A>, raft: &mut Raft<A>, change: Change) {
        assert!(self.is_leading, "only the leader's autopilot changes the configuration");
        self.pending_changes += 1;
        raft.change(cx, change, A::WAITER);
    }
}

fn logged(Server { id, address, .. }: Server) -> String {
    format!("\"Server (ID: \"{id}\" Address: \"{address}\")\"")
}
