//! How a variant or a setting changes a scenario's tree.

use crate::{Node, Result, Value, Variant};

/// The tree of a variant.
pub(crate) fn lay_over(base: &Node, name: &Node, overlay: &Node) -> Result<Node> {
    if name.key() == Variant::BASE {
        return Err(name.error("the variant `base` is the file itself").help("choose another name"));
    }
    if let Some(nested) = overlay.get("variants") {
        return Err(nested.error("a variant cannot have variants"));
    }
    let mut tree = base.clone();
    if overlay.get("expect").is_some() {
        tree.remove("expect");
    }
    let overlay = Node::new(Value::Map(overlay.entries()?.to_vec()), overlay.span.clone());
    adjusting(&mut tree, |tree| tree.merge(&overlay));
    Ok(tree)
}

/// Changes a tree so that `off`, `on` and `always` mean for the user's own invariants what they do for the others.
pub(crate) fn adjusting<T>(tree: &mut Node, change: impl FnOnce(&mut Node) -> T) -> T {
    let before = tree.get("invariants").and_then(|all| all.entries().ok()).unwrap_or_default().iter();
    let own: Vec<(Node, Node)> = before.filter(|(_, definition)| definition.get("holds").is_some()).cloned().collect();
    let result = change(tree);
    let Some(invariants) = tree.get_mut("invariants") else { return result };
    for (name, mut definition) in own {
        let Some(setting) = invariants.get_mut(name.key()) else { continue };
        match setting.flag() {
            Ok(false) => drop(invariants.remove(name.key())),
            Ok(true) => *setting = definition,
            Err(_) if setting.key().eq_ignore_ascii_case("always") => {
                definition.remove("within");
                *setting = definition;
            }
            Err(_) => {}
        }
    }
    result
}
