//! A step: one verb, and the keys that may stand beside it.

use churnsim_engine::{Digest, Duration};
use indexmap::{IndexMap, IndexSet};

use super::reader::Times;
use super::{Action, Drawn, Reach, Reader, Slots};
use crate::keys::{MODIFIERS, is_modifier, names};
use crate::{HostAction, Node, Result, System, limits};

const MOST_MEMORIES: usize = 16;

/// Whether a step is meant to succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expectation {
    Succeeds,
    MayFail,
    MustFail,
}

pub(crate) struct Step<S: System> {
    /// Its place, such as `2` or `4.1`.
    pub number: String,
    /// Its `name`, or else its verb as written.
    pub title: String,
    /// Names its random stream. It comes from the step's text, so it does not shift when other steps come or go.
    pub stream: Digest,
    pub action: Action<S>,
    pub slots: Slots,
    pub binds: Option<String>,
    pub timeout: Option<Drawn>,
    pub lasts: Option<Drawn>,
    pub measure: Option<String>,
    pub expectation: Expectation,
    /// Whether it can violate `assert`.
    pub is_assertion: bool,
}

impl<S: System> Reader<S> {
    /// Reads the steps of a file, and refuses them if they cannot fit the limits of a run.
    pub(super) fn procedure(&mut self, node: &Node) -> Result<Vec<Step<S>>> {
        let steps = self.steps(node)?;
        let (micros, count) = least_cost(&steps);
        if micros > limits::RUN_TIME.as_micros() {
            return Err(node.error(format!("the waits add up to more than the limit of {}", limits::RUN_TIME)));
        }
        if count > limits::STEPS {
            return Err(node.error(format!("more than the limit of {} executed steps", limits::STEPS)));
        }
        Ok(steps)
    }

    /// Reads a list of steps. A faulty step is recorded and left out, so that the later ones are still checked.
    pub(super) fn steps(&mut self, node: &Node) -> Result<Vec<Step<S>>> {
        let items = node.list().map_err(|error| error.help("begin each step with `- `"))?;
        let mut steps = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let outer = std::mem::take(&mut self.slots);
            self.position.push(index + 1);
            let step = self.step(item);
            self.position.pop();
            self.slots = outer;
            steps.extend(self.errors.keep(step));
        }
        Ok(steps)
    }

    /// Reads steps that run between `at_least` and `at_most` times for each run of the step around them.
    pub(super) fn looped_steps(&mut self, node: &Node, at_least: u64, at_most: u64) -> Result<Vec<Step<S>>> {
        let outer = self.times;
        self.times =
            Times { at_least: outer.at_least.saturating_mul(at_least), at_most: outer.at_most.saturating_mul(at_most) };
        let steps = self.steps(node);
        self.times = outer;
        steps
    }

    /// Reads a list of step lists, of which all or just one will run.
    pub(super) fn branches(&mut self, node: &Node, runs_all: bool) -> Result<Vec<Vec<Step<S>>>> {
        if node.list()?.is_empty() {
            return Err(node.expected("a list of step lists"));
        }
        let before = self.memories().clone();
        let mut after = IndexMap::new();
        let earlier_changes = self.unread.len();
        let branch = |(index, branch): (usize, &Node)| {
            let single = Node::new(crate::Value::List(vec![branch.clone()]), branch.span.clone());
            self.position.push(index + 1);
            let steps = self.looped_steps(if branch.is_map() { &single } else { branch }, runs_all.into(), 1);
            self.position.pop();
            if !runs_all {
                let left = std::mem::replace(self.memories(), before.clone()).into_iter();
                after.extend(left.map(|memory| (memory.as_ref().map(|tree| tree.digest().value()), memory)));
            }
            steps
        };
        let branches = node.list()?.iter().enumerate().map(branch).collect();
        if runs_all {
            // Any branch may start a node after another has changed it.
            self.unread.truncate(earlier_changes);
        } else {
            *self.memories() = after.into_values().take(MOST_MEMORIES).collect();
        }
        branches
    }

    fn step(&mut self, node: &Node) -> Result<Step<S>> {
        let refused = self.system.input().refused_verbs();
        let (verb, value) = find_verb::<S>(node, refused)?;
        let earlier_handles = self.handles.len();
        let action = self.action(verb, value)?;
        self.follow(&action);
        let text = match value.filter(|value| !value.is_null()) {
            Some(_) if action.has_steps() => action.heading(verb, value),
            Some(value) => format!("{verb}: {value}"),
            None => verb.to_string(),
        };
        if let Some(lasts) = node.get("for").filter(|_| !action.can_last()) {
            return Err(lasts.error("`for` stands only beside `until`, `partition`, `drop` or `delay`"));
        }
        let flag = |key| Ok(node.read(key, Node::flag)?.unwrap_or(false));
        let expectation = match (flag("may_fail")?, flag("must_fail")?) {
            (true, true) => return Err(node.error("a step has `may_fail` or `must_fail`, not both")),
            (true, false) => Expectation::MayFail,
            (false, true) => Expectation::MustFail,
            (false, false) => Expectation::Succeeds,
        };
        let is_assertion = expectation == Expectation::MustFail
            || matches!(action, Action::Assert(_)) && expectation == Expectation::Succeeds;
        self.assertions += usize::from(is_assertion);
        self.has_gate |= matches!(action, Action::Until(_)) && expectation == Expectation::Succeeds;
        let bind = |word| {
            let added = self.handles[earlier_handles..].iter().cloned().collect();
            let is_adding = matches!(action, Action::System(_)) && self.handles.len() > earlier_handles;
            let reach = if is_adding { Reach { possible: added, certain: IndexSet::new() } } else { self.subjects() };
            self.bind(word, reach)
        };
        let binds = node.read("as", bind)?;
        if let Some(word) =
            node.get("as").filter(|_| self.slots.nodes.is_empty() && !matches!(action, Action::System(_)))
        {
            return Err(word.error(format!("`{verb}` acts on no node, so `as` has nothing to bind")));
        }
        Ok(Step {
            number: self.step_number(),
            stream: Digest::of(&text),
            title: node.read("name", Node::text)?.map_or(text, str::to_owned),
            action,
            binds,
            is_assertion,
            timeout: node.read("timeout", |timeout| self.duration(timeout))?,
            lasts: node.read("for", |lasts| self.duration(lasts))?,
            measure: node.read("measure", Node::text)?.map(str::to_owned),
            expectation,
            slots: std::mem::take(&mut self.slots),
        })
    }

    fn action(&mut self, verb: &Node, value: Option<&Node>) -> Result<Action<S>> {
        if let Some(kind) = S::PLATFORM {
            if let Some(word) = kind.verbs.iter().find(|word| word.name == verb.key()) {
                self.need_platform(verb, kind.key)?;
                return word.parse(self, verb, value).map(Action::Platform);
            }
            let refusal = kind.refused_verbs.iter().find(|(name, _)| *name == verb.key());
            if let Some((_, advice)) = refusal.filter(|_| self.platform.is_some()) {
                return Err(verb.error(format!("`{verb}` does not apply beside a `{}` block", kind.key)).help(*advice));
            }
        }
        if let Some(word) = S::VERBS.iter().find(|word| word.name == verb.key()) {
            return word.parse(self, verb, value).map(Action::System);
        }
        if self.system.input().refused_verbs().contains(&verb.key()) {
            return Err(verb.error(format!("`{verb}` does not apply to {}", S::KEY)));
        }
        Action::WORDS.iter().find(|word| word.name == verb.key()).expect("the verb was found").parse(self, verb, value)
    }

    pub(super) fn need_platform(&self, word: &Node, key: &str) -> Result<()> {
        self.platform.as_ref().map(drop).ok_or_else(|| word.error(format!("`{word}` needs a `{key}` block")))
    }

    /// Keeps track of which hosts exist, and which have changes to read.
    fn follow(&mut self, action: &Action<S>) {
        let destroys = matches!(action, Action::Host(_, HostAction::Destroy));
        if action.starts() || destroys {
            self.settle_changes();
        }
        if destroys {
            self.absent.extend(self.subjects().certain);
        }
        if std::mem::take(&mut self.is_change_deferred) {
            self.defer_change();
        }
    }
}

