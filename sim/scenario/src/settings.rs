//! A product's own settings, sorted by what the model makes of them.

use std::collections::BTreeMap;

use crate::{Caveat, Definition, Node, Value};

/// What the model makes of a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The model implements it.
    Modelled,
    /// No value of it bears on a verdict, so it may change freely.
    Harmless,
    /// It bears on no verdict while it stays as it is. A step that changes it is refused.
    Fixed,
    /// The same, but the verdict notes that the model lacks it.
    Lacking,
    /// It changes what is modelled, so it is refused unless it is off or has its usual value.
    Decisive,
}

/// Settings that the model treats alike. A setting that is in no group counts as [`Support::Fixed`].
#[derive(Clone, Copy, Debug)]
pub struct SettingGroup {
    /// What `ignore` calls them.
    pub name: &'static str,
    /// What the model makes of them.
    pub support: Support,
    /// What they do that the model lacks, or why they do not matter.
    pub doc: &'static str,
    /// Their paths, with spaces between. A path covers those below it, and `*` stands for any text. `path=a|b` gives
    /// the values that are the same as none.
    pub paths: &'static str,
}

impl SettingGroup {
    /// A group, with its fields in their order.
    pub const fn new(name: &'static str, support: Support, doc: &'static str, paths: &'static str) -> Self {
        Self { name, support, doc, paths }
    }
    /// Its paths, each with the values that are the same as none.
    fn patterns(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>)> + use<> {
        self.paths
            .split_whitespace()
            .map(|path| path.split_once('=').map_or((path, None), |(path, usual)| (path, Some(usual))))
    }

    /// Its paths, without values.
    pub fn path_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.patterns().map(|(path, _)| path)
    }

    pub(crate) fn ignorable_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let is_ignorable = self.support != Support::Modelled;
        std::iter::once(self.name).chain(self.path_names()).filter(move |_| is_ignorable)
    }

    /// Its row in the reference.
    pub fn definition(&self) -> Definition {
        let paths: Vec<String> = self.path_names().map(|path| format!("`{path}`")).collect();
        let doc = if paths.is_empty() { self.doc.to_owned() } else { format!("{}: {}", self.doc, paths.join(", ")) };
        Definition::plain(self.name, format!("{:?}", self.support).to_lowercase(), doc)
    }
}

/// The innermost values of a config or manifest, by path.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, Node>);

/// One value, and its group.
struct Sorted<'a> {
    path: &'a str,
    value: &'a Node,
    group: Option<&'a SettingGroup>,
    /// Whether its group gives its usual values. If not, those are taken to be off, 0 and nothing.
    has_usual_value: bool,
    is_usual: bool,
}

impl Settings {
    /// Adds the values within a node. An item of a list of maps is known by its `name`, or else by its place.
    pub fn add(&mut self, path: &str, node: &Node) {
        let below = |part: &str| if path.is_empty() { part.to_owned() } else { format!("{path}.{part}") };
        match &node.value {
            Value::Null => {}
            Value::Map(entries) => entries.iter().for_each(|(key, value)| self.add(&below(key.key()), value)),
            Value::List(items) if items.iter().all(Node::is_map) => {
                for (index, item) in items.iter().enumerate() {
                    match item.get("name") {
                        Some(name) => self.add(&below(name.key()), item),
                        None if items.len() == 1 => self.add(path, item),
                        None => self.add(&below(&index.to_string()), item),
                    }
                }
            }
            Value::Scalar(_) | Value::List(_) => drop(self.0.insert(path.to_owned(), node.clone())),
        }
    }

