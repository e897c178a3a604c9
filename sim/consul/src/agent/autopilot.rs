//! What autopilot gets from Consul: Serf's servers, their statistics over RPC, and a forced leave for a dead one.
//!
//! Follows Consul 1.9.0 `agent/consul/autopilot.go` and `stats_fetcher.go`.

use churnsim_engine::Rng;
use churnsim_hashicorp::autopilot::{Delegate, Fetch, KnownServer, KnownServers, NodeStatus, Round};
use churnsim_hashicorp::serf::Status;

use super::rpc::{Purpose, Rpc};
use super::{Agent, Request, Roster, Serf};
use crate::peer::{Servers, server_id};
use crate::release::Behaviour;
use crate::wire::Cx;

pub struct SerfServers<'a>(pub &'a Roster, pub &'a Behaviour);

impl KnownServers for SerfServers<'_> {
    fn all(&self) -> impl Iterator<Item = KnownServer> {
        self.0.servers().map(|member| {
            let status = match member.status {
                Status::Alive => NodeStatus::Alive,
                Status::Leaving => NodeStatus::Leaving,
                Status::Left => NodeStatus::Left,
                Status::Failed => NodeStatus::Failed,
            };
            KnownServer { id: server_id(&member.node, self.1), name: member.node.name, ip: member.node.ip, status }
        })
    }

    fn arrange(&self, rng: &mut Rng, servers: &mut [KnownServer]) {
        self.0.map_order.arrange(rng, servers, |server| server.name);
    }
}

pub struct Integration<'a> {
    serf: &'a mut Serf,
    rules: &'a Behaviour,
    /// Only a sample of the servers' health needs it.
    pub rpc: Option<&'a mut Rpc>,
}

impl<'a> Integration<'a> {
    pub fn new(serf: &'a mut Serf, rules: &'a Behaviour) -> Self {
        Self { serf, rules, rpc: None }
    }
}

impl Delegate<Agent> for Integration<'_> {
    fn known_servers(&self) -> impl KnownServers {
        SerfServers(&self.serf.roster, self.rules)
    }

    fn fetch_stats(&mut self, cx: &mut Cx, server: KnownServer, round: Round) -> Fetch {
        let Some(rpc) = self.rpc.as_mut().filter(|rpc| !rpc.is_fetching_stats(server.id)) else { return Fetch::Busy };
        rpc.call(cx, server.ip, Request::Stats, Purpose::Stats(round, server.id));
        Fetch::Asked
    }

    fn remove_failed_server(&mut self, cx: &mut Cx, server: KnownServer) {
        self.serf.force_leave(cx, server.name, false, None);
    }
}
