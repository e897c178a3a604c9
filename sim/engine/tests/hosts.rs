//! What a process sees when hosts and the network misbehave.

use churnsim_engine::*;

const PORT: Port = Port(80);

#[derive(Clone, Debug, PartialEq)]
enum Seen {
    Datagram(u32),
    Data(u32),
    Closed(StreamError),
    Timer,
}
use Seen::*;

/// Writes all that it sees to its disk.
struct Recorder(Vec<Seen>);

impl Process for Recorder {
    type Message = u32;
    /// Whether to set the timer again at once.
    type Timer = bool;
    type Disk = Vec<Seen>;
    type Report = ();

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, message: u32) {
        self.0.push(Datagram(message));
    }
    fn on_stream(&mut self, _: &mut Context<Self>, _: Stream, message: u32) {
        self.0.push(Data(message));
    }
    fn on_closed(&mut self, _: &mut Context<Self>, _: Stream, error: StreamError) {
        self.0.push(Closed(error));
    }
    fn on_timer(&mut self, cx: &mut Context<Self>, again: bool) {
        if again { cx.set_timer(Duration::ZERO, true) } else { self.0.push(Timer) }
    }
    fn disk(&self, _: Time) -> Vec<Seen> {
        self.0.clone()
    }
}

struct Lab(Sim<Recorder>);

impl Lab {
    fn new() -> (Self, HostId, HostId) {
        let mut lab = Self(Sim::new(1));
        let [a, b] = ["a", "b"].map(|handle| lab.0.add_host(handle));
        lab.start(a);
        lab.start(b);
        (lab, a, b)
    }

    fn start(&mut self, host: HostId) {
        self.0.start(host, |_, disk| Recorder(disk));
    }

    fn address(&self, host: HostId) -> SocketAddr {
        self.0.hosts()[host].identity.ip.port(PORT)
    }

    fn send(&mut self, from: HostId, to: HostId, message: u32) {
        let to = self.address(to);
        self.0.invoke(from, |_, cx| cx.send(to, message));
    }

    fn dial(&mut self, from: HostId, to: HostId, message: u32) -> Stream {
        let to = self.address(to);
        let stream = self.0.invoke(from, |_, cx| cx.connect(to, Duration::secs(10))).unwrap();
        self.write(from, stream, message);
        stream
    }

    fn write(&mut self, from: HostId, stream: Stream, message: u32) {
        self.0.invoke(from, |_, cx| cx.write(stream, message));
    }

    fn drop_traffic(&mut self, from: HostId, to: HostId, protocol: Option<Protocol>, port: Option<Port>) {
        let (from, to, effect) = (HostSet::of(&[from]), HostSet::of(&[to]), Effect::Drop(Share::ALL));
        self.0.network_mut().add(Fault::Rule(Rule { from, to, both_ways: false, protocol, port, effect }));
    }

    fn wait(&mut self, secs: u64) {
        let until = self.0.now() + Duration::secs(secs);
        while self.0.run_until(until).unwrap() {}
    }
}

#[test]
fn a_stopped_host_refuses_and_a_destroyed_one_is_silent() {
    let (mut lab, a, b) = Lab::new();
    lab.0.kill(b);
    lab.dial(a, b, 1);
    lab.wait(1);
    assert_eq!(lab.0.disk(a), [Closed(StreamError::Refused)]);
    lab.0.destroy(b);
    lab.dial(a, b, 2);
    lab.wait(9);
    assert_eq!(lab.0.disk(a).len(), 1);
    lab.wait(1);
    assert_eq!(lab.0.disk(a)[1], Closed(StreamError::TimedOut));
}

#[test]
fn a_kill_resets_streams_and_cancels_timers_but_keeps_the_disk() {
    let (mut lab, a, b) = Lab::new();
    lab.dial(a, b, 1);
    lab.0.invoke(b, |_, cx| cx.set_timer(Duration::secs(2), false));
    lab.wait(1);
    lab.0.kill(b);
    lab.start(b);
    lab.wait(5);
    assert_eq!((lab.0.disk(a), lab.0.disk(b)), (vec![Closed(StreamError::Reset)], vec![Data(1)]));
}

#[test]
fn a_stream_keeps_its_order_across_a_partition_that_loses_datagrams() {
    let (mut lab, a, b) = Lab::new();
    let stream = lab.dial(a, b, 0);
    lab.wait(1);
    lab.0.network_mut().add(Fault::Partition(vec![HostSet::of(&[a])]));
    (1..20).for_each(|message| lab.write(a, stream, message));
    lab.send(a, b, 99);
    lab.wait(5);
    assert_eq!(lab.0.disk(b), [Data(0)]);
    lab.0.network_mut().heal();
    lab.wait(5);
    assert_eq!(lab.0.disk(b), (0..20).map(Data).collect::<Vec<_>>());
}

#[test]
fn faults_apply_by_protocol_direction_and_port() {
    let (mut lab, a, b) = Lab::new();
    lab.drop_traffic(a, b, Some(Protocol::Udp), None);
    lab.drop_traffic(b, a, Some(Protocol::Tcp), Some(PORT));
    lab.send(a, b, 1);
    lab.dial(a, b, 2);
    lab.send(b, a, 3);
    lab.dial(b, a, 4);
    lab.wait(5);
    assert_eq!((lab.0.disk(a), lab.0.disk(b)), (vec![Datagram(3)], vec![Data(2)]));
}

