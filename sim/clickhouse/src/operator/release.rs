//! What tells the operator's releases apart.

use churnsim_scenario::{Definition, Node, Result};

use crate::config::Version;

pub const OLDEST: Version = Version(0, 25, 6);
pub const NEWEST: Version = Version(0, 27, 3);

/// Declares each switch with its name, its first release and its meaning.
macro_rules! switches {
    ($($variant:ident $name:literal $since:literal $doc:literal,)*) => {
        #[derive(Clone, Copy)]
        pub enum Switch {
            $($variant,)*
        }

        const SWITCHES: &[(&str, &str, &str)] = &[$(($name, $since, $doc),)*];
    };
}

switches! {
    RestartNewHosts "restart_new_hosts" "0.27.2"
        "`never`, `on_error` or `always`: restart the hosts that a pass has created, once the cluster is published. 0.27.2 has `on_error`; `always` is the proposal in #2013",
    PublishNewHostsEarly "publish_new_hosts_early" "none"
        "List a new host in `remote_servers` before its pod is created. Upstream rejected this",
    DropAfterCompleted "drop_after_completed" "0.26.0" "Drop removed replicas from Keeper after the status is `Completed`",
    SuspendAborts "suspend_aborts" "0.26.0" "`suspend` cancels a pass and sets `Aborted`. Before, it only held back new passes",
    ReadsRecreatePolicy "read_recreate_policy" "0.26.0" "Follow `statefulSet.recreate.onDataLoss` and `onUpdateFailure`",
    SkipRestartOnImageChange "skip_restart_on_image_change" "0.26.2"
        "Leave the restart for a setting to the StatefulSet, if the image changes too",
    ImageBeforeRollingUpdate "image_before_rolling_update" "0.26.3" "The same with `restart: RollingUpdate` (PR #1956)",
    ResumeAborted "resume_aborted" "0.27.0" "Start an aborted pass again when a pod turns ready",
    AlwaysHasWork "always_has_work" "0.27.1" "Run a pass for an unchanged spec even if the container has its own `command`",
    SkipRestartOnPodChange "skip_restart_on_pod_change" "0.27.1"
        "Leave the restart to the StatefulSet if that is missing, or if the containers or their variables change",
    AbortOnFailedCreate "abort_on_failed_create" "0.27.1" "Abort if a StatefulSet cannot be created because the old one lingers",
    RecoveryUnderOnStatus "recovery_under_on_status" "0.27.2" "Read `recovery.onStatus`, and no longer `recovery.from`",
    SpareLastReplica "spare_last_replica" "0.27.3"
        "Take a shard's unhealthy hosts first, and put off a change of its last healthy one (PR #2046)",
    ExcludeOnImageChange "exclude_on_image_change" "0.27.3" "Take a host out of the Service before its image changes (#2055)",
    ReadsOnLostVolume "read_on_lost_volume" "0.27.3" "Follow `drop.replicas.onLostVolume`, which earlier releases ignore",
    RetryDrop "retry_drop" "none" "Repeat `SYSTEM DROP REPLICA` until the session has expired, as in PR #2047",
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RestartNewHosts {
    Never,
    OnError,
    Always,
}

/// The block's `behaviour`: the switches that are set whatever the release.
#[derive(Clone, Copy)]
pub struct Overrides {
    switches: [Option<bool>; SWITCHES.len()],
    restart_new_hosts: Option<RestartNewHosts>,
}

/// What one release does.
#[derive(Clone, Copy)]
pub struct Behaviour {
    switches: [bool; SWITCHES.len()],
    pub restart_new_hosts: RestartNewHosts,
}

impl Overrides {
    pub fn read(node: Option<&Node>) -> Result<Self> {
        let mut overrides = Self { switches: [None; SWITCHES.len()], restart_new_hosts: None };
        let Some(node) = node else { return Ok(overrides) };
        node.fields(SWITCHES.iter().map(|(name, ..)| *name))?;
        let restarts = [
            ("never", RestartNewHosts::Never),
            ("on_error", RestartNewHosts::OnError),
            ("always", RestartNewHosts::Always),
        ];
        for (index, (name, ..)) in SWITCHES.iter().enumerate() {
            if index == Switch::RestartNewHosts as usize {
                overrides.restart_new_hosts = node.read(name, |choice| choice.choice(&restarts))?;
            } else {
                overrides.switches[index] = node.read(name, Node::flag)?;
            }
        }
        Ok(overrides)
    }

    pub fn on(self, version: Version) -> Behaviour {
        let is_released = |index: usize| Version::parse(SWITCHES[index].1).is_some_and(|since| version >= since);
        let by_release = if is_released(Switch::RestartNewHosts as usize) {
            RestartNewHosts::OnError
        } else {
            RestartNewHosts::Never
        };
        Behaviour {
            switches: std::array::from_fn(|index| self.switches[index].unwrap_or_else(|| is_released(index))),
            restart_new_hosts: self.restart_new_hosts.unwrap_or(by_release),
        }
    }
}

/// The releases after that one in which a switch comes on, from the oldest.
pub fn changes_after(version: Version) -> Vec<String> {
    let dated = SWITCHES.iter().filter_map(|(_, since, _)| Version::parse(since));
    let later = std::collections::BTreeSet::from_iter(dated.filter(|since| *since > version));
    later.iter().map(Version::to_string).collect()
}

impl Behaviour {
    pub fn has(&self, switch: Switch) -> bool {
        self.switches[switch as usize]
    }

    pub fn reference() -> Vec<Definition> {
        SWITCHES.iter().map(|(name, since, doc)| Definition::plain(*name, *since, *doc)).collect()
    }
}
