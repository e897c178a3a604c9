//! Users' own manifests: the output of `helm template`, `helm get manifest` or `kubectl get -o yaml`.

mod container;
mod labels;
mod objects;
mod placement;
mod probe;
mod revision;
mod shell;
mod unread;
mod workload;

use churnsim_scenario::Support::Decisive;
use churnsim_scenario::{Caveat, Node, Result, SettingGroup};

pub use self::container::{Container, HOST_IP, NODE_NAME, POD_IP, POD_NAME};
pub(crate) use self::objects::Objects;
pub use self::placement::toleration;
pub use self::probe::Handler;
pub use self::revision::digest as revision;
use crate::api::{Budget, Service, Spec};
use crate::{Hosted, Role};

/// What `ignore` may name.
pub const SETTINGS: &[SettingGroup] = &[
    SettingGroup::new("sidecars", Decisive, "Another container's readiness probe, or a readiness gate", ""),
    SettingGroup::new("hidden_config", Decisive, "Config files that come from a Secret or an init container", ""),
    SettingGroup::new("start_script", Decisive, "A command before the system's own that is not understood", ""),
    SettingGroup::new(
        "pod_spec",
        Decisive,
        "A tie to certain nodes, a postStart hook, or a change to what is not modelled",
        "",
    ),
    SettingGroup::new("dropped_clients", Decisive, "A rendering without the DaemonSet, which Helm would delete", ""),
];

/// What some manifests set up for one system.
pub struct Release<S: Hosted> {
    /// The StatefulSet.
    pub servers: Part<S>,
    /// The DaemonSet.
    pub clients: Option<Part<S>>,
}

/// A workload, and the objects that select its pods.
pub struct Part<S: Hosted> {
    /// The workload itself.
    pub spec: Spec<S>,
    /// Its PodDisruptionBudget.
    pub budget: Option<Budget>,
    /// Its Services.
    pub services: Vec<Service>,
    pub(crate) caveats: Vec<Caveat>,
    pub(crate) unread: unread::Unread,
}

impl<S: Hosted> Release<S> {
    /// `client_nodes` is the number of nodes on which a DaemonSet runs. `place` is for errors that concern no object.
    pub(crate) fn read(objects: &Objects, client_nodes: usize, place: &Node) -> Result<Self> {
        let part = |role| {
            let object = objects.workload::<S>(role)?;
            object.map(|object| workload::read(objects, object, role, client_nodes)).transpose()
        };
        let missing = || place.error(format!("no StatefulSet here runs `{}`", S::COMMAND.join(" ")));
        Ok(Self { servers: part(Role::Server)?.ok_or_else(missing)?, clients: part(Role::Client)? })
    }

    /// The workload of that role.
    pub fn part(&self, role: Role) -> Option<&Part<S>> {
        if role == Role::Server { Some(&self.servers) } else { self.clients.as_ref() }
    }

    /// The workloads that it has.
    pub fn parts(&self) -> impl Iterator<Item = (Role, &Part<S>)> {
        Role::BOTH.into_iter().filter_map(|role| Some((role, self.part(role)?)))
    }

    /// How many pods of that role it wants.
    pub fn count(&self, role: Role) -> usize {
        self.part(role).map_or(0, |part| part.spec.replicas)
    }
}

/// The text at a path, or an empty one.
fn text_at<'a>(node: &'a Node, path: &str) -> &'a str {
    node.at(path).map_or("", Node::key)
}

/// The items of the list at a path, if there is one.
fn items_at<'a>(node: &'a Node, path: &str) -> &'a [Node] {
    node.at(path).map_or(&[], Node::one_or_many)
}

/// The whole number at a path.
fn count_at(node: &Node, path: &str) -> Result<Option<u32>> {
    node.at(path).map(|count| count.count_in(0..=i32::MAX as u32)).transpose()
}

/// The value at a path, which must be there.
fn need_at<'a>(node: &'a Node, path: &str) -> Result<&'a Node> {
    path.split('.').try_fold(node, |node, key| node.need(key))
}
