//! What it takes to run real Consul agents: the command line, the config file, and the HTTP API.

mod agent_config;
#[cfg(test)]
mod differential;

use std::collections::BTreeMap;
use std::path::Path;

use churnsim_engine::{HostId, Hosts, Ip, Port};
use churnsim_hashicorp::cluster::real::api::{self, StandInKeys, ip_of, items, text};
use churnsim_hashicorp::cluster::real::{Names, PROBE_KEY, RealProduct};
use churnsim_hashicorp::cluster::{Poll, World};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::memberlist::KeyChange;
use churnsim_hashicorp::operator::{Operation, Presence};
use churnsim_hashicorp::release::Version;
use churnsim_real::http::{Api, Method, Request, escaped};
use serde_json::{Value, json};

use crate::agent::{self, Agent, RPC_PORT};
use crate::system::catalog::{Polled, PolledNode};

impl RealProduct for Agent {
    type Kept = ();

    const OLDEST_REAL: Version = Version(1, 0, 0);
    const TRANSFERS: Option<(Version, u8)> = Some((Version(1, 5, 2), 1));
    const HTTP_PORT: Port = Port(8500);
    const LEAVE: Option<&str> = Some("agent/leave");
    const COMMAND: [&str; 2] = ["agent", "-config-file"];
    /// "Gracefully shutting down agent", or "Graceful shutdown disabled".
    const STOPPING: &str = " Graceful";

    fn config_file(ledger: &World<Self>, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value {
        agent_config::render(ledger, host, disk, keys)
    }

    fn poll(api: &Api, role: Role, ip: Ip, _: &Names) -> Option<Poll<Self>> {
        let mut poll = Poll::<Self> { members: api::members(&api.read("agent/members")?), ..Poll::default() };
        poll.own.services = api.read::<BTreeMap<String, Value>>("agent/services")?.into_keys().collect();
        if role == Role::Server {
            poll.leader = ip_of(&api.read("status/leader")?);
        }
        if poll.leader == Some(ip) {
            poll.servers = api::servers(&api.read("operator/raft/configuration?stale")?, RPC_PORT);
            poll.own.nodes = items(&api.read("internal/ui/nodes?stale")?).map(node).collect();
            poll.is_autopilot_healthy = api::is_healthy(api);
        }
        Some(poll)
    }

    fn probe(is_consistent: bool) -> Request {
        Request::get(format!("kv/{PROBE_KEY}{}", if is_consistent { "?consistent" } else { "" }))
    }

    fn requests(hosts: &Hosts, operation: &Operation<agent::Operation>, keys: &mut StandInKeys) -> Vec<Request> {
        let request = match operation {
            Operation::Join(addresses) => {
                return addresses.iter().map(|ip| Request::put(format!("agent/join/{ip}"), "")).collect();
            }
            Operation::ForceLeave { name, prune } => {
                let query = if *prune { "?prune=1" } else { "" };
                Request::put(format!("agent/force-leave/{}{query}", escaped(hosts.text(*name))), "")
            }
            Operation::Keyring(change) => {
                let (method, key) = match *change {
                    KeyChange::Install(key) => (Method::POST, key),
                    KeyChange::Use(key) => (Method::PUT, key),
                    KeyChange::Remove(key) => (Method::DELETE, key),
                };
                Request { method, ..Request::put("operator/keyring", json!({ "Key": keys.of(key) })) }
            }
            Operation::Put(write) => Request::put(format!("kv/{}", escaped(&write.key)), &write.value),
            Operation::Get(key) => Request::get(format!("kv/{}?raw", escaped(key))),
            Operation::RemovePeer(id, _) => api::remove_peer(*id),
            Operation::SetAutopilot(config) => api::set_autopilot(config),
            Operation::Transfer(_) => return Vec::new(),
            Operation::SaveSnapshot => Request::get("snapshot"),
            Operation::RestoreSnapshot(archive) => api::restore("snapshot", archive),
            Operation::Own(agent::Operation::Register(service)) => {
                Request::put("agent/service/register", json!({ "Name": &**service }))
            }
            Operation::Own(agent::Operation::Deregister(name)) => {
                Request::put("catalog/deregister", json!({ "Node": hosts.text(*name) }))
            }
        };
        vec![request]
    }

    fn catalog_changes<'a>(old: &'a Polled, new: &'a Polled) -> Vec<(&'a str, Presence)> {
        let gone = old.nodes.iter().filter(|node| new.nodes.iter().all(|kept| kept.name != node.name));
        let present = new.nodes.iter().map(|node| (&*node.name, Presence::In));
        gone.map(|node| (&*node.name, Presence::Out)).chain(present).collect()
    }
}

fn node(node: &Value) -> PolledNode {
    PolledNode {
        name: text(&node["Node"]),
        ip: ip_of(&node["Address"]),
        services: items(&node["Services"]).map(|service| text(&service["ID"])).collect(),
        checks: items(&node["Checks"]).map(|check| text(&check["Status"])).collect(),
    }
}
