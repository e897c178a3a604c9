//! The workloads on turmoil's UDP. A tick of 10 ms flatters it, as its cost is per tick; it rounds hops up to that.

use std::cell::Cell;
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, interval_at};
use turmoil::net::UdpSocket;

use crate::{FANOUT, Job, LOSS, PERIOD_MS, Traffic, other};

const PORT: u16 = 9;

async fn node(own: usize, job: Job, peers: Rc<[IpAddr]>, received: Rc<Cell<u64>>) -> turmoil::Result {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT)).await?;
    let mut rng = fastrand::Rng::with_seed(job.seed << 32 | own as u64);
    let first = Instant::now() + Duration::from_millis(rng.u64(1..=PERIOD_MS));
    let (mut ticks, mut buffer) = (interval_at(first, Duration::from_millis(PERIOD_MS)), [1; 64]);
    if job.traffic == Traffic::PingPong && own == 0 {
        socket.send_to(&buffer, (peers[1], PORT)).await?;
    }
    loop {
        tokio::select! {
            biased;
            arrival = socket.recv_from(&mut buffer) => {
                received.set(received.get() + u64::from(buffer[0]));
                if job.traffic == Traffic::PingPong {
                    socket.send_to(&buffer, arrival?.1).await?;
                }
            }
            _ = ticks.tick(), if job.traffic == Traffic::Gossip => for _ in 0..FANOUT {
                socket.send_to(&buffer, (peers[other(own, rng.usize(..job.nodes - 1))], PORT)).await?;
            }
        }
    }
}

pub fn run(job: Job) -> u64 {
    let mut sim = turmoil::Builder::new()
        .rng_seed(job.seed)
        .tick_duration(Duration::from_millis(10))
        .simulation_duration(Duration::from_secs(job.seconds + 1))
        .min_message_latency(Duration::from_millis(1))
        .max_message_latency(Duration::from_millis(10))
        .fail_rate(if job.traffic == Traffic::Gossip { LOSS } else { 0.0 })
        .repair_rate(1.0)
        .build();
    // It has no uniform latency. This curve has the same mean.
    sim.set_message_latency_curve(1.4);
    let peers: Rc<[IpAddr]> = (0..job.nodes).map(|index| sim.lookup(format!("n{index}"))).collect();
    let received = Rc::new(Cell::new(0));
    for own in 0..job.nodes {
        let (peers, received) = (Rc::clone(&peers), Rc::clone(&received));
        sim.host(format!("n{own}"), move || node(own, job, Rc::clone(&peers), Rc::clone(&received)));
    }
    while sim.elapsed() < Duration::from_secs(job.seconds) {
        sim.step().expect("no node fails");
    }
    received.get()
}
