//! An agent's HTTP API, and the parts of its answers that are read.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use churnsim_engine::{HostId, Ip};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Method, StatusCode};

use churnsim_hashicorp::serf::Status;

/// The APIs listen here, where no fault applies, as if each were called on its own host.
pub const CONTROL_NETWORK: &str = "127.255.0.0/16";

pub fn control_address(host: HostId) -> Ipv4Addr {
    Ipv4Addr::from_bits(Ipv4Addr::new(127, 255, 0, 1).to_bits() + host.index() as u32)
}

/// A text as one part of a path or query.
pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    /// What follows `/v1/`.
    pub path: String,
    pub body: String,
}

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        Self { method: Method::GET, path: path.into(), body: String::new() }
    }

    pub fn put(path: impl Into<String>, body: impl ToString) -> Self {
        Self { method: Method::PUT, path: path.into(), body: body.to_string() }
    }
}

pub struct Response {
    pub status: StatusCode,
    pub body: String,
}

impl Response {
    /// Whether the agent met a pooled connection that had died or an earlier dial that failed, which a second try would not.
    pub fn is_broken_connection(&self) -> bool {
        let signs = ["EOF", "stream closed", "session shutdown", "connection reset", "broken pipe", "lead thread"];
        self.status.is_server_error() && signs.iter().any(|sign| self.body.contains(sign))
    }
}

pub struct Api {
    client: ureq::Agent,
    address: Ipv4Addr,
}

impl Api {
    pub fn of(host: HostId, timeout: Option<Duration>) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        // A global time-out would cost a thread for each request's name lookup.
        let config = config.timeout_connect(timeout).timeout_recv_response(timeout).timeout_recv_body(timeout);
        Self { client: config.build().into(), address: control_address(host) }
    }

    pub fn send(&self, request: &Request) -> Result<Response, ureq::Error> {
        let url = format!("http://{}:8500/v1/{}", self.address, request.path);
        let head = ureq::http::Request::builder().method(request.method.clone()).uri(url);
        let mut response = match request.method {
            Method::PUT => self.client.run(head.body(request.body.as_str())?),
            _ => self.client.run(head.body(())?),
        }?;
        Ok(Response { status: response.status(), body: response.body_mut().read_to_string()? })
    }

    pub fn read<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        serde_json::from_str(&self.send(&Request::get(path)).ok()?.body).ok()
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Member {
    pub name: String,
    addr: Ipv4Addr,
    status: u8,
    tags: MemberTags,
}

#[derive(Clone, PartialEq, Deserialize)]
struct MemberTags {
    #[serde(default)]
    id: String,
    #[serde(default)]
    role: String,
}

impl Member {
    pub fn is_server(&self) -> bool {
        self.tags.role == "consul"
    }

    pub fn is_at(&self, ip: Ip) -> bool {
        self.addr.to_string() == ip.to_string()
    }

    pub fn id(&self) -> &str {
        &self.tags.id
    }

    pub fn status(&self) -> Option<Status> {
        [Status::Alive, Status::Leaving, Status::Left, Status::Failed]
            .get(usize::from(self.status).checked_sub(1)?)
            .copied()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RaftConfiguration {
    pub servers: Option<Vec<Seat>>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Seat {
    #[serde(rename = "ID")]
    pub id: String,
    pub address: SocketAddrV4,
    pub voter: bool,
}

/// The address of a socket, as the ledger has them.
pub fn ip_of(address: SocketAddrV4) -> Ip {
    address.ip().to_string().parse().expect("both are IPv4 addresses")
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct CatalogNode {
    pub node: String,
    pub address: String,
    pub services: Option<Vec<Service>>,
    checks: Option<Vec<Check>>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Service {
    #[serde(rename = "ID")]
    pub id: String,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Check {
    status: String,
}

/// The services that an agent holds, by their IDs.
pub type LocalServices = BTreeMap<String, serde::de::IgnoredAny>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AutopilotHealth {
    pub healthy: bool,
}
