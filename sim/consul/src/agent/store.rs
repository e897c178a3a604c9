//! The replicated state: the catalog, the KV store and autopilot's settings.
//!
//! Follows `ensureNodeTxn` in Consul 1.7.3 `agent/consul/state/catalog.go`.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name, NameMap, NodeId};

use crate::peer::{Peer, Tags};
use crate::release::Behaviour;
use churnsim_hashicorp::autopilot;
use churnsim_hashicorp::cluster::{Presence, WriteId};
use churnsim_hashicorp::raft::StateMachine;

/// The service that the leader registers for each server.
pub const CONSUL_SERVICE: &str = "consul";

/// The state of a node's `serfHealth` check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Passing,
    Critical,
}

/// What a registration does to a node that exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeUpdate {
    Skip,
    /// Sets the ID and the address, as the leader does.
    Identity,
    /// Sets the tagged addresses and metadata too, as the node's own agent does.
    Full,
}

pub struct Registration {
    pub peer: Rc<Peer>,
    pub update: NodeUpdate,
    pub health: Option<Health>,
    pub service: Option<Arc<str>>,
}

pub enum Command {
    Put {
        key: Arc<str>,
        value: Arc<str>,
        id: WriteId,
    },
    Register(Registration),
    /// Names are in lower case.
    Deregister(Name),
    DeregisterService(Name, Arc<str>),
    Autopilot(autopilot::Config),
}

#[derive(Clone, PartialEq, Eq)]
pub struct CatalogNode {
    pub name: Name,
    pub label: Rc<str>,
    pub id: Option<NodeId>,
    pub ip: Ip,
    /// The address in the tagged addresses, which only the node's own agent writes.
    pub tagged_ip: Option<Ip>,
    pub health: Option<Health>,
    pub services: Vec<Arc<str>>,
}

impl CatalogNode {
    pub fn has_service(&self, service: &str) -> bool {
        self.services.iter().any(|held| **held == *service)
    }
}

/// A name is held by a node with another ID.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreError {
    name: Rc<str>,
    wanted_by: NodeId,
    held_by: NodeId,
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, wanted_by, held_by } = self;
        write!(f, "failed inserting node: Error while renaming Node ID: \"{wanted_by}\": ")?;
        write!(f, "Node name {name} is reserved by node {held_by} with name {name}")
    }
}

/// The catalog nodes that a command changed, and whether each came or went.
type Changes = Vec<(Name, Option<Presence>)>;

pub type Applied = Result<Changes, StoreError>;

#[derive(Clone)]
pub struct Store {
    /// Those of the server that holds it.
    rules: Behaviour,
    /// By name in lower case.
    nodes: NameMap<Rc<CatalogNode>>,
    names_by_id: BTreeMap<NodeId, Name>,
    values: BTreeMap<Arc<str>, Arc<str>>,
    writes: Vec<WriteId>,
    /// Written by the first leader from its own config. Later config files do not change it.
    pub autopilot: Option<autopilot::Config>,
}

impl Store {
    pub fn new(rules: Behaviour) -> Self {
        Self {
            rules,
            nodes: NameMap::default(),
            names_by_id: BTreeMap::new(),
            values: BTreeMap::new(),
            writes: Vec::new(),
            autopilot: None,
        }
    }

    pub fn node(&self, folded: Name) -> Option<&Rc<CatalogNode>> {
        self.nodes.get(folded)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (Name, &Rc<CatalogNode>)> {
        self.nodes.iter()
    }

    pub fn get(&self, key: &str) -> Option<Arc<str>> {
        self.values.get(key).cloned()
    }

    pub fn writes(&self) -> impl Iterator<Item = WriteId> {
        self.writes.iter().copied()
    }

    /// Whether the state machine would take the registration.
    pub fn check(&self, registration: &Registration) -> Result<(), StoreError> {
        let peer = &registration.peer;
        let holder = self
            .nodes
            .get(peer.meta.folded)
            .filter(|_| self.rules.catalog_rename && registration.update != NodeUpdate::Skip);
        let holder = holder.filter(|holder| !self.rules.replace_failed_node || holder.health == Some(Health::Passing));
        match (holder.and_then(|holder| holder.id), peer.meta.id) {
            (Some(held_by), Some(wanted_by)) if held_by != wanted_by => {
                Err(StoreError { name: Rc::clone(&peer.label), wanted_by, held_by })
            }
            _ => Ok(()),
        }
    }

    fn register(&mut self, registration: &Registration, changes: &mut Changes) {
        let Registration { peer, update, health, service } = registration;
        let updates_node = *update != NodeUpdate::Skip || self.nodes.get(peer.meta.folded).is_none();
        // A known ID under a new name is a rename, which deletes the old node with its services and checks.
        let old_name = peer.meta.id.and_then(|id| self.names_by_id.get(&id)).copied();
        if let Some(old) =
            old_name.filter(|&old| updates_node && self.rules.catalog_rename && self.nodes[old].name != peer.name)
        {
            self.delete(old, changes);
        }
        let before = self.nodes.get(peer.meta.folded).cloned();
        let Peer { name, ip, meta: Tags { id, .. }, .. } = **peer;
        let label = Rc::clone(&peer.label);
        let mut node = match before.as_deref().cloned() {
            None => CatalogNode { name, label, id, ip, tagged_ip: None, health: None, services: Vec::new() },
            Some(old) if updates_node => CatalogNode { name, label, id, ip, ..old },
            Some(old) => old,
        };
        node.tagged_ip = (*update == NodeUpdate::Full).then_some(ip).or(node.tagged_ip);
        node.health = health.or(node.health);
        if let Some(service) = service.as_ref().filter(|service| !node.has_service(service)) {
            node.services.push(Arc::clone(service));
        }
        if before.as_deref() != Some(&node) {
            changes.push((name, before.is_none().then_some(Presence::In)));
            self.delete(peer.meta.folded, &mut Vec::new());
            self.names_by_id.extend(node.id.map(|id| (id, peer.meta.folded)));
            self.nodes.insert(peer.meta.folded, Rc::new(node));
        }
    }

    fn delete(&mut self, folded: Name, changes: &mut Changes) {
        let Some(node) = self.nodes.remove(folded) else { return };
        if let Some(id) = node.id.filter(|id| self.names_by_id.get(id) == Some(&folded)) {
            self.names_by_id.remove(&id);
        }
        changes.push((node.name, Some(Presence::Out)));
    }
}

impl StateMachine for Store {
    type Command = Command;
    type Response = Applied;

    fn apply(&mut self, command: &Command) -> Applied {
        let mut changes = Vec::new();
        match command {
            Command::Put { key, value, id } => {
                self.values.insert(Arc::clone(key), Arc::clone(value));
                self.writes.push(*id);
            }
            Command::Autopilot(config) => self.autopilot = Some(*config),
            Command::Deregister(folded) => self.delete(*folded, &mut changes),
            Command::DeregisterService(folded, service) => {
                if let Some(node) = self.nodes.get_mut(*folded).filter(|node| node.has_service(service)) {
                    Rc::make_mut(node).services.retain(|held| held != service);
                    changes.push((node.name, None));
                }
            }
            Command::Register(registration) => {
                self.check(registration)?;
                self.register(registration, &mut changes);
            }
        }
        Ok(changes)
    }

    fn restore(&mut self, snapshot: Option<&Self>) {
        *self = Self { rules: self.rules, ..snapshot.cloned().unwrap_or_else(|| Self::new(self.rules)) };
    }
}
