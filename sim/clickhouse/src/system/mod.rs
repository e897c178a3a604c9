//! An installation as scenarios see it.

mod aftermath;
mod block;
mod boot;
mod breach;
mod commands;
mod conditions;
mod describe;
mod invariants;
mod repertoire;
mod service;
mod verbs;

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::{HostId, Port, Rng, Sim, Time};
use churnsim_scenario::{
    Block, Caveat, Change, Cue, Done, Findings, Group, HostAction, Input, Invariant, Monitoring, Node, Picks,
    Presentation, Result, Service, System, Wanted, Word,
};

use self::conditions::Condition;
use self::verbs::Verb;
use crate::input::settings::HostSettings;
use crate::input::{OperatorConfig, Spec, Version, load_manifest, read_schema};
use crate::operator::Policy;
use crate::operator::release::{Behaviour, OLDEST};
use crate::site::{Event, HTTP, INTERSERVER, KEEPER, Look, Model, NATIVE, Program, Site};
use crate::sql::Statement;

type World = churnsim_scenario::World<ClickHouse>;

const GROUPS: [&str; 2] = ["hosts", "new_hosts"];

/// The `clickhouse` block of a scenario.
pub struct ClickHouse {
    version: Version,
    policy: Arc<Policy>,
    manifest: Node,
    spec: Arc<Spec>,
    schema: Vec<Statement>,
    setting_since: Arc<[(String, Version)]>,
    caveats: Vec<Caveat>,
}

/// What a run keeps.
pub struct State {
    model: Model,
    /// The manifest as last applied, once a step has changed it.
    manifest: Option<Node>,
    /// The hosts that the last `apply` or `scale` added.
    new_hosts: Vec<HostId>,
    /// Those that any step has added.
    added_hosts: Vec<HostId>,
    /// The shards that have had two ready replicas, each by its first host.
    redundant_shards: BTreeSet<HostId>,
    /// Those that have had one.
    opened_shards: BTreeSet<HostId>,
    /// The hosts of the present spec, by cluster and shard.
    layout: Vec<Vec<Vec<HostId>>>,
}

fn look(world: &World) -> Look<'_> {
    Look { sim: &world.sim, model: &world.state.model }
}

/// Lets a step change the run.
fn change<T>(world: &mut World, act: impl FnOnce(&mut Site) -> T) -> T {
    let result = act(&mut Site { sim: &mut world.sim, model: &mut world.state.model });
    let change = world.state.take_change();
    world.note(change.max(Change::Minor));
    result
}

impl State {
    fn take_change(&mut self) -> Change {
        let change = std::mem::replace(&mut self.model.change, Change::Routine);
        let is_stopped =
            self.model.operator.installation.as_ref().is_none_or(|installation| installation.spec.is_stopped);
        if change == Change::Major && !is_stopped {
            let slots = &self.model.kube.slots;
            for shard in self.layout.iter().flatten() {
                let ready = shard.iter().filter(|host| slots[host.index()].is_ready()).count();
                self.opened_shards.extend((ready > 0).then_some(shard[0]));
                self.redundant_shards.extend((ready > 1).then_some(shard[0]));
            }
        }
        change
    }

    fn hosts(&self) -> impl Iterator<Item = HostId> {
        self.layout.iter().flatten().flatten().copied()
    }

    /// `kubectl apply`.
    fn apply(&mut self, sim: &mut Sim<Program>, spec: Arc<Spec>) {
        let before: BTreeSet<HostId> = self.hosts().collect();
        Site { sim, model: &mut self.model }.apply(Arc::clone(&spec));
        let shard = |shard: &crate::input::ShardSpec| {
            shard.hosts.iter().filter_map(|host| sim.hosts().find(&host.handle)).collect()
        };
        self.layout = spec.clusters.iter().map(|cluster| cluster.shards.iter().map(shard).collect()).collect();
        self.new_hosts = self.hosts().filter(|host| !before.contains(host)).collect();
        self.opened_shards.retain(|first| self.layout.iter().flatten().any(|shard| shard[0] == *first));
        // A shard that is cut down to one replica, or stopped, is no longer promised a second.
        let kept =
            self.layout.iter().flatten().filter(|shard| shard.len() > 1 && !spec.is_stopped).map(|shard| shard[0]);
        self.redundant_shards = kept.filter(|first| self.redundant_shards.contains(first)).collect();
    }
}

impl System for ClickHouse {
    type Process = Program;
    type State = State;
    type Verb = Verb;
    type Condition = Condition;

