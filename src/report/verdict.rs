//! The verdict on one variant, in words. The terminal, JUnit, GitHub and the pages all show this.

use churnsim_engine::{Duration, Share};
use churnsim_scenario::{Expect, Shortfall, Variant};
use serde::Serialize;

use super::cost::Seeds;
use super::style::{counted, period, rough};
use super::{Case, Sweep, cost};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Mark {
    #[serde(rename = "ok")]
    Met,
    #[serde(rename = "FAIL")]
    Unmet,
    /// No run goes against the expectation, but some seeds have not run.
    #[serde(rename = "open")]
    Open,
    #[serde(rename = "skip")]
    Skipped,
}

#[derive(Serialize)]
pub struct Verdict {
    pub mark: Mark,
    /// The variant's name unless it is the base, and what it simulates if that differs from the heading.
    pub subject: String,
    pub headline: String,
    /// What caused the failure in the headline, on the seed of `why`.
    pub cause: Option<String>,
    pub impact: String,
    /// What else went wrong.
    pub others: Vec<String>,
    /// What failure depends on, and the measures. `merge` cannot give these in the same words.
    pub insights: Vec<String>,
    /// The command that explains the failure.
    pub why: Option<String>,
    /// The command that looks for a fix, if the failure is not one that `expect` asks for.
    pub fix: Option<String>,
}

