//! What autopilot gets from the agent: Serf's servers, their statistics over RPC, and a forced leave for a dead one.
//!
//! Follows Consul 1.9.0 `agent/consul/autopilot.go` and `stats_fetcher.go`, and Nomad 1.11.3 `nomad/autopilot.go`.

use churnsim_engine::{Context, Name, Rng};

use super::rpc::{Purpose, Rpc};
use super::tags::voter;
use super::{Application, Request, Rules, Servers};
use crate::autopilot::{Delegate, Fetch, KnownServer, KnownServers, NodeStatus, Round};
use crate::raft::{self, Raft};
use crate::serf::{Roster, Serf, Status};

pub struct SerfServers<'a, A: Application> {
    pub(super) roster: &'a Roster<A>,
    pub(super) rules: Rules,
    pub(super) raft_rules: raft::Rules,
}

impl<A: Application> KnownServers for SerfServers<'_, A> {
    fn all(&self) -> impl Iterator<Item = KnownServer> {
        self.roster.servers().filter_map(|member| {
            let status = match member.status {
                Status::Alive => NodeStatus::Alive,
                _ if self.rules.autopilot_skips_departed => return None,
                Status::Leaving => NodeStatus::Leaving,
                Status::Left => NodeStatus::Left,
                Status::Failed => NodeStatus::Failed,
            };
            let id = voter::<A>(&member.node, &self.raft_rules).id;
            Some(KnownServer { id, name: Some(member.node.name), ip: member.node.ip, status })
        })
    }

    fn arrange(&self, rng: &mut Rng, servers: &mut [KnownServer]) {
        self.roster.map_order.arrange(rng, servers, name_of);
    }
}

fn name_of(server: &KnownServer) -> Name {
    server.name.expect("every member has a name")
}

pub struct Integration<'a, A: Application> {
    serf: &'a mut Serf<A>,
    rules: Rules,
    raft_rules: raft::Rules,
    /// Only a sample of the servers' health needs it.
    pub rpc: Option<&'a mut Rpc<A>>,
}

impl<'a, A: Application> Integration<'a, A> {
    pub fn new(serf: &'a mut Serf<A>, rules: Rules, raft: &Raft<A>) -> Self {
        Self { serf, rules, raft_rules: *raft.rules(), rpc: None }
    }
}

impl<A: Application> Delegate<A> for Integration<'_, A> {
    fn known_servers(&self) -> impl KnownServers {
        SerfServers { roster: &self.serf.roster, rules: self.rules, raft_rules: self.raft_rules }
    }

    fn fetch_stats(&mut self, cx: &mut Context<A>, server: KnownServer, round: Round) -> Fetch {
        if server.ip == cx.ip() {
            return Fetch::Own;
        }
        let Some(rpc) = self.rpc.as_mut().filter(|rpc| !rpc.is_fetching_stats(server.id)) else { return Fetch::Busy };
        rpc.call(cx, server.ip, Request::Stats, Purpose::Stats(round, server.id));
        Fetch::Asked
    }

    fn remove_failed_server(&mut self, cx: &mut Context<A>, _: &mut Raft<A>, server: KnownServer) {
        self.serf.force_leave(cx, name_of(&server), false, None);
    }
}
