//! The shared agent's log lines, in the words of Nomad 1.11.3.

use churnsim_engine::log;
use churnsim_hashicorp::agent::Line;
use churnsim_hashicorp::serf::MemberEvent;

use super::{Cx, RPC_PORT, Server};

pub fn write(cx: &mut Cx, line: Line<Server>) {
    match line {
        Line::KeyringWins => log!(cx, Warn, "WARNING: keyring exists but -encrypt given, using keyring"),
        Line::RetryJoining(names) => {
            log!(cx, Info, "agent.joiner: starting retry join: servers=\"{}\"", names.join(" "))
        }
        Line::RetryJoined(count) => log!(cx, Info, "agent.joiner: retry join completed: initial_servers={count}"),
        Line::RetryJoinFails { wait, error } => {
            log!(cx, Warn, "agent.joiner: join failed: error=\"{error}\" retry={wait}")
        }
        Line::RetryJoinGivesUp => log!(cx, Error, "agent.joiner: max join retry exhausted, exiting"),
        Line::ServerEvent(event, peer) => {
            let verb = if matches!(event, MemberEvent::Join | MemberEvent::Update) { "adding" } else { "removing" };
            log!(cx, Info, "nomad: {verb} server: name={peer} addr={}", peer.ip.port(RPC_PORT));
        }
        Line::ExpectDiffers(peer) => {
            let what = "peer has a conflicting expect value. All nodes should expect the same number";
            log!(cx, Error, "nomad: {what}: member={peer}");
        }
        Line::RivalBootstraps(peer) => {
            log!(cx, Error, "nomad: peer has bootstrap mode. Expect disabled: member={peer}")
        }
        Line::Bootstraps { peers } => {
            log!(
                cx,
                Info,
                "nomad: found expected number of peers, attempting to bootstrap cluster...: peers=\"{peers}\""
            )
        }
        Line::BootstrapFails(error) => log!(cx, Error, "nomad: failed to bootstrap cluster: error=\"{error}\""),
        Line::FindsCluster(peer) => {
            let what = "disabling bootstrap mode because existing Raft peers being reported by peer";
            log!(cx, Info, "nomad: {what}: peer_name={peer} peer_address={}", peer.ip.port(RPC_PORT));
        }
        Line::PeerIsSilent { peer, wait, error } => {
            log!(cx, Error, "nomad: failed to confirm peer status: peer={peer} error=\"{error}\" retry={wait}")
        }
        Line::LeadershipAcquired => log!(cx, Info, "nomad: cluster leadership acquired"),
        Line::LeadershipLost => log!(cx, Info, "nomad: cluster leadership lost"),
        Line::BarrierFails(error) => log!(cx, Error, "nomad: failed to wait for barrier: error=\"{error}\""),
        Line::ReconcileFails(error) => log!(cx, Error, "nomad: failed to reconcile member: error=\"{error}\""),
        Line::RemovesDuplicateId(id) => log!(cx, Info, "nomad: removed server with duplicate ID: id={id}"),
        Line::RemovesDuplicateAddress(ip) => {
            log!(cx, Info, "nomad: removed server with duplicate address: address={}", ip.port(RPC_PORT))
        }
        Line::RemovesServer(id) => log!(cx, Info, "nomad: removing server by ID: id={id}"),
        Line::StatsFail(id, error) => {
            log!(cx, Warn, "nomad.stats_fetcher: error getting server health: server={id} error=\"{error}\"")
        }
        Line::RequestFails(error) => log!(cx, Error, "http: request failed: error=\"{error}\" code=500"),
        Line::Terminated { .. } => log!(cx, Info, "==> Caught signal: terminated"),
        Line::Leaves { .. } => log!(cx, Info, "nomad: server starting leave"),
        Line::CannotRemoveItself(error) => {
            log!(cx, Error, "nomad: failed to remove ourself as raft peer: error=\"{error}\"")
        }
        Line::Exits => log!(cx, Info, "agent: shutdown complete"),
        // Nomad says nothing of these, or never does them.
        Line::Joining(_)
        | Line::Joined(_)
        | Line::ForcesOut(_)
        | Line::LeaderAnnounced { .. }
        | Line::HasRaftData
        | Line::WritesCatalog(..)
        | Line::LeaderNotTracked
        | Line::ServerFails { .. }
        | Line::Drains(_) => {}
    }
}
