//! The objects of some manifests, and what `kubectl apply` makes of more.

use churnsim_scenario::{Node, Result, Source, Value};

use super::{items_at, text_at};
use crate::{Hosted, Role};

/// All other kinds are passed over.
const KINDS: [&str; 7] =
    ["StatefulSet", "DaemonSet", "ConfigMap", "Secret", "Service", "PodDisruptionBudget", "NetworkPolicy"];

/// The objects of the kinds that are read.
#[derive(Clone, Default)]
pub struct Objects(Vec<Node>);

fn identity(object: &Node) -> [&str; 2] {
    ["kind", "metadata.name"].map(|path| text_at(object, path))
}

impl Objects {
    /// Reads a path, a map, or a list of those. No text in them prints.
    pub fn load(node: &Node) -> Result<Self> {
        let mut objects = Self::default();
        for item in node.one_or_many() {
            if item.as_text().is_none() {
                objects.add(item)?;
                continue;
            }
            let source = Source::read(&item.path()?).map_err(|error| error.or_at(&item.span))?;
            source.documents()?.iter().try_for_each(|document| objects.add(document))?;
        }
        Ok(objects)
    }

    pub fn parse(name: &str, text: String) -> Result<Self> {
        Ok(Self(Source::new(name, text).documents()?))
    }

    fn add(&mut self, object: &Node) -> Result<()> {
        object.withhold();
        if object.is_null() {
            return Ok(());
        }
        let kind = object.entries().and_then(|_| object.need("kind"))?;
        if kind.key().ends_with("List") {
            return items_at(object, "items").iter().try_for_each(|item| self.add(item));
        }
        if KINDS.contains(&kind.key()) {
            kind.disclose();
            super::need_at(object, "metadata.name")?.disclose();
            self.put(object.clone());
        }
        Ok(())
    }

    fn put(&mut self, object: Node) {
        match self.0.iter_mut().find(|known| identity(known) == identity(&object)) {
            Some(known) => *known = object,
            None => self.0.push(object),
        }
    }

    /// Each of the others takes the place of the object with its kind and name.
    pub fn replace(&mut self, others: &Self) {
        others.0.iter().for_each(|object| self.put(object.clone()));
    }

    /// Whether these are a whole rendering, and not just some files of one.
    pub fn is_whole<S: Hosted>(&self) -> bool {
        matches!(self.workload::<S>(Role::Server), Ok(Some(_))) && self.of_kind("Service").next().is_some()
    }

    pub fn remove_budgets(&mut self) {
        self.0.retain(|object| text_at(object, "kind") != "PodDisruptionBudget");
    }

    /// Merges a map into the object that it names, or else into the system's StatefulSet. Returns the object as a set.
    pub fn patch<S: Hosted>(&mut self, patch: &Node) -> Result<Self> {
        patch.withhold();
        let [kind, name] = identity(patch);
        let target = match (kind, name) {
            ("" | "StatefulSet", "") => self.workload::<S>(Role::Server)?,
            ("DaemonSet", "") => self.workload::<S>(Role::Client)?,
            _ => self.named(kind, name),
        };
        if kind.is_empty() {
            patch.fields(["apiVersion", "metadata", "spec"])?;
        }
        let Some(mut merged) = target.cloned() else {
            let names = self.of_kind(kind).map(|object| identity(object)[1]);
            let error = patch
                .error("the manifests have no such object")
                .help("to make one, put it in a list: `apply: [{ ... }]`");
            return Err(error.suggesting(name, names));
        };
        merge(&mut merged, patch);
        let mut patched = Self::default();
        patched.add(&merged)?;
        self.replace(&patched);
        Ok(patched)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn of_kind<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Node> {
        self.0.iter().filter(move |object| text_at(object, "kind") == kind)
    }

    pub(super) fn named(&self, kind: &str, name: &str) -> Option<&Node> {
        self.0.iter().find(|object| identity(object) == [kind, name])
    }

    /// The one StatefulSet or DaemonSet that runs the system.
    pub fn workload<S: Hosted>(&self, role: Role) -> Result<Option<&Node>> {
        let kind = if role == Role::Server { "StatefulSet" } else { "DaemonSet" };
        let mut own = self.of_kind(kind).filter(|object| super::container::find::<S>(object).is_some());
        let first = own.next();
        match own.next() {
            Some(second) => Err(second
                .error(format!("a second {kind} runs `{}`", S::COMMAND.join(" ")))
                .help("a scenario has one release, whose objects keep their names")),
            None => Ok(first),
        }
    }

    /// As a tree, for the reader's memory.
    pub fn to_tree(&self, place: &Node) -> Node {
        Node::new(Value::List(self.0.clone()), place.span.clone())
    }

    pub fn of_tree(tree: &Node) -> Self {
        Self(tree.one_or_many().to_vec())
    }
}

/// A strategic merge: the items of a list are matched by their `name`, if they have one.
fn merge(target: &mut Node, patch: &Node) {
    let has_name = |item: &Node| item.get("name").is_some();
    match (&mut target.value, &patch.value) {
        (Value::Map(entries), Value::Map(changes)) => {
            for (key, change) in changes {
                match entries.iter_mut().find(|(known, _)| known.key() == key.key()) {
                    Some((_, known)) => merge(known, change),
                    None => entries.push((key.clone(), change.clone())),
                }
            }
        }
        (Value::List(items), Value::List(changes)) if !changes.is_empty() && changes.iter().all(has_name) => {
            for change in changes {
                match items.iter_mut().find(|item| text_at(item, "name") == text_at(change, "name")) {
                    Some(item) => merge(item, change),
                    None => items.push(change.clone()),
                }
            }
        }
        _ => *target = patch.clone(),
    }
}
