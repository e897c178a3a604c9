//! What a real agent shows through its HTTP API.

use std::collections::BTreeMap;

use churnsim_engine::{Ip, NodeId};
use churnsim_hashicorp::cluster::{Listing, Poll};
use churnsim_hashicorp::config::Role;
use churnsim_hashicorp::raft::{Server, ServerId};
use churnsim_hashicorp::serf::Status;
use churnsim_real::http::Api;
use serde_json::Value;

use crate::agent::Agent;
use crate::system::catalog::PolledNode;
use crate::wire::RPC_PORT;

pub fn poll(api: &Api, role: Role, ip: Ip) -> Option<Poll<Agent>> {
    let mut poll =
        Poll::<Agent> { members: items(&api.read("agent/members")?).filter_map(member).collect(), ..Poll::default() };
    poll.own.services = api.read::<BTreeMap<String, Value>>("agent/services")?.into_keys().collect();
    if role == Role::Server {
        poll.leader = ip_of(&api.read("status/leader")?);
    }
    if poll.leader == Some(ip) {
        poll.servers =
            items(&api.read::<Value>("operator/raft/configuration?stale")?["Servers"]).filter_map(server).collect();
        poll.own.nodes = items(&api.read("internal/ui/nodes?stale")?).map(node).collect();
        poll.is_autopilot_healthy =
            api.read::<Value>("operator/autopilot/health").is_some_and(|it| it["Healthy"] == true);
    }
    Some(poll)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Reads an address, with or without its port.
fn ip_of(address: &Value) -> Option<Ip> {
    address.as_str()?.split(':').next()?.parse().ok()
}

fn member(member: &Value) -> Option<(String, Listing)> {
    let statuses = [Status::Alive, Status::Leaving, Status::Left, Status::Failed];
    let listing = Listing {
        ip: ip_of(&member["Addr"])?,
        id: member["Tags"]["id"].as_str().and_then(NodeId::parse),
        status: *statuses.get(member["Status"].as_u64()?.checked_sub(1)? as usize)?,
        is_server: member["Tags"]["role"] == "consul",
    };
    Some((text(&member["Name"]), listing))
}

fn server(server: &Value) -> Option<Server> {
    let id = ServerId::Node(NodeId::parse(server["ID"].as_str()?)?);
    Some(Server { id, address: ip_of(&server["Address"])?.port(RPC_PORT), is_voter: server["Voter"] == true })
}

fn node(node: &Value) -> PolledNode {
    PolledNode {
        name: text(&node["Node"]),
        ip: ip_of(&node["Address"]),
        services: items(&node["Services"]).map(|service| text(&service["ID"])).collect(),
        checks: items(&node["Checks"]).map(|check| text(&check["Status"])).collect(),
    }
}
