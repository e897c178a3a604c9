//! The catalog, and what the leader writes to it for each member.
//!
//! Follows `ensureNodeTxn` in Consul 1.7.3 `agent/consul/state/catalog.go`, and `handleAliveMember` and its kin in `leader.go`.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name, NameMap, NodeId};

use crate::release::Behaviour;
use churnsim_hashicorp::agent::{self, Peer, Standing, Tags, is_same_name};
use churnsim_hashicorp::operator::Presence;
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
    Register(Registration),
    /// Names are in lower case.
    Deregister(Name),
    DeregisterService(Name, Arc<str>),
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
pub struct NameReserved {
    name: Rc<str>,
    wanted_by: NodeId,
    held_by: NodeId,
}

impl fmt::Display for NameReserved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, wanted_by, held_by } = self;
        write!(f, "failed inserting node: Error while renaming Node ID: \"{wanted_by}\": ")?;
        write!(f, "Node name {name} is reserved by node {held_by} with name {name}")
    }
}

/// The catalog nodes that a command changed, and whether each came or went.
type Changes = Vec<(Name, Option<Presence>)>;

pub type Applied = Result<Changes, NameReserved>;

#[derive(Clone)]
pub struct Catalog {
    /// Those of the server that holds it.
    rules: Behaviour,
    /// By name in lower case.
    nodes: NameMap<Rc<CatalogNode>>,
    names_by_id: BTreeMap<NodeId, Name>,
}

impl Catalog {
    pub fn new(rules: Behaviour) -> Self {
        Self { rules, nodes: NameMap::default(), names_by_id: BTreeMap::new() }
    }

    pub fn node(&self, folded: Name) -> Option<&Rc<CatalogNode>> {
        self.nodes.get(folded)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (Name, &Rc<CatalogNode>)> {
        self.nodes.iter()
    }

    /// Whether the state machine would take the registration.
    pub fn check(&self, registration: &Registration) -> Result<(), NameReserved> {
        let peer = &registration.peer;
        let holder = self
            .nodes
            .get(peer.meta.folded)
            .filter(|_| self.rules.catalog_rename && registration.update != NodeUpdate::Skip);
        let holder = holder.filter(|holder| !self.rules.replace_failed_node || holder.health == Some(Health::Passing));
        match (holder.and_then(|holder| holder.id), peer.meta.id) {
            (Some(held_by), Some(wanted_by)) if held_by != wanted_by => {
                Err(NameReserved { name: Rc::clone(&peer.label), wanted_by, held_by })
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

impl StateMachine for Catalog {
    type Command = Command;
    type Response = Applied;

    fn apply(&mut self, command: &Command) -> Applied {
        let mut changes = Vec::new();
        match command {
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

impl agent::Catalog for Catalog {
    /// The test ignores the node ID.
    fn command_for(&self, leader: &Peer, peer: &Rc<Peer>, standing: Standing) -> Option<Command> {
        let node = self.node(peer.meta.folded);
        let (health, update) = match standing {
            _ if peer.meta.datacenter != leader.meta.datacenter => return None,
            Standing::Alive => (Health::Passing, NodeUpdate::Identity),
            Standing::Failed if node.is_none() && self.rules.ignore_failed_unregistered => return None,
            Standing::Failed => (Health::Critical, NodeUpdate::Skip),
            _ if node.is_none() || is_same_name(peer, leader, &self.rules.agent) => return None,
            _ => return Some(Command::Deregister(peer.meta.folded)),
        };
        let needs_service = standing == Standing::Alive && peer.meta.is_server();
        let is_in_line = node.is_some_and(|node| {
            let is_at_address = node.ip == peer.ip || update == NodeUpdate::Skip;
            is_at_address && node.health == Some(health) && (!needs_service || node.has_service(CONSUL_SERVICE))
        });
        let service = || needs_service.then(|| CONSUL_SERVICE.into());
        (!is_in_line).then(|| {
            Command::Register(Registration { peer: Rc::clone(peer), update, health: Some(health), service: service() })
        })
    }

    fn orphans(&self, is_member: impl Fn(Name) -> bool) -> impl Iterator<Item = Name> {
        self.nodes().filter(move |(_, node)| node.health.is_some() && !is_member(node.name)).map(|(folded, _)| folded)
    }

    fn removal(&self, folded: Name) -> Option<(Rc<str>, Command)> {
        Some((Rc::clone(&self.node(folded)?.label), Command::Deregister(folded)))
    }

    fn would_take(&self, command: &Command) -> bool {
        !matches!(command, Command::Register(registration) if self.check(registration).is_err())
    }
}
