//! A leader's two loops for each follower: one sends entries, and one sends heartbeats.
//!
//! Follows raft v1.1.2 `replication.go`.

use std::rc::Rc;

use churnsim_engine::{Alarm, Context, Duration, Tick};

use super::messages::{Append, Body, Purpose, Sender};
use super::{Application, Branch, Index, Raft, Reply, Report, Role, Server, ServerId, Term, Timer};
use crate::transport::CallError;

const MAX_APPEND_ENTRIES: usize = 64;
/// From this many failures on, the back-off grows.
const STALLING_FAILURES: u32 = 3;

/// One replication to one server, from its start to its stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FollowerId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// New entries go out at once.
    Idle,
    BackingOff,
    Sending {
        since: Tick,
    },
}

pub struct Follower {
    id: FollowerId,
    pub server: Server,
    pub next: Index,
    pub matched: Index,
    pub last_contact: Tick,
    phase: Phase,
    pub next_send: Alarm,
    failures: u32,
    heartbeat_failures: u32,
    /// Once it has been removed: whether its one last append has gone out.
    farewell: Option<bool>,
}

impl Follower {
    pub fn is_removed(&self) -> bool {
        self.farewell.is_some()
    }

    /// Whether a new entry would wait for a back-off, or for a request that is overdue.
    #[inline]
    fn is_stalled(&self, now: Tick, lease: Duration) -> bool {
        self.failures >= STALLING_FAILURES || matches!(self.phase, Phase::Sending { since } if now - since > lease)
    }

    #[inline]
    fn send_after<A: Application>(&mut self, cx: &mut Context<A>, phase: Phase, wait: Duration) {
        self.phase = phase;
        cx.set_alarm(&mut self.next_send, wait, Timer::Replicate(self.id).into());
    }
}

/// 10 ms, doubling from the third failure up to 10.24 s.
fn back_off(failures: u32) -> Duration {
    Duration::millis(10 << failures.clamp(2, 12).saturating_sub(2))
}

impl<A: Application> Raft<A> {
    /// The servers that this leader sends to, and whether each has answered of late and has every command.
    pub fn followers(&self) -> impl Iterator<Item = (Server, bool)> {
        let followers = if let Role::Leader(leadership) = &self.role { &leadership.followers[..] } else { &[] };
        followers.iter().map(|follower| {
            let has_all = self.stable.log.is_plain_after(follower.matched);
            (follower.server, has_all && follower.failures == 0 && !follower.is_removed())
        })
    }

    /// Whether this leader would send a new entry to that server without delay.
    pub fn replicates_promptly(&self, to: ServerId, now: Tick) -> bool {
        let Role::Leader(leadership) = &self.role else { return false };
        let mut followers = leadership.followers.iter().filter(|follower| follower.server.id == to);
        followers.any(|follower| !follower.is_removed() && !follower.is_stalled(now, self.lease()))
    }

    pub(super) fn start_and_stop_followers(&mut self, cx: &mut Context<A>) {
        let configuration = Rc::clone(self.configuration());
        let last_index = self.stable.log.last_index();
        let Role::Leader(leadership) = &mut self.role else { return };
        for follower in leadership.followers.iter_mut().filter(|follower| !follower.is_removed()) {
            match configuration.server(follower.server.id) {
                Some(server) => follower.server = server,
                None => {
                    let id = follower.server.id;
                    raft_log!(cx, Info, "removed peer, stopping replication: peer={id} last-index={last_index}");
                    follower.farewell = Some(false);
                }
            }
        }
        for &server in configuration.servers().iter().filter(|server| server.id != self.id) {
            if leadership.followers.iter().any(|follower| follower.server.id == server.id && !follower.is_removed()) {
                continue;
            }
            raft_log!(cx, Info, "added peer, starting replication: peer={}", server.id);
            self.followers_started += 1;
            let id = FollowerId(self.followers_started);
            leadership.followers.push(Follower {
                id,
                server,
                next: last_index + 1,
                matched: 0,
                last_contact: cx.tick(),
                phase: Phase::Idle,
                next_send: Alarm::default(),
                failures: 0,
                heartbeat_failures: 0,
                farewell: None,
            });
            let wait = heartbeat_interval(cx, self.config.timeout);
            cx.set_timer(wait, Timer::Heartbeat(id).into());
        }
    }

    pub(super) fn trigger_replication(&mut self, cx: &mut Context<A>) {
        let Role::Leader(leadership) = &mut self.role else { return };
        // Sending from a timer lets all that is appended at this instant go out in one request.
        for follower in leadership.followers.iter_mut().filter(|follower| follower.phase == Phase::Idle) {
            follower.send_after(cx, Phase::BackingOff, Duration::ZERO);
        }
    }

    #[inline]
    pub(super) fn send_entries(&mut self, cx: &mut Context<A>, id: FollowerId) {
        let sender = self.sender();
        let commit = self.commit;
        let Some(follower) = self.follower(id) else { return };
        follower.phase = Phase::Sending { since: cx.tick() };
        follower.farewell = follower.farewell.map(|_| true);
        let server = follower.server;
        let previous_index = follower.next - 1;
        let is_new_connection = follower.matched == 0 || follower.failures > 0;
        let log = &self.stable.log;
        let (request, last_sent) = match (log.term_at(previous_index), log.after(previous_index), log.snapshot()) {
            (Some(previous_term), Some(entries), _) => {
                let entries = &entries[..entries.len().min(MAX_APPEND_ENTRIES)];
                let append = Append { sender, previous_index, previous_term, entries: entries.into(), commit };
                (Body::Append(append), previous_index + entries.len() as Index)
            }
            (_, _, snapshot) => {
                let snapshot = snapshot.expect("only a snapshot takes entries out of the log");
                (Body::Install(sender, Rc::clone(snapshot)), snapshot.index)
            }
        };
        if is_new_connection {
            self.warn_of_fallback(cx, server);
        }
        self.call(cx, server, request, Purpose::Append(id, last_sent));
    }

