//! Sets an experiment up by its name, and takes a recorded run's actions in turn.

use std::sync::Arc;

use churnsim_engine::{Digest, Duration, DurationRange, Rng, Time};
use churnsim_kubernetes::api::*;
use churnsim_kubernetes::cluster::{Cluster, Gate, NodeId, PodId, Propagation, Runtime, Setup, Volumes, WorkloadId};

use crate::stand_in::StandIn;
use crate::{Row, events};

const SET: WorkloadId = WorkloadId(0);
/// Enough for any set to be ready.
const WARM_UP: Duration = Duration::mins(5);
const PATIENCE: Duration = Duration::secs(25);

struct Experiment<'a> {
    name: &'a str,
    cluster: Cluster<StandIn>,
    stand_in: StandIn,
    spec: Spec<StandIn>,
    /// The nodes that the actions have named.
    nodes: Vec<NodeId>,
}

/// What the model makes of the run, from its first action on.
pub fn replay(name: &str, run: &[Row], seed: u64) -> Vec<Row> {
    let mut experiment = Experiment::set_up(name, seed);
    if !run[0].event.starts_with("create") {
        experiment.apply();
    }
    let time = |seconds: f64| Time::ZERO + WARM_UP + Duration::millis((seconds * 1000.0) as u64);
    experiment.run_until(time(0.0));
    experiment.stand_in.rows.clear();
    let mut lag = Duration::ZERO;
    for (index, row) in run.iter().enumerate().filter(|(_, row)| row.object == "action") {
        experiment.run_until(time(row.seconds) + lag);
        experiment.catch_up(&run[..index]);
        lag = experiment.stand_in.now - time(row.seconds);
        experiment.stand_in.note("action", &row.event);
        match row.event.starts_with("drain") {
            true => experiment.drain(run, |seconds| time(seconds) + lag),
            false => experiment.act(&row.event, &run[index + 1..]),
        }
    }
    let shift = |row: Row| Row { seconds: row.seconds - WARM_UP.as_secs_f64(), ..row };
    let was_recorded = |row: &Row| !(name.starts_with("consul") && row.object.starts_with("pvc"));
    experiment.stand_in.rows.into_iter().filter(was_recorded).map(shift).collect()
}

fn pod(name: &str) -> PodId {
    PodId { workload: SET, index: name.rsplit('-').next().unwrap().parse().unwrap() }
}

fn template(name: &str, image: &str, revision: &str) -> Arc<Template<StandIn>> {
    let has_claims = ["pvc", "drain", "node-lost", "consul"].iter().any(|family| name.starts_with(family));
    let is_spread = ["drain", "node-lost", "consul"].iter().any(|family| name.starts_with(family));
    Arc::new(Template {
        revision: Digest::of(revision),
        program: image.to_owned(),
        startup: None,
        liveness: None,
        readiness: Some(Probe {
            check: (),
            initial_delay: Duration::secs(3),
            period: Duration::millis(250),
            success_threshold: 1,
            failure_threshold: 1,
        }),
        pre_stop: Duration::ZERO,
        grace_period: Duration::secs(30),
        placement: Placement { one_per_node: is_spread, ..Placement::default() },
        storage: if has_claims { Storage::Claim } else { Storage::EmptyDir },
        claims: Vec::from_iter(
            has_claims.then(|| ClaimUse { name: "d".into(), provisioner: Provisioner::StatefulSet }),
        ),
        config_maps: Vec::new(),
        address: Address::OfPod,
        toleration: Some(Duration::mins(5)),
    })
}

fn rolling(partition: usize) -> Update {
    Update::Rolling { partition, max_unavailable: Amount::Count(1) }
}

