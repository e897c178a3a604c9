//! What a plan asks of its driver, so that one that cannot do everything can refuse before it starts.

use churnsim_engine::{Duration, DurationRange};

use super::{Action, Check, Condition, Drawn, FOLLOW_UP, Plan, Step};
use crate::System;

/// Something that not every driver can do or see.
pub enum Demand<'a, S: System> {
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

    /// Whether the aftermath follows the last step.
    pub fn has_aftermath(&self) -> bool {
        self.has_aftermath
    }

    /// The built-in invariants that are switched on, `follow_up` among them.
    pub fn built_in_invariants(&self) -> impl Iterator<Item = &'static str> {
        let names = S::INVARIANTS.iter().map(|invariant| invariant.name).chain([FOLLOW_UP]);
        names.filter(|name| !self.invariants.is_off(name))
    }

    /// Each demand, after the place that makes it, such as `step 2 (leave: s1)`.
    pub fn demands(&self) -> Vec<(String, Demand<'_, S>)> {
        let mut demands = vec![("network.latency".to_owned(), Demand::Latency(self.latency))];
        demands.extend((!self.budget.is_empty()).then(|| ("budget".to_owned(), Demand::Impact)));
        for watched in &self.invariants.watched {
            if let Check::Own { condition, .. } = &watched.check {
                let place = format!("the invariant {}", watched.name);
                demands.extend(condition.demands().into_iter().map(|demand| (place.clone(), demand)));
            }
        }
        collect(&self.steps, &mut demands);
        demands
    }

    /// The most time that the waits and time-outs written in the steps can add up to, or the longest `within`.
    pub fn longest_wait(&self) -> Duration {
        let windows = self.invariants.watched.iter().filter_map(|watched| Some(watched.within?.high));
        let steps = written_micros(&self.steps, self.handles.len() as u64).min(crate::limits::RUN_TIME.as_micros());
        windows.fold(Duration::micros(steps), Duration::max)
    }
}

fn collect<'a, S: System>(steps: &'a [Step<S>], demands: &mut Vec<(String, Demand<'a, S>)>) {
    for step in steps {
        let own = match &step.action {
            Action::System(verb) => vec![Demand::Verb(verb)],
            Action::Until(condition) | Action::Assert(condition) => condition.demands(),
            Action::Partition(_) | Action::Drop(..) => vec![Demand::Filter],
            Action::Delay(..) => vec![Demand::Delay],
            _ => Vec::new(),
        };
        demands.extend(own.into_iter().map(|demand| (format!("step {} ({})", step.number, step.title), demand)));
        match &step.action {
            Action::ForEach { steps, .. } | Action::Repeat { steps, .. } => collect(steps, demands),
            Action::Parallel(branches) | Action::OneOf(branches) => {
                branches.iter().for_each(|steps| collect(steps, demands));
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
    fn demands(&self) -> Vec<Demand<'_, S>> {
        match self {
            Self::Settled | Self::Running(_) | Self::Logged(..) => Vec::new(),
            Self::Invariant(index) => vec![Demand::Invariant(S::INVARIANTS[*index].name)],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::demands).collect(),
            Self::Not(inner) => inner.demands(),
            Self::Expr(_) => vec![Demand::State],
            Self::System(own) => vec![Demand::Condition(own)],
        }
    }
}
