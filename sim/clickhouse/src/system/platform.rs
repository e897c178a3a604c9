//! The Kubernetes cluster under an installation. It is there with or without a `kubernetes` block.

use std::sync::Arc;

use churnsim_kubernetes::platform::{BLOCK, ClusterSpec, EVIDENCE, Places, Run, Words, node_handle};
use churnsim_scenario::{
    Cue, Deployment, Done, Guide, Node, Platform, PlatformKind, Presence, Reader, Repertoire, Result, Script,
    SettingGroup, Supervisor, System,
};

use super::{ClickHouse, World, boot, repertoire};
use crate::input::Spec;
use crate::input::settings::ZOOKEEPER;
use crate::keeper::Identity;

pub const KIND: PlatformKind<ClickHouse> = PlatformKind {
    key: "kubernetes",
    block: BLOCK,
    presence: Presence::Always,
    verbs: Words::VERBS,
    conditions: &[],
    refused_verbs: &[],
    read,
};

pub struct Kubernetes {
    cluster: ClusterSpec,
    /// The first spec.
    spec: Arc<Spec>,
    /// Whether the scenario has the block, and so cares about nodes.
    is_described: bool,
}

fn read(root: &Node, notes: &mut Vec<String>) -> Result<Deployment<ClickHouse>> {
    let mut system = ClickHouse::read(root.need(ClickHouse::KEY)?, notes)?;
    let cluster = ClusterSpec::read(root, notes)?;
    if let Some(manifests) = root.at("kubernetes.manifests") {
        let error = manifests.error("the operator makes the StatefulSets, so `clickhouse` takes no rendered manifests");
        return Err(error.help("give the installation as `clickhouse.manifest`"));
    }
    let ignored = root.get("ignore").map_or(&[][..], Node::one_or_many);
    if ignored.iter().any(|name| name.key().trim().eq_ignore_ascii_case(ZOOKEEPER)) {
        system.keeper_identity = Identity::Ignored;
    }
    let spec = Arc::clone(&system.first.spec);
    Ok((system, Arc::new(Kubernetes { cluster, spec, is_described: root.get("kubernetes").is_some() })))
}

impl Kubernetes {
    /// Makes known the nodes that a spec's hosts need.
    pub fn declare_nodes(&self, reader: &mut Reader<ClickHouse>, spec: &Spec) {
        (0..self.cluster.nodes_for(spec.hosts().count())).for_each(|index| reader.declare_machine(node_handle(index)));
    }

    /// Whether the block may leave fewer nodes than pods.
    pub fn limits_nodes(&self) -> bool {
        self.cluster.nodes.is_some()
    }
}

impl Platform<ClickHouse> for Kubernetes {
    fn summary(&self) -> String {
        format!("Kubernetes {}", self.cluster.version)
    }

    fn evidence(&self) -> &'static str {
        EVIDENCE
    }

    fn settings(&self) -> &'static [SettingGroup] {
        &[]
    }

    fn prepare(&self, reader: &mut Reader<ClickHouse>, block: &Node) -> Result<()> {
        self.declare_nodes(reader, &self.spec);
        if self.limits_nodes() {
            <ClickHouse as churnsim_kubernetes::Tenant>::admit_node_verb(reader, block.need("nodes")?);
        }
        Ok(())
    }

    fn guide(&self, system: &ClickHouse, handles: &[String], guide: &mut Guide) {
        super::guide::add_to(guide, system, handles);
    }

    fn repertoire(&self) -> Repertoire {
        repertoire::of(&self.spec, self.is_described)
    }

    fn install(&self, world: &mut World, handles: &[String]) -> Box<dyn Supervisor<ClickHouse>> {
        let hosts = world.sim.hosts().ids().filter(|&host| !world.state.is_deployment(host));
        Vec::from_iter(hosts).into_iter().for_each(|host| world.sim.destroy(host));
        Box::new(Run::new(&self.cluster, self.cluster.nodes_for(handles.len() - 2), Places::ByName, world))
    }

    fn boot<'a>(&'a self, cue: &'a Cue<'_, ClickHouse>) -> Script<'a, Done> {
        Box::pin(boot::boot(cue))
    }

    fn follow_up(&self, cue: &Cue<'_, ClickHouse>) {
        Run::follow_up(cue);
    }
}
