//! What the shared agent asks of a product. The defaults suit one that has nothing of its own.

use std::fmt::Display;
use std::ops::DerefMut;
use std::rc::Rc;

use churnsim_engine::{Context, Duration, Ip, Name, Process, Time};

use super::{Answer, Core, Disk, Failure, Forwarding, Lookup, Message, Peer, Request, Tags, Timer, Waiter};
use crate::autopilot::{self, Matching};
use crate::operator::Report;
use crate::raft::{ServerId, StateMachine};
use crate::serf::{self, MemberEvent};
use crate::store::Store;

/// The types of what a product adds to the agent.
pub trait Dialect: 'static {
    type Own;
    type OwnDisk: Clone + Default;
    type OwnTimer: Copy;
    type Tables: Catalog;
    type Request: Clone;
    type Reply;
    /// Its parts that make requests.
    type Caller: Copy;
}

/// A newtype around a [`Core`].
pub trait Application:
    Dialect
    + DerefMut<Target = Core<Self>>
    + serf::Application<Tags = Tags>
    + autopilot::Application<
        StateMachine = Store<<Self as Dialect>::Tables>,
        Waiter = Waiter<<Self as Dialect>::Caller>,
        AddressProvider = Lookup,
    > + Process<Message = Message<Self>, Timer = Timer<<Self as Dialect>::OwnTimer>, Report = Report, Disk = Disk<Self>>
{
    /// Whether a member's name in gossip ends in its datacenter or region.
    const QUALIFIES_NAMES: bool;
    /// Whether a new leader tells the pool by a user event.
    const ANNOUNCES_LEADER: bool;
    const FORWARDING: Forwarding;
    /// The slots in a server's channel of Serf events, and in the leader's channel of members to reconcile.
    const EVENT_CHANNEL: usize;
    const RECONCILE_CHANNEL: usize;

    /// Writes a line in the product's own words.
    fn log(cx: &mut Context<Self>, line: Line<Self>);

    /// How the leader matches a member with Raft's entries.
    fn matching(autopilot: &autopilot::Rules) -> Matching;

    /// Why it takes no force-leave of that name.
    fn refuse_force_leave(core: &Core<Self>, cx: &Context<Self>, name: Name, prune: bool) -> Option<String>;

    /// Why it does not change the pool's keys.
    fn refuse_keyring(_core: &Core<Self>) -> Option<&'static str> {
        None
    }

    fn own_disk(_core: &Core<Self>, _now: Time) -> Self::OwnDisk {
        Self::OwnDisk::default()
    }

    fn on_own_timer(_core: &mut Core<Self>, _cx: &mut Context<Self>, _timer: Self::OwnTimer) {}

    /// A leader has announced itself, or a client has heard of a new server.
    fn on_server_up(_core: &mut Core<Self>, _cx: &mut Context<Self>) {}

    /// A client's news of a server.
    fn on_client_event(_core: &mut Core<Self>, _cx: &mut Context<Self>, _event: MemberEvent, _server: &Rc<Peer>) {}

    /// The server for a client's next request.
    fn choose_server(_core: &mut Core<Self>, _cx: &mut Context<Self>) -> Option<Ip> {
        None
    }

    fn on_server_failed(_core: &mut Core<Self>, _cx: &mut Context<Self>, _server: Ip) {}

    /// Whether any server may answer one of the product's own requests now.
    fn serves_stale(_core: &Core<Self>, _cx: &Context<Self>, _request: &Self::Request) -> bool {
        false
    }

    /// Whether it changes nothing, and so can be repeated.
    fn is_read(_request: &Self::Request) -> bool {
        false
    }

    fn serve(core: &mut Core<Self>, cx: &mut Context<Self>, request: Self::Request) -> Self::Reply;

    fn on_answer(_core: &mut Core<Self>, _cx: &mut Context<Self>, _caller: Self::Caller, _answer: Answer<Self>) {}

    /// As the leader, it has applied a command to its own tables. Returns why they refused it.
    fn on_applied(_cx: &mut Context<Self>, _response: <Self::Tables as StateMachine>::Response) -> Option<String> {
        None
    }

    /// How long one message takes to have its sends in a second pool, which is not modelled.
    fn wan_broadcast(_core: &Core<Self>, _cx: &mut Context<Self>) -> Duration {
        Duration::ZERO
    }
}

/// What the leader makes of a member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Alive,
    Failed,
    Left,
    Reaped,
}

/// A product's own tables, as far as the leader keeps them in line with gossip.
pub trait Catalog: StateMachine {
    fn command_for(&self, _leader: &Peer, _member: &Rc<Peer>, _standing: Standing) -> Option<Self::Command> {
        None
    }

    /// The keys of the entries that the leader has written, of members that it no longer knows.
    fn orphans(&self, _is_member: impl Fn(Name) -> bool) -> impl Iterator<Item = Name> {
        std::iter::empty()
    }

    /// The member's name, and the command that removes its entry.
    fn removal(&self, _key: Name) -> Option<(Rc<str>, Self::Command)> {
        None
    }

    fn would_take(&self, _command: &Self::Command) -> bool {
        true
    }
}

impl Catalog for () {}

/// What the agent logs.
pub enum Line<'a, A: Dialect> {
    KeyringWins,
    RetryJoining(&'a [String]),
    Joining(&'a [Ip]),
    Joined(u32),
    RetryJoined(u32),
    RetryJoinFails { wait: Duration, error: &'a dyn Display },
    RetryJoinGivesUp,
    ForcesOut(Name),
    ServerEvent(MemberEvent, &'a Peer),
    LeaderAnnounced { to: &'a Peer, leader: Name },
    HasRaftData,
    ExpectDiffers(&'a Peer),
    RivalBootstraps(&'a Peer),
    Bootstraps { peers: &'a str },
    BootstrapFails(&'a dyn Display),
    FindsCluster(&'a Peer),
    PeerIsSilent { peer: &'a Peer, wait: Duration, error: &'a dyn Display },
    LeadershipAcquired,
    LeadershipLost,
    BarrierFails(&'a dyn Display),
    ReconcileFails(&'a dyn Display),
    WritesCatalog(&'a str, Standing),
    RemovesDuplicateId(ServerId),
    RemovesDuplicateAddress(Ip),
    RemovesServer(ServerId),
    LeaderNotTracked,
    ServerFails { server: Ip, request: &'a Request<A>, error: &'a Failure },
    StatsFail(ServerId, &'a Failure),
    RequestFails(&'a Failure),
    Terminated { leaves: bool },
    Leaves { is_server: bool },
    CannotRemoveItself(&'a dyn Display),
    Drains(Duration),
    Exits,
}
