//! How ClickHouse's own verbs are written.

use churnsim_scenario::{Args, Drawn, Field, Kind, Node, Nodes, Reader, Result, Shape, Value, Word, limits};

use super::ClickHouse;
use crate::input::settings::HostSettings;
use crate::input::{Spec, load_manifest, read_statements, refuse_statement, withhold_free_text};
use crate::sql::{Command, Engine, Statement, Unmodelled};

pub enum Verb {
    Apply(Edit),
    DeletePod(Nodes),
    DeleteVolume(Nodes),
    DeleteInstallation,
    Sql(Nodes, Vec<Statement>),
    LeftoverVolume { nodes: Nodes, like: Nodes, has_queued_insert: bool },
    StaleConfig(Nodes, Drawn),
    Slow(Nodes, Slowness, Drawn),
}

#[derive(Clone, Copy)]
pub enum Slowness {
    Load,
    Termination,
}

/// A change of the manifest.
pub enum Edit {
    Replace(Node),
    Merge(Node),
    /// The verb's fields.
    Scale(Node),
}

pub const QUERY: Field = Field::required("query", Kind::Text, "The SQL");

pub const WORDS: &[Word<ClickHouse, Verb>] = &[
    Word {
        name: "apply",
        doc: "`kubectl apply` of a file, or of a map merged into the manifest. It returns at once",
        shape: Shape::Value(Kind::MapOrPath),
        read: |reader, args| {
            withhold_free_text(args);
            read_edit(
                reader,
                args,
                if args.is_map() { Edit::Merge(args.clone()) } else { Edit::Replace(load_manifest(args)?) },
            )
        },
    },
    Word {
        name: "scale",
        doc: "`apply`, for a cluster's layout",
        shape: Shape::Fields(&[
            Field::optional("cluster", Kind::Text, "The cluster, if there are several"),
            Field::optional("replicas", Kind::Count, "The new `replicasCount`"),
            Field::optional("shards", Kind::Count, "The new `shardsCount`"),
        ]),
        read: |reader, args| read_edit(reader, args, Edit::Scale(args.clone())),
    },
    Word {
        name: "delete_pod",
        doc: "`kubectl delete pod`, until the old pod is gone",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Verb::DeletePod),
    },
    Word {
        name: "delete_volume",
        doc: "Delete the claim, and the pod that holds it. The next pod gets an empty one",
        shape: Shape::NODE,
        read: |reader, args| reader.node(args).map(Verb::DeleteVolume),
    },
    Word {
        name: "delete_installation",
        doc: "`kubectl delete`, until the installation is gone. `apply: {}` brings it back",
        shape: Shape::Value(Kind::Choice(&["all"])),
        read: |_, args| args.choice(&[("all", ())]).map(|()| Verb::DeleteInstallation),
    },
    Word {
        name: "sql",
        doc: "Run DDL, `INSERT`, `SELECT` and `SYSTEM` statements. It is refused on an error",
        shape: Shape::Fields(&[Field::NODE, QUERY]),
        read: read_sql,
    },
    Word {
        name: "leftover_volume",
        doc: "Give a host that does not exist yet a retained volume, as after an earlier scale-down",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("like", Kind::Nodes, "The host whose tables it has"),
            Field::optional(
                "queued_insert",
                Kind::Flag,
                "Its Distributed tables each hold an unsent insert (default false)",
            ),
        ]),
        read: |reader, args| {
            let has_queued_insert = args.read("queued_insert", Node::flag)?.unwrap_or(false);
            Ok(Verb::LeftoverVolume {
                nodes: reader.node(args)?,
                like: reader.nodes(args.need("like")?)?,
                has_queued_insert,
            })
        },
    },
    Word {
        name: "stale_config",
        doc: "The cache on the host's Kubernetes node serves the common ConfigMap's first version",
        shape: Shape::Fields(&[Field::NODE, Field::required("lasts", Kind::Duration, "For how long from now")]),
        read: |reader, args| Ok(Verb::StaleConfig(reader.node(args)?, reader.duration(args.need("lasts")?)?)),
    },
    Word {
        name: "slow",
        doc: "From now on, the host takes longer to load its tables or to terminate",
        shape: Shape::Fields(&[
            Field::NODE,
            Field::required("what", Kind::Choice(&["load", "termination"]), "What is slow"),
            Field::required("by", Kind::Duration, "How much longer it takes"),
        ]),
        read: |reader, args| {
            let what =
                args.need("what")?.choice(&[("load", Slowness::Load), ("termination", Slowness::Termination)])?;
            Ok(Verb::Slow(reader.node(args)?, what, reader.duration(args.need("by")?)?))
        },
    },
];

