//! Refuses the steps whose effect the model cannot judge: a change of a setting that it lacks, or an upgrade that
//! HashiCorp does not support.

use std::collections::BTreeMap;

use churnsim_engine::Ip;
use churnsim_scenario::{Caveat, Node, Nodes, Reader, Result, SettingGroup, Settings, Support, Value, mention};

use super::{Cluster, Clusters, Product};
use crate::config::{Config, Layer, Role};
use crate::release::{Edition, Version};

/// The groups of unread settings in which a new host may have values of its own.
const OF_ONE_HOST: [&str; 2] = ["data_dir", "host_addresses"];
/// What `ignore` calls an upgrade that the vendor does not support.
pub const UPGRADE_PATH: &str = "upgrade_path";

pub const UPGRADE_MIGRATION: SettingGroup = SettingGroup::new(
    "upgrade_migration",
    Support::Decisive,
    "An `upgrade` of Enterprise servers, whose autopilot moves the votes unless `autopilot.disable_upgrade_migration` is set",
    "",
);

/// Checks a layer that a step lays over these nodes' config.
pub fn admit_change<P: Product>(reader: &mut Reader<Clusters<P>>, nodes: Nodes, layer: &Layer<P::Config>, step: &Node) {
    let system = reader.system();
    for key in &layer.nulls {
        let message = "`null` does not take a setting away: a step's keys are laid over the config, like a later file";
        reader.caveat(Caveat::refusal(key.key(), key.error(message)));
    }
    if layer.sets_autopilot {
        let step = reader.step_number();
        reader.note(format!("step {step} sets `autopilot`, which a booted cluster ignores; use `set_autopilot`"));
    }
    let mut alike = Vec::new();
    for handle in &reader.reach(nodes).possible {
        let Some((id, role)) = system.place_of(handle) else { continue };
        let cluster = &system.clusters[id.0];
        // The hosts of a group have the same settings, unless they have a config of their own.
        let has_own = cluster.node_configs.iter().any(|(configured, _)| configured == handle);
        let kind = (id, role, if has_own { handle.as_str() } else { "" }.to_owned());
        if !alike.contains(&kind) {
            admit(reader, cluster, role, layer, &layer.unread, &cluster.unread_settings(role, &kind.2), step);
            alike.push(kind);
        }
    }
}

/// Checks the layer of a host that a step adds to a group.
pub fn admit_newcomer<P: Product>(
    reader: &mut Reader<Clusters<P>>,
    cluster: &Cluster<P>,
    role: Role,
    layer: &Layer<P::Config>,
    step: &Node,
) {
    let of_one_host = P::Config::UNREAD.iter().filter(|group| OF_ONE_HOST.contains(&group.name));
    let own_paths: Vec<&str> = of_one_host.flat_map(|group| group.path_names()).collect();
    let mut shared = layer.unread.clone();
    shared.retain(|path| !own_paths.contains(&path));
    admit(reader, cluster, role, layer, &shared, &cluster.unread_settings(role, ""), step);
}

fn admit<P: Product>(
    reader: &mut Reader<Clusters<P>>,
    cluster: &Cluster<P>,
    role: Role,
    layer: &Layer<P::Config>,
    after: &Settings,
    before: &Settings,
    step: &Node,
) {
    let mut after = after.clone();
    // That one is held against the host's role.
    after.retain(|path| path != "server");
    let is_new = |name: &String| name.parse::<Ip>().is_err() && !cluster.joins_through(name);
    let new_names: Vec<String> = layer.node().retry_join.into_iter().filter(is_new).collect();
    for name in new_names.iter().filter(|name| !reader.is_known_name(name)).collect::<Vec<_>>() {
        let note =
            format!("the new join name {} is taken to resolve to the servers, unless `set_dns` pins it", mention(name));
        reader.note(note);
    }
    let changes = after.refuse_changes_from(before, P::Config::UNREAD, step);
    let caveats = cluster.caveats_of(layer, Some(role));
    changes.into_iter().chain(caveats).for_each(|caveat| reader.caveat(caveat));
}