    const KEY: &'static str = "clickhouse";
    const BLOCK: Block = block::BLOCK;
    const MONITORING: &'static dyn Monitoring<Self> = &Monitor;
    const VERBS: &'static [Word<Self, Verb>] = verbs::WORDS;
    const CONDITIONS: &'static [Word<Self, Condition>] = conditions::WORDS;
    const INVARIANTS: &'static [Invariant<Self>] = invariants::ALL;
    const PORTS: &'static [Port] = &[KEEPER, HTTP, NATIVE, INTERSERVER];

    const BRANCHES: &'static [&'static str] = crate::branch::Branch::ALL;

    fn read(block: &Node, notes: &mut Vec<String>) -> Result<Self> {
        let version = Version::read(block.need("operator")?)?;
        if version < OLDEST {
            return Err(block.need("operator")?.error(format!("the oldest modelled operator is {OLDEST}")));
        }
        let config = OperatorConfig::read(block.get("operator_config"))?;
        let manifest = load_manifest(block.need("manifest")?)?;
        let spec = Spec::read(&manifest, &config, notes)?;
        let since = block.read("setting_since", Node::entries)?.unwrap_or_default().iter();
        let mut caveats = [config.caveats.clone(), HostSettings::of(&manifest)?.caveats()].concat();
        Ok(Self {
            version,
            schema: block.read("schema", |schema| read_schema(schema, &spec, notes, &mut caveats))?.unwrap_or_default(),
            caveats,
            setting_since: since
                .map(|(path, version)| Ok((format!("settings/{}", path.key()), Version::read(version)?)))
                .collect::<Result<_>>()?,
            policy: Arc::new(Policy { config, behaviour: Behaviour::read(version, block.get("behaviour"))? }),
            spec: Arc::new(spec),
            manifest,
        })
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

    fn handles(&self) -> Vec<String> {
        ["operator", "keeper"]
            .map(str::to_owned)
            .into_iter()
            .chain(self.spec.hosts().map(|host| host.handle.clone()))
            .collect()
    }

    fn groups(&self) -> Vec<String> {
        GROUPS.map(str::to_owned).into()
    }

    fn build(&self, sim: &mut Sim<Program>, handles: &[String]) -> State {
        let mut model = Model::new(sim, Arc::clone(&self.policy), Arc::clone(&self.setting_since));
        handles.iter().for_each(|handle| _ = model.kube.host(sim, handle));
        let mut state = State {
            model,
            manifest: None,
            new_hosts: Vec::new(),
            added_hosts: Vec::new(),
            redundant_shards: BTreeSet::new(),
            opened_shards: BTreeSet::new(),
            layout: Vec::new(),
        };
        state.apply(sim, Arc::clone(&self.spec));
        state.new_hosts.clear();
        state
    }

    fn select(world: &World, group: Group, _: &mut Rng) -> Vec<HostId> {
        match GROUPS[group.0] {
            "hosts" => world.state.hosts().collect(),
            _ => world.state.new_hosts.clone(),
        }
    }

    fn start(world: &mut World, host: HostId) {
        change(world, |site| site.start_deployment(host));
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
        aftermath::follow_up(cue);
    }

    fn holds(world: &World, condition: &Condition, picks: &Picks) -> bool {
        condition.holds(look(world), picks)
    }

    fn role(world: &World, host: HostId) -> &'static str {
        let slot = look(world).slot(host);
        match &slot.server {
            None => "running",
            Some(server) if !server.failures.is_empty() => "broken",
            Some(server) if !server.is_loaded => "starting",
            Some(_) if slot.is_ready() => "ready",
            Some(_) => "unready",
        }
    }

    fn describe(world: &World, host: HostId) -> serde_json::Map<String, serde_json::Value> {
        describe::host(look(world), host, Wanted::All)
    }
}

struct Monitor;

impl Monitoring<ClickHouse> for Monitor {
    fn observe(&self, world: &mut World, host: HostId, event: Event) -> Change {
        Site { sim: &mut world.sim, model: &mut world.state.model }.handle_event(host, event);
        // The operator is at work even while it only waits.
        let floor = if host == world.state.model.operator.host { Change::Bulk } else { Change::Routine };
        world.state.take_change().max(floor)
    }

    fn exists(&self, world: &World, host: HostId) -> bool {
        look(world).is_deployment(host) || look(world).slot(host).exists()
    }

    fn is_cut_off(&self, world: &World, host: HostId) -> bool {
        !look(world).has_route(host, world.state.model.keeper.host, KEEPER)
    }

    fn faults_end(&self, world: &World) -> Option<Time> {
        Some(look(world).stale_caches_end())
    }

    fn describe_wanted(
        &self,
        world: &World,
        host: HostId,
        wanted: Wanted,
    ) -> serde_json::Map<String, serde_json::Value> {
        describe::host(look(world), host, wanted)
    }

    fn service(&self) -> Option<fn(&World, &mut Findings) -> Service> {
        Some(service::measure)
    }
}
