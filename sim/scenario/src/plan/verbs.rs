//! The verbs that every system has.

use churnsim_engine::{Duration, DurationRange, Ip, Port, Protocol, Share};

use super::{Condition, Drawn, Nodes, Reader, Step};
use crate::{Args, Field, HostAction, Kind, Node, Result, Shape, System, Word, limits};

pub(crate) enum Action<S: System> {
    Host(Nodes, HostAction),
    Restart { nodes: Nodes, down: Drawn },
    ChangeIp { nodes: Nodes, to: Destination },
    SwapIps(Nodes),
    Wipe { nodes: Nodes, keeps_id: bool },
    Recreate { nodes: Nodes, keep: Vec<Keep>, down: Drawn },
    Partition(Vec<Nodes>),
    Drop(Traffic, Share),
    Delay(Traffic, Drawn),
    Heal,
    SetDns { name: String, to: Nodes },
    Wait(Drawn),
    Until(Condition<S>),
    Assert(Condition<S>),
    ForEach { nodes: Nodes, word: Option<String>, order: Order, batch: usize, steps: Vec<Step<S>> },
    Parallel(Vec<Vec<Step<S>>>),
    OneOf(Vec<Vec<Step<S>>>),
    Repeat { times: u64, steps: Vec<Step<S>> },
    System(S::Verb),
    Platform(Box<dyn crate::PlatformVerb<S>>),
}

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    Fresh,
    Address(Ip),
    FormerOf(Nodes),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keep {
    Name,
    Ip,
    Id,
    Disk,
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    Listed,
    Reversed,
    Random,
    /// The hosts of these groups go last.
    LeaderLast,
}

/// The packets that `drop` or `delay` applies to. `None` is every host, also one added later.
pub(crate) struct Traffic {
    pub from: Option<Nodes>,
    pub to: Option<Nodes>,
    pub protocol: Option<Protocol>,
    pub port: Option<Port>,
    pub both_ways: bool,
}

const DOWN: Field = Field::optional("down", Kind::Duration, "How long the nodes stay down (default 1s)");
const STEPS: Field = Field::required("steps", Kind::Steps, "The steps to run");
const FROM: Field = Field::required("from", Kind::Nodes, "The senders");
const TO: Field = Field::optional("to", Kind::Nodes, "The receivers (default all)");
const PROTOCOL: Field = Field::optional("protocol", Kind::Choice(&["udp", "tcp", "any"]), "Default any");
const PORT: Field = Field::optional("port", Kind::Count, "The destination port (default all)");
const BOTH_WAYS: Field = Field::optional("both_ways", Kind::Flag, "Also from the receivers to the senders");

