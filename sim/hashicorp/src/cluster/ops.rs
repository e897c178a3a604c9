//! What the scripts need of a driver, and how the model gives it. Real agents get the same scripts.

use churnsim_engine::{Context, Duration, DurationRange, HostId, Power};
use churnsim_scenario::{Done, Driver, HostAction};

use super::commands::refused;
use super::{Clusters, Cue, Product, View, World, past};
use crate::autopilot;
use crate::operator::{Answer, Operation};
use crate::raft::Configuration;

/// From the launch of the binary until it listens.
const START_UP: DurationRange = DurationRange::new(Duration::millis(50), Duration::millis(100));

#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait ClusterOps<P: Product>: Driver<Clusters<P>> {
    /// The hosts, their configs, and what is known of their agents.
    fn ledger(&self) -> &World<P>;

    fn ledger_mut(&mut self) -> &mut World<P>;

    fn view(&self) -> View<'_, P> {
        View::of(self.ledger())
    }

    fn copy_disk(&mut self, from: HostId, to: HostId);

    /// Writes a `peers.json` on a stopped server.
    fn write_peers(&mut self, host: HostId, configuration: &Configuration);

    /// Whether a voter can be made to lead.
    fn can_transfer(&self) -> bool;

    /// Starts a process of the boot.
    async fn launch(cue: &Cue<'_, P, Self>, host: HostId) -> Done;

    /// Starts the clients of a cluster whose servers have a leader.
    async fn launch_clients(cue: &Cue<'_, P, Self>, servers: &[HostId], clients: &[HostId]) -> Done;

    /// Gives an agent a command, and waits for its answer.
    async fn ask(cue: &Cue<'_, P, Self>, host: HostId, operation: &Operation<P::Operation>) -> Done<Answer>;

    /// Tells a running agent to leave, which ends in its exit.
    async fn leave(cue: &Cue<'_, P, Self>, host: HostId) -> Done;

    /// One try at making the voter `heir` lead.
    async fn transfer(cue: &Cue<'_, P, Self>, leader: HostId, heir: HostId);

    /// Autopilot's stored settings, as seen through that agent.
    async fn autopilot_config(cue: &Cue<'_, P, Self>, via: HostId) -> Done<Option<autopilot::Config>>;
}

impl<P: Product> ClusterOps<P> for World<P> {
    fn ledger(&self) -> &Self {
        self
    }

    fn ledger_mut(&mut self) -> &mut Self {
        self
    }

    fn copy_disk(&mut self, from: HostId, to: HostId) {
        *self.sim.disk_mut(to) = self.sim.disk(from);
    }

    fn write_peers(&mut self, host: HostId, configuration: &Configuration) {
        P::raft_directory(self.sim.disk_mut(host)).recovery = Some(configuration.clone());
    }

    fn can_transfer(&self) -> bool {
        true
    }

    async fn launch(cue: &Cue<'_, P>, host: HostId) -> Done {
        if !cue.world().has_platform() {
            return cue.world().act(host, &HostAction::Start);
        }
        cue.until(|world| world.sim.running(host).is_some()).await;
        Ok(())
    }

    async fn launch_clients(cue: &Cue<'_, P>, servers: &[HostId], clients: &[HostId]) -> Done {
        P::launch_clients(cue, servers, clients).await
    }

    async fn ask(cue: &Cue<'_, P>, host: HostId, operation: &Operation<P::Operation>) -> Done<Answer> {
        cue.world().state.last_ticket.0 += 1;
        let ticket = cue.world().state.last_ticket;
        let boot = cue.world().hosts()[host].boots;
        cue.world().invoke(host, |agent, cx| agent.operate(cx, ticket, operation))?;
        let exited = |world: &Self| refused(format!("{} exited before it answered", world.handle(host)));
        cue.wait_for(|world| match world.state.answers.remove(&ticket) {
            Some(answer) => Some(Ok(answer)),
            None => world.hosts()[host].has_exited(boot).then(|| exited(world)),
        })
        .await
    }

    async fn leave(cue: &Cue<'_, P>, host: HostId) -> Done {
        until_exit(cue, host, P::leave).await
    }

    async fn transfer(cue: &Cue<'_, P>, leader: HostId, heir: HostId) {
        let transfer = Operation::Transfer(cue.world().view().server_id(heir));
        if !matches!(Self::ask(cue, leader, &transfer).await, Ok(Ok(_))) {
            cue.sleep(Duration::secs(1)).await;
        }
    }

    async fn autopilot_config(cue: &Cue<'_, P>, via: HostId) -> Done<Option<autopilot::Config>> {
        Ok(cue.world().view().leader_of(via).and_then(|leader| P::config(leader.raft.model?.state())))
    }
}

/// A common verb, on one host of the model.
pub async fn act<P: Product>(cue: &Cue<'_, P>, host: HostId, action: &HostAction) -> Done {
    action.check(cue.world().hosts(), host)?;
    match action {
        HostAction::Start => {
            cue.sleep_within(START_UP).await;
            let world = &mut *cue.world();
            action.check(world.hosts(), host)?;
            let now = world.now();
            match P::start_error(&world.state.fleet[host], world.sim.disk_mut(host), now) {
                Some(error) => refused(format!("{} does not start: {error}", world.handle(host))),
                None => world.act(host, action),
            }
        }
        HostAction::Stop => {
            // A paused process gets the signal when it resumes.
            cue.until(|world| world.hosts()[host].power != Power::Paused).await;
            until_exit(cue, host, P::sigterm).await
        }
        HostAction::Wipe | HostAction::Destroy => {
            let world = &mut *cue.world();
            world.act(host, action)?;
            *world.sim.disk_mut(host) = Default::default();
            if world.state.fleet.is_server(host) {
                past::note_lost_disk(world, host);
            }
            Ok(())
        }
        _ => cue.world().act(host, action),
    }
}

async fn until_exit<P: Product>(cue: &Cue<'_, P>, host: HostId, command: fn(&mut P, &mut Context<P>)) -> Done {
    let boot = cue.world().hosts()[host].boots;
    cue.world().invoke(host, command)?;
    cue.until(|world| world.hosts()[host].has_exited(boot)).await;
    Ok(())
}
