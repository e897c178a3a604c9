//! How Consul embeds and sets up Serf, Raft and autopilot.
//!
//! Follows Consul 1.7.3 `agent/consul/config.go`, and `setupSerf` in `server_serf.go` and `client_serf.go`.

use std::sync::Arc;

use churnsim_engine::{Duration, Port};
use churnsim_hashicorp::agent::{self, Lookup, Tags, Waiter};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::store::Store;
use churnsim_hashicorp::{autopilot, memberlist, raft, serf};

use super::merge::LanMerge;
use super::{Agent, Caller, Catalog};
use crate::config::AgentConfig;
use crate::release::Behaviour;

/// Gossip, over UDP and TCP.
pub const GOSSIP_PORT: Port = Port(8301);
/// Raft and RPC, on servers.
pub const RPC_PORT: Port = Port(8300);

pub type Raft = raft::Raft<Agent>;

impl serf::Application for Agent {
    type Tags = Tags;
    type MergeDelegate = LanMerge;
}

impl raft::Application for Agent {
    type StateMachine = Store<Catalog>;
    type Waiter = Waiter<Caller>;
    type AddressProvider = Lookup;

    const PORT: Port = RPC_PORT;
    const LOGGER: &str = "agent.server.raft";
    const RECOVERY_LINES: [&str; 2] = [
        "agent.server: found peers.json file, recovering Raft configuration...",
        "agent.server: deleted peers.json file after successful recovery",
    ];
    const WORDING: raft::Wording = raft::Wording::Old;
    const FINDS_PEERS_BY_ID: bool = true;
}

impl autopilot::Application for Agent {
    const WAITER: Waiter<Caller> = Waiter::Autopilot;
    const AUTOPILOT_LOGGER: &str = "agent.server.autopilot";

    fn config(store: &Store<Catalog>) -> Option<autopilot::Config> {
        store.autopilot
    }
}

pub fn config(role: Role, config: &AgentConfig, rules: &Behaviour) -> agent::Config {
    let propagation = Duration::secs(if rules.leave_propagation { 3 } else { 0 });
    let [of_memberlist, of_serf] = match role {
        Role::Server => ["agent.server.memberlist.lan: memberlist: ", "agent.server.serf.lan: serf: "],
        Role::Client => ["agent.client.memberlist.lan: memberlist: ", "agent.client.serf.lan: serf: "],
    };
    agent::Config {
        datacenter: Arc::clone(&config.datacenter),
        bootstrap_expect: config.bootstrap_expect,
        encrypt: config.encrypt,
        retry_join: config.node.retry_join.clone(),
        retry_interval: config.retry_interval,
        retry_max: config.retry_max,
        leaves_on_sigterm: config.leave_on_terminate.unwrap_or(role == Role::Client && rules.client_leaves_on_term),
        graceful_timeout: Duration::secs(15),
        wan_propagation: if config.has_wan_pool { propagation } else { Duration::ZERO },
        leave_drain_time: config.leave_drain_time,
        rpc_hold_timeout: config.rpc_hold_timeout,
        serf: serf::Config {
            memberlist: memberlist::Config {
                port: GOSSIP_PORT,
                log_prefix: of_memberlist,
                suspicion_mult: config.suspicion_mult.unwrap_or(if rules.short_suspicion { 4 } else { 5 }),
                dead_node_reclaim: rules.reclaim_dead_address.then_some(Duration::secs(30)),
                ..config.gossip
            },
            log_prefix: of_serf,
            reconnect_timeout: config.reconnect_timeout,
            leave_propagate_delay: propagation,
            rejoin_after_leave: config.rejoin_after_leave,
            resolves_name_conflicts: role == Role::Client,
        },
        raft: raft::Config {
            is_pre_vote_disabled: config.raft_prevote_disabled,
            bootstraps_alone: config.is_bootstrap(),
            ..raft::Config::scaled(if rules.raft_multiplier { config.raft_multiplier } else { 1 })
        },
        autopilot: config.node.autopilot,
        rules: rules.agent,
        memberlist_rules: rules.memberlist,
        serf_rules: rules.serf,
        raft_rules: rules.raft,
        autopilot_rules: rules.autopilot,
    }
}
