//! Properties that must hold whatever an operator does. `PROPTEST_CASES` raises the number of cases.

use churnsim::scenario::Options;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::run_seed;

type Words = &'static [&'static str];

/// A product, and one of its versions.
type Release = (&'static str, &'static str);

/// The words in the templates that mean nothing to a product.
fn foreign_words(product: &str) -> Words {
    match product {
        "consul" => &["seal", "step_down"],
        "nomad" => &["seal", "step_down", "register", "c1"],
        _ => &["leave", "keyring", "register", "c1"],
    }
}

/// Every step may fail, so that any sequence runs to its end. `PORT` in a step is the product's port.
fn scenario((product, version): Release, keys: &str, steps: &[String], rest: &str) -> String {
    let port = match product {
        "consul" => "8300",
        "nomad" => "4647",
        _ => "8201",
    };
    let steps = steps.iter().filter(|step| !foreign_words(product).iter().any(|word| step.contains(word)));
    let steps = steps.map(|step| step.replace("PORT", port));
    let steps: String = steps.map(|step| format!("  - {{ {step}, may_fail: true, timeout: 2m }}\n")).collect();
    format!("{product}: {{ version: {version}, {keys} }}\naftermath: false\nsteps:\n{steps}{rest}")
}

/// Templates with a node for each `N` and `M`, and a gap after each.
fn steps(templates: Words, nodes: Words, most: usize) -> impl Strategy<Value = Vec<String>> {
    let gap = select(&["0s", "0s..50ms", "0s..3s", "0s..15s", "30s..100s"][..]);
    let step = (select(templates), select(nodes), select(nodes), gap).prop_map(|(template, first, second, gap)| {
        let steps = template.split(';').map(|step| step.replace('N', first).replace('M', second));
        steps.chain([format!("wait: {gap}")]).collect::<Vec<_>>()
    });
    prop::collection::vec(step, 1..most).prop_map(|steps| steps.concat())
}

const GOSSIP_FAULTS: Words = &[
    "partition: [N]",
    "partition: [[N, M]]",
    "drop: { from: N, to: M }",
    "drop: { from: all, to: N, protocol: udp }",
    "drop: { from: all, share: 30% }",
    "delay: { from: N, by: 0s..2s }",
    "pause: N",
    "resume: all",
    "restart: { node: N, down: 0s..20s }",
    "heal: all",
];

/// Crashes, partitions and changes of membership, but no lost disk and no reused address: Raft promises nothing then.
const RAFT_FAULTS: Words = &[
    "kill: N",
    "start: all",
    "restart: { node: N, down: 0s..20s }",
    "partition: [N]",
    "partition: [[N, M]]",
    "drop: { from: N, to: M, port: PORT }",
    "drop: { from: all, share: 20% }",
    "heal: all",
    "pause: N",
    "resume: all",
    "add: { servers: 1 }",
    "leave: N",
    "remove_peer: N",
    "make_leader: N",
    "put: N",
    "put: M;kill: leader",
    "parallel: [[put: N], [{ wait: 0ms..6ms }, { partition: [leader] }]]",
];

const ANYTHING: Words = &[
    "kill: N",
    "stop: N",
    "leave: N",
    "start: all",
    "pause: N",
    "destroy: N",
    "rename: N;restart: N",
    "leave: N;wipe: N;rename: N;start: N",
    "change_ip: N;restart: N",
    "kill: [N, M];swap_ips: [N, M];start: all",
    "recreate: { node: N, keep: [name, ip] }",
    "recreate: { node: servers, keep: [ip] }",
    "recreate: { node: N, keep: [], down: 0s..1m }",
    "add: { clone_of: N }",
    "add: { servers: 1 }",
    "partition: [N]",
    "drop: { from: N, to: M, protocol: udp }",
    "drop: { from: N, port: PORT, both_ways: true }",
    "heal: all",
    "join: { node: N, to: M }",
    "force_leave: N",
    "force_leave: { node: N, prune: true }",
    "remove_peer: N",
    "deregister: N",
    "register: { node: N, service: db }",
    "kill: servers;recover_peers: [N];start: N",
    "make_leader: N",
    "put: N",
    "save_snapshot: N;put: M;restore_snapshot: M",
    "keyring: { install: new, via: N };keyring: { use: new, via: M }",
    "seal: N",
    "unseal: N",
    "step_down: N",
];

