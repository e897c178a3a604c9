//! Writes the status, the ConfigMaps, the Services, the budgets and the pods' labels. Each write reads its object
//! first, and is followed by an event.

use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Fact, HostId, Key};
use churnsim_kubernetes::api::Service;
use churnsim_scenario::Change;

use super::installation::{Generation, Status};
use super::io::Group::{Apps, Core};
use super::io::{Api, Io};
use super::pass::{Host, Pass, Standing};
use super::release::Switch;
use crate::config::{COMMON_MAP, Cluster, Common, ConfigMap, GENERATED_CLUSTERS, Shard, USERS_MAP};
use crate::facts;
use crate::input::ClusterSpec;

/// What has come of writing an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Created,
    Changed,
    Unchanged,
}

/// Normalising the installation reads each host's StatefulSet three times, and its pod once.
pub async fn build(io: &Io, hosts: usize) {
    io.requests(Apps, hosts).await;
    io.requests(Core, hosts).await;
    io.requests(Apps, 2 * hosts).await;
}

fn put_config_map(api: Api, name: &str, content: ConfigMap) -> Written {
    let is_new = api.cluster.config_map(name).is_none();
    match api.cluster.put_config_map(api.runtime.now(), name, content) {
        _ if is_new => Written::Created,
        true => Written::Changed,
        false => Written::Unchanged,
    }
}

pub async fn write_users(io: &Io) -> Written {
    let content = ConfigMap::Users(io.ip);
    let written = io.request(Core, 2, |api| put_config_map(api, USERS_MAP, content)).await;
    if written != Written::Unchanged {
        io.log(None, || format!("ConfigMap {USERS_MAP} is written, with the operator at {}", io.ip));
    }
    io.event().await;
    written
}

/// What the operator does for a change of endpoints. It shares the client, and so slows a pass down.
pub async fn refresh_users(io: Rc<Io>) {
    io.requests(Core, 1).await;
    let hosts =
        io.call(|outside| Some(outside.installation().as_ref().filter(|it| !it.is_deleted)?.spec().hosts().count()));
    let Some(hosts) = hosts.await else { return };
    build(&io, hosts).await;
    write_users(&io).await;
    io.requests(Core, 3).await;
}

impl Pass {
    pub fn note_update(&self, written: Written) {
        if written != Written::Created {
            self.last_update.set(self.io.now());
        }
    }

    pub async fn write_status(&self, status: Status) {
        self.update_installation(status, None).await;
    }

    /// Part of the status is kept in a ConfigMap, which is read, written and read again.
    pub async fn update_installation(&self, status: Status, ancestor: Option<Generation>) {
        if self.is_cancelled() {
            return;
        }
        self.io.requests(Core, 2).await;
        let record = self.record.borrow().clone();
        let generation = self.generation;
        let ip = self.io.ip;
        let news = self.io.call(move |outside| {
            let installation = outside.installation().as_mut()?;
            let migrated: Vec<HostId> =
                record.with_tables.difference(&installation.record.with_tables).copied().collect();
            let has_changed = installation.status.replace(status) != Some(status);
            installation.record = record;
            installation.operator_ip = Some(ip);
            installation.ancestor = ancestor.or(installation.ancestor.take());
            if std::mem::replace(&mut installation.seen, generation) != generation || has_changed {
                outside.mark(Change::Major);
            }
            Some((has_changed, migrated))
        });
        let (has_changed, migrated) = news.await.unwrap_or_default();
        migrated.into_iter().for_each(|host| self.io.log(Some(host), || "Recorded as migrated".to_owned()));
        if has_changed {
            self.io.log(None, || format!("Reconcile status: {status:?}"));
        }
        if has_changed && status != Status::InProgress {
            self.io.fact(self.io.host, || {
                Fact::notable(format!("reports {status:?}"))
                    .writes([Key::shared(facts::STATUS)])
                    .reads([Key::shared(facts::PASS)])
            });
        }
        self.io.requests(Core, 1).await;
    }

    /// Lists the StatefulSets, ConfigMaps, Services, Secrets and claims.
    pub async fn list_objects(&self) {
        self.io.requests(Apps, 1).await;
        self.io.requests(Core, 4).await;
    }

