//! A remedy at one step, and the steps that a set of those makes. No change takes one of the user's steps away.

use churnsim_engine::Duration;
use churnsim_scenario::{Node, Value};

use crate::tree::{bodies, entry, map_scalars, node, numbered, scalar, verb};

/// What stands for a change's wait until that is chosen.
pub const DURATION: &str = "$duration";

#[derive(Clone, PartialEq, Eq)]
pub enum Site {
    Start,
    /// By its number.
    Step(String),
    End,
}

/// What becomes of the step itself.
#[derive(Clone)]
pub enum Rewrite {
    Keep,
    /// It is laid over the step.
    Merge(Node),
    Verb(Node),
    Instead(Vec<Node>),
    /// These stand for it and for so many steps after it.
    Absorb(usize, Vec<Node>),
    /// It moves behind the next step with that verb.
    Follow(String),
}

#[derive(Clone)]
pub struct Change {
    pub say: String,
    /// Its remedy's place among all. Changes at one step apply in that order.
    pub rank: usize,
    /// Whether it can lose writes that the model takes to be safe.
    pub is_risky: bool,
    pub site: Site,
    pub before: Vec<Node>,
    pub rewrite: Rewrite,
    pub after: Vec<Node>,
    pub wait: Duration,
    /// If it has a wait: what that must exceed.
    pub least_wait: Option<Duration>,
}

pub fn list(steps: Vec<Node>) -> Node {
    node(Value::List(steps))
}

impl Change {
    /// How many steps it adds or alters.
    pub fn size(&self) -> usize {
        let instead =
            if let Rewrite::Instead(steps) | Rewrite::Absorb(_, steps) = &self.rewrite { &steps[..] } else { &[] };
        numbered(&list([&self.before, instead, &self.after].concat()), "").len().max(1)
    }

    /// Whether the two cannot both apply.
    pub fn excludes(&self, other: &Self) -> bool {
        let rewrites = |change: &Self| !matches!(change.rewrite, Rewrite::Keep);
        let merge = matches!((&self.rewrite, &other.rewrite), (Rewrite::Merge(_), Rewrite::Merge(_)));
        self.site == other.site && (self.rank == other.rank || rewrites(self) && rewrites(other) && !merge)
    }

    fn timed(&self, steps: &[Node]) -> Vec<Node> {
        let mut fill = |value: &Node| Some(if value.key() == DURATION { scalar(self.wait) } else { value.clone() });
        steps.iter().filter_map(|step| map_scalars(step, &mut fill)).collect()
    }

    fn added(&self) -> Vec<Node> {
        self.timed(&[&self.before[..], &self.after].concat())
    }
}

/// The steps that stay keep their spans, by which the file's text is edited.
pub fn changed_steps(steps: &Node, changes: &[Change]) -> Node {
    let at = |site: Site| changes.iter().filter(move |change| change.site == site).flat_map(Change::added);
    let own = changed_list(steps, "", changes);
    with_items(steps, at(Site::Start).chain(own).chain(at(Site::End)).collect())
}

fn with_items(old: &Node, items: Vec<Node>) -> Node {
    let mut new = old.clone();
    new.value = Value::List(items);
    new
}

fn changed_list(steps: &Node, prefix: &str, changes: &[Change]) -> Vec<Node> {
    let mut done = Vec::new();
    let mut postponed: Vec<(&str, Vec<Node>)> = Vec::new();
    let mut absorbed = 0;
    for (index, old) in (1..).zip(steps.one_or_many()) {
        if absorbed > 0 {
            absorbed -= 1;
            continue;
        }
        let number = format!("{prefix}{index}");
        let own = || changes.iter().filter(|change| matches!(&change.site, Site::Step(at) if *at == number));
        let mut step = vec![with_changed_bodies(old, &number, changes)];
        let mut follows = None;
        for change in own() {
            match &change.rewrite {
                Rewrite::Keep => {}
                Rewrite::Merge(overlay) => step[0].merge(overlay),
                Rewrite::Verb(gentler) => rename_verb(&mut step[0], gentler),
                Rewrite::Instead(steps) => step = change.timed(steps),
                Rewrite::Absorb(count, steps) => (step, absorbed) = (change.timed(steps), *count),
                Rewrite::Follow(other) => (step, follows) = (vec![node(old.value.clone())], Some(&**other)),
            }
        }
        let before = own().flat_map(|change| change.timed(&change.before));
        let whole = before.chain(step).chain(own().flat_map(|change| change.timed(&change.after))).collect();
        match follows {
            Some(other) => postponed.push((other, whole)),
            None => done.extend::<Vec<Node>>(whole),
        }
        done.extend(postponed.extract_if(.., |(other, _)| *other == verb(old)).flat_map(|(_, steps)| steps));
    }
    done.extend(postponed.into_iter().flat_map(|(_, steps)| steps));
    done
}

fn rename_verb(step: &mut Node, gentler: &Node) {
    let old = verb(step).to_owned();
    if let Value::Map(entries) = &mut step.value {
        entries.iter_mut().filter(|(key, _)| key.key() == old).for_each(|(key, _)| *key = gentler.clone());
    }
}

fn with_changed_bodies(step: &Node, number: &str, changes: &[Change]) -> Node {
    let change = |(own, body): (String, &Node)| {
        let items = changed_list(body, &format!("{number}.{own}"), changes);
        if body.is_map() && items.len() == 1 { items[0].clone() } else { with_items(body, items) }
    };
    let mut bodies: Vec<Node> = bodies(step).into_iter().map(change).collect();
    let mut changed = step.clone();
    match (verb(step), changed.get_mut(verb(step))) {
        (_, _) if bodies.is_empty() => {}
        ("for_each" | "repeat", Some(args)) => args.merge(&entry("steps", bodies.remove(0))),
        (_, args) => args.into_iter().for_each(|args| args.value = Value::List(bodies.clone())),
    }
    changed
}
