//! Runs one statement on one server.

use churnsim_scenario::Change;

use super::distributed::FIRST_RETRY;
use super::instance::Instance;
use crate::exception::{Code, Outcome};
use crate::program::Chore;
use crate::sql::Command;

impl Instance<'_> {
    pub(super) fn execute(&mut self, command: &Command) -> Outcome {
        self.mark(Change::Minor);
        // `select` keeps its own count.
        match command {
            Command::Select(sources) => self.select(sources, 0)?,
            Command::Insert(insert) => self.select(&insert.reads, 0)?,
            _ => {}
        }
        let outcome = self.run(command);
        self.count(outcome)
    }

    fn run(&mut self, command: &Command) -> Outcome {
        match command {
            Command::CreateDatabase { name, engine, uuid, existing } => {
                self.create_database(name, engine, uuid.as_ref(), *existing)?;
            }
            Command::Create { object, like: None, existing, .. } => self.create(object, *existing)?,
            Command::Create { object, like: Some(like), has_engine, existing } => {
                let copy = self.view().copy_of(like, object, *has_engine)?;
                self.create(&copy, *existing)?;
            }
            Command::DropDatabase { name, if_exists: true } if self.view().database(name).is_err() => {}
            Command::DropDatabase { name, .. } => self.drop_database(name)?,
            Command::Drop { names, if_exists, is_sync } => {
                for name in names {
                    if !if_exists || self.volume().get(name).is_some() {
                        self.run_drop(name, *is_sync)?;
                    }
                }
            }
            Command::Detach(name) => self.detach(name)?,
            Command::Attach(name) => self.attach(name)?,
            Command::Truncate(name) => self.truncate(name)?,
            Command::Alter(name, alterations) => self.alter(name, alterations)?,
            Command::Rename(moves) => moves.iter().try_for_each(|pair| self.rename(pair))?,
            Command::RenameDatabase(pair) => self.rename_database(pair)?,
            Command::Exchange(pairs) => pairs.iter().try_for_each(|pair| self.exchange(pair))?,
            Command::Insert(insert) => self.run_insert(insert)?,
            Command::ReloadConfig => self.reload(),
            Command::ReloadDictionary(Some(name)) => self.load_dictionary(name, 0)?,
            Command::ReloadDictionary(None) => {
                let used: Vec<_> = self.memory().dictionaries.keys().cloned().collect();
                used.iter().try_for_each(|name| self.load_dictionary(name, 0))?;
            }
            Command::RefreshView(name) => {
                let view = self.view().table(name)?.object.clone();
                self.start_refreshing(&view);
            }
            Command::FlushDistributed(name) => self.send_queue(name)?,
            Command::SendDistributed(is_on) => {
                self.memory().are_sends_stopped = !is_on;
                self.plan(FIRST_RETRY, Chore::Send);
            }
            Command::SyncReplica(name) | Command::RestartReplica(name)
                if self.view().table(name)?.replica.is_none() =>
            {
                return Err(Code::BadArguments.with(format!("Table {name} is not replicated")));
            }
            // Its client waits for the replica to catch up.
            Command::SyncReplica(_) | Command::RestartReplica(_) => self.fetch_soon(),
            Command::RestoreReplica(name) => self.restore_replica(name)?,
            Command::RestoreDatabase(name) => self.restore_database(name)?,
            Command::DropReplica(name, scope) => self.drop_replica(name, scope)?,
            Command::DropDatabaseReplica(name, scope) => self.drop_database_replica(name, scope)?,
            Command::DropDnsCache => self.refresh_dns(),
            Command::Shutdown => self.shut_down(),
            Command::Select(_) | Command::Irrelevant => {}
        }
        Ok(())
    }
}
