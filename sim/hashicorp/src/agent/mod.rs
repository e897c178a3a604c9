//! An agent that finds its servers by gossip. Nomad's server began as a copy of Consul's, and this is what they share.
//!
//! Follows Consul 1.7.3 `agent/consul/server.go`, and Nomad 1.11.3 `nomad/server.go`.

macro_rules! say {
    ($cx:expr, $line:expr) => {
        if $cx.is_logging() {
            A::log($cx, $line)
        }
    };
}

mod application;
mod autopilot;
mod bootstrap;
mod config;
mod events;
mod facts;
mod leave;
mod lookup;
mod operate;
mod reconcile;
mod request;
mod retry_join;
mod rpc;
mod tags;
mod wire;

use std::collections::VecDeque;
use std::rc::Rc;

use churnsim_engine::{Context, Ip, Port, Stream, StreamError};
use derive_where::derive_where;

pub use self::application::{Application, Catalog, Dialect, Line, Standing};
use self::autopilot::Integration;
pub use self::autopilot::SerfServers;
use self::bootstrap::Bootstrap;
pub use self::config::{Branch, Config, Forwarding, Rules};
use self::leave::Leave;
pub use self::lookup::Lookup;
use self::reconcile::Reconciler;
pub use self::request::{Answer, Cause, Failure, LEADER_NOT_TRACKED, NO_LEADER, Reply, Request};
pub use self::rpc::Caller;
use self::rpc::Rpc;
pub use self::tags::{Peer, Servers, Tags, is_same_name};
pub use self::wire::{Message, Timer, Waiter};
use crate::autopilot::Autopilot;
use crate::memberlist::Keyring;
use crate::operator::{Output, Report};
use crate::raft::{self, Raft};
use crate::serf::{self, Serf};
use crate::store::Store;

/// The data directory, apart from the node ID.
#[derive_where(Clone, Default)]
pub struct Disk<A: Dialect> {
    pub raft: raft::Stable<Store<A::Tables>>,
    serf: serf::Saved,
    keyring: Keyring,
    pub own: A::OwnDisk,
}

/// What only a server has.
pub struct Server<A: Application> {
    pub raft: Raft<A>,
    pub autopilot: Autopilot,
    rules: Rules,
    reconciler: Reconciler,
    bootstrap: Bootstrap,
    /// The Serf events that wait while the bootstrap blocks their handler.
    backlog: VecDeque<serf::Event<A>>,
}

pub struct Core<A: Application> {
    pub me: Rc<Peer>,
    pub config: Config,
    pub serf: Serf<A>,
    pub server: Option<Box<Server<A>>>,
    pub own: A::Own,
    rpc: Rpc<A>,
    leave: Option<Leave>,
    /// The force-leaves that wait for their broadcast in the WAN pool.
    wan_waits: u32,
    /// How often `retry_join` has failed, until it succeeds and ends for good.
    failed_joins: Option<u32>,
}

impl<A: Application> Core<A> {
    /// `tables` are a server's, and empty. [`Core::settle`] must follow.
    pub fn start(
        cx: &mut Context<A>,
        config: Config,
        disk: Disk<A>,
        tables: Option<A::Tables>,
        merge_delegate: A::MergeDelegate,
        own: impl FnOnce(&mut Context<A>, A::OwnDisk) -> A::Own,
    ) -> Self {
        let tags = Tags::own(cx, &config, tables.is_some());
        let me = Peer::in_domain(cx, A::QUALIFIES_NAMES.then_some(&*config.datacenter), tags);
        let server = tables.map(|tables| Box::new(Server::start(cx, &me, &config, disk.raft, tables)));
        let rules = (config.memberlist_rules, config.serf_rules);
        let keyring = Self::load_keyring(cx, &config, disk.keyring);
        let serf = Serf::start(cx, Rc::clone(&me), rules, config.serf, merge_delegate, disk.serf, keyring);
        let mut core = Self {
            own: own(cx, disk.own),
            rpc: Rpc::default(),
            leave: None,
            wan_waits: 0,
            failed_joins: (!config.retry_join.is_empty()).then_some(0),
            me,
            config,
            serf,
            server,
        };
        core.retry_join(cx);
        core
    }

    /// Once there is a keyring on the disk, `encrypt` is ignored.
    fn load_keyring(cx: &mut Context<A>, config: &Config, saved: Keyring) -> Keyring {
        if saved.is_empty() {
            return Keyring::of(config.encrypt);
        }
        if !Keyring::of(config.encrypt).is_empty() && !saved.has(config.encrypt) {
            say!(cx, Line::KeyringWins);
        }
        saved
    }

    pub fn disk(&self, own: A::OwnDisk) -> Disk<A> {
        Disk {
            raft: self.raft().map(Raft::stable).cloned().unwrap_or_default(),
            serf: self.serf.roster.snapshot.saved(),
            keyring: self.serf.memberlist.keyring.clone(),
            own,
        }
    }

    pub fn raft(&self) -> Option<&Raft<A>> {
        self.server.as_ref().map(|server| &server.raft)
    }

    /// Whether nothing is under way but the periodic loops.
    pub fn is_at_rest(&self) -> bool {
        let is_server_at_rest = |server: &Server<A>| !server.bootstrap.is_asking() && server.raft.is_at_rest();
        self.leave.is_none()
            && self.wan_waits == 0
            && self.serf.is_at_rest()
            && self.server.as_deref().is_none_or(is_server_at_rest)
    }

    /// Whether events of its gossip are waiting to be handled.
    pub fn has_backlog(&self) -> bool {
        self.server.as_ref().is_some_and(|server| !server.backlog.is_empty())
    }

