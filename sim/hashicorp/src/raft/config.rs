//! A server's settings, the changes that tell Raft's releases apart, and its notable branches.
//!
//! Follows raft v1.1.2 `config.go`.

use churnsim_engine::{Duration, NodeId};

use super::ServerId;

/// Stands for the certificate with which the servers of one cluster know each other. The default is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Certificate(pub u32);

#[derive(Clone, Copy)]
pub struct Config {
    pub id: ServerId,
    /// Both the heartbeat timeout and the election timeout.
    pub timeout: Duration,
    pub lease: Duration,
    /// An idle leader sends its commit index after one to two of these.
    pub commit_timeout: Duration,
    pub is_pre_vote_disabled: bool,
    /// Whether it starts a cluster of one if it has no state.
    pub bootstraps_alone: bool,
    pub certificate: Certificate,
}

impl Config {
    /// `DefaultConfig`, with the timeouts and the lease multiplied.
    pub fn scaled(multiplier: u32) -> Self {
        Self {
            id: ServerId::Node(NodeId(0)),
            timeout: Duration::secs(multiplier.into()),
            lease: Duration::millis(500) * multiplier.into(),
            commit_timeout: Duration::millis(50),
            is_pre_vote_disabled: false,
            bootstraps_alone: false,
            certificate: Certificate::default(),
        }
    }
}

crate::switches! {
    logged_configuration "Peer changes take effect when appended, and `peers.json` is only for recovery",
    raft_ids "Raft protocol 3: peers are known by node ID, and join as non-voters",
    removed_never_stand "A removed server does not stand, even if its removal is uncommitted",
    non_voters_never_stand "Nor does a non-voter, even if that configuration is uncommitted",
    votes_need_membership "A vote is refused to a candidate that is not a voter in the configuration",
    non_voter_raises_term "A non-voter's term is adopted before its vote is refused, so it stops unseating leaders",
    capped_heartbeat_back_off "A failed heartbeat is repeated within half the heartbeat timeout",
    pre_vote "A candidate asks for pre-votes before it raises its term",
    pre_vote_for_own_leader "A follower may grant a pre-vote to the server that it still takes for the leader",
    pre_vote_keeps_timer "Granting a pre-vote does not count as contact with a leader",
}

churnsim_engine::branches!(pub Branch {
    Stands "a follower's heartbeat times out, and it stands",
    StandsAgain "an election times out",
    MayNotStand "a follower's heartbeat times out, and it may not stand",
    RefusesOutsider "a vote is refused to a server that is not a voter",
    RefusesWhileLed "a vote is refused because there is a leader",
    RefusesOldTerm "a vote is refused for an old term",
    RefusesSecondVote "a vote is refused because it has been cast",
    RefusesShortLog "a vote is refused for a log that is behind",
    Wins "a candidate wins",
    LosesLease "a leader steps down for want of a quorum",
    MeetsNewerTerm "a leader steps down for a peer's newer term",
    RemovesItself "a leader removes itself",
    FailsTransfer "a transfer of leadership fails",
    RefusesChange "a change of configuration is refused",
    UsesFallbackAddress "a peer is called at its configured address, as the lookup map lacks it",
    SendsOlderEntries "a follower is sent older entries",
    Truncates "a follower drops entries that the leader lacks",
    InstallsSnapshot "a follower installs a snapshot",
    RecoversPeers "a server recovers from peers.json",
    Restores "a leader restores an operator's snapshot",
});
