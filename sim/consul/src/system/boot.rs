//! The boot of the model's clients.

use churnsim_engine::{Duration, HostId};
use churnsim_hashicorp::cluster::Cue;
use churnsim_hashicorp::cluster::boot::start_in_turn;
use churnsim_hashicorp::memberlist::Exchange;
use churnsim_scenario::Done;

use super::{View, World};
use crate::agent::Agent;

/// The gossip of a boot grows with the square of the agents, and leaves nothing behind but their tables.
const GOSSIPED_CLIENTS: usize = 100;
const JOIN_TIME: Duration = Duration::secs(5);

/// Many clients join with their gossip muted, and then exchange their tables directly.
pub async fn launch_clients(cue: &Cue<'_, Agent>, servers: &[HostId], clients: &[HostId]) -> Done {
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
    let merge = |world: &mut World, host, table: &Exchange<churnsim_hashicorp::serf::Roster<Agent>>| {
        _ = world.invoke(host, |agent, cx| {
            let serf = &mut agent.serf;
            _ = serf.memberlist.merge(cx, &mut serf.roster, table);
            agent.settle_merge(cx);
        });
    };
    let view = View::of(world);
    let has_joined = |host: &HostId| view.status_of(hub, *host).is_some();
    let joined: Vec<HostId> = hosts.iter().copied().filter(has_joined).filter(|&host| host != hub).collect();
    for &host in &joined {
        table(world, host).into_iter().for_each(|table| merge(world, hub, &table));
    }
    if let Some(table) = table(world, hub) {
        joined.iter().for_each(|&host| merge(world, host, &table));
    }
    hosts.iter().for_each(|&host| _ = world.invoke(host, |agent, _| agent.serf.mute(false)));
}
