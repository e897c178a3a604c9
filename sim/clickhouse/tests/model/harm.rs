//! Installations that are broken though every pod is ready, each beside a control that is not.

use crate::{REPLICATED, assert_passes, broken, sql, text};

const COMPLETED: &str = "\n- until: { reconcile: Completed }\n  timeout: 1h";

fn apply(spec: &str) -> String {
    format!("\n- apply: {{ spec: {{ {spec} }} }}")
}

fn two_replicas(steps: &[&str]) -> String {
    text("", 2, REPLICATED, &steps.concat())
}

#[track_caller]
fn assert_breaks(invariant: &str, text: &str) {
    assert!(broken(text).contains(invariant), "{:?}", broken(text));
}

#[test]
fn a_host_that_mounts_another_claim_has_none_of_its_rows() {
    let mounting = |name: &str| {
        let claims = format!("templates: {{ volumeClaimTemplates: [{{ name: {name} }}] }}");
        let spec = format!("taskID: 2, defaults: {{ templates: {{ dataVolumeClaimTemplate: {name} }} }}, {claims}");
        text("", 1, REPLICATED, &[&apply(&spec), COMPLETED].concat())
    };
    assert_breaks("acked_writes_survive", &mounting("other"));
    assert_passes(&mounting("data"));
}

#[test]
fn a_host_without_a_claim_loses_its_rows_with_its_pod() {
    let steps = [&apply("defaults: { templates: { dataVolumeClaimTemplate: null } }"), COMPLETED].concat();
    assert_breaks("acked_writes_survive", &text("", 1, REPLICATED, &steps));
}

#[test]
fn a_lost_log_volume_loses_no_rows() {
    let with_logs = |claim: &str| {
        text("", 1, REPLICATED, &format!(" [delete_volume: {{ node: c1-0-0, claim: {claim} }}]"))
            .replace("dataVolumeClaimTemplate: data", "dataVolumeClaimTemplate: data, logVolumeClaimTemplate: logs")
            .replace("volumeClaimTemplates: [", "volumeClaimTemplates: [{ name: logs }, ")
    };
    assert_passes(&with_logs("logs"));
    assert_breaks("acked_writes_survive", &with_logs("data"));
}

#[test]
fn another_keeper_or_another_root_knows_no_table() {
    for keeper in ["nodes: [{ host: other }]", "root: /other"] {
        let change = apply(&format!("configuration: {{ zookeeper: {{ {keeper} }} }}"));
        assert_breaks("requests_succeed", &two_replicas(&[&change, COMPLETED]));
    }
    assert_passes(&two_replicas(&[&apply("configuration: { zookeeper: { session_timeout_ms: 20000 } }"), COMPLETED]));
}

#[test]
fn replicas_with_paths_of_their_own_never_share_a_row() {
    let own_paths = REPLICATED.replace("/t/{shard}", "/t/{replica}");
    assert_breaks("rows_replicate", &text("", 2, &own_paths, &sql("c1-0-0", "INSERT INTO t VALUES (1)")));
    assert_passes(&two_replicas(&[&sql("c1-0-0", "INSERT INTO t VALUES (1)")]));
}

#[test]
fn a_spec_that_is_never_carried_out_is_a_fault() {
    let grow = "\n- scale: { replicas: 3 }";
    assert_breaks("spec_applied", &two_replicas(&["\n- stop: operator", grow]));
    assert_breaks("spec_applied", &two_replicas(&[&apply("suspend: true"), grow]));
    assert_passes(&two_replicas(&[&apply("suspend: true"), grow, &apply("suspend: false")]));
}

#[test]
fn a_stateful_set_that_is_deleted_stays_away_until_a_pass() {
    let delete = "\n- delete_statefulset: c1-0-1\n- wait: 10m";
    assert_breaks("spec_applied", &two_replicas(&[delete]));
    assert_passes(&two_replicas(&[delete, &apply("taskID: 2"), COMPLETED]));
}

#[test]
fn a_probe_is_judged_by_what_it_asks() {
    let probing = |probe: &str| {
        let pod = format!("{{ name: p, spec: {{ containers: [{{ name: clickhouse, readinessProbe: {probe} }}] }} }}");
        let spec = format!("defaults: {{ templates: {{ podTemplate: p }} }}, templates: {{ podTemplates: [{pod}] }}");
        two_replicas(&[&apply(&spec)])
    };
    assert_passes(&probing("{ httpGet: { path: /ping, port: 8123 } }"));
    assert_passes(&probing("{ tcpSocket: { port: 9000 } }"));
    assert_breaks("spec_applied", &probing("{ exec: { command: [clickhouse-client, -q, SELECT 1 FROM absent] } }"));
}

#[test]
fn shards_that_share_a_path_in_keeper_count_rows_twice() {
    let schema = |table: &str| format!("{table}; CREATE TABLE d AS t ENGINE = Distributed(c1, default, t, id)");
    let grow = " [scale: { shards: 2 }]";
    assert_breaks("follow_up", &text("", 1, &schema(&REPLICATED.replace("{shard}", "all")), grow));
    assert_passes(&text("", 1, &schema(REPLICATED), grow));
}

#[test]
fn a_changed_macro_is_damage_before_any_restart() {
    let setting = |name| apply(&format!("configuration: {{ settings: {{ macros/{name}: two }} }}"));
    let with = |name| text("macros/layer: one", 2, &REPLICATED.replace("/t/", "/{layer}/"), &setting(name));
    assert_breaks("follow_up", &with("layer"));
    assert_passes(&with("other"));
}

#[test]
fn a_claim_only_grows() {
    let claim = |spec| format!("volumeClaimTemplates: [{{ name: data, spec: {{ {spec} }} }}]");
    let size = |size| format!("resources: {{ requests: {{ storage: {size} }} }}");
    let becoming = |spec| {
        two_replicas(&[&apply(&format!("templates: {{ {} }}", claim(spec)))])
            .replace("volumeClaimTemplates: [{ name: data, reclaimPolicy: Retain }]", &claim(size("10Gi")))
    };
    assert_passes(&becoming(size("11G")));
    assert_breaks("spec_applied", &becoming(size("10G")));
    assert_breaks("spec_applied", &becoming(format!("storageClassName: fast, {}", size("10Gi"))));
    assert!(crate::error(&becoming(size("20GB"))).contains("a size"));
}
