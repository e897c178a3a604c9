//! The real hosts behind a step's selectors, as words for a shell. What the scenario does not give becomes a variable.

use std::collections::BTreeMap;

use churnsim_scenario::{Detail, Guide, HostRecord, Node, Value, Variant, Waypoint};
use indexmap::{IndexMap, IndexSet};

/// When a host's detail is meant.
#[derive(Clone, Copy)]
pub enum Tense {
    /// As its last process had it.
    Past,
    Present,
    /// Once the step has ended.
    Future,
}

/// A host that a command acts on.
#[derive(Clone)]
pub enum Pick {
    /// The same one in every run, by its index.
    Fixed(usize),
    /// One that depends on the run, such as the leader, by the start of its variables' names, and what tells
    /// the occasions apart on which they must be set anew.
    Open(String, Vec<usize>),
}

pub struct Hosts<'a> {
    guide: &'a Guide,
    /// The texts that the user wrote.
    written: IndexSet<String>,
    runs: &'a [Vec<Waypoint>],
    at: usize,
    /// The variable for each detail that is not known, by the host's handle and its text in the model.
    variables: IndexMap<(String, Detail, String), String>,
    secrets: IndexSet<String>,
    /// The variables of open picks that the step in hand uses.
    requested: IndexSet<String>,
    /// The picks of the first run for which each was last asked.
    asked: BTreeMap<String, Vec<usize>>,
}

pub fn quote(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).expect("only a NUL cannot be quoted").into_owned()
}

fn variable(prefix: &str, detail: Detail) -> String {
    let letters = format!("{prefix}_{detail:?}").to_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    if letters.starts_with(|first: char| first.is_ascii_digit()) { format!("N{letters}") } else { letters }
}

fn scalars(tree: &Node) -> Vec<String> {
    match &tree.value {
        Value::List(items) => items.iter().flat_map(scalars).collect(),
        Value::Map(entries) => {
            entries.iter().filter(|(key, _)| key.key() != "node").flat_map(|(_, it)| scalars(it)).collect()
        }
        _ => vec![tree.key().to_owned()],
    }
}

/// The model's text for a detail. It has none for a pod.
fn text_of(texts: &[String; 3], detail: Detail) -> &str {
    texts.get(detail as usize).map_or("", String::as_str)
}

impl<'a> Hosts<'a> {
    /// The first run is the one that is written out.
    pub fn new(variant: &Variant, guide: &'a Guide, runs: &'a [Vec<Waypoint>]) -> Self {
        let texts = variant.tree.get("steps").into_iter().flat_map(scalars);
        let written = texts.filter(|text| !variant.handles().contains(text)).collect();
        Self {
            guide,
            written,
            runs,
            at: 0,
            variables: IndexMap::new(),
            secrets: IndexSet::new(),
            requested: IndexSet::new(),
            asked: BTreeMap::new(),
        }
    }

    pub fn steps(&self) -> usize {
        self.runs[0].len()
    }

