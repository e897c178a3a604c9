//! A scenario file: its variants, each planned for the system that it names.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::{
    Errors, Expect, Node, Options, Plan, Result, Run, RunError, Section, Setting, Source, System, Value, World,
};

const KEYS: [&str; 13] = [
    "name",
    "description",
    "source",
    "assumes",
    "network",
    "begin",
    "steps",
    "invariants",
    "aftermath",
    "expect",
    "seeds",
    "variants",
    "explore",
];

/// A plan, without the type of its system.
trait AnyPlan: std::any::Any + Send + Sync {
    fn run(&self, seed: u64, options: &Options) -> Run;
    fn summary(&self) -> String;
    fn expect(&self) -> &Expect;
    fn notes(&self) -> &[String];
    fn handles(&self) -> &[String];
    fn repertoire(&self) -> crate::Repertoire;
    fn branches(&self) -> &'static [&'static str];
}

impl<S: System> AnyPlan for Plan<S> {
    fn run(&self, seed: u64, options: &Options) -> Run {
        self.run_on(World::new(self, seed, options), seed, options)
    }

    fn summary(&self) -> String {
        self.system.summary()
    }

    fn expect(&self) -> &Expect {
        &self.expect
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }

    fn handles(&self) -> &[String] {
        &self.handles
    }

    fn repertoire(&self) -> crate::Repertoire {
        self.system.repertoire()
    }

    fn branches(&self) -> &'static [&'static str] {
        S::BRANCHES
    }
}

/// A system, without its type.
struct Registered {
    key: &'static str,
    plan: fn(&Node) -> std::result::Result<Box<dyn AnyPlan>, Errors>,
    reference: fn() -> Vec<Section>,
    is_foreign: fn(&Node) -> bool,
}

/// The systems that scenarios may name.
#[derive(Default)]
pub struct Systems(Vec<Registered>);

/// A scenario file, read and checked.
pub struct Scenario {
    /// The path as given.
    pub path: String,
    /// Its `name`, or the stem of the file.
    pub name: String,
    /// Its `description`.
    pub description: Option<String>,
    /// The public report behind it.
    pub source: Option<String>,
    /// `base`, and then the others as written.
    pub variants: Vec<Variant>,
}

/// One variant of a scenario, ready to run.
pub struct Variant {
    /// Its name.
    pub name: String,
    /// What it takes as given though nobody established it.
    pub assumes: Vec<String>,
    /// The seeds to sweep.
    pub seeds: Range<u64>,
    /// What it was read from: the file, with the overlay and the settings applied.
    pub tree: Node,
    plan: Box<dyn AnyPlan>,
}

impl Systems {
    /// Adds a system.
    #[must_use]
    pub fn with<S: System>(mut self) -> Self {
        let reference = crate::reference::sections::<S>;
        self.0.push(Registered {
            key: S::KEY,
            plan: |root| Ok(Box::new(Plan::<S>::read(root)?)),
            reference,
            is_foreign: S::is_foreign,
        });
        self
    }

    /// The key of each system.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.iter().map(|system| system.key)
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
            let is_foreign = self.0.iter().any(|system| document.get(system.key).is_some_and(system.is_foreign));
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
            let settled = settings.iter().try_for_each(|setting| setting.apply(tree)).map_err(Errors::from);
            match settled.and_then(|()| self.variant(name, tree)) {
                Ok(variant) => variants.push(variant),
                Err(more) => errors.append(more),
            }
        }
        let mut text = |key| errors.keep(trees[0].1.read(key, Node::text)).flatten().map(str::to_owned);
        let stem = || source.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (name, description, report) = (text("name").unwrap_or_else(stem), text("description"), text("source"));
        errors.or(Scenario { path: source.path().display().to_string(), name, description, source: report, variants })
    }

    /// Reads one variant from a tree that has no `variants`.
    pub fn variant(&self, name: &str, tree: &Node) -> std::result::Result<Variant, Errors> {
        let mut errors = Errors::default();

        tree.unknown_keys(self.keys().chain(KEYS))?.into_iter().for_each(|error| errors.push(error));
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
        errors.keep(
            tree.read("explore", |explore| explore.fields(["steps", "length", "keep_quorum", "moves"]).map(drop)),
        );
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

/// The tree of a variant.
fn lay_over(base: &Node, name: &Node, overlay: &Node) -> Result<Node> {
    if name.key() == Variant::BASE {
        return Err(name.error("the variant `base` is the file itself").help("choose another name"));
    }
    if let Some(nested) = overlay.get("variants") {
        return Err(nested.error("a variant cannot have variants"));
    }
    let mut tree = base.clone();
    if overlay.get("expect").is_some() {
        tree.remove("expect");
    }
    tree.merge(&Node::new(Value::Map(overlay.entries()?.to_vec()), overlay.span.clone()));
    // Switching off an invariant of the user's own leaves no definition to watch.
    let own = base.get("invariants").and_then(|own| own.entries().ok()).unwrap_or_default();
    for (key, _) in own.iter().filter(|(_, definition)| definition.get("holds").is_some()) {
        if let Some(invariants) = tree.get_mut("invariants")
            && invariants.get(key.key()).is_some_and(|setting| setting.flag().is_ok_and(|is_on| !is_on))
        {
            invariants.remove(key.key());
        }
    }
    Ok(tree)
}

impl Scenario {
    /// The variant of that name.
    pub fn variant(&self, name: &str) -> Result<&Variant> {
        self.variants.iter().find(|variant| variant.name == name).ok_or_else(|| {
            let names = self.variants.iter().map(|variant| variant.name.as_str());
            crate::Error::new(format!("{} has no variant `{name}`", self.path)).suggesting(name, names)
        })
    }
}

impl Variant {
    /// The name of the variant that is the file itself.
    pub const BASE: &str = "base";

    /// Runs one seed. A panic becomes the run's error.
    pub fn run(&self, seed: u64, options: &Options) -> Run {
        let run = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.plan.run(seed, options)));
        run.unwrap_or_else(|panic| Run { seed, error: Some(RunError::from_panic(&*panic)), ..Run::default() })
    }

    /// What is simulated, and what that was checked against.
    pub fn summary(&self) -> String {
        self.plan.summary()
    }

    /// The plan, if it is for the system `S`.
    pub fn plan<S: System>(&self) -> Option<&Plan<S>> {
        (&*self.plan as &dyn std::any::Any).downcast_ref()
    }

    /// What a sweep must show.
    pub fn expect(&self) -> &Expect {
        self.plan.expect()
    }

    /// What the user should know of the input, such as keys that are not modelled.
    pub fn notes(&self) -> &[String] {
        self.plan.notes()
    }

    /// What `explore` and `shrink` may do to its system.
    pub fn repertoire(&self) -> crate::Repertoire {
        self.plan.repertoire()
    }

    /// What happens in each notable branch of its system's model.
    pub fn branches(&self) -> &'static [&'static str] {
        self.plan.branches()
    }

    /// Every handle that a run can come to have.
    pub fn handles(&self) -> &[String] {
        self.plan.handles()
    }
}