impl<'a> Experiment<'a> {
    fn set_up(name: &'a str, seed: u64) -> Self {
        let is_one_of = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let setup = Setup {
            nodes: if name.starts_with("node-lost") { 4 } else { 5 },
            volumes: if name.ends_with("local") { Volumes::Local } else { Volumes::Anywhere },
            start_up: DurationRange::exactly(Duration::secs(2)),
            max_unavailable_gate: if name.starts_with("gate") { Gate::On } else { Gate::Off },
            ..Setup::of_release(34, 3)
        };
        let is_ordered = is_one_of(&["ordered", "single-unready", "delete-set", "recreate-set", "endpoints"]);
        let image = if name.starts_with("consul") { "hashicorp/consul:2.0.3" } else { "v1" };
        let spec = Spec {
            name: "s".into(),
            management: if is_ordered { Management::OrderedReady } else { Management::Parallel },
            replicas: match () {
                () if is_one_of(&["single-unready", "recreate-set", "endpoints"]) => 1,
                () if is_one_of(&["pvc-under-pod"]) => 2,
                () if is_one_of(&["shrink-unready-surplus"]) => 4,
                () if is_one_of(&["roll-and-shrink"]) => 5,
                () => 3,
            },
            template: template(name, image, if name.starts_with("consul") { "3" } else { image }),
            update: if name == "ondelete" { Update::OnDelete } else { rolling(0) },
            min_ready: Duration::secs(if is_one_of(&["minready"]) { 15 } else { 0 }),
            retention: Retention { deletes_when_scaled: name == "pvc-delete", deletes_with_set: name == "pvc-delete" },
            fixed_fields: Digest::default(),
        };
        let services: &[&str] = match name {
            "endpoints" => &["h", "normal", "h-publish", "normal-publish"],
            "node-lost-majority" | "node-lost-roll" => &[],
            _ if name.starts_with("node-lost") => &["normal", "h-publish"],
            _ => &[],
        };
        let service = |&name: &&str| Service {
            name: name.into(),
            publishes_unready: name.ends_with("publish"),
            names_pods: name == "h",
        };
        let mut stand_in = StandIn::default();
        stand_in.services = services.iter().map(service).collect();
        stand_in.stop_time =
            Duration::secs(if is_one_of(&["low-terminating", "recreate-set", "endpoints"]) { 15 } else { 3 });
        stand_in.images = [image; 2].map(str::to_owned);
        Self {
            name,
            cluster: Cluster::new(setup, Rng::new(seed, "kubernetes", [0, 0])),
            stand_in,
            spec,
            nodes: Vec::new(),
        }
    }

    fn apply(&mut self) {
        let Self { name, cluster, stand_in, .. } = self;
        cluster.apply(stand_in, self.spec.clone()).unwrap();
        let spare = Amount::Count(usize::from(*name != "pdb-zero"));
        let budget = Budget {
            among: Selector::default(),
            bound: Bound::MaxUnavailable(spare),
            lets_unready_go: name.contains("always-allow"),
        };
        cluster.set_budget(SET, Some(budget));
        let services = stand_in.services.clone();
        cluster.set_services(stand_in, SET, services);
    }

    fn run_until(&mut self, end: Time) {
        let Self { cluster, stand_in, .. } = self;
        while let next = stand_in.exits.values().copied().fold(cluster.next_due(), Time::min)
            && next <= end
        {
            stand_in.now = next.max(stand_in.now);
            let exited: Vec<PodId> =
                stand_in.exits.iter().filter(|(_, time)| **time <= next).map(|(pod, _)| *pod).collect();
            exited.into_iter().for_each(|pod| stand_in.kill(pod));
            cluster.notice_exits(stand_in);
            cluster.run(stand_in);
        }
        stand_in.now = end;
    }

    /// An experiment waited for what it had seen before it went on. So does this, for a while.
    fn catch_up(&mut self, seen: &[Row]) {
        let give_up = self.stand_in.now + PATIENCE;
        let has_seen = |rows: &[Row]| events(seen).keys().all(|event| events(rows).contains_key(event));
        while !has_seen(&self.stand_in.rows) && self.stand_in.now < give_up {
            self.run_until(self.stand_in.now + Duration::millis(50));
        }
    }

