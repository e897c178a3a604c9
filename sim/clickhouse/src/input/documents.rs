//! Finds the installation among the documents of a file.

use churnsim_engine::Digest;
use churnsim_scenario::{Node, Result, Source};

use super::list;

const KIND: &str = "ClickHouseInstallation";
pub const KEEPER_KIND: &str = "ClickHouseKeeperInstallation";
const FREE_FORM: [&str; 5] = ["settings", "profiles", "annotations", "command", "args"];

/// What a file has that bears on a run.
pub struct Loaded {
    pub manifest: Node,
    /// A hash of the documents that define a Keeper or a ZooKeeper, if there are any.
    pub ensemble: Option<Digest>,
}

/// The documents of the file that a value names, or else the value itself. Errors in a file quote no line of it.
pub(super) fn documents(node: &Node) -> Result<Vec<Node>> {
    if node.as_text().is_none() {
        return Ok(vec![node.clone()]);
    }
    Source::read(&node.path()?).and_then(|source| source.documents()).map_err(|error| error.or_at(&node.span))
}

/// Keeps from all output the values under a manifest's free-form keys, of which the model needs only a hash.
pub fn withhold_free_text(node: &Node) {
    node.list().unwrap_or_default().iter().for_each(withhold_free_text);
    for (key, value) in node.entries().unwrap_or_default() {
        if FREE_FORM.contains(&key.key()) { value.withhold() } else { withhold_free_text(value) }
    }
}

/// A manifest's `metadata.name`.
pub fn name_of(manifest: &Node) -> &str {
    manifest.at("metadata.name").map_or("chi", Node::key)
}

/// Reads a file of one or more documents, or an inline one. A bare `spec` will do. Of several installations, the
/// one of that name is taken.
pub fn load_manifest(node: &Node, name: Option<&Node>) -> Result<Loaded> {
    let top = documents(node)?;
    let all: Vec<&Node> =
        top.iter().flat_map(|document| list(document, "items").unwrap_or_default()).chain(&top).collect();
    let is_installation =
        |document: &&Node| document.get("kind").map_or(document.get("spec").is_some(), |kind| kind.key() == KIND);
    let installations: Vec<&Node> = all.iter().copied().filter(is_installation).collect();
    let names = || installations.iter().map(|manifest| name_of(manifest));
    let named: Vec<&Node> =
        installations.iter().copied().filter(|it| name.is_none_or(|name| name.key().trim() == name_of(it))).collect();
    let manifest = match (&named[..], name) {
        ([only], _) => (*only).clone(),
        ([], Some(name)) if !installations.is_empty() => return Err(name.unknown("installation", names())),
        ([], _) => {
            let error = node.error(format!("there is no {KIND} here"));
            return Err(error.help(format!("a manifest has `kind: {KIND}` and a `spec`")));
        }
        ([_, second, ..], Some(_)) => return Err(second.error(format!("a second {KIND} of the same name"))),
        ([first, second, ..], None) => {
            let error = second.error(format!("a second {KIND}; a scenario runs one"));
            return Err(
                error.help(format!("choose it in the `clickhouse` block, as with `installation: {}`", name_of(first)))
            );
        }
    };
    withhold_free_text(&manifest);
    let is_ensemble = |document: &&Node| match document.get("kind").map_or("", Node::key) {
        "StatefulSet" => name_of(document).contains("keeper"),
        kind => kind == KEEPER_KIND,
    };
    let specs = all.into_iter().filter(is_ensemble).filter_map(|document| document.get("spec")).map(Node::digest);
    Ok(Loaded { manifest, ensemble: specs.reduce(|all, spec| all.with(spec.value())) })
}
