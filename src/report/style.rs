//! Colours, lines, and turns of phrase that several outputs share. The output stream drops colours that it cannot show.

use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};
use churnsim_engine::Duration;
use churnsim_scenario::{Violation, one_line};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();

/// Like `writeln!`, but the result is one line that is no command to a CI runner, whatever users' text is in it.
macro_rules! say {
    ($out:expr, $($format:tt)*) => {
        $crate::report::style::write_line($out, &format!($($format)*))
    };
}
pub(crate) use say;

pub fn write_line(out: &mut impl Write, text: &str) -> Result<()> {
    let mut line = String::with_capacity(text.len());
    for (index, part) in text.split('\x1b').enumerate() {
        let parameters =
            part.strip_prefix('[').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
        let is_colour = parameters.is_some_and(|rest| rest.starts_with('m'));
        if index > 0 {
            line.push(if is_colour { '\x1b' } else { ' ' });
        }
        line.push_str(&one_line(part));
    }
    // GitHub Actions obeys a line that begins with `::`, and `##[` anywhere.
    if line.contains("::") && anstream::adapter::strip_str(&line).to_string().trim_start().starts_with("::") {
        line = line.replacen("::", ": :", 1);
    }
    writeln!(out, "{}", line.replace("##[", "# #["))
}

/// `1 seed`, `2 seeds`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A time to two or three digits: `3ms`, `2.1s`, `47s`, `1m19s`.
pub fn rough(time: Duration) -> Duration {
    let unit = match time {
        _ if time < Duration::secs(1) => Duration::millis(1),
        _ if time < Duration::secs(10) => Duration::millis(100),
        _ => Duration::secs(1),
    };
    (time.floor_to(Duration::millis(1)) + unit / 2).floor_to(unit)
}

/// When a violation was there: `From 47s to 1m50s`, `From 47s on` or `At 47s`.
pub fn period(violation: &Violation) -> String {
    let since = rough(violation.since);
    match violation.healed {
        Some(healed) if rough(healed) == since => {
            format!("At {since}, for {}", rough(healed.saturating_sub(violation.since)))
        }
        Some(healed) => format!("From {since} to {}", rough(healed)),
        None if violation.can_heal() => format!("From {since} on"),
        None => format!("At {since}"),
    }
}
