//! A product's clusters on real processes. What the agents say goes into the ledger, where the model's own conditions
//! and invariants read it.

pub mod api;
mod journal;
mod news;
mod ops;
mod poller;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use churnsim_engine::{HostId, Hosts, Identity, Ip, Name, Port, Time};
use churnsim_real::http::{Api, Request, Response};
use churnsim_real::{Line, Outbox, RealDriver, RealSystem, output_of, write};
use churnsim_scenario::{Done, Error, Options, Plan, Requirement};
use serde_json::Value;

use self::api::{StandInKeys, join_name};
pub use self::ops::{ask_by_requests, send};
pub use self::poller::PROBE_KEY;
use self::poller::{News, Probes};
use self::terms::Terms;
use super::{Clusters, Poll, Product, Verb, World, aftermath, boot, commands};
use crate::config::{Config, Role};
use crate::operator::{Answer, Operation, Presence};
use crate::release::Version;

pub type Cue<'a, P> = churnsim_real::Cue<'a, RealClusters<P>>;

/// What is particular to a product's real agents: the command line, the config file, and the HTTP API.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait RealProduct: Product {
    /// What a run keeps that only this product needs.
    type Kept: Default;

    /// The first release whose config files [`RealProduct::config_file`] can write.
    const OLDEST_REAL: Version;
    /// The first release whose Raft can be sent `TimeoutNow` in plain text, and the byte that opens a Raft stream.
    const TRANSFERS: Option<(Version, u8)>;
    const HTTP_PORT: Port;
    /// The path that makes an agent leave. Without one, it is sent SIGINT.
    const LEAVE: Option<&str> = None;
    /// The words before the path of its config file.
    const COMMAND: [&str; 2];
    /// What it prints when it acts on a SIGTERM.
    const STOPPING: &str;
    /// What it logs only because it is polled.
    const ECHOES: &[&str] = &[];

    /// Gives the host what its next process needs besides the config file.
    fn furnish(_driver: &mut RealDriver<RealClusters<Self>>, _host: HostId) -> Result<(), String> {
        Ok(())
    }

    /// The file for the process that the ledger has just started. No secret of the user's may be in it.
    fn config_file(ledger: &World<Self>, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value;

    /// Asks only what the agent answers by itself.
    fn poll(api: &Api, role: Role, ip: Ip, names: &Names) -> Option<Poll<Self>>;

    /// A read of [`PROBE_KEY`], which takes a write's way to the leader. A consistent one needs a quorum too.
    fn probe(is_consistent: bool) -> Request;

    /// The operation succeeds if any of these does.
    fn requests(hosts: &Hosts, operation: &Operation<Self::Operation>, keys: &mut StandInKeys) -> Vec<Request>;

    /// What gossip calls the member of that name, if it has the config of the agent that is asked.
    fn name_in_gossip(_config: &Self::Config, name: &str) -> String {
        name.to_owned()
    }

    fn answer(operation: &Operation<Self::Operation>, response: Response) -> Answer {
        api::plain_answer(operation, response)
    }

    async fn ask(cue: &Cue<'_, Self>, host: HostId, operation: &Operation<Self::Operation>) -> Done<Answer> {
        ask_by_requests(cue, host, operation).await
    }

    /// Asks for autopilot's settings.
    fn autopilot_request() -> Request {
        Request::get(api::AUTOPILOT)
    }

    /// The nodes that have come into or gone from a leader's catalog between two polls.
    fn catalog_changes<'a>(_old: &'a Self::Polled, _new: &'a Self::Polled) -> Vec<(&'a str, Presence)> {
        Vec::new()
    }
}

/// What a real run keeps beside its processes.
pub struct RealClusters<P: RealProduct> {
    pub kept: P::Kept,
    names: Names,
    terms: Terms,
    keys: StandInKeys,
    probes: Probes,
    probed: BTreeMap<HostId, Probed>,
}

/// The hosts that Raft knows by name, with their addresses, for the pollers.
#[derive(Clone, Default)]
pub struct Names(Arc<Mutex<BTreeMap<String, (Name, Ip)>>>);

impl Names {
    pub fn get(&self, text: &str) -> Option<(Name, Ip)> {
        self.0.lock().ok()?.get(text).copied()
    }

    fn note(&self, hosts: &Hosts, host: HostId) {
        let Identity { name, ip, .. } = hosts[host].started_as;
        self.0.lock().into_iter().for_each(|mut names| _ = names.insert(hosts.text(name).to_owned(), (name, ip)));
    }
}

/// What it takes to judge the probes of one agent.
struct Probed {
    /// Whether the last request worked. It can end before the first poll does.
    takes_requests: bool,
    /// Since when it has had the same live leader, and has handled its Serf events.
    led_since: Time,
    is_bootstrap_blocking: bool,
}

fn can_transfer<P: RealProduct>(system: &Clusters<P>) -> bool {
    system.clusters.iter().all(|cluster| P::TRANSFERS.is_some_and(|(since, _)| cluster.version >= since))
}

impl<P: RealProduct> RealSystem for RealClusters<P> {
    type System = Clusters<P>;
    type News = News<P>;

    fn version(mut binary: Command) -> Result<String, String> {
        let product = P::Config::PRODUCT;
        let said = output_of(binary.arg("version").env("CHECKPOINT_DISABLE", "1"), "")
            .map_err(|why| format!("does not run: {why}"))?;
        match said
            .lines()
            .find_map(|line| Version::parse(line.strip_prefix(product)?.trim_start().split([' ', ',']).next()?))
        {
            Some(version) if version >= P::OLDEST_REAL => Ok(version.to_string()),
            Some(version) => Err(format!("is {product} {version}; real runs need {} or later", P::OLDEST_REAL)),
            None => Err(format!("is not {product}: `version` does not print `{product} v...`")),
        }
    }

