use churnsim_engine::*;
use churnsim_hashicorp::autopilot::{self, *};
use churnsim_hashicorp::raft::{self, Change, Raft, Server, ServerId, Stable, Stats};
use derive_more::From;

use super::raft::{Message, Numbers, PORT, deliver, open, voter};
use super::{hosts, run, secs};

#[derive(Clone, Copy, From)]
enum Timer {
    Raft(raft::Timer),
    Autopilot(autopilot::Timer),
    /// A server answers, with the leader's own statistics.
    Answer(Round, ServerId),
}

#[derive(From)]
enum Report {
    Raft(#[expect(dead_code)] raft::Report),
    Autopilot(#[expect(dead_code)] autopilot::Report),
}

/// The servers as the test says that they are, and those that autopilot has given up on.
#[derive(Clone, Default)]
struct Roll {
    servers: Vec<KnownServer>,
    removed: Vec<ServerId>,
}

impl KnownServers for Roll {
    fn all(&self) -> impl Iterator<Item = KnownServer> {
        self.servers.iter().copied()
    }
}

impl Delegate<Pilot> for Roll {
    fn known_servers(&self) -> impl KnownServers {
        self.clone()
    }
    fn fetch_stats(&mut self, cx: &mut Context<Pilot>, server: KnownServer, round: Round) -> Fetch {
        if server.ip == cx.ip() {
            return Fetch::Own;
        }
        cx.set_timer(Duration::millis(1), Timer::Answer(round, server.id));
        Fetch::Asked
    }
    fn remove_failed_server(&mut self, _: &mut Context<Pilot>, _: &mut raft::Raft<Pilot>, server: KnownServer) {
        self.removed.push(server.id);
    }
}

struct Pilot {
    raft: Raft<Self>,
    autopilot: Autopilot,
    roll: Roll,
}

impl raft::Application for Pilot {
    type StateMachine = Numbers;
    /// Whether it is autopilot.
    type Waiter = bool;
    type AddressProvider = ();

    const PORT: Port = PORT;
    const LOGGER: &str = "raft";
}

impl Application for Pilot {
    const WAITER: bool = true;
    const AUTOPILOT_LOGGER: &str = "autopilot";

    fn config(_: &Numbers) -> Option<Config> {
        Some(Config { min_quorum: 3, ..Config::DEFAULT })
    }
}

impl Pilot {
    fn settle(&mut self, cx: &mut Context<Self>) {
        while let Some(event) = self.raft.events.pop_front() {
            match event {
                raft::Event::LeadershipAcquired => self.autopilot.start_leading(cx),
                raft::Event::LeadershipLost => self.autopilot.stop_leading(cx),
                raft::Event::Done(true, _) => self.autopilot.on_change_done(cx, &mut self.raft, &mut self.roll),
                raft::Event::Done(false, _) => {}
            }
        }
    }
}

impl Process for Pilot {
    type Message = Message;
    type Timer = Timer;
    type Disk = Stable<Numbers>;
    type Report = Report;

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, _: Message) {}
    fn on_stream(&mut self, cx: &mut Context<Self>, stream: Stream, message: Message) {
        deliver(&mut self.raft, cx, stream, message);
        self.settle(cx);
    }
    fn on_timer(&mut self, cx: &mut Context<Self>, timer: Timer) {
        match timer {
            Timer::Raft(timer) => self.raft.on_timer(cx, timer),
            Timer::Autopilot(timer) => self.autopilot.on_timer(cx, &mut self.raft, &mut self.roll, timer),
            Timer::Answer(round, id) => {
                let stats: Stats = self.raft.stats(cx.tick());
                self.autopilot.on_stats(cx, &self.raft, round, id, Some(stats));
            }
        }
        self.settle(cx);
    }
    fn disk(&self, _: Time) -> Stable<Numbers> {
        self.raft.stable().clone()
    }
}

/// Seven running servers, of which the first so many are voters. Returns the leader too.
fn cluster(voters: usize, rules: Rules) -> (Sim<Pilot>, [Server; 7], HostId) {
    let (mut sim, hosts) = hosts::<Pilot, 7>(1);
    let servers = hosts.map(|host| voter(sim.hosts(), host));
    let known = |(host, server): (HostId, Server)| KnownServer {
        id: server.id,
        name: Some(sim.hosts()[host].identity.name),
        ip: server.address.ip,
        status: NodeStatus::Alive,
    };
    let roll = Roll { servers: hosts.into_iter().zip(servers).map(known).collect(), removed: Vec::new() };
    for (index, host) in hosts.into_iter().enumerate() {
        let first = if index < voters { servers[..voters].to_vec() } else { Vec::new() };
        sim.start(host, |cx, disk| Pilot {
            raft: open(cx, raft::Rules::LATEST, disk, first),
            autopilot: Autopilot::start(cx, rules, Config::DEFAULT),
            roll: roll.clone(),
        });
    }
    run(&mut sim, secs(30));
    let leader = hosts.into_iter().find(|&host| sim.process(host).unwrap().raft.is_leader()).unwrap();
    (sim, servers, leader)
}

#[test]
fn a_non_voter_is_promoted_once_it_has_been_healthy_for_the_stabilization_time() {
    let (mut sim, servers, leader) = cluster(3, Rules::LATEST);
    let newcomer = Server { is_voter: false, ..servers[3] };
    sim.invoke(leader, |pilot, cx| pilot.raft.change(cx, Change::Add(newcomer), false));
    let has_vote_after = |time| {
        run(&mut sim, secs(time));
        sim.process(leader).unwrap().raft.configuration().has_vote(newcomer.id)
    };
    assert_eq!([10, 12].map(has_vote_after), [false, true]);
}

/// How many of that many failed voters the next tick removes.
fn removals(voters: usize, failed: usize, rules: Rules) -> usize {
    let (mut sim, _, leader) = cluster(voters, rules);
    let pilot = sim.process_mut(leader).unwrap();
    let own = pilot.raft.id();
    let others = pilot.roll.servers[..voters].iter_mut().filter(|server| server.id != own);
    others.take(failed).for_each(|server| server.status = NodeStatus::Failed);
    run(&mut sim, secs(10));
    sim.process(leader).unwrap().roll.removed.len()
}

#[test]
fn the_library_removes_as_many_as_is_safe_and_its_forerunner_all_or_none() {
    let built_in = Rules { autopilot_library: false, ..Rules::LATEST };
    assert_eq!([3, 4].map(|failed| removals(7, failed, Rules::LATEST)), [3, 3]);
    assert_eq!([3, 4].map(|failed| removals(7, failed, built_in)), [3, 0]);
}

#[test]
fn min_quorum_bounds_the_removals() {
    assert_eq!([3, 4, 5].map(|voters| removals(voters, 2, Rules::LATEST)), [0, 1, 2]);
}
