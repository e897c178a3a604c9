//! A scenario in the making.

use std::collections::BTreeSet;

use churnsim_engine::Duration;
use churnsim_scenario::{Node, Value};

use super::tree::{entry, map_scalars, node, scalar, verb};

/// These describe the file that a draft comes from, and not the draft.
const KEYS_OF_THE_ORIGINAL: [&str; 7] = ["name", "description", "source", "seeds", "expect", "explore", "steps"];

/// The longest wait of a hurried draft.
const HURRIED_WAIT: Duration = Duration::mins(10);

/// Some steps that are removed together, such as a `stop` and its `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part(pub usize);

/// How far shrinking may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Care {
    /// The procedure must stay one that a careful operator might follow.
    Careful,
    Careless,
}

#[derive(Clone)]
pub struct Step {
    pub node: Node,
    /// The parts that it belongs to, from the outermost.
    pub parts: Vec<Part>,
    /// Whether it waits for the system to recover from the steps before it.
    pub is_guard: bool,
}

#[derive(Clone)]
pub struct Draft {
    /// All but the steps.
    pub setting: Node,
    pub steps: Vec<Step>,
    pub care: Care,
}

impl Draft {
    /// The draft of a checked scenario. Its steps are the first part.
    pub fn new(tree: &Node) -> Self {
        let mut setting = tree.clone();
        KEYS_OF_THE_ORIGINAL.iter().for_each(|key| drop(setting.remove(key)));
        let step = |node: &Node| Step { node: node.clone(), parts: vec![Part(0)], is_guard: false };
        let steps = tree.get("steps").map_or(&[][..], Node::one_or_many).iter().map(step).collect();
        Self { setting, steps, care: Care::Careless }
    }

    pub fn tree(&self) -> Node {
        let mut tree = self.setting.clone();
        tree.merge(&entry("steps", node(Value::List(self.steps.iter().map(|step| step.node.clone()).collect()))));
        tree
    }

    /// The same procedure in minutes, not days: with short waits, and a last one in place of the aftermath.
    pub fn hurried(mut self) -> Self {
        let mut shorten = |value: &Node| {
            let is_long = value.duration_range().is_ok_and(|range| range.high > HURRIED_WAIT);
            Some(if is_long { scalar(HURRIED_WAIT) } else { value.clone() })
        };
        for step in self.steps.iter_mut().filter(|step| verb(&step.node) == "wait") {
            step.node = map_scalars(&step.node, &mut shorten).unwrap_or_else(|| step.node.clone());
        }
        self.setting.merge(&entry("aftermath", scalar(false)));
        let parts = vec![Part(usize::MAX)];
        self.steps.push(Step { node: entry("wait", scalar(HURRIED_WAIT)), parts, is_guard: false });
        self
    }

    /// The verbs that do something.
    pub fn verbs(&self) -> BTreeSet<&str> {
        self.steps.iter().map(|step| verb(&step.node)).filter(|verb| !["wait", "until"].contains(verb)).collect()
    }
}
