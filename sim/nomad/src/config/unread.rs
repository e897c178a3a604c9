//! The configuration keys of Nomad 1.3 to 2.0 that the model does not read, sorted by what they could do to a verdict.

use churnsim_hashicorp::cluster::UPGRADE_PATH;
use churnsim_scenario::SettingGroup;
use churnsim_scenario::Support::{Decisive, Fixed, Harmless, Lacking};

pub const GROUPS: &[SettingGroup] = &[
    SettingGroup::new(
        "logging",
        Harmless,
        "Logs, metrics and reports",
        "log_level log_json log_file log_include_location log_rotate_duration log_rotate_bytes log_rotate_max_files \
         enable_debug enable_syslog syslog_facility eventlog telemetry reporting disable_update_check \
         disable_anonymous_signature server.log_file",
    ),
    SettingGroup::new(
        "display",
        Harmless,
        "The web UI, labels, and SIGINT, which no step sends but `leave`",
        "ui http_api_response_headers datacenter leave_on_interrupt server.search server.protocol_version",
    ),
    SettingGroup::new(
        "scheduling",
        Harmless,
        "Jobs, their scheduling and garbage collection, and the heartbeats of clients",
        "server.node_gc_threshold server.job_gc_interval server.job_gc_threshold server.eval_gc_threshold \
         server.batch_eval_gc_threshold server.deployment_gc_threshold server.csi_volume_claim_gc_interval \
         server.csi_volume_claim_gc_threshold server.csi_plugin_gc_threshold server.acl_token_gc_threshold \
         server.root_key_gc_interval server.root_key_gc_threshold server.root_key_rotation_threshold \
         server.heartbeat_grace server.min_heartbeat_ttl server.failover_heartbeat_ttl server.max_heartbeats_per_second \
         server.num_schedulers server.enabled_schedulers server.enable_event_broker server.event_buffer_size \
         server.deploy_query_rate_limit server.job_default_priority server.job_max_priority server.job_max_source_size \
         server.job_tracked_versions server.job_max_count server.default_scheduler_config server.plan_rejection_tracker \
         server.plan_apply_pipeline",
    ),
    SettingGroup::new("tls", Lacking, "every server is taken to have valid certificates", "tls"),
    SettingGroup::new(
        "acl",
        Lacking,
        "every request is taken to have the tokens that it needs",
        "acl server.authoritative_region",
    ),
    SettingGroup::new("limits", Lacking, "no request is turned away for its size or rate", "limits rpc"),
    SettingGroup::new(
        "start_join",
        Lacking,
        "it is taken as `retry_join`, so a server whose join fails does not exit",
        "server.start_join server.server_join.start_join",
    ),
    SettingGroup::new(
        "raft_snapshots",
        Lacking,
        "Raft takes snapshots at its own times",
        "server.raft_trailing_logs server.raft_snapshot_threshold server.raft_snapshot_interval",
    ),
    SettingGroup::new(
        "data_dir",
        Fixed,
        "Where the state is kept. For an empty directory, use `wipe`",
        "data_dir server.data_dir",
    ),
    SettingGroup::new("raft_storage", Fixed, "How Raft's log is stored", "server.raft_boltdb server.raft_logstore"),
    SettingGroup::new(
        "host_addresses",
        Fixed,
        "A host takes its address from these when it is made. After that, use `change_ip`",
        "bind_addr advertise.http advertise.rpc advertise.serf addresses",
    ),
    SettingGroup::new("listeners", Fixed, "Where a server answers", "ports.http=4646 ports.rpc=4647 ports.serf=4648"),
    SettingGroup::new("client", Fixed, "A client in the same process, and its plugins", "client plugin plugin_dir"),
    SettingGroup::new(
        "integrations",
        Fixed,
        "Other systems, which are taken to answer. A join through Consul is taken as the default `retry_join`",
        "consul vault keyring server.oidc_issuer server.client_introduction server.start_timeout",
    ),
    SettingGroup::new(
        "enterprise",
        Fixed,
        "Licences, audits and policies",
        "audit sentinel server.license_path server.non_production autopilot.disable_upgrade_migration",
    ),
    SettingGroup::new("server", Decisive, "only servers are modelled", "server.enabled=true"),
    SettingGroup::new(
        "redundancy_zones",
        Decisive,
        "Enterprise lets these decide who votes",
        "server.non_voting_server server.redundancy_zone server.upgrade_version autopilot.enable_redundancy_zones \
         autopilot.enable_custom_upgrades",
    ),
    SettingGroup::new("protocols", Decisive, "older protocols have other rules", "server.raft_protocol=3"),
    SettingGroup::new(
        "join_lists",
        Decisive,
        "`server.retry_join` beside that of `server_join`, with which Nomad does not start",
        "",
    ),
    SettingGroup::new(
        "join_ports",
        Decisive,
        "A join address or an advertised one, with another port than `ports` has",
        "",
    ),
    SettingGroup::new(
        UPGRADE_PATH,
        Decisive,
        "An `upgrade` that HashiCorp does not support: a downgrade, or more than two releases at once",
        "",
    ),
    churnsim_hashicorp::cluster::UPGRADE_MIGRATION,
];
