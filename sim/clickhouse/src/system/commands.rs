//! What the verbs do.

use std::sync::Arc;

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Cue, Done, Failure, HostAction};

use super::verbs::{Edit, Slowness, Verb};
use super::{ClickHouse, World, change, look};
use crate::kube::{Event, Exit};
use crate::server::{Code, Outcome};
use crate::sql::Statement;

const DDL_TIMEOUT: Duration = Duration::secs(180);
/// Until Kubernetes has the operator or Keeper back.
const REVIVAL: Duration = Duration::secs(2);

fn refused<T>(world: &World, host: HostId, why: &str) -> Done<T> {
    Err(Failure::Refused(format!("{} {why}", world.handle(host))))
}

/// A signal goes to the container's process, and the kubelet restarts that. Only a `stop` of the operator or of Keeper
/// lasts: it scales them to zero.
pub async fn act(cue: &Cue<'_, ClickHouse>, host: HostId, action: &HostAction) -> Done {
    let (is_deployment, boots) = {
        let world = &mut *cue.world();
        let is_deployment = look(world).is_deployment(host);
        match action {
            HostAction::Start if is_deployment && world.sim.process(host).is_none() => {
                world.sim.change_ip(host, None).expect("a fresh address is free");
                change(world, |site| site.start_deployment(host));
            }
            HostAction::Start if is_deployment || world.state.hosts().any(|listed| listed == host) => {}
            HostAction::Start => return refused(world, host, "is not in the manifest"),
            HostAction::Kill | HostAction::Stop => {
                action.check(world.sim.hosts(), host)?;
                change(world, |site| match (is_deployment, action) {
                    (true, HostAction::Kill) => {
                        site.stop_deployment(host);
                        site.remind(host, REVIVAL, Event::Revive);
                    }
                    (true, _) => site.stop_deployment(host),
                    (false, HostAction::Kill) => site.end_container(host, Exit::Killed),
                    (false, _) => _ = site.terminate_container(host),
                });
            }
            _ => {
                world.act(host, action)?;
                change(world, |site| site.expect_probe(host));
            }
        }
        (is_deployment, world.sim.hosts()[host].boots)
    };
    match action {
        HostAction::Start if !is_deployment => cue.until(|world| world.sim.process(host).is_some()).await,
        HostAction::Stop => {
            cue.until(|world| world.sim.process(host).is_none() || world.sim.hosts()[host].boots > boots).await
        }
        _ => {}
    }
    Ok(())
}

pub async fn perform(cue: &Cue<'_, ClickHouse>, verb: &Verb) -> Done<Vec<HostId>> {
    let picks = &cue.picks;
    match verb {
        Verb::Apply(edit) => return apply(&mut cue.world(), edit),
        Verb::DeletePod(nodes) => cue.on_each(&picks[*nodes], |host| delete_pod(cue, host)).await?,
        Verb::DeleteVolume(nodes) => cue.on_each(&picks[*nodes], |host| delete_volume(cue, host)).await?,
        Verb::DeleteInstallation => {
            cue.world().state.layout.clear();
            cue.world().state.redundant_shards.clear();
            change(&mut cue.world(), |site| site.delete_installation());
            cue.until(|world| world.state.model.operator.installation.is_none()).await;
        }
        Verb::Sql(nodes, statements) => {
            let run = async |host| {
                for statement in statements {
                    if let Err(error) = sql(cue, host, statement).await {
                        return refused(&cue.world(), host, &format!("says: {error}"));
                    }
                }
                Ok(())
            };
            cue.on_each(&picks[*nodes], run).await?;
        }
        Verb::LeftoverVolume { nodes, like, has_queued_insert } => {
            picks[*nodes]
                .iter()
                .try_for_each(|&host| leave_volume(&mut cue.world(), host, picks[*like][0], *has_queued_insert))?;
        }
        Verb::StaleConfig(nodes, lasts) => change(&mut cue.world(), |site| {
            for &host in &picks[*nodes] {
                site.slot(host).stale_until = site.now() + picks[*lasts];
                site.expect_sync(host);
            }
        }),
        Verb::Slow(nodes, what, by) => change(&mut cue.world(), |site| {
            for &host in &picks[*nodes] {
                match what {
                    Slowness::Load => site.slot(host).slow_load = picks[*by],
                    Slowness::Termination => site.slot(host).slow_termination = picks[*by],
                }
            }
        }),
    }
    Ok(Vec::new())
}

fn apply(world: &mut World, edit: &Edit) -> Done<Vec<HostId>> {
    if world.state.model.operator.installation.as_ref().is_some_and(|installation| installation.is_deleted) {
        return Err(Failure::Refused("the installation is being deleted".into()));
    }
    let applied = edit.applied(world.state.manifest.as_ref(), &world.system, &mut Vec::new());
    let (manifest, spec) = applied.map_err(|error| Failure::Refused(error.message().to_owned()))?;
    let state = &mut world.state;
    state.manifest = Some(manifest);
    state.apply(&mut world.sim, Arc::new(spec));
    state.added_hosts.extend(&state.new_hosts);
    change(world, |_| ());
    Ok(world.state.new_hosts.clone())
}

async fn delete_pod(cue: &Cue<'_, ClickHouse>, host: HostId) -> Done {
    if look(&cue.world()).is_deployment(host) {
        act(cue, host, &HostAction::Stop).await?;
        cue.sleep(REVIVAL).await;
        return act(cue, host, &HostAction::Start).await;
    }
    if look(&cue.world()).slot(host).pod.is_none() {
        return Err(Failure::Needless(format!("{} has no pod", cue.world().handle(host))));
    }
    change(&mut cue.world(), |site| site.delete_pod(host));
    cue.until(|world| look(world).slot(host).pod.as_ref().is_none_or(|pod| !pod.is_terminating)).await;
    Ok(())
}

async fn delete_volume(cue: &Cue<'_, ClickHouse>, host: HostId) -> Done {
    if host == cue.world().state.model.keeper.host {
        change(&mut cue.world(), |site| site.model.keeper.wipe());
        return delete_pod(cue, host).await;
    }
    if look(&cue.world()).slot(host).volume.is_none() {
        return Err(Failure::Needless(format!("{} has no volume", cue.world().handle(host))));
    }
    change(&mut cue.world(), |site| {
        site.delete_pod(host);
        site.delete_claim(host);
    });
    cue.until(|world| !look(world).slot(host).is_claim_deleted).await;
    Ok(())
}

pub async fn sql(cue: &Cue<'_, ClickHouse>, host: HostId, statement: &Statement) -> Outcome {
    let Some(cluster) = &statement.on_cluster else {
        return change(&mut cue.world(), |site| site.execute(host, &statement.command));
    };
    let task = change(&mut cue.world(), |site| site.execute_on_cluster(host, &statement.command, cluster))?;
    let result = cue.within(DDL_TIMEOUT, cue.wait_for(|world| world.state.model.keeper.result(task))).await;
    result.unwrap_or_else(|_| Err(Code::TimeoutExceeded.with("Distributed DDL task is not finished on all hosts")))
}

fn leave_volume(world: &mut World, host: HostId, like: HostId, has_queued_insert: bool) -> Done {
    if look(world).slot(host).exists() || look(world).is_deployment(host) {
        return refused(world, host, "exists already");
    }
    let Some(volume) = look(world).slot(like).volume.clone() else { return refused(world, like, "has no volume") };
    change(world, |site| site.leave_volume(host, volume, has_queued_insert));
    Ok(())
}