const ON_KUBERNETES: Words = &[
    "delete_pod: N",
    "delete_pod: { node: N, force: true }",
    "delete_volume: N",
    "evict: N",
    "drain: N",
    "uncordon: all",
    "lose_node: N",
    "return_node: [n1, n2]",
    "delete_node: N",
    "mark_out_of_service: N",
    "scale: 0",
    "scale: 2",
    "scale: 5",
    "rollout_restart: servers",
    "delete_statefulset: servers",
    "apply: { spec: { replicas: 3, minReadySeconds: 20 } }",
    "kill: N",
    "pause: N",
    "partition: [N]",
    "heal: all",
    "put: N",
];

const OLD_CONSUL: &[Release] = &[("consul", "0.5.0"), ("consul", "0.9.3")];
const CONSUL: &[Release] = &[("consul", "1.7.3"), ("consul", "1.12"), ("consul", "2.0.1")];
const NOMAD: &[Release] = &[("nomad", "1.3.14"), ("nomad", "1.7.7"), ("nomad", "1.11.3")];
const VAULT: &[Release] = &[("vault", "1.15.6"), ("vault", "2.0.1")];
const END_FAULTS: &str = "  - heal: all\n  - { resume: all, may_fail: true }\n  - { start: all, may_fail: true }\n";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        max_shrink_iters: 200,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn raft_is_safe(
        release in select([CONSUL, NOMAD, VAULT].concat()),
        servers in select(&[3, 5][..]),
        steps in steps(RAFT_FAULTS, &["s1", "s2", "s3", "leader", "follower"], 16),
        seed in 0..1000u64,
    ) {
        let text = scenario(release, &format!("servers: {servers}"), &steps, &format!("{END_FAULTS}  - wait: 2m"));
        let run = run_seed(&text, seed, &Options::default());
        prop_assert_eq!(&run.error, &None, "{}", text);
        prop_assert_eq!(run.violation("one_leader_per_term"), None, "{}", text);
        prop_assert_eq!(run.violation("acked_writes_survive"), None, "{}", text);
        prop_assert_eq!(run.violation("logs_agree"), None, "{}", text);
    }

    /// Nobody leaves or is made to, since Serf never reconnects to a member that has left.
    #[test]
    fn gossip_converges_once_faults_stop(
        release in select([OLD_CONSUL, CONSUL].concat()),
        steps in steps(GOSSIP_FAULTS, &["s1", "s2", "c1", "c2", "c3"], 10),
        seed in 0..1000u64,
    ) {
        let config = "{ leave_on_terminate: false, autopilot: { cleanup_dead_servers: false } }";
        let end = format!("{END_FAULTS}  - {{ until: members_converge, for: 5m }}");
        let text = scenario(release, &format!("clients: 3, config: {config}"), &steps, &end);
        let run = run_seed(&text, seed, &Options::default());
        prop_assert_eq!((run.error, run.stuck), (None, None), "{}", text);
    }

    #[test]
    fn nothing_on_kubernetes_ends_in_an_error(
        release in select([CONSUL, VAULT].concat()),
        steps in steps(ON_KUBERNETES, &["s1", "s2", "s3", "n1", "zone2", "leader"], 7),
        addresses in select(&["fresh", "reuse"][..]),
        seed in 0..1000u64,
    ) {
        let keys = if release.0 == "consul" { "clients: 2" } else { "" };
        let rest = format!("  - wait: 10m\nzones: 2\nkubernetes: {{ version: 1.34, pod_ips: {addresses} }}");
        let text = scenario(release, keys, &steps, &rest);
        let options = Options { no_skip: true, ..Options::default() };
        prop_assert_eq!(run_seed(&text, seed, &options).error, None, "{}", text);
    }

    #[test]
    fn no_claim_of_idleness_proves_false(
        release in select([OLD_CONSUL, CONSUL, NOMAD, VAULT].concat()),
        steps in steps(ANYTHING, &["s1", "s2", "s3", "c1", "leader"], 6),
        seed in 0..1000u64,
    ) {
        let keys = if release.0 == "consul" { "clients: 2" } else { "" };
        let text = scenario(release, keys, &steps, "  - wait: 30m");
        let options = Options { no_skip: true, ..Options::default() };
        prop_assert_eq!(run_seed(&text, seed, &options).error, None, "{}", text);
    }
}
