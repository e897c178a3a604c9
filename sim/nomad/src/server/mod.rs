//! A Nomad server: how it sets up the shared agent.
//!
//! Follows Nomad 1.11.3 `nomad/config.go`, and `setupSerf` and `setupRaft` in `nomad/server.go`.

mod lines;

use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Context, Duration, Name, Port};
use churnsim_hashicorp::agent::{self, Forwarding, Line, Lookup, Peer, Tags, Waiter};
use churnsim_hashicorp::autopilot::{self, Matching};
use churnsim_hashicorp::cluster::Machine;
use churnsim_hashicorp::cluster::gossip::GossipAgent;
use churnsim_hashicorp::memberlist::{self, Veto};
use churnsim_hashicorp::store::Store;
use churnsim_hashicorp::{Ticket, raft, serf};
use derive_more::{Deref, DerefMut};

use crate::config::ServerConfig;
use crate::release::Behaviour;

/// Raft and RPC.
pub const RPC_PORT: Port = Port(4647);
/// Gossip, over UDP and TCP.
pub const GOSSIP_PORT: Port = Port(4648);

type Cx<'a> = Context<'a, Server>;
type Core = agent::Core<Server>;

#[derive(Deref, DerefMut)]
pub struct Server(Core);

churnsim_hashicorp::agent_process!(Server);

/// Nomad refuses only members that are no servers. It compares no IDs, regions or datacenters.
pub struct AnyServer;

impl serf::MergeDelegate<Tags> for AnyServer {
    fn veto<'a>(&self, _: &Peer, _: impl Iterator<Item = &'a Rc<Peer>> + Clone) -> Result<(), Veto> {
        Ok(())
    }
}

impl serf::Application for Server {
    type Tags = Tags;
    type MergeDelegate = AnyServer;
}

impl raft::Application for Server {
    type StateMachine = Store<()>;
    type Waiter = Waiter<Infallible>;
    type AddressProvider = Lookup;

    const PORT: Port = RPC_PORT;
    const LOGGER: &str = "nomad.raft";
    const RECOVERY_LINES: [&str; 2] = [
        "nomad: found peers.json file, recovering Raft configuration...",
        "nomad: deleted peers.json file after successful recovery",
    ];
}

impl autopilot::Application for Server {
    const WAITER: Waiter<Infallible> = Waiter::Autopilot;
    const AUTOPILOT_LOGGER: &str = "nomad.autopilot";

    fn config(store: &Store<()>) -> Option<autopilot::Config> {
        store.autopilot
    }
}

impl agent::Dialect for Server {
    type Own = Behaviour;
    type OwnDisk = ();
    type OwnTimer = Infallible;
    type Tables = ();
    type Request = Infallible;
    type Reply = Infallible;
    type Caller = Infallible;
}

impl agent::Application for Server {
    const QUALIFIES_NAMES: bool = true;
    const ANNOUNCES_LEADER: bool = false;
    const FORWARDING: Forwarding = Forwarding::Once;
    const EVENT_CHANNEL: usize = 256;
    const RECONCILE_CHANNEL: usize = 32;

    fn log(cx: &mut Cx, line: Line<Self>) {
        lines::write(cx, line);
    }

    fn matching(_: &autopilot::Rules) -> Matching {
        Matching::IdOrAddress
    }

    /// A name that it does not know is no error.
    fn refuse_force_leave(core: &Core, _: &Cx, _: Name, prune: bool) -> Option<String> {
        (prune && !core.own.force_leave_prune).then(|| "flag provided but not defined: -prune".to_owned())
    }

    fn serve(_: &mut Core, _: &mut Cx, request: Infallible) -> Infallible {
        request
    }
}

impl GossipAgent for Server {
    type OwnConfig = ServerConfig;
    type OwnBehaviour = Behaviour;
    type OwnOperation = Infallible;

    const GOSSIP_PORT: Port = GOSSIP_PORT;

    fn boot(cx: &mut Cx, machine: &Machine<Self>, disk: agent::Disk<Self>) -> Self {
        Self(Core::start(cx, config(&machine.config, &machine.rules), disk, Some(()), AnyServer, |_, ()| machine.rules))
    }

    fn raft_rules(behaviour: &Behaviour) -> raft::Rules {
        behaviour.raft
    }

    /// Only a signal makes Nomad leave.
    fn begin_leave(core: &mut Core, cx: &mut Cx) {
        core.leave_in_time(cx);
    }

    fn operate_own(_: &mut Core, _: &mut Cx, _: Ticket, operation: &Infallible) {
        match *operation {}
    }

    fn behaviour(&self) -> &Behaviour {
        &self.own
    }
}

fn config(config: &ServerConfig, rules: &Behaviour) -> agent::Config {
    let raft = raft::Config::scaled(config.raft_multiplier);
    agent::Config {
        datacenter: Arc::clone(&config.region),
        bootstrap_expect: config.bootstrap_expect,
        encrypt: config.encrypt,
        retry_join: config.node.retry_join.clone(),
        retry_interval: config.retry_interval,
        retry_max: config.retry_max,
        leaves_on_sigterm: config.leave_on_terminate,
        graceful_timeout: Duration::secs(5),
        wan_propagation: Duration::ZERO,
        leave_drain_time: Duration::ZERO,
        rpc_hold_timeout: Duration::secs(5),
        serf: serf::Config {
            memberlist: memberlist::Config {
                port: GOSSIP_PORT,
                log_prefix: "nomad: memberlist: ",
                ..memberlist::Config::WAN
            },
            log_prefix: "nomad: serf: ",
            reconnect_timeout: Duration::hours(72),
            leave_propagate_delay: Duration::secs(1),
            rejoin_after_leave: config.rejoin_after_leave || !rules.rejoin_is_optional,
            resolves_name_conflicts: false,
        },
        raft: raft::Config {
            commit_timeout: raft.commit_timeout * config.raft_multiplier.into(),
            bootstraps_alone: config.bootstrap_expect == 1,
            ..raft
        },
        autopilot: config.node.autopilot,
        rules: rules.agent,
        memberlist_rules: rules.memberlist,
        serf_rules: rules.serf,
        raft_rules: rules.raft,
        autopilot_rules: rules.autopilot,
    }
}
