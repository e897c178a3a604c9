//! A Vault node with integrated storage. There is no gossip: all that a node knows of the others is in its own copy of
//! the storage, and what standbys tell the active node.
//!
//! Follows Vault 1.20 `vault/core.go` and `physical/raft/raft.go`.

mod active;
mod followers;
mod forwarding;
mod join;
mod operator;
mod seal;
mod standby;
mod tables;
mod wire;

use std::sync::Arc;

use churnsim_engine::{Alarm, Context, Ip, Port, Process, Stream, StreamError, Tick, Time};
use churnsim_hashicorp::autopilot::{self, Autopilot};
use churnsim_hashicorp::operator::Report;
use churnsim_hashicorp::raft::{self, Certificate, Stable};
use churnsim_hashicorp::store::Store;
use churnsim_hashicorp::transport::Calls;

use self::active::Duty;
pub use self::followers::Followers;
use self::join::Join;
pub use self::operator::Operation;
pub use self::seal::Phase;
pub use self::standby::ECHO_INTERVAL;
use self::tables::{Advertisement, Tables};
use self::wire::{Caller, Message, Purpose, Request, Timer, Waiter};
use crate::config::{AUTOPILOT, VaultConfig};
use crate::release::Behaviour;

/// The HTTP API, through which nodes also join.
pub const API_PORT: Port = Port(8200);
/// Raft, and forwarded requests.
pub const CLUSTER_PORT: Port = Port(8201);

type Cx<'a> = Context<'a, Node>;
pub type Raft = raft::Raft<Node>;

churnsim_engine::branches!(pub Branch {
    Joins "a node joins a cluster",
    FailsToJoin "a node's try at joining fails",
    RejoinsAsVoter "an empty node joins under the ID of a voter",
    ReplacesPeer "a joining node pushes out the peer that had its address",
    Seals "a running node is sealed",
    FindsItselfRemoved "a node finds that it has been removed",
    StepsDown "the active node gives up its leadership",
    LosesLeadership "the active node loses its leadership",
    KnowsNoActiveNode "a standby gets a request, and knows no active node",
    FailsToForward "a standby cannot forward a request",
});

/// The data directory, apart from the node ID.
#[derive(Clone, Default)]
pub struct Disk {
    /// While Raft runs, it has the present copy.
    raft: Stable<Store<Tables>>,
    certificate: Certificate,
    is_removed: bool,
}

pub struct Node {
    pub config: Arc<VaultConfig>,
    pub rules: Behaviour,
    /// The entry that it would have in Raft.
    pub me: raft::Server,
    pub phase: Phase,
    /// Raft runs only while the node is unsealed, or has just joined.
    pub raft: Option<Raft>,
    pub autopilot: Autopilot,
    pub followers: Followers,
    pub audit: seal::Audit,
    duty: Duty,
    /// The active node to which a standby last connected.
    connected_to: Option<Advertisement>,
    join: Join,
    disk: Disk,
    /// The requests that wait while the node takes up or lays down its duty.
    held: Vec<(Request, Caller)>,
    api_calls: Calls<Self, Purpose>,
    forwarded_calls: Calls<Self, Purpose>,
    alarms: Alarms,
    started: Tick,
}

#[derive(Default)]
struct Alarms {
    end_of_long_timeouts: Alarm,
    audit: Alarm,
    retry_join: Alarm,
    duty: Alarm,
    refresh: Alarm,
    echo: Alarm,
}

impl raft::Application for Node {
    type StateMachine = Store<Tables>;
    type Waiter = Waiter;
    type AddressProvider = ();

    const PORT: Port = CLUSTER_PORT;
    const LOGGER: &str = "storage.raft";
    const RECOVERY_LINES: [&str; 2] = [
        "storage.raft: raft recovery initiated: recovery_file=peers.json",
        "storage.raft: raft recovery deleted peers.json",
    ];
    const HAS_DURABLE_STATE: bool = true;
}

impl autopilot::Application for Node {
    const WAITER: Waiter = Waiter::Autopilot;
    const AUTOPILOT_LOGGER: &str = "storage.raft.autopilot";

    fn config(store: &Store<Tables>) -> Option<autopilot::Config> {
        Some(store.autopilot.unwrap_or(AUTOPILOT))
    }
}

impl Node {
    /// Handles what Raft has to tell, and what follows from that. Every input ends with this.
    #[inline]
    fn settle(&mut self, cx: &mut Cx) {
        while let Some(event) = self.raft.as_mut().and_then(|raft| raft.events.pop_front()) {
            self.on_raft_event(cx, event);
        }
        self.watch_own_state(cx);
    }

    fn on_raft_event(&mut self, cx: &mut Cx, event: raft::Event<Self>) {
        match event {
            raft::Event::LeadershipAcquired => self.on_leadership(cx),
            raft::Event::LeadershipLost => self.on_leadership_lost(cx),
            raft::Event::Done(waiter, result) => self.on_raft_done(cx, waiter, result.map(drop)),
        }
    }

