//! Holds the models to the recordings of real binaries. `docs/fidelity.md` explains the rules and each miss.

mod comparison;
mod statistics;

use std::collections::BTreeSet;

use comparison::Comparison;
use statistics::Count;

/// The labels of the rows that the model misses.
fn misses(Comparison { outcomes, timings }: &Comparison) -> Vec<&str> {
    let outcomes = outcomes.iter().filter(|row| !row.is_matched()).map(|row| &*row.label);
    outcomes.chain(timings.iter().filter(|row| !row.is_matched()).map(|row| &*row.label)).collect()
}

#[test]
fn consul_misses_only_rows_with_few_samples() {
    let comparison = Comparison::of("consul/recorded");
    let held_to_repeats = [
        "2d-leader",
        "4a-kill-wait-deposes",
        "2b_start_to_all_services_synced@6",
        "2d_start_to_leader@6",
        "4a_leave_to_last_promotion@5",
        "4c_leader_to_last_promotion@5",
        "4e_failed_restart_to_accepted@5",
        "4j_sigcont_to_last_promotion@5",
        "dead_server_failed_to_raft_removal@6",
        "leader_kill_first_candidate_mult5@5",
    ];
    assert_eq!(misses(&comparison), held_to_repeats);
    // From p5 to p95, give or take the 10 ms that real handlers may need.
    for row in &comparison.timings {
        let spread = row.simulated.quantile(0.05) - 0.01..=row.simulated.quantile(0.95) + 0.01;
        assert!(spread.contains(&row.real.median()), "{}", row.label);
    }
}

#[test]
fn consul_misses_one_median_of_the_repeats() {
    let comparison = Comparison::of("consul/recorded/repeated");
    assert_eq!(misses(&comparison), ["4a_kill_wait_to_last_promotion@5"]);
    for row in &comparison.timings {
        assert!(row.simulated.could_be_like(&row.real), "{}", row.label);
    }
}

#[test]
fn nomad_misses_rows_that_hang_on_a_race() {
    let races = ["N10a-peer-before-prune", "N10a-prune-removes", "N10c-two-evictions", "N10c-healthy"];
    let timer_phase = ["N12a-merge", "N12a-one-leader", "N12a-two-leaders", "N12a-mixed"];
    let comparison = Comparison::of("nomad/recorded");
    assert_eq!(BTreeSet::from_iter(misses(&comparison)), [races, timer_phase].into_iter().flatten().collect());
}

#[test]
fn vault_misses_no_outcome() {
    assert_eq!(misses(&Comparison::of("vault/recorded")), [""; 0]);
}

#[test]
fn nomads_and_vaults_medians_miss_only_the_known_ones() {
    let polled = ["leader_kill_to_leader@3", "leader_pause_to_leader@3", "member_failed_to_removal@3"];
    assert_eq!(misses(&Comparison::of("nomad/recorded/timed")), polled);
    let shifted = ["join_and_unseal@3", "standby_unseal_to_request@3", "step_down_to_active@3"];
    assert_eq!(misses(&Comparison::of("vault/recorded/timed")), shifted);
}

#[test]
fn the_exact_test_gives_the_textbook_chance() {
    let chance = Count { seen: 1, runs: 10 }.chance_beside(Count { seen: 11, runs: 14 });
    assert!((chance - 0.002_759).abs() < 1e-6, "{chance}");
}
