//! What must hold of an installation by default.

use churnsim_engine::{Duration, HostId, Key};
use churnsim_scenario::Severity::{Latent, LostData, Outage};
use churnsim_scenario::{Findings, Harm, Invariant, Subject, Window};

use super::breach::Breach;
use super::service::why_unserved;
use super::{ClickHouse, World, look};
use crate::facts;
use crate::input::ShardPolicy;
use crate::operator::Status;
use crate::server::{Row, Twins, Volume};
use crate::site::Look;
use crate::sql::ObjectName;

const fn within(
    minutes: u64,
    name: &'static str,
    doc: &'static str,
    check: fn(&World, &mut Findings),
) -> Invariant<ClickHouse> {
    let window = if minutes == 0 { Window::Always } else { Window::Within(Duration::mins(minutes)) };
    Invariant { name, doc, window, excuses_cut_off: true, check }
}

pub const HARMS: &[(&str, Harm)] = &[
    ("acked_writes_survive", Harm::new(LostData, "acknowledged rows are lost")),
    ("shard_available", Harm::new(Outage, "a shard has no serving replica")),
    ("requests_succeed", Harm::new(Outage, "queries through the client Service fail")),
    ("new_replica_loads", Harm::new(Latent, "a new replica cannot load its tables")),
    ("objects_loaded", Harm::new(Latent, "a ready host has objects that do not load")),
    ("schema_equal", Harm::new(Latent, "replicas have different tables")),
    ("no_orphans", Harm::new(Latent, "Keeper keeps a replica that is gone")),
];

pub const ALL: &[Invariant<ClickHouse>] = &[
    within(
        5,
        "new_replica_loads",
        "A host added during the run has no failed or cancelled load job once the operator reports `Completed`",
        new_replica_loads,
    ),
    within(
        5,
        "objects_loaded",
        "No ready host has a failed or cancelled load job, and its dictionaries load and its views refresh",
        objects_loaded,
    ),
    within(10, "schema_equal", "Ready replicas of a shard hold the same objects", schema_equal),
    within(
        0,
        "shard_available",
        "Every shard of the present spec that has had two ready replicas has a serving one",
        shard_available,
    ),
    within(
        2,
        "requests_succeed",
        "The client Service has an endpoint, and each of them can read each object of its cluster and has no read-only table",
        requests_succeed,
    ),
    within(
        0,
        "acked_writes_survive",
        "Acknowledged rows are on some volume, unless SQL has removed them",
        acked_writes_survive,
    ),
    within(10, "no_orphans", "Keeper holds no replica whose host and volume are gone", no_orphans),
];

fn failed_jobs(look: Look, host: HostId) -> Vec<Key> {
    look.slot(host).server.iter().flat_map(|server| server.failures.keys()).map(|name| facts::job(host, name)).collect()
}

fn check_jobs(look: Look, host: HostId, findings: &mut Findings) {
    let failures = look.slot(host).server.iter().flat_map(|server| &server.failures);
    if let Some((name, failure)) = failures.min_by_key(|(_, failure)| failure.is_cancelled) {
        findings.report(host, || Breach::LoadJobFailed {
            host: look.handle(host),
            name,
            error: failure.of_load_job(name),
        });
        findings.because(|| failed_jobs(look, host));
    }
}

fn new_replica_loads(world: &World, findings: &mut Findings) {
    let status = world.state.model.operator.installation.as_ref().and_then(|installation| installation.status());
    if status != Some(Status::Completed) || world.state.added_hosts.is_empty() {
        return findings.nothing_to_check();
    }
    world.state.added_hosts.iter().for_each(|&host| check_jobs(look(world), host, findings));
}

fn objects_loaded(world: &World, findings: &mut Findings) {
    let look = look(world);
    for host in world.sim.hosts().ids().filter(|&host| look.slot(host).is_ready()) {
        let Some(server) = &look.slot(host).server else { continue };
        let dictionaries = server
            .dictionaries
            .iter()
            .filter_map(|(name, dictionary)| Some(("load", name, dictionary.error.as_ref()?)));
        let views =
            server.refreshes.iter().filter_map(|(name, refresh)| Some(("refresh", name, refresh.error.as_ref()?)));
        match dictionaries.chain(views).next() {
            Some((verb, name, error)) if server.failures.is_empty() => {
                findings.report(host, || Breach::ObjectFailed { host: look.handle(host), verb, name, error })
            }
            _ => check_jobs(look, host, findings),
        }
    }
}

