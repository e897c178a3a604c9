//! The one trait through which a product plugs in.

mod block;
mod monitoring;

use churnsim_engine::{Duration, HostId, Port, Process, Rng, Sim, Time};

pub use self::block::{Block, Input, Membership, Presentation};
pub use self::monitoring::{Change, Monitoring};
use crate::{Cue, Done, Findings, HostAction, Node, Picks, Result, Word, World};

/// A product that scenarios can drive. A value of the type is the system's block of one scenario, as read; it is
/// shared by all runs.
///
/// Only the items without a default are needed. [`Input`], [`Presentation`] and [`Monitoring`] hold the finer points.
///
/// The `async` methods are scripts of an operator's actions. They may await only what [`Cue`] offers, and must not
/// hold [`Cue::world`] across an `await`.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait System: Sized + Send + Sync + 'static {
    /// What runs on each host.
    type Process: Process;
    /// What one run keeps beside the processes, such as configuration files and the history that invariants read.
    type State;
    /// The system's own verbs.
    type Verb: Send + Sync + 'static;
    /// The system's own conditions.
    type Condition: Send + Sync + 'static;

    /// The key of the system's block in a scenario.
    const KEY: &'static str;
    /// What its block takes, for the schema, `churnsim list` and `churnsim new`.
    const BLOCK: Block = Block::OPEN;
    /// How a run of it is followed.
    const MONITORING: &'static dyn Monitoring<Self> = &();
    /// The verbs that it adds to the common ones.
    const VERBS: &'static [Word<Self, Self::Verb>] = &[];
    /// The conditions that it adds to the common ones.
    const CONDITIONS: &'static [Word<Self, Self::Condition>] = &[];
    /// What must hold by default.
    const INVARIANTS: &'static [Invariant<Self>];
    /// The ports on which it talks. A fault on any other gets a note, unless none is listed.
    const PORTS: &'static [Port] = &[];
    /// The `ALL` of the model's [`branches!`](churnsim_engine::branches), by which `explore` names causes and what it missed.
    const BRANCHES: &'static [&'static str] = &[];
    /// The platform on which it can run.
    const PLATFORM: Option<crate::PlatformKind<Self>> = None;

    /// Reads the system's block. `notes` takes what the user should know of the input, such as ignored keys.
    fn read(block: &Node, notes: &mut Vec<String>) -> Result<Self>;

    /// What the reader of the steps needs to know of the block.
    fn input(&self) -> &dyn Input {
        &()
    }

    /// How verdicts speak of it.
    fn presentation(&self) -> &dyn Presentation {
        &()
    }

    /// The moves from which `churnsim explore` makes procedures, and what they can act on.
    fn repertoire(&self) -> crate::Repertoire {
        crate::Repertoire::lifecycle(self.handles())
    }

    /// The remedies that `churnsim fix` tries, and the real commands that `churnsim runbook` prints.
    fn guide(&self) -> crate::Guide {
        crate::Guide::common()
    }

    /// The handles of the hosts that exist at the start.
    fn handles(&self) -> Vec<String>;

    /// The words that select several hosts, or one by its role. A [`Group`] is an index into this list.
    fn groups(&self) -> Vec<String> {
        Vec::new()
    }

    /// Adds the hosts, stopped. `handles` are all that the scenario can come to have.
    fn build(&self, sim: &mut Sim<Self::Process>, handles: &[String]) -> Self::State;

    /// The hosts of a group now.
    fn select(_world: &World<Self>, _group: Group, _rng: &mut Rng) -> Vec<HostId> {
        Vec::new()
    }

    /// Starts a process on a stopped host.
    fn start(world: &mut World<Self>, host: HostId);

    /// Carries out a common verb on one host. Override it where starting or stopping takes time.
    async fn act(cue: &Cue<'_, Self>, host: HostId, action: &HostAction) -> Done {
        cue.world().act(host, action)
    }

    /// Brings the system up for `begin: settled`. The wait for `settled` follows.
    async fn boot(cue: &Cue<'_, Self>) -> Done {
        let hosts = cue.world().existing_hosts();
        cue.on_each(&hosts, |host| Self::act(cue, host, &HostAction::Start)).await
    }

    /// Carries out one of the system's own verbs. A verb that makes hosts returns them, for `as`.
    async fn perform(cue: &Cue<'_, Self>, verb: &Self::Verb) -> Done<Vec<HostId>>;

    /// Probes a settled system for latent damage, and reports it with [`Cue::fail_follow_up`].
    async fn follow_up(_cue: &Cue<'_, Self>) {}

    /// Whether one of the system's own conditions holds now.
    fn holds(world: &World<Self>, condition: &Self::Condition, picks: &Picks) -> bool;

    /// Claims that, left alone, no process will report a major or bulk [`Change`] before that time.
    /// `--no-skip` checks the claim.
    fn idle_until(_world: &World<Self>) -> Option<Time> {
        None
    }

    /// When the last of the pending long timers, such as a tombstone's, will have fired.
    fn long_timers_end(_world: &World<Self>) -> Option<Time> {
        None
    }

    /// A word for what a running process is, for its lane in a timeline. `leader`, `candidate`, `starting`,
    /// `unready` and `broken` have colours of their own.
    fn role(_world: &World<Self>, _host: HostId) -> &'static str {
        "running"
    }

    /// What the host's process knows, for `expr` and `--state-at`. Every change to it must come with a report.
    fn describe(_world: &World<Self>, _host: HostId) -> serde_json::Map<String, serde_json::Value> {
        serde_json::Map::new()
    }
}

/// One of [`System::groups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group(pub usize);

/// How long an invariant's condition may be false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// Not at all.
    Always,
    /// Up to this long at a stretch.
    Within(Duration),
}

/// A property of a system.
pub struct Invariant<S: System> {
    /// How it is spelt.
    pub name: &'static str,
    /// What must hold.
    pub doc: &'static str,
    /// How long it may be false by default.
    pub window: Window,
    /// Whether a node's clock stops while [`Monitoring::is_cut_off`].
    pub excuses_cut_off: bool,
    /// Reports each [`Subject`] for which the condition is false now.
    pub check: fn(&World<S>, &mut Findings),
}
