//! What follows the last step: the wait for open questions, and the search for latent damage.

use churnsim_engine::{Duration, Time};

use super::conditions::SETTLING_TIME;
use super::findings::Plain;
use super::stage::{PATIENCE, Stage};
use super::watch::Watch;
use crate::plan::{FOLLOW_UP, SETTLES};
use crate::{Cue, Driver, Entry, RunError, System};

const SETTLE_TIMEOUT: Duration = Duration::mins(15);

impl<'a, S: System, D: Driver<S>> Stage<'a, S, D> {
    pub fn aftermath(&'a self, watch: &mut Watch) -> Result<(), RunError> {
        let cue = self.cue("aftermath");
        let last_heal = self.timed_faults.borrow().iter().map(|(end, _)| *end).max();
        let last_heal = last_heal.max(self.driver.borrow().faults_end()).unwrap_or_default();
        self.drive(Some(watch), cue.sleep_until(last_heal))?;
        cue.world().end_loss();
        self.settle_and_follow_up(&cue, watch)?;
        let long_timers_end = cue.world().long_timers_end();
        if let Some(end) = long_timers_end {
            self.trace(|| Entry::Wait(format!("aftermath: wait {} for the long timers", end - self.now())));
            self.drive(Some(watch), cue.sleep_until(end))?;
            self.settle_and_follow_up(&cue, watch)?;
        }
        Ok(())
    }

    fn settle_and_follow_up(&self, cue: &Cue<'a, S, D>, watch: &mut Watch) -> Result<(), RunError> {
        self.trace(|| Entry::Wait("aftermath: wait until settled".into()));
        if self.drive(Some(watch), cue.within(SETTLE_TIMEOUT, self.until_settled(Duration::ZERO)))?.is_err() {
            self.violate(
                SETTLES,
                None,
                &Plain("restless", format!("the system was still changing after a wait of {SETTLE_TIMEOUT}")),
            );
        }
        // The checks could cure what is still within its window, and so hide it.
        self.close_windows(watch)?;
        watch.begin_probing(self);
        self.drive(Some(watch), D::follow_up(cue))?;
        watch.end_probing(self.now());
        self.judged.borrow_mut().extend([SETTLES, FOLLOW_UP]);
        Ok(())
    }

    /// Goes on until no clock of a `within` invariant is running, or stopped by a fault that will end. An outage is
    /// followed until it ends or the system has settled.
    pub fn close_windows(&self, watch: &mut Watch) -> Result<(), RunError> {
        let mut began = self.now();
        let mut give_up = None;
        loop {
            let next_heal = self.timed_faults.borrow().iter().map(|(end, _)| *end).min();
            let settled_at = (self.driver.borrow().last_change() + SETTLING_TIME).min(began + SETTLE_TIMEOUT);
            let is_metering = watch.is_metering();
            let outage_end = Some(settled_at).filter(|&settled_at| is_metering && self.now() < settled_at);
            let until = match (watch.last_deadline().max(outage_end), next_heal) {
                (None, Some(heal)) if watch.has_stopped_clock() || is_metering => heal,
                (None, _) => return Ok(()),
                (Some(deadline), _) if self.now() >= *give_up.get_or_insert(deadline + PATIENCE) => return Ok(()),
                (Some(deadline), _) => deadline.min(next_heal.unwrap_or(Time::NEVER)),
            };
            self.advance(until, Some(watch))?;
            if self.end_timed_faults() {
                began = self.now();
                give_up = None;
                watch.update(self);
            }
            self.take_error()?;
        }
    }
}
