//! How the verbs are written.

use std::sync::Arc;

use churnsim_scenario::{Args, Field, Kind, Node, Nodes, Reader, Result, Shape, Word, limits};

use super::admission::{admit_change, admit_newcomer, admit_upgrade};
use super::{ClusterId, Clusters, Product};
use crate::config::{Config, Layer, Role, Scope};
use crate::memberlist::{Key, KeyChange};
use crate::release::Version;

pub enum Verb<P: Product> {
    Add(Addition<P>),
    SetConfig(Nodes, Layer<P::Config>),
    Upgrade(Nodes, Version),
    Leave(Nodes),
    Join { nodes: Nodes, to: Nodes },
    ForceLeave { who: Target, via: Option<Nodes>, prune: bool },
    MakeLeader(Nodes),
    Put(Nodes, KeyValue),
    Get(Nodes, KeyValue),
    RemovePeer { who: Target, via: Option<Nodes> },
    RecoverPeers(Nodes),
    SetAutopilot { settings: Layer<P::Config>, via: Option<Nodes> },
    Keyring { change: KeyChange, via: Option<Nodes> },
    SaveSnapshot(Nodes),
    RestoreSnapshot(Nodes),
    Own(P::Verb),
}

pub struct Addition<P: Product> {
    /// Empty for one clone, in the role of its original.
    pub counts: Vec<(Role, u32)>,
    /// `None` is the original's cluster.
    pub cluster: Option<ClusterId>,
    pub clone_of: Option<Nodes>,
    pub config: Layer<P::Config>,
}

/// A member, which need not exist any more.
pub enum Target {
    Nodes(Nodes),
    Name(String),
}

#[derive(Default)]
pub struct KeyValue {
    pub key: Option<Arc<str>>,
    pub value: Option<Arc<str>>,
}

pub const WHO: Field = Field::optional("node", Kind::Nodes, "The member, by what it last ran as");
pub const NAME: Field = Field::optional("name", Kind::Text, "The member, by name");
pub const VIA: Field =
    Field::optional("via", Kind::Nodes, "The agent that takes the command (default: a running server)");
const KEY: Field = Field::optional("key", Kind::Text, "The key (default `churnsim`)");

const SERVERS: Field = Field::optional("servers", Kind::Count, "How many servers");
const CLONE_OF: Field =
    Field::optional("clone_of", Kind::Nodes, "Copy this host's disk and node ID. The name and address are fresh");
const CONFIG: Field = Field::optional("config", Kind::MapOrPath, "Laid over the group's config");
const CLUSTER: Field = Field::optional("cluster", Kind::Text, "The cluster, if there are several");

