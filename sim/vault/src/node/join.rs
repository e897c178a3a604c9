//! Joining a cluster, by answering a challenge of its active node with the seal's key.
//!
//! Follows `JoinRaftCluster` in Vault 1.20 `vault/raft.go`, and the bootstrap handlers of `vault/logical_system_raft.go`.

use std::rc::Rc;

use churnsim_engine::{Duration, Fact, Ip, Key, fact, log};
use churnsim_hashicorp::Ticket;
use churnsim_hashicorp::autopilot::Matching;
use churnsim_hashicorp::cause_keys::PROCESS;
use churnsim_hashicorp::operator::{Output, Refusal, Report};
use churnsim_hashicorp::raft::{Change, Server};

use super::wire::{Answer, Caller, Failure, Message, Purpose, Reply, Request, Timer, Waiter};
use super::{API_PORT, Branch, Cx, Node, Phase};
use crate::config::Seal;

const RETRY_INTERVAL: Duration = Duration::secs(2);
const CALL_TIMEOUT: Duration = Duration::secs(60);
const NO_CHALLENGE: &str = "failed to get raft challenge";

#[derive(Default)]
pub struct Join {
    /// The number of the present try. It asks all its addresses at once, and goes on with the first that answers.
    attempt: u32,
    unanswered: usize,
    /// The operator who asked for this try.
    ticket: Option<Ticket>,
    /// With Shamir: who gave a challenge that waits for the keys.
    challenger: Option<Ip>,
    has_keys: bool,
}

impl Node {
    /// Whether a node that is joining has a challenge, and lacks the keys to answer it. It then calls itself sealed.
    pub fn awaits_keys(&self) -> bool {
        self.join.challenger.is_some() && !self.join.has_keys
    }

    pub(super) fn is_asked_to_join(&self) -> bool {
        self.join.ticket.is_some()
    }

    pub(super) fn has_challenge(&self) -> bool {
        self.join.challenger.is_some()
    }

    /// It goes on for ever, and resolves the names afresh each time.
    pub(super) fn retry_join(&mut self, cx: &mut Cx) {
        if self.phase != Phase::Uninitialised || self.config.node.retry_join.is_empty() || self.join.ticket.is_some() {
            return;
        }
        let mut addresses: Vec<Ip> = self.config.node.retry_join.iter().flat_map(|name| cx.resolve(name)).collect();
        addresses.sort();
        addresses.dedup();
        self.try_joining(cx, &addresses, None);
    }

    pub(super) fn try_joining(&mut self, cx: &mut Cx, addresses: &[Ip], ticket: Option<Ticket>) {
        self.join.attempt += 1;
        self.join.unanswered = addresses.len();
        self.join.ticket = ticket;
        for &ip in addresses {
            log!(
                cx,
                Info,
                "core: attempting to join possible raft leader node: leader_addr=http://{}",
                ip.port(API_PORT)
            );
            self.call_api(cx, ip, Request::Challenge(self.config.seal()), Purpose::Challenge(self.join.attempt, ip));
        }
        if addresses.is_empty() {
            self.fail_join(cx, NO_CHALLENGE);
        }
    }

    /// With `retry_join`, the keys wait for its next try.
    pub(super) fn take_keys(&mut self, cx: &mut Cx) {
        self.join.has_keys = true;
        if let Some(ip) = self.join.challenger.filter(|_| self.config.node.retry_join.is_empty()) {
            self.call_api(cx, ip, Request::Answer(self.me), Purpose::Answer(ip));
        }
    }

    pub(super) fn on_challenge(&mut self, cx: &mut Cx, attempt: u32, ip: Ip, answer: Answer) {
        if attempt != self.join.attempt || self.phase != Phase::Uninitialised {
            return;
        }
        if let Err(error) = answer {
            log!(cx, Error, "core: {NO_CHALLENGE}: leader_addr=http://{} error=\"{error}\"", ip.port(API_PORT));
            self.join.unanswered -= 1;
            if self.join.unanswered == 0 {
                self.fail_join(cx, NO_CHALLENGE);
            }
            return;
        }
        self.join.attempt += 1;
        if self.config.seal() == Seal::Auto || self.join.has_keys {
            return self.call_api(cx, ip, Request::Answer(self.me), Purpose::Answer(ip));
        }
        if self.join.challenger.replace(ip).is_none() {
            cx.report(Report::Local);
        }
        self.answer_operator(cx);
        self.fail_join(cx, "waiting for unseal keys to be supplied");
    }