/// Something that a verdict can lead with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding<'a> {
    Broke(&'a str),
    /// It was expected to break.
    Held(&'a str),
    Unchecked(&'a str),
    Stuck,
    Error,
}

impl Mark {
    pub fn of(case: &Case) -> Self {
        match case.is_met() {
            false => Self::Unmet,
            true if case.tally.seeds == 0 => Self::Skipped,
            true if case.is_complete() => Self::Met,
            true => Self::Open,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Met => "ok",
            Self::Unmet => "FAIL",
            Self::Open => "open",
            Self::Skipped => "skip",
        }
    }
}

impl Verdict {
    /// `usual_system` is the one that the heading names.
    pub fn of(sweep: &Sweep, case: &Case, usual_system: &str) -> Self {
        let shortfalls = case.shortfalls();
        let findings = findings(case, &shortfalls);
        let lead = findings.first().copied();
        let wording = Wording { case, shortfalls: &shortfalls };
        let rest = findings.iter().skip(1).copied();
        let mut others: Vec<String> = rest.clone().filter_map(|finding| wording.aside(finding)).collect();
        others.extend(wording.also_broke(lead));
        let is_mendable = shortfalls.iter().any(|it| matches!(it, Shortfall::Violated(_) | Shortfall::Stuck));
        let seeds = if case.is_met() { Seeds::Unnamed } else { Seeds::Named };
        Self {
            mark: Mark::of(case),
            subject: subject(case, usual_system),
            headline: lead.map_or_else(|| wording.success(), |lead| wording.headline(lead)),
            cause: lead.and_then(|lead| wording.cause(lead)),
            impact: cost::of_sweep(&case.tally.impact, seeds),
            others,
            insights: insights(case),
            why: lead.map(|lead| wording.command(sweep, lead)),
            fix: sweep.replay.fix_line(&case.scenario.path, &case.variant.name).filter(|_| is_mendable),
        }
    }

    /// The subject and the headline.
    pub fn title(&self) -> String {
        if self.subject.is_empty() { self.headline.clone() } else { format!("{}: {}", self.subject, self.headline) }
    }
}

fn subject(case: &Case, usual_system: &str) -> String {
    let variant = &case.variant;
    match variant.name.as_str() {
        Variant::BASE => String::new(),
        name if variant.system == usual_system => name.to_owned(),
        name => format!("{name} ({})", variant.system),
    }
}

/// The invariants that broke, the worst first.
fn broken(case: &Case) -> Vec<&str> {
    let mut names: Vec<&str> = case.tally.violations.keys().map(String::as_str).collect();
    names.sort_by_key(|name| case.variant.harms.rank(name));
    names
}

/// What goes against the expectation, the worst first, and then the failures that it asks for.
fn findings<'a>(case: &'a Case, shortfalls: &'a [Shortfall]) -> Vec<Finding<'a>> {
    let expect = &case.variant.expect;
    let unwanted = broken(case).into_iter().filter(|name| expect.wants_held(name));
    let mut findings: Vec<Finding> = case.has_fault().then_some(Finding::Error).into_iter().collect();
    findings.extend(unwanted.map(Finding::Broke));
    findings.extend((case.tally.errors > 0 && !case.has_fault()).then_some(Finding::Error));
    findings.extend(shortfalls.contains(&Shortfall::Stuck).then_some(Finding::Stuck));
    findings.extend(shortfalls.iter().filter_map(|shortfall| match shortfall {
        Shortfall::WrongShare(name, _) if case.tally.violated(name) > 0 => Some(Finding::Broke(name)),
        Shortfall::WrongShare(name, _) => Some(Finding::Held(name)),
        Shortfall::Unchecked(name) => Some(Finding::Unchecked(name)),
        _ => None,
    }));
    let wanted = broken(case).into_iter().filter(|name| expect.wants_violated(name)).map(Finding::Broke);
    let allowed = wanted.chain((case.tally.stuck > 0).then_some(Finding::Stuck));
    let allowed: Vec<Finding> = allowed.filter(|finding| !findings.contains(finding)).collect();
    [findings, allowed].concat()
}

fn insights(case: &Case) -> Vec<String> {
    let measures = case.tally.measures.iter().map(|(label, &(count, least, total, most))| {
        let mean = Duration::micros((total / count as f64 * 1e6) as u64);
        format!("{label} took {} on average, from {} to {}", rough(mean), rough(least), rough(most))
    });
    case.insight.dependences().iter().map(|sentence| format!("it {sentence}")).chain(measures).collect()
}

struct Wording<'a> {
    case: &'a Case,
    shortfalls: &'a [Shortfall],
}

impl Wording<'_> {
    fn on(&self, seeds: u64) -> String {
        format!("on {seeds} of {}", counted(self.case.tally.seeds, "seed"))
    }

    fn success(&self) -> String {
        let case = self.case;
        let seeds = counted(case.tally.seeds, "seed");
        let claim = match &case.variant.expect {
            _ if case.tally.seeds == 0 => return "no seed was run".to_owned(),
            Expect::Pass => format!("passed on {seeds}"),
            Expect::Named { violates, .. } if violates.is_empty() => self.held().unwrap_or_default(),
            Expect::Named { violates, .. } if case.is_complete() => {
                format!("{} broke on none of {seeds}, which `share` allows", violates.join(", "))
            }
            Expect::Named { violates, .. } => format!("{} broke on none of {seeds}", violates.join(", ")),
        };
        if case.is_complete() { claim } else { format!("{claim}, but only all {} decide", case.planned()) }
    }

    /// What `expect` names under `holds`, and on how many seeds that was checked.
    fn held(&self) -> Option<String> {
        let Expect::Named { holds, .. } = &self.case.variant.expect else { return None };
        let tally = &self.case.tally;
        let checked = holds.iter().map(|name| tally.checked(name)).min()?;
        let seeds = if checked == tally.seeds {
            counted(checked, "seed")
        } else {
            format!("the {checked} seeds that checked it")
        };
        Some(format!("{} held on {seeds}", holds.join(", ")))
    }

    fn wanted_share(&self, invariant: &str) -> Option<String> {
        self.shortfalls.iter().find_map(|shortfall| match shortfall {
            Shortfall::WrongShare(name, Some(share)) if name == invariant && share.start() == share.end() => {
                Some(share.start().to_string())
            }
            Shortfall::WrongShare(name, Some(share)) if name == invariant => {
                Some(format!("{}..{}", share.start(), share.end()))
            }
            _ => None,
        })
    }

    fn headline(&self, finding: Finding) -> String {
        let Case { tally, variant, .. } = self.case;
        match finding {
            Finding::Broke(name) => {
                let what = variant.harms.title(name, &format!(" {}", self.on(tally.violated(name))));
                match self.wanted_share(name) {
                    Some(share) => format!("{what}, and not on the expected {share}"),
                    None if variant.expect.wants_held(name) => what,
                    None if self.case.is_complete() => format!("as expected, {what}"),
                    None => format!("{what}, but only all {} decide", self.case.planned()),
                }
            }
            Finding::Held(name) => {
                format!("{name} was expected to break, and broke on none of {}", counted(tally.seeds, "seed"))
            }
            Finding::Unchecked(name) => format!("{name} was checked on no seed, so it has not held"),
            Finding::Stuck if self.shortfalls.contains(&Shortfall::Stuck) => {
                format!("the procedure gets stuck {}", self.on(tally.stuck))
            }
            Finding::Stuck => format!("as allowed, the procedure gets stuck {}", self.on(tally.stuck)),
            Finding::Error => format!("the run ends in an error {}", self.on(tally.errors)),
        }
    }

    fn cause(&self, finding: Finding) -> Option<String> {
        let tally = &self.case.tally;
        match finding {
            Finding::Broke(name) => {
                let first = &tally.violations.get(name)?.first;
                Some(format!("{}: {}", period(first), first.detail))
            }
            Finding::Stuck => {
                let (_, stuck) = tally.first_stuck.as_ref()?;
                Some(format!("At {}, in {}: {}", rough(stuck.at), stuck.step, stuck.reason))
            }
            Finding::Error => tally.first_error.as_ref().map(|(_, error)| error.to_string()),
            Finding::Held(_) | Finding::Unchecked(_) => None,
        }
    }

    fn seed(&self, finding: Finding) -> u64 {
        let tally = &self.case.tally;
        let first = match finding {
            Finding::Broke(name) => tally.violations.get(name).map(|broken| broken.first_seed),
            Finding::Stuck => tally.first_stuck.as_ref().map(|(seed, _)| *seed),
            Finding::Error => tally.first_error.as_ref().map(|(seed, _)| *seed),
            Finding::Held(_) | Finding::Unchecked(_) => None,
        };
        first.unwrap_or(self.case.seeds.start)
    }

    /// A line on a finding that does not lead, unless `also broke` says enough.
    fn aside(&self, finding: Finding) -> Option<String> {
        match finding {
            Finding::Broke(name) => self.wanted_share(name).map(|_| self.headline(finding)),
            Finding::Held(_) | Finding::Unchecked(_) => Some(self.headline(finding)),
            Finding::Stuck | Finding::Error => {
                Some(format!("{}. Seed {}: {}", self.headline(finding), self.seed(finding), self.cause(finding)?))
            }
        }
    }

    fn also_broke(&self, lead: Option<Finding>) -> Option<String> {
        let tally = &self.case.tally;
        let usual = if let Some(Finding::Broke(name)) = lead { tally.violated(name) } else { tally.seeds };
        let with_share = |name: &str| match tally.violated(name) {
            seeds if seeds == usual => name.to_owned(),
            seeds => format!("{name} ({})", Share::of(seeds, tally.seeds)),
        };
        let names = broken(self.case).into_iter().filter(|name| lead != Some(Finding::Broke(name)));
        let names: Vec<String> = names.map(with_share).collect();
        let label =
            if matches!(lead, Some(Finding::Broke(_))) { "also broke" } else { "broke, which `expect` leaves open" };
        let label = if self.case.has_fault() { "also broke" } else { label };
        (!names.is_empty()).then(|| format!("{label}: {}", names.join(", ")))
    }

    fn command(&self, sweep: &Sweep, lead: Finding) -> String {
        let replay = sweep.replay(self.case, self.seed(lead));
        match lead {
            Finding::Broke(name) if broken(self.case).first() == Some(&name) => format!("{replay} --why"),
            Finding::Broke(name) => format!("{replay} --why={}", shlex::try_quote(name).unwrap_or_default()),
            Finding::Stuck => format!("{replay} --why"),
            Finding::Held(_) | Finding::Unchecked(_) | Finding::Error => replay,
        }
    }
}