    /// Lays other values over these.
    pub fn overlay(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(path, value)| (path.clone(), value.clone())));
    }

    /// The value at a path.
    pub fn get(&self, path: &str) -> Option<&Node> {
        self.0.get(path)
    }

    /// Every value, with its path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.iter().map(|(path, value)| (path.as_str(), value))
    }

    /// Leaves out the values whose paths are not wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.0.retain(|path, _| is_wanted(path));
    }

    /// Keeps from all output the values that are in no group, and so may be anything.
    pub fn withhold_unknown(&self, groups: &[SettingGroup]) {
        self.sorted(groups).filter(|setting| setting.group.is_none()).for_each(|setting| setting.value.withhold());
    }

    /// What the user must know of these values, even if they never change.
    pub fn caveats(&self, groups: &[SettingGroup]) -> Vec<Caveat> {
        let caveat = |setting: Sorted| {
            let group = setting.group.filter(|_| !setting.is_usual)?;
            let caveat = match group.support {
                Support::Lacking => {
                    Caveat::note(group.name, format!("`{}` is not modelled: {}", group.name, group.doc))
                }
                Support::Decisive => {
                    let message = format!(
                        "`{}` is not modelled, and would change the outcome: {}",
                        setting.shown_path(),
                        group.doc
                    );
                    Caveat::refusal(group.name, setting.value.error(message))
                }
                Support::Modelled | Support::Harmless | Support::Fixed => return None,
            };
            Some(caveat.also_named(setting.path))
        };
        self.sorted(groups).filter_map(caveat).collect()
    }

    /// A refusal for each value that differs from the one in `before`, unless it may change. `step` is the place of
    /// the errors.
    pub fn refuse_changes_from(&self, before: &Self, groups: &[SettingGroup], step: &Node) -> Vec<Caveat> {
        let mut changed = self.clone();
        changed.0.retain(|path, value| before.get(path).is_none_or(|old| !is_same(old, value)));
        // To spell out a setting's usual value changes nothing.
        let is_change = |setting: &Sorted| {
            let is_default = setting.is_usual && (setting.has_usual_value || setting.support() == Support::Decisive);
            !is_default || before.get(setting.path).is_some()
        };
        let refusal = |setting: Sorted| {
            let shown = setting.shown_path();
            let message = format!("this step changes `{shown}`, which is not modelled, so its effect cannot be judged");
            let name = setting.group.map_or(shown.as_str(), |group| group.name);
            Caveat::refusal(name, step.error(message)).also_named(setting.path)
        };
        let may_not_change = |setting: &Sorted| !matches!(setting.support(), Support::Modelled | Support::Harmless);
        changed.sorted(groups).filter(may_not_change).filter(is_change).map(refusal).collect()
    }

    fn sorted<'a>(&'a self, groups: &'a [SettingGroup]) -> impl Iterator<Item = Sorted<'a>> {
        self.0.iter().map(move |(path, value)| {
            let mut patterns = groups.iter().flat_map(|group| group.patterns().map(move |pattern| (group, pattern)));
            let found = patterns.find(|(_, (pattern, _))| matches(pattern, path));
            let usual = found.and_then(|(_, (_, usual))| usual);
            let is_usual = match usual {
                Some(usual) => usual.split('|').any(|usual| is_spelt(value, usual)),
                None => ["", "false", "0"].iter().any(|off| is_spelt(value, off)),
            };
            Sorted { path, value, group: found.map(|(group, _)| group), has_usual_value: usual.is_some(), is_usual }
        })
    }
}

impl Sorted<'_> {
    fn support(&self) -> Support {
        self.group.map_or(Support::Fixed, |group| group.support)
    }

    /// The path, as far as its keys are spelt like keys.
    fn shown_path(&self) -> String {
        let keys = self.path.split('.').take_while(|key| crate::input::is_key(key));
        keys.collect::<Vec<_>>().join(".")
    }
}

fn is_spelt(value: &Node, text: &str) -> bool {
    match (value.as_text(), value.flag()) {
        (_, Ok(flag)) => text == flag.to_string(),
        (Some(own), _) => own.trim().eq_ignore_ascii_case(text),
        (None, _) => false,
    }
}

fn is_same(one: &Node, other: &Node) -> bool {
    one.digest() == other.digest() || one.flag().is_ok_and(|flag| other.flag().is_ok_and(|other| flag == other))
}

/// Whether the pattern matches the path, or one above it.
fn matches(pattern: &str, path: &str) -> bool {
    match pattern.split_once('*') {
        None => crate::caveat::covers(pattern, path),
        Some((prefix, rest)) => path.strip_prefix(prefix).is_some_and(|path| {
            let mut cuts = path.char_indices().map(|(at, _)| at).chain([path.len()]);
            cuts.any(|at| matches(rest, &path[at..]))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_the_paths_below_it_and_no_longer_word() {
        assert!(matches("tls", "tls.defaults.ca_file") && !matches("tls", "tls_min_version"));
        assert!(matches("settings.*cache*", "settings.mark_cache_size") && !matches("settings.*cache*", "users.cache"));
        assert!(matches("containers.*.image", "containers.clickhouse.image"));
        assert!(!matches("containers.*.image", "containers.clickhouse.imagePullPolicy"));
    }
}
