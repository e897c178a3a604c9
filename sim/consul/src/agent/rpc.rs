//! The way of a request: from a client to a server, and from there through the lookup map to the leader.
//!
//! Follows `forward` in Consul 1.7.3 `agent/consul/rpc.go`, and `RPC` in `client.go`.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use churnsim_engine::{Duration, DurationRange, Ip, Stream, StreamError, Tick, log};

use super::request::{Cause, LEADER_NOT_TRACKED, NO_LEADER};
use super::{Agent, Answer, Failure, Reply, Request, Server, Timer, Waiter};
use crate::branch::Branch;
use crate::wire::{Cx, Message, RPC_PORT};
use churnsim_hashicorp::Ticket;
use churnsim_hashicorp::autopilot::Round;
use churnsim_hashicorp::cluster::{self, Agent as _, Report};
use churnsim_hashicorp::raft::{Change, ServerId};
use churnsim_hashicorp::transport::{Calls, Pooling};

/// A session that has gone silent is found out by its keep-alive, every 30 s, which then has 10 s to get through.
const KEEP_ALIVE: Duration = Duration::secs(30);
const KEEP_ALIVE_TIMEOUT: Duration = Duration::secs(10);
/// A retry waits for up to this fraction of the hold timeout.
const JITTER_FRACTION: u64 = 16;
const COORDINATE_BATCH_PERIOD: Duration = Duration::secs(5);

/// Who gets the answer to a request.
#[derive(Clone, Copy)]
pub enum Caller {
    Remote(Stream),
    Operator(Ticket),
    Syncer,
    Coordinate,
}

pub struct Pending {
    request: Request,
    caller: Caller,
    /// When the hold timeout began to count.
    since: Option<Tick>,
    retries: u32,
    last_wait: Duration,
    /// Whether the server has forwarded it to itself. Each of those countless hops has a hold timeout of its own, and
    /// they run out one after another, so the caller gets no answer until there is a leader.
    has_looped: bool,
}

/// What a call is for.
pub enum Purpose {
    Forward(Pending, Ip),
    Peers,
    Stats(Round, ServerId),
    Rebalance,
}

pub struct Rpc {
    calls: Calls<Agent, Purpose>,
    held: BTreeMap<u32, Pending>,
    holds: u32,
    /// The answers for callers within this agent.
    pub answered: VecDeque<(Caller, Answer)>,
}

impl Default for Rpc {
    fn default() -> Self {
        let calls = Calls::new(RPC_PORT, Pooling::Session, Timer::Calls.into());
        Self { calls, held: BTreeMap::new(), holds: 0, answered: VecDeque::new() }
    }
}

impl Rpc {
    pub fn call(&mut self, cx: &mut Cx, to: Ip, request: Request, purpose: Purpose) {
        let timeout = KEEP_ALIVE_TIMEOUT + cx.rng().up_to(KEEP_ALIVE);
        self.calls.call(cx, to, Message::Rpc(request), timeout, purpose);
    }

    pub fn answer(&mut self, cx: &mut Cx, caller: Caller, answer: Answer) {
        match caller {
            Caller::Remote(stream) => cx.write(stream, Message::RpcReply(answer)),
            _ => self.answered.push_back((caller, answer)),
        }
    }

    pub fn is_fetching_stats(&self, id: ServerId) -> bool {
        self.calls.purposes().any(|purpose| matches!(purpose, Purpose::Stats(_, asked) if *asked == id))
    }
}

/// Where a server sends a request for the leader.
enum Route {
    Here,
    Leader(Ip),
    Nowhere(Cause),
}

impl Agent {
    /// `None` on a client.
    fn next_hop(&self) -> Option<Route> {
        let raft = self.raft()?;
        Some(match raft.leader() {
            _ if self.is_draining() => Route::Nowhere(Cause::NoLeader),
            _ if raft.is_leader() => Route::Here,
            Some(ip) if raft.lookup.at(ip).is_some() => Route::Leader(ip),
            Some(_) if self.rules.lookup_error => Route::Nowhere(Cause::LeaderNotTracked),
            _ => Route::Nowhere(Cause::NoLeader),
        })
    }

    pub(super) fn route_for_observers(&self) -> Option<cluster::Route> {
        let raft = self.raft()?;
        let error = if self.rules.lookup_error { LEADER_NOT_TRACKED } else { NO_LEADER };
        Some(match (self.next_hop()?, raft.leader().filter(|&ip| raft.lookup.at(ip).is_none())) {
            (Route::Here, _) => cluster::Route::Here,
            (Route::Leader(ip), _) => cluster::Route::Leader(ip),
            (Route::Nowhere(_), Some(ip)) => cluster::Route::NotInLookup(ip, error),
            (Route::Nowhere(_), None) => cluster::Route::Nowhere,
        })
    }

