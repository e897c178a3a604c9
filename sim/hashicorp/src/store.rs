//! The replicated state that every product has: users' writes and autopilot's settings, beside its own tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::autopilot;
use crate::raft::StateMachine;

/// Marks one write, so that an observer can look for it later. No rule reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteId(pub u32);

#[derive(Clone)]
pub struct Write {
    pub key: Arc<str>,
    pub value: Arc<str>,
    pub id: WriteId,
}

pub enum Command<T> {
    Put(Write),
    Autopilot(autopilot::Config),
    Own(T),
}

#[derive(Clone)]
pub struct Store<T> {
    values: BTreeMap<Arc<str>, Arc<str>>,
    writes: Vec<WriteId>,
    pub autopilot: Option<autopilot::Config>,
    pub tables: T,
}

impl<T> Store<T> {
    pub fn new(tables: T) -> Self {
        Self { values: BTreeMap::new(), writes: Vec::new(), autopilot: None, tables }
    }

    pub fn get(&self, key: &str) -> Option<Arc<str>> {
        self.values.get(key).cloned()
    }
}

/// Shows an observer which writes a state or a command holds.
pub trait Writes: StateMachine {
    fn writes(&self) -> impl Iterator<Item = WriteId>;

    fn write_of(command: &Self::Command) -> Option<WriteId>;
}

impl<T: StateMachine> Writes for Store<T> {
    fn writes(&self) -> impl Iterator<Item = WriteId> {
        self.writes.iter().copied()
    }

    fn write_of(command: &Self::Command) -> Option<WriteId> {
        if let Command::Put(write) = command { Some(write.id) } else { None }
    }
}

impl<T: StateMachine> StateMachine for Store<T> {
    type Command = Command<T::Command>;
    type Response = Option<T::Response>;

    fn apply(&mut self, command: &Self::Command) -> Self::Response {
        match command {
            Command::Put(write) => {
                self.values.insert(Arc::clone(&write.key), Arc::clone(&write.value));
                self.writes.push(write.id);
            }
            Command::Autopilot(config) => self.autopilot = Some(*config),
            Command::Own(command) => return Some(self.tables.apply(command)),
        }
        None
    }

    fn restore(&mut self, snapshot: Option<&Self>) {
        self.values = snapshot.map(|snapshot| snapshot.values.clone()).unwrap_or_default();
        self.writes = snapshot.map(|snapshot| snapshot.writes.clone()).unwrap_or_default();
        self.autopilot = snapshot.and_then(|snapshot| snapshot.autopilot);
        self.tables.restore(snapshot.map(|snapshot| &snapshot.tables));
    }
}

/// No tables.
impl StateMachine for () {
    type Command = std::convert::Infallible;
    type Response = std::convert::Infallible;

    fn apply(&mut self, command: &Self::Command) -> Self::Response {
        *command
    }

    fn restore(&mut self, _: Option<&Self>) {}
}
