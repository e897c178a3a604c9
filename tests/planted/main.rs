//! Plants bugs in a copy of the source, and counts the runs that `explore` takes to find each.

mod bugs;
mod copy;

use std::path::Path;
use std::process::Command;

use bugs::{BUGS, Bug};
use serde_json::Value;

const SEARCH_SEEDS: u64 = 40;
const MOST_RUNS: u64 = 10_000;

#[test]
fn every_bug_still_has_its_place_in_the_source() {
    for edit in BUGS.iter().map(|bug| &bug.edit) {
        let source = std::fs::read_to_string(copy::repository().join(edit.file)).unwrap();
        assert_eq!(source.matches(edit.old).count(), 1, "{}: {}", edit.file, edit.old);
    }
}

#[test]
#[ignore = "builds a second churnsim, and takes minutes"]
fn explore_finds_every_planted_bug() {
    let binary = copy::build();
    println!("| Bug | Mean runs | Most |\n|---|--:|--:|");
    for (bit, bug) in BUGS.iter().enumerate() {
        let runs: Vec<u64> = (0..SEARCH_SEEDS).map(|seed| runs_to_find(&binary, bug, 1 << bit, seed)).collect();
        println!("| {} | {} | {} |", bug.name, runs.iter().sum::<u64>() / SEARCH_SEEDS, runs.iter().max().unwrap());
    }
}

fn runs_to_find(binary: &Path, Bug { name, scenario, invariant, .. }: &Bug, edits: u64, seed: u64) -> u64 {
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
    // A planted bug may also make the model panic, so runs with an error are allowed.
    assert!(said.contains(" 0 invalid"), "{said}");
    let (_, rest) = said.split_once("first in run ").unwrap_or_else(|| panic!("seed {seed} misses: {name}"));
    let control: Value =
        serde_json::from_str(&churnsim(0, &format!("run reports/found/{}-1.yaml --json", invariant.replace('_', "-"))))
            .unwrap();
    assert!(control["results"][0]["violations"].get(invariant).is_none(), "the true model fails too: {said}");
    rest.lines().next().unwrap().parse().unwrap()
}
