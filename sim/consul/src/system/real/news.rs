//! What the rig makes of its agents' logs and answers.

use churnsim_engine::{Duration, HostId, Level, LogLine, PatternId, Time};
use churnsim_scenario::{Driver, HostAction};

use super::journal::Record;
use super::lookout::Sight;
use super::process::{Letter, News};
use super::rig::Rig;
use crate::system::flaps::Place;
use crate::wire::Presence;

const LEVELS: [(&str, Level); 4] =
    [("[INFO]", Level::Info), ("[WARN]", Level::Warn), ("[ERROR]", Level::Error), ("[ERR]", Level::Error)];
/// What was last seen of an agent can be this old.
const SIGHT_AGE: Duration = Duration::millis(1500);

impl Rig {
    /// Takes in one piece of news, and says whether a step or a condition could tell.
    pub fn read(&mut self, Letter { host, boot, news }: Letter) -> bool {
        let now = self.now();
        let agent = self.agents.get_mut(&host).filter(|agent| agent.outbox.boot == boot);
        match (news, agent) {
            (News::Line(line), _) => self.read_line(host, &line),
            (News::Answer, _) => true,
            (_, None) => false,
            (News::Probe { works }, Some(agent)) => std::mem::replace(&mut agent.takes_requests, works) != works,
            (News::Forward { lacked_leader }, Some(agent)) => {
                let had_one = |took| now - agent.led_since >= Duration::micros(took) + SIGHT_AGE;
                let cannot = lacked_leader.is_some_and(|took| had_one(took.as_micros() as u64));
                let cannot = cannot && !agent.is_bootstrap_blocking;
                std::mem::replace(&mut agent.cannot_forward, cannot) != cannot
            }
            (News::Sight(sight), Some(_)) => self.read_sight(host, sight),
            (News::Exit, Some(_)) => self.apply(host, &HostAction::Kill).is_ok(),
        }
    }

    fn read_sight(&mut self, host: HostId, sight: Sight) -> bool {
        let (now, ip) = (self.now(), self.hosts()[host].started_as.ip);
        let Some(agent) = self.agents.get_mut(&host) else { return false };
        let old = agent.sight.replace(sight.clone());
        if old.as_ref().and_then(|old| old.live_leader(ip)) != sight.live_leader(ip) {
            (agent.led_since, agent.cannot_forward) = (sight.live_leader(ip).map_or(Time::NEVER, |_| now), false);
        }
        if let Some(leader) = sight.leader.and_then(|ip| self.hosts().holder(ip)) {
            self.terms.follow(host, leader);
        }
        let Some(old) = old else {
            self.last_change = now;
            return true;
        };
        // A new leader's catalog fills as it applies its log, so only what an established one loses counts.
        if old.leader == Some(ip) && sight.leader == Some(ip) {
            let gone = old.catalog.iter().filter(|node| sight.catalog.iter().all(|kept| kept.node != node.node));
            gone.for_each(|node| self.attend(self.running_as(&node.node), Place::Catalog, Presence::Out));
            sight
                .catalog
                .iter()
                .for_each(|node| self.attend(self.running_as(&node.node), Place::Catalog, Presence::In));
        }
        let has_changed = old != sight;
        // Autopilot's opinion is no part of `settled`.
        if (Sight { is_autopilot_healthy: sight.is_autopilot_healthy, ..old }) != sight {
            self.last_change = now;
        }
        has_changed
    }

    fn read_line(&mut self, host: HostId, line: &str) -> bool {
        if !line.trim().is_empty() {
            self.last_lines.insert(host, line.trim().to_owned());
        }
        // "Gracefully shutting down agent", or "Graceful shutdown disabled".
        if let Some(agent) = self.agents.get_mut(&host).filter(|_| line.contains(" Graceful")) {
            agent.is_stopping = true;
        }
        let is_record = Record::of(line).map(|record| self.read_record(host, &record)).is_some();
        let Some(patterns) = &self.patterns else { return is_record };
        let matched = self.matches.len();
        let found = patterns.iter().enumerate().filter(|(_, pattern)| line.contains(*pattern));
        self.matches.extend(found.map(|(index, _)| (PatternId(index), host)));
        if let Some((level, text)) = LEVELS.iter().find_map(|(mark, level)| Some((*level, line.split_once(mark)?.1))) {
            self.lines.push(LogLine { at: self.now(), host, level, text: text.trim().to_owned() });
        }
        is_record || matched != self.matches.len()
    }

    fn read_record(&mut self, host: HostId, record: &Record) {
        match *record {
            Record::Stands(term) => self.terms.stand(host, term),
            Record::Elected => {
                self.elections += u64::from(self.heir != Some(host));
                self.terms.win(host);
            }
            Record::Member(name, presence) => self.attend(self.running_as(name), Place::MembersOf(host), presence),
            Record::Peer(id, presence) => {
                let has_id = |peer: &HostId| self.hosts()[*peer].started_as.id.to_string() == id;
                self.attend(self.agents.keys().copied().find(has_id), Place::RaftPeers, presence);
            }
            Record::BootstrapBlocks | Record::BootstrapEnds => {
                let now = self.now();
                if let Some(agent) = self.agents.get_mut(&host) {
                    agent.is_bootstrap_blocking = *record == Record::BootstrapBlocks;
                    agent.led_since = agent.led_since.max(now);
                }
            }
        }
    }

    fn attend(&mut self, subject: Option<HostId>, place: Place, presence: Presence) {
        if let Some(subject) = subject {
            self.flaps.note(self.ledger.sim.hosts(), self.now(), subject, place, presence);
        }
    }

    /// The host whose process has that name. A name in the WAN pool has a suffix, and so fits none.
    fn running_as(&self, name: &str) -> Option<HostId> {
        self.ledger.state.fleet.host_named(self.hosts().known_name(name)?).filter(|&host| self.name(host) == name)
    }
}
