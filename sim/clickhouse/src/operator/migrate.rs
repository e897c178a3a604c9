//! Copies the schema to a host. A failed read counts as an empty schema, and a failed statement is only logged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key, fact};

use super::pass::{Pass, Place};
use crate::branch::Branch;
use crate::facts;
use crate::input::ShardPolicy;
use crate::server::{Code, Outcome};
use crate::site::{Look, NATIVE, Site};
use crate::sql::{Command, DatabaseEngine, Engine, Existing, Object, ObjectName};

const ROUNDS: u64 = 10;
const ROUND_SLEEP: Duration = Duration::secs(5);

#[derive(Clone)]
enum Creation {
    Database(Arc<str>, DatabaseEngine),
    Object(Arc<Object>),
}

#[derive(Default)]
struct Schema {
    databases: BTreeMap<Arc<str>, DatabaseEngine>,
    objects: BTreeMap<ObjectName, Arc<Object>>,
}

impl Schema {
    /// `clusterAllReplicas(cluster, system.tables)`, which skips replicas that are down.
    fn read(look: Look, via: HostId, cluster: &str) -> Outcome<Self> {
        let mut schema = Self::default();
        let mut seen = BTreeSet::new();
        for replica in look.operator_connection(via)?.cluster(cluster)?.hosts() {
            let (Some(server), Some(volume)) = (look.peer(via, replica, NATIVE), &look.slot(replica).volume) else {
                continue;
            };
            server.lists_tables()?;
            if seen.insert(volume.summary().names) {
                schema.databases.extend(volume.databases.clone());
                schema
                    .objects
                    .extend(volume.tables().map(|table| (table.object.name.clone(), Arc::clone(&table.object))));
            }
        }
        Ok(schema)
    }

    fn batch<'a>(&self, objects: impl Iterator<Item = &'a Arc<Object>>) -> Vec<Creation> {
        let objects: Vec<_> = objects.collect();
        let databases =
            self.databases.iter().filter(|(name, _)| objects.iter().any(|object| object.name.database == **name));
        let databases = databases.map(|(name, engine)| Creation::Database(Arc::clone(name), *engine));
        databases.chain(objects.iter().map(|&object| Creation::Object(Arc::clone(object)))).collect()
    }

    fn distributed_and_local(&self) -> impl Iterator<Item = &Arc<Object>> {
        let distributed = self.objects.values().filter(|object| matches!(object.engine, Engine::Distributed { .. }));
        distributed.flat_map(|object| object.uses().filter_map(|name| self.objects.get(name)).chain([object]))
    }
}

impl Creation {
    fn run(&self, site: &mut Site, host: HostId) -> Outcome {
        site.look().operator_connection(host)?;
        match self {
            Self::Database(name, engine) => {
                site.execute(host, &Command::CreateDatabase(Arc::clone(name), *engine, Existing::Keep))
            }
            Self::Object(object) => {
                let create = Command::Create {
                    object: Arc::clone(object),
                    like: None,
                    has_engine: true,
                    existing: Existing::Keep,
                };
                match site.execute(host, &create) {
                    Err(error) if error.code == Code::ReplicaAlreadyExists => {
                        site.create(host, object, Existing::Keep, true)
                    }
                    outcome => outcome,
                }
            }
        }
    }
}

impl Pass {
    pub async fn migrate(&self, place: Place<'_>) {
        let id = place.host.id;
        let cluster = place.cluster;
        if !self.poll(move |site| site.look().operator_connection(id).is_ok()).await {
            self.reach(Branch::SkipsMigration).await;
            return self.warn(id, "Skipping table migration: the host does not answer").await;
        }
        let (hosts, name): (Vec<_>, _) =
            (self.places().map(|place| place.host.id).collect(), Arc::clone(&cluster.name));
        let schema = self.io.call(move |site| {
            let look = site.look();
            let via = hosts.into_iter().find(|&host| look.operator_connection(host).is_ok()).unwrap_or(id);
            Schema::read(look, via, &name)
        });
        let schema = match schema.await {
            Ok(schema) => schema,
            Err(error) => {
                self.reach(Branch::FailsToReadSchema).await;
                self.warn(id, format!("FAILED to read the schema: {error}")).await;
                Schema::default()
            }
        };
        self.reach(Branch::Migrates).await;
        let is_clustered = place.cluster_size() > 1;
        if (is_clustered && cluster.shard_policy == ShardPolicy::All)
            || (place.shard.len() > 1 && cluster.copies_to_replicas)
        {
            self.run_batch(id, schema.batch(schema.objects.values())).await;
        }
        if is_clustered && cluster.shard_policy != ShardPolicy::None {
            self.run_batch(id, schema.batch(schema.distributed_and_local())).await;
        }
        let read = schema.objects.len();
        self.io
            .call(move |site| {
                site.installation().with_tables.insert(id);
                fact!(site.sim.log_of(id), {
                    let text = format!(
                        "is recorded as migrated, with {} objects where the operator read {read}",
                        site.slot(id).volume.as_ref().map_or(0, |volume| volume.tables().len())
                    );
                    Fact::notable(text)
                        .writes([Key::kept(id, facts::SCHEMA)])
                        .reads([Key::shared(facts::PASS), Key::own(facts::CONFIG)])
                });
            })
            .await;
    }

    /// Databases come first, and the objects in no set order. Each round repeats the failures of the one before.
    async fn run_batch(&self, id: HostId, mut batch: Vec<Creation>) {
        for round in 1..=ROUNDS {
            let (failed, error) = self
                .io
                .call(move |site| {
                    let first_object = batch.partition_point(|creation| matches!(creation, Creation::Database(..)));
                    site.rng(id).shuffle(&mut batch[first_object..]);
                    let mut first_error = None;
                    batch.retain(|creation| {
                        creation.run(site, id).map_err(|error| _ = first_error.get_or_insert(error)).is_err()
                    });
                    (batch, first_error)
                })
                .await;
            let Some(error) = error else { return };
            self.reach(Branch::RetriesCreation).await;
            self.warn(id, format!("FAILED to create {} objects, attempt {round} of {ROUNDS}: {error}", failed.len()))
                .await;
            batch = failed;
            if round < ROUNDS {
                self.io.sleep(ROUND_SLEEP * round).await;
            }
        }
    }
}
