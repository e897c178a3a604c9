//! What a system supplies in order to run from rendered manifests.

use churnsim_engine::HostId;
use churnsim_scenario::{Cue, Done, Node, Reader, Result, World};

use crate::Tenant;
use crate::api::{Address, Application};
use crate::manifests::{Container, Handler, Release};

/// The workloads that a system can have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A pod of the StatefulSet. That of ordinal 0 is the host `s1`.
    Server,
    /// A pod of the DaemonSet. That on the node `n1` is the host `c1`.
    Client,
}

impl Role {
    /// The servers come first.
    pub const BOTH: [Self; 2] = [Self::Server, Self::Client];

    /// The handle of the pod in that place.
    pub fn handle(self, index: usize) -> String {
        format!("{}{}", if self == Self::Server { 's' } else { 'c' }, index + 1)
    }
}

/// What a system makes of its container.
pub struct Reading<S: Application> {
    /// What each start gets.
    pub program: S::Program,
    /// Where it keeps its data. That must be on a volume.
    pub data_directory: String,
    /// Which address it advertises.
    pub address: Address,
}

/// A system that a Helm chart, or manifests like a chart's, can run.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait Hosted: Tenant<Pods = Self> + Application {
    /// The program and the subcommand by which its container is known, such as `["vault", "server"]`.
    const COMMAND: &'static [&'static str];
    /// The labels that the program writes on its own pod. A Service that selects by them is taken to list all pods.
    const WRITTEN_LABELS: &'static [&'static str] = &[];
    /// Words in the commands of init containers that write nothing which bears on the model.
    const HARMLESS_INITS: &'static [&'static str] = &[];

    /// The manifests for a scenario that gives none, as YAML.
    fn default_manifests(block: &Node) -> Result<String>;

    /// Interprets the container's image, options, files and preStop hook.
    fn read_container(container: &Container, role: Role) -> Result<Reading<Self>>;

    /// What a probe asks, or `None` if the model cannot answer it.
    fn read_check(handler: &Handler) -> Option<Self::Check>;

    /// Reads the system's block. It must have a host for each of the release's pods.
    fn read_in_pods(block: &Node, release: &Release<Self>, notes: &mut Vec<String>) -> Result<Self>;

    /// Refuses a change of program whose effect the model cannot judge. `before` is `None` for a new workload.
    fn admit(
        _reader: &mut Reader<Self>,
        _role: Role,
        _before: Option<&Self::Program>,
        _after: &Self::Program,
        _step: &Node,
    ) -> Result<()> {
        Ok(())
    }

    /// Adds a host for a pod that a step may come to want.
    fn add_host(world: &mut World<Self>, _role: Role, handle: &str) -> HostId {
        world.sim.add_host(handle)
    }

    /// What an operator does by hand once the pods have been applied, for `begin: settled`.
    async fn set_up(_cue: &Cue<'_, Self>) -> Done {
        Ok(())
    }
}
