//! A real agent's config file. It is written from what the model has read, so no secret of the user's is in it.

use std::path::Path;

use churnsim_engine::HostId;
use churnsim_hashicorp::cluster::World;
use churnsim_hashicorp::cluster::real::api::{StandInKeys, autopilot_section, go_duration, join_name, remove_equal};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::memberlist::Key;
use churnsim_real::http::control_address;
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::config::AgentConfig;

/// The file for the process that the ledger has just started on the host.
pub fn render(ledger: &World<Agent>, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value {
    let machine = &ledger.state.fleet[host];
    let identity = ledger.sim.hosts()[host].started_as;
    let config = &*machine.config;
    let mut file = changed_tunables(config);
    file["node_name"] = ledger.sim.hosts().text(identity.name).into();
    file["node_id"] = identity.id.to_string().into();
    file["bind_addr"] = identity.ip.to_string().into();
    file["client_addr"] = control_address(host).to_string().into();
    file["data_dir"] = disk.to_string_lossy().into();
    file["disable_update_check"] = true.into();
    file["ports"]["dns"] = (-1).into();
    if machine.role == Role::Server {
        file["server"] = true.into();
        file["bootstrap"] = config.bootstrap.into();
        file["bootstrap_expect"] = config.bootstrap_expect.into();
    }
    if config.encrypt != Key::NONE {
        file["encrypt"] = keys.of(config.encrypt).into();
    }
    file
}

/// Leaves out the defaults, so that an old release meets no key that it does not know.
pub(super) fn changed_tunables(config: &AgentConfig) -> Value {
    let mut file = tunables(config);
    remove_equal(&mut file, &tunables(&AgentConfig::default()));
    file
}

fn tunables(config: &AgentConfig) -> Value {
    let gossip = &config.gossip;
    json!({
        "datacenter": &*config.datacenter,
        "retry_join": config.node.retry_join.iter().map(|entry| join_name(entry)).collect::<Value>(),
        "retry_interval": go_duration(config.retry_interval),
        "retry_max": config.retry_max,
        "leave_on_terminate": config.leave_on_terminate,
        "rejoin_after_leave": config.rejoin_after_leave,
        "reconnect_timeout": go_duration(config.reconnect_timeout),
        "server_rejoin_age_max": go_duration(config.server_rejoin_age_max),
        "raft_prevote_disabled": config.raft_prevote_disabled,
        "encrypt_verify_incoming": gossip.verifies_incoming,
        "encrypt_verify_outgoing": gossip.verifies_outgoing,
        "disable_coordinates": !config.sends_coordinates,
        "services": config.services.iter().map(|name| json!({ "name": &**name })).collect::<Value>(),
        "ports": { "serf_wan": (!config.has_wan_pool).then_some(-1) },
        "performance": {
            "raft_multiplier": config.raft_multiplier,
            "rpc_hold_timeout": go_duration(config.rpc_hold_timeout),
            "leave_drain_time": go_duration(config.leave_drain_time),
        },
        "gossip_lan": {
            "gossip_nodes": gossip.gossip_nodes,
            "gossip_interval": go_duration(gossip.gossip_interval),
            "probe_interval": go_duration(gossip.probe_interval),
            "probe_timeout": go_duration(gossip.probe_timeout),
            "retransmit_mult": gossip.retransmit_mult,
            "suspicion_mult": config.suspicion_mult,
        },
        "autopilot": autopilot_section(&config.node.autopilot),
    })
}
