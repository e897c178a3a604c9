//! The story, `--why`, `--state-at`, `--against` and the pages.

use crate::Desk;

pub const HOSTILE: &str = "
name: </script><script>alert(1)</script>
consul: { version: 2.0.0, servers: 3 }
steps: [leave: s1, wipe: s1, rename: { node: s1, to: <script>alert(1)</script> }, start: s1]
seeds: 2";

#[test]
fn failures_explain_themselves() {
    let files = [
        "examples/rename-plain",
        "scenarios/consul/recreate-servers",
        "scenarios/clickhouse/scale-up",
        "scenarios/clickhouse/incidents/k04-active-replica",
        "scenarios/clickhouse/incidents/k10-slow-load",
    ];
    for file in files {
        let [story, why] =
            ["", "--why"].map(|flag| Desk::new().churnsim(&format!("replay @/{file}.yaml --seed 0 {flag}")).stdout);
        insta::assert_snapshot!(file.rsplit('/').next().unwrap(), format!("{story}\n{why}"));
    }
}

#[test]
fn looking_at_a_run_does_not_change_it() {
    let desk = Desk::new();
    for file in ["examples/rename-plain", "scenarios/clickhouse/grow", "scenarios/consul/rolling-reboot"] {
        let digest =
            |flags| desk.churnsim(&format!("replay @/{file}.yaml --seed 3 --json {flags}")).json()["digest"].clone();
        assert_eq!(digest("--why --html t.html --state-at 20s"), digest(""), "{file}");
    }
}

#[test]
fn the_state_points_out_where_nodes_disagree() {
    let state = |at| {
        Desk::new().churnsim(&format!("replay @/examples/rename-plain.yaml --seed 0 --state-at {at} --json")).json()
    };
    assert_eq!(
        state("1h")["state"]["disagreements"],
        serde_json::json!(["members: `s1 10.0.0.1 left` is on s2, s3, c1, c2, but not on s1, c3"])
    );
    assert_eq!(state("24h2m")["state"]["disagreements"][0], "lookup: `consul-a 10.0.0.1` is on s1, but not on s2, s3");
}

#[test]
fn a_comparison_begins_where_the_variants_part() {
    let output = Desk::new().churnsim("replay @/scenarios/clickhouse/scale-up.yaml --seed 0 --against fixed").stdout;
    let first_after = |heading| output.lines().skip_while(|line| *line != heading).nth(1).unwrap();
    assert!(first_after("Then, in base:").ends_with("operator reports Completed"), "{output}");
    assert!(first_after("Then, in fixed:").ends_with("store-0-0 shuts down"), "{output}");
}

#[test]
fn a_sweep_says_what_failure_depends_on() {
    let output = Desk::new().churnsim("run @/scenarios/clickhouse/migration-race.yaml --variant base").stdout;
    assert_eq!(output.matches("it fails only when step 2 draws").count(), 1, "{output}");
}

#[test]
fn names_stay_out_of_a_pages_markup() {
    let desk = Desk::new();
    desk.write("a.yaml", HOSTILE).churnsim("run a.yaml --out out");
    let page = desk.read("out/index.html");
    assert!(page.contains("alert(1)") && !page.contains("<script>alert") && page.matches("</script>").count() == 2);
}

#[test]
fn a_page_replaces_only_a_page() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.7.3 }");
    let status = |page| desk.churnsim(&format!("replay a.yaml --seed 0 --html {page}")).status;
    assert_eq!(["a.html", "a.html", "a.yaml"].map(status), [0, 0, 2]);
    assert_eq!(desk.read("a.yaml"), "consul: { version: 1.7.3 }");
}

#[test]
fn replicas_that_restart_in_turn_do_not_share_a_line() {
    let story = Desk::new().churnsim("replay @/scenarios/clickhouse/rolling-settings.yaml --seed 0").stdout;
    assert!(story.contains("  c1-0-0 shuts down") && story.contains("  c1-0-1 shuts down"), "{story}");
}

#[test]
fn the_chain_names_a_bootstrap_that_blocks_the_lookup_map() {
    let steps = "[destroy: [s2, s3], stop: s1, recover_peers: s1, start: s1, until: leader, add: { servers: 2 }]";
    let desk = Desk::new();
    desk.write("a.yaml", format!("consul: {{ version: 1.20.1, clients: 2 }}\nsteps: {steps}"));
    let why = |seed| desk.churnsim(&format!("replay a.yaml --seed {seed} --why=lookup_matches_members")).stdout;
    let chain = (0..30).map(why).find(|chain| !chain.is_empty()).unwrap();
    assert!(chain.contains("step 1: destroy") && chain.contains("handles no Serf event"), "{chain}");
}
