//! The engines that ClickHouse has. Their names are case-sensitive.

const FAMILIES: [&str; 8] =
    ["", "Replacing", "Summing", "Aggregating", "Collapsing", "VersionedCollapsing", "Graphite", "Coalescing"];
pub const LOGS: [&str; 3] = ["Log", "TinyLog", "StripeLog"];
/// Those whose data the model does not follow.
const OTHERS: &str = "Alias ArrowStream AzureBlobStorage AzureQueue BigQuery Buffer COSN DeltaLake DeltaLakeAzure \
    DeltaLakeLocal DeltaLakeS3 Dictionary Elasticsearch EmbeddedRocksDB Executable ExecutablePool ExternalDistributed \
    File FileLog FuzzJSON FuzzQuery GCS GenerateRandom HDFS Hive Hudi Iceberg IcebergAzure IcebergHDFS IcebergLocal \
    IcebergS3 JDBC Join Kafka KeeperMap Loop MaterializedPostgreSQL Memory Merge MongoDB MySQL NATS Null ODBC OSS Paimon \
    PaimonAzure PaimonHDFS PaimonLocal PaimonS3 PostgreSQL Pulsar RabbitMQ Redis Remote RemoteSecure S3 S3Queue SQLite \
    Set TimeSeries URL YTsaurus";
const DATABASES: &str = "Atomic Backup DataLakeCatalog Dictionary Filesystem HDFS Lazy MaterializedMySQL \
    MaterializedPostgreSQL Memory MySQL Ordinary Overlay PostgreSQL Replicated S3 SQLite";

pub fn is_merge_tree(name: &str) -> bool {
    name.strip_suffix("MergeTree").is_some_and(|family| FAMILIES.contains(&family))
}

pub fn is_external(name: &str) -> bool {
    OTHERS.split_whitespace().any(|known| known == name)
}

pub fn of_tables() -> Vec<String> {
    let trees =
        ["", "Replicated"].into_iter().flat_map(|kind| FAMILIES.map(|family| format!("{kind}{family}MergeTree")));
    trees.chain(LOGS.into_iter().chain(["Distributed"]).chain(OTHERS.split_whitespace()).map(str::to_owned)).collect()
}

pub fn of_databases() -> Vec<String> {
    DATABASES.split_whitespace().map(str::to_owned).collect()
}
