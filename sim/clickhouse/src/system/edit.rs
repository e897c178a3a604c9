//! A step's change of the manifest. What it leads to is worked out when the step is read.

use std::sync::Arc;

use churnsim_engine::Digest;
use churnsim_scenario::{Args, Caveat, Node, Reader, Result, Value, limits};

use super::ClickHouse;
use super::platform::Kubernetes;
use crate::input::settings::{HostSettings, ZOOKEEPER};
use crate::input::{KEEPER_KIND, OperatorConfig, Remarks, Spec, load_manifest, withhold_free_text};

/// A manifest, and what the operator makes of it.
pub struct Applied {
    pub manifest: Node,
    pub spec: Arc<Spec>,
}

enum Change {
    Replace(Node),
    Merge(Node),
    /// The verb's fields.
    Scale(Node),
}

pub struct Edit {
    change: Change,
    /// What it makes of each spec that the reader has foreseen, by that spec's digest.
    foreseen: Vec<(Digest, Arc<Applied>)>,
}

impl Applied {
    pub fn read(manifest: Node, config: &OperatorConfig, remarks: &mut Remarks) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { spec: Arc::new(Spec::read(&manifest, config, remarks)?), manifest }))
    }
}

/// Each manifest that the steps so far may leave.
fn manifests_so_far(reader: &mut Reader<ClickHouse>) -> Vec<Arc<Applied>> {
    let system = reader.system();
    let read = |memory: &Option<Node>| match memory {
        Some(manifest) => Applied::read(manifest.clone(), &system.policy.config, &mut Remarks::default()).ok(),
        None => Some(Arc::clone(&system.first)),
    };
    reader.memories().iter().filter_map(read).collect()
}

pub fn specs_so_far(reader: &mut Reader<ClickHouse>) -> Vec<Arc<Spec>> {
    manifests_so_far(reader).iter().map(|applied| Arc::clone(&applied.spec)).collect()
}

fn refuse_ensemble(reader: &mut Reader<ClickHouse>, args: &Args) {
    let error = args.error("this step changes Keeper's own ensemble, which is not modelled");
    reader.caveat(Caveat::refusal(ZOOKEEPER, error));
}

impl Edit {
    pub fn read_apply(reader: &mut Reader<ClickHouse>, args: &Args) -> Result<Self> {
        withhold_free_text(args);
        let system = reader.system();
        if args.get("kind").is_some_and(|kind| kind.key() == KEEPER_KIND) {
            refuse_ensemble(reader, args);
            return Self::read(reader, args, Change::Merge(Node::new(Value::Map(Vec::new()), args.span.clone())));
        }
        if args.is_map() {
            return Self::read(reader, args, Change::Merge(args.clone()));
        }
        let loaded = load_manifest(args, system.installation.as_ref())?;
        if loaded.ensemble.is_some() && loaded.ensemble != system.ensemble {
            refuse_ensemble(reader, args);
        }
        Self::read(reader, args, Change::Replace(loaded.manifest))
    }

    pub fn read_scale(reader: &mut Reader<ClickHouse>, args: &Args) -> Result<Self> {
        Self::read(reader, args, Change::Scale(args.clone()))
    }

