//! What the agent does when Serf or Raft has news.
//!
//! Follows `lanEventHandler` in Consul 1.7.3 `agent/consul/server_serf.go` and `client_serf.go`.

use std::rc::Rc;

use churnsim_engine::{fact, log};

use super::autopilot::Integration;
use super::store::{Applied, StoreError};
use super::{Agent, Failure, Reply, Timer, Waiter};
use crate::branch::Branch;
use crate::facts;
use crate::peer::{Peer, Servers, logged};
use crate::wire::Cx;
use churnsim_hashicorp::cluster::Report;
use churnsim_hashicorp::raft;
use churnsim_hashicorp::serf::{Event, Joiner, MemberEvent};

/// The slots in a server's channel of Serf events. An event that finds it full is dropped.
const EVENT_CHANNEL: usize = 2048;

impl Agent {
    pub(super) fn on_serf_event(&mut self, cx: &mut Cx, event: Event<Self>) {
        match event {
            Event::Joined(joiner, result) => {
                if let Ok(count) = result {
                    log!(cx, Info, "agent: (LAN) joined: number_of_nodes={count}");
                }
                match joiner {
                    Joiner::Retry => self.on_retry_join_ended(cx, result),
                    Joiner::Operator(ticket) => {
                        cx.report(Report::Answer(
                            ticket,
                            result.map(|_| None).map_err(|error| Failure::local(error).refusal(None)),
                        ));
                    }
                }
            }
            Event::ForcedLeave(ticket) => {
                let wait = self.wan_broadcast(cx);
                self.wan_waits += 1;
                cx.set_timer(wait, Timer::ForcedOnWan(ticket).into());
            }
            Event::Left => self.go_on_leaving(cx),
            Event::Member(..) | Event::User(_) => match &mut self.server {
                Some(server) if server.bootstrap.is_asking() => {
                    server.backlog.extend((server.backlog.len() < EVENT_CHANNEL).then_some(event));
                }
                _ => self.handle_channel_event(cx, event),
            },
        }
    }

    /// Handles the events that waited for the bootstrap, until it blocks again.
    pub(super) fn drain_backlog(&mut self, cx: &mut Cx) {
        while let Some(server) = self.server.as_mut().filter(|server| !server.bootstrap.is_asking())
            && let Some(event) = server.backlog.pop_front()
        {
            self.handle_channel_event(cx, event);
        }
        cx.report(Report::Lookup);
    }

    fn handle_channel_event(&mut self, cx: &mut Cx, event: Event<Self>) {
        match event {
            Event::User(leader) => {
                log!(cx, Info, "{}: New leader elected: payload={}", self.me.meta.scope(), cx.text(leader));
                self.on_server_up(cx);
            }
            Event::Member(event, peer) => {
                if peer.meta.is_server() {
                    self.on_server_event(cx, event, &peer);
                }
                self.with_server(|server, serf| server.reconcile_event(cx, serf, event, peer));
            }
            _ => {}
        }
    }

    /// Nothing ever rebuilds the lookup map or the server list from Serf: they are the sum of these events.
    fn on_server_event(&mut self, cx: &mut Cx, event: MemberEvent, peer: &Rc<Peer>) {
        let (on_server, on_client) = match event {
            MemberEvent::Update if self.server.is_some() && !self.rules.update_adds_to_lookup => return,
            MemberEvent::Update if self.server.is_none() && !self.rules.update_adds_to_list => return,
            MemberEvent::Reap if !self.rules.reap_removes_server => return,
            MemberEvent::Join => ("Adding", "adding"),
            MemberEvent::Update => ("Updating", "updating"),
            MemberEvent::Failed | MemberEvent::Leave | MemberEvent::Reap => ("Removing", "removing"),
        };
        let is_arrival = matches!(event, MemberEvent::Join | MemberEvent::Update);
        match &mut self.server {
            Some(server) => {
                log!(cx, Info, "agent.server: {on_server} LAN server: server={}", logged(peer));
                let held = server.raft.lookup.at(peer.ip).cloned();
                if is_arrival {
                    server.raft.lookup.add(peer)
                } else {
                    server.raft.lookup.remove(peer, &self.rules)
                }
                fact!(cx, facts::lookup(peer, held.as_deref(), server.raft.lookup.at(peer.ip).is_some(), is_arrival));
                let is_kept = server.raft.lookup.at(peer.ip).is_some();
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
            }
            None if peer.meta.datacenter != self.me.meta.datacenter => return,
            None => {
                log!(cx, Info, "agent.client: {on_client} server: server={}", logged(peer));
                fact!(cx, facts::server_list(peer, is_arrival));
                if is_arrival { self.servers.add(peer) } else { self.servers.remove(peer) }
            }
        }
        match (event, &self.server) {
            (MemberEvent::Join, Some(_)) => self.maybe_bootstrap(cx),
            (MemberEvent::Join, None) => self.on_server_up(cx),
            _ => {}
        }
    }

    pub(super) fn on_raft_event(&mut self, cx: &mut Cx, event: raft::Event<Self>) {
        let (Some(server), serf) = (&mut self.server, &mut self.serf) else { return };
        match event {
            raft::Event::LeadershipAcquired => {
                log!(cx, Info, "agent.server: cluster leadership acquired");
                serf.roster.send_user_event(cx, self.me.name);
                server.start_reconciling(cx);
            }
            raft::Event::LeadershipLost => {
                log!(cx, Info, "agent.server: cluster leadership lost");
                server.reconciler.stop(cx);
                server.autopilot.stop_leading(cx);
            }
            raft::Event::Done(waiter, result) => self.on_raft_done(cx, waiter, result),
        }
    }

    fn on_raft_done(&mut self, cx: &mut Cx, waiter: Waiter, result: Result<Option<Applied>, raft::Error>) {
        let Some(server) = &mut self.server else { return };
        let (result, applied) = match result {
            Ok(applied) => (Ok(()), applied.map_or(Ok(()), |applied| report_changes(cx, applied))),
            Err(error) => (Err(error), Ok(())),
        };
        match waiter {
            Waiter::Nobody => {}
            // The leader does not look at what the state machine made of its registration.
            Waiter::Reconciler => server.on_reconcile_step(cx, &mut self.serf, result),
            Waiter::Autopilot => server.autopilot.on_change_done(
                cx,
                &mut server.raft,
                &mut Integration::new(&mut self.serf, &self.rules),
            ),
            Waiter::Leave => self.on_leadership_given_up(cx, result),
            Waiter::Request(caller) => {
                let answer = result.map_err(Failure::local).and(applied.map_err(Failure::local));
                self.rpc.answer(cx, caller, answer.map(|()| Reply::Done));
            }
        }
    }
}

fn report_changes(cx: &mut Cx, applied: Applied) -> Result<(), StoreError> {
    for (name, presence) in applied.inspect_err(|_| cx.reach(Branch::RefusesRegistration))? {
        fact!(cx, facts::catalog(cx.text(name), presence));
        cx.report(Report::Catalog(name, presence));
    }
    Ok(())
}
