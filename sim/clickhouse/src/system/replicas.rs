//! The invariants that compare a shard's replicas, and that follow rows.

use churnsim_engine::{HostId, Key};
use churnsim_scenario::Findings;

use super::World;
use super::breach::Breach;
use super::state::{has_stateful_set, is_ready, look, pod};
use crate::facts;
use crate::server::{Table, View, Volume, definition};
use crate::sql::{Engine, ObjectName};

/// The servers among these that should be in step: the ready ones, and any that runs while no pass does.
fn settled<'a>(world: &'a World, hosts: &'a [HostId]) -> impl Iterator<Item = View<'a>> {
    let counts = |host: &&HostId| !world.state.is_operator_busy() || is_ready(world, **host);
    hosts.iter().filter(counts).filter_map(|&host| look(world).view(host))
}

pub fn lacks<'a>(volume: &Volume, other: &'a Volume) -> Option<&'a ObjectName> {
    let differs = volume.schema().digest != other.schema().digest;
    differs.then(|| other.tables().map(|table| &table.object.name).find(|name| volume.get(name).is_none()))?
}

/// Each table that both have, as each has it.
fn pairs<'a>(own: View<'a>, other: View<'a>) -> impl Iterator<Item = (&'a Table, &'a Table)> {
    other.volume.tables().filter_map(move |theirs| Some((own.volume.get(&theirs.object.name)?, theirs)))
}

fn schema_difference<'a>(world: &'a World, own: View<'a>, other: View<'a>) -> Option<Breach<'a>> {
    let [host, other_host] = [own.host, other.host].map(|host| world.handle(host));
    if let Some(name) = other.volume.databases.keys().find(|name| !own.volume.databases.contains_key(*name)) {
        return Some(Breach::DatabaseMissing { host, name, other: other_host });
    }
    if own.volume.schema().digest == other.volume.schema().digest {
        return None;
    }
    if let Some(name) = lacks(own.volume, other.volume) {
        return Some(Breach::ObjectMissing { host, name, other: other_host });
    }
    pairs(own, other).find_map(|(ours, theirs)| {
        if definition(&ours.object) != definition(&theirs.object) {
            return Some(Breach::DefinitionDiffers { host, name: &ours.object.name, other: other_host });
        }
        let column = ours.object.columns.first_difference(&theirs.object.columns)?;
        Some(Breach::ColumnDiffers { host, table: &ours.object.name, column, other: other_host })
    })
}

fn row_difference<'a>(world: &'a World, own: View<'a>, other: View<'a>) -> Option<Breach<'a>> {
    if own.volume.contents().digest == other.volume.contents().digest {
        return None;
    }
    // This macro is there to make each host a shard of its own.
    let is_apart = |table: &Table| matches!(&table.object.engine, Engine::Replicated { path, .. } if path.contains("{all-sharded-shard}"));
    let (table, _) = pairs(own, other)
        .find(|(ours, theirs)| !is_apart(ours) && theirs.shared_rows().any(|row| !ours.rows.contains(row)))?;
    Some(Breach::RowsMissing {
        host: world.handle(own.host),
        table: &table.object.name,
        other: world.handle(other.host),
    })
}

fn compare<'a>(
    world: &'a World,
    findings: &mut Findings,
    differ: fn(&'a World, View<'a>, View<'a>) -> Option<Breach<'a>>,
) {
    for shard in world.state.layout.iter().flatten().filter(|shard| shard.len() > 1) {
        for own in settled(world, shard) {
            let mut others = settled(world, shard).filter(|other| other.host != own.host);
            if let Some((other, breach)) = others.find_map(|other| Some((other.host, differ(world, own, other)?))) {
                findings.report(own.host, || breach);
                findings.because(|| [Key::kept(own.host, facts::SCHEMA), Key::steps_on(other), Key::network()]);
            }
        }
    }
}

pub fn schema_equal(world: &World, findings: &mut Findings) {
    compare(world, findings, schema_difference);
}

pub fn rows_replicate(world: &World, findings: &mut Findings) {
    if world.state.fleet.rows_written == 0 {
        return findings.nothing_to_check();
    }
    compare(world, findings, row_difference);
    let servers = world.state.hosts().filter_map(|host| look(world).view(host));
    for server in servers.filter(|server| server.volume.contents().has_queue) {
        let table = server.volume.tables().find(|table| !table.queue.is_empty()).expect("it has a queue");
        findings
            .report(server.host, || Breach::RowsQueued { host: world.handle(server.host), table: &table.object.name });
        findings.because(|| [Key::steps_on(server.host), Key::of(server.host, facts::CONFIG), Key::network()]);
    }
}

pub fn acked_writes_survive(world: &World, findings: &mut Findings) {
    if world.state.fleet.rows_written == 0 {
        findings.nothing_to_check();
    }
    for loss in &world.state.fleet.losses {
        findings.report(loss.host, || Breach::RowsLost { host: world.handle(loss.host), loss });
        findings.because(|| [Key::kept(loss.host, facts::SCHEMA), Key::network(), Key::last_step()]);
    }
}

pub fn no_orphans(world: &World, findings: &mut Findings) {
    let fleet = &world.state.fleet;
    for (&host, &count) in fleet.keeper.trees.iter().flat_map(|tree| &tree.registrations) {
        if count > 0 && fleet[host].storage.is_empty() && !has_stateful_set(world, host) && pod(world, host).is_none() {
            findings.report(host, || Breach::Orphan { host: world.handle(host), count });
            findings.because(|| [facts::DROP, facts::SERVICE, facts::SCHEMA].map(|name| Key::kept(host, name)));
        }
    }
}
