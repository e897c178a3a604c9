//! The configuration keys of Consul 1.0 to 2.0 that the model does not read, sorted by what they could do to a verdict.

use churnsim_hashicorp::cluster::{UPGRADE_MIGRATION, UPGRADE_PATH};
use churnsim_scenario::SettingGroup;
use churnsim_scenario::Support::{Decisive, Fixed, Harmless, Lacking};

pub const UNREAD: &[SettingGroup] = &[
    SettingGroup::new(
        "logging",
        Harmless,
        "Logs, metrics and reports",
        "log_level log_json log_file log_rotate_bytes log_rotate_duration log_rotate_max_files enable_syslog \
         syslog_facility telemetry statsd_addr statsite_addr enable_debug reporting pid_file disable_update_check \
         disable_anonymous_signature",
    ),
    SettingGroup::new(
        "display",
        Harmless,
        "The web UI and labels",
        "ui ui_config ui_content_path ui_dir node_meta tagged_addresses",
    ),
    SettingGroup::new(
        "queries",
        Harmless,
        "How DNS and HTTP queries are answered and cached",
        "dns_config recursor recursors cache default_query_time max_query_time discovery_max_stale \
         use_streaming_backend check_output_max_size check_update_interval discard_check_output session_ttl_min \
         disable_remote_exec disable_kv_key_validation disable_http_unprintable_char_filter skip_leave_on_interrupt",
    ),
    SettingGroup::new(
        "tls",
        Lacking,
        "every agent is taken to have valid certificates",
        "tls auto_encrypt auto_config ca_file ca_path cert_file key_file server_name verify_incoming \
         verify_incoming_https verify_incoming_rpc verify_outgoing verify_server_hostname tls_cipher_suites \
         tls_min_version tls_prefer_server_cipher_suites enable_agent_tls_for_checks ports.https ports.grpc_tls",
    ),
    SettingGroup::new(
        "acl",
        Lacking,
        "every agent and request is taken to have the tokens that it needs",
        "acl acl_agent_master_token acl_agent_token acl_datacenter acl_default_policy acl_disabled_ttl acl_down_policy \
         acl_enable_key_list_policy acl_enforce_version_8 acl_master_token acl_replication_token acl_token acl_ttl \
         enable_acl_replication",
    ),
    SettingGroup::new(
        "wan",
        Lacking,
        "other datacenters are left out",
        "retry_join_wan start_join_wan primary_gateways",
    ),
    SettingGroup::new("limits", Lacking, "no request is turned away for its size or rate", "limits"),
    SettingGroup::new(
        "start_join",
        Lacking,
        "it is taken as `retry_join`, so an agent whose join fails does not exit",
        "start_join",
    ),
    SettingGroup::new(
        "auto_reload_config",
        Lacking,
        "an agent reads its config only when it starts",
        "auto_reload_config",
    ),
    SettingGroup::new(
        "raft_snapshots",
        Lacking,
        "Raft takes snapshots as it does by default",
        "raft_snapshot_threshold raft_snapshot_interval raft_trailing_logs",
    ),
    SettingGroup::new("data_dir", Fixed, "Where the state is kept. For an empty directory, use `wipe`", "data_dir"),
    SettingGroup::new("raft_storage", Fixed, "How Raft's log is stored", "raft_boltdb raft_logstore"),
    SettingGroup::new(
        "host_addresses",
        Fixed,
        "A host takes the first two when it is made. After that, use `change_ip`",
        "bind_addr advertise_addr advertise_addr_ipv4 advertise_addr_ipv6 advertise_addr_wan advertise_addr_wan_ipv4 \
         advertise_addr_wan_ipv6 serf_lan serf_wan",
    ),
    SettingGroup::new(
        "listeners",
        Fixed,
        "Where and under which names an agent answers",
        "addresses client_addr unix_sockets http_config domain alt_domain rpc ports.dns=8600 ports.http=8500 ports.rpc \
         ports.grpc ports.serf_lan=8301 ports.server=8300",
    ),
    SettingGroup::new(
        "federation",
        Fixed,
        "The links to other datacenters",
        "primary_datacenter primary_gateways_interval gossip_wan reconnect_timeout_wan retry_interval_wan retry_max_wan \
         serf_wan_allowed_cidrs translate_wan_addrs peering cloud locality federation_state_anti_entropy_sync_interval",
    ),
    SettingGroup::new(
        "mesh",
        Fixed,
        "The service mesh",
        "connect config_entries default_intention_policy enable_central_service_config xds enable_xds_load_balancing \
         performance.enable_xds_load_balancing performance.grpc_keepalive_interval performance.grpc_keepalive_timeout \
         ports.expose_max_port ports.expose_min_port ports.proxy_max_port ports.proxy_min_port ports.sidecar_max_port \
         ports.sidecar_min_port",
    ),
    SettingGroup::new(
        "checks",
        Fixed,
        "Health checks and watches. A service's own checks count as these",
        "check checks watches enable_script_checks enable_local_script_checks",
    ),
    SettingGroup::new(
        "enterprise",
        Fixed,
        "Licences, audits and experiments",
        "license_path audit snapshot_agent experiments autopilot.disable_upgrade_migration",
    ),
    SettingGroup::new("server", Fixed, "A host's role is that of its group, `servers` or `clients`", "server"),
    SettingGroup::new(
        "redundancy_zones",
        Decisive,
        "Enterprise lets these decide who votes",
        "autopilot.redundancy_zone_tag autopilot.upgrade_version_tag non_voting_server read_replica",
    ),
    SettingGroup::new(
        "segments",
        Decisive,
        "Enterprise splits the gossip pool by these",
        "segment segments partition=default",
    ),
    SettingGroup::new(
        "disable_keyring_file",
        Decisive,
        "an agent would forget its gossip keys",
        "disable_keyring_file",
    ),
    SettingGroup::new(
        "disable_host_node_id",
        Decisive,
        "a node ID would come from the host, and outlive its disk",
        "disable_host_node_id=true",
    ),
    SettingGroup::new("protocols", Decisive, "older protocols have other rules", "protocol=2|3 raft_protocol=3"),
    SettingGroup::new(
        "serf_lan_allowed_cidrs",
        Decisive,
        "agents at other addresses would be turned away",
        "serf_lan_allowed_cidrs",
    ),
    SettingGroup::new("timers", Decisive, "a client would be reaped at another time", "advertise_reconnect_timeout"),
    SettingGroup::new(
        "internal",
        Harmless,
        "Keys that Consul accepts, and then overrides with its own values",
        "ae_interval consul check_deregister_interval_min check_reap_interval revision segment_limit segment_name_limit \
         sync_coordinate_interval_min sync_coordinate_rate_target version version_prerelease version_metadata build_date \
         license_poll_base_time license_poll_max_time license_update_base_time license_update_max_time",
    ),
    SettingGroup::new(
        "join_ports",
        Decisive,
        "A join address with another port than the servers' `ports.serf_lan`",
        "",
    ),
    SettingGroup::new(
        UPGRADE_PATH,
        Decisive,
        "An `upgrade` that HashiCorp does not support: a downgrade, or more than two releases at once outside its documented paths",
        "",
    ),
    UPGRADE_MIGRATION,
];
