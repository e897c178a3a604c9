//! Consul's own conditions.

use churnsim_engine::HostId;
use churnsim_scenario::{Args, Field, Kind, Node, Nodes, Picks, Reader, Result, Shape, Word};

use super::Consul;
use super::verbs::{Target, read_target};
use super::view::{Leader, View};
use crate::agent::Agent;
use churnsim_hashicorp::serf::Status;

pub enum Condition {
    Leader(Option<Nodes>),
    FailureTolerance(u64),
    LeaderChanges { at_least: u64, at_most: u64 },
    Voter(Nodes),
    Peer(Nodes),
    Voters(u64),
    Member { who: Target, status: Option<Status>, seen_by: SeenBy },
    RequestOk(Nodes),
    Registered(Nodes),
    AutopilotHealthy,
}

pub enum SeenBy {
    All,
    Any,
    Nodes(Nodes),
}

pub const WORDS: &[Word<Consul, Condition>] = &[
    Word {
        name: "leader",
        doc: "A leader, among the nodes if any are given, is followed by a quorum",
        shape: Shape::Optional(Kind::Nodes),
        read: |reader, args| Ok(Condition::Leader((!args.is_null()).then(|| reader.nodes(args)).transpose()?)),
    },
    Word {
        name: "failure_tolerance",
        doc: "At least that many more voters could be lost",
        shape: Shape::Value(Kind::Count),
        read: |_, args| args.count().map(Condition::FailureTolerance),
    },
    Word {
        name: "leader_changes",
        doc: "The elections won since time 0, apart from the aftermath's own transfers, are within bounds",
        shape: Shape::Fields(&[
            Field::optional("at_most", Kind::Count, "The upper bound"),
            Field::optional("at_least", Kind::Count, "The lower bound"),
        ]),
        read: |_, args| match (args.read("at_least", Node::count)?, args.read("at_most", Node::count)?) {
            (None, None) => Err(args.error("`leader_changes` needs `at_most` or `at_least`")),
            (least, most) => {
                Ok(Condition::LeaderChanges { at_least: least.unwrap_or(0), at_most: most.unwrap_or(u64::MAX) })
            }
        },
    },
    Word {
        name: "voter",
        doc: "The leader's Raft configuration has each node as a voter, with its ID and address",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Condition::Voter),
    },
    Word {
        name: "peer",
        doc: "The leader's Raft configuration has each node, with its ID and address",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Condition::Peer),
    },
    Word {
        name: "voters",
        doc: "The leader's Raft configuration has exactly that many voters",
        shape: Shape::Value(Kind::Count),
        read: |_, args| args.count().map(Condition::Voters),
    },
    Word {
        name: "member",
        doc: "Agents list a member with a status",
        shape: Shape::Fields(&[
            Field::optional(
                "node",
                Kind::Nodes,
                "The member, by the name it last ran under. `alive` means at its present address",
            ),
            Field::optional("name", Kind::Text, "The member, by name"),
            Field::required("status", Kind::Choice(&["alive", "leaving", "left", "failed", "unknown"]), "Its status"),
            Field::optional("seen_by", Kind::Nodes, "`all` (default: every other running agent), `any`, or nodes"),
        ]),
        read: read_member,
    },
    Word {
        name: "request_ok",
        doc: "A write through each node would succeed now, given one retry",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Condition::RequestOk),
    },
    Word {
        name: "registered",
        doc: "The leader's catalog holds each node, at its address, with its services",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Condition::Registered),
    },
    Word {
        name: "autopilot_healthy",
        doc: "The leader found every server healthy at its last look, which can be 2 s old. Never true before Consul 1.0",
        shape: Shape::Bare,
        read: |_, _| Ok(Condition::AutopilotHealthy),
    },
];

