//! Copies the schema to a host. A failed read counts as an empty schema, and a failed statement is only logged.
//!
//! Follows `worker-migrator.go` and `pkg/model/chi/schemer`.

use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key};

use super::claims::Data;
use super::pass::{Pass, Place};
use super::release::Switch;
use crate::branch::Branch;
use crate::exception::{Code, Outcome};
use crate::facts;
use crate::input::ShardPolicy;
use crate::server::{Dump, Instance};
use crate::sql::{Command, DatabaseEngine, Engine, Existing, Name, Object};

const ROUNDS: u64 = 10;
const ROUND_SLEEP: Duration = Duration::secs(5);

fn create_database((name, engine): (&Name, &DatabaseEngine)) -> Command {
    Command::CreateDatabase { name: Arc::clone(name), engine: engine.clone(), uuid: None, existing: Existing::Keep }
}

fn create(object: &Arc<Object>) -> Command {
    Command::Create { object: Arc::clone(object), like: None, has_engine: true, existing: Existing::Keep }
}

/// Every database, and every object apart from those that a `Replicated` database makes by itself.
fn everything(dump: &Dump) -> Vec<Command> {
    let is_copied = |object: &&Arc<Object>| {
        !matches!(dump.databases.get(&object.name.database), Some(DatabaseEngine::Replicated { .. }))
    };
    dump.databases.iter().map(create_database).chain(dump.objects.values().filter(is_copied).map(create)).collect()
}

/// The Distributed tables, their local tables, and the databases of both.
fn distributed_and_local(dump: &Dump) -> Vec<Command> {
    let distributed = dump.objects.values().filter(|object| matches!(object.engine, Engine::Distributed { .. }));
    let objects =
        distributed.flat_map(|object| object.uses().filter_map(|name| dump.objects.get(name)).chain([object]));
    let objects: Vec<_> = objects.collect();
    let databases =
        dump.databases.iter().filter(|(name, _)| objects.iter().any(|object| object.name.database == **name));
    databases.map(create_database).chain(objects.iter().copied().map(create)).collect()
}

/// A replica that Keeper has already is attached, and whatever else exists already counts as made.
fn run(server: &mut Instance, command: &Command) -> Outcome {
    if let Command::Create { object, .. } = command
        && server.view().volume.get(&object.name).is_some()
    {
        return Ok(());
    }
    match (server.submit(command, None), command) {
        (Err(error), Command::Create { object, .. }) if error.code == Code::ReplicaAlreadyExists => {
            server.attach_empty(object)
        }
        (Err(error), _) if error.code == Code::ReplicaAlreadyExists => Ok(()),
        (outcome, _) => outcome.map(drop),
    }
}

impl Pass {
    pub async fn migrate(&self, place: Place<'_>, data: Data) {
        let id = place.host.id;
        if !self.poll(async || self.io.sql(id, "read version", |_| Ok(())).await.is_ok()).await {
            self.io.reach(Branch::SkipsMigration);
            return self.io.warn(id, || "Skipping table migration: the host does not answer".to_owned());
        }
        if data == Data::Lost && !self.is_cancelled() {
            self.drop_lost_replica(place).await;
        }
        self.io.event().await;
        if !self.is_cancelled() {
            self.copy_schema(place).await;
        }
        self.io.event().await;
        self.record.borrow_mut().with_tables.insert(id);
    }

    /// It runs on the shard's first host, even if that is the one to drop. A failed check counts as active.
    async fn drop_lost_replica(&self, place: Place<'_>) {
        let tuning = place.cluster.tuning;
        if self.policy.has(Switch::ReadsOnLostVolume) && !tuning.drops_on_lost_volume {
            return;
        }
        self.io.reach(Branch::FindsVolumeLost);
        let via = place.shard[0].id;
        let name = Arc::clone(&place.host.spec.service);
        let is_active = self.io.sql(via, "is the replica active", move |server| server.view().sees_active(&name));
        if !is_active.await.unwrap_or(true) || tuning.drops_active {
            let shard = place.shards.iter().position(|shard| shard[0].id == via).unwrap_or_default();
            self.drop_replica(via, shard, place.host.id, &place.host.spec.service).await;
        }
    }

    async fn copy_schema(&self, place: Place<'_>) {
        let id = place.host.id;
        let cluster = place.cluster;
        let is_clustered = place.cluster_size() > 1;
        let copies_all = is_clustered && cluster.shard_policy == ShardPolicy::All
            || place.shard.len() > 1 && cluster.copies_to_replicas;
        let copies_distributed = is_clustered && cluster.shard_policy != ShardPolicy::None;
        if !copies_all && !copies_distributed {
            return;
        }
        let dump = self.read_schema(place).await;
        self.io.reach(Branch::Migrates);
        let mut failures = 0;
        if copies_all {
            failures += self.run_batch(id, everything(&dump)).await;
        }
        if copies_distributed {
            failures += self.run_batch(id, distributed_and_local(&dump)).await;
        }
        self.io.fact(id, || {
            let text = format!(
                "counts as migrated: the operator read {} objects, and {failures} statements failed",
                dump.objects.len()
            );
            Fact::notable(text)
                .writes([Key::kept(id, facts::SCHEMA)])
                .reads([Key::shared(facts::PASS), Key::own(facts::CONFIG)])
        });
    }

    /// On the first host of the installation on which the query works.
    async fn read_schema(&self, place: Place<'_>) -> Dump {
        for via in self.places() {
            let cluster = Arc::clone(&place.cluster.name);
            if let Ok(dump) = self.io.sql(via.host.id, "read the schema", move |it| it.view().dump(&cluster)).await {
                return dump;
            }
        }
        self.io.reach(Branch::FailsToReadSchema);
        self.io.warn(place.host.id, || "FAILED to read the schema".to_owned());
        Dump::default()
    }

    /// Databases come first, and the objects in no set order. Each round repeats the failures of the one before.
    /// Returns how many are left.
    async fn run_batch(&self, id: HostId, mut batch: Vec<Command>) -> usize {
        for round in 1..=ROUNDS {
            if batch.is_empty() || self.is_cancelled() {
                break;
            }
            let first_object = batch.partition_point(|command| matches!(command, Command::CreateDatabase { .. }));
            self.io.rng.borrow_mut().shuffle(&mut batch[first_object..]);
            let commands = batch.clone();
            let outcomes =
                self.io.sql(id, "CREATE", move |server| Ok(Vec::from_iter(commands.iter().map(|it| run(server, it)))));
            let outcomes = outcomes.await.unwrap_or_else(|error| vec![Err(error); batch.len()]);
            batch = batch
                .into_iter()
                .zip(&outcomes)
                .filter(|(_, outcome)| outcome.is_err())
                .map(|(command, _)| command)
                .collect();
            let Some(error) = outcomes.into_iter().find_map(Result::err) else { break };
            self.io.reach(Branch::RetriesCreation);
            self.io
                .warn(id, || format!("FAILED to create {} objects, attempt {round} of {ROUNDS}: {error}", batch.len()));
            if round < ROUNDS {
                self.pause(ROUND_SLEEP * round).await;
            }
        }
        batch.len()
    }
}
