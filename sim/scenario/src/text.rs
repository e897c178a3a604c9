//! Users' text, made safe for a line of output.

use std::borrow::Cow;

/// The text with a space for each line break or other control character. So it cannot begin a line of its own, which
/// a CI runner might take for a command, nor drive a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let is_unsafe = |letter: char| letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}');
    if text.contains(is_unsafe) { text.trim_end().replace(is_unsafe, " ").into() } else { text.into() }
}
