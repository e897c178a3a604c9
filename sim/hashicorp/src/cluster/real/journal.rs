//! The log lines that tell what the HTTP API does not.

use churnsim_engine::{Ip, NodeId};

use crate::raft::Term;
use crate::serf::MemberEvent;

#[derive(Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Stands(Term),
    Elected,
    /// Serf has raised this event about the member with that name and address.
    Member(MemberEvent, &'a str, Ip),
    /// As the leader, the agent has added this Raft peer.
    Added(NodeId),
    Removed(NodeId),
    /// The bootstrap has begun to hold up the agent's handler of Serf events.
    BootstrapBlocks,
    BootstrapEnds,
}

impl<'a> Record<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let word_after = |mark: &str| line.split_once(mark)?.1.split([' ', ',', ')']).next();
        let member = |event: MemberEvent| {
            let mut words = line.split_once(&format!("EventMember{event:?}: "))?.1.split_whitespace();
            Some(Self::Member(event, words.next()?, words.next()?.parse().ok()?))
        };
        // Raft's wording changed with Consul 1.7.
        let peer = |command: &str| {
            let id = word_after(&format!("command={command} server-id="));
            NodeId::parse(id.or_else(|| word_after(&format!("configuration with {command} (")))?)
        };
        let term = || word_after(" term=").or_else(|| word_after(" in term "))?.parse().ok().map(Term);
        let says = |text: &str, record| line.to_lowercase().contains(text).then_some(record);
        [MemberEvent::Join, MemberEvent::Failed, MemberEvent::Leave]
            .into_iter()
            .find_map(member)
            .or_else(|| peer("AddNonvoter").map(Self::Added))
            .or_else(|| peer("RemoveServer").map(Self::Removed))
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
                Record::Member(MemberEvent::Failed, "s2", "10.0.0.2".parse().unwrap()),
            ),
            (
                "raft: updating configuration: command=RemoveServer server-id=ID server-addr= servers=\"[]\"",
                Record::Removed(NodeId(0x13)),
            ),
            ("raft: Updating configuration with AddNonvoter (ID, 10.0.0.3:8300) to []", Record::Added(NodeId(0x13))),
            (
                "raft: entering candidate state: node=\"Node at 10.0.0.1:8300 [Candidate]\" term=3",
                Record::Stands(Term(3)),
            ),
            ("raft: Node at 10.0.0.1:8300 [Candidate] entering Candidate state in term 4", Record::Stands(Term(4))),
            ("raft: Node at 10.0.0.1:8300 [Leader] entering Leader state", Record::Elected),
        ];
        for (line, record) in cases {
            assert_eq!(Record::of(&line.replace("ID", &NodeId(0x13).to_string())), Some(record));
        }
        assert_eq!(Record::of("serf: EventMemberUpdate: s2"), None);
    }
}
