//! Initialising, unsealing and sealing, which start and stop Raft.
//!
//! Follows Vault 1.20 `vault/init.go`, `unsealInternal` and `sealInternal` in `vault/core.go`, and `SetupCluster` in
//! `physical/raft/raft.go`.

use std::rc::Rc;

use churnsim_engine::{Duration, Fact, Key, Tick, fact, log};
use churnsim_hashicorp::Ticket;
use churnsim_hashicorp::cause_keys::{PEERS, PROCESS, REMOVAL, entry};
use churnsim_hashicorp::operator::{Output, Report};
use churnsim_hashicorp::raft::{self, Certificate, Configuration};
use churnsim_hashicorp::store::Store;

use super::tables::{Command, RootKey, Tables};
use super::wire::{Timer, Waiter};
use super::{Branch, Cx, Node, Raft};
use crate::config::Seal;

/// After a start, Raft's timeouts are this many times as long for a while.
const LONG_TIMEOUTS: u64 = 3;
const AUDIT_INTERVAL: Duration = Duration::secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Uninitialised,
    /// It waits to lead its cluster of one.
    Initialising(Ticket),
    /// It has joined, and waits for Raft to bring the keyring.
    Joined,
    Sealed,
    /// With the key under which it found its storage.
    Unsealed(Option<RootKey>),
}

/// The loop that looks every second, while Raft runs, whether the node has been removed.
pub struct Audit {
    since: Tick,
    /// Whether a look has found the node in its own configuration.
    was_member: bool,
    pub is_due: bool,
}

impl Audit {
    pub fn start(now: Tick) -> Self {
        Self { since: now, was_member: false, is_due: false }
    }
}

impl Node {
    pub fn is_removed(&self) -> bool {
        self.disk.is_removed
    }

    pub(super) fn begin_init(&mut self, cx: &mut Cx, ticket: Ticket) {
        self.phase = Phase::Initialising(ticket);
        self.disk.certificate = Certificate(cx.rng().bits() as u32);
        let servers = vec![self.me];
        self.start_raft(cx, 1).bootstrap(cx, servers).expect("an uninitialised node has no state");
    }

    pub(super) fn write_root_key(&mut self, cx: &mut Cx, ticket: Ticket) {
        let key = RootKey(cx.rng().bits());
        self.raft.iter_mut().for_each(|raft| raft.propose(cx, Command::Init(key).entry(), Waiter::Init(ticket)));
    }

    pub(super) fn end_init(&mut self, cx: &mut Cx, ticket: Ticket) {
        log!(cx, Info, "core: root token generated");
        self.phase = Phase::Sealed;
        self.stop_raft(cx);
        cx.report(Report::Answer(ticket, Ok(Output::Nothing)));
        self.unseal_by_itself(cx);
    }

    /// Starts the log with the peers that the active node has given.
    pub(super) fn enter_cluster(&mut self, cx: &mut Cx, peers: Rc<Configuration>, certificate: Certificate) {
        self.phase = Phase::Joined;
        self.disk.certificate = certificate;
        self.start_raft(cx, LONG_TIMEOUTS).begin_log(cx, peers);
        self.await_keyring(cx);
    }

    pub(super) fn await_keyring(&mut self, cx: &mut Cx) {
        if self.phase != Phase::Joined {
            return;
        }
        if self.raft.as_ref().is_some_and(|raft| raft.state().tables.root_key.is_some()) {
            return self.unseal(cx);
        }
        let wait = match self.config.seal() {
            Seal::Auto => self.started.until_next(Duration::secs(5), cx.tick()),
            Seal::Shamir => Duration::secs(1),
        };
        cx.set_timer(wait, Timer::AwaitKeyring);
    }

    pub(super) fn unseal_by_itself(&mut self, cx: &mut Cx) {
        if self.config.seal() == Seal::Auto && !self.is_removed() {
            self.unseal(cx);
        }
    }

    /// It needs no quorum.
    pub(super) fn unseal(&mut self, cx: &mut Cx) {
        if self.raft.is_none() && self.start_raft(cx, LONG_TIMEOUTS).configuration().servers().len() == 1 {
            self.end_long_timeouts(cx);
        }
        let root_key = self.raft.as_ref().and_then(|raft| raft.state().tables.root_key);
        self.phase = Phase::Unsealed(root_key);
        log!(cx, Info, "core: vault is unsealed");
        fact!(cx, Fact::detail("is unsealed").reads([Key::own(PROCESS)]).writes([Key::own(PROCESS)]));
        self.begin_standby(cx);
    }

