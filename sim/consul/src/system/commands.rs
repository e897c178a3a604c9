//! What the verbs do: each is the script of an operator at a shell.

use churnsim_hashicorp::Ticket;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Fact, HostId, Key, Name, Power, fact};
use churnsim_scenario::{Done, Failure, HostAction, Nodes, RunError, limits};

use super::setup::ClusterId;
use super::verbs::{Addition, KeyValue, Target, Verb};
use super::view::View;
use super::{Consul, World};
use crate::agent::{Agent, Answer, Command, Reply, Request};
use crate::config::Role;
use crate::wire::Cx;
use churnsim_hashicorp::raft::{Configuration, Server as Seat};

pub type Cue<'a> = churnsim_scenario::Cue<'a, Consul>;

/// From the launch of the binary until it listens.
const START_UP: DurationRange = DurationRange::new(Duration::millis(50), Duration::millis(100));
pub const DEFAULT_KEY: &str = "churnsim";
/// A request crosses up to two pooled connections, and each can be dead once.
pub const RECONNECTIONS: u32 = 2;

pub fn refused<T>(why: impl ToString) -> Done<T> {
    Err(Failure::Refused(why.to_string()))
}

pub async fn act(cue: &Cue<'_>, host: HostId, action: &HostAction) -> Done {
    action.check(cue.world().sim.hosts(), host)?;
    match action {
        HostAction::Start => {
            cue.sleep_within(START_UP).await;
            let world = &mut *cue.world();
            action.check(world.sim.hosts(), host)?;
            let (machine, now) = (&world.state.fleet[host], world.sim.now());
            let error = world.sim.disk_mut(host).server_start_error(now, &machine.config, &machine.rules);
            match error.filter(|_| machine.role == Role::Server) {
                Some(error) => refused(format!("{} does not start: {error}", world.handle(host))),
                None => world.act(host, action),
            }
        }
        HostAction::Stop => {
            // A paused process gets the signal when it resumes.
            cue.until(|world| world.sim.hosts()[host].power != Power::Paused).await;
            until_exit(cue, host, Agent::sigterm).await
        }
        HostAction::Wipe | HostAction::Destroy => {
            let world = &mut *cue.world();
            world.act(host, action)?;
            if world.state.fleet.is_server(host) {
                world.state.history.note_lost_disk(&world.sim, &world.state.fleet, host);
            }
            Ok(())
        }
        _ => cue.world().act(host, action),
    }
}

pub async fn perform(cue: &Cue<'_>, verb: &Verb) -> Done<Vec<HostId>> {
    let picks = &cue.picks;
    match verb {
        Verb::Add(addition) => return add(cue, addition).await,
        Verb::SetConfig(nodes, layer) => {
            let world = &mut *cue.world();
            picks[*nodes].iter().for_each(|&host| world.state.fleet.reconfigure(&mut world.sim, host, layer));
        }
        Verb::Upgrade(nodes, version) => {
            let world = &mut *cue.world();
            for &host in &picks[*nodes] {
                let rules = world.system.clusters[world.state.fleet[host].cluster.0].behaviour(*version);
                world.state.fleet.upgrade(host, rules);
            }
        }
        Verb::Leave(nodes) => {
            let leave = async |host| {
                HostAction::Stop.check(cue.world().sim.hosts(), host)?;
                until_exit(cue, host, Agent::leave).await
            };
            cue.on_each(&picks[*nodes], &leave).await?;
        }
        Verb::Join { nodes, to } => cue.on_each(&picks[*nodes], |host| join(cue, host, &picks[*to])).await?,
        Verb::ForceLeave { who, via, prune } => {
            for (name, host) in members(cue, who) {
                let via = choose_via(cue, *via, name, host)?;
                if *prune && cue.world().sim.process(via).is_some_and(|agent| !agent.rules.serf.prune) {
                    return refused("flag provided but not defined: -prune");
                }
                ask(cue, via, |agent, cx, ticket| agent.force_leave(cx, ticket, name, *prune))
                    .await?
                    .or_else(refused)?;
            }
        }
        Verb::MakeLeader(nodes) => cue.on_each(&picks[*nodes], |host| make_leader(cue, host)).await?,
        Verb::Put(nodes, pair) => cue.on_each(&picks[*nodes], |host| put(cue, host, pair)).await?,
        Verb::Get(nodes, pair) => cue.on_each(&picks[*nodes], |host| get(cue, host, pair)).await?,
        Verb::Register(nodes, service) => {
            for &host in &picks[*nodes] {
                cue.world().invoke(host, |agent, cx| agent.register(cx, Arc::clone(service)))?;
            }
        }
        Verb::RemovePeer { who, via } => {
            for (name, host) in members(cue, who) {
                let via = choose_via(cue, *via, name, host)?;
                let removal = peer_removal(&cue.world(), via, name, host)?;
                submit(cue, via, removal).await?;
            }
        }
        Verb::Deregister { who, via } => {
            for (name, host) in members(cue, who) {
                let via = choose_via(cue, *via, name, host)?;
                let lowered = cue.world().sim.hosts().text(name).to_lowercase();
                let folded = cue.world().sim.hosts_mut().intern(&lowered);
                submit(cue, via, Request::Write(Rc::new(Command::Deregister(folded)))).await?;
            }
        }
        Verb::RecoverPeers(nodes) => recover_peers(&mut cue.world(), &picks[*nodes])?,
        Verb::SetAutopilot { settings, via } => {
            let first = || View::of(&cue.world()).all_running_servers().map(|(host, ..)| host).next();
            let Some(via) = via.map(|via| picks[via][0]).or_else(first) else { return refused("no server is running") };
            let present = View::of(&cue.world()).leader_of(via).and_then(|leader| leader.raft.state().autopilot);
            let Some(present) = present else { return refused("no leader runs autopilot") };
            submit(cue, via, Request::Write(Rc::new(Command::Autopilot(settings.apply_to_autopilot(present))))).await?;
        }
    }
    Ok(Vec::new())
}

