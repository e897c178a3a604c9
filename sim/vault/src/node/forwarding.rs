//! The way of a request: from a standby to the active node, which serves it. Nothing is tried twice.
//!
//! Follows `handleRequestForwarding` in Vault 1.20 `http/handler.go`, and `vault/logical_system_raft.go`.

use std::rc::Rc;

use churnsim_engine::{Duration, Stream, StreamError, log};
use churnsim_hashicorp::autopilot;
use churnsim_hashicorp::operator::{Archive, Output, Refusal, Report};
use churnsim_hashicorp::raft::{self, Change};
use churnsim_hashicorp::store::Command;
use churnsim_hashicorp::transport::Mishap;

use super::active::Purpose;
use super::wire::{Answer, Caller, Failure, Forwarded, Message, NO_ACTIVE_NODE, Reply, Request, SEALED, Waiter};
use super::{Branch, Cx, Node, Phase};

impl Node {
    /// Whether an operator's or another node's request is on its way.
    pub fn has_request_in_hand(&self) -> bool {
        let is_request = |purpose| matches!(purpose, &super::Purpose::Forward(Caller::Operator(_)));
        !self.held.is_empty() || self.forwarded_calls.purposes().any(is_request) || self.is_asked_to_join()
    }

    pub(super) fn request(&mut self, cx: &mut Cx, request: Request, caller: Caller) {
        if self.is_changing_duty() {
            return self.held.push((request, caller));
        }
        match (self.tenure(), caller) {
            (Some(_), _) => self.serve(cx, request, caller),
            (None, Caller::Standby(stream)) => cx.close(stream),
            _ if !matches!(self.phase, Phase::Unsealed(_)) => self.answer(cx, caller, Err(Failure::new(503, SEALED))),
            _ => match self.refresh(cx) {
                Some(active) => self.forward(cx, active, request, caller),
                None => {
                    cx.reach(Branch::KnowsNoActiveNode);
                    self.answer(cx, caller, Err(Failure::new(500, NO_ACTIVE_NODE)));
                }
            },
        }
    }

    pub(super) fn release_held(&mut self, cx: &mut Cx) {
        for (request, caller) in std::mem::take(&mut self.held) {
            self.request(cx, request, caller);
        }
    }

    /// A standby that has another tenure's certificate fails the handshake.
    pub(super) fn on_forwarded(&mut self, cx: &mut Cx, stream: Stream, Forwarded { tenure, from, request }: Forwarded) {
        let is_member = self.raft.as_ref().is_some_and(|raft| raft.configuration().server(from).is_some());
        if self.present_tenure() != Some(tenure) {
            cx.close(stream);
        } else if self.rules.removed_node_seals && !is_member {
            self.answer(cx, Caller::Standby(stream), Err(Failure::NotAMember));
        } else {
            self.request(cx, request, Caller::Standby(stream));
        }
    }

    pub(super) fn on_forwarded_answer(&mut self, cx: &mut Cx, caller: Caller, answer: Answer) {
        let is_removed = matches!(answer, Err(Failure::NotAMember));
        if let (Err(Failure::Call(error)), false) = (&answer, matches!(caller, Caller::Echo)) {
            cx.reach(Branch::FailsToForward);
            log!(
                cx,
                Error,
                "core: error during forwarded RPC request: error=\"rpc error: code = Unavailable desc = {error}\""
            );
            log!(cx, Error, "core: forward request error: error=\"error during forwarding RPC request\"");
        }
        // Whoever asked this node is not the one that the active node has turned away.
        self.answer(
            cx,
            caller,
            answer.map_err(|failure| if is_removed { Failure::new(500, failure) } else { failure }),
        );
        if is_removed && matches!(self.phase, Phase::Unsealed(_)) {
            self.mark_removed(cx);
        }
    }

