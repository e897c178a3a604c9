//! Two agents under one name. One that resolves conflicts asks the pool whom it lists, and shuts its Serf down unless most say itself.
//!
//! Follows `resolveNodeConflict` in Serf v0.9.2 `serf/serf.go`, and `serf/internal_query.go`.

use std::collections::VecDeque;

use churnsim_engine::{Context, Duration, Fact, Ip, Key, Name, fact, log};

use super::{Application, Branch, Broadcast, Roster, Serf, Timer};
use crate::cause_keys::PROCESS;
use crate::memberlist::{Node, TransmitQueue};

const QUERY_TIMEOUT_MULT: u64 = 16;
const RECENT_QUERIES: usize = 512;

/// The random number that tells one query from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueryId(u32);

/// Asks every agent at which address it lists a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    id: QueryId,
    name: Name,
    asker: Ip,
}

/// One agent's answer.
#[derive(Clone, Copy)]
pub struct Vote {
    query: QueryId,
    listed_at: Option<Ip>,
}

/// The answers so far to one of our own queries.
struct Poll {
    query: QueryId,
    matching: u32,
    responses: u32,
}

#[derive(Default)]
pub struct Conflicts {
    pub(super) queries: TransmitQueue<Broadcast, Broadcast>,
    /// The conflicts over our own name for which no query has been started yet.
    unasked: u32,
    polls: Vec<Poll>,
    recent: VecDeque<QueryId>,
    unsent: Vec<(Ip, Vote)>,
}

impl Conflicts {
    /// A query that others only pass on changes no member.
    pub(super) fn is_at_rest(&self) -> bool {
        self.polls.is_empty()
    }

    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.unasked > 0 || !self.unsent.is_empty()
    }
}

impl<A: Application> Roster<A> {
    pub(super) fn note_conflict(&mut self, cx: &mut Context<A>, known: &Node<A::Tags>, claimant: &Node<A::Tags>) {
        let [mine, theirs] = [known.ip, claimant.ip].map(|ip| ip.port(self.config.memberlist.port));
        if known.name == self.me.name {
            let resolves = self.config.resolves_name_conflicts;
            let what = "Node name conflicts with another node";
            log!(
                cx,
                Error,
                "{}{what} at {theirs}. Names must be unique! (Resolution enabled: {resolves})",
                self.config.log_prefix
            );
            self.conflicts.unasked += u32::from(resolves);
        } else {
            log!(
                cx,
                Warn,
                "{}Name conflict for '{known}' both {mine} and {theirs} are claiming",
                self.config.log_prefix
            );
        }
    }

    pub(super) fn on_vote(&mut self, vote: Vote) {
        if let Some(poll) = self.conflicts.polls.iter_mut().find(|poll| poll.query == vote.query) {
            poll.responses += 1;
            poll.matching += u32::from(vote.listed_at == Some(self.me.ip));
        }
    }

    /// Returns whether the query is news. An agent with the name in question does not answer.
    pub(super) fn on_query(&mut self, query: Query) -> bool {
        let Conflicts { recent, unsent, .. } = &mut self.conflicts;
        if recent.contains(&query.id) {
            return false;
        }
        recent.truncate(RECENT_QUERIES - 1);
        recent.push_front(query.id);
        if query.name != self.me.name {
            let listed_at = self.members.get(query.name).map(|member| member.node.ip);
            unsent.push((query.asker, Vote { query: query.id, listed_at }));
        }
        true
    }
}

impl<A: Application> Serf<A> {
    /// Sends the answers that are due, and starts one query for each conflict.
    pub(super) fn work_on_conflicts(&mut self, cx: &mut Context<A>) {
        let roster = &mut self.roster;
        for (asker, vote) in roster.conflicts.unsent.drain(..) {
            self.memberlist.send_to(cx, asker, vote);
        }
        for _ in 0..std::mem::take(&mut roster.conflicts.unasked) {
            let id = QueryId(cx.rng().bits() as u32);
            roster.conflicts.polls.push(Poll { query: id, matching: 0, responses: 0 });
            roster.originate(cx, Broadcast::Conflict(Query { id, name: roster.me.name, asker: roster.me.ip }));
            let present = roster.members().filter(|member| member.status.is_present()).count();
            let timeout = query_timeout(self.memberlist.config().gossip_interval, present);
            cx.set_timer(timeout, Timer::QueryOver(id).into());
        }
    }

    pub(super) fn count_votes(&mut self, cx: &mut Context<A>, query: QueryId) {
        let polls = &mut self.roster.conflicts.polls;
        let index = polls.iter().position(|poll| poll.query == query).expect("each query ends once");
        let Poll { matching, responses, .. } = polls.swap_remove(index);
        let prefix = self.roster.config.log_prefix;
        if matching > responses / 2 {
            cx.reach(Branch::WinsName);
            log!(cx, Info, "{}majority in name conflict resolution [{matching} / {responses}]", prefix);
        } else {
            cx.reach(Branch::LosesName);
            log!(cx, Warn, "{}minority in name conflict resolution, quiting [{matching} / {responses}]", prefix);
            fact!(cx, conflict_lost(self.roster.me.name));
            self.shut_down(cx);
        }
    }
}

/// ceil(log10(n + 1)) is the number of digits of n.
fn query_timeout(gossip_interval: Duration, members: usize) -> Duration {
    gossip_interval * QUERY_TIMEOUT_MULT * u64::from(members.max(1).ilog10() + 1)
}

fn conflict_lost(name: Name) -> Fact {
    Fact::notable("loses the vote on its name, and ends its gossip")
        .reads([Key::own(PROCESS), Key::steps_on_named(name)])
        .writes([Key::own(PROCESS)])
}
