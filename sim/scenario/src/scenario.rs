//! A scenario file: its variants, each planned for the system that it names.

use std::ops::Range;

use crate::{Expect, Group, Harms, Membership, Node, Options, Plan, Result, Run, RunError, System, World};

/// A plan, without the type of its system.
pub(crate) trait AnyPlan: std::any::Any + Send + Sync {
    fn run(&self, seed: u64, options: &Options) -> Run;
    fn summary(&self) -> String;
    fn evidence(&self) -> Option<String>;
    fn harms(&self) -> &Harms;
    fn ignored(&self) -> &[String];
    fn node_names(&self) -> Vec<(String, String)>;
    fn expect(&self) -> &Expect;
    fn notes(&self) -> &[String];
    fn handles(&self) -> &[String];
    fn has_aftermath(&self) -> bool;
    fn repertoire(&self) -> crate::Repertoire;
    fn guide(&self) -> crate::Guide;
    fn system_key(&self) -> &'static str;
    fn branches(&self) -> &'static [&'static str];
}

impl<S: System> AnyPlan for Plan<S> {
    fn run(&self, seed: u64, options: &Options) -> Run {
        self.run_on(World::new(self, seed, options), seed, options)
    }

    fn summary(&self) -> String {
        let system = self.system.presentation().summary().unwrap_or_else(|| S::KEY.to_owned());
        self.platform.iter().fold(system, |system, platform| format!("{system} on {}", platform.summary()))
    }

    fn evidence(&self) -> Option<String> {
        let of_platform = self.platform.as_ref().map(|platform| platform.evidence().to_owned());
        self.system
            .presentation()
            .evidence()
            .into_iter()
            .chain(of_platform)
            .reduce(|own, other| format!("{own}; {other}"))
    }

    fn harms(&self) -> &Harms {
        &self.harms
    }

    fn ignored(&self) -> &[String] {
        &self.ignored
    }

    fn node_names(&self) -> Vec<(String, String)> {
        self.system.input().node_names()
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

    fn has_aftermath(&self) -> bool {
        self.has_aftermath
    }

    fn repertoire(&self) -> crate::Repertoire {
        self.platform.as_ref().map_or_else(|| self.system.repertoire(), |platform| platform.repertoire())
    }

    fn guide(&self) -> crate::Guide {
        let mut guide = self.system.guide();
        self.platform.iter().for_each(|platform| platform.guide(&self.system, &self.handles, &mut guide));
        let input = self.system.input();
        let shifts = |group| self.handles.iter().any(|it| input.membership(Group(group), it) == Membership::Sometimes);
        let groups = self.system.groups().into_iter().enumerate();
        guide.shifting_groups = groups.filter(|(group, _)| shifts(*group)).map(|(_, word)| word).collect();
        guide
    }

    fn system_key(&self) -> &'static str {
        S::KEY
    }

    fn branches(&self) -> &'static [&'static str] {
        S::BRANCHES
    }
}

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
    pub(crate) plan: Box<dyn AnyPlan>,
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

    /// What is simulated.
    pub fn summary(&self) -> String {
        self.plan.summary()
    }

    /// What the model of that rests on.
    pub fn evidence(&self) -> Option<String> {
        self.plan.evidence()
    }

    /// What it means when each of its invariants breaks.
    pub fn harms(&self) -> &Harms {
        self.plan.harms()
    }

    /// The settings that it runs as if they had no effect.
    pub fn ignored(&self) -> &[String] {
        self.plan.ignored()
    }

    /// The names that its system's block gives to nodes, each with its host's handle.
    pub fn node_names(&self) -> Vec<(String, String)> {
        self.plan.node_names()
    }

    /// The plan, if it is for the system `S`.
    pub fn plan<S: System>(&self) -> Option<&Plan<S>> {
        (&*self.plan as &dyn std::any::Any).downcast_ref()
    }

    /// Whether the aftermath follows the last step.
    pub fn has_aftermath(&self) -> bool {
        self.plan.has_aftermath()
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

    /// What `fix` and `runbook` know of its system.
    pub fn guide(&self) -> crate::Guide {
        self.plan.guide()
    }

    /// The key of its system's block.
    pub fn system_key(&self) -> &'static str {
        self.plan.system_key()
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
