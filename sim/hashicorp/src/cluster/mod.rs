//! A product's clusters as scenarios see them: the words, scripts and checks that all products on Raft share.
//!
//! A product implements [`Agent`] and [`Product`] on its process, and [`Clusters`] makes a system of that. This is the
//! only part of the crate that looks across agents.

mod admission;
mod aftermath;
mod agents;
mod block;
pub mod boot;
mod breach;
mod change;
pub mod commands;
mod commits;
pub mod conditions;
pub mod describe;
mod diagnosis;
mod flaps;
mod fleet;
mod found;
pub mod gossip;
mod guide;
pub mod idle;
pub mod invariants;
mod ops;
mod past;
pub mod pods;
mod product;
mod quorum;
pub mod real;
mod repertoire;
mod service;
mod setup;
pub mod verbs;
mod view;

use std::collections::BTreeMap;

use churnsim_engine::{HostId, Port, Rng, Sim, Time};
use churnsim_scenario::{
    Block, Change, Done, Findings, Group, HostAction, Input, Invariant, Monitoring, Node, Picks, Presentation, Result,
    Service, System, Wanted, Word,
};
use serde_json::{Map, Value};

pub use self::admission::{UPGRADE_MIGRATION, UPGRADE_PATH};
pub use self::aftermath::PATIENCE;
pub use self::agents::{AgentStatus, Listing, Poll, RaftStatus};
pub use self::block::reference;
pub use self::breach::{Cause, Reason};
pub use self::conditions::Condition;
use self::fleet::Fleet;
pub use self::fleet::Machine;
pub use self::ops::ClusterOps;
use self::past::Past;
pub use self::product::{Absence, Agent, Product};
use self::setup::Selection;
pub use self::setup::{Cluster, ClusterId, keys};
pub use self::verbs::Verb;
pub use self::view::{Leader, Obstacle, View};
use crate::Ticket;
use crate::operator::{Answer, Archive, Report};

pub type World<P> = churnsim_scenario::World<Clusters<P>>;
pub type Cue<'a, P, D = World<P>> = churnsim_scenario::Cue<'a, Clusters<P>, D>;

/// A product's block of a scenario.
pub struct Clusters<P: Product> {
    pub clusters: Vec<Cluster<P>>,
    groups: Vec<(String, Selection)>,
}

/// What a run keeps beside the agents.
pub struct State<P: Product> {
    pub fleet: Fleet<P>,
    past: Past,
    /// In a run on real processes: what each has last said. The model's agents are then never looked at.
    polled: Option<BTreeMap<HostId, AgentStatus<P>>>,
    last_ticket: Ticket,
    answers: BTreeMap<Ticket, Answer>,
    /// The last snapshot that a step has saved.
    archive: Option<Archive>,
}

impl<P: Product> System for Clusters<P> {
    type Process = P;
    type State = State<P>;
    type Verb = Verb<P>;
    type Condition = Condition<P>;

    const KEY: &'static str = P::KEY;
    const BLOCK: Block = P::BLOCK;
    const MONITORING: &'static dyn Monitoring<Self> = &Monitor;
    const VERBS: &'static [Word<Self, Verb<P>>] = P::VERBS;
    const CONDITIONS: &'static [Word<Self, Condition<P>>] = P::CONDITIONS;
    const INVARIANTS: &'static [Invariant<Self>] = P::INVARIANTS;
    const PORTS: &'static [Port] = P::PORTS;
    const BRANCHES: &'static [&'static str] = P::BRANCHES;
    const PLATFORM: Option<churnsim_scenario::PlatformKind<Self>> = P::PLATFORM;

    fn read(block: &Node, notes: &mut Vec<String>) -> Result<Self> {
        setup::read(block, notes)
    }

    fn input(&self) -> &dyn Input {
        self
    }

    fn presentation(&self) -> &dyn Presentation {
        self
    }

    fn repertoire(&self) -> churnsim_scenario::Repertoire {
        repertoire::of(self)
    }

    fn guide(&self) -> churnsim_scenario::Guide {
        guide::of(self)
    }

    fn handles(&self) -> Vec<String> {
        self.clusters.iter().flat_map(|cluster| cluster.initial_hosts().map(|(_, handle)| handle)).collect()
    }

    fn groups(&self) -> Vec<String> {
        self.groups.iter().map(|(word, _)| word.clone()).collect()
    }

    fn build(&self, sim: &mut Sim<P>, handles: &[String]) -> State<P> {
        State {
            fleet: Fleet::build(self, sim, handles),
            past: Past::new(self.clusters.len()),
            polled: None,
            last_ticket: Ticket::default(),
            answers: BTreeMap::new(),
            archive: None,
        }
    }

    fn select(world: &World<P>, group: Group, rng: &mut Rng) -> Vec<HostId> {
        View::of(world).select(world.system.groups[group.0].1, rng)
    }

    fn start(world: &mut World<P>, host: HostId) {
        world.state.fleet.start(&mut world.sim, host);
    }

    async fn act(cue: &Cue<'_, P>, host: HostId, action: &HostAction) -> Done {
        ops::act(cue, host, action).await
    }

    async fn boot(cue: &Cue<'_, P>) -> Done {
        boot::boot(cue).await
    }

    async fn perform(cue: &Cue<'_, P>, verb: &Verb<P>) -> Done<Vec<HostId>> {
        commands::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_, P>) {
        aftermath::follow_up(cue).await;
    }

    fn holds(world: &World<P>, condition: &Condition<P>, picks: &Picks) -> bool {
        condition.holds(View::of(world), picks)
    }

    fn idle_until(world: &World<P>) -> Option<Time> {
        P::idle_until(View::of(world))
    }

    fn long_timers_end(world: &World<P>) -> Option<Time> {
        world.running().filter_map(|(_, agent)| agent.long_timers_end(world.sim.now())).max()
    }

    fn role(world: &World<P>, host: HostId) -> &'static str {
        world.sim.process(host).map_or("client", P::role)
    }

    fn describe(world: &World<P>, host: HostId) -> Map<String, Value> {
        P::describe(View::of(world), host, Wanted::All)
    }
}

struct Monitor;

impl<P: Product> Monitoring<Clusters<P>> for Monitor {
    fn begin(&self, world: &mut World<P>) {
        world.state.past.begin();
        for host in world.existing_hosts() {
            world.sim.process_mut(host).into_iter().for_each(P::age);
        }
    }

    fn observe(&self, world: &mut World<P>, host: HostId, report: Report) -> Change {
        let change = report.change(&world.state.fleet, host);
        let logs_agreed = world.state.past.commits.disagreement.is_none();
        match report {
            _ if world.state.polled.is_some() => {}
            Report::Answer(ticket, answer) => drop(world.state.answers.insert(ticket, answer)),
            report => past::note(world, host, &report),
        }
        let logs_agree = world.state.past.commits.disagreement.is_none();
        if logs_agree == logs_agreed { change } else { change.max(Change::Minor) }
    }

    fn standing(&self, world: &World<P>, host: HostId) -> Vec<&'static str> {
        guide::standing(world, host)
    }

    fn is_cut_off(&self, world: &World<P>, host: HostId) -> bool {
        View::of(world).is_cut_off(host)
    }

    fn describe_wanted(&self, world: &World<P>, host: HostId, wanted: Wanted) -> Map<String, Value> {
        P::describe(View::of(world), host, wanted)
    }

    fn service(&self) -> Option<fn(&World<P>, &mut Findings) -> Service> {
        Some(service::measure)
    }
}
