//! A host's persistent volumes, and the rows that are lost with them.

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::{Fact, HostId, Key, fact};
use churnsim_scenario::Change;

use super::fleet::Fleet;
use super::volume::{Table, Volume};
use crate::branch::Branch;
use crate::config::Container;
use crate::facts;
use crate::keeper::{Origin, Row};
use crate::program::Sim;
use crate::sql::{Engine, Name, ObjectName};

#[derive(Default)]
pub struct Storage {
    /// The data directory that was last mounted.
    pub volume: Option<Volume>,
    /// Its claim, unless it is the pod's own.
    pub claim: Option<Name>,
    /// The claims that were last mounted as further disks of a `storage_configuration`.
    disks: Vec<Name>,
    /// The data directories of claims that the host has ceased to mount.
    unmounted: BTreeMap<Name, Volume>,
}

/// Rows that no volume in use has any more.
pub struct Loss {
    pub host: HostId,
    pub table: String,
    pub cause: LossCause,
}

#[derive(Clone, derive_more::Display)]
pub enum LossCause {
    #[display("went with the volume")]
    Deleted,
    #[display("were left behind on the claim `{_0}`")]
    Unmounted(Name),
    #[display("may have gone with the disk `{_0}`")]
    Disk(Name),
}

impl Storage {
    pub fn is_empty(&self) -> bool {
        self.volume.is_none() && self.unmounted.is_empty()
    }
}

impl Fleet {
    /// Gives the host the volumes of a container that starts.
    pub(super) fn mount_volumes(&mut self, sim: &mut Sim, host: HostId, container: &Container) {
        if self[host].storage.claim != container.data_claim {
            let former = std::mem::replace(&mut self[host].storage.claim, container.data_claim.clone());
            if let Some(former) = former {
                let volume = self.take_volume(sim, host, LossCause::Unmounted(Arc::clone(&former)));
                self[host].storage.unmounted.extend(volume.map(|volume| (former, volume)));
            }
            let storage = &mut self[host].storage;
            storage.volume = container.data_claim.as_ref().and_then(|claim| storage.unmounted.remove(claim));
        }
        let has_disks = self[host].mounted.iter().flat_map(|files| files.layers()).any(|layer| layer.defines_disks);
        let disks = if has_disks { container.disks.clone() } else { Vec::new() };
        let former = std::mem::replace(&mut self[host].storage.disks, disks);
        former.into_iter().filter(|disk| !container.disks.contains(disk)).for_each(|disk| self.lose_disk(host, disk));
        self[host].storage.volume.get_or_insert_default();
    }

    /// The volume of that claim has been deleted, or else the pod's own.
    pub fn wipe(&mut self, sim: &mut Sim, host: HostId, claim: Option<&str>) {
        let storage = &mut self[host].storage;
        if storage.claim.as_deref() == claim {
            self.take_volume(sim, host, LossCause::Deleted);
        } else if let Some(claim) = claim {
            storage.unmounted.remove(claim);
            if storage.disks.iter().any(|disk| **disk == *claim) {
                self.lose_disk(host, claim.into());
            }
        }
    }

    fn take_volume(&mut self, sim: &mut Sim, host: HostId, cause: LossCause) -> Option<Volume> {
        self.note_lost_rows(host, cause);
        let volume = self[host].storage.volume.take()?;
        fact!(sim.log_of(host), {
            let causes = [Key::steps_on(host), Key::kept(host, facts::SET)];
            Fact::notable("is left without its tables").writes([Key::kept(host, facts::SCHEMA)]).reads(causes)
        });
        sim.reach(Branch::WipesVolume);
        Some(volume)
    }

    /// Which parts were on it is not modelled, so all are taken to have been.
    fn lose_disk(&mut self, host: HostId, disk: Name) {
        self.note_lost_rows(host, LossCause::Disk(disk));
        self[host].storage.volume.iter_mut().flat_map(Volume::tables_mut).for_each(|table| table.rows.clear());
    }

    /// The host is about to lose all its rows, though no user's SQL removes them.
    pub(super) fn note_lost_rows(&mut self, host: HostId, cause: LossCause) {
        let Some(volume) = &self[host].storage.volume else { return };
        let mut rows: BTreeMap<Row, &ObjectName> = volume.rows().collect();
        let others = self.places.iter().enumerate().filter(|(index, _)| *index != host.index());
        for other in others.filter_map(|(_, place)| place.storage.volume.as_ref()) {
            if !rows.is_empty() {
                other.rows().for_each(|(row, _)| _ = rows.remove(&row));
            }
        }
        let loss = rows.values().next().map(|table| Loss { host, table: table.to_string(), cause });
        self.losses.extend(loss);
        self.mark(Change::Major);
    }

    /// Gives a host the tables of another's volume, without their rows.
    pub fn leave_volume(&mut self, host: HostId, like: HostId, has_queued_insert: bool) {
        let mut volume = self[like].storage.volume.clone().unwrap_or_default();
        for table in volume.tables_mut() {
            *table = Table::new(Arc::clone(&table.object), None);
            if has_queued_insert && matches!(table.object.engine, Engine::Distributed { .. }) {
                table.queue.push((0, self.new_row(Origin::Distributed)));
            }
        }
        volume.is_left_over = true;
        self[host].storage =
            Storage { volume: Some(volume), claim: self[like].storage.claim.clone(), ..Storage::default() };
    }
}
