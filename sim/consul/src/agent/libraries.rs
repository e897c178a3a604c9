//! How Consul embeds and sets up Serf, Raft and autopilot.
//!
//! Follows Consul 1.7.3 `agent/consul/config.go`, and `setupSerf` in `server_serf.go` and `client_serf.go`.

use churnsim_engine::{Duration, Port};
use churnsim_hashicorp::{autopilot, memberlist, raft, serf};

use super::merge::LanMerge;
use super::{Agent, Lookup, Store, Waiter};
use crate::config::AgentConfig;
use crate::peer::{Peer, Tags, server_id};
use crate::release::Behaviour;
use crate::wire::{GOSSIP_PORT, RPC_PORT};
use churnsim_hashicorp::config::Role;

pub type Serf = serf::Serf<Agent>;
pub type Roster = serf::Roster<Agent>;
pub type Member = serf::Member<Agent>;
pub type Raft = raft::Raft<Agent>;

impl serf::Application for Agent {
    type Tags = Tags;
    type MergeDelegate = LanMerge;
}

impl raft::Application for Agent {
    type StateMachine = Store;
    type Waiter = Waiter;
    type AddressProvider = Lookup;

    const PORT: Port = RPC_PORT;
    const LOGGER: &str = "agent.server.raft";
    const SERVER_LOGGER: &str = "agent.server";
}

impl autopilot::Application for Agent {
    const WAITER: Waiter = Waiter::Autopilot;
    const AUTOPILOT_LOGGER: &str = "agent.server.autopilot";

    fn config(store: &Store) -> Option<autopilot::Config> {
        store.autopilot
    }
}

/// Once there is a keyring on the disk, `encrypt` is ignored.
pub fn serf_config(
    role: Role,
    config: &AgentConfig,
    rules: &Behaviour,
    keyring: Option<memberlist::Key>,
) -> serf::Config {
    let [of_memberlist, of_serf] = match role {
        Role::Server => ["agent.server.memberlist.lan: memberlist: ", "agent.server.serf.lan: serf: "],
        Role::Client => ["agent.client.memberlist.lan: memberlist: ", "agent.client.serf.lan: serf: "],
    };
    serf::Config {
        memberlist: memberlist::Config {
            port: GOSSIP_PORT,
            log_prefix: of_memberlist,
            key: keyring.unwrap_or(config.gossip.key),
            suspicion_mult: config.suspicion_mult.unwrap_or(if rules.short_suspicion { 4 } else { 5 }),
            dead_node_reclaim: rules.reclaim_dead_address.then_some(Duration::secs(30)),
            ..config.gossip
        },
        log_prefix: of_serf,
        reconnect_timeout: config.reconnect_timeout,
        leave_propagate_delay: Duration::secs(if rules.leave_propagation { 3 } else { 0 }),
        rejoin_after_leave: config.rejoin_after_leave,
        resolves_name_conflicts: role == Role::Client,
    }
}

pub fn raft_config(me: &Peer, config: &AgentConfig, rules: &Behaviour) -> raft::Config {
    raft::Config {
        id: server_id(me, rules),
        timeout: Duration::secs(if rules.raft_multiplier { config.raft_multiplier.into() } else { 1 }),
        is_pre_vote_disabled: config.raft_prevote_disabled,
        bootstraps_alone: config.is_bootstrap(),
    }
}
