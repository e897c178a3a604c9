//! Dictionaries and refreshable views: objects that read others by the clock.

use churnsim_engine::{Duration, DurationRange, HostId, Time, log};
use churnsim_scenario::Change;

use super::query::MAX_DEPTH;
use super::{Exception, Outcome, Timer};
use crate::branch::Branch;
use crate::site::Site;
use crate::sql::{Engine, Object, ObjectName};

const REFRESH_RETRIES: u32 = 2;

#[derive(Default)]
pub struct Dictionary {
    /// It keeps its data when an update fails.
    pub is_loaded: bool,
    pub error: Option<Exception>,
    errors: u32,
    due: Time,
}

#[derive(Default)]
pub struct Refresh {
    pub has_succeeded: bool,
    pub error: Option<Exception>,
    retries: u32,
    due: Time,
}

impl Dictionary {
    pub(super) fn answer(&self) -> Outcome {
        self.error.as_ref().filter(|_| !self.is_loaded).map_or(Ok(()), |error| Err(error.clone()))
    }
}

impl Site<'_> {
    /// Reads objects as a real query does: a dictionary is loaded at its first use.
    pub(super) fn select(&mut self, host: HostId, names: &[ObjectName], depth: u32) -> Outcome {
        for name in names {
            let object =
                self.look().table(host, name).ok().filter(|_| depth < MAX_DEPTH).map(|table| table.object.clone());
            let is_unused = self.server(host).is_some_and(|server| !server.dictionaries.contains_key(name));
            match object.as_deref() {
                Some(Object { engine: Engine::Dictionary { .. }, .. }) if is_unused => {
                    self.load_dictionary(host, name, depth + 1)?
                }
                Some(Object { engine: Engine::View, reads, .. }) => self.select(host, reads, depth + 1)?,
                _ => {
                    let outcome = self.look().read(host, name);
                    self.count(host, outcome)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn load_dictionary(&mut self, host: HostId, name: &ObjectName, depth: u32) -> Outcome {
        let object = self.look().table(host, name)?.object.clone();
        let Engine::Dictionary { lifetime } = object.engine else { return Ok(()) };
        let outcome = self.select(host, &object.reads, depth);
        let now = self.now();
        let slot = self.slot(host);
        let Some(server) = &mut slot.server else { return outcome };
        let dictionary = server.dictionaries.entry(name.clone()).or_default();
        let is_news = dictionary.error != outcome.clone().err() || (outcome.is_ok() && !dictionary.is_loaded);
        dictionary.is_loaded |= outcome.is_ok();
        dictionary.error = outcome.clone().err();
        dictionary.errors = if outcome.is_ok() { 0 } else { dictionary.errors + 1 };
        let wait = match dictionary.errors {
            0 => lifetime
                .filter(|(_, high)| *high > Duration::ZERO)
                .map(|(low, high)| slot.rng.within(DurationRange::new(low.min(high), high))),
            errors => Some(
                (Duration::secs(5) + slot.rng.up_to(Duration::secs(1 << (errors - 1).min(20))))
                    .min(Duration::secs(600)),
            ),
        };
        // The updater looks every 5 s.
        let wait = wait.map(|wait| wait.floor_to(Duration::secs(5)) + Duration::secs(5));
        dictionary.due = wait.map_or(Time::NEVER, |wait| now + wait);
        wait.into_iter().for_each(|wait| self.set_timer(host, wait, Timer::Dictionary(name.clone())));
        if is_news {
            self.mark(Change::Minor);
            if let Err(error) = &outcome {
                self.sim.reach(Branch::FailsDictionary);
                log!(
                    self.sim.log_of(host),
                    Error,
                    "ExternalDictionariesLoader: Could not load external dictionary '{name}': {error}"
                );
            }
        }
        outcome
    }

    pub(super) fn on_dictionary_timer(&mut self, host: HostId, name: &ObjectName) {
        let now = self.now();
        if self
            .server(host)
            .and_then(|server| server.dictionaries.get(name))
            .is_some_and(|dictionary| dictionary.due <= now)
        {
            _ = self.load_dictionary(host, name, 0);
        }
    }

    /// Schedules a refresh at once, if the object is a refreshable view.
    pub(super) fn start_refreshing(&mut self, host: HostId, object: &Object) {
        if let (Engine::MaterializedView { refresh: Some(_), .. }, Some(server)) = (&object.engine, self.server(host)) {
            server.refreshes.entry(object.name.clone()).or_default().due = Time::ZERO;
            self.set_timer(host, Duration::millis(10), Timer::Refresh(object.name.clone()));
        }
    }

    pub(super) fn on_refresh_timer(&mut self, host: HostId, name: &ObjectName) {
        let now = self.now();
        let is_due =
            self.server(host).and_then(|server| server.refreshes.get(name)).is_some_and(|refresh| refresh.due <= now);
        let Some(object) = self.volume(host).get(name).filter(|_| is_due).map(|table| table.object.clone()) else {
            return;
        };
        let Engine::MaterializedView { target, refresh: Some(period) } = &object.engine else { return };
        let outcome = self
            .select(host, &object.reads, 0)
            .and_then(|()| target.iter().try_for_each(|target| self.look().writable(host, target).map(drop)));
        let Some(refresh) = self.server(host).and_then(|server| server.refreshes.get_mut(name)) else { return };
        let is_news = refresh.error != outcome.clone().err() || (outcome.is_ok() && !refresh.has_succeeded);
        refresh.has_succeeded |= outcome.is_ok();
        refresh.error = outcome.clone().err();
        refresh.retries = if outcome.is_err() && refresh.retries < REFRESH_RETRIES { refresh.retries + 1 } else { 0 };
        let period = (*period).max(Duration::secs(1));
        let wait = if refresh.retries > 0 {
            Duration::millis(50 << refresh.retries)
        } else {
            Time::ZERO.until_next(period, now)
        };
        refresh.due = now + wait;
        self.set_timer(host, wait, Timer::Refresh(name.clone()));
        if is_news {
            self.mark(Change::Minor);
            match outcome {
                Ok(()) => log!(self.sim.log_of(host), Info, "RefreshTask: {name}: Refresh succeeded"),
                Err(error) => {
                    self.sim.reach(Branch::FailsRefresh);
                    log!(self.sim.log_of(host), Error, "RefreshTask: {name}: Refresh failed: {error}");
                }
            }
        }
    }
}
