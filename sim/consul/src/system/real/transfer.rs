//! `make_leader`. Few releases have a command for it, so the voter is sent what a leader would send it: Raft's `TimeoutNow`.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use churnsim_engine::{Duration, HostId, Ip};
use churnsim_scenario::{Done, Driver};

use super::rig::{Cue, Rig};
use crate::system::commands::refused;
use crate::wire::RPC_PORT;
use crate::{Consul, Version};

/// The first release whose Raft knows the request.
pub const SINCE: Version = Version(1, 5, 2);
/// Consul's byte for Raft, Raft's byte for the request, and its header in MessagePack.
const TIMEOUT_NOW: &[u8] = b"\x01\x03\x81\xafProtocolVersion\x03";
/// An election in a transfer takes one round trip. This leaves time to see its result.
const PATIENCE: Duration = Duration::secs(3);

pub fn can_transfer(consul: &Consul) -> bool {
    consul.clusters.iter().all(|cluster| cluster.version >= SINCE)
}

/// Waits for a leader, has the host stand, and tries again if somebody else wins.
pub async fn make_leader(cue: &Cue<'_>, host: HostId) -> Done {
    let look = |rig: &mut Rig| {
        if !rig.is_server(host) || rig.sight(host).is_none() {
            return Some(refused(format!("{} is not a running server", rig.handle(host))));
        }
        let leader = rig.leading(host).or_else(|| rig.leader(rig.cluster(host)))?;
        let id = rig.hosts()[host].started_as.id.to_string();
        if !leader.sight.voters().any(|seat| seat.id == id) {
            return Some(refused(format!("{} is not a voter", rig.handle(host))));
        }
        // One that does not follow the leader yet may lack entries, and would only unseat it.
        (rig.sight(host)?.leader == leader.sight.leader).then_some(Ok(leader.host))
    };
    while cue.wait_for(look).await? != host {
        let ip = cue.world().hosts()[host].started_as.ip;
        // If it fails, the host does not come to lead, and the next turn tries again.
        std::thread::spawn(move || tell_to_stand(ip));
        drop(cue.within(PATIENCE, cue.until(|rig| rig.leading(host).is_some())).await);
    }
    Ok(())
}

fn tell_to_stand(ip: Ip) -> io::Result<()> {
    let mut stream = TcpStream::connect(ip.port(RPC_PORT).to_string())?;
    stream.set_read_timeout(Some(std::time::Duration::from_micros(PATIENCE.as_micros())))?;
    stream.write_all(TIMEOUT_NOW)?;
    stream.read(&mut [0; 64]).map(drop)
}
