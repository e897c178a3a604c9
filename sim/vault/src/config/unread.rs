//! The configuration keys of Vault 1.15 to 2.0 that the model does not read, sorted by what they could do to a verdict.

use churnsim_hashicorp::cluster::{UPGRADE_MIGRATION, UPGRADE_PATH};
use churnsim_scenario::SettingGroup;
use churnsim_scenario::Support::{Decisive, Fixed, Harmless, Lacking};

pub const GROUPS: &[SettingGroup] = &[
    SettingGroup::new(
        "logging",
        Harmless,
        "Logs, metrics and reports",
        "log_level log_format log_file log_requests_level log_rotate_bytes log_rotate_duration log_rotate_max_files \
         pid_file telemetry reporting reporting_scan_directory observations detect_deadlocks enable_post_unseal_trace \
         post_unseal_trace_directory allow_audit_log_prefixing",
    ),
    SettingGroup::new(
        "display",
        Harmless,
        "The web UI, labels and headers",
        "ui cluster_name enable_response_header_hostname enable_response_header_raft_node_id",
    ),
    SettingGroup::new(
        "secrets",
        Harmless,
        "Leases, caches and lockouts",
        "max_lease_ttl default_lease_ttl cache_size disable_cache disable_printable_check user_lockout \
         imprecise_lease_role_tracking remove_irrevocable_lease_after",
    ),
    SettingGroup::new(
        "raft_snapshots",
        Lacking,
        "Raft takes snapshots at its own times",
        "storage.raft.trailing_logs storage.raft.snapshot_threshold storage.raft.snapshot_interval",
    ),
    SettingGroup::new(
        "autopilot_stanza",
        Lacking,
        "Vault itself ignores it in a file; use `set_autopilot`",
        "storage.raft.autopilot",
    ),
    SettingGroup::new(
        "data_dir",
        Fixed,
        "Where the state is kept. For an empty directory, use `wipe`",
        "storage.raft.path",
    ),
    SettingGroup::new(
        "raft_storage",
        Fixed,
        "How Raft's log is stored",
        "storage.raft.max_entry_size storage.raft.raft_wal storage.raft.raft_log_verifier_enabled \
         storage.raft.raft_log_verification_interval storage.raft.max_mount_and_namespace_table_entry_size",
    ),
    SettingGroup::new(
        "host_addresses",
        Fixed,
        "Each host is taken to give its own address or name, and valid certificates. To move one, use `change_ip`",
        "api_addr cluster_addr storage.raft.cluster_addr listener cluster_cipher_suites",
    ),
    SettingGroup::new(
        "join_tls",
        Fixed,
        "The certificates of a join, which are taken to be valid",
        "storage.raft.retry_join.*",
    ),
    SettingGroup::new("join_ports", Decisive, "A join address with a port on which no listener answers", ""),
    SettingGroup::new("seal_migration", Decisive, "the keys would move to another seal", "seal.*.disabled"),
    SettingGroup::new("seal", Fixed, "The kind of seal is read, and its key service is taken to answer", "seal"),
    SettingGroup::new(
        "process",
        Fixed,
        "Plugins and endpoints",
        "plugin_directory plugin_tmpdir plugin_file_permissions plugin_file_uid raw_storage_endpoint \
         introspection_endpoint default_max_request_duration experiments enable_unauthenticated_access \
         service_registration cloud",
    ),
    SettingGroup::new(
        "enterprise",
        Fixed,
        "Licences and Enterprise's features",
        "license_path license_entitlement disable_performance_standby disable_sealwrap disable_indexing \
         disable_sentinel_trace enable_multiseal administrative_namespace_path entropy replication sentinel kms_library \
         adaptive_overload_protection",
    ),
    SettingGroup::new(
        "other_storage",
        Decisive,
        "only integrated storage is modelled",
        "storage.consul storage.file storage.inmem storage.s3 storage.gcs storage.dynamodb storage.etcd \
         storage.postgresql storage.mysql storage.azure backend ha_storage ha_backend disable_clustering",
    ),
    SettingGroup::new(
        "redundancy_zones",
        Decisive,
        "Enterprise lets these decide who votes",
        "storage.raft.retry_join_as_non_voter storage.raft.autopilot_redundancy_zone \
         storage.raft.autopilot_upgrade_version",
    ),
    SettingGroup::new(
        "timers",
        Decisive,
        "autopilot and the state machine would keep other times",
        "storage.raft.autopilot_reconcile_interval=10s storage.raft.autopilot_update_interval=2s \
         storage.raft.apply_delay storage.raft.snapshot_delay",
    ),
    SettingGroup::new(UPGRADE_PATH, Decisive, "An `upgrade` to an older release, which HashiCorp does not support", ""),
    SettingGroup::new(
        UPGRADE_MIGRATION.name,
        Harmless,
        "An `upgrade` of Enterprise nodes is refused, as their autopilot moves the votes. Ignore that once you have set",
        "autopilot.disable_upgrade_migration",
    ),
];
