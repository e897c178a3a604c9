//! How ClickHouse's own verbs are written. Those for pods and nodes are the platform's.

use std::sync::Arc;

use churnsim_scenario::{Args, Caveat, Drawn, Field, Kind, Node, Nodes, Reader, Result, Shape, Word};

use super::edit::Edit;
use super::statements::{self, DATABASE};
use super::{ClickHouse, read_version};
use crate::input::settings::UPGRADE_PATH;
use crate::operator::Policy;
use crate::sql::Statement;

pub enum Verb {
    Apply(Edit),
    DeleteSet(Nodes),
    RolloutRestart(Nodes),
    DeleteInstallation,
    Upgrade(Arc<Policy>),
    Sql(Nodes, Vec<Statement>),
    LeftoverVolume { nodes: Nodes, like: Nodes, has_queued_insert: bool },
    StaleConfig { nodes: Nodes, lasts: Drawn, behind: Option<Drawn> },
    Slow(Nodes, Slowness, Drawn),
}

#[derive(Clone, Copy)]
pub enum Slowness {
    Load,
    Termination,
}

pub const WORDS: &[Word<ClickHouse, Verb>] = &[
    Word {
        name: "apply",
        doc: "`kubectl apply` of a file, or of a map merged into the manifest. It returns at once",
        shape: Shape::Value(Kind::MapOrPath),
        read: |reader, args| Edit::read_apply(reader, args).map(Verb::Apply),
    },
    Word {
        name: "scale",
        doc: "`apply`, for a cluster's layout",
        shape: Shape::Fields(&[
            Field::optional("cluster", Kind::Text, "The cluster, if there are several"),
            Field::optional("replicas", Kind::Count, "The new `replicasCount`"),
            Field::optional("shards", Kind::Count, "The new `shardsCount`"),
        ]),
        read: |reader, args| Edit::read_scale(reader, args).map(Verb::Apply),
    },
    Word {
        name: "delete_statefulset",
        doc: "`kubectl delete statefulset` of these hosts. It returns at once, and only a pass brings them back",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Verb::DeleteSet),
    },
    Word {
        name: "rollout_restart",
        doc: "`kubectl rollout restart` of these hosts' StatefulSets, which do not wait for each other",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Verb::RolloutRestart),
    },
    Word {
        name: "delete_installation",
        doc: "`kubectl delete`, until the installation is gone. `apply: {}` brings it back",
        shape: Shape::Value(Kind::Choice(&["all"])),
        read: |_, args| args.choice(&[("all", ())]).map(|()| Verb::DeleteInstallation),
    },
    Word {
        name: "upgrade",
        doc: "Replace the operator's pod with one of another release, at a new address",
        shape: Shape::Fields(&[
            Field::required("node", Kind::Choice(&["operator"]), "What is upgraded. For a server, `apply` a new image"),
            Field::required("to", Kind::Text, "The release"),
        ]),
        read: read_upgrade,
    },
    Word {
        name: "sql",
        doc: "Run DDL, `INSERT`, `SELECT` and `SYSTEM` statements. It is refused on an error",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::optional("query", Kind::Text, "The SQL"),
            Field::optional("file", Kind::Text, "Or a file of it, or a directory of migrations"),
            DATABASE,
        ]),
        read: |reader, args| {
            let statements = statements::read(reader, args)?.into_iter().map(|(statement, _)| statement).collect();
            Ok(Verb::Sql(reader.node(args)?, statements))
        },
    },
    Word {
        name: "leftover_volume",
        doc: "Give a host that does not exist yet a retained volume, as after an earlier scale-down",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("like", Kind::Nodes, "The host whose tables it has"),
            Field::optional(
                "queued_insert",
                Kind::Flag,
                "Its Distributed tables each hold an unsent insert (default false)",
            ),
        ]),
        read: |reader, args| {
            let has_queued_insert = args.read("queued_insert", Node::flag)?.unwrap_or(false);
            Ok(Verb::LeftoverVolume {
                nodes: reader.node(args)?,
                like: reader.nodes(args.need("like")?)?,
                has_queued_insert,
            })
        },
    },
    Word {
        name: "stale_config",
        doc: "The cache on the host's Kubernetes node stops following the common ConfigMap",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("lasts", Kind::Duration, "For how long from now"),
            Field::optional(
                "behind",
                Kind::Duration,
                "How long ago it stopped (default: now). Only for a host without a pod, as no cache goes back",
            ),
        ]),
        read: |reader, args| {
            Ok(Verb::StaleConfig {
                nodes: reader.node(args)?,
                lasts: reader.duration(args.need("lasts")?)?,
                behind: args.read("behind", |behind| reader.duration(behind))?,
            })
        },
    },
    Word {
        name: "slow",
        doc: "From now on, the host takes longer to load its tables or to terminate",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("what", Kind::Choice(&["load", "termination"]), "What is slow"),
            Field::required("by", Kind::Duration, "How much longer it takes"),
        ]),
        read: |reader, args| {
            let what =
                args.need("what")?.choice(&[("load", Slowness::Load), ("termination", Slowness::Termination)])?;
            Ok(Verb::Slow(reader.node(args)?, what, reader.duration(args.need("by")?)?))
        },
    },
];

fn read_upgrade(reader: &mut Reader<ClickHouse>, args: &Args) -> Result<Verb> {
    let node = args.need("node")?;
    node.choice(&[("operator", ())]).map_err(|error| error.help("to upgrade the servers, `apply` a new image"))?;
    let system = reader.system();
    let to = args.need("to")?;
    let version = read_version(to)?;
    if version < system.policy.version {
        reader.caveat(Caveat::refusal(UPGRADE_PATH, to.error("a downgrade of the operator is not modelled")));
    }
    reader.note("an upgrade of the operator is taken to leave the StatefulSets as they are".to_owned());
    let config = Arc::clone(&system.policy.config);
    Ok(Verb::Upgrade(Arc::new(Policy { version, config, behaviour: system.overrides.on(version) })))
}
