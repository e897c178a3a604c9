//! Users' own configuration, in a product's own keys: as a map in a scenario, or as HCL and JSON files.

pub mod files;
mod hcl;
mod layer;
pub mod values;

use churnsim_engine::{Ip, NodeId};
use churnsim_scenario::{Definition, Node, Result, SettingGroup, Settings};

pub use self::layer::{Layer, Scope};
use crate::autopilot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Server,
    Client,
}

impl Role {
    pub const BOTH: [Self; 2] = [Self::Server, Self::Client];

    /// What handles begin with.
    pub fn letter(self) -> char {
        if self == Self::Server { 's' } else { 'c' }
    }
}

/// What the config of every product has.
#[derive(Clone)]
pub struct NodeConfig {
    pub name: Option<String>,
    pub id: Option<NodeId>,
    /// Whether each host has an ID in its own copy of the config, where a wipe does not touch it.
    pub keeps_id: bool,
    pub address: Option<Ip>,
    /// Whether Raft knows it by its host's name, and not by an address.
    pub is_reached_by_name: bool,
    pub retry_join: Vec<String>,
    /// Whether the join list is churnsim's, as the user's keys have none.
    pub has_default_join: bool,
    pub autopilot: autopilot::Config,
}

impl NodeConfig {
    pub fn new(autopilot: autopilot::Config) -> Self {
        Self {
            name: None,
            id: None,
            keeps_id: false,
            address: None,
            is_reached_by_name: false,
            retry_join: Vec::new(),
            has_default_join: false,
            autopilot,
        }
    }

    /// For a config which shows that its node joins only as it is told to.
    pub fn drop_default_join(&mut self) {
        if std::mem::take(&mut self.has_default_join) {
            self.retry_join.clear();
        }
    }
}

pub type Setter<C> = fn(&mut C, &Node) -> Result<()>;

/// A key that the model reads.
pub struct ConfigKey<C> {
    /// With its sections, as in `autopilot.min_quorum`.
    pub path: &'static str,
    pub sort: Sort,
    pub set: Setter<C>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Plain,
    /// Its value reaches no output.
    Secret,
    /// It says who one agent is, so it means nothing in a file that a group shares.
    Personal,
    /// The same, unless it is a template or `0.0.0.0`, which leave the address to the host.
    Address,
    /// A node ID. In a file that a group shares, it stands for one of each host's own.
    Identity,
    /// From the files of one directory these add up. A later layer replaces them.
    JoinList,
}

/// What a product makes of a key that several files of one config have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// Each value is applied in turn, so lists add up.
    InTurn,
    Last,
    AnyTrue,
}

/// Makes a [`ConfigKey`]: `key!("retry_max", retry_max = Node::count)`, with a [`Sort`] after the path if it is not plain.
#[macro_export]
macro_rules! key {
    ($path:literal, $($rest:tt)*) => {
        $crate::key!($path Plain, $($rest)*)
    };
    ($path:literal $sort:ident, $($field:ident).+ = $read:expr) => {
        $crate::key!($path $sort, |config, node| {
            let read: fn(&churnsim_scenario::Node) -> churnsim_scenario::Result<_> = $read;
            config.$($field).+ = read(node)?;
            Ok(())
        })
    };
    ($path:literal $sort:ident, $set:expr) => {
        $crate::config::ConfigKey { path: $path, sort: $crate::config::Sort::$sort, set: $set }
    };
}

/// An agent's configuration, as far as it affects the model. The default is the product's own.
pub trait Config: Clone + Default + Send + Sync + 'static {
    /// The product's name.
    const PRODUCT: &str;
    const KEYS: &[ConfigKey<Self>];
    /// The paths whose keys are read one by one.
    const SECTIONS: &[&str];
    /// The keys that the model does not read.
    const UNREAD: &[SettingGroup];

    fn node(&self) -> &NodeConfig;

    fn node_mut(&mut self) -> &mut NodeConfig;

    fn merge(_path: &str) -> Merge {
        Merge::InTurn
    }

    /// Notes the parts of a modelled key's value that the model does not read.
    fn note_unread_parts(_path: &str, _value: &Node, _unread: &mut Settings) -> Result<()> {
        Ok(())
    }

    /// The reference's rows.
    fn reference() -> Vec<Definition> {
        let keys: Vec<String> = Self::KEYS.iter().map(|key| format!("`{}`", key.path)).collect();
        let modelled = Definition::plain("agent", "modelled", keys.join(", "));
        [modelled].into_iter().chain(Self::UNREAD.iter().map(SettingGroup::definition)).collect()
    }
}
