//! Holds the controllers to `recordings.csv`: experiments on the real API server, controller manager and scheduler of
//! Kubernetes 1.34.3, with stand-in kubelets. `docs/kubernetes.md` has the method.

mod experiment;
mod stand_in;

use std::collections::{BTreeMap, BTreeSet};

const SEEDS: u64 = 9;
/// The recordings come from a busy machine, on which a delay of a second or two is noise.
const LEAST_TOLERANCE: f64 = 1.0;
const NOISE: f64 = 2.5;
const COMPARED: [&str; 7] = ["created", "ready", "unready", "terminating", "gone", "unschedulable", "Ready=Unknown"];

#[derive(Clone)]
struct Row {
    seconds: f64,
    object: String,
    event: String,
}

/// The runs of each experiment, with the names of the stand-in.
fn recordings() -> BTreeMap<String, BTreeMap<u32, Vec<Row>>> {
    let mut experiments = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for record in csv::Reader::from_reader(&include_bytes!("recordings.csv")[..]).deserialize() {
        let (name, run, seconds, object, event): (String, u32, f64, String, String) = record.unwrap();
        let words: Vec<&str> = event.split(' ').collect();
        let (object, event) = match (object.split('/').next().unwrap(), &words[..]) {
            ("slice", [pod, "address", "no.", _, rest @ ..] | [pod, rest @ ..]) => {
                (format!("{object} {pod}"), rest.join(" "))
            }
            ("pvc", [first, ..]) => (object, (*first).to_owned()),
            ("node", _) => ("node".to_owned(), event),
            _ => (object.replace("consul-server", "s"), event),
        };
        experiments.entry(name).or_default().entry(run).or_default().push(Row { seconds, object, event });
    }
    experiments
}

/// The time of each compared event, by its object, its place among that object's events, and its text.
fn events(rows: &[Row]) -> BTreeMap<(&str, usize, &str), f64> {
    let is_compared = |row: &&Row| {
        let is_listed = COMPARED.contains(&row.event.split(' ').next().unwrap());
        row.object == "api" || row.object.starts_with("slice") || is_listed && !row.object.starts_with("sts")
    };
    let mut counts = BTreeMap::<&str, usize>::new();
    let mut events = BTreeMap::new();
    for row in rows.iter().filter(is_compared) {
        let count = counts.entry(&row.object).or_default();
        *count += 1;
        events.insert((&*row.object, *count, &*row.event), row.seconds);
    }
    events
}

fn action_times(rows: &[Row]) -> impl Iterator<Item = f64> {
    rows.iter().filter(|row| row.object == "action").map(|row| row.seconds)
}

/// Where the model departs from an experiment: in its events, their order, or their times since the last action.
fn differences(name: &str, runs: &BTreeMap<u32, Vec<Row>>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut delays = BTreeMap::<_, [Vec<f64>; 2]>::new();
    for (run, seed) in runs.values().flat_map(|run| (0..SEEDS).map(move |seed| (run, seed))) {
        let replayed = experiment::replay(name, run, seed);
        let [real, simulated] = [events(run), events(&replayed)];
        found.extend(real.keys().filter(|key| !simulated.contains_key(key)).map(|key| format!("lacks {key:?}")));
        found.extend(simulated.keys().filter(|key| !real.contains_key(key)).map(|key| format!("adds {key:?}")));
        let both: Vec<_> = real.iter().filter_map(|(key, &time)| Some((key, time, *simulated.get(key)?))).collect();
        for &(key, real, simulated) in &both {
            let overtaken = both.iter().filter(|other| other.1 + NOISE < real && other.2 > simulated);
            found.extend(overtaken.map(|other| format!("has {key:?} before {:?}", other.0)));
            let [of_real, of_simulated] = delays.entry(format!("{key:?}")).or_default();
            let last_action = action_times(run).filter(|&time| time <= real).count() - 1;
            of_real.push(real - action_times(run).nth(last_action).unwrap());
            of_simulated.push(simulated - action_times(&replayed).nth(last_action).unwrap());
        }
    }
    for (key, mut times) in delays {
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [real, simulated] = times;
        let (least, most, median) = (real[0], real[real.len() - 1], simulated[simulated.len() / 2]);
        let tolerance = |time: f64| (time * 0.15).max(LEAST_TOLERANCE);
        if !(least - tolerance(least)..=most + tolerance(most)).contains(&median) {
            found.insert(format!("has {key} after {median:.1} s, not {least:.1}..{most:.1}"));
        }
    }
    found
}

#[test]
fn the_controllers_do_what_the_real_ones_did() {
    let experiments = recordings();
    assert_eq!(experiments.len(), 59);
    let mut report = Vec::new();
    // The recorded stand-in reports its pod ready as soon as its node is back. A node of the model boots.
    for (name, runs) in experiments.iter().filter(|(name, _)| !name.starts_with("node-lost-returns")) {
        report.extend(differences(name, runs).into_iter().map(|difference| format!("{name} {difference}")));
    }
    assert!(report.is_empty(), "{}", report.join("\n"));
}

#[test]
fn a_node_that_returns_keeps_its_pod_unless_that_was_evicted() {
    let experiments = recordings();
    for name in ["node-lost-returns", "node-lost-returns-late"] {
        for run in experiments[name].values() {
            let life = |rows: &[Row]| {
                let of_pod = rows.iter().filter(|row| row.object == "pod/s-1").map(|row| row.event.clone());
                Vec::from_iter(
                    of_pod.filter(|event| ["unready", "terminating", "gone", "created v1"].contains(&&**event)),
                )
            };
            let replayed = experiment::replay(name, run, 0);
            assert_eq!(life(&replayed), life(run), "{name}");
        }
    }
}