    fn serve(&mut self, cx: &mut Cx, request: Request, caller: Caller) {
        let Some(raft) = &mut self.raft else { return };
        let output = match request {
            Request::Put(write) => {
                return raft.propose(cx, Some(Rc::new(Command::Put(write))), Waiter::Request(caller));
            }
            Request::Get(key) => raft.state().get(&key).map_or(Output::Nothing, Output::Text),
            Request::SetAutopilot(config) => {
                return match objection(&config) {
                    Some(why) => self.answer(cx, caller, Err(Failure::new(400, why))),
                    None => raft.propose(cx, Some(Rc::new(Command::Autopilot(config))), Waiter::Request(caller)),
                };
            }
            // It checks no quorum, and does not spare the active node.
            Request::RemovePeer(id, ip) => {
                let configuration = raft.configuration();
                let at_address = || configuration.servers().iter().copied().find(|listed| listed.address.ip == ip);
                match configuration.server(id).or_else(at_address) {
                    Some(listed) => {
                        return raft.change(cx, Change::Remove(listed.id), Waiter::Removal(listed.id, Some(caller)));
                    }
                    None => Output::Nothing,
                }
            }
            Request::Save => Output::Archive(Archive(Rc::new(raft.snapshot()))),
            // It answers before it restores.
            Request::Restore(archive) => {
                log!(cx, Info, "core: shutting down prior to restoring snapshot");
                self.stop_being_active(cx, Purpose::Restore(archive));
                Output::Nothing
            }
            Request::StepDown => {
                cx.reach(Branch::StepsDown);
                log!(cx, Warn, "core: stepping down from active operation to standby");
                self.stop_being_active(cx, Purpose::StepDown);
                Output::Nothing
            }
            Request::Challenge(seal) if seal != self.config.seal() => {
                let mismatch = Failure::new(500, "mismatching seal types between raft leader and follower");
                return self.answer(cx, caller, Err(mismatch));
            }
            Request::Challenge(_) => Output::Nothing,
            Request::Answer(server) => {
                self.followers.welcome(cx, server);
                return self.admit(cx, server, caller);
            }
            Request::Echo(id, term, index) => {
                self.followers.hear(cx, id, (term, index));
                Output::Nothing
            }
        };
        self.answer(cx, caller, Ok(Reply::Output(output)));
    }

    pub(super) fn answer_write(&mut self, cx: &mut Cx, caller: Caller, result: Result<(), raft::Error>) {
        self.answer(cx, caller, result.map(|()| Reply::DONE).map_err(|error| Failure::new(500, error)));
    }

    pub(super) fn answer(&mut self, cx: &mut Cx, caller: Caller, answer: Answer) {
        match caller {
            Caller::Echo => {}
            Caller::Remote(stream) | Caller::Standby(stream) => cx.write(stream, Message::Answer(Box::new(answer))),
            Caller::Operator(ticket) => {
                let output = |reply| if let Reply::Output(output) = reply { output } else { Output::Nothing };
                cx.report(Report::Answer(ticket, answer.map(output).map_err(refusal)));
            }
        }
    }
}

/// A standby that cannot forward sends the client to the node that it takes for the active one.
fn refusal(failure: Failure) -> Refusal {
    match failure {
        Failure::Status(status, text) => Refusal::new(Some(status), text),
        Failure::NotAMember => Refusal::new(Some(500), failure),
        Failure::Call(error) => Refusal {
            is_broken_connection: error.cause == StreamError::Reset || error.mishap == Mishap::SharedDial,
            ..Refusal::new(Some(307), format!("a redirect to {}, to which it cannot forward", error.to.ip))
        },
    }
}

fn objection(config: &autopilot::Config) -> Option<&'static str> {
    if !config.cleanup_dead_servers {
        None
    } else if config.min_quorum < 3 {
        Some("min_quorum must be set when cleanup_dead_servers is set and it should at least be 3")
    } else {
        let is_short = config.dead_server_last_contact_threshold < Duration::mins(1);
        is_short.then_some("dead_server_last_contact_threshold should not be set to less than 1m")
    }
}
