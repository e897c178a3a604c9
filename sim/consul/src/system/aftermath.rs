//! The follow-up checks after the user's steps.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::{Cue, Failure, HostAction};

use super::Consul;
use super::attendant::{Attendant, join_by_hand_if_needed, write_patiently};
use super::diagnosis::as_cause;
use super::setup::ClusterId;

const PATIENCE: Duration = Duration::mins(2);

pub async fn follow_up<D: Attendant>(cue: &Cue<'_, Consul, D>) {
    let clusters = cue.world().books().state.fleet.clusters();
    for cluster in clusters {
        let Ok(voters) = cue.within(PATIENCE, cue.wait_for(|driver| driver.heirs(cluster))).await else {
            let cause = as_cause(cue.world().why_leaderless(cluster));
            cue.fail_follow_up(None, format!("there is no leader to take a write{cause}"));
            continue;
        };
        for voter in voters {
            lead_and_write(cue, cluster, voter).await;
        }
        welcome_client(cue, cluster).await;
    }
}

async fn lead_and_write<D: Attendant>(cue: &Cue<'_, Consul, D>, cluster: ClusterId, voter: HostId) {
    let handle = cue.world().hosts().handle(voter).to_owned();
    cue.remark(|| format!("aftermath: {handle} leads, and takes a write through every agent"));
    *cue.world().heir() = Some(voter);
    let led = cue.within(PATIENCE, D::make_leader(cue, voter)).await.flatten();
    *cue.world().heir() = None;
    if let Err(failure) = led {
        return cue.fail_follow_up(Some(voter), format!("{handle} could not be made the leader: {failure}"));
    }
    let agents = cue.world().agents_in(cluster);
    let write = async |host| {
        let why = match cue.within(PATIENCE, write_patiently(cue, host)).await.flatten() {
            Ok(()) => return Ok(()),
            Err(Failure::Refused(why)) => why,
            Err(late) => late.to_string(),
        };
        cue.fail_follow_up(Some(host), format!("while {handle} leads, a write fails: {why}"));
        Ok(())
    };
    cue.on_each(&agents, &write).await.expect("a failed write is recorded, not returned");
}

async fn welcome_client<D: Attendant>(cue: &Cue<'_, Consul, D>, cluster: ClusterId) {
    let client = D::provision_client(cue, cluster).await;
    let leader = cue.world().leader_of(cluster);
    if let Some(leader) = leader {
        let mut driver = cue.world();
        let world = driver.books();
        world.sim.process(leader).into_iter().for_each(|leader| world.state.fleet.admit_like(client, leader));
    }
    cue.remark(|| format!("aftermath: a fresh client, {}, joins", cue.world().hosts().handle(client)));
    let joined = cue.within(PATIENCE, async {
        D::act(cue, client, &HostAction::Start).await?;
        let leader = cue.wait_for(|driver| driver.leader_of(cluster)).await;
        join_by_hand_if_needed(cue, client, leader).await?;
        cue.until(|driver| driver.is_in_catalog(cluster, client)).await;
        Ok(())
    });
    if let Err(failure) = joined.await.flatten() {
        let detail = format!("a fresh client did not get its services into the catalog: {failure}");
        cue.fail_follow_up(Some(client), detail);
    }
}
