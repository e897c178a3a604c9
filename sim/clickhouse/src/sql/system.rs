//! `SYSTEM` statements.

use super::parser::{Parsed, Parser};
use super::references::argument_name;
use super::{Command, Name, Scope, Unmodelled};

impl Parser<'_> {
    pub fn system(&mut self) -> Parsed<Command> {
        let command = if self.eat("RELOAD CONFIG") {
            Command::ReloadConfig
        } else if self.eat("RELOAD DICTIONARIES") {
            Command::ReloadDictionary(None)
        } else if self.eat("RELOAD DICTIONARY") {
            self.cluster_clause()?;
            let quoted = argument_name(self.rest, &self.database).filter(|_| self.rest[0].identifier().is_none());
            Command::ReloadDictionary(Some(quoted.map_or_else(|| self.name(), Ok)?))
        } else if self.eat("REFRESH VIEW") {
            Command::RefreshView(self.name()?)
        } else if self.eat("FLUSH DISTRIBUTED") {
            Command::FlushDistributed(self.name()?)
        } else if self.eat("STOP DISTRIBUTED SENDS") {
            Command::SendDistributed(false)
        } else if self.eat("START DISTRIBUTED SENDS") {
            Command::SendDistributed(true)
        } else if self.eat("SYNC REPLICA") {
            Command::SyncReplica(self.name()?)
        } else if self.eat("RESTART REPLICA") {
            Command::RestartReplica(self.name()?)
        } else if self.eat("RESTORE REPLICA") {
            Command::RestoreReplica(self.name()?)
        } else if self.eat("RESTORE DATABASE REPLICA") {
            self.cluster_clause()?;
            Command::RestoreDatabase(self.text()?)
        } else if self.eat("DROP REPLICA") {
            self.cluster_clause()?;
            Command::DropReplica(self.text()?, self.scope()?)
        } else if self.eat("DROP DATABASE REPLICA") {
            self.cluster_clause()?;
            Command::DropDatabaseReplica(self.database_replica()?, self.scope()?)
        } else if self.eat("DROP DNS CACHE") {
            Command::DropDnsCache
        } else if self.eat_any(&["SHUTDOWN", "KILL"]) {
            Command::Shutdown
        } else if self.eat("STOP") {
            self.unmodelled(Unmodelled::BackgroundWork)
        } else if self.eat_any(&["FLUSH LOGS", "START", "WAIT VIEW", "SYNC DATABASE REPLICA", "RELOAD USERS"])
            || self.eat("RESTART REPLICAS")
            || self.rest.iter().any(|token| token.is_word("CACHE")) && self.eat("DROP")
        {
            Command::Irrelevant
        } else {
            return self.error("this SYSTEM statement is not modelled");
        };
        self.cluster_clause().map(|()| command)
    }

    /// `'SHARD|REPLICA'`, or `'REPLICA' FROM SHARD 'SHARD'`.
    fn database_replica(&mut self) -> Parsed<Name> {
        let name = self.text()?;
        Ok(if self.eat("FROM SHARD") { format!("{}|{name}", self.text()?).into() } else { name })
    }

    fn scope(&mut self) -> Parsed<Scope> {
        Ok(if self.eat("FROM TABLE") {
            Scope::Table(self.name()?)
        } else if self.eat("FROM DATABASE") {
            Scope::Database(self.text()?)
        } else if self.eat("FROM ZKPATH") {
            Scope::Path(self.text()?.trim_end_matches('/').into())
        } else {
            Scope::Server
        })
    }
}