/// A product lists those that it has.
impl<P: Product> Verb<P> {
    pub const ADD: Word<Clusters<P>, Self> = Word {
        name: "add",
        doc: "Start new hosts, with the next handles and their group's config",
        shape: Shape::Fields(&[
            SERVERS,
            Field::optional("clients", Kind::Count, "How many clients"),
            CLONE_OF,
            CONFIG,
            CLUSTER,
        ]),
        read: read_add,
    };
    pub const ADD_SERVERS: Word<Clusters<P>, Self> =
        Word { shape: Shape::Fields(&[SERVERS, CLONE_OF, CONFIG, CLUSTER]), ..Self::ADD };
    pub const KEYRING: Word<Clusters<P>, Self> = Word {
        name: "keyring",
        doc: "Change the gossip keys of every live member. It is refused if one does not answer, and is not rolled back",
        shape: Shape::Fields(&[
            Field::optional("install", Kind::Text, "Add this key"),
            Field::optional("use", Kind::Text, "Encrypt with this key"),
            Field::optional("remove", Kind::Text, "Forget this key"),
            VIA,
        ]),
        read: read_keyring,
    };
    pub const SAVE_SNAPSHOT: Word<Clusters<P>, Self> = Word {
        name: "save_snapshot",
        doc: "Save a snapshot of the leader's state, through the node",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Self::SaveSnapshot),
    };
    pub const RESTORE_SNAPSHOT: Word<Clusters<P>, Self> = Word {
        name: "restore_snapshot",
        doc: "Restore the last snapshot saved, through the node. The writes that this undoes do not count as lost",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Self::RestoreSnapshot),
    };
    pub const SET_CONFIG: Word<Clusters<P>, Self> = Word {
        name: "set_config",
        doc: "Lay keys over the nodes' config, which is read at the next start",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("config", Kind::MapOrPath, "The product's own keys, or a path"),
        ]),
        read: |reader, args| {
            reader.awaits_start();
            let nodes = reader.node(args)?;
            let config = args.need("config")?;
            let layer = Layer::read(config, Scope::Node)?;
            admit_change(reader, nodes, &layer, config);
            layer.node().name.iter().for_each(|name| reader.declare_name(name, Some(nodes)));
            Ok(Self::SetConfig(nodes, layer))
        },
    };
    pub const UPGRADE: Word<Clusters<P>, Self> = Word {
        name: "upgrade",
        doc: "Install another release, which runs from the next start",
        shape: Shape::Fields(&[Field::NODE, Field::required("to", Kind::Text, "The version")]),
        read: read_upgrade,
    };
    pub const LEAVE: Word<Clusters<P>, Self> = Word {
        name: "leave",
        doc: "Leave the cluster, until the process has exited",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Self::Leave),
    };
    pub const JOIN: Word<Clusters<P>, Self> = Word {
        name: "join",
        doc: "Join other agents",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("to", Kind::Nodes, "The nodes whose present addresses to join"),
        ]),
        read: |reader, args| Ok(Self::Join { nodes: reader.node(args)?, to: reader.nodes(args.need("to")?)? }),
    };
    pub const FORCE_LEAVE: Word<Clusters<P>, Self> = Word {
        name: "force_leave",
        doc: "Force a member to leave",
        shape: Shape::Fields(&[WHO, NAME, VIA, Field::optional("prune", Kind::Flag, "Also erase the member")]),
        read: |reader, args| {
            let prune = args.read("prune", Node::flag)?.unwrap_or(false);
            Ok(Self::ForceLeave { who: read_target(reader, args)?, via: read_via(reader, args)?, prune })
        },
    };
    pub const MAKE_LEADER: Word<Clusters<P>, Self> = Word {
        name: "make_leader",
        doc: "That voter catches up and stands as in a leadership transfer, on every version",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Self::MakeLeader),
    };
    pub const PUT: Word<Clusters<P>, Self> = Word {
        name: "put",
        doc: "A write through each node. It is repeated only if a pooled connection turns out to be dead, or another caller's dial fails",
        shape: Shape::Fields(&[Field::NODE, KEY, Field::optional("value", Kind::Text, "The value (default `1`)")]),
        read: |reader, args| Ok(Self::Put(reader.node(args)?, read_key_value(args)?)),
    };
    pub const GET: Word<Clusters<P>, Self> = Word {
        name: "get",
        doc: "A read through each node. It is refused if a key that is named does not exist",
        shape: Shape::Fields(&[Field::NODE, KEY, Field::optional("value", Kind::Text, "Refuse any other value")]),
        read: |reader, args| Ok(Self::Get(reader.node(args)?, read_key_value(args)?)),
    };
    pub const REMOVE_PEER: Word<Clusters<P>, Self> = Word {
        name: "remove_peer",
        doc: "Remove a server from the Raft configuration",
        shape: Shape::Fields(&[WHO, NAME, VIA]),
        read: |reader, args| Ok(Self::RemovePeer { who: read_target(reader, args)?, via: read_via(reader, args)? }),
    };
    pub const RECOVER_PEERS: Word<Clusters<P>, Self> = Word {
        name: "recover_peers",
        doc: "Write a `peers.json` that lists these stopped servers, on each of them",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Self::RecoverPeers),
    };
    pub const SET_AUTOPILOT: Word<Clusters<P>, Self> = Word {
        name: "set_autopilot",
        doc: "Change autopilot's settings. Once a cluster has booted, config files no longer change these",
        shape: Shape::Fields(&[
            Field::required("config", Kind::MapOrPath, "The keys of the config section `autopilot`"),
            VIA,
        ]),
        read: |reader, args| {
            let config = args.need("config")?;
            let settings = Layer::read_autopilot(config)?;
            for cluster in &reader.system().clusters {
                admit_newcomer(reader, cluster, Role::Server, &settings, config);
            }
            Ok(Self::SetAutopilot { settings, via: read_via(reader, args)? })
        },
    };
}

