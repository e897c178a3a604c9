//! The pages, clicked and typed into. These tests need `chromium` and `chromedriver`.

use serde_json::json;

use crate::Desk;
use crate::browser::{Browser, ENTER};
use crate::explain::HOSTILE;

const WIDE: u32 = 1280;
const RENAME: &str = "@/examples/rename-plain.yaml";

fn timeline(scenario: &str) -> (Desk, Browser) {
    let desk = Desk::new();
    desk.churnsim(&format!("replay {scenario} --seed 0 --html t.html"));
    let browser = Browser::new(WIDE);
    browser.open(&desk, "t.html");
    (desk, browser)
}

fn timeline_of_text(text: &str) -> (Desk, Browser) {
    let source = Desk::new();
    timeline(&source.write("a.yaml", text).0.path().join("a.yaml").display().to_string())
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs chromium"]
fn the_index_gives_the_terminals_verdict_in_a_browser() {
    let desk = Desk::new();
    let variants = "variants:
  unbroken: { steps: [], expect: { violates: quorum_kept } }
  other-blame: { expect: { violates: quorum_kept, holds: leader_available } }
  safe: { steps: [restart: leader] }";
    desk.write("a.yaml", format!("consul: {{ version: 1.21.5 }}\nseeds: 4\nsteps: [kill: followers]\n{variants}"));
    let browser = Browser::new(WIDE);
    for flags in ["", "--shard 1/2", "--fail-fast"] {
        let said = desk.churnsim(&format!("run a.yaml --out out {flags}")).stdout;
        browser.open(&desk, "out/index.html");
        let shown = words(&browser.text("main"));
        let verdicts =
            said.lines().filter(|line| line.starts_with("  ") && !line.contains("why:") && !line.contains("fix:"));
        verdicts.for_each(|line| assert!(shown.contains(&words(line)), "{flags}: {line}\n{shown}"));
        assert!(said.lines().last().unwrap().starts_with(&browser.text("h1")), "{flags}: {said}\n{shown}");
    }
    assert!(browser.text("h1").contains("--fail-fast"));
}

#[test]
#[ignore = "needs chromium"]
fn names_stay_text_and_nothing_runs_off_a_phone_in_a_browser() {
    let desk = Desk::new();
    desk.write("a.yaml", HOSTILE).churnsim("run a.yaml @/scenarios/clickhouse/scale-up.yaml --seeds 4 --out out");
    let browser = Browser::new(375);
    let open_all = "document.querySelectorAll('details').forEach((it) => it.open = true)";
    for timeline in [None, Some(0), Some(1)] {
        browser.open(&desk, "out/index.html");
        timeline.iter().for_each(|number| browser.click(&format!("a[href='#t={number}']")));
        browser.eval(open_all);
        assert_eq!(browser.text("#instant").starts_with("State at"), timeline.is_some());
        assert!(timeline.is_some() || browser.text("main").contains("<script>alert(1)"));
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= 375"), true, "{timeline:?}");
    }
    assert_eq!(browser.console(), json!([]));
}

#[test]
#[ignore = "needs chromium"]
fn a_copied_address_opens_the_same_view_in_a_browser() {
    let (_desk, browser) = timeline(RENAME);
    let first_view = browser.text("main");
    browser.fill("#nodes", "s2 c1");
    browser.fill("#search", "sees");
    browser.click("#story .row:nth-child(2)");
    browser.click("#states details:last-child summary");
    let view = browser.text("main");
    assert!(view != first_view && browser.text("#states").contains("members"), "{view}");
    browser.load(browser.eval("location.href").as_str().unwrap());
    assert_eq!(browser.text("main"), view);
}

#[test]
#[ignore = "needs chromium"]
fn search_finds_what_is_shown_and_steps_through_the_log_in_a_browser() {
    let (_desk, browser) = timeline(RENAME);
    browser.fill("#search", "s2 reaps");
    assert!(browser.text("#story").contains("reaps s1"));
    browser.fill("#search", "WARN");
    assert!(browser.text("#log .row").lines().filter(|line| line.contains("[WARN]")).count() > 1);
    let next = || {
        browser.press("#search", ENTER);
        browser.eval("[...log.children].indexOf(log.querySelector('.now'))").as_u64().unwrap()
    };
    assert_eq!(next() + 1, next());
    browser.fill("#search", "no such words");
    assert!(browser.text("#found").starts_with("No match"));
}

#[test]
#[ignore = "needs chromium"]
fn the_node_filter_is_exact_in_a_browser() {
    let (_desk, browser) = timeline_of_text(
        "consul: { version: 2.0.1, clients: 11, node_config: { c2: { node_name: web } } }\nsteps: [wait: 1s]",
    );
    for (word, shown) in [("c1", "c1: client"), ("web", "c2: client"), ("10.0.0.6", "c3: client"), ("c", "")] {
        browser.fill("#nodes", word);
        assert_eq!(browser.text("#states summary"), shown, "{word}");
    }
    assert!(browser.text("#found").starts_with("No node has"));
}

#[test]
#[ignore = "needs chromium"]
fn a_stuck_run_opens_where_it_stuck_in_a_browser() {
    let (_desk, browser) =
        timeline_of_text("consul: { version: 2.0.1 }\nsteps: [wait: 5s, { until: { voters: 4 }, timeout: 1m }]");
    assert_eq!(browser.text("#instant"), "State at 1m5s");
    assert!(browser.text("#story .now").contains("stuck in step 2"));
    assert!(browser.text("code").contains("a.yaml --seed 0"));
}

#[test]
#[ignore = "needs chromium"]
fn a_large_run_keeps_its_steps_its_cause_and_the_state_at_the_violation_in_a_browser() {
    let (desk, browser) = timeline(&format!("{RENAME} --set consul.clients=197"));
    let story = browser.text("#story");
    for line in ["step 1: leave", "step 4: start", "taking it for s1", "leader_in_lookup breaks", "nodes reaps s1"] {
        assert!(story.contains(line), "{line}: {story}");
    }
    let at = browser.text("#instant").replace("State at ", "");
    let lookup = browser.eval(
        "[...document.querySelectorAll('#states th')].find((th) => th.innerText == 'lookup').nextSibling.innerText",
    );
    assert!(!lookup.as_str().unwrap().contains("consul-a") && at.starts_with("1d"), "{at}: {lookup}");
    assert!(!browser.text("#states").contains("left out"));
    assert!(desk.read("t.html").len() < 5_000_000);
}
