//! Fills in a system's commands for a step or a condition.

use churnsim_scenario::{Detail, Node};
use churnsim_search::verb;

use super::hosts::{Hosts, Pick, Tense, quote};

const DEFAULT_TIMEOUT_SECS: u64 = 600;

pub struct Script<'a> {
    pub commands: &'a Node,
    pub words: &'a [(&'static str, String)],
    pub hosts: Hosts<'a>,
}

/// The text between placeholders such as `<to.address>`, and the placeholder after each.
fn pieces(template: &str) -> Vec<(&str, Option<&str>)> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || "_.|".contains(it))
    };
    let mut pieces = Vec::new();
    let mut done = 0;
    for (start, _) in template.match_indices('<') {
        if let Some((name, _)) = template[start + 1..].split_once('>').filter(|(name, _)| is_name(name)) {
            pieces.push((&template[done..start], Some(name)));
            done = start + name.len() + 2;
        }
    }
    pieces.push((&template[done..], None));
    pieces
}

/// The upper end of a duration, rounded up.
fn seconds(duration: &Node) -> Option<u64> {
    Some(duration.duration_range().ok()?.high.as_micros().div_ceil(1_000_000))
}

/// A placeholder for a detail of a host: whose, what, and when.
fn of_host(name: &str, has_pods: bool) -> Option<(&str, Detail, Tense)> {
    let reachable = if has_pods { Detail::Pod } else { Detail::Address };
    let (whose, detail) = name.rsplit_once('.').unwrap_or(("node", name));
    let detail = match detail {
        "name" => Detail::Name,
        "address" => Detail::Address,
        "id" => Detail::Id,
        "pod" => Detail::Pod,
        "host" => reachable,
        "via" => return Some(("via", reachable, Tense::Present)),
        _ => return None,
    };
    match whose {
        "ran" => Some(("node", detail, Tense::Past)),
        "next" => Some(("node", detail, Tense::Future)),
        "new" => Some(("new", detail, Tense::Future)),
        "node" | "to" => Some((whose, detail, Tense::Present)),
        _ => None,
    }
}

/// What a verb or a condition acts on, as it is written.
fn selector(args: Option<&Node>) -> Option<&Node> {
    args.and_then(|args| if args.is_map() { args.get("node") } else { Some(args) })
}

/// Whether the arguments have that key, other than as false, or that word.
fn has(args: Option<&Node>, word: &str) -> bool {
    let kept = args.and_then(|args| args.get("keep")).or(args).map_or(&[][..], Node::one_or_many);
    let value = if word == "node" { selector(args) } else { args.and_then(|args| args.get(word)) };
    value.is_some_and(|it| it.flag().unwrap_or(true)) || kept.iter().any(|it| it.key() == word)
}

