//! A member's settings, and the changes that tell memberlist's releases apart.
//!
//! Follows memberlist v0.2.2 `config.go`.

use churnsim_engine::{Duration, Port};

#[derive(Clone, Copy)]
pub struct Config {
    pub port: Port,
    pub log_prefix: &'static str,
    /// With a keyring: whether it refuses plain text, and whether it encrypts.
    pub verifies_incoming: bool,
    pub verifies_outgoing: bool,
    pub gossip_nodes: u32,
    pub gossip_interval: Duration,
    /// For how long a dead member is still gossiped to, and remembered.
    pub gossip_to_the_dead: Duration,
    pub probe_interval: Duration,
    pub probe_timeout: Duration,
    pub push_pull_interval: Duration,
    pub tcp_timeout: Duration,
    pub retransmit_mult: u32,
    pub suspicion_mult: u32,
    /// After how long a dead name may come back at a new address.
    pub dead_node_reclaim: Option<Duration>,
}

impl Config {
    /// `DefaultLANConfig`.
    pub const LAN: Self = Self {
        port: Port(7946),
        log_prefix: "memberlist: ",
        verifies_incoming: true,
        verifies_outgoing: true,
        gossip_nodes: 3,
        gossip_interval: Duration::millis(200),
        gossip_to_the_dead: Duration::secs(30),
        probe_interval: Duration::secs(1),
        probe_timeout: Duration::millis(500),
        push_pull_interval: Duration::secs(30),
        tcp_timeout: Duration::secs(10),
        retransmit_mult: 4,
        suspicion_mult: 4,
        dead_node_reclaim: None,
    };

    /// `DefaultWANConfig`.
    pub const WAN: Self = Self {
        gossip_nodes: 4,
        gossip_interval: Duration::millis(500),
        gossip_to_the_dead: Duration::secs(60),
        probe_interval: Duration::secs(5),
        probe_timeout: Duration::secs(3),
        push_pull_interval: Duration::secs(60),
        tcp_timeout: Duration::secs(30),
        suspicion_mult: 6,
        ..Self::LAN
    };
}

crate::switches! {
    veto_single_alive "The merge veto also checks each single alive message, not just a join",
    tcp_fallback "A probe that gets no UDP answer also pings over TCP",
    lifeguard "Nacks, awareness, confirmed suspicions, and a ping that tells its target it is suspect",
    gossip_to_the_dead "Gossip also goes to suspect members, and to dead ones for 30 s",
    scaled_suspicion "A suspicion's length scales with log10(n), not with ceil(log10(n + 1))",
    remember_the_dead "A dead member is forgotten after 30 s, not at the end of the round of probes",
    left_state "memberlist tells left from dead, and a left name may come back at a new address at once",
    veto_skips_left "The merge veto passes over members that have left",
    forget_left "memberlist forgets left members as it does dead ones",
}
