//! The systems that a program knows, and the reading of scenario files for them.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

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
    /// The key and the block of the platform on which it can run.
    platform: Option<(&'static str, Block)>,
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
            platform: S::PLATFORM.map(|kind| (kind.key, kind.block)),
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

    /// The key and the block of each platform.
    pub fn platforms(&self) -> impl Iterator<Item = (&'static str, Block)> + Clone {
        Vec::from_iter(IndexMap::<_, _>::from_iter(self.0.iter().filter_map(|system| system.platform))).into_iter()
    }

    /// The key of the platform on which that system can run.
    pub fn platform_of(&self, system: &str) -> Option<&'static str> {
        Some(self.0.iter().find(|known| known.key == system)?.platform?.0)
    }

    /// The words that scenarios may use: the common ones, each system's, and each platform's.
    pub fn reference(&self) -> Vec<Section> {
        let mut sections = Vec::<Section>::new();
        for section in self.0.iter().flat_map(|system| (system.reference)()) {
            let is_new = sections.iter().all(|known| (known.system, known.topic) != (section.system, section.topic));
            sections.extend(is_new.then_some(section));
        }
        sections.sort_by_key(|section| self.platforms().any(|(key, _)| section.system == Some(key)));
        sections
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
        let platforms = self.platforms().map(|(key, _)| key);
        let known = self.keys().chain(platforms.clone()).chain(names(keys::SCENARIO));
        tree.unknown_keys(known)?.into_iter().for_each(|error| errors.push(error));
        for (key, value) in tree.entries()?.iter().filter(|(key, _)| platforms.clone().any(|it| it == key.key())) {
            let cannot_run = |system: &&str| tree.get(system).is_some() && self.platform_of(system) != Some(key.key());
            if let Some(system) = self.keys().find(cannot_run).filter(|_| !value.is_null()) {
                errors.push(key.error(format!("`{system}` takes no `{key}` block")));
            }
        }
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
