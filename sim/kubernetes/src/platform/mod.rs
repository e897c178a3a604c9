//! The cluster as scenarios see it: its block, its words, and the hosts that stand for its pods and nodes.

mod block;
mod commands;
mod machines;
mod supervisor;
mod verbs;

pub use self::block::{BLOCK, ClusterSpec};
pub use self::commands::kubectl;
pub use self::machines::Places;
pub use self::supervisor::Run;
pub use self::verbs::Words;

/// What the model of the cluster rests on.
pub const EVIDENCE: &str = "controllers checked on 1.34, kubelet from source";

/// `n1`, for 0.
pub fn node_handle(index: usize) -> String {
    format!("n{}", index + 1)
}

/// The real commands for the verbs on pods and nodes, as YAML.
pub const COMMANDS: &str = include_str!("commands.yaml");
