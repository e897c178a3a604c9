//! What the HTTP APIs and config files of the products have in common.

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{Digest, Duration, Ip, NodeId, Port};
use churnsim_real::http::{Api, Method, Request, Response, StatusCode};
use churnsim_scenario::parse_time;
use serde_json::{Value, json};

use crate::autopilot;
use crate::cluster::Listing;
use crate::memberlist::Key;
use crate::operator::{Answer, Archive, Operation, Output, Refusal};
use crate::raft::{Server, ServerId};
use crate::serf::Status;

/// The path of autopilot's settings in Consul and Nomad.
pub const AUTOPILOT: &str = "operator/autopilot/configuration";
/// What an error says if a pooled connection had died, or an earlier dial failed.
const BROKEN_CONNECTION: [&str; 6] =
    ["EOF", "stream closed", "session shutdown", "connection reset", "broken pipe", "lead thread"];

/// Made-up gossip keys, which are equal where the user's are.
#[derive(Default)]
pub struct StandInKeys(Vec<Key>);

impl StandInKeys {
    pub fn of(&mut self, key: Key) -> String {
        let index = self.0.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.0.push(key);
            self.0.len() - 1
        });
        // 32 bytes, in base 64.
        format!("{index:042}A=")
    }
}

pub fn go_duration(duration: Duration) -> String {
    format!("{}us", duration.as_micros())
}

/// Cloud auto-join and templates become plain names, so that no agent looks for a provider.
pub fn join_name(entry: &str) -> String {
    match entry.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)) {
        true => entry.to_owned(),
        false => format!("join-{:x}.test", Digest::of(entry).value()),
    }
}

/// Leaves the defaults to the binary, which may not know a later release's keys.
pub fn remove_equal(file: &mut Value, defaults: &Value) {
    if let Value::Object(entries) = file {
        entries.retain(|key, value| *value != defaults[key]);
        entries.iter_mut().for_each(|(key, value)| remove_equal(value, &defaults[key]));
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Reads an address, with or without its port.
pub fn ip_of(address: &Value) -> Option<Ip> {
    address.as_str()?.split(':').next()?.parse().ok()
}

/// Serf's members by name. Consul gives a status by its number, and Nomad by its name.
pub fn members(list: &Value) -> BTreeMap<String, Listing> {
    let member = |member: &Value| {
        let mut statuses = (1..).zip([Status::Alive, Status::Leaving, Status::Left, Status::Failed]);
        let (_, status) =
            statuses.find(|(number, status)| member["Status"] == *number || member["Status"] == status.to_string())?;
        let tags = &member["Tags"];
        let listing = Listing {
            ip: ip_of(&member["Addr"])?,
            id: tags["id"].as_str().and_then(NodeId::parse),
            status,
            is_server: tags["role"] != "node",
        };
        let name = text(&member["Name"]);
        let plain = name.strip_suffix(&format!(".{}", text(&tags["region"]))).unwrap_or(&name);
        Some((plain.to_owned(), listing))
    };
    items(list).filter_map(member).collect()
}

/// The answer to `operator/raft/configuration`.
pub fn servers(configuration: &Value, port: Port) -> Vec<Server> {
    let server = |server: &Value| {
        let id = ServerId::Node(NodeId::parse(server["ID"].as_str()?)?);
        Some(Server { is_voter: server["Voter"] == true, ..Server::voter(id, ip_of(&server["Address"])?.port(port)) })
    };
    items(&configuration["Servers"]).filter_map(server).collect()
}

/// Whether Consul's or Nomad's autopilot finds every server healthy.
pub fn is_healthy(api: &Api) -> bool {
    api.read::<Value>("operator/autopilot/health").is_some_and(|health| health["Healthy"] == true)
}

pub fn remove_peer(id: ServerId) -> Request {
    Request { method: Method::DELETE, ..Request::get(format!("operator/raft/peer?id={id}")) }
}

pub fn restore(path: &str, archive: &Archive) -> Request {
    Request { body: archive.open::<Vec<u8>>().clone(), ..Request::put(path, "") }
}

/// The section `autopilot` of a config file.
pub fn autopilot_section(config: &autopilot::Config) -> Value {
    json!({
        "cleanup_dead_servers": config.cleanup_dead_servers,
        "last_contact_threshold": go_duration(config.last_contact_threshold),
        "max_trailing_logs": config.max_trailing_logs,
        "min_quorum": config.min_quorum,
        "server_stabilization_time": go_duration(config.server_stabilization_time),
    })
}

/// Consul's and Nomad's APIs spell the keys of that section as `MinQuorum`.
pub fn set_autopilot(config: &autopilot::Config) -> Request {
    let section = autopilot_section(config);
    let entries = section.as_object().into_iter().flatten().map(|(key, value)| (api_key(key), value.clone()));
    Request::put(AUTOPILOT, Value::Object(entries.collect()))
}

fn api_key(key: &str) -> String {
    key.split('_').flat_map(|word| [word[..1].to_uppercase(), word[1..].to_owned()]).collect()
}

/// Reads autopilot's settings, in either spelling.
pub fn read_autopilot(settings: &Value) -> Option<autopilot::Config> {
    let get = |key: &str| settings.get(key).or_else(|| settings.get(api_key(key)));
    let duration = |key| parse_time(get(key)?.as_str()?).ok();
    let count = |key| get(key).and_then(Value::as_u64).unwrap_or(0) as u32;
    let usual_threshold = autopilot::Config::DEFAULT.dead_server_last_contact_threshold;
    Some(autopilot::Config {
        cleanup_dead_servers: get("cleanup_dead_servers")?.as_bool()?,
        last_contact_threshold: duration("last_contact_threshold")?,
        max_trailing_logs: count("max_trailing_logs"),
        min_quorum: count("min_quorum"),
        server_stabilization_time: duration("server_stabilization_time")?,
        dead_server_last_contact_threshold: duration("dead_server_last_contact_threshold").unwrap_or(usual_threshold),
    })
}

/// What a response says, if a value that was read is its whole body.
pub fn plain_answer<T>(operation: &Operation<T>, response: Response) -> Answer {
    match (response.status, operation) {
        (StatusCode::NOT_FOUND, Operation::Get(_)) => Ok(Output::Nothing),
        (status, Operation::SaveSnapshot) if status.is_success() => {
            Ok(Output::Archive(Archive(Rc::new(response.body))))
        }
        (status, _) if status.is_success() => Ok(Output::Text(response.text().into())),
        (status, _) => {
            let text = response.text();
            let is_broken_connection =
                status.is_server_error() && BROKEN_CONNECTION.iter().any(|sign| text.contains(sign));
            Err(Refusal { is_broken_connection, ..Refusal::new(Some(status.as_u16()), text.trim()) })
        }
    }
}
