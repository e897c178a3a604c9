//! Latency, loss and faults.

use crate::{Duration, DurationRange, HostId, Port, Rng, Share};

/// How traffic travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Datagrams.
    Udp,
    /// Streams.
    Tcp,
}

/// The hosts at one end of a rule.
#[derive(Clone, Debug)]
pub enum HostSet {
    /// Every host, also those added later.
    All,
    /// The hosts whose index is set.
    Only(Vec<bool>),
}

impl HostSet {
    /// Just these hosts.
    pub fn of(hosts: &[HostId]) -> Self {
        let mut members = vec![false; hosts.iter().map(|host| host.index() + 1).max().unwrap_or(0)];
        for host in hosts {
            members[host.index()] = true;
        }
        Self::Only(members)
    }

    /// Whether the host is in the set.
    #[inline]
    pub fn contains(&self, host: HostId) -> bool {
        match self {
            Self::All => true,
            Self::Only(members) => members.get(host.index()) == Some(&true),
        }
    }
}

/// What a rule does to a packet.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// Loses it, with that probability.
    Drop(Share),
    /// Holds it up.
    Delay(Duration),
}

/// A filter on packets, as a firewall has them.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The senders.
    pub from: HostSet,
    /// The receivers.
    pub to: HostSet,
    /// Whether it also applies with senders and receivers swapped.
    pub both_ways: bool,
    /// The protocol, or both.
    pub protocol: Option<Protocol>,
    /// The destination port, or all. Replies on a stream go to an ephemeral port, which no number matches.
    pub port: Option<Port>,
    /// What happens to a packet that matches.
    pub effect: Effect,
}

/// A fault between hosts. It follows them when their addresses change, and spares what a host sends to itself.
#[derive(Clone, Debug)]
pub enum Fault {
    /// No traffic passes between the groups. Hosts in none of them form one more group.
    Partition(Vec<HostSet>),
    /// Matching packets are lost or delayed.
    Rule(Rule),
}

/// A fault in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultId(u32);

/// One packet's way.
#[derive(Clone, Copy)]
pub(crate) struct Hop {
    pub from: HostId,
    pub to: HostId,
    pub protocol: Protocol,
    pub port: Option<Port>,
}

impl Fault {
    /// Whether it touches any traffic from the one host to the other.
    #[inline]
    pub fn lies_between(&self, from: HostId, to: HostId) -> bool {
        match self {
            Self::Partition(groups) => {
                let group = |host| groups.iter().position(|group| group.contains(host));
                group(from) != group(to)
            }
            Self::Rule(rule) => {
                let joins = |from, to| rule.from.contains(from) && rule.to.contains(to);
                from != to && (joins(from, to) || rule.both_ways && joins(to, from))
            }
        }
    }

    fn effect_on(&self, hop: Hop) -> Option<Effect> {
        let effect = match self {
            Self::Partition(_) => Some(Effect::Drop(Share::ALL)),
            Self::Rule(rule) => (rule.protocol.is_none_or(|protocol| protocol == hop.protocol)
                && rule.port.is_none_or(|port| Some(port) == hop.port))
            .then_some(rule.effect),
        };
        effect.filter(|_| self.lies_between(hop.from, hop.to))
    }
}

/// The network between all hosts.
#[derive(Debug)]
pub struct Network {
    /// One-way latency, drawn for each packet.
    pub latency: DurationRange,
    /// The share of datagrams that are lost.
    pub loss: Share,
    faults: Vec<(FaultId, Fault)>,
    faults_added: u32,
    rng: Rng,
}

impl Network {
    /// The latency of a LAN.
    pub const DEFAULT_LATENCY: DurationRange = DurationRange::new(Duration::micros(200), Duration::millis(2));

    pub(crate) fn new(seed: u64) -> Self {
        let rng = Rng::new(seed, "network", [0, 0]);
        Self { latency: Self::DEFAULT_LATENCY, loss: Share::NONE, faults: Vec::new(), faults_added: 0, rng }
    }

    /// Puts a fault in force, beside any others.
    pub fn add(&mut self, fault: Fault) -> FaultId {
        self.faults_added += 1;
        self.faults.push((FaultId(self.faults_added), fault));
        FaultId(self.faults_added)
    }

    /// Ends a fault, if it is still in force.
    pub fn remove(&mut self, id: FaultId) {
        self.faults.retain(|(fault, _)| *fault != id);
    }

    /// Ends all faults.
    pub fn heal(&mut self) {
        self.faults.clear();
    }

    /// Whether any fault is in force.
    #[inline]
    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// The longest that a packet can take, or `None` if packets are lost at random.
    pub fn worst_latency(&self) -> Option<Duration> {
        let mut worst = (self.loss == Share::NONE).then_some(self.latency.high)?;
        for (_, fault) in &self.faults {
            match fault {
                Fault::Rule(Rule { effect: Effect::Delay(by), .. }) => worst += *by,
                Fault::Rule(Rule { effect: Effect::Drop(Share::NONE | Share::ALL), .. }) | Fault::Partition(_) => {}
                Fault::Rule(_) => return None,
            }
        }
        Some(worst)
    }

    /// Whether `from` can get an answer from that port of `to`: no fault loses every packet in either direction.
    #[inline]
    pub fn answers(&self, from: HostId, to: HostId, protocol: Protocol, port: Port) -> bool {
        let reply_port = (protocol == Protocol::Udp).then_some(port);
        let there = Hop { from, to, protocol, port: Some(port) };
        let back = Hop { from: to, to: from, protocol, port: reply_port };
        let cuts = |fault: &Fault, hop| matches!(fault.effect_on(hop), Some(Effect::Drop(Share::ALL)));
        !self.faults.iter().any(|(_, fault)| cuts(fault, there) || cuts(fault, back))
    }

    /// How long faults hold up a request to that port of `to` and its answer, on a stream.
    pub fn added_round_trip(&self, from: HostId, to: HostId, port: Port) -> Duration {
        let there = Hop { from, to, protocol: Protocol::Tcp, port: Some(port) };
        self.added_delay(there) + self.added_delay(Hop { from: to, to: from, port: None, ..there })
    }

    #[inline]
    pub(crate) fn loses_datagram(&mut self) -> bool {
        self.rng.chance(self.loss)
    }

    #[inline]
    pub(crate) fn draw_latency(&mut self) -> Duration {
        self.rng.within(self.latency)
    }

    #[inline]
    pub(crate) fn drops(&mut self, hop: Hop) -> bool {
        let rng = &mut self.rng;
        let mut effects = self.faults.iter().filter_map(|(_, fault)| fault.effect_on(hop));
        effects.any(|effect| matches!(effect, Effect::Drop(share) if rng.chance(share)))
    }

    pub(crate) fn added_delay(&self, hop: Hop) -> Duration {
        self.faults.iter().fold(Duration::ZERO, |sum, (_, fault)| match fault.effect_on(hop) {
            Some(Effect::Delay(by)) => sum + by,
            _ => sum,
        })
    }
}
