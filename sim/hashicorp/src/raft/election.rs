//! Standing for election, and voting.
//!
//! Follows `runCandidate`, `electSelf` and `requestVote` in raft v1.1.2 `raft.go`, and v1.7.3 for the pre-vote.

use std::rc::Rc;

use churnsim_engine::{Context, fact};

use super::messages::{Ballot, Body, Poll, Purpose};
use super::{Application, Branch, Raft, Reply, Role, RoleEpoch, Server, Term, facts};
use crate::transport::CallError;

/// One round of asking for votes.
pub struct Campaign {
    poll: Poll,
    term: Term,
    granted: usize,
    needed: usize,
}

impl<A: Application> Raft<A> {
    /// Becomes a candidate. In a transfer there is no pre-vote.
    pub(super) fn stand(&mut self, cx: &mut Context<A>, is_transfer: bool) {
        let address = self.ip.port(A::PORT);
        let term = self.stable.term.next();
        raft_log!(cx, Info, "entering candidate state: node=\"Node at {address} [Candidate]\" term={term}");
        fact!(cx, facts::candidacy(is_transfer));
        let usual = if self.rules.pre_vote && !self.config.is_pre_vote_disabled { Poll::PreVote } else { Poll::Vote };
        self.campaign(cx, if is_transfer { Poll::Transfer } else { usual });
    }

    fn campaign(&mut self, cx: &mut Context<A>, poll: Poll) {
        let configuration = Rc::clone(self.configuration());
        let ballot = self.ballot(poll);
        let timeout = self.random_timeout(cx);
        let campaign = Campaign { poll, term: ballot.term, granted: 0, needed: configuration.quorum() };
        self.enter(cx, Role::Candidate(campaign), timeout);
        if poll != Poll::PreVote {
            self.set_term(cx, ballot.term);
        }
        let own_id = self.id;
        for voter in configuration.voters().filter(|voter| voter.id != own_id) {
            self.warn_of_fallback(cx, voter);
            self.call(cx, voter, Body::Vote(ballot), Purpose::Vote(self.epoch, voter));
        }
        if configuration.has_vote(self.id) {
            if poll != Poll::PreVote {
                self.stable.cast_vote(ballot.term, self.ip);
            }
            self.count_vote(cx);
        }
    }

    fn ballot(&self, poll: Poll) -> Ballot {
        Ballot { poll, term: self.stable.term.next(), id: self.id, ip: self.ip, last_entry: self.stable.log.last() }
    }

    pub(super) fn on_vote_result(
        &mut self,
        cx: &mut Context<A>,
        epoch: RoleEpoch,
        voter: Server,
        result: Result<Reply, CallError>,
    ) {
        match (&self.role, result) {
            (_, Err(error)) => {
                raft_log!(cx, Error, "failed to make requestVote RPC: target={voter} error=\"{error}\"");
            }
            (Role::Candidate(campaign), Ok(reply)) if epoch == self.epoch => {
                if reply.term > campaign.term {
                    self.become_follower(cx);
                    self.set_term(cx, reply.term);
                } else if reply.is_success {
                    self.count_vote(cx);
                }
            }
            _ => {}
        }
    }

    fn count_vote(&mut self, cx: &mut Context<A>) {
        let Role::Candidate(campaign) = &mut self.role else { return };
        campaign.granted += 1;
        let Campaign { term, granted: tally, .. } = *campaign;
        if tally < campaign.needed {
            return;
        }
        if campaign.poll == Poll::PreVote {
            raft_log!(cx, Info, "pre-vote successful, starting election: term={term} tally={tally}");
            self.campaign(cx, Poll::Vote);
        } else {
            raft_log!(cx, Info, "election won: tally={tally}");
            cx.reach(Branch::Wins);
            self.become_leader(cx);
        }
    }

    pub(super) fn on_vote_request(&mut self, cx: &mut Context<A>, ballot: Ballot) -> Reply {
        let refusal = self.refusal_on_sight(&ballot);
        if refusal.is_none() && ballot.term > self.stable.term && ballot.poll != Poll::PreVote {
            self.become_follower(cx);
            self.set_term(cx, ballot.term);
        }
        if let Some(refusal) = refusal.or_else(|| self.refusal_on_merit(&ballot)) {
            cx.reach(refusal.branch());
            self.log_refusal(cx, &ballot, refusal);
            return self.reply(false);
        }
        if ballot.poll != Poll::PreVote {
            self.stable.cast_vote(ballot.term, ballot.ip);
        }
        if ballot.poll != Poll::PreVote || !self.rules.pre_vote_keeps_timer {
            self.last_contact = Some(cx.tick());
        }
        self.reply(true)
    }

