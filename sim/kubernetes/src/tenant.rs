//! What any system supplies in order to run in pods, whether a chart or an operator makes them.

use churnsim_engine::{Duration, HostId, Ip, Record};
use churnsim_scenario::{Cue, Done, Failure, Node, Reader, System, World};

use crate::api::Application;
use crate::cluster::{Endpoint, PodEvent};

pub(crate) type Program<S> = <<S as Tenant>::Pods as Application>::Program;

/// What a container is started with.
pub struct Launch<'a, A: Application> {
    /// Of the pod's own revision.
    pub program: &'a A::Program,
    /// Of the last manifests. A chart's config files come from here, as ConfigMaps belong to no revision.
    pub latest: &'a A::Program,
    /// `None` for the random name of a DaemonSet's pod.
    pub pod_name: Option<String>,
    /// Such as `n1`.
    pub node_name: &'a str,
}

/// What the API server tells those who watch a pod.
#[derive(Clone, Copy)]
pub enum Watched<'a> {
    /// The pod itself has changed.
    Pod(&'a PodEvent),
    /// The endpoints of its workload have.
    Endpoints(&'a [Endpoint]),
}

/// What a step does to a pod.
pub enum PodVerb {
    /// `kubectl delete pod`.
    Delete,
    /// The same, with `--force`.
    ForceDelete,
    /// Deletes the claim of that name, or else all, and then the pod.
    DeleteVolume(Option<String>),
    /// The same, but the pod stays.
    DeleteClaim(Option<String>),
    /// Asks for its eviction.
    Evict,
}

/// Empties the disk of a host whose pods have one volume, and with it the ID that is kept there.
pub fn wipe_only_disk<S: System>(world: &mut World<S>, host: HostId) {
    *world.sim.disk_mut(host) = Default::default();
    world.sim.hosts_mut().set_id(host, None);
}

/// A system whose processes run in pods.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait Tenant: System {
    /// What its pods run.
    type Pods: Application;

    /// Starts a process, or says why it does not start.
    fn launch(world: &mut World<Self>, host: HostId, _launch: Launch<Self::Pods>) -> Result<(), String> {
        Self::start(world, host);
        Ok(())
    }

    /// Does what the preStop hook asks of the process, and sends SIGTERM.
    fn terminate(world: &mut World<Self>, host: HostId, _program: &Program<Self>) {
        Self::kill(world, host);
    }

    /// Ends the process at once, if there is one.
    fn kill(world: &mut World<Self>, host: HostId) {
        world.sim.kill(host);
    }

    /// How long after its deletion the host's pod is gone at the earliest.
    fn teardown(_world: &World<Self>, _host: HostId) -> Duration {
        Duration::ZERO
    }

    /// Empties the volume of that claim, or else the pod's `emptyDir`. A pod that does not mount the claim may be running.
    fn wipe(world: &mut World<Self>, host: HostId, _claim: Option<&str>) {
        wipe_only_disk(world, host);
    }

    /// The pod's volumes now hold these versions of its ConfigMaps.
    fn mount(_world: &mut World<Self>, _host: HostId, _configs: &[&<Self::Pods as Application>::Config]) {}

    /// What the probe would answer now. A change of the answer must come with a report that is not routine.
    fn passes(world: &World<Self>, host: HostId, check: &<Self::Pods as Application>::Check) -> bool;

    /// Lets the cluster's DNS give these addresses. A pod's search list completes the shorter forms of
    /// `NAME.NAMESPACE.svc`.
    fn publish(world: &mut World<Self>, name: &str, addresses: &[Ip]) {
        let shorter = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0)).take(3);
        for form in shorter.chain([&*format!("{name}.cluster.local")]) {
            world.sim.dns_mut().set(form, Record::Pinned(addresses.to_vec()));
        }
    }

    /// For a controller of the system's own.
    fn watch(_world: &mut World<Self>, _host: HostId, _change: Watched) {}

    /// Refuses a step on nodes, if the model does not know where the pods may run.
    fn admit_node_verb(_reader: &mut Reader<Self>, _step: &Node) {}

    /// Carries out a verb for pods on a host that is outside the modelled cluster, or has never had a pod.
    async fn act_without_pod(cue: &Cue<'_, Self>, host: HostId, _verb: &PodVerb) -> Done {
        Err(Failure::Refused(format!("{} is no pod", cue.world().handle(host))))
    }
}
