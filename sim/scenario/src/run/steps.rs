//! The step interpreter.

use std::cell::RefCell;
use std::collections::BTreeMap;

use churnsim_engine::{Duration, Effect, Fault, HostId, HostSet, Rule, Time};

use super::findings::Plain;
use super::stage::Stage;
use crate::plan::{ASSERT, Action, Destination, Expectation, Keep, Order, Step, Traffic};
use crate::{
    Cue, Done, Driver, Entry, Failure, Group, HostAction, Measure, NewAddress, Picks, RunError, Stuck, System, limits,
    try_all,
};

const DEFAULT_TIMEOUT: Duration = Duration::mins(10);

/// A step that failed, and so ends the steps around it.
pub(super) struct Halt {
    pub stuck: Stuck,
    failure: Failure,
}

/// Why a step did not succeed: its own action failed, or a step within it did.
enum Setback {
    Own(Failure),
    Inner(Halt),
}

/// One turn of a `for_each`, with the words that were bound in it. The turns of one batch each have their own.
pub(super) struct Scope<'s> {
    bindings: RefCell<BTreeMap<String, Vec<HostId>>>,
    outer: Option<&'s Scope<'s>>,
}

/// The bindings of the turns around a step, from the innermost.
fn bindings_of<'s>(scope: Option<&'s Scope<'s>>) -> impl Iterator<Item = &'s RefCell<BTreeMap<String, Vec<HostId>>>> {
    std::iter::successors(scope, |scope| scope.outer).map(|scope| &scope.bindings)
}

impl<'a, S: System, D: Driver<S>> Stage<'a, S, D> {
    pub async fn run_steps(&'a self, steps: &'a [Step<S>], scope: Option<&Scope<'_>>) -> Result<(), Halt> {
        for step in steps {
            Box::pin(self.run_step(step, scope)).await?;
        }
        Ok(())
    }

    async fn run_step(&'a self, step: &'a Step<S>, scope: Option<&Scope<'_>>) -> Result<(), Halt> {
        self.executed_steps.set(self.executed_steps.get() + 1);
        if self.executed_steps.get() > limits::STEPS {
            self.abort(RunError::Limit(format!("the run passed the limit of {} executed steps", limits::STEPS)));
        }
        if self.run.borrow().error.is_some() {
            std::future::pending::<()>().await;
        }
        let began = self.now();
        let label = || format!("step {} ({})", step.number, step.title);
        let result = self.attempt(step, scope).await.map_err(|setback| match setback {
            Setback::Inner(halt) => halt,
            Setback::Own(failure) => {
                self.trace(|| Entry::Remark(format!("step {}: {failure}", step.number)));
                let stuck = Stuck { at: self.elapsed(self.now()), step: label(), reason: failure.to_string() };
                Halt { stuck, failure }
            }
        });
        if step.is_assertion && !matches!(result, Err(Halt { failure: Failure::NoNode(_), .. })) {
            self.asserted.borrow_mut().insert(&step.number);
        }
        match (result, step.expectation) {
            (Ok(()), Expectation::MustFail) => {
                self.violate(ASSERT, None, &Plain(&step.title, format!("{} succeeded, though it must fail", label())));
            }
            (Ok(()), _) => {
                let measure = |label: &String| Measure { label: label.clone(), took: self.now() - began };
                let measure = step.measure.as_ref().map(measure);
                self.run.borrow_mut().measures.extend(measure);
            }
            (Err(halt), Expectation::Succeeds) => return Err(halt),
            // A step that never ran has not shown that it fails.
            (Err(halt), Expectation::MustFail) if matches!(halt.failure, Failure::NoNode(_)) => return Err(halt),
            (Err(_), _) => {}
        }
        Ok(())
    }

