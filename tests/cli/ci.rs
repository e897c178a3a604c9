//! Shards, `merge`, and the reports for CI.

use serde_json::{Value, json};
use xml::reader::{EventReader, XmlEvent};

use crate::Desk;

const FILES: [&str; 6] = ["runs.csv", "violations.csv", "measures.csv", "impact.csv", "junit.xml", "summary.json"];
const MIXED: &str = "consul: { version: 1.7.3 }\nseeds: 11\naftermath: false\ninvariants: { quorum_kept: off }\n\
    steps: [{ restart: { node: followers, down: 0s..2m }, measure: \"'=down\" }]\n\
    variants:\n  \"=a, \\\"b\\\"\\n\": { seeds: 7..8 }\n  stuck: { steps: [wait: 1s..9s, start: s1] }\n\
    \x20 some: { expect: { violates: leader_available, share: 0.01%..99.99% } }\n";
const PASSING: &str =
    "consul: { version: 1.7.3, config: a.hcl }\nseeds: 4\naftermath: false\nsteps: [restart: follower]";

fn with_shards() -> Desk {
    let desk = Desk::new();
    desk.write("a.yaml", PASSING).write("a.hcl", "rejoin_after_leave = true");
    for shard in 1..=2 {
        assert_eq!(desk.churnsim(&format!("run a.yaml --shard {shard}/2 --out {shard}")).status, 0);
    }
    desk
}

fn assert_refused(desk: &Desk, shards: &str, why: &str) {
    let output = desk.churnsim(&format!("merge {shards} --out merged"));
    assert!(output.status == 2 && output.stderr.contains(why), "{shards}: {}", output.stderr);
    assert_eq!(std::fs::read_dir(desk.0.path().join("merged")).map_or(0, Iterator::count), 0);
}

#[test]
fn merged_shards_are_one_big_run_byte_for_byte() {
    let desk = Desk::new();
    desk.write("s/a.yaml", MIXED)
        .write("s/b.yaml", "consul: { version: 1.7.3 }\nseeds: 2\nsteps: [assert: { expr: 'loop {}' }]");
    let whole = desk.churnsim("run s --max-events 300000 --out whole");
    for shard in 1..=3 {
        desk.churnsim(&format!("run s --max-events 300000 --shard {shard}/3 --out {shard}"));
    }
    std::fs::remove_dir_all(desk.0.path().join("s")).unwrap();
    let merged = desk.churnsim("merge 3 1 2 --out merged");
    assert_eq!((whole.status, merged.status), (1, 1), "{}{}", whole.stderr, merged.stderr);
    for file in FILES {
        assert_eq!(desk.read(&format!("whole/{file}")), desk.read(&format!("merged/{file}")), "{file}");
    }
    assert!(desk.read("merged/index.html").contains("stuck in step 2 (start: s1): refused"));
    let runs = desk.read("merged/runs.csv");
    for cell in [",pass,", ",violated,", ",stuck,", ",error,", ",\"'=a, \"\"b\"\"\n\",7,"] {
        assert!(runs.contains(cell), "{cell} in {runs}");
    }
}

#[test]
fn only_the_merge_decides_violates() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.7.3 }\nseeds: 2\nexpect: { violates: leader_available }");
    assert_eq!(
        [1, 2].map(|shard| desk.churnsim(&format!("run a.yaml --shard {shard}/2 --out {shard}")).status),
        [0; 2]
    );
    assert_eq!(desk.churnsim("merge 1 2").status, 1);
}

