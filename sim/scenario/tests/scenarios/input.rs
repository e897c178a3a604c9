//! Reading files: variants, settings, and what is refused.

use crate::*;

fn errors(text: &str) -> String {
    parse_with(text, &[]).err().unwrap_or_else(|| panic!("{text} was accepted")).to_string()
}

#[test]
fn a_slip_gets_its_place_and_a_suggestion() {
    for (text, place, advice) in [
        ("stpes: []", "2:1", "`steps`"),
        ("Steps: []", "2:1", "`steps`"),
        ("steps:\n  - restrat: a", "3:5", "`restart`"),
        ("steps:\n  - restart: A", "3:14", "`a`"),
        ("steps:\n  - kill: laeder", "3:11", "`leader`"),
        ("steps:\n  - wait: 30", "3:11", "the units are"),
        ("steps:\n  - wait: 1M", "3:11", "the units are"),
        ("steps:\n  - wait: 5s..1s", "3:11", "runs backwards"),
        ("steps:\n  - restart: { node: a, dwon: 1s }", "3:25", "`down`"),
        ("steps:\n  - kill: a\n    timeuot: 1s", "4:5", "`timeout`"),
        ("steps:\n  - restart: a\n    down: 1s", "4:5", "go inside it"),
        ("steps:\n  - kill: a\n    start: a", "4:5", "a second verb"),
        ("steps:\n  - kill a", "3:5", "a colon and a space"),
        ("steps:\n  - until: setled", "3:12", "`settled`"),
        ("steps:\n  - recreate: { node: a }", "3:5", "needs `keep`"),
        ("steps:\n  - { kill: a, for: 1s }", "3:21", "only beside"),
        ("steps:\n  - assert: { expr: e.running }", "3:21", "unknown variable `e`"),
        ("steps:\n  - for_each: { node: all, as: it, steps: [] }\n  - kill: it", "4:11", "unknown node"),
        ("seeds: 1\nseeds: 2", "3:1", "is repeated"),
        ("invariants: { upp: off }", "2:15", "`up`"),
        ("expect: {}", "2:9", "cannot fail"),
        ("expect: { stuck: true }", "2:9", "cannot fail"),
        ("expect: { holds: [assert, budget] }", "2:18", "cannot fail"),
        ("expect: { violates: up, share: 0%..100% }", "2:32", "cannot fail"),
        ("aftermath: false\ninvariants: { up: off }", "3:13", "no run can fail"),
        ("budget: { elections: 1 }", "2:9", "does not measure impact"),
        ("steps: [kill: zone1]", "2:15", "`zones: 3`"),
        ("invariants: { up: off }\nexpect: { holds: [up] }", "3:19", "switched off"),
        ("variants: { v: { seeeds: 1 } }", "2:18", "`seeds`"),
        ("network: { loss: 5 }", "2:18", "percentage"),
        ("steps: [", "2:8", "invalid YAML"),
    ] {
        let errors = errors(text);
        assert!(errors.contains(&format!("test.yaml:{place}")) && errors.contains(advice), "{text}\n{errors}");
    }
}

#[test]
fn all_slips_come_at_once_and_each_once() {
    let errors = errors("begin: stoped\nsteps: [kil: a, wait: 3, kill: z]\nvariants: { v: { seeds: 5 }, w: {} }");
    assert_eq!(errors.matches("error:").count(), 4, "{errors}");
}

#[test]
fn what_cannot_fit_the_limits_is_refused_beforehand() {
    let bomb: String =
        (1..10).map(|level| format!("  - &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9))).collect();
    assert!(errors(&format!("assumes:\n  - &l0 x\n{bomb}")).contains("limit of 100000 nodes"));
    assert!(errors(&format!("assumes: {}{}", "[".repeat(70), "]".repeat(70))).contains("limit of 64"));
    assert!(errors("steps: [wait: 9999d]").contains("limit of 365d"));
    assert!(errors("steps: [repeat: { times: 400, steps: [wait: 1d] }]").contains("limit of 365d"));
    assert!(errors("steps: [repeat: { times: 99999999999, steps: [] }]").contains("limit of 100000 executed steps"));
}

#[test]
fn variants_merge_maps_and_replace_the_rest() {
    let text = "seeds: 3\nassumes: [x]\ninvariants: { own: { holds: settled } }\nexpect: { violates: [up], stuck: true }\n\
                variants: { v: { assumes: [], invariants: { own: off }, expect: { holds: [up] } }, w: }";
    let scenario = parse_with(text, &["seeds=5..7"]).unwrap();
    let [base, v, w] = &scenario.variants[..] else { panic!("three variants") };
    assert_eq!(
        (&*base.name, &base.seeds, &v.seeds, v.assumes.len(), w.assumes.len()),
        ("base", &(5..7), &(5..7), 0, 1)
    );
    assert!(matches!(v.expect(), Expect::Named { violates, allows_stuck: false, .. } if violates.is_empty()));
}

#[test]
fn a_setting_reaches_into_lists() {
    let scenario = parse_with("aftermath: false\nsteps: [wait: 1s, wait: 2s]", &["steps.1.wait=1m"]).unwrap();
    assert_eq!(scenario.variants[0].run(0, &Options::default()).simulated, secs(61));
    assert!(parse_with("steps: []", &["steps.3.wait=1m"]).err().unwrap().to_string().contains("no index"));
}

#[test]
fn secrets_are_never_quoted() {
    let errors = errors("network: { encrypt: hunter2, acl: { tokens: { agent: hunter2 } }, latncy: 1s }");
    assert!(errors.contains("latncy") && !errors.contains("hunter2"), "{errors}");
    assert_eq!("a.encrypt=hunter2".parse::<Setting>().unwrap().to_string(), "a.encrypt=REDACTED");
}
