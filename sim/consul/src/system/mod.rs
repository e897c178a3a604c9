//! Consul as scenarios see it. This is the only part of the crate that looks across agents.

mod admission;
mod aftermath;
mod attendant;
mod boot;
mod commands;
mod conditions;
mod describe;
mod diagnosis;
mod flaps;
mod fleet;
mod quorum;
mod service;

mod history;
mod idle;
mod invariants;
pub mod real;
mod repertoire;
mod setup;
mod verbs;
mod view;

use churnsim_hashicorp::Ticket;
use std::collections::BTreeMap;

use churnsim_engine::{HostId, Rng, Sim, Time};
use churnsim_scenario::{
    Caveat, Change, Cue, Definition, Done, Findings, Group, Harm, HostAction, Invariant, Membership, Node, Picks,
    Result, Service, SettingGroup, System, Topic, Wanted, Word,
};

use self::conditions::Condition;
use self::fleet::Fleet;
use self::history::History;
use self::setup::{Cluster, Selection};
use self::verbs::Verb;
use self::view::View;
use crate::agent::{Agent, Answer};
use crate::release::Behaviour;
use crate::release::{self};
use crate::wire::Report;
use churnsim_hashicorp::release::{Behaviour as _, Version};
use churnsim_hashicorp::serf::REAP_INTERVAL;
use churnsim_hashicorp::{autopilot, memberlist, raft, serf};

type World = churnsim_scenario::World<Consul>;

/// The `consul` block of a scenario.
pub struct Consul {
    clusters: Vec<Cluster>,
    groups: Vec<(String, Selection)>,
}

/// What a run keeps beside the agents.
pub struct State {
    fleet: Fleet,
    history: History,
    last_ticket: Ticket,
    answers: BTreeMap<Ticket, Answer>,
}

impl System for Consul {
    type Process = Agent;
    type State = State;
    type Verb = Verb;
    type Condition = Condition;

    const KEY: &'static str = "consul";
    const VERBS: &'static [Word<Self, Verb>] = verbs::WORDS;
    const CONDITIONS: &'static [Word<Self, Condition>] = conditions::WORDS;
    const INVARIANTS: &'static [Invariant<Self>] = invariants::ALL;

