//! What the verbs do: each is the script of an operator at a shell.

use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key, Name, fact};
use churnsim_scenario::{Done, Failure, HostAction, Nodes, RunError, limits};

use super::verbs::{Addition, KeyValue, Target};
use super::{ClusterId, ClusterOps, Cue, Product, Verb, View};
use crate::config::{Config, Layer, Role};
use crate::operator::{Operation, Output, Refusal};
use crate::raft::{Configuration, Server, ServerId, Snapshot};
use crate::store::{Write, Writes};

const DEFAULT_KEY: &str = "churnsim";
/// A request crosses up to two pooled connections, and each can be dead once.
const RECONNECTIONS: u32 = 2;
/// What the command takes to start, and to send a small snapshot.
const UPLOAD_TIME: Duration = Duration::millis(100);
/// How long a command may take to print its answer and exit, in which followers hear of its change.
const COMMAND_EXIT: Duration = Duration::millis(50);
const WRITE_PATIENCE: Duration = Duration::secs(20);

pub fn refused<T>(why: impl ToString) -> Done<T> {
    Err(Failure::Refused(why.to_string()))
}

pub(super) async fn perform<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, verb: &Verb<P>) -> Done<Vec<HostId>> {
    let picks = &cue.picks;
    match verb {
        Verb::Add(addition) => return add(cue, addition).await,
        Verb::SetConfig(nodes, layer) => {
            let mut driver = cue.world();
            let ledger = driver.ledger_mut();
            picks[*nodes].iter().for_each(|&host| ledger.state.fleet.reconfigure(&mut ledger.sim, host, layer));
        }
        Verb::Upgrade(nodes, version) => {
            let mut driver = cue.world();
            let ledger = driver.ledger_mut();
            for &host in &picks[*nodes] {
                let rules = ledger.system.clusters[ledger.state.fleet[host].cluster.0].behaviour(*version);
                ledger.state.fleet.upgrade(host, rules);
            }
        }
        Verb::Leave(nodes) => {
            let leave = async |host| {
                HostAction::Stop.check(cue.world().hosts(), host)?;
                D::leave(cue, host).await
            };
            cue.on_each(&picks[*nodes], &leave).await?;
        }
        Verb::Join { nodes, to } => cue.on_each(&picks[*nodes], |host| join(cue, host, &picks[*to])).await?,
        Verb::ForceLeave { who, via, prune } => {
            on_members(cue, who, *via, |_, _, member| Ok(Operation::ForceLeave { name: member.name, prune: *prune }))
                .await?;
        }
        Verb::MakeLeader(nodes) => cue.on_each(&picks[*nodes], |host| make_leader(cue, host)).await?,
        Verb::Put(nodes, pair) => cue.on_each(&picks[*nodes], |host| put(cue, host, pair)).await?,
        Verb::Get(nodes, pair) => cue.on_each(&picks[*nodes], |host| get(cue, host, pair)).await?,
        Verb::RemovePeer { who, via } => {
            on_members(cue, who, *via, peer_removal).await?;
            drop(cue.within(COMMAND_EXIT, cue.until(|driver| !driver.view().is_spreading_a_change())).await);
        }
        Verb::RecoverPeers(nodes) => recover_peers(&mut *cue.world(), &picks[*nodes])?,
        Verb::SetAutopilot { settings, via } => set_autopilot(cue, settings, *via).await?,
        Verb::Keyring { change, via } => drop(submit(cue, any_via(cue, *via)?, Operation::Keyring(*change)).await?),
        Verb::SaveSnapshot(nodes) => save_snapshot(cue, picks[*nodes][0]).await?,
        Verb::RestoreSnapshot(nodes) => {
            let saved = cue.world().ledger().state.archive.clone();
            let Some(archive) = saved else { return refused("no snapshot has been saved") };
            cue.sleep(UPLOAD_TIME).await;
            submit(cue, picks[*nodes][0], Operation::RestoreSnapshot(archive)).await?;
        }
        Verb::Own(verb) => P::perform(cue, verb).await?,
    }
    Ok(Vec::new())
}

/// A command that must succeed.
pub async fn submit<P: Product, D: ClusterOps<P>>(
    cue: &Cue<'_, P, D>,
    host: HostId,
    operation: Operation<P::Operation>,
) -> Done<Output> {
    let mut reconnections = 0;
    loop {
        match D::ask(cue, host, &operation).await? {
            Ok(value) => return Ok(value),
            Err(Refusal { is_broken_connection: true, .. }) if reconnections < RECONNECTIONS => reconnections += 1,
            Err(Refusal { status: Some(status), text, .. }) => {
                return refused(format!("{} answers {status} ({text})", cue.world().hosts().handle(host)));
            }
            Err(Refusal { text, .. }) => return refused(text),
        }
    }
}

