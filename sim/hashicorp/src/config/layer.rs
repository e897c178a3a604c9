//! A product's own keys, laid over a configuration.

use churnsim_scenario::{Caveat, Node, Result, SettingGroup, Settings};

use super::values::split_port;
use super::{Config, ConfigKey, Merge, NodeConfig, Setter, Sort};
use crate::autopilot;

/// Whom a layer is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Group,
    Node,
}

/// Settings that have been checked, and can be applied to any configuration.
#[derive(Clone, Default)]
pub struct Layer<C> {
    settings: Vec<(&'static str, Setter<C>, Node)>,
    sets_join_list: bool,
    pub join_addresses: Vec<Node>,
    /// The values that the model does not read, or reads only in part.
    pub unread: Settings,
    /// The keys whose values are or hold `null`, with which an author may mean to take a setting away.
    pub nulls: Vec<Node>,
    /// Whether it has a key of the section `autopilot`.
    pub sets_autopilot: bool,
    /// The personal keys that were passed over, because a group shares the layer.
    passed_over: Vec<&'static str>,
}

impl<C: Config> Layer<C> {
    /// Reads a map of the product's keys, a path to a file or directory of them, or a list of those.
    pub fn read(node: &Node, scope: Scope) -> Result<Self> {
        Self::of_items(node.one_or_many(), scope)
    }

    /// The same, for the items of a list.
    pub fn of_items(items: &[Node], scope: Scope) -> Result<Self> {
        let mut layer = Self::default();
        for item in items {
            for map in super::files::load(item)? {
                layer.add(&map, "", scope)?;
            }
        }
        Ok(layer)
    }

    /// Reads the keys of the section `autopilot`, or the path of a file that has them or that section.
    pub fn read_autopilot(node: &Node) -> Result<Self> {
        let mut layer = Self::default();
        for map in super::files::load(node)? {
            for block in map.get("autopilot").unwrap_or(&map).one_or_many() {
                layer.add(block, "autopilot.", Scope::Group)?;
            }
        }
        Ok(layer)
    }

    /// What the user must know of the layer, wherever it stands.
    pub fn caveats(&self) -> Vec<Caveat> {
        let note = |key: &&str| {
            Caveat::note(key, format!("`{key}` is ignored in a config that a group shares; set it under `node_config`"))
        };
        self.unread.caveats(C::UNREAD).into_iter().chain(self.passed_over.iter().map(note)).collect()
    }

    /// The product's defaults, with just this layer on top.
    pub fn alone(&self) -> C {
        let mut config = C::default();
        self.apply(&mut config);
        config
    }

    /// What it says of its node, such as its name and its join list.
    pub fn node(&self) -> NodeConfig {
        self.alone().node().clone()
    }

    /// Its last value for a key that the model reads.
    pub fn get(&self, path: &str) -> Option<&Node> {
        self.settings.iter().rfind(|(own, ..)| *own == path).map(|(.., value)| value)
    }

    /// A refusal for each join address with another port than this one, where no agent would answer.
    pub fn refuse_other_join_ports(&self, port: &str) -> impl Iterator<Item = Caveat> {
        let is_elsewhere = move |address: &&Node| split_port(address.key().trim()).1.is_some_and(|own| own != port);
        self.join_addresses.iter().filter(is_elsewhere).map(move |address| {
            let message = format!("this join address has another port than the servers' gossip, {port}");
            Caveat::refusal("join_ports", address.error(message))
        })
    }

    pub fn apply(&self, config: &mut C) {
        if self.sets_join_list {
            config.node_mut().retry_join.clear();
            config.node_mut().has_default_join = false;
        }
        for (_, set, value) in &self.settings {
            set(config, value).expect("the value was checked when it was read");
        }
    }

    pub fn apply_to_autopilot(&self, autopilot: autopilot::Config) -> autopilot::Config {
        let mut config = C::default();
        config.node_mut().autopilot = autopilot;
        self.apply(&mut config);
        config.node().autopilot
    }

    fn add(&mut self, map: &Node, section: &str, scope: Scope) -> Result<()> {
        let unread_paths = || C::UNREAD.iter().flat_map(SettingGroup::path_names);
        for (key, value) in map.entries()? {
            let path = format!("{section}{}", key.key());
            if C::SECTIONS.contains(&path.as_str()) {
                let mut blocks = value.one_or_many().iter().filter(|block| !block.is_null());
                blocks.try_for_each(|block| self.add(block, &format!("{path}."), scope))?;
                continue;
            }
            self.sets_autopilot |= section.ends_with("autopilot.");
            self.nulls.extend(has_null(value).then(|| key.clone()));
            let modelled = C::KEYS.iter().find(|known| known.path == path);
            let is_unread = unread_paths().any(|known| known == path);
            match modelled {
                Some(_) if value.is_null() => {}
                Some(known) => self.add_modelled(known, value, scope)?,
                None if is_unread => {}
                None => {
                    let all =
                        C::KEYS.iter().map(|known| known.path).chain(C::SECTIONS.iter().copied()).chain(unread_paths());
                    let siblings =
                        all.filter_map(|known| known.strip_prefix(section)).filter(|known| !known.contains('.'));
                    return Err(key.unknown(&format!("{} config key", C::PRODUCT), siblings));
                }
            }
            if is_unread && !modelled.is_some_and(|known| leaves_address_to_host(known.sort, value)) {
                self.unread.add(&path, value);
            }
        }
        Ok(())
    }

    fn add_modelled(&mut self, key: &ConfigKey<C>, value: &Node, scope: Scope) -> Result<()> {
        (key.set)(&mut C::default(), value)?;
        let has_blocks = key.sort == Sort::JoinList && value.one_or_many().iter().any(Node::is_map);
        if key.sort != Sort::Secret && !has_blocks {
            value.disclose();
        }
        match key.sort {
            Sort::Personal | Sort::Address if scope == Scope::Group => {
                self.passed_over.extend((!leaves_address_to_host(key.sort, value)).then_some(key.path));
                return Ok(());
            }
            Sort::Identity if scope == Scope::Group => {
                let keep: Setter<C> = |config, _| {
                    config.node_mut().keeps_id = true;
                    Ok(())
                };
                self.settings.push((key.path, keep, value.clone()));
                return Ok(());
            }
            Sort::JoinList => {
                self.sets_join_list = true;
                self.join_addresses.extend_from_slice(value.one_or_many());
            }
            _ => {}
        }
        C::note_unread_parts(key.path, value, &mut self.unread)?;
        match C::merge(key.path) {
            Merge::AnyTrue if self.get(key.path).map(Node::flag).transpose()? == Some(true) => return Ok(()),
            Merge::Last => self.settings.retain(|(path, ..)| *path != key.path),
            Merge::AnyTrue | Merge::InTurn => {}
        }
        self.settings.push((key.path, key.set, value.clone()));
        Ok(())
    }
}

fn has_null(node: &Node) -> bool {
    node.is_null() || node.entries().is_ok_and(|entries| entries.iter().any(|(_, value)| has_null(value)))
}

fn leaves_address_to_host(sort: Sort, value: &Node) -> bool {
    sort == Sort::Address
        && !split_port(value.key().trim()).0.parse::<std::net::IpAddr>().is_ok_and(|ip| !ip.is_unspecified())
}
