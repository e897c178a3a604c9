//! The context in which steps and conditions are read.

use std::sync::Arc;

use churnsim_engine::{DurationRange, PatternId};
use indexmap::{IndexMap, IndexSet};

use super::reach::Unread;
use super::{Exprs, Reach, Zone};
use crate::caveat::Ignored;
use crate::{Caveat, Errors, Group, Node, Platform, Result, System, limits};

/// Nodes named in a step or an invariant. [`Picks`](crate::Picks) gives the hosts when it runs.
#[derive(Clone, Copy, Debug)]
pub struct Nodes(pub(crate) usize);

/// A duration in a step, which may be a range. [`Picks`](crate::Picks) gives what was drawn when it runs.
#[derive(Clone, Copy, Debug)]
pub struct Drawn(pub(crate) usize);

/// One word of NODES.
#[derive(Clone, Debug)]
pub(crate) enum Selector {
    All,
    Group(Group),
    Zone(Zone),
    Bound,
    /// A handle or a node's name. A configured name comes with the handle of the host that has it at first.
    Host(Option<String>),
}

/// What NODES stand for on a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    AsNamed,
    /// A machine stands for the hosts on it.
    Hosts,
    /// A host stands for its machine.
    Machines,
}

/// What must be resolved or drawn when a step begins.
#[derive(Debug, Default)]
pub(crate) struct Slots {
    pub nodes: Vec<(Vec<(String, Selector)>, Level)>,
    pub durations: Vec<DurationRange>,
}

/// How often the step being read runs.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub at_least: u64,
    pub at_most: u64,
}

/// Turns the values in a verb or condition into typed ones, and keeps track of the names that a scenario has.
pub struct Reader<S: System> {
    pub(super) system: Arc<S>,
    pub(super) platform: Option<Arc<dyn Platform<S>>>,
    /// The handles of the platform's machines.
    pub(super) machines: IndexSet<String>,
    groups: Vec<String>,
    zones: Vec<Zone>,
    pub(super) handles: IndexSet<String>,
    /// The handles of hosts that may never be added, or that a step has destroyed.
    pub(super) absent: IndexSet<String>,
    /// The node names that the system's block or a step gives, and to which hosts.
    pub(super) names: IndexMap<String, Reach>,
    configured_names: IndexMap<String, String>,
    certain_hosts: u64,
    /// Handles are checked last, because a later step may add the host.
    used_handles: Vec<Node>,
    pub(super) bound: Vec<(String, Reach)>,
    pub(super) slots: Slots,
    pub(super) times: Times,
    /// The number of the step being read, such as `[2, 1]` for step 2.1.
    pub(super) position: Vec<usize>,
    /// The conditions of the user's own invariants.
    pub(super) defined: IndexMap<String, Node>,
    pub(super) conditions_read: usize,
    pub(super) patterns: IndexSet<String>,
    pub(super) reads_log: bool,
    pub(super) exprs: Vec<(Node, Vec<(String, Nodes)>)>,
    pub(super) notes: IndexSet<String>,
    pub(super) ignored: Ignored,
    /// The changes that no later step has started a process to read.
    pub(super) unread: Vec<Unread>,
    /// Whether the step being read makes such a change.
    pub(super) is_change_deferred: bool,
    /// How many steps can violate `assert`.
    pub(super) assertions: usize,
    /// Whether a step waits for a condition, and so can get a run stuck.
    pub(super) has_gate: bool,
    pub(super) errors: Errors,
    memories: Vec<Option<Node>>,
}

impl<S: System> Reader<S> {
    pub(super) fn new(system: Arc<S>, zones: Vec<Zone>, block: &Node) -> Result<Self> {
        let configured_names: IndexMap<String, String> = system.input().node_names().into_iter().collect();
        let reach = |(name, handle): (&String, &String)| (name.clone(), Reach::exactly([handle.clone()]));
        let mut reader = Self {
            platform: None,
            machines: IndexSet::new(),
            zones,
            absent: IndexSet::new(),
            names: configured_names.iter().map(reach).collect(),
            configured_names,
            groups: system.groups(),
            handles: system.handles().into_iter().collect(),
            system,
            certain_hosts: 0,
            used_handles: Vec::new(),
            bound: Vec::new(),
            slots: Slots::default(),
            times: Times { at_least: 1, at_most: 1 },
            position: Vec::new(),
            defined: IndexMap::new(),
            conditions_read: 0,
            patterns: IndexSet::new(),
            reads_log: false,
            exprs: Vec::new(),
            notes: IndexSet::new(),
            ignored: Ignored::default(),
            unread: Vec::new(),
            is_change_deferred: false,
            assertions: 0,
            has_gate: false,
            errors: Errors::default(),
            memories: vec![None],
        };
        reader.count_hosts(reader.handles.len() as u64, block)?;
        Ok(reader)
    }

