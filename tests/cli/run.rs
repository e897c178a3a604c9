//! `run`, `check`, and their reports.

use serde_json::json;

use crate::Desk;

const FLAKY: &str = "consul: { version: 1.7.3, clients: 1 }\nseeds: 20\n\
                     steps: [{ restart: { node: followers, down: 0s..2m }, measure: =down }]\nvariants: { a variant: { seeds: 3..6 } }\n";

#[test]
fn reports_are_the_same_at_any_number_of_jobs() {
    let desk = Desk::new();
    desk.write("a.yaml", FLAKY);
    assert_eq!([1, 2, 7].map(|jobs| desk.churnsim(&format!("run a.yaml --jobs {jobs} --out {jobs}")).status), [1; 3]);
    for file in ["runs.csv", "violations.csv", "measures.csv"] {
        let [one, two, seven] = [1, 2, 7].map(|jobs| desk.read(&format!("{jobs}/{file}")));
        assert!(one == two && one == seven && one.lines().count() > 5, "{file}");
    }
    assert!(
        desk.read("1/runs.csv")
            .starts_with("scenario,variant,seed,outcome,digest,events,simulated_s,detail\na.yaml,a variant,3,")
    );
    assert!(desk.read("1/measures.csv").contains(",'=down,"), "a formula stays text");
}

#[test]
fn the_printed_command_replays_the_run_of_the_sweep() {
    let desk = Desk::new();
    let output = desk
        .write("it's.yaml", FLAKY)
        .churnsim("run \"it's.yaml\" --variant 'a variant' --seeds 20 --set 'network={ loss: 1% }'");
    let command = output.stdout.lines().find_map(|line| line.trim().strip_prefix("why:  churnsim ")).unwrap();
    let (replayed, story) = (desk.churnsim(&format!("{command} --json")), desk.churnsim(command));
    let run = replayed.json();
    let (seed, digest) = (&run["seed"], run["digest"].as_str().unwrap());
    assert!(desk.read("reports/latest/runs.csv").contains(&format!("a variant,{seed},violated,{digest},")));
    assert!(replayed.status == 1 && story.stdout.contains(digest), "tracing must not change the run");
}

#[test]
fn json_counts_seeds() {
    let output = Desk::new()
        .write("a.yaml", "consul: { version: 1.7.3 }\nsteps: [kill: followers]\nexpect: { violates: leader_available }")
        .churnsim("run a.yaml --seeds 4 --json");
    let result = &output.json()["results"][0];
    let expected = json!({ "scenario": "a.yaml", "variant": "base", "seeds": 4, "passed": 0, "stuck": 0, "errors": 0, "expectation_met": true });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(result[key], *value, "{key}"));
    assert_eq!((output.status, &result["violations"]["leader_available"], output.stderr.as_str()), (0, &json!(4), ""));
}

#[test]
fn a_limit_is_an_error_and_meets_no_expectation() {
    let output = Desk::new().write("a.yaml", "consul: { version: 1.7.3 }").churnsim("run a.yaml --max-events 100");
    assert!(output.status == 1 && output.stdout.contains("limit of 100 events"), "{}", output.stdout);
}