    #[inline]
    pub(super) fn on_append_result(
        &mut self,
        cx: &mut Context<A>,
        id: FollowerId,
        last_sent: Index,
        result: Result<Reply, CallError>,
    ) {
        let term = self.stable.term;
        let last_index = self.stable.log.last_index();
        let lease = self.lease();
        let commit_timeout = self.config.commit_timeout;
        let Some(follower) = self.follower(id) else { return };
        let Follower { server, matched: matched_before, .. } = *follower;
        let was_stalled = follower.is_stalled(cx.tick(), lease);
        match result {
            Err(error) => {
                raft_log!(cx, Error, "failed to appendEntries to: peer={server} error=\"{error}\"");
                follower.failures += 1;
            }
            Ok(reply) if reply.term > term => {
                cx.reach(Branch::MeetsNewerTerm);
                raft_log!(cx, Error, "peer has newer term, stopping replication: peer={server}");
                return self.become_follower(cx);
            }
            Ok(reply) => {
                follower.last_contact = cx.tick();
                follower.failures = 0;
                if reply.is_success {
                    assert!(last_sent <= last_index, "a follower matches no more than the leader has");
                    follower.matched = last_sent.max(matched_before);
                    follower.next = last_sent + 1;
                } else {
                    cx.reach(Branch::SendsOlderEntries);
                    let next = (follower.next - 1).min(reply.last_index + 1).max(1);
                    raft_log!(cx, Warn, "appendEntries rejected, sending older logs: peer={server} next={next}");
                    // A follower that refuses even the first entry would otherwise be asked again without a pause.
                    follower.failures = u32::from(std::mem::replace(&mut follower.next, next) == 1);
                }
            }
        }
        if was_stalled != (follower.failures >= STALLING_FAILURES) {
            cx.report(Report::Stall.into());
        }
        let has_advanced = follower.matched > matched_before;
        if follower.farewell == Some(true) {
            return self.drop_follower(cx, id, server);
        } else if follower.failures > 0 {
            let idle = if follower.next > last_index { commit_wait(cx, commit_timeout) } else { Duration::ZERO };
            follower.send_after(cx, Phase::BackingOff, idle + back_off(follower.failures));
        } else if follower.next <= last_index {
            self.send_entries(cx, id);
        } else {
            let wait = commit_wait(cx, commit_timeout);
            follower.send_after(cx, Phase::Idle, wait);
        }
        if has_advanced {
            self.advance_commit(cx);
        }
        self.push_transfer(cx);
    }

    pub(super) fn send_heartbeat(&mut self, cx: &mut Context<A>, id: FollowerId) {
        let sender = self.sender();
        if let Some(server) = self.follower(id).map(|follower| follower.server) {
            let append =
                Append { sender, previous_index: 0, previous_term: Term(0), entries: Box::default(), commit: 0 };
            self.call(cx, server, Body::Append(append), Purpose::Heartbeat(id));
        }
    }

    /// Any reply counts as contact, even one with a newer term.
    pub(super) fn on_heartbeat_result(
        &mut self,
        cx: &mut Context<A>,
        id: FollowerId,
        result: Result<Reply, CallError>,
    ) {
        let timeout = self.config.timeout;
        let is_capped = self.rules.capped_heartbeat_back_off;
        let Some(follower) = self.follower(id) else { return };
        let mut wait = heartbeat_interval(cx, timeout);
        match result {
            Ok(_) => {
                follower.last_contact = cx.tick();
                follower.heartbeat_failures = 0;
            }
            Err(error) => {
                let address = follower.server.address;
                raft_log!(cx, Error, "failed to heartbeat to: peer={address} error=\"{error}\"");
                follower.heartbeat_failures += 1;
                let back_off = back_off(follower.heartbeat_failures);
                wait += if is_capped { back_off.min(timeout / 2) } else { back_off };
            }
        }
        cx.set_timer(wait, Timer::Heartbeat(id).into());
    }

    /// Real replication runs on a pipeline, whose connection is closed and does not go back to the pool.
    pub(super) fn close_pipeline(&mut self, cx: &mut Context<A>, server: Server) {
        let ip = self.address_of(server, |name| cx.locate(name));
        self.calls.hang_up(cx, ip);
    }

    fn drop_follower(&mut self, cx: &mut Context<A>, id: FollowerId, server: Server) {
        if let Role::Leader(leadership) = &mut self.role {
            leadership.followers.retain(|follower| follower.id != id);
        }
        self.close_pipeline(cx, server);
    }

    #[inline]
    fn follower(&mut self, id: FollowerId) -> Option<&mut Follower> {
        let Role::Leader(leadership) = &mut self.role else { return None };
        leadership.followers.iter_mut().find(|follower| follower.id == id)
    }

    #[inline]
    fn sender(&self) -> Sender {
        Sender { term: self.stable.term, ip: self.ip, lineage: self.stable.lineage }
    }
}

#[inline]
fn commit_wait(cx: &mut Context<impl Application>, commit_timeout: Duration) -> Duration {
    commit_timeout + cx.rng().up_to(commit_timeout)
}

fn heartbeat_interval(cx: &mut Context<impl Application>, heartbeat_timeout: Duration) -> Duration {
    heartbeat_timeout / 10 + cx.rng().up_to(heartbeat_timeout / 10)
}