/// Gives an agent a command, and waits for its answer.
async fn ask(cue: &Cue<'_>, host: HostId, command: impl FnOnce(&mut Agent, &mut Cx, Ticket)) -> Done<Answer> {
    let (ticket, boot) = {
        let world = &mut *cue.world();
        world.state.last_ticket.0 += 1;
        let ticket = world.state.last_ticket;
        world.invoke(host, |agent, cx| command(agent, cx, ticket))?;
        (ticket, world.sim.hosts()[host].boots)
    };
    cue.wait_for(|world| match world.state.answers.remove(&ticket) {
        Some(answer) => Some(Ok(answer)),
        None => {
            has_exited(world, host, boot).then(|| refused(format!("{} exited before it answered", world.handle(host))))
        }
    })
    .await
}

async fn until_exit(cue: &Cue<'_>, host: HostId, command: fn(&mut Agent, &mut Cx)) -> Done {
    let boot = cue.world().sim.hosts()[host].boots;
    cue.world().invoke(host, command)?;
    cue.until(|world| has_exited(world, host, boot)).await;
    Ok(())
}

fn has_exited(world: &World, host: HostId, boot: u32) -> bool {
    let host = &world.sim.hosts()[host];
    host.boots != boot || !host.has_process()
}

async fn submit(cue: &Cue<'_>, host: HostId, request: Request) -> Done<Reply> {
    let mut reconnections = 0;
    loop {
        match ask(cue, host, |agent, cx, ticket| agent.submit(cx, ticket, request.clone())).await? {
            Err(failure) if failure.is_broken_connection() && reconnections < RECONNECTIONS => reconnections += 1,
            Err(failure) => return refused(format!("{} answers 500 ({failure})", cue.world().handle(host))),
            Ok(reply) => return Ok(reply),
        }
    }
}

pub async fn put(cue: &Cue<'_>, host: HostId, pair: &KeyValue) -> Done {
    let (key, value) = (pair.key.clone().unwrap_or(DEFAULT_KEY.into()), pair.value.clone().unwrap_or("1".into()));
    let id = cue.world().state.history.next_write();
    submit(cue, host, Request::Write(Rc::new(Command::Put { key: Arc::clone(&key), value, id }))).await?;
    let state = &mut cue.world().state;
    state.history.acknowledge(state.fleet[host].cluster, id, &key);
    Ok(())
}

async fn get(cue: &Cue<'_>, host: HostId, pair: &KeyValue) -> Done {
    let key = pair.key.clone().unwrap_or(DEFAULT_KEY.into());
    match submit(cue, host, Request::Get(Arc::clone(&key))).await? {
        Reply::Value(None) if pair.key.is_some() || pair.value.is_some() => refused(format!("No key exists at: {key}")),
        Reply::Value(found) if pair.value.is_some() && found != pair.value => {
            refused(format!("{key} has another value"))
        }
        _ => Ok(()),
    }
}

pub async fn join(cue: &Cue<'_>, host: HostId, to: &[HostId]) -> Done {
    let addresses = to.iter().map(|&target| cue.world().sim.hosts()[target].identity.ip).collect();
    ask(cue, host, |agent, cx, ticket| agent.join(cx, ticket, addresses)).await?.map(drop).or_else(refused)
}

