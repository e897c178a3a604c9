//! What the scripts do to real agents: requests to the HTTP API, and files.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use churnsim_engine::{Duration, HostId, SocketAddr};
use churnsim_real::http::{Api, Request, Response};
use churnsim_real::{RealDriver, output_of, tool, write};
use churnsim_scenario::{Done, Driver, HostAction};
use serde_json::{Value, json};

use super::{Cue, RealClusters, RealProduct, api, can_transfer};
use crate::autopilot;
use crate::cluster::commands::refused;
use crate::cluster::{ClusterOps, World, boot};
use crate::operator::{Answer, Operation};
use crate::raft::{Configuration, Server};

/// Raft's byte for the request, and its header in MessagePack.
const TIMEOUT_NOW: &[u8] = b"\x03\x81\xafProtocolVersion\x03";
/// An election in a transfer takes one round trip. This leaves time to see its result.
const TRANSFER_PATIENCE: Duration = Duration::secs(3);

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
        let address = |server: &Server| match server.name {
            Some(name) => format!("{}:{}", self.hosts().text(name), P::PORT.0),
            None => server.address.to_string(),
        };
        let peer =
            |server: &Server| json!({ "id": server.id.to_string(), "address": address(server), "non_voter": false });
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
        P::ask(cue, host, operation).await
    }

    async fn leave(cue: &Cue<'_, P>, host: HostId) -> Done {
        let boot = cue.world().hosts()[host].boots;
        match P::LEAVE {
            // The agent may exit before it has answered.
            Some(path) => {
                Self::call(cue, host, move || drop(Api::of(host, P::HTTP_PORT, None).send(&Request::put(path, ""))))
                    .await?
            }
            None => cue.world().interrupt(host),
        }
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
        if let Some((_, opening)) = P::TRANSFERS
            && cue.within(TRANSFER_PATIENCE, cue.until(follows)).await.is_ok()
        {
            // If it fails, the host does not come to lead, and the next try follows.
            std::thread::spawn(move || tell_to_stand(of_heir.port(P::PORT), opening));
            drop(cue.within(TRANSFER_PATIENCE, cue.until(|driver| driver.view().leading(heir).is_some())).await);
        }
    }

    async fn autopilot_config(cue: &Cue<'_, P>, via: HostId) -> Done<Option<autopilot::Config>> {
        let body: Option<Value> = send(cue, via, P::autopilot_request()).await?.json();
        Ok(body.and_then(|body| api::read_autopilot(body.get("data").unwrap_or(&body))))
    }
}

pub async fn ask_by_requests<P: RealProduct>(
    cue: &Cue<'_, P>,
    host: HostId,
    operation: &Operation<P::Operation>,
) -> Done<Answer> {
    let requests = {
        let driver = &mut *cue.world();
        let World { sim, state, .. } = &mut driver.ledger;
        let renamed = match *operation {
            Operation::ForceLeave { name, prune } => {
                let text = P::name_in_gossip(&state.fleet[host].config, sim.hosts().text(name));
                Some(Operation::ForceLeave { name: sim.hosts_mut().intern(&text), prune })
            }
            _ => None,
        };
        P::requests(sim.hosts(), renamed.as_ref().unwrap_or(operation), &mut driver.system.keys)
    };
    let mut outcome = refused("there is nothing to ask");
    for request in requests {
        let answer = P::answer(operation, send(cue, host, request).await?);
        outcome = Ok(if let Ok(Ok(value)) = outcome { Ok(value) } else { answer });
    }
    outcome
}

pub async fn send<P: RealProduct>(cue: &Cue<'_, P>, host: HostId, request: Request) -> Done<Response> {
    let sent = RealDriver::call(cue, host, move || Api::of(host, P::HTTP_PORT, None).send(&request)).await?;
    sent.or_else(|error| refused(format!("{} does not answer: {error}", cue.world().ledger.handle(host))))
}

fn tell_to_stand(address: SocketAddr, opening: u8) -> io::Result<()> {
    let mut stream = TcpStream::connect(address.to_string())?;
    stream.set_read_timeout(Some(std::time::Duration::from_micros(TRANSFER_PATIENCE.as_micros())))?;
    stream.write_all(&[&[opening], TIMEOUT_NOW].concat())?;
    stream.read(&mut [0; 64]).map(drop)
}
