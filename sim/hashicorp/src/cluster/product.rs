//! What a product supplies: its agent, and what is particular in its words and checks.

use churnsim_engine::{Context, HostId, Hosts, Ip, Name, NodeId, Port, Process, Time};
use churnsim_scenario::{Block, Caveat, Done, Invariant, Node, Picks, Result, Wanted, Word};
use serde_json::{Map, Value};

use super::{Cause, Cluster, ClusterId, ClusterOps, Clusters, Condition, Cue, Listing, Machine, Verb, View, boot};
use crate::Ticket;
use crate::autopilot::{self, Autopilot};
use crate::config::{Config, Layer, Role};
use crate::operator::{Operation, Report, Route};
use crate::raft::{Raft, ServerId, Stable};
use crate::release::{Behaviour, Edition, Releases, Version};
use crate::store::Writes;

/// Why a running server takes no part in Raft.
#[derive(Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum Absence {
    #[display("is not initialised, and has joined no cluster")]
    Uninitialised,
    #[display("is sealed")]
    Sealed,
    #[display("has sealed itself, as it was removed from the cluster")]
    Removed,
}

/// The process that runs on each host.
pub trait Agent: autopilot::Application<StateMachine: Writes> + Process<Report = Report> + 'static {
    type Config: Config;
    type Behaviour: Behaviour;
    /// Its own kinds of [`Operation`].
    type Operation;

    fn start(cx: &mut Context<Self>, machine: &Machine<Self>, disk: Self::Disk) -> Self;

    /// Why it cannot start from that disk.
    fn start_error(machine: &Machine<Self>, disk: &Self::Disk, now: Time) -> Option<String>;

    fn raft_directory(disk: &mut Self::Disk) -> &mut Stable<Self::StateMachine>;

    /// What Raft knows a server by.
    fn server_id(ip: Ip, id: NodeId, rules: &Self::Behaviour) -> ServerId;

    fn sigterm(&mut self, cx: &mut Context<Self>);

    /// The process exits once it has left.
    fn leave(&mut self, cx: &mut Context<Self>) {
        self.sigterm(cx);
    }

    /// It ends in a [`Report::Answer`] that bears the ticket.
    fn operate(&mut self, cx: &mut Context<Self>, ticket: Ticket, operation: &Operation<Self::Operation>);

    /// Makes a process that has just booted like one that has been in service for a while.
    fn age(&mut self) {}

    fn rules(&self) -> &Self::Behaviour;

    fn raft(&self) -> Option<&Raft<Self>>;

    fn autopilot(&self) -> Option<&Autopilot>;

    /// `None` on a client.
    fn route(&self, hosts: &Hosts) -> Option<Route>;

    /// Whether it takes the requests that the other would forward to it.
    fn takes_requests_of(&self, _other: &Self) -> bool {
        true
    }

    /// Whether a server that leads in Raft has also taken up the leader's work.
    fn is_established(&self) -> bool {
        true
    }

    fn absence(&self) -> Option<Absence> {
        None
    }

    /// The servers that a client's request and one retry could go to.
    fn servers_to_try(&self) -> impl Iterator<Item = Ip> {
        std::iter::empty()
    }

    /// What its gossip says of the member with that name.
    fn listing(&self, _name: Name) -> Option<Listing> {
        None
    }

    /// Whether events of its gossip are waiting to be handled.
    fn has_backlog(&self) -> bool {
        false
    }

    /// When the last of its long timers, such as a tombstone's, will have fired.
    fn long_timers_end(&self, _now: Time) -> Option<Time> {
        None
    }

    /// A word for its lane in a timeline.
    fn role(&self) -> &'static str {
        self.raft().map_or("client", Raft::role_name)
    }
}