/// The ready hosts among these, with their volumes.
fn ready<'a>(
    look: Look<'a>,
    hosts: impl IntoIterator<Item = &'a HostId>,
) -> impl Iterator<Item = (HostId, &'a Volume)> {
    hosts
        .into_iter()
        .filter(move |&&host| look.slot(host).is_ready())
        .filter_map(move |&host| Some((host, look.slot(host).volume.as_ref()?)))
}

fn lacks<'a>(volume: &Volume, other: &'a Volume) -> Option<&'a ObjectName> {
    let differs = volume.summary().names != other.summary().names;
    differs.then(|| other.tables().map(|table| &table.object.name).find(|name| volume.get(name).is_none()))?
}

fn schema_equal(world: &World, findings: &mut Findings) {
    let look = look(world);
    for shard in world.state.layout.iter().flatten() {
        for (host, volume) in ready(look, shard) {
            if let Some((other, name)) =
                ready(look, shard).find_map(|(other, theirs)| Some((other, lacks(volume, theirs)?)))
            {
                findings.report(host, || Breach::ObjectMissing {
                    host: look.handle(host),
                    name,
                    other: look.handle(other),
                });
                findings.because(|| [Key::kept(host, facts::SCHEMA), Key::steps_on(other)]);
            }
        }
    }
}

fn shard_available(world: &World, findings: &mut Findings) {
    let look = look(world);
    if world.state.redundant_shards.is_empty() {
        findings.nothing_to_check();
    }
    for shard in world.state.layout.iter().flatten().filter(|shard| world.state.redundant_shards.contains(&shard[0])) {
        if !shard.iter().any(|&host| look.serving(host).is_some_and(|server| server.is_loaded)) {
            findings.report(shard[0], || why_unserved(look, shard));
            findings.because(|| shard.iter().flat_map(|&host| [Key::kept(host, facts::SERVICE), Key::steps_on(host)]));
        }
    }
}

fn requests_succeed(world: &World, findings: &mut Findings) {
    let look = look(world);
    let Some(installation) = look.model.operator.installation.as_ref().filter(|installation| !installation.is_deleted)
    else {
        return;
    };
    if installation.spec.is_stopped || installation.ancestor.as_ref().is_none_or(|ancestor| ancestor.is_stopped) {
        return;
    }
    if !look.model.kube.slots.iter().any(|slot| slot.is_ready()) {
        findings.report(Subject::SYSTEM, || Breach::NoEndpoint);
    }
    let mut twins = Twins::default();
    for (shards, cluster) in world.state.layout.iter().zip(&installation.spec.clusters) {
        // Shards need hold the same objects only if the schema policy copies them all.
        for group in shards.chunks(if cluster.shard_policy == ShardPolicy::All { shards.len() } else { 1 }) {
            let fullest = ready(look, group.iter().flatten())
                .map(|(_, volume)| volume)
                .max_by_key(|volume| volume.tables().len());
            for (host, volume) in ready(look, group.iter().flatten()) {
                let missing = fullest.and_then(|fullest| lacks(volume, fullest));
                let read = missing.map_or_else(|| look.read_all(host, &mut twins), |name| look.read(host, name));
                if let Err(error) = read.and_then(|()| look.all_writable(host)) {
                    findings.report(host, || Breach::EndpointFails { host: look.handle(host), error });
                    findings.because(|| match failed_jobs(look, host) {
                        none if none.is_empty() => vec![
                            Key::kept(host, facts::SCHEMA),
                            Key::of(host, facts::CONFIG),
                            Key::network(),
                            Key::last_step(),
                        ],
                        jobs => jobs,
                    });
                }
            }
        }
    }
}

fn acked_writes_survive(world: &World, findings: &mut Findings) {
    if world.state.model.last_row == Row::default() {
        findings.nothing_to_check();
    }
    for (host, table) in &world.state.model.lost_rows {
        findings.report(*host, || Breach::RowsLost { host: world.handle(*host), table });
        findings.because(|| [Key::kept(*host, facts::SCHEMA), Key::network(), Key::last_step()]);
    }
}

fn no_orphans(world: &World, findings: &mut Findings) {
    let look = look(world);
    for (&host, &count) in &look.model.keeper.registrations {
        if count > 0 && !look.slot(host).exists() && look.slot(host).volume.is_none() {
            findings.report(host, || Breach::Orphan { host: look.handle(host), count });
            findings.because(|| {
                [Key::shared(facts::DROP), Key::kept(host, facts::SERVICE), Key::kept(host, facts::SCHEMA)]
            });
        }
    }
}
