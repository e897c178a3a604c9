//! The timings as an SVG: for each, the simulated and the real cumulative distribution.

use std::fmt::{self, Formatter};

use crate::comparison::Timing;
use crate::statistics::Samples;

const COLUMNS: usize = 4;
const CELL_WIDTH: usize = 250;
const CELL_HEIGHT: usize = 112;
const HEADER: usize = 64;
const MARGIN: usize = 16;
/// The size of a panel within its cell.
const WIDTH: f64 = 222.0;
const HEIGHT: f64 = 62.0;
/// The medians' least tolerance. An axis shorter than this would magnify what does not count.
const SHORTEST_AXIS: f64 = 0.15;

const STYLE: &str = "text{font:11px sans-serif;fill:#222} .title{font-size:15px;font-weight:bold} \
    .tick{font-size:10px;fill:#666;text-anchor:middle} .miss{fill:#b00020;font-weight:bold} \
    path{fill:none} .grid{stroke:#ddd} .simulated{stroke:#0072b2;stroke-width:2} .real{stroke:#e07b00;stroke-width:1.5}";

pub struct Plot<'a>(pub &'a [Timing]);

impl fmt::Display for Plot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = COLUMNS * CELL_WIDTH + MARGIN;
        let height = HEADER + self.0.len().div_ceil(COLUMNS) * CELL_HEIGHT;
        writeln!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">"#)?;
        writeln!(f, r#"<style>{STYLE}</style><rect width="100%" height="100%" fill="white"/>"#)?;
        let title = "Share of samples done (0 to 100%) against seconds";
        writeln!(f, r#"<text class="title" x="{MARGIN}" y="24">{title}</text>"#)?;
        for (class, name, x) in [("real", "real Consul 1.7.3", MARGIN), ("simulated", "simulated", 160)] {
            writeln!(f, r#"<path class="{class}" d="M{x} 42h24"/><text x="{}" y="46">{name}</text>"#, x + 30)?;
        }
        writeln!(f, r#"<text class="miss" x="270" y="46">* the medians differ by more than 10% and 0.15 s</text>"#)?;
        for (index, timing) in self.0.iter().enumerate() {
            let x = MARGIN + index % COLUMNS * CELL_WIDTH;
            let y = HEADER + index / COLUMNS * CELL_HEIGHT + 20;
            writeln!(f, r#"<g transform="translate({x} {y})">"#)?;
            panel(f, timing)?;
            writeln!(f, "</g>")?;
        }
        writeln!(f, "</svg>")
    }
}

fn panel(f: &mut Formatter<'_>, timing: &Timing) -> fmt::Result {
    let (class, mark) = if timing.is_matched() { ("", "") } else { ("miss", " *") };
    writeln!(f, r#"<text class="{class}" y="-7">{}{mark}</text>"#, timing.label.replace('_', " "))?;
    let axis = Axis::reaching(timing.real.quantile(1.0).max(timing.simulated.quantile(0.95)).max(SHORTEST_AXIS));
    writeln!(f, r#"<path class="grid" d="M0 0h{WIDTH}M0 {}h{WIDTH}M0 {HEIGHT}h{WIDTH}"/>"#, HEIGHT / 2.0)?;
    for seconds in axis.ticks() {
        let x = axis.x(seconds);
        let y = HEIGHT + 13.0;
        let text = (seconds * 100.0).round() / 100.0;
        writeln!(
            f,
            r#"<path class="grid" d="M{x:.1} 0v{HEIGHT}"/><text class="tick" x="{x:.1}" y="{y}">{text}</text>"#
        )?;
    }
    staircase(f, "simulated", &timing.simulated, &axis)?;
    staircase(f, "real", &timing.real, &axis)
}

/// Samples past the end of the axis leave the line short of the top.
fn staircase(f: &mut Formatter<'_>, class: &str, samples: &Samples, axis: &Axis) -> fmt::Result {
    write!(f, r#"<path class="{class}" d="M0 {HEIGHT}"#)?;
    let columns: Vec<f64> = samples.0.iter().map(|&seconds| axis.x(seconds).round()).filter(|&x| x <= WIDTH).collect();
    let mut done = 0;
    for column in columns.chunk_by(|a, b| a == b) {
        done += column.len();
        write!(f, "H{}V{:.1}", column[0], HEIGHT * (1.0 - done as f64 / samples.0.len() as f64))?;
    }
    writeln!(f, r#"H{WIDTH}"/>"#)
}

/// From 0, in up to five round steps.
struct Axis {
    step: f64,
    steps: u32,
}

impl Axis {
    fn reaching(seconds: f64) -> Self {
        let decades = std::iter::successors(Some(0.01), |decade| Some(decade * 10.0));
        let mut round = decades.flat_map(|decade| [decade, decade * 2.0, decade * 5.0]);
        let step = round.find(|step| step * 5.0 >= seconds).expect("the steps grow without end");
        Self { step, steps: (seconds / step).ceil() as u32 }
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(|tick| f64::from(tick) * self.step)
    }

    fn x(&self, seconds: f64) -> f64 {
        WIDTH * seconds / (self.step * f64::from(self.steps))
    }
}
