//! Evaluates conditions, and waits for them.

use std::future::poll_fn;
use std::task::Poll;

use churnsim_engine::{Duration, Power, Time};

use super::stage::Stage;
use crate::plan::Condition;
use crate::{Driver, Findings, Picks, System};

/// How long nothing must change for a system to be settled.
pub(super) const SETTLING_TIME: Duration = Duration::mins(3);

impl<'a, S: System, D: Driver<S>> Stage<'a, S, D> {
    /// Whether the condition holds now. If mere time could change that, `recheck` is brought forward to when.
    pub fn holds(&self, condition: &Condition<S>, picks: &Picks, recheck: &mut Time) -> bool {
        let driver = self.driver.borrow();
        match condition {
            Condition::Settled => {
                let settled_at = driver.last_change() + SETTLING_TIME;
                if driver.now() < settled_at {
                    *recheck = settled_at.min(*recheck);
                }
                driver.now() >= settled_at
            }
            Condition::Running(nodes) => picks[*nodes].iter().all(|&host| driver.hosts()[host].power == Power::Running),
            Condition::Logged(nodes, pattern) => picks[*nodes].iter().any(|&host| driver.has_logged(*pattern, host)),
            Condition::Invariant(index) => {
                let mut findings = Findings::default();
                driver.inspect(*index, &mut findings);
                *recheck = findings.recheck.min(*recheck);
                findings.subjects.is_empty()
            }
            Condition::All(parts) => parts.iter().all(|part| self.holds(part, picks, recheck)),
            Condition::Any(parts) => parts.iter().any(|part| self.holds(part, picks, recheck)),
            Condition::Not(inner) => !self.holds(inner, picks, recheck),
            Condition::Expr(index) => {
                let result = self.plan.exprs.holds(*index, &*driver, picks, &mut self.memo.borrow_mut());
                result.unwrap_or_else(|error| {
                    self.abort(error);
                    true
                })
            }
            Condition::System(own) => driver.holds(own, picks),
            Condition::Platform(own) => own.holds(driver.as_world().expect("only a world has a platform"), picks),
        }
    }

    /// Waits until the condition has held for `stretch` without a break.
    pub async fn until_holds(&self, condition: &Condition<S>, picks: &Picks, stretch: Duration) {
        let mut since = None;
        poll_fn(|_| {
            let mut recheck = Time::NEVER;
            since = self.holds(condition, picks, &mut recheck).then(|| since.unwrap_or(self.now()));
            self.wake_at(recheck);
            if since.is_some_and(|since| self.has_come(since + stretch)) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Waits until the system has been settled for `stretch`. Asking for both times at once lets one skip cover both.
    pub async fn until_settled(&self, stretch: Duration) {
        let settled_at = || self.driver.borrow().last_change() + SETTLING_TIME + stretch;
        poll_fn(|_| if self.has_come(settled_at()) { Poll::Ready(()) } else { Poll::Pending }).await;
    }
}
