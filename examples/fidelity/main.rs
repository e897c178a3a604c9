//! Prints the comparison of one directory of recordings, such as `consul/recorded`, and plots it to the path given.

#[path = "../../tests/recorded/comparison.rs"]
mod comparison;
mod plot;
#[path = "../../tests/recorded/statistics.rs"]
mod statistics;

use churnsim::engine::Rng;
use comparison::{Comparison, Timing};
use statistics::Samples;

const RESAMPLES: u32 = 10_000;

fn main() -> std::io::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let comparison = Comparison::of(&arguments.next().unwrap_or("consul/recorded".to_owned()));
    print_tables(&comparison);
    arguments.next().map_or(Ok(()), |path| std::fs::write(path, plot::Plot(&comparison.timings).to_string()))
}

fn print_tables(Comparison { outcomes, timings }: &Comparison) {
    println!("| Outcome | Real | Simulated | Share | p | Match |\n|---|--:|--:|--:|--:|---|");
    for row in outcomes {
        let share = f64::from(row.simulated.seen) / f64::from(row.simulated.runs) * 100.0;
        println!(
            "| `{}` | {} | {} | {share:.0}% | {:.2} | {} |",
            row.label,
            row.real,
            row.simulated,
            row.real.chance_beside(row.simulated),
            verdict(row.is_matched())
        );
    }
    println!(
        "\n| Timing | Real n | Real min / median / max | Simulated p5 / median / p95 | p | Median matches | Spread is alike |\n|---|--:|--:|--:|--:|---|---|"
    );
    for row in timings {
        let real = spread(&row.real, 0.0);
        let simulated = spread(&row.simulated, 0.05);
        let chance = chance(row);
        println!(
            "| `{}` | {} | {real} | {simulated} | {chance:.2} | {} | {} |",
            row.label,
            row.real.0.len(),
            verdict(row.is_matched()),
            verdict(row.simulated.could_be_like(&row.real))
        );
    }
    println!();
}

fn verdict(is_matched: bool) -> &'static str {
    if is_matched { "yes" } else { "**no**" }
}

/// The median, between the ends that remain when that fraction is cut from each.
fn spread(samples: &Samples, cut: f64) -> String {
    format!("{:.2} / {:.2} / {:.2}", samples.quantile(cut), samples.median(), samples.quantile(1.0 - cut))
}

/// How often as few simulated samples as were recorded have a median as far out as the real one. Two-sided.
fn chance(Timing { label, real, simulated }: &Timing) -> f64 {
    let mut rng = Rng::new(0, label, [0, 0]);
    let mut below = 0;
    let mut above = 0;
    for _ in 0..RESAMPLES {
        let median = Samples::new(real.0.iter().filter_map(|_| rng.pick(&simulated.0).copied()).collect()).median();
        below += u32::from(median <= real.median());
        above += u32::from(median >= real.median());
    }
    (f64::from(2 * below.min(above)) / f64::from(RESAMPLES)).min(1.0)
}
