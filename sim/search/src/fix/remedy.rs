//! Reads a system's remedies, and fills each in for the steps that it fits.

use churnsim_engine::Duration;
use churnsim_scenario::{Node, Result, Source, Value, Variant, Waypoint};

use super::WAITS;
use super::change::{Change, DURATION, Rewrite, Site, list};
use crate::tree::{entry, node, numbered, scalar, verb};

const KEYS: [&str; 11] =
    ["say", "at", "before", "instead", "after", "set", "verb", "follows", "with", "without", "risky"];
/// The word that a step gets for its hosts, if its selector may mean others a moment later.
const CHOSEN: &str = "chosen";
const SEQUEL: &str = "$sequel_on_each";
/// The standing by which servers are counted.
const SERVERS: &str = "servers";

/// A place in the procedure, and how a failing run found the hosts there.
struct Place<'a> {
    site: Site,
    step: Option<&'a Node>,
    /// The step before it in its list, and those after it.
    previous: Option<&'a Node>,
    later: Vec<&'a Node>,
    /// `None` if the run never came there.
    waypoint: Option<&'a Waypoint>,
}

struct Filling<'a> {
    remedy: &'a Node,
    place: &'a Place<'a>,
    block: &'a Node,
    waypoints: &'a [Waypoint],
    node: Option<Node>,
    count: Option<u64>,
}

/// Each change alone, and each remedy at all the steps that it fits.
pub fn moves(variant: &Variant, waypoints: &[Waypoint]) -> Result<Vec<Vec<Change>>> {
    let guide = variant.guide();
    let steps = variant.tree.get("steps").map(|steps| numbered(steps, "")).unwrap_or_default();
    let mut places = vec![Place::between_steps(Site::Start, waypoints.first())];
    for (number, step) in &steps {
        let (list, index) =
            number.rsplit_once('.').map_or((String::new(), &**number), |(list, it)| (format!("{list}."), it));
        let index: usize = index.parse().expect("steps are numbered");
        let sibling = |index| steps.iter().find(|(own, _)| *own == format!("{list}{index}")).map(|(_, step)| *step);
        let waypoint = waypoints.iter().find(|it| it.step.as_ref() == Some(number));
        places.push(Place {
            site: Site::Step(number.clone()),
            step: Some(step),
            previous: sibling(index - 1),
            later: (index + 1..).map_while(sibling).collect(),
            waypoint,
        });
    }
    // Some damage shows only in the aftermath, and some has healed by its end.
    places.extend(waypoints.iter().rev().take(2).map(|waypoint| Place::between_steps(Site::End, Some(waypoint))));
    let block = variant.tree.get(variant.system_key()).unwrap_or(&variant.tree);
    let mut remedies = Vec::new();
    for text in &guide.remedies {
        remedies.extend_from_slice(Source::new("the system's remedies", *text).document()?.list()?);
    }
    let mut moves = Vec::new();
    for (rank, remedy) in remedies.iter().enumerate() {
        remedy.fields(KEYS)?;
        let verbs = remedy.need("at")?.list()?;
        let fits = |place: &&Place| verbs.iter().any(|at| at.key() == place.word());
        let fill = |place| {
            Filling { remedy, place, block, waypoints, node: None, count: None }.change(rank, &guide.shifting_groups)
        };
        let changes: Vec<Change> = places.iter().filter(fits).filter_map(fill).collect();
        moves.extend(changes.iter().map(|change| vec![change.clone()]));
        let at_steps: Vec<Change> = changes.into_iter().filter(|it| matches!(it.site, Site::Step(_))).collect();
        moves.extend((at_steps.len() > 1).then_some(at_steps));
    }
    Ok(moves)
}

/// What a step acts on, if it is written as nodes.
fn selector_of(step: &Node) -> Option<&Node> {
    step.get(verb(step)).and_then(|args| if args.is_map() { args.get("node") } else { Some(args) })
}

