//! The agent as its operator sees it: how it starts, and the commands that only Consul has.
//!
//! Follows Consul 1.7.3 `agent/agent_endpoint.go`.

use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name, Port, Time};
use churnsim_hashicorp::cluster::Machine;
use churnsim_hashicorp::cluster::gossip::GossipAgent;
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::operator::{Output, Report};
use churnsim_hashicorp::{Ticket, agent, raft, store};

use super::merge::LanMerge;
use super::{Agent, Catalog, Command, Core, Cx, Disk, Own, ServerList, Syncer, anti_entropy, coordinates, libraries};
use crate::config::AgentConfig;
use crate::release::Behaviour;

pub enum Operation {
    Register(Arc<str>),
    Deregister(Name),
}

impl GossipAgent for Agent {
    type OwnConfig = AgentConfig;
    type OwnBehaviour = Behaviour;
    type OwnOperation = Operation;

    const GOSSIP_PORT: Port = libraries::GOSSIP_PORT;

    fn boot(cx: &mut Cx, &Machine { role, rules, ref config, .. }: &Machine<Self>, disk: agent::Disk<Self>) -> Self {
        let own = |cx: &mut Cx, disk: Disk| Own {
            servers: ServerList::start(cx, role, &rules),
            syncer: Syncer::start(cx, &config.services, disk.services),
            config: Arc::clone(config),
            rules,
            has_coordinates: false,
            started: cx.tick(),
            started_at: cx.now(),
        };
        let catalog = (role == Role::Server).then(|| Catalog::new(rules));
        let core = Core::start(cx, libraries::config(role, config, &rules), disk, catalog, LanMerge(rules.agent), own);
        if rules.coordinates && config.sends_coordinates {
            coordinates::schedule(&core, cx);
        }
        Self(core)
    }

    fn own_start_error(Machine { role, rules, config, .. }: &Machine<Self>, disk: &Disk, now: Time) -> Option<String> {
        let limit = config.server_rejoin_age_max;
        let is_stale = rules.rejoin_age_limit && disk.last_seen.is_some_and(|last| now - last > limit);
        let why = "server has been offline for more than the configured server_rejoin_age_max";
        (*role == Role::Server && is_stale)
            .then(|| format!("refusing to rejoin cluster because {why} ({limit}) - consider wiping your data dir"))
    }

    fn raft_rules(behaviour: &Behaviour) -> raft::Rules {
        behaviour.raft
    }

    fn begin_leave(core: &mut Core, cx: &mut Cx) {
        core.begin_leaving(cx);
    }

    fn operate_own(core: &mut Core, cx: &mut Cx, ticket: Ticket, operation: &Operation) {
        match *operation {
            Operation::Register(ref service) => {
                anti_entropy::add_service(core, cx, service.clone());
                cx.report(Report::Answer(ticket, Ok(Output::Nothing)));
            }
            Operation::Deregister(name) => {
                let folded = cx.intern(&cx.text(name).to_lowercase());
                let command = store::Command::Own(Command::Deregister(folded));
                core.request(cx, agent::Request::Write(Rc::new(command)), agent::Caller::Operator(ticket));
            }
        }
    }

    fn behaviour(&self) -> &Behaviour {
        &self.own.rules
    }

    fn client_servers(&self) -> impl Iterator<Item = Ip> {
        self.own.servers.within_one_retry().iter().map(|server| server.ip)
    }
}
