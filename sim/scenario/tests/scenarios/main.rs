//! The scenario language, on a system that does nothing by itself.

mod input;
mod steps;
mod verdicts;

use churnsim_engine::{Context, Duration, HostId, Ip, Process, Rng, Sim, Time};
use churnsim_scenario::*;

/// Four hosts, `a` to `d`, whose processes only log their start. `a` is called the leader.
struct Idle;

struct Sleeper;

impl Process for Sleeper {
    type Message = ();
    type Timer = ();
    type Disk = u32;
    type Report = ();

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, (): ()) {}
    fn on_timer(&mut self, cx: &mut Context<Self>, (): ()) {
        cx.report(());
    }
    fn disk(&self, _: Time) -> u32 {
        1
    }
}

enum Verb {
    Panic,
    /// Makes a change that the system's claim of idleness does not foresee.
    Surprise,
}

impl System for Idle {
    type Process = Sleeper;
    type State = ();
    type Verb = Verb;
    type Condition = ();

    const KEY: &str = "idle";
    const MONITORING: &dyn Monitoring<Self> = &AlwaysCutOff;
    const VERBS: &[Word<Self, Verb>] = &[
        Word { name: "panic", doc: "", shape: Shape::Bare, read: |_, _| Ok(Verb::Panic) },
        Word { name: "surprise", doc: "", shape: Shape::Bare, read: |_, _| Ok(Verb::Surprise) },
    ];
    const INVARIANTS: &[Invariant<Self>] = &[Invariant {
        name: "up",
        doc: "",
        window: Window::Within(Duration::mins(1)),
        excuses_cut_off: true,
        check: |world, findings| {
            let down = world.existing_hosts().into_iter().filter(|&host| world.sim.running(host).is_none());
            down.for_each(|host| findings.fail(host, || format!("{} is down", world.handle(host))));
        },
    }];

    fn read(_: &Node, _: &mut Vec<String>) -> Result<Self> {
        Ok(Self)
    }
    fn handles(&self) -> Vec<String> {
        ["a", "b", "c", "d"].map(String::from).into()
    }
    fn groups(&self) -> Vec<String> {
        vec!["leader".into()]
    }
    fn select(world: &World<Self>, _: Group, _: &mut Rng) -> Vec<HostId> {
        world.running().map(|(host, _)| host).filter(|host| host.index() == 0).collect()
    }
    fn build(&self, sim: &mut Sim<Sleeper>, handles: &[String]) {
        handles.iter().for_each(|handle| _ = sim.add_host(handle));
    }
    fn start(world: &mut World<Self>, host: HostId) {
        world.sim.start(host, |cx, disk| {
            churnsim_engine::log!(cx, Info, "started on a disk with {disk}");
            Sleeper
        });
    }
    async fn perform(cue: &Cue<'_, Self>, verb: &Verb) -> Done<Vec<HostId>> {
        let host = cue.world().existing_hosts()[0];
        match verb {
            Verb::Panic => panic!("as asked"),
            Verb::Surprise => {
                cue.world().invoke(host, |_, cx| cx.set_timer(Duration::mins(5), ())).map(|()| Vec::new())
            }
        }
    }
    fn holds(_: &World<Self>, (): &(), _: &Picks) -> bool {
        true
    }
    fn idle_until(_: &World<Self>) -> Option<Time> {
        Some(Time::NEVER)
    }
}

struct AlwaysCutOff;

impl Monitoring<Idle> for AlwaysCutOff {
    fn is_cut_off(&self, _: &World<Idle>, _: HostId) -> bool {
        true
    }
}

fn parse_with(text: &str, settings: &[&str]) -> std::result::Result<Scenario, Errors> {
    let settings: Vec<Setting> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Systems::default().with::<Idle>().parse(&Source::new("test.yaml", format!("idle: {{}}\n{text}")), &settings)
}

fn run_seed(text: &str, seed: u64) -> Run {
    let scenario = parse_with(text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    scenario.variants[0].run(seed, &Options { trace: true, ..Options::default() })
}

fn run(text: &str) -> Run {
    run_seed(text, 0)
}

fn secs(count: u64) -> Duration {
    Duration::secs(count)
}
