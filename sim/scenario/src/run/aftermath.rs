//! The search for latent damage after the last step.

use churnsim_engine::Duration;

use super::stage::Stage;
use crate::plan::SETTLES;
use crate::{Cue, Driver, System};

const SETTLE_TIMEOUT: Duration = Duration::mins(15);

impl<'a, S: System, D: Driver<S>> Stage<'a, S, D> {
    pub async fn aftermath(&'a self) {
        let cue = self.cue("aftermath");
        let last_heal = self.timed_faults.borrow().iter().map(|(end, _)| *end).max();
        if let Some(last_heal) = last_heal {
            cue.sleep_until(last_heal).await;
        }
        cue.world().end_loss();
        self.settle_and_follow_up(&cue).await;
        let long_timers_end = cue.world().long_timers_end();
        if let Some(end) = long_timers_end {
            cue.remark(|| format!("aftermath: wait {} for the long timers", end - self.now()));
            cue.sleep_until(end).await;
            self.settle_and_follow_up(&cue).await;
        }
    }

    async fn settle_and_follow_up(&self, cue: &Cue<'a, S, D>) {
        cue.remark(|| "aftermath: wait until settled".into());
        if cue.within(SETTLE_TIMEOUT, self.until_settled(Duration::ZERO)).await.is_err() {
            self.violate(SETTLES, None, format!("the system was still changing after a wait of {SETTLE_TIMEOUT}"));
        }
        D::follow_up(cue).await;
    }
}
