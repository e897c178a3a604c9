//! SQL from a scenario, a file, or a directory of migrations.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use churnsim_scenario::{Caveat, Error, Node, Result, Source, Span, mention};

use super::{Remarks, Spec, settings};
use crate::config::GENERATED_CLUSTERS;
use crate::sql::{
    self, Command, DatabaseEngine, Engine, Existing, Name, Statement, SyntaxError, Unmodelled, macros_in, migrations,
};

/// The macros that need no definition.
const BUILT_IN_MACROS: [&str; 4] = ["database", "table", "uuid", "server_uuid"];

/// A statement, and where it stands.
pub type Placed = (Statement, Span);

fn invalid(error: SyntaxError, place: &Span, prefix: &str) -> Error {
    let invalid = place.error(format!("{prefix}: {}", error.message));
    let Some((word, known)) = error.unknown else { return invalid };
    invalid.suggesting(&word, known.iter().map(String::as_str))
}

/// The statements in a scalar. `database` is that of the connection.
pub fn read_statements(node: &Node, database: &str) -> Result<Vec<Statement>> {
    let statements = sql::parse(&migrations::up_halves(node.text()?), database).map_err(|error| {
        let prefix = format!("invalid SQL at character {}", error.offset + 1);
        invalid(error, &node.span, &prefix)
    })?;
    if statements.is_empty() {
        return Err(node.expected("an SQL statement"));
    }
    if node.key().contains('\'') && statements.iter().any(|statement| statement.reaches_outside) {
        node.withhold();
    }
    Ok(statements)
}

/// The statements of a file, or of a directory's files in order. Only the up halves of migrations count.
pub fn read_files(node: &Node, database: &str) -> Result<Vec<Placed>> {
    let path = node.path()?;
    let sources = if path.is_dir() { read_directory(&path) } else { Source::read(&path).map(|source| vec![source]) };
    let mut statements = Vec::new();
    for source in sources.map_err(|error| error.or_at(&node.span))? {
        let place = |offset: usize| source.span(offset..offset);
        let parsed = sql::parse(&migrations::up_halves(source.text()), database).map_err(|error| {
            let place = place(error.offset);
            invalid(error, &place, "invalid SQL")
        })?;
        statements.extend(parsed.into_iter().map(|statement| {
            let place = place(statement.offset);
            (statement, place)
        }));
    }
    if statements.is_empty() {
        return Err(node.error(format!("{node} holds no SQL statement")).help("for no tables, leave `schema` out"));
    }
    Ok(statements)
}

fn read_directory(path: &Path) -> Result<Vec<Arc<Source>>> {
    let files = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let files: Vec<PathBuf> = files.map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
    let mut sources: Vec<_> =
        migrations::in_order(files).iter().map(|file| Source::read(file)).collect::<Result<_>>()?;
    if sources.iter().any(|source| migrations::is_dbmate(source.text())) {
        sources.sort_by(|one, other| one.path().cmp(other.path()));
    }
    Ok(sources)
}

/// The refusal of a statement that does something which the model lacks.
pub fn refuse_statement(effect: Unmodelled, place: &Span) -> Caveat {
    let (name, what) = match effect {
        Unmodelled::Access => (settings::USERS, "changes what users may do"),
        Unmodelled::Definition => {
            (settings::COLUMNS, "changes a table's definition, other than its columns and indexes")
        }
        Unmodelled::Rows => (settings::MUTATIONS, "changes some of a table's rows"),
        Unmodelled::Session => (settings::SESSION_SETTINGS, "changes how later statements work"),
        Unmodelled::BackgroundWork => (settings::BACKGROUND_WORK, "changes the server's merges or replication"),
    };
    Caveat::refusal(name, place.error(format!("this statement {what}, which is not modelled")))
}

/// A path, a text of statements, or a list of those. What it does that the model lacks is in place before time 0.
pub fn read_schema(node: &Node, spec: &Spec, database: &str, remarks: &mut Remarks) -> Result<Vec<Statement>> {
    let mut placed = Vec::new();
    for item in node.one_or_many() {
        let text = item.text()?.trim();
        let is_path =
            !text.contains(char::is_whitespace) || text.to_ascii_lowercase().ends_with(".sql") || text.ends_with('/');
        if !is_path {
            placed.extend(read_statements(item, database)?.into_iter().map(|statement| (statement, item.span.clone())));
        } else if !migrations::is_down(Path::new(text)) {
            placed.extend(read_files(item, database)?);
        }
    }
    let databases = replicated_databases(placed.iter().map(|(statement, _)| statement));
    for (statement, place) in &mut placed {
        adapt(statement, spec, database, &databases);
        check_macros(statement, spec)
            .and_then(|()| check_clusters(statement, spec, &databases))
            .map_err(|error| error.or_at(place))?;
        if matches!(&statement.command, Command::Create { object, .. } if object.engine == Engine::External) {
            remarks.note("tables whose data lives elsewhere, such as Kafka or Merge, are taken to work".to_owned());
        }
    }
    let mut schema: Vec<Statement> = placed.into_iter().map(|(statement, _)| statement).collect();
    forget_external_databases(&mut schema);
    Ok(schema)
}

