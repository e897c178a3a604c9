//! Colours, and turns of phrase that several outputs share. The output stream drops colours that it cannot show.

use anstyle::{AnsiColor, Style};
use churnsim_scenario::Violation;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();

/// `1 seed`, `2 seeds`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Where and when an invariant broke, such as `on s2 at 1m30s (false since 30s)`.
pub fn place_and_time(violation: &Violation) -> String {
    let node = violation.node.as_ref().map(|node| format!("on {node} ")).unwrap_or_default();
    let since =
        if violation.since == violation.at { String::new() } else { format!(" (false since {})", violation.since) };
    format!("{node}at {}{since}", violation.at)
}

pub fn healing(violation: &Violation) -> String {
    violation.healed.map_or("did not heal".to_owned(), |healed| format!("healed at {healed}"))
}
