//! Becoming the active node, and ceasing to be. Raft's leader is active only once it has advertised itself in storage.
//!
//! Follows `waitForLeadership` in Vault 1.20 `vault/ha.go`, and the restore in `vault/logical_system_raft.go`.

use churnsim_engine::{Duration, DurationRange, Fact, Key, fact, log};
use churnsim_hashicorp::Ticket;
use churnsim_hashicorp::cause_keys::LEADER;
use churnsim_hashicorp::operator::{Archive, Output, Report};
use churnsim_hashicorp::raft::{self, ServerId};

use super::tables::{Advertisement, Command, Tenure};
use super::wire::{Timer, Waiter};
use super::{Branch, Cx, Node, Phase};

/// The time that a small Vault takes to load its mounts and leases.
const POST_UNSEAL: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(100));
const PRE_SEAL: Duration = Duration::millis(500);
/// After a step-down, or a failure to take the lock.
const REST: Duration = Duration::secs(10);
const AFTER_RESTORE: Duration = Duration::secs(5);

#[derive(Default)]
pub enum Duty {
    #[default]
    Standby,
    /// A standby that does not take the lock, even if it comes to lead.
    Resting,
    Changing(Tenure, Stage, Option<Purpose>),
    Active(Tenure),
}

/// What a node that is changing its duty waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Lock,
    Advertisement,
    PostUnseal,
    FirstWrite,
    PreSeal,
    Restore,
    AfterRestore,
    Withdrawal,
    Transfer,
    Rest,
}

/// Why the active node stops.
pub enum Purpose {
    LeadershipLost,
    StepDown,
    /// A step-down in favour of one voter, for which Vault has no command.
    HandOver(ServerId, Ticket),
    Seal(Ticket),
    Exit,
    Restore(Archive),
}

impl Node {
    pub fn tenure(&self) -> Option<Tenure> {
        if let Duty::Active(tenure) = self.duty { Some(tenure) } else { None }
    }

    /// Its tenure, even while it is taking that up or laying it down.
    pub(super) fn present_tenure(&self) -> Option<Tenure> {
        match self.duty {
            Duty::Changing(tenure, ..) | Duty::Active(tenure) => Some(tenure),
            Duty::Standby | Duty::Resting => None,
        }
    }

    pub fn is_changing_duty(&self) -> bool {
        matches!(self.duty, Duty::Changing(..))
    }

    pub fn is_resting(&self) -> bool {
        matches!(self.duty, Duty::Resting)
    }

    pub(super) fn on_leadership(&mut self, cx: &mut Cx) {
        match self.phase {
            Phase::Initialising(ticket) => self.write_root_key(cx, ticket),
            Phase::Unsealed(_) if matches!(self.duty, Duty::Standby) && self.leads() => {
                let tenure = Tenure(cx.rng().bits());
                self.begin_stage(cx, tenure, Stage::Lock, None);
            }
            _ => {}
        }
    }

    pub(super) fn on_leadership_lost(&mut self, cx: &mut Cx) {
        if self.tenure().is_some() {
            cx.reach(Branch::LosesLeadership);
            log!(cx, Warn, "core: leadership lost, stopping active operation");
            self.stop_being_active(cx, Purpose::LeadershipLost);
        }
    }

    pub(super) fn stop_being_active(&mut self, cx: &mut Cx, purpose: Purpose) {
        let Some(tenure) = self.tenure() else { return };
        log!(cx, Info, "core: pre-seal teardown starting");
        self.drop_duty(cx);
        self.begin_stage(cx, tenure, Stage::PreSeal, Some(purpose));
    }

    /// Ends at once whatever it does as the active node.
    pub(super) fn drop_duty(&mut self, cx: &mut Cx) {
        self.duty = Duty::Standby;
        cx.cancel(&mut self.alarms.duty);
        self.autopilot.stop_leading(cx);
        self.followers.clear();
    }

    /// Makes a node that is changing its duty exit once that is done.
    pub(super) fn exit_after_change(&mut self) -> bool {
        let Duty::Changing(_, _, Some(purpose @ (Purpose::LeadershipLost | Purpose::StepDown))) = &mut self.duty else {
            return false;
        };
        *purpose = Purpose::Exit;
        true
    }

    fn leads(&self) -> bool {
        self.raft.as_ref().is_some_and(|raft| raft.is_leader())
    }

