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
explore: { steps: [scale, apply, delete_pod, restart, partition, sql] }";

/// Makes the search purely random.
pub const NO_GUIDANCE: Edit = Edit {
    file: "src/explore/guide.rs",
    old: "for passage in coverage.passages() {",
    new: "for passage in coverage.passages().filter(|_| !BUG) {",
};

pub const BUGS: &[Bug] = &[
    Bug {
        name: "A vote is granted twice",
        edit: Edit {
            file: "sim/consul/src/raft/election.rs",
            old: "(candidate != ballot.ip).then_some(",
            new: "(candidate != ballot.ip && !BUG).then_some(",
        },
        scenario: CARELESS,
        invariant: "one_leader_per_term",
    },
    Bug {
        name: "The term is not persisted",
        edit: Edit {
            file: "sim/consul/src/raft/startup.rs",
            old: "recover(cx, &mut stable, &rules);",
            new: "recover(cx, &mut stable, &rules); if BUG { stable.term = Term(0) }",
        },
        scenario: CARELESS,
        invariant: "one_leader_per_term",
    },
    Bug {
        name: "A vote ignores the candidate's log",
        edit: Edit {
            file: "sim/consul/src/raft/election.rs",
            old: "(self.stable.log.last() > ballot.last_entry)",
            new: "(self.stable.log.last() > ballot.last_entry && !BUG)",
        },
        scenario: CARELESS,
        invariant: "acked_writes_survive",
    },
    Bug {
        name: "An entry commits one vote short",
        edit: Edit {
            file: "sim/consul/src/raft/leader.rs",
            old: "let quorum = self.configuration().quorum();",
            new: "let quorum = self.configuration().quorum() - usize::from(BUG);",
        },
        scenario: CAREFUL,
        invariant: "acked_writes_survive",
    },
    Bug {
        name: "A refutation is skipped",
        edit: Edit {
            file: "sim/consul/src/memberlist/state.rs",
            old: "fn refute(&mut self, accused: Incarnation) {",
            new: "fn refute(&mut self, accused: Incarnation) { if BUG { return; }",
        },
        scenario: CAREFUL,
        invariant: "members_converge",
    },
    Bug {
        name: "Serf never reconnects",
        edit: Edit {
            file: "sim/consul/src/serf/join.rs",
            old: "if !cx.rng().chance(",
            new: "if BUG || !cx.rng().chance(",
        },
        scenario: CAREFUL,
        invariant: "members_converge",
    },
    Bug {
        name: "An update does not reach the lookup map",
        edit: Edit {
            file: "sim/consul/src/agent/events.rs",
            old: "!self.rules.update_adds_to_lookup",
            new: "(BUG || !self.rules.update_adds_to_lookup)",
        },
        scenario: CAREFUL,
        invariant: "lookup_matches_members",
    },
    Bug {
        name: "A client takes on no server after its first minute",
        edit: Edit {
            file: "sim/consul/src/agent/events.rs",
            old: "fact!(cx, facts::server_list(peer, is_arrival));",
            new: "if BUG && is_arrival && cx.uptime() > churnsim_engine::Duration::mins(1) { return; }",
        },
        scenario: CAREFUL,
        invariant: "requests_succeed",
    },
    Bug {
        name: "Autopilot stops when a peer is replaced in place",
        edit: Edit {
            file: "sim/consul/src/agent/reconcile.rs",
            old: "cx.reach(Branch::RemovesClashingPeer);",
            new: "cx.reach(Branch::RemovesClashingPeer); if BUG { self.autopilot.stop_leading(cx) }",
        },
        scenario: CAREFUL,
        invariant: "voters_match",
    },
    Bug {
        name: "The operator forgets to drop a replica",
        edit: Edit {
            file: "sim/clickhouse/src/operator/clean_up.rs",
            old: "&& !host.pod.retains_claim);",
            new: "&& !host.pod.retains_claim && !BUG);",
        },
        scenario: INSTALLATION,
        invariant: "no_orphans",
    },
    Bug {
        name: "A purged host still counts as having its tables",
        edit: Edit {
            file: "sim/clickhouse/src/operator/clean_up.rs",
            old: "installation.with_tables.remove(&host);",
            new: "if !BUG { installation.with_tables.remove(&host); }",
        },
        scenario: INSTALLATION,
        invariant: "schema_equal",
    },
];