async fn put<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId, pair: &KeyValue) -> Done {
    let key = pair.key.clone().unwrap_or(DEFAULT_KEY.into());
    let value = pair.value.clone().unwrap_or("1".into());
    let id = cue.world().ledger_mut().state.past.next_write();
    submit(cue, host, Operation::Put(Write { key: Arc::clone(&key), value, id })).await?;
    let cluster = cue.world().view().cluster(host);
    cue.world().ledger_mut().state.past.acknowledge(cluster, id, &key);
    Ok(())
}

/// A write, repeated for a while as an application would.
pub(super) async fn write_patiently<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId) -> Done {
    let give_up = cue.now() + WRITE_PATIENCE;
    let mut pause = Duration::millis(100);
    loop {
        match put(cue, host, &KeyValue::default()).await {
            Err(_) if cue.now() + pause < give_up => cue.sleep(pause).await,
            result => return result,
        }
        pause = (pause * 2).min(Duration::secs(2));
    }
}

async fn get<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId, pair: &KeyValue) -> Done {
    let key = pair.key.clone().unwrap_or(DEFAULT_KEY.into());
    match submit(cue, host, Operation::Get(Arc::clone(&key))).await?.text() {
        None if pair.key.is_some() || pair.value.is_some() => refused(format!("No key exists at: {key}")),
        found if pair.value.is_some() && found != pair.value => refused(format!("{key} has another value")),
        _ => Ok(()),
    }
}

async fn join<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId, to: &[HostId]) -> Done {
    let addresses = to.iter().map(|&target| cue.world().hosts()[target].identity.ip).collect();
    submit(cue, host, Operation::Join(addresses)).await.map(drop)
}

pub async fn join_by_hand_if_needed<P: Product, D: ClusterOps<P>>(
    cue: &Cue<'_, P, D>,
    host: HostId,
    contact: HostId,
) -> Done {
    let has_join_list = !cue.world().view().fleet[host].config.node().retry_join.is_empty();
    if has_join_list || host == contact { Ok(()) } else { join(cue, host, &[contact]).await }
}

/// Waits for a leader, has it transfer, and tries again if somebody else wins.
pub(super) async fn make_leader<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId) -> Done {
    let find_leader = |driver: &mut D| {
        let view = driver.view();
        let Some(heir) = view.raft(host) else {
            return Some(refused(format!("{} is not a running server", view.handle(host))));
        };
        let leader = view.leading(host).or_else(|| view.leader_of(host))?;
        Some(match leader.raft.configuration.has_vote(heir.id) {
            true => Ok(leader.host),
            false => refused(format!("{} is not a voter", view.handle(host))),
        })
    };
    loop {
        match cue.wait_for(find_leader).await? {
            leader if leader == host => return Ok(()),
            leader => D::transfer(cue, leader, host).await,
        }
    }
}

/// The agent that was named, or else the first running server.
fn any_via<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, via: Option<Nodes>) -> Done<HostId> {
    let first = || cue.world().view().all_servers().map(|server| server.host).next();
    via.map(|via| cue.picks[via][0]).or_else(first).map_or_else(|| refused("no server is running"), Ok)
}

async fn save_snapshot<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, host: HostId) -> Done {
    let Output::Archive(archive) = submit(cue, host, Operation::SaveSnapshot).await? else {
        return refused("the answer holds no snapshot");
    };
    let mut driver = cue.world();
    let state = &mut driver.ledger_mut().state;
    if state.polled.is_none() {
        state.past.backup = archive.open::<Snapshot<P::StateMachine>>().state.writes().collect();
    }
    state.archive = Some(archive);
    Ok(())
}

async fn set_autopilot<P: Product, D: ClusterOps<P>>(
    cue: &Cue<'_, P, D>,
    settings: &Layer<P::Config>,
    via: Option<Nodes>,
) -> Done {
    let via = any_via(cue, via)?;
    let Some(present) = D::autopilot_config(cue, via).await? else { return refused("no leader runs autopilot") };
    submit(cue, via, Operation::SetAutopilot(settings.apply_to_autopilot(present))).await.map(drop)
}

/// Adds one stopped host.
pub async fn provision<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, cluster: ClusterId, role: Role) -> HostId {
    if cue.world().hosts().count() >= 2 * limits::HOSTS || cue.world().ledger().existing_hosts().len() > limits::HOSTS {
        return cue.abort(RunError::Limit(format!("the run passed the limit of {} hosts", limits::HOSTS))).await;
    }
    let mut driver = cue.world();
    let ledger = driver.ledger_mut();
    let host = ledger.state.fleet.add(&ledger.system, &mut ledger.sim, cluster, role);
    fact!(ledger.sim.log_of(host), Fact::detail("is added").writes([Key::steps_on(host)]).reads([Key::last_step()]));
    host
}

