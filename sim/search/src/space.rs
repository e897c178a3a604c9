//! The `explore` block, and the system's moves that it allows.

use std::ops::RangeInclusive;

use churnsim_scenario::{Error, Node, Repertoire, Result, Source, Systems, Target, Topic, keys};

use super::draft::Care;
use super::tree::verb;

const MOST_MOVES: usize = 100;
/// These only wait or undo, so `explore.steps` need not list them.
const ALWAYS_ALLOWED: [&str; 5] = ["wait", "until", "start", "resume", "heal"];

/// A step of a move, or a choice that is made when a procedure is generated.
pub enum Template {
    Step(Node),
    Maybe(Vec<Template>),
    OneOf(Vec<Vec<Template>>),
}

/// One thing that an operator does, from beginning to end.
pub struct Move {
    pub role: String,
    pub weight: u32,
    /// Whether its target is gone afterwards.
    pub retires: bool,
    /// The step with which a careful operator waits for the moment.
    pub guard: Option<Node>,
    pub steps: Vec<Template>,
}

/// The procedures that may be generated.
pub struct Space {
    pub moves: Vec<Move>,
    pub targets: Vec<Target>,
    pub length: RangeInclusive<usize>,
    pub care: Care,
    /// The listed verbs that no allowed move has.
    pub unused_verbs: Vec<String>,
}

/// The verbs of `explore.steps`, if it is given.
struct Allowed<'a>(Option<Vec<&'a str>>);

impl Space {
    pub fn read(systems: &Systems, tree: &Node, repertoire: Repertoire) -> Result<Self> {
        let is_careful = tree.at("explore.keep_quorum").map_or(Ok(true), Node::flag)?;
        let allowed = Allowed(tree.at("explore.steps").map(|list| read_verbs(systems, tree, list)).transpose()?);
        let built_in = Source::new("the system's moves", repertoire.moves).document()?;
        let mut moves = Vec::new();
        for item in tree.at("explore.moves").unwrap_or(&built_in).list()? {
            item.fields(keys::names(keys::MOVE))?;
            let role = item.need("on")?.text()?.to_owned();
            let is_wanted = (item.read("careful", Node::flag)?.unwrap_or(true) || !is_careful)
                && repertoire.targets.iter().any(|target| target.role == role);
            let weight = item.read("weight", |weight| weight.count_in(1..=1_000))?.unwrap_or(1);
            let retires = item.read("retires", Node::flag)?.unwrap_or(false);
            let steps = allowed.templates(item.need("steps")?)?.filter(|steps| is_wanted && !steps.is_empty());
            moves.extend(steps.map(|steps| Move { role, weight, retires, guard: item.get("when").cloned(), steps }));
        }
        if moves.is_empty() {
            let error = Error::new("there is no move to explore with")
                .help("list more verbs under `explore.steps`, set `keep_quorum: false`, or write `explore.moves`");
            return Err(error.or_at(&tree.get("explore").unwrap_or(tree).span));
        }
        let is_used = |name: &&str| moves.iter().any(|it| it.steps.iter().any(|step| step.has_verb(name)));
        Ok(Self {
            unused_verbs: allowed.0.into_iter().flatten().filter(|name| !is_used(name)).map(str::to_owned).collect(),
            moves,
            targets: repertoire.targets,
            length: tree.at("explore.length").map_or(Ok(1..=6), read_length)?,
            care: if is_careful { Care::Careful } else { Care::Careless },
        })
    }
}

impl Template {
    fn has_verb(&self, name: &str) -> bool {
        match self {
            Self::Step(step) => verb(step) == name,
            Self::Maybe(steps) => steps.iter().any(|step| step.has_verb(name)),
            Self::OneOf(branches) => branches.iter().flatten().any(|step| step.has_verb(name)),
        }
    }
}

impl Allowed<'_> {
    /// The steps less the choices that need a verb which is not allowed, or `None` if no choice avoids one.
    fn templates(&self, list: &Node) -> Result<Option<Vec<Template>>> {
        let mut templates = Vec::new();
        for step in list.list()? {
            match verb(step) {
                "maybe" => templates.extend(self.templates(step.need("maybe")?)?.map(Template::Maybe)),
                "one_of" => {
                    let branches = step.need("one_of")?.list()?.iter().map(|branch| self.templates(branch));
                    let branches: Vec<_> = branches.filter_map(Result::transpose).collect::<Result<_>>()?;
                    if branches.is_empty() {
                        return Ok(None);
                    }
                    templates.push(Template::OneOf(branches));
                }
                name if ALWAYS_ALLOWED.contains(&name) || self.0.as_ref().is_none_or(|verbs| verbs.contains(&name)) => {
                    templates.push(Template::Step(step.clone()));
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(templates))
    }
}

fn read_verbs<'a>(systems: &Systems, tree: &Node, list: &'a Node) -> Result<Vec<&'a str>> {
    let mut sections = systems.reference();
    let named = || systems.keys().filter(|key| tree.get(key).is_some());
    let is_used = |key| named().any(|system| key == system || systems.platform_of(system) == Some(key));
    sections.retain(|it| it.topic == Topic::Verbs && it.system.is_none_or(is_used));
    let known = || sections.iter().flat_map(|section| &section.definitions).map(|verb| verb.name.as_str());
    let read = |word: &'a Node| match word.text()? {
        name if known().any(|verb| verb == name) => Ok(name),
        _ => Err(word.unknown("verb", known())),
    };
    list.one_or_many().iter().map(read).collect()
}

fn read_length(node: &Node) -> Result<RangeInclusive<usize>> {
    let (low, high) = node.key().split_once("..").unwrap_or((node.key(), node.key()));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low @ 1..), Ok(high @ ..=MOST_MOVES)) if low <= high => Ok(low..=high),
        _ => Err(node.expected(&format!("a count of moves from 1 to {MOST_MOVES}, or a range such as 1..6"))),
    }
}
