//! A model of clickhouse-operator, the Kubernetes under it and the ClickHouse servers that it runs.
//!
//! `kube`, `operator` and `server` follow the real programs and know nothing of scenarios. Their races are over
//! seconds and minutes, so a call from one to another takes no time: it succeeds or fails by the state of the network
//! and of the callee at that instant. `input` and `sql` read users' files, and `system` is the side that scenarios see.

mod branch;
mod facts;
mod input;
mod kube;
mod operator;
mod server;
mod site;
mod sql;
mod system;

pub use system::ClickHouse;
