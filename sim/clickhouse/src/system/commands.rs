//! What the verbs do.

use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key, Time, fact};
use churnsim_kubernetes::api::Spec;
use churnsim_kubernetes::cluster::{Cluster, Lag, PodId, Propagation, Refusal, Runtime, WorkloadId};
use churnsim_kubernetes::platform::{Run, kubectl};
use churnsim_kubernetes::{PodVerb, Tenant};
use churnsim_scenario::{Change, Cue, Done, Failure, HostAction};

use super::edit::Edit;
use super::state::{change, has_stateful_set, look, pod};
use super::verbs::{Slowness, Verb};
use super::{ClickHouse, World, statements};
use crate::config::{COMMON_MAP, Pods};
use crate::facts;
use crate::program::Event;
use crate::server::Instance;

/// Until Kubernetes has the operator or Keeper back.
const REVIVAL: Duration = Duration::secs(2);

fn refused<T>(world: &World, host: HostId, why: &str) -> Done<T> {
    Err(Failure::Refused(format!("{} {why}", world.handle(host))))
}

/// A signal goes to the container's process, and the kubelet restarts that.
pub async fn act(cue: &Cue<'_, ClickHouse>, host: HostId, action: &HostAction) -> Done {
    if cue.world().state.is_deployment(host) {
        return act_on_deployment(&mut cue.world(), host, action);
    }
    if !matches!(action, HostAction::Start) {
        action.check(cue.world().sim.hosts(), host)?;
    }
    let boots = cue.world().sim.hosts()[host].boots;
    match action {
        HostAction::Start if cue.world().state.hosts().all(|listed| listed != host) => {
            return refused(&cue.world(), host, "is not in the manifest");
        }
        HostAction::Start => cue.until(|world| world.sim.process(host).is_some()).await,
        HostAction::Kill => ClickHouse::kill(&mut cue.world(), host),
        HostAction::Stop => {
            change(&mut cue.world(), |fleet, sim| fleet.instance(sim, host).iter_mut().for_each(Instance::shut_down));
            cue.until(|world| world.sim.hosts()[host].has_exited(boots)).await;
        }
        _ => cue.world().act(host, action)?,
    }
    Ok(())
}

/// A `stop` of the operator or of Keeper lasts: it scales them to zero.
fn act_on_deployment(world: &mut World, host: HostId, action: &HostAction) -> Done {
    match action {
        HostAction::Start if world.sim.process(host).is_some() => {}
        HostAction::Start => {
            world.sim.change_ip(host, None).expect("a fresh address is free");
            world.state.start_deployment(&mut world.sim, host);
        }
        HostAction::Kill | HostAction::Stop => {
            action.check(world.sim.hosts(), host)?;
            world.state.stop_deployment(&mut world.sim, host);
            if matches!(action, HostAction::Kill) {
                world.sim.remind(host, REVIVAL, Event::Revive);
            }
        }
        _ => world.act(host, action)?,
    }
    world.note(Change::Major);
    Ok(())
}

/// Gives the operator or Keeper a new pod.
async fn replace_deployment(cue: &Cue<'_, ClickHouse>, host: HostId) -> Done {
    act(cue, host, &HostAction::Stop).await?;
    cue.sleep(REVIVAL).await;
    act(cue, host, &HostAction::Start).await
}

pub async fn act_without_pod(cue: &Cue<'_, ClickHouse>, host: HostId, verb: &PodVerb) -> Done {
    let is_keeper = host == cue.world().state.fleet.keeper.host;
    match verb {
        PodVerb::DeleteVolume(_) if is_keeper => change(&mut cue.world(), |fleet, _| fleet.keeper.wipe()),
        PodVerb::Delete | PodVerb::ForceDelete | PodVerb::Evict if cue.world().state.is_deployment(host) => {}
        PodVerb::DeleteClaim(_) if is_keeper => {
            return refused(&cue.world(), host, "loses its claims only with its pods");
        }
        _ => return Err(Failure::Needless(format!("{} has no pod or volume", cue.world().handle(host)))),
    }
    replace_deployment(cue, host).await
}

