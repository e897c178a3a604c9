//! The commands that an operator gives to an agent.
//!
//! Follows Consul 1.7.3 `agent/agent_endpoint.go`, and Nomad 1.11.3 `command/agent/agent_endpoint.go`.

use std::rc::Rc;

use churnsim_engine::Context;

use super::{Application, Caller, Core, Line, Request, Waiter};
use crate::Ticket;
use crate::operator::{Operation, Refusal, Report};
use crate::serf::Joiner;
use crate::store::Command;

impl<A: Application> Core<A> {
    /// `own` carries out the product's own kinds.
    pub fn operate<T>(
        &mut self,
        cx: &mut Context<A>,
        ticket: Ticket,
        operation: &Operation<T>,
        own: fn(&mut Self, &mut Context<A>, Ticket, &T),
    ) {
        let caller = Caller::Operator(ticket);
        let write = |command| Request::Write(Rc::new(command));
        match *operation {
            Operation::Join(ref addresses) => {
                say!(cx, Line::Joining(addresses));
                self.serf.join(cx, Joiner::Operator(ticket), addresses.clone());
            }
            Operation::ForceLeave { name, prune } => {
                say!(cx, Line::ForcesOut(name));
                match A::refuse_force_leave(self, cx, name, prune) {
                    Some(why) => cx.report(Report::Answer(ticket, Err(Refusal::new(None, why)))),
                    None => self.serf.force_leave(cx, name, prune, Some(ticket)),
                }
            }
            Operation::Keyring(change) => match A::refuse_keyring(self) {
                Some(why) => cx.report(Report::Answer(ticket, Err(Refusal::new(Some(500), why)))),
                None => self.serf.change_keys(cx, change, ticket),
            },
            Operation::Put(ref put) => self.request(cx, write(Command::Put(put.clone())), caller),
            Operation::Get(ref key) => self.request(cx, Request::Get(key.clone()), caller),
            Operation::RemovePeer(id, ip) => self.request(cx, Request::RemovePeer(id, ip), caller),
            Operation::SetAutopilot(config) => self.request(cx, write(Command::Autopilot(config)), caller),
            Operation::Transfer(to) => {
                self.with_server(|server, _| server.raft.transfer(cx, Some(to), Waiter::Request(caller)))
            }
            Operation::SaveSnapshot => self.request(cx, Request::Save, caller),
            Operation::RestoreSnapshot(ref archive) => self.request(cx, Request::Restore(archive.clone()), caller),
            Operation::Own(ref operation) => own(self, cx, ticket, operation),
        }
        self.settle(cx);
    }
}
