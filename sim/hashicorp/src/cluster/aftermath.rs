//! The follow-up checks after the user's steps: each voter leads in turn, and takes a write through every agent.

use churnsim_engine::{Duration, HostId};
use churnsim_scenario::Failure;

use super::breach::Breach;
use super::commands::{make_leader, write_patiently};
use super::{ClusterId, ClusterOps, Cue, Product, Reason};

/// How long each check may take.
pub const PATIENCE: Duration = Duration::mins(2);

pub async fn follow_up<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>) {
    let clusters = cue.world().view().fleet.clusters();
    for cluster in clusters {
        let Ok(voters) = cue.within(PATIENCE, cue.wait_for(|driver| heirs(driver, cluster))).await else {
            let cause = cue.world().view().why_leaderless(cluster);
            cue.report_follow_up(None, &Reason::of(Breach::NoLeader).caused_by(Some(cause)));
            continue;
        };
        for voter in voters {
            lead_and_write(cue, cluster, voter).await;
        }
        P::follow_up(cue, cluster).await;
    }
}

/// The running voters that can be made to lead, once there is a leader.
fn heirs<P: Product>(driver: &impl ClusterOps<P>, cluster: ClusterId) -> Option<Vec<HostId>> {
    let view = driver.view();
    let leader = view.leader(cluster)?;
    let voters = view.servers(cluster).map(|server| server.host).filter(|&host| view.is_voter(leader, host));
    Some(voters.filter(|&host| host == leader.host || driver.can_transfer()).collect())
}

async fn lead_and_write<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, cluster: ClusterId, voter: HostId) {
    let handle = &cue.world().hosts().handle(voter).to_owned();
    cue.remark(|| format!("aftermath: {handle} leads, and takes a write through every agent"));
    cue.world().ledger_mut().state.past.heir = Some(voter);
    let led = cue.within(PATIENCE, make_leader(cue, voter)).await.flatten();
    cue.world().ledger_mut().state.past.heir = None;
    if let Err(failure) = led {
        return cue.report_follow_up(
            Some(voter),
            &Reason::of(Breach::CannotLead { server: handle, why: failure.to_string() }),
        );
    }
    let agents: Vec<HostId> = cue.world().view().running_in(cluster).collect();
    let write = async |host| {
        let why = match cue.within(PATIENCE, write_patiently(cue, host)).await.flatten() {
            Ok(()) => return Ok(()),
            Err(Failure::Refused(why)) => why,
            Err(late) => late.to_string(),
        };
        cue.report_follow_up(Some(host), &Reason::of(Breach::WriteFails { leader: handle, why }));
        Ok(())
    };
    cue.on_each(&agents, &write).await.expect("a failed write is recorded, not returned");
}
