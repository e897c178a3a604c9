use std::rc::Rc;

use churnsim_engine::*;
use churnsim_hashicorp::memberlist::{Key, *};

use super::{hosts, ip, run, secs};

#[derive(Debug, PartialEq)]
enum Seen {
    Join,
    Leave,
    Conflict,
}

#[derive(derive_more::From)]
enum Message {
    Packet(Packet<Reporter>),
    Stream(StreamMessage<Reporter>),
}

/// Reports memberlist's events, and says nothing of its own.
struct Reporter;

impl Delegate for Reporter {
    type Process = Member;
    type Meta = ();
    type Broadcast = ();
    type Message = ();
    type State = ();

    fn meta_bytes((): &()) -> u32 {
        0
    }
    fn veto<'a>(&'a self, _: impl Iterator<Item = &'a Rc<Node<()>>>) -> Result<(), Veto> {
        Ok(())
    }
    fn on_join(&mut self, cx: &mut Context<Member>, _: &Rc<Node<()>>) {
        cx.report(Seen::Join);
    }
    fn on_update(&mut self, _: &mut Context<Member>, _: &Rc<Node<()>>) {}
    fn on_leave(&mut self, cx: &mut Context<Member>, _: Name) {
        cx.report(Seen::Leave);
    }
    fn on_conflict(&mut self, cx: &mut Context<Member>, _: &Node<()>, _: &Node<()>) {
        cx.report(Seen::Conflict);
    }
    fn on_broadcast(&mut self, _: &mut Context<Member>, (): ()) {}
    fn on_message(&mut self, (): ()) {}
    fn has_news(&self) -> bool {
        false
    }
    fn take_broadcasts(&mut self, _: &mut Budget, _: u32, _: impl FnMut(())) {}
    fn local_state(&self) {}
    fn merge_remote_state(&mut self, _: &mut Context<Member>, (): &(), _: bool) {}
}

struct Member(Memberlist<Reporter>);

impl Process for Member {
    type Message = Message;
    type Timer = Timer;
    type Disk = ();
    type Report = Seen;

    fn on_datagram(&mut self, cx: &mut Context<Self>, from: Ip, message: Message) {
        let Message::Packet(packet) = message else { return };
        self.0.on_packet(cx, &mut Reporter, from, packet);
        self.0.keep_gossiping(cx, &Reporter);
    }
    fn on_stream(&mut self, cx: &mut Context<Self>, stream: Stream, message: Message) {
        let Message::Stream(message) = message else { return };
        self.0.on_stream(cx, &mut Reporter, stream, message);
        self.0.keep_gossiping(cx, &Reporter);
    }
    fn on_closed(&mut self, cx: &mut Context<Self>, stream: Stream, error: StreamError) {
        self.0.on_closed(cx, stream, error);
    }
    fn on_timer(&mut self, cx: &mut Context<Self>, timer: Timer) {
        self.0.on_timer(cx, &mut Reporter, timer);
        self.0.keep_gossiping(cx, &Reporter);
    }
    fn disk(&self, _: Time) {}
}

fn start(sim: &mut Sim<Member>, host: HostId, contact: HostId, config: Config, key: Key) {
    let contact = ip(sim, contact);
    sim.start(host, |cx, ()| {
        let me = Node::own(cx, ());
        let mut list = Memberlist::start(cx, &mut Reporter, me, Rules::LATEST, config, Keyring::of(key));
        list.join(cx, &Reporter, contact, JoinId(1));
        Member(list)
    });
}

fn pool(seed: u64, config: Config) -> (Sim<Member>, [HostId; 4]) {
    let (mut sim, hosts) = hosts(seed);
    hosts.into_iter().for_each(|host| start(&mut sim, host, hosts[0], config, Key::NONE));
    assert_eq!(run(&mut sim, secs(70)).len(), 16, "each sees all four join");
    (sim, hosts)
}

fn seen_by(reports: &[(HostId, Seen)], host: HostId) -> Vec<&Seen> {
    reports.iter().filter(|(viewer, _)| *viewer == host).map(|(_, seen)| seen).collect()
}

#[test]
fn a_killed_member_is_dead_to_all_but_not_before_the_shortest_suspicion() {
    for seed in 0..20 {
        let (mut sim, hosts) = pool(seed, Config::LAN);
        sim.kill(hosts[3]);
        assert_eq!(run(&mut sim, secs(4)), []);
        let reports = run(&mut sim, secs(30));
        hosts[..3].iter().for_each(|&host| assert_eq!(seen_by(&reports, host), [&Seen::Leave]));
    }
}

#[test]
fn a_short_pause_is_refuted() {
    for seed in 0..20 {
        let (mut sim, hosts) = pool(seed, Config::LAN);
        sim.pause(hosts[3]);
        run(&mut sim, secs(3));
        sim.resume(hosts[3]);
        assert_eq!(run(&mut sim, secs(60)), []);
    }
}

#[test]
fn a_dead_name_takes_a_new_address_only_once_it_may_be_reclaimed() {
    let first_news = |dead_node_reclaim| {
        let config = Config { dead_node_reclaim, gossip_to_the_dead: secs(600), ..Config::LAN };
        let (mut sim, hosts) = pool(1, config);
        sim.kill(hosts[3]);
        run(&mut sim, secs(60));
        sim.change_ip(hosts[3], None).unwrap();
        start(&mut sim, hosts[3], hosts[0], config, Key::NONE);
        run(&mut sim, secs(1)).into_iter().find(|(viewer, _)| *viewer == hosts[0]).unwrap().1
    };
    assert_eq!([None, Some(secs(30))].map(first_news), [Seen::Conflict, Seen::Join]);
}

#[test]
fn another_key_keeps_a_member_out() {
    let (mut sim, hosts) = pool(1, Config::LAN);
    let stranger = sim.add_host("stranger");
    start(&mut sim, stranger, hosts[0], Config::LAN, Key::of("secret"));
    assert_eq!(run(&mut sim, secs(60)), [(stranger, Seen::Join)]);
}
