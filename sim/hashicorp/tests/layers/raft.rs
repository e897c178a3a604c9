use churnsim_engine::*;
use churnsim_hashicorp::raft::*;
use derive_more::From;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{hosts, run, secs};

pub const PORT: Port = Port(8300);

/// The numbers that have been applied, in order.
#[derive(Clone, Default)]
pub struct Numbers(Vec<u32>);

impl StateMachine for Numbers {
    type Command = u32;
    type Response = ();

    fn apply(&mut self, number: &u32) {
        self.0.push(*number);
    }
    fn restore(&mut self, snapshot: Option<&Self>) {
        *self = snapshot.cloned().unwrap_or_default();
    }
}

#[derive(From)]
pub enum Message {
    Request(Request<Numbers>),
    Reply(Reply),
}

pub fn deliver<A: Application<StateMachine = Numbers>>(
    raft: &mut Raft<A>,
    cx: &mut Context<A>,
    stream: Stream,
    message: Message,
) {
    match message {
        Message::Request(request) => raft.on_request(cx, stream, request),
        Message::Reply(reply) => raft.on_reply(cx, stream, reply),
    }
}

pub fn voter(hosts: &Hosts, host: HostId) -> Server {
    let identity = hosts[host].identity;
    Server::voter(ServerId::Node(identity.id), identity.ip.port(PORT))
}

/// Bootstraps with those voters, unless there are none or the disk has state.
pub fn open<A: Application<StateMachine = Numbers>>(
    cx: &mut Context<A>,
    rules: Rules,
    disk: Stable<Numbers>,
    voters: Vec<Server>,
) -> Raft<A> {
    let id = ServerId::Node(cx.identity().id);
    let config = Config { id, ..Config::scaled(1) };
    let mut raft = Raft::start(cx, rules, config, disk, Numbers::default());
    _ = raft.bootstrap(cx, voters);
    raft
}

struct Replica(Raft<Self>);

impl Application for Replica {
    type StateMachine = Numbers;
    type Waiter = u32;
    type AddressProvider = ();

    const PORT: Port = PORT;
    const LOGGER: &str = "raft";
}

impl Process for Replica {
    type Message = Message;
    type Timer = Timer;
    type Disk = Stable<Numbers>;
    type Report = Report;

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, _: Message) {}
    fn on_stream(&mut self, cx: &mut Context<Self>, stream: Stream, message: Message) {
        deliver(&mut self.0, cx, stream, message);
    }
    fn on_closed(&mut self, cx: &mut Context<Self>, stream: Stream, error: StreamError) {
        self.0.on_closed(cx, stream, error);
    }
    fn on_timer(&mut self, cx: &mut Context<Self>, timer: Timer) {
        self.0.on_timer(cx, timer);
    }
    fn disk(&self, _: Time) -> Stable<Numbers> {
        self.0.stable().clone()
    }
}

struct Cluster {
    sim: Sim<Replica>,
    hosts: [HostId; 5],
    rules: Rules,
    acknowledged: Vec<u32>,
}

impl Cluster {
    fn new(seed: u64, rules: Rules) -> Self {
        let (sim, hosts) = hosts(seed);
        let mut cluster = Self { sim, hosts, rules, acknowledged: Vec::new() };
        cluster.mend();
        cluster
    }

    /// Starts whatever is down, ends the network's faults, and waits.
    fn mend(&mut self) {
        self.sim.network_mut().heal();
        self.hosts.into_iter().for_each(|host| self.start(host));
        self.wait(secs(30));
    }

    fn start(&mut self, host: HostId) {
        let voters = self.hosts.map(|host| voter(self.sim.hosts(), host)).to_vec();
        if self.sim.process(host).is_none() {
            self.sim.start(host, |cx, disk| Replica(open(cx, self.rules, disk, voters)));
        }
    }

    fn leaders(&self) -> Vec<HostId> {
        self.hosts.into_iter().filter(|&host| self.sim.process(host).is_some_and(|it| it.0.is_leader())).collect()
    }

