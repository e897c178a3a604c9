//! The names of the state that facts write and read, for `--why`.

use churnsim_engine::{HostId, Key};

use crate::sql::ObjectName;

/// Shared: the operator's present pass, the status that it has last reported, and the common ConfigMap.
pub const PASS: &str = "pass";
pub const STATUS: &str = "status";
pub const COMMON: &str = "common";
/// Kept on a host.
pub const DROP: &str = "drop";
pub const SET: &str = "set";
pub const POD: &str = "pod";
pub const MOUNT: &str = "mount";
pub const CACHE: &str = "cache";
pub const SCHEMA: &str = "schema";
pub const SERVICE: &str = "service";
/// In a server's memory.
pub const CONFIG: &str = "config";

pub fn job(host: HostId, name: &ObjectName) -> Key {
    Key::of(host, format!("job {name}"))
}