impl Script<'_> {
    pub fn functions(&mut self) -> String {
        let all = self.commands.get("functions").and_then(|it| it.entries().ok()).unwrap_or_default();
        all.iter().flat_map(|(_, text)| self.expand(text.key(), None)).collect::<Vec<_>>().join("\n")
    }

    /// `None` if no command stands for it.
    pub fn step(&mut self, step: &Node) -> Option<Vec<String>> {
        let name = verb(step);
        let args = step.get(name);
        let mut lines = match (name, args) {
            ("until" | "assert", Some(condition)) => {
                let limit = if name == "until" {
                    step.get("timeout").and_then(seconds).unwrap_or(DEFAULT_TIMEOUT_SECS)
                } else {
                    0
                };
                let lasting = step.get("for").and_then(seconds).unwrap_or_default();
                match self.condition(condition) {
                    Some(test) => vec![format!("check() {{\n  {test}\n}}"), format!("await {limit} {lasting}")],
                    None => vec![format!("by_hand make sure that this holds: {}", quote(&condition.to_string()))],
                }
            }
            _ => self.lines(self.commands.get("verbs")?.get(name)?, args)?,
        };
        let is_set = |key| step.get(key).is_some_and(|it| it.flag().unwrap_or_default());
        if let Some(last) = lines.last_mut().filter(|_| is_set("must_fail")) {
            *last = format!("if {last}; then echo 'This should have failed.' >&2; false; fi");
        } else if is_set("may_fail") {
            lines.iter_mut().filter(|line| !line.starts_with("check()")).for_each(|line| *line += " || true");
        }
        Some(lines)
    }

    fn condition(&mut self, condition: &Node) -> Option<String> {
        let name = verb(condition);
        let args = condition.get(name);
        let (tests, operator) = match name {
            "not" => return Some(format!("! {{ {}; }}", self.condition(args?)?)),
            "all" | "any" => {
                let parts = args?.one_or_many().iter().map(|part| Some(format!("{{ {}; }}", self.condition(part)?)));
                (parts.collect::<Option<Vec<_>>>()?, if name == "all" { "&&" } else { "||" })
            }
            _ => (
                self.lines(self.commands.get("conditions")?.get(name)?, args)?,
                if name == "leader" { "||" } else { "&&" },
            ),
        };
        Some(tests.join(&format!(" {operator}\n  ")))
    }

    fn lines(&mut self, templates: &Node, args: Option<&Node>) -> Option<Vec<String>> {
        let applies = |line: &&Node| {
            line.get("when").is_none_or(|it| has(args, it.key()))
                && line.get("unless").is_none_or(|it| !has(args, it.key()))
        };
        let templates =
            templates.one_or_many().iter().filter(applies).map(|line| line.get("run").unwrap_or(line).key());
        Some(Vec::from_iter(templates.flat_map(|template| self.expand(template, args))))
            .filter(|lines| !lines.is_empty())
    }

    fn picks(&self, whose: &str, args: Option<&Node>) -> Vec<Pick> {
        let named = if whose == "node" { selector(args) } else { args.and_then(|args| args.get(whose)) };
        match (whose, named) {
            ("new", _) => self.hosts.newcomers(),
            ("via", None) => vec![self.hosts.contact()],
            (_, named) => named.map(|named| self.hosts.picks(named)).unwrap_or_default(),
        }
    }

    /// One line for each host that the template names, and none if it names something that the step lacks.
    fn expand(&mut self, template: &str, args: Option<&Node>) -> Vec<String> {
        let pieces = pieces(template);
        let has_pods = self.hosts.has_pods();
        let names = || pieces.iter().filter_map(|(_, name)| *name);
        let counts = Vec::from_iter(
            names().filter_map(|name| of_host(name, has_pods)).map(|(whose, ..)| self.picks(whose, args).len()),
        );
        let lacks_value = names().any(|name| of_host(name, has_pods).is_none() && self.value(name, args).is_none());
        if counts.contains(&0) || lacks_value {
            return Vec::new();
        }
        let mut line = |turn: usize| {
            let mut word = |name: &str| match of_host(name, has_pods) {
                Some((whose, detail, tense)) => {
                    let picks = self.picks(whose, args);
                    self.hosts.word(&picks[turn % picks.len()], detail, tense)
                }
                None => self.value(name, args).unwrap_or_default(),
            };
            pieces.iter().map(|(text, name)| format!("{text}{}", name.map(&mut word).unwrap_or_default())).collect()
        };
        (0..counts.into_iter().max().unwrap_or(1)).map(&mut line).collect()
    }

    /// A placeholder for anything but a host. What follows a `|` is its default.
    fn value(&mut self, name: &str, args: Option<&Node>) -> Option<String> {
        let (name, default) = name.split_once('|').map_or((name, None), |(name, default)| (name, Some(default)));
        let (kind, path) = name.split_once('.').unwrap_or((name, ""));
        let value = args.and_then(|args| if path.is_empty() { Some(args) } else { args.at(path) });
        let word = match kind {
            "word" => self.words.iter().find(|(word, _)| *word == path).map(|(_, text)| quote(text)),
            "seconds" => value.and_then(seconds).map(|seconds| seconds.to_string()),
            "arg" => value.filter(|it| it.as_text().is_some()).map(|it| self.hosts.value(it)),
            "map" => value.filter(|it| it.is_map()).map(|it| self.hosts.document(it)),
            _ => value.map(|it| quote(&it.to_string())),
        };
        word.or(default.map(quote))
    }
}
