//! How a cluster comes to be settled before the user's steps.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Done, try_all};

use super::commands::{join_by_hand_if_needed, refused, write_patiently};
use super::found;
use super::{ClusterId, ClusterOps, Cue, Product};
use churnsim_scenario::Input;

const ELECTION_PATIENCE: Duration = Duration::mins(10);

/// Starts the servers, then the clients, and makes one write in each cluster.
pub(super) async fn boot<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>) -> Done {
    let system = cue.world().ledger().system.clone();
    let clusters = || cue.world().view().fleet.clusters();
    system.clusters.iter().for_each(|cluster| found::prepare(cue.world().ledger_mut(), cluster));
    try_all(clusters().map(|cluster| boot_cluster(cue, cluster))).await?;
    if system.begins_as_found() {
        cue.settle().await;
        try_all(clusters().map(|cluster| found::reach(cue, cluster, &system.clusters[cluster.0].found))).await?;
    }
    Ok(())
}

async fn boot_cluster<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, cluster: ClusterId) -> Done {
    let hosts = cue.world().ledger().existing_hosts().into_iter();
    let hosts = hosts.filter(|&host| cue.world().view().cluster(host) == cluster);
    let hosts = hosts.filter(|&host| !found::comes_late(cue.world().ledger(), host));
    let (servers, clients): (Vec<HostId>, Vec<HostId>) =
        hosts.partition(|&host| cue.world().view().fleet.is_server(host));
    let Some(&first) = servers.first() else { return refused("a cluster has no server") };
    P::launch_servers(cue, &servers).await?;
    if cue.within(ELECTION_PATIENCE, cue.until(|driver| driver.view().leader(cluster).is_some())).await.is_err() {
        return refused(cue.world().view().why_leaderless(cluster));
    }
    D::launch_clients(cue, &servers, &clients).await?;
    write_patiently(cue, first).await
}

/// The pause gives each process its own phase, since its tickers count from its start.
pub async fn launch_one_of<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId, hosts: usize) -> Done {
    let pause = cue.rng().up_to(Duration::secs(2) / hosts.min(200) as u64);
    cue.sleep(pause).await;
    D::launch(cue, host).await
}

pub async fn start_in_turn<P: Product, D: ClusterOps<P>>(
    cue: &Cue<'_, P, D>,
    hosts: &[HostId],
    contact: HostId,
    after_start: fn(&mut D, HostId) -> Done,
) -> Done {
    for &host in hosts {
        launch_one_of(cue, host, hosts.len()).await?;
        after_start(&mut cue.world(), host)?;
        join_by_hand_if_needed(cue, host, contact).await?;
    }
    Ok(())
}
