//! A host's state as a user would read it with `kubectl` and in the `system` tables.

use churnsim_engine::HostId;
use churnsim_scenario::Wanted;
use serde_json::{Map, Value, json};

use super::World;
use super::conditions::phase_name;
use super::state::{is_ready, look, pod};
use crate::exception::Exception;
use crate::operator::Operator;
use crate::server::{Look, Server, Volume};
use crate::sql::Engine;

pub fn host(world: &World, host: HostId, wanted: Wanted) -> Map<String, Value> {
    let state = &world.state;
    let look = look(world);
    if host == state.operator_host {
        let phase = |(host, phase): (Option<HostId>, _)| json!({ "node": host.map(|host| look.handle(host)), "phase": phase_name(phase) });
        return wanted.build(&[
            ("version", &|| state.policy.version.to_string().into()),
            ("reconcile", &|| state.status().map(|status| format!("{status:?}")).into()),
            ("phases", &|| state.operator.iter().flat_map(Operator::phases).map(phase).collect()),
        ]);
    }
    if host == state.fleet.keeper.host {
        let replicas = || {
            let paths = state.fleet.keeper.trees.iter().flat_map(|tree| &tree.paths);
            let names = paths.flat_map(|(path, shared)| shared.replicas.keys().map(move |name| (path, name)));
            names.map(|(path, name)| json!({ "path": &**path, "replica": &**name })).collect()
        };
        return wanted.build(&[("replicas", &replicas)]);
    }
    let tables = || {
        let tables = look.volume(host).into_iter().flat_map(Volume::tables).map(|table| {
            json!({
                "name": table.object.name.to_string(),
                "columns": Vec::from_iter(table.object.columns.names.iter().map(|name| &**name)),
                "inserts": table.rows.len(),
                "queued_inserts": table.queue.len(),
            })
        });
        tables.collect()
    };
    let from_server =
        |table: fn(&Server, &Volume) -> Value| look.view(host).map_or(json!([]), |it| table(it.memory, it.volume));
    let mounted = || {
        let files = pod(world, host).and_then(|_| state.fleet[host].mounted.as_ref());
        files.map_or("no cluster".to_owned(), |files| files.common.describe(world.sim.hosts())).into()
    };
    wanted.build(&[
        ("ready", &|| is_ready(world, host).into()),
        ("restarts", &|| pod(world, host).map_or(0, |pod| pod.restarts).into()),
        ("tables", &tables),
        ("mounted", &mounted),
        ("clusters", &|| clusters(look, host)),
        ("asynchronous_loader", &|| from_server(|server, _| loader(server))),
        ("dictionaries", &|| from_server(dictionaries)),
        ("view_refreshes", &|| from_server(|server, _| refreshes(server))),
        ("cluster_doesnt_exist_errors", &|| look.server(host).map_or(0, |server| server.missing_cluster_errors).into()),
    ])
}

fn text(error: Option<&Exception>) -> String {
    error.map(Exception::to_string).unwrap_or_default()
}

fn clusters(look: Look, host: HostId) -> Value {
    let mut rows = Vec::new();
    for cluster in look.server(host).into_iter().flat_map(Server::clusters) {
        for (shard_index, shard) in cluster.shards.iter().enumerate() {
            rows.extend(shard.replicas.iter().enumerate().map(|(index, &replica)| {
                json!({ "cluster": &*cluster.name, "shard_num": shard_index + 1, "replica_num": index + 1, "host": look.handle(replica), "is_local": replica == host })
            }));
        }
    }
    rows.into()
}

fn loader(server: &Server) -> Value {
    let row = |job: String, status, error: Option<Exception>| json!({ "job": job, "status": status, "exception": text(error.as_ref()) });
    let done = if server.is_loaded { "OK" } else { "PENDING" };
    let mut rows = Vec::new();
    for name in &server.jobs {
        let failure = server.failures.get(name);
        let startup = format!("startup table {name}");
        let status = failure.map_or(done, |failure| if failure.is_cancelled { "CANCELED" } else { "FAILED" });
        rows.push(row(format!("load table {name}"), status, failure.map(|failure| failure.of_load_job(name))));
        rows.push(row(
            startup.clone(),
            failure.map_or(done, |_| "CANCELED"),
            failure.map(|failure| failure.cancelling(&startup)),
        ));
    }
    let databases: std::collections::BTreeSet<_> = server.jobs.iter().map(|name| &name.database).collect();
    rows.extend(databases.iter().flat_map(|name| {
        ["Ordinary", "Atomic"].map(|layer| row(format!("startup {layer} database {name}"), done, None))
    }));
    let failure = server.failures.values().next();
    rows.push(row(
        "startup ddl worker".into(),
        failure.map_or(done, |_| "CANCELED"),
        failure.map(|failure| failure.cancelling("startup ddl worker")),
    ));
    rows.into()
}

fn dictionaries(server: &Server, volume: &Volume) -> Value {
    let names = volume
        .tables()
        .filter(|table| matches!(table.object.engine, Engine::Dictionary { .. }))
        .map(|table| &table.object.name);
    let row = |name| {
        let dictionary = server.dictionaries.get(name);
        let status =
            dictionary.map_or("NOT_LOADED", |dictionary| if dictionary.is_loaded { "LOADED" } else { "FAILED" });
        json!({ "name": format!("{name}"), "status": status, "last_exception": text(dictionary.and_then(|dictionary| dictionary.error.as_ref())) })
    };
    names.map(row).collect()
}

fn refreshes(server: &Server) -> Value {
    let rows = server.refreshes.iter().map(|(name, refresh)| {
        json!({ "view": name.to_string(), "status": "Scheduled", "has_succeeded": refresh.has_succeeded, "exception": text(refresh.error.as_ref()) })
    });
    rows.collect()
}
