//! Holds the model to the recordings of Consul 1.7.3. `docs/fidelity.md` has the tables.

mod comparison;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use comparison::Comparison;

static COMPARISON: LazyLock<Comparison> = LazyLock::new(Comparison::run);

/// A row that does not meet its criterion, and what it is held to instead.
struct Miss {
    label: &'static str,
    bound: RangeInclusive<f64>,
    reason: &'static str,
}

/// The bounds are on the share of seeds.
const OUTCOME_MISSES: &[Miss] = &[
    Miss {
        label: "2d-leader",
        bound: 0.75..=0.90,
        reason: "two dead servers stall the bootstrap for 123 s each, which outlasts the watch; 6 real runs had none such",
    },
    Miss {
        label: "4a-kill-wait-deposes",
        bound: 0.50..=0.75,
        reason: "the restart falls on the edge at which the old address can be reclaimed; there are 3 real runs",
    },
];

/// The bounds are on the simulated median, in seconds.
const TIMING_MISSES: &[Miss] = &[
    Miss {
        label: "2b_start_to_all_services_synced@6",
        bound: 12.0..=30.0,
        reason: "half of the seeds take about 13 s and the rest up to 100 s, so the median is unstable",
    },
    Miss {
        label: "2d_start_to_leader@6",
        bound: 120.0..=128.0,
        reason: "there are modes at 8 s and 125 s, and the real median is the midpoint of a 3:3 split",
    },
    Miss {
        label: "4a_leave_to_last_promotion@5",
        bound: 20.0..=25.0,
        reason: "not settled: there are three modes, and the median of 5 real samples lies in the last",
    },
    Miss {
        label: "4c_leader_to_last_promotion@5",
        bound: 76.0..=87.0,
        reason: "not settled: 5 real samples, and no logs to look for a missing rule in",
    },
    Miss {
        label: "4e_failed_restart_to_accepted@5",
        bound: 44.0..=49.0,
        reason: "6 real samples of a wait that is spread evenly over 30 s",
    },
    Miss {
        label: "4j_sigcont_to_last_promotion@5",
        bound: 14.0..=16.0,
        reason: "5 real samples of a wait that is spread over autopilot's 10 s",
    },
    Miss {
        label: "dead_server_failed_to_raft_removal@6",
        bound: 4.5..=5.5,
        reason: "15 real samples of a wait that is spread evenly over autopilot's 10 s",
    },
    Miss {
        label: "leader_kill_first_candidate_mult5@5",
        bound: 7.2..=7.9,
        reason: "not settled: it depends on the phase of the restarted server's timer, which was not recorded",
    },
];

/// Each row is its label, whether it meets its criterion, and its simulated figure. A listed miss must still be one.
fn check<'a>(rows: impl Iterator<Item = (&'a str, bool, f64)>, misses: &[Miss]) {
    let (mut faults, mut unused) = (Vec::new(), Vec::from_iter(misses));
    for (label, is_matched, figure) in rows {
        match (is_matched, unused.extract_if(.., |miss| miss.label == label).next()) {
            (true, None) => {}
            (false, None) => faults.push(format!("{label} misses the recording, at {figure:.2}")),
            (true, Some(_)) => faults.push(format!("{label} matches now: take it off the list of misses")),
            (false, Some(miss)) if miss.bound.contains(&figure) => {}
            (false, Some(Miss { bound, reason, .. })) => {
                faults.push(format!("{label} is at {figure:.2}, outside {bound:?} (a known miss: {reason})"));
            }
        }
    }
    faults.extend(unused.iter().map(|miss| format!("{} is no row of the recordings", miss.label)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn outcomes_match_the_recordings() {
    let rows = COMPARISON.outcomes.iter().map(|row| (row.label.as_str(), row.is_matched(), row.simulated.share()));
    check(rows, OUTCOME_MISSES);
}

#[test]
fn medians_match_the_recordings() {
    let rows = COMPARISON.timings.iter().map(|row| (row.label.as_str(), row.is_matched(), row.simulated.median()));
    check(rows, TIMING_MISSES);
}

/// From p5 to p95, give or take the 10 ms that real handlers may need. This holds for the listed misses too.
#[test]
fn every_real_median_lies_within_the_simulated_spread() {
    let strays = COMPARISON.timings.iter().filter(|row| {
        let spread = row.simulated.quantile(0.05) - 0.01..=row.simulated.quantile(0.95) + 0.01;
        !spread.contains(&row.real.median())
    });
    assert_eq!(Vec::from_iter(strays.map(|row| row.label.as_str())), [""; 0]);
}
