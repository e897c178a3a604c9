//! Consul in pods: its command line, its probes, and what its official chart sets up.

use churnsim_engine::HostId;
use churnsim_hashicorp::cluster::Agent as _;
use churnsim_hashicorp::cluster::pods::{Invocation, NameFrom, PodProduct, Shutdown, nested, text_at};
use churnsim_hashicorp::config::{Layer, Role, Scope, files};
use churnsim_hashicorp::release::Version;
use churnsim_kubernetes::api::Address;
use churnsim_kubernetes::manifests::{Container, HOST_IP, Handler, NODE_NAME, POD_NAME};
use churnsim_scenario::{Node, Result, Source, mention};

use super::View;
use crate::agent::Agent;

const LEADER_PATH: &str = "/v1/status/leader";
/// The options that take no value.
const FLAGS: [&str; 8] =
    ["server", "ui", "bootstrap", "rejoin", "syslog", "log-json", "disable-host-node-id", "enable-local-script-checks"];
/// The options whose config keys are not simply their names with underscores.
const KEYS: [(&str, &str); 12] = [
    ("client", "client_addr"),
    ("dns-port", "ports.dns"),
    ("grpc-port", "ports.grpc"),
    ("http-port", "ports.http"),
    ("https-port", "ports.https"),
    ("join", "start_join"),
    ("recursor", "recursors"),
    ("rejoin", "rejoin_after_leave"),
    ("serf-lan-port", "ports.serf_lan"),
    ("serf-wan-port", "ports.serf_wan"),
    ("server-port", "ports.server"),
    ("syslog", "enable_syslog"),
];

pub enum Check {
    /// The agent's own API answers.
    Listens,
    /// A server answers the agent, whether or not it knows a leader.
    ReachesServer,
    NamesLeader,
}

impl PodProduct for Agent {
    type Check = Check;

    const COMMAND: &[&str] = &["consul", "agent"];
    const HARMLESS_INITS: &[&str] = &["fetch-server-region", "acl-init"];

    fn default_manifests(version: Version, servers: u32, clients: u32) -> String {
        let joins: String =
            (0..servers).map(|pod| format!(", -retry-join=consul-server-{pod}.consul-server")).collect();
        let of_clients = if clients > 0 { include_str!("chart/clients.yaml") } else { "" };
        [include_str!("chart/servers.yaml"), of_clients]
            .concat()
            .replace("VERSION", &version.to_string())
            .replace("REPLICAS", &servers.to_string())
            .replace("QUORUM", &(servers / 2 + 1).to_string())
            .replace("SPARE", if servers > 1 { "1" } else { "0" })
            .replace(", JOINS", &joins)
    }

    fn read_container(container: &Container, role: Role) -> Result<Invocation<Self>> {
        let place = container.place.get("command").unwrap_or(container.place);
        let mut name = if container.uses_host_network { NameFrom::Node } else { NameFrom::Pod };
        let mut address = if container.uses_host_network { Address::OfNode } else { Address::OfPod };
        let mut maps = Vec::new();
        let mut options = Vec::new();
        maps.extend(container.file_in("CONSUL_LOCAL_CONFIG").map(|source| files::parse(&source)).transpose()?);
        let of_entrypoint = container.has_default_command().then_some(("config-dir", "/consul/config"));
        for (option, value) in of_entrypoint.into_iter().chain(split_options(&container.options)) {
            match (option, value) {
                ("config-dir" | "config-file", path) => {
                    let sources = container.files(path)?.into_iter().filter(|file| files::is_config(file.path()));
                    maps.extend(sources.map(|source| files::parse(&source)).collect::<Result<Vec<_>>>()?);
                }
                ("hcl", text) => options
                    .push(files::parse(&Source::new("an -hcl option", text)).map_err(|it| it.or_at(&place.span))?),
                ("node", POD_NAME) => name = NameFrom::Pod,
                ("node", NODE_NAME) => name = NameFrom::Node,
                ("node" | "node-id", _) => {
                    return Err(place.error(format!("cannot tell what `-{option}` is in each pod")));
                }
                ("advertise", HOST_IP) => address = Address::OfNode,
                ("advertise" | "bind" | "node-meta", _) => {}
                _ => {
                    let key = KEYS.iter().find(|(own, _)| *own == option);
                    options.push(nested(
                        &key.map_or(option.replace('-', "_"), |(_, key)| (*key).to_owned()),
                        text_at(place, value),
                    ));
                }
            }
        }
        let [files, options] = [Layer::of_items(&maps, Scope::Group)?, Layer::of_items(&options, Scope::Group)?];
        let setting = |path| options.unread.get(path).or(files.unread.get(path));
        if role == Role::Server && setting("server").is_none() {
            return Err(place
                .error("this StatefulSet's agents are no servers")
                .help("are its ConfigMaps in the manifests?"));
        }
        // The image's entrypoint gives the default.
        let data_directory = setting("data_dir").map_or("/consul/data", Node::key).to_owned();
        Ok(Invocation { name, address, data_directory, shutdown: read_hook(container)?, files, options })
    }

    fn read_check(handler: &Handler) -> Option<Check> {
        let asks_for_leader =
            |words: &[String]| words[0] == "curl" && words.iter().any(|word| word.ends_with(LEADER_PATH));
        match handler {
            Handler::Exec(commands) => match &commands[..] {
                [curl, grep] if asks_for_leader(curl) && grep[..] == ["grep", "-E", "\".+\""] => {
                    Some(Check::NamesLeader)
                }
                [only] if only[..] == ["consul", "members"] || only[..] == ["consul", "info"] => Some(Check::Listens),
                _ => None,
            },
            Handler::HttpGet(LEADER_PATH | "/v1/status/peers") => Some(Check::ReachesServer),
            Handler::HttpGet("/v1/agent/self") | Handler::TcpSocket => Some(Check::Listens),
            Handler::HttpGet(_) => None,
        }
    }

    fn passes(view: View, host: HostId, check: &Check) -> bool {
        let answers = |server: HostId| match check {
            Check::NamesLeader => view.raft(server).is_some_and(|raft| raft.leader.is_some()),
            _ => true,
        };
        match (check, view.model(host)) {
            (Check::Listens, _) => true,
            (_, Some(client)) if !view.fleet.is_server(host) => {
                client.servers_to_try().find_map(|ip| view.server_at(host, ip)).is_some_and(answers)
            }
            _ => answers(host),
        }
    }
}

/// Each option without its dashes, and its value.
fn split_options(words: &[String]) -> Vec<(&str, &str)> {
    let mut words = words.iter().map(String::as_str);
    let next = || {
        let option = words.next()?.trim_start_matches('-');
        let value = || if FLAGS.contains(&option) { "true" } else { words.next().unwrap_or_default() };
        Some(option.split_once('=').unwrap_or_else(|| (option, { value }())))
    };
    std::iter::from_fn(next).collect()
}

fn read_hook(container: &Container) -> Result<Shutdown> {
    let mut shutdown = Shutdown::Sigterm;
    for words in &container.hook {
        match words.get(1).map_or("", String::as_str) {
            "leave" => shutdown = Shutdown::Leave,
            "logout" => {}
            other => {
                return Err(container.place.error(format!("cannot interpret {} in the preStop hook", mention(other))));
            }
        }
    }
    Ok(shutdown)
}
