//! The ways in which an installation breaks its invariants.

use crate::exception::Exception;
use crate::server::Loss;
use crate::sql::{Name, ObjectName};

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
    #[display("{host} lacks the database {name}, which {other} has")]
    DatabaseMissing { host: &'a str, name: &'a Name, other: &'a str },
    #[display("{table} on {host} lacks {column} as {other} has it")]
    ColumnDiffers { host: &'a str, table: &'a ObjectName, column: &'a Name, other: &'a str },
    #[display("{host} and {other} define {name} with different engines or sources")]
    DefinitionDiffers { host: &'a str, name: &'a ObjectName, other: &'a str },
    #[display(
        "{host} and {other} are of different shards, and replicas of one {table}, so a Distributed table counts its rows twice"
    )]
    ShardsShareTable { host: String, other: String, table: ObjectName },
    #[display(
        "{table} will not work on {host} after its next restart, as the macros no longer give its place in Keeper"
    )]
    MacrosMoved { host: String, table: ObjectName },
    #[display("{host} still has its old claim {claim}, as Kubernetes neither shrinks a claim nor changes its class")]
    ClaimUnchanged { host: &'a str, claim: &'a Name },
    #[display("{host} lacks rows of {table} that {other} has")]
    RowsMissing { host: &'a str, table: &'a ObjectName, other: &'a str },
    #[display("{host} has acknowledged inserts into {table}, and has not sent them on")]
    RowsQueued { host: &'a str, table: &'a ObjectName },
    #[display("{host} takes no DDL: {error}")]
    DatabaseReadOnly { host: &'a str, error: Exception },
    #[display("the last spec has not been carried out: {_0}")]
    SpecNotApplied(Obstacle),
    #[display("{host} is in the spec, and has no StatefulSet")]
    SetMissing { host: &'a str },
    /// With what each replica is doing.
    #[display("no replica of a shard serves: {_0}")]
    ShardUnserved(String),
    #[display("the client Service has no ready endpoint")]
    NoEndpoint,
    #[display("{host} is behind the client Service, and answers: {error}")]
    EndpointFails { host: &'a str, error: Exception },
    #[display("a query on {host} fails: {error}")]
    QueryFails { host: String, error: Exception },
    #[display("rows of {} {} of {host}, the only host that held them", loss.table, loss.cause)]
    RowsLost { host: &'a str, loss: &'a Loss },
    #[display("Keeper still has {host} as a replica of {count} tables or databases")]
    Orphan { host: &'a str, count: usize },
}

/// Why the operator does not carry a spec out.
#[derive(Clone, Copy, derive_more::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Obstacle {
    #[display("the operator is not running")]
    OperatorDown,
    #[display("the installation is suspended")]
    Suspended,
    #[display("its pass was aborted, and no other will start")]
    Aborted,
    #[display("a pass was cut short, and the operator finds no work")]
    Abandoned,
}

impl churnsim_scenario::Breach for Breach<'_> {
    fn kind(&self) -> String {
        let kind: &str = self.into();
        match self {
            Self::LoadJobFailed { error, .. }
            | Self::EndpointFails { error, .. }
            | Self::QueryFails { error, .. }
            | &Self::ObjectFailed { error, .. } => format!("{kind}_{}", error.code as u32),
            Self::SpecNotApplied(obstacle) => format!("{kind}_{}", <&str>::from(obstacle)),
            _ => kind.to_owned(),
        }
    }
}
