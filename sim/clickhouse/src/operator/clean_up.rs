//! Removes hosts, and their replicas from Keeper. Nothing is drained or flushed first.

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key, fact};

use super::Phase;
use super::pass::{Pass, Place};
use crate::branch::Branch;
use crate::facts;
use crate::server::Outcome;
use crate::site::Site;
use crate::sql::Command;

const SLEEP_AFTER_PURGE: Duration = Duration::secs(60);

impl Site<'_> {
    /// Deletes the host's objects, and its claim unless that is retained. Returns whether it had a StatefulSet.
    fn purge(&mut self, host: HostId) -> bool {
        let slot = self.slot(host);
        let config = slot.config.take();
        let had_set = slot.set.is_some();
        if had_set {
            self.sim.reach(Branch::Purges);
            self.delete_set(host);
        }
        if config.is_some_and(|spec| !spec.pod.retains_claim) {
            self.delete_claim(host);
        }
        let installation = self.installation();
        installation.with_tables.remove(&host);
        installation.caught_up.remove(&host);
        had_set
    }

    fn operator_drops_replica(&mut self, via: HostId, name: &Arc<str>) -> Outcome {
        let outcome = self
            .look()
            .operator_connection(via)
            .map(drop)
            .and_then(|()| self.execute(via, &Command::DropReplica(Arc::clone(name))));
        self.sim.reach(if outcome.is_ok() { Branch::DropsReplica } else { Branch::FailsToDropReplica });
        if let Err(error) = &outcome {
            let text = || format!("fails to drop the replica: {error}");
            fact!(
                self.sim.log_of(via),
                Fact::notable(text()).writes([Key::shared(facts::DROP)]).reads([Key::shared(facts::PASS)])
            );
        }
        outcome
    }
}

impl Pass {
    pub async fn clean_up(&self) {
        let wanted: BTreeSet<HostId> = self.places().map(|place| place.host.id).collect();
        let purged = self.io.call(move |site| {
            site.sim.hosts().ids().filter(|host| !wanted.contains(host) && site.purge(*host)).count()
        });
        if purged.await > 0 {
            self.io.sleep(SLEEP_AFTER_PURGE).await;
        }
    }

    /// One attempt, on the shard's first host. So a shard or cluster that goes as a whole stays in Keeper.
    pub async fn drop_removed_replicas(&self) {
        let wanted: BTreeSet<&str> = self.spec.hosts().map(|host| &*host.handle).collect();
        let removed = self
            .ancestor
            .iter()
            .flat_map(|spec| spec.hosts())
            .filter(|host| !wanted.contains(&*host.handle) && !host.pod.retains_claim);
        for gone in removed {
            let first = self
                .places()
                .find(|place| place.host.spec.cluster == gone.cluster && place.host.spec.shard == gone.shard);
            let Some(via) = first.filter(|place| place.cluster.tuning.drops_on_delete).map(|place| place.host.id)
            else {
                continue;
            };
            let name = Arc::clone(&gone.service);
            let drop = move |site: &mut Site| site.operator_drops_replica(via, &name);
            if let Err(error) = self.io.call(drop.clone()).await {
                self.warn(via, format!("FAILED to drop replica {}: {error}", gone.service)).await;
                if self.policy.behaviour.retry_drop {
                    self.poll(move |site| drop(site).is_ok()).await;
                }
            }
        }
    }

    pub async fn drop_lost_replica(&self, place: Place<'_>) {
        let Some(via) = place.shard.iter().map(|host| host.id).find(|&other| other != place.host.id) else { return };
        let name = Arc::clone(&place.host.spec.service);
        _ = self.io.call(move |site| site.operator_drops_replica(via, &name)).await;
    }

    /// Drops the tables, unless the claim is retained, and then the objects.
    pub async fn delete_host(&self, id: HostId) {
        self.io
            .call(move |site| {
                let look = site.look();
                let drops = look.operator_connection(id).is_ok()
                    && look.slot(id).config.as_ref().is_some_and(|spec| !spec.pod.retains_claim);
                let tables = look.slot(id).volume.iter().filter(|_| drops).flat_map(|volume| volume.tables());
                let names: Vec<_> = tables.map(|table| table.object.name.clone()).collect();
                if drops {
                    site.note_lost_rows(id);
                }
                names.iter().for_each(|name| _ = site.drop_table(id, name));
            })
            .await;
        self.delete_set(id).await;
        self.io.call(move |site| site.purge(id)).await;
    }

    pub async fn delete_installation(&self) {
        self.enter(None, Phase::CleanUp).await;
        let hosts = self
            .io
            .call(|site| site.sim.hosts().ids().filter(|&host| site.slot(host).config.is_some()).collect::<Vec<_>>());
        let deletions = hosts.await.into_iter().map(async |id| {
            self.delete_host(id).await;
            Ok::<(), ()>(())
        });
        _ = churnsim_scenario::try_all(deletions).await;
        self.io.call(|site| (site.model.kube.maps, site.model.operator.installation) = Default::default()).await;
    }
}
