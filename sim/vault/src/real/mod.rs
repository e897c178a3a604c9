//! What it takes to run real Vault nodes: the config file, the HTTP API, and the keys that `init` gives.

mod key_service;

use std::path::Path;

use churnsim_engine::{Duration, HostId, Hosts, Ip, NodeId, Port};
use churnsim_hashicorp::cluster::real::api::{self, StandInKeys, items, join_name, text};
use churnsim_hashicorp::cluster::real::{Cue, Names, PROBE_KEY, RealClusters, RealProduct, ask_by_requests, send};
use churnsim_hashicorp::cluster::{Absence, ClusterOps, Poll, World};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::operator::{Answer, Operation, Output};
use churnsim_hashicorp::raft::{Server, ServerId};
use churnsim_hashicorp::release::Version;
use churnsim_real::RealDriver;
use churnsim_real::http::{Api, Request, Response, control_address, escaped};
use churnsim_scenario::Done;
use serde_json::{Value, json};

use self::key_service::KeyService;
use crate::config::Seal;
use crate::node::{self, API_PORT, CLUSTER_PORT, Node};

/// The root token that every new cluster is given, so that the pollers need no news of it.
const TOKEN: &str = "churnsim";
const RAFT: &str = "sys/storage/raft";
const TOKEN_TRIES: u32 = 40;

#[derive(Default)]
pub struct Kept {
    key_service: Option<KeyService>,
    /// The unseal key of each `init`, and the host on which it was made.
    keys: Vec<(HostId, String)>,
    /// The first root tokens that have yet to make [`TOKEN`].
    first_tokens: Vec<(HostId, String)>,
}

impl RealProduct for Node {
    type Kept = Kept;

    const OLDEST_REAL: Version = Version(1, 15, 0);
    const TRANSFERS: Option<(Version, u8)> = None;
    const HTTP_PORT: Port = API_PORT;
    const COMMAND: [&str; 2] = ["server", "-config"];
    const STOPPING: &str = "Vault shutdown triggered";
    const ECHOES: &[&str] = &["security barrier not initialized", "seal configuration missing"];

    fn furnish(driver: &mut RealDriver<RealClusters<Self>>, host: HostId) -> Result<(), String> {
        let disk = driver.made_disk(host)?;
        if driver.ledger.state.fleet[host].config.seal() == Seal::Auto && driver.system.kept.key_service.is_none() {
            driver.system.kept.key_service = Some(KeyService::start(driver.command(), &disk)?);
        }
        Ok(())
    }

    fn config_file(ledger: &World<Self>, host: HostId, disk: &Path, _: &mut StandInKeys) -> Value {
        let config = &*ledger.state.fleet[host].config;
        let identity = ledger.sim.hosts()[host].started_as;
        let name = config.node.is_reached_by_name.then(|| ledger.sim.hosts().text(identity.name));
        let url = |host: &str| format!("http://{host}:{}", API_PORT.0);
        let listener =
            |ip: String| json!({ "tcp": { "address": format!("{ip}:{}", API_PORT.0), "tls_disable": true } });
        // A block asks one address, and the model's name asks every host that it stands for.
        let addresses = config.node.retry_join.iter().flat_map(|entry| match ledger.sim.dns().get(entry) {
            Some(_) => ledger.sim.dns().resolve(ledger.sim.hosts(), entry).iter().map(Ip::to_string).collect(),
            None => vec![join_name(entry)],
        });
        let mut file = json!({
            "api_addr": url(&identity.ip.to_string()),
            "cluster_addr": format!("https://{}:{}", name.unwrap_or(&identity.ip.to_string()), CLUSTER_PORT.0),
            "disable_mlock": true,
            "listener": [listener(identity.ip.to_string()), listener(control_address(host).to_string())],
            "storage": { "raft": {
                "path": disk,
                "node_id": identity.id.to_string(),
                "performance_multiplier": config.performance_multiplier.to_string(),
                "retry_join": addresses.map(|address| json!({ "leader_api_addr": url(&address) })).collect::<Value>(),
            } },
        });
        if config.seal() == Seal::Auto {
            file["seal"] = key_service::stanza();
        }
        file
    }

    fn poll(api: &Api, _: Role, ip: Ip, names: &Names) -> Option<Poll<Self>> {
        let health: Value = api.read("sys/health")?;
        let absence = match ["removed_from_cluster", "initialized", "sealed"].map(|field| health[field] == true) {
            [true, ..] => Some(Absence::Removed),
            [_, false, _] => Some(Absence::Uninitialised),
            [.., is_sealed] => is_sealed.then_some(Absence::Sealed),
        };
        let mut poll = Poll { absence, ..Poll::default() };
        if absence.is_none() {
            let leader: Value = api.read("sys/leader")?;
            let address = api::ip_of(&text(&leader["leader_address"]).trim_start_matches("http://").into());
            poll.leader = address.filter(|&address| (address == ip) == (leader["is_self"] == true));
        }
        if poll.leader == Some(ip) {
            let read = |path| api.send(&Request::get(format!("{RAFT}/{path}")).with_token(TOKEN)).ok()?.json::<Value>();
            let servers = &read("configuration")?["data"]["config"]["servers"];
            poll.servers = items(servers).filter_map(|server| peer(server, names)).collect();
            poll.is_autopilot_healthy = read("autopilot/state")?["data"]["healthy"] == true;
        }
        Some(poll)
    }

    /// Vault has no read that checks for a quorum.
    fn probe(_: bool) -> Request {
        Request::get(format!("cubbyhole/{PROBE_KEY}")).with_token(TOKEN)
    }

