//! Which of a model's notable branches a run has reached.

use std::collections::BTreeSet;

/// A notable branch of a model, known by what happens in it. Each layer of a model can thus declare its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchId(pub &'static str);

/// The branches that a run has reached.
pub type Coverage = BTreeSet<BranchId>;

/// Declares a model's notable branches as an enum, for [`Context::reach`](crate::Context::reach). Its constant `ALL`
/// says what happens in each.
///
/// ```
/// churnsim_engine::branches!(Branch {
///     Refutes "a member refutes a suspicion",
///     Rejoins "a member rejoins from its snapshot",
/// });
/// let id = churnsim_engine::BranchId::from(Branch::Rejoins);
/// assert_eq!(id.0, Branch::ALL[1]);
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
                Self($name::ALL[branch as usize])
            }
        }
    };
}
