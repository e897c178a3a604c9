//! `churnsim import`, on the outputs of real clusters, and the key `state`.

use crate::{Desk, repository};

fn saved(name: &str) -> String {
    repository(&format!("tests/outputs/{name}.txt"))
}

#[track_caller]
fn imported(text: &str) -> String {
    let output = Desk::new().write("a.txt", text).churnsim("import a.txt");
    assert_eq!(output.status, 0, "{}", output.both());
    output.stdout
}

/// The verdict on the state, with those steps.
fn verdict(text: &str, steps: &str) -> (i32, String) {
    let scenario = imported(text).replace("steps: []", &format!("steps: {steps}"));
    let output = Desk::new().write("a.yaml", scenario).churnsim("run a.yaml --seeds 10");
    (output.status, output.both())
}

#[test]
fn a_healthy_cluster_behaves_like_a_booted_one() {
    for name in ["consul-1.7.3", "nomad-1.3.14", "nomad-1.11.3", "vault-2.0.1"].map(|it| format!("{it}-healthy")) {
        let (status, said) = verdict(&saved(&name), "[]");
        assert!(status == 0 && said.contains("no outage, tolerance 1"), "{name}: {said}");
        assert!(verdict(&saved(&name), "[kill: followers]").1.contains("the quorum is lost"), "{name}");
    }
}

#[test]
fn a_server_may_be_named_like_a_handle() {
    let (status, said) = verdict(&saved("consul-1.7.3-healthy").replace("prod-consul-", "c"), "[]");
    assert_eq!(status, 0, "{said}");
}

#[test]
fn after_a_lost_quorum_only_a_recovery_passes() {
    for name in ["consul-1.7.3-replaced", "nomad-1.11.3-quorum"] {
        let recovery = "[wait: 5m, stop: s1, recover_peers: s1, start: s1, until: leader]";
        let (status, said) = verdict(&saved(name), recovery);
        assert_eq!(status, 0, "{said}");
        assert!(verdict(&saved(name), "[force_leave: { node: [s2, s3] }]").1.contains("FAIL  the quorum is lost"));
        assert!(
            verdict(&saved(name), "[stop: s1, wipe: s1, start: s1]").1.contains("FAIL  acknowledged writes are lost")
        );
    }
}

#[test]
fn each_broken_cluster_has_a_fix_with_a_runbook() {
    for (name, command) in [
        ("consul-1.7.3-dead", "remove-peer -id="),
        ("nomad-1.11.3-quorum", "write_peers 10.9.0.1"),
        ("vault-1.19.0-sealed", "unseal 10.9.0.2"),
        ("vault-2.0.1-dead", "remove-peer -- prod-vault-3"),
        ("vault-2.0.1-quorum", "list+=(prod-vault-1 10.9.0.1)"),
    ] {
        let desk = Desk::new();
        let output = desk.write("a.yaml", imported(&saved(name))).churnsim("fix a.yaml --out b.yaml");
        assert_eq!(output.status, 0, "{name}: {}", output.both());
        let runbook = desk.churnsim("runbook b.yaml").stdout;
        assert!(runbook.contains(command), "{name}: {runbook}");
    }
}

#[test]
fn how_an_output_was_saved_does_not_matter() {
    let text = saved("consul-1.7.3-replaced");
    let squeezed = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join("\t") + "\n").collect();
    for other in
        [format!("\u{feff}{}", text.replace('\n', "\r\n")), format!("[root@a ~]# date\n{text}{text}"), squeezed]
    {
        assert_eq!(imported(&other), imported(&text));
    }
}

#[test]
fn outputs_that_contradict_each_other_are_refused() {
    let text = saved("consul-1.7.3-replaced");
    for (other, cause) in [
        (text.replace("failed", "alive "), "has another status"),
        (saved("consul-1.7.3-dead"), "only one of the two lists"),
        (saved("vault-2.0.1-dead"), "contradicts"),
        ("total 0".to_owned(), "holds no output"),
    ] {
        let output = Desk::new().write("a.txt", &text).write("b.txt", other).churnsim("import a.txt b.txt");
        assert!(output.status == 2 && output.stderr.contains(cause), "{}", output.both());
    }
}

#[test]
fn new_damage_is_blamed_and_a_state_that_cannot_last_is_refused() {
    let run = |state: &str, steps: &str| {
        let block = format!("vault: {{ version: 2.0.1, state: {{ s2: {{}}, {state} }} }}");
        Desk::new().write("a.yaml", format!("{block}\nsteps: {steps}")).churnsim("run a.yaml --seeds 5").both()
    };
    let one_down = "s1: { raft: leader }, s3: { status: failed, can_return: true }";
    assert!(run(one_down, "[wait: 1h, start: s3]").contains("ok    passed"));
    assert!(run(one_down, "[restart: s2, start: s3]").contains("FAIL  the quorum is lost"));
    assert!(run(one_down, "[]").contains("FAIL  the voters are not"));
    assert!(run("s1: {}, s3: {}", "[]").contains("the model cannot stay in this state"));
    assert!(run("s1: { raft: leader }, s3: { raft: leader }", "[]").contains("are both the leader"));
}
