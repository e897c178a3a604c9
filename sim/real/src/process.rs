//! One real process, and the news that comes from it and from the threads that watch it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::time::Duration;

use churnsim_engine::HostId;
use rustix::process::{Pid, Signal, kill_process};

use crate::Line;

pub enum Message<N> {
    Line(String),
    News(N),
    /// A step's request has been answered.
    Answer,
    Exit,
}

/// A message, and the process that it is about.
pub struct Letter<N> {
    pub host: HostId,
    pub boot: u32,
    pub message: Message<N>,
}

/// Makes every poller of a run look now, as when an agent has logged something.
#[derive(Default)]
pub struct Bell {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.rings.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.rung.notify_all();
    }

    /// Waits for a ring after the `heard` ones, and says whether one came.
    fn wait(&self, heard: &mut u64, limit: Duration) -> bool {
        let rings = self.rings.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.rung.wait_timeout_while(rings, limit, |rings| rings == heard);
        let rings = *waited.unwrap_or_else(PoisonError::into_inner).0;
        std::mem::replace(heard, rings) != rings
    }
}

/// Sends the news of one process to the run's thread.
#[derive_where::derive_where(Clone)]
pub struct Outbox<N> {
    pub host: HostId,
    pub(crate) boot: u32,
    sender: mpsc::Sender<Letter<N>>,
    bell: Arc<Bell>,
    has_ended: Arc<AtomicBool>,
}

impl<N: Send + 'static> Outbox<N> {
    pub(crate) fn new(host: HostId, boot: u32, sender: mpsc::Sender<Letter<N>>, bell: Arc<Bell>) -> Self {
        Self { host, boot, sender, bell, has_ended: Arc::default() }
    }

    pub fn send(&self, news: N) {
        self.post(Message::News(news));
    }

    /// Calls `round` again and again on a thread of its own, for as long as the process lives.
    pub fn repeat(&self, mut round: impl FnMut(&Self) + Send + 'static) {
        let outbox = self.clone();
        std::thread::spawn(move || {
            while !outbox.has_ended.load(Ordering::Relaxed) {
                round(&outbox);
            }
        });
    }

    /// Waits until any process logs news after the `heard` times that it has, and says whether one did.
    pub fn wait_for_news(&self, heard: &mut u64, limit: Duration) -> bool {
        self.bell.wait(heard, limit)
    }

    pub(crate) fn post(&self, message: Message<N>) {
        // Nobody listens once the run is over.
        drop(self.sender.send(Letter { host: self.host, boot: self.boot, message }));
    }
}

/// A process, running or paused. Dropping it kills it.
pub struct Process<N> {
    child: Child,
    pub outbox: Outbox<N>,
    /// Whether it has said that it acts on a SIGTERM.
    pub is_stopping: bool,
}

impl<N: Send + 'static> Process<N> {
    /// Its output is added to the file `log`.
    pub fn spawn(mut command: Command, log: &Path, sort_line: fn(&str) -> Line, outbox: Outbox<N>) -> io::Result<Self> {
        let mut log = File::options().create(true).append(true).open(log)?;
        let (reader, writer) = io::pipe()?;
        // In a process group of its own, it does not take Ctrl-C for an order to leave.
        command.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let process = Self { child: command.spawn()?, outbox: outbox.clone(), is_stopping: false };
        std::thread::spawn(move || {
            for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line).into_owned();
                // A full disk costs the log, not the run.
                drop(log.write_all(format!("{line}\n").as_bytes()));
                match sort_line(&line) {
                    Line::Ours => continue,
                    Line::Repeated => {}
                    Line::Stopping | Line::News => outbox.bell.ring(),
                }
                outbox.post(Message::Line(line));
            }
            outbox.post(Message::Exit);
        });
        Ok(process)
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only if the process has exited, of which news is on its way.
        let _ = kill_process(Pid::from_child(&self.child), signal);
    }
}

impl<N> Drop for Process<N> {
    fn drop(&mut self) {
        self.outbox.has_ended.store(true, Ordering::Relaxed);
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