/// Each defines a cluster of its name.
fn replicated_databases<'a>(statements: impl Iterator<Item = &'a Statement>) -> Vec<Name> {
    let names = statements.filter_map(|statement| match &statement.command {
        Command::CreateDatabase { name, engine: DatabaseEngine::Replicated { .. }, .. } => Some(Arc::clone(name)),
        _ => None,
    });
    names.collect()
}

fn clusters<'a>(spec: &'a Spec, databases: &'a [Name]) -> impl Iterator<Item = &'a str> {
    let declared = spec.clusters.iter().map(|cluster| &cluster.name).chain(databases).map(|name| &**name);
    declared.chain(GENERATED_CLUSTERS)
}

fn is_unknown_cluster(name: &str, spec: &Spec, databases: &[Name]) -> bool {
    !name.contains('{') && clusters(spec, databases).all(|known| known != name)
}

/// A dump also creates databases that are there already, and may name clusters that the manifest's XML defines.
fn adapt(statement: &mut Statement, spec: &Spec, database: &str, databases: &[Name]) {
    let is_foreign =
        |name: &str| is_unknown_cluster(name, spec, databases) && spec.settings().any(|it| it.defines_clusters);
    match &mut statement.command {
        Command::CreateDatabase { name, existing, .. }
            if ["default", spec.default_database(), database].contains(&&**name) =>
        {
            *existing = Existing::Keep;
        }
        Command::Create { object, .. } if matches!(&object.engine, Engine::Distributed { cluster, .. } if is_foreign(cluster)) =>
        {
            Arc::make_mut(object).engine = Engine::External;
        }
        _ => {}
    }
}

/// The tables of a database such as PostgreSQL are in no dump, and are taken to work.
fn forget_external_databases(schema: &mut [Statement]) {
    let external = schema.iter().filter_map(|statement| match &statement.command {
        Command::CreateDatabase { name, engine: DatabaseEngine::External, .. } => Some(Arc::clone(name)),
        _ => None,
    });
    let external: Vec<_> = external.collect();
    for statement in schema {
        if let Command::Create { object, .. } = &mut statement.command {
            let object = Arc::make_mut(object);
            object.reads.retain(|source| !external.contains(&source.name.database));
            object.loads_after.retain(|name| !external.contains(&name.database));
        }
    }
}

fn read_cluster(statement: &Statement) -> Option<&Name> {
    let Command::Create { object, .. } = &statement.command else { return None };
    if let Engine::Distributed { cluster, .. } = &object.engine { Some(cluster) } else { None }
}

fn check_clusters(statement: &Statement, spec: &Spec, databases: &[Name]) -> Result<()> {
    let mut named = statement.on_cluster.iter().chain(read_cluster(statement));
    let Some(unknown) = named.find(|name| is_unknown_cluster(name, spec, databases)) else { return Ok(()) };
    Err(Error::new(format!("the manifest has no cluster {}", mention(unknown)))
        .suggesting(unknown, clusters(spec, databases)))
}

/// Refuses a macro that no host of the spec has.
pub fn check_macros(statement: &Statement, spec: &Spec) -> Result<()> {
    let in_keeper = match &statement.command {
        Command::CreateDatabase { engine: DatabaseEngine::Replicated { path, replica }, .. } => vec![path, replica],
        Command::Create { object, .. } => match &object.engine {
            Engine::Replicated { path, replica } => vec![path, replica],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    let texts = statement.on_cluster.iter().chain(read_cluster(statement)).chain(in_keeper);
    let known =
        || spec.settings().flat_map(|settings| settings.macros.keys()).map(|name| &**name).chain(BUILT_IN_MACROS);
    let unknown = texts.flat_map(|text| macros_in(text)).find(|name| known().all(|known| known != *name));
    let Some(unknown) = unknown.filter(|_| !spec.settings().any(|it| it.has_hidden_files)) else { return Ok(()) };
    let error = Error::new(format!("the manifest defines no macro {}", mention(unknown)));
    Err(error.help("define it under `settings`, as `macros/NAME`").suggesting(unknown, known()))
}
