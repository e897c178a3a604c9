//! The three ways in which Serf joins: when told to, from its snapshot, and to reconnect to a failed member.
//!
//! Follows `Join`, `handleRejoin` and `reconnect` in Serf v0.9.2 `serf/serf.go`.

use churnsim_engine::{Context, Ip, Name, Share, log};

use super::{Application, Branch, Event, RECONNECT_INTERVAL, Serf, Status, Timer};
use crate::Ticket;
use crate::memberlist::{JoinError, JoinId};

/// Who asked the agent to join.
#[derive(Clone, Copy)]
pub enum Joiner {
    /// A loop that asks again until it works.
    Retry,
    Operator(Ticket),
}

enum Kind {
    /// Tries every address; one success is enough.
    Asked {
        joiner: Joiner,
        rest: Vec<Ip>,
        joined: u32,
        error: JoinError,
    },
    /// Tries the members of the snapshot until one works. The last is the one in hand.
    Rejoin(Vec<(Name, Ip)>),
    Reconnect,
}

pub struct Join {
    id: JoinId,
    kind: Kind,
}

impl Join {
    /// Whether it comes round again and again until it works.
    pub fn is_retry(&self) -> bool {
        matches!(self.kind, Kind::Reconnect | Kind::Asked { joiner: Joiner::Retry, joined: 0, .. })
    }
}

impl<A: Application> Serf<A> {
    /// Joins the addresses one after another. [`Event::Joined`] gives the result.
    pub fn join(&mut self, cx: &mut Context<A>, joiner: Joiner, mut addresses: Vec<Ip>) {
        if self.is_shut_down {
            return self.roster.events.push_back(Event::Joined(joiner, Err(JoinError::ShutDown)));
        }
        addresses.reverse();
        self.roster.agent_joins += 1;
        self.next_asked(cx, joiner, addresses, 0, JoinError::NoAddress);
    }

    pub(super) fn rejoin(&mut self, cx: &mut Context<A>, mut known: Vec<(Name, Ip)>) {
        if !known.is_empty() {
            known.retain(|(name, _)| *name != self.roster.me.name);
            cx.rng().shuffle(&mut known);
            self.next_rejoin(cx, known);
        }
    }

    /// Tries a failed member's last address, with no DNS lookup. Left members are never tried.
    pub(super) fn reconnect(&mut self, cx: &mut Context<A>) {
        let roster = &self.roster;
        let failed = || roster.departed().map(|(member, _)| member).filter(|member| member.status == Status::Failed);
        let count = failed().count();
        let present = roster.len() - roster.departed.len();
        if !cx.rng().chance(Share::of(count as u64, present.max(1) as u64)) {
            return cx.set_timer(RECONNECT_INTERVAL, Timer::Reconnect.into());
        }
        let node = &failed().nth(cx.rng().index(count)).expect("the index is in range").node;
        log!(
            cx,
            Info,
            "{}attempting reconnect to {node} {}",
            roster.config.log_prefix,
            node.ip.port(roster.config.memberlist.port)
        );
        self.dial(cx, node.ip, Kind::Reconnect);
    }

    pub(super) fn on_join_ended(&mut self, cx: &mut Context<A>, id: JoinId, result: Result<(), JoinError>) {
        let index = self.joins.iter().position(|join| join.id == id).expect("each join ends once");
        match (self.joins.swap_remove(index).kind, result) {
            (Kind::Reconnect, result) => {
                if result.is_ok() {
                    cx.reach(Branch::Reconnects);
                }
                cx.set_timer(RECONNECT_INTERVAL, Timer::Reconnect.into());
            }
            (Kind::Asked { joiner, rest, joined, error }, Ok(())) => {
                self.next_asked(cx, joiner, rest, joined + 1, error)
            }
            (Kind::Asked { joiner, rest, joined, .. }, Err(error)) => self.next_asked(cx, joiner, rest, joined, error),
            (Kind::Rejoin(mut known), result) => match (known.pop(), result) {
                (Some((name, ip)), Ok(())) => {
                    cx.reach(Branch::RejoinsFromSnapshot);
                    let ip = ip.port(self.memberlist.config().port);
                    log!(
                        cx,
                        Info,
                        "{}Re-joined to previously known node: {}: {ip}",
                        self.roster.config.log_prefix,
                        cx.text(name)
                    );
                }
                _ => self.next_rejoin(cx, known),
            },
        }
    }

    fn next_asked(&mut self, cx: &mut Context<A>, joiner: Joiner, mut rest: Vec<Ip>, joined: u32, error: JoinError) {
        if let Some(ip) = rest.pop() {
            return self.dial(cx, ip, Kind::Asked { joiner, rest, joined, error });
        }
        self.roster.agent_joins -= 1;
        if joined > 0 && !self.roster.is_leaving {
            self.roster.announce_join(cx);
        }
        self.roster.events.push_back(Event::Joined(joiner, if joined > 0 { Ok(joined) } else { Err(error) }));
    }

    fn next_rejoin(&mut self, cx: &mut Context<A>, known: Vec<(Name, Ip)>) {
        let Some(&(name, ip)) = known.last() else {
            cx.reach(Branch::FailsToRejoin);
            return log!(cx, Warn, "{}Failed to re-join any previously known node", self.roster.config.log_prefix);
        };
        let address = ip.port(self.memberlist.config().port);
        log!(
            cx,
            Info,
            "{}Attempting re-join to previously known node: {}: {address}",
            self.roster.config.log_prefix,
            cx.text(name)
        );
        self.dial(cx, ip, Kind::Rejoin(known));
    }

    fn dial(&mut self, cx: &mut Context<A>, ip: Ip, kind: Kind) {
        self.joins_started += 1;
        let id = JoinId(self.joins_started);
        self.joins.push(Join { id, kind });
        self.memberlist.join(cx, &self.roster, ip, id);
    }
}
