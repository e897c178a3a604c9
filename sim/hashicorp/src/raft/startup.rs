//! Starting from the disk, bootstrapping, and recovery from `peers.json`.
//!
//! Follows `NewRaft`, `BootstrapCluster` and `RecoverCluster` in raft v1.1.2 `api.go`.

use std::collections::VecDeque;
use std::rc::Rc;

use churnsim_engine::{Alarm, Context, Digest, fact, log};

use super::log::{Entry, Log, Mark, Payload, Snapshot};
use super::{
    Application, Branch, Config, Configuration, ConfigurationError, Lineage, Logged, Raft, Report, Role, RoleEpoch,
    Rules, Server, Stable, StateMachine, Term, Timer, facts,
};
use crate::transport::{Calls, Pooling};

impl<A: Application> Raft<A> {
    /// `state` is an empty state machine.
    pub fn start(
        cx: &mut Context<A>,
        rules: Rules,
        config: Config,
        mut stable: Stable<A::StateMachine>,
        state: A::StateMachine,
    ) -> Self {
        recover(cx, &mut stable, &rules, state.clone());
        let mut raft = Self {
            events: VecDeque::new(),
            lookup: A::AddressProvider::default(),
            id: config.id,
            ip: cx.ip(),
            rules,
            config,
            stable,
            state,
            role_alarm: Alarm::default(),
            role: Role::Follower { has_warned: false },
            epoch: RoleEpoch::default(),
            leader: None,
            last_contact: None,
            commit: 0,
            history: Digest::default(),
            latest: Logged::default(),
            committed: Logged::default(),
            followers_started: 0,
            calls: Calls::new(A::PORT, Pooling::Several, Timer::Calls.into()),
        };
        raft.load_log();
        let applied = raft.stable.applied.min(raft.stable.log.last_index());
        if A::HAS_DURABLE_STATE && applied > raft.commit {
            raft.commit_to(cx, applied);
        }
        if config.bootstraps_alone && !raft.stable.has_state() && raft.configuration().servers().is_empty() {
            let me = Server::voter(config.id, cx.ip().port(A::PORT));
            raft.bootstrap(cx, vec![me]).expect("the state is empty");
        }
        let index = raft.latest.index;
        let servers = raft.configuration();
        raft_log!(cx, Info, "initial configuration: index={index} servers={servers}");
        raft.begin_following(cx);
        raft
    }

    /// Writes the first configuration. Separate clusters thus share index 1 and term 1, with different content.
    pub fn bootstrap(&mut self, cx: &mut Context<A>, servers: Vec<Server>) -> Result<(), ConfigurationError> {
        let configuration = Rc::new(Configuration::new(servers)?);
        if !matches!(self.role, Role::Follower { .. }) || self.rules.logged_configuration && self.stable.has_state() {
            return Err(ConfigurationError::NotNew);
        }
        fact!(cx, facts::bootstrap(cx, &configuration));
        self.begin_log(cx, configuration);
        Ok(())
    }

    /// Writes the first entry, as of a new cluster or of the one that the server is joining.
    pub fn begin_log(&mut self, cx: &mut Context<A>, configuration: Rc<Configuration>) {
        self.stable.lineage = Lineage(cx.rng().bits() as u32);
        if self.rules.logged_configuration {
            self.stable.term = Term(1);
            let payload = Payload::Configuration(Rc::clone(&configuration));
            let index = self.stable.log.push(Entry { term: Term(1), mark: Mark::BOOTSTRAP, payload });
            self.note_configuration(cx, index, &configuration);
        } else {
            self.stable.peer_store = configuration;
            cx.report(Report::Configuration.into());
        }
    }

    /// An old server that has left empties its `peers.json`.
    pub fn forget_peers(&mut self) {
        self.stable.peer_store = Rc::default();
    }

    /// Restores the snapshot, and finds the last two configurations. The entries wait to be committed again.
    pub(super) fn load_log(&mut self) {
        let log = &self.stable.log;
        self.commit = log.snapshot_index();
        self.history = log.snapshot().map(|snapshot| snapshot.history).unwrap_or_default();
        self.state.restore(log.snapshot().map(|snapshot| &snapshot.state));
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

impl<M: StateMachine> Stable<M> {
    /// Why a server cannot start from this disk.
    pub fn start_error(&self, rules: &Rules) -> Option<&'static str> {
        let is_refused = rules.logged_configuration && self.recovery.is_some() && !self.has_state();
        is_refused.then_some(
            "recovery failed: refused to recover cluster with no initial state, this is probably an operator error",
        )
    }
}

/// Replays the whole log, uncommitted entries too, into a snapshot with the operator's configuration.
fn recover<A: Application>(
    cx: &mut Context<A>,
    stable: &mut Stable<A::StateMachine>,
    rules: &Rules,
    mut state: A::StateMachine,
) {
    let Some(configuration) = stable.recovery.take().map(Rc::new) else { return };
    cx.reach(Branch::RecoversPeers);
    cx.report(Report::Recovered(stable.lineage).into());
    if !rules.logged_configuration {
        stable.peer_store = configuration;
        return;
    }
    log!(cx, Info, "{}", A::RECOVERY_LINES[0]);
    state.restore(stable.log.snapshot().map(|snapshot| &snapshot.state));
    let mut history = stable.log.snapshot().map(|snapshot| snapshot.history).unwrap_or_default();
    for (_, entry) in stable.log.since_snapshot() {
        history = entry.extend(history);
        if let Payload::Command(command) = &entry.payload {
            state.apply(command);
        }
    }
    let (term, index) = stable.log.last();
    stable.log = Log::default();
    let configuration = Logged { index: 1, configuration };
    stable.log.install(Rc::new(Snapshot { index, term, configuration, history, state }));
    log!(cx, Info, "{}", A::RECOVERY_LINES[1]);
}