impl<S: System> Action<S> {
    pub const WORDS: &'static [Word<S, Self>] = &[
        Word {
            name: "start",
            doc: "Start a process from what is on disk",
            shape: Shape::NODE,
            read: |reader, args| Ok(Self::Host(reader.node(args)?, HostAction::Start)),
        },
        Word {
            name: "kill",
            doc: "SIGKILL",
            shape: Shape::NODE,
            read: |reader, args| Ok(Self::Host(reader.node(args)?, HostAction::Kill)),
        },
        Word {
            name: "stop",
            doc: "SIGTERM, until the process has exited. The node's config decides whether it leaves",
            shape: Shape::NODE,
            read: |reader, args| Ok(Self::Host(reader.node(args)?, HostAction::Stop)),
        },
        Word {
            name: "restart",
            doc: "Stop, wait, start",
            shape: Shape::Fields(&[Field::NODE, DOWN]),
            read: |reader, args| Ok(Self::Restart { nodes: reader.node(args)?, down: read_down(reader, args)? }),
        },
        Word {
            name: "pause",
            doc: "SIGSTOP",
            shape: Shape::NODE,
            read: |reader, args| Ok(Self::Host(reader.node(args)?, HostAction::Pause)),
        },
        Word {
            name: "resume",
            doc: "SIGCONT",
            shape: Shape::NODE,
            read: |reader, args| Ok(Self::Host(reader.node(args)?, HostAction::Resume)),
        },
        Word {
            name: "rename",
            doc: "Give the host another name, which is read at the next start",
            shape: Shape::Fields(&[Field::NODE, Field::optional("to", Kind::Text, "The name (default: a fresh one)")]),
            read: |reader, args| {
                reader.awaits_start();
                let nodes = reader.node(args)?;
                let name = args.read("to", read_name)?;
                name.iter().for_each(|name| reader.declare_name(name, Some(nodes)));
                Ok(Self::Host(nodes, HostAction::Rename(name)))
            },
        },
        Word {
            name: "change_ip",
            doc: "Give the host another address at once. A running process keeps the old one and is cut off",
            shape: Shape::Fields(&[
                Field::NODE,
                Field::optional(
                    "to",
                    Kind::Text,
                    "An address, or a handle for the one it last gave up (default: fresh)",
                ),
            ]),
            read: |reader, args| {
                let nodes = reader.node(args)?;
                let to = args.read("to", |to| read_destination(reader, to))?;
                Ok(Self::ChangeIp { nodes, to: to.unwrap_or(Destination::Fresh) })
            },
        },
        Word {
            name: "swap_ips",
            doc: "Give each of two hosts the other's address",
            shape: Shape::Value(Kind::Nodes),
            read: |reader, args| match args.one_or_many().len() {
                1 | 2 => Ok(Self::SwapIps(reader.nodes(args)?)),
                _ => Err(args.error("`swap_ips` takes two nodes")),
            },
        },
        Word {
            name: "wipe",
            doc: "Empty a stopped host's disk. A new node ID follows unless it is kept",
            shape: Shape::Fields(&[
                Field::NODE,
                Field::optional("keep", Kind::List(&Kind::Choice(&["id"])), "`[id]` keeps the node ID"),
            ]),
            read: |reader, args| {
                let kept = args.get("keep").map_or(&[][..], Node::one_or_many);
                kept.iter().try_for_each(|kept| kept.choice(&[("id", ())]))?;
                Ok(Self::Wipe { nodes: reader.node(args)?, keeps_id: !kept.is_empty() })
            },
        },
        Word {
            name: "recreate",
            doc: "Kill, replace all that is not kept, wait, start",
            shape: Shape::Fields(&[
                Field::NODE,
                Field::required(
                    "keep",
                    Kind::List(&Kind::Choice(&["name", "ip", "id", "disk"])),
                    "Any of name, ip, id and disk, or `[]` for nothing. The disk holds the ID",
                ),
                DOWN,
            ]),
            read: |reader, args| {
                let parts = [("name", Keep::Name), ("ip", Keep::Ip), ("id", Keep::Id), ("disk", Keep::Disk)];
                let keep = args.need("keep")?.one_or_many().iter().map(|kept| kept.choice(&parts));
                let keep = keep.collect::<Result<_>>()?;
                Ok(Self::Recreate { nodes: reader.node(args)?, keep, down: read_down(reader, args)? })
            },
        },
        Word {
            name: "destroy",
            doc: "Remove the host. Its address answers nothing, where a killed process's host refuses connections",
            shape: Shape::NODE,
            read: |reader, args| Ok(Self::Host(reader.node(args)?, HostAction::Destroy)),
        },
        Word {
            name: "partition",
            doc: "Cut all traffic between the groups. Nodes not named form one more group",
            shape: Shape::Value(Kind::List(&Kind::Nodes)),
            read: |reader, args| match args.one_or_many() {
                [] => Err(args.expected("at least one group of nodes")),
                groups => groups.iter().map(|group| reader.nodes(group)).collect::<Result<_>>().map(Self::Partition),
            },
        },
        Word {
            name: "drop",
            doc: "Lose traffic",
            shape: Shape::Fields(&[
                FROM,
                TO,
                PROTOCOL,
                PORT,
                Field::optional("share", Kind::Share, "How much is lost (default 100%)"),
                BOTH_WAYS,
            ]),
            read: |reader, args| {
                Ok(Self::Drop(read_traffic(reader, args)?, args.read("share", Node::share)?.unwrap_or(Share::ALL)))
            },
        },
        Word {
            name: "delay",
            doc: "Slow traffic",
            shape: Shape::Fields(&[
                FROM,
                TO,
                PROTOCOL,
                PORT,
                Field::required("by", Kind::Duration, "The added latency"),
                BOTH_WAYS,
            ]),
            read: |reader, args| Ok(Self::Delay(read_traffic(reader, args)?, reader.duration(args.need("by")?)?)),
        },
        Word {
            name: "heal",
            doc: "End all network faults",
            shape: Shape::Optional(Kind::Choice(&["all"])),
            read: |_, args| if args.is_null() { Ok(()) } else { args.choice(&[("all", ())]) }.map(|()| Self::Heal),
        },
        Word {
            name: "set_dns",
            doc: "Pin a DNS name to the nodes' present addresses",
            shape: Shape::Fields(&[
                Field::required("name", Kind::Text, "The DNS name"),
                Field::required("to", Kind::Nodes, "The nodes"),
            ]),
            read: |reader, args| {
                Ok(Self::SetDns { name: args.need("name")?.text()?.to_owned(), to: reader.nodes(args.need("to")?)? })
            },
        },
        Word {
            name: "wait",
            doc: "Let time pass",
            shape: Shape::Value(Kind::Duration),
            read: |reader, args| reader.duration(args).map(Self::Wait),
        },
        Word {
            name: "until",
            doc: "Block until the condition holds. A time-out makes the run stuck",
            shape: Shape::Value(Kind::Condition),
            read: |reader, args| reader.condition(args).map(Self::Until),
        },
        Word {
            name: "assert",
            doc: "If the condition is false now, the run violates the invariant `assert`",
            shape: Shape::Value(Kind::Condition),
            read: |reader, args| reader.condition(args).map(Self::Assert),
        },
        Word {
            name: "for_each",
            doc: "Run the steps for one node after another",
            shape: Shape::Fields(&[
                Field::required("node", Kind::Nodes, "The nodes"),
                Field::optional("as", Kind::Text, "The word for the node in hand"),
                STEPS,
                Field::optional(
                    "order",
                    Kind::Choice(&["listed", "reversed", "random", "leader_last"]),
                    "Default listed",
                ),
                Field::optional(
                    "batch",
                    Kind::Count,
                    "How many nodes go through the steps side by side (default 1). The next batch waits for all of them",
                ),
            ]),
            read: read_for_each,
        },
        Word {
            name: "parallel",
            doc: "Run several lists of steps at once",
            shape: Shape::Value(Kind::List(&Kind::Steps)),
            read: |reader, args| reader.branches(args, true).map(Self::Parallel),
        },
        Word {
            name: "one_of",
            doc: "Run one of several lists of steps, drawn from the seed",
            shape: Shape::Value(Kind::List(&Kind::Steps)),
            read: |reader, args| reader.branches(args, false).map(Self::OneOf),
        },
        Word {
            name: "repeat",
            doc: "Run the steps several times",
            shape: Shape::Fields(&[Field::required("times", Kind::Count, "How often"), STEPS]),
            read: |reader, args| {
                let times = args.need("times")?.count()?;
                Ok(Self::Repeat { times, steps: reader.looped_steps(args.need("steps")?, times, times)? })
            },
        },
    ];

    pub fn has_steps(&self) -> bool {
        matches!(self, Self::ForEach { .. } | Self::Parallel(_) | Self::OneOf(_) | Self::Repeat { .. })
    }

    /// Whether `for` may stand beside it.
    pub fn can_last(&self) -> bool {
        matches!(self, Self::Until(_) | Self::Partition(_) | Self::Drop(..) | Self::Delay(..))
    }

    pub fn starts(&self) -> bool {
        matches!(self, Self::Host(_, HostAction::Start) | Self::Restart { .. } | Self::Recreate { .. })
    }

    /// The step as written, without the steps within it.
    pub fn heading(&self, verb: &Node, value: Option<&Node>) -> String {
        let Some(mut fields) = value.filter(|value| value.is_map()).cloned() else { return verb.to_string() };
        fields.remove("steps");
        format!("{verb}: {fields}")
    }
}

