//! Two agents under one name. One that resolves conflicts asks the pool whom it lists, and shuts its Serf down unless most say itself.
//!
//! Follows `resolveNodeConflict` in Serf v0.9.2 `serf/serf.go`.

use churnsim_engine::{Context, Fact, Key, Name, fact, log};

use super::query::{Poll, Verdict};
use super::{Application, Branch, Roster, Serf};
use crate::cause_keys::PROCESS;
use crate::memberlist::Node;

impl<A: Application> Roster<A> {
    pub(super) fn note_conflict(&mut self, cx: &mut Context<A>, known: &Node<A::Tags>, claimant: &Node<A::Tags>) {
        let [mine, theirs] = [known.ip, claimant.ip].map(|ip| ip.port(self.config.memberlist.port));
        let prefix = self.config.log_prefix;
        if known.name == self.me.name {
            let resolves = self.config.resolves_name_conflicts;
            let what = "Node name conflicts with another node";
            log!(cx, Error, "{prefix}{what} at {theirs}. Names must be unique! (Resolution enabled: {resolves})");
            self.queries.conflicts += u32::from(resolves);
        } else {
            log!(cx, Warn, "{prefix}Name conflict for '{known}' both {mine} and {theirs} are claiming");
        }
    }
}

impl<A: Application> Serf<A> {
    pub(super) fn count_votes(&mut self, cx: &mut Context<A>, poll: &Poll) {
        let is_for_us = |verdict: &&Verdict| matches!(verdict, Verdict::ListedAt(Some(ip)) if *ip == self.roster.me.ip);
        let matching = poll.verdicts.iter().filter(is_for_us).count();
        let responses = poll.verdicts.len();
        let prefix = self.roster.config.log_prefix;
        if matching > responses / 2 {
            cx.reach(Branch::WinsName);
            log!(cx, Info, "{prefix}majority in name conflict resolution [{matching} / {responses}]");
        } else {
            cx.reach(Branch::LosesName);
            log!(cx, Warn, "{prefix}minority in name conflict resolution, quiting [{matching} / {responses}]");
            fact!(cx, conflict_lost(self.roster.me.name));
            self.shut_down(cx);
        }
    }
}

fn conflict_lost(name: Name) -> Fact {
    Fact::notable("loses the vote on its name, and ends its gossip")
        .reads([Key::own(PROCESS), Key::steps_on_named(name)])
        .writes([Key::own(PROCESS)])
}
