//! What the step interpreter needs from the thing that it drives: a simulation, or real processes.

use std::fmt;

use churnsim_engine::{Digest, Duration, Fault, FaultId, HostId, Hosts, Ip, LogLine, PatternId, Rng, Share, Time};

use crate::{Cue, Findings, Group, HostAction, Picks, RunError, Service, System, Wanted};

/// The result of an action.
pub type Done<T = ()> = Result<T, Failure>;

/// Why an action did not succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The real command would have failed, for this reason.
    Refused(String),
    /// The host is in the wanted state already. A step on several hosts passes over such a one.
    Needless(String),
    /// It did not end within this time.
    TimedOut(Duration),
    /// No node fits this selector.
    NoNode(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(why) | Self::Needless(why) => write!(f, "refused: {why}"),
            Self::TimedOut(limit) => write!(f, "timed out after {limit}"),
            Self::NoNode(selector) => write!(f, "no node fits `{selector}`"),
        }
    }
}

/// Why [`Driver::advance`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// Something changed, or the time has come: the steps may go on.
    Steps,
    /// Only the invariants' deadline has passed.
    Invariants,
}

/// A running instance of the system `S`. [`World`](crate::World) is the simulated one.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait Driver<S: System>: Sized {
    /// The present time.
    fn now(&self) -> Time;
    /// Lets time pass until something changes, `until` has come or `glance` has passed. What happens in the system
    /// must not depend on `glance`.
    fn advance(&mut self, until: Time, glance: Time) -> Result<Wake, RunError>;
    /// A count that rises whenever something that a condition can read may have changed.
    fn revision(&self) -> u64;
    /// When the system last did, or had done to it, something that keeps it from being settled.
    fn last_change(&self) -> Time;
    /// Marks time 0. From then on this share of datagrams is lost, and the log is watched for these texts.
    fn begin(&mut self, loss: Share, patterns: &[String]);
    /// The digest and the number of events so far.
    fn progress(&self) -> (Digest, u64);

    /// The hosts.
    fn hosts(&self) -> &Hosts;
    /// See [`Monitoring::exists`](crate::Monitoring::exists).
    fn exists(&self, host: HostId) -> bool;
    /// The hosts of a group now.
    fn select(&self, group: Group, rng: &mut Rng) -> Vec<HostId>;

    /// See [`System::boot`].
    async fn boot(cue: &Cue<'_, S, Self>) -> Done;
    /// See [`System::act`].
    async fn act(cue: &Cue<'_, S, Self>, host: HostId, action: &HostAction) -> Done;
    /// See [`System::perform`].
    async fn perform(cue: &Cue<'_, S, Self>, verb: &S::Verb) -> Done<Vec<HostId>>;
    /// See [`System::follow_up`].
    async fn follow_up(cue: &Cue<'_, S, Self>);

    /// Puts a network fault in force.
    fn add_fault(&mut self, fault: Fault) -> FaultId;
    /// Ends one network fault, or all.
    fn end_fault(&mut self, fault: Option<FaultId>);
    /// Ends the random loss of datagrams.
    fn end_loss(&mut self);
    /// Pins a DNS name to addresses.
    fn set_dns(&mut self, name: &str, addresses: Vec<Ip>);

    /// See [`System::holds`].
    fn holds(&self, condition: &S::Condition, picks: &Picks) -> bool;
    /// Checks the invariant at that index of [`System::INVARIANTS`].
    fn inspect(&self, invariant: usize, findings: &mut Findings);
    /// See [`Monitoring::service`](crate::Monitoring::service).
    fn service(&self, findings: &mut Findings) -> Option<Service>;
    /// See [`Monitoring::faults_end`](crate::Monitoring::faults_end).
    fn faults_end(&self) -> Option<Time> {
        None
    }
    /// See [`Monitoring::is_cut_off`](crate::Monitoring::is_cut_off).
    fn is_cut_off(&self, host: HostId) -> bool;
    /// See [`System::long_timers_end`].
    fn long_timers_end(&self) -> Option<Time>;
    /// See [`Monitoring::describe_wanted`](crate::Monitoring::describe_wanted).
    fn describe(&self, host: HostId, wanted: Wanted) -> serde_json::Map<String, serde_json::Value>;
    /// Whether the host has logged the pattern since time 0.
    fn has_logged(&self, pattern: PatternId, host: HostId) -> bool;
    /// Takes the log lines written since the last call, if they are being kept.
    fn take_log(&mut self) -> Vec<LogLine>;

    /// Called when the last step has ended.
    fn end(&mut self) {}

    /// See [`Monitoring::standing`](crate::Monitoring::standing).
    fn standing(&self, _host: HostId) -> Vec<&'static str> {
        Vec::new()
    }

    /// The simulated world, on which alone a platform can act.
    fn world_cue<'a, 'b>(_cue: &'a Cue<'b, S, Self>) -> Option<&'a Cue<'b, S>> {
        None
    }

    /// The same, for a platform's conditions.
    fn as_world(&self) -> Option<&crate::World<S>> {
        None
    }

    /// Where a platform has put the hosts.
    fn layout(&self) -> Option<&dyn crate::Layout> {
        None
    }

    /// The facts recorded since the last call.
    fn take_facts(&mut self) -> Vec<churnsim_engine::Recorded> {
        Vec::new()
    }

    /// The branches reached since time 0, if they were noted.
    fn take_coverage(&mut self) -> churnsim_engine::Coverage {
        churnsim_engine::Coverage::default()
    }

    /// See [`System::role`].
    fn role(&self, _host: HostId) -> &'static str {
        "running"
    }
}
