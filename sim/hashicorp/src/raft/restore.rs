//! Snapshots that an operator saves and restores.
//!
//! Follows `takeSnapshot` in raft v1.7.3 `snapshot.go`, and `restoreUserSnapshot` in `raft.go`.

use std::rc::Rc;

use churnsim_engine::{Context, Fact, Key, fact};

use super::log::{Entry, Mark, Payload};
use super::{Application, Branch, Error, Event, Raft, Report, Snapshot, StateMachine};
use crate::cause_keys::{CATALOG, LEADER};

impl<A: Application> Raft<A> {
    /// What it has applied.
    pub fn snapshot(&self) -> Snapshot<A::StateMachine> {
        Snapshot {
            index: self.commit,
            term: self.applied().0,
            configuration: self.committed.clone(),
            history: self.history,
            state: self.state.clone(),
        }
    }

    /// Replaces the state, and keeps the present configuration and term. The hole that this leaves in the log makes
    /// the followers take the snapshot too.
    pub fn restore(&mut self, cx: &mut Context<A>, saved: &Snapshot<A::StateMachine>, waiter: A::Waiter) {
        if self.admit(waiter).is_none() {
            return;
        }
        if self.latest.index > self.commit {
            let error = Error::ChangeUnderWay { entry: self.latest.index, applied: self.commit };
            return self.events.push_back(Event::Done(waiter, Err(error)));
        }
        self.abort_proposals();
        self.state.restore(Some(&saved.state));
        let index = self.stable.log.last_index().max(saved.index) + 1;
        let term = self.stable.term;
        let stand_in = Entry::<A::StateMachine> { term, mark: Mark::at(cx.now()), payload: Payload::Noop };
        self.history = stand_in.extend(self.history);
        self.stable.log.install(Rc::new(Snapshot { index, term, ..self.snapshot() }));
        self.commit = index;
        raft_log!(cx, Info, "restored user snapshot: index={index}");
        cx.reach(Branch::Restores);
        let fact =
            || Fact::notable("replaces its state by the saved snapshot").reads([Key::last_step(), Key::own(LEADER)]);
        fact!(cx, fact().writes([Key::shared(CATALOG)]));
        cx.report(Report::Restored.into());
        self.propose(cx, None, waiter);
    }
}
