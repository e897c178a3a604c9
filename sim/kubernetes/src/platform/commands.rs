//! What the verbs do: each is the script of an operator with `kubectl`.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Cue, Done, Failure, Nodes, PlatformVerb, Script};

use super::apply::Apply;
use super::machines::Ground;
use super::supervisor::Run;
use crate::cluster::{Cluster, NodeId, PodId, Refusal, WorkloadId};
use crate::{Hosted, Role};

/// How long `kubectl drain` waits after a refused eviction.
const DRAIN_RETRY: Duration = Duration::secs(5);
const SERVERS: WorkloadId = WorkloadId(Role::Server as usize);

pub enum Verb<S: Hosted> {
    Apply(Box<Apply<S>>),
    Scale(usize),
    RolloutRestart(Vec<Role>),
    DeleteSet,
    OnPods(PodVerb, Nodes),
    OnNodes(NodeVerb, Nodes),
}

#[derive(Clone, Copy)]
pub enum PodVerb {
    Delete,
    ForceDelete,
    DeleteVolume,
    DeleteClaim,
    Evict,
}

#[derive(Clone, Copy)]
pub enum NodeVerb {
    Drain,
    Cordon,
    Uncordon,
    Lose,
    Return,
    MarkOutOfService,
    Delete,
}

impl<S: Hosted> PlatformVerb<S> for Verb<S> {
    fn perform<'a>(&'a self, cue: &'a Cue<'_, S>) -> Script<'a, Done> {
        Box::pin(async move {
            match self {
                Self::Apply(apply) => {
                    kubectl(cue, "the StatefulSet", |cluster, ground| apply.carry_out(cluster, ground))?
                }
                Self::Scale(replicas) => {
                    kubectl(cue, "the StatefulSet", |cluster, ground| cluster.scale(ground, SERVERS, *replicas))?
                }
                Self::RolloutRestart(roles) => {
                    for &role in roles {
                        kubectl(cue, "the workload", |cluster, ground| {
                            cluster.rollout_restart(ground, WorkloadId(role as usize))
                        })?;
                    }
                }
                Self::DeleteSet => {
                    kubectl(cue, "the StatefulSet", |cluster, ground| cluster.delete_workload(ground, SERVERS))?
                }
                Self::OnPods(verb, pods) => cue.on_each(&cue.picks[*pods], |host| on_pod(cue, host, *verb)).await?,
                Self::OnNodes(verb, nodes) => cue.on_each(&cue.picks[*nodes], |host| on_node(cue, host, *verb)).await?,
            }
            Ok(())
        })
    }
}

/// Gives a command that concerns `subject`.
fn kubectl<S: Hosted>(
    cue: &Cue<'_, S>,
    subject: &str,
    command: impl FnOnce(&mut Cluster<S>, &mut Ground<S>) -> Result<(), Refusal>,
) -> Done {
    Run::command(&mut cue.world(), command).map_err(|refusal| Failure::Refused(format!("{subject}: {refusal}")))
}

async fn on_pod<S: Hosted>(cue: &Cue<'_, S>, host: HostId, verb: PodVerb) -> Done {
    let handle = &cue.world().handle(host).to_owned();
    let pod =
        Run::of(&cue.world()).machines.pod(host).ok_or_else(|| Failure::Refused(format!("{handle} is no pod")))?;
    kubectl(cue, handle, |cluster, ground| match verb {
        PodVerb::Delete => cluster.delete_pod(ground, pod),
        PodVerb::ForceDelete => cluster.force_delete_pod(ground, pod),
        PodVerb::DeleteClaim => cluster.delete_claim(ground, pod),
        // The claim of a server that has been scaled away has no pod.
        PodVerb::DeleteVolume => cluster.delete_claim(ground, pod).map(|()| _ = cluster.delete_pod(ground, pod)),
        PodVerb::Evict => cluster.evict(ground, pod),
    })?;
    if matches!(verb, PodVerb::Delete | PodVerb::DeleteVolume) {
        until_gone(cue, pod).await;
    }
    Ok(())
}

async fn until_gone<S: Hosted>(cue: &Cue<'_, S>, pod: PodId) {
    cue.until(|world| !Run::of(world).cluster.is_terminating(pod)).await;
}

async fn on_node<S: Hosted>(cue: &Cue<'_, S>, host: HostId, verb: NodeVerb) -> Done {
    let handle = &cue.world().handle(host).to_owned();
    let node = Run::of(&cue.world()).machines.node(host).expect("the step has picked machines");
    kubectl(cue, handle, |cluster, ground| match verb {
        NodeVerb::Drain | NodeVerb::Cordon => cluster.cordon(ground, node),
        NodeVerb::Uncordon => cluster.uncordon(ground, node),
        NodeVerb::Lose => cluster.lose_node(ground, node),
        NodeVerb::Return => cluster.return_node(ground, node),
        NodeVerb::MarkOutOfService => cluster.mark_out_of_service(ground, node),
        NodeVerb::Delete => cluster.delete_node(ground, node),
    })?;
    if matches!(verb, NodeVerb::Drain) {
        evict_all(cue, node).await;
    }
    Ok(())
}

async fn evict_all<S: Hosted>(cue: &Cue<'_, S>, node: NodeId) {
    let pods = Run::of(&cue.world()).cluster.drainable(node);
    while !Run::command(&mut cue.world(), |cluster, ground| cluster.evict_from(ground, node)) {
        cue.sleep(DRAIN_RETRY).await;
    }
    cue.until(|world| pods.iter().all(|&pod| Run::of(world).cluster.node_of(pod) != Some(node))).await;
}
