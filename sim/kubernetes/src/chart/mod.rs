//! The platform for a system that a chart deploys: one StatefulSet of servers, and perhaps a DaemonSet of clients.

mod apply;
mod block;
mod verbs;

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{
    Cue, Detail, Done, Failure, Given, Guide, Node, Platform, PlatformKind, Presence, Reader, Repertoire, Result,
    Script, SettingGroup, Supervisor, Target, World,
};

use self::apply::apply_part;
use crate::api::Update;
use crate::manifests::{Objects, Release, SETTINGS};
use crate::platform::{BLOCK, ClusterSpec, EVIDENCE, Places, Run, Words, node_handle};
use crate::{Hosted, Role};

/// How long the boot may take.
const BOOT_PATIENCE: Duration = Duration::mins(30);
/// `explore` acts on the first so many pods and nodes.
const MOST_TARGETS: usize = 12;

/// The `kubernetes` block of a scenario, for the system `S`.
pub struct Kubernetes<S: Hosted> {
    cluster: ClusterSpec,
    nodes: usize,
    /// On how many nodes a DaemonSet runs.
    client_nodes: usize,
    objects: Objects,
    release: Release<S>,
}

impl<S: Hosted> Kubernetes<S> {
    /// What a system names as its `PLATFORM`.
    pub const KIND: PlatformKind<S> = PlatformKind {
        key: "kubernetes",
        block: BLOCK,
        presence: Presence::WithBlock,
        verbs: Self::VERBS,
        conditions: &[Words::ROLLED_OUT, Words::READY],
        refused_verbs: verbs::REFUSED,
        read: block::read,
    };

    /// Makes known the hosts of that many pods, and their names.
    fn declare_pods(&self, reader: &mut Reader<S>, role: Role, count: usize, place: &Node) -> Result<()> {
        for index in 0..count {
            reader.declare(role.handle(index), place)?;
            if role == Role::Server {
                reader.declare_alias(format!("{}-{index}", self.release.servers.spec.name), role.handle(index));
            }
        }
        Ok(())
    }
}

impl<S: Hosted> Platform<S> for Kubernetes<S> {
    fn summary(&self) -> String {
        format!("Kubernetes {}", self.cluster.version)
    }

    fn evidence(&self) -> &'static str {
        EVIDENCE
    }

    fn settings(&self) -> &'static [SettingGroup] {
        SETTINGS
    }

    fn prepare(&self, reader: &mut Reader<S>, block: &Node) -> Result<()> {
        (0..self.nodes).for_each(|index| reader.declare_machine(node_handle(index)));
        *reader.memories() = vec![Some(self.objects.to_tree(block))];
        for (role, part) in self.release.parts() {
            self.declare_pods(reader, role, part.spec.replicas, block)?;
            part.caveats.iter().for_each(|caveat| reader.caveat(caveat.clone()));
        }
        Ok(())
    }

    fn repertoire(&self) -> Repertoire {
        let replicas = self.release.count(Role::Server);
        let target = |role, node: String| Target { role, words: vec![("$node", node)] };
        let pods = |role: Role| (0..self.release.count(role).min(MOST_TARGETS)).map(move |index| role.handle(index));
        let sizes =
            [("$replicas", replicas), ("$more_replicas", replicas + 2)].map(|(word, it)| (word, it.to_string()));
        let mut targets = vec![Target { role: "cluster", words: sizes.into() }];
        targets.extend(pods(Role::Server).filter(|_| replicas >= 3).map(|pod| target("server", pod)));
        targets.extend(pods(Role::Client).map(|pod| target("client", pod)));
        let rolling = self.release.parts().filter(|(_, part)| matches!(part.spec.update, Update::Rolling { .. }));
        let word = |role| if role == Role::Server { "servers" } else { "clients" };
        targets.extend(rolling.map(|(role, _)| target("workload", word(role).to_owned())));
        let nodes = (0..self.nodes.min(MOST_TARGETS)).filter(|_| replicas >= 3);
        targets.extend(nodes.map(|index| target("node", node_handle(index))));
        Repertoire { moves: include_str!("moves.yaml"), targets, sizes: Vec::new() }
    }

    fn guide(&self, _: &S, handles: &[String], guide: &mut Guide) {
        guide.remedies.push(include_str!("remedies.yaml"));
        guide.commands.extend([crate::platform::COMMANDS, include_str!("commands.yaml")]);
        let set = &self.release.servers.spec.name;
        guide.words.push(("set", set.to_string()));
        guide.words.extend(self.release.clients.iter().map(|part| ("daemon_set", part.spec.name.to_string())));
        let servers = (0..).map(|index| Role::Server.handle(index)).take_while(|handle| handles.contains(handle));
        for (index, handle) in servers.enumerate() {
            let known = |detail| Given { handle: handle.clone(), detail, text: format!("{set}-{index}") };
            guide.given.extend([Detail::Pod, Detail::Name].map(known));
        }
    }

    /// Adds the hosts that the system has not, and applies the manifests. The servers come first, so a workload's
    /// number is its role's.
    fn install(&self, world: &mut World<S>, handles: &[String]) -> Box<dyn Supervisor<S>> {
        let pods = Role::BOTH.map(|role| {
            let own = (0..).map(|index| role.handle(index)).take_while(|handle| handles.contains(handle));
            let host =
                |handle: String| world.sim.hosts().find(&handle).unwrap_or_else(|| S::add_host(world, role, &handle));
            own.map(host).collect::<Vec<HostId>>()
        });
        let unwanted = Role::BOTH.into_iter().flat_map(|role| &pods[role as usize][self.release.count(role)..]);
        unwanted.for_each(|&host| world.sim.destroy(host));
        let places = Places::Planned { pods: pods.into(), first_set: self.release.servers.spec.name.to_string() };
        let mut run = Run::new(&self.cluster, self.nodes, places, world);
        for (_, part) in self.release.parts() {
            let applied = run.act(world, |cluster, runtime| apply_part(cluster, runtime, part, part.spec.clone()));
            applied.expect("a new workload is not refused");
        }
        Box::new(run)
    }

    fn boot<'a>(&'a self, cue: &'a Cue<'_, S>) -> Script<'a, Done> {
        Box::pin(async move {
            let boot = async {
                S::set_up(cue).await?;
                cue.until(|world| Run::of(world).obstacles().next().is_none()).await;
                Ok(())
            };
            let booted = cue.within(BOOT_PATIENCE, boot).await.flatten();
            let world = cue.world();
            let obstacle = Run::of(&world).obstacles().next();
            let explain = |(host, why)| Failure::Refused(format!("{} {why}", world.handle(host)));
            booted.map_err(|failure| obstacle.map_or(failure, explain))
        })
    }

    fn follow_up(&self, cue: &Cue<'_, S>) {
        Run::follow_up(cue);
    }
}
