//! Network coordinates. They are not modelled as values. Their traffic is: it finds dead connections and grows the log.
//!
//! Follows `sendCoordinate` in Consul 1.7.3 `agent/agent.go`, and `agent/consul/coordinate_endpoint.go`.

use churnsim_engine::{Duration, log};
use churnsim_hashicorp::agent::{self, Answer, Waiter};

use super::{Agent, Caller, Core, Cx, Request, Timer};

const BATCH_PERIOD: Duration = Duration::secs(5);

pub fn schedule(agent: &Core, cx: &mut Cx) {
    let interval = Duration::secs(15).max(Duration::secs(agent.serf.roster.len() as u64) / 64);
    let wait = interval + cx.rng().up_to(interval);
    cx.set_timer(wait, agent::Timer::Own(Timer::Coordinate));
}

pub fn send(agent: &mut Core, cx: &mut Cx) {
    agent.request(cx, agent::Request::Own(Request::Coordinate), agent::Caller::Own(Caller::Coordinate));
}

pub fn on_answer(agent: &Core, cx: &mut Cx, answer: Answer<Agent>) {
    if let Err(failure) = answer {
        log!(cx, Error, "agent: Coordinate update error: error=\"{failure}\"");
    }
    schedule(agent, cx);
}

/// The leader keeps an update for its next batch.
pub fn take(agent: &mut Core, cx: &mut Cx) {
    if !std::mem::replace(&mut agent.own.has_coordinates, true) {
        cx.set_timer(agent.own.started.until_next(BATCH_PERIOD, cx.tick()), agent::Timer::Own(Timer::CoordinateBatch));
    }
}

pub fn write(agent: &mut Core, cx: &mut Cx) {
    agent.own.has_coordinates = false;
    if let Some(server) = &mut agent.server {
        server.raft.propose(cx, None, Waiter::Nobody);
    }
}
