//! Steps of a valid scenario that are sure to get every run stuck. `check` reports them.

use std::path::Path;

use churnsim_scenario::{Errors, Node, Scenario, Source, Variant};

pub fn stuck_steps(scenario: &Scenario, errors: &mut Errors) {
    let path = Path::new(&scenario.path);
    let Some(Ok(file)) = path.is_file().then(|| Source::read(path).and_then(|source| source.document())) else {
        return;
    };
    for variant in &scenario.variants {
        let overlay = file.get("variants").and_then(|variants| variants.get(&variant.name));
        let get = |key| overlay.and_then(|overlay| overlay.get(key)).or_else(|| file.get(key));
        let begins_running = get("begin").is_none_or(|begin| begin.key().eq_ignore_ascii_case("settled"));
        let may_stick = get("expect").and_then(|expect| expect.get("stuck")).is_some_and(is_true);
        let steps = get("steps").filter(|_| begins_running && !may_stick).map_or(&[][..], Node::one_or_many);
        if let Some(host) = wiped_while_running(steps, variant) {
            let error = host.error(format!("`{host}` is still running here, and `wipe` needs a stopped host"));
            errors.push(error.help(format!("put `stop: {host}` or `kill: {host}` before it")));
        }
    }
}

/// Follows the steps only while it is certain which hosts they have stopped.
fn wiped_while_running<'a>(steps: &'a [Node], variant: &Variant) -> Option<&'a Node> {
    let mut stopped: Vec<&str> = Vec::new();
    let handles = |value: &'a Node| {
        let nodes = value.get("node").unwrap_or(value).one_or_many();
        nodes.iter().all(|node| variant.handles().iter().any(|handle| handle == node.key())).then_some(nodes)
    };
    for step in steps {
        let verb = |names: &[&str]| names.iter().find_map(|name| step.get(name));
        if let Some(nodes) = verb(&["stop", "kill", "leave"]) {
            stopped.extend(handles(nodes)?.iter().map(Node::key));
        } else if let Some(nodes) = verb(&["wipe"]) {
            let is_allowed = ["may_fail", "must_fail"].iter().any(|key| step.get(key).is_some_and(is_true));
            let running = handles(nodes)?.iter().find(|node| !stopped.contains(&node.key()));
            if running.is_some() && !is_allowed {
                return running;
            }
        } else {
            verb(&["wait", "until", "assert", "rename"])?;
        }
    }
    None
}

fn is_true(flag: &Node) -> bool {
    flag.flag().unwrap_or(false)
}