    /// Tries the change on each manifest that the steps so far may leave, to find the hosts that it adds. It is refused
    /// only if it fits none.
    fn read(reader: &mut Reader<ClickHouse>, args: &Args, change: Change) -> Result<Self> {
        let system = reader.system();
        let mut remarks = Remarks::default();
        let earlier = manifests_so_far(reader);
        let tries: Vec<_> = earlier.iter().map(|before| change.applied_to(before, &system, &mut remarks)).collect();
        if let (false, Some(Err(error))) = (tries.iter().any(Result::is_ok), tries.first()) {
            return Err(error.clone());
        }
        reader.memories().clear();
        let dated: Vec<String> = system.setting_since.iter().map(|(path, _)| path.replacen('/', ".", 1)).collect();
        let mut foreseen = Vec::new();
        for (before, after) in earlier.iter().zip(tries) {
            let Ok(after) = after else { continue };
            let settings = HostSettings::of(&after.manifest)?;
            remarks.caveats.extend(settings.refuse_changes_from(&HostSettings::of(&before.manifest)?, &dated, args));
            remarks.caveats.extend(settings.caveats());
            reader.memories().push(Some(after.manifest.clone()));
            after.spec.hosts().try_for_each(|host| reader.declare(host.handle.to_string(), args))?;
            after.spec.node_names().for_each(|(name, handle)| reader.declare_alias(name, handle));
            reader.platform::<Kubernetes>().declare_nodes(reader, &after.spec);
            foreseen.push((before.spec.digest, after));
        }
        remarks.notes.into_iter().for_each(|note| reader.note(note));
        remarks.caveats.into_iter().for_each(|caveat| reader.caveat(caveat));
        Ok(Self { change, foreseen })
    }

    pub fn applied_to(&self, before: &Applied, system: &ClickHouse) -> Result<Arc<Applied>> {
        match self.foreseen.iter().find(|(digest, _)| *digest == before.spec.digest) {
            Some((_, after)) => Ok(Arc::clone(after)),
            None => self.change.applied_to(before, system, &mut Remarks::default()),
        }
    }
}

impl Change {
    fn applied_to(&self, before: &Applied, system: &ClickHouse, remarks: &mut Remarks) -> Result<Arc<Applied>> {
        let mut manifest = before.manifest.clone();
        match self {
            Self::Replace(whole) => manifest = whole.clone(),
            Self::Merge(overlay) => manifest.merge(overlay),
            Self::Scale(args) => scale(&mut manifest, args)?,
        }
        let after = Applied::read(manifest, &system.policy.config, remarks)?;
        if after.spec.name != before.spec.name {
            let name = after.manifest.at("metadata.name").unwrap_or(&after.manifest);
            return Err(name.error("this is another installation than the scenario began with; a scenario runs one"));
        }
        Ok(after)
    }
}

fn scale(manifest: &mut Node, args: &Args) -> Result<()> {
    let node = |value| Node::new(value, args.span.clone());
    let map = |key: &str, value| node(Value::Map(vec![(node(Value::Scalar(key.into())), value)]));
    let mut clusters = manifest.at("spec.configuration.clusters").map_or(Ok(&[][..]), Node::list)?.to_vec();
    if clusters.is_empty() {
        clusters.push(node(Value::Map(Vec::new())));
    }
    let names: Vec<String> =
        clusters.iter().map(|cluster| cluster.get("name").map_or("cluster", Node::key).to_owned()).collect();
    let cluster = match args.get("cluster") {
        Some(name) => names
            .iter()
            .position(|known| known == name.key())
            .ok_or_else(|| name.unknown("cluster", names.iter().map(String::as_str)))?,
        None if names.len() == 1 => 0,
        None => return Err(args.error("`scale` needs `cluster`, as there are several")),
    };
    if args.get("replicas").or(args.get("shards")).is_none() {
        return Err(args.error("`scale` needs `replicas` or `shards`"));
    }
    for (key, across) in [("replicas", "shards"), ("shards", "replicas")] {
        let (Some(count), field) = (args.get(key), format!("{key}Count")) else { continue };
        let wanted = count.count_in(1..=limits::HOSTS as u32)? as usize;
        let listed = |path: &str| clusters[cluster].at(&format!("layout.{path}")).map_or(&[][..], Node::one_or_many);
        if listed(key).len() > wanted || listed(across).iter().any(|item| item.get(key).or(item.get(&field)).is_some())
        {
            return Err(count
                .error(format!("the manifest spells out this cluster's {key}, so a count does not set them"))
                .help("use `apply` with the new layout"));
        }
        clusters[cluster].merge(&map("layout", map(&field, count.clone())));
    }
    manifest.merge(&map("spec", map("configuration", map("clusters", node(Value::List(clusters))))));
    Ok(())
}
