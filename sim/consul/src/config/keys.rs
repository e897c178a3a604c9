//! The configuration keys of Consul 1.0 to 1.22 that the model does not read.

/// These could change a verdict, so the user is told that they are ignored.
pub const NOT_MODELLED: &str = "acl_default_policy advertise_reconnect_timeout ae_interval auto_config auto_reload_config \
    consul disable_keyring_file encrypt_verify_incoming encrypt_verify_outgoing limits non_voting_server partition \
    primary_gateways protocol raft_protocol raft_snapshot_threshold raft_trailing_logs read_replica retry_join_wan segment \
    segments serf_lan_allowed_cidrs start_join_wan";

/// These cannot.
pub const IRRELEVANT: &str = "acl acl_agent_master_token acl_agent_token acl_datacenter acl_disabled_ttl acl_down_policy \
    acl_enable_key_list_policy acl_enforce_version_8 acl_master_token acl_replication_token acl_token acl_ttl addresses \
    advertise_addr_ipv4 advertise_addr_ipv6 advertise_addr_wan advertise_addr_wan_ipv4 advertise_addr_wan_ipv6 alt_domain \
    audit auto_encrypt ca_file ca_path cache cert_file check check_output_max_size check_update_interval checks client_addr \
    cloud config_entries connect data_dir default_intention_policy default_query_time disable_anonymous_signature \
    disable_http_unprintable_char_filter disable_kv_key_validation disable_remote_exec disable_update_check \
    discard_check_output discovery_max_stale dns_config domain enable_acl_replication enable_agent_tls_for_checks \
    enable_central_service_config enable_debug enable_local_script_checks enable_script_checks enable_syslog experiments \
    gossip_wan http_config key_file license_path locality log_file log_json log_level log_rotate_bytes log_rotate_duration \
    log_rotate_max_files max_query_time node_meta peering pid_file primary_datacenter primary_gateways_interval raft_boltdb \
    raft_logstore raft_snapshot_interval reconnect_timeout_wan recursor recursors reporting retry_interval_wan \
    retry_max_wan rpc serf_lan serf_wan serf_wan_allowed_cidrs server server_name session_ttl_min skip_leave_on_interrupt \
    snapshot_agent statsd_addr statsite_addr syslog_facility tagged_addresses telemetry tls tls_cipher_suites \
    tls_min_version tls_prefer_server_cipher_suites translate_wan_addrs ui ui_config ui_content_path ui_dir unix_sockets \
    use_streaming_backend verify_incoming verify_incoming_https verify_incoming_rpc verify_outgoing verify_server_hostname \
    watches xds \
    autopilot.disable_upgrade_migration autopilot.upgrade_version_tag autopilot.redundancy_zone_tag \
    performance.enable_xds_load_balancing performance.grpc_keepalive_interval performance.grpc_keepalive_timeout \
    ports.dns ports.expose_max_port ports.expose_min_port ports.grpc ports.grpc_tls ports.http ports.https ports.rpc \
    ports.proxy_max_port ports.proxy_min_port ports.serf_lan ports.server ports.sidecar_max_port ports.sidecar_min_port";