/// The one key of a step that is a verb, and its value.
fn find_verb<'a, S: System>(step: &'a Node, refused: &[&str]) -> Result<(&'a Node, Option<&'a Node>)> {
    let common = Action::<S>::WORDS.iter().map(|word| word.name);
    let of_platform = S::PLATFORM.map_or(&[][..], |kind| kind.verbs).iter().map(|word| word.name);
    let known = common.chain(S::VERBS.iter().map(|word| word.name)).chain(of_platform);
    let mut keys: Vec<(&Node, Option<&Node>)> = match step.as_text() {
        Some(_) => vec![(step, None)],
        None => {
            let entries = step.entries().map_err(|_| step.expected("a step, such as `restart: s1`"))?;
            entries.iter().map(|(key, value)| (key, Some(value))).collect()
        }
    };
    keys.retain(|(key, value)| value.is_none() || !is_modifier(key.key()));
    let (verbs, others): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|(key, _)| known.clone().any(|v| v == key.key()));
    match (verbs.as_slice(), others.first()) {
        ([], Some((key, None))) if key.key().contains([' ', ':']) => {
            Err(key.expected("a step").help("write a colon and a space after the verb, as in `restart: s1`"))
        }
        ([], Some((key, _))) => Err(key.unknown("verb", known.filter(|verb| !refused.contains(verb)))),
        ([(verb, _), ..], Some((key, _))) => Err(match crate::suggest(key.key(), names(MODIFIERS)) {
            Some(_) => key.unknown("key", names(MODIFIERS)),
            None => key.error(format!("unknown key {} beside `{verb}`", key.mention())).help(format!(
                "a verb's own fields go inside it, as in `{verb}: {{ FIELD: ... }}`; beside it stand only {}",
                Vec::from_iter(names(MODIFIERS)).join(", ")
            )),
        }),
        ([verb], None) => Ok(*verb),
        ([], None) => Err(step.error("this step has no verb")),
        ([(first, _), (second, _), ..], None) => Err(second
            .error(format!("a second verb, `{second}`, in the step of `{first}`"))
            .help("begin a new step with `- `")),
    }
}

/// The least time, in microseconds, and the fewest executed steps that the steps can take.
fn least_cost<S: System>(steps: &[Step<S>]) -> (u64, u64) {
    let cost = |step: &Step<S>| match &step.action {
        _ if step.timeout.is_some() => (0, 0),
        Action::Wait(wait) => (step.slots.durations[wait.0].low.as_micros(), 0),
        Action::ForEach { steps, .. } => least_cost(steps),
        Action::Repeat { times, steps } => {
            let (micros, count) = least_cost(steps);
            (micros.saturating_mul(*times), count.max(1).saturating_mul(*times))
        }
        Action::Parallel(branches) => branches.iter().map(|steps| least_cost(steps)).max().unwrap_or_default(),
        Action::OneOf(branches) => branches.iter().map(|steps| least_cost(steps)).min().unwrap_or_default(),
        _ => (Duration::ZERO.as_micros(), 0),
    };
    steps.iter().map(cost).fold((0, 0), |sum: (u64, u64), (micros, count)| {
        (sum.0.saturating_add(micros), sum.1.saturating_add(count).saturating_add(1))
    })
}
