//! Puts the outputs together, and refuses those that contradict each other.

use churnsim_scenario::{Error, Result, Span};
use indexmap::IndexMap;

use super::outputs::{Listing, Outputs};
use super::sighting::{Health, Product, Seat, Sighting};

pub struct Node {
    pub name: Option<String>,
    pub address: String,
    pub id: Option<String>,
    pub health: Health,
    pub seat: Option<Seat>,
    pub raft_address: Option<String>,
    pub is_server: bool,
    pub version: Option<String>,
    pub expect: Option<String>,
}

pub struct Cluster {
    pub product: Product,
    pub nodes: Vec<Node>,
    pub region: Option<String>,
    /// What the outputs leave open.
    pub assumes: Vec<String>,
}

fn contradiction(what: String, one: &Span, other: &Span) -> Error {
    let (line, _) = other.position();
    let help = "save all outputs from one server, one right after the other";
    one.error(format!("this contradicts {}:{line}: {what}", other.path().display())).help(help)
}

fn label(sighting: &Sighting) -> &str {
    sighting.name.as_deref().unwrap_or(&sighting.address)
}

/// That of a Nomad server.
fn region(name: &Option<String>) -> Option<&str> {
    Some(name.as_deref()?.rsplit_once('.')?.1)
}

fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

fn is_same(one: &Sighting, other: &Sighting) -> bool {
    match (&one.id, &other.id) {
        (Some(one), Some(other)) => one == other,
        _ if one.name.is_some() && other.name.is_some() => one.name == other.name,
        _ => one.address == other.address,
    }
}

/// One list of what several say, which must be the same.
fn agreed<'a>(mut listings: impl Iterator<Item = &'a Listing>) -> Result<Listing> {
    let mut all = listings.next().cloned().unwrap_or_default();
    for listing in listings {
        let missing = |among: &[Sighting], from: &[Sighting]| {
            let odd = among.iter().find(|one| one.is_server && !from.iter().any(|other| is_same(one, other)))?;
            Some(contradiction(format!("only one of the two lists {}", label(odd)), &odd.place, &from[0].place))
        };
        missing(listing, &all).or_else(|| missing(&all, listing)).map_or(Ok(()), Err)?;
        for new in listing {
            let found = all.iter().position(|known| is_same(known, new) && known.name == new.name);
            let Some(index) = found.or_else(|| all.iter().position(|known| is_same(known, new))) else {
                all.push(new.clone());
                continue;
            };
            let known = &mut all[index];
            let what = match () {
                () if known.address != new.address => "address",
                () if differ(&known.health, &new.health) => "status",
                () if differ(&known.seat, &new.seat) => "place in Raft",
                () => "",
            };
            if !what.is_empty() {
                return Err(contradiction(format!("{} has another {what}", label(new)), &new.place, &known.place));
            }
            known.health = known.health.or(new.health);
            for (own, other) in
                [(&mut known.id, &new.id), (&mut known.version, &new.version), (&mut known.expect, &new.expect)]
            {
                *own = own.take().or(other.clone());
            }
        }
    }
    Ok(all)
}

fn product(outputs: &Outputs) -> Result<Product> {
    let mut shown = outputs.listings.iter().flatten().filter_map(|it| Some((it.product?, &it.place)));
    let Some((product, place)) = shown.next() else {
        let unknown = "the files do not show which product they are from";
        return outputs.product.ok_or_else(|| Error::new(unknown).help("keep the command line above its output"));
    };
    match shown.find(|(other, _)| *other != product) {
        Some((other, own)) => {
            Err(contradiction(format!("one is from {}, and one from {}", other.title(), product.title()), own, place))
        }
        None => Ok(product),
    }
}

impl Node {
    fn of(sighting: &Sighting, health: Health) -> Self {
        let Sighting { name, address, id, seat, is_server, version, expect, .. } = sighting.clone();
        Self { name, address, id, health, seat, raft_address: None, is_server, version, expect }
    }
}

