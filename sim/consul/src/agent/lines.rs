//! The shared agent's log lines, in the words of Consul 1.7.3.

use churnsim_engine::{Ip, log};
use churnsim_hashicorp::agent::{self, Line, Peer, Standing};
use churnsim_hashicorp::serf::MemberEvent;
use churnsim_hashicorp::store;

use super::{Agent, Command, Cx, RPC_PORT, Request};

pub fn write(cx: &mut Cx, line: Line<Agent>) {
    match line {
        Line::KeyringWins => {
            log!(cx, Warn, "agent: keyring doesn't include key provided with -encrypt, using keyring: keyring=LAN")
        }
        Line::RetryJoining(names) => log!(cx, Info, "agent: (LAN) joining: lan_addresses=[{}]", names.join(", ")),
        Line::Joining(addresses) => write(cx, Line::RetryJoining(&Vec::from_iter(addresses.iter().map(Ip::to_string)))),
        Line::Joined(count) => log!(cx, Info, "agent: (LAN) joined: number_of_nodes={count}"),
        Line::RetryJoined(count) => {
            log!(cx, Info, "agent: Join cluster completed. Synced with initial agents: cluster=LAN num_agents={count}")
        }
        Line::RetryJoinFails { wait, error } => {
            log!(
                cx,
                Warn,
                "agent: Join cluster failed, will retry: cluster=LAN retry_interval={wait} error=\"{error}\""
            )
        }
        Line::RetryJoinGivesUp => {
            log!(cx, Error, "agent: Retry join failed: error=\"agent: max join LAN retry exhausted, exiting\"")
        }
        Line::ForcesOut(name) => log!(cx, Info, "agent: Force leaving node: node={}", cx.text(name)),
        Line::ServerEvent(event, peer) => {
            let verb = match event {
                MemberEvent::Join => "Adding",
                MemberEvent::Update => "Updating",
                MemberEvent::Failed | MemberEvent::Leave | MemberEvent::Reap => "Removing",
            };
            log!(cx, Info, "agent.server: {verb} LAN server: server={}", server(peer));
        }
        Line::LeaderAnnounced { to, leader } => {
            let logger = if to.meta.is_server() { "agent.server" } else { "agent.client" };
            log!(cx, Info, "{logger}: New leader elected: payload={}", cx.text(leader));
        }
        Line::HasRaftData => log!(cx, Info, "agent.server: Raft data found, disabling bootstrap mode"),
        Line::ExpectDiffers(peer) => {
            let what = "Member has a conflicting expect value. All nodes should expect the same number.";
            log!(cx, Error, "agent.server: {what}: member={peer}");
        }
        Line::RivalBootstraps(peer) => {
            log!(cx, Error, "agent.server: Member has bootstrap mode. Expect disabled.: member={peer}")
        }
        Line::Bootstraps { peers } => {
            log!(cx, Info, "agent.server: Found expected number of peers, attempting bootstrap: peers={peers}")
        }
        Line::BootstrapFails(error) => log!(cx, Error, "agent.server: Failed to bootstrap cluster: error=\"{error}\""),
        Line::FindsCluster(peer) => {
            log!(
                cx,
                Info,
                "agent.server: Existing Raft peers reported by server, disabling bootstrap mode: server={peer}"
            )
        }
        Line::PeerIsSilent { peer, wait, error } => {
            let what = "Failed to confirm peer status for server (will retry).";
            log!(cx, Error, "agent.server: {what}: server={peer} retry_interval={wait} error=\"{error}\"");
        }
        Line::LeadershipAcquired => log!(cx, Info, "agent.server: cluster leadership acquired"),
        Line::LeadershipLost => log!(cx, Info, "agent.server: cluster leadership lost"),
        Line::BarrierFails(error) => log!(cx, Error, "agent.server: failed to wait for barrier: error=\"{error}\""),
        Line::ReconcileFails(error) => log!(cx, Error, "agent.server: failed to reconcile member: error=\"{error}\""),
        Line::WritesCatalog(name, standing) => {
            let [what, reason] = match standing {
                Standing::Alive => ["member joined, marking health alive", ""],
                Standing::Failed => ["member failed, marking health critical", ""],
                Standing::Left => ["deregistering member", " reason=left"],
                Standing::Reaped => ["deregistering member", " reason=reaped"],
            };
            log!(cx, Info, "agent.server: {what}: member={name}{reason}");
        }
        Line::RemovesDuplicateId(id) => log!(cx, Info, "agent.server: removed server with duplicate ID: id={id}"),
        Line::RemovesDuplicateAddress(ip) => {
            log!(cx, Info, "agent.server: removed server with duplicate address: address={}", ip.port(RPC_PORT))
        }
        Line::RemovesServer(id) => log!(cx, Info, "agent.server: removing server by ID: id={id}"),
        Line::LeaderNotTracked => {
            let what = "Raft has a leader but other tracking of the node would indicate that the node is unhealthy or \
                        does not exist. The network may be misconfigured.";
            log!(cx, Warn, "agent.server: {what}");
        }
        Line::ServerFails { server, request, error } => {
            let what = "agent.client: RPC failed to server";
            log!(cx, Error, "{what}: method={} server={} error=\"{error}\"", method(request), server.port(RPC_PORT));
        }
        Line::StatsFail(id, error) => {
            log!(cx, Warn, "agent: error getting server health from server: server={id} error=\"{error}\"")
        }
        Line::RequestFails(error) => log!(cx, Error, "agent.http: Request error: error=\"{error}\""),
        Line::Terminated { leaves } => {
            log!(cx, Info, "agent: Caught: signal=terminated");
            let what = if leaves { "Gracefully shutting down agent..." } else { "Graceful shutdown disabled. Exiting" };
            log!(cx, Info, "agent: {what}");
        }
        Line::Leaves { is_server: true } => log!(cx, Info, "agent.server: server starting leave"),
        Line::Leaves { is_server: false } => log!(cx, Info, "agent.client: client starting leave"),
        Line::CannotRemoveItself(error) => {
            log!(cx, Error, "agent.server: failed to remove ourself as raft peer: error=\"{error}\"")
        }
        Line::Drains(time) => log!(cx, Info, "agent.server: Waiting to drain RPC traffic: drain_time={time}"),
        Line::Exits => log!(cx, Info, "agent: shutdown complete"),
    }
}

pub fn server(peer: &Peer) -> String {
    format!("\"{peer} (Addr: tcp/{}) (DC: {})\"", peer.ip.port(RPC_PORT), peer.meta.datacenter)
}

fn method(request: &agent::Request<Agent>) -> &'static str {
    use agent::Request::*;
    match request {
        Write(command) => match **command {
            store::Command::Put(_) => "KVS.Apply",
            store::Command::Autopilot(_) => "Operator.AutopilotSetConfiguration",
            store::Command::Own(Command::Register(_)) => "Catalog.Register",
            store::Command::Own(_) => "Catalog.Deregister",
        },
        Get(_) => "KVS.Get",
        RemovePeer(..) => "Operator.RaftRemovePeerByID",
        Save | Restore(_) => "Snapshot",
        Own(Request::Node(_)) => "Catalog.NodeServiceList",
        Own(Request::Coordinate) => "Coordinate.Update",
        Peers => "Status.Peers",
        Stats => "Status.RaftStats",
        Ping => "Status.Ping",
    }
}