    /// The refusals that come before the candidate's term is adopted.
    fn refusal_on_sight(&self, ballot: &Ballot) -> Option<Refusal> {
        let is_named = ballot.poll != Poll::PreVote || self.rules.pre_vote_for_own_leader;
        let is_checked_first = self.checks_membership() && !self.rules.non_voter_raises_term;
        if is_checked_first && !self.configuration().has_vote(ballot.id) {
            Some(Refusal::NotAVoter)
        } else if self.checks_membership() && self.configuration().server(ballot.id).is_none() {
            Some(Refusal::NotInConfiguration)
        } else if ballot.poll != Poll::Transfer && self.leader.is_some_and(|leader| leader != ballot.ip || !is_named) {
            Some(Refusal::HasLeader)
        } else {
            (ballot.term < self.stable.term).then_some(Refusal::OldTerm)
        }
    }

    fn refusal_on_merit(&self, ballot: &Ballot) -> Option<Refusal> {
        if self.checks_membership() && !self.configuration().has_vote(ballot.id) {
            return Some(Refusal::NotAVoter);
        }
        match self.stable.vote.filter(|(term, _)| *term == ballot.term && ballot.poll != Poll::PreVote) {
            Some((_, candidate)) => (candidate != ballot.ip).then_some(Refusal::HasVoted),
            None => (self.stable.log.last() > ballot.last_entry).then_some(Refusal::LogIsBehind),
        }
    }

    /// A server with an empty configuration votes for anyone.
    fn checks_membership(&self) -> bool {
        self.rules.votes_need_membership && !self.configuration().servers().is_empty()
    }

    fn log_refusal(&self, cx: &mut Context<A>, ballot: &Ballot, refusal: Refusal) {
        let kind = if ballot.poll == Poll::PreVote { "pre-vote" } else { "vote" };
        let from = ballot.ip.port(A::PORT);
        let (term, index) = self.stable.log.last();
        let (their_term, their_index) = ballot.last_entry;
        let reason = || match refusal {
            Refusal::NotInConfiguration => format!("node is not in configuration: from={from}"),
            Refusal::NotAVoter => format!("node is not a voter: from={from}"),
            Refusal::HasLeader => {
                format!("we have a leader: from={from} leader={}", self.leader.unwrap_or(self.ip).port(A::PORT))
            }
            _ if term > their_term => {
                format!("our last term is greater: candidate={from} last-term={term} last-candidate-term={their_term}")
            }
            _ => format!(
                "our last index is greater: candidate={from} last-index={index} last-candidate-index={their_index}"
            ),
        };
        match refusal {
            Refusal::OldTerm => {}
            Refusal::HasVoted => {
                raft_log!(cx, Info, "duplicate requestVote for same term: term={}", ballot.term)
            }
            _ => raft_log!(cx, Warn, "rejecting {kind} request since {}", reason()),
        }
    }

    /// Whether this server could come to lead, if `reach` gives the servers that it can call.
    pub fn could_win<'a>(&self, reach: impl Fn(Server) -> Option<&'a Self>) -> bool
    where
        A: 'a,
    {
        // Terms and votes change from round to round; the other reasons for a refusal stay.
        let ballot = Ballot { term: Term(u32::MAX), ..self.ballot(Poll::Vote) };
        let would_grant = |voter: &Self| voter.refusal_on_sight(&ballot).or(voter.refusal_on_merit(&ballot)).is_none();
        let votes = self
            .configuration()
            .voters()
            .filter(|&server| server.id == self.id || reach(server).is_some_and(would_grant));
        let stands = matches!(self.role, Role::Candidate(_)) || self.reason_not_to_stand().is_none();
        stands && votes.count() >= self.configuration().quorum()
    }
}

#[derive(Clone, Copy)]
enum Refusal {
    NotInConfiguration,
    HasLeader,
    OldTerm,
    NotAVoter,
    HasVoted,
    LogIsBehind,
}

impl Refusal {
    fn branch(self) -> Branch {
        match self {
            Self::NotInConfiguration | Self::NotAVoter => Branch::RefusesOutsider,
            Self::HasLeader => Branch::RefusesWhileLed,
            Self::OldTerm => Branch::RefusesOldTerm,
            Self::HasVoted => Branch::RefusesSecondVote,
            Self::LogIsBehind => Branch::RefusesShortLog,
        }
    }
}
