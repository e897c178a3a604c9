//! One pass over the installation.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Duration, Fact, Hosts, Key, Time};
use churnsim_scenario::try_all;

use super::installation::{Generation, Installation, Status};
use super::io::Group::{Apps, Core};
use super::io::Io;
use super::objects::{build, write_users};
use super::pass::{Halt, Host, Pass, Phase, Place, Policy, Progress, Standing};
use super::release::Switch;
use crate::branch::Branch;
use crate::facts;
use crate::input::{ClusterSpec, HostSpec};

/// For so long after its start, the operator passes over what it has completed from the same address.
const JUST_STARTED: Duration = Duration::secs(70);

pub async fn take_event(io: Rc<Io>, policy: Arc<Policy>, progress: Rc<Progress>, uptime: Duration) {
    io.requests(Core, 1).await;
    let read = io.call(|outside| {
        let installation = outside.installation().clone()?;
        Some((lay_out(&installation, outside.sim().hosts()), installation))
    });
    let Some((layout, installation)) = read.await else { return };
    let is_completed = installation.ancestor.as_ref().is_some_and(|it| it.number == installation.wanted.number);
    let is_clean_restart = is_completed && uptime < JUST_STARTED && installation.operator_ip == Some(io.ip);
    let pass = Pass {
        io,
        policy,
        progress,
        generation: installation.wanted.number,
        spec: installation.wanted.spec,
        ancestor: installation.ancestor,
        layout,
        record: RefCell::new(installation.record),
        added_hosts: Cell::new(0),
        last_update: Cell::new(Time::ZERO),
    };
    if installation.is_deleted {
        pass.delete_installation().await;
    } else if is_clean_restart {
        pass.find_no_work();
    } else {
        pass.begin().await;
    }
}

/// A host that the ancestor lacks is requested, even if its StatefulSet exists.
fn lay_out(installation: &Installation, hosts: &Hosts) -> Vec<Vec<Vec<Host>>> {
    let ancestors = installation.ancestor.iter().flat_map(|ancestor| ancestor.spec.hosts());
    let former: BTreeMap<&str, &Arc<HostSpec>> = ancestors.map(|host| (&*host.handle, host)).collect();
    let host = |spec: &Arc<HostSpec>| {
        let ancestor = former.get(&*spec.handle).copied().cloned();
        Host {
            id: hosts.find(&spec.handle).expect("`apply` adds the hosts"),
            spec: Arc::clone(spec),
            standing: Cell::new(if ancestor.is_some() { Standing::Known } else { Standing::Requested }),
            ancestor,
        }
    };
    let shards = |cluster: &ClusterSpec| cluster.shards.iter().map(|it| it.hosts.iter().map(host).collect()).collect();
    installation.spec().clusters.iter().map(shards).collect()
}

impl Pass {
    async fn begin(&self) {
        build(&self.io, self.places().count()).await;
        // A container without a command of its own gets a variable, which the ancestor lacks. So the two never match.
        let has_work = self.ancestor.as_ref().is_none_or(|ancestor| ancestor.spec.digest != self.spec.digest)
            || self.spec.hosts().any(|host| !host.pod.has_command)
            || self.policy.has(Switch::AlwaysHasWork);
        match () {
            () if self.is_cancelled() => {}
            () if !has_work => self.find_no_work(),
            () if self.spec.is_suspended => {
                self.io.log(None, || "reconcile aborted due to suspend".to_owned());
                self.write_status(Status::Aborted).await;
            }
            () => self.run().await,
        }
    }

    fn find_no_work(&self) {
        let generation = self.generation;
        self.io.reach(Branch::FindsNoWork);
        self.io.log(None, || "No reconcile work: the installation has not changed".to_owned());
        self.io.tell(move |outside| outside.installation().iter_mut().for_each(|it| it.seen = generation));
    }

    async fn run(&self) {
        self.io.fact(self.io.host, || {
            Fact::notable("begins a pass").writes([Key::shared(facts::PASS)]).reads([Key::last_step()])
        });
        self.write_status(Status::InProgress).await;
        self.io.event().await;
        self.find_existing_hosts().await;
        let outcome = self.reconcile().await;
        if outcome != Err(Halt::Abort) {
            self.finalize().await;
        }
        if outcome.is_err() {
            self.io.reach(Branch::Aborts);
            return self.write_status(Status::Aborted).await;
        }
        if self.is_cancelled() {
            return;
        }
        self.enter(None, Phase::CleanUp);
        self.clean_up().await;
        if !self.policy.has(Switch::DropAfterCompleted) {
            self.drop_removed_replicas().await;
        }
        self.complete().await;
        if self.policy.has(Switch::DropAfterCompleted) {
            self.drop_removed_replicas().await;
        }
    }

