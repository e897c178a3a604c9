//! How a run of a system is followed: what its reports mean, who counts, and how well it serves.

use churnsim_engine::{Duration, HostId, Power, Process, Time};

use crate::{Findings, Service, System, Wanted, World};

/// Implement it on a unit struct, and name that in [`System::MONITORING`].
pub trait Monitoring<S: System> {
    /// A multiple of all the system's fixed timer periods. Idle time is skipped in such units, which keeps their phases.
    fn period(&self) -> Duration {
        Duration::secs(60)
    }

    /// Called at time 0, when the first step begins.
    fn begin(&self, _world: &mut World<S>) {}

    /// Called when the last step has ended.
    fn end(&self, _world: &mut World<S>) {}

    /// Takes note of a process's report, and says how much it matters.
    fn observe(&self, _world: &mut World<S>, _host: HostId, _report: <S::Process as Process>::Report) -> Change {
        Change::Major
    }

    /// Whether `all` includes the host.
    fn exists(&self, world: &World<S>, host: HostId) -> bool {
        world.sim.hosts()[host].power != Power::Destroyed
    }

    /// Words for how the host stands, by which remedies and runbooks choose hosts. A runbook gives its commands to one
    /// that is among the `contacts`.
    fn standing(&self, _world: &World<S>, _host: HostId) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether a network fault cuts the host off from a quorum altogether.
    fn is_cut_off(&self, _world: &World<S>, _host: HostId) -> bool {
        false
    }

    /// When the last fault that a verb of the system has set will have ended by itself. The aftermath waits for that.
    fn faults_end(&self, _world: &World<S>) -> Option<Time> {
        None
    }

    /// The fields of [`System::describe`] that are wanted. Override it if the others are costly.
    fn describe_wanted(
        &self,
        world: &World<S>,
        host: HostId,
        wanted: Wanted,
    ) -> serde_json::Map<String, serde_json::Value> {
        S::describe(world, host).into_iter().filter(|(field, _)| wanted.has(field)).collect()
    }

    /// How well the system serves now, from which impact is measured and `budget` is judged. While no write could
    /// succeed at once, it also reports a failure that says why.
    fn service(&self) -> Option<fn(&World<S>, &mut Findings) -> Service> {
        None
    }
}

impl<S: System> Monitoring<S> for () {}

/// How much a report matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Nothing that a condition or invariant reads has changed.
    Routine,
    /// Conditions and invariants must look again, but the system still counts as settled.
    Minor,
    /// The system is not settled. Such changes come by the thousand in a large run, which then looks at them in
    /// batches: no `always` invariant may depend on seeing each one.
    Bulk,
    /// The system is not settled, and conditions and invariants must look at once.
    Major,
}
