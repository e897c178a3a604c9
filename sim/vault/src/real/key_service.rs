//! The key service of an auto seal: one more Vault, in memory, with a transit key. No fault reaches it.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use churnsim_real::http::{Api, Request};
use serde_json::{Value, json};

use crate::node::API_PORT;

/// In the network of the APIs, and beyond the address of any host.
const ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 255, 255, 1);
const TOKEN: &str = "churnsim-keys";
const TRIES: u32 = 100;

/// Dropping it kills it.
pub struct KeyService(Child);

impl KeyService {
    pub fn start(mut command: Command, home: &Path) -> Result<Self, String> {
        command.args(["server", "-dev", "-dev-no-store-token"]);
        command.arg(format!("-dev-root-token-id={TOKEN}")).arg(format!("-dev-listen-address={ADDRESS}:{}", API_PORT.0));
        command.env("HOME", home).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let service = Self(command.spawn().map_err(|error| format!("cannot start the key service: {error}"))?);
        let api = Api::at(ADDRESS, API_PORT, Some(Duration::from_secs(2)));
        for request in
            [Request::put("sys/mounts/transit", json!({ "type": "transit" })), Request::put("transit/keys/seal", "{}")]
        {
            let request = request.with_token(TOKEN);
            let works = |_| {
                std::thread::sleep(Duration::from_millis(100));
                api.send(&request).is_ok_and(|response| response.status.is_success())
            };
            (0..TRIES).any(works).then_some(()).ok_or("the key service does not answer")?;
        }
        Ok(service)
    }
}

impl Drop for KeyService {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// The `seal` stanza of a node that uses it.
pub fn stanza() -> Value {
    let address = format!("http://{ADDRESS}:{}", API_PORT.0);
    json!([{ "transit": { "address": address, "token": TOKEN, "key_name": "seal", "mount_path": "transit/", "disable_renewal": "true" } }])
}
