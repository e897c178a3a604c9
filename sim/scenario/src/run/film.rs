//! The nodes' roles and states over a whole run, for its timeline.

use churnsim_engine::{Duration, HostId, Power, Time};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::plan::describe_host;
use crate::{Driver, System, Wanted};

/// The text of the states that a film keeps, before it takes only exact frames.
const STATE_BYTES: usize = 2 << 20;
/// The pairs of hosts that a film looks at in all, since each host may list all others.
const PAIRS: usize = 1_500_000;
/// A longer list is kept as rows that all nodes share.
const SHORT_LIST: usize = 20;

/// How much it matters that the film has the present state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    /// It may be put off in a large run.
    Routine,
    /// It is taken at once, if there is room.
    Key,
    /// It is taken whatever it costs.
    Exact,
}

/// One node over time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    /// Each role that it took, and when.
    pub roles: Vec<(Duration, &'static str)>,
    /// Each state that it was seen in: an index into [`Film::fields`] for each field.
    pub states: Vec<(Duration, Vec<usize>)>,
}

/// The value of one field of a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FieldValue {
    /// As JSON.
    Whole(String),
    /// A long list, as stretches of [`Film::rows`].
    Rows(Vec<std::ops::Range<usize>>),
}

/// The nodes' roles and states over a whole run. Roles are exact. In a large run, states are sampled, but those at each
/// invariant's first violation are always there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Film {
    /// By handle.
    pub lanes: IndexMap<String, Lane>,
    /// The distinct fields of states, each with its key.
    pub fields: IndexSet<(String, FieldValue)>,
    /// The distinct items of long lists, as JSON.
    pub rows: IndexSet<String>,
    /// The stretches in which the states are out of date: from the first change that was left out to the next frame.
    pub gaps: Vec<(Duration, Option<Duration>)>,
    bytes: usize,
    pairs: usize,
    role_revision: Option<u64>,
    state_revision: Option<u64>,
    last_frame: Duration,
    next_state: Time,
}

impl Film {
    /// Takes what has changed. Returns when it wants to be called again, if it has put a state off.
    pub(super) fn shoot<S: System>(&mut self, driver: &impl Driver<S>, at: Duration, frame: Frame) -> Time {
        let revision = Some(driver.revision());
        let hosts = driver.hosts();
        if std::mem::replace(&mut self.role_revision, revision) != revision {
            hosts.ids().for_each(|host| self.take_role(driver, host, at));
        }
        if self.state_revision == revision {
            return Time::NEVER;
        }
        // Each eighth of the budget that is spent makes the samples four times rarer.
        let spent = (8 * self.bytes / STATE_BYTES).max(8 * self.pairs / PAIRS);
        let has_room = self.bytes <= STATE_BYTES;
        let is_taken = match frame {
            Frame::Exact => true,
            Frame::Key if has_room && spent < 16 => true,
            Frame::Key | Frame::Routine => has_room && driver.now() >= self.next_state,
        };
        let open_gap = self.gaps.last_mut().filter(|(_, end)| end.is_none());
        if !is_taken {
            if open_gap.is_none() {
                // A frame stands for its own instant, even if more changes within that.
                self.gaps.push((at.max(self.last_frame + Duration::micros(1)), None));
            }
            return if has_room { self.next_state } else { Time::NEVER };
        }
        open_gap.into_iter().for_each(|(_, end)| *end = Some(at));
        let is_large = hosts.count() > SHORT_LIST;
        let rarity = 4u64.pow(spent.min(12) as u32);
        let pause = if is_large { Duration::secs(rarity) } else { Duration::millis(10) * (rarity - 1) };
        self.state_revision = revision;
        self.last_frame = at;
        self.next_state = driver.now() + pause;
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
        let role = driver.layout().and_then(|layout| layout.role(host)).unwrap_or(role);
        // Hosts are only ever added, so a lane's index is its host's.
        if self.lanes.len() == host.index() {
            self.lanes.insert(driver.hosts().handle(host).to_owned(), Lane::default());
        }
        let roles = &mut self.lanes[host.index()].roles;
        roles.extend(Some((at, role)).filter(|_| roles.last().is_none_or(|(_, last)| *last != role)));
    }

    fn take_state<S: System>(&mut self, driver: &impl Driver<S>, host: HostId, at: Duration) {
        let Value::Object(state) = describe_host(driver, host, Wanted::All) else { return };
        let fields: Vec<usize> = state.into_iter().map(|(key, value)| self.keep_field(key, &value)).collect();
        let states = &mut self.lanes[host.index()].states;
        if states.last().is_none_or(|(_, last)| *last != fields) {
            self.bytes += 16 + 5 * fields.len();
            states.push((at, fields));
        }
    }

    fn keep_field(&mut self, key: String, value: &Value) -> usize {
        let value = match value.as_array().filter(|items| items.len() > SHORT_LIST) {
            Some(items) => FieldValue::Rows(self.keep_rows(items)),
            None => FieldValue::Whole(value.to_string()),
        };
        let length = match &value {
            FieldValue::Whole(text) => text.len(),
            FieldValue::Rows(stretches) => 12 * stretches.len(),
        };
        let (index, is_new) = self.fields.insert_full((key, value));
        self.bytes += if is_new { length + 16 } else { 0 };
        index
    }

    /// The items' order is not kept, so nodes that list the same things share one field.
    fn keep_rows(&mut self, items: &[Value]) -> Vec<std::ops::Range<usize>> {
        let keep = |item: &Value| {
            let (index, is_new) = self.rows.insert_full(item.to_string());
            self.bytes += if is_new { self.rows[index].len() } else { 0 };
            index
        };
        let mut indexes: Vec<usize> = items.iter().map(keep).collect();
        indexes.sort_unstable();
        indexes.chunk_by(|one, next| one + 1 == *next).map(|run| run[0]..run[run.len() - 1] + 1).collect()
    }
}
