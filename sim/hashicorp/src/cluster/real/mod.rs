//! A product's clusters on real processes. What the agents say goes into the ledger, where the model's own conditions
//! and invariants read it.

mod journal;
mod news;
mod ops;
mod poller;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use churnsim_engine::{Digest, Duration, HostId, Hosts, Ip, Port, Time};
use churnsim_real::http::{Api, Request};
use churnsim_real::{Line, Outbox, RealDriver, RealSystem, output_of, write};
use churnsim_scenario::{Done, Error, Options, Plan, Requirement};
use serde_json::Value;

pub use self::poller::PROBE_KEY;
use self::poller::{News, Probes};
use self::terms::Terms;
use super::{Clusters, Operation, Poll, Presence, Product, Verb, World, aftermath, boot, commands};
use crate::autopilot;
use crate::config::{Config, Role};
use crate::memberlist::Key;
use crate::release::Version;

type Cue<'a, P> = churnsim_real::Cue<'a, RealClusters<P>>;

/// What is particular to a product's real agents: the command line, the config file, and the HTTP API.
pub trait RealProduct: Product {
    /// The first release whose config files [`RealProduct::config_file`] can write.
    const OLDEST_REAL: Version;
    /// The first release whose Raft knows `TimeoutNow`.
    const TRANSFERS_SINCE: Version;
    const HTTP_PORT: Port;
    /// The path that makes an agent leave.
    const LEAVE: &str;
    /// The path of autopilot's settings.
    const AUTOPILOT: &str;

    fn complete_command(command: &mut Command, config: &Path);

    /// The file for the process that the ledger has just started. No secret of the user's may be in it.
    fn config_file(ledger: &World<Self>, host: HostId, disk: &Path, keys: &mut StandInKeys) -> Value;

    /// Asks only what the agent answers by itself.
    fn poll(api: &Api, role: Role, ip: Ip) -> Option<Poll<Self>>;

    /// A read of [`PROBE_KEY`], which takes a write's way to the leader. A consistent one needs a quorum too.
    fn probe(is_consistent: bool) -> Request;

    /// The operation succeeds if any of these does.
    fn requests(hosts: &Hosts, operation: &Operation<Self::Operation>) -> Vec<Request>;

    fn parse_autopilot(body: &str) -> Option<autopilot::Config>;

    /// The nodes that have come into or gone from a leader's catalog between two polls.
    fn catalog_changes<'a>(_old: &'a Self::Polled, _new: &'a Self::Polled) -> Vec<(&'a str, Presence)> {
        Vec::new()
    }
}

/// What a real run keeps beside its processes.
pub struct RealClusters<P> {
    terms: Terms,
    keys: StandInKeys,
    probes: Probes,
    probed: BTreeMap<HostId, Probed>,
    product: std::marker::PhantomData<P>,
}

/// What it takes to judge the probes of one agent.
struct Probed {
    /// Whether the last request worked. It can end before the first poll does.
    takes_requests: bool,
    /// Since when it has had the same live leader, and has handled its Serf events.
    led_since: Time,
    is_bootstrap_blocking: bool,
}

/// Made-up gossip keys, which are equal where the user's are.
#[derive(Default)]
pub struct StandInKeys(Vec<Key>);

impl StandInKeys {
    pub fn of(&mut self, key: Key) -> String {
        let index = self.0.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.0.push(key);
            self.0.len() - 1
        });
        // 32 bytes, in base 64.
        format!("{index:042}A=")
    }
}

pub fn go_duration(duration: Duration) -> String {
    format!("{}us", duration.as_micros())
}

/// Cloud auto-join and templates become plain names, so that no agent looks for a provider.
pub fn join_name(entry: &str) -> String {
    match entry.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)) {
        true => entry.to_owned(),
        false => format!("join-{:x}.test", Digest::of(entry).value()),
    }
}

fn can_transfer<P: RealProduct>(system: &Clusters<P>) -> bool {
    system.clusters.iter().all(|cluster| cluster.version >= P::TRANSFERS_SINCE)
}

impl<P: RealProduct> RealSystem for RealClusters<P> {
    type System = Clusters<P>;
    type News = News<P>;

    fn version(mut binary: Command) -> Result<String, String> {
        let product = P::Config::PRODUCT;
        let said = output_of(binary.arg("version").env("CHECKPOINT_DISABLE", "1"), "")
            .map_err(|why| format!("does not run: {why}"))?;
        match said.lines().find_map(|line| Version::parse(line.strip_prefix(product)?.split_whitespace().next()?)) {
            Some(version) if version >= P::OLDEST_REAL => Ok(version.to_string()),
            Some(version) => Err(format!("is {product} {version}; real runs need {} or later", P::OLDEST_REAL)),
            None => Err(format!("is not {product}: `version` does not print `{product} v...`")),
        }
    }

    fn obstacle(system: &Clusters<P>, requirement: &Requirement<Clusters<P>>) -> Option<(String, &'static str)> {
        match requirement {
            Requirement::Verb(Verb::MakeLeader(_)) if !can_transfer(system) => {
                let what = format!("`make_leader` needs real agents of {} or later", P::TRANSFERS_SINCE);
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
            product: std::marker::PhantomData,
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
        P::complete_command(command, config);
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
        let names: BTreeSet<&String> = entries.filter(|entry| entry.parse::<Ip>().is_err()).collect();
        let lines = |name: &String| {
            let addresses = ledger.sim.dns().resolve(hosts, name).into_iter();
            addresses.map(|ip| format!("{ip} {}\n", join_name(name))).collect::<String>()
        };
        names.into_iter().map(lines).collect()
    }

    fn sort_line(line: &str) -> Line {
        match () {
            _ if line.contains(PROBE_KEY) => Line::Ours,
            _ if line.contains("[ERR") || line.contains("No servers available") => Line::Repeated,
            // "Gracefully shutting down agent", or "Graceful shutdown disabled".
            _ if line.contains(" Graceful") => Line::Stopping,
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
