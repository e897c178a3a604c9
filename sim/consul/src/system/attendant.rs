//! What the boot and the aftermath need of a driver, so that simulated and real agents get the same scripts.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Cue, Done, Driver, HostAction};

use super::setup::ClusterId;
use super::verbs::KeyValue;
use super::view::View;
use super::{Consul, World, boot, commands};
use crate::config::Role;

const WRITE_PATIENCE: Duration = Duration::secs(20);

pub trait Attendant: Driver<Consul> {
    /// The hosts, their clusters and their configs.
    fn books(&mut self) -> &mut World;
    fn leader_of(&self, cluster: ClusterId) -> Option<HostId>;
    /// Why the cluster has no leader, if that can be seen.
    fn why_leaderless(&self, _cluster: ClusterId) -> Option<String> {
        None
    }
    /// The running voters that can be made to lead, once there is a leader.
    fn heirs(&self, cluster: ClusterId) -> Option<Vec<HostId>>;
    fn agents_in(&self, cluster: ClusterId) -> Vec<HostId>;
    /// Whether the leader's catalog has the host and its services.
    fn is_in_catalog(&self, cluster: ClusterId, host: HostId) -> bool;
    /// The server whose election is the aftermath's own doing.
    fn heir(&mut self) -> &mut Option<HostId>;

    /// Starts a process of the boot.
    async fn launch(cue: &Cue<'_, Consul, Self>, host: HostId) -> Done;
    /// Starts the clients of a cluster whose servers have a leader.
    async fn launch_clients(cue: &Cue<'_, Consul, Self>, servers: &[HostId], clients: &[HostId]) -> Done {
        boot::start_in_turn(cue, clients, servers[0], |_, _| Ok(())).await
    }
    async fn provision_client(cue: &Cue<'_, Consul, Self>, cluster: ClusterId) -> HostId;
    async fn join(cue: &Cue<'_, Consul, Self>, host: HostId, contact: HostId) -> Done;
    async fn put(cue: &Cue<'_, Consul, Self>, host: HostId, pair: &KeyValue) -> Done;
    async fn make_leader(cue: &Cue<'_, Consul, Self>, host: HostId) -> Done;
}

pub async fn join_by_hand_if_needed<D: Attendant>(cue: &Cue<'_, Consul, D>, host: HostId, contact: HostId) -> Done {
    let has_join_list = !cue.world().books().state.fleet[host].config.retry_join.is_empty();
    if has_join_list || host == contact { Ok(()) } else { D::join(cue, host, contact).await }
}

/// A write, repeated for a while as an application would.
pub async fn write_patiently<D: Attendant>(cue: &Cue<'_, Consul, D>, host: HostId) -> Done {
    let (give_up, mut pause) = (cue.now() + WRITE_PATIENCE, Duration::millis(100));
    loop {
        match D::put(cue, host, &KeyValue::default()).await {
            Err(_) if cue.now() + pause < give_up => cue.sleep(pause).await,
            result => return result,
        }
        pause = (pause * 2).min(Duration::secs(2));
    }
}

impl Attendant for World {
    fn books(&mut self) -> &mut World {
        self
    }

    fn leader_of(&self, cluster: ClusterId) -> Option<HostId> {
        Some(View::of(self).leader(cluster)?.host)
    }

    fn why_leaderless(&self, cluster: ClusterId) -> Option<String> {
        Some(View::of(self).why_leaderless(cluster))
    }

    fn heirs(&self, cluster: ClusterId) -> Option<Vec<HostId>> {
        let view = View::of(self);
        let leader = view.leader(cluster)?;
        let servers = view.running_servers(cluster).map(|(host, ..)| host);
        Some(servers.filter(|&host| view.seat(leader, host).is_some_and(|seat| seat.is_voter)).collect())
    }

    fn agents_in(&self, cluster: ClusterId) -> Vec<HostId> {
        View::of(self).running_in(cluster).map(|(host, _)| host).collect()
    }

    fn is_in_catalog(&self, cluster: ClusterId, host: HostId) -> bool {
        let view = View::of(self);
        view.leader(cluster).is_some_and(|leader| view.missing_from_catalog(leader, host).is_none())
    }

    fn heir(&mut self) -> &mut Option<HostId> {
        &mut self.state.history.heir
    }

    async fn launch(cue: &commands::Cue<'_>, host: HostId) -> Done {
        cue.world().act(host, &HostAction::Start)
    }

    async fn launch_clients(cue: &commands::Cue<'_>, servers: &[HostId], clients: &[HostId]) -> Done {
        boot::launch_simulated_clients(cue, servers, clients).await
    }

    async fn provision_client(cue: &commands::Cue<'_>, cluster: ClusterId) -> HostId {
        commands::provision(cue, cluster, Role::Client).await
    }

    async fn join(cue: &commands::Cue<'_>, host: HostId, contact: HostId) -> Done {
        commands::join(cue, host, &[contact]).await
    }

    async fn put(cue: &commands::Cue<'_>, host: HostId, pair: &KeyValue) -> Done {
        commands::put(cue, host, pair).await
    }

    async fn make_leader(cue: &commands::Cue<'_>, host: HostId) -> Done {
        commands::make_leader(cue, host).await
    }
}
