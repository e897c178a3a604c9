//! One reconcile pass over the installation.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, HostId, Time, log};
use churnsim_scenario::{Change, try_all};

use super::io::Io;
use super::release::RestartNewHosts;
use super::{Phase, Policy, Status};
use crate::branch::Branch;
use crate::input::{ClusterSpec, HostSpec, Spec};
use crate::kube::{Cluster, Common, Shard};
use crate::site::{Look, Site};

/// The calls to the Kubernetes API that begin a phase.
const API_CALLS: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(100));

/// The pass ends with `Aborted`.
pub struct Abort;

/// As much of a host's status as any decision reads. It is in memory only.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Requested,
    Created,
    Known,
}

pub struct Host {
    pub id: HostId,
    pub spec: Arc<HostSpec>,
    pub ancestor: Option<Arc<HostSpec>>,
    pub standing: Cell<Standing>,
}

/// A host, and where it stands in the layout.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub host: &'a Host,
    pub shard: &'a [Host],
    pub shards: &'a [Vec<Host>],
    pub cluster: &'a ClusterSpec,
}

pub struct Pass {
    pub io: Rc<Io>,
    pub policy: Arc<Policy>,
    pub spec: Arc<Spec>,
    pub ancestor: Option<Arc<Spec>>,
    /// By cluster and shard.
    layout: Vec<Vec<Vec<Host>>>,
    pub added_hosts: Cell<usize>,
    last_publish: Cell<Time>,
}

impl Place<'_> {
    pub fn cluster_size(self) -> usize {
        self.shards.iter().map(Vec::len).sum()
    }
}

impl Pass {
    pub fn plan(
        look: Look,
        spec: Arc<Spec>,
        ancestor: Option<Arc<Spec>>,
        policy: Arc<Policy>,
    ) -> impl FnOnce(Rc<Io>) -> Self + use<> {
        let former: BTreeMap<&str, &Arc<HostSpec>> =
            ancestor.iter().flat_map(|spec| spec.hosts()).map(|host| (&*host.handle, host)).collect();
        let host = |spec: &Arc<HostSpec>| {
            let id = look.sim.hosts().find(&spec.handle).expect("`apply` adds the hosts");
            let before = former.get(&*spec.handle).copied().cloned();
            // A replica or shard that the diff adds is requested even if its StatefulSet exists.
            let is_cluster_new = ancestor.as_ref().is_none_or(|ancestor| ancestor.cluster(&spec.cluster).is_none());
            let is_known = before.is_some() || (is_cluster_new && look.slot(id).set.is_some());
            Host {
                id,
                spec: Arc::clone(spec),
                ancestor: before,
                standing: Cell::new(if is_known { Standing::Known } else { Standing::Requested }),
            }
        };
        let layout = spec
            .clusters
            .iter()
            .map(|cluster| cluster.shards.iter().map(|shard| shard.hosts.iter().map(host).collect()).collect())
            .collect();
        |io| Self { io, policy, spec, ancestor, layout, added_hosts: Cell::new(0), last_publish: Cell::new(Time::ZERO) }
    }

