//! The one trait through which a product plugs in.

use churnsim_engine::{Duration, HostId, Port, Power, Process, Rng, Sim, Time};

use crate::{
    Caveat, Cue, Definition, Done, Findings, Harm, HostAction, Node, Picks, Result, Service, SettingGroup, Topic,
    Wanted, Word, World,
};

/// A product that scenarios can drive. A value of the type is the system's block of one scenario, as read; it is
/// shared by all runs.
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
    /// The verbs that it adds to the common ones.
    const VERBS: &'static [Word<Self, Self::Verb>] = &[];
    /// The conditions that it adds to the common ones.
    const CONDITIONS: &'static [Word<Self, Self::Condition>] = &[];
    /// What must hold by default.
    const INVARIANTS: &'static [Invariant<Self>];
    /// What it means when each of them breaks, so that a verdict can lead with the worst. One that is not listed counts
    /// as latent damage.
    const HARMS: &'static [(&'static str, Harm)] = &[];
    /// How well the system serves now, from which impact is measured and `budget` is judged. While no write could
    /// succeed at once, it also reports a failure that says why.
    const SERVICE: Option<fn(&World<Self>, &mut Findings) -> Service> = None;
    /// The product's own settings, sorted by what the model makes of them. `ignore` may name those that it lacks.
    const SETTINGS: &'static [SettingGroup] = &[];
    /// The common verbs that make no sense for it.
    const REFUSED_VERBS: &'static [&'static str] = &[];
    /// The ports on which it talks. A fault on any other gets a note, unless none is listed.
    const PORTS: &'static [Port] = &[];
    /// A multiple of all its fixed timer periods. Idle time is skipped in such units, which keeps their phases.
    const PERIOD: Duration = Duration::secs(60);

    /// The `ALL` of the model's [`branches!`](churnsim_engine::branches), by which `explore` names causes and what it missed.
    const BRANCHES: &'static [&'static str] = &[];

    /// The paths in [`System::describe`] on which nodes should come to agree, such as `raft.leader`.
    const AGREED: &'static [&'static str] = &[];

    /// Reads the system's block. `notes` takes what the user should know of the input, such as ignored keys.
    fn read(block: &Node, notes: &mut Vec<String>) -> Result<Self>;

    /// Whether a block under the system's key is really a file of the product's own, which happens to share the key.
    fn is_foreign(_block: &Node) -> bool {
        false
    }

    /// What the block holds that the model does not implement.
    fn caveats(&self) -> Vec<Caveat> {
        Vec::new()
    }

    /// The invariants that cannot break with this block, each with a reason that can follow `as`.
    fn vacuous_invariants(&self) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    /// What is simulated, such as `Consul 1.7.3`.
    fn summary(&self) -> String {
        Self::KEY.to_owned()
    }

    /// In a few words, what the model of that rests on.
    fn evidence(&self) -> Option<String> {
        None
    }

    /// What `churnsim list` shows beside the verbs, conditions and invariants.
    fn reference() -> Vec<(Topic, Vec<Definition>)> {
        Vec::new()
    }

    /// The moves from which `churnsim explore` makes procedures, and what they can act on.
    fn repertoire(&self) -> crate::Repertoire {
        crate::Repertoire::lifecycle(self.handles())
    }

    /// The handles of the hosts that exist at the start.
    fn handles(&self) -> Vec<String>;

    /// The words that select several hosts, or one by its role. A [`Group`] is an index into this list.
    fn groups(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether a group selects a host, as far as that is known before a run.
    fn membership(&self, _group: Group, _handle: &str) -> Membership {
        Membership::Sometimes
    }

    /// The names that the block gives to nodes, each with its host's handle. They select like handles.
    fn node_names(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Adds the hosts, stopped. `handles` are all that the scenario can come to have.
    fn build(&self, sim: &mut Sim<Self::Process>, handles: &[String]) -> Self::State;

    /// Whether `all` includes the host.
    fn exists(world: &World<Self>, host: HostId) -> bool {
        world.sim.hosts()[host].power != Power::Destroyed
    }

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

    /// Takes note of a process's report, and says how much it matters.
    fn observe(_world: &mut World<Self>, _host: HostId, _report: <Self::Process as Process>::Report) -> Change {
        Change::Major
    }

    /// Called at time 0, when the first step begins.
    fn begin(_world: &mut World<Self>) {}

    /// Claims that, left alone, no process will report a [`Change::Major`] or [`Change::Bulk`] before that time.
    /// `--no-skip` checks the claim.
    fn idle_until(_world: &World<Self>) -> Option<Time> {
        None
    }

    /// When the last fault that a verb of the system has set will have ended by itself. The aftermath waits for that.
    fn faults_end(_world: &World<Self>) -> Option<Time> {
        None
    }

    /// When the last of the pending long timers, such as a tombstone's, will have fired.
    fn long_timers_end(_world: &World<Self>) -> Option<Time> {
        None
    }

    /// Whether a network fault cuts the host off from a quorum altogether.
    fn is_cut_off(_world: &World<Self>, _host: HostId) -> bool {
        false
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

    /// The fields of [`System::describe`] that are wanted. Override it if the others are costly.
    fn describe_wanted(
        world: &World<Self>,
        host: HostId,
        wanted: Wanted,
    ) -> serde_json::Map<String, serde_json::Value> {
        Self::describe(world, host).into_iter().filter(|(field, _)| wanted.has(field)).collect()
    }
}

/// One of [`System::groups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group(pub usize);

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

/// How much a report matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Nothing that a condition or invariant reads has changed.
    Routine,
    /// Conditions and invariants must look again, but the system still counts as settled.
    Minor,
    /// The system is not settled. Such changes come by the thousand in a large run, which then looks at them in
    /// batches: no `always` invariant may depend on seeing each one.
    Bulk,
    /// The system is not settled, and conditions and invariants must look at once.
    Major,
}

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
    /// Whether a node's clock stops while [`System::is_cut_off`].
    pub excuses_cut_off: bool,
    /// Reports each [`Subject`] for which the condition is false now.
    pub check: fn(&World<S>, &mut Findings),
}
