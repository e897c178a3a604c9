//! What memberlist asks of, and tells, the layer above it.
//!
//! Follows memberlist v0.2.2 `delegate.go`, and the event, conflict, merge and alive delegates beside it.

use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Context, Ip, Name, Process};

use super::{Budget, Packet, StreamMessage, Timer};

pub(super) type Cx<'a, D> = Context<'a, <D as Delegate>::Process>;

/// Why a delegate refuses some members.
pub type Veto = Rc<str>;

/// A member, as its alive message describes it. Every table that lists it shares one of these.
#[derive(Debug)]
pub struct Node<M> {
    pub name: Name,
    pub label: Rc<str>,
    /// What follows the name in gossip, after a dot.
    domain: Option<Box<str>>,
    pub ip: Ip,
    pub meta: M,
    /// Stands for the bytes of `meta`. Go encodes tags in map order, so they differ after a restart.
    pub encoding: u64,
}

impl<M> Node<M> {
    /// The process itself.
    pub fn own(cx: &mut Context<impl Process>, meta: M) -> Rc<Self> {
        Self::in_domain(cx, None, meta)
    }

    pub fn in_domain(cx: &mut Context<impl Process>, domain: Option<&str>, meta: M) -> Rc<Self> {
        let name = cx.identity().name;
        Rc::new(Self {
            name,
            label: cx.text(name).into(),
            domain: domain.map(Box::from),
            ip: cx.ip(),
            meta,
            encoding: cx.rng().bits(),
        })
    }
}

impl<M> fmt::Display for Node<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        self.domain.iter().try_for_each(|domain| write!(f, ".{domain}"))
    }
}

pub trait Delegate: Sized {
    /// The process in which it runs, whose timers and messages include memberlist's.
    type Process: Process<Timer: Copy + From<Timer>, Message: From<Packet<Self>> + From<StreamMessage<Self>>>;
    /// What each member says of itself.
    type Meta;
    /// What rides on gossip.
    type Broadcast: Copy;
    /// What is sent straight to one member.
    type Message: Copy;
    /// What a push/pull exchanges.
    type State;

    fn meta_bytes(meta: &Self::Meta) -> u32;

    /// Whether these members may be merged in.
    fn veto<'a>(&'a self, nodes: impl Iterator<Item = &'a Rc<Node<Self::Meta>>> + Clone) -> Result<(), Veto>;

    fn on_join(&mut self, cx: &mut Cx<Self>, node: &Rc<Node<Self::Meta>>);

    fn on_update(&mut self, cx: &mut Cx<Self>, node: &Rc<Node<Self::Meta>>);

    fn on_leave(&mut self, cx: &mut Cx<Self>, name: Name);

    /// A known name is claimed from another address.
    fn on_conflict(&mut self, cx: &mut Cx<Self>, known: &Node<Self::Meta>, claimant: &Node<Self::Meta>);

    fn on_broadcast(&mut self, cx: &mut Cx<Self>, broadcast: Self::Broadcast);

    fn on_message(&mut self, message: Self::Message);

    /// Whether it has anything to broadcast.
    fn has_news(&self) -> bool;

    fn take_broadcasts(&mut self, budget: &mut Budget, overhead: u32, send: impl FnMut(Self::Broadcast));

    fn local_state(&self) -> Self::State;

    fn merge_remote_state(&mut self, cx: &mut Cx<Self>, remote: &Self::State, is_join: bool);
}
