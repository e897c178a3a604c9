-- migrate:up
CREATE TABLE refunds ON CLUSTER '{cluster}' (id UInt64, total Float64)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/refunds', '{replica}') ORDER BY id;

-- migrate:down
DROP TABLE refunds ON CLUSTER '{cluster}' SYNC;