impl Cluster {
    pub fn of(outputs: &Outputs) -> Result<Self> {
        let peers = agreed(outputs.listings.iter().filter(|listing| listing[0].seat.is_some()))?;
        let members = agreed(outputs.listings.iter().filter(|listing| listing[0].seat.is_none()))?;
        if !peers.iter().chain(&members).any(|it| it.is_server) {
            let help = "add the output of `operator raft list-peers`, with `-stale` if there is no leader. For Vault, an earlier one will do";
            return Err(Error::new("the files list no server").help(help));
        }
        let mut cluster = Self { product: product(outputs)?, nodes: Vec::new(), region: None, assumes: Vec::new() };
        cluster.nodes.extend(members.iter().map(|it| Node::of(it, it.health.unwrap_or(Health::Alive))));
        if peers.is_empty() {
            cluster.guess_seats(&members, outputs);
        } else {
            cluster.seat(&peers, &members, outputs)?;
        }
        cluster.keep_one_region();
        cluster.nodes.sort_by_key(|node| (node.name.clone(), node.seat.is_none()));
        Ok(cluster)
    }

    pub fn servers(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_server)
    }

    pub fn has_leader(&self) -> bool {
        self.servers().any(|node| node.seat == Some(Seat::Leader))
    }

    fn has_quorum(&self) -> bool {
        let voters = || self.servers().filter(|node| node.seat >= Some(Seat::Voter));
        2 * voters().filter(|node| node.health == Health::Alive).count() > voters().count()
    }

    /// What most servers have.
    pub fn usual(&self, value: impl Fn(&Node) -> Option<&str>) -> Option<String> {
        let mut counts = IndexMap::<&str, usize>::new();
        self.servers().filter_map(value).for_each(|value| *counts.entry(value).or_default() += 1);
        counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value.to_owned())
    }

    fn guess_seats(&mut self, members: &[Sighting], outputs: &Outputs) {
        self.assumes.push(
            "Every server that has not left is a voter. Add the output of `operator raft list-peers` to know."
                .to_owned(),
        );
        self.nodes
            .iter_mut()
            .filter(|it| it.is_server && it.health != Health::Left)
            .for_each(|it| it.seat = Some(Seat::Voter));
        if self.has_quorum() && outputs.leaderless.is_none() {
            let leader = members.iter().position(|it| it.leads).or_else(|| {
                self.assumes.push("The first server that is alive leads.".to_owned());
                self.nodes.iter().position(|it| it.seat.is_some() && it.health == Health::Alive)
            });
            leader.into_iter().for_each(|index| self.nodes[index].seat = Some(Seat::Leader));
        }
    }

    /// The nodes so far are the members, in their order.
    fn seat(&mut self, peers: &[Sighting], members: &[Sighting], outputs: &Outputs) -> Result<()> {
        let is_related = |peer: &Sighting| {
            members.iter().any(|it| is_same(it, peer) || it.address == peer.address || it.name == peer.name)
        };
        let is_newcomer =
            |it: &&Sighting| it.is_server && it.id.is_none() && !peers.iter().any(|peer| is_same(it, peer));
        if let Some(member) = members.iter().find(is_newcomer).filter(|_| peers.iter().any(|peer| peer.name.is_none()))
        {
            let help = "save `consul members -detailed` or `nomad server members -verbose`, which show the IDs";
            return Err(member.place.error("this server may be new, or an unknown peer that has moved").help(help));
        }
        if let Some(member) = members.first().filter(|_| !peers.iter().any(is_related)) {
            return Err(contradiction(
                "no member is a peer, so they are of two clusters".to_owned(),
                &peers[0].place,
                &member.place,
            ));
        }
        let leader = peers.iter().find(|peer| peer.seat == Some(Seat::Leader));
        for peer in peers {
            let same = || (0..members.len()).filter(|&index| is_same(&members[index], peer));
            match same().min_by_key(|&index| members[index].health != Some(Health::Alive)) {
                Some(index) if differ(&members[index].health, &peer.health) => {
                    return Err(contradiction(
                        format!("{} has another status", label(peer)),
                        &peer.place,
                        &members[index].place,
                    ));
                }
                Some(index) => {
                    let node = &mut self.nodes[index];
                    node.seat = peer.seat;
                    node.id = node.id.take().or(peer.id.clone());
                    node.raft_address = Some(peer.address.clone()).filter(|address| *address != node.address);
                }
                None => self.add_peer(peer, members, outputs),
            }
        }
        self.check_leader(leader, members, outputs)?;
        let is_blind =
            members.is_empty() && outputs.statuses.is_empty() && peers.iter().all(|peer| peer.health.is_none());
        if is_blind && !self.has_leader() {
            let help = "add the output of `members`, or for Vault that of `vault status` for each node, below its command line";
            return Err(peers[0]
                .place
                .error("there is no leader, and the files do not show which servers are down")
                .help(help));
        }
        self.assumes.extend(is_blind.then(|| "Every peer is alive. The list of peers does not show that.".to_owned()));
        Ok(())
    }

    fn add_peer(&mut self, peer: &Sighting, members: &[Sighting], outputs: &Outputs) {
        let status = outputs.statuses.iter().rfind(|(host, _)| *host == peer.address).map(|(_, health)| *health);
        let unlisted = if members.is_empty() { Health::Alive } else { Health::Unknown };
        let mut node = Node::of(peer, status.or(peer.health).unwrap_or(unlisted));
        if self.product == Product::Vault {
            node.id = node.name.clone();
        }
        self.nodes.push(node);
    }

    fn check_leader(&mut self, leader: Option<&Sighting>, members: &[Sighting], outputs: &Outputs) -> Result<()> {
        let Some(leader) = leader else { return Ok(()) };
        let is_alive = self.servers().any(|it| it.seat == Some(Seat::Leader) && it.health == Health::Alive);
        let is_possible = is_alive && self.has_quorum();
        // Without an active node Vault lists no peers, so the list is an earlier one.
        if self.product == Product::Vault && (outputs.leaderless.is_some() || !is_possible) {
            self.nodes.iter_mut().for_each(|node| node.seat = node.seat.min(Some(Seat::Voter)));
            self.assumes.push("The list of peers is from before the outage, and still holds.".to_owned());
            return Ok(());
        }
        let rival = members
            .iter()
            .find(|member| member.leads && !is_same(member, leader) && region(&member.name) == region(&leader.name));
        let down = members.iter().find(|member| member.is_server && member.health != Some(Health::Alive));
        let (what, place) = match (&outputs.leaderless, rival) {
            (Some(place), _) => ("there is no leader", place),
            (_, Some(rival)) => ("another server leads", &rival.place),
            _ if is_possible => return Ok(()),
            _ => ("it or most of the voters are down", down.map_or(&leader.place, |it| &it.place)),
        };
        Err(contradiction(format!("{} cannot be the leader, as {what}", label(leader)), &leader.place, place))
    }

    /// A Nomad server's name ends in its region, and `server members` lists those of all regions.
    fn keep_one_region(&mut self) {
        if self.product != Product::Nomad {
            return;
        }
        let of_leader =
            self.servers().filter(|it| it.seat.is_some()).max_by_key(|it| it.seat).and_then(|node| region(&node.name));
        let Some(own) = of_leader.map(str::to_owned) else { return };
        if self.nodes.extract_if(.., |node| region(&node.name).is_some_and(|it| it != own)).count() > 0 {
            self.assumes.push(format!("Only the region {own} matters. The servers of the others are left out."));
        }
        for name in self.nodes.iter_mut().filter_map(|node| node.name.as_mut()) {
            name.truncate(name.strip_suffix(&format!(".{own}")).map_or(name.len(), str::len));
        }
        self.region = Some(own);
    }
}
