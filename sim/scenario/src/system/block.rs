//! What a system says of its block in a scenario: to the reader, to the manual, and in verdicts.

use crate::{Caveat, Definition, Field, Group, Harm, Node, SettingGroup, Topic};

/// A system's block, before any is read.
#[derive(Clone, Copy)]
pub struct Block {
    /// What it is for, such as `Simulate Consul`.
    pub doc: &'static str,
    /// Its keys. If any are given, no other is taken.
    pub keys: &'static [Field],
    /// The scenario that `churnsim new` writes.
    pub starter: Option<&'static str>,
    /// What `churnsim list` shows beside the verbs, conditions and invariants.
    pub reference: fn() -> Vec<(Topic, Vec<Definition>)>,
    /// Whether a map under the system's key is really a file of the product's own, which happens to share the key.
    pub is_foreign: fn(&Node) -> bool,
}

impl Block {
    /// Takes any keys.
    pub const OPEN: Self =
        Self { doc: "The system to simulate", keys: &[], starter: None, reference: Vec::new, is_foreign: |_| false };
}

/// What the reader of a scenario's steps needs to know of the block.
pub trait Input {
    /// The product's own settings, sorted by what the model makes of them. `ignore` may name those that it lacks.
    fn settings(&self) -> &'static [SettingGroup] {
        &[]
    }

    /// What the block holds that the model does not implement.
    fn caveats(&self) -> Vec<Caveat> {
        Vec::new()
    }

    /// The common verbs that make no sense for it.
    fn refused_verbs(&self) -> &'static [&'static str] {
        &[]
    }

    /// The invariants that cannot break with this block, each with a reason that can follow `as`.
    fn vacuous_invariants(&self) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    /// Whether a group selects a host, as far as that is known before a run.
    fn membership(&self, _group: Group, _handle: &str) -> Membership {
        Membership::Sometimes
    }

    /// Whether the block describes a system as it was found, which may be broken. Its `boot` then ends at time 0, with
    /// no wait for `settled`.
    fn begins_as_found(&self) -> bool {
        false
    }

    /// The names that the block gives to nodes, each with its host's handle. They select like handles.
    fn node_names(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

impl Input for () {}

/// How verdicts and reports speak of a system.
pub trait Presentation {
    /// What is simulated, such as `Consul 1.7.3`. The default is the system's key.
    fn summary(&self) -> Option<String> {
        None
    }

    /// In a few words, what the model of that rests on.
    fn evidence(&self) -> Option<String> {
        None
    }

    /// What it means when each invariant breaks, so that a verdict can lead with the worst. One that is not listed counts
    /// as latent damage.
    fn harms(&self) -> &'static [(&'static str, Harm)] {
        &[]
    }

    /// The paths in [`describe`](crate::System::describe) on which nodes should come to agree, such as `raft.leader`.
    fn agreed(&self) -> &'static [&'static str] {
        &[]
    }
}

impl Presentation for () {}

/// Whether a group selects a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// In no run.
    Never,
    /// That depends on the run, as for `leader`.
    Sometimes,
    /// Whenever the host exists.
    Always,
}
