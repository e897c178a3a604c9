//! `bootstrap_expect`. While it asks the other servers for their peers, no other Serf event is handled.
//!
//! Follows `maybeBootstrap` in Consul 1.7.3 `agent/consul/server_serf.go`.

use std::rc::Rc;

use churnsim_engine::{Duration, fact, log};

use super::rpc::Purpose;
use super::{Agent, Answer, Reply, Request, Timer};
use crate::branch::Branch;
use crate::facts;
use crate::peer::{Peer, Servers, voter};
use crate::wire::{Cx, RPC_PORT};

const TRIES: u32 = 6;

pub enum Bootstrap {
    Off,
    Expecting(u32),
    Asking { servers: Vec<Rc<Peer>>, answered: usize, failures: u32 },
}

impl Bootstrap {
    pub fn new(me: &Peer) -> Self {
        me.meta.server.filter(|tags| tags.expect > 0).map_or(Self::Off, |tags| Self::Expecting(tags.expect))
    }

    pub fn is_asking(&self) -> bool {
        matches!(self, Self::Asking { .. })
    }
}

impl Agent {
    pub(super) fn maybe_bootstrap(&mut self, cx: &mut Cx) {
        let Some(server) = &mut self.server else { return };
        let Bootstrap::Expecting(expect) = server.bootstrap else { return };
        let log = &server.raft.stable().log;
        if log.last_index() > log.snapshot_index() {
            log!(cx, Info, "agent.server: Raft data found, disabling bootstrap mode");
            server.bootstrap = Bootstrap::Off;
            return;
        }
        // Every server counts, whatever its status.
        let roster = &self.serf.roster;
        let members = roster.servers().filter(|member| member.node.meta.datacenter == self.me.meta.datacenter);
        let servers: Vec<_> =
            roster.in_map_order(cx.rng(), members).iter().map(|member| Rc::clone(&member.node)).collect();
        for (peer, tags) in servers.iter().filter_map(|peer| Some((peer, peer.meta.server?))) {
            if tags.expect != 0 && tags.expect != expect {
                let what = "Member has a conflicting expect value. All nodes should expect the same number.";
                return log!(cx, Error, "agent.server: {what}: member={peer}");
            }
            if tags.bootstrap {
                return log!(cx, Error, "agent.server: Member has bootstrap mode. Expect disabled.: member={peer}");
            }
        }
        if servers.len() >= expect as usize {
            let answered = if self.rules.bootstrap_asks_peers { 0 } else { servers.len() };
            server.bootstrap = Bootstrap::Asking { servers, answered, failures: 0 };
            self.ask_for_peers(cx);
        }
    }

    pub fn is_asking_for_peers(&self) -> bool {
        self.server.as_ref().is_some_and(|server| matches!(server.bootstrap, Bootstrap::Asking { .. }))
    }

    /// Asks the next server, or bootstraps with all of them once none is left. A silent server counts as having no peers.
    pub(super) fn ask_for_peers(&mut self, cx: &mut Cx) {
        let Some(server) = &mut self.server else { return };
        let Bootstrap::Asking { servers, answered, failures } = &mut server.bootstrap else { return };
        if *failures == TRIES {
            *answered += 1;
            *failures = 0;
        }
        if let Some(next) = servers.get(*answered) {
            return self.rpc.call(cx, next.ip, Request::Peers, Purpose::Peers);
        }
        let addresses = || servers.iter().map(|peer| peer.ip.port(RPC_PORT).to_string()).collect::<Vec<_>>().join(",");
        log!(cx, Info, "agent.server: Found expected number of peers, attempting bootstrap: peers={}", addresses());
        cx.reach(Branch::Bootstraps);
        let voters = servers.iter().map(|peer| voter(peer, &self.rules)).collect();
        if let Err(error) = server.raft.bootstrap(cx, voters) {
            log!(cx, Error, "agent.server: Failed to bootstrap cluster: error=\"{error}\"");
        }
        server.bootstrap = Bootstrap::Off;
        self.drain_backlog(cx);
    }

    pub(super) fn on_peers_answer(&mut self, cx: &mut Cx, answer: Answer) {
        let Some(server) = &mut self.server else { return };
        let Bootstrap::Asking { servers, answered, failures } = &mut server.bootstrap else { return };
        let asked = &servers[*answered];
        match answer {
            Ok(Reply::HasPeers(true)) => {
                cx.reach(Branch::FindsCluster);
                let what = "Existing Raft peers reported by server, disabling bootstrap mode";
                log!(cx, Info, "agent.server: {what}: server={asked}");
                server.bootstrap = Bootstrap::Off;
                self.drain_backlog(cx);
            }
            Ok(_) => {
                *answered += 1;
                *failures = 0;
                self.ask_for_peers(cx);
            }
            Err(error) => {
                let wait = Duration::secs(1 << *failures);
                let what = "Failed to confirm peer status for server (will retry).";
                log!(cx, Error, "agent.server: {what}: server={asked} retry_interval={wait} error=\"{error}\"");
                cx.reach(Branch::BlocksOnBootstrap);
                if *failures == 0 {
                    fact!(cx, facts::bootstrap_blocks(asked));
                }
                *failures += 1;
                cx.set_timer(wait, Timer::Bootstrap.into());
            }
        }
    }
}
