//! Turns what real agents log and answer into statuses, and into the reports that the model's agents make.

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{Duration, HostId, Ip, Name, Time};
use churnsim_real::RealDriver;
use churnsim_scenario::Driver;

use super::journal::Record;
use super::poller::News;
use super::{RealClusters, RealProduct};
use crate::cluster::{AgentStatus, ClusterOps, Poll, World, past};
use crate::operator::Report;
use crate::raft::{self, Configuration, ServerId};
use crate::serf::{self, Status};

/// What was last seen of an agent can be this old.
const POLL_AGE: Duration = Duration::millis(1500);

pub fn statuses<P: RealProduct>(ledger: &mut World<P>) -> &mut BTreeMap<HostId, AgentStatus<P>> {
    ledger.state.polled.get_or_insert_default()
}

/// Says whether a step or a condition could tell.
pub fn read<P: RealProduct>(driver: &mut RealDriver<RealClusters<P>>, host: HostId, news: News<P>) -> bool {
    let now = driver.now();
    match (news, statuses(&mut driver.ledger).get_mut(&host)) {
        (News::Poll(poll), _) => read_poll(driver, host, poll),
        (News::Probe { works }, status) => {
            driver.system.probed.entry(host).and_modify(|probed| probed.takes_requests = works);
            status.is_some_and(|status| std::mem::replace(&mut status.takes_requests, works) != works)
        }
        (_, None) => false,
        (News::Forward { lacked_leader }, Some(status)) => {
            let probed = &driver.system.probed[&host];
            let had_one = |took| now - probed.led_since >= Duration::micros(took) + POLL_AGE;
            let cannot =
                !probed.is_bootstrap_blocking && lacked_leader.is_some_and(|took| had_one(took.as_micros() as u64));
            std::mem::replace(&mut status.cannot_forward, cannot) != cannot
        }
    }
}

fn read_poll<P: RealProduct>(driver: &mut RealDriver<RealClusters<P>>, host: HostId, poll: Poll<P>) -> bool {
    let now = driver.now();
    let ip = driver.hosts()[host].started_as.ip;
    let is_first = !statuses(&mut driver.ledger).contains_key(&host);
    let status = statuses(&mut driver.ledger).entry(host).or_default();
    let old = std::mem::replace(&mut status.poll, poll.clone());
    status.takes_requests = driver.system.probed[&host].takes_requests;
    status.configuration = Rc::new(Configuration::new(poll.servers.clone()).unwrap_or_default());
    if let Some(probed) =
        driver.system.probed.get_mut(&host).filter(|_| live_leader(&old, ip) != live_leader(&poll, ip))
    {
        probed.led_since = live_leader(&poll, ip).map_or(Time::NEVER, |_| now);
        status.cannot_forward = false;
    }
    if let Some(leader) = poll.leader.and_then(|ip| driver.hosts().holder(ip)) {
        driver.system.terms.follow(host, leader);
    }
    // No API says what is committed. A configuration under which a quorum follows the leader is, or is about to be.
    if let Some(configuration) = driver.view().leading(host).map(|leader| Rc::clone(leader.raft.configuration)) {
        past::note(&mut driver.ledger, host, &raft::Report::Configuration.into());
        past::note(&mut driver.ledger, host, &raft::Report::Committed(configuration).into());
    }
    // A new leader's catalog fills as it applies its log, so only what an established one loses counts.
    for (name, presence) in
        P::catalog_changes(&old.own, &poll.own).into_iter().filter(|_| [old.leader, poll.leader] == [Some(ip); 2])
    {
        report_about(driver, host, name, |name| Report::Catalog(name, Some(presence)));
    }
    let has_changed = is_first || old != poll;
    // Autopilot's opinion is no part of `settled`.
    if is_first || (Poll { is_autopilot_healthy: poll.is_autopilot_healthy, ..old }) != poll {
        driver.last_change = now;
    }
    has_changed
}

/// The other server that an agent follows, if its gossip lists that as present, and the agent itself as alive.
fn live_leader<P: RealProduct>(poll: &Poll<P>, own: Ip) -> Option<&String> {
    let listed_at = |ip| poll.members.iter().filter(move |(_, member)| member.is_server && member.ip == ip);
    listed_at(own).find(|(_, me)| me.status == Status::Alive)?;
    listed_at(poll.leader.filter(|&ip| ip != own)?).find(|(_, leader)| leader.status.is_present()).map(|(name, _)| name)
}

pub fn read_record<P: RealProduct>(driver: &mut RealDriver<RealClusters<P>>, host: HostId, record: &Record) {
    let now = driver.now();
    let report = match *record {
        Record::Member(event, name, ip) => {
            return report_about(driver, host, name, |name| serf::Report::Member(event, name, ip).into());
        }
        Record::Stands(term) => return driver.system.terms.stand(host, term),
        Record::Elected => {
            driver.system.terms.candidacy(host).map(|(lineage, term)| raft::Report::Elected { term, lineage })
        }
        Record::Added(id) => Some(raft::Report::Added(ServerId::Node(id))),
        Record::Removed(id) => Some(raft::Report::Removed(ServerId::Node(id))),
        Record::BootstrapBlocks | Record::BootstrapEnds => {
            let Some(probed) = driver.system.probed.get_mut(&host) else { return };
            probed.is_bootstrap_blocking = *record == Record::BootstrapBlocks;
            probed.led_since = probed.led_since.max(now);
            None
        }
    };
    report.into_iter().for_each(|report| past::note(&mut driver.ledger, host, &report.into()));
}

/// A name in Consul's WAN pool has a suffix that stays, and so is not known.
fn report_about<P: RealProduct>(
    driver: &mut RealDriver<RealClusters<P>>,
    host: HostId,
    name: &str,
    report: impl FnOnce(Name) -> Report,
) {
    if let Some(name) = driver.hosts().known_name(P::plain_name(&driver.ledger.system, name)) {
        past::note(&mut driver.ledger, host, &report(name));
    }
}