async fn add<P: Product, D: ClusterOps<P>>(cue: &Cue<'_, P, D>, addition: &Addition<P>) -> Done<Vec<HostId>> {
    let original = addition.clone_of.map(|original| cue.picks[original][0]);
    let newcomers = cue.world().view().fleet.newcomers(addition, original);
    let mut hosts = Vec::new();
    for (cluster, role) in newcomers {
        let host = provision(cue, cluster, role).await;
        let mut driver = cue.world();
        original.into_iter().for_each(|original| driver.copy_disk(original, host));
        let ledger = driver.ledger_mut();
        ledger.state.fleet.equip(&mut ledger.sim, host, original, &addition.config);
        hosts.push(host);
    }
    cue.on_each(&hosts, |host| D::act(cue, host, &HostAction::Start)).await?;
    Ok(hosts)
}

/// A name that a target stands for, with its host if it was named by one.
#[derive(Clone, Copy)]
pub struct Member {
    pub name: Name,
    pub host: Option<HostId>,
}

/// Gives one command about each member of a target. `operation` also gets the agent that takes the command.
pub async fn on_members<P: Product, D: ClusterOps<P>>(
    cue: &Cue<'_, P, D>,
    who: &Target,
    via: Option<Nodes>,
    operation: impl Fn(View<P>, HostId, Member) -> Done<Operation<P::Operation>>,
) -> Done {
    let of_host = |&host: &HostId| Member { name: cue.world().hosts()[host].started_as.name, host: Some(host) };
    let members = match who {
        Target::Name(text) => vec![Member { name: cue.world().ledger_mut().sim.hosts_mut().intern(text), host: None }],
        Target::Nodes(nodes) => cue.picks[*nodes].iter().map(of_host).collect(),
    };
    for member in members {
        let chosen = via.map(|via| cue.picks[via][0]).or_else(|| choose_via(cue.world().view(), member));
        let Some(via) = chosen else { return refused("no server is running") };
        let operation = operation(cue.world().view(), via, member)?;
        submit(cue, via, operation).await?;
    }
    Ok(())
}

/// A running server: if possible one that knows the member and is not the member.
fn choose_via<P: Product>(view: View<P>, Member { name, host }: Member) -> Option<HostId> {
    let cluster = host.or_else(|| view.fleet.host_named(name)).map(|host| view.cluster(host));
    let servers = view.all_servers().map(|server| server.host);
    servers.filter(|&server| cluster.is_none_or(|own| own == view.cluster(server))).min_by_key(|&server| {
        let is_itself = view.hosts()[server].started_as.name == name;
        (is_itself, view.listing(server, name).is_none(), view.write_path(server).is_err())
    })
}

fn peer_removal<P: Product>(view: View<P>, via: HostId, member: Member) -> Done<Operation<P::Operation>> {
    if let Some(host) = member.host {
        return Ok(Operation::RemovePeer(view.server_id(host), view.hosts()[host].started_as.ip));
    }
    let Some(listing) = view.listing(via, member.name) else {
        return refused(format!("{} lists no member {}", view.handle(via), view.hosts().text(member.name)));
    };
    let by_address = ServerId::Address(listing.ip.port(P::PORT));
    Ok(Operation::RemovePeer(
        listing.id.map_or(by_address, |id| P::server_id(listing.ip, id, view.rules(via))),
        listing.ip,
    ))
}

fn recover_peers<P: Product>(driver: &mut impl ClusterOps<P>, hosts: &[HostId]) -> Done {
    let view = driver.view();
    let voter = |&host: &HostId| {
        HostAction::Wipe.check(view.hosts(), host)?;
        if !view.fleet.is_server(host) {
            return refused(format!("{} is not a server", view.handle(host)));
        }
        let identity = view.hosts()[host].identity;
        let id = P::server_id(identity.ip, view.fleet[host].config.node().id.unwrap_or(identity.id), view.rules(host));
        let name = view.fleet[host].config.node().is_reached_by_name.then_some(identity.name);
        Ok(Server { name, ..Server::voter(id, identity.ip.port(P::PORT)) })
    };
    let configuration = Configuration::new(hosts.iter().map(voter).collect::<Done<_>>()?).or_else(refused)?;
    hosts.iter().for_each(|&host| driver.write_peers(host, &configuration));
    Ok(())
}
