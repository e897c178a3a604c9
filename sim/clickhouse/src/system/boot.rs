//! The first install.

use std::sync::Arc;

use churnsim_engine::HostId;
use churnsim_scenario::{Cue, Done, Failure};

use super::commands::sql;
use super::{ClickHouse, World, change, look};
use crate::operator::Status;
use crate::sql::{Command, DatabaseEngine, Engine, Existing, Statement};

pub async fn boot(cue: &Cue<'_, ClickHouse>) -> Done {
    change(&mut cue.world(), |site| {
        [site.model.keeper.host, site.model.operator.host].map(|host| site.start_deployment(host))
    });
    cue.until(|world| !world.state.model.operator.is_busy()).await;
    let system = Arc::clone(&cue.world().system);
    let hosts: Vec<HostId> = cue.world().state.hosts().collect();
    if cue.world().state.model.operator.installation.as_ref().and_then(|installation| installation.status())
        == Some(Status::Aborted)
    {
        return Err(Failure::Refused("the first reconcile pass was aborted".into()));
    }
    if system.spec.is_stopped || system.spec.is_suspended {
        return Ok(());
    }
    cue.until(|world| hosts.iter().all(|&host| has_present_config(world, host))).await;
    create_schema(cue, &hosts, &system.schema).await?;
    let firsts: Vec<HostId> = cue.world().state.layout.iter().flatten().map(|shard| shard[0]).collect();
    change(&mut cue.world(), |site| {
        for host in firsts {
            let stored = site
                .volume(host)
                .tables()
                .filter(|table| matches!(table.object.engine, Engine::Local | Engine::Replicated { .. }));
            let table = stored.min_by_key(|table| table.replica.is_none()).map(|table| table.object.name.clone());
            table.into_iter().for_each(|name| _ = site.execute(host, &Command::Insert(name, Vec::new())));
        }
    });
    Ok(())
}

fn has_present_config(world: &World, host: HostId) -> bool {
    let common = world.state.model.kube.maps.common.as_ref();
    look(world)
        .serving(host)
        .zip(common)
        .is_some_and(|(server, common)| server.is_loaded && Arc::ptr_eq(&server.config.common, common))
}

/// A dump lists objects by name and leaves their databases out, so failures are tried again while others succeed.
/// Without `ON CLUSTER`, every host gets the definition.
async fn create_schema(cue: &Cue<'_, ClickHouse>, hosts: &[HostId], schema: &[Statement]) -> Done {
    let is_declared = |wanted| {
        schema.iter().any(|statement| matches!(&statement.command, Command::CreateDatabase(name, ..) if name == wanted))
    };
    let mut todo = Vec::new();
    let mut databases = std::collections::BTreeSet::new();
    for statement in schema {
        if let Command::Create { object, .. } = &statement.command
            && databases.insert(&object.name.database)
            && !is_declared(&object.name.database)
        {
            let create =
                Command::CreateDatabase(Arc::clone(&object.name.database), DatabaseEngine::Atomic, Existing::Keep);
            change(&mut cue.world(), |site| hosts.iter().for_each(|&host| _ = site.execute(host, &create)));
        }
        let is_once = statement.on_cluster.is_some() || matches!(statement.command, Command::Insert(..));
        todo.extend(hosts[..if is_once { 1 } else { hosts.len() }].iter().map(|&host| (host, statement)));
    }
    loop {
        let mut failed = Vec::new();
        let mut first_error = None;
        for &(host, statement) in &todo {
            let holder = |name| hosts.iter().copied().find(|&host| look(&cue.world()).writable(host, name).is_ok());
            let host =
                if let Command::Insert(name, _) = &statement.command { holder(name).unwrap_or(host) } else { host };
            if let Err(error) = sql(cue, host, statement).await {
                failed.push((host, statement));
                first_error.get_or_insert_with(|| format!("the schema fails on {}: {error}", cue.world().handle(host)));
            }
        }
        match first_error {
            None => return Ok(()),
            Some(error) if failed.len() == todo.len() => return Err(Failure::Refused(error)),
            Some(_) => todo = failed,
        }
    }
}
