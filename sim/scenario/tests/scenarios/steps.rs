//! What steps do, and how long they take.

use std::collections::BTreeSet;

use crate::*;

/// The steps as a replay shows them.
fn titles(run: &Run) -> Vec<&str> {
    run.trace
        .iter()
        .filter_map(|moment| if let Entry::Step { title, .. } = &moment.entry { Some(title.as_str()) } else { None })
        .collect()
}

#[track_caller]
fn passes(steps: &str) -> Run {
    let lax = "invariants: { up: off, any_time: { holds: { any: [settled, { not: settled }] } } }";
    let run = run(&format!("{lax}\naftermath: false\nsteps: [{steps}]"));
    assert_eq!(run.outcome(), Outcome::Pass, "{run:#?}");
    run
}

#[track_caller]
fn stuck(steps: &str) -> Stuck {
    run(&format!("steps: [{steps}]")).stuck.unwrap()
}

#[test]
fn name_address_id_and_disk_change_independently() {
    let is = |state: &str| format!("assert: {{ expr: '[a.name, a.ip, a.id[-1].to_string()] == {state}' }}");
    let disk = |content: u32| format!("assert: {{ logged: {{ node: a, text: disk with {content} }} }}");
    passes(&format!("recreate: {{ node: a, keep: [] }}, {}, {}", is(r#"["a-2", "10.0.0.5", "5"]"#), disk(0)));
    passes(&format!("recreate: {{ node: a, keep: [disk, ip] }}, {}, {}", is(r#"["a-2", "10.0.0.1", "1"]"#), disk(1)));
    passes(&format!("recreate: {{ node: a, keep: [id, name] }}, {}, {}", is(r#"["a", "10.0.0.5", "1"]"#), disk(0)));
    passes(&format!("kill: a, wipe: {{ node: a, keep: [id] }}, swap_ips: [a, b], {}", is(r#"["a", "10.0.0.2", "1"]"#)));
    passes(&format!(
        "rename: {{ node: a, to: x }}, {}, restart: a, {}",
        is(r#"["a", "10.0.0.1", "1"]"#),
        is(r#"["x", "10.0.0.1", "1"]"#)
    ));
    passes(&format!("destroy: b, kill: a, change_ip: {{ node: a, to: b }}, {}", is(r#"["a", "10.0.0.2", "1"]"#)));
}

#[test]
fn what_the_real_command_would_refuse_makes_the_run_stuck() {
    for (steps, reason) in [
        ("start: a", "a has been started already"),
        ("kill: a, kill: a", "a is not running"),
        ("pause: a, wipe: a", "a must be stopped first"),
        ("destroy: a, start: a", "a does not exist any more"),
        ("change_ip: { node: a, to: 10.0.0.2 }", "b holds that address"),
        ("change_ip: { node: a, to: b }", "b has not given up an address"),
        ("kill: a, { kill: leader, must_fail: true }", "no node fits `leader`"),
        ("swap_ips: all", "it takes two nodes, not 4"),
    ] {
        assert!(stuck(steps).reason.contains(reason), "{steps}");
    }
    passes("kill: a, start: all, assert: { running: all }");
}

#[test]
fn a_step_may_or_must_fail() {
    passes(
        "{ start: a, may_fail: true }, { start: a, must_fail: true }, { assert: { not: settled }, must_fail: true }",
    );
    let run = run("steps: [{ restart: a, must_fail: true, name: bounce }]");
    assert_eq!(run.violation("assert").unwrap().detail, "step 1 (bounce) succeeded, though it must fail");
}

#[test]
fn a_timeout_covers_blocking_but_not_the_time_that_a_step_names() {
    assert_eq!(stuck("kill: a, until: { running: a }").at, Duration::mins(10));
    assert_eq!(stuck("{ repeat: { times: 9, steps: [wait: 1m] }, timeout: 90s }").at, secs(90));
    assert_eq!(
        passes("wait: 25h, restart: { node: a, down: 1h }, { until: { running: a }, for: 1h }").simulated,
        Duration::hours(27)
    );
}

#[test]
fn until_for_begins_again_after_a_break() {
    let run = passes(
        "parallel: [[{ until: { running: a }, for: 30s, measure: calm }], [wait: 20s, restart: { node: a, down: 5s }]]",
    );
    assert_eq!(run.measures, [Measure { label: "calm".into(), took: secs(55) }]);
}

#[test]
fn settled_holds_at_time_zero_and_three_minutes_after_a_disturbance() {
    assert_eq!(passes("assert: settled, wait: 10s, kill: a, until: settled").simulated, secs(190));
}

#[test]
fn for_each_goes_in_the_order_asked_for() {
    let order = |order: &str| {
        let run = passes(&format!("for_each: {{ node: [a, b, c], as: it, order: {order}, steps: [restart: it] }}"));
        titles(&run)[1..].iter().map(|title| title.chars().nth_back(1).unwrap()).collect::<String>()
    };
    assert_eq!(["listed", "reversed", "leader_last"].map(order), ["abc", "cba", "bca"]);
    assert_eq!(order("random").chars().collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn a_bound_word_keeps_its_nodes() {
    passes("{ kill: leader, as: old }, start: old, assert: { expr: old.handle == \"a\" }");
}

#[test]
fn draws_depend_on_the_seed_and_not_on_other_steps() {
    let took = |steps: &str, seed| run_seed(&format!("steps: [{steps}]"), seed).measures[0].took;
    let (wait, choice) = ("{ wait: 1s..9s, measure: m }", "{ one_of: [[wait: 1s], [wait: 2s]], measure: m }");
    assert_eq!(took(wait, 3), took(&format!("wait: 0s..5s, restart: a, {wait}"), 3));
    assert!(
        (0..20)
            .map(|seed| took(wait, seed))
            .inspect(|took| assert!((secs(1)..secs(9)).contains(took)))
            .collect::<BTreeSet<_>>()
            .len()
            == 20
    );
    assert_eq!((0..20).map(|seed| took(choice, seed)).collect::<BTreeSet<_>>(), [secs(1), secs(2)].into());
}

#[test]
fn logged_counts_from_time_zero() {
    passes(
        "assert: { not: { logged: { node: all, text: started } } }, restart: b, assert: { logged: { node: all, text: '[INFO]  started' } }",
    );
}

#[test]
fn an_expr_sees_fields_that_it_does_not_name() {
    for expr in [r#"a["na" + "me"] == "a""#, "a.keys().len() >= 6", "nodes.values().all(|n| n.values().len() >= 6)"] {
        passes(&format!("assert: {{ expr: '{expr}' }}"));
    }
}

#[test]
fn a_batch_goes_side_by_side_and_the_next_waits_for_all_of_it() {
    let turn = "[restart: { node: it, down: 10s..20s }, { assert: { running: it } }]";
    let run = passes(&format!("for_each: {{ node: all, as: it, batch: 3, steps: {turn} }}"));
    let starts = |number: &str| {
        let is_wanted = |moment: &&Moment| matches!(&moment.entry, Entry::Step { number: own, .. } if own == number);
        run.trace.iter().filter(is_wanted).map(|moment| moment.at).collect::<Vec<_>>()
    };
    let slowest = starts("1.2")[2];
    assert_eq!(starts("1.1"), [secs(0), secs(0), secs(0), slowest]);
}

#[test]
fn zones_take_the_hosts_in_turn_and_select_them() {
    let steps =
        "[kill: zone1, assert: { all: [{ running: [b, c] }, { not: { any: [{ running: a }, { running: d }] } }] }]";
    assert_eq!(run(&format!("zones: 3\nsteps: {steps}")).violation("assert"), None);
    assert!(parse_with("zones: 3\nsteps: [kill: zone4]", &[]).is_err());
}

#[test]
fn a_name_that_a_step_gives_selects_its_host() {
    passes("rename: { node: b, to: web-1 }, kill: web-1, assert: { not: { running: b } }");
}
