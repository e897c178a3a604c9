//! Anti-entropy: the agent is the authority on its own services, and makes the catalog agree.
//!
//! Follows Consul 1.7.3 `agent/ae/ae.go` and `agent/local/state.go`.

use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Alarm, Duration, Tick, log};

use churnsim_hashicorp::agent::{self, Catalog as _};
use churnsim_hashicorp::operator::Report;
use churnsim_hashicorp::store;

use super::catalog::{CONSUL_SERVICE, CatalogNode, NodeUpdate, Registration};
use super::{Agent, Caller, Catalog, Command, Core, Cx, Request, Timer};
use crate::branch::Branch;

const CALLER: agent::Caller<Caller> = agent::Caller::Own(Caller::Syncer);
const INTERVAL: Duration = Duration::secs(60);
const RETRY_INTERVAL: Duration = Duration::secs(15);
const SERVER_UP_STAGGER: Duration = Duration::secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Until the next full sync. Local changes are pushed meanwhile.
    Resting,
    /// After a full sync has failed.
    Retrying,
    /// A full sync is about to begin.
    Staggering,
    Syncing {
        is_full: bool,
    },
}

/// What the agent believes that the catalog lacks or has too much of.
#[derive(Clone, Default)]
struct Difference {
    is_node_stale: bool,
    to_push: Vec<Arc<str>>,
    to_delete: Vec<Arc<str>>,
}

pub struct Syncer {
    services: Vec<Arc<str>>,
    /// The first so many come from the config, and are not saved.
    configured: usize,
    difference: Difference,
    phase: Phase,
    next_sync: Alarm,
    next_full: Tick,
    is_full_wanted: bool,
}

impl Syncer {
    pub(super) fn start(cx: &mut Cx, configured: &[Arc<str>], saved: Vec<Arc<str>>) -> Self {
        let mut services = configured.to_vec();
        services.extend(saved.into_iter().filter(|service| !configured.contains(service)));
        let difference = Difference { to_push: services.clone(), ..Difference::default() };
        let configured = configured.len();
        let phase = Phase::Staggering;
        let mut syncer = Self {
            services,
            configured,
            difference,
            phase,
            next_sync: Alarm::default(),
            next_full: cx.tick(),
            is_full_wanted: false,
        };
        syncer.wait(cx, phase, Duration::ZERO);
        syncer
    }

    pub fn services(&self) -> &[Arc<str>] {
        &self.services
    }

    pub(super) fn persisted_services(&self) -> Vec<Arc<str>> {
        self.services[self.configured..].to_vec()
    }

    fn wait(&mut self, cx: &mut Cx, phase: Phase, wait: Duration) {
        self.phase = phase;
        cx.set_alarm(&mut self.next_sync, wait, agent::Timer::Own(Timer::Sync));
    }
}

/// Whether a full sync with that state could change it.
pub fn sync_would_change(agent: &Core, catalog: &Catalog) -> bool {
    let node = catalog.node(agent.me.meta.folded).map(|node| &**node);
    next_write(agent, &compare(agent, node)).is_some_and(|command| catalog.would_take(&command))
}

pub fn add_service(agent: &mut Core, cx: &mut Cx, service: Arc<str>) {
    let syncer = &mut agent.own.syncer;
    for list in [&mut syncer.services, &mut syncer.difference.to_push] {
        if !list.contains(&service) {
            list.push(Arc::clone(&service));
        }
    }
    cx.report(Report::Local);
    if syncer.phase == Phase::Resting {
        syncer.phase = Phase::Syncing { is_full: false };
        cx.cancel(&mut syncer.next_sync);
        push_next(agent, cx);
    }
}

/// A server has joined, or a leader has been elected.
pub fn on_server_up(agent: &mut Core, cx: &mut Cx) {
    match agent.own.syncer.phase {
        Phase::Resting if !agent.own.rules.sync_on_new_server => {}
        Phase::Resting | Phase::Retrying => {
            let wait = stagger(agent, cx, SERVER_UP_STAGGER);
            agent.own.syncer.wait(cx, Phase::Staggering, wait);
        }
        Phase::Staggering | Phase::Syncing { .. } => agent.own.syncer.is_full_wanted = true,
    }
}

