//! What it takes to run real Nomad servers. None ever runs as a client, whose fingerprinters call cloud addresses.

use std::convert::Infallible;
use std::path::Path;

use churnsim_engine::{HostId, Hosts, Ip, Port};
use churnsim_hashicorp::cluster::real::api::{self, StandInKeys, go_duration, join_name};
use churnsim_hashicorp::cluster::real::{Names, PROBE_KEY, RealClusters, RealProduct};
use churnsim_hashicorp::cluster::{Poll, World};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::memberlist::{Key, KeyChange};
use churnsim_hashicorp::operator::{Answer, Operation, Output, Refusal};
use churnsim_hashicorp::release::Version;
use churnsim_real::http::{Api, Request, Response, control_address, escaped};
use churnsim_real::{RealDriver, write};
use serde_json::{Value, json};

use crate::config::ServerConfig;
use crate::server::{RPC_PORT, Server};

impl RealProduct for Server {
    type Kept = ();

    const OLDEST_REAL: Version = Version(1, 3, 0);
    const TRANSFERS: Option<(Version, u8)> = Some((Version(1, 3, 0), 2));
    const HTTP_PORT: Port = Port(4646);
    const COMMAND: [&str; 2] = ["agent", "-config"];
    const STOPPING: &str = "Caught signal";

    /// No config key sets the ID.
    fn furnish(driver: &mut RealDriver<RealClusters<Self>>, host: HostId) -> Result<(), String> {
        write(&driver.made_disk(host)?.join("node-id"), &driver.ledger.sim.hosts()[host].started_as.id.to_string())
    }

    fn config_file(ledger: &World<Self>, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value {
        let config = &*ledger.state.fleet[host].config;
        let identity = ledger.sim.hosts()[host].started_as;
        let ip = identity.ip.to_string();
        let control = control_address(host).to_string();
        let mut file = tunables(config);
        api::remove_equal(&mut file, &tunables(&ServerConfig::default()));
        file["name"] = ledger.sim.hosts().text(identity.name).into();
        file["data_dir"] = disk.to_string_lossy().into();
        file["advertise"] = json!({ "http": control, "rpc": ip, "serf": ip });
        file["addresses"] = json!({ "http": control });
        file["bind_addr"] = ip.into();
        file["disable_update_check"] = true.into();
        file["leave_on_interrupt"] = true.into();
        file["client"] = json!({ "enabled": false });
        file["consul"] = json!({ "auto_advertise": false, "server_auto_join": false, "client_auto_join": false });
        file["server"]["enabled"] = true.into();
        file["server"]["data_dir"] = disk.to_string_lossy().into();
        if config.encrypt != Key::NONE {
            file["server"]["encrypt"] = keys.of(config.encrypt).into();
        }
        file
    }

    fn poll(api: &Api, _: Role, ip: Ip, _: &Names) -> Option<Poll<Self>> {
        let members = api::members(&api.read::<Value>("agent/members")?["Members"]);
        let mut poll = Poll { members, leader: api::ip_of(&api.read("status/leader?stale")?), ..Poll::default() };
        if poll.leader == Some(ip) {
            poll.servers = api::servers(&api.read("operator/raft/configuration?stale")?, RPC_PORT);
            poll.is_autopilot_healthy = api::is_healthy(api);
        }
        Some(poll)
    }

    /// Nomad has no read that checks for a quorum.
    fn probe(_: bool) -> Request {
        Request::get(format!("namespace/{PROBE_KEY}"))
    }

    fn requests(hosts: &Hosts, operation: &Operation<Infallible>, keys: &mut StandInKeys) -> Vec<Request> {
        let request = match operation {
            Operation::Join(addresses) => {
                return addresses.iter().map(|ip| Request::put(format!("agent/join?address={ip}"), "")).collect();
            }
            Operation::ForceLeave { name, prune } => {
                Request::put(format!("agent/force-leave?prune={prune}&node={}", escaped(hosts.text(*name))), "")
            }
            Operation::Keyring(change) => {
                let (verb, key) = match *change {
                    KeyChange::Install(key) => ("install", key),
                    KeyChange::Use(key) => ("use", key),
                    KeyChange::Remove(key) => ("remove", key),
                };
                Request::put(format!("agent/keyring/{verb}"), json!({ "Key": keys.of(key) }))
            }
            Operation::Put(write) => {
                let name = namespace(&write.key);
                Request::put(format!("namespace/{name}"), json!({ "Name": name, "Description": &*write.value }))
            }
            Operation::Get(key) => Request::get(format!("namespace/{}", namespace(key))),
            Operation::RemovePeer(id, _) => api::remove_peer(*id),
            Operation::SetAutopilot(config) => api::set_autopilot(config),
            Operation::Transfer(_) => return Vec::new(),
            Operation::SaveSnapshot => Request::get("operator/snapshot"),
            Operation::RestoreSnapshot(archive) => api::restore("operator/snapshot", archive),
            Operation::Own(never) => match *never {},
        };
        vec![request]
    }

    fn name_in_gossip(config: &ServerConfig, name: &str) -> String {
        format!("{name}.{}", config.region)
    }

    fn answer(operation: &Operation<Infallible>, response: Response) -> Answer {
        match (operation, response.json::<Value>().filter(|_| response.status.is_success())) {
            (Operation::Get(_), Some(namespace)) => Ok(Output::Text(api::text(&namespace["Description"]).into())),
            (Operation::Join(_), Some(result)) if result["num_joined"] == 0 => {
                Err(Refusal::new(None, api::text(&result["error"])))
            }
            _ => api::plain_answer(operation, response),
        }
    }
}

/// A write makes a namespace, which every release has. Its name takes only letters and digits.
fn namespace(key: &str) -> String {
    format!("key-{}", churnsim_engine::Digest::of(key))
}

fn tunables(config: &ServerConfig) -> Value {
    json!({
        "region": &*config.region,
        "leave_on_terminate": config.leave_on_terminate,
        "autopilot": api::autopilot_section(&config.node.autopilot),
        "server": {
            "bootstrap_expect": config.bootstrap_expect,
            "raft_multiplier": config.raft_multiplier,
            "rejoin_after_leave": config.rejoin_after_leave,
            "server_join": {
                "retry_join": config.node.retry_join.iter().map(|entry| join_name(entry)).collect::<Value>(),
                "retry_interval": go_duration(config.retry_interval),
                "retry_max": config.retry_max,
            },
        },
    })
}
