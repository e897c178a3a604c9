//! What the verbs do to real agents: signals, files and requests to the HTTP API.

use std::sync::mpsc;

use churnsim_engine::{Duration, HostId, Power};
use churnsim_scenario::{Done, Driver, HostAction, Nodes};
use serde_json::{Value, json};
use ureq::http::{Method, StatusCode};

use super::agent_config::go_duration;
use super::api::{Api, Request, Response, escaped};
use super::namespace::{output_of, tool, write};
use super::process::News;
use super::rig::{Cue, Rig, too_busy};
use super::transfer::make_leader;
use crate::config::{AgentConfig, Layer, Role};
use crate::system::commands::{DEFAULT_KEY, RECONNECTIONS, refused};
use crate::system::setup::ClusterId;
use crate::system::verbs::{Addition, KeyValue, Target, Verb};
use crate::wire::RPC_PORT;
use churnsim_hashicorp::autopilot;

/// An agent answers within a fraction of a second, unless the processor is starved.
const MAX_START_UP: Duration = Duration::secs(5);
/// A busy agent can be left with the signal handler of its start-up, which logs one SIGTERM and does no more.
const SIGTERM_PATIENCE: Duration = Duration::secs(1);
const AUTOPILOT: &str = "operator/autopilot/configuration";

pub async fn act(cue: &Cue<'_>, host: HostId, action: &HostAction) -> Done {
    cue.world().apply(host, action)?;
    let boot = cue.world().hosts()[host].boots;
    match action {
        HostAction::Start => {
            let is_decided = |rig: &Rig| {
                has_exited(rig, host, boot)
                    || rig.hosts()[host].power == Power::Paused
                    || rig.agents.get(&host).is_some_and(|agent| agent.sight.is_some())
            };
            if cue.within(MAX_START_UP, cue.until(is_decided)).await.is_err() {
                let sign = format!("{} took over {MAX_START_UP} to start", cue.world().handle(host));
                return cue.abort(too_busy(&sign)).await;
            }
            let rig = cue.world();
            if has_exited(&rig, host, boot) {
                let why = rig.last_lines.get(&host).map_or("it printed nothing", String::as_str);
                return refused(format!("{} does not start: {why}", rig.handle(host)));
            }
        }
        HostAction::Stop => {
            let exit = || cue.until(|rig| has_exited(rig, host, boot));
            let is_running = cue.within(SIGTERM_PATIENCE, exit()).await.is_err();
            if is_running && cue.world().agents.get(&host).is_some_and(|agent| !agent.is_stopping) {
                cue.world().apply(host, action)?;
            }
            exit().await;
        }
        _ => {}
    }
    Ok(())
}

pub async fn perform(cue: &Cue<'_>, verb: &Verb) -> Done<Vec<HostId>> {
    let picks = &cue.picks;
    match verb {
        Verb::Add(addition) => return add(cue, addition).await,
        Verb::SetConfig(nodes, layer) => {
            let ledger = &mut cue.world().ledger;
            picks[*nodes].iter().for_each(|&host| ledger.state.fleet.reconfigure(&mut ledger.sim, host, layer));
        }
        Verb::Upgrade(..) => return refused("real agents cannot do this"),
        Verb::MakeLeader(nodes) => cue.on_each(&picks[*nodes], |host| make_leader(cue, host)).await?,
        Verb::Leave(nodes) => cue.on_each(&picks[*nodes], |host| leave(cue, host)).await?,
        Verb::Join { nodes, to } => cue.on_each(&picks[*nodes], |host| join(cue, host, &picks[*to])).await?,
        Verb::ForceLeave { who, via, prune } => {
            for (name, host) in members(cue, who) {
                let path = format!("agent/force-leave/{}{}", escaped(&name), if *prune { "?prune=1" } else { "" });
                submit(cue, choose_via(cue, *via, &name, host)?, Request::put(path, "")).await?;
            }
        }
        Verb::Put(nodes, pair) => cue.on_each(&picks[*nodes], |host| put(cue, host, pair)).await?,
        Verb::Get(nodes, pair) => cue.on_each(&picks[*nodes], |host| get(cue, host, pair)).await?,
        Verb::Register(nodes, service) => {
            let request = Request::put("agent/service/register", json!({ "Name": &**service }));
            cue.on_each(&picks[*nodes], &async |host| register(cue, host, &request, service).await).await?;
        }
        Verb::RemovePeer { who, via } => {
            for (name, host) in members(cue, who) {
                let via = choose_via(cue, *via, &name, host)?;
                let path = format!("operator/raft/peer?id={}", escaped(&node_id(&cue.world(), via, &name, host)?));
                submit(cue, via, Request { method: Method::DELETE, ..Request::get(path) }).await?;
            }
        }
        Verb::Deregister { who, via } => {
            for (name, host) in members(cue, who) {
                let request = Request::put("catalog/deregister", json!({ "Node": name }));
                submit(cue, choose_via(cue, *via, &name, host)?, request).await?;
            }
        }
        Verb::RecoverPeers(nodes) => recover_peers(&mut cue.world(), &picks[*nodes])?,
        Verb::SetAutopilot { settings, via } => set_autopilot(cue, choose_via(cue, *via, "", None)?, settings).await?,
    }
    Ok(Vec::new())
}

