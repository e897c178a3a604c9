//! What autopilot asks of, and tells, the program that embeds it.
//!
//! Follows `ApplicationIntegration` and `Config` in raft-autopilot v0.1.6 `types.go`.

use churnsim_engine::{Context, Duration, Ip, Name, Process, Rng};

use super::{Round, Timer};
use crate::raft::{self, Raft, ServerId, Stats};

/// A process that embeds autopilot.
pub trait Application: raft::Application + Process<Timer: From<Timer>, Report: From<Report>> {
    /// Marks autopilot's own changes of the configuration.
    const WAITER: Self::Waiter;
    const AUTOPILOT_LOGGER: &str;

    /// The config that the cluster has stored.
    fn config(state: &Self::StateMachine) -> Option<Config>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub cleanup_dead_servers: bool,
    pub last_contact_threshold: Duration,
    pub max_trailing_logs: u32,
    pub min_quorum: u32,
    pub server_stabilization_time: Duration,
    /// For an application without gossip: after how long a silent server is dead.
    pub dead_server_last_contact_threshold: Duration,
}

impl Config {
    /// Consul's and Nomad's.
    pub const DEFAULT: Self = Self {
        cleanup_dead_servers: true,
        last_contact_threshold: Duration::millis(200),
        max_trailing_logs: 250,
        min_quorum: 0,
        server_stabilization_time: Duration::secs(10),
        dead_server_last_contact_threshold: Duration::hours(24),
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeStatus {
    Alive,
    Leaving,
    Failed,
    Left,
}

/// A server, as the application knows it.
#[derive(Clone, Copy)]
pub struct KnownServer {
    pub id: ServerId,
    /// Its name in gossip, if there is any.
    pub name: Option<Name>,
    pub ip: Ip,
    pub status: NodeStatus,
}

pub trait KnownServers {
    /// An ID can come more than once, as under an old and a new name.
    fn all(&self) -> impl Iterator<Item = KnownServer>;

    /// Puts some of them in the order in which the application lists them this time.
    fn arrange(&self, _rng: &mut Rng, _servers: &mut [KnownServer]) {}
}

/// What became of a request for a server's statistics.
pub enum Fetch {
    /// [`Autopilot::on_stats`](super::Autopilot::on_stats) will get the answer.
    Asked,
    /// An earlier request is still under way.
    Busy,
    /// It is the server that asks.
    Own,
    /// The application has them at hand.
    Known(Stats),
}

pub trait Delegate<A: Application> {
    fn known_servers(&self) -> impl KnownServers;

    fn fetch_stats(&mut self, cx: &mut Context<A>, server: KnownServer, round: Round) -> Fetch;

    /// Gets rid of a dead server. It is then the application's task to remove it from Raft.
    fn remove_failed_server(&mut self, cx: &mut Context<A>, raft: &mut Raft<A>, server: KnownServer);
}

/// What autopilot tells whoever watches the run.
#[derive(Clone, Copy)]
pub enum Report {
    /// It changed its mind about a server.
    Health,
    /// It set out to remove this server.
    Evicted(ServerId),
}
