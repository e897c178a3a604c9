//! ClickHouse's own conditions.

use churnsim_engine::HostId;
use churnsim_kubernetes::platform::Run;
use churnsim_scenario::{Field, Kind, Nodes, Picks, Shape, Word};

use super::state::{is_ready, look};
use super::statements::{self, DATABASE};
use super::{ClickHouse, World};
use crate::operator::{Operator, Phase, Status};
use crate::sql::Command;

pub enum Condition {
    Reconcile(Status),
    Phase(Phase, Option<Nodes>),
    RolledOut,
    Ready(Nodes),
    QueryOk(Nodes, Vec<Command>),
}

const STATUSES: [&str; 3] = ["Completed", "InProgress", "Aborted"];
pub const PHASE_NAMES: [&str; 8] =
    ["publish", "exclude", "restart", "statefulset", "migrate", "include", "finalize", "clean_up"];
const PHASES: [Phase; 8] = [
    Phase::Publish,
    Phase::Exclude,
    Phase::Restart,
    Phase::StatefulSet,
    Phase::Migrate,
    Phase::Include,
    Phase::Finalize,
    Phase::CleanUp,
];

pub const WORDS: &[Word<ClickHouse, Condition>] = &[
    Word {
        name: "reconcile",
        doc: "The operator reports this status for the spec last applied",
        shape: Shape::Value(Kind::Choice(&STATUSES)),
        read: |_, args| {
            let statuses: Vec<_> =
                STATUSES.into_iter().zip([Status::Completed, Status::InProgress, Status::Aborted]).collect();
            args.choice(&statuses).map(Condition::Reconcile)
        },
    },
    Word {
        name: "phase",
        doc: "The operator is at this point of a pass",
        shape: Shape::Fields(&[
            Field::required("name", Kind::Choice(&PHASE_NAMES), "The point"),
            Field::optional("node", Kind::Nodes, "For one of these hosts (default: any)"),
        ]),
        read: |reader, args| {
            let phase = args.need("name")?.choice(&PHASE_NAMES.into_iter().zip(PHASES).collect::<Vec<_>>())?;
            Ok(Condition::Phase(phase, args.read("node", |node| reader.nodes(node))?))
        },
    },
    Word {
        name: "rolled_out",
        doc: "The operator reports `Completed` and is idle, and every host is ready and up to date",
        shape: Shape::Bare,
        read: |_, _| Ok(Condition::RolledOut),
    },
    Word {
        name: "ready",
        doc: "Each passes its probe and has the `ready` label",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Condition::Ready),
    },
    Word {
        name: "query_ok",
        doc: "A `SELECT` or `INSERT` would succeed now on each",
        shape: Shape::Fields(&[Field::NODE, Field::required("query", Kind::Text, "The SQL"), DATABASE]),
        read: |reader, args| {
            let commands: Vec<Command> =
                statements::read(reader, args)?.into_iter().map(|(it, _)| it.command).collect();
            if !commands.iter().all(|command| matches!(command, Command::Select(_) | Command::Insert(_))) {
                return Err(args
                    .need("query")?
                    .expected("a SELECT or an INSERT")
                    .help("the verb `sql` runs other statements"));
            }
            Ok(Condition::QueryOk(reader.node(args)?, commands))
        },
    },
];

pub fn phase_name(phase: Phase) -> &'static str {
    PHASE_NAMES[phase as usize]
}

impl Condition {
    pub fn holds(&self, world: &World, picks: &Picks) -> bool {
        let state = &world.state;
        match self {
            Self::Reconcile(status) => state.status() == Some(*status),
            Self::Phase(phase, nodes) => {
                let is_meant =
                    |host: Option<HostId>| host.zip(*nodes).is_none_or(|(host, nodes)| picks[nodes].contains(&host));
                state.operator.iter().flat_map(Operator::phases).any(|(host, at)| at == *phase && is_meant(host))
            }
            Self::RolledOut => {
                state.status() == Some(Status::Completed)
                    && !state.is_operator_busy()
                    && Run::of(world).cluster.is_rolled_out(world.sim.now())
                    && (state.applied.spec.is_stopped || state.hosts().all(|host| is_ready(world, host)))
            }
            Self::Ready(nodes) => picks[*nodes]
                .iter()
                .all(|&host| is_ready(world, host) || (state.is_deployment(host) && world.sim.running(host).is_some())),
            Self::QueryOk(nodes, commands) => picks[*nodes].iter().all(|&host| {
                look(world)
                    .serving(host)
                    .is_some_and(|server| commands.iter().all(|command| server.attempt(command).is_ok()))
            }),
        }
    }
}
