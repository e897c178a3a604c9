//! A system of one's own in pods: the least that it takes, and the kubelet's rules as it sees them.

use churnsim_engine::{Context, Duration, HostId, Ip, Process, Sim, Time};
use churnsim_kubernetes::api::{Address, Application};
use churnsim_kubernetes::manifests::{Container, Handler, Release};
use churnsim_kubernetes::{Hosted, Kubernetes, Reading, Role, Tenant};
use churnsim_scenario::{
    Cue, Done, Invariant, Node, Options, Outcome, Picks, PlatformKind, Result, Run, Source, System, Systems, World,
};

/// It is warm, and so healthy, 20 s after its start.
struct Cache {
    is_warm: bool,
}

impl Process for Cache {
    type Message = ();
    type Timer = ();
    type Disk = ();
    type Report = ();

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, (): ()) {}

    fn on_timer(&mut self, cx: &mut Context<Self>, (): ()) {
        self.is_warm = true;
        cx.report(());
    }

    fn disk(&self, _: Time) {}
}

struct Caches(usize);

impl System for Caches {
    type Process = Cache;
    type State = ();
    type Verb = std::convert::Infallible;
    type Condition = std::convert::Infallible;

    const KEY: &str = "caches";
    const INVARIANTS: &[Invariant<Self>] = &[];
    const PLATFORM: Option<PlatformKind<Self>> = Some(Kubernetes::KIND);

    fn read(block: &Node, _: &mut Vec<String>) -> Result<Self> {
        Ok(Self(block.count()? as usize))
    }

    fn handles(&self) -> Vec<String> {
        (0..self.0).map(|index| Role::Server.handle(index)).collect()
    }

    fn build(&self, sim: &mut Sim<Cache>, _: &[String]) {
        self.handles().iter().for_each(|handle| _ = sim.add_host(handle));
    }

    fn start(world: &mut World<Self>, host: HostId) {
        world.sim.start(host, |cx, ()| {
            cx.set_timer(Duration::secs(20), ());
            Cache { is_warm: false }
        });
    }

    async fn perform(_: &Cue<'_, Self>, verb: &Self::Verb) -> Done<Vec<HostId>> {
        match *verb {}
    }

    fn holds(_: &World<Self>, condition: &Self::Condition, _: &Picks) -> bool {
        match *condition {}
    }
}

impl Application for Caches {
    type Program = ();
    type Check = ();
    type Config = ();
}

impl Tenant for Caches {
    type Pods = Self;

    fn passes(world: &World<Self>, host: HostId, (): &()) -> bool {
        world.sim.running(host).is_some_and(|cache| cache.is_warm)
    }
}

impl Hosted for Caches {
    const COMMAND: &[&str] = &["cache"];

    fn default_manifests(block: &Node) -> Result<String> {
        Err(block.error("give `kubernetes.manifests`"))
    }

    fn read_container(_: &Container, _: Role) -> Result<Reading<Self>> {
        Ok(Reading { program: (), data_directory: "/data".into(), address: Address::OfPod })
    }

    fn read_check(handler: &Handler) -> Option<()> {
        matches!(handler, Handler::HttpGet("/warm")).then_some(())
    }

    fn read_in_pods(_: &Node, release: &Release<Self>, _: &mut Vec<String>) -> Result<Self> {
        Ok(Self(release.count(Role::Server)))
    }
}

/// Two pods with a readiness probe, and more keys for their container.
fn run(container: &str, steps: &str) -> Run {
    let text = format!(
        "caches: {{}}
kubernetes:
  version: 1.34
  start_up: 1s
  manifests:
    kind: StatefulSet
    metadata: {{ name: cache }}
    spec:
      replicas: 2
      volumeClaimTemplates: [metadata: {{ name: data }}]
      template:
        metadata: {{ labels: {{ app: cache }} }}
        spec:
          containers:
            - {{ name: cache, image: cache, volumeMounts: [{{ name: data, mountPath: /data }}],
                readinessProbe: {{ httpGet: {{ path: /warm }}, periodSeconds: 1 }}, {container} }}
steps: [{steps}]"
    );
    let scenario = Systems::default().with::<Caches>().parse(&Source::new("test.yaml", text), &[]);
    scenario.unwrap_or_else(|errors| panic!("{errors}")).variants[0].run(0, &Options::default())
}

/// The measures, in whole seconds.
#[track_caller]
fn seconds(run: &Run) -> Vec<u64> {
    assert_eq!(run.outcome(), Outcome::Pass, "{run:#?}");
    run.measures.iter().map(|measure| measure.took.as_secs_f64() as u64).collect()
}

#[test]
fn a_rollout_waits_for_each_pod_to_be_warm() {
    let run = run("", "rollout_restart: servers, { until: rolled_out, measure: all }");
    assert!(matches!(seconds(&run)[..], [42..=45]), "{run:?}");
}

#[test]
fn restarts_back_off_until_ten_good_minutes_have_passed() {
    let crash = "kill: cache-0, { until: { running: s1 }, measure: down }";
    let run = run("", &format!("repeat: {{ times: 7, steps: [{crash}] }}, wait: 11m, {crash}"));
    assert_eq!(seconds(&run), [0, 10, 20, 40, 80, 160, 300, 0]);
}

#[test]
fn a_frozen_process_is_killed_at_the_end_of_its_grace_period() {
    let hook = "lifecycle: { preStop: { exec: { command: [sleep, 5] } } }";
    let run = run(
        hook,
        "{ delete_pod: s2, measure: hook }, until: rolled_out, pause: s2, { delete_pod: s2, measure: grace }",
    );
    assert_eq!(seconds(&run), [5, 30]);
}

#[test]
fn a_liveness_probe_kills_a_slow_starter_unless_a_startup_probe_holds_it_back() {
    let liveness = "livenessProbe: { httpGet: { path: /warm }, periodSeconds: 2 }";
    assert!(run(liveness, "").stuck.is_some_and(|stuck| stuck.step == "the boot"));
    let both = format!("{liveness}, startupProbe: {{ httpGet: {{ path: /warm }}, failureThreshold: 6 }}");
    assert_eq!(run(&both, "assert: { ready: all }").outcome(), Outcome::Pass);
}

#[test]
fn a_pod_that_fits_no_node_fails_the_follow_up() {
    let run = run("", "cordon: all, delete_pod: s1");
    assert_eq!(run.violation("follow_up").map(|violation| &*violation.detail), Some("the pod s1 fits no node"));
}