#[test]
fn merge_refuses_missing_repeated_and_mismatched_shards() {
    let desk = with_shards();
    assert_refused(&desk, "1", "shard 2/2 is missing");
    assert_refused(&desk, "1 2 1", "shard 1/2 is given twice");
    assert_refused(&desk, "1 nowhere", "nowhere/summary.json");
    for (options, why) in [
        ("--shard 2/3", "the number of shards"),
        ("--shard 2/2 --seeds 6", "the seeds of a.yaml"),
        ("--shard 2/2 --set consul.version=1.9.0", "--set"),
        ("--shard 2/2 ./a.yaml", "their scenarios or variants"),
    ] {
        desk.churnsim(&format!("run a.yaml {options} --out other"));
        assert_refused(&desk, "1 other", why);
    }
    assert_eq!(desk.churnsim("merge 1 2 --out 1").status, 2);
    desk.write("a.hcl", "rejoin_after_leave = false").churnsim("run a.yaml --shard 2/2 --out other");
    assert_refused(&desk, "1 other", "a file that it names");
    assert_eq!(desk.churnsim("merge 1 2").status, 0);
    for (shard, config) in [(1, "retry_max = 7"), (2, "retry_max = 8")] {
        desk.write("b.hcl", config)
            .churnsim(&format!("run a.yaml --set consul.config=b.hcl --shard {shard}/2 --out {shard}"));
    }
    assert_refused(&desk, "1 2", "a file that it names");
}

#[test]
fn merge_refuses_damaged_reports() {
    let desk = with_shards();
    let (runs, summary) = (desk.read("2/runs.csv"), desk.read("2/summary.json"));
    let last = runs.lines().last().unwrap();
    assert_refused(desk.write("2/runs.csv", runs.replace(last, "")), "1 2", "lacks seed 3");
    assert_refused(desk.write("2/runs.csv", runs.replace(",pass,", ",fine,")), "1 2", "cannot read");
    assert_refused(desk.write("2/runs.csv", format!("{runs}{}\n", last.replace(",3,", ",4,"))), "1 2", "do not match");
    desk.write("2/runs.csv", runs);
    let lost_row = summary.replace("\"violations\": 0", "\"violations\": 1");
    assert_refused(desk.write("2/summary.json", lost_row), "1 2", "do not match");
    let newer = summary.replace("\"format_version\": 1", "\"format_version\": 2");
    assert_refused(desk.write("2/summary.json", newer), "1 2", "in format 2");
}

#[test]
fn a_shard_must_exist_and_have_a_seed() {
    let desk = with_shards();
    for shard in ["0/2", "3/2", "1/0", "1", "1/5"] {
        assert_eq!(desk.churnsim(&format!("run a.yaml --shard {shard}")).status, 2, "{shard}");
    }
}

#[test]
fn fail_fast_stops_at_the_first_failure_and_says_so() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.7.3 }\nsteps: [kill: followers]\nvariants: { later: { steps: [] } }");
    let output = desk.churnsim("run a.yaml --fail-fast --out part");
    assert!(output.status == 1 && output.stdout.contains("why:  churnsim replay a.yaml --seed 0 --why"));
    let summary: Value = serde_json::from_str(&desk.read("part/summary.json")).unwrap();
    assert_eq!((&summary["stopped_early"], &summary["rows"]["runs"]), (&json!(true), &json!(1)));
    let junit = desk.read("part/junit.xml");
    let suite = junit.lines().find(|line| line.contains("<testsuite ")).unwrap();
    for count in ["tests=\"2\"", "failures=\"1\"", "errors=\"0\"", "skipped=\"1\""] {
        assert!(suite.contains(count), "{suite}");
    }
    assert_refused(&desk, "part", "stopped early");
}

#[test]
fn junit_keeps_names_as_text_and_has_the_replay_command() {
    let desk = Desk::new();
    let file = "consul: { version: 1.7.3 }\nseeds: 1\nvariants: { \"<a>&\\\"]]>\\x01\": { steps: [kill: followers] } }";
    desk.write("a.yaml", file).churnsim("run a.yaml --set consul.config.encrypt=hunter2");
    let (junit, mut names, mut text) = (desk.read("reports/latest/junit.xml"), Vec::new(), String::new());
    for event in EventReader::from_str(&junit) {
        match event.unwrap() {
            XmlEvent::StartElement { name, attributes, .. } if name.local_name == "testcase" => {
                names.push(attributes[0].value.clone());
            }
            XmlEvent::Characters(more) => text += &more,
            _ => {}
        }
    }
    assert_eq!(names, ["<a>&\"]]>", "base"]);
    assert!(junit.contains("<failure") && text.contains("churnsim replay a.yaml --seed 0 --variant"), "{junit}");
    assert!(FILES.iter().all(|file| !desk.read(&format!("reports/latest/{file}")).contains("hunter2")));
}

