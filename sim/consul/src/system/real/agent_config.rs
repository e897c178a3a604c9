//! A real agent's config file. It is written from what the model has read, so no secret of the user's is in it.

use std::path::Path;

use churnsim_engine::{Digest, Duration, HostId, Ip};
use serde_json::{Value, json};

use super::api::control_address;
use crate::config::{AgentConfig, Role};
use crate::system::World;
use churnsim_hashicorp::memberlist::Key;

/// Made-up gossip keys, which are equal where the user's are.
#[derive(Default)]
pub struct StandInKeys(Vec<Key>);

impl StandInKeys {
    fn of(&mut self, key: Key) -> String {
        let index = self.0.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.0.push(key);
            self.0.len() - 1
        });
        // 32 bytes, in base 64.
        format!("{index:042}A=")
    }
}

/// The file for the process that the ledger has just started on the host.
pub fn render(ledger: &World, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value {
    let (machine, identity) = (&ledger.state.fleet[host], ledger.sim.hosts()[host].started_as);
    let config = &*machine.config;
    // Defaults are left to the binary, which may not know a later release's keys.
    let mut file = tunables(config);
    remove_equal(&mut file, &tunables(&AgentConfig::default()));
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
    if config.gossip.key != Key::NONE {
        file["encrypt"] = keys.of(config.gossip.key).into();
    }
    file
}

/// What the entries of all join lists resolve to now.
pub fn hosts_file(ledger: &World) -> String {
    let hosts = ledger.sim.hosts();
    let entries = hosts.ids().flat_map(|host| &ledger.state.fleet[host].config.retry_join);
    let names: std::collections::BTreeSet<&String> = entries.filter(|entry| entry.parse::<Ip>().is_err()).collect();
    let lines = |name: &String| {
        let addresses = ledger.sim.dns().resolve(hosts, name).into_iter();
        addresses.map(|ip| format!("{ip} {}\n", join_name(name))).collect::<String>()
    };
    names.into_iter().map(lines).collect()
}

pub fn go_duration(duration: Duration) -> String {
    format!("{}us", duration.as_micros())
}

/// Cloud auto-join and templates become plain names, so that no agent looks for a provider.
fn join_name(entry: &str) -> String {
    match entry.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)) {
        true => entry.to_owned(),
        false => format!("join-{:x}.test", Digest::of(entry).value()),
    }
}

fn tunables(config: &AgentConfig) -> Value {
    let (gossip, autopilot) = (&config.gossip, &config.autopilot);
    json!({
        "datacenter": &*config.datacenter,
        "retry_join": config.retry_join.iter().map(|entry| join_name(entry)).collect::<Value>(),
        "retry_interval": go_duration(config.retry_interval),
        "retry_max": config.retry_max,
        "leave_on_terminate": config.leave_on_terminate,
        "rejoin_after_leave": config.rejoin_after_leave,
        "reconnect_timeout": go_duration(config.reconnect_timeout),
        "server_rejoin_age_max": go_duration(config.server_rejoin_age_max),
        "raft_prevote_disabled": config.raft_prevote_disabled,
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
        "autopilot": {
            "cleanup_dead_servers": autopilot.cleanup_dead_servers,
            "last_contact_threshold": go_duration(autopilot.last_contact_threshold),
            "max_trailing_logs": autopilot.max_trailing_logs,
            "min_quorum": autopilot.min_quorum,
            "server_stabilization_time": go_duration(autopilot.server_stabilization_time),
        },
    })
}

fn remove_equal(file: &mut Value, defaults: &Value) {
    if let Value::Object(entries) = file {
        entries.retain(|key, value| *value != defaults[key]);
        entries.iter_mut().for_each(|(key, value)| remove_equal(value, &defaults[key]));
    }
}
