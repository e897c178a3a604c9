//! Removes hosts, and their replicas from Keeper. Nothing is drained or flushed first.
//!
//! Follows `worker-deleter.go`.

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key};
use churnsim_kubernetes::cluster::{Claim, PodId, Propagation};
use churnsim_scenario::Change;

use super::io::Api;
use super::io::Group::{Apps, Core};
use super::pass::{Host, Pass, Phase};
use super::release::Switch;
use crate::branch::Branch;
use crate::config::{COMMON_MAP, USERS_MAP};
use crate::facts;
use crate::input::HostSpec;
use crate::sql::{Command, Name, Scope};

const SLEEP_AFTER_PURGE: Duration = Duration::secs(60);

/// The objects of one host that a listing has found.
struct Listed {
    handle: Name,
    has_set: bool,
    has_config_map: bool,
    has_service: bool,
    /// Those that are not labelled as retained.
    claims: Vec<Name>,
}

fn list(api: &Api) -> Vec<Listed> {
    let listed = api.cluster.specs().map(|(workload, spec)| Listed {
        handle: Arc::clone(&spec.name),
        has_set: api.cluster.status(workload).is_some(),
        has_config_map: api.cluster.config_map(&spec.name).is_some(),
        has_service: !api.cluster.services(workload).is_empty(),
        claims: api
            .cluster
            .claims(PodId { workload, index: 0 })
            .iter()
            .filter(|it| !it.is_retained)
            .map(|it| Arc::clone(&it.name))
            .collect(),
    });
    listed.collect()
}

impl Pass {
    pub async fn clean_up(&self) {
        self.io.event().await;
        let wanted = self.spec.hosts().map(|host| (&*host.handle, &**host)).collect();
        if self.purge(&wanted).await {
            self.pause(SLEEP_AFTER_PURGE).await;
        }
    }

    /// Deletes every object that is none of these hosts', and returns whether a StatefulSet was among them. A claim's
    /// policy is read from its label, and not from the spec.
    async fn purge(&self, wanted: &BTreeMap<&str, &HostSpec>) -> bool {
        self.list_objects().await;
        let listed = self.io.request(Core, 0, |api| list(&api)).await;
        if self.is_cancelled() {
            return false;
        }
        for host in listed.iter().filter(|_| !self.spec.keeps_unknown_claims) {
            let is_used = |name: &Name| {
                wanted.get(&*host.handle).is_some_and(|it| it.pod.claims.iter().any(|it| it.name == *name))
            };
            for claim in host.claims.iter().filter(|name| !is_used(name)) {
                self.delete_claim(&host.handle, claim).await;
            }
        }
        let mut unknown = Vec::new();
        for host in listed.into_iter().filter(|host| !wanted.contains_key(&*host.handle)) {
            unknown.push((self.host_named(&host.handle).await, host));
        }
        for (id, host) in unknown.iter().filter(|(_, host)| host.has_set) {
            self.io.reach(Branch::Purges);
            self.delete_set(*id, &host.handle).await;
        }
        for (id, host) in unknown.iter().filter(|(_, host)| host.has_config_map) {
            self.delete_config_map(Some(*id), &host.handle).await;
        }
        for (id, host) in unknown.iter().filter(|(_, host)| host.has_service) {
            self.delete_service(*id, &host.handle).await;
        }
        unknown.iter().any(|(_, host)| host.has_set)
    }

    async fn host_named(&self, handle: &Name) -> HostId {
        let handle = Arc::clone(handle);
        self.io
            .call(move |outside| outside.sim().hosts().find(&handle).expect("a StatefulSet is named after its host"))
            .await
    }

    async fn delete_claim(&self, handle: &Name, claim: &Name) {
        let [handle, claim] = [handle, claim].map(Arc::clone);
        self.io
            .request(Core, 1, move |api| {
                api.place(&handle).map(|pod| api.cluster.delete_claims(api.runtime, pod, Some(&claim)))
            })
            .await;
    }

    /// A deletion in the foreground leaves the object to the garbage collector. So the look that follows at once still
    /// finds it, and each deletion takes a poll's interval at least.
    async fn wait_for_collector(&self) {
        self.pause(self.policy.config.poll_interval).await;
    }

    pub async fn delete_set(&self, id: HostId, handle: &Name) {
        if self.is_cancelled() {
            return;
        }
        let name = Arc::clone(handle);
        let delete = move |api: Api| {
            Some(api.cluster.delete_workload(api.runtime, api.cluster.find(&name)?, Propagation::Foreground))
        };
        self.io.request(Apps, 2, delete).await;
        self.io.log(Some(id), || "StatefulSet is deleted".to_owned());
        self.io.fact(id, || {
            Fact::detail("has its StatefulSet deleted")
                .writes([Key::kept(id, facts::SET)])
                .reads([Key::shared(facts::PASS)])
        });
        let end = self.io.now() + self.policy.config.poll_timeout;
        self.wait_for_collector().await;
        self.poll_until(end, async || {
            let name = Arc::clone(handle);
            self.io.request(Apps, 2, move |api| api.set(&name).is_none()).await
        })
        .await;
    }

