//! The conditions on clusters.

use churnsim_engine::HostId;
use churnsim_scenario::{Args, Field, Kind, Node, Nodes, Picks, Reader, Result, Shape, Word};

use super::verbs::{Target, read_target};
use super::{Clusters, Leader, Product, View};
use crate::serf::Status;

pub enum Condition<P: Product> {
    Leader(Option<Nodes>),
    FailureTolerance(u64),
    LeaderChanges { at_least: u64, at_most: u64 },
    Voter(Nodes),
    Peer(Nodes),
    Voters(u64),
    Member { who: Target, status: Option<Status>, seen_by: SeenBy },
    RequestOk(Nodes),
    AutopilotHealthy,
    Own(P::Condition),
}

pub enum SeenBy {
    All,
    Any,
    Nodes(Nodes),
}

/// A product lists those that it has.
impl<P: Product> Condition<P> {
    pub const LEADER: Word<Clusters<P>, Self> = Word {
        name: "leader",
        doc: "A leader, among the nodes if any are given, is followed by a quorum",
        shape: Shape::Optional(Kind::Nodes),
        read: |reader, args| Ok(Self::Leader((!args.is_null()).then(|| reader.nodes(args)).transpose()?)),
    };
    pub const FAILURE_TOLERANCE: Word<Clusters<P>, Self> = Word {
        name: "failure_tolerance",
        doc: "At least that many more voters could be lost",
        shape: Shape::Value(Kind::Count),
        read: |_, args| args.count().map(Self::FailureTolerance),
    };
    pub const LEADER_CHANGES: Word<Clusters<P>, Self> = Word {
        name: "leader_changes",
        doc: "The elections won since time 0, apart from the aftermath's own transfers, are within bounds",
        shape: Shape::Fields(&[
            Field::optional("at_most", Kind::Count, "The upper bound"),
            Field::optional("at_least", Kind::Count, "The lower bound"),
        ]),
        read: |_, args| match (args.read("at_least", Node::count)?, args.read("at_most", Node::count)?) {
            (None, None) => Err(args.error("`leader_changes` needs `at_most` or `at_least`")),
            (least, most) => {
                Ok(Self::LeaderChanges { at_least: least.unwrap_or(0), at_most: most.unwrap_or(u64::MAX) })
            }
        },
    };
    pub const VOTER: Word<Clusters<P>, Self> = Word {
        name: "voter",
        doc: "The leader's Raft configuration has each node as a voter, with its ID and address",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Self::Voter),
    };
    pub const PEER: Word<Clusters<P>, Self> = Word {
        name: "peer",
        doc: "The leader's Raft configuration has each node, with its ID and address",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Self::Peer),
    };
    pub const VOTERS: Word<Clusters<P>, Self> = Word {
        name: "voters",
        doc: "The leader's Raft configuration has exactly that many voters",
        shape: Shape::Value(Kind::Count),
        read: |_, args| args.count().map(Self::Voters),
    };
    pub const MEMBER: Word<Clusters<P>, Self> = Word {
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
    };
    pub const REQUEST_OK: Word<Clusters<P>, Self> = Word {
        name: "request_ok",
        doc: "A write through each node would succeed now, given one retry",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Self::RequestOk),
    };
    pub const AUTOPILOT_HEALTHY: Word<Clusters<P>, Self> = Word {
        name: "autopilot_healthy",
        doc: "The leader found every server healthy at its last look, which can be 2 s old",
        shape: Shape::Bare,
        read: |_, _| Ok(Self::AutopilotHealthy),
    };
}

fn read_member<P: Product>(reader: &mut Reader<Clusters<P>>, args: &Args) -> Result<Condition<P>> {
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

impl<P: Product> Condition<P> {
    /// With several clusters, a condition that names no node must hold in each.
    pub fn holds(&self, view: View<P>, picks: &Picks) -> bool {
        let every_leader = |holds: &dyn Fn(Leader<P>) -> bool| {
            view.fleet.clusters().all(|cluster| view.leader(cluster).is_some_and(holds))
        };
        let each = |nodes: &Nodes, holds: &dyn Fn(Leader<P>, HostId) -> bool| {
            picks[*nodes].iter().all(|&host| view.leader_of(host).is_some_and(|leader| holds(leader, host)))
        };
        match self {
            Self::Leader(None) => every_leader(&|_| true),
            Self::Leader(Some(nodes)) => picks[*nodes].iter().any(|&host| view.leading(host).is_some()),
            Self::FailureTolerance(count) => every_leader(&|leader| leader.spare_voters as u64 >= *count),
            Self::LeaderChanges { at_least, at_most } => (at_least..=at_most).contains(&&view.past.elections),
            Self::Voter(nodes) => each(nodes, &|leader, host| view.is_voter(leader, host)),
            Self::Peer(nodes) => each(nodes, &|leader, host| view.entry_of(leader, host).is_some()),
            Self::Voters(count) => every_leader(&|leader| leader.configuration.voters().count() as u64 == *count),
            Self::RequestOk(nodes) => picks[*nodes].iter().all(|&host| view.write_path(host).is_ok()),
            Self::Own(own) => P::holds(view, own, picks),
            Self::AutopilotHealthy => every_leader(&|leader| view.is_autopilot_healthy(leader.host)),
            Self::Member { who: Target::Nodes(nodes), status, seen_by } => picks[*nodes].iter().all(|&host| {
                let is_other = |viewer: HostId| viewer != host && view.cluster(viewer) == view.cluster(host);
                seen_by.agree(view, picks, is_other, |viewer| view.status_of(viewer, host) == *status)
            }),
            Self::Member { who: Target::Name(text), status, seen_by } => {
                let name = view.hosts().known_name(text);
                let cluster = name.and_then(|name| view.fleet.host_named(name)).map(|host| view.cluster(host));
                let is_other = |viewer: HostId| {
                    Some(view.hosts()[viewer].started_as.name) != name
                        && cluster.is_none_or(|own| own == view.cluster(viewer))
                };
                let listed = |viewer| Some(view.listing(viewer, name?)?.status);
                seen_by.agree(view, picks, is_other, |viewer| listed(viewer) == *status)
            }
        }
    }
}

impl SeenBy {
    fn agree<P: Product>(
        &self,
        view: View<P>,
        picks: &Picks,
        is_other: impl Fn(HostId) -> bool,
        sees: impl Fn(HostId) -> bool,
    ) -> bool {
        let mut others = view.running().filter(|&host| is_other(host));
        match self {
            Self::All => others.all(sees),
            Self::Any => others.any(sees),
            Self::Nodes(nodes) => picks[*nodes].iter().all(|&host| view.is_running(host) && sees(host)),
        }
    }
}
