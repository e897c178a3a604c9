//! The Consul agent, as a server or a client: what it adds to the shared agent.
//!
//! Follows Consul 1.7.3 `agent/agent.go`.

pub mod anti_entropy;
mod catalog;
mod coordinates;
mod libraries;
mod lines;
mod merge;
mod operator;
mod server_list;

use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Context, Duration, Ip, Name, Tick, Time, fact};
use churnsim_hashicorp::agent::{self, Answer, Forwarding, Line, Peer};
use churnsim_hashicorp::autopilot::{self, Matching};
use churnsim_hashicorp::operator::Report;
use churnsim_hashicorp::serf::MemberEvent;
use derive_more::{Deref, DerefMut};

use self::anti_entropy::Syncer;
use self::catalog::{Applied, CatalogNode};
pub use self::catalog::{CONSUL_SERVICE, Catalog, Command, Health};
pub use self::libraries::{GOSSIP_PORT, RPC_PORT, Raft};
pub use self::operator::Operation;
use self::server_list::ServerList;
use crate::branch::Branch;
use crate::config::AgentConfig;
use crate::facts;
use crate::release::Behaviour;

/// The WAN pool is not modelled, but a server waits for its broadcasts there: two rounds of its slower gossip each.
const WAN_GOSSIP_INTERVAL: Duration = Duration::millis(500);

type Cx<'a> = Context<'a, Agent>;
type Core = agent::Core<Agent>;

#[derive(Deref, DerefMut)]
pub struct Agent(Core);

churnsim_hashicorp::agent_process!(Agent);

pub struct Own {
    pub config: Arc<AgentConfig>,
    pub rules: Behaviour,
    /// A client's servers.
    pub servers: ServerList,
    pub syncer: Syncer,
    /// Whether a leader has coordinates that it has yet to write.
    has_coordinates: bool,
    started: Tick,
    started_at: Time,
}

#[derive(Clone, Default)]
pub struct Disk {
    /// The services registered through the API.
    services: Vec<Arc<str>>,
    last_seen: Option<Time>,
}

#[derive(Clone, Copy)]
pub enum Timer {
    Rebalance,
    Sync,
    Coordinate,
    CoordinateBatch,
}

#[derive(Clone)]
pub enum Request {
    /// The catalog's node of that name, in lower case.
    Node(Name),
    Coordinate,
}

#[derive(Clone, Copy)]
pub enum Caller {
    Syncer,
    Coordinate,
    Rebalance,
}

impl agent::Dialect for Agent {
    type Own = Own;
    type OwnDisk = Disk;
    type OwnTimer = Timer;
    type Tables = Catalog;
    type Request = Request;
    type Reply = Option<Rc<CatalogNode>>;
    type Caller = Caller;
}

impl agent::Application for Agent {
    const QUALIFIES_NAMES: bool = false;
    const ANNOUNCES_LEADER: bool = true;
    const FORWARDING: Forwarding = Forwarding::Retried;
    const EVENT_CHANNEL: usize = 2048;
    const RECONCILE_CHANNEL: usize = 256;

    fn log(cx: &mut Cx, line: Line<Self>) {
        lines::write(cx, line);
    }

    fn matching(autopilot: &autopilot::Rules) -> Matching {
        if autopilot.autopilot_library { Matching::Id } else { Matching::IdThenFail }
    }

    fn refuse_force_leave(core: &Core, cx: &Cx, name: Name, prune: bool) -> Option<String> {
        if prune && !core.own.rules.serf.prune {
            return Some("flag provided but not defined: -prune".to_owned());
        }
        core.serf.roster.member(name).is_none().then(|| format!("agent: No node found with name '{}'", cx.text(name)))
    }

    fn refuse_keyring(core: &Core) -> Option<&'static str> {
        let is_refused = core.server.is_none() && !core.own.rules.keyring_on_clients;
        is_refused.then_some("keyring operations must run against a server node")
    }

    fn own_disk(core: &Core, now: Time) -> Disk {
        let started_at = core.own.started_at;
        Disk {
            services: core.own.syncer.persisted_services(),
            // It is written at the start and then hourly.
            last_seen: Some(started_at + (now - started_at).floor_to(Duration::hours(1))),
        }
    }

    fn on_own_timer(core: &mut Core, cx: &mut Cx, timer: Timer) {
        match timer {
            Timer::Rebalance => server_list::rebalance(core, cx),
            Timer::Sync => anti_entropy::on_sync_timer(core, cx),
            Timer::Coordinate => coordinates::send(core, cx),
            Timer::CoordinateBatch => coordinates::write(core, cx),
        }
    }

    fn on_server_up(core: &mut Core, cx: &mut Cx) {
        anti_entropy::on_server_up(core, cx);
    }

    fn on_client_event(core: &mut Core, cx: &mut Cx, event: MemberEvent, server: &Rc<Peer>) {
        server_list::on_event(core, cx, event, server);
    }

    fn choose_server(core: &mut Core, cx: &mut Cx) -> Option<Ip> {
        core.own.servers.choose(cx)
    }

    fn on_server_failed(core: &mut Core, cx: &mut Cx, server: Ip) {
        core.own.servers.on_failure(cx, server);
    }

    fn serves_stale(core: &Core, cx: &Cx, request: &Request) -> bool {
        let has_had_leader = || core.raft().is_some_and(|raft| raft.stats(cx.tick()).last_contact.is_some());
        Self::is_read(request) && core.own.rules.stale_sync_reads && has_had_leader()
    }

    fn is_read(request: &Request) -> bool {
        matches!(request, Request::Node(_))
    }

    fn serve(core: &mut Core, cx: &mut Cx, request: Request) -> Option<Rc<CatalogNode>> {
        match request {
            Request::Node(name) => core.raft()?.state().tables.node(name).cloned(),
            Request::Coordinate => {
                coordinates::take(core, cx);
                None
            }
        }
    }

    fn on_answer(core: &mut Core, cx: &mut Cx, caller: Caller, answer: Answer<Self>) {
        match caller {
            Caller::Syncer => anti_entropy::on_sync_answer(core, cx, answer),
            Caller::Coordinate => coordinates::on_answer(core, cx, answer),
            Caller::Rebalance => server_list::on_rebalance_ping(core, cx, answer.is_ok()),
        }
    }

    fn on_applied(cx: &mut Cx, applied: Applied) -> Option<String> {
        let changes = match applied {
            Ok(changes) => changes,
            Err(refusal) => {
                cx.reach(Branch::RefusesRegistration);
                return Some(refusal.to_string());
            }
        };
        for (name, presence) in changes {
            fact!(cx, facts::catalog(cx.text(name), presence));
            cx.report(Report::Catalog(name, presence));
        }
        None
    }

    fn wan_broadcast(core: &Core, cx: &mut Cx) -> Duration {
        // Servers find each other on the WAN by themselves from the release that brought autopilot.
        let has_company =
            core.own.rules.autopilot.autopilot && core.raft().is_some_and(|raft| raft.lookup.servers().len() > 1);
        match core.own.config.has_wan_pool && has_company {
            true => WAN_GOSSIP_INTERVAL + cx.rng().up_to(WAN_GOSSIP_INTERVAL),
            false => Duration::ZERO,
        }
    }
}