fn read_down<S: System>(reader: &mut Reader<S>, args: &Args) -> Result<Drawn> {
    let down = args.read("down", Node::duration_range)?;
    Ok(reader.range(down.unwrap_or(DurationRange::exactly(Duration::secs(1)))))
}

fn read_name(node: &Node) -> Result<String> {
    let name = node.text()?;
    if name.trim().is_empty() || name.len() > 253 || name.contains(char::is_control) {
        return Err(node.expected("a name of 1 to 253 bytes on one line"));
    }
    Ok(name.to_owned())
}

fn read_destination<S: System>(reader: &mut Reader<S>, to: &Node) -> Result<Destination> {
    let text = to.text()?.trim();
    if text.starts_with(|letter: char| letter.is_ascii_digit()) || text.contains(':') {
        text.parse().map(Destination::Address).map_err(|_| to.expected("an IPv4 address or a handle"))
    } else {
        reader.nodes(to).map(Destination::FormerOf)
    }
}

fn read_traffic<S: System>(reader: &mut Reader<S>, args: &Args) -> Result<Traffic> {
    let port = args.read("port", |port| port.count_in(1..=65_535))?.map(|port| Port(port as u16));
    if let Some(Port(unused)) = port.filter(|port| !S::PORTS.is_empty() && !S::PORTS.contains(port)) {
        let used: Vec<String> = S::PORTS.iter().map(|port| port.0.to_string()).collect();
        reader.note(format!("a fault on port {unused} does nothing: the model uses only {}", used.join(", ")));
    }
    let mut end = |key| args.get(key).filter(|node| node.key() != "all").map(|node| reader.nodes(node)).transpose();
    let protocols = [("udp", Some(Protocol::Udp)), ("tcp", Some(Protocol::Tcp)), ("any", None)];
    Ok(Traffic {
        from: end("from")?,
        to: end("to")?,
        protocol: args.read("protocol", |protocol| protocol.choice(&protocols))?.flatten(),
        port,
        both_ways: args.read("both_ways", Node::flag)?.unwrap_or(false),
    })
}

fn read_for_each<S: System>(reader: &mut Reader<S>, args: &Args) -> Result<Action<S>> {
    let orders = [
        ("listed", Order::Listed),
        ("reversed", Order::Reversed),
        ("random", Order::Random),
        ("leader_last", Order::LeaderLast),
    ];
    let order = args.read("order", |order| order.choice(&orders))?.unwrap_or(Order::Listed);
    let nodes = reader.nodes_at(args.need("node")?, super::Level::AsNamed)?;
    let outer_words = reader.bound.len();
    let batch = args.read("batch", |batch| batch.count_in(1..=limits::HOSTS as u32))?.unwrap_or(1) as usize;
    let word = args.read("as", |word| reader.bind(word, reader.reach(nodes)))?;
    let steps = reader.looped_steps(args.need("steps")?, 1, reader.handles.len().min(limits::HOSTS) as u64)?;
    if word.is_some() {
        reader.bound.remove(outer_words);
    }
    Ok(Action::ForEach { nodes, word, order, batch, steps })
}
