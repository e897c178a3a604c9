//! The names under which facts write and read an agent's state, so that `--why` can follow a cause across layers.

pub const BACKLOG: &str = "backlog";
pub const BOOTSTRAP: &str = "bootstrap";
pub const CATALOG: &str = "catalog";
pub const LEADER: &str = "leader";
pub const LOOKUP: &str = "lookup";
pub const MEMBER: &str = "member";
pub const PEERS: &str = "peers";
pub const PROCESS: &str = "process";
pub const REMOVAL: &str = "removal";
pub const SERVERS: &str = "servers";

/// The name of the part of some state that is about one member or address.
pub fn entry(state: &str, about: impl std::fmt::Display) -> String {
    format!("{state} {about}")
}
