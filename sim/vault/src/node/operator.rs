//! The node as its operator sees it: how it starts, the commands that it takes, and what it shows.
//!
//! Follows Vault 1.20 `command/server.go`, and the `sys/` handlers in `http/`.

use std::sync::Arc;

use churnsim_engine::{Duration, Hosts, Ip, NodeId, Time, log};
use churnsim_hashicorp::Ticket;
use churnsim_hashicorp::autopilot::{Application as _, Autopilot};
use churnsim_hashicorp::cluster::{Absence, Agent, Machine};
use churnsim_hashicorp::operator::{self, Route};
use churnsim_hashicorp::raft::{Server, ServerId, Stable};
use churnsim_hashicorp::store::Store;
use churnsim_hashicorp::transport::{Calls, Pooling};

use super::active::Purpose;
use super::seal::Audit;
use super::tables::Tables;
use super::wire::{Caller, Failure, NO_ACTIVE_NODE, Reply, Request, SEALED, Timer};
use super::{API_PORT, CLUSTER_PORT, Cx, Disk, Node, Phase, Raft};
use crate::config::{AUTOPILOT, Seal, VaultConfig};
use crate::release::Behaviour;

const REMOVED: &str = "node has been removed from the HA cluster. All vault data for this node must be cleaned up before \
                       it can be added back";

/// The commands that only Vault has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Init,
    Unseal,
    Seal,
    StepDown,
}

impl Agent for Node {
    type Config = VaultConfig;
    type Behaviour = Behaviour;
    type Operation = Operation;

    fn start(cx: &mut Cx, machine: &Machine<Self>, disk: Disk) -> Self {
        let identity = cx.identity();
        let name = machine.config.node.is_reached_by_name.then_some(identity.name);
        let mut node = Self {
            config: Arc::clone(&machine.config),
            rules: machine.rules,
            me: Server { name, ..Server::voter(ServerId::Node(identity.id), identity.ip.port(CLUSTER_PORT)) },
            phase: if disk.raft.has_state() { Phase::Sealed } else { Phase::Uninitialised },
            raft: None,
            autopilot: Autopilot::start(cx, machine.rules.autopilot, AUTOPILOT),
            followers: Default::default(),
            audit: Audit::start(cx.tick()),
            duty: Default::default(),
            connected_to: None,
            join: Default::default(),
            disk,
            held: Vec::new(),
            api_calls: Calls::new(API_PORT, Pooling::None, Timer::Calls),
            forwarded_calls: Calls::new(CLUSTER_PORT, Pooling::Session, Timer::Calls),
            alarms: Default::default(),
            started: cx.tick(),
        };
        match node.phase {
            Phase::Sealed => node.unseal_by_itself(cx),
            _ => node.retry_join(cx),
        }
        node.settle(cx);
        node
    }

    fn start_error(machine: &Machine<Self>, disk: &Disk, _: Time) -> Option<String> {
        if machine.rules.needs_mlock_decision && machine.config.is_whole && !machine.config.decides_mlock {
            return Some("disable_mlock must be configured 'true' or 'false'".to_owned());
        }
        disk.raft.start_error(&machine.rules.raft).map(str::to_owned)
    }

    fn raft_directory(disk: &mut Disk) -> &mut Stable<Store<Tables>> {
        &mut disk.raft
    }

    fn server_id(_: Ip, id: NodeId, _: &Behaviour) -> ServerId {
        ServerId::Node(id)
    }

    fn sigterm(&mut self, cx: &mut Cx) {
        log!(cx, Info, "==> Vault shutdown triggered");
        if self.tenure().is_some() {
            self.stop_being_active(cx, Purpose::Exit);
        } else if !self.exit_after_change() {
            cx.exit();
        }
    }