#[test]
fn github_actions_gets_annotations_and_a_step_summary() {
    let desk = Desk::new();
    desk.write("a.yaml", "name: \"50%: a,b\\n::warning::c\"\nconsul: { version: 1.7.3 }\nsteps: [kill: followers]\nvariants: { <b>|: { steps: [] } }");
    desk.write("b.yaml", "consul: { version: 1.7.3 }\nsteps: [kil: s1]").write("page.md", "earlier\n");
    let under_actions =
        |line| desk.finish(desk.command(line).env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "page.md"));
    let output = under_actions("run a.yaml --seeds 1 --json");
    assert_eq!((output.json()["format_version"].as_u64(), output.stderr.lines().count()), (Some(1), 1));
    assert!(output.stderr.starts_with("::error file=a.yaml,title=50%25%3A a%2Cb%0A%3A%3Awarning"), "{}", output.stderr);
    let page = desk.read("page.md");
    assert!(
        page.starts_with("earlier\n## churnsim\n\n1 of 2") && page.contains("| ok | a\\.yaml | \\<b\\>\\| |"),
        "{page}"
    );
    assert!(under_actions("check b.yaml").stderr.contains("\n::error file=b.yaml,line=2,col=9,"));
}

#[test]
fn somebody_elses_junit_or_summary_is_kept() {
    for name in ["junit.xml", "summary.json", "index.html"] {
        let desk = Desk::new();
        let output =
            desk.write("a.yaml", "consul: { version: 1.7.3 }").write(name, "{}").churnsim("run a.yaml --out .");
        assert_eq!((output.status, desk.read(name).as_str()), (2, "{}"));
    }
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_old_report_whole() {
    let desk = with_shards();
    let report = || FILES.map(|file| desk.read(&format!("1/{file}")));
    let before = report();
    // The limit on a file's size stands in for a full disk. The CSV files fit within it, and index.html does not.
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" run a.yaml --out 1", env!("CARGO_BIN_EXE_churnsim")]);
    let output = desk.write("a.yaml", format!("{PASSING}\ndescription: {}", "long ".repeat(300))).finish(&mut limited);
    assert!(output.status == 2 && output.stderr.contains("cannot write"), "{}", output.stderr);
    assert_eq!(
        (report(), std::fs::read_dir(desk.0.path().join("1")).unwrap().count()),
        (before.clone(), FILES.len() + 1)
    );
}

#[test]
fn a_shard_is_known_by_its_secret_values_and_not_by_directories_that_share_a_handle() {
    let desk = Desk::new();
    let scenario =
        |key| format!("consul: {{ version: 1.7.3, config: {{ encrypt: {key} }} }}\nseeds: 2\nsteps: [restart: s1]");
    desk.write("a.yaml", scenario("abc"));
    (1..=2).for_each(|shard| drop(desk.churnsim(&format!("run a.yaml --shard {shard}/2 --out s{shard}"))));
    assert_eq!(desk.churnsim("merge s1 s2").status, 0);
    desk.write("a.yaml", scenario("def")).churnsim("run a.yaml --shard 2/2 --out s2");
    assert_refused(&desk, "s1 s2", "the content of a.yaml");
}

#[test]
fn every_report_has_the_impact() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.21.5 }\nseeds: 3\nsteps: [restart: leader]");
    let outage = desk.churnsim("run a.yaml --json --out out").json()["results"][0]["impact"]["outage"].clone();
    let table = desk.read("out/impact.csv");
    let mut rows = table.lines().map(|row| row.split(',').collect::<Vec<_>>());
    let column = rows.next().unwrap().iter().position(|name| name.starts_with("outage")).unwrap();
    let mut outages: Vec<(f64, u64)> =
        rows.map(|row| (row[column].parse().unwrap(), row[2].parse().unwrap())).collect();
    outages.sort_by(|one, other| one.0.total_cmp(&other.0));
    assert_eq!(outage, json!({ "median": outages[1].0, "worst": outages[2].0, "worst_seed": outages[2].1 }));
    for file in ["junit.xml", "index.html"] {
        let report = desk.read(&format!("out/{file}"));
        assert!(report.contains("no writes for") && report.contains(&outage["worst"].to_string()), "{report}");
    }
}
