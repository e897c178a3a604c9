//! Which zone each host is in.

use churnsim_engine::HostId;

use crate::plan::Zone;
use crate::{Driver, System};

#[derive(Default)]
pub(super) struct Zones {
    /// By host. A host gets its zone when it first exists.
    placed: Vec<Option<Zone>>,
}

impl Zones {
    /// Puts each new host in the zone that has the fewest, or else in the first of those.
    pub fn place_new_hosts<S: System>(&mut self, zones: usize, driver: &impl Driver<S>) {
        if zones == 0 {
            return;
        }
        self.placed.resize(driver.hosts().count(), None);
        let existing = || driver.hosts().ids().filter(|&host| driver.exists(host));
        let newcomers: Vec<HostId> = existing().filter(|host| self.placed[host.index()].is_none()).collect();
        if newcomers.is_empty() {
            return;
        }
        let mut sizes = vec![0; zones];
        existing().filter_map(|host| self.placed[host.index()]).for_each(|zone| sizes[zone.0] += 1);
        for host in newcomers {
            let emptiest = (0..zones).min_by_key(|&zone| sizes[zone]).expect("there is a zone");
            sizes[emptiest] += 1;
            self.placed[host.index()] = Some(Zone(emptiest));
        }
    }

    pub fn of(&self, host: HostId) -> Option<Zone> {
        self.placed.get(host.index()).copied().flatten()
    }
}
