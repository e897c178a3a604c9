//! What the agent does when Serf or Raft has news.
//!
//! Follows `lanEventHandler` in Consul 1.7.3 `agent/consul/server_serf.go`, and Nomad 1.11.3 `nomad/serf.go`.

use std::rc::Rc;

use churnsim_engine::{Context, fact};

use super::autopilot::Integration;
use super::{Application, Branch, Cause, Core, Line, Peer, Reply, Servers, Timer, Waiter, facts};
use crate::operator::{Output, Refusal, Report};
use crate::raft;
use crate::serf::{Event, Joiner, MemberEvent, Status};

impl<A: Application> Core<A> {
    pub(super) fn on_serf_event(&mut self, cx: &mut Context<A>, event: Event<A>) {
        match event {
            Event::Joined(joiner, result) => {
                if let Ok(count) = result {
                    say!(cx, Line::Joined(count));
                }
                match joiner {
                    Joiner::Retry => self.on_retry_join_ended(cx, result),
                    Joiner::Operator(ticket) => {
                        let refusal = |error| Refusal::new(None, format!("Failed to join: {error}"));
                        cx.report(Report::Answer(ticket, result.map(|_| Output::Nothing).map_err(refusal)));
                    }
                }
            }
            Event::ForcedLeave(ticket) => {
                let wait = A::wan_broadcast(self, cx);
                self.wan_waits += 1;
                cx.set_timer(wait, Timer::ForcedOnWan(ticket));
            }
            Event::KeysChanged(ticket, result) => {
                let answer = result.map(|()| Output::Nothing).map_err(|error| Refusal::new(Some(500), error));
                cx.report(Report::Answer(ticket, answer));
            }
            Event::Left => self.go_on_leaving(cx),
            Event::Member(..) | Event::User(_) => match &mut self.server {
                // An event that finds the channel full is dropped.
                Some(server) if server.bootstrap.is_asking() => {
                    server.backlog.extend((server.backlog.len() < A::EVENT_CHANNEL).then_some(event));
                }
                _ => self.handle_channel_event(cx, event),
            },
        }
    }

    /// Handles the events that waited for the bootstrap, until it blocks again.
    pub(super) fn drain_backlog(&mut self, cx: &mut Context<A>) {
        while let Some(server) = self.server.as_mut().filter(|server| !server.bootstrap.is_asking())
            && let Some(event) = server.backlog.pop_front()
        {
            self.handle_channel_event(cx, event);
        }
        cx.report(Report::Lookup);
    }

    fn handle_channel_event(&mut self, cx: &mut Context<A>, event: Event<A>) {
        match event {
            Event::User(leader) => {
                say!(cx, Line::LeaderAnnounced { to: &self.me, leader });
                A::on_server_up(self, cx);
            }
            Event::Member(event, peer, status) => {
                match (peer.meta.serves(&self.me.meta), &self.server) {
                    (true, Some(_)) => self.on_server_event(cx, event, &peer),
                    (true, None) => A::on_client_event(self, cx, event, &peer),
                    (false, _) => {}
                }
                if status != Some(Status::Leaving) {
                    self.with_server(|server, serf| server.reconcile_event(cx, serf, event, peer));
                }
            }
            _ => {}
        }
    }

    /// Nothing ever rebuilds the lookup map from Serf: it is the sum of these events.
    fn on_server_event(&mut self, cx: &mut Context<A>, event: MemberEvent, peer: &Rc<Peer>) {
        let Some(server) = &mut self.server else { return };
        let is_arrival = match event {
            MemberEvent::Update if !server.rules.update_adds_to_lookup => return,
            MemberEvent::Reap if !server.rules.reap_removes_server => return,
            MemberEvent::Join | MemberEvent::Update => true,
            MemberEvent::Failed | MemberEvent::Leave | MemberEvent::Reap => false,
        };
        say!(cx, Line::ServerEvent(event, peer));
        let lookup = &mut server.raft.lookup;
        let held = lookup.at(peer.ip).cloned();
        if is_arrival {
            lookup.add(peer)
        } else {
            lookup.remove(peer, &server.rules)
        }
        let is_kept = lookup.at(peer.ip).is_some();
        fact!(cx, facts::lookup(peer, held.as_deref(), is_kept, is_arrival));
        let is_in_use =
            || self.serf.roster.servers().any(|other| other.node.ip == peer.ip && other.status.is_present());
        match held.filter(|held| held.name != peer.name) {
            Some(_) if is_arrival => cx.reach(Branch::ReplacesLookupEntry),
            Some(_) if is_kept => cx.reach(Branch::SparesLookupEntry),
            _ if is_kept => {}
            _ if peer.ip == self.me.ip && peer.name != self.me.name => cx.reach(Branch::LosesOwnLookupEntry),
            _ if is_in_use() => cx.reach(Branch::LosesLookupEntry),
            _ => {}
        }
        cx.report(Report::Lookup);
        if event == MemberEvent::Join {
            self.maybe_bootstrap(cx);
        }
    }

    pub(super) fn on_raft_event(&mut self, cx: &mut Context<A>, event: raft::Event<A>) {
        let Some(server) = &mut self.server else { return };
        match event {
            raft::Event::LeadershipAcquired => {
                say!(cx, Line::LeadershipAcquired);
                if A::ANNOUNCES_LEADER {
                    self.serf.roster.send_user_event(cx, self.me.name);
                }
                server.start_reconciling(cx);
            }
            raft::Event::LeadershipLost => {
                say!(cx, Line::LeadershipLost);
                server.reconciler.stop(cx);
                server.autopilot.stop_leading(cx);
            }
            raft::Event::Done(waiter, result) => {
                let refusal = |response: Option<Option<_>>| A::on_applied(cx, response.flatten()?);
                let result = result.map(refusal);
                self.on_raft_done(cx, waiter, result);
            }
        }
    }

    /// An entry that is committed can still be refused by the state machine, for the reason given.
    fn on_raft_done(
        &mut self,
        cx: &mut Context<A>,
        waiter: Waiter<A::Caller>,
        result: Result<Option<String>, raft::Error>,
    ) {
        let Some(server) = &mut self.server else { return };
        match waiter {
            Waiter::Nobody => {}
            // The leader does not look at what the state machine made of its registration.
            Waiter::Reconciler => server.on_reconcile_step(cx, &mut self.serf, result.map(drop)),
            Waiter::Autopilot => {
                let mut delegate = Integration::new(&mut self.serf, server.rules, &server.raft);
                server.autopilot.on_change_done(cx, &mut server.raft, &mut delegate);
            }
            Waiter::Leave => self.on_leadership_given_up(cx, result.map(drop)),
            Waiter::Restore(caller) => {
                if result.is_ok() && server.raft.is_leader() {
                    server.autopilot.stop_leading(cx);
                    server.autopilot.start_leading(cx);
                }
                self.on_raft_done(cx, Waiter::Request(caller), result);
            }
            Waiter::Request(caller) => {
                let answer = match result {
                    Ok(None) => Ok(Reply::Done),
                    Ok(Some(refusal)) => Err(Self::failure(Cause::Refused(refusal))),
                    Err(error) => Err(Self::failure(Cause::Raft(error))),
                };
                self.rpc.answer(cx, caller, answer);
            }
        }
    }
}
