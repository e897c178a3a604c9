//! What a plan asks of its driver, so that one that cannot do everything can refuse before it starts.

use churnsim_engine::{Duration, DurationRange};

use super::{Action, Check, Condition, Drawn, FOLLOW_UP, Plan, Step};
use crate::System;

/// Something that not every driver can do or see.
pub enum Requirement<'a, S: System> {
    /// One of the system's own verbs.
    Verb(&'a S::Verb),
    /// One of the system's own conditions.
    Condition(&'a S::Condition),
    /// A built-in invariant, used as a condition.
    Invariant(&'static str),
    /// The nodes' state, for `expr`.
    State,
    /// Packets between chosen hosts are lost.
    Filter,
    /// Packets between chosen hosts are held up.
    Delay,
    /// A platform runs the processes.
    Platform,
    /// The impact is measured, for a budget.
    Impact,
    /// Every packet takes this long.
    Latency(DurationRange),
}

impl<S: System> Plan<S> {
    /// The system's block.
    pub fn system(&self) -> &S {
        &self.system
    }

    /// The built-in invariants that are switched on, `follow_up` among them.
    pub fn built_in_invariants(&self) -> impl Iterator<Item = &'static str> {
        let names = S::INVARIANTS.iter().map(|invariant| invariant.name).chain([FOLLOW_UP]);
        names.filter(|name| !self.invariants.is_off(name))
    }

    /// Each requirement, after the place that makes it, such as `step 2 (leave: s1)`.
    pub fn requirements(&self) -> Vec<(String, Requirement<'_, S>)> {
        let mut requirements = vec![("network.latency".to_owned(), Requirement::Latency(self.latency))];
        requirements.extend((!self.budget.is_empty()).then(|| ("budget".to_owned(), Requirement::Impact)));
        let platform = S::PLATFORM.filter(|_| self.platform.is_some());
        requirements.extend(platform.map(|kind| (kind.key.to_owned(), Requirement::Platform)));
        for watched in &self.invariants.watched {
            if let Check::Own { condition, .. } = &watched.check {
                let place = format!("the invariant {}", watched.name);
                requirements
                    .extend(condition.requirements().into_iter().map(|requirement| (place.clone(), requirement)));
            }
        }
        collect(&self.steps, &mut requirements);
        requirements
    }

    /// The most time that the waits and time-outs written in the steps can add up to, or the longest `within`.
    pub fn longest_wait(&self) -> Duration {
        let windows = self.invariants.watched.iter().filter_map(|watched| Some(watched.within?.high));
        let steps = written_micros(&self.steps, self.handles.len() as u64).min(crate::limits::RUN_TIME.as_micros());
        windows.fold(Duration::micros(steps), Duration::max)
    }
}

fn collect<'a, S: System>(steps: &'a [Step<S>], requirements: &mut Vec<(String, Requirement<'a, S>)>) {
    for step in steps {
        let own = match &step.action {
            Action::System(verb) => vec![Requirement::Verb(verb)],
            Action::Until(condition) | Action::Assert(condition) => condition.requirements(),
            Action::Partition(_) | Action::Drop(..) => vec![Requirement::Filter],
            Action::Delay(..) => vec![Requirement::Delay],
            _ => Vec::new(),
        };
        requirements
            .extend(own.into_iter().map(|requirement| (format!("step {} ({})", step.number, step.title), requirement)));
        match &step.action {
            Action::ForEach { steps, .. } | Action::Repeat { steps, .. } => collect(steps, requirements),
            Action::Parallel(branches) | Action::OneOf(branches) => {
                branches.iter().for_each(|steps| collect(steps, requirements));
            }
            _ => {}
        }
    }
}

/// A `for_each` counts as if it went over all `hosts`.
fn written_micros<S: System>(steps: &[Step<S>], hosts: u64) -> u64 {
    let of_step = |step: &Step<S>| {
        let most = |drawn: Drawn| step.slots.durations[drawn.0].high.as_micros();
        let own = match &step.action {
            Action::Wait(own) | Action::Restart { down: own, .. } | Action::Recreate { down: own, .. } => most(*own),
            Action::ForEach { steps, .. } => written_micros(steps, hosts).saturating_mul(hosts),
            Action::Repeat { times, steps } => written_micros(steps, hosts).saturating_mul(*times),
            Action::Parallel(branches) | Action::OneOf(branches) => {
                branches.iter().map(|steps| written_micros(steps, hosts)).max().unwrap_or(0)
            }
            _ => 0,
        };
        step.timeout.map_or(own, most).saturating_add(step.lasts.map_or(0, most))
    };
    steps.iter().map(of_step).fold(0, u64::saturating_add)
}

impl<S: System> Condition<S> {
    fn requirements(&self) -> Vec<Requirement<'_, S>> {
        match self {
            Self::Settled | Self::Running(_) | Self::Logged(..) | Self::Platform(_) => Vec::new(),
            Self::Invariant(index) => vec![Requirement::Invariant(S::INVARIANTS[*index].name)],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::requirements).collect(),
            Self::Not(inner) => inner.requirements(),
            Self::Expr(_) => vec![Requirement::State],
            Self::System(own) => vec![Requirement::Condition(own)],
        }
    }
}
