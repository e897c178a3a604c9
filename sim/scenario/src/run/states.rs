//! What the nodes' states were during a run, and where they disagree.

use churnsim_engine::{Duration, HostId, Power, Time};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::plan::describe_host;
use crate::{Driver, System, Wanted};

/// The text of all the states that a film keeps.
const STATE_BYTES: usize = 2 << 20;
/// The pairs of hosts that a film looks at in all, since each host may list all others.
const PAIRS: usize = 1_500_000;

/// Every node's state at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// When.
    pub at: Duration,
    /// What each node knows.
    pub nodes: Vec<Value>,
    /// Where nodes differ on what they should agree on, in plain words.
    pub disagreements: Vec<String>,
}

/// One node over time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    /// Each role that it took, and when.
    pub roles: Vec<(Duration, &'static str)>,
    /// Each state that it was seen in: an index into [`Film::fields`] for each field.
    pub states: Vec<(Duration, Vec<usize>)>,
}

/// The nodes' roles and states over a whole run. Roles are exact. In a large run, states are sampled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Film {
    /// By handle.
    pub lanes: IndexMap<String, Lane>,
    /// The distinct fields of states, each as the JSON `[key, value]`.
    pub fields: IndexSet<String>,
    /// Whether some changes of state are left out.
    pub is_sampled: bool,
    bytes: usize,
    pairs: usize,
    role_revision: Option<u64>,
    state_revision: Option<u64>,
    next_state: Time,
}

impl State {
    pub(super) fn of<S: System>(driver: &impl Driver<S>, at: Duration) -> Self {
        let hosts = driver.hosts().ids().filter(|&host| driver.exists(host));
        let nodes: Vec<Value> = hosts.map(|host| describe_host(driver, host, Wanted::All)).collect();
        let disagreements = S::AGREED.iter().flat_map(|path| disagreements(&nodes, path)).collect();
        Self { at, nodes, disagreements }
    }
}

/// The items at a path that only some of the running nodes have. A node with nothing there has no view.
fn disagreements(nodes: &[Value], path: &str) -> Vec<String> {
    let pointer = format!("/{}", path.replace('.', "/"));
    let (mut viewers, mut holders) = (Vec::new(), IndexMap::<String, Vec<&str>>::new());
    for node in nodes.iter().filter(|node| node["running"] == true) {
        let items = node
            .pointer(&pointer)
            .map_or(&[][..], |view| view.as_array().map_or(std::slice::from_ref(view), Vec::as_slice));
        let handle = node["handle"].as_str().unwrap_or_default();
        viewers.extend(items.iter().any(|item| item != "").then_some(handle));
        for item in items.iter().filter(|item| *item != "") {
            let words = item
                .as_object()
                .map_or(vec![item], |fields| fields.values().filter(|value| !value.is_boolean()).collect());
            let words: Vec<String> =
                words.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned)).collect();
            holders.entry(words.join(" ")).or_default().push(handle);
        }
    }
    let list =
        |handles: &[&str]| if handles.len() > 6 { format!("{} nodes", handles.len()) } else { handles.join(", ") };
    let partial = holders.iter().filter(|(_, have)| have.len() < viewers.len()).map(|(item, have)| {
        let lack: Vec<&str> = viewers.iter().copied().filter(|viewer| !have.contains(viewer)).collect();
        format!("{path}: `{item}` is on {}, but not on {}", list(have), list(&lack))
    });
    partial.collect()
}

impl Film {
    /// Takes what has changed. Returns when it wants to be called again, if it has put a state off.
    pub(super) fn shoot<S: System>(&mut self, driver: &impl Driver<S>, at: Duration, is_key_frame: bool) -> Time {
        let (revision, hosts) = (Some(driver.revision()), driver.hosts());
        if std::mem::replace(&mut self.role_revision, revision) != revision {
            hosts.ids().for_each(|host| self.take_role(driver, host, at));
        }
        // Each eighth of the budget that is spent makes the samples four times rarer.
        let spent = (8 * self.bytes / STATE_BYTES).max(8 * self.pairs / PAIRS);
        if self.state_revision == revision || self.bytes > STATE_BYTES {
            self.is_sampled |= self.state_revision != revision;
            return Time::NEVER;
        }
        if driver.now() < self.next_state && !(is_key_frame && spent < 16) {
            self.is_sampled = true;
            return self.next_state;
        }
        let gap = Duration::millis(if hosts.count() > 20 { 1000 } else { 10 })
            * (4u64.pow(spent.min(12) as u32) - u64::from(hosts.count() <= 20));
        (self.state_revision, self.next_state) = (revision, driver.now() + gap);
        self.pairs += hosts.count().pow(2);
        hosts.ids().filter(|&host| driver.exists(host)).for_each(|host| self.take_state(driver, host, at));
        Time::NEVER
    }

    fn take_role<S: System>(&mut self, driver: &impl Driver<S>, host: HostId, at: Duration) {
        let role = match driver.hosts()[host].power {
            _ if !driver.exists(host) => "absent",
            Power::Running => driver.role(host),
            Power::Paused => "paused",
            Power::Stopped | Power::Destroyed => "down",
        };
        // Hosts are only ever added, so a lane's index is its host's.
        if self.lanes.len() == host.index() {
            self.lanes.insert(driver.hosts().handle(host).to_owned(), Lane::default());
        }
        let roles = &mut self.lanes[host.index()].roles;
        roles.extend(Some((at, role)).filter(|_| roles.last().is_none_or(|(_, last)| *last != role)));
    }

    fn take_state<S: System>(&mut self, driver: &impl Driver<S>, host: HostId, at: Duration) {
        let Value::Object(state) = describe_host(driver, host, Wanted::All) else { return };
        let mut fields = Vec::new();
        for (key, mut value) in state {
            // Nodes that list the same things in another order share one copy.
            if let Some(items) = value.as_array_mut().filter(|items| items.len() > 20) {
                items.sort_by_cached_key(Value::to_string);
            }
            let text = Value::from(vec![key.into(), value]).to_string();
            let (length, room) = (text.len(), self.bytes < STATE_BYTES);
            match self.fields.get_index_of(&text) {
                Some(index) => fields.push(index),
                None if room => {
                    fields.push(self.fields.insert_full(text).0);
                    self.bytes += length;
                }
                None => self.is_sampled = true,
            }
        }
        let states = &mut self.lanes[host.index()].states;
        if states.last().is_none_or(|(_, last)| *last != fields) {
            self.bytes += 16 + 5 * fields.len();
            states.push((at, fields));
        }
    }
}
