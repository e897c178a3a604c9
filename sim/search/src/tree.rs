//! Builds and edits YAML trees.

use churnsim_scenario::keys::is_modifier;
use churnsim_scenario::{Node, Source, Value};

pub fn node(value: Value) -> Node {
    Node::new(value, Source::new("a generated scenario", "").span(0..0))
}

pub fn scalar(text: impl ToString) -> Node {
    node(Value::Scalar(text.to_string()))
}

/// A map of one entry.
pub fn entry(key: &str, value: Node) -> Node {
    node(Value::Map(vec![(scalar(key), value)]))
}

/// A copy in which `change` has replaced each scalar other than a key. `None` leaves it out of its list or map.
pub fn map_scalars(tree: &Node, change: &mut impl FnMut(&Node) -> Option<Node>) -> Option<Node> {
    let value = match &tree.value {
        Value::Null => Value::Null,
        Value::Scalar(_) => return change(tree),
        Value::List(items) => Value::List(items.iter().filter_map(|item| map_scalars(item, change)).collect()),
        Value::Map(entries) => Value::Map(
            entries.iter().filter_map(|(key, value)| Some((key.clone(), map_scalars(value, change)?))).collect(),
        ),
    };
    Some(Node::new(value, tree.span.clone()))
}

/// The verb of a step.
pub fn verb(step: &Node) -> &str {
    let keys = step.entries().unwrap_or_default().iter().map(|(key, _)| key.key());
    step.as_text().into_iter().chain(keys).find(|key| !is_modifier(key)).unwrap_or_default()
}

/// The lists of steps within a step, each with what it adds to the numbers of those steps.
pub fn bodies(step: &Node) -> Vec<(String, &Node)> {
    match (verb(step), step.get(verb(step))) {
        ("for_each" | "repeat", Some(args)) => Vec::from_iter(args.get("steps").map(|body| (String::new(), body))),
        ("parallel" | "one_of", Some(args)) => {
            (1..).map(|number| format!("{number}.")).zip(args.one_or_many()).collect()
        }
        _ => Vec::new(),
    }
}

/// Every step at any depth, with its number.
pub fn numbered<'a>(list: &'a Node, prefix: &str) -> Vec<(String, &'a Node)> {
    let mut steps = Vec::new();
    for (index, step) in (1..).zip(list.one_or_many()) {
        steps.push((format!("{prefix}{index}"), step));
        steps
            .extend(bodies(step).into_iter().flat_map(|(own, body)| numbered(body, &format!("{prefix}{index}.{own}"))));
    }
    steps
}

/// The step of a scenario that has that number, such as `4.1`.
pub fn step_at<'a>(tree: &'a Node, number: &str) -> Option<&'a Node> {
    numbered(tree.get("steps")?, "").into_iter().find(|(own, _)| own == number).map(|(_, step)| step)
}
