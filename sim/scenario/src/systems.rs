//! The systems that a program knows, and the reading of scenario files for them.

use std::path::Path;
use std::sync::Arc;

use crate::keys::{self, names};
use crate::overlay::{adjusting, lay_over};
use crate::scenario::AnyPlan;
use crate::{Block, Errors, Node, Plan, Scenario, Section, Setting, Source, System, Variant};

/// A system, without its type.
struct Registered {
    key: &'static str,
    plan: fn(&Node) -> std::result::Result<Box<dyn AnyPlan>, Errors>,
    reference: fn() -> Vec<Section>,
    block: Block,
}

/// The systems that scenarios may name.
#[derive(Default)]
pub struct Systems(Vec<Registered>);

impl Systems {
    /// Adds a system.
    #[must_use]
    pub fn with<S: System>(mut self) -> Self {
        let reference = crate::reference::sections::<S>;
        self.0.push(Registered {
            key: S::KEY,
            plan: |root| Ok(Box::new(Plan::<S>::read(root)?)),
            reference,
            block: S::BLOCK,
        });
        self
    }

    /// The key of each system.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.iter().map(|system| system.key)
    }

    /// The key and the block of each system.
    pub fn blocks(&self) -> impl Iterator<Item = (&'static str, Block)> + Clone {
        self.0.iter().map(|system| (system.key, system.block))
    }

    /// The words that scenarios may use: the common ones, and then each system's.
    pub fn reference(&self) -> Vec<Section> {
        let own = |(index, system): (usize, &Registered)| {
            (system.reference)().into_iter().filter(move |section| index == 0 || section.system.is_some())
        };
        self.0.iter().enumerate().flat_map(own).collect()
    }

    /// Whether a YAML text that lies beside scenarios is one too, and not, say, a manifest. In doubt it is, so that a
    /// scenario with a slip in it gets an error and is not passed over.
    pub fn is_scenario(&self, source: &Arc<Source>) -> bool {
        let marks = || self.keys().chain(["steps", "invariants", "expect", "variants"]);
        let Ok(documents) = source.documents() else {
            return source
                .text()
                .lines()
                .any(|line| marks().any(|mark| line.trim_start_matches(['{', ' ']).starts_with(mark)));
        };
        documents.iter().any(|document| {
            let keys = || document.entries().unwrap_or_default().iter().map(|(key, _)| key.key());
            let is_foreign = self.0.iter().any(|system| document.get(system.key).is_some_and(system.block.is_foreign));
            document.get("apiVersion").is_none()
                && (!is_foreign || document.get("steps").is_some())
                && keys().any(|key| crate::suggest(key, marks()).is_some())
        })
    }

    /// Reads a scenario file. The settings apply to every variant, after its overlay.
    pub fn load(&self, path: &Path, settings: &[Setting]) -> std::result::Result<Scenario, Errors> {
        self.parse(&Source::read(path)?, settings)
    }

    /// Reads a scenario from a text.
    pub fn parse(&self, source: &Arc<Source>, settings: &[Setting]) -> std::result::Result<Scenario, Errors> {
        let mut base = source.document()?;
        base.entries().map_err(|_| base.expected("a scenario: a map with keys such as `steps`"))?;
        let (about_variants, settings): (Vec<_>, Vec<_>) =
            settings.iter().partition(|setting| setting.is_under("variants"));
        about_variants.iter().try_for_each(|setting| setting.apply(&mut base))?;
        let overlays = base.remove("variants");
        let mut errors = Errors::default();
        let mut trees = vec![(Variant::BASE, base.clone())];
        for (name, overlay) in overlays.as_ref().map_or(Ok(&[][..]), Node::entries)? {
            trees.extend(errors.keep(lay_over(&base, name, overlay)).map(|tree| (name.key(), tree)));
        }
        let mut variants = Vec::new();
        for (name, tree) in &mut trees {
            let settled = settings.iter().try_for_each(|setting| adjusting(tree, |tree| setting.apply(tree)));
            match settled.map_err(Errors::from).and_then(|()| self.variant(name, tree)) {
                Ok(variant) => variants.push(variant),
                Err(more) if *name == Variant::BASE => errors.append(more),
                Err(more) => errors.append_of_variant(more, name),
            }
        }
        let mut text = |key| errors.keep(trees[0].1.read(key, Node::text)).flatten().map(str::to_owned);
        let stem = || source.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = text("name").unwrap_or_else(stem);
        let description = text("description");
        let report = text("source");
        errors.or(Scenario { path: source.path().display().to_string(), name, description, source: report, variants })
    }

    /// Reads one variant from a tree that has no `variants`.
    pub fn variant(&self, name: &str, tree: &Node) -> std::result::Result<Variant, Errors> {
        let mut errors = Errors::default();

        tree.unknown_keys(self.keys().chain(names(keys::SCENARIO)))?.into_iter().for_each(|error| errors.push(error));
        let named: Vec<_> = self.0.iter().filter_map(|system| Some((tree.get(system.key)?, system.plan))).collect();
        let choices =
            || format!("a scenario has exactly one of the keys {}", self.keys().collect::<Vec<_>>().join(", "));
        let plan = match named.as_slice() {
            [(_, planner)] => planner(tree),
            [] => Err(errors
                .clone()
                .or(())
                .err()
                .unwrap_or_else(|| tree.error("no system is named").help(choices()).into())),
            [_, (second, _), ..] => Err(second.error("a second system").help(choices()).into()),
        };
        let sentences = tree.get("assumes").map_or(&[][..], Node::one_or_many).iter();
        let assumes = errors.keep(sentences.map(|sentence| Ok(sentence.text()?.to_owned())).collect());
        let seeds = errors.keep(tree.read("seeds", Node::seeds)).flatten().unwrap_or(0..100);
        errors.keep(tree.read("explore", |explore| explore.fields(names(keys::EXPLORE)).map(drop)));
        match plan {
            Ok(plan) => errors.or(Variant {
                name: name.to_owned(),
                assumes: assumes.unwrap_or_default(),
                seeds,
                tree: tree.clone(),
                plan,
            }),
            Err(more) => {
                errors.append(more);
                Err(errors)
            }
        }
    }
}
