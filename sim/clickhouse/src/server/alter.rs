//! `ALTER TABLE` of columns and indexes. That of a replicated table reaches the other replicas through Keeper.

use std::sync::Arc;

use super::instance::{Instance, View};
use crate::exception::{Code, Outcome};
use crate::sql::{Action, Alteration, Columns, Engine, Object, ObjectName};

impl Instance<'_> {
    /// One action that fails cancels them all.
    pub(super) fn alter(&mut self, name: &ObjectName, alterations: &[Alteration]) -> Outcome {
        let view = self.view();
        let mut table = view.writable(name)?.clone();
        let mut columns = view.shared(&table).map_or(&table.object.columns, |shared| &shared.columns).clone();
        if !columns.are_known() {
            return Ok(());
        }
        for alteration in alterations {
            if matches!(alteration.action, Action::Drop | Action::Rename(_)) {
                view.can_do_without(&table.object, &alteration.name)?;
            }
            apply(&mut columns, alteration)?;
        }
        if let Some(replica) = &table.replica {
            self.change_shared(replica, |shared| shared.columns = columns.clone());
        }
        Arc::make_mut(&mut table.object).columns = columns;
        self.volume().add(table);
        Ok(())
    }
}

impl View<'_> {
    /// A key's column must stay, and so must one that a materialized view reads from each insert.
    fn can_do_without(self, object: &Object, column: &str) -> Outcome {
        let forbidden =
            |what| Err(Code::AlterOfColumnIsForbidden.with(format!("The column {column} is used by {what}")));
        if object.keys.iter().any(|key| **key == *column) {
            return forbidden(format!("a key of {}", object.name));
        }
        let reads_it = |view: &&Arc<Object>| {
            let sources = view.reads.iter().filter(|source| source.name == object.name);
            let mut columns = sources.flat_map(|source| source.columns.iter().flatten());
            matches!(view.engine, Engine::MaterializedView { refresh: None, .. })
                && columns.any(|read| **read == *column)
        };
        let view = self.volume.tables().map(|table| &table.object).find(reads_it);
        view.map_or(Ok(()), |view| forbidden(format!("the materialized view {}", view.name)))
    }
}

fn apply(columns: &mut Columns, Alteration { name, action, is_optional }: &Alteration) -> Outcome {
    let duplicate = |name| Code::DuplicateColumn.with(format!("Column {name} already exists"));
    let place = columns.names.iter().position(|own| own == name);
    let error = match (action, place) {
        (Action::AddIndex, _) if columns.indexes.insert(Arc::clone(name)) => return Ok(()),
        (Action::DropIndex, _) if columns.indexes.remove(name) => return Ok(()),
        (Action::AddIndex, _) => Code::BadArguments.with(format!("Index {name} already exists")),
        (Action::DropIndex, _) => Code::BadArguments.with(format!("Cannot find index {name}")),
        (Action::Add(kind), None) => {
            columns.names.push(Arc::clone(name));
            columns.types.push(*kind);
            return Ok(());
        }
        (Action::Add(_), Some(_)) => duplicate(name),
        (_, None) => Code::NotFoundColumn.with(format!("Cannot find column {name}")),
        (Action::Drop, Some(_)) if columns.names.len() == 1 => {
            return Err(Code::BadArguments.with("Cannot drop all columns"));
        }
        (Action::Drop, Some(place)) => {
            columns.names.remove(place);
            columns.types.remove(place);
            return Ok(());
        }
        (Action::Rename(to), Some(_)) if columns.names.contains(to) => return Err(duplicate(to)),
        (Action::Rename(to), Some(place)) => {
            columns.names[place] = Arc::clone(to);
            return Ok(());
        }
        (Action::Modify(kind), Some(place)) => {
            columns.types[place] = kind.unwrap_or(columns.types[place]);
            return Ok(());
        }
    };
    if *is_optional { Ok(()) } else { Err(error) }
}
