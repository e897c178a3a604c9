//! Two agents under one name. A client asks the pool whom it lists, and shuts its Serf down unless most say itself.

use std::collections::VecDeque;

use churnsim_engine::{Duration, Ip, Name, fact, log};

use super::{Broadcast, Roster, Serf, Timer};
use crate::branch::Branch;
use crate::facts;
use crate::memberlist::TransmitQueue;
use crate::peer::Peer;
use crate::wire::{Cx, GOSSIP_PORT};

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

impl Roster {
    /// Consul turns the resolution off on servers only.
    pub fn on_conflict(&mut self, cx: &mut Cx, known: &Peer, claimant: &Peer) {
        let (mine, theirs) = (known.ip.port(GOSSIP_PORT), claimant.ip.port(GOSSIP_PORT));
        if known.name == self.me.name {
            let resolves = !self.me.is_server();
            let what = "Node name conflicts with another node";
            log!(cx, Error, "{}{what} at {theirs}. Names must be unique! (Resolution enabled: {resolves})", self.tag());
            self.conflicts.unasked += u32::from(resolves);
        } else {
            log!(cx, Warn, "{}Name conflict for '{known}' both {mine} and {theirs} are claiming", self.tag());
        }
    }

    pub fn on_vote(&mut self, vote: Vote) {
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
            let listed_at = self.members.get(query.name).map(|member| member.peer.ip);
            unsent.push((query.asker, Vote { query: query.id, listed_at }));
        }
        true
    }
}

impl Serf {
    /// Sends the answers that are due, and starts one query for each conflict.
    pub(super) fn work_on_conflicts(&mut self, cx: &mut Cx) {
        let roster = &mut self.roster;
        for (asker, vote) in roster.conflicts.unsent.drain(..) {
            self.memberlist.send_vote(cx, asker, vote);
        }
        for _ in 0..std::mem::take(&mut roster.conflicts.unasked) {
            let id = QueryId(cx.rng().bits() as u32);
            roster.conflicts.polls.push(Poll { query: id, matching: 0, responses: 0 });
            roster.originate(cx, Broadcast::Conflict(Query { id, name: roster.me.name, asker: roster.me.ip }));
            let present = roster.members().filter(|member| member.status.is_present()).count();
            let timeout = query_timeout(self.memberlist.gossip_interval(), present);
            cx.set_timer(timeout, Timer::QueryOver(id).into());
        }
    }

    pub(super) fn count_votes(&mut self, cx: &mut Cx, query: QueryId) {
        let polls = &mut self.roster.conflicts.polls;
        let index = polls.iter().position(|poll| poll.query == query).expect("each query ends once");
        let Poll { matching, responses, .. } = polls.swap_remove(index);
        let tag = || self.roster.tag();
        if matching > responses / 2 {
            cx.reach(Branch::WinsName);
            log!(cx, Info, "{}majority in name conflict resolution [{matching} / {responses}]", tag());
        } else {
            cx.reach(Branch::LosesName);
            log!(cx, Warn, "{}minority in name conflict resolution, quiting [{matching} / {responses}]", tag());
            fact!(cx, facts::conflict_lost(self.roster.me.name));
            self.shut_down(cx);
        }
    }
}

/// ceil(log10(n + 1)) is the number of digits of n.
fn query_timeout(gossip_interval: Duration, members: usize) -> Duration {
    gossip_interval * QUERY_TIMEOUT_MULT * u64::from(members.max(1).ilog10() + 1)
}
