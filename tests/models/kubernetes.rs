//! Consul and Vault in pods.

use churnsim::scenario::{Options, Outcome};

use crate::config::{is_refused, outcome, why_stuck};
use crate::run_seed;

fn consul(keys: &str, steps: &str) -> String {
    format!("consul: {{ version: 1.21.5 }}\nkubernetes: {{ version: 1.34, {keys} }}\nsteps: [{steps}]\n")
}

/// A step that changes the servers' container.
fn apply_to_container(name: &str, keys: &str) -> String {
    format!("apply: {{ spec: {{ template: {{ spec: {{ containers: [{{ name: {name}, {keys} }}] }} }} }} }}")
}

/// Every step is done and every `assert` is true, whatever else breaks.
#[track_caller]
fn completes(text: &str) {
    for seed in 0..5 {
        let run = run_seed(&format!("{text}aftermath: false"), seed, &Options::default());
        assert_eq!((&run.error, &run.stuck, run.violation("assert")), (&None, &None, None), "seed {seed}");
    }
}

#[test]
fn a_new_pod_keeps_its_name_and_id_and_a_new_claim_changes_the_id() {
    let is = |ip, id| {
        format!(
            "assert: {{ expr: 's1.name == \"consul-server-0\" && {ip}(s1.ip == \"10.0.0.1\") && {id}s1.id.ends_with(\"001\")' }}"
        )
    };
    let steps = [is("", ""), "delete_pod: consul-server-0, until: rolled_out".into(), is("!", "")].join(", ");
    completes(&consul("", &format!("{steps}, delete_volume: s1, until: rolled_out, {}", is("!", "!"))));
    completes(&consul("pod_ips: reuse", &format!("delete_pod: s1, until: rolled_out, {}", is("", ""))));
}

#[test]
fn claims_outlive_their_set_and_the_data_goes_with_the_last() {
    let back = "until: { not: { running: s1 } }, wait: 1m, apply: { spec: { replicas: 3 } }, until: rolled_out";
    let vault = |between| {
        format!(
            "vault: {{ version: 2.0.1 }}\nkubernetes: {{ version: 1.34 }}\nsteps: [put: s1, {between}, {back}, get: leader]\n"
        )
    };
    completes(&vault("scale: 0").replace("get: leader", "until: leader, get: leader"));
    completes(&vault("delete_statefulset").replace("get: leader", "until: leader, get: leader"));
    let wiped = run_seed(&consul("", "put: s1, delete_volume: servers"), 0, &Options::default());
    assert!(wiped.violation("acked_writes_survive").is_some());
}

#[test]
fn the_gate_makes_a_rollout_wait_for_an_unready_pod() {
    let steps = "lose_node: s1, wait: 1m, rollout_restart: servers, wait: 1m, assert: { expr: s3.pod.up_to_date }";
    for (version, waits) in [("1.34", false), ("1.35.3", true), ("1.35.4", false), ("1.37", true)] {
        let run = run_seed(&consul("", steps).replace("1.34", version), 0, &Options::default());
        assert_eq!(run.violation("assert").is_some(), waits, "{version}");
    }
}

#[test]
fn a_pod_reads_the_newest_config_map_whatever_its_revision() {
    let config = "server = true\\nretry_join = [\\\"nowhere.invalid\\\"]\\nbootstrap_expect = 3\\nencrypt = \\\"a\\\"\\nautopilot { disable_upgrade_migration = true }";
    let apply = format!(
        "apply: {{ kind: ConfigMap, metadata: {{ name: consul-server-config }}, data: {{ server.hcl: \"{config}\" }} }}"
    );
    assert_eq!(outcome(&consul("", &format!("{apply}, wait: 1m, assert: rolled_out"))), Outcome::Pass);
    assert!(why_stuck(&consul("", &format!("{apply}, delete_volume: s3, until: rolled_out"))).contains("timed out"));
}

#[test]
fn a_liveness_probe_restarts_a_sealed_vault() {
    let probe = apply_to_container("vault", "livenessProbe: { httpGet: { path: '/v1/sys/health?standbyok=true' } }");
    let steps = format!("{probe}, delete_pod: s3, until: {{ sealed: s3 }}, until: {{ not: {{ running: s3 }} }}");
    completes(&format!(
        "vault: {{ version: 2.0.1, seal: shamir }}\nkubernetes: {{ version: 1.34 }}\nsteps: [{steps}]\n"
    ));
}

#[test]
fn nodes_and_pods_stand_for_each_other() {
    let steps = "cordon: s1, kill: n1, assert: { not: { running: s1 } }, assert: { running: n2 }, \
                 delete_pod: s1, until: { expr: 's1.pod.node == \"n4\"' }";
    completes(&consul("", steps));
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let container = |keys| apply_to_container("consul", keys);
    for (step, cause) in [
        (container("readinessProbe: { exec: { command: [/check.sh] } }"), "cannot interpret this `readinessProbe`"),
        (
            container("command: [sh, -c, 'rm -rf /consul/data; consul agent -server']"),
            "cannot interpret this use of `rm`",
        ),
        (container("lifecycle: { preStop: { exec: { command: [consul, maint] } } }"), "`maint` in the preStop hook"),
        (container("image: 'consul:latest'"), "expected a version"),
        (container("image: 'consul:1.15.0'"), "[upgrade_path]"),
        (container("args: [agent, -config-dir=/consul/config, '-hcl=acl { enabled = true }']"), "[acl]"),
        (apply_to_container("proxy", "readinessProbe: { tcpSocket: { port: 1 } }"), "[sidecars]"),
        ("apply: { spec: { replica: 5 } }".into(), "did you mean `replicas`"),
        ("apply: [{ kind: Job, metadata: { name: a } }]".into(), "it changes nothing"),
        ("apply: { kind: ConfigMap, metadata: { name: consul-config } }".into(), "no such object"),
        ("apply: { spec: { updateStrategy: { partition: 2 } } }".into(), "unknown key"),
        ("apply: { spec: { template: { spec: { dnsPolicy: None } } } }".into(), "changes `dnsPolicy`"),
        ("apply: { spec: { template: { spec: { nodeName: n1 } } } }".into(), "a tie to certain nodes"),
        (
            "apply: [{ kind: NetworkPolicy, metadata: { name: a }, spec: { policyTypes: [Ingress] } }]".into(),
            "a NetworkPolicy",
        ),
        (apply_to_container("consull", "image: 'consul:1.22.0'"), "which other containers"),
        (container("volumeMounts: [{ name: data, subPath: new }]"), "the data's volume"),
        (container("volumeMounts: [{ name: b, mountPath: /consul/data/raft }]"), "a second volume"),
        (container("lifecycle: { postStart: { exec: { command: [consul, leave] } } }"), "a postStart hook"),
        (container("env: [{ name: CONSUL_LOCAL_CONFIG, value: '{ \"verify_incoming\": true }' }]"), "[tls]"),
        (container("command: [sh, -c, 'echo a > /consul/config/b.hcl; consul agent -server']"), "[start_script]"),
        ("restart: s1".into(), "use `delete_pod`"),
    ] {
        is_refused(&consul("", &step), cause);
    }
    is_refused("consul: { version: 1.21.5 }\nsteps: [drain: s1]", "needs a `kubernetes` block");
    is_refused("nomad: { version: 1.11.3 }\nkubernetes: { version: 1.34 }", "takes no `kubernetes` block");
    assert!(why_stuck(&consul("", "apply: { spec: { podManagementPolicy: OrderedReady } }")).contains("forbids"));
    assert!(why_stuck(&consul("nodes: 2", "")).contains("s3 fits no node"));
}
