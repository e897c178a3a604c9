//! StatefulSets of one pod, and the claims that outlive them.

use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Fact, HostId, Key, fact, log};
use churnsim_scenario::Change;

use super::kubelet::Container;
use super::{Event, Pod, StatefulSet};
use crate::branch::Branch;
use crate::facts;
use crate::input::HostSpec;
use crate::site::Site;

/// Scheduling, mounting and starting a container whose image is on the node.
const POD_START: DurationRange = DurationRange::new(Duration::secs(1), Duration::secs(3));
const DNS_TTL: DurationRange = DurationRange::new(Duration::secs(5), Duration::secs(30));

impl Site<'_> {
    /// Creates or updates the StatefulSet. It fails on one that is being deleted.
    pub fn put_set(&mut self, host: HostId, spec: Arc<HostSpec>, wants_pod: bool) -> bool {
        let set = &mut self.slot(host).set;
        if set.as_ref().is_some_and(|set| set.is_deleted) {
            return false;
        }
        *set = Some(StatefulSet { spec, wants_pod, is_deleted: false });
        self.note_set(host, "has its StatefulSet written");
        self.control(host);
        true
    }

    pub fn scale_to_zero(&mut self, host: HostId) {
        self.slot(host).set.iter_mut().for_each(|set| set.wants_pod = false);
        self.note_set(host, "has its StatefulSet scaled to zero");
        self.control(host);
    }

    fn note_set(&mut self, host: HostId, text: &str) {
        fact!(
            self.sim.log_of(host),
            Fact::detail(text).writes([Key::kept(host, facts::SET)]).reads([Key::shared(facts::PASS)])
        );
    }

    pub fn delete_set(&mut self, host: HostId) {
        self.slot(host).set.iter_mut().for_each(|set| set.is_deleted = true);
        self.scale_to_zero(host);
    }

    pub fn delete_claim(&mut self, host: HostId) {
        self.slot(host).is_claim_deleted = true;
        self.control(host);
    }

    /// The controller. A rolling update stalls behind a pod that is not ready.
    pub(super) fn control(&mut self, host: HostId) {
        self.mark(Change::Major);
        let slot = self.slot(host);
        let wanted = slot.set.as_ref().filter(|set| set.wants_pod).map(|set| Arc::clone(&set.spec));
        if let Some(pod) = &slot.pod {
            if wanted.is_none_or(|spec| pod.passes_probe && !spec.pod.makes_same_pod(&pod.spec.pod)) {
                self.delete_pod(host);
            }
            return;
        }
        slot.set.take_if(|set| set.is_deleted);
        if std::mem::take(&mut slot.is_claim_deleted) {
            self.wipe_volume(host);
        }
        if let Some(spec) = wanted {
            self.create_pod(host, spec);
        }
    }

    fn create_pod(&mut self, host: HostId, spec: Arc<HostSpec>) {
        self.sim.change_ip(host, None).expect("a fresh address is free");
        let ip = self.sim.hosts()[host].identity.ip;
        log!(self.sim.log_of(host), Info, "kubelet: pod {}-0 is created, at {ip}", spec.service);
        fact!(
            self.sim.log_of(host),
            Fact::notable("gets a new pod")
                .writes([Key::kept(host, facts::POD)])
                .reads([Key::kept(host, facts::SET), Key::steps_on(host)])
        );
        let now = self.now();
        let slot = self.slot(host);
        let serial = slot.next_serial();
        slot.volume.get_or_insert_default();
        slot.pod = Some(Pod {
            serial,
            spec,
            is_terminating: false,
            has_label: true,
            passes_probe: false,
            restarts: 0,
            back_off: Duration::ZERO,
            mounted: None,
            next_sync: now,
            is_sync_due: false,
            container: Container::waiting(serial),
        });
        let start = slot.rng.within(POD_START);
        // Nobody has cached a name that never had an address.
        if self.sim.hosts()[host].boots > 0 {
            let slot = self.slot(host);
            let ttl = slot.rng.within(DNS_TTL);
            let left = slot.rng.up_to(ttl);
            slot.resolves_from = now + left;
            self.remind(host, left, Event::DnsTurns);
        }
        self.remind(host, start, Event::StartContainer(serial));
    }

    pub fn delete_pod(&mut self, host: HostId) {
        let slot = self.slot(host);
        let Some(pod) = slot.pod.as_mut().filter(|pod| !pod.is_terminating) else { return };
        pod.is_terminating = true;
        let serial = pod.serial;
        let lingers = slot.slow_termination;
        self.sim.reach(Branch::DeletesPod);
        log!(self.sim.log_of(host), Info, "kubelet: the pod is terminating");
        let exit = self.terminate_container(host);
        self.remind(host, exit.max(lingers) + Duration::millis(500), Event::PodGone(serial));
        self.mark(Change::Major);
    }

    pub(super) fn remove_pod(&mut self, host: HostId) {
        let slot = self.slot(host);
        slot.is_claim_deleted |= slot.pod.take().is_some_and(|pod| !pod.spec.pod.has_claim);
        log!(self.sim.log_of(host), Info, "kubelet: the pod is gone");
        self.control(host);
    }
}