fn has_exited(rig: &Rig, host: HostId, boot: u32) -> bool {
    rig.hosts()[host].boots != boot || !rig.hosts()[host].has_process()
}

/// Sends a request from a thread of its own, so that other steps go on meanwhile.
async fn ask(cue: &Cue<'_>, host: HostId, request: Request) -> Done<Response> {
    let handle = cue.world().handle(host).to_owned();
    let outbox = {
        let rig = cue.world();
        rig.agents.get(&host).filter(|_| rig.hosts()[host].power == Power::Running).map(|agent| agent.outbox.clone())
    };
    let Some(outbox) = outbox else { return refused(format!("{handle} is not running")) };
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || {
        // The step may have timed out by now.
        drop(sender.send(Api::of(host, None).send(&request)));
        outbox.send(News::Answer);
    });
    cue.wait_for(|_| answer.try_recv().ok())
        .await
        .or_else(|error| refused(format!("{handle} does not answer: {error}")))
}

/// A request that must not fail. A `GET` may find nothing.
async fn submit(cue: &Cue<'_>, host: HostId, request: Request) -> Done<Response> {
    let mut reconnections = 0;
    loop {
        let response = ask(cue, host, request.clone()).await?;
        if response.status.is_success() || (response.status == StatusCode::NOT_FOUND && request.method == Method::GET) {
            return Ok(response);
        }
        if !response.is_broken_connection() || reconnections == RECONNECTIONS {
            let (status, why) = (response.status.as_u16(), response.body.trim());
            return refused(format!("{} answers {status} ({why})", cue.world().handle(host)));
        }
        reconnections += 1;
    }
}

async fn leave(cue: &Cue<'_>, host: HostId) -> Done {
    HostAction::Stop.check(cue.world().hosts(), host)?;
    let boot = cue.world().hosts()[host].boots;
    if cue.world().hosts()[host].power == Power::Paused {
        return refused(format!("{} is not running", cue.world().handle(host)));
    }
    // The agent may exit before it has answered.
    drop(ask(cue, host, Request::put("agent/leave", "")).await);
    cue.until(|rig| has_exited(rig, host, boot)).await;
    Ok(())
}

/// Like `consul join`, it succeeds if any of the addresses does.
pub async fn join(cue: &Cue<'_>, host: HostId, to: &[HostId]) -> Done {
    let mut result = refused("there is nobody to join");
    for &target in to {
        let path = format!("agent/join/{}", cue.world().hosts()[target].identity.ip);
        result = result.or(submit(cue, host, Request::put(path, "")).await.map(drop));
    }
    result
}

/// It waits to see the service, so that a `registered` in the next step asks for it.
async fn register(cue: &Cue<'_>, host: HostId, request: &Request, service: &str) -> Done {
    submit(cue, host, request.clone()).await?;
    cue.world().look_again();
    cue.until(|rig| rig.sight(host).is_none_or(|sight| sight.services.iter().any(|known| known == service))).await;
    Ok(())
}

fn key_path(pair: &KeyValue) -> String {
    format!("kv/{}", escaped(pair.key.as_deref().unwrap_or(DEFAULT_KEY)))
}

pub async fn put(cue: &Cue<'_>, host: HostId, pair: &KeyValue) -> Done {
    submit(cue, host, Request::put(key_path(pair), pair.value.as_deref().unwrap_or("1"))).await.map(drop)
}

async fn get(cue: &Cue<'_>, host: HostId, pair: &KeyValue) -> Done {
    let key = pair.key.as_deref().unwrap_or(DEFAULT_KEY);
    let found = submit(cue, host, Request::get(key_path(pair) + "?raw")).await?;
    match found.status {
        StatusCode::NOT_FOUND if pair.key.is_some() || pair.value.is_some() => {
            refused(format!("No key exists at: {key}"))
        }
        _ if pair.value.as_deref().is_some_and(|value| value != found.body) => {
            refused(format!("{key} has another value"))
        }
        _ => Ok(()),
    }
}

