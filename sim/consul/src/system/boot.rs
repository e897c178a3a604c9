//! How a cluster comes to be settled before the user's steps.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Cue, Done, Failure, try_all};

use super::attendant::{Attendant, join_by_hand_if_needed, write_patiently};
use super::setup::ClusterId;
use super::view::View;
use super::{Consul, World};
use churnsim_hashicorp::memberlist::Exchange;

/// The gossip of a boot grows with the square of the agents, and leaves nothing behind but their tables.
const GOSSIPED_CLIENTS: usize = 100;
const JOIN_TIME: Duration = Duration::secs(5);

/// Starts the servers, then the clients, and makes one write in each cluster.
pub async fn boot<D: Attendant>(cue: &Cue<'_, Consul, D>) -> Done {
    let clusters = cue.world().books().state.fleet.clusters();
    try_all(clusters.map(|cluster| boot_cluster(cue, cluster))).await.map(drop)
}

async fn boot_cluster<D: Attendant>(cue: &Cue<'_, Consul, D>, cluster: ClusterId) -> Done {
    let hosts = cue.world().books().existing_hosts().into_iter();
    let hosts = hosts.filter(|&host| cue.world().books().state.fleet[host].cluster == cluster);
    let (servers, clients): (Vec<HostId>, Vec<HostId>) =
        hosts.partition(|&host| cue.world().books().state.fleet.is_server(host));
    let Some(&first) = servers.first() else { return Err(Failure::Refused("a cluster has no server".into())) };
    start_in_turn(cue, &servers, first, |_, _| Ok(())).await?;
    let elected = cue.within(Duration::mins(10), cue.until(|driver| driver.leader_of(cluster).is_some())).await;
    elected.map_err(|_| {
        let cause = cue.world().why_leaderless(cluster);
        Failure::Refused(cause.unwrap_or_else(|| "the servers elect no leader".to_owned()))
    })?;
    D::launch_clients(cue, &servers, &clients).await?;
    write_patiently(cue, first).await
}

/// The pauses give each process its own phase, since its tickers count from its start.
pub async fn start_in_turn<D: Attendant>(
    cue: &Cue<'_, Consul, D>,
    hosts: &[HostId],
    contact: HostId,
    after_start: fn(&mut D, HostId) -> Done,
) -> Done {
    for &host in hosts {
        let pause = cue.rng().up_to(Duration::secs(2) / hosts.len().min(200) as u64);
        cue.sleep(pause).await;
        D::launch(cue, host).await?;
        after_start(&mut cue.world(), host)?;
        join_by_hand_if_needed(cue, host, contact).await?;
    }
    Ok(())
}

/// Many clients join with their gossip muted, and then exchange their tables directly.
pub async fn launch_simulated_clients(cue: &Cue<'_, Consul>, servers: &[HostId], clients: &[HostId]) -> Done {
    if clients.len() <= GOSSIPED_CLIENTS {
        return start_in_turn(cue, clients, servers[0], |_, _| Ok(())).await;
    }
    let mute = |world: &mut World, host| world.invoke(host, |agent, _| agent.serf.mute(true));
    cue.sleep(JOIN_TIME).await;
    servers.iter().try_for_each(|&host| mute(&mut cue.world(), host))?;
    start_in_turn(cue, clients, servers[0], mute).await?;
    cue.sleep(JOIN_TIME).await;
    exchange_tables(&mut cue.world(), servers[0], &[servers, clients].concat());
    Ok(())
}

/// Does a push/pull from each agent that has joined `hub`, and then one back, and lets all gossip again.
fn exchange_tables(world: &mut World, hub: HostId, hosts: &[HostId]) {
    let table = |world: &World, host| {
        world.sim.running(host).map(|agent| agent.serf.memberlist.exchange(&agent.serf.roster, false))
    };
    let merge = |world: &mut World, host, table: &Exchange<crate::agent::Roster>| {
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
