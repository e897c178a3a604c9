//! A client's list of servers. It is keyed by name, so an old name's removal cannot take a new name's entry.
//!
//! Follows Consul 1.7.3 `agent/router/manager.go`.

use std::rc::Rc;

use churnsim_engine::{Duration, Ip, Tick, fact, log};

use churnsim_hashicorp::agent::{self, Peer};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::operator::Report;
use churnsim_hashicorp::serf::MemberEvent;

use super::{Caller, Core, Cx, Timer, anti_entropy, lines};
use crate::branch::Branch;
use crate::facts;
use crate::release::Behaviour;

const MIN_REBALANCE_INTERVAL: Duration = Duration::mins(2);
/// An old client keeps its server for as long as it uses it this often.
const OLD_REUSE: Duration = Duration::secs(30);

pub struct ServerList {
    /// Requests go to the first.
    servers: Vec<Rc<Peer>>,
    rotates: bool,
    /// Without rotation: when the first server was last used with success.
    last_use: Option<Tick>,
    /// The new order that a rebalance is trying, and how many pings it has left.
    proposal: Option<(Vec<Rc<Peer>>, usize)>,
}

impl ServerList {
    pub(super) fn start(cx: &mut Cx, role: Role, rules: &Behaviour) -> Self {
        if role == Role::Client && rules.server_list {
            cx.set_timer(MIN_REBALANCE_INTERVAL, agent::Timer::Own(Timer::Rebalance));
        }
        Self { servers: Vec::new(), rotates: rules.server_list, last_use: None, proposal: None }
    }

    pub fn all(&self) -> &[Rc<Peer>] {
        &self.servers
    }

    /// The servers that a request and one retry could go to.
    pub fn within_one_retry(&self) -> &[Rc<Peer>] {
        if self.rotates { &self.servers[..self.servers.len().min(2)] } else { &self.servers }
    }

    pub(super) fn add(&mut self, server: &Rc<Peer>) {
        match self.servers.iter_mut().find(|known| known.name == server.name) {
            Some(known) => *known = Rc::clone(server),
            None => self.servers.push(Rc::clone(server)),
        }
    }

    pub(super) fn remove(&mut self, server: &Peer) {
        self.servers.retain(|known| known.name != server.name);
    }

    pub(super) fn choose(&mut self, cx: &mut Cx) -> Option<Ip> {
        if !self.rotates && self.last_use.replace(cx.tick()).is_none_or(|last| cx.tick() - last > OLD_REUSE) {
            cx.rng().shuffle(&mut self.servers);
        }
        if self.servers.is_empty() {
            cx.reach(Branch::HasNoServers);
        }
        self.servers.first().map(|server| server.ip)
    }

    /// Any error sends the server to the back.
    pub(super) fn on_failure(&mut self, cx: &mut Cx, ip: Ip) {
        cx.reach(Branch::FailsOver);
        self.last_use = None;
        if self.servers.first().is_some_and(|first| first.ip == ip) {
            self.servers.rotate_left(1);
            cx.report(Report::ServerOrder);
        }
    }
}

/// Shuffles the list, then pings until a server answers. A failed ping removes nobody.
pub fn rebalance(agent: &mut Core, cx: &mut Cx) {
    let mut order = agent.own.servers.servers.clone();
    cx.rng().shuffle(&mut order);
    let pings = order.len();
    ping_first(agent, cx, order, pings);
}

pub fn on_rebalance_ping(agent: &mut Core, cx: &mut Cx, is_healthy: bool) {
    let Some((mut order, pings)) = agent.own.servers.proposal.take() else { return };
    if !is_healthy {
        order.rotate_left(1);
        return ping_first(agent, cx, order, pings - 1);
    }
    // The list may have changed meanwhile: those that have joined go last.
    let place = |server: &Rc<Peer>| order.iter().position(|listed| listed.name == server.name).unwrap_or(order.len());
    agent.own.servers.servers.sort_by_key(place);
    cx.report(Report::ServerOrder);
    schedule_rebalance(agent, cx);
}

fn ping_first(agent: &mut Core, cx: &mut Cx, order: Vec<Rc<Peer>>, pings: usize) {
    let Some(first) = order.first().filter(|_| pings > 0) else {
        if order.is_empty() {
            log!(cx, Warn, "agent.client.manager: No servers available");
        }
        return schedule_rebalance(agent, cx);
    };
    agent.ping(cx, first.ip, Caller::Rebalance);
    agent.own.servers.proposal = Some((order, pings));
}

fn schedule_rebalance(agent: &Core, cx: &mut Cx) {
    // The whole cluster may open 64 connections a second to each server.
    let scaled = Duration::secs(agent.serf.roster.len() as u64) / (64 * agent.own.servers.servers.len().max(1) as u64);
    let wait = MIN_REBALANCE_INTERVAL + cx.rng().up_to(MIN_REBALANCE_INTERVAL / 2);
    cx.set_timer(wait.max(scaled), agent::Timer::Own(Timer::Rebalance));
}

/// Nothing ever rebuilds the list from Serf: it is the sum of these events.
pub fn on_event(agent: &mut Core, cx: &mut Cx, event: MemberEvent, peer: &Rc<Peer>) {
    let (verb, is_arrival) = match event {
        MemberEvent::Update if !agent.own.rules.update_adds_to_list => return,
        MemberEvent::Reap if !agent.own.rules.agent.reap_removes_server => return,
        MemberEvent::Join => ("adding", true),
        MemberEvent::Update => ("updating", true),
        MemberEvent::Failed | MemberEvent::Leave | MemberEvent::Reap => ("removing", false),
    };
    log!(cx, Info, "agent.client: {verb} server: server={}", lines::server(peer));
    fact!(cx, facts::server_list(peer, is_arrival));
    if is_arrival {
        agent.own.servers.add(peer)
    } else {
        agent.own.servers.remove(peer)
    }
    if event == MemberEvent::Join {
        anti_entropy::on_server_up(agent, cx);
    }
}
