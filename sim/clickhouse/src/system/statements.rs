//! How a step gives SQL, and what a client does with it.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Args, Cue, Field, Kind, Node, Reader, Result};

use super::state::{change, look};
use super::{ClickHouse, edit};
use crate::exception::{Code, Outcome};
use crate::input::{Placed, check_macros, read_files, read_statements, refuse_statement};
use crate::sql::{Command, Statement};

const DDL_TIMEOUT: Duration = Duration::secs(180);
/// `receive_timeout`, which bounds `SYSTEM SYNC REPLICA`.
const SYNC_TIMEOUT: Duration = Duration::secs(300);

pub const DATABASE: Field = Field::optional("database", Kind::Text, "That of the connection (default: the block's)");

/// The statements under `query` or `file`.
pub fn read(reader: &mut Reader<ClickHouse>, args: &Args) -> Result<Vec<Placed>> {
    let system = reader.system();
    let database = args.read("database", Node::text)?.unwrap_or(&system.database);
    let placed = match (args.get("query"), args.get("file")) {
        (Some(query), None) => {
            read_statements(query, database)?.into_iter().map(|it| (it, query.span.clone())).collect()
        }
        (None, Some(file)) => read_files(file, database)?,
        _ => return Err(args.error("this needs either `query` or `file`")),
    };
    let specs = edit::specs_so_far(reader);
    for (statement, place) in &placed {
        specs.iter().try_for_each(|spec| check_macros(statement, spec)).map_err(|error| error.or_at(place))?;
        statement.unmodelled.into_iter().for_each(|effect| reader.caveat(refuse_statement(effect, place)));
    }
    Ok(placed)
}

/// How far a statement has gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    OneHost,
    /// Through Keeper, to the hosts of a cluster or of a `Replicated` database.
    Others,
}

/// Sends a statement to a host, and waits for its answer.
pub async fn run(cue: &Cue<'_, ClickHouse>, host: HostId, statement: &Statement) -> Outcome<Reach> {
    let Statement { command, on_cluster, .. } = statement;
    let task = change(&mut cue.world(), |fleet, sim| fleet.connect(sim, host)?.submit(command, on_cluster.as_deref()))?;
    if let Some(task) = task {
        let result = cue.within(DDL_TIMEOUT, cue.wait_for(|world| world.state.fleet.keeper.result(task))).await;
        result
            .unwrap_or_else(|_| Err(Code::TimeoutExceeded.with("Distributed DDL task is not finished on all hosts")))?;
    }
    if let Command::SyncReplica(table) = command {
        let is_synced = |world: &super::World| {
            let cluster = on_cluster.as_ref().and_then(|name| look(world).server(host)?.cluster(name).ok());
            let hosts = cluster.map_or(vec![host], |cluster| cluster.hosts().collect());
            hosts.into_iter().all(|host| look(world).serving(host).is_some_and(|server| server.is_synced(table)))
        };
        let timeout = |_| Code::TimeoutExceeded.with(format!("SYNC REPLICA {table}: command timed out"));
        cue.within(SYNC_TIMEOUT, cue.until(is_synced)).await.map_err(timeout)?;
    }
    Ok(if task.is_some() { Reach::Others } else { Reach::OneHost })
}