pub fn read_target<P: Product>(reader: &mut Reader<Clusters<P>>, args: &Args) -> Result<Target> {
    match (args.get("node"), args.get("name")) {
        (Some(node), None) => reader.nodes(node).map(Target::Nodes),
        (None, Some(name)) => Ok(Target::Name(P::plain_name(&reader.system(), name.text()?).to_owned())),
        _ => Err(args.error("give either `node` or `name`")),
    }
}

pub fn read_via<P: Product>(reader: &mut Reader<Clusters<P>>, args: &Args) -> Result<Option<Nodes>> {
    args.read("via", |via| reader.nodes(via))
}

fn read_keyring<P: Product>(reader: &mut Reader<Clusters<P>>, args: &Args) -> Result<Verb<P>> {
    let kinds = [
        ("install", KeyChange::Install as fn(Key) -> KeyChange),
        ("use", KeyChange::Use),
        ("remove", KeyChange::Remove),
    ];
    let given: Vec<_> = kinds.into_iter().filter_map(|(word, change)| Some((args.get(word)?, change))).collect();
    given.iter().for_each(|(key, _)| key.withhold());
    let [(key, change)] = given[..] else { return Err(args.error("give one of `install`, `use` and `remove`")) };
    match Key::of(key.text()?.trim()) {
        Key::NONE => Err(key.expected("a key")),
        key => Ok(Verb::Keyring { change: change(key), via: read_via(reader, args)? }),
    }
}

fn read_key_value(args: &Args) -> Result<KeyValue> {
    let text = |key| Ok(args.read(key, Node::text)?.map(Arc::from));
    args.get("value").into_iter().for_each(Node::withhold);
    Ok(KeyValue { key: text("key")?, value: text("value")? })
}

fn read_upgrade<P: Product>(reader: &mut Reader<Clusters<P>>, args: &Args) -> Result<Verb<P>> {
    reader.awaits_start();
    let nodes = reader.node(args)?;
    let version = admit_upgrade(reader, nodes, args.need("to")?)?;
    if version > P::RELEASES.newest {
        reader.note(format!("{} {version} is {}", P::Config::PRODUCT, P::RELEASES.evidence(version)));
    }
    Ok(Verb::Upgrade(nodes, version))
}

fn read_add<P: Product>(reader: &mut Reader<Clusters<P>>, args: &Args) -> Result<Verb<P>> {
    let system = reader.system();
    let mut counts = Vec::new();
    for (key, role) in [("servers", Role::Server), ("clients", Role::Client)] {
        counts.extend(args.read(key, |count| count.count_in(1..=limits::HOSTS as u32))?.map(|count| (role, count)));
    }
    let clone_of = args.read("clone_of", |original| reader.nodes(original))?;
    let names = || system.clusters.iter().map(|cluster| cluster.prefix.trim_end_matches('.'));
    let cluster = match args.get("cluster") {
        Some(name) => {
            Some(names().position(|known| known == name.key()).ok_or_else(|| name.unknown("cluster", names()))?)
        }
        None if clone_of.is_some() => None,
        None if system.clusters.len() == 1 => Some(0),
        None => return Err(args.error("there are several clusters, so `add` needs `cluster`")),
    };
    if counts.is_empty() && clone_of.is_none() {
        return Err(args.error("`add` needs a count of hosts, or `clone_of`"));
    }
    let possible = if counts.is_empty() { P::ROLES.iter().map(|&role| (role, 1)).collect() } else { counts.clone() };
    let scope = if counts.iter().map(|(_, count)| count).sum::<u32>() > 1 { Scope::Group } else { Scope::Node };
    let config = args.read("config", |config| Layer::read(config, scope))?.unwrap_or_default();
    config.node().name.iter().for_each(|name| reader.declare_name(name, None));
    for (_, declared) in
        system.clusters.iter().enumerate().filter(|(index, _)| cluster.is_none_or(|chosen| chosen == *index))
    {
        for &(role, count) in &possible {
            reader.declare_next(&declared.series(role), count.into(), args)?;
            admit_newcomer(reader, declared, role, &config, args.get("config").unwrap_or(args));
        }
    }
    Ok(Verb::Add(Addition { counts, cluster: cluster.map(ClusterId), clone_of, config }))
}
