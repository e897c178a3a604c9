//! From the saved output of a product's commands to a scenario that begins in the state which they show.

mod cluster;
mod outputs;
mod sighting;

use std::fmt::Write;
use std::sync::Arc;

use churnsim_scenario::{Error, Errors, Source, Systems, quoted};

use self::cluster::{Cluster, Node};
use self::outputs::Outputs;
use self::sighting::{Health, Product, Seat};

pub fn scenario(systems: &Systems, sources: &[Arc<Source>], version: Option<&str>) -> Result<String, Errors> {
    let mut outputs = Outputs::default();
    sources.iter().try_for_each(|source| outputs.read(source))?;
    let mut cluster = Cluster::of(&outputs)?;
    if outputs.seal.as_deref().is_some_and(|seal| seal != "shamir")
        && cluster.nodes.iter().any(|it| it.health == Health::Sealed)
    {
        let help = "mend their access to the key service, which is not modelled, and restart them";
        return Err(Error::new("nodes that should unseal themselves are sealed").help(help).into());
    }
    let key = cluster.product.key();
    let shown = cluster.usual(|node| node.version.as_deref()).or(outputs.version.clone());
    let version = match (shown, version) {
        (Some(shown), Some(given))
            if cluster.nodes.iter().all(|it| it.version.as_deref() != Some(given)) && shown != given =>
        {
            return Err(Error::new(format!("the files show release {shown}, and `--version` says {given}")).into());
        }
        (shown, given) => given.map(str::to_owned).or(shown).or_else(|| {
            let newest = usual_version(systems, key)?;
            cluster
                .assumes
                .push(format!("The release is {newest}. The files do not show it, and verdicts depend on it."));
            Some(newest)
        }),
    };
    let version = version.ok_or_else(|| Error::new(format!("this build has no model of {key}")))?;
    let text = write(&mut cluster, &outputs, &version);
    systems.parse(&Source::new("the imported scenario", &text), &[])?;
    Ok(text)
}

/// That of the system's starter.
fn usual_version(systems: &Systems, key: &str) -> Option<String> {
    let (_, block) = systems.blocks().find(|(own, _)| *own == key)?;
    Some(Source::new("", block.starter?).document().ok()?.get(key)?.get("version")?.key().to_owned())
}

/// The keys of the block that the state implies, as lines.
fn settings(cluster: &mut Cluster, outputs: &Outputs) -> Vec<String> {
    let product = cluster.product;
    let mut config = Vec::new();
    let founders = cluster.servers().filter(|it| it.health != Health::Alive || it.seat >= Some(Seat::Voter)).count();
    let expect = cluster.usual(|node| node.expect.as_deref()).and_then(|it| it.parse().ok());
    config.extend(expect.filter(|&count: &usize| count <= founders).map(|count| match product {
        Product::Nomad => format!("server: {{ bootstrap_expect: {count} }}"),
        _ => format!("bootstrap_expect: {count}"),
    }));
    config
        .extend(cluster.region.iter().filter(|it| *it != "global").map(|region| format!("region: {}", quoted(region))));
    if product != Product::Vault
        && cluster.has_leader()
        && cluster.servers().any(|it| matches!(it.health, Health::Failed | Health::Unknown))
    {
        config.push("autopilot: { cleanup_dead_servers: false }".to_owned());
        cluster.assumes.push("Autopilot's clean-up is off, since it has not removed a failed server.".to_owned());
    }
    let key = if product == Product::Consul { "server_config" } else { "config" };
    let mut lines = Vec::from_iter((!config.is_empty()).then(|| format!("{key}: {{ {} }}", config.join(", "))));
    match outputs.seal.as_deref().filter(|_| product == Product::Vault) {
        Some(seal) => lines.push(format!("seal: {}", if seal == "shamir" { "shamir" } else { "auto" })),
        None if product == Product::Vault => {
            lines.push("seal: auto".to_owned());
            cluster.assumes.push("The nodes unseal themselves. With Shamir keys, set seal to shamir.".to_owned());
        }
        None => {}
    }
    lines
}

fn entry(node: &Node, version: &str) -> String {
    let seat = node.is_server.then(|| node.seat.map_or("none", Seat::word).to_owned());
    let is_down = matches!(node.health, Health::Failed | Health::Left | Health::Unknown);
    let fields = [
        ("name", node.name.clone()),
        ("address", Some(node.address.clone())),
        ("id", node.id.clone()),
        ("status", Some(node.health.word().to_owned())),
        ("raft", seat),
        ("raft_address", node.raft_address.clone()),
        ("version", node.version.clone().filter(|own| own != version)),
        ("can_return", is_down.then(|| "false".to_owned())),
    ];
    let given = fields.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", quoted(&value?))));
    Vec::from_iter(given).join(", ")
}

fn write(cluster: &mut Cluster, outputs: &Outputs, version: &str) -> String {
    let settings = settings(cluster, outputs);
    let mut assumes = std::mem::take(&mut cluster.assumes);
    if cluster.nodes.iter().any(|node| !matches!(node.health, Health::Alive | Health::Sealed)) {
        assumes.push(
            "A node that is down is gone for good. If it still has its host and its disk, set its can_return to true."
                .to_owned(),
        );
    }
    assumes.extend([
        "Terms, log positions and the ages of tombstones are drawn from the seed. Every voter that runs has every acknowledged write.",
        "The network is whole, each node's join list finds the servers, and all other settings are the defaults. Add yours under config.",
    ].map(str::to_owned));
    let mut text = format!("name: A {} cluster as it was found\nassumes:\n", cluster.product.title());
    assumes.iter().for_each(|sentence| _ = writeln!(text, "  - {}", quoted(sentence)));
    _ = writeln!(text, "{}:\n  version: {}", cluster.product.key(), quoted(version));
    settings.iter().for_each(|line| _ = writeln!(text, "  {line}"));
    text += "  state:\n";
    for (letter, is_server) in [('s', true), ('c', false)] {
        for (number, node) in (1..).zip(cluster.nodes.iter().filter(|node| node.is_server == is_server)) {
            _ = writeln!(text, "    {letter}{number}: {{ {} }}", entry(node, version));
        }
    }
    text + "# Write your own steps here, or let `churnsim fix` find them.\nsteps: []\n"
}
