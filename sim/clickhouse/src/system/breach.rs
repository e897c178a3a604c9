//! The ways in which an installation breaks its invariants.

use crate::server::Exception;
use crate::sql::ObjectName;

/// Hosts are named by their handles.
#[derive(derive_more::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Breach<'a> {
    #[display("{host} will not load {name} until it restarts: {error}")]
    LoadJobFailed { host: &'a str, name: &'a ObjectName, error: Exception },
    #[display("{host} cannot {verb} {name}: {error}")]
    ObjectFailed { host: &'a str, verb: &'a str, name: &'a ObjectName, error: &'a Exception },
    #[display("{host} lacks {name}, which {other} has")]
    ObjectMissing { host: &'a str, name: &'a ObjectName, other: &'a str },
    /// With what each replica is doing.
    #[display("no replica of a shard serves: {_0}")]
    ShardUnserved(String),
    #[display("the client Service has no ready endpoint")]
    NoEndpoint,
    #[display("{host} is behind the client Service, and answers: {error}")]
    EndpointFails { host: &'a str, error: Exception },
    #[display("a query on {host} fails: {error}")]
    QueryFails { host: String, error: Exception },
    #[display("rows of {table} went with the volume of {host}, the only one that held them")]
    RowsLost { host: &'a str, table: &'a str },
    #[display("Keeper still has {host} as a replica of {count} of its tables")]
    Orphan { host: &'a str, count: usize },
}

impl churnsim_scenario::Breach for Breach<'_> {
    fn kind(&self) -> String {
        let kind: &str = self.into();
        match self {
            Self::LoadJobFailed { error, .. }
            | Self::EndpointFails { error, .. }
            | Self::QueryFails { error, .. }
            | &Self::ObjectFailed { error, .. } => format!("{kind}_{}", error.code as u32),
            _ => kind.to_owned(),
        }
    }
}