    /// Whether an operator's request is on its way.
    pub fn has_request_in_hand(&self) -> bool {
        let forwarded = self.rpc.calls.purposes().filter_map(|purpose| match purpose {
            Purpose::Forward(pending, _) => Some(pending),
            _ => None,
        });
        forwarded.chain(self.rpc.held.values()).any(|pending| matches!(pending.caller, Caller::Operator(_)))
    }

    pub(super) fn request(&mut self, cx: &mut Cx, request: Request, caller: Caller) {
        // A client counts the time that a server holds the request. A server counts from its first failure.
        let since = self.server.is_none().then(|| cx.tick());
        self.attempt(cx, Pending { request, caller, since, retries: 0, last_wait: Duration::ZERO, has_looped: false });
    }

    fn attempt(&mut self, cx: &mut Cx, pending: Pending) {
        let route = match (&self.server, self.next_hop()) {
            (Some(server), _) if self.serves_unforwarded(cx, server, &pending.request) => Route::Here,
            (_, Some(route)) => route,
            (_, None) => self.servers.choose(cx).map_or(Route::Nowhere(Cause::NoServers), Route::Leader),
        };
        match route {
            Route::Here => self.serve(cx, pending.request, pending.caller),
            // After a swap of addresses, a follower's leader can be at its own address. Consul has no guard against that.
            Route::Leader(ip) if ip == self.me.ip && self.server.is_some() => {
                cx.reach(Branch::ForwardsToItself);
                self.hold(cx, Pending { has_looped: true, ..pending });
            }
            Route::Leader(ip) => self.rpc.call(cx, ip, pending.request.clone(), Purpose::Forward(pending, ip)),
            Route::Nowhere(cause) => {
                if cause == Cause::NoServers {
                    cx.reach(Branch::HasNoServers);
                }
                if cause == Cause::LeaderNotTracked {
                    let what = "Raft has a leader but other tracking of the node would indicate that the node is \
                                unhealthy or does not exist. The network may be misconfigured.";
                    log!(cx, Warn, "agent.server: {what}");
                }
                self.retry_or_fail(cx, pending, Failure::local(cause));
            }
        }
    }

    fn serves_unforwarded(&self, cx: &Cx, server: &Server, request: &Request) -> bool {
        match request {
            Request::Peers | Request::Stats | Request::Ping => true,
            Request::Node(_) => self.rules.stale_sync_reads && server.raft.stats(cx.tick()).last_contact.is_some(),
            _ => false,
        }
    }

    fn serve(&mut self, cx: &mut Cx, request: Request, caller: Caller) {
        let Some(server) = &mut self.server else { return };
        let raft = &mut server.raft;
        let reply = match request {
            Request::Write(command) => return raft.propose(cx, Some(command), Waiter::Request(caller)),
            Request::RemovePeer(id, ip) => {
                let configuration = raft.configuration();
                let at_address = || configuration.servers().iter().copied().find(|listed| listed.address.ip == ip);
                return match configuration.server(id).or_else(at_address) {
                    Some(listed) => raft.change(cx, Change::Remove(listed.id), Waiter::Request(caller)),
                    None => self.rpc.answer(cx, caller, Err(Failure::local(Cause::UnknownPeer(id)))),
                };
            }
            Request::Get(key) => Reply::Value(raft.state().get(&key)),
            Request::Node(name) => Reply::Node(raft.state().node(name).map(Rc::clone)),
            Request::Peers => Reply::HasPeers(!raft.configuration().servers().is_empty()),
            Request::Stats => Reply::Stats(raft.stats(cx.tick())),
            Request::Ping => Reply::Done,
            Request::Coordinate => {
                if !std::mem::replace(&mut server.has_coordinates, true) {
                    cx.set_timer(
                        self.started.until_next(COORDINATE_BATCH_PERIOD, cx.tick()),
                        Timer::CoordinateBatch.into(),
                    );
                }
                Reply::Done
            }
        };
        self.rpc.answer(cx, caller, Ok(reply));
    }

