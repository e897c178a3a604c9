//! `retry_join`. It runs only from the start until its first success, and resolves the names afresh each time.
//!
//! Follows Consul 1.7.3 `agent/retry_join.go`, and Nomad 1.11.3 `command/agent/retry_join.go`.

use churnsim_engine::Context;

use super::{Application, Branch, Core, Line, Timer};
use crate::memberlist::JoinError;
use crate::serf::Joiner;

impl<A: Application> Core<A> {
    /// Whether `retry_join` is still trying.
    pub fn is_joining(&self) -> bool {
        self.failed_joins.is_some()
    }

    pub(super) fn retry_join(&mut self, cx: &mut Context<A>) {
        if self.failed_joins.is_none() || self.leave.is_some() {
            return;
        }
        say!(cx, Line::RetryJoining(&self.config.retry_join));
        let mut addresses = Vec::new();
        for name in &self.config.retry_join {
            let mut resolved = cx.resolve(name);
            cx.rng().shuffle(&mut resolved);
            addresses.extend(resolved);
        }
        self.serf.join(cx, Joiner::Retry, addresses);
    }

    pub(super) fn on_retry_join_ended(&mut self, cx: &mut Context<A>, result: Result<u32, JoinError>) {
        let wait = self.config.retry_interval;
        self.failed_joins = self.failed_joins.filter(|_| result.is_err()).map(|failures| failures + 1);
        match result {
            Ok(count) => say!(cx, Line::RetryJoined(count)),
            Err(_) if self.config.retry_max > 0 && self.failed_joins > Some(self.config.retry_max) => {
                say!(cx, Line::RetryJoinGivesUp);
                self.shut_down(cx);
            }
            Err(error) => {
                cx.reach(Branch::RetriesJoin);
                say!(cx, Line::RetryJoinFails { wait, error: &error });
                cx.set_timer(wait, Timer::RetryJoin);
            }
        }
    }
}
