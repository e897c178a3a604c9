//! The words of `kubectl` for pods and nodes.

use std::marker::PhantomData;

use churnsim_scenario::{
    Args, Field, Kind, Node, Nodes, Picks, PlatformCondition, PlatformVerb, Reader, Result, Shape, Word, World,
};

use super::commands::{NodeVerb, Verb};
use super::supervisor::Run;
use crate::{PodVerb, Tenant};

const ON_NODES: Shape = Shape::Fields(&[Field::required("node", Kind::Nodes, "Nodes, zones, or pods that they hold")]);

/// The words that any system in pods can have.
pub struct Words<S>(PhantomData<S>);

enum Condition {
    RolledOut,
    Ready(Nodes),
}

type Read<S> = Result<Box<dyn PlatformVerb<S>>>;

fn on_pods<S: Tenant>(reader: &mut Reader<S>, args: &Args, verb: PodVerb) -> Read<S> {
    reader.may_start_any();
    Ok(Box::new(Verb::OnPods(verb, reader.node(args)?)))
}

fn on_nodes<S: Tenant>(reader: &mut Reader<S>, args: &Args, verb: NodeVerb) -> Read<S> {
    reader.may_start_any();
    S::admit_node_verb(reader, args);
    Ok(Box::new(Verb::OnNodes(verb, reader.machines(args.need("node")?)?)))
}

fn is_set(args: &Args, key: &str) -> Result<bool> {
    Ok(args.read(key, Node::flag)?.unwrap_or(false))
}

#[allow(missing_docs, reason = "each has its `doc`")]
impl<S: Tenant> Words<S> {
    pub const VERBS: &'static [Word<S, Box<dyn PlatformVerb<S>>>] = &[
        Self::DELETE_POD,
        Self::DELETE_VOLUME,
        Self::EVICT,
        Self::DRAIN,
        Self::CORDON,
        Self::UNCORDON,
        Self::LOSE_NODE,
        Self::RETURN_NODE,
        Self::MARK_OUT_OF_SERVICE,
        Self::DELETE_NODE,
    ];

    pub const DELETE_POD: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "delete_pod",
        doc: "`kubectl delete pod`, until the old pod is gone",
        shape: Shape::Fields(&[Field::NODE, Field::optional("force", Kind::Flag, "Kill it, and wait for no kubelet")]),
        read: |reader, args| {
            on_pods(reader, args, if is_set(args, "force")? { PodVerb::ForceDelete } else { PodVerb::Delete })
        },
    };
    pub const DELETE_VOLUME: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "delete_volume",
        doc: "Delete the claim, and the pod that holds it. The next pod gets an empty one",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::optional("claim", Kind::Text, "The name of its template (default: all of the pod's claims)"),
            Field::optional("keep_pod", Kind::Flag, "Return at once. The claim stays until its pod goes"),
        ]),
        read: |reader, args| {
            let claim = args.read("claim", Node::text)?.map(str::to_owned);
            let verb = if is_set(args, "keep_pod")? { PodVerb::DeleteClaim } else { PodVerb::DeleteVolume };
            on_pods(reader, args, verb(claim))
        },
    };
    pub const EVICT: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "evict",
        doc: "Ask for the pod's eviction, which is refused if the budget forbids it. It returns at once",
        shape: Shape::NODE,
        read: |reader, args| on_pods(reader, args, PodVerb::Evict),
    };
    pub const DRAIN: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "drain",
        doc: "`kubectl drain`: cordon, try to evict every 5 s, and wait until the pods are gone. `as` binds the nodes",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::Drain),
    };
    pub const CORDON: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "cordon",
        doc: "Let the node take no new pods",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::Cordon),
    };
    pub const UNCORDON: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "uncordon",
        doc: "Let the node take pods again",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::Uncordon),
    };
    pub const LOSE_NODE: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "lose_node",
        doc: "The machine loses power",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::Lose),
    };
    pub const RETURN_NODE: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "return_node",
        doc: "The lost machine boots, and its pods start again at new addresses",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::Return),
    };
    pub const MARK_OUT_OF_SERVICE: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "mark_out_of_service",
        doc: "Give a lost node the taint `out-of-service`, so that its pods are replaced",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::MarkOutOfService),
    };
    pub const DELETE_NODE: Word<S, Box<dyn PlatformVerb<S>>> = Word {
        name: "delete_node",
        doc: "`kubectl delete node`, and the end of its machine",
        shape: ON_NODES,
        read: |reader, args| on_nodes(reader, args, NodeVerb::Delete),
    };
    pub const ROLLED_OUT: Word<S, Box<dyn PlatformCondition<S>>> = Word {
        name: "rolled_out",
        doc: "Just the wanted pods are there, all are available, and all are up to date, apart from those below a partition",
        shape: Shape::Bare,
        read: |_, _| Ok(Box::new(Condition::RolledOut)),
    };
    pub const READY: Word<S, Box<dyn PlatformCondition<S>>> = Word {
        name: "ready",
        doc: "Each of the pods is ready, and not terminating",
        shape: Shape::Value(Kind::Nodes),
        read: |reader, args| Ok(Box::new(Condition::Ready(reader.nodes(args)?))),
    };
}

impl<S: Tenant> PlatformCondition<S> for Condition {
    fn holds(&self, world: &World<S>, picks: &Picks) -> bool {
        let run = Run::of(world);
        let cluster = &run.cluster;
        match self {
            Self::RolledOut => cluster.is_rolled_out(world.sim.now()),
            Self::Ready(pods) => {
                picks[*pods].iter().all(|&host| run.pod(host).is_some_and(|pod| cluster.is_ready(pod)))
            }
        }
    }
}
