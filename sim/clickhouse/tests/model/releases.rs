//! Each change of the operator shows in its first release, and not in the one before.

use crate::{REPLICATED, assert_passes, run, text};

const SET: &str = "\n- apply: { spec: { configuration: { settings: { mark_cache_size: 1000000 } } } }";

fn pod(tag: &str) -> String {
    format!(
        "podTemplates: [{{ name: p, spec: {{ containers: [{{ name: clickhouse, image: 'clickhouse:{tag}' }}] }} }}]"
    )
}

fn new_image(more: &str) -> String {
    format!("\n- apply: {{ spec: {{ templates: {{ {} }}, {more} }} }}", pod("25.8"))
}

fn on(release: &str, steps: &str) -> String {
    text("", 2, REPLICATED, steps)
        .replace("operator: 0.25.6", &format!("operator: {release}"))
        .replace("{ dataVolumeClaimTemplate", "{ podTemplate: p, dataVolumeClaimTemplate")
        .replace("{ volumeClaimTemplates", &format!("{{ {}, volumeClaimTemplates", pod("25.3")))
}

fn logs(text: &str, line: &str) -> bool {
    let check = format!("\n- wait: 30m\n- assert: {{ logged: {{ node: operator, text: {line:?} }} }}");
    run(&format!("{text}{check}"), 0).violation("assert").is_none()
}

/// Whether the operator logs that line on each of two releases.
fn compare(releases: [&str; 2], steps: &str, line: &str) -> [bool; 2] {
    releases.map(|release| logs(&on(release, steps), line))
}

#[test]
fn a_new_image_takes_the_place_of_a_restart() {
    let with_setting = new_image("configuration: { settings: { mark_cache_size: 1000000 } }");
    assert_eq!(compare(["0.26.1", "0.26.2"], &with_setting, "SYSTEM SHUTDOWN"), [true, false]);
    assert_eq!(compare(["0.26.2", "0.26.3"], &new_image("restart: RollingUpdate"), "SYSTEM SHUTDOWN"), [true, false]);
    assert_eq!(compare(["0.27.2", "0.27.3"], &new_image(""), "Exclude"), [false, true]);
}

#[test]
fn an_aborted_pass_resumes() {
    let steps = format!("\n- slow: {{ node: c1-0-0, what: termination, by: 6m }}{}", new_image(""));
    assert_eq!(compare(["0.26.3", "0.27.0"], &steps, "status: Aborted"), [true, true]);
    assert_eq!(compare(["0.26.3", "0.27.0"], &steps, "status: Completed"), [false, true]);
}

#[test]
fn the_last_healthy_replica_is_spared() {
    let steps = format!(
        "\n- slow: {{ node: c1-0-1, what: termination, by: 4m }}\n- parallel: [[delete_pod: c1-0-1], [wait: 20s, {}]]",
        &SET[3..]
    );
    let has_outage = |release| run(&on(release, &steps), 0).impact.unwrap().outage.as_micros() > 0;
    assert_eq!(["0.27.2", "0.27.3"].map(has_outage), [true, false]);
}

#[test]
fn on_lost_volume_is_followed() {
    let steps = "\n- delete_statefulset: c1-0-1\n- delete_volume: c1-0-1\n- wait: 1m\n- apply: { spec: { taskID: 2 } }";
    let config = "  operator_config: { reconcile: { host: { drop: { replicas: { onLostVolume: no } } } } }\n  schema:";
    let drops = |release| logs(&on(release, steps).replace("  schema:", config), "SYSTEM DROP REPLICA");
    assert_eq!(["0.27.2", "0.27.3"].map(drops), [true, false]);
}

#[test]
fn suspend_aborts_a_pass() {
    let steps = format!("{SET}\n- wait: 5s\n- apply: {{ spec: {{ suspend: true }} }}");
    assert_eq!(compare(["0.25.6", "0.27.3"], &steps, "status: Aborted"), [false, true]);
}

#[test]
fn an_upgraded_operator_behaves_as_its_new_release() {
    let upgrade = "\n- upgrade: { node: operator, to: 0.27.3 }\n- wait: 5m";
    let steps = [upgrade, &new_image("")].concat();
    assert!(logs(&on("0.25.6", &steps), "Exclude"));
    assert_passes(&on("0.25.6", &steps));
}
