//! A container's probes, and its preStop hook.

use churnsim_engine::Duration;
use churnsim_scenario::{Node, Result};

use super::container::not_understood;
use super::shell::{self, Variables};
use super::{Container, count_at, items_at, text_at};
use crate::Hosted;
use crate::api::{Application, Probe};

/// How a probe asks.
pub enum Handler<'a> {
    /// The simple commands of an `exec`, all of which must succeed.
    Exec(Vec<Vec<String>>),
    /// The path and the query.
    HttpGet(&'a str),
    /// A connection is made.
    TcpSocket,
}

fn commands(exec: &Node, variables: &Variables) -> Result<Vec<Vec<String>>> {
    let commands = shell::commands(shell::words(items_at(exec, "command"))?, exec)?.into_iter();
    let expand = |words: Vec<String>| words.iter().map(|word| shell::expand(word, variables)).collect();
    let mut commands: Vec<Vec<String>> = commands.map(|command| expand(command.words)).collect();
    commands.retain(|words| !words.is_empty());
    commands.iter_mut().for_each(|words| words[0] = shell::base_name(&words[0]).to_owned());
    Ok(commands)
}

impl<'a> Handler<'a> {
    /// That of a probe, unless it is of another kind. `variables` are the container's.
    pub fn read(probe: &'a Node, variables: &Variables) -> Result<Option<Self>> {
        Ok(match (probe.get("exec"), probe.get("httpGet"), probe.get("tcpSocket")) {
            (Some(exec), ..) => Some(Self::Exec(commands(exec, variables)?)),
            (_, Some(get), _) => Some(Self::HttpGet(text_at(get, "path"))),
            (.., socket) => socket.map(|_| Self::TcpSocket),
        })
    }
}

impl<A: Application> Probe<A> {
    /// Reads a probe's timing, and gives it that check.
    pub fn read(probe: &Node, check: A::Check) -> Result<Self> {
        // The API server takes a zero for the default.
        let count = |key, default| Ok(count_at(probe, key)?.filter(|&count| count > 0).unwrap_or(default));
        let seconds = |key, default| count(key, default).map(|count: u32| Duration::secs(count.into()));
        Ok(Self {
            check,
            initial_delay: seconds("initialDelaySeconds", 0)?,
            period: seconds("periodSeconds", 10)?,
            success_threshold: count("successThreshold", 1)?,
            failure_threshold: count("failureThreshold", 3)?,
        })
    }
}

/// `key` is that of the probe, such as `readinessProbe`.
pub fn read_of_container<S: Hosted>(container: &Container, key: &str) -> Result<Option<Probe<S>>> {
    let Some(probe) = container.place.get(key) else { return Ok(None) };
    let unknown = || probe.error(format!("cannot interpret this `{key}`, so the model cannot answer it"));
    let check = Handler::read(probe, &container.variables)?.as_ref().and_then(S::read_check).ok_or_else(unknown)?;
    Probe::read(probe, check).map(Some)
}

/// Returns how long the hook sleeps, and leaves the commands that are the system's own in the container.
pub fn read_hook<S: Hosted>(container: &mut Container) -> Result<Duration> {
    let Some(hook) = container.place.at("lifecycle.preStop") else { return Ok(Duration::ZERO) };
    if let Some(seconds) = count_at(hook, "sleep.seconds")? {
        return Ok(Duration::secs(seconds.into()));
    }
    let exec = hook.get("exec").ok_or_else(|| hook.error("only a preStop hook with `exec` or `sleep` is modelled"))?;
    let mut sleep = Duration::ZERO;
    for words in commands(exec, &container.variables)? {
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["sleep", _] if !container.hook.is_empty() => {
                return Err(
                    exec.error(format!("a `sleep` after `{}` in a preStop hook is not modelled", S::COMMAND[0]))
                );
            }
            ["sleep", seconds] => {
                let seconds: u32 = seconds.trim_end_matches('s').parse().map_err(|_| not_understood(exec, "sleep"))?;
                sleep += Duration::secs(seconds.into());
            }
            // The kubelet's own SIGTERM follows at once.
            ["kill", "-SIGTERM" | "-TERM" | "-15", ..] => {}
            [program, ..] if program == S::COMMAND[0] => container.hook.push(words.clone()),
            _ => return Err(not_understood(exec, &words[0])),
        }
    }
    Ok(sleep)
}
