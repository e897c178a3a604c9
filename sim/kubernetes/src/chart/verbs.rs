//! The verbs that change the chart's workloads.

use churnsim_scenario::{Cue, Done, Kind, Node, PlatformVerb, Result, Script, Shape, Word, limits};

use super::Kubernetes;
use super::apply::{Apply, note_strategy};
use crate::cluster::{Propagation, WorkloadId};
use crate::platform::{Words, kubectl};
use crate::{Hosted, Role};

const SERVERS: WorkloadId = WorkloadId(Role::Server as usize);

/// The verbs that only the controllers may do to a pod, and what an operator does instead.
pub const REFUSED: &[(&str, &str)] = &[
    ("add", "use `scale`"),
    ("change_ip", "use `delete_pod`, as each new pod gets a new address"),
    ("destroy", "use `scale`, `lose_node` or `delete_node`"),
    ("recover_peers", "a pod's process cannot be kept stopped"),
    ("recreate", "use `delete_pod` or `delete_volume`"),
    ("rename", "a pod's name is its set's"),
    ("restart", "use `delete_pod` or `rollout_restart`, or `stop` to restart just the container"),
    ("start", "the kubelet starts containers"),
    ("swap_ips", "use `pod_ips: reuse`"),
    ("wipe", "use `delete_volume`"),
];

enum Verb<S: Hosted> {
    Apply(Box<Apply<S>>),
    Scale(usize),
    RolloutRestart(Vec<Role>),
    DeleteSet,
}

impl<S: Hosted> PlatformVerb<S> for Verb<S> {
    fn perform<'a>(&'a self, cue: &'a Cue<'_, S>) -> Script<'a, Done> {
        let subject = if matches!(self, Self::RolloutRestart(_)) { "the workload" } else { "the StatefulSet" };
        Box::pin(async move {
            kubectl(cue, subject, |cluster, runtime| match self {
                Self::Apply(apply) => apply.carry_out(cluster, runtime),
                Self::Scale(replicas) => cluster.scale(runtime, SERVERS, *replicas),
                Self::RolloutRestart(roles) => {
                    roles.iter().try_for_each(|&role| cluster.rollout_restart(runtime, WorkloadId(role as usize)))
                }
                Self::DeleteSet => cluster.delete_workload(runtime, SERVERS, Propagation::Background),
            })
        })
    }
}

impl<S: Hosted> Kubernetes<S> {
    pub(super) const VERBS: &'static [Word<S, Box<dyn PlatformVerb<S>>>] = &[
        Word {
            name: "apply",
            doc: "`kubectl apply`. A file's objects replace theirs. A map is merged into the object that it names, or \
                  else into the servers' StatefulSet",
            shape: Shape::Value(Kind::MapOrPath),
            read: |reader, args| Ok(Box::new(Verb::Apply(Box::new(Apply::read(reader, args)?)))),
        },
        Word {
            name: "scale",
            doc: "`kubectl scale` of the servers, to a count or to `{ replicas: COUNT }`. It returns at once",
            shape: Shape::Value(Kind::Any),
            read: |reader, args| {
                let count =
                    if args.is_map() { args.fields(["replicas"]).and_then(|_| args.need("replicas"))? } else { args };
                let replicas = count.count_in(0..=limits::HOSTS as u32)? as usize;
                reader.platform::<Self>().declare_pods(reader, Role::Server, replicas, args)?;
                Ok(Box::new(Verb::Scale(replicas)))
            },
        },
        Word {
            name: "rollout_restart",
            doc: "`kubectl rollout restart`. It returns at once",
            shape: Shape::Value(Kind::List(&Kind::Choice(&["servers", "clients"]))),
            read: |reader, args| {
                let role = |word: &Node| word.choice(&[("servers", Role::Server), ("clients", Role::Client)]);
                let roles: Vec<Role> = args.one_or_many().iter().map(role).collect::<Result<_>>()?;
                let platform = reader.platform::<Self>();
                roles
                    .iter()
                    .filter_map(|&role| platform.release.part(role))
                    .for_each(|part| note_strategy(reader, part));
                reader.may_start_any();
                Ok(Box::new(Verb::RolloutRestart(roles)))
            },
        },
        Words::DELETE_POD,
        Words::DELETE_VOLUME,
        Word {
            name: "delete_statefulset",
            doc: "`kubectl delete statefulset`. It returns at once, and all the servers' pods stop",
            shape: Shape::Optional(Kind::Choice(&["servers"])),
            read: |_, args| {
                args.one_or_many().iter().try_for_each(|word| word.choice(&[("servers", ())]))?;
                Ok(Box::new(Verb::DeleteSet))
            },
        },
        Words::EVICT,
        Words::DRAIN,
        Words::CORDON,
        Words::UNCORDON,
        Words::LOSE_NODE,
        Words::RETURN_NODE,
        Words::MARK_OUT_OF_SERVICE,
        Words::DELETE_NODE,
    ];
}
