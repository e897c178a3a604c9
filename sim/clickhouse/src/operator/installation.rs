//! The custom resource in the API server. It outlives the operator's process.

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::{HostId, Ip};

use crate::input::Spec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    InProgress,
    Completed,
    Aborted,
}

/// One version of the spec.
#[derive(Clone)]
pub struct Generation {
    pub number: u32,
    pub spec: Arc<Spec>,
}

/// The lists in the status. A pass changes its own copy, and writes that now and then.
#[derive(Clone, Default)]
pub struct Record {
    /// `hostsWithTablesCreated`. A removed host stays in it.
    pub with_tables: BTreeSet<HostId>,
    pub caught_up: BTreeSet<HostId>,
}

#[derive(Clone)]
pub struct Installation {
    pub wanted: Generation,
    /// That of the last completed pass.
    pub ancestor: Option<Generation>,
    pub is_deleted: bool,
    pub(super) status: Option<Status>,
    /// The number of the last generation that the operator has answered.
    pub(super) seen: u32,
    pub(super) record: Record,
    pub(super) operator_ip: Option<Ip>,
}

impl Installation {
    pub fn new(spec: Arc<Spec>) -> Self {
        Self {
            wanted: Generation { number: 1, spec },
            ancestor: None,
            is_deleted: false,
            status: None,
            seen: 0,
            record: Record::default(),
            operator_ip: None,
        }
    }

    /// `kubectl apply`. Returns whether the spec has changed.
    pub fn update(&mut self, spec: Arc<Spec>) -> bool {
        let has_changed = self.wanted.spec.digest != spec.digest;
        if has_changed {
            self.wanted = Generation { number: self.wanted.number + 1, spec };
        }
        has_changed
    }

    pub fn spec(&self) -> &Spec {
        &self.wanted.spec
    }

    /// The status, if the operator has seen the present spec.
    pub fn status(&self) -> Option<Status> {
        self.status.filter(|_| self.seen == self.wanted.number && !self.is_deleted)
    }

    /// The status as `kubectl` shows it, whichever spec it speaks of.
    pub fn stored_status(&self) -> Option<Status> {
        self.status
    }
}
