//! What the script of one step can do: reach the system, wait, and draw.
//!
//! Scripts are futures without wakers. The stage polls them all whenever the system has changed or the earliest time
//! that one of them asked for has come.

use std::cell::{RefCell, RefMut};
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use churnsim_engine::{Duration, DurationRange, HostId, Rng, Time};

use super::findings::{Plain, caller_kind};
use super::stage::Stage;
use crate::plan::FOLLOW_UP;
use crate::{Breach, Done, Driver, Entry, Failure, Picks, RunError, System, World};

/// A step's access to the run.
pub struct Cue<'a, S: System, D: Driver<S> = World<S>> {
    pub(super) stage: &'a Stage<'a, S, D>,
    /// The step's hosts and durations.
    pub picks: Picks,
    pub(super) rng: RefCell<Rng>,
}

impl<S: System, D: Driver<S>> Cue<'_, S, D> {
    /// The running system. Drop it before the next `await`.
    pub fn world(&self) -> RefMut<'_, D> {
        self.stage.driver.borrow_mut()
    }

    /// The step's own random stream.
    pub fn rng(&self) -> RefMut<'_, Rng> {
        self.rng.borrow_mut()
    }

    /// The present time.
    pub fn now(&self) -> Time {
        self.stage.now()
    }

    /// Lets that much time pass.
    pub async fn sleep(&self, duration: Duration) {
        self.sleep_until(self.now() + duration).await;
    }

    /// Lets a drawn time pass.
    pub async fn sleep_within(&self, range: DurationRange) {
        let duration = self.rng().within(range);
        self.sleep(duration).await;
    }

    /// Lets time pass until that instant.
    pub async fn sleep_until(&self, time: Time) {
        poll_fn(|_| if self.stage.has_come(time) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Waits until the system has settled, and then for a drawn part of its period, so that what follows does not
    /// always meet the periodic timers in the same phase.
    pub async fn settle(&self) {
        let phase = self.rng().up_to(S::MONITORING.period());
        self.stage.until_settled(phase).await;
    }

    /// Waits until `look` finds something. It looks at once, and again after every change.
    pub async fn wait_for<T>(&self, mut look: impl FnMut(&mut D) -> Option<T>) -> T {
        poll_fn(|_| look(&mut self.world()).map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Waits until `holds` is true.
    pub async fn until(&self, mut holds: impl FnMut(&D) -> bool) {
        self.wait_for(|world| holds(world).then_some(())).await;
    }

    /// Runs a script, and drops it if it takes longer than `limit`.
    pub async fn within<T>(&self, limit: Duration, script: impl Future<Output = T>) -> Done<T> {
        let deadline = self.now() + limit;
        let mut script = pin!(script);
        poll_fn(|context| match script.as_mut().poll(context) {
            Poll::Pending if self.stage.has_come(deadline) => Poll::Ready(Err(Failure::TimedOut(limit))),
            progress => progress.map(Ok),
        })
        .await
    }

    /// Runs a script on every host at once. Hosts for which it is needless are passed over, unless that is all.
    pub async fn on_each<F: Future<Output = Done>>(&self, hosts: &[HostId], script: impl Fn(HostId) -> F) -> Done {
        let results = try_all(hosts.iter().map(|&host| script(host)).map(|script| async {
            match script.await {
                Err(needless @ Failure::Needless(_)) => Ok(Err(needless)),
                result => result.map(Ok),
            }
        }));
        let results = results.await?;
        if results.contains(&Ok(())) { Ok(()) } else { results.into_iter().collect() }
    }

    /// Adds a line to the story of a replay.
    pub fn remark(&self, text: impl FnOnce() -> String) {
        self.stage.trace(|| Entry::Remark(text()));
    }

    /// Records that one of the aftermath's checks has failed.
    pub fn report_follow_up(&self, node: Option<HostId>, breach: &dyn Breach) {
        self.stage.violate(FOLLOW_UP, node, breach);
        self.stage.has_found_damage.set(true);
    }

    /// The same, with just a reason. All failures from one call are of one kind.
    #[track_caller]
    pub fn fail_follow_up(&self, node: Option<HostId>, detail: String) {
        self.report_follow_up(node, &Plain(&caller_kind(), detail));
    }

    /// Ends the run with the outcome `error`.
    pub async fn abort<T>(&self, error: RunError) -> T {
        self.stage.abort(error);
        std::future::pending().await
    }
}

/// Runs scripts at once, until all have succeeded or one has failed.
pub async fn try_all<T, E>(scripts: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>) -> Result<Vec<T>, E> {
    let mut pending: Vec<_> = scripts.into_iter().map(Box::pin).enumerate().collect();
    let mut results: Vec<Option<T>> = pending.iter().map(|_| None).collect();
    poll_fn(|context| {
        let mut failure = None;
        pending.retain_mut(|(index, script)| {
            let Poll::Ready(result) = script.as_mut().poll(context) else { return true };
            match result {
                Ok(value) => results[*index] = Some(value),
                Err(error) => failure = failure.take().or(Some(error)),
            }
            false
        });
        match failure {
            Some(error) => Poll::Ready(Err(error)),
            None if pending.is_empty() => Poll::Ready(Ok(results.drain(..).flatten().collect())),
            None => Poll::Pending,
        }
    })
    .await
}
