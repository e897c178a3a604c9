//! What the sections `settings`, `profiles`, `quotas`, `files` and `zookeeper` put into a ConfigMap.

use std::sync::Arc;

use churnsim_engine::Duration;
use churnsim_scenario::{Node, Result};

use super::{Remarks, flag, list};
use crate::config::{KeeperConfig, Settings};
use crate::sql::Name;

impl Settings {
    /// Lays the settings of one level of the manifest over these.
    pub(super) fn add(&mut self, level: &Node, remarks: &mut Remarks) -> Result<()> {
        for section in ["settings", "profiles", "quotas", "files"] {
            // As with `kubectl`, null takes a key away.
            let entries = level.get(section).map_or(Ok(&[][..]), Node::entries)?.iter();
            for (key, value) in entries.filter(|(_, value)| !value.is_null()) {
                self.add_value(section, key.key(), value, remarks)?;
            }
        }
        self.keeper = level.read("zookeeper", read_keeper)?.flatten().or(self.keeper.take());
        Ok(())
    }

    fn add_value(&mut self, section: &str, key: &str, value: &Node, remarks: &mut Remarks) -> Result<()> {
        self.values.insert(format!("{section}/{key}"), value.digest());
        let mentions = |word| key.contains(word) || value.key().contains(word);
        self.defines_disks |= mentions("storage_configuration");
        if mentions("remote_servers") {
            self.defines_clusters = true;
            remarks.note(format!("clusters defined under `{section}` are not modelled"));
        }
        match (section, key) {
            ("settings", "async_load_databases") => self.loads_async = Some(flag(value)?),
            ("settings", "default_database") => self.default_database = Some(value.text()?.trim().into()),
            ("settings", _) => {
                self.macros.extend(key.strip_prefix("macros/").map(|name| (name.into(), value.key().into())))
            }
            ("files", _) if value.is_map() => {
                self.has_hidden_files = true;
                remarks.note("files that come from secrets are not read".to_owned());
            }
            ("files", _) => {
                let inside =
                    |tag| Some(value.key().split_once(&format!("<{tag}"))?.1.split_once(&format!("</{tag}>"))?.0);
                self.macros.extend(inside("macros").into_iter().flat_map(elements));
                let database = inside("default_database").and_then(|text| text.strip_prefix('>'));
                self.default_database = database.map(|name| name.trim().into()).or(self.default_database.take());
            }
            _ => {}
        }
        Ok(())
    }
}

/// The name and the text of each element. One without a text, as with `from_env`, gets a value of each host's own.
fn elements(xml: &str) -> impl Iterator<Item = (Name, Name)> {
    xml.split('<').skip(1).filter(|tag| tag.starts_with(char::is_alphabetic)).filter_map(|tag| {
        let (head, text) = tag.split_once('>')?;
        let name = head.split([' ', '\n', '/']).next()?;
        Some((name.into(), Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("{replica}").into()))
    })
}

/// `None` if it names no Keeper.
pub(super) fn read_keeper(section: &Node) -> Result<Option<Arc<KeeperConfig>>> {
    let hosts = list(section, "nodes")?.iter().filter_map(|node| node.get("host")).chain(section.at("keeper.name"));
    let nodes: Vec<Name> = hosts.map(|host| first_label(host.key())).collect();
    let timeout = section.read("session_timeout_ms", |millis| millis.count_in(1..=86_400_000))?.unwrap_or(30_000);
    Ok((!nodes.is_empty()).then(|| {
        Arc::new(KeeperConfig {
            digest: section.digest(),
            nodes,
            root: section.get("root").map_or("", Node::key).trim().trim_matches('/').into(),
            session_timeout: Duration::millis(timeout.into()),
        })
    }))
}

/// An address stays whole.
fn first_label(host: &str) -> Name {
    let host = host.trim().to_ascii_lowercase();
    let label = host.split('.').next().filter(|label| label.parse::<u8>().is_err());
    label.unwrap_or(&host).into()
}
