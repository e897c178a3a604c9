//! Consul's versions, and the upstream changes that tell them apart.

use std::fmt;

use churnsim_scenario::{Node, Result};

/// A release of Consul.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u16, pub u16, pub u16);

impl Version {
    /// The first release that is modelled.
    pub const OLDEST: Self = Self(0, 5, 0);
    /// The last release whose changes are known.
    pub const NEWEST: Self = Self(2, 0, 1);
    /// The release that the model has been compared with.
    pub const RECORDED: Self = Self(1, 7, 3);

    /// Reads `1.7.3`, `1.10` or `v1.15.4+ent`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim().trim_start_matches(['v', 'V']).split(['+', '-']).next()?;
        match numbers.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u16>>>()?[..] {
            [major, minor] => Some(Self(major, minor, 0)),
            [major, minor, patch] => Some(Self(major, minor, patch)),
            _ => None,
        }
    }

    pub(crate) fn read(node: &Node) -> Result<Self> {
        match Self::parse(node.key()) {
            Some(version) if version >= Self::OLDEST => {
                if node.key().trim().trim_end_matches("+ent") == version.to_string() {
                    node.disclose();
                }
                Ok(version)
            }
            Some(_) => Err(node.error(format!("versions before {} are not modelled", Self::OLDEST))),
            None => Err(node.expected("a version such as 1.7.3")),
        }
    }

    /// What the model of this release rests on.
    pub fn evidence(self) -> String {
        match self {
            Self::RECORDED => "checked against the real binary".to_owned(),
            _ if self > Self::NEWEST => format!("newer than is known, so modelled as {}", Self::NEWEST),
            _ => format!("from source; checked on {} only", Self::RECORDED),
        }
    }

    /// Why HashiCorp does not support the step from this release to that one, if it does not.
    pub(crate) fn upgrade_obstacle(self, to: Self, edition: Edition) -> Option<String> {
        let series = |version: Self| (version.0, version.1);
        let is_long_term =
            |version| edition == Edition::Enterprise && [(1, 15), (1, 18), (1, 21)].contains(&series(version));
        let is_documented =
            (Self(1, 2, 4)..Self(1, 7, 0)).contains(&self) && (Self(1, 6, 9)..Self(1, 7, 0)).contains(&to);
        let most = if is_long_term(self) && is_long_term(to) { 3 } else { 2 };
        match to.series_number().saturating_sub(self.series_number()) {
            _ if to < self => Some(format!("HashiCorp supports no downgrade, such as from {self} to {to}")),
            hops if hops > most && !is_documented => {
                Some(format!("from {self} to {to} is {hops} releases at once, and HashiCorp supports at most {most}"))
            }
            _ => None,
        }
    }

    /// Counts the release series: 0.9 is followed by 1.0, and 1.22 by 2.0.
    fn series_number(self) -> u32 {
        let first_of_major = [0, 10, 33].get(usize::from(self.0)).copied().unwrap_or(u32::from(self.0) * 100);
        first_of_major + u32::from(self.1)
    }
}

/// Enterprise has the same rules as the community edition, unless a setting turns on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    Community,
    Enterprise,
}

impl Edition {
    pub fn of(version: &Node) -> Self {
        if version.key().to_lowercase().contains("ent") { Self::Enterprise } else { Self::Community }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}.{}", self.0, self.1, self.2))
    }
}

/// One upstream change, which `behaviour` can turn on or off by itself.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// Its key under `behaviour`.
    pub name: &'static str,
    /// The first release that has it.
    pub since: Version,
    /// The first patch release that has it, in each older series that got it.
    pub backports: &'static [Version],
    /// What it does.
    pub doc: &'static str,
    field: fn(&mut Behaviour) -> &mut bool,
}

impl Switch {
    /// Whether that release has the change.
    pub fn is_in(&self, version: Version) -> bool {
        let is_patched = |first: &Version| (first.0, first.1) == (version.0, version.1) && version >= *first;
        version >= self.since || self.backports.iter().any(is_patched)
    }

    pub(crate) fn set(&self, behaviour: &mut Behaviour, is_on: bool) {
        *(self.field)(behaviour) = is_on;
    }
}