/// The step, on the node `each`.
fn on_each(step: &Node) -> Option<Node> {
    let each = if step.get(verb(step))?.is_map() { entry("node", scalar("each")) } else { scalar("each") };
    let mut changed = node(step.value.clone());
    changed.merge(&entry(verb(step), each));
    Some(changed).filter(|_| step.get("as").is_none())
}

impl<'a> Place<'a> {
    fn between_steps(site: Site, waypoint: Option<&'a Waypoint>) -> Self {
        Self { site, step: None, previous: None, later: Vec::new(), waypoint }
    }

    /// Whether it is meant to meet a fault that ends by itself, which a delay would only dodge.
    fn meets_timed_fault(&self) -> bool {
        let lasts = |step: &Node| step.get(verb(step)).is_some_and(|args| args.get("lasts").is_some());
        self.previous.is_some_and(|step| lasts(step) || verb(step) != "until" && step.get("for").is_some())
    }

    /// The steps after it on the same nodes, with the waits between them, each on the node `each`.
    fn sequel(&self) -> Vec<Node> {
        let is_alike = |step: &Node| selector_of(step).map(Node::digest) == self.selector().map(Node::digest);
        let change = |step: &&Node| {
            if verb(step) == "wait" { Some(node(step.value.clone())) } else { on_each(step).filter(|_| is_alike(step)) }
        };
        let mut steps: Vec<Node> = self.later.iter().map_while(change).collect();
        steps.truncate(steps.iter().rposition(|step| verb(step) != "wait").map_or(0, |last| last + 1));
        steps
    }

    fn word(&self) -> &str {
        match self.site {
            Site::Start => "start_of_steps",
            Site::End => "end",
            Site::Step(_) => self.step.map_or("", verb),
        }
    }

    fn args(&self) -> Option<&Node> {
        self.step?.get(self.word())
    }

    /// What the step acts on, as it is written.
    fn selector(&self) -> Option<&Node> {
        let has_picks = self.waypoint.is_none_or(|it| !it.picks.is_empty());
        self.step.and_then(selector_of).filter(|_| has_picks)
    }
}

fn mentions(tree: &Node, word: &str) -> bool {
    match &tree.value {
        Value::List(items) => items.iter().any(|item| mentions(item, word)),
        Value::Map(entries) => entries.iter().any(|(_, value)| mentions(value, word)),
        _ => tree.key() == word,
    }
}