    pub(super) fn on_admission(&mut self, cx: &mut Cx, ip: Ip, answer: Answer) {
        match answer {
            _ if self.phase != Phase::Uninitialised => self.answer_operator(cx),
            Ok(Reply::Admitted(peers, certificate)) => {
                cx.reach(Branch::Joins);
                log!(cx, Info, "core: successfully joined the raft cluster: leader_addr=http://{}", ip.port(API_PORT));
                let fact = || Fact::notable(format!("joins the cluster through {}", cx.label_address(ip)));
                fact!(cx, fact().reads([Key::own(PROCESS)]).writes([Key::own(PROCESS)]));
                self.answer_operator(cx);
                self.join = Join { attempt: self.join.attempt, ..Join::default() };
                self.enter_cluster(cx, peers, certificate);
            }
            Ok(Reply::Output(_)) => unreachable!("the answer to a challenge admits or fails"),
            Err(error) => self.fail_join(cx, &format!("failed to send answer to raft leader node: {error}")),
        }
    }

    fn answer_operator(&mut self, cx: &mut Cx) {
        self.join.ticket.take().into_iter().for_each(|ticket| cx.report(Report::Answer(ticket, Ok(Output::Nothing))));
    }

    fn fail_join(&mut self, cx: &mut Cx, error: &str) {
        cx.reach(Branch::FailsToJoin);
        if let Some(ticket) = self.join.ticket.take() {
            cx.report(Report::Answer(
                ticket,
                Err(Refusal::new(Some(500), format!("failed to join raft cluster: {error}"))),
            ));
        }
        if !self.config.node.retry_join.is_empty() {
            log!(cx, Error, "core: failed to retry join raft cluster: retry={RETRY_INTERVAL} err=\"{error}\"");
            cx.set_alarm(&mut self.alarms.retry_join, RETRY_INTERVAL, Timer::RetryJoin);
        }
    }

    fn call_api(&mut self, cx: &mut Cx, ip: Ip, request: Request, purpose: Purpose) {
        self.api_calls.call(cx, ip, Message::Api(Box::new(request)), CALL_TIMEOUT, purpose);
    }

    /// On the active node: makes the next change that a joining node needs, or lets it in. A voter's ID stays a voter,
    /// though its log is now empty.
    pub(super) fn admit(&mut self, cx: &mut Cx, server: Server, caller: Caller) {
        let Some(raft) = &mut self.raft else { return };
        let configuration = Rc::clone(raft.configuration());
        match Matching::Id.change_to_add(&configuration, Server { is_voter: false, ..server }) {
            Ok(Some(change)) => {
                if matches!(change, Change::Remove(_)) {
                    cx.reach(Branch::ReplacesPeer);
                    log!(
                        cx,
                        Info,
                        "storage.raft.autopilot: removed server with duplicate address: address={}",
                        server.address
                    );
                }
                raft.change(cx, change, Waiter::Join(server, caller));
            }
            Ok(None) => {
                if configuration.has_vote(server.id) {
                    cx.reach(Branch::RejoinsAsVoter);
                }
                log!(
                    cx,
                    Info,
                    "system: follower node answered the raft bootstrap challenge: follower_server_id={}",
                    server.id
                );
                self.autopilot.remove_dead_servers_now(cx, raft, &mut self.followers);
                self.answer(cx, caller, Ok(Reply::Admitted(configuration, self.disk.certificate)));
            }
            Err(refusal) => self.answer(cx, caller, Err(Failure::new(500, refusal))),
        }
    }
}
