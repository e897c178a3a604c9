//! What a run keeps, and how the programs are started, woken and ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::{Duration, HostId, Time};
use churnsim_kubernetes::cluster::PodStatus;
use churnsim_kubernetes::platform::Run;
use churnsim_scenario::{Change, Driver};

use super::edit::Applied;
use super::{ClickHouse, World};
use crate::exception::Outcome;
use crate::input::ClaimSpec;
use crate::input::ShardSpec;
use crate::keeper::Keeper;
use crate::operator::{Api, Installation, Notice, Operator, Outside, Policy, Status};
use crate::program::{Event, Program, Sim};
use crate::server::{Fleet, Instance, Look};
use crate::sql::Name;

/// From a write until the operator's watch has it.
const WATCH_DELAY: Duration = Duration::millis(50);

/// How far a run has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Boot,
    Steps,
    Aftermath,
}

/// In which Services a host's pod is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Listing {
    pub is_in_own: bool,
    pub is_in_clients: bool,
}

pub struct State {
    pub fleet: Fleet,
    pub installation: Option<Installation>,
    pub operator_host: HostId,
    /// The release that the operator's next process has.
    pub policy: Arc<Policy>,
    /// Its process. It is taken out while it acts.
    pub operator: Option<Operator>,
    notices: Vec<Notice>,
    /// The manifest as last applied.
    pub applied: Arc<Applied>,
    /// The hosts that the last `apply` or `scale` added.
    pub new_hosts: Vec<HostId>,
    /// Those that any step has added.
    pub added_hosts: Vec<HostId>,
    /// The shards that have had two ready replicas, each by its first host.
    pub redundant_shards: BTreeSet<HostId>,
    /// Those that have had one.
    pub opened_shards: BTreeSet<HostId>,
    /// The hosts of the present spec, by cluster and shard.
    pub layout: Vec<Vec<Vec<HostId>>>,
    /// By host.
    listings: Vec<Listing>,
    /// Until when a step lets the cache of a host's node lag.
    pub stale_until: BTreeMap<HostId, Time>,
    /// What each claim was made as.
    pub claims: BTreeMap<(HostId, Name), ClaimSpec>,
    pub stage: Stage,
}

pub fn look(world: &World) -> Look<'_> {
    Look { sim: &world.sim, fleet: &world.state.fleet }
}

pub fn pod(world: &World, host: HostId) -> Option<PodStatus> {
    let run = Run::of(world);
    run.cluster.pod_status(run.pod(host)?)
}

pub fn has_stateful_set(world: &World, host: HostId) -> bool {
    let run = Run::of(world);
    run.pod(host).is_some_and(|pod| run.cluster.status(pod.workload).is_some())
}

/// Whether the client Service sends queries there. The kubelet has seen a process's end by then.
pub fn is_ready(world: &World, host: HostId) -> bool {
    look(world).server(host).is_some() && pod(world, host).is_some_and(PodStatus::is_endpoint)
}

/// Lets a step change the run.
pub fn change<T>(world: &mut World, act: impl FnOnce(&mut Fleet, &mut Sim) -> T) -> T {
    let result = act(&mut world.state.fleet, &mut world.sim);
    let change = world.state.take_change();
    world.note(change.max(Change::Minor));
    result
}

impl State {
    pub fn new(system: &ClickHouse, sim: &mut Sim, handles: &[String]) -> Self {
        let [operator_host, keeper] = ["operator", "keeper"].map(|handle| sim.add_host(handle));
        let keeper = Keeper::new(keeper, system.keeper_identity);
        let mut fleet = Fleet::new(sim.seed(), keeper, Arc::clone(&system.setting_since), system.data_size);
        handles.iter().for_each(|handle| _ = fleet.host(sim, handle));
        let mut state = Self {
            fleet,
            installation: None,
            operator_host,
            policy: Arc::clone(&system.policy),
            operator: None,
            notices: Vec::new(),
            applied: Arc::clone(&system.first),
            new_hosts: Vec::new(),
            added_hosts: Vec::new(),
            redundant_shards: BTreeSet::new(),
            opened_shards: BTreeSet::new(),
            layout: Vec::new(),
            listings: Vec::new(),
            stale_until: BTreeMap::new(),
            claims: BTreeMap::new(),
            stage: Stage::Boot,
        };
        state.apply(sim, Arc::clone(&system.first));
        state.new_hosts.clear();
        state
    }

    pub fn take_change(&mut self) -> Change {
        std::mem::replace(&mut self.fleet.change, Change::Routine)
    }

    pub fn hosts(&self) -> impl Iterator<Item = HostId> {
        self.layout.iter().flatten().flatten().copied()
    }

    /// Whether the host is the operator's or Keeper's. They run outside the modelled nodes.
    pub fn is_deployment(&self, host: HostId) -> bool {
        [self.operator_host, self.fleet.keeper.host].contains(&host)
    }

    pub fn status(&self) -> Option<Status> {
        self.installation.as_ref()?.status()
    }

