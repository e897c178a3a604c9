//! What an operator can ask of an agent. A command with a [`Ticket`] ends in a `Report::Answer` that bears it.
//!
//! Follows Consul 1.7.3 `agent/agent_endpoint.go`.

use std::sync::Arc;

use churnsim_engine::{Ip, Name, log};
use churnsim_hashicorp::Ticket;

use super::request::Cause;
use super::rpc::Caller;
use super::{Agent, Failure, Request, Waiter};
use crate::wire::{Cx, Report};
use churnsim_hashicorp::raft::ServerId;
use churnsim_hashicorp::serf::Joiner;

impl Agent {
    pub fn sigterm(&mut self, cx: &mut Cx) {
        self.on_sigterm(cx);
        self.settle(cx);
    }

    /// `consul leave`. The process exits when it is done.
    pub fn leave(&mut self, cx: &mut Cx) {
        self.begin_leaving(cx);
        self.settle(cx);
    }

    pub fn join(&mut self, cx: &mut Cx, ticket: Ticket, addresses: Vec<Ip>) {
        let listed = || addresses.iter().map(Ip::to_string).collect::<Vec<_>>().join(", ");
        log!(cx, Info, "agent: (LAN) joining: lan_addresses=[{}]", listed());
        self.serf.join(cx, Joiner::Operator(ticket), addresses);
        self.settle(cx);
    }

    pub fn force_leave(&mut self, cx: &mut Cx, ticket: Ticket, name: Name, prune: bool) {
        log!(cx, Info, "agent: Force leaving node: node={}", cx.text(name));
        if self.serf.roster.member(name).is_none() {
            let unknown = Failure::local(Cause::UnknownMember(cx.text(name).into()));
            return cx.report(Report::Answer(ticket, Err(unknown)));
        }
        self.serf.force_leave(cx, name, prune, Some(ticket));
        self.settle(cx);
    }

    pub fn submit(&mut self, cx: &mut Cx, ticket: Ticket, request: Request) {
        self.request(cx, request, Caller::Operator(ticket));
        self.settle(cx);
    }

    pub fn register(&mut self, cx: &mut Cx, service: Arc<str>) {
        self.add_service(cx, service);
        self.settle(cx);
    }

    /// Has this leader hand over to that voter.
    pub fn transfer_leadership(&mut self, cx: &mut Cx, ticket: Ticket, to: ServerId) {
        self.with_server(|server, _| server.raft.transfer(cx, Some(to), Waiter::Request(Caller::Operator(ticket))));
        self.settle(cx);
    }
}
