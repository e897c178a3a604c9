//! Questions that are gossiped to the whole pool. Each member answers once, with one packet straight to the asker.
//!
//! Follows `Query` and `handleQuery` in Serf v0.9.2 `serf/serf.go`, and `serf/internal_query.go`.

use std::collections::VecDeque;

use churnsim_engine::{Context, Ip, Name};

use super::{Application, Broadcast, Roster, Serf, Timer};
use crate::Ticket;
use crate::memberlist::{KeyChange, KeyError, TransmitQueue};

const QUERY_TIMEOUT_MULT: u64 = 16;
const RECENT_QUERIES: usize = 512;

/// The random number that tells one query from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueryId(u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    /// At which address do you list this name?
    Conflict(Name),
    Keys(KeyChange),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    id: QueryId,
    question: Question,
    asker: Ip,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    ListedAt(Option<Ip>),
    Keys(Result<(), KeyError>),
}

/// One agent's answer.
#[derive(Clone, Copy)]
pub struct Response(QueryId, Verdict);

/// The answers so far to one of our own queries.
pub struct Poll {
    query: QueryId,
    /// The operator who waits for all members to answer.
    pub ticket: Option<Ticket>,
    /// The members that memberlist had when it was asked.
    pub members: usize,
    pub verdicts: Vec<Verdict>,
}

#[derive(Default)]
pub struct Queries {
    pub(super) queue: TransmitQueue<Broadcast, Broadcast>,
    /// The conflicts over our own name for which no query has been started yet.
    pub(super) conflicts: u32,
    polls: Vec<Poll>,
    recent: VecDeque<QueryId>,
    unanswered: Vec<Query>,
    /// The polls to which every member has answered.
    complete: Vec<QueryId>,
}

impl Queries {
    /// A query that others only pass on changes no member.
    pub(super) fn is_at_rest(&self) -> bool {
        self.polls.is_empty()
    }

    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.conflicts > 0 || !self.unanswered.is_empty() || !self.complete.is_empty()
    }
}

impl<A: Application> Roster<A> {
    pub(super) fn on_response(&mut self, Response(query, verdict): Response) {
        let Some(poll) = self.queries.polls.iter_mut().find(|poll| poll.query == query) else { return };
        poll.verdicts.push(verdict);
        if poll.ticket.is_some() && poll.verdicts.len() == poll.members {
            self.queries.complete.push(query);
        }
    }

    /// Returns whether the query is news.
    pub(super) fn on_query(&mut self, query: Query) -> bool {
        let Queries { recent, unanswered, .. } = &mut self.queries;
        if recent.contains(&query.id) {
            return false;
        }
        recent.truncate(RECENT_QUERIES - 1);
        recent.push_front(query.id);
        unanswered.push(query);
        true
    }
}

impl<A: Application> Serf<A> {
    pub(super) fn ask(&mut self, cx: &mut Context<A>, question: Question, ticket: Option<Ticket>) {
        let roster = &mut self.roster;
        let id = QueryId(cx.rng().bits() as u32);
        let members = roster.members().filter(|member| member.status.is_present()).count();
        roster.queries.polls.push(Poll { query: id, ticket, members, verdicts: Vec::new() });
        roster.originate(cx, Broadcast::Query(Query { id, question, asker: roster.me.ip }));
        // ceil(log10(n + 1)) is the number of digits of n.
        let digits = u64::from(members.max(1).ilog10() + 1);
        let timeout = self.memberlist.config().gossip_interval * QUERY_TIMEOUT_MULT * digits;
        cx.set_timer(timeout, Timer::QueryOver(id).into());
    }

    /// Starts one query for each conflict, sends the answers that are due, and ends the polls that are complete.
    pub(super) fn work_on_queries(&mut self, cx: &mut Context<A>) {
        for _ in 0..std::mem::take(&mut self.roster.queries.conflicts) {
            self.ask(cx, Question::Conflict(self.roster.me.name), None);
        }
        for query in std::mem::take(&mut self.roster.queries.unanswered) {
            let verdict = match query.question {
                // An agent with the name in question does not answer.
                Question::Conflict(name) if name == self.roster.me.name => continue,
                Question::Conflict(name) => Verdict::ListedAt(self.roster.member(name).map(|member| member.node.ip)),
                Question::Keys(change) => Verdict::Keys(self.apply_key_change(cx, change)),
            };
            self.memberlist.send_to(cx, query.asker, Response(query.id, verdict));
        }
        while let Some(query) = self.roster.queries.complete.pop() {
            self.end_poll(cx, query);
        }
    }

    pub(super) fn end_poll(&mut self, cx: &mut Context<A>, query: QueryId) {
        let polls = &mut self.roster.queries.polls;
        let Some(index) = polls.iter().position(|poll| poll.query == query) else { return };
        let poll = polls.swap_remove(index);
        match poll.ticket {
            Some(ticket) => self.count_key_answers(ticket, &poll),
            None => self.count_votes(cx, &poll),
        }
    }
}
