//! What it takes to run real Consul agents: the command line, the config file, and the HTTP API.

mod agent_config;
mod api;

use std::path::Path;
use std::process::Command;

use churnsim_engine::{HostId, Hosts, Ip, Port};
use churnsim_hashicorp::autopilot;
use churnsim_hashicorp::cluster::real::{PROBE_KEY, RealProduct, StandInKeys, go_duration};
use churnsim_hashicorp::cluster::{Operation, Poll, Presence, World};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::release::Version;
use churnsim_real::http::{Api, Method, Request, escaped};
use churnsim_scenario::parse_time;
use serde_json::{Value, json};

use crate::agent::{self, Agent};
use crate::system::catalog::Polled;

impl RealProduct for Agent {
    const OLDEST_REAL: Version = Version(1, 0, 0);
    const TRANSFERS_SINCE: Version = Version(1, 5, 2);
    const HTTP_PORT: Port = Port(8500);
    const LEAVE: &str = "agent/leave";
    const AUTOPILOT: &str = "operator/autopilot/configuration";

    fn complete_command(command: &mut Command, config: &Path) {
        command.arg("agent").arg("-config-file").arg(config);
    }

    fn config_file(ledger: &World<Self>, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value {
        agent_config::render(ledger, host, disk, keys)
    }

    fn poll(api: &Api, role: Role, ip: Ip) -> Option<Poll<Self>> {
        api::poll(api, role, ip)
    }

    fn probe(is_consistent: bool) -> Request {
        Request::get(format!("kv/{PROBE_KEY}{}", if is_consistent { "?consistent" } else { "" }))
    }

    fn requests(hosts: &Hosts, operation: &Operation<agent::Operation>) -> Vec<Request> {
        let request = match operation {
            Operation::Join(addresses) => {
                return addresses.iter().map(|ip| Request::put(format!("agent/join/{ip}"), "")).collect();
            }
            Operation::ForceLeave { name, prune } => {
                let query = if *prune { "?prune=1" } else { "" };
                Request::put(format!("agent/force-leave/{}{query}", escaped(hosts.text(*name))), "")
            }
            Operation::Put { key, value, .. } => Request::put(format!("kv/{}", escaped(key)), value),
            Operation::Get(key) => Request::get(format!("kv/{}?raw", escaped(key))),
            Operation::RemovePeer(id, _) => {
                Request { method: Method::DELETE, ..Request::get(format!("operator/raft/peer?id={id}")) }
            }
            Operation::SetAutopilot(config) => Request::put(
                Self::AUTOPILOT,
                json!({
                    "CleanupDeadServers": config.cleanup_dead_servers,
                    "LastContactThreshold": go_duration(config.last_contact_threshold),
                    "MaxTrailingLogs": config.max_trailing_logs,
                    "MinQuorum": config.min_quorum,
                    "ServerStabilizationTime": go_duration(config.server_stabilization_time),
                }),
            ),
            Operation::Transfer(_) => return Vec::new(),
            Operation::Own(agent::Operation::Register(service)) => {
                Request::put("agent/service/register", json!({ "Name": &**service }))
            }
            Operation::Own(agent::Operation::Deregister(name)) => {
                Request::put("catalog/deregister", json!({ "Node": hosts.text(*name) }))
            }
        };
        vec![request]
    }

    fn parse_autopilot(body: &str) -> Option<autopilot::Config> {
        let config: Value = serde_json::from_str(body).ok()?;
        let duration = |key| parse_time(config[key].as_str()?).ok();
        let count = |key| config[key].as_u64().unwrap_or(0) as u32;
        Some(autopilot::Config {
            cleanup_dead_servers: config["CleanupDeadServers"].as_bool()?,
            last_contact_threshold: duration("LastContactThreshold")?,
            max_trailing_logs: count("MaxTrailingLogs"),
            min_quorum: count("MinQuorum"),
            server_stabilization_time: duration("ServerStabilizationTime")?,
        })
    }

    fn catalog_changes<'a>(old: &'a Polled, new: &'a Polled) -> Vec<(&'a str, Presence)> {
        let gone = old.nodes.iter().filter(|node| new.nodes.iter().all(|kept| kept.name != node.name));
        let present = new.nodes.iter().map(|node| (&*node.name, Presence::In));
        gone.map(|node| (&*node.name, Presence::Out)).chain(present).collect()
    }
}