#[test]
fn a_handshake_needs_the_way_back() {
    let (mut lab, a, b) = Lab::new();
    lab.drop_traffic(b, a, None, None);
    lab.dial(a, b, 1);
    lab.wait(11);
    assert_eq!((lab.0.disk(a), lab.0.disk(b)), (vec![Closed(StreamError::TimedOut)], vec![]));
}

#[test]
fn a_packet_goes_to_whoever_holds_the_address_when_it_arrives() {
    let (mut lab, a, b) = Lab::new();
    let stream = lab.dial(a, b, 1);
    lab.wait(1);
    lab.send(a, b, 2);
    lab.write(a, stream, 3);
    let (heir, address) = (lab.0.add_host("heir"), lab.address(b).ip);
    assert_eq!(lab.0.change_ip(heir, Some(address)), Err(b));
    lab.0.change_ip(b, None).unwrap();
    lab.0.change_ip(heir, Some(address)).unwrap();
    lab.start(heir);
    lab.send(b, a, 4);
    lab.send(a, b, 5);
    lab.wait(1);
    assert_eq!(lab.0.disk(heir), [Datagram(2)]);
    assert_eq!(lab.0.disk(a), [Closed(StreamError::Reset)], "b is cut off, and the heir knows no such stream");
    assert_eq!(lab.0.disk(b), [Data(1)]);
}

#[test]
fn a_paused_process_catches_up_when_it_resumes() {
    let (mut lab, a, b) = Lab::new();
    lab.0.invoke(b, |_, cx| cx.set_timer(Duration::secs(2), false));
    lab.0.pause(b);
    lab.send(a, b, 1);
    lab.wait(1);
    lab.dial(a, b, 2);
    lab.wait(30);
    assert_eq!((lab.0.disk(a), lab.0.disk(b)), (vec![], vec![]));
    lab.0.resume(b);
    lab.wait(1);
    assert_eq!(lab.0.disk(b), [Datagram(1), Data(2), Timer]);
}

#[test]
fn skipping_puts_timers_off() {
    let (mut lab, a, _) = Lab::new();
    lab.0.invoke(a, |_, cx| cx.set_timer(Duration::secs(2), false));
    lab.0.skip(Duration::days(1));
    lab.wait(1);
    assert_eq!(lab.0.disk(a), []);
    lab.wait(1);
    assert_eq!((lab.0.disk(a), lab.0.now() - Time::ZERO), (vec![Timer], Duration::secs(86_402)));
}

#[test]
fn dns_records_follow_hosts_or_stay_pinned() {
    let (mut lab, a, b) = Lab::new();
    let old = lab.address(a).ip;
    lab.0.dns_mut().set("pinned", Record::Pinned(vec![old]));
    lab.0.dns_mut().set("service", Record::Following(vec![a, b]));
    lab.0.change_ip(a, None).unwrap();
    lab.0.destroy(b);
    let resolve = |name| lab.0.dns().resolve(lab.0.hosts(), name);
    assert_eq!([resolve("Pinned"), resolve("service"), resolve("b")], [vec![old], vec![lab.address(a).ip], vec![]]);
}

#[test]
fn a_fresh_address_is_never_one_that_was_given_out() {
    let (mut lab, a, b) = Lab::new();
    lab.0.change_ip(a, "10.0.0.3".parse().ok()).unwrap();
    lab.0.change_ip(b, None).unwrap();
    assert_eq!(lab.address(b).ip.to_string(), "10.0.0.4");
    assert_eq!(lab.0.hosts().holder(lab.address(a).ip), Some(a));
}

#[test]
fn a_run_that_stands_still_or_goes_on_too_long_hits_a_limit() {
    for (max, limit) in [(u64::MAX, Limit::EventsAtOneInstant), (100, Limit::Events(100))] {
        let (mut lab, a, _) = Lab::new();
        lab.0.set_max_events(max);
        lab.0.invoke(a, |_, cx| cx.set_timer(Duration::ZERO, true));
        assert_eq!(lab.0.run_until(Time::NEVER), Err(limit));
    }
}

#[test]
fn an_alarm_rings_only_for_its_last_setting_even_after_a_pause() {
    let (mut lab, a, _) = Lab::new();
    let mut alarms: [Alarm; 2] = Default::default();
    lab.0.invoke(a, |_, cx| {
        for after in [1, 5, 2] {
            alarms.iter_mut().for_each(|alarm| cx.set_alarm(alarm, Duration::secs(after), false));
        }
    });
    lab.0.pause(a);
    lab.0.run_until(Time::ZERO + Duration::secs(9)).unwrap();
    lab.0.resume(a);
    lab.0.invoke(a, |_, cx| cx.cancel(&mut alarms[0]));
    lab.0.run_until(Time::ZERO + Duration::secs(10)).unwrap();
    assert_eq!(lab.0.disk(a), [Timer]);
}