    /// `remote_servers`, without the hosts that are still requested. A shard or cluster with no other host is left out.
    fn remote_servers(&self) -> Vec<Cluster> {
        let is_listed =
            |host: &&Host| self.policy.has(Switch::PublishNewHostsEarly) || host.standing.get() != Standing::Requested;
        let mut clusters = Vec::new();
        for (shards, cluster) in self.layout.iter().zip(&self.spec.clusters) {
            let shards = shards.iter().zip(&cluster.shards).map(|(hosts, shard)| Shard {
                replicas: hosts.iter().filter(is_listed).map(|host| host.id).collect(),
                has_internal_replication: shard.has_internal_replication,
            });
            clusters.push(Cluster { name: Arc::clone(&cluster.name), shards: shards.collect() });
        }
        let all: Vec<HostId> = clusters.iter().flat_map(Cluster::hosts).collect();
        let generated = [
            clusters.iter().flat_map(|cluster| cluster.shards.iter().cloned()).collect(),
            vec![Shard { replicas: all.clone(), has_internal_replication: true }],
            all.iter().map(|&host| Shard { replicas: vec![host], has_internal_replication: false }).collect(),
        ];
        clusters.extend(
            GENERATED_CLUSTERS.into_iter().zip(generated).map(|(name, shards)| Cluster { name: name.into(), shards }),
        );
        clusters.iter_mut().for_each(|cluster| cluster.shards.retain(|shard| !shard.replicas.is_empty()));
        clusters.retain(|cluster| !cluster.shards.is_empty());
        clusters
    }

    /// Writes the common ConfigMap. Parallel shards take a lock for that, so each writes what is true then.
    pub async fn publish(&self) {
        self.io.requests(Core, 2).await;
        let common = Arc::new(Common { clusters: self.remote_servers(), settings: Arc::clone(&self.spec.common) });
        let content = ConfigMap::Common(Arc::clone(&common));
        let written = self.io.request(Core, 0, |api| put_config_map(api, COMMON_MAP, content)).await;
        if written != Written::Unchanged && self.io.is_watched.get() {
            let settings = common.settings.values.len();
            let clusters = self.io.call(move |outside| common.describe(outside.sim().hosts())).await;
            self.io.log(None, || format!("ConfigMap {COMMON_MAP} is written, with {clusters} and {settings} settings"));
            self.io.fact(self.io.host, || {
                let fact = Fact::notable(format!("publishes remote_servers with {clusters}"));
                fact.writes([Key::shared(facts::COMMON)]).reads([Key::shared(facts::PASS)])
            });
        }
        self.io.event().await;
        self.note_update(written);
    }

    pub async fn write_host_config(&self, host: &Host) {
        let content = ConfigMap::Host(Arc::clone(&host.spec.config));
        let name = Arc::clone(&host.spec.handle);
        let written = self.io.request(Core, 2, move |api| put_config_map(api, &name, content)).await;
        if written != Written::Unchanged {
            self.io.log(Some(host.id), || "ConfigMap is written".to_owned());
        }
        self.io.event().await;
        self.note_update(written);
    }

    /// The host's Service is headless, and lists its pod whether or not that is ready.
    pub async fn write_service(&self, host: &Host) {
        let spec = Arc::clone(&host.spec);
        let is_new = self.io.request(Core, 2, move |api| {
            let set = api.cluster.reserve(api.runtime, &spec.stateful_set(1));
            let is_new = api.cluster.services(set).is_empty();
            if is_new {
                let service = Service { name: Arc::clone(&spec.handle), publishes_unready: true, names_pods: false };
                api.cluster.set_services(api.runtime, set, vec![service]);
            }
            is_new
        });
        // Before it creates one, it looks again whether there is one to delete.
        if is_new.await {
            self.io.requests(Core, 1).await;
            self.io.log(Some(host.id), || "Service is created".to_owned());
        }
        self.io.event().await;
    }

    /// The budget, and the two events around the check of Keeper's root path.
    pub async fn write_budget(&self, cluster: &ClusterSpec) {
        let hosts: Vec<_> = cluster.hosts().cloned().collect();
        let budget = cluster.budget;
        let has_keeper = hosts.iter().any(|host| host.config.keeper.is_some()) && !self.spec.is_stopped;
        self.io
            .request(Core, if has_keeper { 2 } else { 0 }, move |api| {
                for host in hosts {
                    let set = api.cluster.reserve(api.runtime, &host.stateful_set(1));
                    api.cluster.set_budget(set, budget);
                }
            })
            .await;
    }

    /// The pod's `ready` label, and its Service's annotation. Each is written only if it differs.
    pub async fn set_ready_mark(&self, host: &Host, has_label: bool) {
        let handle = Arc::clone(&host.spec.handle);
        let differing = self.io.request(Core, 1, move |api| {
            api.place(&handle).filter(|_| api.pod(&handle).is_some_and(|pod| pod.has_label != has_label))
        });
        let Some(pod) = differing.await else { return self.io.requests(Core, 1).await };
        _ = self.io.request(Core, 1, move |api| api.cluster.set_label(api.runtime, pod, has_label)).await;
        self.io.requests(Core, 2).await;
    }
}
