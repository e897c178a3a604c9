//! What can be known, before a run, of the hosts that a step acts on.

use indexmap::IndexSet;

use super::{Nodes, Reader, Selector};
use crate::{Membership, System};

/// The most handles that a note lists.
const LISTED: usize = 6;

/// The hosts that some nodes may stand for.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The handles that they may select.
    pub possible: IndexSet<String>,
    /// Those that they are sure to select. Within a `for_each`, its word selects each of its nodes in turn.
    pub certain: IndexSet<String>,
}

/// A step whose change some hosts will read only when they next start.
pub(super) struct Unread {
    step: String,
    hosts: IndexSet<String>,
    /// Whether it is known which hosts it changed.
    is_certain: bool,
    /// The hosts of which a later step starts some, such as whichever leads.
    partly_started: IndexSet<String>,
}

impl Reach {
    pub(super) fn exactly(handles: impl IntoIterator<Item = String>) -> Self {
        let certain: IndexSet<String> = handles.into_iter().collect();
        Self { possible: certain.clone(), certain }
    }

    fn add(&mut self, handle: &str, membership: Membership) {
        if membership != Membership::Never {
            self.possible.insert(handle.to_owned());
        }
        if membership == Membership::Always {
            self.certain.insert(handle.to_owned());
        }
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.possible.extend(other.possible.iter().cloned());
        self.certain.extend(other.certain.iter().cloned());
    }
}

impl<S: System> Reader<S> {
    /// The hosts that nodes of the step being read may stand for.
    pub fn reach(&self, nodes: Nodes) -> Reach {
        let mut reach = Reach::default();
        for (word, selector) in &self.slots.nodes[nodes.0].0 {
            let membership = |handle: &str| match selector {
                Selector::Group(group) => self.system.input().membership(*group, handle),
                Selector::All => Membership::Always,
                _ => Membership::Sometimes,
            };
            match selector {
                Selector::Host(_) if self.machines.contains(word) => {
                    self.present_handles().for_each(|handle| reach.add(handle, Membership::Sometimes));
                }
                Selector::Bound => {
                    self.bound.iter().rfind(|(bound, _)| bound == word).iter().for_each(|(_, own)| reach.extend(own))
                }
                Selector::Host(_) => match self.names.get(word).filter(|_| !self.handles.contains(word)) {
                    Some(named) => reach.extend(named),
                    None => reach.add(word, Membership::Always),
                },
                Selector::All | Selector::Group(_) | Selector::Zone(_) => {
                    self.present_handles().for_each(|handle| reach.add(handle, membership(handle)));
                }
            }
        }
        reach
    }

    /// The handles of the hosts that the steps so far are sure to have made, and not sure to have destroyed.
    pub fn present_handles(&self) -> impl Iterator<Item = &String> {
        self.handles.iter().filter(|handle| !self.absent.contains(*handle))
    }

    /// The hosts that the step being read acts on.
    pub(super) fn subjects(&self) -> Reach {
        if self.slots.nodes.is_empty() { Reach::default() } else { self.reach(Nodes(0)) }
    }

    /// Says that the step changes what its nodes read at their next start, so that the user is told of those that no
    /// later step starts.
    pub fn awaits_start(&mut self) {
        self.is_change_deferred = true;
    }

    /// Says that the step may lead a platform to start any host.
    pub fn may_start_any(&mut self) {
        self.unread.clear();
    }

    /// Whether the host has yet to read the change that the step of that number made.
    pub fn is_unread(&self, step: &str, handle: &str) -> bool {
        self.unread.iter().any(|change| change.step == step && change.hosts.contains(handle))
    }

    pub(super) fn defer_change(&mut self) {
        let Reach { possible, certain } = self.subjects();
        let is_certain = possible.len() == certain.len();
        self.unread.push(Unread {
            step: self.step_number(),
            hosts: possible,
            is_certain,
            partly_started: IndexSet::new(),
        });
    }

    /// The step being read starts or destroys its nodes, so no change waits on them any more.
    pub(super) fn settle_changes(&mut self) {
        if self.unread.is_empty() {
            return;
        }
        let Reach { possible, certain } = self.subjects();
        let is_looped = self.times.at_most > 1;
        for change in &mut self.unread {
            if !change.is_certain && !change.hosts.is_disjoint(&possible) {
                change.hosts.clear();
            }
            // Two such steps, as for `followers` and then `leader`, may well have started all.
            let mut is_started = |host: &String| {
                certain.contains(host)
                    || possible.contains(host) && (is_looped || !change.partly_started.insert(host.clone()))
            };
            change.hosts.retain(|host| !is_started(host));
        }
    }

    pub(super) fn note_unread_changes(&mut self) {
        for Unread { step, hosts, is_certain, partly_started } in std::mem::take(&mut self.unread) {
            let (partly, never): (Vec<&String>, Vec<&String>) =
                hosts.iter().partition(|host| partly_started.contains(*host));
            let start = format!("step {step} takes effect at a node's next start, and");
            if !never.is_empty() {
                let who = if is_certain { listed(&never) } else { "its nodes".to_owned() };
                self.note(format!("{start} no later step starts {who}"));
            }
            if partly.len() > 1 {
                self.note(format!("{start} later steps start only some of {}", listed(&partly)));
            }
        }
    }
}

fn listed(handles: &[&String]) -> String {
    let first: Vec<&str> = handles.iter().take(LISTED).map(|handle| handle.as_str()).collect();
    match handles.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