    fn requests(_: &Hosts, operation: &Operation<node::Operation>, _: &mut StandInKeys) -> Vec<Request> {
        let request = match operation {
            Operation::Join(addresses) => {
                let join = |ip: &Ip| json!({ "leader_api_addr": format!("http://{}", ip.port(API_PORT)) });
                return addresses.iter().map(|ip| Request::put(format!("{RAFT}/join"), join(ip))).collect();
            }
            Operation::Put(write) => {
                Request::put(format!("cubbyhole/{}", escaped(&write.key)), json!({ "value": &*write.value }))
            }
            Operation::Get(key) => Request::get(format!("cubbyhole/{}", escaped(key))),
            Operation::RemovePeer(id, _) => {
                Request::put(format!("{RAFT}/remove-peer"), json!({ "server_id": id.to_string() }))
            }
            Operation::SetAutopilot(config) => {
                let mut settings = api::autopilot_section(config);
                settings["dead_server_last_contact_threshold"] =
                    api::go_duration(config.dead_server_last_contact_threshold).into();
                Request::put(Self::autopilot_request().path, settings)
            }
            Operation::SaveSnapshot => Request::get(format!("{RAFT}/snapshot")),
            Operation::RestoreSnapshot(archive) => api::restore(&format!("{RAFT}/snapshot-force"), archive),
            Operation::Own(node::Operation::Seal) => Request::put("sys/seal", ""),
            Operation::Own(node::Operation::StepDown) => Request::put("sys/step-down", ""),
            Operation::Own(_) | Operation::Transfer(_) | Operation::ForceLeave { .. } | Operation::Keyring(_) => {
                return Vec::new();
            }
        };
        vec![request.with_token(TOKEN)]
    }

    fn answer(operation: &Operation<node::Operation>, response: Response) -> Answer {
        match (operation, response.json::<Value>().filter(|_| response.status.is_success())) {
            (Operation::Get(_), Some(secret)) => Ok(Output::Text(text(&secret["data"]["value"]).into())),
            _ => api::plain_answer(operation, response),
        }
    }

    async fn ask(cue: &Cue<'_, Self>, host: HostId, operation: &Operation<node::Operation>) -> Done<Answer> {
        let response = match operation {
            Operation::Own(node::Operation::Init) => init(cue, host).await?,
            Operation::Own(node::Operation::Unseal) => unseal(cue, host).await?,
            // A standby redirects these, and the command follows.
            Operation::SaveSnapshot | Operation::RestoreSnapshot(_) => {
                let active = cue.world().view().leader_of(host).map_or(host, |leader| leader.host);
                return ask_by_requests(cue, active, operation).await;
            }
            _ => return ask_by_requests(cue, host, operation).await,
        };
        Ok(api::plain_answer(operation, response).map(|_| Output::Nothing))
    }

    fn autopilot_request() -> Request {
        Request::get(format!("{RAFT}/autopilot/configuration")).with_token(TOKEN)
    }
}

fn peer(server: &Value, names: &Names) -> Option<Server> {
    let id = ServerId::Node(NodeId::parse(server["node_id"].as_str()?)?);
    let named = names.get(server["address"].as_str()?.split(':').next()?);
    let ip = named.map(|(_, ip)| ip).or_else(|| api::ip_of(&server["address"]))?;
    Some(Server {
        id,
        address: ip.port(CLUSTER_PORT),
        name: named.map(|(name, _)| name),
        is_voter: server["voter"] == true,
    })
}

async fn init(cue: &Cue<'_, Node>, host: HostId) -> Done<Response> {
    let seal = cue.world().view().fleet[host].config.seal();
    let [kind, field] = if seal == Seal::Auto { ["recovery", "recovery_keys"] } else { ["secret", "keys"] };
    let shares = json!({ format!("{kind}_shares"): 1, format!("{kind}_threshold"): 1 });
    let response = send(cue, host, Request::put("sys/init", shares)).await?;
    if let Some(secrets) = response.json::<Value>().filter(|_| response.status.is_success()) {
        cue.world().system.kept.keys.push((host, text(&secrets[field][0])));
        cue.world().system.kept.first_tokens.push((host, text(&secrets["root_token"])));
        if seal == Seal::Auto {
            make_token(cue, host).await?;
        }
    }
    Ok(response)
}

/// Tries the newest key of the node's own cluster first. After a restore, an older one is the right one.
async fn unseal(cue: &Cue<'_, Node>, host: HostId) -> Done<Response> {
    let mut keys = cue.world().system.kept.keys.clone();
    let cluster_of = |host| cue.world().view().cluster(host);
    keys.sort_by_key(|(maker, _)| cluster_of(*maker) == cluster_of(host));
    loop {
        let key = keys.pop().map(|(_, key)| key).unwrap_or_else(|| "0".repeat(64));
        let response = send(cue, host, Request::put("sys/unseal", json!({ "key": key }))).await?;
        if response.status.is_success() {
            make_token(cue, host).await?;
        }
        if response.status.is_success() || keys.is_empty() {
            return Ok(response);
        }
    }
}

/// Makes [`TOKEN`] in a cluster that has just been initialised on that host, as soon as the node is active.
async fn make_token(cue: &Cue<'_, Node>, host: HostId) -> Done {
    let first = cue.world().system.kept.first_tokens.extract_if(.., |(maker, _)| *maker == host).last();
    let Some((_, first)) = first else { return Ok(()) };
    let request =
        Request::put("auth/token/create-orphan", json!({ "id": TOKEN, "policies": ["root"] })).with_token(&first);
    for _ in 0..TOKEN_TRIES {
        if send(cue, host, request.clone()).await?.status.is_success() {
            break;
        }
        cue.sleep(Duration::millis(250)).await;
    }
    Ok(())
}
