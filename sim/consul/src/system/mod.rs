//! Consul as scenarios see it: what it adds to the words and checks that all products on Raft share.

mod block;
mod boot;
pub mod catalog;
mod describe;
mod pods;

use churnsim_engine::{HostId, Port, Time};
use churnsim_hashicorp::cluster::gossip::{self, GossipProduct, diagnosis, idle};
use churnsim_hashicorp::cluster::{self, Cause, Cluster, ClusterId, ClusterOps, Condition, Cue, Product, Verb};
use churnsim_hashicorp::config::{Layer, Role};
use churnsim_hashicorp::release::{Edition, Releases, Version};
use churnsim_scenario::{Block, Caveat, Done, Invariant, Node, Picks, Result, Wanted, Word};
use serde_json::{Map, Value};

use crate::agent::{Agent, GOSSIP_PORT, RPC_PORT};
use crate::branch::Branch;
use crate::config::AgentConfig;
use crate::{Consul, release};

type World = cluster::World<Agent>;
type View<'a> = cluster::View<'a, Agent>;

impl GossipProduct for Agent {
    fn is_own_work_idle(view: View, host: HostId, agent: &Self) -> bool {
        catalog::is_sync_idle(view, host, agent)
    }
}

impl Product for Agent {
    type Verb = catalog::Verb;
    type Condition = catalog::Registered;
    type Polled = catalog::Polled;

    const KEY: &str = "consul";
    const PLATFORM: Option<churnsim_scenario::PlatformKind<Consul>> = Some(churnsim_kubernetes::Kubernetes::KIND);
    const BLOCK: Block = block::BLOCK;
    const VERBS: &[Word<Consul, Verb<Self>>] = &[
        Verb::ADD,
        Verb::SET_CONFIG,
        Verb::UPGRADE,
        Word { doc: "`consul leave`, until the process has exited", ..Verb::LEAVE },
        Word { doc: "`consul join`", ..Verb::JOIN },
        Word { doc: "`consul force-leave`", ..Verb::FORCE_LEAVE },
        Verb::MAKE_LEADER,
        Verb::PUT,
        Verb::GET,
        catalog::REGISTER,
        Word { doc: "`consul operator raft remove-peer`", ..Verb::REMOVE_PEER },
        catalog::DEREGISTER,
        Verb::RECOVER_PEERS,
        Verb::KEYRING,
        Verb::SAVE_SNAPSHOT,
        Verb::RESTORE_SNAPSHOT,
        Word {
            doc: "`consul operator autopilot set-config`. Once a cluster has booted, config files no longer change these",
            ..Verb::SET_AUTOPILOT
        },
    ];
    const CONDITIONS: &[Word<Consul, Condition<Self>>] = &[
        Condition::LEADER,
        Condition::FAILURE_TOLERANCE,
        Condition::LEADER_CHANGES,
        Condition::VOTER,
        Condition::PEER,
        Condition::VOTERS,
        Condition::MEMBER,
        Condition::REQUEST_OK,
        catalog::REGISTERED,
        Word {
            doc: "The leader found every server healthy at its last look, which can be 2 s old. Never true before Consul 1.0",
            ..Condition::AUTOPILOT_HEALTHY
        },
    ];
    const INVARIANTS: &[Invariant<Consul>] = &[
        Consul::QUORUM_KEPT,
        Consul::LEADER_IN_LOOKUP,
        Consul::LOOKUP_MATCHES_MEMBERS,
        Consul::ONE_LEADER_PER_TERM,
        Consul::ACKED_WRITES_SURVIVE,
        Consul::LOGS_AGREE,
        Consul::LEADER_AVAILABLE,
        Consul::REQUESTS_SUCCEED,
        Consul::MEMBERS_CONVERGE,
        Consul::NO_FLAPPING,
        Consul::VOTERS_MATCH,
        catalog::CATALOG_MATCHES_AGENTS,
        Consul::CLUSTERS_ISOLATED,
    ];
    const PORTS: &[Port] = &[RPC_PORT, GOSSIP_PORT];
    const BRANCHES: &[&str] = constcat::concat_slices!(
        [&str]: gossip::BRANCHES, Branch::ALL);
    const AGREED: &[&str] = &["members", "raft.leader", "raft.peers", "lookup"];
    const MOVES: &str = constcat::concat!(gossip::SERVER_MOVES, include_str!("moves.yaml"));
    const REMEDIES: &str = gossip::REMEDIES;
    const COMMANDS: &[&str] = &[gossip::COMMANDS, include_str!("commands.yaml")];
    const RELEASES: Releases = release::RELEASES;
    const ROLES: &[Role] = &Role::BOTH;

    fn base_config(role: Role, servers: u32) -> AgentConfig {
        match role {
            Role::Server => AgentConfig { bootstrap_expect: servers, ..AgentConfig::default() },
            Role::Client => AgentConfig { services: vec!["web".into()], ..AgentConfig::default() },
        }
    }

    fn notes(cluster: &Cluster<Self>) -> Vec<String> {
        block::notes(cluster)
    }

    fn caveats(cluster: &Cluster<Self>, layer: &Layer<AgentConfig>, role: Option<Role>) -> Vec<Caveat> {
        block::caveats(cluster, layer, role)
    }

    fn admit_upgrade(cluster: &Cluster<Self>, to: &Node) -> Result<()> {
        block::admit_upgrade(cluster, to)
    }

    fn upgrade_obstacle(from: Version, to: Version, edition: Edition) -> Option<String> {
        release::upgrade_obstacle(from, to, edition)
    }

    async fn perform<D: ClusterOps<Self>>(cue: &Cue<'_, Self, D>, verb: &catalog::Verb) -> Done {
        catalog::perform(cue, verb).await
    }

    async fn follow_up<D: ClusterOps<Self>>(cue: &Cue<'_, Self, D>, cluster: ClusterId) {
        catalog::welcome_client(cue, cluster).await;
    }

    async fn launch_clients(cue: &Cue<'_, Self>, servers: &[HostId], clients: &[HostId]) -> Done {
        boot::launch_clients(cue, servers, clients).await
    }

    fn holds(view: View, catalog::Registered(nodes): &catalog::Registered, picks: &Picks) -> bool {
        picks[*nodes].iter().all(|&host| catalog::is_registered(view, host))
    }

    fn why_no_bootstrap(view: View, cluster: ClusterId) -> String {
        diagnosis::why_no_bootstrap(view, cluster)
    }

    fn why_apart(view: View, host: HostId, other: HostId) -> Option<Cause> {
        diagnosis::why_apart(view, host, other)
    }

    fn idle_until(view: View) -> Option<Time> {
        idle::claim(view)
    }

    fn describe(view: View, host: HostId, wanted: Wanted) -> Map<String, Value> {
        describe::host(view, host, wanted)
    }
}