    /// The node must not be active.
    pub(super) fn seal(&mut self, cx: &mut Cx) {
        self.phase = Phase::Sealed;
        self.stop_raft(cx);
        self.end_standby(cx);
        cx.reach(Branch::Seals);
        log!(cx, Info, "core: vault is sealed");
        fact!(cx, Fact::notable("is sealed").reads([Key::own(PROCESS), Key::last_step()]).writes([Key::own(PROCESS)]));
        self.release_held(cx);
    }

    pub(super) fn mark_removed(&mut self, cx: &mut Cx) {
        self.disk.is_removed = true;
        cx.reach(Branch::FindsItselfRemoved);
        log!(cx, Error, "core: shutting down core: error=\"node has been removed from the HA cluster\"");
        fact!(cx, {
            let causes = [Key::shared(entry(REMOVAL, cx.ip())), Key::shared(PEERS)];
            Fact::notable("finds that it is no member of the cluster").reads(causes).writes([Key::own(PROCESS)])
        });
        self.seal(cx);
    }

    /// Stands for the loops that look at Raft every 50 ms and every second.
    #[inline]
    pub(super) fn watch_own_state(&mut self, cx: &mut Cx) {
        let Some(raft) = &self.raft else { return };
        let is_member = raft.configuration().server(self.me.id).is_some();
        let has_news = self.rules.removed_node_seals && is_member != self.audit.was_member;
        let has_other_key = matches!(self.phase, Phase::Unsealed(key) if key != raft.state().tables.root_key);
        if (has_news || has_other_key) && !std::mem::replace(&mut self.audit.is_due, true) {
            let wait = if has_news { self.audit.since.until_next(AUDIT_INTERVAL, cx.tick()) } else { AUDIT_INTERVAL };
            cx.set_alarm(&mut self.alarms.audit, wait, Timer::Audit);
        }
        if raft.timeout() > self.raft_config().timeout && !raft.is_follower() {
            self.end_long_timeouts(cx);
        }
    }

    /// Seals a node that has been removed, or whose storage a restore has put under another key.
    pub(super) fn audit(&mut self, cx: &mut Cx) {
        let Some(raft) = &self.raft else { return };
        let is_member = raft.configuration().server(self.me.id).is_some();
        self.audit.is_due = false;
        self.audit.was_member |= is_member;
        let stored_key = raft.state().tables.root_key;
        let has_other_key = match &mut self.phase {
            Phase::Unsealed(key) => std::mem::replace(key, stored_key) != stored_key,
            _ => false,
        };
        if self.rules.removed_node_seals && self.audit.was_member && !is_member {
            self.mark_removed(cx);
        } else if has_other_key && self.config.seal() == Seal::Shamir {
            log!(cx, Info, "core: failed to perform key upgrades, sealing");
            self.seal(cx);
        }
    }

    pub(super) fn end_long_timeouts(&mut self, cx: &mut Cx) {
        cx.cancel(&mut self.alarms.end_of_long_timeouts);
        let timeout = self.raft_config().timeout;
        self.raft.iter_mut().for_each(|raft| raft.set_timeout(cx, timeout));
    }

    fn raft_config(&self) -> raft::Config {
        raft::Config {
            id: self.me.id,
            certificate: self.disk.certificate,
            ..raft::Config::scaled(self.config.performance_multiplier)
        }
    }

    /// Hearing from a leader does not end the long timeouts. Only standing does, or a timer of their own.
    fn start_raft(&mut self, cx: &mut Cx, stretch: u64) -> &mut Raft {
        let usual = self.raft_config();
        let config = raft::Config { timeout: usual.timeout * stretch, ..usual };
        if stretch > 1 {
            let wait = config.timeout + cx.rng().up_to(config.timeout);
            cx.set_alarm(&mut self.alarms.end_of_long_timeouts, wait, Timer::EndOfLongTimeouts);
        }
        self.audit = Audit::start(cx.tick());
        cx.report(Report::Local);
        let stable = std::mem::take(&mut self.disk.raft);
        self.raft.insert(Raft::start(cx, self.rules.raft, config, stable, Store::new(Tables::default())))
    }

    fn stop_raft(&mut self, cx: &mut Cx) {
        self.drop_duty(cx);
        cx.cancel(&mut self.alarms.audit);
        cx.cancel(&mut self.alarms.end_of_long_timeouts);
        self.raft.iter_mut().for_each(|raft| raft.shut_down(cx));
        self.settle(cx);
        if let Some(raft) = self.raft.take() {
            self.disk.raft = raft.stable().clone();
        }
        cx.report(Report::Local);
    }
}
