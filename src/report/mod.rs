//! Everything that churnsim writes: for terminals, for programs, and into the report directory.

pub mod against;
mod case;
pub mod comparison;
pub mod cost;
pub mod diagnoses;
mod directory;
pub mod findings;
pub mod github;
mod heading;
pub mod html;
mod insight;
pub mod json;
mod junit;
pub mod proposals;
pub mod reference;
mod replay_command;
mod rows;
pub mod schema;
mod shard;
pub mod state;
pub mod story;
mod style;
mod summary;
mod sweep;
mod tables;
pub mod terminal;
mod verdict;

pub use case::{Case, Fingerprint};
pub use directory::{Directory, is_replaceable};
pub use replay_command::ReplayCommand;
pub use rows::{Key, Rows};
pub use shard::Shard;
pub use summary::Summary;
pub use sweep::{Report, Sweep};
pub use tables::{FILES as TABLE_FILES, StoredTables, Tables};
