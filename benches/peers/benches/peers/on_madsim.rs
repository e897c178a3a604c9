//! The workloads on madsim's raw endpoints, its cheapest.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use madsim::net::Endpoint;
use madsim::runtime::Runtime;
use madsim::time::{Instant, sleep, sleep_until};

use crate::{FANOUT, Job, LOSS, PERIOD_MS, Payload, Traffic, other};

fn address(node: usize) -> SocketAddr {
    (Ipv4Addr::from_bits(0x0a00_0001 + node as u32), 9).into()
}

async fn node(own: usize, job: Job, received: Arc<AtomicU64>) -> std::io::Result<()> {
    let endpoint = Endpoint::bind(address(own)).await?;
    let sender = endpoint.clone();
    madsim::task::spawn(async move {
        let mut rng = fastrand::Rng::with_seed(job.seed << 32 | own as u64);
        let mut next = Instant::now() + Duration::from_millis(rng.u64(1..=PERIOD_MS));
        let count = if job.traffic == Traffic::Gossip { FANOUT } else { usize::from(own == 0) };
        loop {
            sleep_until(next).await;
            for _ in 0..count {
                _ = sender.send_to_raw(address(other(own, rng.usize(..job.nodes - 1))), 0, Box::new([1u64; 8])).await;
            }
            if job.traffic == Traffic::PingPong {
                break;
            }
            next += Duration::from_millis(PERIOD_MS);
        }
    });
    loop {
        let (message, from) = endpoint.recv_from_raw(0).await?;
        received.fetch_add(message.downcast_ref::<Payload>().map_or(0, |message| message[0]), Ordering::Relaxed);
        if job.traffic == Traffic::PingPong {
            endpoint.send_to_raw(from, 0, message).await?;
        }
    }
}

pub fn run(job: Job) -> u64 {
    let mut config = madsim::Config::default();
    config.net.send_latency = Duration::from_millis(1)..Duration::from_millis(10);
    config.net.packet_loss_rate = if job.traffic == Traffic::Gossip { LOSS } else { 0.0 };
    let (runtime, received) = (Runtime::with_seed_and_config(job.seed, config), Arc::new(AtomicU64::new(0)));
    for own in 0..job.nodes {
        runtime.create_node().ip(address(own).ip()).build().spawn(node(own, job, Arc::clone(&received)));
    }
    runtime.block_on(async { sleep(Duration::from_secs(job.seconds)).await });
    received.load(Ordering::Relaxed)
}