    pub fn is_operator_busy(&self) -> bool {
        self.operator.as_ref().is_some_and(|operator| operator.is_busy() || self.notices.contains(&Notice::Changed))
    }

    /// `kubectl apply`.
    pub fn apply(&mut self, sim: &mut Sim, applied: Arc<Applied>) {
        let spec = Arc::clone(&applied.spec);
        self.applied = applied;
        let before: BTreeSet<HostId> = self.hosts().collect();
        let mut shard = |shard: &ShardSpec| shard.hosts.iter().map(|host| self.fleet.host(sim, &host.handle)).collect();
        self.layout = spec.clusters.iter().map(|cluster| cluster.shards.iter().map(&mut shard).collect()).collect();
        self.new_hosts = self.hosts().filter(|host| !before.contains(host)).collect();
        let shards = || self.layout.iter().flatten();
        self.opened_shards =
            shards().map(|shard| shard[0]).filter(|first| self.opened_shards.contains(first)).collect();
        // A shard that is cut down to one replica, or stopped, is no longer promised a second.
        let kept = shards().filter(|shard| shard.len() > 1 && !spec.is_stopped).map(|shard| shard[0]);
        self.redundant_shards = kept.filter(|first| self.redundant_shards.contains(first)).collect();
        let has_changed = match &mut self.installation {
            Some(installation) => installation.update(spec),
            absent => absent.replace(Installation::new(spec)).is_none(),
        };
        if has_changed {
            self.notify(sim, Notice::Changed);
        }
    }

    pub fn delete_installation(&mut self, sim: &mut Sim) {
        self.layout.clear();
        self.redundant_shards.clear();
        self.installation.iter_mut().for_each(|installation| installation.is_deleted = true);
        self.notify(sim, Notice::Changed);
    }

    /// An operator that is down hears of nothing.
    pub fn notify(&mut self, sim: &mut Sim, notice: Notice) {
        if sim.process(self.operator_host).is_some() && !self.notices.contains(&notice) {
            self.notices.push(notice);
            sim.set_timer(self.operator_host, WATCH_DELAY, Event::Operator);
        }
    }

    pub fn set_listing(&mut self, sim: &mut Sim, host: HostId, listing: Listing) {
        self.listings.resize(self.listings.len().max(host.index() + 1), Listing::default());
        if std::mem::replace(&mut self.listings[host.index()], listing) == listing {
            return;
        }
        self.notify(sim, Notice::Endpoints);
        let is_stopped = self.installation.as_ref().is_none_or(|installation| installation.spec().is_stopped);
        let Some(shard) = self.layout.iter().flatten().find(|shard| shard.contains(&host) && !is_stopped) else {
            return;
        };
        let ready =
            shard.iter().filter(|host| self.listings.get(host.index()).is_some_and(|it| it.is_in_clients)).count();
        self.opened_shards.extend((ready > 0).then_some(shard[0]));
        self.redundant_shards.extend((ready > 1).then_some(shard[0]));
    }

    /// Starts the operator or Keeper, unless it is up.
    pub fn start_deployment(&mut self, sim: &mut Sim, host: HostId) {
        if sim.process(host).is_some() {
            return;
        }
        sim.start(host, |_, ()| Program);
        if host == self.operator_host {
            let operator = self.operator.insert(Operator::new(sim, host, Arc::clone(&self.policy)));
            if self.stage != Stage::Boot {
                operator.throttle();
            }
            self.notify(sim, Notice::Changed);
        }
    }

    pub fn stop_deployment(&mut self, sim: &mut Sim, host: HostId) {
        sim.kill(host);
        if host == self.operator_host {
            self.operator = None;
            self.notices.clear();
        }
    }
}

/// Hands a timer to its program.
pub fn handle_event(world: &mut World, host: HostId, event: Event) {
    let World { state, sim, .. } = world;
    match event {
        Event::Revive => state.start_deployment(sim, host),
        Event::Server(timer) => {
            if let Some(server) = state.fleet.instance(sim, host) {
                server.on_timer(timer);
            }
        }
        Event::Operator => {
            let Some(mut operator) = state.operator.take() else { return };
            let notices = std::mem::take(&mut state.notices);
            notices.into_iter().for_each(|notice| operator.notice(world, notice));
            operator.run(world);
            world.state.operator = Some(operator);
        }
    }
}

impl Outside for World {
    fn cluster(&mut self, call: &mut dyn FnMut(Api)) {
        let revision = self.revision();
        Run::command(self, |cluster, runtime| call(Api { cluster, runtime }));
        if self.revision() != revision {
            self.mark(Change::Major);
        }
    }

    fn installation(&mut self) -> &mut Option<Installation> {
        &mut self.state.installation
    }

    fn connect(&mut self, host: HostId) -> Outcome<Instance<'_>> {
        self.state.fleet.connect_operator(&mut self.sim, self.state.operator_host, host)
    }

    fn sim(&mut self) -> &mut Sim {
        &mut self.sim
    }

    fn mark(&mut self, change: Change) {
        self.state.fleet.mark(change);
    }
}