    async fn attempt(&'a self, step: &'a Step<S>, scope: Option<&Scope<'_>>) -> Result<(), Setback> {
        let mut rng = self.rng(step.stream);
        let bound = |word: &str| {
            let mut all = bindings_of(scope).chain([&self.bindings]);
            all.find_map(|bindings| bindings.borrow().get(word).cloned()).unwrap_or_default()
        };
        self.place_new_hosts();
        let picks = Picks::resolve(&step.slots, self, bound, &mut rng);
        self.trace_step(step, picks.as_ref().ok());
        let cue = Cue { stage: self, picks: picks.map_err(Setback::Own)?, rng: RefCell::new(rng) };
        self.keep_waypoint(Some((step, &cue.picks)));
        self.bind(step, cue.picks.subjects(), scope);
        let script = async {
            if step.action.has_steps() {
                self.run_block(&cue, &step.action, scope).await.map_err(Setback::Inner)
            } else {
                self.perform(&cue, step, scope).await.map_err(Setback::Own)
            }
        };
        // The default covers what blocks on the system, not the time that the step itself says it will take.
        let own_time = match &step.action {
            Action::Wait(own) | Action::Restart { down: own, .. } | Action::Recreate { down: own, .. } => Some(*own),
            Action::Until(_) => step.lasts,
            _ => None,
        };
        let own_time = own_time.map_or(Duration::ZERO, |own| cue.picks[own]);
        match step.timeout.map(|timeout| cue.picks[timeout]) {
            Some(limit) if matches!(step.action, Action::Until(_)) => cue.within(limit + own_time, script).await,
            Some(limit) => cue.within(limit, script).await,
            None if step.action.has_steps() => Ok(script.await),
            None => cue.within(DEFAULT_TIMEOUT + own_time, script).await,
        }
        .map_err(Setback::Own)?
    }

    fn bind(&self, step: &Step<S>, hosts: &[HostId], scope: Option<&Scope<'_>>) {
        if let Some(word) = step.binds.as_ref().filter(|_| !hosts.is_empty()) {
            for bindings in bindings_of(scope).chain([&self.bindings]) {
                bindings.borrow_mut().insert(word.clone(), hosts.to_vec());
            }
        }
    }

