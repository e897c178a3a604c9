//! A small system with a lifecycle bug: nodes learn each other's addresses from heartbeats.
//!
//! `cargo run --example phonebook -- run examples/phonebook`

use std::collections::BTreeMap;

use churnsim::engine::{Context, Duration, HostId, Ip, Name, Port, Process, Record, Sim, Time, log};
use churnsim::scenario::{Cue, Done, Findings, Invariant, Node, Picks, Result, System, Systems, Window, World};

const PORT: Port = Port(7000);
const PEERS: &str = "peers.service";
const HEARTBEAT: Duration = Duration::secs(1);
const EXPIRY: Duration = Duration::secs(10);

/// The program under test. It knows nothing of scenarios or invariants.
struct Peer {
    book: BTreeMap<Name, Entry>,
    updates_addresses: bool,
}

struct Entry {
    ip: Ip,
    expires: Time,
}

impl Process for Peer {
    /// A heartbeat carries its sender's name.
    type Message = Name;
    type Timer = ();
    type Disk = ();
    /// The book has changed.
    type Report = ();

    fn on_timer(&mut self, cx: &mut Context<Self>, (): ()) {
        for ip in cx.resolve(PEERS) {
            cx.send(ip.port(PORT), cx.identity().name);
        }
        let now = cx.now();
        for (name, _) in self.book.extract_if(.., |_, entry| entry.expires <= now) {
            log!(cx, Info, "forgot {}", cx.text(name));
            cx.report(());
        }
        cx.set_timer(HEARTBEAT, ());
    }

    fn on_datagram(&mut self, cx: &mut Context<Self>, from: Ip, name: Name) {
        let expires = cx.now() + EXPIRY;
        match self.book.get_mut(&name) {
            // The bug: a known name is taken to be at its known address.
            Some(entry) if entry.ip == from || !self.updates_addresses => entry.expires = expires,
            _ => {
                self.book.insert(name, Entry { ip: from, expires });
                log!(cx, Info, "{} is at {from}", cx.text(name));
                cx.report(());
            }
        }
    }

    fn disk(&self, _: Time) {}
}

/// The `phonebook` block of a scenario.
struct Phonebook {
    nodes: u32,
    updates_addresses: bool,
}

impl System for Phonebook {
    type Process = Peer;
    type State = ();
    // It adds no verbs or conditions to the common ones.
    type Verb = std::convert::Infallible;
    type Condition = std::convert::Infallible;

    const KEY: &str = "phonebook";
    const INVARIANTS: &[Invariant<Self>] = &[Invariant {
        name: "addresses_right",
        doc: "No book lists a running node at another address than its own",
        window: Window::Within(Duration::secs(30)),
        excuses_cut_off: false,
        check: addresses_right,
    }];

    fn read(block: &Node, _notes: &mut Vec<String>) -> Result<Self> {
        block.fields(["nodes", "updates_addresses"])?;
        Ok(Self {
            nodes: block.read("nodes", |nodes| nodes.count_in(1..=100))?.unwrap_or(3),
            updates_addresses: block.read("updates_addresses", Node::flag)?.unwrap_or(false),
        })
    }

    fn handles(&self) -> Vec<String> {
        (1..=self.nodes).map(|number| format!("n{number}")).collect()
    }

    fn build(&self, sim: &mut Sim<Peer>, handles: &[String]) {
        let hosts = handles.iter().map(|handle| sim.add_host(handle)).collect();
        sim.dns_mut().set(PEERS, Record::Following(hosts));
    }

    fn start(world: &mut World<Self>, host: HostId) {
        let updates_addresses = world.system.updates_addresses;
        world.sim.start(host, |cx, ()| {
            let phase = cx.rng().up_to(HEARTBEAT);
            cx.set_timer(phase, ());
            Peer { book: BTreeMap::new(), updates_addresses }
        });
    }

    async fn perform(_: &Cue<'_, Self>, verb: &Self::Verb) -> Done<Vec<HostId>> {
        match *verb {}
    }

    fn holds(_: &World<Self>, condition: &Self::Condition, _: &Picks) -> bool {
        match *condition {}
    }
}

fn addresses_right(world: &World<Phonebook>, findings: &mut Findings) {
    for (reader, peer) in world.running() {
        for (other, _) in world.running() {
            let truth = world.sim.hosts()[other].started_as;
            if let Some(entry) = peer.book.get(&truth.name).filter(|entry| entry.ip != truth.ip) {
                findings.fail((reader, other), || {
                    let (reader, other) = (world.handle(reader), world.handle(other));
                    format!("{reader} lists {other} at {}, but it is at {}", entry.ip, truth.ip)
                });
            }
        }
    }
}

fn main() -> std::process::ExitCode {
    churnsim::main(&Systems::default().with::<Phonebook>())
}

#[test]
fn a_quick_move_leaves_a_stale_address_unless_addresses_are_updated() {
    churnsim::assert_met(&Systems::default().with::<Phonebook>(), "examples/phonebook/new-address.yaml");
}

#[test]
fn explore_finds_the_stale_address() {
    let out = tempfile::tempdir().unwrap();
    let words = ["explore", "examples/phonebook/cluster.yaml", "--runs", "50", "--out", out.path().to_str().unwrap()];
    let (status, said) = churnsim::command(&Systems::default().with::<Phonebook>(), &words);
    assert!(status == 1 && said.contains("shrunk to 1 step") && said.contains("addresses_right"), "{said}");
}
