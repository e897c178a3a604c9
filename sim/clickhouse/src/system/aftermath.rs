//! The follow-up checks after the user's steps.

use churnsim_engine::HostId;
use churnsim_scenario::Cue;

use super::breach::Breach;
use super::state::look;
use super::{ClickHouse, World};
use crate::config::GENERATED_CLUSTERS;
use crate::server::Twins;
use crate::sql::Engine;

pub fn follow_up(cue: &Cue<'_, ClickHouse>) {
    let checks = [first_failure, first_moved_replica, first_shared_table];
    let failure = checks.into_iter().find_map(|check| check(&cue.world()));
    if let Some((host, breach)) = failure {
        cue.report_follow_up(Some(host), &breach);
    }
}

/// The first host on which an object cannot be read, or a table or a database is read-only, and why.
fn first_failure(world: &World) -> Option<(HostId, Breach<'static>)> {
    if world.state.installation.as_ref()?.spec().is_stopped {
        return None;
    }
    let mut twins = Twins::default();
    world.state.hosts().find_map(|host| {
        let checked = look(world).connect(host).and_then(|server| {
            server.read_all(&mut twins)?;
            server.all_writable().and(server.all_take_ddl())
        });
        Some((host, Breach::QueryFails { host: world.handle(host).to_owned(), error: checked.err()? }))
    })
}

/// A table keeps the place in Keeper that the macros gave when it was loaded.
fn first_moved_replica(world: &World) -> Option<(HostId, Breach<'static>)> {
    world.state.hosts().find_map(|host| {
        let server = look(world).view(host)?;
        let mut tables = server.volume.tables().filter(|table| table.replica.is_some());
        let moved = tables.find(|table| server.memory.replica_of(&table.object).ok().flatten() != table.replica)?;
        Some((host, Breach::MacrosMoved { host: world.handle(host).to_owned(), table: moved.object.name.clone() }))
    })
}

/// A Distributed table whose shards have one path in Keeper, as when that lacks `{shard}`.
fn first_shared_table(world: &World) -> Option<(HostId, Breach<'static>)> {
    let initiators = world.state.layout.iter().filter_map(|shards| look(world).view(*shards.first()?.first()?));
    initiators.flat_map(|server| server.volume.tables().map(move |table| (server, table))).find_map(
        |(server, table)| {
            let Engine::Distributed { cluster, table, .. } = &table.object.engine else { return None };
            let cluster = server.memory.cluster(cluster).ok().filter(|it| !GENERATED_CLUSTERS.contains(&&*it.name))?;
            let [first, .., last] = &cluster.shards[..] else { return None };
            let [host, other] = [first, last].map(|shard| shard.replicas[0]);
            let path = |host| Some(&look(world).volume(host)?.get(table)?.replica.as_ref()?.path);
            (path(host)? == path(other)?).then(|| {
                let [handle, other] = [host, other].map(|host| world.handle(host).to_owned());
                (host, Breach::ShardsShareTable { host: handle, other, table: table.clone() })
            })
        },
    )
}
