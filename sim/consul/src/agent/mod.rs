//! The Consul agent: the process that runs on each host, as a server or a client.
//!
//! Follows Consul 1.7.3 `agent/agent.go` and `agent/retry_join.go`.

mod anti_entropy;
mod autopilot;
mod bootstrap;
mod events;
mod leave;
mod libraries;
mod lookup;
mod merge;
mod operator;
mod reconcile;
mod request;
mod rpc;
mod server_list;
mod store;

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Duration, Ip, Port, Process, Stream, StreamError, Tick, Time, log};
use churnsim_hashicorp::autopilot::Autopilot;
use churnsim_hashicorp::memberlist::{JoinError, Key};
use churnsim_hashicorp::{Ticket, raft, serf};

use crate::branch::Branch;
use crate::config::AgentConfig;
use crate::peer::{Peer, Tags};
use crate::release::Behaviour;
use crate::wire::{self, Cx, Message, RPC_PORT};
use churnsim_hashicorp::cluster::{Agent as _, Report};
use churnsim_hashicorp::config::Role;

use self::anti_entropy::Syncer;
use self::autopilot::Integration;
pub use self::autopilot::SerfServers;
use self::bootstrap::Bootstrap;
use self::leave::Leave;
pub use self::libraries::{Member, Raft, Roster, Serf};
pub use self::lookup::Lookup;
use self::merge::LanMerge;
pub use self::operator::Operation;
use self::reconcile::Reconciler;
pub use self::request::{Answer, Request};
use self::request::{Failure, Reply};
use self::rpc::{Caller, Rpc};
use self::server_list::ServerList;
pub use self::store::{CONSUL_SERVICE, Command, Health, Store};

/// The data directory, apart from the node ID.
#[derive(Clone, Default)]
pub struct Disk {
    raft: raft::Stable<Store>,
    serf: serf::Saved,
    keyring: Option<Key>,
    /// The services registered through the API.
    services: Vec<Arc<str>>,
    last_seen: Option<Time>,
}

#[derive(Clone, Copy)]
pub enum Timer {
    RetryJoin,
    Bootstrap,
    Calls,
    /// A request that found no leader has waited long enough to try again.
    Retry(u32),
    Rebalance,
    Sync,
    Coordinate,
    CoordinateBatch,
    Reconcile,
    Leave,
    /// A server has told the WAN pool of an operator's force-leave.
    ForcedOnWan(Ticket),
    Exit,
}

/// Who waits for Raft.
#[derive(Clone, Copy, Default)]
pub enum Waiter {
    #[default]
    Nobody,
    Request(Caller),
    Reconciler,
    Autopilot,
    Leave,
}

/// What only a server has.
pub struct Server {
    rules: Behaviour,
    pub raft: Raft,
    pub autopilot: Autopilot,
    pub reconciler: Reconciler,
    bootstrap: Bootstrap,
    /// The Serf events that wait while the bootstrap blocks their handler.
    backlog: VecDeque<serf::Event<Agent>>,
    has_coordinates: bool,
}

pub struct Agent {
    pub me: Rc<Peer>,
    pub config: Arc<AgentConfig>,
    pub rules: Behaviour,
    pub serf: Serf,
    pub server: Option<Box<Server>>,
    /// A client's servers.
    pub servers: ServerList,
    pub syncer: Syncer,
    rpc: Rpc,
    leave: Option<Leave>,
    /// The force-leaves that wait for their broadcast in the WAN pool.
    wan_waits: u32,
    /// How often `retry_join` has failed, until it succeeds and ends for good.
    failed_joins: Option<u32>,
    started: Tick,
    started_at: Time,
}

impl Agent {
    fn new(cx: &mut Cx, role: Role, config: Arc<AgentConfig>, rules: Behaviour, disk: Disk) -> Self {
        let tags = Tags::own(cx, role, &config, &rules);
        let me = Peer::own(cx, tags);
        let server = (role == Role::Server).then(|| Box::new(Server::start(cx, &me, &config, rules, disk.raft)));
        let serf_config = libraries::serf_config(role, &config, &rules, disk.keyring);
        let mut agent = Self {
            serf: Serf::start(
                cx,
                Rc::clone(&me),
                (rules.memberlist, rules.serf),
                serf_config,
                LanMerge(rules),
                disk.serf,
            ),
            servers: ServerList::start(cx, role, &rules),
            syncer: Syncer::start(cx, &config.services, disk.services),
            rpc: Rpc::default(),
            leave: None,
            wan_waits: 0,
            failed_joins: (!config.node.retry_join.is_empty()).then_some(0),
            started: cx.tick(),
            started_at: cx.now(),
            me,
            config,
            rules,
            server,
        };
        agent.retry_join(cx);
        if rules.coordinates && agent.config.sends_coordinates {
            agent.schedule_coordinate(cx);
        }
        agent.settle(cx);
        agent
    }

