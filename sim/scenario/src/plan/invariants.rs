//! The `invariants` key: the system's own, adjusted, and the user's.

use churnsim_engine::DurationRange;

use indexmap::IndexMap;

use super::{Condition, Reader, Slots};
use crate::keys::{self, names};
use crate::{Harm, Harms, Node, Result, Severity, System, Window};

/// Violated by a false `assert` step, and by a `must_fail` step that succeeds.
pub(crate) const ASSERT: &str = "assert";
/// Violated if the aftermath waits for `settled` in vain.
pub(crate) const SETTLES: &str = "settles";
/// Violated if one of the aftermath's checks fails.
pub(crate) const FOLLOW_UP: &str = "follow_up";
/// Violated if a figure of the run's impact passes its bound.
pub(crate) const BUDGET: &str = "budget";
/// The invariants of every system, which are judged at single instants. Each has its harm and its meaning.
pub(crate) const COMMON: &[(&str, Harm, &str)] = &[
    (BUDGET, Harm::new(Severity::Outage, "the budget is exceeded"), "The impact stays within the scenario's `budget`"),
    (
        ASSERT,
        Harm::new(Severity::OwnCheck, "an assertion fails"),
        "Each `assert` step is true, and each step with `must_fail` fails",
    ),
    (
        FOLLOW_UP,
        Harm::new(Severity::Latent, "a check after the procedure fails"),
        "The system's follow-up checks in the aftermath succeed",
    ),
    (
        SETTLES,
        Harm::new(Severity::Latent, "the system never comes to rest"),
        "The system is settled within 15 minutes of the last step",
    ),
];

fn common_names<'a>() -> impl Iterator<Item = &'a str> + Clone {
    COMMON.iter().map(|(name, ..)| *name)
}

pub(crate) enum Check<S: System> {
    /// An index into `S::INVARIANTS`.
    BuiltIn(usize),
    Own {
        condition: Condition<S>,
        slots: Slots,
        text: String,
    },
}

/// An invariant that is watched throughout a run.
pub(crate) struct Watched<S: System> {
    pub name: String,
    pub check: Check<S>,
    /// `None` is `always`.
    pub within: Option<DurationRange>,
}

pub(crate) struct Invariants<S: System> {
    pub watched: Vec<Watched<S>>,
    off: Vec<String>,
    /// The first so many are off because there is no aftermath.
    off_by_default: usize,
}

impl<S: System> Invariants<S> {
    pub(super) fn read(reader: &mut Reader<S>, node: Option<&Node>, has_aftermath: bool) -> Self {
        let watched = S::INVARIANTS.iter().enumerate().map(|(index, invariant)| Watched {
            name: invariant.name.to_owned(),
            check: Check::BuiltIn(index),
            within: match invariant.window {
                Window::Always => None,
                Window::Within(window) => Some(DurationRange::exactly(window)),
            },
        });
        let off = if has_aftermath { Vec::new() } else { vec![SETTLES.to_owned(), FOLLOW_UP.to_owned()] };
        let mut invariants = Self { watched: watched.collect(), off_by_default: off.len(), off };
        for (name, setting) in node.and_then(|node| reader.errors.keep(node.entries())).unwrap_or_default() {
            let adjusted = invariants.adjust(reader, name, setting);
            reader.errors.keep(adjusted);
        }
        invariants
    }

    /// The names of all invariants, on or off.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let named = self.watched.iter().map(|watched| &watched.name).chain(&self.off);
        named.map(String::as_str).chain(common_names())
    }

    /// The system's harms, and then the others.
    pub fn harms(&self, system: &S) -> Harms {
        let listed = system.presentation().harms().iter().map(|(name, harm)| ((*name).to_owned(), harm.clone()));
        let mut harms: IndexMap<String, Harm> = listed.collect();
        for Watched { name, check, .. } in &self.watched {
            let severity = if matches!(check, Check::Own { .. }) { Severity::OwnCheck } else { Severity::Latent };
            harms.entry(name.clone()).or_insert_with(|| Harm::new(severity, ""));
        }
        for (name, harm, _) in COMMON {
            harms.entry((*name).to_owned()).or_insert_with(|| harm.clone());
        }
        Harms::ranked(harms)
    }

    /// Those that the user has switched off.
    pub fn switched_off(&self) -> &[String] {
        &self.off[self.off_by_default..]
    }

    pub fn is_off(&self, name: &str) -> bool {
        self.off.iter().any(|off| off == name)
    }

    fn adjust(&mut self, reader: &mut Reader<S>, key: &Node, setting: &Node) -> Result<()> {
        let name = key.key();
        let index = self.watched.iter().position(|watched| watched.name == name);
        let is_known = index.is_some() || common_names().any(|common| common == name);
        if setting.is_map() {
            setting.fields(names(keys::INVARIANT))?;
        }
        if let Some(holds) = setting.get("holds") {
            return self.define(reader, key, holds, setting.read("within", Node::duration_range)?);
        }
        if !is_known {
            let error = key.unknown("invariant", self.names());
            let is_slip = crate::suggest(name, self.names()).is_some() || !setting.is_map();
            return Err(if is_slip { error } else { error.help("an invariant of your own needs `holds: CONDITION`") });
        }
        if setting.flag().is_ok_and(|is_on| !is_on) {
            self.off.push(name.to_owned());
            self.watched.retain(|watched| watched.name != name);
            return Ok(());
        }
        let within = match setting.get("within") {
            Some(within) => Some(within.duration_range()?),
            None if setting.flag().is_ok() => return Ok(()),
            None if setting.key().eq_ignore_ascii_case("always") => None,
            None => return Err(setting.expected("`off`, `always` or `{ within: 30s }`")),
        };
        match index {
            Some(index) => self.watched[index].within = within,
            None if within.is_some() => return Err(setting.error(format!("`{name}` can only be switched off"))),
            None => {}
        }
        Ok(())
    }

    fn define(
        &mut self,
        reader: &mut Reader<S>,
        key: &Node,
        holds: &Node,
        within: Option<DurationRange>,
    ) -> Result<()> {
        let name = key.key().to_owned();
        if common_names().chain(reader.condition_names()).any(|known| known == name) {
            return Err(key.error(format!("`{key}` is built in")).help("give your own invariant another name"));
        }
        if reader.defined.len() == 256 {
            return Err(key.error("more than the limit of 256 invariants of your own"));
        }
        let condition = reader.condition(holds);
        let slots = std::mem::take(&mut reader.slots);
        let check = Check::Own { condition: condition?, slots, text: holds.to_string() };
        reader.defined.insert(name.clone(), holds.clone());
        self.watched.push(Watched { name, check, within });
        Ok(())
    }
}
