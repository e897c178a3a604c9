//! Brings a booted cluster into the state in which it was found, by steps that an operator or a fault could take. So the
//! state follows from the model's rules, and one that does not is refused. The seed draws what no output shows.

use churnsim_engine::{Digest, Duration, DurationRange, HostId, Ip, NodeId};
use churnsim_scenario::{Done, HostAction};

use super::{Health, Host, Seat};
use crate::cluster::commands::{make_leader, refused, submit, write_patiently};
use crate::cluster::{Absence, Cluster, ClusterId, ClusterOps, Cue, Product, View, World};
use crate::config::{Config, Role};
use crate::operator::Operation;
use crate::serf::Status;

/// How long ago a member left.
const TOMBSTONE_AGE: DurationRange = DurationRange::new(Duration::mins(1), Duration::hours(12));
/// How long ago gossip noticed a failure. It is long enough for a dead member's name to be taken again.
const FAILURE_AGE: DurationRange = DurationRange::new(Duration::secs(35), Duration::secs(60));
const PATIENCE: Duration = Duration::mins(3);
/// A write does not unsettle a cluster, so its way to the last follower needs a wait of its own.
const REPLICATION_TIME: Duration = Duration::secs(5);
const MOST_ELECTIONS: u64 = 3;

fn host_of<P: Product>(world: &World<P>, found: &Host) -> HostId {
    world.sim.hosts().find(&found.handle).expect("each entry has a host")
}

pub fn comes_late<P: Product>(world: &World<P>, host: HostId) -> bool {
    let found = &world.system.clusters[world.state.fleet[host].cluster.0].found;
    found.iter().any(|it| it.comes_late() && it.handle == world.sim.hosts().handle(host))
}

/// Gives the hosts that boot their names, addresses, IDs and releases.
pub fn prepare<P: Product>(world: &mut World<P>, cluster: &Cluster<P>) {
    // Where two have had one address, the one that is up has it.
    let mut founders = Vec::from_iter(cluster.found.iter().filter(|found| !found.comes_late()));
    founders.sort_by_key(|found| found.is_up());
    for found in founders {
        identify(world, found);
        found.raft_address.into_iter().for_each(|ip| take_address(world, host_of(world, found), ip));
    }
}

fn identify<P: Product>(world: &mut World<P>, found: &Host) {
    let host = host_of(world, found);
    if let Some(name) = &found.name {
        world.sim.hosts_mut().rename(host, Some(name));
    }
    if let Some(id) = &found.id {
        world.sim.hosts_mut().set_id(host, Some(NodeId::parse(id).unwrap_or(NodeId(Digest::of(id).value()))));
    }
    match found.address.as_ref().map(|address| address.parse()) {
        Some(Ok(ip)) => take_address(world, host, ip),
        Some(Err(_)) => world.state.fleet.config_mut(host).node_mut().is_reached_by_name = true,
        None => {}
    }
    if let Some(version) = found.version {
        let rules = world.system.clusters[world.state.fleet[host].cluster.0].behaviour(version);
        world.state.fleet.upgrade(host, rules);
    }
}

/// A host that has it gives way.
fn take_address<P: Product>(world: &mut World<P>, host: HostId, ip: Ip) {
    if let Err(holder) = world.sim.change_ip(host, Some(ip)) {
        world.sim.change_ip(holder, None).expect("a fresh address is free");
        world.sim.change_ip(host, Some(ip)).expect("it has just been given up");
    }
}

struct History<'a, 'c, P: Product, D: ClusterOps<P>> {
    cue: &'a Cue<'c, P, D>,
    cluster: ClusterId,
    hosts: Vec<(HostId, &'a Host)>,
}

pub async fn reach<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, cluster: ClusterId, found: &[Host]) -> Done {
    if found.is_empty() {
        return Ok(());
    }
    let hosts = found.iter().map(|found| (host_of(cue.world().ledger(), found), found)).collect();
    let history = History { cue, cluster, hosts };
    history.serve().await?;
    history.part().await?;
    history.break_down().await?;
    history.start_latecomers().await?;
    let difference = history.difference(cue.world().view());
    difference.map_or(Ok(()), |what| refused(format!("the model cannot stay in this state, as {what}")))
}

impl<P: Product, D: ClusterOps<P>> History<'_, '_, P, D> {
    fn those(&self, is_meant: impl Fn(&Host) -> bool) -> Vec<HostId> {
        self.hosts.iter().filter(|(_, found)| is_meant(found)).map(|(host, _)| *host).collect()
    }

    /// The leader, or else a voter that stays up if any does.
    fn witness(&self) -> HostId {
        let rank = |found: &Host| (found.seat != Seat::Leader, found.health != Health::Alive);
        self.hosts.iter().filter(|(_, found)| found.votes()).min_by_key(|(_, found)| rank(found)).expect("one votes").0
    }

    async fn wait_until(&self, holds: impl Fn(View<P>) -> bool) {
        // What has not come about shows in the comparison at the end.
        drop(self.cue.within(PATIENCE, self.cue.until(|driver| holds(driver.view()))).await);
    }

    async fn act(&self, hosts: &[HostId], action: HostAction) -> Done {
        self.cue.on_each(hosts, |host| D::act(self.cue, host, &action)).await
    }

