//! The removal of dead servers. There is no grace period.

use churnsim_engine::{Name, fact, log};

use crate::agent::Server;
use crate::branch::Branch;
use crate::config::AutopilotConfig;
use crate::facts;
use crate::raft::{Change, RaftId, Seat};
use crate::serf::{Member, Roster, Serf, Status};
use crate::wire::{Cx, RPC_PORT, Report};

enum Removal {
    /// In Raft but unknown to Serf: removed directly.
    Stale(Seat),
    /// Forced to leave by name. The reconciler then removes it.
    Failed(Name),
}

impl Server {
    pub(super) fn remove_dead_servers(&mut self, cx: &mut Cx, serf: &mut Serf) {
        let removals = self.removals(&serf.roster, |id| self.autopilot.member_for(cx, &serf.roster, id));
        for removal in removals {
            match removal {
                Removal::Failed(name) => {
                    log!(
                        cx,
                        Info,
                        "agent.server.autopilot: Attempting removal of failed server node: name={}",
                        cx.text(name)
                    );
                    cx.reach(Branch::RemovesFailedServer);
                    fact!(cx, facts::eviction(cx.text(name)));
                    let member = serf.roster.member(name).expect("a failed server is a member");
                    cx.report(Report::Evicted(RaftId::of(&member.peer, &serf.roster.rules)));
                    serf.force_leave(cx, name, false, None);
                }
                Removal::Stale(Seat { id, ip, .. }) => {
                    let what = "agent.server.autopilot: Attempting removal of stale server";
                    log!(cx, Info, "{what}: server=\"Server (ID: \"{id}\" Address: \"{}\")\"", ip.port(RPC_PORT));
                    cx.reach(Branch::RemovesStaleServer);
                    cx.report(Report::Evicted(id));
                    self.make_change(cx, Change::Remove(id));
                }
            }
        }
    }

    /// Whether a clean-up could remove a server, in any map order.
    pub fn may_remove_dead_servers(&self, roster: &Roster) -> bool {
        let least_alive = |id| self.autopilot.members_with(roster, id).min_by_key(|member| member.status.is_present());
        let is_effective = |removal: &Removal| match removal {
            Removal::Stale(seat) => self.raft.configuration().after(Change::Remove(seat.id)).is_ok(),
            Removal::Failed(_) => true,
        };
        self.autopilot.is_leading && self.removals(roster, least_alive).iter().any(is_effective)
    }

    fn removals<'a>(&self, roster: &'a Roster, member_for: impl FnMut(RaftId) -> Option<&'a Member>) -> Vec<Removal> {
        match self.raft.store().autopilot.filter(|config| config.cleanup_dead_servers) {
            None => Vec::new(),
            Some(config) if roster.rules.autopilot_library => self.as_many_as_is_safe(config, member_for),
            Some(config) => self.all_or_none(config, roster),
        }
    }

    /// The built-in autopilot matches by address, and removes either all dead voters or none.
    fn all_or_none(&self, config: AutopilotConfig, roster: &Roster) -> Vec<Removal> {
        let (rules, seats) = (&roster.rules, self.raft.configuration().seats());
        let (mut certain, mut dead) = (Vec::new(), Vec::new());
        for member in roster.servers().filter(|member| member.status == Status::Failed) {
            let is_non_voter = seats.iter().any(|seat| seat.ip == member.peer.ip && !seat.is_voter);
            if is_non_voter && rules.remove_failed_non_voters { &mut certain } else { &mut dead }
                .push(Removal::Failed(member.peer.name));
        }
        let stale = seats.iter().filter(|seat| !roster.servers().any(|member| member.peer.ip == seat.ip));
        dead.extend(stale.copied().map(Removal::Stale));
        let voters = self.raft.configuration().voters().count();
        let limit =
            if rules.remove_any_minority { voters.saturating_sub(1) / 2 } else { (voters / 2).saturating_sub(1) };
        if dead.len() <= limit && (!rules.min_quorum || voters - dead.len() >= config.min_quorum as usize) {
            certain.extend(dead);
        }
        certain
    }

    /// The library matches by ID, removes every dead non-voter, and takes stale voters before failed ones.
    fn as_many_as_is_safe<'a>(
        &self,
        config: AutopilotConfig,
        mut member_for: impl FnMut(RaftId) -> Option<&'a Member>,
    ) -> Vec<Removal> {
        let seats = self.raft.configuration().seats().iter().map(|&seat| (seat, member_for(seat.id)));
        let mut dead: Vec<_> = seats.filter(|(_, member)| member.is_none_or(|m| !self.autopilot.is_alive(m))).collect();
        dead.sort_by_key(|(seat, member)| (seat.is_voter, member.is_some(), seat.id));
        let voters = self.raft.configuration().voters().count();
        let spare_voters = (voters.saturating_sub(1) / 2).min(voters.saturating_sub(config.min_quorum as usize));
        dead.truncate(dead.iter().filter(|(seat, _)| !seat.is_voter).count() + spare_voters);
        let removal = |(seat, member): (Seat, Option<&Member>)| {
            member.map_or(Removal::Stale(seat), |m| Removal::Failed(m.peer.name))
        };
        dead.into_iter().map(removal).collect()
    }
}