    async fn run_block(
        &'a self,
        cue: &Cue<'a, S, D>,
        action: &'a Action<S>,
        scope: Option<&Scope<'_>>,
    ) -> Result<(), Halt> {
        match action {
            Action::ForEach { nodes, word, order, batch, steps } => {
                let mut waiting = cue.picks[*nodes].to_vec();
                match order {
                    Order::Random => cue.rng().shuffle(&mut waiting),
                    Order::Reversed => waiting.reverse(),
                    Order::Listed | Order::LeaderLast => {}
                }
                let turn = async |host| {
                    let bindings = RefCell::new(word.iter().map(|word| (word.clone(), vec![host])).collect());
                    self.run_steps(steps, Some(&Scope { bindings, outer: scope })).await
                };
                while !waiting.is_empty() {
                    // Leadership can move on the way, so the leader is looked up before each batch.
                    let leaders = if matches!(order, Order::LeaderLast) { self.leaders(cue) } else { Vec::new() };
                    let count = waiting.len().min(*batch);
                    let mut next =
                        || waiting.remove(waiting.iter().position(|host| !leaders.contains(host)).unwrap_or(0));
                    try_all((0..count).map(|_| turn(next()))).await?;
                }
            }
            Action::Parallel(branches) => {
                drop(try_all(branches.iter().map(|steps| self.run_steps(steps, scope))).await?)
            }
            Action::OneOf(branches) => {
                let branch = cue.rng().index(branches.len());
                self.run_steps(&branches[branch], scope).await?;
            }
            Action::Repeat { times, steps } if !steps.is_empty() => {
                for _ in 0..*times {
                    self.run_steps(steps, scope).await?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn leaders(&self, cue: &Cue<'a, S, D>) -> Vec<HostId> {
        let group = self.plan.system.groups().iter().position(|group| group == "leader");
        group.map(|group| self.driver.borrow().select(Group(group), &mut cue.rng())).unwrap_or_default()
    }

    async fn perform(&self, cue: &Cue<'a, S, D>, step: &Step<S>, scope: Option<&Scope<'_>>) -> Done {
        let picks = &cue.picks;
        let lasts = step.lasts.map(|lasts| picks[lasts]);
        match &step.action {
            Action::Host(nodes, action) => cue.on_each(&picks[*nodes], |host| D::act(cue, host, action)).await?,
            Action::Restart { nodes, down } => {
                cue.on_each(&picks[*nodes], |host| cycle(cue, host, vec![HostAction::Stop], picks[*down])).await?;
            }
            Action::Recreate { nodes, keep, down } => {
                cue.on_each(&picks[*nodes], |host| cycle(cue, host, replacement(keep), picks[*down])).await?;
            }
            Action::Wipe { nodes, keeps_id } => {
                cue.on_each(&picks[*nodes], |host| D::act(cue, host, &HostAction::Wipe)).await?;
                if !keeps_id {
                    cue.on_each(&picks[*nodes], |host| D::act(cue, host, &HostAction::RenewId)).await?;
                }
            }
            Action::ChangeIp { nodes, to } => {
                let action = HostAction::ChangeIp(match to {
                    Destination::Fresh => NewAddress::Fresh,
                    Destination::Address(ip) => NewAddress::Given(*ip),
                    Destination::FormerOf(former) => NewAddress::FormerOf(picks[*former][0]),
                });
                cue.on_each(&picks[*nodes], |host| D::act(cue, host, &action)).await?;
            }
            Action::SwapIps(nodes) => match picks[*nodes] {
                [first, second] => D::act(cue, first, &HostAction::SwapIp(second)).await?,
                ref hosts => return Err(Failure::Refused(format!("it takes two nodes, not {}", hosts.len()))),
            },
            Action::Partition(groups) => {
                self.add_fault(
                    Fault::Partition(groups.iter().map(|group| HostSet::of(&picks[*group])).collect()),
                    lasts,
                );
            }
            Action::Drop(traffic, share) => self.add_fault(traffic.fault(picks, Effect::Drop(*share)), lasts),
            Action::Delay(traffic, by) => self.add_fault(traffic.fault(picks, Effect::Delay(picks[*by])), lasts),
            Action::Heal => {
                self.timed_faults.borrow_mut().clear();
                cue.world().end_fault(None);
            }
            Action::SetDns { name, to } => {
                let addresses = picks[*to].iter().map(|&host| cue.world().hosts()[host].identity.ip).collect();
                cue.world().set_dns(name, addresses);
            }
            Action::Wait(duration) => cue.sleep(picks[*duration]).await,
            Action::Until(condition) => self.until_holds(condition, picks, lasts.unwrap_or_default()).await,
            Action::Assert(condition) => match (self.holds(condition, picks, &mut { Time::NEVER }), step.expectation) {
                (true, _) => {}
                (false, Expectation::Succeeds) => {
                    self.violate(
                        ASSERT,
                        None,
                        &Plain(&step.title, format!("step {} ({}) is false", step.number, step.title)),
                    );
                }
                (false, _) => return Err(Failure::Refused("the condition is false".into())),
            },
            Action::System(verb) => self.bind(step, &D::perform(cue, verb).await?, scope),
            Action::Platform(verb) => verb.perform(D::world_cue(cue).expect("only a world has a platform")).await?,
            Action::ForEach { .. } | Action::Parallel(_) | Action::OneOf(_) | Action::Repeat { .. } => {
                unreachable!("a block is not performed")
            }
        }
        Ok(())
    }

    fn add_fault(&self, fault: Fault, lasts: Option<Duration>) {
        let fault = self.driver.borrow_mut().add_fault(fault);
        self.timed_faults.borrow_mut().extend(lasts.map(|lasts| (self.now() + lasts, fault)));
    }
}

/// Takes a host through the actions, waits, and starts it. It may be stopped already.
async fn cycle<S: System, D: Driver<S>>(
    cue: &Cue<'_, S, D>,
    host: HostId,
    actions: Vec<HostAction>,
    down: Duration,
) -> Done {
    for action in &actions {
        match D::act(cue, host, action).await {
            Ok(()) | Err(Failure::Needless(_)) => {}
            failed => return failed,
        }
    }
    cue.sleep(down).await;
    D::act(cue, host, &HostAction::Start).await
}

/// What `recreate` does before it waits.
fn replacement(keep: &[Keep]) -> Vec<HostAction> {
    let parts = [
        (&[][..], HostAction::Kill),
        (&[Keep::Name], HostAction::Rename(None)),
        (&[Keep::Ip], HostAction::ChangeIp(NewAddress::Fresh)),
        (&[Keep::Disk], HostAction::Wipe),
        (&[Keep::Disk, Keep::Id], HostAction::RenewId),
    ];
    let is_replaced = |kept_by: &[Keep]| !kept_by.iter().any(|part| keep.contains(part));
    parts.into_iter().filter(|(kept_by, _)| is_replaced(kept_by)).map(|(_, action)| action).collect()
}

impl Traffic {
    fn fault(&self, picks: &Picks, effect: Effect) -> Fault {
        let [from, to] = [self.from, self.to].map(|end| end.map_or(HostSet::All, |nodes| HostSet::of(&picks[nodes])));
        Fault::Rule(Rule { from, to, both_ways: self.both_ways, protocol: self.protocol, port: self.port, effect })
    }
}
