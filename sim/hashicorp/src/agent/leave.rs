//! Leaving the cluster, and shutting down.
//!
//! Follows `Leave` in Consul 1.7.3 `agent/consul/server.go` and Nomad 1.11.3 `nomad/server.go`, and their signal handlers.

use churnsim_engine::{Context, Duration, Tick};

use super::{Application, Core, Line, Timer, Waiter};
use crate::operator::Report;
use crate::raft::{self, Change};

const REMOVAL_GRACE: Duration = Duration::secs(5);
const REMOVAL_POLL: Duration = Duration::millis(50);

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

impl<A: Application> Core<A> {
    /// Whether the server has left, and refuses requests.
    pub(super) fn is_draining(&self) -> bool {
        let is_late = |leave: &Leave| matches!(leave.stage, Stage::Draining | Stage::AwaitingRemoval { .. });
        self.config.rules.leave_drain && self.leave.as_ref().is_some_and(is_late)
    }

    pub fn on_sigterm(&mut self, cx: &mut Context<A>) {
        say!(cx, Line::Terminated { leaves: self.config.leaves_on_sigterm });
        if self.config.leaves_on_sigterm { self.leave_in_time(cx) } else { self.shut_down(cx) }
    }

    /// Leaves as it does on a signal.
    pub fn leave_in_time(&mut self, cx: &mut Context<A>) {
        cx.set_timer(self.config.graceful_timeout, Timer::Exit);
        self.begin_leaving(cx);
    }

    pub fn begin_leaving(&mut self, cx: &mut Context<A>) {
        if self.leave.is_some() {
            return;
        }
        cx.report(Report::Local);
        say!(cx, Line::Leaves { is_server: self.server.is_some() });
        let Some(raft) = self.server.as_mut().map(|server| &mut server.raft) else {
            self.leave = Some(Leave { stage: Stage::LeavingLan, was_leader: false });
            return self.serf.leave(cx);
        };
        let was_leader = raft.is_leader();
        let stage = if self.config.rules.transfer_on_leave { Stage::Transferring } else { Stage::RemovingSelf };
        self.leave = Some(Leave { stage, was_leader });
        match stage {
            _ if !was_leader || raft.configuration().voters().count() < 2 => self.leave_wan(cx),
            Stage::Transferring => raft.transfer(cx, None, Waiter::Leave),
            _ => raft.change(cx, Change::Remove(raft.id()), Waiter::Leave),
        }
    }

    pub(super) fn on_leadership_given_up(&mut self, cx: &mut Context<A>, result: Result<(), raft::Error>) {
        let (Some(leave), Some(server)) = (&mut self.leave, &mut self.server) else { return };
        match (leave.stage, result) {
            (Stage::Transferring, Ok(())) => leave.was_leader = false,
            (Stage::Transferring, Err(_)) => {
                leave.stage = Stage::RemovingSelf;
                return server.raft.change(cx, Change::Remove(server.raft.id()), Waiter::Leave);
            }
            (_, Ok(())) => {}
            (_, Err(error)) => say!(cx, Line::CannotRemoveItself(&error)),
        }
        self.leave_wan(cx);
    }

    /// It waits for its intent and then its death to have their sends.
    fn leave_wan(&mut self, cx: &mut Context<A>) {
        let wait = A::wan_broadcast(self, cx) + A::wan_broadcast(self, cx) + self.config.wan_propagation;
        self.wait_in(cx, Stage::LeavingWan, wait);
    }

    /// The wait of the present stage is over.
    pub(super) fn go_on_leaving(&mut self, cx: &mut Context<A>) {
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
                let drain = if self.config.rules.leave_drain { self.config.leave_drain_time } else { Duration::ZERO };
                say!(cx, Line::Drains(drain));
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
                if !self.config.raft_rules.logged_configuration {
                    self.with_server(|server, _| server.raft.forget_peers());
                }
                self.shut_down(cx);
            }
        }
    }

    fn wait_in(&mut self, cx: &mut Context<A>, stage: Stage, wait: Duration) {
        if let Some(leave) = &mut self.leave {
            leave.stage = stage;
            cx.set_timer(wait, Timer::Leave);
        }
    }

    pub(super) fn shut_down(&mut self, cx: &mut Context<A>) {
        self.serf.roster.snapshot.flush();
        say!(cx, Line::Exits);
        cx.exit();
    }
}
