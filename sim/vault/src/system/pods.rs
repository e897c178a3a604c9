//! Vault in pods: its options and variables, its probes, and what its official chart sets up.

use churnsim_engine::HostId;
use churnsim_hashicorp::cluster::pods::{Invocation, NameFrom, PodProduct, Shutdown, nested, text_at};
use churnsim_hashicorp::cluster::{Absence, Agent as _};
use churnsim_hashicorp::config::{Layer, Role, Scope, files};
use churnsim_hashicorp::release::Version;
use churnsim_kubernetes::api::Address;
use churnsim_kubernetes::manifests::{Container, Handler, POD_NAME};
use churnsim_scenario::{Result, mention};

use super::View;
use crate::node::Node;

/// The variables that stand for config keys.
const VARIABLES: [(&str, &str); 4] = [
    ("VAULT_CLUSTER_ADDR", "cluster_addr"),
    ("VAULT_RAFT_NODE_ID", "storage.raft.node_id"),
    ("VAULT_RAFT_PATH", "storage.raft.path"),
    ("VAULT_RAFT_RETRY_JOIN_AS_NON_VOTER", "storage.raft.retry_join_as_non_voter"),
];

/// The states of a node in which a probe passes. An active node always does.
#[derive(Clone, Copy)]
pub struct Check {
    uninitialised: bool,
    removed: bool,
    sealed: bool,
    /// A standby whose heartbeats do not reach the active node.
    cut_off: bool,
    standby: bool,
}

impl Check {
    const LISTENS: Self = Self { uninitialised: true, removed: true, sealed: true, cut_off: true, standby: true };
    const UNSEALED: Self = Self { uninitialised: false, removed: false, sealed: false, ..Self::LISTENS };

    /// Of `sys/health` with that query.
    fn of_health(query: &str) -> Option<Self> {
        let mut check = Self { cut_off: false, standby: false, ..Self::UNSEALED };
        for (name, value) in
            query.split('&').filter(|part| !part.is_empty()).map(|part| part.split_once('=').unwrap_or((part, "true")))
        {
            let is_success = || value.parse().ok().map(|status: u16| (200..400).contains(&status));
            match name {
                "standbyok" => check.standby |= value == "true",
                "standbycode" => check.standby |= is_success()?,
                "uninitcode" => check.uninitialised = is_success()?,
                "removedcode" => check.removed = is_success()?,
                "sealedcode" => check.sealed = is_success()?,
                "haunhealthycode" => check.cut_off = is_success()?,
                "perfstandbyok" | "performancestandbycode" | "drsecondarycode" => {}
                "activecode" if is_success()? => {}
                _ => return None,
            }
        }
        Some(check)
    }
}

impl PodProduct for Node {
    type Check = Check;

    const COMMAND: &[&str] = &["vault", "server"];
    const WRITTEN_LABELS: &[&str] = &["vault-active"];

    fn default_manifests(version: Version, servers: u32, _: u32) -> String {
        include_str!("chart.yaml")
            .replace("VERSION", &version.to_string())
            .replace("REPLICAS", &servers.to_string())
            .replace("SPARE", &(servers.saturating_sub(1) / 2).to_string())
    }

    fn read_container(container: &Container, role: Role) -> Result<Invocation<Self>> {
        let place = container.place;
        if role == Role::Client || !container.hook.is_empty() {
            return Err(place.error("Vault is modelled only in a StatefulSet, and without `vault` in its preStop hook"));
        }
        let mut maps = Vec::new();
        maps.extend(container.file_in("VAULT_LOCAL_CONFIG").map(|source| files::parse(&source)).transpose()?);
        let of_entrypoint = container.has_default_command().then_some("config=/vault/config");
        let mut words =
            of_entrypoint.into_iter().chain(container.options.iter().map(|word| word.trim_start_matches('-')));
        while let Some(word) = words.next() {
            match word.split_once('=').unwrap_or_else(|| (word, words.next().unwrap_or_default())) {
                ("config", path) => {
                    maps.extend(container.files(path)?.iter().map(files::parse).collect::<Result<Vec<_>>>()?);
                }
                ("log-level" | "log-format", _) => {}
                (other, _) => return Err(place.error(format!("cannot interpret the option {}", mention(other)))),
            }
        }
        let variable = |name: &str| container.variables.get(name).filter(|value| !value.is_empty());
        let setting = |(name, path): (&str, &str)| Some(nested(path, text_at(place, variable(name)?)));
        let mut options: Vec<_> = VARIABLES.into_iter().filter_map(setting).collect();
        options
            .extend(variable("VAULT_SEAL_TYPE").map(|kind| nested(&format!("seal.{kind}.type"), text_at(place, kind))));
        let [files, options] = [Layer::of_items(&maps, Scope::Group)?, Layer::of_items(&options, Scope::Group)?];
        let id = options.get("storage.raft.node_id").or(files.get("storage.raft.node_id"));
        if let Some(id) = id.filter(|id| !id.key().contains(POD_NAME)) {
            return Err(id.error("this gives each pod the same node ID"));
        }
        let path = options.unread.get("storage.raft.path").or(files.unread.get("storage.raft.path"));
        let help = "only integrated storage is modelled: render the chart with `server.ha.raft.enabled`, and keep its ConfigMap";
        let path = path.ok_or_else(|| place.error("this Vault has no `storage \"raft\"`").help(help))?;
        Ok(Invocation {
            data_directory: path.key().to_owned(),
            name: NameFrom::Pod,
            shutdown: Shutdown::Sigterm,
            address: if container.uses_host_network { Address::OfNode } else { Address::OfPod },
            files,
            options,
        })
    }

    fn read_check(handler: &Handler) -> Option<Check> {
        match handler {
            Handler::Exec(commands) => {
                matches!(&commands[..], [words] if words.get(..2)? == ["vault", "status"]).then_some(Check::UNSEALED)
            }
            Handler::HttpGet(target) => match target.split_once('?').unwrap_or((target, "")) {
                ("/v1/sys/health", query) => Check::of_health(query),
                ("/v1/sys/seal-status", _) => Some(Check::LISTENS),
                _ => None,
            },
            Handler::TcpSocket => Some(Check::LISTENS),
        }
    }

    fn passes(view: View, host: HostId, check: &Check) -> bool {
        let Some(node) = view.model(host) else { return false };
        let has_lost_contact = || node.connection().is_some() && view.write_path(host).is_err();
        match node.absence() {
            Some(Absence::Uninitialised) => check.uninitialised,
            Some(Absence::Removed) => check.removed,
            Some(Absence::Sealed) => check.sealed,
            None if node.tenure().is_some() => true,
            // The release that learnt of removals also learnt to report this.
            None if node.rules.removed_node_seals && has_lost_contact() => check.cut_off,
            None => check.standby,
        }
    }
}
