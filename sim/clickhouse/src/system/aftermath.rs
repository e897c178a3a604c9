//! The follow-up checks after the user's steps.

use churnsim_engine::HostId;
use churnsim_scenario::Cue;

use super::breach::Breach;
use super::{ClickHouse, World, look};
use crate::server::Twins;

pub fn follow_up(cue: &Cue<'_, ClickHouse>) {
    let failure = first_failure(&cue.world());
    if let Some((host, breach)) = failure {
        cue.report_follow_up(Some(host), &breach);
    }
}

/// The first host on which an object cannot be read or a table is read-only, and why.
fn first_failure(world: &World) -> Option<(HostId, Breach<'static>)> {
    let spec = &world.state.model.operator.installation.as_ref()?.spec;
    if spec.is_stopped || spec.is_suspended {
        return None;
    }
    let look = look(world);
    let mut twins = Twins::default();
    world.state.hosts().find_map(|host| {
        let error = look.read_all(host, &mut twins).and_then(|()| look.all_writable(host)).err()?;
        Some((host, Breach::QueryFails { host: world.handle(host).to_owned(), error }))
    })
}
