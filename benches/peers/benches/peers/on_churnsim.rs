//! The workloads on churnsim's public engine, with its real network model.

use std::hint::black_box;
use std::rc::Rc;

use churnsim_engine::{Context, Duration, DurationRange, Ip, Port, Process, Share, Sim, Time};

use crate::{FANOUT, Job, LOSS, PERIOD_MS, Payload, Traffic, other};

const PORT: Port = Port(9);
const PERIOD: Duration = Duration::millis(PERIOD_MS);

struct Node {
    own: usize,
    peers: Rc<[Ip]>,
    traffic: Traffic,
    received: u64,
}

impl Process for Node {
    type Message = Payload;
    type Timer = ();
    type Disk = ();
    type Report = ();

    fn on_datagram(&mut self, cx: &mut Context<Self>, from: Ip, message: Payload) {
        self.received += black_box(message[0]);
        if self.traffic == Traffic::PingPong {
            cx.send(from.port(PORT), message);
        }
    }

    fn on_timer(&mut self, cx: &mut Context<Self>, (): ()) {
        for _ in 0..FANOUT {
            let peer = self.peers[other(self.own, cx.rng().index(self.peers.len() - 1))];
            cx.send(peer.port(PORT), [1; 8]);
        }
        cx.set_timer(PERIOD, ());
    }

    fn disk(&self, _: Time) {}
}

pub fn run(Job { traffic, nodes, seconds, seed }: Job) -> u64 {
    let mut sim = Sim::<Node>::new(seed);
    sim.network_mut().latency = DurationRange::new(Duration::millis(1), Duration::millis(10));
    if traffic == Traffic::Gossip {
        sim.network_mut().loss = Share::per_million((LOSS * 1e6) as u32);
    }
    let hosts: Vec<_> = (0..nodes).map(|index| sim.add_host(&format!("n{index}"))).collect();
    let peers: Rc<[Ip]> = hosts.iter().map(|&host| sim.hosts()[host].identity.ip).collect();
    for (own, &host) in hosts.iter().enumerate() {
        sim.start(host, |cx, ()| {
            if traffic == Traffic::Gossip {
                let first = cx.rng().up_to(PERIOD);
                cx.set_timer(first, ());
            } else if own == 0 {
                cx.send(peers[1].port(PORT), [1; 8]);
            }
            Node { own, peers: Rc::clone(&peers), traffic, received: 0 }
        });
    }
    sim.run_until(Time::ZERO + Duration::secs(seconds)).expect("there is no limit");
    hosts.iter().filter_map(|&host| sim.process(host)).map(|node| node.received).sum()
}
