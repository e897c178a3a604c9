//! What the verbs do: each is the script of an operator with `kubectl`.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Cue, Done, Failure, Nodes, PlatformVerb, Script};

use super::supervisor::Run;
use crate::cluster::{Cluster, NodeId, PodId, Refusal, Runtime};
use crate::{PodVerb, Tenant};

/// How long `kubectl drain` waits after a refused eviction.
const DRAIN_RETRY: Duration = Duration::secs(5);

pub enum Verb {
    OnPods(PodVerb, Nodes),
    OnNodes(NodeVerb, Nodes),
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

impl<S: Tenant> PlatformVerb<S> for Verb {
    fn perform<'a>(&'a self, cue: &'a Cue<'_, S>) -> Script<'a, Done> {
        Box::pin(async move {
            match self {
                Self::OnPods(verb, pods) => cue.on_each(&cue.picks[*pods], |host| on_pod(cue, host, verb)).await,
                Self::OnNodes(verb, nodes) => cue.on_each(&cue.picks[*nodes], |host| on_node(cue, host, *verb)).await,
            }
        })
    }
}

/// Gives a command that concerns `subject`.
pub fn kubectl<S: Tenant>(
    cue: &Cue<'_, S>,
    subject: &str,
    command: impl FnOnce(&mut Cluster<S::Pods>, &mut dyn Runtime<S::Pods>) -> Result<(), Refusal>,
) -> Done {
    Run::command(&mut cue.world(), command).map_err(|refusal| Failure::Refused(format!("{subject}: {refusal}")))
}

async fn on_pod<S: Tenant>(cue: &Cue<'_, S>, host: HostId, verb: &PodVerb) -> Done {
    let handle = &cue.world().handle(host).to_owned();
    let Some(pod) = Run::of(&cue.world()).pod(host) else { return S::act_without_pod(cue, host, verb).await };
    let deleted = kubectl(cue, handle, |cluster, ground| match verb {
        PodVerb::Delete => cluster.delete_pod(ground, pod),
        PodVerb::ForceDelete => cluster.force_delete_pod(ground, pod),
        PodVerb::DeleteClaim(claim) => cluster.delete_claims(ground, pod, claim.as_deref()),
        // The claim of a server that has been scaled away has no pod.
        PodVerb::DeleteVolume(claim) => {
            cluster.delete_claims(ground, pod, claim.as_deref()).map(|()| _ = cluster.delete_pod(ground, pod))
        }
        PodVerb::Evict => cluster.evict(ground, pod),
    });
    match (deleted, verb) {
        (Ok(()), PodVerb::Delete | PodVerb::DeleteVolume(_)) => until_gone(cue, pod).await,
        // Of several hosts, those that have nothing to delete are passed over.
        (Err(Failure::Refused(why)), PodVerb::Delete | PodVerb::DeleteVolume(_)) => return Err(Failure::Needless(why)),
        (deleted, _) => deleted?,
    }
    Ok(())
}

async fn until_gone<S: Tenant>(cue: &Cue<'_, S>, pod: PodId) {
    cue.until(|world| !Run::of(world).cluster.is_terminating(pod)).await;
}

async fn on_node<S: Tenant>(cue: &Cue<'_, S>, host: HostId, verb: NodeVerb) -> Done {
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

async fn evict_all<S: Tenant>(cue: &Cue<'_, S>, node: NodeId) {
    let pods = Run::of(&cue.world()).cluster.drainable(node);
    while !Run::command(&mut cue.world(), |cluster, ground| cluster.evict_from(ground, node)) {
        cue.sleep(DRAIN_RETRY).await;
    }
    cue.until(|world| pods.iter().all(|&pod| Run::of(world).cluster.node_of(pod) != Some(node))).await;
}