    fn edit(&mut self, change: &str) {
        match change.split_once('=').unwrap() {
            ("replicas", count) => self.spec.replicas = count.parse().unwrap(),
            ("partition", count) => self.spec.update = rolling(count.parse().unwrap()),
            ("image", image) => {
                self.spec.template = template(self.name, image, image);
                self.stand_in.images[1] = image.to_owned();
            }
            // The chart's template has a checksum of the config, which has the count.
            ("server.replicas", count) => {
                self.spec.replicas = count.parse().unwrap();
                self.spec.template = template(self.name, &self.spec.template.program, count);
            }
            _ => panic!("no such edit: {change}"),
        }
    }

    /// `rest` is what the recording has after the action.
    fn act(&mut self, action: &str, rest: &[Row]) {
        let Self { cluster, stand_in, nodes, .. } = self;
        match action.split(' ').collect::<Vec<_>>()[..] {
            ["end"] => {}
            [name, "probe", result] => {
                _ = if result == "fails" {
                    stand_in.failing.insert(pod(name))
                } else {
                    stand_in.failing.remove(&pod(name))
                };
                cluster.wake_probes(stand_in);
            }
            ["delete", "the", "set", ..] => cluster.delete_workload(stand_in, SET, Propagation::Background).unwrap(),
            ["delete", "the", "Node"] => cluster.delete_node(stand_in, nodes[0]).unwrap(),
            ["delete", "claim", name] => cluster.delete_claims(stand_in, pod(name), None).unwrap(),
            ["delete", name] => cluster.delete_pod(stand_in, pod(name)).unwrap(),
            ["force-delete", name] => cluster.force_delete_pod(stand_in, pod(name)).unwrap(),
            ["evict", name] => {
                let status = if cluster.evict(stand_in, pod(name)).is_ok() { 201 } else { 429 };
                stand_in.note("api", format!("eviction of {name}: {status}"));
            }
            ["node", _, "stops", _] => {
                let index =
                    if self.name.ends_with("majority") || self.name.ends_with("roll") { nodes.len() } else { 1 };
                nodes.push(cluster.node_of(PodId { workload: SET, index }).unwrap());
                // Nodes that were lost together were also found out in one tick, so they get one lease.
                let note = rest.iter().rfind(|row| row.event.starts_with("last lease")).unwrap();
                let lease_age: f64 = note.event.split(' ').find_map(|word| word.parse().ok()).unwrap();
                let lease_age = Duration::millis(((lease_age - note.seconds).max(0.0) * 1000.0) as u64);
                cluster.lose_node_with_lease(stand_in, *nodes.last().unwrap(), lease_age).unwrap();
            }
            ["node", _, "resumes", _] => cluster.return_node(stand_in, nodes[0]).unwrap(),
            ["out-of-service:NoExecute", _] => cluster.mark_out_of_service(stand_in, nodes[0]).unwrap(),
            ["uncordon", "both"] => nodes.iter().for_each(|&node| cluster.uncordon(stand_in, node).unwrap()),
            ref words => {
                assert!(action.starts_with("create") || action.contains('='), "no such action: {action}");
                words
                    .iter()
                    .filter(|word| word.contains('='))
                    .for_each(|change| self.edit(change.trim_end_matches(',')));
                self.apply();
            }
        }
    }

    /// Two `kubectl`s race, and take seconds to start. Here they begin with the recorded winner's eviction.
    fn drain(&mut self, run: &[Row], time: impl Fn(f64) -> Time) {
        let first = run.iter().find(|row| row.event == "terminating").unwrap();
        let winner = pod(&first.object).index;
        self.nodes =
            [winner, 1 - winner].map(|index| self.cluster.node_of(PodId { workload: SET, index }).unwrap()).into();
        self.nodes.iter().for_each(|&node| self.cluster.cordon(&mut self.stand_in, node).unwrap());
        let mut refused = self.nodes.clone();
        for retry in 0..9 {
            self.run_until(time(first.seconds + f64::from(retry) * 5.0));
            refused.retain(|&node| !self.cluster.evict_from(&mut self.stand_in, node));
            if refused.is_empty() {
                return;
            }
        }
    }
}
