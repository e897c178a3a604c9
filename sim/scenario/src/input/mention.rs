//! What an error may repeat of the input. A text that was not understood can be a pasted credential, so it is withheld
//! unless its shape shows that it is none.

use std::path::Path;

use super::Node;

const WITHHELD: &str = "(withheld)";
const EXTENSIONS: [&str; 7] = ["d", "hcl", "json", "sql", "xml", "yaml", "yml"];

/// Whether the text is a short number, duration, version or handle, or a slip for one: `30`, `5 sceonds`, `v1.x`, `s9`.
pub(super) fn is_figure(text: &str) -> bool {
    let number = text.strip_prefix(|first: char| first.is_ascii_lowercase() || first == '-').unwrap_or(text);
    let runs = |is_part: fn(char) -> bool| number.split(move |letter| !is_part(letter)).filter(|run| !run.is_empty());
    number.starts_with(|first: char| first.is_ascii_digit())
        && number.len() <= 15
        && number.chars().all(|letter| letter.is_ascii_alphanumeric() || " .%".contains(letter))
        && runs(|letter| letter.is_ascii_digit()).all(|digits| digits.len() <= 5)
        && runs(|letter| letter.is_ascii_alphabetic()).count() <= 2
        && number.chars().filter(char::is_ascii_uppercase).count() <= 1
}

/// Whether the text is spelt as keys and verbs are: `retry_join`, `replicasCount`, `chi-0`, `a.s1`.
pub(super) fn is_word(text: &str) -> bool {
    let is_part = |part: &str| {
        let capitals = part.chars().filter(char::is_ascii_uppercase).count();
        let is_letters = part.chars().all(|letter| letter.is_ascii_alphabetic());
        is_letters && capitals * 3 <= part.len() || part.len() <= 5 && is_figure(part)
    };
    (1..=60).contains(&text.len()) && text.split(['_', '-', '.', '/']).all(is_part)
}

/// Whether the text is spelt like a key of a map, or an index of a list.
pub(crate) fn is_key(text: &str) -> bool {
    is_word(text) || is_figure(text)
}

/// A figure in backquotes. Any other text is withheld.
pub(super) fn figure(text: &str) -> String {
    if is_figure(text.trim()) { format!("`{}`", text.trim()) } else { WITHHELD.to_owned() }
}

/// A name in backquotes, for an error. A text that is not spelt like a name is withheld.
pub fn mention(text: &str) -> String {
    if is_word(text) { format!("`{text}`") } else { figure(text) }
}

/// Whether a text that names no file can be taken for a path all the same.
pub(super) fn is_path(text: &str) -> bool {
    let is_known = |end: &std::ffi::OsStr| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known));
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_-./~ ".contains(letter));
    is_plain && Path::new(text).extension().is_some_and(is_known)
}

impl Node {
    /// This key or word in backquotes, for an error. It is withheld if it may be a secret.
    pub fn mention(&self) -> String {
        self.mention_if(is_key(self.key()))
    }

    pub(super) fn mention_if(&self, is_harmless: bool) -> String {
        if !is_harmless || self.is_secret() {
            return WITHHELD.to_owned();
        }
        self.disclose();
        format!("`{}`", self.key())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_shown_and_credentials_are_not() {
        for slip in ["30", "5 sceonds", "1h30", "v1.x", "s9", "10.0.0.256", "retry_jion", "replicasCuont", "a.s4"] {
            assert_eq!(mention(slip), format!("`{slip}`"));
        }
        let uuid = "b1gs33cr-3t00-4a1b-8c2d-0123456789ab";
        for secret in
            ["hunter2", "SECRET", "s3cr3t0k3n", "pUqJrVyVRj5jsiYEkM/tFQ==", uuid, "encrypt:abc", "a b", "12345678"]
        {
            assert_eq!(mention(secret), WITHHELD, "{secret}");
        }
    }
}
