//! Network faults and vanished hosts, as nftables rules.
//!
//! Packets are dropped as they arrive, since a drop on the way out would give the sender an error. An agent need not
//! bind the source of its streams, so a stream's opener is known by the group of its process, which is kept as
//! the connection's mark.

use churnsim_engine::{Effect, Fault, FaultId, HostId, Hosts, Ip, Port, Power, Protocol, Share};

use crate::http::CONTROL_NETWORK;

const FIRST_GROUP: u32 = 40_000;

/// The group that a host's process runs under.
pub fn group(host: HostId) -> u32 {
    FIRST_GROUP + host.index() as u32
}

#[derive(Default)]
pub struct Firewall {
    pub faults: Vec<(FaultId, Fault)>,
    /// The share of all datagrams that are lost.
    pub loss: Share,
}

/// What one fault does to the packets from one host to another.
struct Cut {
    protocol: Option<Protocol>,
    port: Option<Port>,
    share: Share,
}

impl Firewall {
    /// The whole rule set, as input for `nft`.
    pub fn rules(&self, hosts: &Hosts) -> String {
        let marks = hosts.ids().map(|host| format!("tcp flags == syn meta skgid {0} ct mark set {0}", group(host)));
        let mut rules =
            vec![format!("ip saddr {CONTROL_NETWORK} accept"), format!("ip daddr {CONTROL_NETWORK} accept")];

        let is_adrift = |host: &HostId| match hosts[*host].power {
            Power::Destroyed => true,
            Power::Stopped => false,
            Power::Running | Power::Paused => !hosts[*host].is_bound(),
        };
        let (adrift, present): (Vec<HostId>, Vec<HostId>) = hosts.ids().partition(is_adrift);
        rules.extend(adrift.iter().map(|&host| format!("ct mark {} drop", group(host))));
        let is_squatted =
            |ip: &Ip| adrift.iter().any(|&host| hosts[host].has_process() && hosts[host].started_as.ip == *ip);
        let held = present.iter().map(|&host| hosts[host].identity.ip).filter(|ip| !is_squatted(ip));
        let held: String = held.map(|ip| format!("{ip}, ")).collect();
        rules.extend(["saddr", "daddr"].map(|end| format!("ip {end} != {{ {held}0.0.0.0 }} drop")));

        if self.loss != Share::NONE {
            rules.push(format!("ip protocol udp {}", verdict(self.loss)));
        }
        for (&from, &to) in present.iter().flat_map(|from| present.iter().map(move |to| (from, to))) {
            rules.extend(self.cuts(from, to).flat_map(|cut| cut.rules(hosts, from, to)));
        }
        let chain = |hook: &str, rules: Vec<String>| {
            format!("chain {hook} {{\ntype filter hook {hook} priority 0;\n{}\n}}\n", rules.join("\n"))
        };
        let chains = [chain("output", marks.collect()), chain("input", rules)].concat();
        format!("table ip churnsim\nflush table ip churnsim\ntable ip churnsim {{\n{chains}}}\n")
    }

    fn cuts(&self, from: HostId, to: HostId) -> impl Iterator<Item = Cut> {
        self.faults.iter().filter(move |(_, fault)| fault.lies_between(from, to)).filter_map(|(_, fault)| match fault {
            Fault::Partition(_) => Some(Cut { protocol: None, port: None, share: Share::ALL }),
            Fault::Rule(rule) => {
                let Effect::Drop(share) = rule.effect else { return None };
                Some(Cut { protocol: rule.protocol, port: rule.port, share })
            }
        })
    }
}

impl Cut {
    fn rules(&self, hosts: &Hosts, from: HostId, to: HostId) -> Vec<String> {
        let source = hosts[from].identity.ip;
        let target = hosts[to].identity.ip;
        let port = self.port.map(|port| format!("th dport {} ", port.0)).unwrap_or_default();
        let ways = [
            (Protocol::Udp, format!("ip protocol udp ip saddr {source} ip daddr {target}")),
            (Protocol::Tcp, format!("ip protocol tcp ct direction original ct mark {} ip daddr {target}", group(from))),
            (Protocol::Tcp, format!("ip protocol tcp ct direction reply ip saddr {source} ct mark {}", group(to))),
        ];
        let ways = ways.into_iter().filter(|(protocol, _)| self.protocol.is_none_or(|own| own == *protocol));
        ways.map(|(_, way)| format!("{way} {port}{}", verdict(self.share))).collect()
    }
}

fn verdict(share: Share) -> String {
    match share {
        Share::ALL => "drop".to_owned(),
        _ => format!("numgen random mod 1000000 < {} drop", share.parts_per_million()),
    }
}
