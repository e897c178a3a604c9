//! What a scenario holds that the model does not implement, and the key `ignore`.

use indexmap::IndexSet;

use crate::{Error, Errors, Node, Result, SettingGroup};

/// Something in the input that the model does not implement. `ignore` silences it.
#[derive(Clone, Debug)]
pub struct Caveat {
    /// What `ignore` may call it, such as `tls`. A name also covers the paths below it.
    names: Vec<String>,
    consequence: Consequence,
}

#[derive(Clone, Debug)]
enum Consequence {
    Note(String),
    Refusal(Error),
}

impl Caveat {
    /// The run goes ahead, and the verdict carries this note.
    pub fn note(name: &str, text: String) -> Self {
        Self { names: vec![name.to_owned()], consequence: Consequence::Note(text) }
    }

    /// The input is refused. The error gets the advice to `ignore` that name.
    pub fn refusal(name: &str, error: Error) -> Self {
        let error = error.help(format!("to run as if this had no effect, add the top-level key `ignore: [{name}]`"));
        Self { names: vec![name.to_owned()], consequence: Consequence::Refusal(error) }
    }

    /// Lets `ignore` cover it by this name too.
    #[must_use]
    pub fn also_named(mut self, name: &str) -> Self {
        self.names.push(name.to_owned());
        self
    }
}

/// Whether `path` is `name`, or lies below it.
pub(crate) fn covers(name: &str, path: &str) -> bool {
    path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
}

/// The key `ignore`.
#[derive(Default)]
pub(crate) struct Ignored {
    entries: Vec<Node>,
    used: IndexSet<String>,
}

fn name_of(entry: &Node) -> &str {
    entry.key().trim()
}

impl Ignored {
    pub fn read(node: &Node) -> Result<Self> {
        node.one_or_many().iter().try_for_each(|entry| entry.text().map(drop))?;
        Ok(Self { entries: node.one_or_many().to_vec(), used: IndexSet::new() })
    }

    pub fn names(&self) -> Vec<String> {
        self.entries.iter().map(|entry| name_of(entry).to_owned()).collect()
    }

    /// Turns a caveat into its note or its error, unless it is ignored.
    pub fn weigh(&mut self, caveat: Caveat, notes: &mut IndexSet<String>, errors: &mut Errors) {
        let is_covered =
            |name: &&str| caveat.names.iter().any(|path| covers(&name.to_lowercase(), &path.to_lowercase()));
        let covering: Vec<&str> = self.entries.iter().map(name_of).filter(is_covered).collect();
        match caveat.consequence {
            _ if !covering.is_empty() => self.used.extend(covering.into_iter().map(str::to_owned)),
            Consequence::Note(text) => drop(notes.insert(text)),
            Consequence::Refusal(error) => errors.push(error),
        }
    }

    /// Refuses each entry that covers nothing in the file and is no setting of the system either.
    pub fn check(&self, groups: &[SettingGroup], errors: &mut Errors) {
        let known = || groups.iter().flat_map(SettingGroup::ignorable_names);
        let is_known = |name: &str| known().any(|known| covers(known, name) || covers(name, known));
        for entry in &self.entries {
            if !self.used.contains(name_of(entry)) && !is_known(&name_of(entry).to_lowercase()) {
                errors.push(entry.unknown("unmodelled setting", known().collect::<IndexSet<_>>()));
            }
        }
    }
}
