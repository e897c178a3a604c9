//! What must hold of an installation by default.

use churnsim_engine::{Duration, HostId, Key};
use churnsim_scenario::Severity::{Latent, LostData, Outage};
use churnsim_scenario::{Findings, Harm, Invariant, Subject, Window};

use super::breach::{Breach, Obstacle};
use super::replicas::{acked_writes_survive, lacks, no_orphans, rows_replicate, schema_equal};
use super::service::why_unserved;
use super::state::{Stage, has_stateful_set, is_ready, look};
use super::{ClickHouse, World};
use crate::facts;
use crate::input::ClaimSpec;
use crate::input::ShardPolicy;
use crate::operator::Status;
use crate::server::{Look, Twins, View};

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
    ("schema_equal", Harm::new(Latent, "replicas have different tables or columns")),
    ("rows_replicate", Harm::new(Latent, "acknowledged rows do not reach every replica")),
    ("spec_applied", Harm::new(Latent, "the change is not carried out")),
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
        "No ready host has a failed or cancelled load job, and its dictionaries load, its views refresh and its `Replicated` databases take DDL",
        objects_loaded,
    ),
    within(
        10,
        "schema_equal",
        "The replicas of a shard hold the same objects and columns. During a pass, only the ready ones count",
        schema_equal,
    ),
    within(
        10,
        "rows_replicate",
        "Each acknowledged insert leaves its queue, and reaches every replica of its shard",
        rows_replicate,
    ),
    Invariant {
        name: "spec_applied",
        doc: "Once the steps have ended and no pass runs, the last applied spec has been carried out",
        window: Window::Within(Duration::mins(2)),
        excuses_cut_off: false,
        check: spec_applied,
    },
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
    look.server(host).iter().flat_map(|server| server.failures.keys()).map(|name| facts::job(host, name)).collect()
}

fn check_jobs(look: Look, host: HostId, findings: &mut Findings) {
    let failures = look.server(host).into_iter().flat_map(|server| &server.failures);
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
    if world.state.status() != Some(Status::Completed) || world.state.added_hosts.is_empty() {
        return findings.nothing_to_check();
    }
    world.state.added_hosts.iter().for_each(|&host| check_jobs(look(world), host, findings));
}

/// The ready servers among these.
fn ready(world: &World, hosts: impl IntoIterator<Item = HostId>) -> impl Iterator<Item = View<'_>> {
    hosts.into_iter().filter(|&host| is_ready(world, host)).filter_map(|host| look(world).view(host))
}

fn objects_loaded(world: &World, findings: &mut Findings) {
    for server in ready(world, world.state.fleet.hosts(&world.sim)) {
        let host = world.handle(server.host);
        let memory = server.memory;
        let dictionaries = memory.dictionaries.iter().filter_map(|(name, it)| Some(("load", name, it.error.as_ref()?)));
        let views = memory.refreshes.iter().filter_map(|(name, it)| Some(("refresh", name, it.error.as_ref()?)));
        if !memory.failures.is_empty() {
            check_jobs(look(world), server.host, findings);
        } else if let Some((verb, name, error)) = dictionaries.chain(views).next() {
            findings.report(server.host, || Breach::ObjectFailed { host, verb, name, error });
        } else if let Err(error) = server.all_take_ddl() {
            findings.report(server.host, || Breach::DatabaseReadOnly { host, error });
        }
    }
}

