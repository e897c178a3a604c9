//! The SWIM crate foca, unmodified, under restarts, new addresses and partitions.
//!
//! `cargo run --example foca -- run examples/foca`

mod member;

use std::convert::Infallible;
use std::num::NonZeroU32;

use churnsim::engine::{Duration, HostId, Ip, Record, Sim};
use churnsim::scenario::{Cue, Done, Findings, Invariant, Node, Picks, Result, System, Systems, Window, World};
use churnsim::serde_json::{Map, Value};
use member::{Member, SEEDS};

/// The `foca` block of a scenario.
struct Swim {
    nodes: NonZeroU32,
    /// Whether a node that is declared down takes a new identity and rejoins.
    renews: bool,
}

impl System for Swim {
    type Process = Member;
    type State = ();
    type Verb = Infallible;
    type Condition = Infallible;

    const KEY: &str = "foca";
    const INVARIANTS: &[Invariant<Self>] = &[Invariant {
        name: "members_converge",
        doc: "Each running node lists just the other running nodes",
        window: Window::Within(Duration::mins(5)),
        excuses_cut_off: false,
        check: members_converge,
    }];

    fn read(block: &Node, _notes: &mut Vec<String>) -> Result<Self> {
        block.fields(["nodes", "renew"])?;
        let nodes = block.read("nodes", |nodes| nodes.count_in(1..=100))?.unwrap_or(5);
        let renews = block.read("renew", Node::flag)?.unwrap_or(true);
        Ok(Self { nodes: NonZeroU32::new(nodes).expect("it is at least 1"), renews })
    }

    fn handles(&self) -> Vec<String> {
        (1..=self.nodes.get()).map(|number| format!("n{number}")).collect()
    }

    fn build(&self, sim: &mut Sim<Member>, handles: &[String]) {
        let hosts = handles.iter().map(|handle| sim.add_host(handle)).collect();
        sim.dns_mut().set(SEEDS, Record::Following(hosts));
    }

    fn start(world: &mut World<Self>, host: HostId) {
        let Self { nodes, renews } = *world.system;
        world.sim.start(host, |cx, ()| Member::start(cx, nodes, renews));
    }

    async fn perform(_: &Cue<'_, Self>, verb: &Infallible) -> Done<Vec<HostId>> {
        match *verb {}
    }

    fn holds(_: &World<Self>, condition: &Infallible, _: &Picks) -> bool {
        match *condition {}
    }

    fn describe(world: &World<Self>, host: HostId) -> Map<String, Value> {
        let others = world.sim.process(host).map(Member::others).unwrap_or_default();
        Map::from_iter([("members".to_owned(), others.iter().map(Ip::to_string).collect())])
    }
}

fn members_converge(world: &World<Swim>, findings: &mut Findings) {
    for (host, member) in world.running() {
        let others = world.running().filter(|(other, _)| *other != host);
        let mut running: Vec<Ip> = others.map(|(other, _)| world.sim.hosts()[other].started_as.ip).collect();
        let mut listed = member.others();
        running.sort();
        listed.sort();
        if listed != running {
            let text = |ips: &[Ip]| ips.iter().map(Ip::to_string).collect::<Vec<_>>().join(", ");
            findings
                .fail(host, || format!("{} lists [{}], not [{}]", world.handle(host), text(&listed), text(&running)));
        }
    }
}

fn main() -> std::process::ExitCode {
    churnsim::main(&Systems::default().with::<Swim>())
}

#[test]
fn foca_converges_unless_identities_cannot_be_renewed() {
    churnsim::assert_met(&Systems::default().with::<Swim>(), "examples/foca/churn.yaml");
}
