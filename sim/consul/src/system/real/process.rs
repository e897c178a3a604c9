//! One real agent's process, and the news that comes from it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};

use churnsim_engine::HostId;
use rustix::process::{Pid, Signal, kill_process};

use super::lookout::{Bell, PROBE_KEY, Sight};

pub enum News {
    Line(String),
    Sight(Sight),
    Probe {
        works: bool,
    },
    /// A read through a server has ended. If it failed for want of a leader to forward to, it had taken this long.
    Forward {
        lacked_leader: Option<std::time::Duration>,
    },
    /// A step's request has been answered.
    Answer,
    Exit,
}

/// News, and the process that it is about.
pub struct Letter {
    pub host: HostId,
    pub boot: u32,
    pub news: News,
}

/// Sends the news of one process to the run's thread.
#[derive(Clone)]
pub struct Outbox {
    pub host: HostId,
    pub boot: u32,
    pub sender: mpsc::Sender<Letter>,
}

impl Outbox {
    pub fn send(&self, news: News) {
        // Nobody listens once the run is over.
        drop(self.sender.send(Letter { host: self.host, boot: self.boot, news }));
    }
}

pub struct Process(Child);

impl Process {
    /// Starts an agent, with none of this process's environment. Its output is added to the file `log`.
    pub fn spawn(
        binary: &Path,
        config: &Path,
        group: Option<u32>,
        log: &Path,
        bell: Arc<Bell>,
        outbox: Outbox,
    ) -> io::Result<Self> {
        let mut log = File::options().create(true).append(true).open(log)?;
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(binary);
        command.arg("agent").arg("-config-file").arg(config).env_clear();
        // No `GOMAXPROCS=1` to save load: with it, Consul 1.7.3 often logs its first SIGTERM and runs on.
        command.envs([("CHECKPOINT_DISABLE", "1"), ("GODEBUG", "netdns=go")]);
        // In a process group of its own, it does not take Ctrl-C for an order to leave.
        command.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        if let Some(group) = group {
            command.gid(group);
        }
        let child = command.spawn()?;
        std::thread::spawn(move || {
            for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line).into_owned();
                // A full disk costs the log, not the run.
                drop(log.write_all(format!("{line}\n").as_bytes()));
                if line.contains(PROBE_KEY) {
                    continue;
                }
                // These repeat while nothing changes.
                if !line.contains("[ERR") && !line.contains("No servers available") {
                    bell.ring();
                }
                outbox.send(News::Line(line));
            }
            outbox.send(News::Exit);
        });
        Ok(Self(child))
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only if the process has exited, of which news is on its way.
        let _ = kill_process(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}
