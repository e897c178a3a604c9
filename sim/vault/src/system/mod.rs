//! Vault as scenarios see it: what it adds to the words and checks that all products on Raft share.

mod config;
mod diagnosis;
mod idle;
mod pods;
mod seal;

use churnsim_engine::{HostId, Port, Time};
use churnsim_hashicorp::cluster::{
    self, Agent as _, Cause, Cluster, ClusterId, ClusterOps, Condition, Cue, Product, Verb, describe, keys,
};
use churnsim_hashicorp::config::{Layer, Role};
use churnsim_hashicorp::release::{Edition, Releases, Version, unsupported_hop};
use churnsim_hashicorp::{autopilot, raft};
use churnsim_scenario::{
    self as scenario, Block, Caveat, Done, Field, Invariant, Kind, Nodes, Picks, Result, Wanted, Word,
};
use serde_json::{Map, Value};

use crate::config::VaultConfig;
use crate::node::{API_PORT, Branch, CLUSTER_PORT, Node, Operation};
use crate::{Vault, release};

type View<'a> = cluster::View<'a, Node>;

const CLUSTER: &[Field] = &[
    Field::required("version", Kind::Text, "The release of Vault, from 1.15.0. Required"),
    keys::SERVERS,
    Field::optional(
        "seal",
        Kind::Choice(&["auto", "shamir"]),
        "Whether a node unseals itself (default: as a whole config file says, or else `auto`)",
    ),
    keys::CONFIG,
    keys::NODE_CONFIG,
    keys::STATE,
    keys::BEHAVIOUR,
];

impl Product for Node {
    type Verb = (Operation, Nodes);
    type Condition = seal::Sealed;
    type Polled = ();

    const KEY: &str = "vault";
    const PLATFORM: Option<churnsim_scenario::PlatformKind<Vault>> = Some(churnsim_kubernetes::Kubernetes::KIND);
    const BLOCK: Block = Block {
        doc: "Simulate Vault's integrated storage",
        keys: constcat::concat_slices!([Field]: CLUSTER, &[keys::clusters(&Kind::Map(CLUSTER))]),
        starter: Some(include_str!("starter.yaml")),
        reference: cluster::reference::<Self>,
        ..Block::OPEN
    };
    const VERBS: &[Word<Vault, Verb<Self>>] = &[
        Verb::ADD_SERVERS,
        Verb::SET_CONFIG,
        Verb::UPGRADE,
        seal::INIT,
        seal::UNSEAL,
        seal::SEAL,
        seal::STEP_DOWN,
        Word { doc: "`vault operator raft join`. It does nothing on a node that has data", ..Verb::JOIN },
        Word { doc: "A step-down in favour of that voter, for which Vault has no command", ..Verb::MAKE_LEADER },
        Verb::PUT,
        Verb::GET,
        Word { doc: "`vault operator raft remove-peer`", ..Verb::REMOVE_PEER },
        Verb::RECOVER_PEERS,
        Verb::SAVE_SNAPSHOT,
        Word {
            doc: "`vault operator raft snapshot restore -force` of the last snapshot saved. It returns before Vault has \
                  restored. The writes that this undoes do not count as lost",
            ..Verb::RESTORE_SNAPSHOT
        },
        Word { doc: "`vault operator raft autopilot set-config`", ..Verb::SET_AUTOPILOT },
    ];
    const CONDITIONS: &[Word<Vault, Condition<Self>>] = &[
        Word { doc: "A node, among these if any are given, is active and followed by a quorum", ..Condition::LEADER },
        Condition::FAILURE_TOLERANCE,
        Condition::LEADER_CHANGES,
        Condition::VOTER,
        Condition::PEER,
        Condition::VOTERS,
        Condition::REQUEST_OK,
        seal::SEALED,
        Word {
            doc: "The active node found every node healthy at its last look. It goes by what standbys say of themselves",
            ..Condition::AUTOPILOT_HEALTHY
        },
    ];
    const INVARIANTS: &[Invariant<Vault>] = &[
        Vault::QUORUM_KEPT,
        Vault::ONE_LEADER_PER_TERM,
        Vault::ACKED_WRITES_SURVIVE,
        Vault::LOGS_AGREE,
        Vault::LEADER_AVAILABLE,
        Vault::REQUESTS_SUCCEED,
        Vault::NO_FLAPPING,
        Vault::VOTERS_MATCH,
        diagnosis::CLUSTERS_ISOLATED,
    ];
    const PORTS: &[Port] = &[CLUSTER_PORT, API_PORT];
    const BRANCHES: &[&str] = constcat::concat_slices!([&str]: raft::Branch::ALL, autopilot::Branch::ALL, Branch::ALL);
    const AGREED: &[&str] = &["raft.leader", "raft.peers", "active"];
    const MOVES: &str = include_str!("moves.yaml");
    const REMEDIES: &str = include_str!("remedies.yaml");
    const COMMANDS: &[&str] = &[include_str!("commands.yaml")];
    const RELEASES: Releases = release::RELEASES;
    const TAKES_DNS_ADDRESSES: bool = true;

    fn base_config(_: Role, _: u32) -> VaultConfig {
        VaultConfig::default()
    }

    fn read_own_keys(block: &scenario::Node, config: &mut VaultConfig) -> Result<()> {
        config::read_own_keys(block, config)
    }

    fn caveats(cluster: &Cluster<Self>, layer: &Layer<VaultConfig>, _: Option<Role>) -> Vec<Caveat> {
        config::caveats(cluster, layer)
    }

    /// HashiCorp supports upgrades across any number of releases.
    fn upgrade_obstacle(from: Version, to: Version, _: Edition) -> Option<String> {
        unsupported_hop(from, to, 0, 0)
    }

    async fn perform<D: ClusterOps<Self>>(cue: &Cue<'_, Self, D>, &(operation, nodes): &(Operation, Nodes)) -> Done {
        cue.on_each(&cue.picks[nodes], |host| seal::perform(cue, host, operation)).await
    }

    async fn launch_servers<D: ClusterOps<Self>>(cue: &Cue<'_, Self, D>, servers: &[HostId]) -> Done {
        seal::form_cluster(cue, servers).await
    }

    fn holds(view: View, seal::Sealed(nodes): &seal::Sealed, picks: &Picks) -> bool {
        picks[*nodes].iter().all(|&host| view.absence(host).is_some())
    }

    fn why_no_bootstrap(view: View, cluster: ClusterId) -> String {
        diagnosis::why_no_cluster(view, cluster)
    }

    fn why_apart(view: View, host: HostId, other: HostId) -> Option<Cause> {
        diagnosis::why_apart(view, host, other)
    }

    fn idle_until(view: View) -> Option<Time> {
        idle::claim(view)
    }

    fn describe(view: View, host: HostId, wanted: Wanted) -> Map<String, Value> {
        let node = view.simulation().and_then(|sim| sim.process(host));
        let active = || {
            let node = node?;
            let address = if node.tenure().is_some() { node.me } else { node.active_node()?.node };
            Some(view.ip_of(address).to_string())
        };
        wanted.build(&[
            ("sealed", &|| node.is_none_or(|node| node.absence().is_some()).into()),
            ("removed", &|| node.is_some_and(Node::is_removed).into()),
            ("active", &|| active().unwrap_or_default().into()),
            ("raft", &|| describe::raft(node.and_then(Node::raft))),
        ])
    }
}
