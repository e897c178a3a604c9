//! Starting from the disk, bootstrapping, and recovery from `peers.json`.

use std::collections::VecDeque;
use std::rc::Rc;

use churnsim_engine::{Duration, fact, log};

use super::log::{Entry, Log, Payload, Snapshot};
use super::{Configuration, ConfigurationError, History, Logged, Raft, RaftId, Role, Seat, Spell, Stable, Term, Timer};
use crate::agent::{Lookup, Store};
use crate::branch::Branch;
use crate::calls::{Calls, Pooling};
use crate::config::AgentConfig;
use crate::facts;
use crate::peer::Peer;
use crate::release::Behaviour;
use crate::wire::{Cx, RPC_PORT, Report};

impl Raft {
    pub fn start(cx: &mut Cx, me: &Peer, rules: Behaviour, config: &AgentConfig, mut stable: Stable) -> Self {
        recover(cx, &mut stable, &rules);
        let multiplier = if rules.raft_multiplier { config.raft_multiplier } else { 1 };
        let mut raft = Self {
            events: VecDeque::new(),
            lookup: Lookup::default(),
            id: RaftId::of(me, &rules),
            ip: me.ip,
            rules,
            timeout: Duration::secs(multiplier.into()),
            has_pre_vote: rules.pre_vote && !config.raft_prevote_disabled,
            may_stand_alone: config.is_bootstrap(),
            stable,
            store: Store::default(),
            role: Role::Follower { has_warned: false },
            spell: Spell::default(),
            leader: None,
            last_contact: None,
            commit: 0,
            latest: Logged::default(),
            committed: Logged::default(),
            followers_started: 0,
            calls: Calls::new(RPC_PORT, Pooling::Several, Timer::Calls.into()),
        };
        raft.load_log();
        if config.is_bootstrap() && !raft.stable.has_state() && raft.configuration().seats().is_empty() {
            raft.bootstrap(cx, vec![Seat::voter(me, &rules)]).expect("the state is empty");
        }
        let (index, servers) = (raft.latest.index, raft.configuration());
        log!(cx, Info, "agent.server.raft: initial configuration: index={index} servers={servers}");
        raft.begin_following(cx);
        raft
    }

    /// Writes the first configuration. Separate clusters thus share index 1 and term 1, with different content.
    pub fn bootstrap(&mut self, cx: &mut Cx, seats: Vec<Seat>) -> Result<(), ConfigurationError> {
        let configuration = Rc::new(Configuration::new(seats)?);
        if !matches!(self.role, Role::Follower { .. }) || self.rules.logged_configuration && self.stable.has_state() {
            return Err(ConfigurationError::NotNew);
        }
        self.stable.history = History(cx.rng().bits() as u32);
        fact!(cx, facts::bootstrap(cx, &configuration));
        if self.rules.logged_configuration {
            self.stable.term = Term(1);
            let index = self
                .stable
                .log
                .push(Entry { term: Term(1), payload: Payload::Configuration(Rc::clone(&configuration)) });
            self.note_configuration(cx, index, &configuration);
        } else {
            self.stable.peer_store = configuration;
            cx.report(Report::Configuration);
        }
        Ok(())
    }

    /// An old server that has left empties its `peers.json`.
    pub fn forget_peers(&mut self) {
        self.stable.peer_store = Rc::default();
    }

    /// Restores the snapshot, and finds the last two configurations. The entries wait to be committed again.
    pub(super) fn load_log(&mut self) {
        let log = &self.stable.log;
        self.commit = log.snapshot_index();
        self.store = log.snapshot().map(|snapshot| snapshot.store.clone()).unwrap_or_default();
        self.latest = log.snapshot().map(|snapshot| snapshot.configuration.clone()).unwrap_or_default();
        self.committed = self.latest.clone();
        for (index, entry) in log.since_snapshot() {
            if let Payload::Configuration(configuration) = &entry.payload {
                let logged = Logged { index, configuration: Rc::clone(configuration) };
                self.committed = std::mem::replace(&mut self.latest, logged);
            }
        }
    }
}

impl Stable {
    /// Why a server cannot start from this disk.
    pub fn start_error(&self, rules: &Behaviour) -> Option<&'static str> {
        let is_refused = rules.logged_configuration && self.recovery.is_some() && !self.has_state();
        is_refused.then_some(
            "recovery failed: refused to recover cluster with no initial state, this is probably an operator error",
        )
    }
}

/// Replays the whole log, uncommitted entries too, into a snapshot with the operator's configuration.
fn recover(cx: &mut Cx, stable: &mut Stable, rules: &Behaviour) {
    let Some(configuration) = stable.recovery.take().map(Rc::new) else { return };
    cx.reach(Branch::RecoversPeers);
    if !rules.logged_configuration {
        stable.peer_store = configuration;
        return;
    }
    log!(cx, Info, "agent.server: found peers.json file, recovering Raft configuration...");
    let mut store = stable.log.snapshot().map(|snapshot| snapshot.store.clone()).unwrap_or_default();
    for (_, entry) in stable.log.since_snapshot() {
        if let Payload::Command(command) = &entry.payload {
            // A command that is refused changes nothing, now as when it was first applied.
            let _ = store.apply(command, rules);
        }
    }
    let (term, index) = stable.log.last();
    stable.log = Log::default();
    stable.log.install(Rc::new(Snapshot { index, term, configuration: Logged { index: 1, configuration }, store }));
    log!(cx, Info, "agent.server: deleted peers.json file after successful recovery");
}