impl Filling<'_> {
    /// `None` if the remedy names something that this place lacks.
    fn change(mut self, rank: usize, shifting_groups: &[String]) -> Option<Change> {
        let Self { remedy, place, .. } = self;
        let shifts = |selector: &&Node| {
            selector.one_or_many().iter().any(|it| shifting_groups.iter().any(|group| group == it.key()))
        };
        self.node = place.selector().filter(|selector| !shifts(selector)).cloned();
        if remedy.get("without").is_some_and(|word| self.meaning(word.key()).is_some()) {
            return None;
        }
        let before = self.steps("before").filter(|steps| steps.is_empty() || !place.meets_timed_fault())?;
        let mut rewrite = self.rewrite()?;
        if let Some(step) =
            place.step.filter(|_| self.node.is_none() && remedy.get("after").is_some_and(|it| mentions(it, "$node")))
        {
            self.node = Some(step.get("as").cloned().unwrap_or_else(|| scalar(CHOSEN)));
            rewrite = Rewrite::Merge(entry("as", self.node.clone()?));
        }
        let own_wait = place.args().filter(|_| place.word() == "wait").and_then(|it| it.duration_range().ok());
        let longest = Duration::secs(WAITS[WAITS.len() - 1]);
        let least_wait = mentions(remedy, DURATION).then(|| own_wait.map_or(Duration::ZERO, |range| range.high));
        let say = remedy.get("say")?.key().to_owned();
        let after = self.steps("after")?;
        let change = Change {
            say,
            rank,
            is_risky: remedy.get("risky").is_some(),
            site: place.site.clone(),
            before,
            rewrite,
            after,
            wait: longest,
            least_wait,
        };
        least_wait.is_none_or(|least| least < longest).then_some(change)
    }

    fn rewrite(&mut self) -> Option<Rewrite> {
        let remedy = self.remedy;
        Some(if let Some(fields) = remedy.get("set") {
            // A batch of one is the default.
            let is_default = fields.get("batch").is_some() && self.place.args()?.get("batch").is_none();
            Some(Rewrite::Merge(entry(self.place.word(), fields.clone()))).filter(|_| !is_default)?
        } else if let Some(gentler) = remedy.get("verb") {
            Rewrite::Verb(gentler.clone())
        } else if let Some(other) = remedy.get("follows") {
            Rewrite::Follow(other.key().to_owned())
        } else if mentions(remedy, SEQUEL) {
            Rewrite::Absorb(Some(self.place.sequel().len()).filter(|&count| count > 0)?, self.steps("instead")?)
        } else if remedy.get("instead").is_some() {
            Rewrite::Instead(self.steps("instead")?)
        } else {
            Rewrite::Keep
        })
    }

    fn steps(&mut self, key: &str) -> Option<Vec<Node>> {
        self.items(self.remedy.get(key).map_or(&[], Node::one_or_many))
    }

    /// A `count_down` repeats its steps for each count below the first, down to the second.
    fn items(&mut self, items: &[Node]) -> Option<Vec<Node>> {
        let mut filled = Vec::new();
        for item in items {
            if item.key() == SEQUEL {
                filled.extend(self.place.sequel());
                continue;
            }
            let Some(bounds) = item.get("count_down") else {
                filled.push(self.fill(item)?);
                continue;
            };
            let bounds = self.fill(bounds)?;
            let [from, to] = bounds.one_or_many() else { return None };
            let counts = Some(to.count().ok()?..from.count().ok()?).filter(|counts| !counts.is_empty())?;
            for count in counts.rev() {
                self.count = Some(count);
                filled.extend(self.items(item.get("steps")?.one_or_many())?);
            }
        }
        Some(filled)
    }

    fn fill(&mut self, template: &Node) -> Option<Node> {
        match &template.value {
            Value::Scalar(text) if text.starts_with('$') && text != DURATION => self.meaning(&text[1..]),
            Value::List(items) => self.items(items).map(list),
            Value::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Some((key.clone(), self.fill(value)?)));
                Some(node(Value::Map(entries.collect::<Option<_>>()?)))
            }
            _ => Some(template.clone()),
        }
    }

    fn meaning(&self, word: &str) -> Option<Node> {
        let place = self.place;
        let servers =
            |waypoint: Option<&Waypoint>| Some(waypoint?.standing_as(SERVERS).count()).filter(|&count| count > 0);
        match word {
            "node" => self.node.clone(),
            "nodes" => place
                .selector()
                .filter(|_| place.waypoint.and_then(|it| it.picks.first()).is_some_and(|(_, hosts)| hosts.len() > 1))
                .cloned(),
            "step_on_each" => on_each(place.step?),
            "count" => self.count.map(scalar),
            "servers_before" => servers(place.waypoint).map(scalar),
            "servers_after" => servers(self.waypoints.last()).map(scalar),

            _ => match self.remedy.get("with").and_then(|with| with.get(word)) {
                Some(paths) => paths.one_or_many().iter().find_map(|path| match path.key().split_once('.')? {
                    ("step", path) => place.args()?.at(path).cloned(),
                    (_, path) => self.block.at(path).cloned(),
                }),
                None => match Vec::from_iter(place.waypoint?.standing_as(word).map(|host| scalar(&host.handle))) {
                    handles if handles.len() > 1 => Some(list(handles)),
                    mut handles => handles.pop(),
                },
            },
        }
    }
}
