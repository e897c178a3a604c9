//! The bugs. Each replaces one piece of source, in which `BUG` is true while that bug is switched on.

pub struct Edit {
    pub file: &'static str,
    pub old: &'static str,
    pub new: &'static str,
}

pub struct Bug {
    pub name: &'static str,
    pub edit: Edit,
    /// What is explored. Its verbs leave out those with which the true model breaks the invariant too.
    pub scenario: &'static str,
    pub invariant: &'static str,
}

const CAREFUL: &str = "consul: { version: 2.0.1, clients: 2 }
explore: { steps: [leave, stop, kill, wipe, restart, pause, partition, make_leader, add, destroy, put] }";
const CARELESS: &str = "consul: { version: 1.7.3, clients: 2 }
explore: { keep_quorum: false, steps: [leave, stop, kill, restart, pause, partition, drop, make_leader, put] }";
const INSTALLATION: &str = "clickhouse: { operator: 0.27.2, manifest: chi.yaml, schema: schema.sql }
explore: { steps: [scale, apply, delete_pod, restart, partition] }";
const REPLICATED: &str = "clickhouse:
  operator: 0.27.2
  manifest:
    kind: ClickHouseInstallation
    metadata: { name: a }
    spec: { configuration: { zookeeper: { nodes: [{ host: keeper }] }, clusters: [{ name: c1 }] } }
  schema: ['CREATE TABLE t (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a']
explore: { steps: [scale] }";

pub const BUGS: &[Bug] = &[
    Bug {
        name: "A vote is granted twice",
        edit: Edit {
            file: "sim/hashicorp/src/raft/election.rs",
            old: "(candidate != ballot.ip).then_some(",
            new: "(candidate != ballot.ip && !BUG).then_some(",
        },
        scenario: CARELESS,
        invariant: "one_leader_per_term",
    },
    Bug {
        name: "The term is not persisted",
        edit: Edit {
            file: "sim/hashicorp/src/raft/startup.rs",
            old: "recover(cx, &mut stable, &rules, state.clone());",
            new: "recover(cx, &mut stable, &rules, state.clone()); if BUG { stable.term = Term(0) }",
        },
        scenario: CARELESS,
        invariant: "one_leader_per_term",
    },
    Bug {
        name: "A vote ignores the candidate's log",
        edit: Edit {
            file: "sim/hashicorp/src/raft/election.rs",
            old: "last() > ballot.last_entry)",
            new: "last() > ballot.last_entry && !BUG)",
        },
        scenario: CARELESS,
        invariant: "acked_writes_survive",
    },
    Bug {
        name: "A vote compares only the last term",
        edit: Edit {
            file: "sim/hashicorp/src/raft/election.rs",
            old: ".then_some(Refusal::LogIsBehind)",
            new: ".then_some(Refusal::LogIsBehind).filter(|_| !BUG || self.stable.log.last().0 > ballot.last_entry.0)",
        },
        scenario: CARELESS,
        invariant: "acked_writes_survive",
    },
    Bug {
        name: "An entry commits one vote short",
        edit: Edit {
            file: "sim/hashicorp/src/raft/leader.rs",
            old: "let quorum = self.configuration().quorum();",
            new: "let quorum = self.configuration().quorum() - usize::from(BUG);",
        },
        scenario: CAREFUL,
        invariant: "acked_writes_survive",
    },
    Bug {
        name: "A follower keeps a conflicting entry",
        edit: Edit {
            file: "sim/hashicorp/src/raft/follower.rs",
            old: "if self.stable.log.term_at(index) == Some(entry.term) {",
            new: "if BUG || self.stable.log.term_at(index) == Some(entry.term) {",
        },
        scenario: CAREFUL,
        invariant: "logs_agree",
    },
    Bug {
        name: "An election that times out is not repeated",
        edit: Edit {
            file: "sim/hashicorp/src/raft/mod.rs",
            old: "Role::Candidate(_) => {",
            new: "Role::Candidate(_) if BUG => {} Role::Candidate(_) => {",
        },
        scenario: CAREFUL,
        invariant: "leader_available",
    },
    Bug {
        name: "A refutation is skipped",
        edit: Edit {
            file: "sim/hashicorp/src/memberlist/state.rs",
            old: "fn refute(&mut self, accused: Incarnation) {",
            new: "fn refute(&mut self, accused: Incarnation) { if BUG { return; }",
        },
        scenario: CAREFUL,
        invariant: "voters_match",
    },
    Bug {
        name: "Serf never reconnects",
        edit: Edit {
            file: "sim/hashicorp/src/serf/join.rs",
            old: "if !cx.rng().chance(",
            new: "if BUG || !cx.rng().chance(",
        },
        scenario: CAREFUL,
        invariant: "members_converge",
    },
    Bug {
        name: "An update does not reach the lookup map",
        edit: Edit {
            file: "sim/hashicorp/src/agent/events.rs",
            old: "!server.rules.update_adds_to_lookup",
            new: "(BUG || !server.rules.update_adds_to_lookup)",
        },
        scenario: CAREFUL,
        invariant: "lookup_matches_members",
    },
    Bug {
        name: "A client takes on no server after its first minute",
        edit: Edit {
            file: "sim/consul/src/agent/server_list.rs",
            old: "fact!(cx, facts::server_list(peer, is_arrival));",
            new: "if BUG && is_arrival && cx.uptime() > churnsim_engine::Duration::mins(1) { return; } fact!(cx, facts::server_list(peer, is_arrival));",
        },
        scenario: CAREFUL,
        invariant: "requests_succeed",
    },
    Bug {
        name: "Autopilot stops when a peer is replaced in place",
        edit: Edit {
            file: "sim/hashicorp/src/agent/reconcile.rs",
            old: "cx.reach(Branch::RemovesClashingPeer);",
            new: "cx.reach(Branch::RemovesClashingPeer); if BUG { self.autopilot.stop_leading(cx) }",
        },
        scenario: CAREFUL,
        invariant: "voters_match",
    },
    Bug {
        name: "A member that returns is still reaped, if another is away too",
        edit: Edit {
            file: "sim/hashicorp/src/serf/roster.rs",
            old: "self.departed.retain(|(name, _)| *name != node.name);",
            new: "let is_kept = BUG && self.departed.len() > 1; self.departed.retain(|(name, _)| *name != node.name || is_kept);",
        },
        scenario: CAREFUL,
        invariant: "members_converge",
    },
    Bug {
        name: "The operator forgets to drop a replica",
        edit: Edit {
            file: "sim/clickhouse/src/operator/clean_up.rs",
            old: "removed.filter(|_| cluster.tuning.drops_on_delete)",
            new: "removed.filter(|_| cluster.tuning.drops_on_delete && !BUG)",
        },
        scenario: REPLICATED,
        invariant: "no_orphans",
    },
    Bug {
        name: "A host that comes back without its claim counts as having its tables",
        edit: Edit {
            file: "sim/clickhouse/src/operator/claims.rs",
            old: "if !exists && (has_data || !is_own) {",
            new: "if !exists && (has_data || !is_own) && !BUG {",
        },
        scenario: REPLICATED,
        invariant: "schema_equal",
    },
    Bug {
        name: "A host is recorded as migrated before it has its schema",
        edit: Edit {
            file: "sim/clickhouse/src/operator/host.rs",
            old: "self.enter(Some(host.id), Phase::StatefulSet);",
            new: "self.enter(Some(host.id), Phase::StatefulSet);\nif BUG { self.record.borrow_mut().with_tables.insert(host.id); }",
        },
        scenario: INSTALLATION,
        invariant: "schema_equal",
    },
];
