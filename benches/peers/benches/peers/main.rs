//! Runs each workload on each engine, checks what was delivered, and prints CSV.
//!
//! Messages carry 64 bytes and take 1 to 10 ms. In ping-pong, two nodes send one message back and forth. In gossip,
//! each node sends to 3 random peers every 200 ms, and 1% is lost. Arguments choose rows by a part of their name.

mod on_churnsim;
#[cfg(madsim)]
mod on_madsim;
mod on_simcore;
#[cfg(not(madsim))]
mod on_turmoil;

use cpu_time::ProcessTime;

type Payload = [u64; 8];

const PERIOD_MS: u64 = 200;
const FANOUT: usize = 3;
const LOSS: f64 = 0.01;
const MEAN_LATENCY_S: f64 = 0.0055;
/// Each measurement is sized to at least this much CPU time, and the median of them counts.
const CPU_SECONDS: f64 = 0.3;
const PASSES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Traffic {
    PingPong,
    Gossip,
}

/// One simulation.
#[derive(Clone, Copy)]
struct Job {
    traffic: Traffic,
    nodes: usize,
    seconds: u64,
    seed: u64,
}

struct Engine {
    name: &'static str,
    /// Returns how many messages were delivered.
    run: fn(Job) -> u64,
    most_nodes: usize,
    /// What its granularity adds to a hop of ping-pong, at most.
    hop_overhead_s: f64,
}

const ENGINES: [Engine; 3] = [
    Engine { name: "churnsim", run: on_churnsim::run, most_nodes: usize::MAX, hop_overhead_s: 0.0 },
    Engine { name: "simcore", run: on_simcore::run, most_nodes: usize::MAX, hop_overhead_s: 0.0 },
    #[cfg(not(madsim))]
    Engine { name: "turmoil", run: on_turmoil::run, most_nodes: 100, hop_overhead_s: 0.005 },
    #[cfg(madsim)]
    Engine { name: "madsim", run: on_madsim::run, most_nodes: usize::MAX, hop_overhead_s: 0.002 },
];

/// Each workload's name, traffic and nodes, and whether it counts seeds of 10 s in place of messages.
const WORKLOADS: [(&str, Traffic, usize, bool); 5] = [
    ("ping-pong", Traffic::PingPong, 2, false),
    ("gossip-5", Traffic::Gossip, 5, false),
    ("gossip-100", Traffic::Gossip, 100, false),
    ("gossip-1000", Traffic::Gossip, 1000, false),
    ("short-runs", Traffic::Gossip, 5, true),
];

/// Any node but `own`, from a draw below `nodes - 1`.
fn other(own: usize, drawn: usize) -> usize {
    drawn + usize::from(drawn >= own)
}

/// Runs `size` units of work, and returns the CPU time and what the workload counts.
fn measure(engine: &Engine, traffic: Traffic, nodes: usize, counts_seeds: bool, size: u64) -> (f64, u64) {
    let (seeds, seconds) = if counts_seeds { (size, 10) } else { (1, 5 * size) };
    let start = ProcessTime::now();
    let delivered: u64 = (0..seeds).map(|seed| (engine.run)(Job { traffic, nodes, seconds, seed })).sum();
    let cpu = start.elapsed().as_secs_f64();
    let (least, most) = match traffic {
        Traffic::PingPong => (1.0 / (MEAN_LATENCY_S + engine.hop_overhead_s), 1.0 / MEAN_LATENCY_S),
        Traffic::Gossip => [(nodes * FANOUT) as f64 * (1.0 - LOSS) * 1000.0 / PERIOD_MS as f64; 2].into(),
    };
    let rate = delivered as f64 / (seeds * seconds) as f64;
    assert!((0.95 * least..1.05 * most).contains(&rate), "{} delivers {rate} a second, not {most}", engine.name);
    (cpu, if counts_seeds { seeds } else { delivered })
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("workload,engine,per_cpu_second");
    for (workload, traffic, nodes, counts_seeds) in WORKLOADS {
        let is_wanted = |engine: &&Engine| {
            wanted.is_empty() || wanted.iter().any(|part| format!("{workload},{}", engine.name).contains(part))
        };
        for engine in ENGINES.iter().filter(is_wanted).filter(|engine| nodes <= engine.most_nodes) {
            let run = |size| measure(engine, traffic, nodes, counts_seeds, size);
            let size = (0..).map(|power| 1 << power).find(|&size| run(size).0 >= CPU_SECONDS).expect("work takes time");
            let mut rates = [size; PASSES].map(run).map(|(cpu, count)| count as f64 / cpu);
            rates.sort_by(f64::total_cmp);
            println!("{workload},{},{:.0}", engine.name, rates[PASSES / 2]);
        }
    }
}
