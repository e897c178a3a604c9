//! The snapshot: the clocks and the live members' addresses, kept for the next start.
//!
//! Lines are buffered, and flushed only by a later line that comes over 500 ms after the last flush. So a kill can lose
//! the last few members that joined, however long ago that was.
//!
//! Follows Serf v0.9.2 `serf/snapshot.go`.

use churnsim_engine::{Context, Duration, Ip, Name, NameMap, Tick, Time};

use super::{Application, Lamport, MemberEvent, Timer};

const FLUSH_INTERVAL: Duration = Duration::millis(500);
/// About as many lines as fill the writer's 4 KiB.
const BUFFERED_LINES: usize = 128;

/// What is on the disk.
#[derive(Clone, Default)]
pub struct Saved {
    alive: NameMap<Ip>,
    clock: Lamport,
    event_clock: Lamport,
    has_left: bool,
}

enum Line {
    Alive(Name, Ip),
    NotAlive(Name),
    Clock(Lamport),
    EventClock(Lamport),
}

pub struct Snapshot {
    saved: Saved,
    buffer: Vec<Line>,
    last_flush: Option<Time>,
    /// The member clock as of the last line about it.
    written_clock: Lamport,
    opened: Tick,
    is_clock_timer_set: bool,
}

impl Snapshot {
    pub(super) fn open(cx: &Context<impl Application>, saved: Saved, rejoin_after_leave: bool) -> Self {
        let saved =
            if saved.has_left && !rejoin_after_leave { Saved::default() } else { Saved { has_left: false, ..saved } };
        let written_clock = saved.clock.next();
        Self {
            saved,
            buffer: Vec::new(),
            last_flush: None,
            written_clock,
            opened: cx.tick(),
            is_clock_timer_set: false,
        }
    }

    pub fn saved(&self) -> Saved {
        self.saved.clone()
    }

    /// Writes out the buffer, as a clean shutdown does.
    pub fn flush(&mut self) {
        for line in self.buffer.drain(..) {
            match line {
                Line::Alive(name, ip) => drop(self.saved.alive.insert(name, ip)),
                Line::NotAlive(name) => drop(self.saved.alive.remove(name)),
                Line::Clock(time) => self.saved.clock = time,
                Line::EventClock(time) => self.saved.event_clock = self.saved.event_clock.max(time),
            }
        }
    }

    /// The last member and event times seen.
    pub(super) fn clocks(&self) -> (Lamport, Lamport) {
        (self.saved.clock, self.saved.event_clock)
    }

    pub(super) fn known_peers(&self) -> Vec<(Name, Ip)> {
        self.saved.alive.iter().map(|(name, ip)| (name, *ip)).collect()
    }

    pub(super) fn leave(&mut self) {
        self.flush();
        self.saved.has_left = true;
    }

    pub(super) fn on_member_event(
        &mut self,
        cx: &Context<impl Application>,
        event: MemberEvent,
        name: Name,
        ip: Ip,
        clock: Lamport,
    ) {
        match event {
            MemberEvent::Join => self.append(cx, Line::Alive(name, ip)),
            MemberEvent::Failed | MemberEvent::Leave => self.append(cx, Line::NotAlive(name)),
            MemberEvent::Update | MemberEvent::Reap => {}
        }
        self.write_clock(cx, clock);
    }

    pub(super) fn on_user_event(&mut self, cx: &Context<impl Application>, time: Lamport) {
        self.append(cx, Line::EventClock(time));
    }

    /// The real timer ticks all the time. This one runs only while the clock is ahead.
    #[inline]
    pub(super) fn watch_clock(&mut self, cx: &mut Context<impl Application>, clock: Lamport) {
        if clock != self.written_clock && !self.is_clock_timer_set {
            self.is_clock_timer_set = true;
            cx.set_timer(self.opened.until_next(FLUSH_INTERVAL, cx.tick()), Timer::SaveClock.into());
        }
    }

    pub(super) fn on_clock_timer(&mut self, cx: &Context<impl Application>, clock: Lamport) {
        self.is_clock_timer_set = false;
        self.write_clock(cx, clock);
    }

    fn write_clock(&mut self, cx: &Context<impl Application>, clock: Lamport) {
        if std::mem::replace(&mut self.written_clock, clock) != clock {
            self.append(cx, Line::Clock(Lamport(clock.0 - 1)));
        }
    }

    fn append(&mut self, cx: &Context<impl Application>, line: Line) {
        if self.saved.has_left {
            return;
        }
        self.buffer.push(line);
        if self.last_flush.is_none_or(|last| cx.now() - last > FLUSH_INTERVAL) {
            self.last_flush = Some(cx.now());
            self.flush();
        } else if self.buffer.len() >= BUFFERED_LINES {
            self.flush();
        }
    }
}
