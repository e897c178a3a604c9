//! Plants bugs in a copy of the source, and counts the runs that `explore` takes to find each, with guidance and without.

mod bugs;
mod copy;

use std::path::Path;
use std::process::Command;

use bugs::{BUGS, NO_GUIDANCE};
use serde_json::Value;

const SEARCH_SEEDS: u64 = 40;
/// Each search for the late learner takes about a minute.
const LATE_LEARNER_SEEDS: u64 = 6;
/// A search that finds nothing counts as having taken this many runs.
const MOST_RUNS: u64 = 10_000;
/// A rare fault that is not planted.
const LATE_LEARNER: [&str; 2] = ["consul: { version: 2.0.1, servers: 3, clients: 2 }", "leader_in_lookup"];

#[test]
fn every_bug_still_has_its_place_in_the_source() {
    for edit in BUGS.iter().map(|bug| &bug.edit).chain([&NO_GUIDANCE]) {
        let source = std::fs::read_to_string(copy::repository().join(edit.file)).unwrap();
        assert_eq!(source.matches(edit.old).count(), 1, "{}: {}", edit.file, edit.old);
    }
}

#[test]
#[ignore = "builds a second churnsim, and takes minutes"]
fn guidance_finds_planted_bugs_sooner() {
    let binary = copy::build();
    println!("| Bug | Guided | Random |\n|---|--:|--:|");
    let planted = BUGS
        .iter()
        .enumerate()
        .map(|(bit, bug)| compare(&binary, bug.name, [bug.scenario, bug.invariant], 1 << bit, SEARCH_SEEDS));
    let mut ratios: Vec<f64> = planted.collect();
    ratios.push(compare(&binary, "The late learner (not planted)", LATE_LEARNER, 0, LATE_LEARNER_SEEDS));
    assert!(ratios.iter().product::<f64>() > 1.0, "{ratios:.2?}");
}

/// Prints the mean and the most runs of each kind of search, and returns how many random ones a guided one is worth.
fn compare(binary: &Path, name: &str, goal: [&str; 2], bug: u64, seeds: u64) -> f64 {
    let [guided, random] = [bug, bug | 1 << BUGS.len()].map(|edits| {
        let runs: Vec<u64> = (0..seeds).map(|seed| runs_to_find(binary, goal, edits, seed)).collect();
        assert!(edits != bug || runs.iter().any(|&runs| runs < MOST_RUNS), "no guided search finds: {name}");
        (runs.iter().sum::<u64>() as f64 / runs.len() as f64, runs.into_iter().max().unwrap())
    });
    println!("| {name} | {:.0} ({}) | {:.0} ({}) |", guided.0, guided.1, random.0, random.1);
    random.0 / guided.0
}

fn runs_to_find(binary: &Path, [scenario, invariant]: [&str; 2], edits: u64, seed: u64) -> u64 {
    let desk = tempfile::tempdir().unwrap();
    std::fs::write(desk.path().join("a.yaml"), scenario).unwrap();
    for name in ["chi.yaml", "schema.sql"] {
        std::fs::copy(copy::repository().join("scenarios/clickhouse").join(name), desk.path().join(name)).unwrap();
    }
    let churnsim = |edits: u64, words: &str| {
        let mut command = Command::new(binary);
        command.args(words.split(' ')).env(copy::VARIABLE, edits.to_string()).current_dir(&desk);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let said = churnsim(edits, &format!("explore a.yaml --runs {MOST_RUNS} --seed {seed} --find {invariant}"));
    assert!(said.contains(" 0 with an error, 0 invalid"), "{said}");
    let Some((_, rest)) = said.split_once("first in run ") else { return MOST_RUNS };
    if !edits.is_multiple_of(1 << BUGS.len()) {
        let control: Value = serde_json::from_str(&churnsim(0, "run reports/found --json")).unwrap();
        assert!(control["results"][0]["violations"].get(invariant).is_none(), "the true model fails too: {said}");
    }
    rest.lines().next().unwrap().parse().unwrap()
}