    fn isolate(&mut self, host: HostId) {
        self.sim.network_mut().add(Fault::Partition(vec![HostSet::of(&[host])]));
    }

    fn propose(&mut self, number: u32) {
        for leader in self.leaders() {
            self.sim.invoke(leader, |replica, cx| replica.0.propose(cx, Some(number.into()), number));
        }
    }

    fn wait(&mut self, time: Duration) {
        run(&mut self.sim, time);
        for host in self.hosts {
            for event in self.sim.process_mut(host).into_iter().flat_map(|replica| replica.0.events.drain(..)) {
                if let Event::Done(number, Ok(Some(()))) = event {
                    self.acknowledged.push(number);
                }
            }
        }
    }

    fn states(&self) -> Vec<&[u32]> {
        self.hosts.iter().filter_map(|&host| Some(&self.sim.process(host)?.0.state().0[..])).collect()
    }
}

#[test]
fn a_leader_that_is_cut_off_steps_down_and_its_entry_is_dropped() {
    let mut cluster = Cluster::new(1, Rules::LATEST);
    let old = cluster.leaders()[0];
    cluster.isolate(old);
    cluster.propose(1);
    cluster.wait(secs(10));
    assert!(matches!(cluster.leaders()[..], [new] if new != old));
    cluster.propose(2);
    cluster.mend();
    assert_eq!(cluster.states(), [[2]; 5]);
}

#[test]
fn the_pre_vote_keeps_a_follower_that_returns_from_unseating_the_leader() {
    let term_rises = |pre_vote| {
        let mut cluster = Cluster::new(1, Rules { pre_vote, ..Rules::LATEST });
        let leader = cluster.leaders()[0];
        let term = cluster.sim.process(leader).unwrap().0.term();
        cluster.isolate(cluster.hosts.into_iter().find(|&host| host != leader).unwrap());
        cluster.wait(secs(20));
        cluster.mend();
        cluster.sim.process(leader).unwrap().0.term() > term
    };
    assert_eq!([false, true].map(term_rises), [true, false]);
}

#[test]
fn a_follower_that_has_missed_a_compaction_gets_a_snapshot() {
    let mut cluster = Cluster::new(1, Rules::LATEST);
    let absent = cluster.hosts.into_iter().find(|host| !cluster.leaders().contains(host)).unwrap();
    cluster.sim.kill(absent);
    (0..20_000).for_each(|number| cluster.propose(number));
    cluster.wait(secs(10));
    cluster.mend();
    let raft = &cluster.sim.process(absent).unwrap().0;
    assert!(raft.stable().log.after(1).is_none());
    assert!(raft.state().0.iter().copied().eq(0..20_000));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_fails_the_states_agree_and_keep_every_acknowledged_write(
        seed: u64,
        pre_vote: bool,
        faults in prop::collection::vec((0..4, 0..5usize, 0..3000u64), 0..40),
    ) {
        let mut cluster = Cluster::new(seed, Rules { pre_vote, ..Rules::LATEST });
        for (number, (kind, index, millis)) in (1..).zip(faults) {
            cluster.propose(number);
            let host = cluster.leaders().first().copied().filter(|_| index < 2).unwrap_or(cluster.hosts[index]);
            match kind {
                0 => cluster.sim.kill(host),
                1 => cluster.isolate(host),
                2 => cluster.sim.network_mut().heal(),
                _ => cluster.hosts.into_iter().for_each(|host| cluster.start(host)),
            }
            cluster.wait(Duration::millis(millis));
            let states = cluster.states();
            prop_assert!(states.iter().all(|one| states.iter().all(|other| one.iter().zip(*other).all(|(a, b)| a == b))));
        }
        cluster.mend();
        let states = cluster.states();
        prop_assert!(states.iter().all(|state| *state == states[0]));
        prop_assert!(cluster.acknowledged.iter().all(|number| states[0].contains(number)));
    }
}
