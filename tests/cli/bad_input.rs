//! The limits, and files with slips in them.

use churnsim::scenario::{Options, RunError};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{Desk, repository};

#[test]
fn each_limit_is_named_when_it_is_passed() {
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    for (rest, status, why) in [
        (format!("a0: &a0 x\n{aliases}"), 2, "limit"),
        (format!("steps: {}{}", "[".repeat(100), "]".repeat(100)), 2, "64"),
        (format!("# {}", "x".repeat(1 << 20)), 2, "1 MiB"),
        ("steps: [add: { clients: 1000000 }]".into(), 2, "10000"),
        ("steps: [wait: 9999d]".into(), 2, "limit of 365d"),
        ("steps: [repeat: { times: 400, steps: [wait: 1d] }]".into(), 2, "limit of 365d"),
        ("steps: [repeat: { times: 18446744073709551615, steps: [heal] }]".into(), 2, "100000 executed steps"),
        ("steps: [assert: { expr: 'loop {}' }]".into(), 1, "limit of 10000 operations"),
    ] {
        let output = Desk::new()
            .write("a.yaml", format!("consul: {{ version: 1.7.3 }}\n{rest}"))
            .churnsim("run a.yaml --seeds 1");
        let text = [output.stdout, output.stderr].concat();
        assert!(output.status == status && text.contains(why), "{rest:.60}: {text:.600}");
    }
}

#[test]
fn an_empty_schema_file_is_refused() {
    let desk = Desk::new();
    desk.write("chi.yaml", repository("scenarios/clickhouse/chi.yaml")).write("schema.sql", "-- export failed\n");
    let output = desk.write("a.yaml", repository("scenarios/clickhouse/grow.yaml")).churnsim("check a.yaml");
    assert!(output.status == 2 && output.stderr.contains("schema.sql holds no SQL statement"), "{}", output.stderr);
}

const AGENT: &str = "server = true\nretry_join = [\"consul.service\"]\nperformance { raft_multiplier = 1 }\n\
                     autopilot { min_quorum = 3\n last_contact_threshold = \"200ms\" }\nreconnect_timeout = \"8h\"\n";
const PROCEDURE: &str = "consul: { version: 1.7.3, servers: 3, clients: 1, server_config: agent.hcl }\n\
    network: { latency: 1ms..2ms, loss: 0% }\nsteps:\n  - recreate: { node: s1, keep: [name], down: 1s..9s }\n\
    \x20 - repeat: { times: 2, steps: [add: { servers: 1 }] }\n  - until: { voters: 5 }\n    timeout: 1m\n";
const SLIPS: [&str; 16] =
    ["", "0", "-1", "1", "4294967296", "0s", "365d", "é", "(", ")", "{}", "[]", "'", "\"", "\n", "null"];

/// Replaces a word with a slip, or with another word of the text.
fn mutate(text: &str, place: Index, with: Index) -> String {
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let word = place.get(&words);
    let start = word.as_ptr().addr() - text.as_ptr().addr();
    let choices = [&SLIPS.repeat(words.len().div_ceil(SLIPS.len()))[..], &words].concat();
    format!("{}{}{}", &text[..start], with.get(&choices), &text[start + word.len()..])
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mutated_file_is_refused_or_runs_without_a_fault(target in 0..5usize, place: Index, with: Index) {
        let shipped = |name| (name, repository(&format!("scenarios/clickhouse/{name}")));
        let files = [("consul.yaml", PROCEDURE.to_owned()), ("agent.hcl", AGENT.to_owned()), shipped("grow.yaml"), shipped("chi.yaml"), shipped("schema.sql")];
        let (desk, mutated) = (Desk::new(), mutate(&files[target].1, place, with));
        files.iter().fold(&desk, |desk, (name, text)| desk.write(name, text)).write(files[target].0, &mutated);
        let path = desk.0.path().join(if target < 2 { "consul.yaml" } else { "grow.yaml" });
        match churnsim::systems().load(&path, &[]) {
            Err(errors) => prop_assert!(errors.to_string().starts_with("error: "), "{mutated}"),
            Ok(scenario) => {
                let run = scenario.variants[0].run(0, &Options { max_events: Some(200_000), ..Options::default() });
                prop_assert!(!matches!(run.error, Some(RunError::Fault(_))), "{:?}\n{mutated}", run.error);
            }
        }
    }
}
