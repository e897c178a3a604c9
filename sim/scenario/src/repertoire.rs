//! What a system gives `churnsim explore` and `churnsim shrink` to work with.

/// The material from which procedures are generated. It describes what operators do, and no fault.
#[derive(Clone, Debug, Default)]
pub struct Repertoire {
    /// A YAML list of moves, as under the scenario key `explore.moves`.
    pub moves: &'static str,
    /// What the moves can act on in this scenario.
    pub targets: Vec<Target>,
    /// The counts of hosts in the system's block.
    pub sizes: Vec<Size>,
}

impl Repertoire {
    /// Restarts, renames, moves, wipes, pauses and cuts off one of these hosts at a time.
    pub fn lifecycle(handles: Vec<String>) -> Self {
        let targets = handles.into_iter().map(|handle| Target { role: "host", words: vec![("$node", handle)] });
        Self { moves: include_str!("moves.yaml"), targets: targets.collect(), sizes: Vec::new() }
    }
}

/// One thing that a move can act on.
#[derive(Clone, Debug)]
pub struct Target {
    /// What a move's `on` calls it, such as `server`.
    pub role: &'static str,
    /// The placeholders that it fills in, such as `$node`, each with its text.
    pub words: Vec<(&'static str, String)>,
}

/// A count of hosts that shrinking may lower.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Its key, at any depth of the system's block.
    pub key: &'static str,
    /// Below this, the system fails for lack of hosts.
    pub least: u64,
}
