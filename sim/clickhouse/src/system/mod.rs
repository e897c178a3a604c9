//! An installation as scenarios see it.

mod aftermath;
mod block;
mod boot;
mod breach;
mod commands;
mod conditions;
mod describe;
mod edit;
mod guide;
mod invariants;
mod platform;
mod pods;
mod repertoire;
mod replicas;
mod service;
mod state;
mod statements;
mod verbs;

use std::sync::Arc;

use churnsim_engine::{Digest, HostId, Port, Rng, Time};
use churnsim_kubernetes::platform::Run;
use churnsim_scenario::{
    Block, Caveat, Change, Cue, Done, Findings, Group, HostAction, Input, Invariant, Monitoring, Node, Picks,
    PlatformKind, Presentation, Result, Service, System, Wanted, Word,
};

use self::conditions::Condition;
use self::edit::Applied;
use self::state::{Stage, State, has_stateful_set, is_ready, look, pod};
use self::verbs::Verb;
use crate::config::Version;
use crate::input::settings::HostSettings;
use crate::input::{OperatorConfig, Remarks, load_manifest, read_schema};
use crate::keeper::Identity;
use crate::operator::release::{OLDEST, Overrides};
use crate::operator::{Operator, Policy};
use crate::program::{Event, HTTP, INTERSERVER, KEEPER, NATIVE, Program, Sim};
use crate::server::{CONFIG_POLL, DataSize};
use crate::sql::Statement;

type World = churnsim_scenario::World<ClickHouse>;

const GROUPS: [&str; 2] = ["hosts", "new_hosts"];

/// The `clickhouse` block of a scenario.
pub struct ClickHouse {
    policy: Arc<Policy>,
    overrides: Overrides,
    first: Arc<Applied>,
    /// The name by which the block chooses among a file's installations.
    installation: Option<Node>,
    /// Stands for the documents beside the first manifest that define Keeper.
    ensemble: Option<Digest>,
    keeper_identity: Identity,
    schema: Vec<Statement>,
    /// That of a client's connection.
    database: String,
    data_size: DataSize,
    setting_since: Arc<[(String, Version)]>,
    caveats: Vec<Caveat>,
}

fn read_version(node: &Node) -> Result<Version> {
    let version = Version::read(node)?;
    if version < OLDEST { Err(node.error(format!("the oldest modelled operator is {OLDEST}"))) } else { Ok(version) }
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
    const PLATFORM: Option<PlatformKind<Self>> = Some(platform::KIND);

    fn read(block: &Node, notes: &mut Vec<String>) -> Result<Self> {
        let version = read_version(block.need("operator")?)?;
        let config = Arc::new(OperatorConfig::read(block.get("operator_config"))?);
        let overrides = Overrides::read(block.get("behaviour"))?;
        let loaded = load_manifest(block.need("manifest")?, block.get("installation"))?;
        let mut remarks = Remarks { caveats: config.caveats.clone(), ..Remarks::default() };
        let first = Applied::read(loaded.manifest, &config, &mut remarks)?;
        remarks.caveats.extend(HostSettings::of(&first.manifest)?.caveats());
        let database = block.read("database", Node::text)?.unwrap_or(first.spec.default_database()).trim().to_owned();
        let schema = block.read("schema", |schema| read_schema(schema, &first.spec, &database, &mut remarks))?;
        let sizes = [("mixed", DataSize::Mixed), ("small", DataSize::Small), ("large", DataSize::Large)];
        let since = block.read("setting_since", Node::entries)?.unwrap_or_default().iter();
        notes.extend(remarks.notes);
        Ok(Self {
            policy: Arc::new(Policy { version, config, behaviour: overrides.on(version) }),
            overrides,
            first,
            installation: block.get("installation").cloned(),
            ensemble: loaded.ensemble,
            keeper_identity: Identity::ByAddress,
            schema: schema.unwrap_or_default(),
            database,
            data_size: block.read("data", |size| size.choice(&sizes))?.unwrap_or(DataSize::Mixed),
            setting_since: since
                .map(|(path, version)| Ok((format!("settings/{}", path.key()), Version::read(version)?)))
                .collect::<Result<_>>()?,
            caveats: remarks.caveats,
        })
    }

    fn input(&self) -> &dyn Input {
        self
    }

    fn presentation(&self) -> &dyn Presentation {
        self
    }

    fn handles(&self) -> Vec<String> {
        ["operator", "keeper"]
            .map(str::to_owned)
            .into_iter()
            .chain(self.first.spec.hosts().map(|host| host.handle.to_string()))
            .collect()
    }

    fn groups(&self) -> Vec<String> {
        GROUPS.map(str::to_owned).into()
    }

    fn build(&self, sim: &mut Sim, handles: &[String]) -> State {
        State::new(self, sim, handles)
    }

    fn select(world: &World, group: Group, _: &mut Rng) -> Vec<HostId> {
        match GROUPS[group.0] {
            "hosts" => world.state.hosts().collect(),
            _ => world.state.new_hosts.clone(),
        }
    }

    fn start(world: &mut World, host: HostId) {
        world.state.start_deployment(&mut world.sim, host);
    }

    async fn act(cue: &Cue<'_, Self>, host: HostId, action: &HostAction) -> Done {
        commands::act(cue, host, action).await
    }

    async fn perform(cue: &Cue<'_, Self>, verb: &Verb) -> Done<Vec<HostId>> {
        commands::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_, Self>) {
        aftermath::follow_up(cue);
    }

    fn holds(world: &World, condition: &Condition, picks: &Picks) -> bool {
        condition.holds(world, picks)
    }

    fn role(world: &World, host: HostId) -> &'static str {
        match look(world).server(host) {
            None => "running",
            Some(server) if !server.failures.is_empty() => "broken",
            Some(server) if !server.is_loaded => "starting",
            Some(_) if is_ready(world, host) => "ready",
            Some(_) => "unready",
        }
    }

    fn describe(world: &World, host: HostId) -> serde_json::Map<String, serde_json::Value> {
        describe::host(world, host, Wanted::All)
    }
}

struct Monitor;

impl Monitoring<ClickHouse> for Monitor {
    fn begin(&self, world: &mut World) {
        world.state.stage = Stage::Steps;
        world.state.operator.iter().for_each(Operator::throttle);
    }

    fn end(&self, world: &mut World) {
        world.state.stage = Stage::Aftermath;
        world.note(Change::Minor);
    }

    fn observe(&self, world: &mut World, host: HostId, event: Event) -> Change {
        state::handle_event(world, host, event);
        world.state.take_change()
    }

    fn exists(&self, world: &World, host: HostId) -> bool {
        world.state.is_deployment(host) || has_stateful_set(world, host) || pod(world, host).is_some()
    }

    fn standing(&self, world: &World, host: HostId) -> Vec<&'static str> {
        guide::standing(world, host)
    }

    fn is_cut_off(&self, world: &World, host: HostId) -> bool {
        !look(world).has_route(host, world.state.fleet.keeper.host, KEEPER)
    }

    fn faults_end(&self, world: &World) -> Option<Time> {
        Run::of(world).cluster.lags_end().map(|end| end + CONFIG_POLL)
    }

    fn describe_wanted(
        &self,
        world: &World,
        host: HostId,
        wanted: Wanted,
    ) -> serde_json::Map<String, serde_json::Value> {
        describe::host(world, host, wanted)
    }

    fn service(&self) -> Option<fn(&World, &mut Findings) -> Service> {
        Some(service::measure)
    }
}