/// Changes just the settings that the layer names.
async fn set_autopilot(cue: &Cue<'_>, via: HostId, settings: &Layer) -> Done {
    let present = submit(cue, via, Request::get(AUTOPILOT)).await?.body;
    let Ok(mut config @ Value::Object(_)) = serde_json::from_str(&present) else {
        return refused("no leader runs autopilot");
    };
    let fields = |config: autopilot::Config| {
        [
            ("CleanupDeadServers", json!(config.cleanup_dead_servers)),
            ("LastContactThreshold", json!(go_duration(config.last_contact_threshold))),
            ("MaxTrailingLogs", json!(config.max_trailing_logs)),
            ("MinQuorum", json!(config.min_quorum)),
            ("ServerStabilizationTime", json!(go_duration(config.server_stabilization_time))),
        ]
    };
    // A setting is named if it comes out the same over two configs that differ in every one.
    let one = AgentConfig::default().autopilot;
    let other = autopilot::Config {
        cleanup_dead_servers: !one.cleanup_dead_servers,
        last_contact_threshold: one.last_contact_threshold * 2,
        max_trailing_logs: one.max_trailing_logs + 1,
        min_quorum: one.min_quorum + 1,
        server_stabilization_time: one.server_stabilization_time * 2,
    };
    let [one, other] = [one, other].map(|base| fields(settings.apply_to_autopilot(base)));
    one.into_iter().zip(other).filter(|(one, other)| one == other).for_each(|((key, value), _)| config[key] = value);
    submit(cue, via, Request::put(AUTOPILOT, config)).await.map(drop)
}

/// Adds one stopped host.
pub fn provision(rig: &mut Rig, cluster: ClusterId, role: Role) -> HostId {
    let ledger = &mut rig.ledger;
    ledger.state.fleet.add(&ledger.system, &mut ledger.sim, cluster, role)
}

async fn add(cue: &Cue<'_>, addition: &Addition) -> Done<Vec<HostId>> {
    let hosts = provision_all(&mut cue.world(), addition, addition.clone_of.map(|original| cue.picks[original][0]));
    cue.on_each(&hosts, |host| act(cue, host, &HostAction::Start)).await?;
    Ok(hosts)
}

fn provision_all(rig: &mut Rig, addition: &Addition, original: Option<HostId>) -> Vec<HostId> {
    let newcomers = rig.ledger.state.fleet.newcomers(addition, original);
    let add_one = |(cluster, role)| {
        let host = provision(rig, cluster, role);
        if let Some(disk) = original.map(|original| rig.disk(original)).filter(|disk| disk.exists()) {
            rig.attempt(|rig| output_of(tool("cp").arg("-R").arg(disk).arg(rig.disk(host)), "").map(drop));
        }
        rig.ledger.state.fleet.equip(&mut rig.ledger.sim, host, original, &addition.config);
        host
    };
    newcomers.into_iter().map(add_one).collect()
}

/// The names that a target stands for, each with its host if it was named by one.
fn members(cue: &Cue<'_>, who: &Target) -> Vec<(String, Option<HostId>)> {
    match who {
        Target::Name(name) => vec![(name.clone(), None)],
        Target::Nodes(nodes) => {
            cue.picks[*nodes].iter().map(|&host| (cue.world().name(host).to_owned(), Some(host))).collect()
        }
    }
}

/// The agent that was named, or else a running server: if possible one that knows the member and is not the member.
fn choose_via(cue: &Cue<'_>, via: Option<Nodes>, name: &str, host: Option<HostId>) -> Done<HostId> {
    if let Some(via) = via {
        return Ok(cue.picks[via][0]);
    }
    let rig = cue.world();
    let cluster = host.map(|host| rig.cluster(host)).or_else(|| rig.cluster_named(name));
    let servers =
        rig.running().filter(|(host, _)| rig.is_server(*host) && cluster.is_none_or(|own| own == rig.cluster(*host)));
    let chosen = servers.min_by_key(|(host, sight)| {
        (rig.name(*host) == name, sight.member(name).is_none(), !rig.takes_requests(*host))
    });
    chosen.map_or_else(|| refused("no server is running"), |(server, _)| Ok(server))
}

fn node_id(rig: &Rig, via: HostId, name: &str, host: Option<HostId>) -> Done<String> {
    match (host, rig.sight(via).and_then(|sight| sight.member(name))) {
        (Some(host), _) => Ok(rig.hosts()[host].started_as.id.to_string()),
        (None, Some(member)) => Ok(member.id().to_owned()),
        (None, None) => refused(format!("{} lists no member {name}", rig.handle(via))),
    }
}

fn recover_peers(rig: &mut Rig, hosts: &[HostId]) -> Done {
    let mut peers = Vec::new();
    for &host in hosts {
        HostAction::Wipe.check(rig.hosts(), host)?;
        if !rig.is_server(host) {
            return refused(format!("{} is not a server", rig.handle(host)));
        }
        let identity = rig.hosts()[host].identity;
        let id = rig.ledger.state.fleet[host].config.node_id.unwrap_or(identity.id);
        peers.push(
            json!({ "id": id.to_string(), "address": identity.ip.port(RPC_PORT).to_string(), "non_voter": false }),
        );
    }
    for &host in hosts {
        let directory = rig.disk(host).join("raft");
        rig.attempt(|_| {
            std::fs::create_dir_all(&directory).map_err(|error| format!("cannot write peers.json: {error}"))
        });
        rig.attempt(|_| write(&directory.join("peers.json"), &json!(peers).to_string()));
    }
    Ok(())
}
