//! What a system gives `churnsim fix` and `churnsim runbook` to work with.

/// How operators deal with a system. `docs/fix.md` has the formats of the texts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Guide {
    /// YAML lists of the changes that may mend a procedure.
    pub remedies: Vec<&'static str>,
    /// YAML maps of the real commands for verbs and conditions. A later one is laid over those before it.
    pub commands: Vec<&'static str>,
    /// What the commands may name of the whole system, such as its namespace.
    pub words: Vec<(&'static str, String)>,
    /// What the scenario says of the real hosts.
    pub given: Vec<Given>,
    /// The key of the release in the system's block, and the later releases that behave otherwise, from the oldest.
    pub later_releases: Option<(&'static str, Vec<String>)>,
    /// The groups whose hosts can change from one step to the next, such as `leader`.
    pub shifting_groups: Vec<String>,
}

/// One thing that is known of a real host at time 0.
#[derive(Clone, Debug)]
pub struct Given {
    /// The host.
    pub handle: String,
    /// What is known.
    pub detail: Detail,
    /// As the user would type it.
    pub text: String,
}

/// What a command may need to know of a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Detail {
    /// Its node's name.
    Name,
    /// Its address, or the DNS name that stands for that.
    Address,
    /// Its node ID.
    Id,
    /// The pod that it runs in.
    Pod,
}

impl Guide {
    /// Waits and other orders, which any system has.
    pub fn common() -> Self {
        Self {
            remedies: vec![include_str!("remedies.yaml")],
            commands: vec![include_str!("commands.yaml")],
            ..Self::default()
        }
    }
}
