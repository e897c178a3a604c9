//! Consul's conditions, on real agents.

use churnsim_engine::HostId;
use churnsim_scenario::{Nodes, Picks};

use super::api::Member;
use super::lookout::Sight;
use super::rig::Rig;
use super::scene::Leader;
use crate::system::conditions::{Condition, SeenBy};
use crate::system::verbs::Target;

impl Rig {
    /// With several clusters, a condition that names no node must hold in each.
    pub fn meets(&self, condition: &Condition, picks: &Picks) -> bool {
        let every_leader =
            |holds: &dyn Fn(Leader) -> bool| self.clusters().all(|cluster| self.leader(cluster).is_some_and(holds));
        let each = |nodes: &Nodes, holds: &dyn Fn(Leader, HostId) -> bool| {
            picks[*nodes].iter().all(|&host| self.leader(self.cluster(host)).is_some_and(|leader| holds(leader, host)))
        };
        match condition {
            Condition::Leader(None) => every_leader(&|_| true),
            Condition::Leader(Some(nodes)) => picks[*nodes].iter().any(|&host| self.leading(host).is_some()),
            Condition::FailureTolerance(count) => every_leader(&|leader| leader.spare_voters as u64 >= *count),
            Condition::LeaderChanges { at_least, at_most } => (*at_least..=*at_most).contains(&self.elections),
            Condition::Voter(nodes) => {
                each(nodes, &|leader, host| self.seat(leader, host).is_some_and(|seat| seat.voter))
            }
            Condition::Peer(nodes) => each(nodes, &|leader, host| self.seat(leader, host).is_some()),
            Condition::Voters(count) => every_leader(&|leader| leader.sight.voters().count() as u64 == *count),
            Condition::RequestOk(nodes) => picks[*nodes].iter().all(|&host| self.takes_requests(host)),
            Condition::Registered(nodes) => {
                each(nodes, &|leader, host| self.missing_from_catalog(leader, host).is_none())
            }
            Condition::AutopilotHealthy => every_leader(&|leader| leader.sight.is_autopilot_healthy),
            Condition::Member { who: Target::Nodes(nodes), status, seen_by } => picks[*nodes].iter().all(|&host| {
                let is_other = |viewer| viewer != host && self.cluster(viewer) == self.cluster(host);
                self.agree(seen_by, picks, is_other, |sight| self.status_of(sight, host) == *status)
            }),
            Condition::Member { who: Target::Name(name), status, seen_by } => {
                let cluster = self.cluster_named(name);
                let is_other =
                    |viewer| self.name(viewer) != name && cluster.is_none_or(|own| own == self.cluster(viewer));
                self.agree(seen_by, picks, is_other, |sight| sight.member(name).and_then(Member::status) == *status)
            }
        }
    }

    fn agree(
        &self,
        seen_by: &SeenBy,
        picks: &Picks,
        is_other: impl Fn(HostId) -> bool,
        sees: impl Fn(&Sight) -> bool,
    ) -> bool {
        let mut others = self.running().filter(|(host, _)| is_other(*host)).map(|(_, sight)| sight);
        match seen_by {
            SeenBy::All => others.all(sees),
            SeenBy::Any => others.any(sees),
            SeenBy::Nodes(nodes) => picks[*nodes].iter().all(|&host| self.sight(host).is_some_and(&sees)),
        }
    }
}
