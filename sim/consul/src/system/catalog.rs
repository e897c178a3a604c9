//! The words and checks that concern the catalog.

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::{HostId, Ip, Key};
use churnsim_hashicorp::cause_keys::{CATALOG, PROCESS, entry};
use churnsim_hashicorp::cluster::commands::{join_by_hand_if_needed, on_members, provision, submit};
use churnsim_hashicorp::cluster::invariants::within;
use churnsim_hashicorp::cluster::verbs::{NAME, Target, VIA, WHO, read_target, read_via};
use churnsim_hashicorp::cluster::{self, ClusterId, ClusterOps, Condition, Cue, Leader, PATIENCE, Reason};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::operator;
use churnsim_scenario::{Done, Failure, Field, Findings, HostAction, Invariant, Kind, Nodes, Shape, Word};

use super::{View, World};
use crate::Consul;
use crate::agent::{Agent, CONSUL_SERVICE, Operation, anti_entropy};

pub enum Verb {
    Register(Nodes, Arc<str>),
    Deregister { who: Target, via: Option<Nodes> },
}

pub struct Registered(pub Nodes);

/// What a real agent shows.
#[derive(Clone, Default, PartialEq)]
pub struct Polled {
    pub services: BTreeSet<String>,
    /// A leader's catalog.
    pub nodes: Vec<PolledNode>,
}

#[derive(Clone, PartialEq)]
pub struct PolledNode {
    pub name: String,
    pub ip: Option<Ip>,
    pub services: Vec<String>,
    /// The states of its checks. While they change, the cluster is not settled.
    pub checks: Vec<String>,
}

#[derive(derive_more::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Breach<'a> {
    #[display("the catalog has no node for {_0} at its address")]
    NodeMissing(String),
    #[display("the catalog lacks {_0}'s service {_1}")]
    ServiceMissing(String, &'a str),
    #[display("there is no leader whose catalog could hold {_0}")]
    NoCatalog(String),
    #[display("a fresh client did not get its services into the catalog: {_0}")]
    ClientUnregistered(Failure),
}

/// What a leader's catalog lacks of a host.
enum Lack<'a> {
    Node,
    Service(&'a str),
}

pub const REGISTER: Word<Consul, cluster::Verb<Agent>> = Word {
    name: "register",
    doc: "Register a service with the agent, which keeps it on its disk",
    shape: Shape::Fields(&[Field::NODE, Field::required("service", Kind::Text, "The service's name")]),
    read: |reader, args| {
        Ok(cluster::Verb::Own(Verb::Register(reader.node(args)?, args.need("service")?.text()?.into())))
    },
};

pub const DEREGISTER: Word<Consul, cluster::Verb<Agent>> = Word {
    name: "deregister",
    doc: "Remove a node from the catalog",
    shape: Shape::Fields(&[WHO, NAME, VIA]),
    read: |reader, args| {
        Ok(cluster::Verb::Own(Verb::Deregister { who: read_target(reader, args)?, via: read_via(reader, args)? }))
    },
};

pub const REGISTERED: Word<Consul, Condition<Agent>> = Word {
    name: "registered",
    doc: "The leader's catalog holds each node, at its address, with its services",
    shape: Shape::Value(Kind::Nodes),
    read: |reader, args| Ok(Condition::Own(Registered(reader.nodes(args)?))),
};

pub const CATALOG_MATCHES_AGENTS: Invariant<Consul> =
    within(5, "catalog_matches_agents", "The catalog holds every running agent's services", catalog_matches_agents);

pub async fn perform<D: ClusterOps<Agent>>(cue: &Cue<'_, Agent, D>, verb: &Verb) -> Done {
    match verb {
        Verb::Register(nodes, service) => {
            for &host in &cue.picks[*nodes] {
                submit(cue, host, operator::Operation::Own(Operation::Register(Arc::clone(service)))).await?;
                // A `registered` in the next step must ask for it.
                cue.until(|driver| {
                    driver.view().polled(host).is_none_or(|it| it.poll.own.services.contains(&**service))
                })
                .await;
            }
            Ok(())
        }
        Verb::Deregister { who, via } => {
            on_members(cue, who, *via, |_, _, member| Ok(operator::Operation::Own(Operation::Deregister(member.name))))
                .await
        }
    }
}

/// The aftermath's last check: a fresh client joins, and its service reaches the catalog.
pub async fn welcome_client<D: ClusterOps<Agent>>(cue: &Cue<'_, Agent, D>, cluster: ClusterId) {
    let client = provision(cue, cluster, Role::Client).await;
    configure_like_leader(cue.world().ledger_mut(), client);
    cue.remark(|| format!("aftermath: a fresh client, {}, joins", cue.world().hosts().handle(client)));
    let joined = cue.within(PATIENCE, async {
        D::act(cue, client, &HostAction::Start).await?;
        let leader = cue.wait_for(|driver| Some(driver.view().leader(cluster)?.host)).await;
        join_by_hand_if_needed(cue, client, leader).await?;
        cue.until(|driver| is_registered(driver.view(), client)).await;
        Ok(())
    });
    if let Err(failure) = joined.await.flatten() {
        cue.report_follow_up(Some(client), &Reason::of(Breach::ClientUnregistered(failure)));
    }
}

