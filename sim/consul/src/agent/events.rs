//! What the agent does when Serf or Raft has news.

use std::rc::Rc;

use churnsim_engine::{fact, log};

use super::{Agent, Failure, Reply, Timer, Waiter};
use crate::branch::Branch;
use crate::facts;
use crate::peer::Peer;
use crate::raft;
use crate::serf::{Event, Joiner, MemberEvent};
use crate::wire::{Cx, Report};

/// The slots in a server's channel of Serf events. An event that finds it full is dropped.
const EVENT_CHANNEL: usize = 2048;

impl Agent {
    pub(super) fn on_serf_event(&mut self, cx: &mut Cx, event: Event) {
        match event {
            Event::Joined(joiner, result) => {
                if let Ok(count) = result {
                    log!(cx, Info, "agent: (LAN) joined: number_of_nodes={count}");
                }
                match joiner {
                    Joiner::RetryJoin => self.on_retry_join_ended(cx, result),
                    Joiner::Operator(ticket) => {
                        cx.report(Report::Answer(ticket, result.map(|_| Reply::Done).map_err(Failure::local)));
                    }
                }
            }
            Event::ForcedLeave(ticket) => {
                let wait = self.wan_broadcast(cx);
                self.wan_waits += 1;
                cx.set_timer(wait, Timer::ForcedOnWan(ticket).into());
            }
            Event::Left => self.go_on_leaving(cx),
            Event::Member(..) | Event::NewLeader(_) => match &mut self.server {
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

    fn handle_channel_event(&mut self, cx: &mut Cx, event: Event) {
        match event {
            Event::NewLeader(leader) => {
                log!(cx, Info, "{}: New leader elected: payload={}", self.me.scope(), cx.text(leader));
                self.on_server_up(cx);
            }
            Event::Member(event, peer) => {
                if peer.is_server() {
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
                log!(cx, Info, "agent.server: {on_server} LAN server: server={}", peer.as_server());
                let held = server.raft.lookup.at(peer.ip).cloned();
                if is_arrival {
                    server.raft.lookup.add(peer)
                } else {
                    server.raft.lookup.remove(peer, &self.rules)
                }
                fact!(cx, facts::lookup(peer, held.as_deref(), server.raft.lookup.at(peer.ip).is_some(), is_arrival));
                let is_kept = server.raft.lookup.at(peer.ip).is_some();
                let is_in_use =
                    || self.serf.roster.servers().any(|other| other.peer.ip == peer.ip && other.status.is_present());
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
            None if peer.datacenter != self.me.datacenter => return,
            None => {
                log!(cx, Info, "agent.client: {on_client} server: server={}", peer.as_server());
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

    pub(super) fn on_raft_event(&mut self, cx: &mut Cx, event: raft::Event) {
        let (Some(server), serf) = (&mut self.server, &mut self.serf) else { return };
        match event {
            raft::Event::LeadershipAcquired => {
                log!(cx, Info, "agent.server: cluster leadership acquired");
                serf.roster.announce_leader(cx);
                server.start_reconciling(cx);
            }
            raft::Event::LeadershipLost => {
                log!(cx, Info, "agent.server: cluster leadership lost");
                server.reconciler.stop();
                server.autopilot.stop_leading(cx);
            }
            raft::Event::Done(Waiter::Nobody, _) => {}
            raft::Event::Done(Waiter::Reconciler, result) => server.on_reconcile_step(cx, serf, result),
            raft::Event::Done(Waiter::Autopilot, _) => server.on_autopilot_change(cx, serf),
            raft::Event::Done(Waiter::Leave, result) => self.on_leadership_given_up(cx, result),
            raft::Event::Done(Waiter::Request(caller), result) => {
                self.rpc.answer(cx, caller, result.map(|()| Reply::Done).map_err(Failure::local));
            }
        }
    }
}