/// Waits for a leader, has it transfer, and tries again if somebody else wins.
pub async fn make_leader(cue: &Cue<'_>, host: HostId) -> Done {
    loop {
        let look = |world: &mut World| {
            let view = View::of(world);
            if view.sim.running(host).and_then(Agent::raft).is_none() {
                return Some(refused(format!("{} is not a running server", view.handle(host))));
            }
            let leader = view.leading(host).or_else(|| view.leader_of(host))?;
            Some(match leader.raft.configuration().has_vote(view.raft_id(host)) {
                true => Ok((leader.host, view.raft_id(host))),
                false => refused(format!("{} is not a voter", view.handle(host))),
            })
        };
        let (leader, id) = cue.wait_for(look).await?;
        if leader == host {
            return Ok(());
        }
        if !matches!(ask(cue, leader, |agent, cx, ticket| agent.transfer_leadership(cx, ticket, id)).await, Ok(Ok(_))) {
            cue.sleep(Duration::secs(1)).await;
        }
    }
}

/// Adds one stopped host.
pub async fn provision(cue: &Cue<'_>, cluster: ClusterId, role: Role) -> HostId {
    if cue.world().sim.hosts().count() >= 2 * limits::HOSTS || cue.world().existing_hosts().len() > limits::HOSTS {
        return cue.abort(RunError::Limit(format!("the run passed the limit of {} hosts", limits::HOSTS))).await;
    }
    let world = &mut *cue.world();
    let host = world.state.fleet.add(&world.system, &mut world.sim, cluster, role);
    fact!(world.sim.log_of(host), Fact::detail("is added").writes([Key::steps_on(host)]).reads([Key::last_step()]));
    host
}

async fn add(cue: &Cue<'_>, addition: &Addition) -> Done<Vec<HostId>> {
    let original = addition.clone_of.map(|original| cue.picks[original][0]);
    let (newcomers, mut hosts) = (cue.world().state.fleet.newcomers(addition, original), Vec::new());
    for (cluster, role) in newcomers {
        let host = provision(cue, cluster, role).await;
        let world = &mut *cue.world();
        if let Some(original) = original {
            *world.sim.disk_mut(host) = world.sim.disk(original);
        }
        world.state.fleet.equip(&mut world.sim, host, original, &addition.config);
        hosts.push(host);
    }
    cue.on_each(&hosts, |host| act(cue, host, &HostAction::Start)).await?;
    Ok(hosts)
}

/// The names that a target stands for, each with its host if it was named by one.
fn members(cue: &Cue<'_>, who: &Target) -> Vec<(Name, Option<HostId>)> {
    let sim = &mut cue.world().sim;
    match who {
        Target::Name(text) => vec![(sim.hosts_mut().intern(text), None)],
        Target::Nodes(nodes) => {
            cue.picks[*nodes].iter().map(|&host| (sim.hosts()[host].started_as.name, Some(host))).collect()
        }
    }
}

/// The agent that was named, or else a running server: if possible one that knows the member and is not the member.
fn choose_via(cue: &Cue<'_>, via: Option<Nodes>, name: Name, host: Option<HostId>) -> Done<HostId> {
    if let Some(via) = via {
        return Ok(cue.picks[via][0]);
    }
    let world = cue.world();
    let view = View::of(&world);
    let cluster = host.or_else(|| view.fleet.host_named(name)).map(|host| view.fleet[host].cluster);
    let servers =
        view.all_running_servers().filter(|(server, ..)| cluster.is_none_or(|own| own == view.fleet[*server].cluster));
    let chosen = servers.min_by_key(|(server, agent, _)| {
        (agent.me.name == name, agent.serf.roster.member(name).is_none(), view.write_path(*server).is_err())
    });
    chosen.map_or_else(|| refused("no server is running"), |(server, ..)| Ok(server))
}

fn peer_removal(world: &World, via: HostId, name: Name, host: Option<HostId>) -> Done<Request> {
    let view = View::of(world);
    if let Some(host) = host {
        return Ok(Request::RemovePeer(view.raft_id(host), view.sim.hosts()[host].started_as.ip));
    }
    match view.sim.process(via).and_then(|agent| Some((agent, &agent.serf.roster.member(name)?.node))) {
        Some((agent, peer)) => Ok(Request::RemovePeer(crate::peer::server_id(peer, &agent.rules), peer.ip)),
        None => refused(format!("{} lists no member {}", view.handle(via), view.sim.hosts().text(name))),
    }
}

fn recover_peers(world: &mut World, hosts: &[HostId]) -> Done {
    let mut seats = Vec::new();
    for &host in hosts {
        HostAction::Wipe.check(world.sim.hosts(), host)?;
        let (machine, identity) = (&world.state.fleet[host], world.sim.hosts()[host].identity);
        if machine.role != Role::Server {
            return refused(format!("{} is not a server", world.handle(host)));
        }
        let id = crate::peer::id_at(identity.ip, machine.config.node_id.or(Some(identity.id)), &machine.rules);
        seats.push(Seat { id, address: identity.ip.port(crate::wire::RPC_PORT), is_voter: true });
    }
    let configuration = Configuration::new(seats).or_else(refused)?;
    hosts.iter().for_each(|&host| world.sim.disk_mut(host).raft.recovery = Some(configuration.clone()));
    Ok(())
}