fn read_sql(reader: &mut Reader<ClickHouse>, args: &Args) -> Result<Verb> {
    let query = args.need("query")?;
    let statements = read_statements(query)?;
    let system = reader.system();
    for statement in &statements {
        let is_everywhere = || statement.on_cluster.is_some() || system.is_replicated(&statement.command);
        let effect = statement.unmodelled.filter(|effect| *effect != Unmodelled::Addition || !is_everywhere());
        effect.into_iter().for_each(|effect| reader.caveat(refuse_statement(effect, &query.span)));
    }
    Ok(Verb::Sql(reader.node(args)?, statements))
}

impl ClickHouse {
    /// Whether the command alters a table that the schema makes a replicated one.
    fn is_replicated(&self, command: &Command) -> bool {
        let Command::Alter(table) = command else { return false };
        self.schema.iter().any(|statement| {
            matches!(&statement.command, Command::Create { object, .. }
                if object.name == *table && matches!(object.engine, Engine::Replicated { .. }))
        })
    }
}

/// Tries the edit on each manifest that the steps so far may leave, to find the hosts that it adds. It is refused only
/// if it fits none.
fn read_edit(reader: &mut Reader<ClickHouse>, args: &Args, edit: Edit) -> Result<Verb> {
    let system = reader.system();
    let mut notes = Vec::new();
    let earlier = std::mem::take(reader.memories());
    let tries: Vec<_> = earlier.iter().map(|before| edit.applied(before.as_ref(), &system, &mut notes)).collect();
    if let (false, Some(Err(error))) = (tries.iter().any(Result::is_ok), tries.first()) {
        *reader.memories() = earlier;
        return Err(error.clone());
    }
    let dated: Vec<String> = system.setting_since.iter().map(|(path, _)| path.replacen('/', ".", 1)).collect();
    for (before, tried) in earlier.iter().zip(tries) {
        let Ok((manifest, spec)) = tried else { continue };
        let settings = HostSettings::of(&manifest)?;
        let changes =
            settings.refuse_changes_from(&HostSettings::of(before.as_ref().unwrap_or(&system.manifest))?, &dated, args);
        changes.into_iter().chain(settings.caveats()).for_each(|caveat| reader.caveat(caveat));

        reader.memories().push(Some(manifest));
        spec.hosts().try_for_each(|host| reader.declare(host.handle.clone(), args))?;
        spec.node_names().for_each(|(name, handle)| reader.declare_alias(name, handle));
    }
    notes.into_iter().for_each(|note| reader.note(note));
    Ok(Verb::Apply(edit))
}

impl Edit {
    /// The manifest after the edit. `None` is the scenario's own.
    pub fn applied(&self, before: Option<&Node>, system: &ClickHouse, notes: &mut Vec<String>) -> Result<(Node, Spec)> {
        let mut manifest = before.unwrap_or(&system.manifest).clone();
        match self {
            Self::Replace(whole) => manifest = whole.clone(),
            Self::Merge(overlay) => manifest.merge(overlay),
            Self::Scale(args) => scale(&mut manifest, args)?,
        }
        let spec = Spec::read(&manifest, &system.policy.config, notes)?;
        if spec.name != system.spec.name {
            let name = manifest.at("metadata.name").unwrap_or(&manifest);
            return Err(name.error("this is another installation than the scenario began with; a scenario runs one"));
        }
        Ok((manifest, spec))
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
