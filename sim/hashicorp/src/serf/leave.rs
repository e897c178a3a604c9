//! Leaving, and forcing another member to leave. Both wait for their broadcasts.
//!
//! Follows `Leave` and `forceLeave` in Serf v0.9.2 `serf/serf.go`.

use churnsim_engine::{Context, Duration, Name, Tick, log};

use super::{Application, Branch, Broadcast, Event, Roster, Serf, Timer};
use crate::Ticket;
use crate::memberlist::Turn;

pub const BROADCAST_TIMEOUT: Duration = Duration::secs(5);

#[derive(Clone, Copy)]
enum Sent {
    OwnIntent,
    OwnDeath,
    Forced(Ticket),
}

/// A wait for a message to have had all its sends.
pub struct Wait {
    sent: Sent,
    /// `None` if there was nobody to tell.
    turn: Option<Turn>,
    deadline: Tick,
}

impl<A: Application> Roster<A> {
    fn intend_leave(&mut self, cx: &mut Context<A>, name: Name, prune: bool) -> Option<Turn> {
        let intent = Broadcast::Leave { name, time: self.clock, prune };
        self.apply(cx, intent);
        self.has_other_alive_member().then(|| self.queue(intent))
    }
}

impl<A: Application> Serf<A> {
    /// Gossips the intent, then our own death, and waits for both to spread. [`Event::Left`] follows.
    pub fn leave(&mut self, cx: &mut Context<A>) {
        if self.is_shut_down {
            return self.roster.events.push_back(Event::Left);
        }
        self.roster.is_leaving = true;
        self.roster.snapshot.leave();
        let turn = self.roster.intend_leave(cx, self.roster.me.name, false);
        self.wait(cx, Sent::OwnIntent, turn);
    }

    /// Gossips a leave intent for another member. For an operator, [`Event::ForcedLeave`] follows.
    pub fn force_leave(&mut self, cx: &mut Context<A>, name: Name, prune: bool, ticket: Option<Ticket>) {
        let turn = self.roster.intend_leave(cx, name, prune);
        if let Some(ticket) = ticket {
            self.wait(cx, Sent::Forced(ticket), turn);
        }
    }

    pub(super) fn check_waits(&mut self, cx: &mut Context<A>) {
        while let Some(index) = self.waits.iter().position(|wait| !self.is_sending(wait) || wait.deadline <= cx.tick())
        {
            let wait = self.waits.swap_remove(index);
            let is_late = self.is_sending(&wait);
            if is_late && !matches!(wait.sent, Sent::Forced(_)) {
                cx.reach(Branch::LeaveTimesOut);
                log!(cx, Warn, "{}timeout while waiting for graceful leave", self.roster.config.log_prefix);
            }
            match wait.sent {
                Sent::Forced(ticket) => self.roster.events.push_back(Event::ForcedLeave(ticket)),
                _ if is_late && !self.roster.rules.leave_despite_timeouts => self.roster.events.push_back(Event::Left),
                Sent::OwnIntent => {
                    let turn = self.memberlist.leave(cx, &mut self.roster);
                    self.wait(cx, Sent::OwnDeath, turn);
                }
                Sent::OwnDeath => cx.set_timer(self.roster.config.leave_propagate_delay, Timer::LeaveHasSpread.into()),
            }
        }
    }

    fn wait(&mut self, cx: &mut Context<A>, sent: Sent, turn: Option<Turn>) {
        self.waits.push(Wait { sent, turn, deadline: cx.tick() + BROADCAST_TIMEOUT });
        cx.set_timer(BROADCAST_TIMEOUT, Timer::BroadcastOverdue.into());
    }

    fn is_sending(&self, wait: &Wait) -> bool {
        wait.turn.is_some_and(|turn| match wait.sent {
            Sent::OwnDeath => self.memberlist.is_sending(turn),
            Sent::OwnIntent | Sent::Forced(_) => self.roster.intents.holds(turn),
        })
    }
}
