//! What the scripts do to real agents: requests to the HTTP API, and files.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use churnsim_engine::{Duration, HostId, SocketAddr};
use churnsim_real::http::{Api, Method, Request, Response, StatusCode};
use churnsim_real::{RealDriver, output_of, tool, write};
use churnsim_scenario::{Done, Driver, HostAction};
use serde_json::{Value, json};

use super::{Cue, RealClusters, RealProduct, can_transfer};
use crate::autopilot;
use crate::cluster::commands::refused;
use crate::cluster::{Answer, ClusterOps, Operation, Refusal, World, boot};
use crate::raft::{Configuration, Server};

/// The product's byte for Raft, Raft's byte for the request, and its header in MessagePack.
const TIMEOUT_NOW: &[u8] = b"\x01\x03\x81\xafProtocolVersion\x03";
/// An election in a transfer takes one round trip. This leaves time to see its result.
const TRANSFER_PATIENCE: Duration = Duration::secs(3);
/// What an error says if a pooled connection had died, or an earlier dial failed.
const BROKEN_CONNECTION: [&str; 6] =
    ["EOF", "stream closed", "session shutdown", "connection reset", "broken pipe", "lead thread"];

impl<P: RealProduct> ClusterOps<P> for RealDriver<RealClusters<P>> {
    fn ledger(&self) -> &World<P> {
        &self.ledger
    }

    fn ledger_mut(&mut self) -> &mut World<P> {
        &mut self.ledger
    }

    fn copy_disk(&mut self, from: HostId, to: HostId) {
        if self.disk(from).exists() {
            self.attempt(|driver| {
                output_of(tool("cp").arg("-R").arg(driver.disk(from)).arg(driver.disk(to)), "").map(drop)
            });
        }
    }

    fn write_peers(&mut self, host: HostId, configuration: &Configuration) {
        let peer = |server: &Server| json!({ "id": server.id.to_string(), "address": server.address.to_string(), "non_voter": false });
        let peers: Value = configuration.servers().iter().map(peer).collect();
        let directory = self.disk(host).join("raft");
        self.attempt(|_| {
            std::fs::create_dir_all(&directory).map_err(|error| format!("cannot write peers.json: {error}"))?;
            write(&directory.join("peers.json"), &peers.to_string())
        });
    }

    fn can_transfer(&self) -> bool {
        can_transfer(&self.ledger.system)
    }

    async fn launch(cue: &Cue<'_, P>, host: HostId) -> Done {
        Self::act(cue, host, &HostAction::Start).await
    }

    async fn launch_clients(cue: &Cue<'_, P>, servers: &[HostId], clients: &[HostId]) -> Done {
        boot::start_in_turn(cue, clients, servers[0], |_, _| Ok(())).await
    }

    async fn ask(cue: &Cue<'_, P>, host: HostId, operation: &Operation<P::Operation>) -> Done<Answer> {
        let requests = P::requests(cue.world().hosts(), operation);
        let mut outcome = refused("there is nothing to ask");
        for request in requests {
            let answer = send(cue, host, request).await?;
            outcome = Ok(if let Ok(Ok(value)) = outcome { Ok(value) } else { answer });
        }
        outcome
    }

    async fn leave(cue: &Cue<'_, P>, host: HostId) -> Done {
        let boot = cue.world().hosts()[host].boots;
        // The agent may exit before it has answered.
        Self::call(cue, host, move || drop(Api::of(host, P::HTTP_PORT, None).send(&Request::put(P::LEAVE, ""))))
            .await?;
        cue.until(|driver| driver.hosts()[host].has_exited(boot)).await;
        Ok(())
    }

    /// Few releases have a command for it, so the voter is sent what a leader would send it: Raft's `TimeoutNow`.
    async fn transfer(cue: &Cue<'_, P>, leader: HostId, heir: HostId) {
        let address_of = |host| cue.world().hosts()[host].started_as.ip;
        let of_leader = address_of(leader);
        let of_heir = address_of(heir);
        let follows = |driver: &Self| driver.view().raft(heir).is_some_and(|raft| raft.leader == Some(of_leader));
        // One that does not follow the leader yet may lack entries, and would only unseat it.
        if cue.within(TRANSFER_PATIENCE, cue.until(follows)).await.is_ok() {
            // If it fails, the host does not come to lead, and the next try follows.
            std::thread::spawn(move || tell_to_stand(of_heir.port(P::PORT)));
            drop(cue.within(TRANSFER_PATIENCE, cue.until(|driver| driver.view().leading(heir).is_some())).await);
        }
    }

    async fn autopilot_config(cue: &Cue<'_, P>, via: HostId) -> Done<Option<autopilot::Config>> {
        let body = send(cue, via, Request::get(P::AUTOPILOT)).await?.ok().flatten();
        Ok(body.and_then(|body| P::parse_autopilot(&body)))
    }
}

async fn send<P: RealProduct>(cue: &Cue<'_, P>, host: HostId, request: Request) -> Done<Answer> {
    let may_find_nothing = request.method == Method::GET;
    let sent = RealDriver::call(cue, host, move || Api::of(host, P::HTTP_PORT, None).send(&request)).await?;
    let Response { status, body } =
        sent.or_else(|error| refused(format!("{} does not answer: {error}", cue.world().ledger.handle(host))))?;
    Ok(match status {
        StatusCode::NOT_FOUND if may_find_nothing => Ok(None),
        _ if status.is_success() => Ok(Some(body.into())),
        _ => Err(Refusal {
            status: Some(status.as_u16()),
            is_broken_connection: status.is_server_error() && BROKEN_CONNECTION.iter().any(|sign| body.contains(sign)),
            text: body.trim().to_owned(),
        }),
    })
}

fn tell_to_stand(address: SocketAddr) -> io::Result<()> {
    let mut stream = TcpStream::connect(address.to_string())?;
    stream.set_read_timeout(Some(std::time::Duration::from_micros(TRANSFER_PATIENCE.as_micros())))?;
    stream.write_all(TIMEOUT_NOW)?;
    stream.read(&mut [0; 64]).map(drop)
}
