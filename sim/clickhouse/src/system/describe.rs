//! A host's state as a user would read it with `kubectl` and in the `system` tables.

use churnsim_engine::HostId;
use churnsim_scenario::Wanted;
use serde_json::{Map, Value, json};

use super::conditions::phase_name;
use crate::server::{Exception, Server, Volume};
use crate::site::Look;
use crate::sql::Engine;

pub fn host(look: Look, host: HostId, wanted: Wanted) -> Map<String, Value> {
    let model = look.model;
    let slot = look.slot(host);
    if host == model.operator.host {
        let phase = |(host, phase): (&Option<HostId>, _)| json!({ "node": host.map(|host| look.handle(host)), "phase": phase_name(phase) });
        let status = model.operator.installation.as_ref().and_then(|installation| installation.status());
        return wanted.build(&[
            ("reconcile", &|| status.map(|status| format!("{status:?}")).into()),
            ("phases", &|| model.operator.phases.iter().map(|(host, at)| phase((host, *at))).collect()),
        ]);
    }
    if host == model.keeper.host {
        let replicas = || {
            let tables = model.keeper.tables.iter();
            let names = tables.flat_map(|(path, shared)| shared.replicas.keys().map(move |name| (path, name)));
            names.map(|(path, name)| json!({ "path": &**path, "replica": &**name })).collect()
        };
        return wanted.build(&[("replicas", &replicas)]);
    }
    let tables = || {
        let tables = slot.volume.iter().flat_map(Volume::tables).map(|table| {
            json!({ "name": table.object.name.to_string(), "inserts": table.rows.len(), "queued_inserts": table.queue.len() })
        });
        tables.collect()
    };
    let from_server = |table: fn(&Server, &Volume) -> Value| {
        slot.server.as_ref().zip(slot.volume.as_ref()).map_or(json!([]), |(server, volume)| table(server, volume))
    };
    let mounted = slot.pod.as_ref().and_then(|pod| pod.mounted.as_ref()).map(|files| &*files.common);
    wanted.build(&[
        ("ready", &|| slot.is_ready().into()),
        ("restarts", &|| slot.pod.as_ref().map_or(0, |pod| pod.restarts).into()),
        ("tables", &tables),
        ("mounted", &|| look.list(mounted).into()),
        ("clusters", &|| clusters(look, host)),
        ("asynchronous_loader", &|| from_server(|server, _| loader(server))),
        ("dictionaries", &|| from_server(dictionaries)),
        ("view_refreshes", &|| from_server(|server, _| refreshes(server))),
        ("cluster_doesnt_exist_errors", &|| {
            slot.server.as_ref().map_or(0, |server| server.missing_cluster_errors).into()
        }),
    ])
}

fn text(error: Option<&Exception>) -> String {
    error.map(Exception::to_string).unwrap_or_default()
}

fn clusters(look: Look, host: HostId) -> Value {
    let mut rows = Vec::new();
    for cluster in look.slot(host).server.iter().flat_map(|server| &server.config.common.clusters) {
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
