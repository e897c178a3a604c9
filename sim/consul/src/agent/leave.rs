//! Leaving the cluster, and shutting down.
//!
//! Follows `Leave` in Consul 1.7.3 `agent/consul/server.go`, and the signals of `command/agent/agent.go`.

use churnsim_engine::{Duration, Tick, log};

use super::{Agent, Timer, Waiter};
use crate::wire::Cx;
use churnsim_hashicorp::cluster::{Agent as _, Report};
use churnsim_hashicorp::raft::{self, Change};

/// The WAN pool is not modelled, but a server waits for its broadcasts there: two rounds of its slower gossip each.
const WAN_GOSSIP_INTERVAL: Duration = Duration::millis(500);
const WAN_PROPAGATION: Duration = Duration::secs(3);
const REMOVAL_GRACE: Duration = Duration::secs(5);
const REMOVAL_POLL: Duration = Duration::millis(50);
/// After SIGTERM the agent exits by then, whether or not it has left.
const GRACEFUL_TIMEOUT: Duration = Duration::secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Transferring,
    RemovingSelf,
    LeavingWan,
    LeavingLan,
    Draining,
    AwaitingRemoval { until: Tick },
}

pub struct Leave {
    stage: Stage,
    /// A server that still led when it began to leave does not wait to be removed.
    was_leader: bool,
}

impl Agent {
    /// Whether the server has left, and refuses requests.
    pub(super) fn is_draining(&self) -> bool {
        let is_late = |leave: &Leave| matches!(leave.stage, Stage::Draining | Stage::AwaitingRemoval { .. });
        self.rules.leave_drain && self.leave.as_ref().is_some_and(is_late)
    }

    pub(super) fn on_sigterm(&mut self, cx: &mut Cx) {
        log!(cx, Info, "agent: Caught: signal=terminated");
        if self.config.leave_on_terminate.unwrap_or(self.server.is_none() && self.rules.client_leaves_on_term) {
            log!(cx, Info, "agent: Gracefully shutting down agent...");
            cx.set_timer(GRACEFUL_TIMEOUT, Timer::Exit.into());
            self.begin_leaving(cx);
        } else {
            log!(cx, Info, "agent: Graceful shutdown disabled. Exiting");
            self.shut_down(cx);
        }
    }

    pub(super) fn begin_leaving(&mut self, cx: &mut Cx) {
        if self.leave.is_some() {
            return;
        }
        cx.report(Report::Local);
        let Some(raft) = self.server.as_mut().map(|server| &mut server.raft) else {
            log!(cx, Info, "agent.client: client starting leave");
            self.leave = Some(Leave { stage: Stage::LeavingLan, was_leader: false });
            return self.serf.leave(cx);
        };
        log!(cx, Info, "agent.server: server starting leave");
        let was_leader = raft.is_leader();
        let stage = if self.rules.transfer_on_leave { Stage::Transferring } else { Stage::RemovingSelf };
        self.leave = Some(Leave { stage, was_leader });
        match stage {
            _ if !was_leader || raft.configuration().voters().count() < 2 => self.leave_wan(cx),
            Stage::Transferring => raft.transfer(cx, None, Waiter::Leave),
            _ => raft.change(cx, Change::Remove(raft.id()), Waiter::Leave),
        }
    }

    pub(super) fn on_leadership_given_up(&mut self, cx: &mut Cx, result: Result<(), raft::Error>) {
        let (Some(leave), Some(server)) = (&mut self.leave, &mut self.server) else { return };
        match (leave.stage, result) {
            (Stage::Transferring, Ok(())) => leave.was_leader = false,
            (Stage::Transferring, Err(_)) => {
                leave.stage = Stage::RemovingSelf;
                return server.raft.change(cx, Change::Remove(server.raft.id()), Waiter::Leave);
            }
            (_, Ok(())) => {}
            (_, Err(error)) => {
                log!(cx, Error, "agent.server: failed to remove ourself as raft peer: error=\"{error}\"")
            }
        }
        self.leave_wan(cx);
    }

    /// How long one message takes to have its sends in the WAN pool.
    pub(super) fn wan_broadcast(&self, cx: &mut Cx) -> Duration {
        // Servers find each other on the WAN by themselves from the release that brought autopilot.
        let has_company =
            self.rules.autopilot.autopilot && self.raft().is_some_and(|raft| raft.lookup.servers().len() > 1);
        match self.config.has_wan_pool && has_company {
            true => WAN_GOSSIP_INTERVAL + cx.rng().up_to(WAN_GOSSIP_INTERVAL),
            false => Duration::ZERO,
        }
    }

    fn leave_wan(&mut self, cx: &mut Cx) {
        let mut wait = self.wan_broadcast(cx) + self.wan_broadcast(cx);
        if self.config.has_wan_pool && self.rules.leave_propagation {
            wait += WAN_PROPAGATION;
        }
        self.wait_in(cx, Stage::LeavingWan, wait);
    }

    /// The wait of the present stage is over.
    pub(super) fn go_on_leaving(&mut self, cx: &mut Cx) {
        let Some(leave) = &mut self.leave else { return };
        let is_peer = self.server.as_ref().is_some_and(|server| {
            server.raft.configuration().servers().iter().any(|server| server.address.ip == self.me.ip)
        });
        match leave.stage {
            Stage::LeavingWan => {
                leave.stage = Stage::LeavingLan;
                self.serf.leave(cx);
            }
            Stage::LeavingLan if self.server.is_some() => {
                let drain = if self.rules.leave_drain { self.config.leave_drain_time } else { Duration::ZERO };
                log!(cx, Info, "agent.server: Waiting to drain RPC traffic: drain_time={drain}");
                cx.report(Report::Local);
                self.wait_in(cx, Stage::Draining, drain);
            }
            Stage::Draining if !leave.was_leader => {
                self.wait_in(cx, Stage::AwaitingRemoval { until: cx.tick() + REMOVAL_GRACE }, REMOVAL_POLL);
            }
            stage @ Stage::AwaitingRemoval { until } if is_peer && cx.tick() < until => {
                self.wait_in(cx, stage, REMOVAL_POLL)
            }
            _ => {
                if !self.rules.raft.logged_configuration {
                    self.with_server(|server, _| server.raft.forget_peers());
                }
                self.shut_down(cx);
            }
        }
    }

    fn wait_in(&mut self, cx: &mut Cx, stage: Stage, wait: Duration) {
        if let Some(leave) = &mut self.leave {
            leave.stage = stage;
            cx.set_timer(wait, Timer::Leave.into());
        }
    }

    pub(super) fn shut_down(&mut self, cx: &mut Cx) {
        self.serf.roster.snapshot.flush();
        log!(cx, Info, "agent: shutdown complete");
        cx.exit();
    }
}
