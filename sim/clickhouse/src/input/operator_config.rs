//! The operator's own configuration, with the defaults of 0.25.6.

use churnsim_engine::Duration;
use churnsim_scenario::{Caveat, Node, Result};

use super::documents::documents;
use super::{crd, flag, list, read_at, seconds};
use crate::config::Version;

const SECTIONS: &str =
    "watch clickhouse keeper template reconcile annotation label metrics status statefulSet pod logger security";

/// Whether a changed path needs a restart. The last rule that matches counts.
const RESTART_RULES: &str = "+settings/* -settings/access_control_path -settings/dictionaries_config -settings/max_server_memory_* \
    -settings/max_*_to_drop -settings/max_concurrent_queries -settings/models_config \
    -settings/user_defined_executable_functions_config -settings/logger/* -settings/macros/* -settings/remote_servers/* \
    -settings/user_directories/* -settings/display_secrets_in_show_and_select +files/*.xml +files/config.d/*.xml \
    -files/config.d/*dict*.xml -files/config.d/*no_restart* +profiles/default/background_*_pool_size \
    +profiles/default/max_*_for_server";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Ignore,
    Abort,
    /// Deletes a new host, or rolls an update back, and aborts.
    Undo,
}

/// What the operator does when a StatefulSet cannot be updated in place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recreation {
    Recreate,
    Abort,
}

/// The settings that a manifest can override, for itself or for one cluster.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub shard_threads: u32,
    pub shard_percent: u32,
    pub waits_for_startup: bool,
    pub waits_for_readiness: bool,
    pub drops_on_delete: bool,
    pub drops_on_lost_volume: bool,
    pub drops_active: bool,
    pub on_data_loss: Recreation,
    pub on_refused_update: Recreation,
    pub grace_period: Duration,
}

struct RestartRule {
    /// A pattern for the ClickHouse versions that it applies to.
    versions: String,
    path: String,
    needs_restart: bool,
}

pub struct OperatorConfig {
    pub tuning: Tuning,
    pub poll_timeout: Duration,
    pub poll_interval: Duration,
    pub on_create_failure: OnFailure,
    pub on_update_failure: OnFailure,
    pub waits_for_all_replicas: bool,
    pub waits_for_new_replicas: bool,
    /// `recovery.from.aborted.onPodReady`, and the same under `onStatus`.
    pub resumes_aborted: [bool; 2],
    pub caveats: Vec<Caveat>,
    restart_rules: Vec<RestartRule>,
}

impl Tuning {
    /// With the keys of a `reconcile` section.
    pub fn with(self, reconcile: &Node) -> Result<Self> {
        let switch = |path, default| Ok(read_at(reconcile, path, flag)?.unwrap_or(default));
        let count = |path, default| {
            Ok(read_at(reconcile, path, |count| count.count_in(0..=10_000))?
                .filter(|&count| count > 0)
                .unwrap_or(default))
        };
        let recreation = |path, default| {
            let choices = [("recreate", Recreation::Recreate), ("abort", Recreation::Abort)];
            Ok(read_at(reconcile, path, |policy| policy.choice(&choices))?.unwrap_or(default))
        };
        Ok(Self {
            shard_threads: count("runtime.reconcileShardsThreadsNumber", self.shard_threads)?,
            shard_percent: count("runtime.reconcileShardsMaxConcurrencyPercent", self.shard_percent)?,
            waits_for_startup: switch("host.wait.probes.startup", self.waits_for_startup)?,
            waits_for_readiness: switch("host.wait.probes.readiness", self.waits_for_readiness)?,
            drops_on_delete: switch("host.drop.replicas.onDelete", self.drops_on_delete)?,
            drops_on_lost_volume: switch("host.drop.replicas.onLostVolume", self.drops_on_lost_volume)?,
            drops_active: switch("host.drop.replicas.active", self.drops_active)?,
            on_data_loss: recreation("statefulSet.recreate.onDataLoss", self.on_data_loss)?,
            on_refused_update: recreation("statefulSet.recreate.onUpdateFailure", self.on_refused_update)?,
            ..self
        })
    }
}

