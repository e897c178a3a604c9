//! The scripts around the user's steps: the boot before them, and the follow-up checks after.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Done, Failure, HostAction};

use super::World;
use super::commands::{Cue, act, join, make_leader, provision, put};
use super::setup::ClusterId;
use super::verbs::KeyValue;
use super::view::View;
use crate::config::Role;
use crate::memberlist::Exchange;

const ELECTION_PATIENCE: Duration = Duration::mins(2);
const WRITE_PATIENCE: Duration = Duration::secs(20);
const JOIN_PATIENCE: Duration = Duration::mins(2);

/// The gossip of a boot grows with the square of the agents, and leaves nothing behind but their tables.
const GOSSIPED_CLIENTS: usize = 100;
const JOIN_TIME: Duration = Duration::secs(5);

/// How the agents of a boot hear of each other, once each has joined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    Gossip,
    Exchange,
}

/// Starts the servers, then the clients, and makes one write in each cluster.
pub async fn boot(cue: &Cue<'_>) -> Done {
    let clusters: Vec<ClusterId> = cue.world().state.fleet.clusters().collect();
    churnsim_scenario::try_all(clusters.into_iter().map(|cluster| boot_cluster(cue, cluster))).await.map(drop)
}

async fn boot_cluster(cue: &Cue<'_>, cluster: ClusterId) -> Done {
    let hosts = cue.world().existing_hosts();
    let hosts = hosts.into_iter().filter(|&host| cue.world().state.fleet[host].cluster == cluster);
    let (servers, clients): (Vec<HostId>, Vec<HostId>) =
        hosts.partition(|&host| cue.world().state.fleet.is_server(host));
    let Some(&first) = servers.first() else { return Err(Failure::Refused("a cluster has no server".into())) };
    start_in_turn(cue, &servers, first, Spread::Gossip).await?;
    let elected = cue.within(Duration::mins(10), cue.until(|world| View::of(world).leader(cluster).is_some())).await;
    elected.map_err(|_| Failure::Refused("the servers elect no leader".into()))?;
    if clients.len() <= GOSSIPED_CLIENTS {
        start_in_turn(cue, &clients, first, Spread::Gossip).await?;
    } else {
        cue.sleep(JOIN_TIME).await;
        servers.iter().try_for_each(|&host| cue.world().invoke(host, |agent, _| agent.serf.mute(true)))?;
        start_in_turn(cue, &clients, first, Spread::Exchange).await?;
        cue.sleep(JOIN_TIME).await;
        exchange_tables(&mut cue.world(), first, &[servers, clients].concat());
    }
    write_patiently(cue, first).await
}

/// Does a push/pull from each agent that has joined `hub`, and then one back, and lets all gossip again.
fn exchange_tables(world: &mut World, hub: HostId, hosts: &[HostId]) {
    let table = |world: &World, host| {
        world.sim.running(host).map(|agent| agent.serf.memberlist.exchange(&agent.serf.roster, false))
    };
    let merge = |world: &mut World, host, table: &Exchange| {
        _ = world.invoke(host, |agent, cx| {
            _ = agent.serf.memberlist.merge(cx, &mut agent.serf.roster, table);
            agent.settle_merge(cx);
        });
    };
    let view = View::of(world);
    let has_joined = |host: &HostId| view.sim.running(hub).and_then(|agent| view.status_of(agent, *host)).is_some();
    let joined: Vec<HostId> = hosts.iter().copied().filter(has_joined).filter(|&host| host != hub).collect();
    for &host in &joined {
        table(world, host).into_iter().for_each(|table| merge(world, hub, &table));
    }
    if let Some(table) = table(world, hub) {
        joined.iter().for_each(|&host| merge(world, host, &table));
    }
    hosts.iter().for_each(|&host| _ = world.invoke(host, |agent, _| agent.serf.mute(false)));
}

