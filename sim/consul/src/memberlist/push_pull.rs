//! The exchange of whole tables over TCP: periodic, or as a join. It checks no name and no cluster identity.

use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Duration, Ip, Stream, log};

use super::{Entry, Memberlist, Purpose, State, StreamMessage, Timer};
use crate::agent::{Veto, merge_veto};
use crate::branch::Branch;
use crate::calls::CallError;
use crate::config::GossipKey;
use crate::serf::{self, Roster};
use crate::wire::{Cx, Message};

pub const INTERVAL: Duration = Duration::secs(30);
const TCP_TIMEOUT: Duration = Duration::secs(10);

/// Serf's label for one of its joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JoinId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JoinError {
    Call(CallError),
    Veto(Veto),
    NoAddress,
    ShutDown,
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(error) => error.fmt(f),
            Self::Veto(veto) => veto.fmt(f),
            Self::NoAddress => f.write_str("Failed to resolve: no such host"),
            Self::ShutDown => f.write_str("Serf can't Join after Leave or Shutdown"),
        }
    }
}

/// One side's whole state.
pub struct Exchange {
    key: GossipKey,
    is_join: bool,
    entries: Vec<Entry>,
    serf: serf::Summary,
}

impl Memberlist {
    /// Joins whoever holds the address. The result appears in `joins_ended`.
    pub fn join(&mut self, cx: &mut Cx, roster: &Roster, ip: Ip, id: JoinId) {
        let push = Message::Gossip(StreamMessage::Push(self.exchange(roster, true)));
        self.calls.call(cx, ip, push, TCP_TIMEOUT, Purpose::Join(id));
    }

    pub(super) fn push_pull(&mut self, cx: &mut Cx, roster: &Roster) {
        self.picked = self.pick(cx, 1, |entry| entry.state == State::Alive);
        let Some(&name) = self.picked.first() else { return self.schedule_push_pull(cx) };
        let peer = Rc::clone(&self.table[name].peer);
        let push = Message::Gossip(StreamMessage::Push(self.exchange(roster, false)));
        self.calls.call(cx, peer.ip, push, TCP_TIMEOUT, Purpose::PushPull(peer));
    }

    /// Each side sends its table before it merges, and vetoes alone: a join can fail here and take effect there.
    pub(super) fn on_push(&mut self, cx: &mut Cx, roster: &mut Roster, stream: Stream, remote: &Exchange) {
        let from = cx.peer_of(stream).unwrap_or(self.me.ip);
        if self.can_decrypt(cx, remote.key, from) {
            cx.write(stream, Message::Gossip(StreamMessage::Pull(self.exchange(roster, remote.is_join))));
            if let Err(error) = self.merge(cx, roster, remote) {
                log!(cx, Error, "{}Failed push/pull merge: {error} from={from}", self.tag());
            }
        }
        cx.close(stream);
    }

    pub fn merge(&mut self, cx: &mut Cx, roster: &mut Roster, remote: &Exchange) -> Result<(), JoinError> {
        if remote.is_join {
            let present =
                remote.entries.iter().filter(|entry| entry.state != State::Left || !self.rules.veto_skips_left);
            let verdict = merge_veto(&self.me, &self.rules, present.map(|entry| &entry.peer));
            verdict.inspect_err(|_| cx.reach(Branch::VetoesJoin)).map_err(JoinError::Veto)?;
        }
        for Entry { peer, incarnation, state, .. } in &remote.entries {
            match state {
                State::Alive => self.on_alive(cx, roster, peer, *incarnation),
                State::Left => drop(self.on_dead(cx, roster, peer.name, *incarnation, peer.name)),
                // Another's word that a member is dead only makes it suspect, so that it can still refute.
                State::Suspect | State::Dead => self.on_suspect(cx, peer.name, *incarnation, self.me.name),
            }
        }
        roster.merge(cx, &remote.serf, remote.is_join);
        Ok(())
    }

    pub(super) fn end_push_pull(&mut self, cx: &mut Cx, purpose: Purpose, result: Result<(), JoinError>) {
        match purpose {
            Purpose::Join(id) => self.joins_ended.push((id, result)),
            Purpose::PushPull(peer) => {
                if let Err(error) = result {
                    log!(cx, Error, "{}Push/Pull with {peer} failed: {error}", self.tag());
                }
                self.schedule_push_pull(cx);
            }
            Purpose::Ping(_) => {}
        }
    }

    pub fn mute(&mut self, is_muted: bool) {
        self.queue.mute(is_muted);
    }

    fn schedule_push_pull(&self, cx: &mut Cx) {
        let doublings = self.order.len().next_power_of_two().ilog2().saturating_sub(5);
        cx.set_timer(INTERVAL * u64::from(doublings + 1), Timer::PushPull.into());
    }

    pub fn exchange(&self, roster: &Roster, is_join: bool) -> Box<Exchange> {
        let entries = self.order.iter().map(|&name| self.table[name].clone()).collect();
        Box::new(Exchange { key: self.key, is_join, entries, serf: roster.summary() })
    }
}