/// Checks an `upgrade` of these nodes, after each series of earlier ones that the steps may have made.
pub fn admit_upgrade<P: Product>(reader: &mut Reader<Clusters<P>>, nodes: Nodes, to: &Node) -> Result<Version> {
    let system = reader.system();
    let version = P::RELEASES.read(to)?;
    let upgraded = reader.reach(nodes).possible;
    for (index, cluster) in system.clusters.iter().enumerate() {
        let is_own = |handle: &&String| system.place_of(handle).is_some_and(|(own, _)| own.0 == index);
        let roles: Vec<Role> = upgraded.iter().filter(is_own).filter_map(|handle| cluster.role_of(handle)).collect();
        if roles.is_empty() {
            continue;
        }
        P::admit_upgrade(cluster, to)?;
        let edition = cluster.edition_after(to);
        if edition == Edition::Enterprise && roles.contains(&Role::Server) {
            refuse_migration(reader, cluster, to);
        }
        for upgrades in reader.memories().clone() {
            let running = running_versions(reader, upgrades.as_ref());
            // The hosts that stay behind must still work with these, so they may not fall too far back either.
            let obstacle = reader.present_handles().filter(is_own).find_map(|handle| {
                let present = running.get(handle.as_str()).copied().unwrap_or(cluster.version);
                let is_concerned = upgraded.contains(handle) || present < version;
                P::upgrade_obstacle(present, version, edition).filter(|_| is_concerned)
            });
            obstacle.into_iter().for_each(|why| reader.caveat(Caveat::refusal(UPGRADE_PATH, to.error(why))));
        }
    }
    // On Kubernetes the memory holds the manifests, so each hop is measured from the first version.
    if system.clusters[0].first_tag.is_none() {
        remember_upgrade(reader, upgraded.iter(), to);
    }
    Ok(version)
}

pub(super) fn refuse_migration<P: Product>(reader: &mut Reader<Clusters<P>>, cluster: &Cluster<P>, to: &Node) {
    let settings = cluster.unread_settings(Role::Server, "");
    let is_disabled =
        settings.get("autopilot.disable_upgrade_migration").is_some_and(|flag| flag.flag().unwrap_or(false));
    if !is_disabled {
        let message = "Enterprise moves the votes to upgraded servers, which is not modelled, \
                       unless `autopilot.disable_upgrade_migration` is set";
        reader.caveat(Caveat::refusal(UPGRADE_MIGRATION.name, to.error(message)));
    }
}

/// The reader's memory is a list of the upgrades so far. Each is a list of its step, its version and its handles.
fn remember_upgrade<'a, P: Product>(
    reader: &mut Reader<Clusters<P>>,
    handles: impl Iterator<Item = &'a String>,
    to: &Node,
) {
    let node = |value| Node::new(value, to.span.clone());
    let head = [node(Value::Scalar(reader.step_number())), to.clone()];
    let upgrade =
        node(Value::List(head.into_iter().chain(handles.map(|it| node(Value::Scalar(it.clone())))).collect()));
    for memory in reader.memories() {
        let earlier = memory.iter().flat_map(Node::one_or_many).cloned();
        *memory = Some(node(Value::List(earlier.chain([upgrade.clone()]).collect())));
    }
}

/// The release that each upgraded host has been started with.
fn running_versions<'a, P: Product>(
    reader: &Reader<Clusters<P>>,
    upgrades: Option<&'a Node>,
) -> BTreeMap<&'a str, Version> {
    let mut running = BTreeMap::new();
    for upgrade in upgrades.into_iter().flat_map(Node::one_or_many) {
        let [step, version, handles @ ..] = upgrade.one_or_many() else { continue };
        let started = handles.iter().map(Node::key).filter(|handle| !reader.is_unread(step.key(), handle));
        running.extend(started.filter_map(|handle| Some((handle, Version::parse(version.key())?))));
    }
    running
}
