//! The steps of a pass for one host.

use std::sync::Arc;

use churnsim_engine::{Duration, HostId};

use super::Phase;
use super::pass::{Abort, Host, Pass, Place, Standing};
use crate::branch::Branch;
use crate::input::HostConfig;
use crate::site::Site;
use crate::sql::Command;

const TOLERATED_DELAY: Duration = Duration::secs(10);

impl Pass {
    pub async fn reconcile_host(&self, place: Place<'_>) -> Result<(), Abort> {
        let host = place.host;
        let id = place.host.id;
        let must_restart = self.must_restart(host).await;
        if must_restart && place.shard.len() > 1 {
            // The host stays in `remote_servers`, with a low priority.
            self.reach(Branch::Excludes).await;
            self.enter(Some(id), Phase::Exclude).await;
            self.io.call(move |site| site.set_ready_label(id, false)).await;
            self.publish().await;
            self.wait_for_propagation().await;
        }
        let spec = Arc::clone(&host.spec);
        let lacks_claim = self
            .io
            .call(move |site| {
                let lacks_claim = spec.pod.has_claim && site.slot(id).volume.is_none();
                site.write_host_config(id, spec);
                lacks_claim
            })
            .await;
        self.note_config_map_update();
        let has_new_image = host.ancestor.as_ref().is_some_and(|before| before.pod.image != host.spec.pod.image);
        if must_restart && !(has_new_image && self.policy.behaviour.skip_restart_on_image_change) {
            self.enter(Some(id), Phase::Restart).await;
            if !self.restart_software(id).await {
                self.scale_down(id).await;
            }
        }
        self.enter(Some(id), Phase::StatefulSet).await;
        self.reconcile_set(place, lacks_claim).await?;
        let has_tables = self.io.call(move |site| site.installation().with_tables.contains(&id)).await;
        if !self.spec.is_stopped && (lacks_claim || !(has_tables || self.is_in_new_cluster(host))) {
            self.enter(Some(id), Phase::Migrate).await;
            if lacks_claim && place.cluster.tuning.drops_on_lost_volume {
                self.reach(Branch::FindsVolumeLost).await;
                self.drop_lost_replica(place).await;
            }
            self.migrate(place).await;
        }
        if host.standing.get() == Standing::Requested {
            host.standing.set(Standing::Created);
        }
        if !self.spec.is_stopped {
            self.include(place).await;
        }
        Ok(())
    }

    async fn must_restart(&self, host: &Host) -> bool {
        let (Some(ancestor), Some(before)) = (&self.ancestor, &host.ancestor) else { return false };
        if self.spec.is_stopped || ancestor.is_stopped {
            return false;
        }
        let version = before.pod.version;
        let differs = |old: &HostConfig, new: &HostConfig| {
            let mut changed = old
                .values
                .keys()
                .chain(new.values.keys())
                .filter(|path| old.values.get(*path) != new.values.get(*path));
            old.keeper != new.keeper || changed.any(|path| self.policy.config.needs_restart(path, version))
        };
        let id = host.id;
        let is_crash_looping = move |site: &mut Site| {
            site.server(id).is_none() && site.slot(id).pod.as_ref().is_some_and(|pod| pod.restarts > 1)
        };
        self.spec.is_rolling_update
            || differs(&ancestor.common, &self.spec.common)
            || differs(&before.config, &host.spec.config)
            || (host.spec.pod.version.is_none() && self.io.call(is_crash_looping).await)
    }

    /// `SYSTEM SHUTDOWN`. The pod, its address and its label stay.
    pub async fn restart_software(&self, id: HostId) -> bool {
        self.reach(Branch::RestartsSoftware).await;
        let restarts = move |site: &mut Site| site.slot(id).pod.as_ref().map(|pod| pod.restarts);
        let shut_down = self.io.call(move |site| {
            site.look().operator_connection(id)?;
            site.execute(id, &Command::Shutdown).map(|()| restarts(site))
        });
        let is_back = match shut_down.await {
            Ok(before) => {
                self.poll(move |site| restarts(site) != before).await
                    && self.poll(move |site| site.slot(id).pod.as_ref().is_some_and(|pod| pod.passes_probe)).await
            }
            Err(error) => {
                self.warn(id, error).await;
                false
            }
        };
        if !is_back {
            self.reach(Branch::FailsToRestart).await;
            self.warn(id, "Host software restart abort").await;
        }
        is_back
    }

    async fn include(&self, place: Place<'_>) {
        let id = place.host.id;
        let config = &self.policy.config;
        self.enter(Some(id), Phase::Include).await;
        self.publish().await;
        self.wait_for_propagation().await;
        let is_new = place.host.standing.get() == Standing::Created
            || !self.io.call(move |site| site.installation().caught_up.contains(&id)).await;
        if id != place.shards[0][0].id
            && place.shard.len() > 1
            && (config.waits_for_all_replicas || (config.waits_for_new_replicas && is_new))
        {
            // An error reads as no delay, and there is in effect no time-out.
            let is_behind = move |site: &mut Site| {
                let look = site.look();
                look.operator_connection(id)
                    .and_then(|_| look.replication_delay(id))
                    .is_ok_and(|delay| delay > TOLERATED_DELAY)
            };
            while self.io.call(is_behind).await {
                self.reach(Branch::WaitsForReplication).await;
                self.io.sleep(config.poll_interval).await;
            }
            self.io.call(move |site| site.installation().caught_up.insert(id)).await;
        }
        self.io.call(move |site| site.set_ready_label(id, true)).await;
    }
}
