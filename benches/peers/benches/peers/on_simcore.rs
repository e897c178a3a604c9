//! The workloads on simcore, with callbacks, its own generator, and its FIFO path for periodic timers.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;

use serde::Serialize;
use simcore::{Event, EventHandler, Id, Simulation, SimulationContext};

use crate::{FANOUT, Job, LOSS, PERIOD_MS, Payload, Traffic, other};

const PERIOD: f64 = PERIOD_MS as f64 / 1000.0;

#[derive(Clone, Serialize)]
struct Message(Payload);

#[derive(Clone, Serialize)]
struct Tick;

struct Node {
    cx: SimulationContext,
    job: Job,
    received: u64,
}

impl Node {
    fn send(&self, to: Id) {
        self.cx.emit(Message([1; 8]), to, 0.001 + 0.009 * self.cx.rand());
    }
}

impl EventHandler for Node {
    fn on(&mut self, event: Event) {
        if let Some(Message(message)) = event.data.downcast_ref() {
            self.received += black_box(message[0]);
            if self.job.traffic == Traffic::PingPong {
                self.send(event.src);
            }
            return;
        }
        for _ in 0..FANOUT {
            let peer = other(self.cx.id() as usize, self.cx.gen_range(0..self.job.nodes - 1));
            if self.cx.rand() >= LOSS {
                self.send(peer as Id);
            }
        }
        self.cx.emit_ordered_self(Tick, PERIOD);
    }
}

pub fn run(job: Job) -> u64 {
    let mut sim = Simulation::new(job.seed);
    let mut nodes = Vec::new();
    for name in (0..job.nodes).map(|index| format!("n{index}")) {
        let node = Rc::new(RefCell::new(Node { cx: sim.create_context(&name), job, received: 0 }));
        sim.add_handler(&name, node.clone());
        nodes.push(node);
    }
    match job.traffic {
        Traffic::PingPong => nodes[0].borrow().send(1),
        Traffic::Gossip => nodes.iter().for_each(|node| _ = node.borrow().cx.emit_self(Tick, PERIOD * sim.rand())),
    }
    sim.step_until_time(job.seconds as f64);
    nodes.iter().map(|node| node.borrow().received).sum()
}