impl OperatorConfig {
    /// Reads the keys of `config.yaml`, a ClickHouseOperatorConfiguration, or the path of either.
    pub fn read(node: Option<&Node>) -> Result<Self> {
        let rule = |rule: &str| RestartRule {
            versions: "*".into(),
            path: rule[1..].to_owned(),
            needs_restart: rule.starts_with('+'),
        };
        let mut config = Self {
            tuning: Tuning {
                shard_threads: 5,
                shard_percent: 50,
                waits_for_startup: false,
                waits_for_readiness: true,
                drops_on_delete: true,
                drops_on_lost_volume: true,
                drops_active: false,
                on_data_loss: Recreation::Recreate,
                on_refused_update: Recreation::Recreate,
                grace_period: Duration::secs(30),
            },
            poll_timeout: Duration::secs(300),
            poll_interval: Duration::secs(5),
            on_create_failure: OnFailure::Ignore,
            on_update_failure: OnFailure::Abort,
            waits_for_all_replicas: false,
            waits_for_new_replicas: true,
            resumes_aborted: [true; 2],
            caveats: Vec::new(),
            restart_rules: RESTART_RULES.split_whitespace().map(rule).collect(),
        };
        let Some(node) = node else { return Ok(config) };
        let is_config =
            |document: &&Node| document.get("kind").is_none_or(|kind| kind.key() == "ClickHouseOperatorConfiguration");
        let documents = documents(node)?;
        if !documents.iter().any(|document| is_config(&document)) {
            return Err(node.error("there is no operator configuration here"));
        }
        for document in documents.iter().filter(is_config) {
            config.add(document.get("spec").filter(|_| document.get("kind").is_some()).unwrap_or(document))?;
        }
        Ok(config)
    }

    fn add(&mut self, root: &Node) -> Result<()> {
        // The other sections can hold the operator's credentials.
        let sections = root.entries()?.iter().filter(|(key, _)| !["reconcile", "clickhouse"].contains(&key.key()));
        sections.for_each(|(_, section)| section.withhold());
        let of_servers = root.get("clickhouse").map_or(Ok(&[][..]), Node::entries)?.iter();
        of_servers.filter(|(key, _)| key.key() != "configurationRestartPolicy").for_each(|(_, value)| value.withhold());
        root.fields(SECTIONS.split(' '))?;
        self.tuning.grace_period =
            read_at(root, "pod.terminationGracePeriod", seconds)?.unwrap_or(self.tuning.grace_period);
        if let Some(policy) = root.at("clickhouse.configurationRestartPolicy") {
            self.restart_rules.clear();
            for group in list(policy, "rules")? {
                let versions = group.read("version", Node::text)?.unwrap_or("*");
                for (path, verdict) in
                    list(group, "rules")?.iter().map(Node::entries).collect::<Result<Vec<_>>>()?.concat()
                {
                    self.restart_rules.push(RestartRule {
                        versions: versions.into(),
                        path: path.key().into(),
                        needs_restart: flag(&verdict)?,
                    });
                }
            }
        }
        let Some(reconcile) = root.get("reconcile") else { return Ok(()) };
        crd::check_operator_reconcile(reconcile)?;
        self.tuning = self.tuning.with(reconcile)?;
        self.caveats.extend(super::settings::operator_caveats(reconcile));
        let positive = |path, default| {
            Ok(read_at(reconcile, path, seconds)?.filter(|time| *time > Duration::ZERO).unwrap_or(default))
        };
        self.poll_timeout = positive("statefulSet.update.timeout", self.poll_timeout)?;
        self.poll_interval = positive("statefulSet.update.pollInterval", self.poll_interval)?;
        let policy = |path, undo, default| {
            let choices = [("ignore", OnFailure::Ignore), ("abort", OnFailure::Abort), (undo, OnFailure::Undo)];
            Ok(read_at(reconcile, path, |policy| policy.choice(&choices))?.unwrap_or(default))
        };
        self.on_create_failure = policy("statefulSet.create.onFailure", "delete", self.on_create_failure)?;
        self.on_update_failure = policy("statefulSet.update.onFailure", "rollback", self.on_update_failure)?;
        self.waits_for_all_replicas =
            read_at(reconcile, "host.wait.replicas.all", flag)?.unwrap_or(self.waits_for_all_replicas);
        self.waits_for_new_replicas =
            read_at(reconcile, "host.wait.replicas.new", flag)?.unwrap_or(self.waits_for_new_replicas);
        for (key, resumes) in ["from", "onStatus"].into_iter().zip(&mut self.resumes_aborted) {
            let policy = reconcile.at(&format!("recovery.{key}.aborted.onPodReady"));
            *resumes = policy.map_or(Ok(*resumes), |policy| policy.choice(&[("retry", true), ("none", false)]))?;
        }
        Ok(())
    }

    /// Whether a change of that path needs a restart of a server of that version.
    pub fn needs_restart(&self, path: &str, version: Option<Version>) -> bool {
        let version = version.map(|version| version.to_string()).unwrap_or_default();
        let mut rules = self.restart_rules.iter().rev();
        rules
            .find(|rule| matches(&rule.versions, &version) && matches(&rule.path, path))
            .is_some_and(|rule| rule.needs_restart)
    }
}

/// `*` stands for any text, slashes included.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_rule_decides_a_restart() {
        let config = OperatorConfig::read(None).unwrap();
        let paths = [
            "settings/mark_cache_size",
            "settings/max_table_size_to_drop",
            "files/config.d/a.xml",
            "files/config.d/my_dict.xml",
            "profiles/default/x",
        ];
        assert_eq!(paths.map(|path| config.needs_restart(path, None)), [true, false, true, false, false]);
    }
}
