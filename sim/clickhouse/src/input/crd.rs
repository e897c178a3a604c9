//! The fields of the ClickHouseInstallation CRD, as of 0.27.3. The API server refuses any other.

use churnsim_scenario::{Node, Result};

/// Each type's fields. `field:type` gives the type of a map, or of the items of a list. Any other field is free-form.
const TYPES: &[(&str, &str)] = &[
    ("installation", "apiVersion kind metadata spec:spec status"),
    (
        "spec",
        "taskID stop restart suspend troubleshoot namespaceDomainPattern templating:templating reconcile:reconcile \
         reconciling:reconcile defaults:defaults configuration:configuration templates:templates useTemplates:use security",
    ),
    ("templating", "policy chiSelector"),
    ("use", "name namespace useType"),
    ("defaults", "replicasUseFQDN distributedDDL:ddl storageManagement:storage templates:names"),
    ("ddl", "profile"),
    ("storage", "provisioner reclaimPolicy"),
    (
        "names",
        "hostTemplate podTemplate dataVolumeClaimTemplate logVolumeClaimTemplate volumeClaimTemplate serviceTemplate \
         serviceTemplates clusterServiceTemplate shardServiceTemplate replicaServiceTemplate",
    ),
    ("configuration", "zookeeper:zookeeper users profiles quotas settings files clusters:cluster"),
    ("zookeeper", "nodes:node keeper:keeper session_timeout_ms operation_timeout_ms root identity use_compression"),
    ("node", "host port secure availabilityZone"),
    ("keeper", "name namespace serviceType"),
    (
        "cluster",
        "name zookeeper:zookeeper settings files templates:names schemaPolicy:schemaPolicy insecure secure secret:secret \
         pdbManaged pdbMaxUnavailable reconcile:clusterReconcile layout:layout security",
    ),
    ("schemaPolicy", "replica shard"),
    ("secret", "auto value valueFrom"),
    ("layout", "type shardsCount replicasCount shards:shard replicas:replica"),
    (
        "shard",
        "name definitionType weight internalReplication settings files templates:names replicasCount replicas:host",
    ),
    ("replica", "name settings files templates:names shardsCount shards:host"),
    (
        "host",
        "name insecure secure tcpPort tlsPort httpPort httpsPort interserverHTTPPort settings files templates:names",
    ),
    (
        "reconcile",
        "policy configMapPropagationTimeout cleanup:cleanup macros runtime:runtime host:hostReconcile \
         statefulSet:statefulSet cluster",
    ),
    ("clusterReconcile", "runtime:runtime host:hostReconcile hooks"),
    ("cleanup", "unknownObjects:objects reconcileFailedObjects:objects"),
    ("objects", "statefulSet pvc configMap service"),
    ("runtime", "reconcileShardsThreadsNumber reconcileShardsMaxConcurrencyPercent"),
    ("hostReconcile", "wait:wait drop:drop hooks"),
    ("wait", "exclude queries include replicas:waitReplicas probes:probes"),
    ("waitReplicas", "all new delay"),
    ("probes", "startup readiness"),
    ("drop", "replicas:dropReplicas"),
    ("dropReplicas", "onDelete onLostVolume active"),
    ("statefulSet", "create:create update:update recreate:recreate"),
    ("create", "onFailure"),
    ("update", "timeout pollInterval onFailure"),
    ("recreate", "onDataLoss onUpdateFailure"),
    ("templates", "hostTemplates:hostTemplate podTemplates:pod volumeClaimTemplates:claim serviceTemplates:service"),
    ("hostTemplate", "name portDistribution:portDistribution spec:host"),
    ("portDistribution", "type"),
    ("pod", "name generateName zone:zone distribution podDistribution:podDistribution metadata spec"),
    ("zone", "key values"),
    ("podDistribution", "type scope number topologyKey"),
    ("claim", "name provisioner reclaimPolicy metadata spec"),
    ("service", "name generateName metadata spec"),
    // The section `reconcile` of the operator's own config.
    ("operator", "runtime statefulSet:statefulSet host:hostReconcile coordination:coordination recovery:recovery"),
    ("coordination", "keeper:keeperCoordination"),
    ("keeperCoordination", "readyTimeout onKeeperResourceUpdate"),
    ("recovery", "from:onStatus onStatus:onStatus"),
    ("onStatus", "aborted:aborted completed:completed"),
    ("aborted", "onPodReady"),
    ("completed", "onPodNotReady onPodNotReadyThreshold"),
];

pub fn check_installation(manifest: &Node) -> Result<()> {
    check(manifest, "installation")
}

pub fn check_operator_reconcile(section: &Node) -> Result<()> {
    check(section, "operator")
}

fn check(node: &Node, kind: &str) -> Result<()> {
    let (_, fields) = TYPES.iter().find(|(name, _)| *name == kind).expect("each type that is named is listed");
    let fields = || fields.split_whitespace().map(|field| field.split_once(':').unwrap_or((field, "")));
    node.fields(fields().map(|(name, _)| name))?;
    let typed = fields().filter(|(_, kind)| !kind.is_empty()).filter_map(|(name, kind)| Some((node.get(name)?, kind)));
    typed.flat_map(|(value, kind)| value.one_or_many().iter().map(move |item| check(item, kind))).collect()
}
