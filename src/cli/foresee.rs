//! Steps of a valid scenario that are sure to get every run stuck. `check` reports them.

use std::collections::BTreeSet;

use churnsim_scenario::{Errors, Node, Variant};

pub fn stuck_steps(variant: &Variant, errors: &mut Errors) {
    let tree = &variant.tree;
    let begins_running = tree.get("begin").is_none_or(|begin| begin.key().eq_ignore_ascii_case("settled"));
    let Some(steps) = tree.get("steps").filter(|_| !tree.at("expect.stuck").is_some_and(is_true)) else { return };
    let handles = variant.handles();
    let stopped = handles.iter().map(String::as_str).filter(|_| !begins_running).collect();
    if let Err(host) = (Outlook { handles, stopped, is_any_stopped: false }).follow(steps) {
        let error = host.error(format!("`{host}` is still running here, and `wipe` needs a stopped host"));
        errors.push(error.help(format!("put `stop: {host}` or `kill: {host}` before it")));
    }
}

/// Which hosts may be stopped at some step.
struct Outlook<'a> {
    handles: &'a [String],
    stopped: BTreeSet<&'a str>,
    /// A step has stopped hosts that only a run can name.
    is_any_stopped: bool,
}

impl<'a> Outlook<'a> {
    /// The error is a node that is wiped though it must be running. A loop is followed for its first turn.
    fn follow(&mut self, steps: &'a Node) -> Result<(), &'a Node> {
        for step in steps.one_or_many() {
            let verb = |names: &[&str]| names.iter().find_map(|name| step.get(name));
            let nodes = |names| verb(names).map_or(&[][..], |value| value.get("node").unwrap_or(value).one_or_many());
            if ["may_fail", "must_fail"].iter().any(|key| step.get(key).is_some_and(is_true)) {
                // It can end half-way.
                self.is_any_stopped = true;
            } else if let Some(body) = verb(&["repeat", "for_each"]).and_then(|block| block.get("steps")) {
                self.follow(body)?;
            } else if verb(&["parallel", "one_of"]).is_some() {
                self.is_any_stopped = true;
            }
            if let Some(running) = nodes(&["wipe"]).iter().find(|node| self.is_running(node.key())) {
                return Err(running);
            }
            for node in nodes(&["stop", "kill", "leave"]) {
                self.is_any_stopped |= !self.is_handle(node.key());
                self.stopped.insert(node.key());
            }
            nodes(&["start", "restart", "recreate"]).iter().for_each(|node| _ = self.stopped.remove(node.key()));
        }
        Ok(())
    }

    fn is_handle(&self, word: &str) -> bool {
        self.handles.iter().any(|handle| handle == word)
    }

    fn is_running(&self, word: &str) -> bool {
        !self.is_any_stopped
            && if self.is_handle(word) { !self.stopped.contains(word) } else { self.stopped.is_empty() }
    }
}

fn is_true(flag: &Node) -> bool {
    flag.flag().unwrap_or(false)
}
