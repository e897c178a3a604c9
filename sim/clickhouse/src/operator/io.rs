//! Lets a pass be written as the sequence of blocking calls that it is.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use churnsim_engine::{Duration, HostId, Time};

use crate::site::{Event, Site};

type Call = Box<dyn FnOnce(&mut Site)>;

/// A script's access to the site.
#[derive(Default)]
pub struct Io {
    calls: RefCell<Vec<Call>>,
    now: Cell<Time>,
    wake: Cell<Time>,
}

/// A script, and the time that it sleeps until.
pub struct Worker {
    io: Rc<Io>,
    script: Pin<Box<dyn Future<Output = ()>>>,
}

impl Io {
    pub fn now(&self) -> Time {
        self.now.get()
    }

    /// Takes no time.
    pub async fn call<T: 'static>(&self, call: impl FnOnce(&mut Site) -> T + 'static) -> T {
        let result = Rc::new(Cell::new(None));
        let slot = Rc::clone(&result);
        self.calls.borrow_mut().push(Box::new(move |site| slot.set(Some(call(site)))));
        poll_fn(|_| result.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    pub async fn sleep(&self, duration: Duration) {
        let end = self.now() + duration;
        poll_fn(|_| {
            if self.now() >= end {
                return Poll::Ready(());
            }
            self.wake.set(self.wake.get().min(end));
            Poll::Pending
        })
        .await;
    }
}

impl Worker {
    pub fn new<F: Future<Output = ()> + 'static>(script: impl FnOnce(Rc<Io>) -> F) -> Self {
        let io = Rc::new(Io::default());
        Self { script: Box::pin(script(Rc::clone(&io))), io }
    }

    /// Runs the script until it sleeps, and returns it unless it has ended.
    pub fn run(mut self, site: &mut Site, host: HostId) -> Option<Self> {
        if site.now() < self.io.wake.get() {
            return Some(self);
        }
        self.io.now.set(site.now());
        loop {
            self.io.wake.set(Time::NEVER);
            if self.script.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
                return None;
            }
            let calls = self.io.calls.take();
            if calls.is_empty() {
                site.sim.set_timer(host, self.io.wake.get() - site.now(), Event::Operator);
                return Some(self);
            }
            calls.into_iter().for_each(|call| call(site));
        }
    }
}
