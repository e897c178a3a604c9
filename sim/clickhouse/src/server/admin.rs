//! What administrators ask of a server, beside users' statements.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::HostId;

use super::ddl::Registered;
use super::instance::{Instance, View};
use crate::exception::Outcome;
use crate::keeper::{Replica, Row};
use crate::program::NATIVE;
use crate::sql::{DatabaseEngine, Name, Object, ObjectName};

/// The definitions that a cluster's hosts have between them.
#[derive(Default)]
pub struct Dump {
    /// Those that have answered.
    pub hosts: Vec<HostId>,
    pub databases: BTreeMap<Name, DatabaseEngine>,
    pub objects: BTreeMap<ObjectName, Arc<Object>>,
}

impl View<'_> {
    /// `clusterAllReplicas(cluster, system.tables)`, which skips replicas that are down.
    pub fn dump(self, cluster: &str) -> Outcome<Dump> {
        let mut dump = Dump::default();
        let mut seen = BTreeSet::new();
        for host in self.memory.cluster(cluster)?.hosts() {
            let Some(peer) = self.peer(host, NATIVE) else { continue };
            let listing = peer.list()?;
            dump.hosts.push(host);
            dump.databases.extend(listing.databases.iter().map(|(name, it)| (Arc::clone(name), it.engine.clone())));
            if seen.insert(listing.schema().digest) {
                for object in listing.tables().map(|table| &table.object) {
                    dump.objects.entry(object.name.clone()).or_insert_with(|| Arc::clone(object));
                }
            }
        }
        Ok(dump)
    }

    /// Whether `system.replicas` shows a replica of that name as active, for any table.
    pub fn sees_active(self, name: &Name) -> Outcome<bool> {
        self.memory.lists_tables()?;
        let paths = self.volume.tables().filter_map(|table| Some(Arc::clone(&table.replica.as_ref()?.path)));
        let mut registrations =
            paths.filter_map(|path| self.keeper().ok()?.registration(&Replica { path, name: Arc::clone(name) }));
        Ok(registrations.any(|registration| self.is_active(registration)))
    }

    /// Whether the table takes writes, and has every row of its replicas.
    pub fn is_synced(self, name: &ObjectName) -> bool {
        self.writable(name).is_ok_and(|table| self.missing(table).next().is_none())
    }
}

impl Instance<'_> {
    /// `ATTACH TABLE` with a whole definition, for a replica that Keeper has and the volume has not.
    pub fn attach_empty(&mut self, object: &Arc<Object>) -> Outcome {
        self.install(object, Registered::IsTakenOver)
    }

    /// Drops every object and every `Replicated` database.
    pub fn drop_everything(&mut self) -> Outcome {
        self.note_lost_rows();
        let volume = self.view().volume;
        let tables: Vec<ObjectName> = volume.tables().map(|table| table.object.name.clone()).collect();
        let databases: Vec<Name> =
            volume.databases.iter().filter(|(_, it)| it.replica.is_some()).map(|(name, _)| Arc::clone(name)).collect();
        let dropped = tables.iter().map(|name| self.drop_table(name)).fold(Ok(()), Result::and);
        dropped.and(databases.iter().try_for_each(|name| self.drop_database(name)))
    }

    /// Gives the table a row that has been there all along.
    pub fn preload(&mut self, name: &ObjectName, row: Row) {
        self.store(name, row);
    }
}
