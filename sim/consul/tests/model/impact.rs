//! The impact figures, held to what requests meet.

use churnsim_engine::Duration;
use churnsim_scenario::{Impact, Run};

use crate::{run_seed, runs};

const NODES: [&str; 5] = ["s1", "s2", "s3", "c1", "c2"];
const PROBES: u64 = 240;
const INTERVAL_MS: u64 = 500;
/// A write that takes longer has been held.
const AT_ONCE: Duration = Duration::millis(100);

/// Runs the steps beside a `put` through every node twice a second.
fn probed(version: &str, steps: &str, seed: u64) -> Run {
    let probe = |index: u64, node: &str| {
        let running = format!("{{ assert: {{ running: {node} }}, may_fail: true, measure: up {index} {node} }}");
        let put = format!("{{ put: {node}, may_fail: true, measure: put {index} {node} }}");
        format!("[wait: {}ms, {running}, {put}]", index * INTERVAL_MS + 137)
    };
    let probes: Vec<String> = (0..PROBES).flat_map(|index| NODES.map(|node| probe(index, node))).collect();
    let system = format!("consul: {{ version: {version}, clients: 2 }}\naftermath: false");
    run_seed(&format!("{system}\nsteps: [parallel: [[{steps}], {}]]", probes.join(", ")), seed, false)
}

/// The outage and the client outage that the probes met, in seconds.
fn met_by_probes(run: &Run) -> [f64; 2] {
    let took = |label: String| run.measures.iter().find(|measure| measure.label == label).map(|measure| measure.took);
    let failing = |index| {
        let running = NODES.iter().filter(|node| took(format!("up {index} {node}")).is_some());
        let failed =
            running.clone().filter(|node| took(format!("put {index} {node}")).is_none_or(|took| took > AT_ONCE));
        failed.count() as f64 / running.count() as f64
    };
    let shares: Vec<f64> = (0..PROBES).map(failing).collect();
    [shares.iter().map(|share| share.floor()).sum::<f64>(), shares.iter().sum()]
        .map(|sum| sum * INTERVAL_MS as f64 / 1000.0)
}

#[test]
fn the_outages_are_what_real_puts_meet() {
    for steps in [
        "wait: 3s, restart: { node: leader, down: 8s }",
        "wait: 3s, restart: { node: followers, down: 30s }",
        "wait: 3s, leave: leader",
        "wait: 3s, { pause: leader, as: it }, wait: 20s, resume: it",
        "wait: 3s, { partition: [leader], for: 30s }",
        "wait: 3s, { partition: [c1], for: 30s }",
        "wait: 3s, restart: { node: follower, down: 20s }",
    ] {
        for (version, seed) in [("1.7.3", 0), ("1.21.5", 1)] {
            let run = probed(version, steps, seed);
            let impact = run.impact.unwrap();
            for (figure, met) in [impact.outage, impact.client_outage].into_iter().zip(met_by_probes(&run)) {
                assert!((figure.as_secs_f64() - met).abs() <= 1.0 + met / 10.0, "{version}, {steps}: {figure}, {met}");
            }
        }
    }
}

#[test]
fn the_aftermath_counts_in_no_figure() {
    for run in runs("version: 1.21.5", "wait: 1s", "") {
        assert_eq!(run.impact, Some(Impact { least_tolerance: 1, has_recovered: true, ..Impact::default() }));
    }
    for run in runs("version: 1.21.5", "restart: { node: leader, down: 8s }", "") {
        let impact = run.impact.unwrap();
        assert!(impact.elections == 1 && impact.outage < Duration::secs(25), "{impact:?}");
    }
}

#[test]
fn a_budget_bounds_each_figure() {
    let steps = "restart: leader, until: leader, wait: 1m, restart: leader";
    let impact = runs("version: 1.21.5", steps, "")[0].impact.unwrap();
    let breaks = |budget: String| {
        runs("version: 1.21.5", steps, &format!("budget: {{ {budget} }}"))[0].violation("budget").is_some()
    };
    let times =
        [("outage", impact.outage), ("longest_outage", impact.longest_outage), ("client_outage", impact.client_outage)];
    for (figure, time) in times {
        let less = time.saturating_sub(Duration::millis(1));
        assert_eq!([time, less].map(|bound| breaks(format!("{figure}: {bound}"))), [false, true], "{figure}");
    }
    assert!(impact.longest_outage < impact.outage);
    assert_eq!(
        [impact.elections, impact.elections - 1].map(|bound| breaks(format!("elections: {bound}"))),
        [false, true]
    );
    assert_eq!([0, 1].map(|bound| breaks(format!("least_tolerance: {bound}"))), [false, true]);
}

#[test]
fn clients_that_stay_cut_off_are_an_outage_that_has_not_ended() {
    let impact = runs("version: 1.21.5", "partition: [clients]", "aftermath: false")[0].impact.unwrap();
    assert!(impact.client_outage > Duration::mins(1) && !impact.has_recovered, "{impact:?}");
}
