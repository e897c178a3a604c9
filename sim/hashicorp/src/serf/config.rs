//! An agent's settings, and the changes that tell Serf's releases apart.
//!
//! Follows Serf v0.9.2 `serf/config.go`.

use churnsim_engine::Duration;

use crate::memberlist;

#[derive(Clone, Copy)]
pub struct Config {
    pub memberlist: memberlist::Config,
    pub log_prefix: &'static str,
    /// For how long a failed member is kept.
    pub reconnect_timeout: Duration,
    /// For how long an agent that leaves waits for the news to spread.
    pub leave_propagate_delay: Duration,
    pub rejoin_after_leave: bool,
    pub resolves_name_conflicts: bool,
}

impl Config {
    pub const DEFAULT: Self = Self {
        memberlist: memberlist::Config::LAN,
        log_prefix: "serf: ",
        reconnect_timeout: Duration::hours(24),
        leave_propagate_delay: Duration::secs(1),
        rejoin_after_leave: false,
        resolves_name_conflicts: true,
    };
}

crate::switches! {
    forced_leave_event "Forcing a failed member to leave raises EventMemberLeave",
    timed_intents "Intents about unknown names are dropped after 5 minutes",
    replay_left_later "Push/pull replays a left member's intent at its time plus one",
    prune "`force-leave -prune` exists",
    store_leave_time "A repeated leave intent is recorded, so it does not echo",
    leave_despite_timeouts "A leave goes on when one of its broadcasts times out",
}
