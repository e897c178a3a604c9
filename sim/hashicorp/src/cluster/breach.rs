//! The ways in which a cluster breaks its invariants, and their causes. Hosts are named as a reader knows them.

use std::fmt;

use churnsim_engine::Duration;
use derive_more::Display;
use strum::IntoStaticStr;

use super::Absence;
use crate::raft::{Index, Term};
use crate::serf::Status;

#[derive(Display, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Breach<'a> {
    #[display("{second} won term {term}, which {first} had won already")]
    SecondLeader { second: &'a str, first: &'a str, term: Term },
    #[display("{second} has committed other entries than {first} up to index {index}, so their data differs")]
    EntriesDiffer { second: String, first: String, index: Index },
    #[display("a leader made {server} drop the entry that it had committed at index {index}")]
    CommitOverwritten { server: String, index: Index },
    #[display("{leader} was elected without the acknowledged write to the key {key}")]
    ElectedWithoutWrite { leader: String, key: &'a str },
    #[display(
        "empty servers bootstrapped a new cluster, and its leader {leader} lacks the acknowledged write to the key {key}"
    )]
    BootstrappedAnew { leader: String, key: &'a str },
    #[display("the last copy of the acknowledged write to the key {key} went with the disk of {server}")]
    LastCopyLost { server: String, key: &'a str },
    #[display("{viewer} lists the running {host} as {status}")]
    ListedAsGone { viewer: String, host: String, status: Status },
    #[display("{viewer} does not list the running {host}")]
    NotListed { viewer: String, host: String },
    #[display("{host} dropped out of {place} and returned three times in {window}, without a restart")]
    Flapping { host: &'a str, place: String, window: Duration },
    #[display("{_0} is running but gets no vote, as the leader lists it as `leaving`")]
    StuckLeaving(String),
    #[display("{_0} is running but has no vote")]
    NoVote(String),
    #[display("{_0} is running but is not a Raft peer at its address")]
    NotAPeer(String),
    #[display("{_0} is running but has no leader to count it as a voter")]
    VoteUncounted(String),
    #[display("the voter that was {_0} is no running server")]
    DeadVoter(String),
    #[display("{_0} {_1}")]
    Absent(String, Absence),
    #[display("{viewer} lists {stranger} of another cluster")]
    Stranger { viewer: &'a str, stranger: &'a str },
    #[display("there is no leader to take a write")]
    NoLeader,
    #[display("{server} could not be made the leader: {why}")]
    CannotLead { server: &'a str, why: String },
    #[display("while {leader} leads, a write fails: {why}")]
    WriteFails { leader: &'a str, why: String },
}

#[derive(Display, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    #[display("no server is running")]
    NoServer,
    #[display("the servers have no Raft data and have not bootstrapped, as {_0}")]
    NoBootstrap(String),
    /// With what became of each voter.
    TooFewVoters(String),
    /// With what became of the last leader.
    Unelected(String),
    #[display("{_0} and {_1} cannot read each other's gossip, as their keys or `encrypt` settings differ")]
    GossipKeys(String, String),
    #[display("{_0} and {_1} are in different datacenters, {_2} and {_3}")]
    Datacenters(String, String, String, String),
    #[display("{_0} lost the vote on its name, and gossips no more")]
    NameLost(String),
    #[display("the address of {_0} changed while it ran")]
    AddressChanged(String),
    #[display("a network fault lies between {_0} and {_1}")]
    NetworkFault(String, String),
    #[display("{_0} and {_1} have the same node ID")]
    SameId(String, String),
    #[display("{_0} and {_1} have the same name")]
    SameName(String, String),
    #[display("the name of {_0} is still alive at another address")]
    NameElsewhere(String),
    #[display("Raft has {_0} at its old address, and is never told of the new one")]
    AddressUnknown(String),
    #[display("Raft has {_0} at its old address, so it gets no entries, yet autopilot calls it healthy")]
    FalselyHealthy(String),
    #[display("{_0} and {_1} were initialised separately")]
    InitialisedApart(String, String),
    #[display("nobody has joined {stray} to {other}: {why}, and no `join` step does it")]
    NotJoined { stray: String, other: String, why: &'static str },
}

/// A breach, and its cause if that is known.
pub struct Reason {
    pub kind: &'static str,
    pub text: String,
    pub cause: Option<Cause>,
}

impl Reason {
    pub fn of(breach: impl fmt::Display + Into<&'static str>) -> Self {
        Self { text: breach.to_string(), kind: breach.into(), cause: None }
    }

    #[must_use]
    pub fn caused_by(self, cause: Option<Cause>) -> Self {
        Self { cause, ..self }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.cause.iter().try_for_each(|cause| write!(f, ". The cause: {cause}"))
    }
}

impl churnsim_scenario::Breach for Reason {
    fn kind(&self) -> String {
        self.cause
            .as_ref()
            .map_or_else(|| self.kind.to_owned(), |cause| format!("{}/{}", self.kind, <&str>::from(cause)))
    }
}
