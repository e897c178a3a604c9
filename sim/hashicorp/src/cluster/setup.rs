//! Reads a product's block.

use std::sync::Arc;

use churnsim_scenario::keys::names;
use churnsim_scenario::{Caveat, Membership, Node, Result, Settings, limits};

use super::found;
use super::{Clusters, Product};
use crate::config::{Config, Layer, Role, Scope};
use crate::release::{Behaviour, Edition, Switch, Version};

/// The keys that every product's block has. `version` and `clusters` are the product's to define.
pub mod keys {
    use churnsim_scenario::{Field, Kind};

    pub const SERVERS: Field = Field::optional("servers", Kind::Count, "How many servers: s1, s2, ... (default 3)");
    pub const CONFIG: Field =
        Field::optional("config", Kind::MapOrPath, "The product's own keys, or the path of its .hcl or .json files");
    pub const NODE_CONFIG: Field =
        Field::optional("node_config", Kind::Named(&Kind::MapOrPath), "By handle, on top of the group's config");
    pub const BEHAVIOUR: Field =
        Field::optional("behaviour", Kind::Switches, "Single upstream changes, on top of what the version sets");

    pub const STATE: Field = Field::optional(
        "state",
        Kind::Named(&Kind::Map(super::found::KEYS)),
        "By handle: each node as it is at time 0, in place of the counts. `churnsim import` writes it",
    );

    /// The key `clusters`, whose entries have that kind.
    pub const fn clusters(cluster: &'static Kind) -> Field {
        Field::optional("clusters", Kind::Named(cluster), "Several clusters on one network, by name")
    }
}

