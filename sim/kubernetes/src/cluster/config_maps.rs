//! How a ConfigMap reaches a pod: through its node's cache, whenever the kubelet syncs that pod.
//!
//! Follows Kubernetes 1.34 `pkg/kubelet/pod_workers.go` and `pkg/kubelet/util/manager`.

use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Time};

use super::{Cluster, PodId, Runtime, Timer};
use crate::api::Application;

/// The time between two syncs of a pod.
pub const SYNC_PERIOD: DurationRange = DurationRange::new(Duration::secs(60), Duration::secs(90));

pub struct ConfigMap<A: Application> {
    /// Each with the time at which it was written.
    versions: Vec<(Time, Arc<A::Config>)>,
    is_deleted: bool,
}

/// A cache that has stopped following a ConfigMap.
pub struct Lag {
    pub map: Arc<str>,
    /// It has the version of this time, or else the first.
    pub as_of: Time,
    pub until: Time,
}

/// A pod's volumes for its ConfigMaps.
#[derive(Default)]
pub struct Mounts {
    /// For each map, the number of its version. There are none until the first sync.
    versions: Vec<usize>,
    next_sync: Time,
    /// The kubelet syncs all the time. Only a sync that may change something has a timer.
    has_timer: bool,
}

impl Mounts {
    pub fn are_filled(&self) -> bool {
        !self.versions.is_empty()
    }
}

impl<A: Application> Cluster<A> {
    /// What the API server has.
    pub fn config_map(&self, name: &str) -> Option<&Arc<A::Config>> {
        self.config_maps.get(name).filter(|map| !map.is_deleted)?.versions.last().map(|(_, content)| content)
    }

    /// Creates or updates it, and returns whether that has changed anything.
    pub fn put_config_map(&mut self, now: Time, name: &str, content: A::Config) -> bool {
        if self.config_map(name).is_some_and(|known| **known == content) {
            return false;
        }
        let map = self.config_maps.entry(name.into()).or_insert(ConfigMap { versions: Vec::new(), is_deleted: false });
        map.versions.push((now, Arc::new(content)));
        map.is_deleted = false;
        let mounts_it = |pod: &super::Pod<A>| pod.template().config_maps.iter().any(|map| **map == *name);
        for id in self.pods_where(|pod| !pod.mounts.has_timer && pod.mounts.are_filled() && mounts_it(pod)) {
            self.expect_sync(now, id);
        }
        true
    }

    /// Running pods keep what they have mounted.
    pub fn delete_config_map(&mut self, name: &str) {
        self.config_maps.get_mut(name).into_iter().for_each(|map| map.is_deleted = true);
    }

    /// Lets the cache lag on whichever node has a pod of that workload. A cache that lags already stays as far behind.
    pub fn set_lag(&mut self, now: Time, workload: &str, mut lag: Lag) {
        if let Some(earlier) = self.lags.get(workload).filter(|earlier| now < earlier.until) {
            lag.as_of = earlier.as_of;
            lag.until = lag.until.max(earlier.until);
        }
        self.lags.insert(workload.into(), lag);
    }

    /// When every pod will have been synced from a cache that has caught up.
    pub fn lags_end(&self) -> Option<Time> {
        self.lags.values().map(|lag| lag.until + SYNC_PERIOD.high).max()
    }

    fn expect_sync(&mut self, now: Time, id: PodId) {
        // A few periods are enough to lose the phase.
        let last = self[id].mounts.next_sync;
        let mut next = last + (now - last).saturating_sub(SYNC_PERIOD.high * 8);
        while next <= now {
            next = next + self.rng.within(SYNC_PERIOD);
        }
        let mounts = &mut self[id].mounts;
        mounts.next_sync = next;
        mounts.has_timer = true;
        self.set_timer(next, Timer::Sync(id));
    }

    pub(super) fn sync_if_due(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        if self.pod(id).is_some_and(|pod| pod.mounts.has_timer && pod.mounts.next_sync <= runtime.now()) {
            self.sync_mounts(runtime, id);
        }
    }

    /// Fills the pod's volumes from the cache. They stay as they are if a ConfigMap is missing.
    pub(super) fn sync_mounts(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        let now = runtime.now();
        let template = Arc::clone(&self[id].revision.template);
        let lag = self.lags.get(&self[id.workload].spec.name).filter(|lag| now < lag.until);
        let cached = |name: &Arc<str>| {
            let versions = &self.config_maps.get(name).filter(|map| !map.is_deleted)?.versions;
            let as_of = lag.filter(|lag| lag.map == *name).map_or(now, |lag| lag.as_of);
            Some(versions.partition_point(|(written, _)| *written <= as_of).saturating_sub(1))
        };
        let versions: Option<Vec<usize>> = template.config_maps.iter().map(cached).collect();
        let is_lagging = lag.is_some();
        self[id].mounts.next_sync = now;
        self[id].mounts.has_timer = false;
        if let Some(versions) = versions.filter(|versions| *versions != self[id].mounts.versions) {
            let content = |(name, &version): (&Arc<str>, &usize)| &*self.config_maps[name].versions[version].1;
            runtime.mount(id, &Vec::from_iter(template.config_maps.iter().zip(&versions).map(content)));
            self[id].mounts.versions = versions;
        }
        if is_lagging {
            self.expect_sync(now, id);
        }
    }
}
