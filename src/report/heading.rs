//! What stands once above the verdicts of one file: what was simulated, and what that takes as given.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::case::{ScenarioFacts, VariantFacts};

#[derive(Serialize)]
pub struct Heading {
    pub name: String,
    pub path: String,
    /// What the first variant simulates, what the models rest on, and the public report.
    pub provenance: String,
    pub remarks: Vec<Remark>,
}

#[derive(Serialize)]
pub struct Remark {
    /// `assumes`, `ignores` or `note`.
    pub label: &'static str,
    pub text: String,
}

impl Heading {
    /// `variants` are in the order of the file, and not empty.
    pub fn of(scenario: &ScenarioFacts, variants: &[&VariantFacts]) -> Self {
        let first = variants[0];
        let mut provenance = vec![first.provenance()];
        let mut told = IndexSet::from([&first.evidence]);
        provenance.extend(variants.iter().filter(|variant| told.insert(&variant.evidence)).map(|it| it.provenance()));
        provenance.extend(scenario.source.iter().map(|source| format!("Report: {source}")));
        let ignored =
            |variant: &VariantFacts| Vec::from_iter((!variant.ignored.is_empty()).then(|| variant.ignored.join(", ")));
        let remarks = [
            remarks("assumes", variants, |variant| variant.assumes.clone()),
            remarks("ignores", variants, ignored),
            remarks("note", variants, |variant| variant.notes.clone()),
        ];
        Self {
            name: scenario.name.clone(),
            path: scenario.path.clone(),
            provenance: provenance.join(". "),
            remarks: remarks.into_iter().flatten().collect(),
        }
    }
}

/// Each distinct text once, with the variants that have it unless all do.
fn remarks(
    label: &'static str,
    variants: &[&VariantFacts],
    texts: impl Fn(&VariantFacts) -> Vec<String>,
) -> Vec<Remark> {
    let mut holders = IndexMap::<String, IndexSet<&str>>::new();
    for variant in variants {
        texts(variant).into_iter().for_each(|text| _ = holders.entry(text).or_default().insert(&variant.name));
    }
    let remark = |(text, names): (String, IndexSet<&str>)| match names.len() == variants.len() {
        true => Remark { label, text },
        false => Remark { label, text: format!("{} (in {})", text.trim_end(), Vec::from_iter(names).join(", ")) },
    };
    holders.into_iter().map(remark).collect()
}
