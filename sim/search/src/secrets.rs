//! Keeps a scenario's secrets out of what is made from it.

use churnsim_scenario::{Error, Node, Variant};
use indexmap::IndexSet;

use super::tree::{map_scalars, scalar};
use super::{Bench, Symptom};

/// The variant's tree with a stand-in for each secret. Equal secrets stay equal, and different ones different.
/// It is refused if the seed then runs otherwise.
pub fn without_secrets(bench: &Bench, variant: &Variant, seed: u64) -> Result<Node, Error> {
    // Rebuilding marks the values that an overlay has put under a secret key.
    let marked = map_scalars(&variant.tree, &mut |value| Some(value.clone())).unwrap_or_else(|| variant.tree.clone());
    let mut secrets = IndexSet::new();
    let mut stand_in = |value: &Node| {
        if !value.is_secret() || value.is_path() || ["", "true", "false"].contains(&value.key()) {
            return Some(value.clone());
        }
        let number = secrets.insert_full(value.key().to_owned()).0 + 1;
        // Cloud discovery must still be told from a host name.
        let kind = if value.key().contains("provider=") { "provider=" } else { "" };
        Some(scalar(format!("{kind}REDACTED{number}")))
    };
    let tree = map_scalars(&marked, &mut stand_in).unwrap_or(marked);
    let verdict = |variant: &Variant| {
        let run = variant.run(seed, &bench.options);
        (run.outcome(), run.violations.iter().map(Symptom::of).collect::<Vec<_>>())
    };
    let is_same = |plain: Variant| verdict(&plain) == verdict(variant);
    if secrets.is_empty() || bench.systems.variant(Variant::BASE, &tree).is_ok_and(is_same) {
        return Ok(tree);
    }
    Err(Error::new("the scenario depends on a value that may be a secret, which the output must not hold")
        .help("move that config, manifest or schema to a file of its own, and give its path"))
}
