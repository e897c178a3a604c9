//! A model of clickhouse-operator, and of the ClickHouse servers and the Keeper that it runs on Kubernetes.
//!
//! `operator`, `server` and `keeper` follow the real programs, and each has only its own state. Their races are over
//! seconds and minutes, so a request from one to another takes no time: it succeeds or fails by the state of the
//! network and of the callee at that instant. `input` and `sql` read users' files, and `system` is the side that
//! scenarios see.

mod branch;
mod config;
mod exception;
mod facts;
mod input;
mod keeper;
mod operator;
mod program;
mod server;
mod sql;
mod system;

pub use system::ClickHouse;