    /// Hands the lower layers' events up until none is left. Every input ends with this.
    #[inline]
    pub fn settle(&mut self, cx: &mut Context<A>) {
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
    pub fn settle_merge(&mut self, cx: &mut Context<A>) {
        self.settle(cx);
        self.serf.roster.events.shrink_to(16);
    }

    #[inline]
    pub fn on_datagram(&mut self, cx: &mut Context<A>, from: Ip, message: Message<A>) {
        if let Message::Packet(packet) = message {
            self.serf.on_packet(cx, from, packet);
            self.settle(cx);
        }
    }

    #[inline]
    pub fn on_timer(&mut self, cx: &mut Context<A>, timer: Timer<A::OwnTimer>) {
        match timer {
            Timer::Raft(timer) => return self.with_raft(cx, |raft, cx| raft.on_timer(cx, timer)),
            Timer::Memberlist(timer) => self.serf.on_memberlist_timer(cx, timer),
            Timer::Serf(timer) => self.serf.on_timer(cx, timer),
            Timer::Autopilot(timer) => {
                let Some(server) = &mut self.server else { return };
                let mut delegate = Integration::new(&mut self.serf, server.rules, &server.raft);
                delegate.rpc = Some(&mut self.rpc);
                server.autopilot.on_timer(cx, &mut server.raft, &mut delegate, timer);
            }
            Timer::RetryJoin => self.retry_join(cx),
            Timer::Bootstrap => self.ask_for_peers(cx),
            Timer::Calls => self.expire_calls(cx),
            Timer::Retry(number) => self.retry_request(cx, number),
            Timer::Reconcile => self.with_server(|server, serf| server.on_reconcile_timer(cx, serf)),
            Timer::Leave => self.go_on_leaving(cx),
            Timer::ForcedOnWan(ticket) => {
                self.wan_waits -= 1;
                cx.report(Report::Answer(ticket, Ok(Output::Nothing)));
            }
            Timer::Exit => self.shut_down(cx),
            Timer::Own(timer) => A::on_own_timer(self, cx, timer),
        }
        self.settle(cx);
    }

    #[inline]
    pub fn on_stream(&mut self, cx: &mut Context<A>, stream: Stream, message: Message<A>) {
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

    pub fn on_closed(&mut self, cx: &mut Context<A>, stream: Stream, error: StreamError) {
        self.serf.on_closed(cx, stream, error);
        self.on_rpc_closed(cx, stream, error);
        self.with_raft(cx, |raft, cx| raft.on_closed(cx, stream, error));
        self.settle(cx);
    }

    pub fn listens(&self, port: Port) -> bool {
        if port == A::PORT { self.server.is_some() } else { !self.serf.is_shut_down() }
    }

    /// Most inputs are Raft's and concern nobody else, so they take a short way.
    #[inline]
    fn with_raft(&mut self, cx: &mut Context<A>, handle: impl FnOnce(&mut Raft<A>, &mut Context<A>)) {
        let Some(server) = &mut self.server else { return };
        handle(&mut server.raft, cx);
        if !server.raft.events.is_empty() {
            self.settle(cx);
        }
    }

    fn with_server(&mut self, handle: impl FnOnce(&mut Server<A>, &mut Serf<A>)) {
        if let Some(server) = &mut self.server {
            handle(server, &mut self.serf);
        }
    }
}

impl<A: Application> Server<A> {
    fn start(
        cx: &mut Context<A>,
        me: &Peer,
        config: &Config,
        stable: raft::Stable<Store<A::Tables>>,
        tables: A::Tables,
    ) -> Self {
        let raft_config = raft::Config { id: tags::voter::<A>(me, &config.raft_rules).id, ..config.raft };
        Self {
            raft: Raft::start(cx, config.raft_rules, raft_config, stable, Store::new(tables)),
            autopilot: Autopilot::start(cx, config.autopilot_rules, config.autopilot),
            rules: config.rules,
            reconciler: Reconciler::default(),
            bootstrap: Bootstrap::new(me),
            backlog: VecDeque::new(),
        }
    }

    /// What autopilot is told of the servers.
    pub fn known_servers<'a>(&self, serf: &'a Serf<A>) -> SerfServers<'a, A> {
        SerfServers { roster: &serf.roster, rules: self.rules, raft_rules: *self.raft.rules() }
    }
}

/// Implements `Process` for a newtype around a [`Core`].
#[macro_export]
macro_rules! agent_process {
    ($agent:ty) => {
        impl churnsim_engine::Process for $agent {
            type Message = $crate::agent::Message<Self>;
            type Timer = $crate::agent::Timer<<Self as $crate::agent::Dialect>::OwnTimer>;
            type Disk = $crate::agent::Disk<Self>;
            type Report = $crate::operator::Report;

            #[inline]
            fn on_datagram(&mut self, cx: &mut Cx, from: churnsim_engine::Ip, message: Self::Message) {
                self.0.on_datagram(cx, from, message);
            }

            #[inline]
            fn on_timer(&mut self, cx: &mut Cx, timer: Self::Timer) {
                self.0.on_timer(cx, timer);
            }

            #[inline]
            fn on_stream(&mut self, cx: &mut Cx, stream: churnsim_engine::Stream, message: Self::Message) {
                self.0.on_stream(cx, stream, message);
            }

            fn on_closed(&mut self, cx: &mut Cx, stream: churnsim_engine::Stream, error: churnsim_engine::StreamError) {
                self.0.on_closed(cx, stream, error);
            }

            fn listens(&self, port: churnsim_engine::Port) -> bool {
                self.0.listens(port)
            }

            fn disk(&self, now: churnsim_engine::Time) -> Self::Disk {
                self.0.disk(<Self as $crate::agent::Application>::own_disk(&self.0, now))
            }
        }
    };
}
