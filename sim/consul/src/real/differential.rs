//! Holds the config reader to real Consul's, on generated files. It needs root, `curl`, and Consul at `CONSUL_BINARY`.

use std::path::Path;
use std::process::Command;

use churnsim_hashicorp::config::{Layer, Scope};
use churnsim_scenario::Source;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::agent_config::changed_tunables;
use crate::config::AgentConfig;

type Spellings = &'static [&'static str];

const FLAGS: Spellings = &["true", "false", "\"true\"", "\"false\"", "1", "0", "\"yes\"", "True", "null"];
const COUNTS: Spellings = &["3", "7", "\"3\"", "0x4", "010", "3.0", "2.7", "1e1", "+3", "null"];
const SIGNED: Spellings = &["0", "-1", "5", "\"5\"", "2.5"];
const TIMES: Spellings =
    &["\"9h\"", "\"8h30m\"", "\"8.5h\"", "\"36000s\"", "\"+9h\"", "\"9H\"", "\"9 h\"", "\"1d\"", "9", "\"0\"", "null"];
const SHORT_TIMES: Spellings =
    &["\"2s\"", "\"1500ms\"", "\".5s\"", "\"1.s\"", "\"250000us\"", "\"250000µs\"", "\"1m1s\""];
const NAMES: Spellings = &["\"east\"", "\"EAST\"", "\"a-b_1\"", "\"\\u0065ast\"", "east", "7"];
const JOINS: Spellings = &["[]", "[\"127.0.0.2\"]", "[\"127.0.0.2\", \"127.0.0.3\",]", "\"127.0.0.4\"", "null"];

const KEYS: &[(&str, Spellings)] = &[
    ("datacenter", NAMES),
    ("Datacenter", NAMES),
    ("retry_join", JOINS),
    ("retry_interval", SHORT_TIMES),
    ("retry_max", SIGNED),
    ("leave_on_terminate", FLAGS),
    ("rejoin_after_leave", FLAGS),
    ("REJOIN_AFTER_LEAVE", FLAGS),
    ("reconnect_timeout", TIMES),
    ("disable_coordinates", FLAGS),
    ("encrypt_verify_incoming", FLAGS),
    ("performance.raft_multiplier", COUNTS),
    ("Performance.Raft_Multiplier", COUNTS),
    ("performance.rpc_hold_timeout", SHORT_TIMES),
    ("performance.leave_drain_time", TIMES),
    ("gossip_lan.gossip_nodes", COUNTS),
    ("gossip_lan.probe_interval", SHORT_TIMES),
    ("gossip_lan.suspicion_mult", COUNTS),
    ("autopilot.cleanup_dead_servers", FLAGS),
    ("autopilot.last_contact_threshold", SHORT_TIMES),
    ("autopilot.min_quorum", COUNTS),
];

/// How a file writes one setting: `K` is the key, `V` the value, and `S` the section.
const HCL: [Spellings; 2] = [
    &["K = V\n", "\"K\"=V,\r\n", "K = V # note\n", "/* note */ K = V "],
    &["S {\n  K = V\n}\n", "S = { K = V }\n", "\"S\" { \"K\" = V, }\r\n", "S = [{ K = V }]\n"],
];
const JSON: [Spellings; 2] = [&["\"K\": V"], &["\"S\": { \"K\": V }", "\"S\": [{ \"K\": V }]"]];

fn setting(forms: [Spellings; 2]) -> impl Strategy<Value = String> {
    select(KEYS).prop_flat_map(move |(path, values)| {
        let (section, key) = path.split_once('.').unwrap_or(("", path));
        (select(forms[usize::from(!section.is_empty())]), select(values)).prop_map(move |(form, value)| {
            let part = |letter| match letter {
                'S' => section.to_owned(),
                'K' => key.to_owned(),
                'V' => value.to_owned(),
                other => other.to_string(),
            };
            form.chars().map(part).collect()
        })
    })
}

/// The name and the text of a file. A key or a section may come twice.
fn file() -> impl Strategy<Value = (&'static str, String)> {
    let settings = |forms| prop::collection::vec(setting(forms), 1..4);
    prop_oneof![
        settings(HCL).prop_map(|settings| ("given.hcl", settings.concat())),
        settings(JSON).prop_map(|settings| ("given.json", format!("{{ {} }}", settings.join(", ")))),
    ]
}

/// Validates the file, starts an agent on it, and prints what the agent made of it.
const SCRIPT: &str = r#"
    ip link set lo up
    "$CONSUL_BINARY" validate "$1" "$2" >/dev/null || exit
    "$CONSUL_BINARY" agent -config-file "$1" -config-file "$2" >/dev/null &
    for try in $(seq 50); do curl --silent --fail --noproxy '*' 127.0.0.1:8500/v1/agent/self && exit; sleep 0.1; done
"#;

/// The settings with which a real agent runs, or `None` if Consul refuses the file.
fn real_reading(file: &Path) -> Option<Value> {
    let data = tempfile::tempdir().unwrap();
    let base = data.path().join("base.json");
    let isolated = json!({
        "bind_addr": "127.0.0.1",
        "data_dir": data.path(),
        "disable_update_check": true,
        "node_id": "00000000-0000-0000-0000-000000000001",
    });
    std::fs::write(&base, isolated.to_string()).unwrap();
    let mut command = Command::new("unshare");
    command.args(["--net", "--pid", "--fork", "--kill-child", "sh", "-c", SCRIPT, "sh"]).args([&base, file]);
    let mut agent: Value = serde_json::from_slice(&command.output().unwrap().stdout).ok()?;
    let mut settings = agent["DebugConfig"].take();
    settings["DataDir"].take();
    // The model takes no limit for any number below 1, as the agent does.
    settings["RetryJoinMaxAttemptsLAN"] = settings["RetryJoinMaxAttemptsLAN"].as_i64()?.max(0).into();
    Some(settings)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 20,
        failure_persistence: None,
        ..Default::default()
    })]

    /// What the model has read, written plainly, gives a real agent the same settings as the file itself.
    #[test]
    #[ignore = "needs real Consul"]
    fn a_file_that_consul_takes_means_the_same_to_the_model((name, text) in file()) {
        let desk = tempfile::tempdir().unwrap();
        let [given, plain] = [name, "plain.json"].map(|name| desk.path().join(name));
        std::fs::write(&given, &text).unwrap();
        std::fs::write(&plain, "{}").unwrap();
        let Some(real) = real_reading(&given) else {
            prop_assert!(real_reading(&plain).is_some(), "CONSUL_BINARY must hold the path of Consul");
            return Ok(());
        };
        let mention = Source::new(desk.path().join("a.yaml"), format!("config: {name}")).document().unwrap();
        let layer = Layer::<AgentConfig>::read(mention.need("config").unwrap(), Scope::Group);
        let layer = layer.map_err(|error| TestCaseError::fail(error.to_string()))?;
        std::fs::write(&plain, changed_tunables(&layer.alone()).to_string()).unwrap();
        let modelled = real_reading(&plain).expect("Consul takes the plain file");
        for (key, value) in real.as_object().unwrap() {
            prop_assert_eq!(value, &modelled[key], "{}", key);
        }
    }
}
