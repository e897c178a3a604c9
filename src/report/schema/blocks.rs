//! The schemas of the systems' own blocks. No key is required, because a variant gives only what it changes.

use churnsim_clickhouse::ClickHouse;
use churnsim_consul::Consul;
use churnsim_scenario::{System, Topic};
use serde_json::{Value, json};

use super::words::{count, map_or_path, one_or_many, text};
use super::{Language, closed, described};

pub fn block(language: &Language) -> Value {
    match language.system {
        Consul::KEY => consul(language),
        ClickHouse::KEY => clickhouse(language),
        _ => json!({ "description": "The system to simulate" }),
    }
}

fn consul(language: &Language) -> Value {
    let mut keys = json!({
        "version": described(text(), "The release of Consul, from 0.5.0. Required"),
        "servers": described(count(), "How many servers: s1, s2, ... (default 3)"),
        "clients": described(count(), "How many clients: c1, c2, ... (default 0)"),
        "config": described(map_or_path(), "Consul's own keys, or the path of its .hcl or .json files"),
        "server_config": described(map_or_path(), "For servers, on top of `config`"),
        "client_config": described(map_or_path(), "For clients, on top of `config`"),
        "node_config": { "type": "object", "description": "By handle, on top of the group's config" },
        "behaviour": behaviour(language),
    });
    let cluster = closed(keys.clone());
    keys["clusters"] =
        json!({ "additionalProperties": cluster, "description": "Several clusters on one network, by name" });
    described(closed(keys), "Simulate Consul")
}

fn clickhouse(language: &Language) -> Value {
    let keys = json!({
        "operator": described(text(), "The release of clickhouse-operator, from 0.25.6. Required"),
        "manifest": described(map_or_path(), "A ClickHouseInstallation: a path, or inline. Required"),
        "schema": described(one_or_many(text()), "DDL: a path, or a list of statements"),
        "operator_config": described(map_or_path(), "The operator's own keys, or a path"),
        "behaviour": behaviour(language),
        "setting_since": { "type": "object", "description": "The first ClickHouse release that knows each setting" },
    });
    described(closed(keys), "Simulate clickhouse-operator")
}

fn behaviour(language: &Language) -> Value {
    let switches = language
        .words(Topic::Switches)
        .map(|switch| (switch.name.clone(), described(text(), &format!("{} (since {})", switch.doc, switch.detail))));
    described(closed(switches.collect()), "Single upstream changes, on top of what the version sets")
}
