//! Each library by itself, embedded in the least process that can hold it.

mod autopilot;
mod memberlist;
mod raft;
mod serf;

use churnsim_engine::{Duration, HostId, Ip, Process, Sim};

fn hosts<P: Process, const N: usize>(seed: u64) -> (Sim<P>, [HostId; N]) {
    let mut sim = Sim::new(seed);
    let hosts = std::array::from_fn(|index| sim.add_host(&format!("n{index}")));
    (sim, hosts)
}

fn ip<P: Process>(sim: &Sim<P>, host: HostId) -> Ip {
    sim.hosts()[host].identity.ip
}

/// Lets that time pass, and returns what the processes have reported.
fn run<P: Process>(sim: &mut Sim<P>, time: Duration) -> Vec<(HostId, P::Report)> {
    let until = sim.now() + time;
    while sim.run_until(until).unwrap() {}
    let mut reports = Vec::new();
    sim.take_reports(&mut reports);
    reports
}

fn secs(count: u64) -> Duration {
    Duration::secs(count)
}
