//! What is not modelled is refused.

use crate::{parse, try_parse};

fn scenario(config: &str, steps: &str) -> String {
    format!("consul: {{ version: 1.15.4, clients: 1, config: {{ {config} }} }}\nsteps: [{steps}]")
}

/// It is refused with the advice to ignore `name`, and then runs.
#[track_caller]
fn needs_ignore(text: &str, name: &str) {
    let errors = try_parse(text).err().unwrap_or_else(|| panic!("{text} was accepted")).to_string();
    assert!(errors.contains(&format!("`ignore: [{name}]`")), "{errors}");
    assert_eq!(parse(&format!("{text}\nignore: [{name}]")).variants[0].ignored(), [name]);
}

#[test]
fn a_step_may_not_change_what_the_model_lacks() {
    for (change, name) in [
        ("verify_incoming: true", "tls"),
        ("acl: { enabled: true }", "acl"),
        ("data_dir: /new", "data_dir"),
        ("ports: { serf_lan: 9301 }", "listeners"),
        ("raft_logstore: { backend: wal }", "raft_storage"),
        ("limits: { rpc_rate: 1 }", "limits"),
        ("connect: { enabled: false }", "mesh"),
    ] {
        needs_ignore(&scenario("", &format!("set_config: {{ node: s1, config: {{ {change} }} }}")), name);
    }
    needs_ignore(&scenario("", "add: { clients: 1, config: { verify_outgoing: true } }"), "tls");
}

#[test]
fn a_harmless_or_unchanged_setting_may_stand_in_a_step() {
    let steps = "set_config: { node: all, config: { log_level: debug, verify_outgoing: true } }, restart: all";
    let notes = parse(&scenario("verify_outgoing: true", steps)).variants[0].notes().join("\n");
    assert_eq!(notes, "`tls` is not modelled: every agent is taken to have valid certificates");
}

#[test]
fn a_fixed_setting_that_would_change_the_rules_is_refused_unless_it_is_off() {
    for (config, name) in [
        ("autopilot: { redundancy_zone_tag: zone }", "redundancy_zones"),
        ("read_replica: true", "redundancy_zones"),
        ("segment: a", "segments"),
        ("raft_protocol: 2", "protocols"),
    ] {
        needs_ignore(&scenario(config, ""), name);
    }
    let usual = "read_replica: false, segment: '', encrypt_verify_incoming: true, raft_protocol: 3";
    assert!(parse(&scenario(usual, "")).variants[0].notes().is_empty());
}

#[test]
fn an_upgrade_keeps_to_the_supported_paths() {
    let roll = |version| format!("upgrade: {{ node: all, to: {version} }}, restart: all");
    for steps in [roll("1.14.0"), roll("1.18.0"), format!("upgrade: {{ node: all, to: 1.17.0 }}, {}", roll("1.19.0"))] {
        needs_ignore(&scenario("", &steps), "upgrade_path");
    }
    assert!(try_parse(&scenario("", &format!("{}, {}", roll("1.17.0"), roll("1.19.0")))).is_ok());
}

#[test]
fn the_note_on_an_unread_change_is_kept_for_each_node() {
    let steps = "set_config: { node: servers, config: { retry_interval: 5s } }, restart: s1";
    let scenario = parse(&scenario("", steps));
    assert_eq!(
        scenario.variants[0].notes(),
        ["step 1 takes effect at a node's next start, and no later step starts s2, s3"]
    );
}

#[test]
fn a_step_that_would_not_do_what_it_seems_to_is_refused_or_noted() {
    let setting =
        |change: &str| scenario("", &format!("set_config: {{ node: all, config: {{ {change} }} }}, restart: all"));
    needs_ignore(&setting("acl: { enabled: null }"), "acl");
    let notes = |change| parse(&setting(change)).variants[0].notes().join("\n");
    assert!(notes("autopilot: { min_quorum: 3 }").contains("use `set_autopilot`"));
    assert!(notes("retry_join: [cosnul.service]").contains("`cosnul.service` is taken to resolve"));
    assert_eq!(notes("retry_join: [consul.service, s1, 10.0.0.2], ports: { http: 8500 }"), "");
}
