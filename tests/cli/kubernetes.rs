//! Manifests as users have them, and the commands on a scenario with a `kubernetes` block.

use crate::Desk;

/// A rendering in the manner of a chart, with `HUNTER` for each secret.
const RENDERED: &str = r#"---
kind: Secret
metadata: { name: gossip }
stringData: { key: HUNTER }
---
kind: Deployment
metadata: { name: injector }
spec: { template: { spec: { containers: [{ name: a, image: consul-k8s-control-plane, command: [unknown] }] } } }
---
kind: ConfigMap
metadata: { name: settings }
data:
  server.json: '{ "server": true, "bootstrap_expect": 3, "acl": { "tokens": { "agent": "HUNTER" } } }'
  extra.json: '{ "leave_on_terminate": true }'
---
kind: Service
metadata: { name: kv }
spec: { clusterIP: None, publishNotReadyAddresses: true, selector: { app: kv } }
---
kind: StatefulSet
metadata: { name: kv, namespace: infra }
spec:
  replicas: 3
  serviceName: kv
  podManagementPolicy: Parallel
  volumeClaimTemplates: [{ metadata: { name: data } }]
  template:
    metadata: { labels: { app: kv } }
    spec:
      volumes: [{ name: config, configMap: { name: settings } }, { name: scratch, emptyDir: {} }]
      containers:
        - name: consul
          image: registry.example:5000/hashicorp/consul:1.21.5
          env:
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: KEY, value: HUNTER }
          command:
            - /bin/sh
            - -ec
            - |
              cp /config/extra.json /scratch/extra.json
              [ -n "${UNSET}" ] && sed -Ei "s|true|${UNSET?}|g" /scratch/extra.json
              exec docker-entrypoint.sh consul agent -data-dir=/data -encrypt="${KEY}" \
                -config-file /config/server.json -config-dir=/scratch \
                -retry-join="kv.${NAMESPACE}.svc:8301" \
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /config }
            - { name: scratch, mountPath: /scratch }
          readinessProbe: { httpGet: { path: /v1/status/leader, port: 8500 } }
"#;

fn desk(manifests: &str, steps: &str) -> Desk {
    let desk = Desk::new();
    let scenario =
        format!("consul: {{}}\nkubernetes: {{ version: 1.34, manifests: m.yaml }}\nseeds: 2\nsteps: [{steps}]");
    desk.write("m.yaml", manifests).write("a.yaml", scenario);
    desk
}

#[test]
fn a_rendering_gives_the_same_run_however_it_is_saved() {
    let indented = |document: &str| format!("  -{}\n", document.trim_end().replace('\n', "\n    "));
    let items: String = RENDERED.split("---").skip(1).map(indented).collect();
    let live = format!("apiVersion: v1\nkind: List\nitems:\n{items}")
        .replace("kind: StatefulSet", "kind: StatefulSet\n    status: { replicas: 3 }")
        .replace("- name: consul", "- name: consul\n              terminationMessagePolicy: File");
    let digest = |manifests: &str| {
        let steps = "apply: same.yaml, assert: rolled_out, delete_pod: kv-1, assert: { voters: 2 }, until: rolled_out";
        let run = desk(manifests, steps).write("same.yaml", RENDERED).churnsim("replay a.yaml --seed 0 --json").json();
        assert_eq!(run["outcome"], "pass", "{run}");
        run["digest"].clone()
    };
    for saved in [format!("\u{feff}{}", RENDERED.replace('\n', "\r\n")), live] {
        assert_eq!(digest(&saved), digest(RENDERED));
    }
}

#[test]
fn no_secret_in_manifests_reaches_an_output() {
    let broken =
        [("agent -data", "agent -token=HUNTER -data"), ("cp /", "curl -u a:HUNTER /"), ("\"HUNTER\" }", "\"HUNTER }")];
    let broken = broken.map(|(good, bad)| RENDERED.replace(good, bad));
    for manifests in broken.iter().map(String::as_str).chain([RENDERED]) {
        let desk = desk(manifests, "lose_node: servers");
        for line in ["run a.yaml", "replay a.yaml --seed 0 --log all", "shrink a.yaml --seed 0"] {
            let output = desk.churnsim(line);
            assert!(!output.both().contains("HUNTER"), "{}", output.both());
            assert_eq!(output.status == 2, manifests != RENDERED, "{}", output.both());
        }
    }
}

#[test]
fn why_shows_the_controllers_decisions() {
    let said =
        Desk::new().churnsim("replay @/scenarios/kubernetes/consul-rollout.yaml --seed 0 --why=quorum_kept").stdout;
    assert!(said.contains("is terminating: the rollout has reached it"), "{said}");
}

#[test]
fn explore_drains_and_rolls_and_real_refuses() {
    let desk = Desk::new();
    let block = "consul: { version: 1.17.3, config: { leave_on_terminate: false } }\nkubernetes: { version: 1.34 }";
    let output = desk.write("a.yaml", block).churnsim("explore a.yaml --find quorum_kept");
    assert!(output.status == 1 && desk.churnsim("run reports/found").status == 0, "{}", output.both());
    let output = desk.churnsim("real a.yaml --binary absent");
    assert!(output.status == 2 && output.stderr.contains("real runs have no platform"), "{}", output.stderr);
}
