//! The claim that nothing will change until autopilot takes a silent node for dead. Each part shows that a periodic loop
//! either finds nothing to do, or fails as it did last time. Any doubt withdraws the claim, which costs only time.

use churnsim_engine::{Duration, HostId, Protocol, Sim, Time};
use churnsim_hashicorp::autopilot::{self, Application as _};
use churnsim_hashicorp::cluster::idle;
use churnsim_hashicorp::raft::Server;

use super::View;
use crate::node::{API_PORT, ECHO_INTERVAL, Node, Phase, Raft};

/// Round trips up to this long stay well within every timeout.
const PROMPT: Duration = Duration::millis(200);

pub fn claim(view: View) -> Option<Time> {
    let sim = view.simulation()?;
    let is_idle = sim.network().worst_latency()? * 4 < PROMPT
        && view.models().all(|(host, node)| is_node_idle(view, sim, host, node))
        && !sim.has_late_data();
    let deaths = view.models().flat_map(|(_, node)| {
        let config = node.raft.as_ref().and_then(|raft| Node::config(raft.state()));
        node.followers.iter().filter_map(move |follower| follower.death(&config?))
    });
    is_idle.then(|| deaths.min().unwrap_or(Time::NEVER))
}

fn is_node_idle(view: View, sim: &Sim<Node>, host: HostId, node: &Node) -> bool {
    let is_raft_idle = || match view.raft(host) {
        Some(status) if status.is_leader => node.tenure().is_some() && idle::is_replication_idle(view, status),
        Some(status) => idle::is_follower_idle(view, status),
        None => true,
    };
    let is_phase_idle = || match (node.phase, &node.raft) {
        (Phase::Uninitialised, _) => node.awaits_keys() || !could_join(view, sim, host, node),
        (Phase::Sealed, _) => true,
        _ if node.audit.is_due => false,
        (Phase::Joined, Some(raft)) => raft.state().tables.root_key.is_none(),
        (Phase::Unsealed(_), Some(raft)) if raft.is_at_rest() => match node.tenure() {
            Some(_) => is_autopilot_idle(view, host, node, raft),
            None => node.is_connected() && !would_learn_of_removal(view, host, node),
        },
        _ => false,
    };
    !node.is_changing_duty() && !node.is_resting() && !node.has_request_in_hand() && is_raft_idle() && is_phase_idle()
}

fn could_join(view: View, sim: &Sim<Node>, host: HostId, node: &Node) -> bool {
    let mut addresses = node.config.node.retry_join.iter().flat_map(|name| sim.dns().resolve(sim.hosts(), name));
    addresses.any(|ip| {
        sim.answerer(host, ip.port(API_PORT), Protocol::Tcp).is_some_and(|(other, _)| view.write_path(other).is_ok())
    })
}

/// The active node that a standby's echoes reach.
fn listener<'a>(view: View<'a>, host: HostId, standby: &Node) -> Option<(HostId, &'a Node)> {
    let connection = standby.connection()?;
    let other = view.server_at(host, view.ip_of(connection.node))?;
    Some((other, view.model(other).filter(|active| active.tenure() == Some(connection.tenure))?))
}

fn would_learn_of_removal(view: View, host: HostId, standby: &Node) -> bool {
    listener(view, host, standby).is_some_and(|(_, active)| {
        let is_unlisted = |raft: &Raft| raft.configuration().server(standby.me.id).is_none();
        active.rules.removed_node_seals && active.raft.as_ref().is_some_and(is_unlisted)
    })
}

/// Whether the next samples will find what the last one did, and lead to no promotion or removal.
fn is_autopilot_idle(view: View, host: HostId, active: &Node, raft: &Raft) -> bool {
    let Some(config) = Node::config(raft.state()) else { return false };
    let is_steady =
        |server: &Server| server.id == raft.id() || is_judged_rightly(view, host, active, raft, &config, *server);
    config.last_contact_threshold > ECHO_INTERVAL + PROMPT
        && active.autopilot.sampled() == raft.configuration().servers().len()
        && active.autopilot.healthy_since(raft.id()).is_some()
        && raft.configuration().servers().iter().all(is_steady)
        && !active.autopilot.may_remove_dead_servers(raft, &&active.followers)
}

fn is_judged_rightly(
    view: View,
    host: HostId,
    active: &Node,
    raft: &Raft,
    config: &autopilot::Config,
    server: Server,
) -> bool {
    let is_healthy = active.autopilot.healthy_since(server.id).is_some();
    let Some(follower) = active.followers.get(server.id) else { return !is_healthy };
    let is_heard = |&(other, standby): &(HostId, &Node)| {
        standby.me.id == server.id && listener(view, other, standby).is_some_and(|(listener, _)| listener == host)
    };
    let mut echoes =
        view.models().filter(is_heard).filter_map(|(_, standby)| Some(standby.raft.as_ref()?.applied())).peekable();
    if echoes.peek().is_none() {
        return follower.silent_since.is_some() && !is_healthy;
    }
    let (term, index) = follower.applied;
    let (last_term, last_index) = raft.stable().log.last();
    let is_in_step = term == last_term && index.saturating_add(config.max_trailing_logs) >= last_index;
    follower.silent_since.is_none()
        && echoes.all(|applied| applied == follower.applied)
        && is_healthy == is_in_step
        && (server.is_voter || !is_healthy)
}
