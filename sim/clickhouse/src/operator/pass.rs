//! What one pass knows, and how it waits.
//!
//! A pass that is cancelled does not stop where it stands. Its waits succeed at once, its SQL and its status are not
//! sent, and it goes on with its other writes until it next asks whether it is still wanted.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Duration, HostId, Time};
use churnsim_scenario::Change;

use super::installation::{Generation, Record};
use super::io::Io;
use super::release::{Behaviour, Switch};
use crate::config::Version;
use crate::input::{ClusterSpec, HostSpec, OperatorConfig, Recreation, Spec};

/// One release of the operator, and its config.
pub struct Policy {
    pub version: Version,
    pub config: Arc<OperatorConfig>,
    pub behaviour: Behaviour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Publish,
    Exclude,
    Restart,
    StatefulSet,
    Migrate,
    Include,
    Finalize,
    CleanUp,
}

/// What a pass shares with the process around it.
pub struct Progress {
    pub is_cancelled: Cell<bool>,
    pub phases: RefCell<BTreeMap<Option<HostId>, Phase>>,
}

/// Why a pass ends with `Aborted`. The graver comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    /// A host has been left as it is, and the others go on.
    Deferred,
    Abort,
}

/// As much of a host's status as any decision reads. It is in memory only.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Requested,
    Created,
    Known,
}

pub struct Host {
    pub id: HostId,
    pub spec: Arc<HostSpec>,
    pub ancestor: Option<Arc<HostSpec>>,
    pub standing: Cell<Standing>,
}

/// A host, and where it stands in the layout.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub host: &'a Host,
    pub shard: &'a [Host],
    pub shards: &'a [Vec<Host>],
    pub cluster: &'a ClusterSpec,
}

pub struct Pass {
    pub io: Rc<Io>,
    pub policy: Arc<Policy>,
    pub progress: Rc<Progress>,
    pub generation: u32,
    pub spec: Arc<Spec>,
    pub ancestor: Option<Generation>,
    /// By cluster and shard.
    pub layout: Vec<Vec<Vec<Host>>>,
    pub record: RefCell<Record>,
    pub added_hosts: Cell<usize>,
    /// When it last updated a ConfigMap, whether or not that changed anything.
    pub last_update: Cell<Time>,
}

impl Policy {
    pub fn has(&self, switch: Switch) -> bool {
        self.behaviour.has(switch)
    }

    pub fn resumes_aborted(&self) -> bool {
        self.has(Switch::ResumeAborted)
            && self.config.resumes_aborted[usize::from(self.has(Switch::RecoveryUnderOnStatus))]
    }

    /// Whether a StatefulSet may be made again, by that key of the config.
    pub fn allows(&self, recreation: Recreation) -> Result<(), Halt> {
        if recreation == Recreation::Abort && self.has(Switch::ReadsRecreatePolicy) { Err(Halt::Abort) } else { Ok(()) }
    }
}

impl Place<'_> {
    pub fn cluster_size(self) -> usize {
        self.shards.iter().map(Vec::len).sum()
    }
}

impl Pass {
    pub fn places(&self) -> impl Iterator<Item = Place<'_>> {
        self.layout.iter().zip(&self.spec.clusters).flat_map(|(shards, cluster)| {
            shards.iter().flat_map(move |shard| shard.iter().map(move |host| Place { host, shard, shards, cluster }))
        })
    }

    pub fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled.get()
    }

    pub fn is_in_new_cluster(&self, host: &Host) -> bool {
        host.ancestor.is_none() && self.added_hosts.get() == self.spec.hosts().count()
    }

    pub async fn pause(&self, duration: Duration) {
        self.io.sleep_until(self.io.now() + duration, || !self.is_cancelled()).await;
    }

    /// A blind sleep.
    pub async fn wait_for_propagation(&self) {
        if !self.spec.is_stopped && self.last_update.get() > Time::ZERO {
            self.pause(self.last_update.get() + self.spec.propagation_wait - self.io.now()).await;
        }
    }

    /// Returns whether the check passed before the time was up.
    pub async fn poll(&self, check: impl AsyncFn() -> bool) -> bool {
        self.poll_until(self.io.now() + self.policy.config.poll_timeout, check).await
    }

    pub async fn poll_until(&self, end: Time, check: impl AsyncFn() -> bool) -> bool {
        while !self.is_cancelled() && !check().await {
            if self.io.now() >= end {
                return false;
            }
            self.pause(self.policy.config.poll_interval).await;
        }
        true
    }

    pub fn enter(&self, host: Option<HostId>, phase: Phase) {
        self.progress.phases.borrow_mut().insert(host, phase);
        self.io.log(host, || format!("{}{phase:?}", if host.is_none() { "installation: " } else { "" }));
        self.io.tell(|outside| outside.mark(Change::Major));
    }

    pub fn leave(&self, host: Option<HostId>) {
        self.progress.phases.borrow_mut().remove(&host);
        self.io.tell(|outside| outside.mark(Change::Bulk));
    }
}
