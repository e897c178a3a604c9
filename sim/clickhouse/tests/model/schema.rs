//! Columns, names, databases and migrations.

use crate::{REPLICATED, assert_passes, assert_refused, assert_steps_hold, broken, error, sql, text};

const LOCAL: &str = "CREATE TABLE a (x UInt8) ENGINE = MergeTree ORDER BY x;
    CREATE TABLE b (y UInt8) ENGINE = MergeTree ORDER BY y";

fn on_first(schema: &str, queries: &str) -> String {
    text("", 2, schema, &sql("c1-0-0", queries))
}

#[test]
fn a_column_reaches_other_hosts_by_replication_or_on_cluster() {
    let add = |table: &str| format!("ALTER TABLE {table} ADD COLUMN note String");
    assert_passes(&on_first(REPLICATED, &add("t")));
    assert_passes(&on_first(LOCAL, &add("a ON CLUSTER c1")));
    assert!(broken(&on_first(LOCAL, &add("a"))).contains("schema_equal"));
}

#[test]
fn a_statement_on_a_column_that_is_not_there_fails() {
    for query in ["ALTER TABLE a DROP COLUMN y", "ALTER TABLE a RENAME COLUMN y TO z", "SELECT y FROM a"] {
        assert_refused(&on_first(LOCAL, query), "Code: ");
    }
    assert_refused(&on_first(LOCAL, "ALTER TABLE a ADD COLUMN x UInt8"), "Code: 15.");
    assert_passes(&on_first(LOCAL, "ALTER TABLE a DROP COLUMN IF EXISTS y"));
}

#[test]
fn rename_and_exchange_move_tables_between_names() {
    assert_passes(&on_first(LOCAL, "RENAME TABLE a TO c, b TO a ON CLUSTER c1; SELECT x FROM c; SELECT y FROM a"));
    assert_passes(&on_first(LOCAL, "EXCHANGE TABLES a AND b ON CLUSTER c1; SELECT x FROM b; SELECT y FROM a"));
    assert_refused(&on_first(LOCAL, "RENAME TABLE a TO b"), "Code: 57.");
    assert_refused(&on_first(LOCAL, "RENAME TABLE absent TO c"), "Code: 60.");
    assert!(broken(&on_first(LOCAL, "RENAME TABLE a TO c")).contains("schema_equal"));
}

#[test]
fn a_replicated_database_carries_its_ddl_to_old_and_new_hosts() {
    let database = "CREATE DATABASE app ON CLUSTER c1 ENGINE = Replicated('/db', '{shard}', '{replica}')";
    let create = sql("c1-0-0", "CREATE TABLE app.t (x UInt8) ENGINE = ReplicatedMergeTree ORDER BY x");
    let grow = "\n- scale: { replicas: 3 }\n- until: { reconcile: Completed }";
    assert_passes(&text("", 2, database, &[&create, grow, &sql("hosts", "SELECT x FROM app.t")].concat()));
}

#[test]
fn a_macro_of_the_manifest_is_known() {
    let schema = REPLICATED.replace("/t/", "/{layer}/");
    assert_passes(&text("macros/layer: one", 2, &schema, " [scale: { replicas: 3 }]"));
    assert!(error(&text("", 2, &schema, " []")).contains("layer"));
}

#[test]
fn a_name_without_a_database_goes_to_that_of_the_connection() {
    let read = sql("hosts", "SELECT x FROM shop.a");
    assert_steps_hold(&text("default_database: shop", 2, LOCAL, &read));
    assert_steps_hold(&text("", 2, LOCAL, &read).replace("  schema:", "  database: shop\n  schema:"));
    assert_refused(&text("", 2, LOCAL, &read), "Code: ");
}

#[test]
fn only_the_up_halves_of_migrations_run_and_in_the_order_of_their_numbers() {
    let (create, add) =
        ("CREATE TABLE a (x UInt8) ENGINE = MergeTree ORDER BY x;", "ALTER TABLE a ADD COLUMN y UInt8;");
    let dbmate = |up| format!("-- migrate:up\n{up}\n-- migrate:down\nDROP TABLE a;");
    let goose = |up| {
        format!("-- +goose Up\n-- +goose StatementBegin\n{up}\n-- +goose StatementEnd\n-- +goose Down\nDROP TABLE a;")
    };
    let down = || "DROP TABLE a;".to_owned();
    for files in [
        vec![("09_a.sql", dbmate(create)), ("10_b.sql", dbmate(add))],
        vec![("9_a.sql", goose(create)), ("10_b.sql", goose(add))],
        vec![
            ("9_a.up.sql", create.into()),
            ("9_a.down.sql", down()),
            ("10_b.up.sql", add.into()),
            ("10_b.down.sql", down()),
        ],
    ] {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        assert_passes(&text("", 2, folder.path().to_str().unwrap(), &sql("hosts", "SELECT x, y FROM a")));
    }
}

#[test]
fn replicas_must_define_an_object_alike() {
    let schema = format!("{LOCAL}; CREATE VIEW v AS SELECT * FROM a");
    assert!(broken(&on_first(&schema, "CREATE OR REPLACE VIEW v AS SELECT y FROM b")).contains("schema_equal"));
    assert_passes(&on_first(&schema, "DROP VIEW v ON CLUSTER c1; DROP TABLE a, b ON CLUSTER c1 SYNC"));
}

#[test]
fn a_dropped_replica_keeps_its_place_unless_the_drop_waits() {
    let again = |drop: &str, wait: &str| {
        let steps = [&sql("c1-0-0", drop), "\n- wait: ", wait, &sql("c1-0-0", REPLICATED)].concat();
        text("", 2, REPLICATED, &steps)
    };
    assert_refused(&again("DROP TABLE t ON CLUSTER c1", "5s"), "Code: 253.");
    assert_passes(&again("DROP TABLE t ON CLUSTER c1", "9m"));
    assert_passes(&again("DROP TABLE t ON CLUSTER c1 SYNC", "5s"));
    assert_refused(&on_first(REPLICATED, &REPLICATED.replace("CREATE", "CREATE OR REPLACE")), "Code: 253.");
}

#[test]
fn an_insert_into_several_shards_needs_a_sharding_key() {
    let schema = format!("{REPLICATED}; CREATE TABLE d AS t ENGINE = Distributed(c1, default, t)");
    let insert = sql("c1-0-0", "INSERT INTO d VALUES (1)");
    assert_passes(&text("", 1, &schema, &insert));
    assert_refused(&text("", 1, &schema, &insert).replace("replicasCount: 1", "shardsCount: 2"), "Code: 55.");
}
