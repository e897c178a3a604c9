//! Everything that one run holds, and the events that move it.

use std::sync::Arc;

use churnsim_engine::{Context, Duration, HostId, Ip, Port, Process, Protocol, Rng, Sim, Time};
use churnsim_scenario::Change;

use crate::input::Version;
use crate::kube::{self, Kube, Slot};
use crate::operator::{Operator, Policy};
use crate::server::{self, Keeper, Row, Server};

pub const NATIVE: Port = Port(9000);
pub const HTTP: Port = Port(8123);
pub const INTERSERVER: Port = Port(9009);
pub const KEEPER: Port = Port(2181);

/// A process, for the engine: it can be paused, and its timers die with it. Its memory is in the [`Model`].
pub struct Program;

pub enum Event {
    Kube(kube::Event),
    Server(server::Timer),
    Operator,
}

impl Process for Program {
    type Message = ();
    type Timer = Event;
    type Disk = ();
    type Report = Event;

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, (): ()) {}

    fn on_timer(&mut self, cx: &mut Context<Self>, event: Event) {
        cx.report(event);
    }

    fn disk(&self, _: Time) {}
}

pub struct Model {
    pub kube: Kube,
    pub keeper: Keeper,
    pub operator: Operator,
    /// The first release of ClickHouse that knows a setting, by the setting's path.
    pub setting_since: Arc<[(String, Version)]>,
    pub last_row: Row,
    /// Rows that went with the last volume that held them.
    pub lost_rows: Vec<(HostId, String)>,
    /// The weightiest change since this was last taken.
    pub change: Change,
}

impl Model {
    pub fn new(sim: &mut Sim<Program>, policy: Arc<Policy>, setting_since: Arc<[(String, Version)]>) -> Self {
        let mut kube = Kube::default();
        let [operator, keeper] = ["operator", "keeper"].map(|handle| kube.host(sim, handle));
        Self {
            kube,
            keeper: Keeper::new(keeper),
            operator: Operator::new(operator, policy),
            setting_since,
            last_row: Row::default(),
            lost_rows: Vec::new(),
            change: Change::Routine,
        }
    }
}

/// The run, to change.
pub struct Site<'a> {
    pub sim: &'a mut Sim<Program>,
    pub model: &'a mut Model,
}

/// The run, to read.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub sim: &'a Sim<Program>,
    pub model: &'a Model,
}

impl Site<'_> {
    pub fn look(&self) -> Look<'_> {
        Look { sim: self.sim, model: self.model }
    }

    pub fn handle_event(&mut self, host: HostId, event: Event) {
        match event {
            Event::Kube(event) => self.on_kube_event(host, event),
            Event::Server(timer) => self.on_server_timer(host, timer),
            Event::Operator => self.run_operator(),
        }
    }

    pub fn mark(&mut self, change: Change) {
        self.model.change = self.model.change.max(change);
    }

    pub fn now(&self) -> Time {
        self.sim.now()
    }

    pub fn slot(&mut self, host: HostId) -> &mut Slot {
        &mut self.model.kube.slots[host.index()]
    }

    pub fn rng(&mut self, host: HostId) -> &mut Rng {
        &mut self.slot(host).rng
    }

    pub fn server(&mut self, host: HostId) -> Option<&mut Server> {
        self.slot(host).server.as_mut()
    }

    /// The time until the next tick of a timer that has run since the host's process started.
    pub fn until_tick(&self, host: HostId, period: Duration) -> Duration {
        self.sim.hosts()[host].started_at.until_next(period, self.now())
    }
}

impl<'a> Look<'a> {
    pub fn slot(self, host: HostId) -> &'a Slot {
        &self.model.kube.slots[host.index()]
    }

    pub fn handle(self, host: HostId) -> &'a str {
        self.sim.hosts().handle(host)
    }

    /// The host's server, if it would answer `/ping`.
    pub fn serving(self, host: HostId) -> Option<&'a Server> {
        self.slot(host).server.as_ref().filter(|server| server.is_listening && self.sim.running(host).is_some())
    }

    pub fn has_route(self, from: HostId, to: HostId, port: Port) -> bool {
        from == to || !self.sim.network().has_faults() || self.sim.network().answers(from, to, Protocol::Tcp, port)
    }
}
