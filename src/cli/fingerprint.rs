//! A fingerprint of a variant and the files that it names, by which `merge` knows that shards ran the same input.

use churnsim_engine::Digest;
use churnsim_scenario::{Node, Source, Value, Variant};

use crate::report::Fingerprint;

/// Comments, layout and line endings of the scenario do not count.
pub fn of(variant: &Variant) -> Fingerprint {
    Fingerprint(with_files(variant.tree.digest(), &variant.tree).to_string())
}

fn with_files(digest: Digest, node: &Node) -> Digest {
    match &node.value {
        Value::Null => digest,
        Value::List(items) => items.iter().fold(digest, with_files),
        Value::Map(entries) => entries.iter().map(|(_, value)| value).fold(digest, with_files),
        Value::Scalar(_) if !node.is_path() => digest,
        Value::Scalar(_) => {
            let walk = |path| walkdir::WalkDir::new(path).max_depth(1).follow_links(true).sort_by_file_name();
            let files = node.path().into_iter().flat_map(walk).flatten().filter(|entry| entry.file_type().is_file());
            let sources = files.filter_map(|file| Source::read(file.path()).ok());
            sources.fold(digest, |digest, source| digest.with(Digest::of(&source.text().replace('\r', "")).value()))
        }
    }
}
