//! The threads that keep asking one agent what it knows, and whether a request through it works.

use std::sync::Arc;
use std::time::Duration;

use churnsim_engine::Ip;
use churnsim_real::Outbox;
use churnsim_real::http::{Api, Response, StatusCode};
use churnsim_scenario::{Plan, Requirement};

use super::{Names, RealProduct};
use crate::agent::{LEADER_NOT_TRACKED, NO_LEADER};
use crate::cluster::{Clusters, Condition, Poll};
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

pub enum News<P: RealProduct> {
    Poll(Poll<P>),
    Probe {
        works: bool,
    },
    /// A read through a server has ended. If it failed for want of a leader to forward to, it had taken this long.
    Forward {
        lacked_leader: Option<Duration>,
    },
}

/// The requests that are sent just to see what becomes of them. They disturb agents a little, so each kind is sent only
/// if the plan asks for what it shows.
#[derive(Clone, Copy)]
pub struct Probes {
    of_requests: bool,
    of_lookup: bool,
}

impl Probes {
    pub fn of<P: RealProduct>(plan: &Plan<Clusters<P>>) -> Self {
        let requests_succeed = Clusters::<P>::REQUESTS_SUCCEED.name;
        let asks = |(_, requirement): &(String, Requirement<Clusters<P>>)| match requirement {
            Requirement::Invariant(name) => *name == requests_succeed,
            _ => matches!(requirement, Requirement::Condition(Condition::RequestOk(_))),
        };
        let is_on = |wanted| plan.built_in_invariants().any(|name| name == wanted);
        Self {
            of_requests: is_on(requests_succeed) || plan.requirements().iter().any(asks),
            of_lookup: is_on("leader_in_lookup"),
        }
    }
}

pub fn start<P: RealProduct>(outbox: &Outbox<News<P>>, role: Role, ip: Ip, probes: Probes, names: Names) {
    let api = |timeout| Api::of(outbox.host, P::HTTP_PORT, Some(timeout));
    keep_polling(outbox, api(LOOK_TIMEOUT), role, ip, names);
    if probes.of_requests {
        keep_probing(outbox, api(PROBE_TIMEOUT));
    }
    if probes.of_lookup && role == Role::Server {
        keep_forwarding(outbox, Arc::new(api(FORWARD_TIMEOUT)));
    }
}

fn keep_polling<P: RealProduct>(outbox: &Outbox<News<P>>, api: Api, role: Role, ip: Ip, names: Names) {
    let mut heard = 0;
    let mut had_news = true;
    outbox.repeat(move |outbox| {
        let poll = P::poll(&api, role, ip, &names);
        let is_leaderless = poll.as_ref().is_some_and(|poll| role == Role::Server && poll.leader.is_none());
        let is_answered = poll.map(|poll| outbox.send(News::Poll(poll))).is_some();
        std::thread::sleep(PAUSE);
        if is_answered {
            had_news = outbox.wait_for_news(&mut heard, if had_news || is_leaderless { ALERT } else { CALM });
        }
    });
}

fn keep_probing<P: RealProduct>(outbox: &Outbox<News<P>>, api: Api) {
    let probe = move || {
        api.send(&P::probe(true)).is_ok_and(|answer| matches!(answer.status, StatusCode::OK | StatusCode::NOT_FOUND))
    };
    outbox.repeat(move |outbox| {
        let works = probe() || probe();
        outbox.send(News::Probe { works });
        std::thread::sleep(if works { PROBE_INTERVAL } else { PROBE_RETRY });
    });
}

/// The reads overlap, as one that finds no leader is held for several seconds.
fn keep_forwarding<P: RealProduct>(outbox: &Outbox<News<P>>, api: Arc<Api>) {
    outbox.repeat(move |outbox| {
        let api = Arc::clone(&api);
        let outbox = outbox.clone();
        std::thread::spawn(move || {
            #[allow(clippy::disallowed_methods, reason = "real processes live on the wall clock")]
            let sent = std::time::Instant::now();
            // An error that a server only passes back has a prefix.
            let is_own_error = |answer: Response| [NO_LEADER, LEADER_NOT_TRACKED].contains(&answer.text().trim());
            let lacked_leader = api.send(&P::probe(false)).is_ok_and(is_own_error);
            outbox.send(News::Forward { lacked_leader: lacked_leader.then(|| sent.elapsed()) });
        });
        std::thread::sleep(PROBE_INTERVAL);
    });
}