/// Gives a host its leader's gossip key and datacenter, which steps may have changed from the group's.
fn configure_like_leader(ledger: &mut World, host: HostId) {
    let Some(leader) = View::of(ledger).leader_of(host).and_then(|leader| ledger.sim.process(leader.host)) else {
        return;
    };
    let config = ledger.state.fleet.config_mut(host);
    config.encrypt = leader.serf.memberlist.keyring.primary();
    config.gossip.verifies_incoming = leader.own.config.gossip.verifies_incoming;
    config.gossip.verifies_outgoing = leader.own.config.gossip.verifies_outgoing;
    config.datacenter = Arc::clone(&leader.config.datacenter);
}

/// Whether anti-entropy has nothing to write to any leader that the agent can reach.
pub fn is_sync_idle(view: View, host: HostId, agent: &Agent) -> bool {
    let own_path = agent.server.is_some().then(|| view.write_path(host));
    let paths = agent.own.servers.all().iter().map(|server| view.write_via(host, server.ip)).chain(own_path);
    // A client that is on a bad server now will rotate to a good one, so its present state must not be frozen.
    let is_on_its_way = || view.write_path(host).is_err();
    let catalog = |leader| Some(&view.raft(leader)?.model?.state().tables);
    paths
        .flatten()
        .filter_map(catalog)
        .all(|catalog| !anti_entropy::sync_would_change(agent, catalog) && !is_on_its_way())
}

pub fn is_registered(view: View, host: HostId) -> bool {
    view.leader_of(host).is_some_and(|leader| lack(view, leader, host).is_none())
}

fn lack<'a>(view: View<'a>, leader: Leader<Agent>, host: HostId) -> Option<Lack<'a>> {
    let identity = view.hosts()[host].started_as;
    let name = view.hosts().text(identity.name);
    let agent = view.simulation().and_then(|sim| sim.process(host));
    let first_missing = |is_held: &dyn Fn(&str) -> bool| {
        let polled = view.polled(host).map(|status| status.poll.own.services.iter().map(String::as_str));
        let own = agent.map_or(&view.fleet[host].config.services[..], |agent| agent.own.syncer.services());
        let own = own.iter().map(|service| &**service).filter(|_| view.polled(host).is_none());
        let of_role = view.fleet.is_server(host).then_some(CONSUL_SERVICE);
        own.chain(polled.into_iter().flatten()).chain(of_role).find(|service| !is_held(service)).map(Lack::Service)
    };
    let missing = match leader.raft.model {
        Some(raft) => {
            let folded =
                agent.map(|agent| agent.me.meta.folded).or_else(|| view.hosts().known_name(&name.to_lowercase()));
            let node = folded.and_then(|folded| raft.state().tables.node(folded)).filter(|node| node.ip == identity.ip);
            node.map(|node| first_missing(&|service| node.has_service(service)))
        }
        None => {
            let mut nodes = view.polled(leader.host).into_iter().flat_map(|status| &status.poll.own.nodes);
            let node = nodes.find(|node| node.name.eq_ignore_ascii_case(name) && node.ip == Some(identity.ip));
            node.map(|node| first_missing(&|service| node.services.iter().any(|held| held == service)))
        }
    };
    missing.unwrap_or(Some(Lack::Node))
}

fn catalog_matches_agents(world: &World, findings: &mut Findings) {
    let view = View::of(world);
    for cluster in view.fleet.clusters() {
        let leader = view.leader(cluster);
        for host in view.running_in(cluster) {
            let lack = leader.and_then(|leader| lack(view, leader, host));
            if leader.is_some() && lack.is_none() {
                continue;
            }
            findings.report(host, || {
                let breach = match lack {
                    Some(Lack::Node) => Breach::NodeMissing(view.label(host)),
                    Some(Lack::Service(service)) => Breach::ServiceMissing(view.label(host), service),
                    None => Breach::NoCatalog(view.label(host)),
                };
                Reason::of(breach).caused_by(view.why_isolated(host))
            });
            findings.because(|| {
                let node = Key::shared(entry(CATALOG, view.hosts().text(view.hosts()[host].started_as.name)));
                let of_obstacle =
                    view.write_path(host).err().into_iter().flat_map(|obstacle| view.cause_keys(obstacle));
                of_obstacle.chain([node, Key::of(host, PROCESS)])
            });
        }
    }
}
