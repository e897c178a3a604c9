//! What an earlier release stored still opens. The files under `tests/stored` never change.

use crate::Desk;

#[test]
fn scenarios_of_format_1_meet_their_expectations() {
    let output =
        Desk::new().churnsim("run @/tests/stored/format-1/consul.yaml @/tests/stored/format-1/clickhouse.yaml");
    assert_eq!(output.status, 0, "{}", output.both());
}

#[test]
fn reports_of_format_1_merge_whole() {
    let desk = Desk::new();
    let output = desk.churnsim("merge @/tests/stored/format-1/shard-1 @/tests/stored/format-1/shard-2 --out all");
    assert!(output.status == 0 && output.stdout.contains("impact not measured"), "{}", output.both());
    for file in ["runs.csv", "violations.csv", "measures.csv"] {
        let merged = desk.read(&format!("all/{file}"));
        let stored = [1, 2].map(|shard| crate::repository(&format!("tests/stored/format-1/shard-{shard}/{file}")));
        assert!(stored.iter().flat_map(|table| table.lines()).all(|row| merged.contains(row)), "{file}");
    }
}
