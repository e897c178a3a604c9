//! Dictionaries and refreshable views: objects that read others by the clock.

use churnsim_engine::{Duration, DurationRange, Time, log};
use churnsim_scenario::Change;

use super::instance::Instance;
use super::query::MAX_DEPTH;
use crate::branch::Branch;
use crate::exception::Outcome;
use crate::program::Timer;
use crate::sql::{Engine, Object, ObjectName, Source};

const REFRESH_RETRIES: u32 = 2;
/// How often the updater of dictionaries looks.
const UPDATER_PERIOD: Duration = Duration::secs(5);

impl Instance<'_> {
    /// Reads objects as a real query does: a dictionary is loaded at its first use.
    pub(super) fn select(&mut self, sources: &[Source], depth: u32) -> Outcome {
        for source in sources {
            let view = self.view();
            let object = view.table(&source.name).ok().filter(|_| depth < MAX_DEPTH).map(|table| &table.object);
            match object.map(|object| &object.engine) {
                Some(Engine::Dictionary { .. }) if !view.memory.dictionaries.contains_key(&source.name) => {
                    self.load_dictionary(&source.name, depth + 1)?;
                }
                Some(Engine::View) => self.select(&object.cloned().expect("it has an engine").reads, depth + 1)?,
                _ => {
                    let outcome = view.read_source(source, 0);
                    self.count(outcome)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn load_dictionary(&mut self, name: &ObjectName, depth: u32) -> Outcome {
        let object = self.view().table(name)?.object.clone();
        let Engine::Dictionary { lifetime } = object.engine else { return Ok(()) };
        let outcome = self.select(&object.reads, depth);
        let dictionary = self.memory().dictionaries.entry(name.clone()).or_default();
        let is_news = dictionary.error != outcome.clone().err() || (outcome.is_ok() && !dictionary.is_loaded);
        dictionary.is_loaded |= outcome.is_ok();
        dictionary.error = outcome.clone().err();
        dictionary.errors = if outcome.is_ok() { 0 } else { dictionary.errors + 1 };
        let wait = match dictionary.errors {
            0 => lifetime.map(|(low, high)| self.rng().within(DurationRange::new(low.min(high), high))),
            errors => {
                let jitter = self.rng().up_to(Duration::secs(1 << (errors - 1).min(20)));
                Some((Duration::secs(5) + jitter).min(Duration::secs(600)))
            }
        };
        let wait = wait.map(|wait| wait.floor_to(UPDATER_PERIOD) + UPDATER_PERIOD);
        let due = wait.map_or(Time::NEVER, |wait| self.view().now() + wait);
        self.memory().dictionaries.get_mut(name).expect("it was just added").due = due;
        wait.into_iter().for_each(|wait| self.set_timer(wait, Timer::Dictionary(name.clone())));
        if is_news {
            self.mark(Change::Minor);
            if let Err(error) = &outcome {
                self.reach(Branch::FailsDictionary);
                log!(
                    self.log(),
                    Error,
                    "ExternalDictionariesLoader: Could not load external dictionary '{name}': {error}"
                );
            }
        }
        outcome
    }

    pub(super) fn on_dictionary_timer(&mut self, name: &ObjectName) {
        let view = self.view();
        if view.memory.dictionaries.get(name).is_some_and(|dictionary| dictionary.due <= view.now()) {
            _ = self.load_dictionary(name, 0);
        }
    }

    /// Schedules a refresh at once, if the object is a refreshable view.
    pub(super) fn start_refreshing(&mut self, object: &Object) {
        if let Engine::MaterializedView { refresh: Some(_), .. } = object.engine {
            self.memory().refreshes.entry(object.name.clone()).or_default().due = Time::ZERO;
            self.set_timer(Duration::millis(10), Timer::Refresh(object.name.clone()));
        }
    }

    pub(super) fn on_refresh_timer(&mut self, name: &ObjectName) {
        let view = self.view();
        let now = view.now();
        let is_due = view.memory.refreshes.get(name).is_some_and(|refresh| refresh.due <= now);
        let Some(object) = view.volume.get(name).filter(|_| is_due).map(|table| table.object.clone()) else { return };
        let Engine::MaterializedView { target, refresh: Some(period) } = &object.engine else { return };
        let outcome = self
            .select(&object.reads, 0)
            .and_then(|()| target.iter().try_for_each(|target| self.view().writable(target).map(drop)));
        let Some(refresh) = self.memory().refreshes.get_mut(name) else { return };
        let is_news = refresh.error != outcome.clone().err() || (outcome.is_ok() && !refresh.has_succeeded);
        refresh.has_succeeded |= outcome.is_ok();
        refresh.error = outcome.clone().err();
        refresh.retries = if outcome.is_err() && refresh.retries < REFRESH_RETRIES { refresh.retries + 1 } else { 0 };
        let wait = match refresh.retries {
            0 => Time::ZERO.until_next((*period).max(Duration::secs(1)), now),
            retries => Duration::millis(50 << retries),
        };
        refresh.due = now + wait;
        self.set_timer(wait, Timer::Refresh(name.clone()));
        if is_news {
            self.mark(Change::Minor);
            match outcome {
                Ok(()) => log!(self.log(), Info, "RefreshTask: {name}: Refresh succeeded"),
                Err(error) => {
                    self.reach(Branch::FailsRefresh);
                    log!(self.log(), Error, "RefreshTask: {name}: Refresh failed: {error}");
                }
            }
        }
    }
}
