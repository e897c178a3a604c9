//! What the kubelets do to the servers.

use churnsim_engine::{Duration, Fact, HostId, Ip, Key, fact, log};
use churnsim_kubernetes::cluster::PodEvent;
use churnsim_kubernetes::{Launch, PodVerb, Tenant, Watched};
use churnsim_scenario::{Caveat, Cue, Done, Node, Reader};

use super::state::{Listing, change, look};
use super::{ClickHouse, World, commands, edit};
use crate::branch::Branch;
use crate::config::{Check, ConfigMap, Container, Files, Pods};
use crate::facts;
use crate::input::settings::SCHEDULING;
use crate::operator::Notice;
use crate::server::Instance;

impl Tenant for ClickHouse {
    type Pods = Pods;

    fn launch(world: &mut World, host: HostId, launch: Launch<Pods>) -> Result<(), String> {
        change(world, |fleet, sim| fleet.launch(sim, host, launch.program));
        Ok(())
    }

    fn terminate(world: &mut World, host: HostId, _: &Container) {
        change(world, |fleet, sim| fleet.instance(sim, host).iter_mut().for_each(Instance::shut_down));
    }

    fn kill(world: &mut World, host: HostId) {
        change(world, |fleet, sim| fleet.instance(sim, host).into_iter().for_each(Instance::kill));
    }

    fn teardown(world: &World, host: HostId) -> Duration {
        world.state.fleet[host].slow_termination
    }

    fn wipe(world: &mut World, host: HostId, claim: Option<&str>) {
        change(world, |fleet, sim| fleet.wipe(sim, host, claim));
    }

    fn mount(world: &mut World, host: HostId, configs: &[&ConfigMap]) {
        let World { state, sim, .. } = world;
        let files = Files::of(configs);
        let is_stale = state.stale_until.get(&host).is_some_and(|end| sim.now() < *end);
        if is_stale {
            sim.reach(Branch::MountsStaleConfig);
        }
        fact!(sim.log_of(host), {
            let source = if is_stale { ", from the node's stale cache" } else { "" };
            let causes = [Key::shared(facts::COMMON), Key::kept(host, facts::POD)];
            let causes =
                if is_stale { vec![Key::kept(host, facts::CACHE), Key::kept(host, facts::POD)] } else { causes.into() };
            let fact = Fact::detail(format!("mounts a config with {}{source}", files.common.describe(sim.hosts())));
            fact.writes([Key::kept(host, facts::MOUNT)]).reads(causes)
        });
        state.fleet[host].mounted = Some(files);
        state.fleet.instance(sim, host).into_iter().for_each(Instance::reload_soon);
    }

    fn passes(world: &World, host: HostId, check: &Check) -> bool {
        look(world).serving(host).is_some_and(|server| server.passes(check))
    }

    /// A host's Service has its handle as its name.
    fn publish(world: &mut World, name: &str, addresses: &[Ip]) {
        if let Some((host, &ip)) = world.sim.hosts().find(name).zip(addresses.first()) {
            change(world, |fleet, sim| fleet.publish(sim, host, ip));
        }
    }

    fn watch(world: &mut World, host: HostId, watched: Watched) {
        let World { state, sim, .. } = world;
        match watched {
            Watched::Endpoints(endpoints) => {
                let is_in_clients = endpoints.iter().any(|it| it.is_serving && it.has_label && !it.is_terminating);
                state.set_listing(sim, host, Listing { is_in_own: !endpoints.is_empty(), is_in_clients });
            }
            Watched::Pod(event) => {
                if *event == PodEvent::Ready {
                    state.notify(sim, Notice::PodReady);
                }
                if let PodEvent::ClaimCreated(name) = event {
                    let own = state.installation.iter().flat_map(|it| it.spec().hosts());
                    let mut wanted =
                        own.filter(|it| *it.handle == *sim.hosts().handle(host)).flat_map(|it| &it.pod.claims);
                    let made = wanted.find(|claim| claim.name == *name).cloned();
                    state.claims.extend(made.map(|claim| ((host, claim.name.clone()), claim)));
                }
                branch_of(event).into_iter().for_each(|branch| sim.reach(branch));
                match event {
                    PodEvent::Crashed { back_off, .. } if *back_off > Duration::ZERO => {
                        log!(
                            sim.log_of(host),
                            Warn,
                            "kubelet: CrashLoopBackOff: back-off {back_off} restarting failed container"
                        );
                    }
                    PodEvent::Unhealthy(probe) => {
                        log!(
                            sim.log_of(host),
                            Warn,
                            "kubelet: Container clickhouse failed {probe} probe, will be restarted"
                        );
                    }
                    event => {
                        line_of(event).into_iter().for_each(|line| log!(sim.log_of(host), Info, "kubelet: {line}"))
                    }
                }
            }
        }
    }

    fn admit_node_verb(reader: &mut Reader<Self>, step: &Node) {
        if edit::specs_so_far(reader).iter().any(|spec| spec.hosts().any(|host| host.pod.has_unread_placement)) {
            let error = step
                .error("a pod template has rules of where to run that are not modelled, so this step cannot be judged");
            reader.caveat(Caveat::refusal(SCHEDULING, error));
        }
    }

    async fn act_without_pod(cue: &Cue<'_, Self>, host: HostId, verb: &PodVerb) -> Done {
        commands::act_without_pod(cue, host, verb).await
    }
}

fn branch_of(event: &PodEvent) -> Option<Branch> {
    match event {
        PodEvent::Terminating(_) => Some(Branch::DeletesPod),
        PodEvent::MountFailed => Some(Branch::LacksConfigMap),
        PodEvent::Unhealthy(_) => Some(Branch::FailsLiveness),
        PodEvent::Killed => Some(Branch::KillsContainer),
        PodEvent::Crashed { back_off, .. } if *back_off > Duration::ZERO => Some(Branch::BacksOff),
        _ => None,
    }
}

fn line_of(event: &PodEvent) -> Option<&'static str> {
    Some(match event {
        PodEvent::Created { .. } => "the pod is created",
        PodEvent::Unschedulable => "FailedScheduling: the pod fits no node",
        PodEvent::MountFailed => "MountVolume.SetUp failed: configmap not found",
        PodEvent::Ready => "Readiness probe passes",
        PodEvent::Unready => "Readiness probe failed",
        PodEvent::Labelled(true) => "the pod gets the ready label",
        PodEvent::Labelled(false) => "the pod loses the ready label",
        PodEvent::Terminating(_) => "the pod is terminating",
        PodEvent::Gone | PodEvent::Collected => "the pod is gone",
        PodEvent::ClaimCreated(_) => "a claim is created",
        PodEvent::ClaimGone(_) => "a claim is gone",
        _ => return None,
    })
}
