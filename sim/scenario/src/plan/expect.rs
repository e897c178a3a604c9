//! The `expect` key.

use std::ops::RangeInclusive;

use churnsim_engine::Share;
use indexmap::IndexSet;

use super::Invariants;
use crate::keys::{self, names};
use crate::{Node, Outcome, Result, Run, System};

/// What a sweep of a variant must show. An `error` outcome never meets it.
#[derive(Clone, Debug, Default)]
pub enum Expect {
    /// Every seed passes.
    #[default]
    Pass,
    /// A claim about the invariants named, and about no others.
    Named {
        /// Each of these is violated on some seeds.
        violates: Vec<String>,
        /// On what share of the seeds. `None` is at least one.
        share: Option<RangeInclusive<Share>>,
        /// These hold on every seed.
        holds: Vec<String>,
        /// Whether runs may get stuck.
        allows_stuck: bool,
    },
}

impl Expect {
    /// `vacuous` has the invariants that cannot break in this variant, each with the reason.
    pub(super) fn read<S: System>(
        node: &Node,
        invariants: &Invariants<S>,
        vacuous: &[(&str, &str)],
        notes: &mut IndexSet<String>,
    ) -> Result<Self> {
        if !node.is_map() {
            let help = "write `pass`, or a map such as `{ violates: [leader_available] }`";
            return node.choice(&[("pass", ())]).map(|()| Self::Pass).map_err(|error| error.help(help));
        }
        node.fields(names(keys::EXPECT))?;
        let name = |word: &Node| match word.text()?.trim() {
            name if invariants.is_off(name) => Err(word.error(format!("`{name}` is switched off in this variant"))),
            name if invariants.names().any(|known| known == name) => {
                word.disclose();
                Ok(name.to_owned())
            }
            _ => Err(word.unknown("invariant", invariants.names())),
        };
        let names = |key| node.get(key).map_or(&[][..], Node::one_or_many).iter().map(name).collect::<Result<Vec<_>>>();
        let violates = names("violates")?;
        let mut holds = names("holds")?;
        if let Some(both) = violates.iter().find(|name| holds.contains(name)) {
            return Err(node.error(format!("`{both}` stands under both `violates` and `holds`")));
        }
        if let Some(share) = node.get("share").filter(|_| violates.is_empty()) {
            return Err(share.error("`share` needs `violates`"));
        }
        if violates.is_empty() && holds.is_empty() {
            let help = "write `pass`, or name an invariant under `violates` or `holds`";
            return Err(node.error("this `expect` names no invariant, so it cannot fail").help(help));
        }
        for (name, why) in vacuous {
            let Some(place) = holds.iter().position(|held| held == name) else { continue };
            holds.remove(place);
            if violates.is_empty() && holds.is_empty() {
                let message = format!("this `expect` cannot fail: `{name}` cannot break here, as {why}");
                return Err(node.need("holds")?.error(message).help("write `pass`, or name another invariant"));
            }
            notes.insert(format!("`expect` names `{name}`, which cannot break here, as {why}"));
        }
        let share = node.read("share", Node::share_range)?;
        if share == Some(Share::NONE..=Share::ALL) && holds.is_empty() {
            let help = "narrow it, or leave the invariant out: `expect` says nothing of those that it does not name";
            return Err(node.need("share")?.error("every share is within 0%..100%, so this cannot fail").help(help));
        }
        let allows_stuck = node.read("stuck", Node::flag)?.unwrap_or(false);
        Ok(Self::Named { violates, share, holds, allows_stuck })
    }

    /// Whether a sweep could include this run and still meet the expectation.
    pub fn allows(&self, run: &Run) -> bool {
        match self {
            Self::Pass => run.outcome() == Outcome::Pass,
            Self::Named { holds, allows_stuck, .. } => {
                let holds = holds.iter().all(|name| run.violation(name).is_none());
                holds && run.error.is_none() && (*allows_stuck || run.stuck.is_none())
            }
        }
    }

    /// Whether the expectation asks for this invariant to hold.
    pub fn wants_held(&self, invariant: &str) -> bool {
        match self {
            Self::Pass => true,
            Self::Named { holds, .. } => holds.iter().any(|name| name == invariant),
        }
    }

    /// Whether the expectation asks for this invariant to be violated.
    pub fn wants_violated(&self, invariant: &str) -> bool {
        matches!(self, Self::Named { violates, .. } if violates.iter().any(|name| name == invariant))
    }
}
