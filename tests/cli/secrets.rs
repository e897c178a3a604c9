//! Credentials that a scenario has inline.

use super::Desk;

const CLICKHOUSE: &str = "clickhouse: { operator: 0.27.1, manifest: { spec: {} } }";
const CONSUL: &str = "consul: { version: 1.15.4 }";

#[test]
fn no_step_shows_what_may_be_a_credential() {
    let sql = |engine| format!("sql: {{ node: hosts, query: \"CREATE TABLE none.t (a Int8) ENGINE = {engine}\" }}");
    let config = |keys| format!("set_config: {{ node: s1, config: {keys} }}");
    for (system, step) in [
        (CLICKHOUSE, sql("MySQL ('h:3306', 'db', 't', 'u', 'HUNTER')")),
        (CLICKHOUSE, sql("ExternalDistributed('MySQL', 'h:3306', 'db', 't', 'u', 'HUNTER')")),
        (CLICKHOUSE, "apply: { spec: { configuration: { settings: { named_collections/x/key: HUNTER } } } }".into()),
        (CONSUL, config("{ connect: { ca_config: { PrivateKey: HUNTER } } }")),
        (CONSUL, config("{ service: { name: a, check: { header: { Authorization: [HUNTER] } } } }")),
    ] {
        let desk = Desk::new();
        desk.write("a.yaml", format!("{system}\nseeds: 1\nsteps: [{step}, assert: {{ not: {{ running: all }} }}]"));
        let outputs =
            ["replay a.yaml --seed 0", "run a.yaml", "shrink a.yaml --seed 0"].map(|line| desk.churnsim(line));
        assert!(outputs[0].stdout.contains("REDACTED"), "{}{}", outputs[0].stdout, outputs[0].stderr);
        let reports = ["index.html", "runs.csv", "junit.xml"].map(|file| desk.read(&format!("reports/latest/{file}")));
        for text in outputs.into_iter().flat_map(|output| [output.stdout, output.stderr]).chain(reports) {
            assert!(!text.contains("HUNTER"), "{step}: {text}");
        }
    }
}
