//! The scripts around the user's steps on real agents: the boot before them, and the follow-up checks after.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Done, Failure, HostAction, try_all};

use super::commands::{act, join, provision, put, refused};
use super::rig::Cue;
use super::transfer::{can_transfer, make_leader};
use crate::config::Role;
use crate::system::setup::ClusterId;
use crate::system::verbs::KeyValue;

const PATIENCE: Duration = Duration::mins(2);
const WRITE_PATIENCE: Duration = Duration::secs(20);

/// Starts the servers, then the clients, and makes one write in each cluster.
pub async fn boot(cue: &Cue<'_>) -> Done {
    let clusters = cue.world().clusters();
    try_all(clusters.map(|cluster| boot_cluster(cue, cluster))).await.map(drop)
}

async fn boot_cluster(cue: &Cue<'_>, cluster: ClusterId) -> Done {
    let hosts = cue.world().ledger.existing_hosts().into_iter();
    let hosts = hosts.filter(|&host| cue.world().cluster(host) == cluster);
    let (servers, clients): (Vec<HostId>, Vec<HostId>) = hosts.partition(|&host| cue.world().is_server(host));
    let Some(&first) = servers.first() else { return refused("a cluster has no server") };
    start_in_turn(cue, &servers, first).await?;
    let elected = cue.within(Duration::mins(10), cue.until(|rig| rig.leader(cluster).is_some())).await;
    elected.or_else(|_| refused("the servers elect no leader"))?;
    start_in_turn(cue, &clients, first).await?;
    write_patiently(cue, first).await
}

/// The pauses give each process its own phase, since its tickers count from its start.
async fn start_in_turn(cue: &Cue<'_>, hosts: &[HostId], contact: HostId) -> Done {
    for &host in hosts {
        let pause = cue.rng().up_to(Duration::secs(2) / hosts.len() as u64);
        cue.sleep(pause).await;
        act(cue, host, &HostAction::Start).await?;
        let has_join_list = !cue.world().ledger.state.fleet[host].config.retry_join.is_empty();
        if !has_join_list && host != contact {
            join(cue, host, &[contact]).await?;
        }
    }
    Ok(())
}

/// A write, repeated for a while as an application would.
async fn write_patiently(cue: &Cue<'_>, host: HostId) -> Done {
    let give_up = cue.now() + WRITE_PATIENCE;
    loop {
        match put(cue, host, &KeyValue::default()).await {
            Err(_) if cue.now() < give_up => cue.sleep(Duration::millis(500)).await,
            result => return result,
        }
    }
}

/// The simulation's checks. On a release that cannot transfer leadership, only the present leader is tried.
pub async fn follow_up(cue: &Cue<'_>) {
    let clusters = cue.world().clusters();
    for cluster in clusters {
        let voters = cue.wait_for(|rig| {
            let leader = rig.leader(cluster)?;
            let may_lead = |&host: &HostId| host == leader.host || can_transfer(&rig.ledger.system);
            let has_vote = |&host: &HostId| rig.seat(leader, host).is_some_and(|seat| seat.voter);
            Some((leader.host, rig.running_servers(cluster).filter(has_vote).filter(may_lead).collect::<Vec<_>>()))
        });
        let Ok((leader, voters)) = cue.within(PATIENCE, voters).await else {
            cue.fail_follow_up(None, "there is no leader to take a write".into());
            continue;
        };
        for voter in voters {
            lead_and_write(cue, cluster, voter).await;
        }
        welcome_client(cue, cluster, leader).await;
    }
}

async fn lead_and_write(cue: &Cue<'_>, cluster: ClusterId, voter: HostId) {
    let handle = cue.world().handle(voter).to_owned();
    cue.remark(|| format!("aftermath: {handle} leads, and takes a write through every agent"));
    cue.world().heir = Some(voter);
    let led = cue.within(PATIENCE, make_leader(cue, voter)).await.flatten();
    cue.world().heir = None;
    if let Err(failure) = led {
        return cue.fail_follow_up(Some(voter), format!("{handle} could not be made the leader: {failure}"));
    }
    let agents: Vec<HostId> = cue.world().running_in(cluster).map(|(host, _)| host).collect();
    let write = async |host| {
        if let Err(failure) = cue.within(PATIENCE, write_patiently(cue, host)).await.flatten() {
            cue.fail_follow_up(Some(host), format!("while {handle} leads, a write fails: {failure}"));
        }
        Ok::<_, Failure>(())
    };
    cue.on_each(&agents, &write).await.expect("a failed write is recorded, not returned");
}

async fn welcome_client(cue: &Cue<'_>, cluster: ClusterId, contact: HostId) {
    let client = provision(&mut cue.world(), cluster, Role::Client);
    cue.remark(|| format!("aftermath: a fresh client, {}, joins", cue.world().handle(client)));
    let joined = cue.within(PATIENCE, async {
        start_in_turn(cue, &[client], contact).await?;
        cue.until(|rig| rig.leader(cluster).is_some_and(|leader| rig.missing_from_catalog(leader, client).is_none()))
            .await;
        Ok(())
    });
    if let Err(failure) = joined.await.flatten() {
        cue.fail_follow_up(
            Some(client),
            format!("a fresh client did not get its services into the catalog: {failure}"),
        );
    }
}
