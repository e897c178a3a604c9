//! How well the installation serves at this instant, from which a run's impact is measured.

use churnsim_engine::{HostId, Key, Share};
use churnsim_scenario::{Findings, Service, Subject};

use super::World;
use super::breach::Breach;
use super::state::{is_ready, look};
use crate::facts;
use crate::server::Look;

/// Whether the host's server answers, has loaded its tables, and has no read-only one.
fn serves(look: Look, host: HostId) -> bool {
    look.serving(host).is_some_and(|server| server.memory.is_loaded && server.all_writable().is_ok())
}

pub fn measure(world: &World, findings: &mut Findings) -> Service {
    let look = look(world);
    // A shard that is still being made has no users yet.
    let shards = world.state.layout.iter().flatten().filter(|shard| world.state.opened_shards.contains(&shard[0]));
    let mut tolerance = None;
    for shard in shards {
        let serving = shard.iter().filter(|&&host| serves(look, host)).count() as u64;
        tolerance = Some(serving.saturating_sub(1).min(tolerance.unwrap_or(u64::MAX)));
        if serving == 0 {
            findings.report(shard[0], || why_unserved(look, shard));
            findings.because(|| shard.iter().flat_map(|&host| [Key::kept(host, facts::SERVICE), Key::steps_on(host)]));
        }
    }
    if tolerance.is_none() {
        findings.fail(Subject::SYSTEM, || "the installation has no shard that serves".to_owned());
    }
    let ready = || world.state.hosts().filter(|&host| is_ready(world, host));
    let has_failed_jobs = |host| look.server(host).is_some_and(|server| !server.failures.is_empty());
    let failing = ready().filter(|&host| !serves(look, host) || has_failed_jobs(host)).count();
    Service { failing: Share::of(failing as u64, ready().count() as u64), tolerance, elections: 0 }
}

/// What each replica of a shard is doing, when none serves.
pub fn why_unserved(look: Look, shard: &[HostId]) -> Breach<'static> {
    let fate = |&host: &HostId| {
        let what = match (look.server(host), look.serving(host)) {
            (None, _) => "is down",
            (Some(server), _) if !server.is_loaded => "is starting",
            (Some(_), None) => "does not answer",
            (Some(_), Some(_)) => "has read-only tables",
        };
        format!("{} {what}", look.handle(host))
    };
    Breach::ShardUnserved(shard.iter().map(fate).collect::<Vec<_>>().join(", "))
}
