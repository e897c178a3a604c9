//! What the active node has heard from the standbys. Autopilot judges them by that alone, and not by what Raft delivers.
//!
//! Follows `FollowerStates` and the `Delegate` in Vault 1.20 `physical/raft/raft_autopilot.go`.

use churnsim_engine::{Duration, Tick, Time, log};
use churnsim_hashicorp::autopilot::{
    self, Application as _, Delegate, Fetch, KnownServer, KnownServers, NodeStatus, Round,
};
use churnsim_hashicorp::raft::{Change, Configuration, Index, Server, ServerId, Stats, Term};

use super::wire::Waiter;
use super::{Cx, ECHO_INTERVAL, Node, Raft};

pub struct Follower {
    pub server: Server,
    /// The last entry that it says it has applied.
    pub applied: (Term, Index),
    heard: Tick,
    /// Once it has missed an echo: when it was last heard, by the calendar, which goes on through skipped time.
    pub silent_since: Option<Time>,
    is_dead: bool,
}

impl Follower {
    /// When it will count as dead, if that is yet to come.
    pub fn death(&self, config: &autopilot::Config) -> Option<Time> {
        let since = self.silent_since.filter(|_| config.cleanup_dead_servers && !self.is_dead)?;
        Some(since + config.dead_server_last_contact_threshold)
    }
}

#[derive(Default)]
pub struct Followers {
    me: Option<Server>,
    states: Vec<Follower>,
}

impl Followers {
    pub fn get(&self, id: ServerId) -> Option<&Follower> {
        self.states.iter().find(|follower| follower.server.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Follower> {
        self.states.iter()
    }

    /// Every peer counts as just heard, so each new active node starts the clock of a dead one again.
    pub(super) fn begin(&mut self, cx: &Cx, me: Server, configuration: &Configuration) {
        self.me = Some(me);
        configuration.servers().iter().filter(|server| server.id != me.id).for_each(|&server| self.welcome(cx, server));
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(super) fn welcome(&mut self, cx: &Cx, server: Server) {
        self.forget(server.id);
        self.states.push(Follower {
            server,
            applied: (Term(0), 0),
            heard: cx.tick(),
            silent_since: None,
            is_dead: false,
        });
    }

    pub(super) fn forget(&mut self, id: ServerId) {
        self.states.retain(|follower| follower.server.id != id);
    }

    pub(super) fn hear(&mut self, cx: &Cx, id: ServerId, applied: (Term, Index)) {
        if let Some(follower) = self.states.iter_mut().find(|follower| follower.server.id == id) {
            *follower =
                Follower { server: follower.server, applied, heard: cx.tick(), silent_since: None, is_dead: false };
        }
    }

    pub(super) fn note_silence(&mut self, cx: &Cx, raft: &Raft) {
        let Some(config) = Node::config(raft.state()) else { return };
        for follower in &mut self.states {
            let silence = cx.tick() - follower.heard;
            if silence > ECHO_INTERVAL + Duration::secs(2) {
                follower.silent_since.get_or_insert(Time::ZERO + (cx.now() - (Time::ZERO + silence)));
            }
            follower.is_dead |= follower.death(&config).is_some_and(|death| cx.now() > death);
        }
    }
}

impl KnownServers for &Followers {
    fn all(&self) -> impl Iterator<Item = KnownServer> {
        let known = |server: Server, status| KnownServer { id: server.id, name: None, ip: server.address.ip, status };
        let status = |follower: &Follower| if follower.is_dead { NodeStatus::Left } else { NodeStatus::Alive };
        let others = self.states.iter().map(move |follower| known(follower.server, status(follower)));
        self.me.map(|me| known(me, NodeStatus::Alive)).into_iter().chain(others)
    }
}

impl Delegate<Node> for Followers {
    fn known_servers(&self) -> impl KnownServers {
        self
    }

    fn fetch_stats(&mut self, cx: &mut Cx, server: KnownServer, _: Round) -> Fetch {
        let Some(follower) = self.get(server.id).filter(|_| self.me.is_none_or(|me| me.id != server.id)) else {
            return Fetch::Own;
        };
        let (last_term, last_index) = follower.applied;
        Fetch::Known(Stats { last_contact: Some(cx.tick() - follower.heard), last_term, last_index })
    }

    fn remove_failed_server(&mut self, cx: &mut Cx, raft: &mut Raft, server: KnownServer) {
        log!(cx, Info, "storage.raft: removing dead server from raft configuration: id={}", server.id);
        raft.change(cx, Change::Remove(server.id), Waiter::Removal(server.id, None));
    }
}
