//! The programs as the engine sees them: processes that can be paused, and whose timers die with them.

use churnsim_engine::{Context, Ip, Port, Process, Time};

use crate::sql::ObjectName;

pub const NATIVE: Port = Port(9000);
pub const HTTP: Port = Port(8123);
pub const INTERSERVER: Port = Port(9009);
pub const KEEPER: Port = Port(2181);

pub type Sim = churnsim_engine::Sim<Program>;

/// It only reports its timers. Its memory is kept where another program's request can be answered at once.
pub struct Program;

pub enum Event {
    Server(Timer),
    Operator,
    /// The container of the operator or of Keeper is started again.
    Revive,
}

/// A server's timer.
pub enum Timer {
    Listen,
    Load,
    Exit,
    Chore(Chore),
    Dictionary(ObjectName),
    Refresh(ObjectName),
}

/// A server's work in the background. It has a timer only while there is something to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    Reload,
    RefreshDns,
    Activate,
    Send,
    Fetch,
    RunTasks,
}

impl Process for Program {
    type Message = ();
    type Timer = Event;
    type Disk = ();
    type Report = Event;

    fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, (): ()) {}

    fn on_timer(&mut self, cx: &mut Context<Self>, event: Event) {
        cx.report(event);
    }

    fn disk(&self, _: Time) {}
}