    /// The system's block.
    pub fn system(&self) -> Arc<S> {
        Arc::clone(&self.system)
    }

    /// The platform's block, which must be there and of that type.
    pub fn platform<T: Platform<S>>(&self) -> Arc<T> {
        let platform: Arc<dyn std::any::Any + Send + Sync> =
            self.platform.clone().expect("the scenario has a platform");
        platform.downcast().expect("a platform knows its own type")
    }

    /// Makes the handle of one of the platform's machines known.
    pub fn declare_machine(&mut self, handle: String) {
        self.machines.insert(handle);
    }

    /// A tree that the system may keep from one verb to the next, such as a manifest as edited so far. There is one for
    /// each way through the `one_of` steps so far, up to a limit.
    pub fn memories(&mut self) -> &mut Vec<Option<Node>> {
        &mut self.memories
    }

    /// Tells the user something about the input, once.
    pub fn note(&mut self, note: String) {
        self.notes.insert(note);
    }

    /// Refuses or notes something that the model does not implement, unless the scenario ignores it.
    pub fn caveat(&mut self, caveat: Caveat) {
        self.ignored.weigh(caveat, &mut self.notes, &mut self.errors);
    }

    /// The number of the step being read, such as `2.1`.
    pub fn step_number(&self) -> String {
        self.position.iter().map(usize::to_string).collect::<Vec<_>>().join(".")
    }

    /// Makes a name known that the step being read gives to these nodes, or with `None` to a host that it adds.
    pub fn declare_name(&mut self, name: &str, nodes: Option<Nodes>) {
        let reach = nodes.map(|nodes| self.reach(nodes)).unwrap_or_default();
        self.names.insert(name.trim().to_owned(), reach);
    }

    /// Makes a name known that always stands for the host with that handle.
    pub fn declare_alias(&mut self, name: String, handle: String) {
        self.names.insert(name.clone(), Reach::exactly([handle.clone()]));
        self.configured_names.insert(name, handle);
    }

    /// Whether the word is a handle or a node's name.
    pub fn is_known_name(&self, word: &str) -> bool {
        self.handles.contains(word) || self.names.contains_key(word) || self.machines.contains(word)
    }

    /// Reads NODES.
    pub fn nodes(&mut self, node: &Node) -> Result<Nodes> {
        self.nodes_at(node, Level::Hosts)
    }

    /// Reads NODES that stand for the platform's machines.
    pub fn machines(&mut self, node: &Node) -> Result<Nodes> {
        self.nodes_at(node, Level::Machines)
    }

    pub(super) fn nodes_at(&mut self, node: &Node, level: Level) -> Result<Nodes> {
        if node.one_or_many().is_empty() {
            return Err(node.expected("at least one node"));
        }
        let selectors = node.one_or_many().iter().map(|word| self.selector(word)).collect::<Result<_>>()?;
        self.slots.nodes.push((selectors, level));
        Ok(Nodes(self.slots.nodes.len() - 1))
    }

    /// Reads the NODES under the key `node`.
    pub fn node(&mut self, args: &Node) -> Result<Nodes> {
        self.nodes(args.need("node")?)
    }

    /// Reads a duration or a range of them.
    pub fn duration(&mut self, node: &Node) -> Result<Drawn> {
        Ok(self.range(node.duration_range()?))
    }

    /// Makes a handle known, for a host that a verb may add.
    pub fn declare(&mut self, handle: String, at: &Node) -> Result<()> {
        let is_new = self.handles.insert(handle);
        self.count_hosts(is_new.into(), at)
    }

