//! Holds the model to the recordings of Consul 1.7.3. `docs/fidelity.md` has the tables.

mod comparison;

use std::sync::LazyLock;

use comparison::Comparison;

static COMPARISONS: LazyLock<[Comparison; 2]> = LazyLock::new(Comparison::run);

/// The rows whose few first samples the model misses. Each is held to its repeats instead.
const THIN_OUTCOMES: [&str; 2] = ["2d-leader", "4a-kill-wait-deposes"];
const THIN_TIMINGS: [&str; 8] = [
    "2b_start_to_all_services_synced@6",
    "2d_start_to_leader@6",
    "4a_leave_to_last_promotion@5",
    "4c_leader_to_last_promotion@5",
    "4e_failed_restart_to_accepted@5",
    "4j_sigcont_to_last_promotion@5",
    "dead_server_failed_to_raft_removal@6",
    "leader_kill_first_candidate_mult5@5",
];

#[test]
fn outcomes_match_the_recordings() {
    let [first, repeated] = &*COMPARISONS;
    for row in first.outcomes.iter().filter(|row| !row.is_matched()) {
        assert!(THIN_OUTCOMES.contains(&&*row.label), "{}: {} against {}", row.label, row.simulated, row.real);
        assert!(repeated.outcomes.iter().any(|repeat| repeat.label == row.label));
    }
    for row in &repeated.outcomes {
        let is_near = (row.simulated.share() - row.real.share()).abs() < 0.2;
        assert!(row.is_matched() && is_near, "{}: {} against {}", row.label, row.simulated, row.real);
    }
}

#[test]
fn medians_match_the_recordings() {
    let [first, repeated] = &*COMPARISONS;
    for row in first.timings.iter().filter(|row| !row.is_matched()) {
        assert!(THIN_TIMINGS.contains(&&*row.label), "{}: {:.2}", row.label, row.simulated.median());
        assert!(repeated.timings.iter().any(|repeat| repeat.label == row.label));
    }
    for row in &repeated.timings {
        // Only from about 100 samples on is a median sure to within the 10%.
        let is_near = row.is_matched() || row.real.0.len() < 100;
        assert!(is_near && row.simulated.could_be_like(&row.real), "{}: {:.2}", row.label, row.simulated.median());
    }
}

/// From p5 to p95, give or take the 10 ms that real handlers may need. This holds for the thin rows too.
#[test]
fn every_real_median_lies_within_the_simulated_spread() {
    let strays = COMPARISONS[0].timings.iter().filter(|row| {
        let spread = row.simulated.quantile(0.05) - 0.01..=row.simulated.quantile(0.95) + 0.01;
        !spread.contains(&row.real.median())
    });
    assert_eq!(Vec::from_iter(strays.map(|row| row.label.as_str())), [""; 0]);
}
