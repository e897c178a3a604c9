//! The exchange of whole tables over TCP: periodic, or as a join. It checks no name and no cluster identity.
//!
//! Follows `pushPull` and `mergeState` in memberlist v0.2.2 `state.go`, and `mergeRemoteState` in `net.go`.

use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Ip, Protocol, Stream, log};

use super::{Branch, Cx, Delegate, Entry, Key, Memberlist, Purpose, State, StreamMessage, Timer, Veto};
use crate::transport::CallError;

/// The caller's label for one of its joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JoinId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JoinError {
    Call(CallError),
    Veto(Veto),
    /// The reply could not be decrypted.
    Unreadable(&'static str),
    NoAddress,
    ShutDown,
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(error) => error.fmt(f),
            Self::Veto(veto) => veto.fmt(f),
            Self::Unreadable(why) => f.write_str(why),
            Self::NoAddress => f.write_str("Failed to resolve: no such host"),
            Self::ShutDown => f.write_str("Serf can't Join after Leave or Shutdown"),
        }
    }
}

/// One side's whole state.
pub struct Exchange<D: Delegate> {
    pub(super) key: Key,
    is_join: bool,
    entries: Vec<Entry<D>>,
    user_state: D::State,
}

impl<D: Delegate> Memberlist<D> {
    /// Joins whoever holds the address. The result appears in `joins_ended`.
    pub fn join(&mut self, cx: &mut Cx<D>, delegate: &D, ip: Ip, id: JoinId) {
        let push = StreamMessage::Push(self.exchange(delegate, true)).into();
        self.calls.call(cx, ip, push, self.config.tcp_timeout, Purpose::Join(id));
    }

    pub(super) fn push_pull(&mut self, cx: &mut Cx<D>, delegate: &D) {
        self.picked = self.pick(cx, 1, |entry| entry.state == State::Alive);
        let Some(&name) = self.picked.first() else { return self.schedule_push_pull(cx) };
        let node = Rc::clone(&self.table[name].node);
        let push = StreamMessage::Push(self.exchange(delegate, false)).into();
        self.calls.call(cx, node.ip, push, self.config.tcp_timeout, Purpose::PushPull(node));
    }

    /// Each side sends its table before it merges, and vetoes alone: a join can fail here and take effect there.
    pub(super) fn on_push(&mut self, cx: &mut Cx<D>, delegate: &mut D, stream: Stream, remote: &Exchange<D>) {
        let from = cx.peer_of(stream).unwrap_or(self.me.ip);
        if self.can_decrypt(cx, remote.key, Protocol::Tcp, from) {
            cx.write(stream, StreamMessage::Pull(self.exchange(delegate, remote.is_join)).into());
            if let Err(error) = self.merge(cx, delegate, remote) {
                log!(cx, Error, "{}Failed push/pull merge: {error} from={from}", self.config.log_prefix);
            }
        }
        cx.close(stream);
    }

    pub fn merge(&mut self, cx: &mut Cx<D>, delegate: &mut D, remote: &Exchange<D>) -> Result<(), JoinError> {
        if remote.is_join {
            let present =
                remote.entries.iter().filter(|entry| entry.state != State::Left || !self.rules.veto_skips_left);
            let verdict = delegate.veto(present.map(|entry| &entry.node));
            verdict.inspect_err(|_| cx.reach(Branch::VetoesJoin)).map_err(JoinError::Veto)?;
        }
        for Entry { node, incarnation, state, .. } in &remote.entries {
            match state {
                State::Alive => self.on_alive(cx, delegate, node, *incarnation),
                State::Left => drop(self.on_dead(cx, delegate, node.name, *incarnation, node.name)),
                // Another's word that a member is dead only makes it suspect, so that it can still refute.
                State::Suspect | State::Dead => self.on_suspect(cx, node.name, *incarnation, self.me.name),
            }
        }
        delegate.merge_remote_state(cx, &remote.user_state, remote.is_join);
        Ok(())
    }

    pub(super) fn end_push_pull(&mut self, cx: &mut Cx<D>, purpose: Purpose<D>, result: Result<(), JoinError>) {
        match purpose {
            Purpose::Join(id) => self.joins_ended.push((id, result)),
            Purpose::PushPull(node) => {
                if let Err(error) = result {
                    log!(cx, Error, "{}Push/Pull with {node} failed: {error}", self.config.log_prefix);
                }
                self.schedule_push_pull(cx);
            }
            Purpose::Ping(_) => {}
        }
    }

    pub fn mute(&mut self, is_muted: bool) {
        self.queue.mute(is_muted);
    }

    fn schedule_push_pull(&self, cx: &mut Cx<D>) {
        let doublings = self.order.len().next_power_of_two().ilog2().saturating_sub(5);
        cx.set_timer(self.config.push_pull_interval * u64::from(doublings + 1), Timer::PushPull.into());
    }

    pub fn exchange(&self, delegate: &D, is_join: bool) -> Box<Exchange<D>> {
        let entries = self.order.iter().map(|&name| self.table[name].clone()).collect();
        Box::new(Exchange { key: self.sending_key(), is_join, entries, user_state: delegate.local_state() })
    }
}