    async fn delete_config_map(&self, of: Option<HostId>, name: &Name) {
        let name = Arc::clone(name);
        self.delete_core_object(of, "ConfigMap", move |api| api.cluster.delete_config_map(&name)).await;
    }

    async fn delete_service(&self, id: HostId, handle: &Name) {
        let handle = Arc::clone(handle);
        let delete = move |api: Api| {
            api.cluster
                .find(&handle)
                .into_iter()
                .for_each(|set| api.cluster.set_services(api.runtime, set, Vec::new()));
        };
        self.delete_core_object(Some(id), "Service", delete).await;
    }

    async fn delete_core_object(&self, of: Option<HostId>, kind: &str, delete: impl FnOnce(Api) + 'static) {
        if !self.is_cancelled() {
            self.io.request(Core, 2, delete).await;
            self.io.log(of, || format!("{kind} is deleted"));
            self.wait_for_collector().await;
            self.io.requests(Core, 2).await;
        }
    }

    /// One attempt, on the shard's first host. So a shard or cluster that goes as a whole stays in Keeper.
    pub async fn drop_removed_replicas(&self) {
        for cluster in self.ancestor.iter().flat_map(|ancestor| &ancestor.spec.clusters) {
            for (index, shard) in cluster.shards.iter().enumerate() {
                let is_same_shard =
                    |host: &HostSpec| host.cluster == cluster.name && host.shard == shard.hosts[0].shard;
                let Some(first) = self.places().find(|place| is_same_shard(&place.host.spec)) else { continue };
                let removed =
                    shard.hosts.iter().filter(|old| first.shard.iter().all(|host| host.spec.handle != old.handle));
                for gone in removed.filter(|_| cluster.tuning.drops_on_delete) {
                    self.drop_removed_replica(first.host.id, index, gone).await;
                }
            }
        }
    }

    async fn drop_removed_replica(&self, via: HostId, shard: usize, gone: &HostSpec) {
        let handle = Arc::clone(&gone.handle);
        let is_retained = move |api: Api| {
            api.place(&handle).is_some_and(|pod| api.cluster.claims(pod).iter().any(|it: &Claim| it.is_retained))
        };
        if self.io.request(Core, 1, is_retained).await || self.is_cancelled() {
            return;
        }
        let id = self.host_named(&gone.handle).await;
        let drop = async || self.drop_replica(via, shard, id, &gone.service).await;
        if !drop().await && self.policy.has(Switch::RetryDrop) {
            self.poll(drop).await;
        }
    }

    /// From the tables and the `Replicated` databases of `via`. The latter are told the shard's index, not its name.
    pub async fn drop_replica(&self, via: HostId, shard: usize, dropped: HostId, name: &Name) -> bool {
        let statements = [
            ("SYSTEM DROP REPLICA", Command::DropReplica(Arc::clone(name), Scope::Server)),
            (
                "SYSTEM DROP DATABASE REPLICA",
                Command::DropDatabaseReplica(format!("{shard}|{name}").into(), Scope::Server),
            ),
        ];
        let mut error = None;
        for (what, command) in statements {
            let outcome = self.io.sql(via, what, move |server| server.submit(&command, None)).await;
            error = error.or(outcome.err());
        }
        self.io.reach(if error.is_none() { Branch::DropsReplica } else { Branch::FailsToDropReplica });
        self.io.fact(via, || {
            let fact = match &error {
                Some(error) => Fact::notable(format!("fails to drop the replica: {error}")),
                None => Fact::detail(format!("drops the replica {name} from Keeper")),
            };
            fact.writes([Key::kept(dropped, facts::DROP)]).reads([Key::shared(facts::PASS)])
        });
        self.io.event().await;
        error.is_none()
    }

    /// Its StatefulSet, the claims that the spec does not retain, its ConfigMap and its Service.
    pub async fn delete_objects(&self, host: &Host) {
        let handle = &host.spec.handle;
        self.delete_set(host.id, handle).await;
        for claim in host.spec.pod.claims.iter().filter(|claim| !claim.is_retained) {
            self.delete_claim(handle, &claim.name).await;
        }
        self.delete_config_map(Some(host.id), handle).await;
        self.delete_service(host.id, handle).await;
    }

    /// Host by host, it drops the tables unless any claim is to be retained, and deletes the objects.
    pub async fn delete_installation(&self) {
        self.enter(None, Phase::CleanUp);
        for place in self.places() {
            if !self.spec.retains_any_claim {
                _ = self.io.sql(place.host.id, "DROP TABLE", |server| server.drop_everything()).await;
            }
            self.delete_objects(place.host).await;
        }
        for name in [COMMON_MAP, USERS_MAP] {
            self.delete_config_map(None, &name.into()).await;
        }
        self.purge(&BTreeMap::new()).await;
        self.io.tell(|outside| {
            *outside.installation() = None;
            outside.mark(Change::Major);
        });
    }
}