macro_rules! switches {
    ($($name:ident $since:tt $(also $backport:tt)* $doc:literal,)*) => {
        /// Which upstream changes an agent has.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Behaviour {
            $(#[doc = $doc] pub $name: bool,)*
        }

        impl Switch {
            /// Every switch, by layer and then by age.
            pub const ALL: &[Self] = &[$(Self {
                name: stringify!($name),
                since: Version $since,
                backports: &[$(Version $backport),*],
                doc: $doc,
                field: |behaviour| &mut behaviour.$name,
            },)*];
        }
    };
}

impl Behaviour {
    pub fn of(version: Version) -> Self {
        let mut behaviour = Self::default();
        Switch::ALL.iter().for_each(|switch| switch.set(&mut behaviour, switch.is_in(version)));
        behaviour
    }
}

switches! {
    // memberlist
    veto_single_alive (0, 5, 1) "The merge veto also checks each single alive message, not just a join",
    tcp_fallback (0, 6, 0) "A probe that gets no UDP answer also pings over TCP",
    lifeguard (0, 7, 0) "Nacks, awareness, confirmed suspicions, and a ping that tells its target it is suspect",
    gossip_to_the_dead (0, 7, 2) "Gossip also goes to suspect members, and to dead ones for 30 s",
    scaled_suspicion (0, 7, 2) "A suspicion's length scales with log10(n), not with ceil(log10(n + 1))",
    remember_the_dead (0, 8, 0) "A dead member is forgotten after 30 s, not at the end of the round of probes",
    short_suspicion (0, 9, 0) "The suspicion multiplier is 4 by default, not 5",
    reclaim_dead_address (1, 5, 1) "A name that has been dead for 30 s may come back at a new address",
    left_state (1, 7, 0) "memberlist tells left from dead, and a left name may come back at a new address at once",
    veto_skips_left (1, 7, 3) "The merge veto passes over members that have left",
    forget_left (1, 11, 2) also (1, 10, 8) also (1, 9, 17) "memberlist forgets left members as it does dead ones",
    // Serf
    forced_leave_event (0, 6, 0) "Forcing a failed member to leave raises EventMemberLeave",
    timed_intents (0, 7, 0) "Intents about unknown names are dropped after 5 minutes",
    replay_left_later (1, 1, 0) "Push/pull replays a left member's intent at its time plus one",
    leave_propagation (1, 1, 0) "An agent that leaves waits 3 s for the news to spread",
    prune (1, 6, 2) "`force-leave -prune` exists",
    store_leave_time (1, 8, 1) also (1, 7, 5) also (1, 6, 7) "A repeated leave intent is recorded, so it does not echo",
    leave_despite_timeouts (1, 11, 3) "A leave goes on when one of its broadcasts times out",
    // Raft
    raft_multiplier (0, 7, 0) "Raft's timeouts are scaled by `performance.raft_multiplier`, 5 by default",
    logged_configuration (0, 7, 0) "Peer changes take effect when appended, and `peers.json` is only for recovery",
    raft_ids (1, 0, 0) "Raft protocol 3: peers are known by node ID, and join as non-voters",
    removed_never_stand (1, 11, 0) also (1, 10, 4) "A removed server does not stand, even if its removal is uncommitted",
    non_voters_never_stand (1, 11, 2) also (1, 10, 7) "Nor does a non-voter, even if that configuration is uncommitted",
    votes_need_membership (1, 13, 0) "A vote is refused to a candidate that is not a voter in the configuration",
    capped_heartbeat_back_off (1, 13, 4) "A failed heartbeat is repeated within half the heartbeat timeout",
    pre_vote (1, 21, 0) "A candidate asks for pre-votes before it raises its term",
    // The agent
    sync_local_only (0, 5, 1) "A full sync pushes services that the catalog lacks",
    coordinates (0, 6, 0) "Every agent sends its network coordinate to the leader every 15 to 30 s",
    server_list (0, 7, 0) "A client rotates through its servers, and does not pick one at random",
    rpc_hold (0, 7, 0) "A request that finds no leader is retried for `rpc_hold_timeout`",
    bootstrap_asks_peers (0, 7, 0) "`bootstrap_expect` first asks the other servers whether they have peers",
    client_leaves_on_term (0, 7, 0) "A client leaves on SIGTERM by default",
    autopilot (0, 8, 0) "Autopilot removes dead servers",
    node_ids (0, 8, 0) "Members and catalog nodes carry a node ID, and a join is vetoed if two share one",
    reconcile_despite_errors (0, 9, 3) "A member that cannot be reconciled does not end the leader's pass",
    leave_drain (1, 0, 0) "A leaving server refuses requests for 5 s before it exits",
    sync_on_new_server (1, 0, 1) "A new server or leader brings a full sync, not just an earlier retry",
    promote_at_once (1, 0, 1) "Autopilot promotes every stable server, not only as many as make an odd number of voters",
    remove_failed_non_voters (1, 2, 3) "Autopilot removes a failed non-voter however many servers are dead",
    catalog_rename (1, 2, 3) "A known node ID under a new name renames the catalog node, and a name is reserved for its ID",
    reap_removes_server (1, 4, 3) "EventMemberReap removes a server from the lookup map and the server list",
    ignore_failed_unregistered (1, 5, 0) "A failed member that the catalog lacks is not registered",
    replace_failed_node (1, 5, 1) "A new node ID may take the name of a catalog node whose serfHealth is critical",
    stale_sync_reads (1, 5, 2) "A full sync may read from any server",
    min_quorum (1, 6, 2) "`autopilot.min_quorum` exists",
    remove_any_minority (1, 7, 0) "Autopilot removes up to (n - 1) / 2 of n voters, so one of three. Before, fewer than n / 2, rounded down",
    update_adds_to_list (1, 7, 0) "EventMemberUpdate adds a server to a client's server list",
    update_adds_to_lookup (1, 7, 3) "EventMemberUpdate adds a server to the lookup map",
    autopilot_library (1, 9, 0) "Autopilot matches servers by ID, removes as many as is safe, and updates an address in place",
    lookup_error (1, 9, 2) also (1, 8, 8) also (1, 7, 12) "A leader missing from the lookup map gives its own error, at once",
    transfer_on_leave (1, 11, 0) also (1, 10, 8) also (1, 8, 17) "A leader that leaves transfers leadership first",
    names_ignore_case (1, 11, 4) "The node ID veto and the leader's reconcile compare names without letter case",
    autopilot_on_followers (1, 12, 0) "Followers track server health too",
    growing_rpc_back_off (1, 15, 0) "The wait before each retry of a request doubles",
    rejoin_age_limit (1, 15, 3) "A server that was down for longer than `server_rejoin_age_max` refuses to start",
    guarded_lookup_remove (2, 0, 1) "A lookup entry is deleted only if its ID, name and address are the departing member's",
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backport_covers_only_later_patches_of_its_own_series() {
        let has_it = |text| Behaviour::of(Version::parse(text).unwrap()).store_leave_time;
        assert_eq!(["1.6.7", "1.7.3", "1.7.5", "1.8.0", "1.8.1"].map(has_it), [true, false, true, false, true]);
    }

    #[test]
    fn an_upgrade_takes_two_releases_or_a_documented_path() {
        let is_supported = |from, to, edition| {
            Version::parse(from).unwrap().upgrade_obstacle(Version::parse(to).unwrap(), edition).is_none()
        };
        for (from, to) in [("1.15.4", "1.17.9"), ("1.21.7", "2.0.1"), ("1.3.1", "1.6.10"), ("1.7.3", "1.7.3")] {
            assert!(is_supported(from, to, Edition::Community), "{from} to {to}");
        }
        for (from, to) in [("1.15.4", "1.18.0"), ("1.20.2", "2.0.0"), ("1.3.1", "1.7.3"), ("1.7.3", "1.7.2")] {
            assert!(!is_supported(from, to, Edition::Community), "{from} to {to}");
        }
        assert!(is_supported("1.15.4", "1.18.0", Edition::Enterprise));
        assert!(!is_supported("1.16.0", "1.19.0", Edition::Enterprise));
    }

    #[test]
    fn one_point_ten_comes_after_one_point_nine() {
        assert!(Version::parse("1.10") > Version::parse("1.9.17"));
        assert_eq!(Version::parse("v1.15.4+ent"), Some(Version(1, 15, 4)));
        assert_eq!(["1", "1.x", "latest", "1.2.3.4"].map(Version::parse), [None; 4]);
    }
}