/// Before the steps end, a later one may still start the operator or resume the installation.
fn spec_applied(world: &World, findings: &mut Findings) {
    let state = &world.state;
    let is_running = world.sim.running(state.operator_host).is_some();
    let installation = state.installation.as_ref().filter(|_| state.stage == Stage::Aftermath);
    let Some(installation) = installation.filter(|_| !(is_running && state.is_operator_busy())) else {
        return findings.nothing_to_check();
    };
    let spec = installation.spec();
    let is_completed = installation.ancestor.as_ref().is_some_and(|ancestor| ancestor.spec.intent == spec.intent);
    let obstacle = match installation.stored_status() {
        Some(Status::Completed) if is_completed && !installation.is_deleted => None,
        // `suspend` alone sets `Aborted`, and changes nothing.
        Some(Status::Aborted) if is_completed && spec.is_suspended => None,
        _ if !is_running => Some(Obstacle::OperatorDown),
        _ if spec.is_suspended => Some(Obstacle::Suspended),
        Some(Status::Aborted) => Some(Obstacle::Aborted),
        _ => Some(Obstacle::Abandoned),
    };
    if let Some(obstacle) = obstacle {
        findings.report(Subject::SYSTEM, || Breach::SpecNotApplied(obstacle));
        return findings.because(|| [Key::shared(facts::STATUS), Key::steps_on(state.operator_host), Key::last_step()]);
    }
    for host in state.hosts().filter(|&host| !has_stateful_set(world, host)) {
        findings.report(host, || Breach::SetMissing { host: world.handle(host) });
        findings.because(|| [Key::kept(host, facts::SET), Key::steps_on(host)]);
    }
    for (host, own) in state.hosts().zip(spec.hosts()) {
        let is_stuck = |wanted: &&ClaimSpec| {
            state.claims.get(&(host, wanted.name.clone())).is_some_and(|made| !made.can_become(wanted))
        };
        if let Some(claim) = own.pod.claims.iter().find(is_stuck) {
            findings.report(host, || Breach::ClaimUnchanged { host: world.handle(host), claim: &claim.name });
        }
    }
}

fn shard_available(world: &World, findings: &mut Findings) {
    let look = look(world);
    if world.state.redundant_shards.is_empty() {
        findings.nothing_to_check();
    }
    for shard in world.state.layout.iter().flatten().filter(|shard| world.state.redundant_shards.contains(&shard[0])) {
        if !shard.iter().any(|&host| look.serving(host).is_some_and(|server| server.memory.is_loaded)) {
            findings.report(shard[0], || why_unserved(look, shard));
            findings.because(|| shard.iter().flat_map(|&host| [Key::kept(host, facts::SERVICE), Key::steps_on(host)]));
        }
    }
}

fn requests_succeed(world: &World, findings: &mut Findings) {
    let look = look(world);
    let Some(installation) = world.state.installation.as_ref().filter(|installation| !installation.is_deleted) else {
        return;
    };
    if installation.spec().is_stopped || installation.ancestor.as_ref().is_none_or(|ancestor| ancestor.spec.is_stopped)
    {
        return;
    }
    if ready(world, world.state.fleet.hosts(&world.sim)).next().is_none() {
        findings.report(Subject::SYSTEM, || Breach::NoEndpoint);
    }
    let mut twins = Twins::default();
    for (shards, cluster) in world.state.layout.iter().zip(&installation.spec().clusters) {
        // Shards need hold the same objects only if the schema policy copies them all.
        for group in shards.chunks(if cluster.shard_policy == ShardPolicy::All { shards.len() } else { 1 }) {
            let endpoints = || ready(world, group.iter().flatten().copied());
            let fullest = endpoints().map(|server| server.volume).max_by_key(|volume| volume.tables().len());
            for server in endpoints() {
                let host = server.host;
                let missing = fullest.and_then(|fullest| lacks(server.volume, fullest));
                let read = |server: View| missing.map_or_else(|| server.read_all(&mut twins), |name| server.read(name));
                if let Err(error) = look.connect(host).and_then(read).and_then(|()| server.all_writable()) {
                    findings.report(host, || Breach::EndpointFails { host: look.handle(host), error });
                    findings.because(|| why_queries_fail(look, host));
                }
            }
        }
    }
}

fn why_queries_fail(look: Look, host: HostId) -> Vec<Key> {
    let others = || {
        let own = [Key::kept(host, facts::SCHEMA), Key::kept(host, facts::DROP), Key::of(host, facts::CONFIG)];
        own.into_iter().chain([Key::network(), Key::last_step()]).collect()
    };
    Some(failed_jobs(look, host)).filter(|jobs| !jobs.is_empty()).unwrap_or_else(others)
}
