//! Nomad as scenarios see it. It has no words or checks of its own.

mod config;

use std::convert::Infallible;

use churnsim_engine::{HostId, Port, Time};
use churnsim_hashicorp::cluster::gossip::{self, GossipProduct, diagnosis, idle};
use churnsim_hashicorp::cluster::{
    self, Agent as _, Cause, Cluster, ClusterId, ClusterOps, Condition, Cue, Product, Verb, View, describe, keys,
};
use churnsim_hashicorp::config::{Layer, Role};
use churnsim_hashicorp::release::{Edition, Releases, Version};
use churnsim_scenario::{Block, Caveat, Done, Field, Invariant, Kind, Picks, Wanted, Word};
use serde_json::{Map, Value};

use crate::config::ServerConfig;
use crate::server::{GOSSIP_PORT, RPC_PORT, Server};
use crate::{Nomad, release};

const CLUSTER: &[Field] = &[
    Field::required("version", Kind::Text, "The release of Nomad, from 1.3.0. Required"),
    keys::SERVERS,
    keys::CONFIG,
    keys::NODE_CONFIG,
    keys::STATE,
    keys::BEHAVIOUR,
];

impl GossipProduct for Server {}

impl Product for Server {
    type Verb = Infallible;
    type Condition = Infallible;
    type Polled = ();

    const KEY: &str = "nomad";
    const BLOCK: Block = Block {
        doc: "Simulate Nomad's servers",
        keys: constcat::concat_slices!([Field]: CLUSTER, &[keys::clusters(&Kind::Map(CLUSTER))]),
        starter: Some(include_str!("starter.yaml")),
        reference: cluster::reference::<Self>,
        ..Block::OPEN
    };
    const VERBS: &[Word<Nomad, Verb<Self>>] = &[
        Verb::ADD_SERVERS,
        Verb::SET_CONFIG,
        Verb::UPGRADE,
        Word { doc: "SIGINT with `leave_on_interrupt`, until the process has exited", ..Verb::LEAVE },
        Word { doc: "`nomad server join`", ..Verb::JOIN },
        Word { doc: "`nomad server force-leave`. A name may end in its region", ..Verb::FORCE_LEAVE },
        Verb::MAKE_LEADER,
        Verb::PUT,
        Verb::GET,
        Word { doc: "`nomad operator raft remove-peer`", ..Verb::REMOVE_PEER },
        Verb::RECOVER_PEERS,
        Verb::KEYRING,
        Verb::SAVE_SNAPSHOT,
        Verb::RESTORE_SNAPSHOT,
        Verb::SET_AUTOPILOT,
    ];
    const CONDITIONS: &[Word<Nomad, Condition<Self>>] = &[
        Condition::LEADER,
        Condition::FAILURE_TOLERANCE,
        Condition::LEADER_CHANGES,
        Condition::VOTER,
        Condition::PEER,
        Condition::VOTERS,
        Condition::MEMBER,
        Condition::REQUEST_OK,
        Condition::AUTOPILOT_HEALTHY,
    ];
    const INVARIANTS: &[Invariant<Nomad>] = &[
        Nomad::QUORUM_KEPT,
        Nomad::LEADER_IN_LOOKUP,
        Nomad::LOOKUP_MATCHES_MEMBERS,
        Nomad::ONE_LEADER_PER_TERM,
        Nomad::ACKED_WRITES_SURVIVE,
        Nomad::LOGS_AGREE,
        Nomad::LEADER_AVAILABLE,
        Nomad::REQUESTS_SUCCEED,
        Nomad::MEMBERS_CONVERGE,
        Nomad::NO_FLAPPING,
        Nomad::VOTERS_MATCH,
        Nomad::CLUSTERS_ISOLATED,
    ];
    const PORTS: &[Port] = &[RPC_PORT, GOSSIP_PORT];
    const BRANCHES: &[&str] = gossip::BRANCHES;
    const AGREED: &[&str] = &["members", "raft.leader", "raft.peers", "lookup"];
    const MOVES: &str = gossip::SERVER_MOVES;
    const REMEDIES: &str = gossip::REMEDIES;
    const COMMANDS: &[&str] = &[gossip::COMMANDS, include_str!("commands.yaml")];
    const RELEASES: Releases = release::RELEASES;

    fn base_config(_: Role, servers: u32) -> ServerConfig {
        ServerConfig { bootstrap_expect: servers, ..ServerConfig::default() }
    }

    fn words(config: &ServerConfig) -> Vec<(&'static str, String)> {
        vec![("region", config.region.to_string())]
    }

    fn plain_name<'a>(system: &Nomad, name: &'a str) -> &'a str {
        let mut regions = system.clusters.iter().map(|cluster| &*cluster.config(Role::Server).region);
        regions.find_map(|region| name.strip_suffix(region)?.strip_suffix('.')).unwrap_or(name)
    }

    fn may_federate(one: &ServerConfig, other: &ServerConfig) -> bool {
        one.region != other.region
    }

    fn caveats(cluster: &Cluster<Self>, layer: &Layer<ServerConfig>, _: Option<Role>) -> Vec<Caveat> {
        config::caveats(cluster, layer)
    }

    fn upgrade_obstacle(from: Version, to: Version, _: Edition) -> Option<String> {
        release::upgrade_obstacle(from, to)
    }

    async fn perform<D: ClusterOps<Self>>(_: &Cue<'_, Self, D>, verb: &Infallible) -> Done {
        match *verb {}
    }

    fn holds(_: View<Self>, condition: &Infallible, _: &Picks) -> bool {
        match *condition {}
    }

    fn why_no_bootstrap(view: View<Self>, cluster: ClusterId) -> String {
        diagnosis::why_no_bootstrap(view, cluster)
    }

    fn why_apart(view: View<Self>, host: HostId, other: HostId) -> Option<Cause> {
        diagnosis::why_apart(view, host, other)
    }

    fn idle_until(view: View<Self>) -> Option<Time> {
        idle::claim(view)
    }

    fn describe(view: View<Self>, host: HostId, wanted: Wanted) -> Map<String, Value> {
        let server = view.simulation().and_then(|sim| sim.process(host));
        let raft = server.and_then(Self::raft);
        wanted.build(&[
            ("members", &|| describe::members(server)),
            ("raft", &|| describe::raft(raft)),
            ("lookup", &|| describe::lookup(raft)),
        ])
    }
}