/// The items are those of [`System`](churnsim_scenario::System), or the parts of them that differ between products.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait Product: Agent {
    type Verb: Send + Sync;
    type Condition: Send + Sync;
    /// What a real agent shows besides its members and its Raft state.
    type Polled: Clone + Default + PartialEq + Send;

    const KEY: &str;
    const BLOCK: Block;
    const VERBS: &[Word<Clusters<Self>, Verb<Self>>];
    const CONDITIONS: &[Word<Clusters<Self>, Condition<Self>>];
    const INVARIANTS: &[Invariant<Clusters<Self>>];
    const PORTS: &[Port];
    const BRANCHES: &[&str];
    const AGREED: &[&str];
    /// The moves of `explore`, as YAML.
    const MOVES: &str;
    /// What it adds to the shared remedies of `fix`, and to the shared commands of `runbook`, as YAML.
    const REMEDIES: &str;
    const COMMANDS: &[&str];
    const RELEASES: Releases;
    const ROLES: &[Role] = &[Role::Server];
    /// Whether Raft may know a server by a DNS name.
    const TAKES_DNS_ADDRESSES: bool = false;
    const PLATFORM: Option<churnsim_scenario::PlatformKind<Clusters<Self>>> = None;

    /// What a host's config is before the user's keys.
    fn base_config(role: Role, servers: u32) -> Self::Config;

    /// Reads the keys of a cluster's block that only this product has, once `config` has been applied.
    fn read_own_keys(_block: &Node, _config: &mut Self::Config) -> Result<()> {
        Ok(())
    }

    /// What the user should know of a cluster as it is declared.
    fn notes(_cluster: &Cluster<Self>) -> Vec<String> {
        Vec::new()
    }

    /// What its commands need to know of the servers' config.
    fn words(_config: &Self::Config) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// A member's name, without what gossip adds to it.
    fn plain_name<'a>(_system: &Clusters<Self>, name: &'a str) -> &'a str {
        name
    }

    /// Whether the hosts of two clusters are meant to share a gossip pool.
    fn may_federate(_one: &Self::Config, _other: &Self::Config) -> bool {
        false
    }

    /// What else the model lacks of a layer that is meant for hosts of that role, or of both.
    fn caveats(cluster: &Cluster<Self>, layer: &Layer<Self::Config>, role: Option<Role>) -> Vec<Caveat>;

    /// Refuses an upgrade that the model cannot judge.
    fn admit_upgrade(_cluster: &Cluster<Self>, _to: &Node) -> Result<()> {
        Ok(())
    }

    /// Why the vendor does not support the step from one release to another, if it does not.
    fn upgrade_obstacle(from: Version, to: Version, edition: Edition) -> Option<String>;

    async fn perform<D: ClusterOps<Self>>(cue: &Cue<'_, Self, D>, verb: &Self::Verb) -> Done;

    /// The aftermath's further checks of a cluster that has a leader.
    async fn follow_up<D: ClusterOps<Self>>(_cue: &Cue<'_, Self, D>, _cluster: ClusterId) {}

    /// Starts the servers of a new cluster, and does what it takes for them to elect a leader.
    async fn launch_servers<D: ClusterOps<Self>>(cue: &Cue<'_, Self, D>, servers: &[HostId]) -> Done {
        boot::start_in_turn(cue, servers, servers[0], |_, _| Ok(())).await
    }

    /// Starts the model's clients of a cluster whose servers have a leader.
    async fn launch_clients(_cue: &Cue<'_, Self>, _servers: &[HostId], _clients: &[HostId]) -> Done {
        Ok(())
    }

    fn holds(view: View<Self>, condition: &Self::Condition, picks: &Picks) -> bool;

    /// Why running servers without Raft data do not form a cluster, as a clause that can follow `as`.
    fn why_no_bootstrap(view: View<Self>, cluster: ClusterId) -> String;

    /// What keeps a running agent from another. `None` if they know each other, or nothing shows why not.
    fn why_apart(_view: View<Self>, _host: HostId, _other: HostId) -> Option<Cause> {
        None
    }

    fn idle_until(view: View<Self>) -> Option<Time>;

    fn describe(view: View<Self>, host: HostId, wanted: Wanted) -> Map<String, Value>;
}