    /// Whether `retry_join` is still trying.
    pub fn is_joining(&self) -> bool {
        self.failed_joins.is_some()
    }

    /// Whether nothing is under way but the periodic loops.
    pub fn is_at_rest(&self) -> bool {
        let is_server_at_rest = |server: &Server| !server.bootstrap.is_asking() && server.raft.is_at_rest();
        self.leave.is_none()
            && self.wan_waits == 0
            && self.serf.is_at_rest()
            && self.server.as_deref().is_none_or(is_server_at_rest)
    }

    /// Hands the lower layers' events up until none is left. Every input ends with this.
    #[inline]
    pub fn settle(&mut self, cx: &mut Cx) {
        loop {
            self.serf.settle(cx);
            if let Some(event) = self.serf.roster.events.pop_front() {
                self.on_serf_event(cx, event);
            } else if let Some(event) = self.server.as_mut().and_then(|server| server.raft.events.pop_front()) {
                self.on_raft_event(cx, event);
            } else if let Some((caller, answer)) = self.rpc.answered.pop_front() {
                self.on_answer(cx, caller, answer);
            } else {
                return;
            }
        }
    }

    /// A merge can raise an event for each member, and every agent would keep that room.
    pub fn settle_merge(&mut self, cx: &mut Cx) {
        self.settle(cx);
        self.serf.roster.events.shrink_to(16);
    }

    /// Most inputs are Raft's and concern nobody else, so they take a short way.
    #[inline]
    fn with_raft(&mut self, cx: &mut Cx, handle: impl FnOnce(&mut Raft, &mut Cx)) {
        let Some(server) = &mut self.server else { return };
        handle(&mut server.raft, cx);
        if !server.raft.events.is_empty() {
            self.settle(cx);
        }
    }

    fn on_own_timer(&mut self, cx: &mut Cx, timer: Timer) {
        match timer {
            Timer::RetryJoin => self.retry_join(cx),
            Timer::Bootstrap => self.ask_for_peers(cx),
            Timer::Calls => self.expire_calls(cx),
            Timer::Retry(number) => self.retry_request(cx, number),
            Timer::Rebalance => self.rebalance(cx),
            Timer::Sync => self.on_sync_timer(cx),
            Timer::Coordinate => self.request(cx, Request::Coordinate, Caller::Coordinate),
            Timer::CoordinateBatch => self.write_coordinates(cx),
            Timer::Reconcile => self.with_server(|server, serf| server.on_reconcile_timer(cx, serf)),
            Timer::Leave => self.go_on_leaving(cx),
            Timer::ForcedOnWan(ticket) => {
                self.wan_waits -= 1;
                cx.report(Report::Answer(ticket, Ok(None)));
            }
            Timer::Exit => self.shut_down(cx),
        }
    }

    fn with_server(&mut self, handle: impl FnOnce(&mut Server, &mut Serf)) {
        if let Some(server) = &mut self.server {
            handle(server, &mut self.serf);
        }
    }

    /// Runs only from the start until its first success, and resolves the names afresh each time.
    fn retry_join(&mut self, cx: &mut Cx) {
        if self.failed_joins.is_none() || self.leave.is_some() {
            return;
        }
        log!(cx, Info, "agent: (LAN) joining: lan_addresses=[{}]", self.config.node.retry_join.join(", "));
        let mut addresses = Vec::new();
        for name in &self.config.node.retry_join {
            let mut resolved = cx.resolve(name);
            cx.rng().shuffle(&mut resolved);
            addresses.extend(resolved);
        }
        self.serf.join(cx, serf::Joiner::Retry, addresses);
    }

    fn on_retry_join_ended(&mut self, cx: &mut Cx, result: Result<u32, JoinError>) {
        let interval = self.config.retry_interval;
        self.failed_joins = self.failed_joins.filter(|_| result.is_err()).map(|failures| failures + 1);
        match result {
            Ok(count) => {
                log!(
                    cx,
                    Info,
                    "agent: Join cluster completed. Synced with initial agents: cluster=LAN num_agents={count}"
                );
            }
            Err(_) if self.config.retry_max > 0 && self.failed_joins > Some(self.config.retry_max) => {
                log!(cx, Error, "agent: Retry join failed: error=\"agent: max join LAN retry exhausted, exiting\"");
                self.shut_down(cx);
            }
            Err(error) => {
                cx.reach(Branch::RetriesJoin);
                let what = "agent: Join cluster failed, will retry: cluster=LAN";
                log!(cx, Warn, "{what} retry_interval={interval} error=\"{error}\"");
                cx.set_timer(interval, Timer::RetryJoin.into());
            }
        }
    }