    fn operate(&mut self, cx: &mut Cx, ticket: Ticket, operation: &operator::Operation<Operation>) {
        use operator::Operation::*;
        let caller = Caller::Operator(ticket);
        let refuse =
            |node: &mut Self, cx: &mut Cx, status, why| node.answer(cx, caller, Err(Failure::new(status, why)));
        let is_new = self.phase == Phase::Uninitialised;
        match *operation {
            Put(ref write) => self.request(cx, Request::Put(write.clone()), caller),
            Get(ref key) => self.request(cx, Request::Get(key.clone()), caller),
            RemovePeer(id, ip) => self.request(cx, Request::RemovePeer(id, ip), caller),
            SetAutopilot(config) => self.request(cx, Request::SetAutopilot(config), caller),
            SaveSnapshot => self.request(cx, Request::Save, caller),
            RestoreSnapshot(ref archive) => self.request(cx, Request::Restore(archive.clone()), caller),
            Own(Operation::StepDown) => self.request(cx, Request::StepDown, caller),
            Join(_) if self.is_removed() => refuse(self, cx, 500, REMOVED),
            Join(ref addresses) if is_new => self.try_joining(cx, addresses, Some(ticket)),
            Own(Operation::Init) if is_new && !self.has_challenge() => self.begin_init(cx, ticket),
            Own(Operation::Init) => refuse(self, cx, 400, "Vault is already initialized"),
            Own(Operation::Unseal) if self.is_removed() => refuse(self, cx, 500, "node was removed from a HA cluster"),
            Own(Operation::Unseal) if is_new && !self.has_challenge() => {
                refuse(self, cx, 400, "Vault is not initialized")
            }
            Own(Operation::Unseal) if self.phase == Phase::Joined && self.config.seal() == Seal::Auto => {
                refuse(self, cx, 500, "failed to obtain seal/recovery configuration")
            }
            Join(_) | Own(Operation::Unseal) => {
                match (operation, self.phase) {
                    (Own(_), Phase::Uninitialised) => self.take_keys(cx),
                    (Own(_), Phase::Joined) => self.await_keyring(cx),
                    (Own(_), Phase::Sealed) => self.unseal(cx),
                    _ => {}
                }
                self.answer(cx, caller, Ok(Reply::DONE));
            }
            Transfer(heir) if self.tenure().is_some() => self.stop_being_active(cx, Purpose::HandOver(heir, ticket)),
            Own(Operation::Seal) if self.tenure().is_some() => self.stop_being_active(cx, Purpose::Seal(ticket)),
            Own(Operation::Seal) if self.absence().is_some() => self.answer(cx, caller, Ok(Reply::DONE)),
            Own(Operation::Seal) => {
                refuse(self, cx, 500, "vault cannot seal when in standby mode; please restart instead")
            }
            Transfer(_) => refuse(self, cx, 500, NO_ACTIVE_NODE),
            ForceLeave { .. } | Keyring(_) => unreachable!("Vault has no gossip, and so no such verb"),
        }
        self.settle(cx);
    }

    fn rules(&self) -> &Behaviour {
        &self.rules
    }

    fn raft(&self) -> Option<&Raft> {
        self.raft.as_ref()
    }

    fn autopilot(&self) -> Option<&Autopilot> {
        Some(&self.autopilot)
    }

    fn route(&self, hosts: &Hosts) -> Option<Route> {
        Some(match self.active_node() {
            _ if self.tenure().is_some() => Route::Here,
            _ if self.absence().is_some() => Route::Nowhere(SEALED),
            Some(active) if !self.is_changing_duty() => Route::Leader(active.node.locate(|name| hosts.locate(name))),
            _ => Route::Nowhere(NO_ACTIVE_NODE),
        })
    }

    fn takes_requests_of(&self, standby: &Self) -> bool {
        let is_member = || self.raft.as_ref().is_some_and(|raft| raft.configuration().server(standby.me.id).is_some());
        standby.active_node().is_some_and(|active| self.tenure() == Some(active.tenure))
            && (!self.rules.removed_node_seals || is_member())
    }

    fn is_established(&self) -> bool {
        self.tenure().is_some()
    }

    fn absence(&self) -> Option<Absence> {
        match self.phase {
            Phase::Unsealed(_) => None,
            _ if self.is_removed() => Some(Absence::Removed),
            Phase::Uninitialised | Phase::Initialising(_) if !self.has_challenge() => Some(Absence::Uninitialised),
            _ => Some(Absence::Sealed),
        }
    }

    /// Autopilot removes a dead node at its next tick.
    fn long_timers_end(&self, _: Time) -> Option<Time> {
        let config = Self::config(self.raft.as_ref()?.state())?;
        Some(self.followers.iter().filter_map(|follower| follower.death(&config)).max()? + Duration::secs(15))
    }

    fn role(&self) -> &'static str {
        match (self.absence(), &self.raft) {
            (None, Some(raft)) => raft.role_name(),
            (Some(Absence::Removed), _) => "broken",
            (Some(Absence::Uninitialised), _) => "starting",
            _ => "unready",
        }
    }
}