pub async fn perform(cue: &Cue<'_, ClickHouse>, verb: &Verb) -> Done<Vec<HostId>> {
    let picks = &cue.picks;
    match verb {
        Verb::Apply(edit) => return apply(&mut cue.world(), edit),
        Verb::DeleteSet(nodes) => {
            on_sets(cue, &picks[*nodes], |cluster, runtime, set| {
                cluster.delete_workload(runtime, set, Propagation::Background)
            })?;
        }
        Verb::RolloutRestart(nodes) => on_sets(cue, &picks[*nodes], Cluster::rollout_restart)?,
        Verb::DeleteInstallation => {
            {
                let world = &mut *cue.world();
                world.state.delete_installation(&mut world.sim);
                world.note(Change::Major);
            }
            cue.until(|world| world.state.installation.is_none()).await;
        }
        Verb::Upgrade(policy) => {
            cue.world().state.policy = Arc::clone(policy);
            let operator = cue.world().state.operator_host;
            // One that has been scaled to zero stays so.
            if cue.world().sim.process(operator).is_some() {
                replace_deployment(cue, operator).await?;
            }
        }
        Verb::Sql(nodes, statements) => {
            let run = async |host| {
                for statement in statements {
                    if let Err(error) = statements::run(cue, host, statement).await {
                        return refused(&cue.world(), host, &format!("says: {error}"));
                    }
                }
                Ok(())
            };
            cue.on_each(&picks[*nodes], run).await?;
        }
        Verb::LeftoverVolume { nodes, like, has_queued_insert } => {
            let leave = |&host| leave_volume(&mut cue.world(), host, picks[*like][0], *has_queued_insert);
            picks[*nodes].iter().try_for_each(leave)?;
        }
        Verb::StaleConfig { nodes, lasts, behind } => {
            let behind = behind.map(|behind| picks[behind]);
            picks[*nodes].iter().try_for_each(|&host| freeze_cache(&mut cue.world(), host, picks[*lasts], behind))?;
        }
        Verb::Slow(nodes, what, by) => change(&mut cue.world(), |fleet, _| {
            for &host in &picks[*nodes] {
                match what {
                    Slowness::Load => fleet[host].slow_load = picks[*by],
                    Slowness::Termination => fleet[host].slow_termination = picks[*by],
                }
            }
        }),
    }
    Ok(Vec::new())
}

fn on_sets(
    cue: &Cue<'_, ClickHouse>,
    hosts: &[HostId],
    command: impl Fn(&mut Cluster<Pods>, &mut dyn Runtime<Pods>, WorkloadId) -> Result<(), Refusal>,
) -> Done {
    hosts.iter().try_for_each(|&host| {
        let handle = cue.world().handle(host).to_owned();
        kubectl(cue, &format!("the StatefulSet of {handle}"), |cluster, runtime| {
            command(cluster, runtime, cluster.find(&handle).ok_or(Refusal::NotFound)?)
        })
    })
}

fn apply(world: &mut World, edit: &Edit) -> Done<Vec<HostId>> {
    let World { state, sim, system, .. } = world;
    if state.installation.as_ref().is_some_and(|installation| installation.is_deleted) {
        return Err(Failure::Refused("the installation is being deleted".into()));
    }
    let applied =
        edit.applied_to(&state.applied, system).map_err(|error| Failure::Refused(error.message().to_owned()))?;
    state.apply(sim, applied);
    state.added_hosts.extend(&state.new_hosts);
    world.note(Change::Major);
    Ok(world.state.new_hosts.clone())
}

fn freeze_cache(world: &mut World, host: HostId, lasts: Duration, behind: Option<Duration>) -> Done {
    if behind.is_some() && pod(world, host).is_some() {
        return refused(world, host, "has a pod, so its node's cache has the present version, and cannot be `behind`");
    }
    let now = world.sim.now();
    let as_of = Time::ZERO + (now - Time::ZERO).saturating_sub(behind.unwrap_or_default());
    let handle = world.handle(host).to_owned();
    let lag = Lag { map: COMMON_MAP.into(), as_of, until: now + lasts };
    Run::command(world, |cluster, _| cluster.set_lag(now, &handle, lag));
    let end = world.state.stale_until.entry(host).or_default();
    *end = (*end).max(now + lasts);
    fact!(world.sim.log_of(host), {
        Fact::detail("has a node whose cache lags").writes([Key::kept(host, facts::CACHE)]).reads([Key::last_step()])
    });
    Ok(())
}

/// The claims are those of the other host, and are labelled as retained.
fn leave_volume(world: &mut World, host: HostId, like: HostId, has_queued_insert: bool) -> Done {
    if has_stateful_set(world, host) || pod(world, host).is_some() || world.state.is_deployment(host) {
        return refused(world, host, "exists already");
    }
    let spec = Arc::clone(&world.state.applied.spec);
    let model =
        spec.hosts().find(|spec| *spec.handle == *world.handle(like)).filter(|_| look(world).volume(like).is_some());
    let Some(model) = model else { return refused(world, like, "has no volume") };
    let set = Spec { name: world.handle(host).into(), ..model.stateful_set(1) };
    Run::command(world, |cluster, runtime| {
        let pod = PodId { workload: cluster.reserve(runtime, &set), index: 0 };
        model.pod.claims.iter().for_each(|claim| cluster.ensure_claim(runtime, pod, &claim.name).is_retained = true);
    });
    change(world, |fleet, _| fleet.leave_volume(host, like, has_queued_insert));
    Ok(())
}
