//! Holds the operator to `recordings.csv`: the reconcile code of 0.25.6 against a real control plane, with stand-ins
//! for the kubelets and the servers. `docs/clickhouse.md` has the method.

mod events;
mod experiment;

use std::collections::BTreeMap;

use churnsim_scenario::Options;

use self::events::Streams;

const SEEDS: u64 = 40;
const TOLERANCE: f64 = 0.15;
/// The two runs of one experiment differ by as much in their first seconds.
const LEAST_TOLERANCE: f64 = 1.0;
/// With new hosts, the real pass took 0.5 to 5 s to begin, for no known reason. The model's takes at most 0.5 s.
const MISSES: &[(&str, &str)] =
    &[("op-shard", "Reconcile status: InProgress"), ("op-revert", "Reconcile status: InProgress")];

/// The two runs of an experiment.
fn recorded(name: &str) -> Vec<Streams> {
    let mut runs = BTreeMap::<u32, Vec<_>>::new();
    for record in csv::Reader::from_reader(&include_bytes!("recordings.csv")[..]).deserialize() {
        let (experiment, run, seconds, object, event): (String, u32, f64, String, String) = record.unwrap();
        if experiment == name {
            runs.entry(run).or_default().push((seconds, object, event));
        }
    }
    assert_eq!(runs.len(), 2);
    runs.values().map(|rows| Streams::recorded(rows)).collect()
}

/// The sorted times of one event. After a readmission they count from there.
fn times(runs: &[&Streams], stream: &str, index: usize) -> Vec<f64> {
    let time = |run: &&Streams| {
        let seconds = run.0[stream][index].seconds;
        seconds - run.readmission().filter(|&at| at <= seconds).unwrap_or_default()
    };
    let mut times = Vec::from_iter(runs.iter().map(time));
    times.sort_by(f64::total_cmp);
    times
}

fn check(name: &str) {
    let scenario = experiment::scenario(name);
    let simulate = |seed| {
        let run = scenario.variants[0].run(seed, &Options { trace: true, ..Options::default() });
        assert!(run.stuck.is_none() && run.error.is_none(), "seed {seed}: {:?} {:?}", run.stuck, run.error);
        Streams::simulated(&run, experiment::plan(name).0)
    };
    let simulated = Vec::from_iter((0..SEEDS).map(simulate));
    let recorded = recorded(name);
    let refusers = |run: &Streams| Vec::from_iter(run.refusals().iter().map(|event| event.text.clone()));
    let mut faults = Vec::new();
    for real in &recorded {
        // Whether a server has the operator's new address in time is up to its kubelet's clock.
        let alike = Vec::from_iter(simulated.iter().filter(|run| refusers(run) == refusers(real)));
        let least = if real.refusals().is_empty() && !name.contains("restart") { SEEDS } else { SEEDS / 10 };
        assert!(alike.len() as u64 >= least, "{} seeds meet the refusals {:?}", alike.len(), refusers(real));
        alike.iter().for_each(|run| assert_eq!(run.order(), real.order()));
        let twins = Vec::from_iter(recorded.iter().filter(|run| run.order() == real.order()));
        for (stream, events) in &real.0 {
            for (index, event) in events.iter().enumerate() {
                let (of_real, of_model) = (times(&twins, stream, index), times(&alike, stream, index));
                let (first, last, median) = (of_real[0], of_real[twins.len() - 1], of_model[alike.len() / 2]);
                let slack = |time: f64| (time * TOLERANCE).max(LEAST_TOLERANCE);
                let is_met = (first - slack(first)..=last + slack(last)).contains(&median);
                if is_met == MISSES.contains(&(name, event.text.trim())) {
                    faults.push(format!("{} after {median:.1} s, not {first:.1}..{last:.1}", event.text));
                }
                if event.text.ends_with("Completed") {
                    println!("{name}: Completed after {median:.1} s, recorded {first:.1}..{last:.1}");
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

macro_rules! experiments {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(&stringify!($name).replace('_', "-"));
        }
    )*};
}

experiments! {
    op_replica op_shard op_shrink op_setting op_setting_live op_keeper op_image op_delete_pod op_restart_early
    op_restart_same op_restart_late op_restart_setting op_idle_restart op_revert op_revert_command op_undo_setting
}
