//! The nodes' states at one instant, and where they disagree.

use churnsim_engine::Duration;
use indexmap::IndexMap;
use serde_json::Value;

use crate::plan::describe_host;
use crate::{Driver, System, Wanted};

/// Every node's state at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// When.
    pub at: Duration,
    /// What each node knows.
    pub nodes: Vec<Value>,
    /// Where nodes differ on what they should agree on, in plain words.
    pub disagreements: Vec<String>,
}

impl State {
    pub(super) fn of<S: System>(system: &S, driver: &impl Driver<S>, at: Duration) -> Self {
        let hosts = driver.hosts().ids().filter(|&host| driver.exists(host));
        let nodes: Vec<Value> = hosts.map(|host| describe_host(driver, host, Wanted::All)).collect();
        let disagreements =
            system.presentation().agreed().iter().flat_map(|path| disagreements(&nodes, path)).collect();
        Self { at, nodes, disagreements }
    }
}

/// The items at a path that only some of the running nodes have. A node with nothing there has no view.
fn disagreements(nodes: &[Value], path: &str) -> Vec<String> {
    let pointer = format!("/{}", path.replace('.', "/"));
    let mut viewers = Vec::new();
    let mut holders = IndexMap::<String, Vec<&str>>::new();
    for node in nodes.iter().filter(|node| node["running"] == true) {
        let items = node
            .pointer(&pointer)
            .map_or(&[][..], |view| view.as_array().map_or(std::slice::from_ref(view), Vec::as_slice));
        let handle = node["handle"].as_str().unwrap_or_default();
        viewers.extend(items.iter().any(|item| item != "").then_some(handle));
        for item in items.iter().filter(|item| *item != "") {
            let words = item
                .as_object()
                .map_or(vec![item], |fields| fields.values().filter(|value| !value.is_boolean()).collect());
            let words: Vec<String> =
                words.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned)).collect();
            holders.entry(words.join(" ")).or_default().push(handle);
        }
    }
    let list =
        |handles: &[&str]| if handles.len() > 6 { format!("{} nodes", handles.len()) } else { handles.join(", ") };
    let partial = holders.iter().filter(|(_, have)| have.len() < viewers.len()).map(|(item, have)| {
        let lack: Vec<&str> = viewers.iter().copied().filter(|viewer| !have.contains(viewer)).collect();
        format!("{path}: `{item}` is on {}, but not on {}", list(have), list(&lack))
    });
    partial.collect()
}
