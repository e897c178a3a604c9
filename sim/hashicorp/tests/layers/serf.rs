use std::rc::Rc;

use churnsim_engine::*;
use churnsim_hashicorp::memberlist::{self, Node, Veto};
use churnsim_hashicorp::serf::{self, *};
use derive_more::From;

use super::{hosts, ip, run, secs};

#[derive(From)]
enum Message {
    Packet(Packet<Agent>),
    Stream(StreamMessage<Agent>),
}

#[derive(Clone, Copy, From)]
enum Timer {
    Memberlist(memberlist::Timer),
    Serf(serf::Timer),
}

/// An agent takes only members of its own colour.
#[derive(PartialEq)]
struct Colour(&'static str);

impl Tags for Colour {
    fn bytes(&self) -> u32 {
        10
    }
}

struct SameColour;

impl MergeDelegate<Colour> for SameColour {
    fn veto<'a>(&self, me: &Node<Colour>, mut nodes: impl Iterator<Item = &'a Rc<Node<Colour>>>) -> Result<(), Veto> {
        if nodes.all(|node| node.meta == me.meta) { Ok(()) } else { Err("another colour".into()) }
    }
}

struct Agent(Serf<Self>);

impl Application for Agent {
    type Tags = Colour;
    type MergeDelegate = SameColour;
}

impl Process for Agent {
    type Message = Message;
    type Timer = Timer;
    type Disk = Saved;
    type Report = Report;

    fn on_datagram(&mut self, cx: &mut Context<Self>, from: Ip, message: Message) {
        let Message::Packet(packet) = message else { return };
        self.0.on_packet(cx, from, packet);
        self.0.settle(cx);
    }
    fn on_stream(&mut self, cx: &mut Context<Self>, stream: Stream, message: Message) {
        let Message::Stream(message) = message else { return };
        self.0.on_stream(cx, stream, message);
        self.0.settle(cx);
    }
    fn on_closed(&mut self, cx: &mut Context<Self>, stream: Stream, error: StreamError) {
        self.0.on_closed(cx, stream, error);
        self.0.settle(cx);
    }
    fn on_timer(&mut self, cx: &mut Context<Self>, timer: Timer) {
        match timer {
            Timer::Memberlist(timer) => self.0.on_memberlist_timer(cx, timer),
            Timer::Serf(timer) => self.0.on_timer(cx, timer),
        }
        self.0.settle(cx);
    }
    fn disk(&self, _: Time) -> Saved {
        self.0.roster.snapshot.saved()
    }
}

fn start(sim: &mut Sim<Agent>, host: HostId, colour: &'static str, contact: Option<HostId>) {
    let contacts = Vec::from_iter(contact.map(|contact| ip(sim, contact)));
    sim.start(host, |cx, saved| {
        let me = Node::own(cx, Colour(colour));
        let config = Config { reconnect_timeout: secs(600), ..Config::DEFAULT };
        let mut serf = Serf::start(
            cx,
            me,
            (memberlist::Rules::LATEST, Rules::LATEST),
            config,
            SameColour,
            saved,
            Default::default(),
        );
        serf.join(cx, Joiner::Retry, contacts);
        Agent(serf)
    });
    run(sim, secs(2));
}

fn pool() -> (Sim<Agent>, [HostId; 3]) {
    let (mut sim, hosts) = hosts(1);
    hosts.into_iter().for_each(|host| start(&mut sim, host, "red", Some(hosts[0])));
    (sim, hosts)
}

fn command(sim: &mut Sim<Agent>, host: HostId, command: impl FnOnce(&mut Serf<Agent>, &mut Context<Agent>)) {
    sim.invoke(host, |agent, cx| {
        command(&mut agent.0, cx);
        agent.0.settle(cx);
    });
    run(sim, secs(10));
}

fn status(sim: &Sim<Agent>, viewer: HostId, host: HostId) -> Option<Status> {
    Some(sim.process(viewer)?.0.roster.member(sim.hosts()[host].identity.name)?.status)
}

#[test]
fn a_failed_member_is_reaped_after_the_reconnect_timeout_and_a_left_one_is_kept() {
    let (mut sim, [viewer, leaver, victim]) = pool();
    command(&mut sim, leaver, Serf::leave);
    [leaver, victim].into_iter().for_each(|host| sim.kill(host));
    run(&mut sim, secs(590));
    assert_eq!([leaver, victim].map(|host| status(&sim, viewer, host)), [Some(Status::Left), Some(Status::Failed)]);
    run(&mut sim, secs(60));
    assert_eq!([leaver, victim].map(|host| status(&sim, viewer, host)), [Some(Status::Left), None]);
}

#[test]
fn a_forced_leave_takes_a_failed_member_and_is_refuted_by_a_live_one() {
    let (mut sim, [viewer, live, victim]) = pool();
    let [live_name, victim_name] = [live, victim].map(|host| sim.hosts()[host].identity.name);
    command(&mut sim, viewer, |serf, cx| serf.force_leave(cx, live_name, false, None));
    sim.kill(victim);
    run(&mut sim, secs(30));
    command(&mut sim, viewer, |serf, cx| serf.force_leave(cx, victim_name, false, None));
    assert_eq!([live, victim].map(|host| status(&sim, viewer, host)), [Some(Status::Alive), Some(Status::Left)]);
}

#[test]
fn the_snapshot_rejoins_a_restarted_agent_unless_it_has_left() {
    for has_left in [false, true] {
        let (mut sim, [first, second, _]) = pool();
        if has_left {
            command(&mut sim, second, Serf::leave);
        }
        sim.kill(second);
        run(&mut sim, secs(100));
        start(&mut sim, second, "red", None);
        assert_eq!(status(&sim, second, first), (!has_left).then_some(Status::Alive));
    }
}

#[test]
fn the_merge_delegate_keeps_a_stranger_out() {
    let (mut sim, [first, ..]) = pool();
    let stranger = sim.add_host("stranger");
    start(&mut sim, stranger, "blue", Some(first));
    assert_eq!([status(&sim, first, stranger), status(&sim, stranger, first)], [None; 2]);
}
