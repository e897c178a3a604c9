//! The steps of a pass for one host.

use std::sync::Arc;

use churnsim_engine::{Duration, Time};

use super::claims::Data;
use super::installation::Status;
use super::io::Group::Core;
use super::pass::{Halt, Host, Pass, Phase, Place, Standing};
use super::release::Switch;
use super::stateful_set::Found;
use crate::branch::Branch;

const TOLERATED_DELAY: Duration = Duration::secs(10);

impl Pass {
    pub async fn reconcile_host(&self, place: Place<'_>) -> Result<(), Halt> {
        if self.is_cancelled() {
            return Ok(());
        }
        let outcome = self.take_through(place).await;
        // The client Service follows the first host.
        if place.host.id == self.layout[0][0][0].id && !self.spec.is_stopped {
            self.io.requests(Core, 3).await;
        }
        outcome
    }

    async fn take_through(&self, place: Place<'_>) -> Result<(), Halt> {
        let host = place.host;
        let must_restart = self.must_restart(host).await;
        if self.must_exclude(place, must_restart).await {
            self.exclude(host).await;
        }
        self.write_host_config(host).await;
        let data = self.reconcile_claims(host).await;
        if data == Data::Lost {
            self.policy.allows(place.cluster.tuning.on_data_loss)?;
        }
        self.write_service(host).await;
        self.spare_if_last(place, must_restart).await?;
        if must_restart {
            self.force_restart(place).await;
        }
        self.enter(Some(host.id), Phase::StatefulSet);
        self.reconcile_set(place, data).await?;
        self.reconcile_claims(host).await;
        let has_tables = self.record.borrow().with_tables.contains(&host.id);
        if !self.spec.is_stopped && (data == Data::Lost || !(has_tables || self.is_in_new_cluster(host))) {
            self.enter(Some(host.id), Phase::Migrate);
            self.migrate(place, data).await;
        }
        if host.standing.get() == Standing::Requested {
            host.standing.set(Standing::Created);
        }
        if !self.spec.is_stopped {
            self.include(place).await;
        }
        self.io.event().await;
        self.write_status(Status::InProgress).await;
        Ok(())
    }

    async fn must_exclude(&self, place: Place<'_>, must_restart: bool) -> bool {
        let is_due = must_restart || self.policy.has(Switch::ExcludeOnImageChange) && self.has_new_image(place.host);
        if !is_due || place.shard.len() == 1 || self.spec.is_stopped {
            return false;
        }
        !self.policy.has(Switch::SpareLastReplica)
            || self.is_healthy(place.host).await && self.has_healthy_peer(place).await
    }

    /// The host leaves the client Service. It stays in `remote_servers` just as it was.
    async fn exclude(&self, host: &Host) {
        self.io.reach(Branch::Excludes);
        self.enter(Some(host.id), Phase::Exclude);
        self.set_ready_mark(host, false).await;
        self.publish().await;
        self.wait_for_propagation().await;
        // No client's query runs for long, and an error reads as none.
        if !self.is_cancelled() {
            _ = self.io.sql(host.id, "count running queries", |_| Ok(())).await;
        }
    }

    /// By its pod alone. A terminating pod can still count.
    pub async fn is_healthy(&self, host: &Host) -> bool {
        let handle = Arc::clone(&host.spec.handle);
        self.spec.is_stopped
            || self.io.request(Core, 1, move |api| api.pod(&handle).is_some_and(|pod| pod.is_ready)).await
    }

    async fn has_healthy_peer(&self, place: Place<'_>) -> bool {
        for peer in place.shard.iter().filter(|peer| peer.id != place.host.id) {
            if self.is_healthy(peer).await {
                return true;
            }
        }
        place.shard.len() == 1
    }

    /// It does not wait for a peer. The pass goes on without this host, and ends as aborted.
    async fn spare_if_last(&self, place: Place<'_>, must_restart: bool) -> Result<(), Halt> {
        if !self.policy.has(Switch::SpareLastReplica) || self.spec.is_stopped {
            return Ok(());
        }
        let is_disrupted = must_restart || self.find_set(place.host, 1).await == Found::Different;
        if is_disrupted && self.is_healthy(place.host).await && !self.has_healthy_peer(place).await {
            self.io.reach(Branch::SparesLastReplica);
            self.io.warn(place.host.id, || {
                "Deferring host StatefulSet reconcile: shard has no other healthy replica".to_owned()
            });
            return Err(Halt::Deferred);
        }
        Ok(())
    }

    async fn include(&self, place: Place<'_>) {
        let host = place.host;
        let config = &self.policy.config;
        self.enter(Some(host.id), Phase::Include);
        self.publish().await;
        self.wait_for_propagation().await;
        let is_new = host.standing.get() == Standing::Created || !self.record.borrow().caught_up.contains(&host.id);
        if host.id != place.shards[0][0].id
            && place.shard.len() > 1
            && (config.waits_for_all_replicas || (config.waits_for_new_replicas && is_new))
        {
            self.poll_until(Time::NEVER, async || self.has_caught_up(host).await).await;
            self.record.borrow_mut().caught_up.insert(host.id);
        }
        self.set_ready_mark(host, true).await;
        self.io.event().await;
    }

    /// An error reads as no delay.
    async fn has_caught_up(&self, host: &Host) -> bool {
        let delay = self.io.sql(host.id, "read replication delay", |server| server.view().replication_delay()).await;
        let is_behind = delay.is_ok_and(|delay| delay > TOLERATED_DELAY);
        if is_behind {
            self.io.reach(Branch::WaitsForReplication);
        }
        !is_behind
    }
}