    /// Coordinates are not modelled as values. Their traffic is: it finds dead connections and grows the log.
    fn schedule_coordinate(&self, cx: &mut Cx) {
        let interval = Duration::secs(15).max(Duration::secs(self.serf.roster.len() as u64) / 64);
        let wait = interval + cx.rng().up_to(interval);
        cx.set_timer(wait, Timer::Coordinate.into());
    }

    fn write_coordinates(&mut self, cx: &mut Cx) {
        self.with_server(|server, _| {
            server.has_coordinates = false;
            server.raft.propose(cx, None, Waiter::Nobody);
        });
    }
}

impl Server {
    fn start(cx: &mut Cx, me: &Peer, config: &AgentConfig, rules: Behaviour, stable: raft::Stable<Store>) -> Self {
        Self {
            rules,
            raft: Raft::start(cx, rules.raft, libraries::raft_config(me, config, &rules), stable, Store::new(rules)),
            autopilot: Autopilot::start(cx, rules.autopilot, config.node.autopilot),
            reconciler: Reconciler::default(),
            bootstrap: Bootstrap::new(me),
            backlog: VecDeque::new(),
            has_coordinates: false,
        }
    }
}

impl Process for Agent {
    type Message = Message;
    type Timer = wire::Timer;
    type Disk = Disk;
    type Report = Report;

    #[inline]
    fn on_datagram(&mut self, cx: &mut Cx, from: Ip, message: Message) {
        if let Message::Packet(packet) = message {
            self.serf.on_packet(cx, from, packet);
            self.settle(cx);
        }
    }

    #[inline]
    fn on_timer(&mut self, cx: &mut Cx, timer: wire::Timer) {
        match timer {
            wire::Timer::Raft(timer) => return self.with_raft(cx, |raft, cx| raft.on_timer(cx, timer)),
            wire::Timer::Memberlist(timer) => self.serf.on_memberlist_timer(cx, timer),
            wire::Timer::Serf(timer) => self.serf.on_timer(cx, timer),
            wire::Timer::Autopilot(timer) => {
                let Some(server) = &mut self.server else { return };
                let mut delegate = Integration::new(&mut self.serf, &self.rules);
                delegate.rpc = Some(&mut self.rpc);
                server.autopilot.on_timer(cx, &mut server.raft, &mut delegate, timer);
            }
            wire::Timer::Agent(timer) => self.on_own_timer(cx, timer),
        }
        self.settle(cx);
    }

    #[inline]
    fn on_stream(&mut self, cx: &mut Cx, stream: Stream, message: Message) {
        match message {
            Message::Raft(request) => return self.with_raft(cx, |raft, cx| raft.on_request(cx, stream, request)),
            Message::RaftReply(reply) => return self.with_raft(cx, |raft, cx| raft.on_reply(cx, stream, reply)),
            Message::Gossip(message) => {
                self.serf.on_stream(cx, stream, message);
                return self.settle_merge(cx);
            }
            Message::Rpc(request) => self.request(cx, request, Caller::Remote(stream)),
            Message::RpcReply(answer) => self.on_rpc_reply(cx, stream, answer),
            Message::Packet(_) => {}
        }
        self.settle(cx);
    }

    fn on_closed(&mut self, cx: &mut Cx, stream: Stream, error: StreamError) {
        self.serf.on_closed(cx, stream, error);
        self.on_rpc_closed(cx, stream, error);
        self.with_raft(cx, |raft, cx| raft.on_closed(cx, stream, error));
        self.settle(cx);
    }

    fn listens(&self, port: Port) -> bool {
        if port == RPC_PORT { self.server.is_some() } else { !self.serf.is_shut_down() }
    }

    fn disk(&self, now: Time) -> Disk {
        Disk {
            raft: self.raft().map(Raft::stable).cloned().unwrap_or_default(),
            serf: self.serf.roster.snapshot.saved(),
            keyring: Some(self.serf.memberlist.config().key).filter(|key| *key != Key::NONE),
            services: self.syncer.persisted_services(),
            // It is written at the start and then hourly.
            last_seen: Some(self.started_at + (now - self.started_at).floor_to(Duration::hours(1))),
        }
    }
}
