//! The way of a request: from a client to a server, and from there through the lookup map to the leader.
//!
//! Follows `forward` in Consul 1.7.3 `agent/consul/rpc.go` and Nomad 1.11.3 `nomad/rpc.go`, and Consul's `client.go`.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use churnsim_engine::{Context, Duration, DurationRange, Ip, Stream, StreamError, Tick};

use super::{
    Answer, Application, Branch, Cause, Core, Dialect, Failure, Forwarding, LEADER_NOT_TRACKED, Line, Message,
    NO_LEADER, Reply, Request, Timer, Waiter,
};
use crate::Ticket;
use crate::autopilot::Round;
use crate::operator::{Archive, Output, Report, Route};
use crate::raft::{Change, ServerId};
use crate::transport::{Calls, Pooling};

/// A session that has gone silent is found out by its keep-alive, every 30 s, which then has 10 s to get through.
const KEEP_ALIVE: Duration = Duration::secs(30);
const KEEP_ALIVE_TIMEOUT: Duration = Duration::secs(10);
/// A retry waits for up to this fraction of the hold timeout.
const JITTER_FRACTION: u64 = 16;

/// Who gets the answer to a request.
#[derive(Clone, Copy)]
pub enum Caller<C> {
    Remote(Stream),
    Operator(Ticket),
    Own(C),
}

pub struct Pending<A: Dialect> {
    request: Request<A>,
    caller: Caller<A::Caller>,
    /// When the hold timeout began to count.
    since: Option<Tick>,
    retries: u32,
    last_wait: Duration,
    /// Whether the server has forwarded it to itself. Each of those countless hops has a hold timeout of its own, and
    /// they run out one after another, so the caller gets no answer until there is a leader.
    has_looped: bool,
}

/// What a call is for.
pub enum Purpose<A: Dialect> {
    Forward(Pending<A>, Ip),
    Peers,
    Stats(Round, ServerId),
    Ping(A::Caller),
}

pub struct Rpc<A: Application> {
    calls: Calls<A, Purpose<A>>,
    held: BTreeMap<u32, Pending<A>>,
    holds: u32,
    /// The answers for callers within this agent.
    pub answered: VecDeque<(Caller<A::Caller>, Answer<A>)>,
}

impl<A: Application> Default for Rpc<A> {
    fn default() -> Self {
        let calls = Calls::new(A::PORT, Pooling::Session, Timer::Calls);
        Self { calls, held: BTreeMap::new(), holds: 0, answered: VecDeque::new() }
    }
}

impl<A: Application> Rpc<A> {
    pub fn call(&mut self, cx: &mut Context<A>, to: Ip, request: Request<A>, purpose: Purpose<A>) {
        let timeout = KEEP_ALIVE_TIMEOUT + cx.rng().up_to(KEEP_ALIVE);
        self.calls.call(cx, to, Message::Rpc(request), timeout, purpose);
    }

    pub fn answer(&mut self, cx: &mut Context<A>, caller: Caller<A::Caller>, answer: Answer<A>) {
        match caller {
            Caller::Remote(stream) => cx.write(stream, Message::RpcReply(answer)),
            _ => self.answered.push_back((caller, answer)),
        }
    }

    pub fn is_fetching_stats(&self, id: ServerId) -> bool {
        self.calls.purposes().any(|purpose| matches!(purpose, Purpose::Stats(_, asked) if *asked == id))
    }
}

/// Where a request for the leader goes next.
enum Hop {
    Here,
    Server(Ip),
    Nowhere(Cause),
}

impl<A: Application> Core<A> {
    pub(super) fn failure(cause: Cause) -> Failure {
        Failure::new(cause, A::FORWARDING)
    }

    /// `None` on a client.
    fn next_hop(&self) -> Option<Hop> {
        let server = self.server.as_ref()?;
        let raft = &server.raft;
        let is_ready = || A::FORWARDING == Forwarding::Retried || server.reconciler.is_established;
        Some(match raft.leader() {
            _ if self.is_draining() => Hop::Nowhere(Cause::NoLeader),
            _ if raft.is_leader() && is_ready() => Hop::Here,
            _ if raft.is_leader() => Hop::Nowhere(Cause::NotReady),
            Some(ip) if raft.lookup.at(ip).is_some() => Hop::Server(ip),
            Some(_) if server.rules.lookup_error => Hop::Nowhere(Cause::LeaderNotTracked),
            _ => Hop::Nowhere(Cause::NoLeader),
        })
    }

