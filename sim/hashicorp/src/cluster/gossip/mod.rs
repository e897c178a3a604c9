//! What the products whose servers gossip share beyond the others.

pub mod diagnosis;
pub mod idle;
mod lookup;

use churnsim_engine::{Context, HostId, Hosts, Ip, Name, NodeId, Port, Time};

use super::{Agent, Listing, Machine, Product, View};
use crate::autopilot::Autopilot;
use crate::config::Config;
use crate::operator::{Operation, Route};
use crate::raft::{self, Raft, ServerId, Stable};
use crate::release::Behaviour;
use crate::serf::REAP_INTERVAL;
use crate::{Ticket, agent, autopilot, memberlist, serf};

/// Those of the libraries and of the shared agent.
pub const BRANCHES: &[&str] = constcat::concat_slices!(
    [&str]: memberlist::Branch::ALL, serf::Branch::ALL, raft::Branch::ALL, autopilot::Branch::ALL, agent::Branch::ALL
);
/// The moves of `explore` on servers.
pub const SERVER_MOVES: &str = include_str!("moves.yaml");

/// The items of [`Agent`] that differ between such products.
pub trait GossipAgent: agent::Application {
    type OwnConfig: Config;
    type OwnBehaviour: Behaviour;
    type OwnOperation;

    const GOSSIP_PORT: Port;

    fn boot(cx: &mut Context<Self>, machine: &Machine<Self>, disk: Self::Disk) -> Self;

    /// Why it cannot start, apart from Raft's own reasons.
    fn own_start_error(_machine: &Machine<Self>, _disk: &Self::OwnDisk, _now: Time) -> Option<String> {
        None
    }

    fn raft_rules(behaviour: &Self::OwnBehaviour) -> raft::Rules;

    /// What its operator's `leave` does.
    fn begin_leave(core: &mut agent::Core<Self>, cx: &mut Context<Self>);

    fn operate_own(
        core: &mut agent::Core<Self>,
        cx: &mut Context<Self>,
        ticket: Ticket,
        operation: &Self::OwnOperation,
    );

    fn behaviour(&self) -> &Self::OwnBehaviour;

    fn client_servers(&self) -> impl Iterator<Item = Ip> {
        std::iter::empty()
    }
}

pub trait GossipProduct: Product + GossipAgent {
    /// Whether the loops that only this product has will change nothing.
    fn is_own_work_idle(_view: View<Self>, _host: HostId, _agent: &Self) -> bool {
        true
    }
}

impl<A: GossipAgent> Agent for A {
    type Config = A::OwnConfig;
    type Behaviour = A::OwnBehaviour;
    type Operation = A::OwnOperation;

    fn start(cx: &mut Context<Self>, machine: &Machine<Self>, disk: Self::Disk) -> Self {
        let mut agent = A::boot(cx, machine, disk);
        agent.settle(cx);
        agent
    }

    fn start_error(machine: &Machine<Self>, disk: &Self::Disk, now: Time) -> Option<String> {
        let of_raft = || disk.raft.start_error(&A::raft_rules(&machine.rules)).map(str::to_owned);
        A::own_start_error(machine, &disk.own, now).or_else(of_raft)
    }

    fn raft_directory(disk: &mut Self::Disk) -> &mut Stable<Self::StateMachine> {
        &mut disk.raft
    }

    fn server_id(ip: Ip, id: NodeId, rules: &Self::Behaviour) -> ServerId {
        ServerId::of(ip.port(A::PORT), Some(id), &A::raft_rules(rules))
    }

    fn sigterm(&mut self, cx: &mut Context<Self>) {
        self.on_sigterm(cx);
        self.settle(cx);
    }

    fn leave(&mut self, cx: &mut Context<Self>) {
        A::begin_leave(self, cx);
        self.settle(cx);
    }

    fn operate(&mut self, cx: &mut Context<Self>, ticket: Ticket, operation: &Operation<Self::Operation>) {
        agent::Core::operate(self, cx, ticket, operation, A::operate_own);
    }

    /// A cluster in service has had events since its first joins, and those flush Serf's snapshots.
    fn age(&mut self) {
        self.serf.roster.snapshot.flush();
    }

    fn rules(&self) -> &Self::Behaviour {
        self.behaviour()
    }

    fn raft(&self) -> Option<&Raft<Self>> {
        agent::Core::raft(self)
    }

    fn autopilot(&self) -> Option<&Autopilot> {
        self.server.as_ref().map(|server| &server.autopilot)
    }

    fn route(&self, _: &Hosts) -> Option<Route> {
        agent::Core::route(self)
    }

    fn servers_to_try(&self) -> impl Iterator<Item = Ip> {
        self.client_servers()
    }

    #[inline]
    fn listing(&self, name: Name) -> Option<Listing> {
        let member = self.serf.roster.member(name)?;
        let tags = &member.node.meta;
        Some(Listing { ip: member.node.ip, id: tags.id, status: member.status, is_server: tags.is_server() })
    }

    fn has_backlog(&self) -> bool {
        agent::Core::has_backlog(self)
    }

    fn long_timers_end(&self, now: Time) -> Option<Time> {
        self.serf.roster.departed().map(|(_, due)| due.max(now) + REAP_INTERVAL).max()
    }
}

/// What `fix` may do to agents that gossip.
pub const REMEDIES: &str = include_str!("remedies.yaml");
/// What Consul's and Nomad's commands have in common.
pub const COMMANDS: &str = include_str!("commands.yaml");