    fn on_raft_done(&mut self, cx: &mut Cx, waiter: Waiter, result: Result<(), raft::Error>) {
        match waiter {
            Waiter::Nobody => {}
            Waiter::Init(ticket) => self.end_init(cx, ticket),
            Waiter::Duty(stage) => self.on_duty_done(cx, stage, result),
            Waiter::Request(caller) => self.answer_write(cx, caller, result),
            Waiter::Removal(id, caller) => {
                if result.is_ok() {
                    self.followers.forget(id);
                }
                caller.into_iter().for_each(|caller| self.answer_write(cx, caller, result.clone()));
            }
            Waiter::Join(server, caller) => match result {
                Ok(()) => self.admit(cx, server, caller),
                Err(_) => self.answer_write(cx, caller, result),
            },
            Waiter::Autopilot => {
                if let Some(raft) = &mut self.raft {
                    self.autopilot.on_change_done(cx, raft, &mut self.followers);
                }
            }
        }
    }

    fn on_call_failed(&mut self, cx: &mut Cx, purpose: Purpose, error: churnsim_hashicorp::transport::CallError) {
        self.on_call_ended(cx, purpose, Err(wire::Failure::Call(error)));
    }

    fn on_call_ended(&mut self, cx: &mut Cx, purpose: Purpose, answer: wire::Answer) {
        match purpose {
            Purpose::Challenge(attempt, ip) => self.on_challenge(cx, attempt, ip, answer),
            Purpose::Answer(ip) => self.on_admission(cx, ip, answer),
            Purpose::Forward(caller) => self.on_forwarded_answer(cx, caller, answer),
        }
    }
}

impl Process for Node {
    type Message = Message;
    type Timer = Timer;
    type Disk = Disk;
    type Report = Report;

    fn on_datagram(&mut self, _: &mut Cx, _: Ip, _: Message) {}

    #[inline]
    fn on_timer(&mut self, cx: &mut Cx, timer: Timer) {
        match (timer, &mut self.raft) {
            (Timer::Raft(timer), Some(raft)) => raft.on_timer(cx, timer),
            (Timer::Autopilot(timer), Some(raft)) => {
                self.followers.note_silence(cx, raft);
                self.autopilot.on_timer(cx, raft, &mut self.followers, timer);
            }
            (Timer::Raft(_) | Timer::Autopilot(_), None) => {}
            (Timer::EndOfLongTimeouts, _) => self.end_long_timeouts(cx),
            (Timer::RetryJoin, _) => self.retry_join(cx),
            (Timer::AwaitKeyring, _) => self.await_keyring(cx),
            (Timer::Duty(stage), _) => self.on_duty_done(cx, stage, Ok(())),
            (Timer::Refresh, _) => self.on_refresh_timer(cx),
            (Timer::Echo, _) => self.echo(cx),
            (Timer::Audit, _) => self.audit(cx),
            (Timer::Calls, _) => {
                while let Some((purpose, error)) =
                    self.api_calls.expired(cx).or_else(|| self.forwarded_calls.expired(cx))
                {
                    self.on_call_failed(cx, purpose, error);
                }
            }
        }
        self.settle(cx);
    }

    #[inline]
    fn on_stream(&mut self, cx: &mut Cx, stream: Stream, message: Message) {
        match (message, &mut self.raft) {
            (Message::Raft(request), Some(raft)) => raft.on_request(cx, stream, request),
            (Message::RaftReply(reply), Some(raft)) => raft.on_reply(cx, stream, reply),
            (Message::Raft(_) | Message::RaftReply(_), None) => cx.close(stream),
            (Message::Api(request), _) => self.request(cx, *request, Caller::Remote(stream)),
            (Message::Forwarded(forwarded), _) => self.on_forwarded(cx, stream, *forwarded),
            (Message::Answer(answer), _) => {
                if let Some(purpose) =
                    self.api_calls.answered(cx, stream).or_else(|| self.forwarded_calls.answered(cx, stream))
                {
                    self.on_call_ended(cx, purpose, *answer);
                }
            }
        }
        self.settle(cx);
    }

    fn on_closed(&mut self, cx: &mut Cx, stream: Stream, error: StreamError) {
        self.raft.iter_mut().for_each(|raft| raft.on_closed(cx, stream, error));
        let failed =
            self.api_calls.closed(cx, stream, error).or_else(|| self.forwarded_calls.closed(cx, stream, error));
        failed.into_iter().for_each(|(purpose, error)| self.on_call_failed(cx, purpose, error));
        self.settle(cx);
    }

    fn listens(&self, port: Port) -> bool {
        port == API_PORT || self.raft.is_some()
    }

    fn disk(&self, _: Time) -> Disk {
        let raft = self.raft.as_ref().map_or(&self.disk.raft, Raft::stable).clone();
        Disk { raft, ..self.disk }
    }
}
