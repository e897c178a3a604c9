//! `bootstrap_expect`. While it asks the other servers for their peers, no other Serf event is handled.
//!
//! Follows `maybeBootstrap` in Consul 1.7.3 `agent/consul/server_serf.go`, and in Nomad 1.11.3 `nomad/serf.go`.

use std::rc::Rc;

use churnsim_engine::{Context, Duration, fact};

use super::rpc::Purpose;
use super::tags::voter;
use super::{Answer, Application, Branch, Core, Line, Peer, Reply, Request, Servers, Timer, facts};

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

impl<A: Application> Core<A> {
    pub(super) fn maybe_bootstrap(&mut self, cx: &mut Context<A>) {
        let Some(server) = &mut self.server else { return };
        let Bootstrap::Expecting(expect) = server.bootstrap else { return };
        let log = &server.raft.stable().log;
        if log.last_index() > log.snapshot_index() {
            say!(cx, Line::HasRaftData);
            server.bootstrap = Bootstrap::Off;
            return;
        }
        // Every server counts, whatever its status.
        let members = self.serf.roster.in_map_order(cx.rng(), self.serf.roster.servers());
        let servers: Vec<_> = members.iter().map(|member| Rc::clone(&member.node)).collect();
        for (peer, tags) in servers.iter().filter_map(|peer| Some((peer, peer.meta.server?))) {
            if tags.expect != 0 && tags.expect != expect {
                return say!(cx, Line::ExpectDiffers(peer));
            }
            if tags.bootstrap {
                return say!(cx, Line::RivalBootstraps(peer));
            }
        }
        if servers.len() >= expect as usize {
            let answered = if server.rules.bootstrap_asks_peers { 0 } else { servers.len() };
            server.bootstrap = Bootstrap::Asking { servers, answered, failures: 0 };
            self.ask_for_peers(cx);
        }
    }

    pub fn is_asking_for_peers(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.bootstrap.is_asking())
    }

    /// Asks the next server, or bootstraps with all of them once none is left. A silent server counts as having no peers.
    pub(super) fn ask_for_peers(&mut self, cx: &mut Context<A>) {
        let Some(server) = &mut self.server else { return };
        let Bootstrap::Asking { servers, answered, failures } = &mut server.bootstrap else { return };
        if *failures == TRIES {
            *answered += 1;
            *failures = 0;
        }
        if let Some(next) = servers.get(*answered) {
            return self.rpc.call(cx, next.ip, Request::Peers, Purpose::Peers);
        }
        let addresses = || servers.iter().map(|peer| peer.ip.port(A::PORT).to_string()).collect::<Vec<_>>().join(",");
        say!(cx, Line::Bootstraps { peers: &addresses() });
        cx.reach(Branch::Bootstraps);
        let voters = servers.iter().map(|peer| voter::<A>(peer, server.raft.rules())).collect();
        if let Err(error) = server.raft.bootstrap(cx, voters) {
            say!(cx, Line::BootstrapFails(&error));
        }
        server.bootstrap = Bootstrap::Off;
        self.drain_backlog(cx);
    }

    pub(super) fn on_peers_answer(&mut self, cx: &mut Context<A>, answer: Answer<A>) {
        let Some(server) = &mut self.server else { return };
        let Bootstrap::Asking { servers, answered, failures } = &mut server.bootstrap else { return };
        let peer = &servers[*answered];
        match answer {
            Ok(Reply::HasPeers(true)) => {
                cx.reach(Branch::FindsCluster);
                say!(cx, Line::FindsCluster(peer));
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
                say!(cx, Line::PeerIsSilent { peer, wait, error: &error });
                cx.reach(Branch::BlocksOnBootstrap);
                if *failures == 0 {
                    fact!(cx, facts::bootstrap_blocks(peer));
                }
                *failures += 1;
                cx.set_timer(wait, Timer::Bootstrap);
            }
        }
    }
}
