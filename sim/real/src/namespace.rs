//! The private network, process and mount namespaces of one run.
//!
//! The run's process is process 1 there, so the kernel ends every agent when it exits. The firewall rules, routes and
//! disks go with the namespaces.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The directory, among a run's logs, on which its disks are mounted. From outside it is always empty.
pub const SCRATCH: &str = "scratch";

/// A command that runs the program in fresh namespaces, whose only network device is loopback.
///
/// Give it a pipe for standard input. A run ends when that closes, as it does however its holder dies.
pub fn isolated(program: &Path) -> Command {
    let mut command = tool("unshare");
    if !is_root() {
        command.args(["--user", "--map-root-user"]);
    }
    command.args(["--net", "--pid", "--mount", "--fork", "--kill-child", "--"]).arg(program);
    command
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Whether agents can run under groups of their own. A user namespace maps only one.
pub fn has_groups() -> bool {
    let mapped = |line: &str| line.split_whitespace().nth(2)?.parse::<u64>().ok();
    let map = std::fs::read_to_string("/proc/self/gid_map").unwrap_or_default();
    is_root() && map.lines().filter_map(mapped).sum::<u64>() > u16::MAX.into()
}

/// A system tool. An ordinary user's `PATH` often lacks the directories of `ip` and `nft`.
pub fn tool(name: &str) -> Command {
    let mut path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    path.push(":/usr/sbin:/sbin");
    let mut command = Command::new(name);
    command.env("PATH", path);
    command
}

/// Runs a command to its end. Returns its output, or why it failed.
pub fn output_of(command: &mut Command, input: &str) -> Result<String, String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let cannot = |error| format!("cannot run `{name}`: {error}");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(cannot)?;
    // If it exits without reading, its own message says more than the broken pipe.
    drop(child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())));
    let output = child.wait_with_output().map_err(cannot)?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("`{name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim())),
    }
}

/// Proof that this process is alone in namespaces that are ready for agents.
pub struct Namespace {
    scratch: PathBuf,
    hosts_file: String,
    rules: String,
}

impl Namespace {
    pub fn furnish(logs: &Path) -> Result<Self, String> {
        let ip = |words: &str| output_of(tool("ip").args(words.split(' ')), "");
        if std::process::id() != 1 || !ip("-oneline address")?.is_empty() {
            return Err("real agents run only in fresh namespaces, and this process is not in any".into());
        }
        std::thread::spawn(|| {
            drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
            std::process::exit(1);
        });
        ip("link set lo up")?;
        // Every address is this machine's own, so agents can have the addresses that they have in the simulation.
        ip("route add local 0.0.0.0/0 dev lo")?;

        let scratch = std::path::absolute(logs.join(SCRATCH)).map_err(|error| error.to_string())?;
        let mount = |words: &[&OsStr]| output_of(tool("mount").arg("--no-mtab").args(words), "");
        std::fs::create_dir_all(&scratch).map_err(|error| format!("cannot create {}: {error}", scratch.display()))?;
        mount(&["-t".as_ref(), "tmpfs".as_ref(), "tmpfs".as_ref(), scratch.as_ref()])?;
        // Nothing listens at this name server, so a lookup falls back on the hosts file at once.
        for (name, text) in [("hosts", ""), ("resolv.conf", "nameserver 127.255.255.254\n")] {
            let own = scratch.join(name);
            let system = Path::new("/etc").join(name);
            write(&own, text)?;
            if system.exists() {
                mount(&["--bind".as_ref(), own.as_ref(), system.as_ref()])?;
            }
        }
        Ok(Self { scratch, hosts_file: String::new(), rules: String::new() })
    }

    /// A place in memory, which nobody outside can see.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    pub fn set_hosts_file(&mut self, text: String) -> Result<(), String> {
        if text != self.hosts_file {
            write(&self.path("hosts"), &text)?;
            self.hosts_file = text;
        }
        Ok(())
    }

    /// Replaces the firewall's rules, in one transaction.
    pub fn set_rules(&mut self, rules: String) -> Result<(), String> {
        if rules != self.rules {
            output_of(tool("nft").args(["--file", "-"]), &rules)?;
            self.rules = rules;
        }
        Ok(())
    }
}

pub fn write(path: &Path, text: &str) -> Result<(), String> {
    std::fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}
