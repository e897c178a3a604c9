//! What the boot and the aftermath do to real agents.

use churnsim_engine::HostId;
use churnsim_scenario::{Done, HostAction};

use super::commands;
use super::rig::{Cue, Rig};
use super::transfer::{self, can_transfer};
use crate::config::Role;
use crate::system::World;
use crate::system::attendant::Attendant;
use crate::system::setup::ClusterId;
use crate::system::verbs::KeyValue;

impl Attendant for Rig {
    fn books(&mut self) -> &mut World {
        &mut self.ledger
    }

    fn leader_of(&self, cluster: ClusterId) -> Option<HostId> {
        Some(self.leader(cluster)?.host)
    }

    /// On a release that cannot transfer leadership, that is only the present leader.
    fn heirs(&self, cluster: ClusterId) -> Option<Vec<HostId>> {
        let leader = self.leader(cluster)?;
        let may_lead = |&host: &HostId| host == leader.host || can_transfer(&self.ledger.system);
        let has_vote = |&host: &HostId| self.seat(leader, host).is_some_and(|seat| seat.voter);
        Some(self.running_servers(cluster).filter(has_vote).filter(may_lead).collect())
    }

    fn agents_in(&self, cluster: ClusterId) -> Vec<HostId> {
        self.running_in(cluster).map(|(host, _)| host).collect()
    }

    fn is_in_catalog(&self, cluster: ClusterId, host: HostId) -> bool {
        self.leader(cluster).is_some_and(|leader| self.missing_from_catalog(leader, host).is_none())
    }

    fn heir(&mut self) -> &mut Option<HostId> {
        &mut self.heir
    }

    async fn launch(cue: &Cue<'_>, host: HostId) -> Done {
        commands::act(cue, host, &HostAction::Start).await
    }

    async fn provision_client(cue: &Cue<'_>, cluster: ClusterId) -> HostId {
        commands::provision(&mut cue.world(), cluster, Role::Client)
    }

    async fn join(cue: &Cue<'_>, host: HostId, contact: HostId) -> Done {
        commands::join(cue, host, &[contact]).await
    }

    async fn put(cue: &Cue<'_>, host: HostId, pair: &KeyValue) -> Done {
        commands::put(cue, host, pair).await
    }

    async fn make_leader(cue: &Cue<'_>, host: HostId) -> Done {
        transfer::make_leader(cue, host).await
    }
}
