//! What Serf asks of the program that embeds it, and how it answers memberlist.
//!
//! Follows Serf v0.9.2 `serf/delegate.go` and `serf/merge_delegate.go`.

use std::rc::Rc;

use churnsim_engine::{Context, Name, Process};

use super::intents::{Broadcast, Summary};
use super::query::Response;
use super::{Report, Roster, Timer};
use crate::memberlist::{self, Budget, Node, Veto};

pub type Packet<A> = memberlist::Packet<Roster<A>>;
pub type StreamMessage<A> = memberlist::StreamMessage<Roster<A>>;

/// A process that embeds Serf.
pub trait Application:
    Process<
        Timer: Copy + From<Timer> + From<memberlist::Timer>,
        Message: From<Packet<Self>> + From<StreamMessage<Self>>,
        Report: From<Report>,
    >
{
    type Tags: Tags;
    type MergeDelegate: MergeDelegate<Self::Tags>;
}

/// What each member says of itself.
pub trait Tags: 'static {
    /// Their length on the wire.
    fn bytes(&self) -> u32;
}

pub trait MergeDelegate<T: 'static> {
    /// Whether the agent `me` accepts these members.
    fn veto<'a>(&self, me: &Node<T>, nodes: impl Iterator<Item = &'a Rc<Node<T>>> + Clone) -> Result<(), Veto>;
}

impl<A: Application> memberlist::Delegate for Roster<A> {
    type Process = A;
    type Meta = A::Tags;
    type Broadcast = Broadcast;
    type Message = Response;
    type State = Summary;

    fn meta_bytes(tags: &A::Tags) -> u32 {
        tags.bytes()
    }

    fn veto<'a>(&'a self, nodes: impl Iterator<Item = &'a Rc<Node<A::Tags>>> + Clone) -> Result<(), Veto> {
        self.merge_delegate.veto(&self.me, nodes)
    }

    fn on_join(&mut self, cx: &mut Context<A>, node: &Rc<Node<A::Tags>>) {
        self.note_join(cx, node);
    }

    fn on_update(&mut self, cx: &mut Context<A>, node: &Rc<Node<A::Tags>>) {
        self.note_update(cx, node);
    }

    fn on_leave(&mut self, cx: &mut Context<A>, name: Name) {
        self.note_leave(cx, name);
    }

    fn on_conflict(&mut self, cx: &mut Context<A>, known: &Node<A::Tags>, claimant: &Node<A::Tags>) {
        self.note_conflict(cx, known, claimant);
    }

    fn on_broadcast(&mut self, cx: &mut Context<A>, broadcast: Broadcast) {
        if self.apply(cx, broadcast) {
            self.queue(broadcast);
        }
    }

    fn on_message(&mut self, response: Response) {
        self.on_response(response);
    }

    #[inline]
    fn has_news(&self) -> bool {
        !self.intents.is_empty() || !self.user_events.is_empty() || !self.queries.queue.is_empty()
    }

    fn take_broadcasts(&mut self, budget: &mut Budget, overhead: u32, mut send: impl FnMut(Broadcast)) {
        self.intents.take(budget, overhead, self.members.len(), &mut send);
        self.queries.queue.take(budget, overhead, self.members.len(), &mut send);
        self.user_events.take(budget, overhead, self.members.len(), send);
    }

    fn local_state(&self) -> Summary {
        self.summary()
    }

    fn merge_remote_state(&mut self, cx: &mut Context<A>, remote: &Summary, is_join: bool) {
        self.merge(cx, remote, is_join);
    }
}