    /// Some terms and writes, under the leader that was found or else any.
    async fn serve(&self) -> Done {
        let voters = self.those(Host::votes);
        let elections = 1 + self.cue.rng().below(MOST_ELECTIONS);
        let drawn = Vec::from_iter((0..elections).map(|_| voters[self.cue.rng().index(voters.len())]));
        for leader in drawn.into_iter().chain(self.those(|found| found.seat == Seat::Leader)) {
            make_leader(self.cue, leader).await?;
            write_patiently(self.cue, leader).await?;
        }
        self.cue.sleep(REPLICATION_TIME).await;
        self.cue.settle().await;
        Ok(())
    }

    /// Those that are out of Raft went while there was a quorum.
    async fn part(&self) -> Done {
        let mut has_tombstone = false;
        for &(host, found) in self.hosts.iter().filter(|(_, found)| found.seat == Seat::None) {
            match (found.health, found.role) {
                (Health::Left, _) => D::leave(self.cue, host).await?,
                (Health::Failed | Health::Unknown, Role::Server) => {
                    let removal = {
                        let driver = self.cue.world();
                        Operation::RemovePeer(driver.view().server_id(host), driver.hosts()[host].identity.ip)
                    };
                    submit(self.cue, self.witness(), removal).await?;
                    self.act(&[host], HostAction::Kill).await?;
                }
                _ => continue,
            }
            has_tombstone = true;
            self.cue.settle().await;
        }
        if has_tombstone {
            self.cue.sleep_within(TOMBSTONE_AGE).await;
        }
        for leader in self.those(|found| found.seat == Seat::Leader) {
            make_leader(self.cue, leader).await?;
        }
        Ok(())
    }

    /// All that fails does so at once.
    async fn break_down(&self) -> Done {
        let restarted =
            self.those(|it| it.votes() && it.is_up() && (it.health == Health::Sealed || it.raft_address.is_some()));
        let down = self.those(|found| !found.is_up() && !found.comes_late());
        let running = |hosts: &[HostId]| {
            Vec::from_iter(hosts.iter().copied().filter(|&it| self.cue.world().view().is_running(it)))
        };
        let failing = running(&[&down[..], &restarted].concat());
        self.act(&failing, HostAction::Kill).await?;
        self.act(&self.those(|it| !it.is_up() && !it.comes_late() && !it.can_return), HostAction::Destroy).await?;
        for (_, found) in self.hosts.iter().filter(|(host, _)| restarted.contains(host)) {
            identify(self.cue.world().ledger_mut(), found);
        }
        self.act(&restarted, HostAction::Start).await?;
        if failing.is_empty() {
            return Ok(());
        }
        let witness = self.witness();
        self.wait_until(|view| down.iter().all(|&host| !view.status_of(witness, host).is_some_and(Status::is_present)))
            .await;
        self.cue.sleep_within(FAILURE_AGE).await;
        for &(host, found) in
            self.hosts.iter().filter(|(_, it)| it.votes() && matches!(it.health, Health::Left | Health::Unknown))
        {
            let name = self.cue.world().hosts()[host].started_as.name;
            let is_name_taken = self.hosts.iter().any(|(_, other)| other.is_up() && other.name == found.name);
            if !is_name_taken && self.cue.world().view().listing(witness, name).is_some() {
                submit(self.cue, witness, Operation::ForceLeave { name, prune: found.health == Health::Unknown })
                    .await?;
            }
        }
        Ok(())
    }

    async fn start_latecomers(&self) -> Done {
        let late = self.those(Host::comes_late);
        for (_, found) in self.hosts.iter().filter(|(_, found)| found.comes_late()) {
            identify(self.cue.world().ledger_mut(), found);
        }
        self.act(&late, HostAction::Start).await?;
        if self.those(|found| found.seat == Seat::Leader).is_empty() {
            self.cue.sleep_within(FAILURE_AGE).await;
        }
        let nonvoters = self.those(|found| found.seat == Seat::Nonvoter);
        let is_peer = |view: View<P>, host| view.leader_of(host).is_none_or(|it| view.entry_of(it, host).is_some());
        self.wait_until(|view| nonvoters.iter().all(|&host| is_peer(view, host))).await;
        self.act(&self.those(|found| found.comes_late() && !found.is_up()), HostAction::Destroy).await
    }

    /// The first way in which the cluster differs from what was found.
    fn difference(&self, view: View<P>) -> Option<String> {
        let leader = view.leader(self.cluster).map(|leader| leader.host);
        match (leader, self.those(|found| found.seat == Seat::Leader).pop()) {
            (Some(leader), None) => {
                let leader = view.handle(leader);
                return Some(format!(
                    "it elects {leader}. A server that is down may still be listed as alive, or the real cause is not in the state"
                ));
            }
            (None, Some(_)) => return Some(format!("it has no leader: {}", view.why_leaderless(self.cluster))),
            _ => {}
        }
        let configuration = view.past.committed(self.cluster)?;
        self.hosts.iter().find_map(|&(host, found)| {
            let has_vote = found.role == Role::Server && configuration.has_vote(view.server_id(host));
            let what = match () {
                () if found.votes() && !has_vote => "loses its vote",
                () if found.seat == Seat::None && !found.is_up() && has_vote => "keeps its vote",
                () if found.health == Health::Sealed && view.absence(host).is_none() => "is not sealed",
                () if found.health == Health::Alive && found.votes() && view.absence(host) == Some(Absence::Sealed) => {
                    "is sealed"
                }
                () => return None,
            };
            Some(format!("{} {what}", found.handle))
        })
    }
}
