//! Every server and Keeper, and what surrounds them: the network, DNS and the pods' volumes.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use churnsim_engine::{Digest, Duration, DurationRange, HostId, Ip, Port, Protocol, Rng, Time};
use churnsim_scenario::Change;

use super::memory::Server;
use super::storage::{Loss, Storage};
use super::volume::Volume;
use crate::config::{Files, Version};
use crate::keeper::{Keeper, Origin, Row};
use crate::program::Sim;

/// For large tables: how long a replica needs to copy one, and to check its parts after a start.
const COPY_TIME: DurationRange = DurationRange::new(Duration::secs(30), Duration::secs(90));
const ACTIVATION: DurationRange = DurationRange::new(Duration::secs(12), Duration::secs(25));
/// `shutdown_wait_unfinished`. A server with large tables also has clients, which keep their connections open.
const WAIT_FOR_CLIENTS: Duration = Duration::secs(5);

/// How much the tables hold at time 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataSize {
    Small,
    Large,
    /// Large on every third seed.
    Mixed,
}

pub struct Fleet {
    /// One for each of the system's hosts.
    pub(super) places: Vec<Place>,
    pub keeper: Keeper,
    /// The first release of ClickHouse that knows a setting, by the setting's path.
    pub(super) setting_since: Arc<[(String, Version)]>,
    pub(super) copy_time: Duration,
    pub(super) activation: DurationRange,
    pub(super) wait_for_clients: Duration,
    pub rows_written: u32,
    pub(super) uuids_drawn: u32,
    /// Rows that went with the last volume that held them.
    pub losses: Vec<Loss>,
    /// The weightiest change since this was last taken.
    pub change: Change,
}

/// What the pods of one host have in turn.
pub struct Place {
    pub server: Option<Server>,
    pub storage: Storage,
    /// The ConfigMaps as the container sees them.
    pub mounted: Option<Files>,
    pub slow_load: Duration,
    pub slow_termination: Duration,
    /// What the cluster's DNS has given for its Service, and from when.
    addresses: Vec<(Time, Ip)>,
    pub(super) rng: Rng,
}

/// The run as an observer sees it.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub sim: &'a Sim,
    pub fleet: &'a Fleet,
}

impl Fleet {
    pub fn new(seed: u64, keeper: Keeper, setting_since: Arc<[(String, Version)]>, size: DataSize) -> Self {
        let is_large = size == DataSize::Large || size == DataSize::Mixed && seed % 3 == 2;
        let instant = DurationRange::exactly(Duration::ZERO);
        Self {
            places: Vec::new(),
            keeper,
            setting_since,
            copy_time: Rng::new(seed, "data", [0, 0]).within(if is_large { COPY_TIME } else { instant }),
            activation: if is_large { ACTIVATION } else { instant },
            wait_for_clients: if is_large { WAIT_FOR_CLIENTS } else { Duration::ZERO },
            rows_written: 0,
            uuids_drawn: 0,
            losses: Vec::new(),
            change: Change::Routine,
        }
    }

    /// The host with that handle, which is added if it is new.
    pub fn host(&mut self, sim: &mut Sim, handle: &str) -> HostId {
        let host = sim.hosts().find(handle).unwrap_or_else(|| sim.add_host(handle));
        let rng = |index: usize| {
            let handle = sim.hosts().handle(sim.hosts().ids().nth(index).expect("it is an earlier host"));
            Rng::new(sim.seed(), "node", [Digest::of(handle).value(), 0])
        };
        self.places.extend((self.places.len()..=host.index()).map(|index| Place::new(rng(index))));
        host
    }

    /// The hosts that have a place. Those of Kubernetes' nodes may lack one.
    pub fn hosts(&self, sim: &Sim) -> impl Iterator<Item = HostId> + use<> {
        sim.hosts().ids().take(self.places.len())
    }

    pub fn mark(&mut self, change: Change) {
        self.change = self.change.max(change);
    }

    pub fn new_row(&mut self, origin: Origin) -> Row {
        self.rows_written += 1;
        Row { number: self.rows_written, origin }
    }

    pub fn new_uuid(&mut self) -> u32 {
        self.uuids_drawn += 1;
        self.uuids_drawn
    }
}

impl Index<HostId> for Fleet {
    type Output = Place;

    fn index(&self, host: HostId) -> &Place {
        &self.places[host.index()]
    }
}

impl IndexMut<HostId> for Fleet {
    fn index_mut(&mut self, host: HostId) -> &mut Place {
        &mut self.places[host.index()]
    }
}

impl Place {
    fn new(rng: Rng) -> Self {
        Self {
            server: None,
            storage: Storage::default(),
            mounted: None,
            slow_load: Duration::ZERO,
            slow_termination: Duration::ZERO,
            addresses: Vec::new(),
            rng,
        }
    }

    /// Returns whether anybody can have cached another.
    pub(super) fn add_address(&mut self, now: Time, ip: Ip) -> bool {
        self.addresses.push((if self.addresses.is_empty() { Time::ZERO } else { now }, ip));
        self.addresses.len() > 1
    }

    /// What a cache of that time has for its name.
    pub(super) fn address_at(&self, time: Time) -> Option<Ip> {
        self.addresses.iter().rev().find(|(from, _)| *from <= time).map(|(_, ip)| *ip)
    }
}

impl<'a> Look<'a> {
    pub fn handle(self, host: HostId) -> &'a str {
        self.sim.hosts().handle(host)
    }

    pub fn server(self, host: HostId) -> Option<&'a Server> {
        self.fleet.places.get(host.index())?.server.as_ref()
    }

    pub fn volume(self, host: HostId) -> Option<&'a Volume> {
        self.fleet.places.get(host.index())?.storage.volume.as_ref()
    }

    pub fn has_route(self, from: HostId, to: HostId, port: Port) -> bool {
        from == to || !self.sim.network().has_faults() || self.sim.network().answers(from, to, Protocol::Tcp, port)
    }

    /// The host that a connection to a name leads to, by a DNS cache of that time.
    pub(super) fn dial(self, from: HostId, to: HostId, port: Port, dns_as_of: Time) -> Option<HostId> {
        let reached = if from == to { to } else { self.sim.hosts().holder(self.fleet[to].address_at(dns_as_of)?)? };
        self.has_route(from, reached, port).then_some(reached)
    }

    /// From when DNS has given the host's present address.
    pub(super) fn resolves_from(self, host: HostId) -> Time {
        let last = self.fleet[host].addresses.last().filter(|(_, ip)| *ip == self.sim.hosts()[host].identity.ip);
        last.map_or(Time::NEVER, |(from, _)| *from)
    }
}
