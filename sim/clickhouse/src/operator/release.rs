//! What tells the operator's releases apart.

use churnsim_scenario::{Definition, Node, Result};

use crate::input::Version;

pub const OLDEST: Version = Version(0, 25, 6);
pub const NEWEST: Version = Version(0, 27, 2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RestartNewHosts {
    Never,
    OnError,
    Always,
}

pub struct Behaviour {
    pub restart_new_hosts: RestartNewHosts,
    pub publish_new_hosts_early: bool,
    pub drop_after_completed: bool,
    pub skip_restart_on_image_change: bool,
    pub retry_drop: bool,
}

/// Each switch's name, its first release and its meaning.
const SWITCHES: [(&str, &str, &str); 5] = [
    (
        "restart_new_hosts",
        "0.27.2",
        "`never`, `on_error` or `always`: restart the hosts that a pass has created, once the cluster is published. 0.27.2 has `on_error`; `always` is the proposal in #2013",
    ),
    (
        "publish_new_hosts_early",
        "none",
        "List a new host in `remote_servers` before its pod is created. Upstream rejected this",
    ),
    ("drop_after_completed", "0.26.0", "Drop removed replicas from Keeper after the status is `Completed`"),
    ("skip_restart_on_image_change", "0.26.2", "Leave the restart to the StatefulSet if the image changes too"),
    ("retry_drop", "none", "Repeat `SYSTEM DROP REPLICA` until the session has expired, as in PR #2047"),
];

impl Behaviour {
    pub fn read(version: Version, overrides: Option<&Node>) -> Result<Self> {
        overrides.map(|node| node.fields(SWITCHES.map(|(name, ..)| name))).transpose()?;
        let given = |index: usize| overrides.and_then(|node| node.get(SWITCHES[index].0));
        let is_released = |index: usize| Version::parse(SWITCHES[index].1).is_some_and(|since| version >= since);
        let flag = |index| given(index).map_or(Ok(is_released(index)), Node::flag);
        let restarts = [
            ("never", RestartNewHosts::Never),
            ("on_error", RestartNewHosts::OnError),
            ("always", RestartNewHosts::Always),
        ];
        Ok(Self {
            restart_new_hosts: given(0)
                .map_or(Ok(restarts[usize::from(is_released(0))].1), |node| node.choice(&restarts))?,
            publish_new_hosts_early: flag(1)?,
            drop_after_completed: flag(2)?,
            skip_restart_on_image_change: flag(3)?,
            retry_drop: flag(4)?,
        })
    }

    pub fn reference() -> Vec<Definition> {
        SWITCHES.iter().map(|(name, since, doc)| Definition::plain(*name, *since, *doc)).collect()
    }
}