    const HARMS: &'static [(&'static str, Harm)] = invariants::HARMS;
    const SERVICE: Option<fn(&World, &mut Findings) -> Service> = Some(service::measure);
    const SETTINGS: &'static [SettingGroup] = crate::config::keys::UNREAD;

    const PORTS: &'static [churnsim_engine::Port] = &[crate::wire::RPC_PORT, crate::wire::GOSSIP_PORT];

    const BRANCHES: &'static [&'static str] = constcat::concat_slices!([&str]: memberlist::Branch::ALL, serf::Branch::ALL, raft::Branch::ALL, crate::branch::Branch::ALL, autopilot::Branch::ALL);

    const AGREED: &'static [&'static str] = &["members", "raft.leader", "raft.peers", "lookup"];

    fn read(block: &Node, notes: &mut Vec<String>) -> Result<Self> {
        setup::read(block, notes)
    }

    fn summary(&self) -> String {
        self.clusters.iter().map(Cluster::summary).collect::<Vec<_>>().join("; ")
    }

    fn evidence(&self) -> Option<String> {
        let mut evidence: Vec<String> =
            self.clusters.iter().map(|cluster| release::evidence(cluster.version)).collect();
        evidence.dedup();
        Some(evidence.join("; "))
    }

    fn caveats(&self) -> Vec<Caveat> {
        self.clusters.iter().flat_map(Cluster::caveats).collect()
    }

    fn vacuous_invariants(&self) -> Vec<(&'static str, &'static str)> {
        Vec::from_iter((self.clusters.len() == 1).then_some(("clusters_isolated", "there is only one cluster")))
    }

    fn membership(&self, group: Group, handle: &str) -> Membership {
        self.place_of(handle)
            .map_or(Membership::Never, |(cluster, role)| self.groups[group.0].1.membership(cluster, role))
    }

    fn node_names(&self) -> Vec<(String, String)> {
        let configs = self.clusters.iter().flat_map(|cluster| &cluster.node_configs);
        configs.filter_map(|(handle, layer)| Some((layer.node_name()?, handle.clone()))).collect()
    }

    fn reference() -> Vec<(Topic, Vec<Definition>)> {
        let switches = Behaviour::SWITCHES.iter().map(|switch| {
            let releases: Vec<String> = [switch.since].iter().chain(switch.backports).map(Version::to_string).collect();
            Definition::plain(switch.name, releases.join(", "), switch.doc)
        });
        let versions = vec![
            Definition::plain(
                release::RECORDED,
                "recordings",
                "Outcomes and timings are checked against the real binary",
            ),
            Definition::plain(
                format!("{}..{}", release::OLDEST, release::NEWEST),
                "upstream source",
                "Each release has the switches that are dated up to it. Nothing else tells releases apart",
            ),
            Definition::plain("later", "none", format!("Modelled as {}, and the verdict says so", release::NEWEST)),
        ];
        let settings =
            [crate::config::modelled_keys()].into_iter().chain(Self::SETTINGS.iter().map(SettingGroup::definition));
        vec![(Topic::Settings, settings.collect()), (Topic::Switches, switches.collect()), (Topic::Versions, versions)]
    }

    fn repertoire(&self) -> churnsim_scenario::Repertoire {
        repertoire::of(self)
    }

    fn handles(&self) -> Vec<String> {
        self.clusters.iter().flat_map(|cluster| cluster.initial_hosts().map(|(_, handle)| handle)).collect()
    }

    fn groups(&self) -> Vec<String> {
        self.groups.iter().map(|(word, _)| word.clone()).collect()
    }

    fn build(&self, sim: &mut Sim<Agent>, handles: &[String]) -> State {
        let fleet = Fleet::build(self, sim, handles);
        State {
            fleet,
            history: History::new(self.clusters.len()),
            last_ticket: Ticket::default(),
            answers: BTreeMap::new(),
        }
    }

    fn select(world: &World, group: Group, rng: &mut Rng) -> Vec<HostId> {
        View::of(world).select(world.system.groups[group.0].1, rng)
    }

    fn start(world: &mut World, host: HostId) {
        world.state.fleet.start(&mut world.sim, host);
    }

    async fn act(cue: &Cue<'_, Self>, host: HostId, action: &HostAction) -> Done {
        commands::act(cue, host, action).await
    }

    async fn boot(cue: &Cue<'_, Self>) -> Done {
        boot::boot(cue).await
    }

    async fn perform(cue: &Cue<'_, Self>, verb: &Verb) -> Done<Vec<HostId>> {
        commands::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_, Self>) {
        aftermath::follow_up(cue).await;
    }

    fn holds(world: &World, condition: &Condition, picks: &Picks) -> bool {
        condition.holds(View::of(world), picks)
    }

    fn observe(world: &mut World, host: HostId, report: Report) -> Change {
        let change = match &report {
            Report::Serf(serf::Report::Member(_, name, _))
                if world.state.fleet.host_named(*name).is_some_and(|member| world.state.fleet.is_server(member))
                    && world.state.fleet.is_server(host) =>
            {
                Change::Major
            }
            Report::Serf(serf::Report::Member(..) | serf::Report::Intent) | Report::Catalog(..) => Change::Bulk,
            Report::Lookup
            | Report::Serf(serf::Report::ShutDown)
            | Report::Raft(
                raft::Report::Leader
                | raft::Report::Elected { .. }
                | raft::Report::Configuration
                | raft::Report::Added(_)
                | raft::Report::Removed(_),
            )
            | Report::Local => Change::Major,
            Report::Raft(_) | Report::Autopilot(_) | Report::ServerOrder | Report::Answer(..) => Change::Minor,
        };
        match report {
            Report::Answer(ticket, answer) => drop(world.state.answers.insert(ticket, answer)),
            report => world.state.history.note(&world.sim, &world.state.fleet, host, &report),
        }
        change
    }

    fn begin(world: &mut World) {
        world.state.history.begin();
        // A cluster in service has had events since its first joins, and those flush Serf's snapshots.
        for host in world.existing_hosts() {
            if let Some(agent) = world.sim.process_mut(host) {
                agent.serf.roster.snapshot.flush();
            }
        }
    }

    fn idle_until(world: &World) -> Option<Time> {
        idle::claim(View::of(world))
    }

    fn long_timers_end(world: &World) -> Option<Time> {
        let reaps = world.running().flat_map(|(_, agent)| agent.serf.roster.departed().map(|(_, due)| due));
        reaps.max().map(|due| due.max(world.sim.now()) + REAP_INTERVAL)
    }

    fn is_cut_off(world: &World, host: HostId) -> bool {
        View::of(world).is_cut_off(host)
    }

    fn role(world: &World, host: HostId) -> &'static str {
        world.sim.process(host).and_then(Agent::raft).map_or("client", |raft| raft.role_name())
    }

    fn describe(world: &World, host: HostId) -> serde_json::Map<String, serde_json::Value> {
        Self::describe_wanted(world, host, Wanted::All)
    }

    fn describe_wanted(world: &World, host: HostId, wanted: Wanted) -> serde_json::Map<String, serde_json::Value> {
        describe::host(View::of(world), host, wanted)
    }
}
