//! A container's probes, by what their handlers ask.

use std::collections::BTreeMap;

use churnsim_engine::Duration;
use churnsim_kubernetes::api::Probe;
use churnsim_kubernetes::manifests::Handler;
use churnsim_scenario::{Caveat, Node, Result};

use super::Remarks;
use super::settings::PROBES;
use crate::config::{Check, Pods};
use crate::sql::{self, Command};

/// The ports of a server that has the default ones, by number and by name.
const HTTP_PORTS: [&str; 4] = ["8123", "http", "8443", "https"];
const OTHER_PORTS: [&str; 7] = ["9000", "tcp", "client", "9440", "secureclient", "9009", "interserver"];

/// The operator's own, which asks `/ping` every 3 s.
fn default(initial_delay: u64, failure_threshold: u32) -> Probe<Pods> {
    Probe {
        check: Check::Ping,
        initial_delay: Duration::secs(initial_delay),
        period: Duration::secs(3),
        success_threshold: 1,
        failure_threshold,
    }
}

pub fn default_readiness() -> Probe<Pods> {
    default(10, 3)
}

/// Also the default start-up probe.
pub fn default_liveness() -> Probe<Pods> {
    default(60, 10)
}

/// One that is not understood is refused, and asks `/ping` if that is ignored. `database` is the server's default.
pub fn read(probe: &Node, database: &str, remarks: &mut Remarks) -> Result<Probe<Pods>> {
    let has_port = |kind: &str, ports: &[&str]| {
        probe.at(&format!("{kind}.port")).is_some_and(|port| ports.contains(&port.key().trim()))
    };
    let check = match Handler::read(probe, &BTreeMap::new())? {
        Some(Handler::TcpSocket) if has_port("tcpSocket", &HTTP_PORTS) || has_port("tcpSocket", &OTHER_PORTS) => {
            Some(Check::Ping)
        }
        Some(Handler::HttpGet(target)) if has_port("httpGet", &HTTP_PORTS) => of_request(target, database),
        Some(Handler::Exec(commands)) => of_commands(&commands, database),
        _ => None,
    };
    if check.is_none() {
        let error = probe.error("cannot interpret this probe, so the model cannot answer it");
        let help =
            "it knows `/ping`, `/replicas_status`, `/?query=` and `clickhouse-client --query`, on the default ports";
        remarks.caveats.push(Caveat::refusal(PROBES, error.help(help)));
    }
    Probe::read(probe, check.unwrap_or(Check::Ping))
}

/// `target` is a path and perhaps a query.
fn of_request(target: &str, database: &str) -> Option<Check> {
    let (path, parameters) = target.split_once('?').unwrap_or((target, ""));
    let parameter = |wanted| form_urlencoded::parse(parameters.as_bytes()).find(|(key, _)| key == wanted);
    match (path.trim_start_matches('/'), parameter("query")) {
        ("" | "ping", None) => Some(Check::Ping),
        ("replicas_status", None) => Some(Check::ReplicasStatus),
        ("", Some((_, query))) => of_query(&query, parameter("database").as_ref().map_or(database, |(_, name)| name)),
        _ => None,
    }
}

/// Only one command is understood, as what a second makes of the first one's output is not known.
fn of_commands(commands: &[Vec<String>], database: &str) -> Option<Check> {
    let [words] = commands else { return None };
    let option = |names: [&str; 2]| {
        let apart = words.windows(2).find(|pair| names.contains(&pair[0].as_str())).map(|pair| pair[1].as_str());
        apart.or_else(|| words.iter().find_map(|word| word.strip_prefix(names[1])?.strip_prefix('=')))
    };
    let is_local = |host: &str| ["localhost", "127.0.0.1", "[::1]", "::1"].contains(&host);
    match words[0].as_str() {
        "clickhouse-client" | "clickhouse" if option(["-h", "--host"]).is_none_or(is_local) => {
            of_query(option(["-q", "--query"])?, option(["-d", "--database"]).unwrap_or(database))
        }
        "curl" | "wget" => {
            let url = words.iter().find_map(|word| word.strip_prefix("http://").or(word.strip_prefix("https://")))?;
            let (authority, target) = url.split_once('/').unwrap_or((url, ""));
            let (host, port) = authority.rsplit_once(':')?;
            // Without `--fail`, curl takes any answer for success.
            let fails = |word: &String| {
                word.starts_with("--fail") || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
            };
            let check =
                if words[0] == "wget" || words.iter().any(fails) { of_request(target, database)? } else { Check::Ping };
            (is_local(host) && HTTP_PORTS.contains(&port)).then_some(check)
        }
        _ => None,
    }
}

/// What a query of the `system` tables or with `throwIf` would answer depends on values, which are not modelled.
fn of_query(query: &str, database: &str) -> Option<Check> {
    let commands: Vec<Command> = sql::parse(query, database).ok()?.into_iter().map(|it| it.command).collect();
    let is_plain = commands.iter().all(|command| matches!(command, Command::Select(_)));
    (is_plain && !query.to_ascii_lowercase().contains("throwif")).then_some(Check::Queries(commands))
}
