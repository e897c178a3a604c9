//! An agent's HTTP API.

use std::net::Ipv4Addr;
use std::time::Duration;

use churnsim_engine::{HostId, Port};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
pub use ureq::http::{Method, StatusCode};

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
    pub bearer_token: Option<String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        Self { method: Method::GET, path: path.into(), bearer_token: None, body: Vec::new() }
    }

    pub fn put(path: impl Into<String>, body: impl ToString) -> Self {
        Self { method: Method::PUT, body: body.to_string().into(), ..Self::get(path) }
    }

    #[must_use]
    pub fn with_token(self, token: &str) -> Self {
        Self { bearer_token: Some(token.to_owned()), ..self }
    }
}

pub struct Response {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Response {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok()
    }
}

pub struct Api {
    client: ureq::Agent,
    base: String,
}

impl Api {
    pub fn of(host: HostId, port: Port, timeout: Option<Duration>) -> Self {
        Self::at(control_address(host), port, timeout)
    }

    pub fn at(address: Ipv4Addr, port: Port, timeout: Option<Duration>) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        // A global time-out would cost a thread for each request's name lookup.
        let config = config.timeout_connect(timeout).timeout_recv_response(timeout).timeout_recv_body(timeout);
        Self { client: config.build().into(), base: format!("http://{address}:{}/v1", port.0) }
    }

    pub fn send(&self, request: &Request) -> Result<Response, ureq::Error> {
        let url = format!("{}/{}", self.base, request.path);
        let mut head = ureq::http::Request::builder().method(request.method.clone()).uri(url);
        if let Some(token) = &request.bearer_token {
            head = head.header("Authorization", format!("Bearer {token}"));
        }
        let mut response = match request.method {
            Method::GET => self.client.run(head.body(())?),
            _ => self.client.run(head.body(&request.body[..])?),
        }?;
        Ok(Response { status: response.status(), body: response.body_mut().read_to_vec()? })
    }

    pub fn read<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        self.send(&Request::get(path)).ok()?.json()
    }
}
