//! The first install.

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::HostId;
use churnsim_kubernetes::platform::Run;
use churnsim_scenario::{Change, Cue, Done, Failure};

use super::state::{change, look};
use super::statements::{self, Reach};
use super::{ClickHouse, World};
use crate::config::{COMMON_MAP, ConfigMap};
use crate::exception::Outcome;
use crate::keeper::Origin;
use crate::operator::Status;
use crate::server::{Table, Volume};
use crate::sql::{Command, DatabaseEngine, Engine, Existing, Name, ObjectName, Statement};

pub async fn boot(cue: &Cue<'_, ClickHouse>) -> Done {
    {
        let world = &mut *cue.world();
        for host in [world.state.fleet.keeper.host, world.state.operator_host] {
            world.state.start_deployment(&mut world.sim, host);
        }
        world.note(Change::Major);
    }
    cue.until(|world| !world.state.is_operator_busy()).await;
    let system = Arc::clone(&cue.world().system);
    let hosts: Vec<HostId> = cue.world().state.hosts().collect();
    if system.first.spec.is_stopped || system.first.spec.is_suspended {
        return Ok(());
    }
    let obstacle = Run::of(&cue.world()).obstacles().next();
    if let Some((host, why)) = obstacle {
        return Err(Failure::Refused(format!("{} {why}", cue.world().handle(host))));
    }
    if cue.world().state.status() == Some(Status::Aborted) {
        return Err(Failure::Refused("the first reconcile pass was aborted".into()));
    }
    cue.until(|world| hosts.iter().all(|&host| has_present_config(world, host))).await;
    create_schema(cue, &hosts, &system.schema).await?;
    preload_rows(&mut cue.world());
    Ok(())
}

fn has_present_config(world: &World, host: HostId) -> bool {
    let Some(ConfigMap::Common(common)) = Run::of(world).cluster.config_map(COMMON_MAP).map(|map| &**map) else {
        return false;
    };
    look(world)
        .serving(host)
        .is_some_and(|server| server.memory.is_loaded && Arc::ptr_eq(&server.memory.config.common, common))
}

/// A dump lists objects by name, so its failures are tried again while others succeed. Migrations run in order.
async fn create_schema(cue: &Cue<'_, ClickHouse>, hosts: &[HostId], schema: &[Statement]) -> Done {
    let is_creation = |it: &Statement| {
        matches!(it.command, Command::Create { .. } | Command::CreateDatabase { .. } | Command::Irrelevant)
    };
    let is_dump = schema.iter().all(is_creation);
    let databases = undeclared_databases(schema, &cue.world().system.database);
    for name in databases {
        let create =
            Command::CreateDatabase { name, engine: DatabaseEngine::Atomic, uuid: None, existing: Existing::Keep };
        change(&mut cue.world(), |fleet, sim| {
            hosts.iter().for_each(|&host| _ = fleet.connect(sim, host).map(|mut it| it.submit(&create, None)))
        });
    }
    let mut todo: Vec<&Statement> = schema.iter().collect();
    while !todo.is_empty() {
        let mut failed = Vec::new();
        let mut first_error = None;
        for &statement in &todo {
            if let Err(error) = run_everywhere(cue, hosts, statement).await {
                failed.push(statement);
                first_error = first_error.or(Some(error));
                if !is_dump {
                    break;
                }
            }
        }
        if let Some(error) = first_error.filter(|_| !is_dump || failed.len() == todo.len()) {
            return Err(Failure::Refused(error));
        }
        todo = failed;
    }
    Ok(())
}

/// That of the connection, and those that a dump uses and leaves out.
fn undeclared_databases(schema: &[Statement], connection: &str) -> BTreeSet<Name> {
    let used = schema.iter().filter_map(|it| Some(Arc::clone(&it.command.defined()?.database)));
    let mut databases: BTreeSet<Name> = used.chain([connection.into()]).collect();
    for statement in schema {
        match &statement.command {
            Command::CreateDatabase { name, .. } => _ = databases.remove(name),
            Command::RenameDatabase(pair) => _ = databases.remove(&pair.to),
            _ => {}
        }
    }
    databases
}

/// A definition goes to every host, unless it reaches the others by itself. Any other statement runs once.
async fn run_everywhere(cue: &Cue<'_, ClickHouse>, hosts: &[HostId], statement: &Statement) -> Result<(), String> {
    let run = async |host, statement| -> Result<Reach, String> {
        let outcome: Outcome<Reach> = statements::run(cue, host, statement).await;
        outcome.map_err(|error| format!("the schema fails on {}: {error}", cue.world().handle(host)))
    };
    if let Command::Insert(insert) = &statement.command {
        let holds_table =
            |host: &HostId| look(&cue.world()).view(*host).is_some_and(|it| it.writable(&insert.table).is_ok());
        return run(hosts.iter().copied().find(holds_table).unwrap_or(hosts[0]), statement).await.map(drop);
    }
    let uuid = cue.world().state.fleet.new_uuid();
    let statement = Statement { command: statement.command.with_uuid(uuid), ..statement.clone() };
    let mut changed_paths = BTreeSet::new();
    for &host in hosts {
        let path = look(&cue.world()).view(host).and_then(|server| server.shared_path(&statement.command));
        if path.is_none_or(|path| changed_paths.insert(path)) && run(host, &statement).await? == Reach::Others {
            break;
        }
    }
    Ok(())
}

/// Each shard gets rows in one replicated table, and its first host in one that is not replicated.
fn preload_rows(world: &mut World) {
    for shard in world.state.layout.concat() {
        let Some(volume) = look(world).volume(shard[0]) else { continue };
        let replicated = volume.tables().find(|table| table.replica.is_some());
        let plain = volume.tables().find(|table| table.object.engine == Engine::Local && !is_derived(volume, table));
        let name = |table: &Table| table.object.name.clone();
        let loads: [(Option<ObjectName>, &[HostId]); 2] =
            [(replicated.map(name), &shard), (plain.map(name), &shard[..1])];
        change(world, |fleet, sim| {
            for (table, hosts) in loads.iter().filter_map(|(table, hosts)| Some((table.as_ref()?, hosts))) {
                let row = fleet.new_row(Origin::Existing);
                hosts
                    .iter()
                    .for_each(|&host| fleet.instance(sim, host).iter_mut().for_each(|it| it.preload(table, row)));
            }
        });
    }
}

/// Whether a refreshable view writes the table anew.
fn is_derived(volume: &Volume, table: &Table) -> bool {
    volume.tables().any(|view| {
        matches!(&view.object.engine, Engine::MaterializedView { target: Some(target), refresh: Some(_) } if *target == table.object.name)
    })
}