/// An entry of `behaviour`.
type Switched<P> = (&'static Switch<<P as super::Agent>::Behaviour>, bool);

/// An index into the declared clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterId(pub usize);

#[derive(Clone, Copy)]
pub enum Members {
    All,
    Servers,
    Clients,
    Followers,
    Leader,
    Follower,
}

/// What a group's word selects: some members of one cluster, or of each.
#[derive(Clone, Copy)]
pub struct Selection {
    pub cluster: Option<ClusterId>,
    pub members: Members,
}

pub struct Cluster<P: Product> {
    /// `a.` for the cluster `a`, and empty for the only one.
    pub prefix: String,
    pub version: Version,
    pub edition: Edition,
    pub switches: Vec<Switched<P>>,
    servers: u32,
    clients: u32,
    server_config: Arc<P::Config>,
    client_config: Arc<P::Config>,
    pub node_configs: Vec<(String, Layer<P::Config>)>,
    /// The entries of `state`.
    pub(super) found: Vec<found::Host>,
    /// `config`, `server_config` and `client_config`.
    group_layers: [Layer<P::Config>; 3],
    /// On Kubernetes: the config of the first manifests, which lies under all the block's own.
    pub(super) chart_layers: Vec<(Role, Layer<P::Config>)>,
    /// On Kubernetes: the tag of the servers' first image.
    pub(super) first_tag: Option<String>,
}

pub fn read<P: Product>(block: &Node, notes: &mut Vec<String>) -> Result<Clusters<P>> {
    let example = format!("write `{}: {{ version: {}, servers: 3 }}`", P::KEY, P::RELEASES.recorded[0]);
    block.entries().map_err(|error| error.help(example))?;
    let mut shared = block.clone();
    let clusters = match shared.remove("clusters") {
        None => vec![Cluster::read(block, String::new(), notes)?],
        Some(declared) if declared.entries()?.is_empty() || declared.entries()?.len() > 100 => {
            return Err(declared.error("`clusters` takes from 1 to 100 clusters"));
        }
        Some(declared) => {
            let read = |(name, own): &(Node, Node)| {
                if !name.key().starts_with(char::is_alphabetic)
                    || name.key().contains(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
                {
                    return Err(name.expected("a cluster's name, of letters and digits"));
                }
                let mut merged = shared.clone();
                if !own.fields(names(P::BLOCK.keys).filter(|&key| key != "clusters"))?.is_null() {
                    merged.merge(own);
                }
                merged.span = name.span.clone();
                Cluster::read(&merged, format!("{}.", name.key()), notes)
            };
            declared.entries()?.iter().map(read).collect::<Result<_>>()?
        }
    };
    let words = [
        ("servers", Members::Servers),
        ("clients", Members::Clients),
        ("followers", Members::Followers),
        ("leader", Members::Leader),
        ("follower", Members::Follower),
    ];
    let words = words.into_iter().filter(|(word, _)| *word != "clients" || P::ROLES.contains(&Role::Client));
    let mut groups: Vec<_> =
        words.clone().map(|(word, members)| (word.to_owned(), Selection { cluster: None, members })).collect();
    for (index, cluster) in clusters.iter().enumerate().filter(|(_, cluster)| !cluster.prefix.is_empty()) {
        let own = |(word, members)| {
            (format!("{}{word}", cluster.prefix), Selection { cluster: Some(ClusterId(index)), members })
        };
        groups.extend(words.clone().chain([("all", Members::All)]).map(own));
    }
    Ok(Clusters { clusters, groups })
}

impl<P: Product> Clusters<P> {
    /// The cluster and the role of the host that has, or will have, that handle.
    pub(super) fn place_of(&self, handle: &str) -> Option<(ClusterId, Role)> {
        let mut clusters = self.clusters.iter().enumerate();
        clusters.find_map(|(index, cluster)| Some((ClusterId(index), cluster.role_of(handle)?)))
    }
}

impl Selection {
    pub fn membership(self, cluster: ClusterId, role: Role) -> Membership {
        match (self.members, role) {
            _ if self.cluster.is_some_and(|own| own != cluster) => Membership::Never,
            (Members::All, _) | (Members::Servers, Role::Server) | (Members::Clients, Role::Client) => {
                Membership::Always
            }
            (Members::Followers | Members::Follower | Members::Leader, Role::Server) => Membership::Sometimes,
            _ => Membership::Never,
        }
    }
}

/// The DNS name that follows the servers, such as `consul.service`. With several clusters, each has its own prefix.
fn service_name<P: Product>(prefix: &str) -> String {
    format!("{prefix}{}.service", P::KEY)
}

/// Makes the plain service name in a join list stand for the servers of the agent's own cluster.
pub fn localise<P: Product>(config: &mut P::Config, own_name: &str) {
    let plain = service_name::<P>("");
    config.node_mut().retry_join.iter_mut().filter(|name| **name == plain).for_each(|name| own_name.clone_into(name));
}

impl<P: Product> Cluster<P> {
    fn read(block: &Node, prefix: String, notes: &mut Vec<String>) -> Result<Self> {
        let help = format!("verdicts depend on it: add `version: {}` or your own", P::RELEASES.recorded[0]);
        let version = block.need("version").map_err(|error| error.help(help))?;
        let count = |key, default| {
            let count = block.read(key, Node::count)?.unwrap_or(default);
            let too_many =
                || block.get(key).unwrap_or(block).error(format!("more than the limit of {} hosts", limits::HOSTS));
            if count > limits::HOSTS as u64 { Err(too_many()) } else { Ok(count as u32) }
        };
        let found = found::read::<P>(block, &prefix)?;
        let found_as = |role| found.iter().filter(move |host| host.role == role);
        let servers = count("servers", if found.is_empty() { 3 } else { found_as(Role::Server).count() as u64 })?;
        let clients = count("clients", found_as(Role::Client).count() as u64)?;
        let founders = servers - found_as(Role::Server).filter(|host| host.comes_late()).count() as u32;
        let layer = |key| -> Result<Layer<P::Config>> {
            Ok(block.read(key, |node| Layer::read(node, Scope::Group))?.unwrap_or_default())
        };
        let [common, of_servers, of_clients] = [layer("config")?, layer("server_config")?, layer("client_config")?];
        let service_name = service_name::<P>(&prefix);
        let config = |own: &Layer<P::Config>, role| {
            let mut config = P::base_config(role, founders);
            config.node_mut().retry_join = vec![service_name.clone()];
            config.node_mut().has_default_join = true;
            common.apply(&mut config);
            own.apply(&mut config);
            localise::<P>(&mut config, &service_name);
            P::read_own_keys(block, &mut config)?;
            Result::Ok(Arc::new(config))
        };
        let mut cluster = Self {
            version: P::RELEASES.read(version)?,
            switches: block
                .get("behaviour")
                .map_or(Ok(&[][..]), Node::entries)?
                .iter()
                .map(read_switch::<P>)
                .collect::<Result<_>>()?,
            servers,
            clients,
            edition: Edition::of(version),
            server_config: config(&of_servers, Role::Server)?,
            client_config: config(&of_clients, Role::Client)?,
            node_configs: Vec::new(),
            chart_layers: Vec::new(),
            first_tag: None,
            found,
            group_layers: [common, of_servers, of_clients],
            prefix,
        };
        for (key, value) in block.get("node_config").map_or(Ok(&[][..]), Node::entries)? {
            let handle = format!("{}{}", cluster.prefix, key.key().strip_prefix(&cluster.prefix).unwrap_or(key.key()));
            let handles: Vec<String> = cluster.initial_hosts().map(|(_, handle)| handle).collect();
            if !handles.contains(&handle) {
                return Err(key.unknown("node", handles.iter().map(|handle| &handle[cluster.prefix.len()..])));
            }
            cluster.node_configs.push((handle, Layer::read(value, Scope::Node)?));
        }
        notes.extend(P::notes(&cluster));
        Ok(cluster)
    }

    pub fn summary(&self) -> String {
        let switched = |(switch, is_on): &Switched<P>| format!(" {}{}", if *is_on { '+' } else { '-' }, switch.name);
        let switches: String = self.switches.iter().map(switched).collect();
        let name = self.prefix.replace('.', ": ");
        format!("{name}{} {}{switches}", P::Config::PRODUCT, self.version)
    }

    /// What the block holds that the model does not implement.
    pub fn caveats(&self) -> Vec<Caveat> {
        let [common, of_servers, of_clients] = &self.group_layers;
        let of_nodes = self.node_configs.iter().map(|(handle, layer)| (layer, self.role_of(handle)));
        let layers = [(common, None), (of_servers, Some(Role::Server)), (of_clients, Some(Role::Client))];
        let of_chart = self.chart_layers.iter().map(|(role, layer)| (layer, Some(*role)));
        of_chart.chain(layers).chain(of_nodes).flat_map(|(layer, role)| self.caveats_of(layer, role)).collect()
    }

    /// What the model lacks of a layer that is meant for hosts of that role, or of both.
    pub fn caveats_of(&self, layer: &Layer<P::Config>, role: Option<Role>) -> Vec<Caveat> {
        [layer.caveats(), P::caveats(self, layer, role)].concat()
    }

    /// The values of a host that the model does not read. No step may change them, so they hold throughout a run.
    pub fn unread_settings(&self, role: Role, handle: &str) -> Settings {
        let mut settings = Settings::default();
        self.chart(role).chain(self.layers(role, handle)).for_each(|layer| settings.overlay(&layer.unread));
        settings
    }

    /// The config of the first manifests.
    pub fn chart(&self, role: Role) -> impl Iterator<Item = &Layer<P::Config>> {
        self.chart_layers.iter().filter(move |(own, _)| *own == role).map(|(_, layer)| layer)
    }

    /// The block's layers for a host, from the lowest.
    fn layers<'a>(&'a self, role: Role, handle: &'a str) -> impl Iterator<Item = &'a Layer<P::Config>> {
        let [common, of_servers, of_clients] = &self.group_layers;
        let own = self.node_configs.iter().filter(move |(configured, _)| configured == handle).map(|(_, layer)| layer);
        [common, if role == Role::Server { of_servers } else { of_clients }].into_iter().chain(own)
    }

    /// A pod's config: its container's layers, and the block's on top.
    pub(super) fn config_over(&self, handle: &str, of_container: [&Layer<P::Config>; 2]) -> P::Config {
        let role = self.role_of(handle).expect("the host is of this cluster");
        let mut config = P::Config::clone(self.config(role));
        config.node_mut().drop_default_join();
        of_container.into_iter().chain(self.layers(role, handle)).for_each(|layer| layer.apply(&mut config));
        config
    }

    /// How many hosts of that role it begins with.
    pub fn count(&self, role: Role) -> u32 {
        if role == Role::Server { self.servers } else { self.clients }
    }

    /// Whether some host has that name in its join list from the start.
    pub fn joins_through(&self, name: &str) -> bool {
        let of_groups = Role::BOTH.into_iter().flat_map(|role| self.config(role).node().retry_join.clone());
        let of_nodes = self.node_configs.iter().flat_map(|(_, layer)| layer.node().retry_join);
        name == service_name::<P>("") || of_groups.chain(of_nodes).any(|known| known == name)
    }

    /// `None` if the handle is of another cluster.
    pub fn role_of(&self, handle: &str) -> Option<Role> {
        let own = handle.strip_prefix(&self.prefix)?;
        let is_in_series =
            |role: &Role| own.strip_prefix(role.letter()).is_some_and(|number| number.parse::<u32>().is_ok());
        Role::BOTH.into_iter().find(is_in_series)
    }

    pub fn initial_hosts(&self) -> impl Iterator<Item = (Role, String)> {
        let group = move |role, count| (1..=count).map(move |number| (role, format!("{}{number}", self.series(role))));
        group(Role::Server, self.servers).chain(group(Role::Client, self.clients))
    }

    /// What the handles of a role begin with, such as `s` or `a.c`.
    pub fn series(&self, role: Role) -> String {
        format!("{}{}", self.prefix, role.letter())
    }

    pub fn service_name(&self) -> String {
        service_name::<P>(&self.prefix)
    }

    pub fn config(&self, role: Role) -> &Arc<P::Config> {
        if role == Role::Server { &self.server_config } else { &self.client_config }
    }

    /// Its edition once that version is installed.
    pub fn edition_after(&self, version: &Node) -> Edition {
        if self.edition == Edition::Enterprise { self.edition } else { Edition::of(version) }
    }

    /// What an agent of that release does in this cluster.
    pub fn behaviour(&self, version: Version) -> P::Behaviour {
        let mut behaviour = P::Behaviour::of(version);
        self.switches.iter().for_each(|(switch, is_on)| *(switch.field)(&mut behaviour) = *is_on);
        behaviour
    }
}

fn read_switch<P: Product>((key, value): &(Node, Node)) -> Result<Switched<P>> {
    let switch = P::Behaviour::SWITCHES.iter().find(|switch| switch.name == key.key());
    Ok((
        switch.ok_or_else(|| key.unknown("switch", P::Behaviour::SWITCHES.iter().map(|switch| switch.name)))?,
        value.flag()?,
    ))
}
