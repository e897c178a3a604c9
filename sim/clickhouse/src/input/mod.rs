//! Users' own files: the installation, the operator's config and the schema. Passwords in them are only ever hashed.

mod crd;
mod documents;
mod layout;
mod manifest;
mod operator_config;
mod probes;
mod schema;
mod server_settings;
pub mod settings;
mod templates;

use churnsim_scenario::{Caveat, Node, Result};

pub use self::documents::{KEEPER_KIND, load_manifest, name_of, withhold_free_text};
pub use self::manifest::{ClusterSpec, HostSpec, ShardPolicy, ShardSpec, Spec};
pub use self::operator_config::{OnFailure, OperatorConfig, Recreation, Tuning};
pub use self::schema::{Placed, check_macros, read_files, read_schema, read_statements, refuse_statement};
pub use self::templates::ClaimSpec;
use crate::config::Version;

/// What the user must hear of an input.
#[derive(Default)]
pub struct Remarks {
    pub notes: indexmap::IndexSet<String>,
    pub caveats: Vec<Caveat>,
}

impl Remarks {
    fn note(&mut self, note: String) {
        self.notes.insert(note);
    }
}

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

/// A flag as the operator reads it.
fn flag(node: &Node) -> Result<bool> {
    match node.key().trim().to_ascii_lowercase().as_str() {
        "1" | "enable" | "enabled" => Ok(true),
        "0" | "disable" | "disabled" | "" if node.as_text().is_some() => Ok(false),
        _ => node.flag(),
    }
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