    fn obstacle(system: &Clusters<P>, requirement: &Requirement<Clusters<P>>) -> Option<(String, &'static str)> {
        match requirement {
            Requirement::Verb(Verb::MakeLeader(_)) if !can_transfer(system) => {
                let what = match P::TRANSFERS {
                    Some((since, _)) => format!("`make_leader` needs real agents of {since} or later"),
                    None => format!("real {} cannot be told which server is to lead", P::Config::PRODUCT),
                };
                Some((what, "restart the leader, or `drop` its Raft port for a while"))
            }
            Requirement::Verb(Verb::Upgrade(..)) => {
                Some(("`upgrade` needs a second binary".to_owned(), "run each release by itself"))
            }
            _ => None,
        }
    }

    fn objections(system: &Clusters<P>, version: Option<&str>) -> Vec<Error> {
        let objection = |cluster: &super::Cluster<P>| match version {
            None if !cluster.found.is_empty() => {
                Some(Error::new("real agents cannot begin in a `state`").help("reach it with steps"))
            }
            None if !cluster.switches.is_empty() => {
                Some(Error::new("`behaviour` cannot change a real binary").help("bring a release that behaves so"))
            }
            Some(version) if version != cluster.version.to_string() => {
                let what = format!("it is for {} {}, but the binary is {version}", P::Config::PRODUCT, cluster.version);
                Some(Error::new(what).help(format!("pass --set {}.version={version}", P::KEY)))
            }
            _ => None,
        };
        Vec::from_iter(system.clusters.iter().find_map(objection))
    }

    fn follows_up_fully(system: &Clusters<P>) -> bool {
        can_transfer(system)
    }

    fn ledger(plan: &Plan<Clusters<P>>, seed: u64) -> World<P> {
        let mut ledger = World::new(plan, seed, &Options::default());
        ledger.state.polled = Some(BTreeMap::new());
        ledger
    }

    fn new(plan: &Plan<Clusters<P>>) -> Self {
        Self {
            terms: Terms::default(),
            keys: StandInKeys::default(),
            probes: Probes::of(plan),
            probed: BTreeMap::new(),
            kept: P::Kept::default(),
            names: Names::default(),
        }
    }

    fn prepare(
        driver: &mut RealDriver<Self>,
        host: HostId,
        config: &Path,
        command: &mut Command,
    ) -> Result<(), String> {
        let disk = driver.disk(host);
        if !disk.exists() {
            driver.system.terms.begin_lineage(host);
        }
        // No `GOMAXPROCS=1` to save load: with it, Consul 1.7.3 often logs its first SIGTERM and runs on.
        command.envs([("CHECKPOINT_DISABLE", "1"), ("GODEBUG", "netdns=go")]);
        command.args(P::COMMAND).arg(config);
        driver.system.names.note(driver.ledger.sim.hosts(), host);
        P::furnish(driver, host)?;
        write(config, &format!("{:#}\n", P::config_file(&driver.ledger, host, &disk, &mut driver.system.keys)))
    }

    fn watch(driver: &mut RealDriver<Self>, outbox: &Outbox<News<P>>) {
        let host = outbox.host;
        driver
            .system
            .probed
            .insert(host, Probed { takes_requests: false, led_since: Time::NEVER, is_bootstrap_blocking: false });
        poller::start(
            outbox,
            driver.ledger.state.fleet[host].role,
            driver.ledger.sim.hosts()[host].started_as.ip,
            driver.system.probes,
            driver.system.names.clone(),
        );
    }

    fn is_up(driver: &RealDriver<Self>, host: HostId) -> bool {
        super::View::of(&driver.ledger).is_running(host)
    }

    fn on_exit(driver: &mut RealDriver<Self>, host: HostId) {
        news::statuses(&mut driver.ledger).remove(&host);
    }

    fn hosts_file(ledger: &World<P>) -> String {
        let hosts = ledger.sim.hosts();
        let entries = hosts.ids().flat_map(|host| &ledger.state.fleet[host].config.node().retry_join);
        let named = hosts.ids().filter(|&host| ledger.state.fleet[host].config.node().is_reached_by_name);
        let entries = entries.map(String::as_str).chain(named.map(|host| hosts.text(hosts[host].identity.name)));
        let names: BTreeSet<&str> = entries.filter(|entry| entry.parse::<Ip>().is_err()).collect();
        let lines = |name: &str| {
            let addresses = ledger.sim.dns().resolve(hosts, name).into_iter();
            addresses.map(|ip| format!("{ip} {}\n", join_name(name))).collect::<String>()
        };
        names.into_iter().map(lines).collect()
    }

    fn sort_line(line: &str) -> Line {
        match () {
            _ if line.contains(PROBE_KEY) || P::ECHOES.iter().any(|echo| line.contains(echo)) => Line::Ours,
            _ if line.contains("[ERR") || line.contains("No servers available") => Line::Repeated,
            _ if line.contains(P::STOPPING) => Line::Stopping,
            _ => Line::News,
        }
    }

    fn on_line(driver: &mut RealDriver<Self>, host: HostId, line: &str) -> bool {
        journal::Record::of(line).map(|record| news::read_record(driver, host, &record)).is_some()
    }

    fn on_news(driver: &mut RealDriver<Self>, host: HostId, news: News<P>) -> bool {
        news::read(driver, host, news)
    }

    async fn boot(cue: &Cue<'_, P>) -> Done {
        boot::boot(cue).await
    }

    async fn perform(cue: &Cue<'_, P>, verb: &Verb<P>) -> Done<Vec<HostId>> {
        commands::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_, P>) {
        aftermath::follow_up(cue).await;
    }
}