/// The pauses give each process its own phase, since its tickers count from its start.
async fn start_in_turn(cue: &Cue<'_>, hosts: &[HostId], contact: HostId, spread: Spread) -> Done {
    for &host in hosts {
        let pause = cue.rng().up_to(Duration::secs(2) / hosts.len().min(200) as u64);
        cue.sleep(pause).await;
        cue.world().act(host, &HostAction::Start)?;
        if spread == Spread::Exchange {
            cue.world().invoke(host, |agent, _| agent.serf.mute(true))?;
        }
        join_by_hand_if_needed(cue, host, contact).await?;
    }
    Ok(())
}

async fn join_by_hand_if_needed(cue: &Cue<'_>, host: HostId, contact: HostId) -> Done {
    let has_join_list = !cue.world().state.fleet[host].config.retry_join.is_empty();
    if has_join_list || host == contact { Ok(()) } else { join(cue, host, &[contact]).await }
}

/// A write, repeated for a while as an application would.
async fn write_patiently(cue: &Cue<'_>, host: HostId) -> Done {
    let (give_up, mut pause) = (cue.now() + WRITE_PATIENCE, Duration::millis(100));
    loop {
        match put(cue, host, &KeyValue::default()).await {
            Err(_) if cue.now() + pause < give_up => cue.sleep(pause).await,
            result => return result,
        }
        pause = (pause * 2).min(Duration::secs(2));
    }
}

pub async fn follow_up(cue: &Cue<'_>) {
    let clusters = cue.world().state.fleet.clusters();
    for cluster in clusters {
        let voters = cue.wait_for(|world| {
            let view = View::of(world);
            let leader = view.leader(cluster)?;
            let servers = view.running_servers(cluster).map(|(host, ..)| host);
            Some(servers.filter(|&host| view.seat(leader, host).is_some_and(|seat| seat.is_voter)).collect::<Vec<_>>())
        });
        let Ok(voters) = cue.within(ELECTION_PATIENCE, voters).await else {
            cue.fail_follow_up(None, "there is no leader to take a write".into());
            continue;
        };
        for voter in voters {
            lead_and_write(cue, cluster, voter).await;
        }
        welcome_client(cue, cluster).await;
    }
}

async fn lead_and_write(cue: &Cue<'_>, cluster: ClusterId, voter: HostId) {
    let handle = cue.world().handle(voter).to_owned();
    cue.remark(|| format!("aftermath: {handle} leads, and takes a write through every agent"));
    cue.world().state.history.heir = Some(voter);
    let led = cue.within(ELECTION_PATIENCE, make_leader(cue, voter)).await;
    cue.world().state.history.heir = None;
    if let Err(failure) = led.and_then(|led| led) {
        return cue.fail_follow_up(Some(voter), format!("{handle} could not be made the leader: {failure}"));
    }
    let agents: Vec<HostId> = View::of(&cue.world()).running_in(cluster).map(|(host, _)| host).collect();
    let write = async |host| {
        if let Err(Failure::Refused(why)) = cue
            .within(ELECTION_PATIENCE, write_patiently(cue, host))
            .await
            .unwrap_or_else(|late| Err(Failure::Refused(late.to_string())))
        {
            cue.fail_follow_up(Some(host), format!("while {handle} leads, a write fails: {why}"));
        }
        Ok(())
    };
    cue.on_each(&agents, &write).await.expect("a failed write is recorded, not returned");
}

async fn welcome_client(cue: &Cue<'_>, cluster: ClusterId) {
    let client = provision(cue, cluster, Role::Client).await;
    cue.remark(|| format!("aftermath: a fresh client, {}, joins", cue.world().handle(client)));
    let joined = cue.within(JOIN_PATIENCE, async {
        act(cue, client, &HostAction::Start).await?;
        let leader = cue.wait_for(|world| Some(View::of(world).leader(cluster)?.host)).await;
        join_by_hand_if_needed(cue, client, leader).await?;
        cue.until(|world| {
            let view = View::of(world);
            view.leader(cluster).is_some_and(|leader| view.missing_from_catalog(leader, client).is_none())
        })
        .await;
        Ok(())
    });
    if let Err(failure) = joined.await.and_then(|joined| joined) {
        cue.fail_follow_up(
            Some(client),
            format!("a fresh client did not get its services into the catalog: {failure}"),
        );
    }
}
