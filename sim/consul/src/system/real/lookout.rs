//! The threads that keep asking one agent what it knows, and whether a request through it works.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use churnsim_engine::{HostId, Ip};
use ureq::http::StatusCode;

use super::api::{Api, AutopilotHealth, CatalogNode, LocalServices, Member, RaftConfiguration, Request, Seat, ip_of};
use super::process::{News, Outbox};
use crate::config::Role;

/// The least time between two looks at an agent.
const PAUSE: Duration = Duration::from_millis(40);
/// The time to the next look while a change is likely, and otherwise.
const ALERT: Duration = Duration::from_millis(150);
const CALM: Duration = Duration::from_secs(1);
const LOOK_TIMEOUT: Duration = Duration::from_secs(2);
pub const PROBE_KEY: &str = "churnsim-probe";
const PROBE_INTERVAL: Duration = Duration::from_secs(2);
const PROBE_RETRY: Duration = Duration::from_millis(500);
/// A request that is held for this long is waiting for a leader.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
/// Bounds the reads that pile up at a paused server.
const FORWARD_TIMEOUT: Duration = Duration::from_secs(15);

/// A server's own errors. One that it only passes back has a prefix.
const NO_LEADER: [&str; 2] = ["No cluster leader", "Raft leader not found in server lookup mapping"];

/// What one agent said at the last look.
#[derive(Clone, Default, PartialEq)]
pub struct Sight {
    pub members: Vec<Member>,
    pub services: Vec<String>,
    /// The leader that a server follows, or is.
    pub leader: Option<Ip>,
    /// A leader's Raft configuration.
    pub seats: Vec<Seat>,
    /// A leader's catalog.
    pub catalog: Vec<CatalogNode>,
    pub is_autopilot_healthy: bool,
}

/// Makes every lookout of a run look now, as when an agent has logged something.
#[derive(Default)]
pub struct Bell {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.rings.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.rung.notify_all();
    }

    /// Waits for a ring after the `heard` ones, and says whether one came.
    fn wait(&self, heard: &mut u64, limit: Duration) -> bool {
        let rings = self.rings.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.rung.wait_timeout_while(rings, limit, |rings| rings == heard);
        let rings = *waited.unwrap_or_else(PoisonError::into_inner).0;
        std::mem::replace(heard, rings) != rings
    }
}

/// Watches one process, until it is dropped.
pub struct Lookout(Arc<AtomicBool>);

impl Lookout {
    pub fn post(host: HostId, role: Role, ip: Ip, bell: Arc<Bell>, outbox: &Outbox) -> Self {
        let is_over = Arc::new(AtomicBool::new(false));
        let (over, out) = (Arc::clone(&is_over), outbox.clone());
        std::thread::spawn(move || {
            let (api, mut heard, mut was_rung) = (Api::of(host, Some(LOOK_TIMEOUT)), 0, true);
            while !over.load(Ordering::Relaxed) {
                let sight = look(&api, role, ip);
                let is_leaderless = sight.as_ref().is_some_and(|sight| role == Role::Server && sight.leader.is_none());
                let is_answered = sight.map(|sight| out.send(News::Sight(sight))).is_some();
                std::thread::sleep(PAUSE);
                if is_answered {
                    was_rung = bell.wait(&mut heard, if was_rung || is_leaderless { ALERT } else { CALM });
                }
            }
        });
        Self(is_over)
    }

    /// Also keeps sending requests through the agent.
    pub fn probe(&self, outbox: &Outbox) {
        let (over, out) = (Arc::clone(&self.0), outbox.clone());
        std::thread::spawn(move || {
            let api = Api::of(out.host, Some(PROBE_TIMEOUT));
            while !over.load(Ordering::Relaxed) {
                let works = probe(&api) || probe(&api);
                out.send(News::Probe { works });
                std::thread::sleep(if works { PROBE_INTERVAL } else { PROBE_RETRY });
            }
        });
    }

    /// Also keeps asking a server to forward a read. The reads overlap, as one that finds no leader is held for 7 s.
    pub fn probe_lookup(&self, outbox: &Outbox) {
        let (over, out) = (Arc::clone(&self.0), outbox.clone());
        std::thread::spawn(move || {
            let api = Arc::new(Api::of(out.host, Some(FORWARD_TIMEOUT)));
            while !over.load(Ordering::Relaxed) {
                let (api, out) = (Arc::clone(&api), out.clone());
                std::thread::spawn(move || out.send(forward(&api)));
                std::thread::sleep(PROBE_INTERVAL);
            }
        });
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Every one of these requests is answered by the agent itself.
fn look(api: &Api, role: Role, ip: Ip) -> Option<Sight> {
    let mut sight = Sight {
        members: api.read("agent/members")?,
        services: api.read::<LocalServices>("agent/services")?.into_keys().collect(),
        ..Sight::default()
    };
    sight.members.sort_by(|a, b| a.name.cmp(&b.name));
    if role == Role::Server {
        sight.leader = api.read::<String>("status/leader")?.parse().ok().map(ip_of);
    }
    if sight.leader == Some(ip) {
        sight.seats = api.read::<RaftConfiguration>("operator/raft/configuration?stale")?.servers.unwrap_or_default();
        sight.catalog = api.read("internal/ui/nodes?stale")?;
        let health = api.read::<AutopilotHealth>("operator/autopilot/health");
        sight.is_autopilot_healthy = health.is_some_and(|health| health.healthy);
    }
    Some(sight)
}

/// A consistent read takes a write's way to the leader and needs a quorum too, but adds nothing to the log.
fn probe(api: &Api) -> bool {
    let answer = api.send(&Request::get(format!("kv/{PROBE_KEY}?consistent")));
    answer.is_ok_and(|answer| matches!(answer.status, StatusCode::OK | StatusCode::NOT_FOUND))
}

fn forward(api: &Api) -> News {
    #[allow(clippy::disallowed_methods, reason = "real processes live on the wall clock")]
    let sent = std::time::Instant::now();
    let answer = api.send(&Request::get(format!("kv/{PROBE_KEY}")));
    let lacked_leader = answer.is_ok_and(|answer| NO_LEADER.contains(&answer.body.trim()));
    News::Forward { lacked_leader: lacked_leader.then(|| sent.elapsed()) }
}
