//! Resolves a step's nodes and draws its durations.

use std::collections::BTreeSet;
use std::ops::Index;

use churnsim_engine::{Duration, DurationRange, HostId, Hosts, Rng};

use super::stage::Stage;
use crate::plan::{Level, Selector, Slots};
use crate::{Done, Drawn, Driver, Failure, Layout, Nodes, System};

/// The hosts and durations of one step, fixed when it begins. `picks[nodes]` is never empty.
#[derive(Debug, Default)]
pub struct Picks {
    hosts: Vec<Vec<HostId>>,
    durations: Vec<Duration>,
}

impl Picks {
    /// `bound` looks up a word bound with `as`.
    pub(super) fn resolve<S: System, D: Driver<S>>(
        slots: &Slots,
        stage: &Stage<S, D>,
        bound: impl Fn(&str) -> Vec<HostId>,
        rng: &mut Rng,
    ) -> Done<Self> {
        let driver = &*stage.driver.borrow();
        let all = driver.hosts();
        let existing = || all.ids().filter(|&host| driver.exists(host));
        let durations = slots.durations.iter().map(|range| rng.within(*range)).collect();
        let resolve = |(selectors, level): &(Vec<(String, Selector)>, Level)| {
            let mut hosts = Vec::new();
            for (word, selector) in selectors {
                let mut found = match (selector, driver.layout()) {
                    (Selector::All, Some(layout)) if *level == Level::Machines => layout.machines().to_vec(),
                    (Selector::All, _) => existing().collect(),
                    (Selector::Zone(zone), Some(layout)) => {
                        let machines = layout.machines().iter().copied();
                        let machines = machines.filter(|&it| layout.zone_of(it) == Some(zone.0)).collect();
                        (*level).max(Level::Hosts).apply(layout, all, machines)
                    }
                    (Selector::Zone(zone), None) => {
                        existing().filter(|&host| stage.zones.borrow().of(host) == Some(*zone)).collect()
                    }
                    (Selector::Group(group), _) => driver.select(*group, rng),
                    (Selector::Bound, _) => bound(word),
                    (Selector::Host(first_owner), _) => named(driver, word, first_owner.as_deref()),
                };
                if let Some(layout) = driver.layout() {
                    found = level.apply(layout, all, found);
                }
                if found.is_empty() {
                    return Err(Failure::NoNode(word.clone()));
                }
                hosts.extend(found);
            }
            if selectors.len() > 1 || *level == Level::Machines {
                let mut seen = BTreeSet::new();
                hosts.retain(|&host| seen.insert(host));
            }
            Ok(hosts)
        };
        Ok(Self { hosts: slots.nodes.iter().map(resolve).collect::<Done<_>>()?, durations })
    }

    /// The hosts that the step names first: those that it acts on.
    pub(super) fn subjects(&self) -> &[HostId] {
        self.hosts.first().map_or(&[], Vec::as_slice)
    }

    pub(super) fn by_selectors(&self, slots: &Slots) -> Vec<(Vec<String>, Vec<usize>)> {
        let words = slots.nodes.iter().map(|(selectors, _)| selectors.iter().map(|(word, _)| word.clone()).collect());
        words.zip(self.hosts.iter().map(|hosts| hosts.iter().map(|host| host.index()).collect())).collect()
    }

    /// Each range of the step, and what was drawn from it.
    pub(super) fn drawn(&self, slots: &Slots) -> impl Iterator<Item = (DurationRange, Duration)> {
        slots.durations.iter().copied().zip(self.durations.iter().copied()).filter(|(range, _)| range.low != range.high)
    }

    /// What a reader of the step cannot tell from its text, such as `leader = s2, drew 41s`.
    pub(super) fn explain(&self, slots: &Slots, all: &Hosts) -> Vec<String> {
        let nodes =
            slots.nodes.iter().zip(&self.hosts).filter_map(|((selectors, _), hosts)| match selectors.as_slice() {
                [(word, Selector::Group(_) | Selector::Zone(_) | Selector::Bound)] if hosts.len() <= 7 => Some(
                    format!("{word} = {}", hosts.iter().map(|&host| all.handle(host)).collect::<Vec<_>>().join(" ")),
                ),
                _ => None,
            });
        let drawn = self.drawn(slots);
        let mut parts: Vec<String> = nodes.chain(drawn.map(|(_, duration)| format!("drew {duration}"))).collect();
        parts.dedup();
        parts
    }
}

impl Level {
    /// Puts a machine's hosts in its place, or the other way round.
    fn apply(self, layout: &dyn Layout, all: &Hosts, found: Vec<HostId>) -> Vec<HostId> {
        let convert = |host: HostId| match (self, layout.machines().contains(&host)) {
            (Self::Hosts, true) => all.ids().filter(|&own| layout.machine_of(own) == Some(host)).collect(),
            (Self::Machines, false) => Vec::from_iter(layout.machine_of(host)),
            _ => vec![host],
        };
        found.into_iter().flat_map(convert).collect()
    }
}

/// The host with that handle. Failing that, the hosts that have that name, or that ran under it, or that had it first.
fn named<S: System>(driver: &impl Driver<S>, word: &str, first_owner: Option<&str>) -> Vec<HostId> {
    let hosts = driver.hosts();
    if let Some(host) = hosts.find(word) {
        return vec![host];
    }
    let name = hosts.known_name(word);
    let has_name = |host: HostId| Some(hosts[host].identity.name) == name;
    let ran_under_name = |host: HostId| Some(hosts[host].started_as.name) == name;
    let is_owner = |host: HostId| has_name(host) && driver.exists(host);
    let was_first_owner = |host: HostId| Some(hosts.handle(host)) == first_owner;
    let tests: [&dyn Fn(HostId) -> bool; 4] = [&is_owner, &has_name, &ran_under_name, &was_first_owner];
    let mut found = tests.into_iter().map(|test| hosts.ids().filter(|&host| test(host)).collect::<Vec<_>>());
    found.find(|hosts| !hosts.is_empty()).unwrap_or_default()
}

impl Index<Nodes> for Picks {
    type Output = [HostId];

    fn index(&self, nodes: Nodes) -> &[HostId] {
        &self.hosts[nodes.0]
    }
}

impl Index<Drawn> for Picks {
    type Output = Duration;

    fn index(&self, drawn: Drawn) -> &Duration {
        &self.durations[drawn.0]
    }
}
