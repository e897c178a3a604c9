//! A real system without its type, for the command line: what is refused before any process starts, and the run.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use churnsim_engine::{Duration, Network};
use churnsim_scenario::{Error, Findings, Options, Plan, Requirement, Run, System, Variant};

use crate::namespace::{Namespace, has_groups, isolated, output_of, tool};
use crate::{RealDriver, RealSystem};

/// A scenario that can wait for longer than this runs only if the user says so.
const LONG_WAIT: Duration = Duration::mins(30);
const MAX_HOSTS: usize = 100;

/// An executable that has run in namespaces on this machine.
pub struct Binary {
    /// Its absolute path.
    pub path: PathBuf,
    /// The release that it says it is.
    pub version: String,
}

/// Every method but the first takes only a variant that it accepts.
pub trait Runner: Sync {
    fn accepts(&self, variant: &Variant) -> bool;

    /// What keeps it from running on any binary.
    fn objections(&self, variant: &Variant, may_wait_long: bool) -> Vec<Error>;

    /// Asks the executable for its version, and checks that this machine has what a run needs.
    fn examine(&self, path: &Path) -> Result<Binary, Error>;

    /// What keeps it from running on this binary and this machine.
    fn mismatches(&self, variant: &Variant, binary: &Binary) -> Vec<Error>;

    /// Its invariants of which a real run cannot show that they hold.
    fn unobserved(&self, variant: &Variant) -> Vec<&'static str>;

    /// Runs one seed's steps on real processes, which log into the directory `logs`. They end when this process does.
    /// It fails unless this process was started by [`isolated`].
    fn run(&self, variant: &Variant, seed: u64, binary: &Path, logs: &Path) -> Result<Run, Error>;
}

pub fn runner<R: RealSystem>() -> &'static dyn Runner {
    &Typed::<R>(PhantomData)
}

struct Typed<R>(PhantomData<fn() -> R>);

impl<R: RealSystem> Typed<R> {
    fn plan(variant: &Variant) -> &Plan<R::System> {
        variant.plan().expect("the runner accepts the variant")
    }

    /// Whether the invariant's own check says that real processes do not show enough.
    fn is_blind(plan: &Plan<R::System>, name: &str) -> bool {
        let mut findings = Findings::default();
        let invariant = R::System::INVARIANTS.iter().find(|invariant| invariant.name == name);
        invariant.inspect(|invariant| (invariant.check)(&R::ledger(plan, 0), &mut findings));
        findings.is_blind()
    }

    /// Why a requirement cannot be met, and what to do.
    fn obstacle(plan: &Plan<R::System>, requirement: &Requirement<R::System>) -> Option<(String, &'static str)> {
        let (what, help) = match requirement {
            Requirement::State => ("`expr` reads state that real agents do not show", "use the named conditions"),
            Requirement::Platform => {
                ("real runs have no platform", "leave the block out, and write what it does as steps")
            }
            Requirement::Impact => ("the impact of real runs is not measured", "leave the budget out"),
            Requirement::Delay => ("`delay` cannot be done on loopback", "`drop` and `partition` can"),
            Requirement::Latency(range) if range.high > Network::DEFAULT_LATENCY.high => {
                ("loopback cannot be slower than the default latency", "leave it out")
            }
            Requirement::Invariant(name) if Self::is_blind(plan, name) => {
                return Some((
                    format!("`{name}` cannot be seen on real agents"),
                    "use a condition such as `request_ok`",
                ));
            }
            _ => return R::obstacle(plan.system(), requirement),
        };
        Some((what.to_owned(), help))
    }
}

impl<R: RealSystem> Runner for Typed<R> {
    fn accepts(&self, variant: &Variant) -> bool {
        variant.plan::<R::System>().is_some()
    }

    fn objections(&self, variant: &Variant, may_wait_long: bool) -> Vec<Error> {
        let plan = Self::plan(variant);
        let objection = |(place, requirement)| {
            let (what, help) = Self::obstacle(plan, &requirement)?;
            Some(Error::new(format!("{place}: {what}")).help(help))
        };
        let mut errors: Vec<Error> = plan.requirements().into_iter().filter_map(objection).collect();
        errors.extend(R::objections(plan.system(), None));
        let hosts = variant.handles().len();
        if hosts > MAX_HOSTS {
            errors.push(Error::new(format!("{hosts} hosts are more than the limit of {MAX_HOSTS} real ones")));
        }
        if plan.longest_wait() > LONG_WAIT && !may_wait_long {
            let what = format!("it can wait for {} of real time, which is over {LONG_WAIT}", plan.longest_wait());
            errors.push(Error::new(what).help("pass --long-waits to run it all the same"));
        }
        errors
    }

    fn examine(&self, path: &Path) -> Result<Binary, Error> {
        let shown = path.display();
        let path = std::path::absolute(path).ok().filter(|path| path.is_file());
        let path = path.ok_or_else(|| Error::new(format!("there is no file {shown}")))?;
        let needs = "`churnsim real` needs Linux with util-linux, iproute2 and nftables, and root or user namespaces";
        for (command, words) in [(&mut tool("ip"), "-Version"), (&mut isolated("nft".as_ref()), "list ruleset")] {
            output_of(command.args(words.split(' ')), "").map_err(|why| Error::new(why).help(needs))?;
        }
        let version = R::version(isolated(&path)).map_err(|why| Error::new(format!("{shown} {why}")))?;
        Ok(Binary { path, version })
    }

    fn mismatches(&self, variant: &Variant, binary: &Binary) -> Vec<Error> {
        let plan = Self::plan(variant);
        let mut errors = R::objections(plan.system(), Some(&binary.version));
        for (place, _) in
            plan.requirements().iter().filter(|(_, it)| matches!(it, Requirement::Filter) && !has_groups())
        {
            let help = "the firewall tells agents apart by their groups, and only root has several";
            errors.push(Error::new(format!("{place}: only root can filter traffic between real agents")).help(help));
        }
        errors
    }

    fn unobserved(&self, variant: &Variant) -> Vec<&'static str> {
        let plan = Self::plan(variant);
        let is_unobserved = |name: &&str| match *name {
            "follow_up" => !R::follows_up_fully(plan.system()),
            name => Self::is_blind(plan, name),
        };
        plan.built_in_invariants().filter(is_unobserved).collect()
    }

    fn run(&self, variant: &Variant, seed: u64, binary: &Path, logs: &Path) -> Result<Run, Error> {
        let plan = Self::plan(variant);
        let namespace = Namespace::furnish(logs).map_err(Error::new)?;
        let driver = RealDriver::<R>::new(plan, seed, binary, logs, namespace);
        Ok(plan.run_on(driver, seed, &Options { trace: true, ..Options::default() }))
    }
}
