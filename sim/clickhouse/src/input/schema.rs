//! SQL from a file or from a scenario.

use std::sync::Arc;

use churnsim_scenario::{Caveat, Error, Node, Result, Source, Span, mention};

use super::{Spec, settings};
use crate::sql::{self, Command, DatabaseEngine, Engine, Existing, Statement, SyntaxError, Unmodelled};

/// The clusters that the operator defines beside the declared ones, and the macro for a host's own.
const GENERATED_CLUSTERS: [&str; 4] = ["{cluster}", "all-replicated", "all-sharded", "all-clusters"];

/// The statements in a scalar.
pub fn read_statements(node: &Node) -> Result<Vec<Statement>> {
    match sql::parse(node.text()?) {
        Ok(statements) if statements.is_empty() => Err(node.expected("an SQL statement")),
        Ok(statements) => {
            if node.key().contains('\'') && statements.iter().any(reaches_outside) {
                node.withhold();
            }
            Ok(statements)
        }
        Err(error) => Err(node.error(format!("invalid SQL at character {}: {}", error.offset + 1, error.message))),
    }
}

/// Whether its engine's arguments may be credentials.
fn reaches_outside(statement: &Statement) -> bool {
    match &statement.command {
        Command::Create { object, .. } => object.engine == Engine::External,
        command => matches!(command, Command::CreateDatabase(_, DatabaseEngine::External, _)),
    }
}

/// The refusal of a statement that does something which the model lacks.
pub fn refuse_statement(effect: Unmodelled, place: &Span) -> Caveat {
    let (name, what) = match effect {
        Unmodelled::Access => (settings::USERS, "changes what users may do"),
        Unmodelled::Definition => (settings::COLUMNS, "changes a table's definition"),
        Unmodelled::Addition => (settings::COLUMNS, "adds to a table on one host, without `ON CLUSTER`"),
        Unmodelled::Rows => (settings::MUTATIONS, "changes some of a table's rows"),
        Unmodelled::Session => (settings::SESSION_SETTINGS, "changes how later statements work"),
        Unmodelled::BackgroundWork => (settings::BACKGROUND_WORK, "changes the server's merges or replication"),
        Unmodelled::ReplicatedDatabase => {
            (settings::REPLICATED_DATABASES, "makes a database with a DDL log of its own")
        }
    };
    Caveat::refusal(name, place.error(format!("this statement {what}, which is not modelled")))
}

/// A path, a text of statements, or a list of those.
pub fn read_schema(
    node: &Node,
    spec: &Spec,
    notes: &mut Vec<String>,
    caveats: &mut Vec<Caveat>,
) -> Result<Vec<Statement>> {
    let mut schema = Vec::new();
    for item in node.one_or_many() {
        let is_path = !item.text()?.trim().contains(char::is_whitespace)
            || item.key().trim().to_ascii_lowercase().ends_with(".sql");
        let source =
            is_path.then(|| Source::read(&item.path()?).map_err(|error| error.or_at(&item.span))).transpose()?;
        let place = |offset: usize| source.as_ref().map_or(item.span.clone(), |source| source.span(offset..offset));
        let invalid = |error: SyntaxError| place(error.offset).error(format!("invalid SQL: {}", error.message));
        let statements = source
            .as_ref()
            .map_or_else(|| read_statements(item), |source| sql::parse(source.text()).map_err(invalid))?;
        if statements.is_empty() {
            return Err(item.error(format!("{item} holds no SQL statement")).help("for no tables, leave `schema` out"));
        }
        for mut statement in statements {
            adapt(&mut statement, spec);
            check(&statement, spec, notes).map_err(|error| error.or_at(&place(statement.offset)))?;
            // All else that a schema does is in place before time 0, and stays.
            let decisive = statement.unmodelled.filter(|effect| *effect == Unmodelled::ReplicatedDatabase);
            caveats.extend(decisive.map(|effect| refuse_statement(effect, &place(statement.offset))));
            schema.push(statement);
        }
    }
    forget_external_databases(&mut schema);
    Ok(schema)
}

/// A dump also creates the database that every server has, and may name clusters that the manifest's XML defines.
fn adapt(statement: &mut Statement, spec: &Spec) {
    let has_own_clusters = || spec.common.defines_clusters || spec.hosts().any(|host| host.config.defines_clusters);
    let is_foreign =
        |name: &str| spec.cluster(name).is_none() && !GENERATED_CLUSTERS.contains(&name) && has_own_clusters();
    match &mut statement.command {
        Command::CreateDatabase(name, _, existing) if &**name == "default" => *existing = Existing::Keep,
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
        Command::CreateDatabase(name, DatabaseEngine::External, _) => Some(Arc::clone(name)),
        _ => None,
    });
    let external: Vec<_> = external.collect();
    for statement in schema {
        if let Command::Create { object, .. } = &mut statement.command {
            let object = Arc::make_mut(object);
            object.reads.retain(|name| !external.contains(&name.database));
            object.loads_after.retain(|name| !external.contains(&name.database));
        }
    }
}

fn check(statement: &Statement, spec: &Spec, notes: &mut Vec<String>) -> Result<()> {
    let mut read_cluster = None;
    if let Command::Create { object, .. } = &statement.command {
        match &object.engine {
            Engine::Distributed { cluster, .. } => read_cluster = Some(cluster),
            Engine::External => {
                notes.push("tables whose data lives elsewhere, such as Kafka or Merge, are taken to work".into())
            }
            _ => {}
        }
    }
    let known = || spec.clusters.iter().map(|cluster| &*cluster.name).chain(GENERATED_CLUSTERS);
    match statement.on_cluster.iter().chain(read_cluster).find(|cluster| !known().any(|name| name == &***cluster)) {
        Some(unknown) => {
            Err(Error::new(format!("the manifest has no cluster {}", mention(unknown))).suggesting(unknown, known()))
        }
        None => Ok(()),
    }
}