fn read_member(reader: &mut Reader<Consul>, args: &Args) -> Result<Condition> {
    let statuses =
        [Status::Alive, Status::Leaving, Status::Left, Status::Failed].map(|status| (status.to_string(), Some(status)));
    let statuses: Vec<_> =
        statuses.iter().map(|(word, status)| (word.as_str(), *status)).chain([("unknown", None)]).collect();
    Ok(Condition::Member {
        who: read_target(reader, args)?,
        status: args.need("status")?.choice(&statuses)?,
        seen_by: match args.get("seen_by").filter(|node| node.key() != "all") {
            None => SeenBy::All,
            Some(node) if node.key() == "any" => SeenBy::Any,
            Some(node) => SeenBy::Nodes(reader.nodes(node)?),
        },
    })
}

impl Condition {
    /// With several clusters, a condition that names no node must hold in each.
    pub fn holds(&self, view: View, picks: &Picks) -> bool {
        let every_leader = |holds: &dyn Fn(Leader) -> bool| {
            view.fleet.clusters().all(|cluster| view.leader(cluster).is_some_and(holds))
        };
        let each = |nodes: &Nodes, holds: &dyn Fn(Leader, HostId) -> bool| {
            picks[*nodes].iter().all(|&host| view.leader_of(host).is_some_and(|leader| holds(leader, host)))
        };
        match self {
            Self::Leader(None) => every_leader(&|_| true),
            Self::Leader(Some(nodes)) => picks[*nodes].iter().any(|&host| view.leading(host).is_some()),
            Self::FailureTolerance(count) => every_leader(&|leader| leader.spare_voters as u64 >= *count),
            Self::LeaderChanges { at_least, at_most } => (at_least..=at_most).contains(&&view.history.elections),
            Self::Voter(nodes) => {
                each(nodes, &|leader, host| view.seat(leader, host).is_some_and(|seat| seat.is_voter))
            }
            Self::Peer(nodes) => each(nodes, &|leader, host| view.seat(leader, host).is_some()),
            Self::Voters(count) => every_leader(&|leader| leader.configuration.voters().count() as u64 == *count),
            Self::RequestOk(nodes) => picks[*nodes].iter().all(|&host| view.write_path(host).is_ok()),
            Self::Registered(nodes) => each(nodes, &|leader, host| view.missing_from_catalog(leader, host).is_none()),
            Self::AutopilotHealthy => {
                every_leader(&|leader| leader.agent.server.as_ref().is_some_and(|server| server.autopilot.is_healthy()))
            }
            Self::Member { who: Target::Nodes(nodes), status, seen_by } => picks[*nodes].iter().all(|&host| {
                let is_other =
                    |viewer: HostId| viewer != host && view.fleet[viewer].cluster == view.fleet[host].cluster;
                seen_by.agree(view, picks, is_other, |agent| view.status_of(agent, host) == *status)
            }),
            Self::Member { who: Target::Name(text), status, seen_by } => {
                let name = view.sim.hosts().known_name(text);
                let cluster = name.and_then(|name| view.fleet.host_named(name)).map(|host| view.fleet[host].cluster);
                let is_other = |viewer: HostId| {
                    Some(view.sim.hosts()[viewer].started_as.name) != name
                        && cluster.is_none_or(|own| own == view.fleet[viewer].cluster)
                };
                let listed = |agent: &Agent| Some(agent.serf.roster.member(name?)?.status);
                seen_by.agree(view, picks, is_other, |agent| listed(agent) == *status)
            }
        }
    }
}

impl SeenBy {
    fn agree(
        &self,
        view: View,
        picks: &Picks,
        is_other: impl Fn(HostId) -> bool,
        sees: impl Fn(&Agent) -> bool,
    ) -> bool {
        let mut others = view.running().filter(|(host, _)| is_other(*host)).map(|(_, agent)| agent);
        match self {
            Self::All => others.all(sees),
            Self::Any => others.any(sees),
            Self::Nodes(nodes) => picks[*nodes].iter().all(|&host| view.sim.running(host).is_some_and(&sees)),
        }
    }
}
