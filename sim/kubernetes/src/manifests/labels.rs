//! Label selectors.

use churnsim_scenario::{Node, Result};

use super::{items_at, text_at};

/// Whether the labels have each of these, apart from those that are excused.
pub fn have_all(labels: &Node, wanted: &Node, excused: &[&str]) -> Result<bool> {
    let is_there = |(key, value): &(Node, Node)| {
        excused.contains(&key.key()) || labels.get(key.key()).is_some_and(|own| own.key() == value.key())
    };
    Ok(wanted.entries()?.iter().all(is_there))
}

/// Whether a selector with `matchLabels` and `matchExpressions` selects them. None selects nothing.
pub fn are_selected(labels: &Node, selector: Option<&Node>) -> Result<bool> {
    let Some(selector) = selector else { return Ok(false) };
    let mut is_selected = selector.read("matchLabels", |wanted| have_all(labels, wanted, &[]))?.unwrap_or(true);
    for expression in items_at(selector, "matchExpressions") {
        let own = labels.get(text_at(expression, "key"));
        let is_listed = own.is_some_and(|own| items_at(expression, "values").iter().any(|it| it.key() == own.key()));
        is_selected &= expression.need("operator")?.choice(&[
            ("In", is_listed),
            ("NotIn", !is_listed),
            ("Exists", own.is_some()),
            ("DoesNotExist", own.is_none()),
        ])?;
    }
    Ok(is_selected)
}
