//! Which of a model's notable branches a run has reached, and in what order.

use std::collections::BTreeSet;

use crate::HostId;

/// A notable branch of a model: its place in the list that [`branches!`](crate::branches) makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchId(pub u16);

/// A branch that a host took, and the one that it had taken before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Passage {
    /// The branch.
    pub to: BranchId,
    /// `None` if it was the host's first.
    pub from: Option<BranchId>,
}

/// What a run has reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    passages: BTreeSet<Passage>,
    last: Vec<Option<BranchId>>,
}

impl Coverage {
    /// Each passage that some host has made.
    pub fn passages(&self) -> impl Iterator<Item = Passage> {
        self.passages.iter().copied()
    }

    /// Each branch that some host has taken.
    pub fn branches(&self) -> BTreeSet<BranchId> {
        self.passages().map(|passage| passage.to).collect()
    }

    #[cold]
    pub(crate) fn note(&mut self, host: HostId, to: BranchId) {
        self.last.resize(self.last.len().max(host.index() + 1), None);
        self.passages.insert(Passage { to, from: self.last[host.index()].replace(to) });
    }
}

/// Declares a model's notable branches as an enum, for [`Context::reach`](crate::Context::reach). Its constant `ALL`
/// says what happens in each.
///
/// ```
/// churnsim_engine::branches!(Branch {
///     Refutes "a member refutes a suspicion",
///     Rejoins "a member rejoins from its snapshot",
/// });
/// let id = churnsim_engine::BranchId::from(Branch::Rejoins);
/// assert_eq!(Branch::ALL[usize::from(id.0)], "a member rejoins from its snapshot");
/// ```
#[macro_export]
macro_rules! branches {
    ($visibility:vis $name:ident { $($branch:ident $what:literal,)* }) => {
        /// The model's notable branches.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $(#[doc = $what] $branch,)*
        }

        impl $name {
            /// What happens in each branch.
            pub const ALL: &[&str] = &[$($what),*];
        }

        impl From<$name> for $crate::BranchId {
            fn from(branch: $name) -> Self {
                Self(branch as u16)
            }
        }
    };
}
