//! How ConfigMaps reach a pod: through its node's cache, whenever the kubelet syncs that pod.

use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Fact, HostId, Ip, Key, Time, fact};
use churnsim_scenario::Change;

use super::Event;
use crate::branch::Branch;
use crate::facts;
use crate::input::{HostConfig, HostSpec};
use crate::server::CONFIG_POLL;
use crate::site::{Look, Site};

const SYNC_PERIOD: DurationRange = DurationRange::new(Duration::secs(60), Duration::secs(90));

/// The ConfigMap that all hosts share.
#[derive(PartialEq)]
pub struct Common {
    /// `remote_servers`.
    pub clusters: Vec<Cluster>,
    pub settings: Arc<HostConfig>,
}

#[derive(PartialEq)]
pub struct Cluster {
    pub name: Arc<str>,
    pub shards: Vec<Shard>,
}

#[derive(Clone, PartialEq)]
pub struct Shard {
    pub replicas: Vec<HostId>,
    pub has_internal_replication: bool,
}

#[derive(Default)]
pub struct ConfigMaps {
    pub common: Option<Arc<Common>>,
    first_common: Option<Arc<Common>>,
    /// In the users ConfigMap: the address from which the operator's user is admitted.
    pub operator_ip: Option<Ip>,
}

/// One version of each of a pod's three ConfigMaps.
#[derive(Clone)]
pub struct Files {
    pub common: Arc<Common>,
    pub operator_ip: Option<Ip>,
    pub own: Arc<HostSpec>,
}

impl PartialEq for Files {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.common, &other.common)
            && self.operator_ip == other.operator_ip
            && self.own.config == other.own.config
    }
}

impl Cluster {
    pub fn hosts(&self) -> impl Iterator<Item = HostId> {
        self.shards.iter().flat_map(|shard| shard.replicas.iter().copied())
    }
}

impl Look<'_> {
    /// When every server will have loaded what its node's cache serves after being stale.
    pub fn stale_caches_end(self) -> Time {
        let ends = self.model.kube.slots.iter().map(|slot| slot.stale_until).filter(|&end| end > Time::ZERO);
        ends.max().map_or(Time::ZERO, |end| end + SYNC_PERIOD.high + CONFIG_POLL)
    }
}

impl Site<'_> {
    pub fn write_common(&mut self, common: Common) {
        let maps = &mut self.model.kube.maps;
        if maps.common.as_deref() != Some(&common) {
            let common = maps.common.insert(Arc::new(common));
            maps.first_common.get_or_insert_with(|| Arc::clone(common));
            self.mark(Change::Bulk);
            fact!(self.sim.log_of(self.model.operator.host), {
                let text = format!(
                    "publishes remote_servers with {}",
                    self.look().list(self.model.kube.maps.common.as_deref())
                );
                Fact::notable(text).writes([Key::shared(facts::COMMON)]).reads([Key::shared(facts::PASS)])
            });
            self.sim.hosts().ids().for_each(|host| self.expect_sync(host));
        }
    }

    pub fn write_users(&mut self, operator_ip: Ip) {
        if self.model.kube.maps.operator_ip.replace(operator_ip) != Some(operator_ip) {
            self.sim.hosts().ids().for_each(|host| self.expect_sync(host));
        }
    }

    pub fn write_host_config(&mut self, host: HostId, spec: Arc<HostSpec>) {
        self.slot(host).config = Some(spec);
        self.expect_sync(host);
    }

    /// The kubelet syncs all the time. Only a sync that may change something is made an event.
    pub fn expect_sync(&mut self, host: HostId) {
        let now = self.now();
        let slot = self.slot(host);
        let Some(pod) = slot.pod.as_mut().filter(|pod| pod.mounted.is_some() && !pod.is_sync_due) else { return };
        // A few periods are enough to lose the phase.
        pod.next_sync = pod.next_sync + (now - pod.next_sync).saturating_sub(SYNC_PERIOD.high * 8);
        while pod.next_sync <= now {
            pod.next_sync = pod.next_sync + slot.rng.within(SYNC_PERIOD);
        }
        pod.is_sync_due = true;
        let after = pod.next_sync - now;
        let serial = pod.serial;
        self.remind(host, after, Event::Sync(serial));
    }

    pub(super) fn sync_if_due(&mut self, host: HostId) {
        let now = self.now();
        if self.slot(host).pod.as_ref().is_some_and(|pod| pod.is_sync_due && pod.next_sync == now) {
            self.sync(host);
        }
    }

    /// Fills the pod's volumes from the node's cache. They stay as they are if a ConfigMap is missing.
    pub(super) fn sync(&mut self, host: HostId) {
        let now = self.sim.now();
        let kube = &mut self.model.kube;
        let slot = &mut kube.slots[host.index()];
        let Some(pod) = &mut slot.pod else { return };
        (pod.next_sync, pod.is_sync_due) = (now, false);
        let is_stale = now < slot.stale_until;
        let common = if is_stale { &kube.maps.first_common } else { &kube.maps.common };
        let files = common.clone().zip(slot.config.clone()).map(|(common, own)| Files {
            common,
            own,
            operator_ip: kube.maps.operator_ip,
        });
        if files.is_some() && pod.mounted != files {
            pod.mounted.clone_from(&files);
            self.reload_soon(host);
            fact!(self.sim.log_of(host), {
                let (source, cause) = if is_stale {
                    (", from the node's stale cache", Key::steps_on(host))
                } else {
                    ("", Key::shared(facts::COMMON))
                };
                let text = format!(
                    "mounts a config with {}{source}",
                    self.look().list(files.as_ref().map(|files| &*files.common))
                );
                Fact::detail(text).writes([Key::kept(host, facts::MOUNT)]).reads([cause, Key::kept(host, facts::POD)])
            });
        }
        if is_stale {
            self.sim.reach(Branch::MountsStaleConfig);
            self.expect_sync(host);
        }
    }

    /// A change of a label makes the kubelet sync the pod at once.
    pub fn set_ready_label(&mut self, host: HostId, is_set: bool) {
        if let Some(pod) = self.slot(host).pod.as_mut().filter(|pod| pod.has_label != is_set) {
            pod.has_label = is_set;
            if pod.mounted.is_some() {
                self.sync(host);
            }
            self.mark(Change::Major);
            let text = if is_set { "gets the ready label" } else { "loses the ready label" };
            fact!(self.sim.log_of(host), Fact::notable(text).reads([Key::shared(facts::PASS)]));
        }
    }
}