    pub fn places(&self) -> impl Iterator<Item = Place<'_>> {
        self.layout.iter().zip(&self.spec.clusters).flat_map(|(shards, cluster)| {
            shards.iter().flat_map(move |shard| shard.iter().map(move |host| Place { host, shard, shards, cluster }))
        })
    }

    pub async fn run(&self) {
        self.io.call(|site| site.set_status(Status::InProgress)).await;
        if self.reconcile().await.is_err() {
            self.io.call(|site| site.sim.reach(Branch::Aborts)).await;
            return self.io.call(|site| site.set_status(Status::Aborted)).await;
        }
        self.finalize().await;
        self.enter(None, Phase::CleanUp).await;
        self.clean_up().await;
        if !self.policy.behaviour.drop_after_completed {
            self.drop_removed_replicas().await;
        }
        let spec = Arc::clone(&self.spec);
        self.io
            .call(|site| {
                site.installation().ancestor = Some(spec);
                site.set_status(Status::Completed);
            })
            .await;
        if self.policy.behaviour.drop_after_completed {
            self.drop_removed_replicas().await;
        }
    }

    async fn reconcile(&self) -> Result<(), Abort> {
        self.enter(None, Phase::Publish).await;
        self.publish().await;
        self.leave(None).await;
        let is_all_new = self.places().all(|place| place.host.standing.get() == Standing::Requested);
        for (shards, cluster) in self.layout.iter().zip(&self.spec.clusters) {
            let reconcile = async |shard: &[Host]| {
                for host in shard {
                    let outcome = self.reconcile_host(Place { host, shard, shards, cluster }).await;
                    self.leave(Some(host.id)).await;
                    outcome?;
                }
                Ok(())
            };
            let threads = cluster.tuning.shard_threads as usize;
            let share = (cluster.tuning.shard_percent as usize * shards.len() + 50) / 100;
            let (alone, workers) = if is_all_new { (0, threads) } else { (1, share.clamp(1, threads)) };
            for shard in &shards[..alone] {
                reconcile(shard).await?;
            }
            // Parallel shards finish whatever becomes of the others.
            let queue = RefCell::new(shards[alone..].iter());
            let outcome = Cell::new(Ok(()));
            let next = || queue.borrow_mut().next();
            let work = async || {
                while let Some(shard) = next() {
                    reconcile(shard).await.unwrap_or_else(|abort| outcome.set(Err(abort)));
                }
                Ok(())
            };
            try_all((0..workers.min(shards.len())).map(|_| work())).await?;
            outcome.into_inner()?;
        }
        Ok(())
    }

    async fn finalize(&self) {
        self.enter(None, Phase::Finalize).await;
        self.publish().await;
        let clustered = || self.places().filter(|place| place.cluster_size() > 1 && !self.spec.is_stopped);
        for Place { host, .. } in clustered() {
            let id = host.id;
            // This wait passes on an error, and its result is ignored.
            let sees_itself = move |site: &mut Site| {
                site.look().operator_connection(id).map_or(true, |server| {
                    server.cluster("{cluster}").is_ok_and(|cluster| cluster.hosts().any(|listed| listed == id))
                })
            };
            self.poll(sees_itself).await;
        }
        for place in clustered().filter(|place| place.host.standing.get() == Standing::Created) {
            let id = place.host.id;
            let has_error = move |site: &mut Site| {
                site.look().operator_connection(id).is_ok_and(|server| server.missing_cluster_errors > 0)
            };
            let is_due = match self.policy.behaviour.restart_new_hosts {
                RestartNewHosts::Never => false,
                RestartNewHosts::OnError => !self.is_in_new_cluster(place.host) && self.io.call(has_error).await,
                RestartNewHosts::Always => true,
            };
            if is_due {
                self.reach(Branch::RestartsNewHost).await;
                self.enter(Some(id), Phase::Restart).await;
                self.wait_for_propagation().await;
                if self.restart_software(id).await {
                    self.migrate(place).await;
                }
                self.leave(Some(id)).await;
            }
        }
    }

    pub fn is_in_new_cluster(&self, host: &Host) -> bool {
        host.ancestor.is_none() && self.added_hosts.get() == self.places().count()
    }

    /// Writes the common ConfigMap without the hosts that are still requested. A shard or cluster with no other host
    /// is left out.
    pub async fn publish(&self) {
        let is_listed =
            |host: &&Host| self.policy.behaviour.publish_new_hosts_early || host.standing.get() != Standing::Requested;
        let mut clusters = Vec::new();
        for (shards, cluster) in self.layout.iter().zip(&self.spec.clusters) {
            let shards = shards.iter().zip(&cluster.shards).map(|(hosts, shard)| Shard {
                replicas: hosts.iter().filter(is_listed).map(|host| host.id).collect(),
                has_internal_replication: shard.has_internal_replication,
            });
            clusters.push(Cluster { name: Arc::clone(&cluster.name), shards: shards.collect() });
        }
        let all: Vec<HostId> = clusters.iter().flat_map(Cluster::hosts).collect();
        let sharded = all.iter().map(|&host| Shard { replicas: vec![host], has_internal_replication: false }).collect();
        let shards = clusters.iter().flat_map(|cluster| cluster.shards.iter().cloned()).collect();
        clusters.push(Cluster { name: "all-clusters".into(), shards });
        clusters.push(Cluster {
            name: "all-replicated".into(),
            shards: vec![Shard { replicas: all, has_internal_replication: true }],
        });
        clusters.push(Cluster { name: "all-sharded".into(), shards: sharded });
        clusters.iter_mut().for_each(|cluster| cluster.shards.retain(|shard| !shard.replicas.is_empty()));
        clusters.retain(|cluster| !cluster.shards.is_empty());
        let common = Common { clusters, settings: Arc::clone(&self.spec.common) };
        self.io.call(|site| site.write_common(common)).await;
        self.note_config_map_update();
    }

    pub fn note_config_map_update(&self) {
        self.last_publish.set(self.io.now());
    }

    /// A blind sleep.
    pub async fn wait_for_propagation(&self) {
        self.io.sleep(self.last_publish.get() + self.spec.propagation_wait - self.io.now()).await;
    }

    /// Returns whether the check passed before the time was up.
    pub async fn poll(&self, check: impl Fn(&mut Site) -> bool + Clone + 'static) -> bool {
        let end = self.io.now() + self.policy.config.poll_timeout;
        while !self.io.call(check.clone()).await {
            if self.io.now() >= end {
                return false;
            }
            self.io.sleep(self.policy.config.poll_interval).await;
        }
        true
    }

    pub async fn enter(&self, host: Option<HostId>, phase: Phase) {
        let latency = self.io.call(move |site| {
            let operator = site.model.operator.host;
            site.model.operator.phases.insert(host, phase);
            log!(
                site.sim.log_of(operator),
                Info,
                "{}: {phase:?}",
                host.map_or("installation", |host| site.look().handle(host))
            );
            site.mark(Change::Major);
            site.rng(operator).within(API_CALLS)
        });
        self.io.sleep(latency.await).await;
    }

    async fn leave(&self, host: Option<HostId>) {
        self.io
            .call(move |site| {
                site.model.operator.phases.remove(&host);
                site.mark(Change::Bulk);
            })
            .await;
    }

    pub async fn reach(&self, branch: Branch) {
        self.io.call(move |site| site.sim.reach(branch)).await;
    }

    pub async fn warn(&self, host: HostId, text: impl std::fmt::Display + 'static) {
        self.io
            .call(move |site| {
                log!(site.sim.log_of(site.model.operator.host), Warn, "{}: {text}", site.look().handle(host))
            })
            .await;
    }
}