    /// Returns the number of the step that begins there.
    pub fn go_to(&mut self, index: usize) -> Option<&'a str> {
        self.at = index;
        self.here().step.as_deref()
    }

    fn here(&self) -> &'a Waypoint {
        &self.runs[0][self.at]
    }

    fn next(&self) -> &'a Waypoint {
        &self.runs[0][self.at + 1]
    }

    /// The same step in each run.
    fn parallels(&self) -> impl Iterator<Item = &'a Waypoint> {
        self.runs.iter().filter_map(|run| run.get(self.at)).filter(|it| it.step == self.here().step)
    }

    pub fn picks(&self, selector: &Node) -> Vec<Pick> {
        let words = Vec::from_iter(selector.one_or_many().iter().map(|word| word.key().trim()));
        let slot =
            self.here().picks.iter().position(|(own, _)| own.iter().map(|it| it.trim()).eq(words.iter().copied()));
        let Some(slot) = slot else { return Vec::new() };
        let (_, hosts) = &self.here().picks[slot];
        if self.parallels().all(|other| other.picks[slot].1 == *hosts) {
            return hosts.iter().copied().map(Pick::Fixed).collect();
        }
        let numbered = |number| if hosts.len() == 1 { words[0].to_owned() } else { format!("{}_{number}", words[0]) };
        // A group can mean another host at every step, and a bound word only at the next turn.
        let shifts = self.guide.shifting_groups.iter().any(|group| words.contains(&&**group));
        let occasion = if shifts { vec![self.at] } else { hosts.clone() };
        (1..=hosts.len()).map(|number| Pick::Open(numbered(number), occasion.clone())).collect()
    }

    /// The hosts that the step adds.
    pub fn newcomers(&self) -> Vec<Pick> {
        (self.here().hosts.len()..self.next().hosts.len()).map(Pick::Fixed).collect()
    }

    /// A host that takes commands in every run, and if possible one that the step does not act on.
    pub fn contact(&self) -> Pick {
        let takes_commands =
            |it: &Waypoint, host: usize| it.hosts.get(host).is_some_and(|it| it.standing.contains(&"contacts"));
        let is_picked =
            |host: &usize| self.parallels().any(|it| it.picks.iter().any(|(_, hosts)| hosts.contains(host)));
        let steady = |at: usize| {
            (0..self.here().hosts.len())
                .filter(move |&host| self.runs.iter().filter_map(|run| run.get(at)).all(|it| takes_commands(it, host)))
        };
        let contact = steady(self.at).min_by_key(is_picked).or_else(|| steady(self.at + 1).next());
        contact.map_or_else(|| Pick::Open("running_server".to_owned(), vec![self.at]), Pick::Fixed)
    }

    pub fn has_pods(&self) -> bool {
        self.guide.given.iter().any(|given| given.detail == Detail::Pod)
    }

    fn known(&self, host: usize, detail: Detail, text: &str) -> Option<&'a str> {
        let first = self.runs[0].iter().find_map(|waypoint| waypoint.hosts.get(host))?;
        let is_unchanged = text_of(&first.identity, detail) == text || self.has_pods();
        let given = self.guide.given.iter().rfind(|it| it.handle == first.handle && it.detail == detail);
        given.filter(|_| is_unchanged).map(|given| given.text.as_str())
    }

    /// A shell word for it.
    pub fn word(&mut self, pick: &Pick, detail: Detail, tense: Tense) -> String {
        let host = match pick {
            Pick::Fixed(host) => *host,
            Pick::Open(prefix, occasion) => {
                let name = variable(
                    &if matches!(tense, Tense::Future) { format!("{prefix}_new") } else { prefix.clone() },
                    detail,
                );
                let is_new = self.asked.insert(name.clone(), occasion.clone()).as_ref() != Some(occasion);
                self.requested.extend(is_new.then(|| name.clone()));
                return format!("\"${{{name}:?}}\"");
            }
        };
        let record: &HostRecord = &if matches!(tense, Tense::Future) { self.next() } else { self.here() }.hosts[host];
        let text = text_of(if matches!(tense, Tense::Past) { &record.ran_as } else { &record.identity }, detail);
        if let Some(known) = self.known(host, detail, text).or(self.written.get(text).map(String::as_str)) {
            return quote(known);
        }
        let earlier =
            self.variables.keys().filter(|(handle, own, _)| *handle == record.handle && *own == detail).count();
        let suffix = if earlier == 0 { String::new() } else { format!("_{}", earlier + 1) };
        let key = (record.handle.clone(), detail, text.to_owned());
        format!(
            "\"${}\"",
            self.variables.entry(key).or_insert_with(|| variable(&record.handle, detail) + suffix.as_str())
        )
    }

    /// A shell word for a text of the user's, which is a variable if it may be a secret.
    pub fn value(&mut self, value: &Node) -> String {
        if !value.is_secret() {
            return quote(value.key());
        }
        format!("\"$SECRET_{}\"", self.secrets.insert_full(value.key().to_owned()).0 + 1)
    }

    /// The commands that ask the reader for what the step in hand needs.
    pub fn take_questions(&mut self) -> Vec<String> {
        self.requested.drain(..).map(|name| format!("ask {name}")).collect()
    }

    /// The hosts that the step acts on, if their names are known.
    pub fn subjects_in_words(&self) -> Option<String> {
        let (_, hosts) =
            self.here().picks.first().filter(|first| self.parallels().all(|it| it.picks.first() == Some(first)))?;
        let name = |&host: &usize| {
            let record = &self.here().hosts[host];
            self.known(host, Detail::Name, &record.identity[0]).unwrap_or(&record.handle)
        };
        let names = Vec::from_iter(hosts.iter().map(name));
        (names != self.here().picks[0].0 && names.len() <= 7).then(|| names.join(", "))
    }

    /// A check of each variable that the steps use throughout.
    pub fn unknowns(&self) -> Option<String> {
        let mut seen = BTreeMap::new();
        let mut lines = Vec::new();
        for ((handle, detail, _), name) in &self.variables {
            let which = if seen.insert((handle, detail), ()).is_some() { "next " } else { "" };
            let handle = handle.replace(|it: char| !it.is_ascii_alphanumeric() && !"-._".contains(it), "_");
            lines.push(format!(": \"${{{name}:?the {which}{} of {handle}}}\"", format!("{detail:?}").to_lowercase()));
        }
        let secret = |number| {
            format!(": \"${{SECRET_{number}:?value no. {number} that the steps have and that may be a secret}}\"")
        };
        lines.extend((1..=self.secrets.len()).map(secret));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// A shell word for a map of the user's as JSON. Its secrets come from variables, through `jq`.
    pub fn document(&mut self, map: &Node) -> String {
        let mut arguments = String::new();
        let filter = quote(&self.filter(map, &mut arguments));
        if arguments.is_empty() { filter } else { format!("\"$(jq -nc{arguments} {filter})\"") }
    }

    fn filter(&mut self, node: &Node, arguments: &mut String) -> String {
        let string = |text: &str| serde_json::Value::from(text).to_string();
        match &node.value {
            Value::Null => "null".to_owned(),
            Value::Scalar(_) if node.is_secret() => {
                let name = format!("v{}", arguments.len());
                *arguments += &format!(" --arg {name} {}", self.value(node));
                format!("${name}")
            }
            Value::Scalar(text) if text.parse::<i64>().is_ok() => text.clone(),
            Value::Scalar(text) => string(text),
            Value::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| self.filter(it, arguments))).join(","))
            }
            Value::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, it)| format!("{}:{}", string(key.key()), self.filter(it, arguments)));
                format!("{{{}}}", Vec::from_iter(entries).join(","))
            }
        }
    }
}
