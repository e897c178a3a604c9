//! Plants bugs in a copy of the source, and counts the runs that `explore` takes to find each, with guidance and without.

mod bugs;
mod copy;

use std::path::Path;
use std::process::Command;

use bugs::{BUGS, Bug, NO_GUIDANCE};

const SEARCH_SEEDS: u64 = 9;
/// A search that finds nothing counts as having taken this many runs.
const MOST_RUNS: u64 = 5_000;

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
    let (binary, mut ratios) = (copy::build(), Vec::new());
    println!("| Bug | Guided | Random |\n|---|--:|--:|");
    for (index, bug) in BUGS.iter().enumerate() {
        let [guided, random] = [vec![index], vec![index, BUGS.len()]].map(|switches| {
            let mut runs: Vec<u64> =
                (0..SEARCH_SEEDS).map(|seed| runs_to_find(&binary, bug, &switches, seed)).collect();
            runs.sort_unstable();
            runs
        });
        let cell = |runs: &[u64]| format!("{} ({} to {})", runs[runs.len() / 2], runs[0], runs[runs.len() - 1]);
        println!("| {} | {} | {} |", bug.name, cell(&guided), cell(&random));
        assert!(guided[0] < MOST_RUNS, "no guided search finds: {}", bug.name);
        ratios.push(random.iter().sum::<u64>() as f64 / guided.iter().sum::<u64>() as f64);
    }
    println!("Random runs for each guided one: {ratios:.2?}");
    assert!(ratios.iter().product::<f64>() > 1.0);
}

fn runs_to_find(binary: &Path, bug: &Bug, switches: &[usize], seed: u64) -> u64 {
    let desk = tempfile::tempdir().unwrap();
    std::fs::write(desk.path().join("a.yaml"), bug.scenario).unwrap();
    for name in ["chi.yaml", "schema.sql"] {
        std::fs::copy(copy::repository().join("scenarios/clickhouse").join(name), desk.path().join(name)).unwrap();
    }
    let churnsim = |switches: &[usize], words: String| {
        let mut command = Command::new(binary);
        let mask: u64 = switches.iter().map(|switch| 1 << switch).sum();
        let output = command.args(words.split(' ')).env(copy::VARIABLE, mask.to_string()).current_dir(&desk).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let said = churnsim(switches, format!("explore a.yaml --runs {MOST_RUNS} --seed {seed} --find {}", bug.invariant));
    assert!(said.contains(" 0 with an error, 0 invalid"), "{}: {said}", bug.name);
    let Some((_, rest)) = said.split_once("first in run ") else { return MOST_RUNS };
    let control = churnsim(&[], "run reports/found --json".to_owned());
    assert!(!control.contains(bug.invariant), "{}: the true model fails too: {said}", bug.name);
    rest.lines().next().unwrap().parse().unwrap()
}
