//! Changes to every member's keyring. Nothing is rolled back, and a member that misses one never catches up.
//!
//! Follows Serf v0.9.2 `serf/keymanager.go`, and the key handlers of `serf/internal_query.go`.

use churnsim_engine::{Context, Fact, Key, fact, log};

use super::query::{Poll, Question, Verdict};
use super::{Application, Event, Report, Serf};
use crate::Ticket;
use crate::cause_keys::PROCESS;
use crate::memberlist::{KeyChange, KeyError};

impl<A: Application> Serf<A> {
    /// [`Event::KeysChanged`] follows. Failed and left members are not asked, so the change can succeed without them.
    pub fn change_keys(&mut self, cx: &mut Context<A>, change: KeyChange, ticket: Ticket) {
        self.ask(cx, Question::Keys(change), Some(ticket));
    }

    pub(super) fn apply_key_change(&mut self, cx: &mut Context<A>, change: KeyChange) -> Result<(), KeyError> {
        let [query, what, done] = match change {
            KeyChange::Install(_) => ["install-key", "install key", "installs a gossip key"],
            KeyChange::Use(_) => ["use-key", "change primary key", "encrypts with another gossip key"],
            KeyChange::Remove(_) => ["remove-key", "remove key", "removes a gossip key"],
        };
        let prefix = self.roster.config.log_prefix;
        log!(cx, Info, "{prefix}Received {query} query");
        let result = self.memberlist.keyring.change(change);
        match result {
            Ok(()) => {
                fact!(cx, Fact::notable(done).writes([Key::own(PROCESS)]).reads([Key::last_step(), Key::own(PROCESS)]));
                cx.report(Report::Keys.into());
            }
            Err(error) => log!(cx, Error, "{prefix}Failed to {what}: {error}"),
        }
        result
    }

    pub(super) fn count_key_answers(&mut self, ticket: Ticket, poll: &Poll) {
        let Poll { members, verdicts, .. } = poll;
        let error = |verdict: &Verdict| if let Verdict::Keys(Err(error)) = verdict { Some(*error) } else { None };
        let errors: Vec<KeyError> = verdicts.iter().filter_map(error).collect();
        let result = match errors.first() {
            Some(first) => Err(format!("{}/{members} nodes reported failure: {first}", errors.len())),
            None if verdicts.len() != *members => Err(format!("{}/{members} nodes reported success", verdicts.len())),
            None => Ok(()),
        };
        self.roster.events.push_back(Event::KeysChanged(ticket, result));
    }
}
