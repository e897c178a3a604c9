//! ClickHouse's own conditions.

use churnsim_engine::HostId;
use churnsim_scenario::{Field, Kind, Nodes, Picks, Shape, Word};

use super::ClickHouse;
use super::verbs::QUERY;
use crate::input::read_statements;
use crate::operator::{Phase, Status};
use crate::site::Look;
use crate::sql::{Command, Engine, ObjectName};

pub enum Condition {
    Reconcile(Status),
    Phase(Phase, Option<Nodes>),
    Ready(Nodes),
    QueryOk(Nodes, Vec<Access>),
}

pub enum Access {
    Read(ObjectName),
    Write(ObjectName),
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
        name: "ready",
        doc: "Each passes its probe and has the `ready` label",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| reader.nodes(args).map(Condition::Ready),
    },
    Word {
        name: "query_ok",
        doc: "A `SELECT` or `INSERT` would succeed now on each",
        shape: Shape::Fields(&[Field::NODE, QUERY]),
        read: |reader, args| {
            let query = args.need("query")?;
            let mut accesses = Vec::new();
            for statement in read_statements(query)? {
                let (written, read) = match statement.command {
                    Command::Select(read) => (None, read),
                    Command::Insert(table, read) => (Some(table), read),
                    _ => {
                        return Err(query
                            .expected("a SELECT or an INSERT")
                            .help("the verb `sql` runs other statements"));
                    }
                };
                accesses.extend(read.into_iter().map(Access::Read).chain(written.map(Access::Write)));
            }
            Ok(Condition::QueryOk(reader.node(args)?, accesses))
        },
    },
];

pub fn phase_name(phase: Phase) -> &'static str {
    PHASE_NAMES[phase as usize]
}

impl Condition {
    pub fn holds(&self, look: Look, picks: &Picks) -> bool {
        let operator = &look.model.operator;
        match self {
            Self::Reconcile(status) => {
                operator.installation.as_ref().and_then(|installation| installation.status()) == Some(*status)
            }
            Self::Phase(phase, nodes) => {
                let is_meant =
                    |host: Option<HostId>| host.zip(*nodes).is_none_or(|(host, nodes)| picks[nodes].contains(&host));
                operator.phases.iter().any(|(host, at)| at == phase && is_meant(*host))
            }
            Self::Ready(nodes) => picks[*nodes].iter().all(|&host| {
                look.slot(host).is_ready() || (look.is_deployment(host) && look.sim.running(host).is_some())
            }),
            Self::QueryOk(nodes, accesses) => picks[*nodes]
                .iter()
                .all(|&host| look.connect(host).is_ok() && accesses.iter().all(|access| access.is_ok(look, host))),
        }
    }
}

impl Access {
    fn is_ok(&self, look: Look, host: HostId) -> bool {
        match self {
            Self::Read(name) => look.read(host, name).is_ok(),
            Self::Write(name) => look.writable(host, name).is_ok_and(|table| match &table.object.engine {
                Engine::Distributed { cluster, .. } => {
                    look.connect(host).is_ok_and(|server| server.cluster(cluster).is_ok())
                }
                Engine::Dictionary { .. } | Engine::View => false,
                _ => true,
            }),
        }
    }
}
