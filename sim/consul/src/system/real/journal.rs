//! The log lines that tell what the HTTP API does not.

use crate::wire::Presence;
use churnsim_hashicorp::raft::Term;

#[derive(Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Stands(Term),
    Elected,
    /// The member of that name has come into the agent's LAN pool, or gone.
    Member(&'a str, Presence),
    /// As the leader, the agent has added or removed the Raft peer with that ID.
    Peer(&'a str, Presence),
    /// The bootstrap has begun to hold up the agent's handler of Serf events.
    BootstrapBlocks,
    BootstrapEnds,
}

impl<'a> Record<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let word_after = |mark: &str| line.split_once(mark)?.1.split([' ', ',', ')']).next();
        let member = |mark, presence| Some(Self::Member(word_after(mark)?, presence));
        // Raft's wording changed with Consul 1.7.
        let peer = |command: &str, presence| {
            let id = word_after(&format!("command={command} server-id="));
            Some(Self::Peer(id.or_else(|| word_after(&format!("configuration with {command} (")))?, presence))
        };
        let term = || word_after(" term=").or_else(|| word_after(" in term "))?.parse().ok().map(Term);
        let says = |text: &str, record| line.to_lowercase().contains(text).then_some(record);
        None.or_else(|| member("EventMemberJoin: ", Presence::In))
            .or_else(|| member("EventMemberFailed: ", Presence::Out))
            .or_else(|| member("EventMemberLeave: ", Presence::Out))
            .or_else(|| peer("AddNonvoter", Presence::In))
            .or_else(|| peer("RemoveServer", Presence::Out))
            .or_else(|| says("entering candidate state", Self::Stands(term()?)))
            .or_else(|| says("entering leader state", Self::Elected))
            .or_else(|| says("failed to confirm peer status", Self::BootstrapBlocks))
            .or_else(|| says("disabling bootstrap mode", Self::BootstrapEnds))
            .or_else(|| says("attempting bootstrap", Self::BootstrapEnds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_old_and_new_releases_are_read() {
        let cases = [
            (
                "[INFO]  agent.server.serf.lan: serf: EventMemberFailed: s2 10.0.0.2",
                Record::Member("s2", Presence::Out),
            ),
            (
                "raft: updating configuration: command=RemoveServer server-id=00-13 server-addr= servers=\"[]\"",
                Record::Peer("00-13", Presence::Out),
            ),
            (
                "raft: Updating configuration with AddNonvoter (00-13, 10.0.0.3:8300) to []",
                Record::Peer("00-13", Presence::In),
            ),
            (
                "raft: entering candidate state: node=\"Node at 10.0.0.1:8300 [Candidate]\" term=3",
                Record::Stands(Term(3)),
            ),
            ("raft: Node at 10.0.0.1:8300 [Candidate] entering Candidate state in term 4", Record::Stands(Term(4))),
            ("raft: Node at 10.0.0.1:8300 [Leader] entering Leader state", Record::Elected),
        ];
        for (line, record) in cases {
            assert_eq!(Record::of(line), Some(record));
        }
        assert_eq!(Record::of("serf: EventMemberUpdate: s2"), None);
    }
}
