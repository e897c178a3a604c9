//! Users' own files: the installation, the operator's config and the schema. Passwords in them are only ever hashed.

mod layout;
mod manifest;
mod operator_config;
mod schema;
pub mod settings;
mod templates;

use std::fmt;

use churnsim_scenario::{Node, Result, Source};

pub use self::manifest::{
    ClusterSpec, HostConfig, HostSpec, ShardPolicy, ShardSpec, Spec, load_manifest, withhold_free_text,
};
pub use self::operator_config::{OnFailure, OperatorConfig, Tuning};
pub use self::schema::{read_schema, read_statements, refuse_statement};
pub use self::templates::PodTemplate;

/// A release of the operator or of ClickHouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Reads `0.27.1`, `25.8` or `24.8.14.10459.altinitystable`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers =
            text.trim().trim_start_matches(['v', 'V']).split(['.', '-']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    }

    /// The release in an image's tag.
    pub fn of_image(image: &str) -> Option<Self> {
        Self::parse(image.split('@').next()?.rsplit_once(':')?.1)
    }

    pub fn read(node: &Node) -> Result<Self> {
        Self::parse(node.key()).ok_or_else(|| node.expected("a version such as 0.27.1"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// A flag as the operator reads it.
fn flag(node: &Node) -> Result<bool> {
    match node.key().trim().to_ascii_lowercase().as_str() {
        "1" | "enable" | "enabled" => Ok(true),
        "0" | "disable" | "disabled" | "" if node.as_text().is_some() => Ok(false),
        _ => node.flag(),
    }
}

/// The documents of the file that a value names, or else the value itself. Errors in a file quote no line of it.
fn documents(node: &Node) -> Result<Vec<Node>> {
    if node.as_text().is_none() {
        return Ok(vec![node.clone()]);
    }
    Source::read(&node.path()?).and_then(|source| source.documents()).map_err(|error| error.or_at(&node.span))
}

/// The items of the list at a path. A missing one is empty.
fn list<'a>(node: &'a Node, path: &str) -> Result<&'a [Node]> {
    node.at(path).map_or(Ok(&[]), Node::list)
}

fn read_at<'a, T>(node: &'a Node, path: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
    node.at(path).map(read).transpose()
}

/// A number of seconds, up to a day.
fn seconds(node: &Node) -> Result<churnsim_engine::Duration> {
    node.count_in(0..=86_400).map(|count| churnsim_engine::Duration::secs(count.into()))
}