    fn retry_or_fail(&mut self, cx: &mut Cx, mut pending: Pending, failure: Failure) {
        let hold = self.config.rpc_hold_timeout;
        let since = *pending.since.get_or_insert(cx.tick());
        let has_time = pending.has_looped || cx.tick() - since < hold;
        if self.rules.rpc_hold && !self.is_draining() && pending.request.may_retry(&failure) && has_time {
            cx.reach(Branch::HoldsRequest);
            self.hold(cx, pending);
        } else {
            self.rpc.answer(cx, pending.caller, Err(failure));
        }
    }

    fn hold(&mut self, cx: &mut Cx, mut pending: Pending) {
        let jitter = (self.config.rpc_hold_timeout / JITTER_FRACTION).max(Duration::millis(1));
        let wait = cx.rng().within(DurationRange::new(pending.last_wait, jitter * (1 << pending.retries.min(16))));
        if self.rules.growing_rpc_back_off && !pending.has_looped {
            pending.retries += 1;
            pending.last_wait = wait;
        }
        self.rpc.holds = self.rpc.holds.wrapping_add(1);
        self.rpc.held.insert(self.rpc.holds, pending);
        cx.set_timer(wait, Timer::Retry(self.rpc.holds).into());
    }

    pub(super) fn retry_request(&mut self, cx: &mut Cx, number: u32) {
        if let Some(pending) = self.rpc.held.remove(&number) {
            self.attempt(cx, pending);
        }
    }

    pub(super) fn on_rpc_reply(&mut self, cx: &mut Cx, stream: Stream, answer: Answer) {
        if let Some(purpose) = self.rpc.calls.answered(cx, stream) {
            self.on_call_ended(cx, purpose, answer.map_err(Failure::passed_back));
        }
    }

    pub(super) fn on_rpc_closed(&mut self, cx: &mut Cx, stream: Stream, error: StreamError) {
        if let Some((purpose, error)) = self.rpc.calls.closed(cx, stream, error) {
            self.on_call_ended(cx, purpose, Err(Failure::of_call(error)));
        }
    }

    pub(super) fn expire_calls(&mut self, cx: &mut Cx) {
        while let Some((purpose, error)) = self.rpc.calls.expired(cx) {
            self.on_call_ended(cx, purpose, Err(Failure::of_call(error)));
        }
    }

    fn on_call_ended(&mut self, cx: &mut Cx, purpose: Purpose, answer: Answer) {
        match (purpose, answer) {
            (Purpose::Peers, answer) => self.on_peers_answer(cx, answer),
            (Purpose::Stats(round, id), answer) => self.on_stats(cx, round, id, answer),
            (Purpose::Rebalance, answer) => self.on_rebalance_ping(cx, answer.is_ok()),
            (Purpose::Forward(pending, _), Ok(reply)) => self.rpc.answer(cx, pending.caller, Ok(reply)),
            (Purpose::Forward(pending, ip), Err(failure)) => {
                if self.server.is_none() {
                    let method = pending.request.method();
                    let server = ip.port(RPC_PORT);
                    log!(
                        cx,
                        Error,
                        "agent.client: RPC failed to server: method={method} server={server} error=\"{failure}\""
                    );
                    cx.reach(Branch::FailsOver);
                    self.servers.on_failure(cx, ip);
                }
                self.retry_or_fail(cx, pending, failure);
            }
        }
    }

    fn on_stats(&mut self, cx: &mut Cx, round: Round, id: ServerId, answer: Answer) {
        if let Err(error) = &answer {
            log!(cx, Warn, "agent: error getting server health from server: server={id} error=\"{error}\"");
        }
        let stats = if let Ok(Reply::Stats(stats)) = answer { Some(stats) } else { None };
        self.with_server(|server, _| server.autopilot.on_stats(cx, &server.raft, round, id, stats));
    }

    pub(super) fn on_answer(&mut self, cx: &mut Cx, caller: Caller, answer: Answer) {
        match caller {
            Caller::Remote(_) => unreachable!("a remote caller is answered on its stream"),
            Caller::Syncer => self.on_sync_answer(cx, answer),
            Caller::Coordinate => {
                if let Err(failure) = answer {
                    log!(cx, Error, "agent: Coordinate update error: error=\"{failure}\"");
                }
                self.schedule_coordinate(cx);
            }
            Caller::Operator(ticket) => {
                if let Err(failure) = &answer {
                    log!(cx, Error, "agent.http: Request error: error=\"{failure}\"");
                }
                let value = |reply| if let Reply::Value(value) = reply { value } else { None };
                cx.report(Report::Answer(ticket, answer.map(value).map_err(|failure| failure.refusal(Some(500)))));
            }
        }
    }
}
