//! Windows, outcomes and expectations.

use crate::*;

fn up(steps: &str, rest: &str) -> Option<Violation> {
    run(&format!("aftermath: false\nsteps: [{steps}]\n{rest}")).violation("up").cloned()
}

#[test]
fn a_window_allows_just_its_length() {
    assert_eq!(up("restart: { node: a, down: 60s }", ""), None);
    let violation = up("wait: 5s, restart: { node: b, down: 2h }", "").unwrap();
    assert_eq!((violation.since, violation.at, violation.healed), (secs(5), secs(65), Some(secs(7205))));
    assert_eq!((violation.node.as_deref(), violation.detail.as_str()), (Some("b"), "b is down"));
}

#[test]
fn each_node_has_its_own_clock() {
    assert_eq!(up("kill: a, wait: 40s, kill: b, start: a, wait: 40s, start: b", ""), None);
}

#[test]
fn a_run_does_not_end_with_a_clock_running() {
    let violation = up("kill: a", "").unwrap();
    assert_eq!((violation.at, violation.healed), (secs(60), None));
}

#[test]
fn a_clock_stops_while_its_node_is_cut_off() {
    assert_eq!(up("kill: a, wait: 20s, { partition: [a], for: 1h }", "").unwrap().at, secs(3660));
    assert_eq!(up("kill: a, partition: [a]", ""), None);
}

#[test]
fn an_invariant_that_breaks_again_has_not_healed() {
    let violation = up("restart: { node: a, down: 2m }, wait: 1s, kill: b", "").unwrap();
    assert_eq!((violation.node.as_deref(), violation.healed), (Some("a"), None));
}

#[test]
fn invariants_can_be_adjusted_and_added() {
    assert_eq!(up("restart: a", "invariants: { up: always }").unwrap().at, Duration::ZERO);
    assert_eq!(up("restart: { node: a, down: 5m }", "invariants: { up: { within: 6m } }"), None);
    assert_eq!(up("kill: a, until: { running: b }", "invariants: { up: false }"), None);
    let own = "invariants: { most: { holds: { expr: 'nodes.values().filter(|n| n.running).len() > 2' }, within: 5s } }";
    let run = run(&format!("{own}\nsteps: [kill: a, assert: most, kill: b]"));
    assert_eq!(
        run.violations.iter().map(|v| (v.invariant.as_str(), v.at)).collect::<Vec<_>>(),
        [("most", secs(5)), ("up", secs(60))]
    );
}

#[test]
fn the_worst_outcome_counts() {
    assert_eq!(run("steps: [assert: { not: settled }]").outcome(), Outcome::Violated);
    assert_eq!(run("steps: [assert: { not: settled }, start: a]").outcome(), Outcome::Stuck);
    assert_eq!(run("steps: [assert: { not: settled }, panic]").error, Some(RunError::Fault("panic: as asked".into())));
}

#[test]
fn a_limit_that_cannot_be_foreseen_is_an_error_that_names_it() {
    for (steps, limit) in [
        ("assert: { expr: 'loop {}' }", "10000 operations"),
        ("assert: { expr: a.nonesuch }", "nonesuch"),
        ("assert: { expr: 'sleep(5); true' }", "no clock"),
        ("for_each: { node: all, steps: [wait: 100d] }", "365d"),
        ("for_each: { node: all, steps: [repeat: { times: 30000, steps: [wait: 0s] }] }", "100000 executed steps"),
    ] {
        let error = run(&format!("steps: [{steps}]")).error;
        assert!(matches!(&error, Some(RunError::Limit(what)) if what.contains(limit)), "{steps}: {error:?}");
    }
}

#[test]
fn no_skip_catches_a_false_claim_of_idleness() {
    let run = parse_with("steps: [surprise, wait: 1h]", &[]).unwrap().variants[0]
        .run(0, &Options { no_skip: true, ..Options::default() });
    assert_eq!(run.error, Some(RunError::Fault("the state changed at 5m, during a claim of idleness".into())));
}

#[test]
fn expectations_speak_only_of_what_they_name() {
    let is_met = |steps: &str, expect: &str| {
        let scenario = parse_with(&format!("steps: [{steps}]\nexpect: {expect}"), &[]).unwrap();
        let (variant, mut tally) = (&scenario.variants[0], Tally::default());
        (0..100).for_each(|seed| tally.add(&variant.run(seed, &Options::default())));
        tally.shortfalls(variant.expect()).is_empty()
    };
    let half = "restart: { node: a, down: 0s..2m }";
    assert!(
        is_met(half, "{ violates: [up] }")
            && is_met(half, "{ violates: up, share: 30%..70% }")
            && is_met(half, "{ holds: [settles] }")
    );
    assert!(
        !is_met(half, "pass")
            && !is_met(half, "{ violates: up, share: 90%..100% }")
            && !is_met(half, "{ holds: [up] }")
    );
    assert!(is_met("start: a", "{ holds: [up], stuck: true }") && !is_met("start: a", "{ holds: [up] }"));
    assert!(!is_met("assert: { expr: 'loop {}' }", "{ holds: [up], stuck: true }"));
    for never_checked in ["settles", "follow_up", "assert"] {
        let expect = format!("{{ holds: [up, {never_checked}], stuck: true }}");
        assert!(!is_met("start: a, assert: { running: a }", &expect), "{never_checked}");
    }
}
