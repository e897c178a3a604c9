//! The `clickhouse` block: its keys, and what the reader and the verdict need to know of it.

use churnsim_scenario::{Block, Caveat, Definition, Field, Harm, Input, Kind, Node, Presentation, SettingGroup, Topic};

use super::ClickHouse;
use crate::input::settings::GROUPS;
use crate::operator::release::{Behaviour, NEWEST, OLDEST};

pub const BLOCK: Block = Block {
    doc: "Simulate clickhouse-operator",
    keys: &[
        Field::required("operator", Kind::Text, "The release of clickhouse-operator, from 0.25.6. Required"),
        Field::required("manifest", Kind::MapOrPath, "A ClickHouseInstallation: a path, or inline. Required"),
        Field::optional("installation", Kind::Text, "Its name, if the file has several"),
        Field::optional("schema", Kind::List(&Kind::Text), "DDL: files, directories of migrations, or statements"),
        Field::optional("database", Kind::Text, "That of the connection (default: the manifest's `default_database`)"),
        Field::optional(
            "data",
            Kind::Choice(&["mixed", "small", "large"]),
            "How much the tables hold (default mixed: large on every third seed)",
        ),
        Field::optional("operator_config", Kind::MapOrPath, "The operator's own keys, or a path"),
        Field::optional("behaviour", Kind::Switches, "Single upstream changes, on top of what the version sets"),
        Field::optional("setting_since", Kind::Named(&Kind::Text), "The first ClickHouse release with each setting"),
    ],
    starter: Some(include_str!("starter.yaml")),
    reference,
    is_foreign,
};

fn is_foreign(block: &Node) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| block.get(key).is_some());
    BLOCK.keys.iter().all(|key| block.get(key.name).is_none())
        && has_any(&["configuration", "configurationRestartPolicy", "access", "addons", "metrics"])
}

fn reference() -> Vec<(Topic, Vec<Definition>)> {
    let versions = vec![
        Definition::plain(OLDEST.to_string(), "recordings", "Its reconcile code against a real control plane"),
        Definition::plain(
            format!("0.26.0..{NEWEST}"),
            "upstream source",
            "The same pass, with the switches that are dated up to the release",
        ),
        Definition::plain("later", "none", format!("Modelled as {NEWEST}, and the verdict says so")),
    ];
    let settings = GROUPS.iter().map(SettingGroup::definition).collect();
    vec![(Topic::Settings, settings), (Topic::Switches, Behaviour::reference()), (Topic::Versions, versions)]
}

impl Input for ClickHouse {
    fn settings(&self) -> &'static [SettingGroup] {
        GROUPS
    }

    fn refused_verbs(&self) -> &'static [&'static str] {
        &["rename", "change_ip", "swap_ips", "wipe", "recreate", "destroy", "set_dns", "delay"]
    }

    fn caveats(&self) -> Vec<Caveat> {
        self.caveats.clone()
    }

    fn node_names(&self) -> Vec<(String, String)> {
        self.first.spec.node_names().collect()
    }
}

impl Presentation for ClickHouse {
    fn summary(&self) -> Option<String> {
        Some(format!("clickhouse-operator {}", self.policy.version))
    }

    fn evidence(&self) -> Option<String> {
        Some(match self.policy.version {
            OLDEST => "operator checked against recordings, servers from source".to_owned(),
            version if version > NEWEST => format!("modelled as {NEWEST}, from source"),
            _ => "from source".to_owned(),
        })
    }

    fn harms(&self) -> &'static [(&'static str, Harm)] {
        super::invariants::HARMS
    }

    fn agreed(&self) -> &'static [&'static str] {
        &["clusters"]
    }
}
