//! The words of `kubectl`.

use churnsim_scenario::{
    Args, Field, Kind, Node, Nodes, Picks, PlatformCondition, PlatformVerb, Reader, Result, Shape, Word, World, limits,
};

use super::Kubernetes;
use super::apply::{Apply, note_strategy};
use super::commands::{NodeVerb, PodVerb, Verb};
use super::supervisor::Run;
use crate::{Hosted, Role};

const ON_NODES: Shape = Shape::Fields(&[Field::required("node", Kind::Nodes, "Nodes, zones, or pods that they hold")]);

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

enum Condition {
    RolledOut,
    Ready(Nodes),
}

type Read<S> = Result<Box<dyn PlatformVerb<S>>>;

fn on_pods<S: Hosted>(reader: &mut Reader<S>, args: &Args, verb: PodVerb) -> Read<S> {
    reader.may_start_any();
    Ok(Box::new(Verb::OnPods(verb, reader.node(args)?)))
}

fn on_nodes<S: Hosted>(reader: &mut Reader<S>, args: &Args, verb: NodeVerb) -> Read<S> {
    reader.may_start_any();
    Ok(Box::new(Verb::OnNodes(verb, reader.machines(args.need("node")?)?)))
}

fn is_set(args: &Args, key: &str) -> Result<bool> {
    Ok(args.read(key, Node::flag)?.unwrap_or(false))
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
        Word {
            name: "delete_pod",
            doc: "`kubectl delete pod`, until the old pod is gone",
            shape: Shape::Fields(&[
                Field::NODE,
                Field::optional("force", Kind::Flag, "Kill it, and wait for no kubelet"),
            ]),
            read: |reader, args| {
                on_pods(reader, args, if is_set(args, "force")? { PodVerb::ForceDelete } else { PodVerb::Delete })
            },
        },
        Word {
            name: "delete_volume",
            doc: "Delete the claim, and the pod that holds it. The next pod gets an empty one",
            shape: Shape::Fields(&[
                Field::NODE,
                Field::optional("keep_pod", Kind::Flag, "Return at once. The claim stays until its pod goes"),
            ]),
            read: |reader, args| {
                on_pods(
                    reader,
                    args,
                    if is_set(args, "keep_pod")? { PodVerb::DeleteClaim } else { PodVerb::DeleteVolume },
                )
            },
        },
        Word {
            name: "delete_statefulset",
            doc: "`kubectl delete statefulset`. It returns at once, and all the servers' pods stop",
            shape: Shape::Optional(Kind::Choice(&["servers"])),
            read: |_, args| {
                args.one_or_many().iter().try_for_each(|word| word.choice(&[("servers", ())]))?;
                Ok(Box::new(Verb::DeleteSet))
            },
        },
        Word {
            name: "evict",
            doc: "Ask for the pod's eviction, which is refused if the budget forbids it. It returns at once",
            shape: Shape::NODE,
            read: |reader, args| on_pods(reader, args, PodVerb::Evict),
        },
        Word {
            name: "drain",
            doc: "`kubectl drain`: cordon, try to evict every 5 s, and wait until the pods are gone. `as` binds the nodes",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::Drain),
        },
        Word {
            name: "cordon",
            doc: "Let the node take no new pods",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::Cordon),
        },
        Word {
            name: "uncordon",
            doc: "Let the node take pods again",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::Uncordon),
        },
        Word {
            name: "lose_node",
            doc: "The machine loses power",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::Lose),
        },
        Word {
            name: "return_node",
            doc: "The lost machine boots, and its pods start again at new addresses",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::Return),
        },
        Word {
            name: "mark_out_of_service",
            doc: "Give a lost node the taint `out-of-service`, so that its pods are replaced",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::MarkOutOfService),
        },
        Word {
            name: "delete_node",
            doc: "`kubectl delete node`, and the end of its machine",
            shape: ON_NODES,
            read: |reader, args| on_nodes(reader, args, NodeVerb::Delete),
        },
    ];

    pub(super) const CONDITIONS: &'static [Word<S, Box<dyn PlatformCondition<S>>>] = &[
        Word {
            name: "rolled_out",
            doc: "Just the wanted pods are there, all are available, and all are up to date, apart from those below a partition",
            shape: Shape::Bare,
            read: |_, _| Ok(Box::new(Condition::RolledOut)),
        },
        Word {
            name: "ready",
            doc: "Each of the pods is ready, and not terminating",
            shape: Shape::Value(Kind::Nodes),
            read: |reader, args| Ok(Box::new(Condition::Ready(reader.nodes(args)?))),
        },
    ];
}

impl<S: Hosted> PlatformCondition<S> for Condition {
    fn holds(&self, world: &World<S>, picks: &Picks) -> bool {
        let Run { cluster, machines, .. } = Run::of(world);
        match self {
            Self::RolledOut => cluster.is_rolled_out(world.sim.now()),
            Self::Ready(pods) => {
                picks[*pods].iter().all(|&host| machines.pod(host).is_some_and(|pod| cluster.is_ready(pod)))
            }
        }
    }
}
