//! The agent as its operator sees it: how it starts, the commands that it takes, and what it shows.
//!
//! Follows Consul 1.7.3 `agent/agent_endpoint.go`.

use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name, NodeId, Time, log};
use churnsim_hashicorp::Ticket;
use churnsim_hashicorp::autopilot::Autopilot;
use churnsim_hashicorp::cluster::{self, Listing, Machine, Refusal, Report, Route, WriteId};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::raft::{ServerId, Stable};
use churnsim_hashicorp::serf::{Joiner, REAP_INTERVAL};

use super::rpc::Caller;
use super::{Agent, Command, Disk, Raft, Request, Store, Waiter};
use crate::config::AgentConfig;
use crate::peer::id_at;
use crate::release::Behaviour;
use crate::wire::Cx;

/// The commands that only Consul has.
pub enum Operation {
    Register(Arc<str>),
    Deregister(Name),
}

impl cluster::Agent for Agent {
    type Config = AgentConfig;
    type Behaviour = Behaviour;
    type Operation = Operation;

    fn start(cx: &mut Cx, machine: &Machine<Self>, disk: Disk) -> Self {
        Self::new(cx, machine.role, Arc::clone(&machine.config), machine.rules, disk)
    }

    fn start_error(Machine { role, rules, config, .. }: &Machine<Self>, disk: &Disk, now: Time) -> Option<String> {
        let limit = config.server_rejoin_age_max;
        if *role == Role::Client {
            None
        } else if rules.rejoin_age_limit && disk.last_seen.is_some_and(|last| now - last > limit) {
            let why = "server has been offline for more than the configured server_rejoin_age_max";
            Some(format!("refusing to rejoin cluster because {why} ({limit}) - consider wiping your data dir"))
        } else {
            disk.raft.start_error(&rules.raft).map(str::to_owned)
        }
    }

    fn raft_directory(disk: &mut Disk) -> &mut Stable<Store> {
        &mut disk.raft
    }

    fn server_id(ip: Ip, id: NodeId, rules: &Behaviour) -> ServerId {
        id_at(ip, Some(id), rules)
    }

    fn writes_in(store: &Store) -> impl Iterator<Item = WriteId> {
        store.writes()
    }

    fn write_of(command: &Command) -> Option<WriteId> {
        if let Command::Put { id, .. } = command { Some(*id) } else { None }
    }

    fn sigterm(&mut self, cx: &mut Cx) {
        self.on_sigterm(cx);
        self.settle(cx);
    }

    fn leave(&mut self, cx: &mut Cx) {
        self.begin_leaving(cx);
        self.settle(cx);
    }

    fn operate(&mut self, cx: &mut Cx, ticket: Ticket, operation: &cluster::Operation<Operation>) {
        use cluster::Operation::*;
        let caller = Caller::Operator(ticket);
        let write = |command| Request::Write(Rc::new(command));
        match *operation {
            Join(ref addresses) => {
                let listed = || addresses.iter().map(Ip::to_string).collect::<Vec<_>>().join(", ");
                log!(cx, Info, "agent: (LAN) joining: lan_addresses=[{}]", listed());
                self.serf.join(cx, Joiner::Operator(ticket), addresses.clone());
            }
            ForceLeave { name, prune } => self.force_leave(cx, ticket, name, prune),
            Put { ref key, ref value, id } => {
                self.request(cx, write(Command::Put { key: key.clone(), value: value.clone(), id }), caller)
            }
            Get(ref key) => self.request(cx, Request::Get(key.clone()), caller),
            RemovePeer(id, ip) => self.request(cx, Request::RemovePeer(id, ip), caller),
            SetAutopilot(config) => self.request(cx, write(Command::Autopilot(config)), caller),
            Transfer(to) => self.with_server(|server, _| server.raft.transfer(cx, Some(to), Waiter::Request(caller))),
            Own(Operation::Register(ref service)) => {
                self.add_service(cx, service.clone());
                cx.report(Report::Answer(ticket, Ok(None)));
            }
            Own(Operation::Deregister(name)) => {
                let folded = cx.intern(&cx.text(name).to_lowercase());
                self.request(cx, write(Command::Deregister(folded)), caller);
            }
        }
        self.settle(cx);
    }

    /// A cluster in service has had events since its first joins, and those flush Serf's snapshots.
    fn age(&mut self) {
        self.serf.roster.snapshot.flush();
    }

    fn rules(&self) -> &Behaviour {
        &self.rules
    }

    fn raft(&self) -> Option<&Raft> {
        self.server.as_ref().map(|server| &server.raft)
    }

    fn autopilot(&self) -> Option<&Autopilot> {
        self.server.as_ref().map(|server| &server.autopilot)
    }

    fn route(&self) -> Option<Route> {
        self.route_for_observers()
    }

    fn servers_to_try(&self) -> impl Iterator<Item = Ip> {
        self.servers.within_one_retry().iter().map(|server| server.ip)
    }

    #[inline]
    fn listing(&self, name: Name) -> Option<Listing> {
        let member = self.serf.roster.member(name)?;
        let tags = &member.node.meta;
        Some(Listing { ip: member.node.ip, id: tags.id, status: member.status, is_server: tags.is_server() })
    }

    fn has_backlog(&self) -> bool {
        self.server.as_ref().is_some_and(|server| !server.backlog.is_empty())
    }

    fn long_timers_end(&self, now: Time) -> Option<Time> {
        self.serf.roster.departed().map(|(_, due)| due.max(now) + REAP_INTERVAL).max()
    }
}

impl Agent {
    fn force_leave(&mut self, cx: &mut Cx, ticket: Ticket, name: Name, prune: bool) {
        let text = if prune && !self.rules.serf.prune {
            "flag provided but not defined: -prune".to_owned()
        } else {
            log!(cx, Info, "agent: Force leaving node: node={}", cx.text(name));
            if self.serf.roster.member(name).is_some() {
                return self.serf.force_leave(cx, name, prune, Some(ticket));
            }
            format!("agent: No node found with name '{}'", cx.text(name))
        };
        cx.report(Report::Answer(ticket, Err(Refusal { status: None, text, is_broken_connection: false })));
    }
}
