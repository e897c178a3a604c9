//! The removal of dead servers. There is no grace period.
//!
//! Follows `pruneDeadServers` in raft-autopilot v0.1.6 `reconcile.go`, and in Consul 1.7.3 `autopilot.go`.

use churnsim_engine::{Context, Fact, Key, fact, log};

use super::{Application, Autopilot, Branch, Config, Delegate, KnownServer, KnownServers, NodeStatus, Report, logged};
use crate::cause_keys::{MEMBER, entry};
use crate::raft::{Change, Configuration, Raft, Server, ServerId, Wording};

enum Removal {
    /// In Raft but unknown to the application: removed directly.
    Stale(Server),
    /// Left to the application.
    Failed(KnownServer),
}

impl Autopilot {
    pub(super) fn remove_dead_servers<A: Application>(
        &mut self,
        cx: &mut Context<A>,
        raft: &mut Raft<A>,
        delegate: &mut impl Delegate<A>,
    ) {
        let known = delegate.known_servers();
        let removals = self.removals(raft, &known, |id| self.server_for(cx.rng(), &known, id));
        drop(known);
        for removal in removals {
            match removal {
                Removal::Failed(server) => {
                    let what = "Attempting removal of failed server node";
                    let name = || server.name.map_or(server.id.to_string(), |name| cx.text(name).to_owned());
                    let id = || if A::WORDING == Wording::Old { String::new() } else { format!("id={} ", server.id) };
                    log!(cx, Info, "{}: {what}: {}name={}", A::AUTOPILOT_LOGGER, id(), name());
                    cx.reach(Branch::RemovesFailedServer);
                    fact!(cx, eviction(cx, server));
                    cx.report(Report::Evicted(server.id).into());
                    delegate.remove_failed_server(cx, raft, server);
                }
                Removal::Stale(server) => {
                    log!(
                        cx,
                        Info,
                        "{}: Attempting removal of stale server: server={}",
                        A::AUTOPILOT_LOGGER,
                        logged(server)
                    );
                    cx.reach(Branch::RemovesStaleServer);
                    cx.report(Report::Evicted(server.id).into());
                    self.make_change(cx, raft, Change::Remove(server.id));
                }
            }
        }
    }

    /// Whether a clean-up could remove a server, in whatever order they are listed.
    pub fn may_remove_dead_servers(&self, raft: &Raft<impl Application>, known: &impl KnownServers) -> bool {
        let is_present = |server: &KnownServer| matches!(server.status, NodeStatus::Alive | NodeStatus::Leaving);
        let least_alive = |id| self.candidates(known, id).min_by_key(is_present);
        let is_effective = |removal: &Removal| match removal {
            Removal::Stale(server) => raft.configuration().after(Change::Remove(server.id)).is_ok(),
            Removal::Failed(_) => true,
        };
        self.is_leading && self.removals(raft, known, least_alive).iter().any(is_effective)
    }

    fn removals<A: Application>(
        &self,
        raft: &Raft<A>,
        known: &impl KnownServers,
        server_for: impl FnMut(ServerId) -> Option<KnownServer>,
    ) -> Vec<Removal> {
        match A::config(raft.state()).filter(|config| config.cleanup_dead_servers) {
            None => Vec::new(),
            Some(config) if self.rules.autopilot_library => {
                self.as_many_as_is_safe(config, raft.configuration(), server_for)
            }
            Some(config) => self.all_or_none(config, raft.configuration(), known),
        }
    }

    /// The built-in autopilot matches by address, and removes either all dead voters or none.
    fn all_or_none(&self, config: Config, configuration: &Configuration, known: &impl KnownServers) -> Vec<Removal> {
        let servers = configuration.servers();
        let mut certain = Vec::new();
        let mut dead = Vec::new();
        for failed in known.all().filter(|server| server.status == NodeStatus::Failed) {
            let is_non_voter = servers.iter().any(|server| server.address.ip == failed.ip && !server.is_voter);
            let list = if is_non_voter && self.rules.remove_failed_non_voters { &mut certain } else { &mut dead };
            list.push(Removal::Failed(failed));
        }
        let stale = servers.iter().filter(|server| !known.all().any(|known| known.ip == server.address.ip));
        dead.extend(stale.copied().map(Removal::Stale));
        let voters = configuration.voters().count();
        let limit =
            if self.rules.remove_any_minority { voters.saturating_sub(1) / 2 } else { (voters / 2).saturating_sub(1) };
        if dead.len() <= limit && (!self.rules.min_quorum || voters - dead.len() >= config.min_quorum as usize) {
            certain.extend(dead);
        }
        certain
    }

    /// The library matches by ID, removes every dead non-voter, and takes stale voters before failed ones.
    fn as_many_as_is_safe(
        &self,
        config: Config,
        configuration: &Configuration,
        mut server_for: impl FnMut(ServerId) -> Option<KnownServer>,
    ) -> Vec<Removal> {
        let servers = configuration.servers().iter().map(|&server| (server, server_for(server.id)));
        let mut dead: Vec<_> = servers.filter(|(_, known)| known.is_none_or(|known| !self.is_alive(known))).collect();
        dead.sort_by_key(|(server, known)| (server.is_voter, known.is_some(), server.id));
        let counts = |server: &Server| server.is_voter || self.rules.counts_future_voters;
        let mut voters = configuration.servers().iter().filter(|server| counts(server)).count();
        let mut budget = voters.saturating_sub(1) / 2;
        dead.retain(|(server, _)| {
            let is_spared = counts(server) && (voters <= config.min_quorum as usize || server.is_voter && budget == 0);
            if counts(server) && !is_spared {
                voters -= 1;
                budget = budget.saturating_sub(1);
            }
            !is_spared
        });
        let lost_votes = dead.iter().filter(|(server, _)| server.is_voter).count();
        assert!(lost_votes * 2 < configuration.servers().len().max(1), "only a minority is removed at once");
        dead.into_iter().map(|(server, known)| known.map_or(Removal::Stale(server), Removal::Failed)).collect()
    }
}

fn eviction(cx: &Context<impl Application>, server: KnownServer) -> Fact {
    let Some(name) = server.name.map(|name| cx.text(name)) else {
        let text = format!("has autopilot remove {} as a dead server", cx.label_address(server.ip));
        return Fact::notable(text).reads([Key::steps_at(server.ip)]).writes([Key::own(entry(MEMBER, server.ip))]);
    };
    let member = || [Key::own(entry(MEMBER, name))];
    Fact::notable(format!("has autopilot remove {name} as a dead server")).reads(member()).writes(member())
}
