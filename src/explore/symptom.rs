//! What makes two violations the same.

use churnsim_scenario::{Run, Violation};

/// An invariant, and the reason why it broke without the particulars.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symptom {
    pub invariant: String,
    reason: String,
}

impl Symptom {
    /// Handles, addresses, IDs and counts all have a digit. What follows the first clause goes into particulars.
    pub fn of(violation: &Violation) -> Self {
        let sentence = violation.detail.split(". ").next().unwrap_or_default();
        let first_clause = sentence.split(", and ").next().unwrap_or_default();
        let words = first_clause.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
        Self { invariant: violation.invariant.clone(), reason: words.collect::<Vec<_>>().join(" ") }
    }

    pub fn find_in<'a>(&self, run: &'a Run) -> Option<&'a Violation> {
        run.violation(&self.invariant).filter(|violation| Self::of(violation) == *self)
    }
}

#[cfg(test)]
mod tests {
    use churnsim_engine::Duration;

    use super::*;

    fn symptom(detail: &str) -> Symptom {
        let (at, since) = (Duration::ZERO, Duration::ZERO);
        Symptom::of(&Violation { invariant: "it".into(), node: None, at, since, healed: None, detail: detail.into() })
    }

    #[test]
    fn nodes_and_numbers_do_not_tell_reasons_apart_but_words_do() {
        assert_eq!(symptom("s1 lists s2 (10.0.0.2) as failed"), symptom("c1 lists s3 (10.0.0.9) as failed"));
        assert_ne!(symptom("s1 lists s2 as failed"), symptom("s1 lists s2 as left"));
    }
}