    /// Makes known the next `count` handles of the series `prefix1`, `prefix2`, ..., for each time the step may run.
    pub fn declare_next(&mut self, prefix: &str, count: u64, at: &Node) -> Result<()> {
        self.count_hosts(count.saturating_mul(self.times.at_least), at)?;
        let room = (2 * limits::HOSTS).saturating_sub(self.handles.len()) as u64;
        let is_in_series = |handle: &&String| handle.strip_prefix(prefix).is_some_and(|n| n.parse::<u32>().is_ok());
        let taken = self.handles.iter().filter(is_in_series).count() as u64;
        let numbers = taken + 1..=taken + count.saturating_mul(self.times.at_most).min(room);
        let last_certain = taken + count.saturating_mul(self.times.at_least).min(room);
        for number in numbers {
            let handle = format!("{prefix}{number}");
            self.absent.extend((number > last_certain).then(|| handle.clone()));
            self.handles.insert(handle);
        }
        Ok(())
    }

    pub(super) fn range(&mut self, range: DurationRange) -> Drawn {
        self.slots.durations.push(range);
        Drawn(self.slots.durations.len() - 1)
    }

    pub(super) fn pattern(&mut self, text: &str) -> PatternId {
        self.reads_log = true;
        PatternId(self.patterns.insert_full(text.to_owned()).0)
    }

    /// Reads the word after `as`, and makes it known to the steps that follow.
    pub(super) fn bind(&mut self, word: &Node, reach: Reach) -> Result<String> {
        let text = word.text()?.to_owned();
        let is_handle = self.handles.contains(&text) || self.machines.contains(&text);
        if text == "all" || self.groups.contains(&text) || is_handle || self.zone(&text).is_some() {
            let error = word.error(format!("{} already names nodes", word.mention()));
            return Err(error.help("choose another word, such as `it`"));
        }
        word.disclose();
        self.bound.push((text.clone(), reach));
        Ok(text)
    }

    /// Makes the checks that need the whole file.
    pub(super) fn finish(&mut self) -> Exprs {
        let zones: Vec<String> = self.zones.iter().map(Zone::to_string).collect();
        let used = std::mem::take(&mut self.used_handles);
        let unknown: Vec<&Node> = used.iter().filter(|word| !self.is_known_name(word.key().trim())).take(30).collect();
        for word in unknown {
            let bound = self.bound.iter().map(|(word, _)| word);
            let words = self
                .groups
                .iter()
                .chain(&zones)
                .chain(bound)
                .chain(&self.handles)
                .chain(self.names.keys())
                .chain(&self.machines);
            let error = word.unknown("node", std::iter::once("all").chain(words.map(String::as_str)));
            let lacks_zones = zones.is_empty() && word.key().starts_with("zone");
            self.errors.push(if lacks_zones {
                error.help("zones need a top-level key such as `zones: 3`")
            } else {
                error
            });
        }
        self.note_unread_changes();
        let of_platform = self.platform.as_ref().map_or(&[][..], |platform| platform.settings());
        self.ignored.check(&[self.system.input().settings(), of_platform].concat(), &mut self.errors);
        Exprs::compile(std::mem::take(&mut self.exprs), &self.handles, &mut self.errors)
    }

    fn selector(&mut self, word: &Node) -> Result<(String, Selector)> {
        let text =
            word.as_text().ok_or_else(|| word.expected("a handle such as s1, a group or a list of them"))?.trim();
        let selector = if text == "all" {
            Selector::All
        } else if let Some(group) = self.groups.iter().position(|group| group == text) {
            Selector::Group(Group(group))
        } else if let Some(zone) = self.zone(text) {
            Selector::Zone(zone)
        } else if self.bound.iter().any(|(bound, _)| bound == text) {
            Selector::Bound
        } else {
            self.used_handles.push(word.clone());
            Selector::Host(self.configured_names.get(text).cloned())
        };
        if !matches!(selector, Selector::Host(None)) || self.handles.contains(text) || self.machines.contains(text) {
            word.disclose();
        }
        Ok((text.to_owned(), selector))
    }

    fn zone(&self, word: &str) -> Option<Zone> {
        self.zones.iter().copied().find(|zone| zone.to_string() == word)
    }

    fn count_hosts(&mut self, more: u64, at: &Node) -> Result<()> {
        self.certain_hosts = self.certain_hosts.saturating_add(more);
        if self.certain_hosts > limits::HOSTS as u64 {
            return Err(at.error(format!("more than the limit of {} hosts", limits::HOSTS)));
        }
        Ok(())
    }
}