    /// For observers. `None` on a client.
    pub fn route(&self) -> Option<Route> {
        let raft = self.raft()?;
        let error = if self.config.rules.lookup_error { LEADER_NOT_TRACKED } else { NO_LEADER };
        Some(match (self.next_hop()?, raft.leader().filter(|&ip| raft.lookup.at(ip).is_none())) {
            (Hop::Here | Hop::Nowhere(Cause::NotReady), _) => Route::Here,
            (Hop::Server(ip), _) => Route::Leader(ip),
            (Hop::Nowhere(_), Some(ip)) => Route::NotInLookup(ip, error),
            (Hop::Nowhere(_), None) => Route::Nowhere(NO_LEADER),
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

    /// Asks one server whether it answers.
    pub fn ping(&mut self, cx: &mut Context<A>, server: Ip, caller: A::Caller) {
        self.rpc.call(cx, server, Request::Ping, Purpose::Ping(caller));
    }

    pub fn request(&mut self, cx: &mut Context<A>, request: Request<A>, caller: Caller<A::Caller>) {
        // A client counts the time that a server holds the request. A server counts from its first failure.
        let since = self.server.is_none().then(|| cx.tick());
        self.attempt(cx, Pending { request, caller, since, retries: 0, last_wait: Duration::ZERO, has_looped: false });
    }

    fn attempt(&mut self, cx: &mut Context<A>, pending: Pending<A>) {
        let hop = match self.next_hop() {
            Some(_) if self.serves_unforwarded(cx, &pending.request) => Hop::Here,
            Some(hop) => hop,
            None => A::choose_server(self, cx).map_or(Hop::Nowhere(Cause::NoServers), Hop::Server),
        };
        match hop {
            Hop::Here => self.serve(cx, pending.request, pending.caller),
            // After a swap of addresses, a follower's leader can be at its own address. Nothing guards against that.
            Hop::Server(ip) if ip == self.me.ip && self.server.is_some() => {
                cx.reach(Branch::ForwardsToItself);
                self.hold(cx, Pending { has_looped: true, ..pending });
            }
            Hop::Server(ip) => self.rpc.call(cx, ip, pending.request.clone(), Purpose::Forward(pending, ip)),
            Hop::Nowhere(cause) => {
                if cause == Cause::LeaderNotTracked {
                    say!(cx, Line::LeaderNotTracked);
                }
                self.retry_or_fail(cx, pending, Self::failure(cause));
            }
        }
    }

    fn serves_unforwarded(&self, cx: &Context<A>, request: &Request<A>) -> bool {
        match request {
            Request::Peers | Request::Stats | Request::Ping => true,
            Request::Own(request) => A::serves_stale(self, cx, request),
            _ => false,
        }
    }

    fn serve(&mut self, cx: &mut Context<A>, request: Request<A>, caller: Caller<A::Caller>) {
        let Some(server) = &mut self.server else { return };
        let raft = &mut server.raft;
        let answer = match request {
            Request::Write(command) => return raft.propose(cx, Some(command), Waiter::Request(caller)),
            Request::RemovePeer(id, ip) => {
                let configuration = raft.configuration();
                let at_address = || configuration.servers().iter().copied().find(|listed| listed.address.ip == ip);
                match configuration.server(id).or_else(at_address) {
                    Some(listed) => return raft.change(cx, Change::Remove(listed.id), Waiter::Request(caller)),
                    None => Err(Cause::UnknownPeer(id)),
                }
            }
            Request::Restore(archive) => return raft.restore(cx, archive.open(), Waiter::Restore(caller)),
            Request::Save => Ok(Reply::Archive(Archive(Rc::new(raft.snapshot())))),
            Request::Get(key) => Ok(raft.state().get(&key).map_or(Reply::Done, Reply::Value)),
            Request::Peers => Ok(Reply::HasPeers(!raft.configuration().servers().is_empty())),
            Request::Stats => Ok(Reply::Stats(raft.stats(cx.tick()))),
            Request::Ping => Ok(Reply::Done),
            Request::Own(request) => Ok(Reply::Own(A::serve(self, cx, request))),
        };
        self.rpc.answer(cx, caller, answer.map_err(Self::failure));
    }

    /// Whether the product tries again after that failure.
    fn may_retry(request: &Request<A>, failure: &Failure) -> bool {
        let lacks_leader = matches!(*failure.cause, Cause::NoLeader | Cause::NotReady);
        let is_read = match request {
            Request::Get(_) => true,
            Request::Own(request) => A::is_read(request),
            _ => false,
        };
        match A::FORWARDING {
            Forwarding::Retried => lacks_leader || is_read && failure.is_broken_connection(),
            Forwarding::Once => lacks_leader && failure.is_local(),
        }
    }

    fn retry_or_fail(&mut self, cx: &mut Context<A>, mut pending: Pending<A>, failure: Failure) {
        let since = *pending.since.get_or_insert(cx.tick());
        let has_time = pending.has_looped || cx.tick() - since < self.config.rpc_hold_timeout;
        if self.config.rules.rpc_hold && !self.is_draining() && Self::may_retry(&pending.request, &failure) && has_time
        {
            cx.reach(Branch::HoldsRequest);
            self.hold(cx, pending);
        } else {
            self.rpc.answer(cx, pending.caller, Err(failure));
        }
    }

    fn hold(&mut self, cx: &mut Context<A>, mut pending: Pending<A>) {
        let jitter = (self.config.rpc_hold_timeout / JITTER_FRACTION).max(Duration::millis(1));
        let wait = cx.rng().within(DurationRange::new(pending.last_wait, jitter * (1 << pending.retries.min(16))));
        if self.config.rules.growing_rpc_back_off && !pending.has_looped {
            pending.retries += 1;
            pending.last_wait = wait;
        }
        self.rpc.holds = self.rpc.holds.wrapping_add(1);
        self.rpc.held.insert(self.rpc.holds, pending);
        cx.set_timer(wait, Timer::Retry(self.rpc.holds));
    }

    pub(super) fn retry_request(&mut self, cx: &mut Context<A>, number: u32) {
        if let Some(pending) = self.rpc.held.remove(&number) {
            self.attempt(cx, pending);
        }
    }

    pub(super) fn on_rpc_reply(&mut self, cx: &mut Context<A>, stream: Stream, answer: Answer<A>) {
        if let Some(purpose) = self.rpc.calls.answered(cx, stream) {
            self.on_call_ended(cx, purpose, answer.map_err(Failure::passed_back));
        }
    }

    pub(super) fn on_rpc_closed(&mut self, cx: &mut Context<A>, stream: Stream, error: StreamError) {
        if let Some((purpose, error)) = self.rpc.calls.closed(cx, stream, error) {
            self.on_call_ended(cx, purpose, Err(Self::failure(Cause::Call(error))));
        }
    }

    pub(super) fn expire_calls(&mut self, cx: &mut Context<A>) {
        while let Some((purpose, error)) = self.rpc.calls.expired(cx) {
            self.on_call_ended(cx, purpose, Err(Self::failure(Cause::Call(error))));
        }
    }

    fn on_call_ended(&mut self, cx: &mut Context<A>, purpose: Purpose<A>, answer: Answer<A>) {
        match (purpose, answer) {
            (Purpose::Peers, answer) => self.on_peers_answer(cx, answer),
            (Purpose::Stats(round, id), answer) => self.on_stats(cx, round, id, answer),
            (Purpose::Ping(caller), answer) => A::on_answer(self, cx, caller, answer),
            (Purpose::Forward(pending, _), Ok(reply)) => self.rpc.answer(cx, pending.caller, Ok(reply)),
            (Purpose::Forward(pending, server), Err(failure)) => {
                if self.server.is_none() {
                    say!(cx, Line::ServerFails { server, request: &pending.request, error: &failure });
                    A::on_server_failed(self, cx, server);
                }
                self.retry_or_fail(cx, pending, failure);
            }
        }
    }

    fn on_stats(&mut self, cx: &mut Context<A>, round: Round, id: ServerId, answer: Answer<A>) {
        if let Err(error) = &answer {
            say!(cx, Line::StatsFail(id, error));
        }
        let stats = if let Ok(Reply::Stats(stats)) = answer { Some(stats) } else { None };
        self.with_server(|server, _| server.autopilot.on_stats(cx, &server.raft, round, id, stats));
    }

    pub(super) fn on_answer(&mut self, cx: &mut Context<A>, caller: Caller<A::Caller>, answer: Answer<A>) {
        match caller {
            Caller::Remote(_) => unreachable!("a remote caller is answered on its stream"),
            Caller::Own(caller) => A::on_answer(self, cx, caller, answer),
            Caller::Operator(ticket) => {
                let answer = match answer {
                    Ok(Reply::Value(value)) => Ok(Output::Text(value)),
                    Ok(Reply::Archive(archive)) => Ok(Output::Archive(archive)),
                    Ok(_) => Ok(Output::Nothing),
                    Err(failure) => {
                        say!(cx, Line::RequestFails(&failure));
                        Err(failure.refusal())
                    }
                };
                cx.report(Report::Answer(ticket, answer));
            }
        }
    }
}