    fn begin_stage(&mut self, cx: &mut Cx, tenure: Tenure, stage: Stage, purpose: Option<Purpose>) {
        let Some(raft) = &mut self.raft else { return };
        let waiter = Waiter::Duty(stage);
        let mut sleep = |cx: &mut Cx, time| cx.set_alarm(&mut self.alarms.duty, time, Timer::Duty(stage));
        match (stage, &purpose) {
            (Stage::Lock, _) => raft.propose(cx, Command::Lock(tenure).entry(), waiter),
            (Stage::Advertisement, _) => {
                raft.propose(cx, Command::Advertise(Advertisement { tenure, node: self.me }).entry(), waiter)
            }
            (Stage::PostUnseal, _) => {
                let time = cx.rng().within(POST_UNSEAL);
                sleep(cx, time);
            }
            (Stage::FirstWrite, _) => raft.propose(cx, None, waiter),
            (Stage::PreSeal, _) => sleep(cx, PRE_SEAL),
            (Stage::Restore, Some(Purpose::Restore(archive))) => raft.restore(cx, archive.open(), waiter),
            (Stage::AfterRestore, _) => sleep(cx, AFTER_RESTORE),
            (Stage::Withdrawal, _) => raft.propose(cx, Command::Withdraw(tenure).entry(), waiter),
            (Stage::Transfer, Some(Purpose::HandOver(heir, _))) => raft.transfer(cx, Some(*heir), waiter),
            (Stage::Transfer, _) => raft.transfer(cx, None, waiter),
            (Stage::Restore | Stage::Rest, _) => unreachable!("a restore has its archive, and a rest is no change"),
        }
        self.duty = Duty::Changing(tenure, stage, purpose);
        cx.report(Report::Local);
    }

    pub(super) fn on_duty_done(&mut self, cx: &mut Cx, ended: Stage, result: Result<(), raft::Error>) {
        let (tenure, purpose) = match &mut self.duty {
            Duty::Changing(tenure, stage, purpose) if *stage == ended => (*tenure, purpose.take()),
            Duty::Resting if ended == Stage::Rest => return self.stand_by(cx, Duty::Standby),
            _ => return,
        };
        let is_restoring = matches!(purpose, Some(Purpose::Restore(_)));
        let next = match (ended, result) {
            (Stage::Restore | Stage::Lock | Stage::Advertisement, Err(_)) if is_restoring => return self.seal(cx),
            (Stage::Lock, Err(error)) => {
                log!(cx, Error, "core: failed to acquire lock: error=\"{error}\"");
                return self.stand_by(cx, Duty::Resting);
            }
            (Stage::Advertisement | Stage::FirstWrite, Err(error)) => {
                log!(cx, Error, "core: post-unseal setup failed: error=\"{error}\"");
                return self.stand_by(cx, Duty::Standby);
            }
            (Stage::Lock, _) => {
                log!(cx, Info, "core: acquired lock, enabling active operation");
                Stage::Advertisement
            }
            (Stage::Advertisement, _) => Stage::PostUnseal,
            (Stage::PostUnseal, _) => Stage::FirstWrite,
            (Stage::FirstWrite, _) => return self.become_active(cx, tenure),
            (Stage::PreSeal, _) if is_restoring => Stage::Restore,
            (Stage::PreSeal, _) => Stage::Withdrawal,
            (Stage::Restore, _) => Stage::AfterRestore,
            (Stage::AfterRestore, _) => Stage::Lock,
            (Stage::Withdrawal, _) => Stage::Transfer,
            (Stage::Transfer | Stage::Rest, _) => return self.finish_stopping(cx, purpose),
        };
        self.begin_stage(cx, tenure, next, purpose);
    }

    fn become_active(&mut self, cx: &mut Cx, tenure: Tenure) {
        let Some(raft) = self.raft.as_ref().filter(|raft| raft.is_leader()) else {
            return self.stand_by(cx, Duty::Standby);
        };
        self.followers.begin(cx, self.me, raft.configuration());
        self.duty = Duty::Active(tenure);
        self.disconnect(cx);
        self.autopilot.start_leading(cx);
        log!(cx, Info, "core: post-unseal setup complete");
        fact!(cx, Fact::detail("becomes the active node").reads([Key::own(LEADER)]).writes([Key::shared(LEADER)]));
        cx.report(Report::Local);
        self.release_held(cx);
    }

    fn finish_stopping(&mut self, cx: &mut Cx, purpose: Option<Purpose>) {
        match purpose {
            Some(Purpose::Exit) => cx.exit(),
            Some(Purpose::StepDown) => self.stand_by(cx, Duty::Resting),
            Some(Purpose::Seal(ticket)) => {
                self.seal(cx);
                cx.report(Report::Answer(ticket, Ok(Output::Nothing)));
            }
            Some(Purpose::HandOver(_, ticket)) => {
                self.stand_by(cx, Duty::Standby);
                cx.report(Report::Answer(ticket, Ok(Output::Nothing)));
            }
            _ => self.stand_by(cx, Duty::Standby),
        }
    }

    fn stand_by(&mut self, cx: &mut Cx, duty: Duty) {
        self.duty = duty;
        if self.is_resting() {
            cx.set_alarm(&mut self.alarms.duty, REST, Timer::Duty(Stage::Rest));
        }
        cx.report(Report::Local);
        self.on_leadership(cx);
        self.release_held(cx);
    }
}