    /// Only in a cluster that is new as a whole does a host count as known for having a StatefulSet.
    async fn find_existing_hosts(&self) {
        if self.is_cancelled() {
            return;
        }
        self.list_objects().await;
        for Place { host, .. } in self.places() {
            let handle = Arc::clone(&host.spec.handle);
            let is_cluster_new = self.ancestor.as_ref().is_none_or(|it| it.spec.cluster(&host.spec.cluster).is_none());
            if self.io.request(Apps, 1, move |api| api.set(&handle).is_some()).await && is_cluster_new {
                host.standing.set(Standing::Known);
            }
        }
    }

    async fn reconcile(&self) -> Result<(), Halt> {
        if self.is_cancelled() {
            return Ok(());
        }
        self.enter(None, Phase::Publish);
        self.publish().await;
        self.note_update(write_users(&self.io).await);
        self.leave(None);
        let is_all_new = self.places().all(|place| place.host.standing.get() == Standing::Requested);
        let mut outcome = Ok(());
        for (shards, cluster) in self.layout.iter().zip(&self.spec.clusters) {
            outcome = goes_on(outcome, self.reconcile_cluster(shards, cluster, is_all_new).await)?;
        }
        outcome
    }

    /// The first shard goes alone, unless every host is new. Parallel shards finish whatever becomes of the others.
    async fn reconcile_cluster(
        &self,
        shards: &[Vec<Host>],
        cluster: &ClusterSpec,
        is_all_new: bool,
    ) -> Result<(), Halt> {
        if self.is_cancelled() {
            return Ok(());
        }
        self.write_budget(cluster).await;
        let threads = cluster.tuning.shard_threads as usize;
        let share = (cluster.tuning.shard_percent as usize * shards.len() + 50) / 100;
        let (alone, workers) = if is_all_new { (0, threads) } else { (1, share.clamp(1, threads)) };
        let halt = Cell::new(None);
        let work = async |queue: &RefCell<std::slice::Iter<Vec<Host>>>| {
            while let Some(shard) = { queue.borrow_mut().next() } {
                let outcome = self.reconcile_shard(shard, shards, cluster).await;
                halt.set(halt.get().max(outcome.err()));
            }
            Ok::<(), Halt>(())
        };
        work(&RefCell::new(shards[..alone].iter())).await?;
        if halt.get() != Some(Halt::Abort) {
            let queue = RefCell::new(shards[alone..].iter());
            try_all((0..workers.min(shards.len() - alone)).map(|_| work(&queue))).await?;
        }
        halt.get().map_or(Ok(()), Err)
    }

    async fn reconcile_shard(&self, shard: &[Host], shards: &[Vec<Host>], cluster: &ClusterSpec) -> Result<(), Halt> {
        let mut order = Vec::new();
        for host in shard {
            order.push((self.policy.has(Switch::SpareLastReplica) && self.is_healthy(host).await, host));
        }
        order.sort_by_key(|(is_healthy, _)| *is_healthy);
        let mut outcome = Ok(());
        for (_, host) in order {
            let own = self.reconcile_host(Place { host, shard, shards, cluster }).await;
            self.leave(Some(host.id));
            outcome = goes_on(outcome, own)?;
        }
        outcome
    }

    async fn finalize(&self) {
        if self.is_cancelled() {
            return;
        }
        self.enter(None, Phase::Finalize);
        self.publish().await;
        let clustered = || self.places().filter(|place| place.cluster_size() > 1 && !self.spec.is_stopped);
        for Place { host, .. } in clustered() {
            // This wait passes on an error, and its result is ignored.
            self.poll(async || {
                let cluster = Arc::clone(&host.spec.cluster);
                let query =
                    self.io.sql(host.id, "is it in its own cluster", move |it| Ok(it.view().is_in_cluster(&cluster)));
                query.await.unwrap_or(true)
            })
            .await;
        }
        for place in clustered().filter(|place| place.host.standing.get() == Standing::Created) {
            self.restart_new_host(place).await;
        }
    }

    /// It waits for the pods' addresses, and builds the installation once more for the users ConfigMap.
    async fn complete(&self) {
        let hosts = self.places().count();
        if self.is_cancelled() {
            return;
        }
        self.io.requests(Core, hosts + 1).await;
        build(&self.io, hosts).await;
        write_users(&self.io).await;
        let ancestor = Generation { number: self.generation, spec: Arc::clone(&self.spec) };
        self.update_installation(Status::Completed, Some(ancestor)).await;
        self.io.event().await;
    }
}

/// What two parts come to, unless the pass must stop.
fn goes_on(so_far: Result<(), Halt>, next: Result<(), Halt>) -> Result<Result<(), Halt>, Halt> {
    if next == Err(Halt::Abort) { Err(Halt::Abort) } else { Ok(so_far.and(next)) }
}