pub fn on_sync_timer(agent: &mut Core, cx: &mut Cx) {
    agent.own.syncer.next_full = cx.tick() + INTERVAL + stagger(agent, cx, INTERVAL);
    agent.own.syncer.phase = Phase::Syncing { is_full: true };
    agent.request(cx, agent::Request::Own(Request::Node(agent.me.meta.folded)), CALLER);
}

pub fn on_sync_answer(agent: &mut Core, cx: &mut Cx, answer: agent::Answer<Agent>) {
    let difference = &mut agent.own.syncer.difference;
    match answer {
        Ok(agent::Reply::Own(node)) => agent.own.syncer.difference = compare(agent, node.as_deref()),
        Ok(_) if std::mem::take(&mut difference.is_node_stale) => log!(cx, Info, "agent: Synced node info"),
        Ok(_) if !difference.to_push.is_empty() => {
            let service = difference.to_push.remove(0);
            log!(cx, Info, "agent: Synced service: service={service}");
        }
        Ok(_) => drop(difference.to_delete.pop()),
        Err(error) if agent.own.syncer.phase == (Phase::Syncing { is_full: true }) => {
            log!(cx, Error, "agent.anti_entropy: failed to sync remote state: error=\"{error}\"");
            cx.reach(Branch::FailsToSync);
            let wait = RETRY_INTERVAL + stagger(agent, cx, RETRY_INTERVAL);
            return rest(agent, cx, Phase::Retrying, wait);
        }
        Err(error) => {
            log!(cx, Error, "agent.anti_entropy: failed to sync changes: error=\"{error}\"");
            return rest(agent, cx, Phase::Resting, agent.own.syncer.next_full - cx.tick());
        }
    }
    push_next(agent, cx);
}

fn push_next(agent: &mut Core, cx: &mut Cx) {
    match next_write(agent, &agent.own.syncer.difference) {
        Some(command) => agent.request(cx, agent::Request::Write(Rc::new(store::Command::Own(command))), CALLER),
        None => rest(agent, cx, Phase::Resting, agent.own.syncer.next_full - cx.tick()),
    }
}

fn rest(agent: &mut Core, cx: &mut Cx, phase: Phase, wait: Duration) {
    agent.own.syncer.wait(cx, phase, wait);
    if std::mem::take(&mut agent.own.syncer.is_full_wanted) {
        on_server_up(agent, cx);
    }
}

/// What a full sync finds. Without `sync_local_only`, a service that the catalog has lost still counts as synced.
fn compare(agent: &Core, remote: Option<&CatalogNode>) -> Difference {
    let me = &agent.me;
    let syncer = &agent.own.syncer;
    let is_missing = |service: &&Arc<str>| !remote.is_some_and(|node| node.has_service(service));
    let candidates = if agent.own.rules.sync_local_only { &syncer.services } else { &syncer.difference.to_push };
    let held = remote.iter().flat_map(|node| &node.services);
    Difference {
        is_node_stale: agent.own.rules.agent.node_ids
            && !remote.is_some_and(|node| node.id == me.meta.id && node.tagged_ip == Some(me.ip)),
        to_push: candidates.iter().filter(is_missing).cloned().collect(),
        to_delete: held.filter(|held| ***held != *CONSUL_SERVICE && !syncer.services.contains(held)).cloned().collect(),
    }
}

fn next_write(agent: &Core, difference: &Difference) -> Option<Command> {
    let register =
        |update, service| Command::Register(Registration { peer: Rc::clone(&agent.me), update, health: None, service });
    if difference.is_node_stale {
        return Some(register(NodeUpdate::Full, None));
    }
    let update = if agent.own.rules.agent.node_ids { NodeUpdate::Skip } else { NodeUpdate::Identity };
    let push = difference.to_push.first().map(|service| register(update, Some(Arc::clone(service))));
    push.or_else(|| Some(Command::DeregisterService(agent.me.meta.folded, Arc::clone(difference.to_delete.last()?))))
}

/// A random part of the interval, which doubles, triples and so on from 128 members up.
fn stagger(agent: &Core, cx: &mut Cx, interval: Duration) -> Duration {
    let doublings = agent.serf.roster.len().next_power_of_two().ilog2().saturating_sub(7);
    cx.rng().up_to(interval * u64::from(doublings + 1))
}