#[test]
fn bad_input_gets_status_2_with_its_place() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.7.3, config: { encrypt: hunter2, retry_jion: [] } }\n");
    desk.write("b.yaml", "consul: { version: 1.10, servers: 3 }\nsteps:\n  - leav: s1\n  - start: s4\n  - wait: 30\n");
    let output = desk.churnsim("check .");
    assert_eq!((output.status, output.stdout.as_str()), (2, ""));
    insta::assert_snapshot!(output.stderr);
    desk.write("ok.yaml", "consul: { version: 1.7.3 }")
        .write("big.yaml", "consul: { version: 1.7.3, clients: 1000000 }")
        .write("empty/a.txt", "");
    for line in [
        "run b.yaml",
        "replay b.yaml --seed 0",
        "run none.yaml",
        "run big.yaml",
        "run empty",
        "run ok.yaml --variant x",
        "run ok.yaml --seeds 0",
    ] {
        assert_eq!(desk.churnsim(line).status, 2, "{line}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (desk, text) = (Desk::new(), "consul: { version: 1.7.3 }\nsteps:\n  - restart: s1 # é\n");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let digests = [text.as_bytes(), format!("\u{feff}{}", text.replace('\n', " \r\n")).as_bytes(), &utf16]
        .map(|bytes| desk.write("a.yaml", bytes).churnsim("replay a.yaml --seed 0 --json").json()["digest"].clone());
    assert!(digests[0] == digests[1] && digests[0] == digests[2]);
    let latin1 = desk.write("a.yaml", b"name: a\ndescription: \xe9").churnsim("check a.yaml");
    assert!(latin1.stderr.contains("not UTF-8") && latin1.stderr.contains("a.yaml:2:14"), "{}", latin1.stderr);
}

#[test]
fn other_yaml_beside_scenarios_is_passed_over() {
    let desk = Desk::new();
    desk.write("d/a.yml", "consul: { version: 1.7.3 }")
        .write("d/pod.yaml", "apiVersion: v1\nkind: Pod")
        .write("d/chart.yaml", "{{ x }: [");
    assert_eq!(desk.churnsim("check d").stdout, "ok    d/a.yml (1 variant)\n");
    assert_eq!(desk.write("d/slip.yaml", "Consul: { version: 1.7.3 }").churnsim("check d").status, 2);
}

#[test]
fn out_does_not_overwrite_somebody_elses_file() {
    let desk = Desk::new();
    let output =
        desk.write("a.yaml", "consul: { version: 1.7.3 }").write("runs.csv", "mine\n").churnsim("run a.yaml --out .");
    assert_eq!((output.status, desk.read("runs.csv").as_str()), (2, "mine\n"));
}

#[test]
fn real_config_files_are_read_and_their_secrets_stay_in_them() {
    let desk = Desk::new();
    desk.write(
        "s/consul.d/a.hcl",
        "server = true\nencrypt = \"hunter2\"\nacl { tokens { agent = \"hunter2\" } }\nverify_outgoing = true\n",
    );
    desk.write(
        "s/consul.d/b.json",
        r#"{ "retry_join": ["provider=aws secret_access_key=hunter2"], "autopilot": { "min_quorum": 3 } }"#,
    );
    desk.write("s/a.yaml", "consul: { version: 1.15, config: consul.d }\nsteps: [kill: s1, add: { clients: 1 }]\nexpect: { violates: voters_match }");
    let outputs = ["run s --seeds 2", "replay s/a.yaml --seed 0 --log all", "check s"].map(|line| desk.churnsim(line));
    assert!(outputs.iter().all(|output| output.status == 0 && !output.stdout.contains("hunter2")));
    assert_eq!(outputs[0].stdout.matches("`tls` is not modelled").count(), 1);
    let slip = desk.write("s/consul.d/c.hcl", "\nencrpyt = \"hunter2\"").churnsim("check s").stderr;
    assert!(slip.contains("c.hcl:2:1") && slip.contains("`encrypt`") && !slip.contains("hunter2"), "{slip}");
}

#[test]
fn no_text_of_a_user_begins_a_line() {
    const TEXT: &str = r#""a\n::error::b\r::error::c\e[2J""#;
    let steps = format!("[{{ kill: followers, name: {TEXT}, measure: {TEXT} }}, put: {{ node: s1, key: {TEXT} }}]");
    let texts = ["name", "description", "source", "assumes"].map(|key| format!("{key}: {TEXT}\n")).concat();
    let own = format!("invariants: {{ {TEXT}: {{ holds: leader }} }}\nvariants: {{ {TEXT}: {{}} }}");
    let desk = Desk::new();
    desk.write("a.yaml", format!("consul: {{ version: 1.7.3 }}\nseeds: 1\n{texts}steps: {steps}\n{own}"));
    desk.write("b\n::error::d.yaml", format!("consul: {{ version: 1.7.3 }}\n{TEXT}: 1"));
    for line in ["run a.yaml", "replay a.yaml --seed 0", "replay a.yaml --seed 0 --why --log all", "check ."] {
        let said = desk.churnsim(line).both();
        assert!(said.contains("::error::") && !said.contains(['\r', '\x1b']), "{line}: {said}");
        assert!(said.lines().all(|line| !line.trim_start().starts_with("::")), "{line}: {said}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_stderr_is_no_panic() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: {}").write("b.yaml", "consul: { version: 1.7.3 }\nsteps: [kill: followers]");
    for (line, status) in
        [("run a.yaml", 2), ("run --nothing", 2), ("run b.yaml --seeds 1", 1), ("shrink b.yaml --seed 0", 0)]
    {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        assert_eq!(desk.finish(desk.command(line).env("GITHUB_ACTIONS", "true").stderr(full)).status, status, "{line}");
    }
}
