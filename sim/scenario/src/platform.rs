//! A platform owns the lives of a system's hosts, in place of the operator's steps. It has a block and words of its own.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;

use churnsim_engine::{HostId, Time};
use serde_json::Value;

use crate::{Block, Cue, Done, Node, Picks, Reader, Repertoire, Result, SettingGroup, System, Word, World};

/// The script of a platform's action. It keeps to the rules of a [`System`]'s.
pub type Script<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// A system's block and its platform's, as read.
pub type Deployment<S> = (S, Arc<dyn Platform<S>>);

/// A platform, before any block is read.
pub struct PlatformKind<S: System> {
    /// The key of its block in a scenario.
    pub key: &'static str,
    /// What its block takes.
    pub block: Block,
    /// When the system runs on it.
    pub presence: Presence,
    /// The verbs that it adds.
    pub verbs: &'static [Word<S, Box<dyn PlatformVerb<S>>>],
    /// The conditions that it adds.
    pub conditions: &'static [Word<S, Box<dyn PlatformCondition<S>>>],
    /// The verbs that make no sense on it, each with advice.
    pub refused_verbs: &'static [(&'static str, &'static str)],
    /// Reads its block and the system's from a variant's tree, and adds to the notes.
    pub read: fn(&Node, &mut Vec<String>) -> Result<Deployment<S>>,
}

/// When a system runs on its platform.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// If the scenario has the platform's block.
    WithBlock,
    /// With or without it.
    Always,
}

/// A platform's block of one scenario.
pub trait Platform<S: System>: Any + Send + Sync {
    /// What is simulated, such as `Kubernetes 1.34`.
    fn summary(&self) -> String;
    /// In a few words, what the model of that rests on.
    fn evidence(&self) -> &'static str;
    /// What `ignore` may name beside the system's settings.
    fn settings(&self) -> &'static [SettingGroup];
    /// Tells the reader of the steps what the block brings.
    fn prepare(&self, reader: &mut Reader<S>, block: &Node) -> Result<()>;
    /// The moves of `explore`, in place of the system's.
    fn repertoire(&self) -> Repertoire;
    /// Adds its own remedies and commands to the system's. `handles` are all that a run can come to have.
    fn guide(&self, system: &S, handles: &[String], guide: &mut crate::Guide);
    /// Takes over a world whose hosts are stopped. `handles` are all that the system can come to have.
    fn install(&self, world: &mut World<S>, handles: &[String]) -> Box<dyn Supervisor<S>>;
    /// In place of [`System::boot`].
    fn boot<'a>(&'a self, cue: &'a Cue<'_, S>) -> Script<'a, Done>;
    /// Reports the work that it has not been able to finish.
    fn follow_up(&self, cue: &Cue<'_, S>);
}

/// One of a platform's verbs, as read.
pub trait PlatformVerb<S: System>: Send + Sync {
    /// Carries it out.
    fn perform<'a>(&'a self, cue: &'a Cue<'_, S>) -> Script<'a, Done>;
}

/// One of a platform's conditions, as read.
pub trait PlatformCondition<S: System>: Send + Sync {
    /// Whether it holds now.
    fn holds(&self, world: &World<S>, picks: &Picks) -> bool;
}

/// Whether anything but routine has happened since a supervisor last ran.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum News {
    /// Nothing.
    #[default]
    None,
    /// Something.
    Some,
}

/// A platform in one run. Its times are on the calendar, and no skip passes over them.
pub trait Supervisor<S: System>: Any {
    /// Does what is due. It is called then, and whenever there is news.
    fn run(&mut self, world: &mut World<S>, news: News);
    /// When it next has something to do.
    fn next_due(&self) -> Time;
    /// Until then the system is not settled, as the platform is waiting to act.
    fn busy_until(&self) -> Time;
    /// Where the hosts are.
    fn layout(&self) -> &dyn Layout;
}

/// The machines on which a platform puts the system's hosts. Each is a host too, but one that never exists.
pub trait Layout {
    /// All of them.
    fn machines(&self) -> &[HostId];
    /// The machine that has that host now.
    fn machine_of(&self, host: HostId) -> Option<HostId>;
    /// Whether the platform means to remove that host, as after a scale-down.
    fn is_surplus(&self, host: HostId) -> bool;
    /// A machine's zone, from 0.
    fn zone_of(&self, machine: HostId) -> Option<usize>;
    /// A word for a machine's lane in a timeline.
    fn role(&self, machine: HostId) -> Option<&'static str>;
    /// One more field of a host's state.
    fn describe(&self, host: HostId) -> Option<(&'static str, Value)>;
}
