//! A ClickHouse server: what it loads, what it answers, and what it does in the background.
//!
//! `fleet` holds every server, and `instance` is the only way to one. It gives a server its own memory and volume, and
//! of the others only the answers to its requests.

mod admin;
mod alter;
mod ddl;
mod dictionaries;
mod distributed;
mod fleet;
mod instance;
mod lifecycle;
mod loader;
mod memory;
mod query;
mod queue;
mod replicated_database;
mod replication;
mod statements;
mod storage;
mod volume;

pub use self::admin::Dump;
pub use self::fleet::{DataSize, Fleet, Look};
pub use self::instance::{Instance, Twins, View};
pub use self::lifecycle::CONFIG_POLL;
pub use self::memory::Server;
pub use self::storage::Loss;
pub use self::volume::{Table, Volume, definition};
