//! What one row or object of an output says of one node. Tables, blocks and JSON all come down to the same fields.

use std::collections::BTreeMap;

use churnsim_scenario::{Span, parse_time};

/// A Vault node that the active one has not heard from for this long is down, and not just behind.
const SILENCE_SECS: f64 = 10.0;

/// By their names in lower case, without spaces or underscores.
pub type Fields = BTreeMap<String, String>;

pub fn field_name(key: &str) -> String {
    key.to_lowercase().replace([' ', '_'], "")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Consul,
    Nomad,
    Vault,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Alive,
    Sealed,
    Failed,
    Left,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seat {
    Nonvoter,
    Voter,
    Leader,
}

#[derive(Clone)]
pub struct Sighting {
    pub place: Span,
    pub product: Option<Product>,
    pub name: Option<String>,
    /// Without its port.
    pub address: String,
    pub id: Option<String>,
    pub health: Option<Health>,
    /// `None` in a list of gossip's members.
    pub seat: Option<Seat>,
    /// Nomad's list of members says so.
    pub leads: bool,
    pub is_server: bool,
    pub version: Option<String>,
    pub expect: Option<String>,
}

impl Product {
    pub const ALL: [Self; 3] = [Self::Consul, Self::Nomad, Self::Vault];

    pub fn title(self) -> &'static str {
        ["Consul", "Nomad", "Vault"][self as usize]
    }

    pub fn key(self) -> &'static str {
        ["consul", "nomad", "vault"][self as usize]
    }
}

impl Health {
    pub fn word(self) -> &'static str {
        ["alive", "sealed", "failed", "left", "unknown"][self as usize]
    }
}

impl Seat {
    pub fn word(self) -> &'static str {
        ["nonvoter", "voter", "leader"][self as usize]
    }
}

/// The release in a text such as `1.7.3:8b4a3d95` or `v1.19.0+ent`.
pub fn release(text: &str) -> Option<String> {
    let digits: String =
        text.trim_start_matches('v').chars().take_while(|it| it.is_ascii_digit() || *it == '.').collect();
    (digits.split('.').count() == 3).then(|| digits + if text.contains("+ent") { "+ent" } else { "" })
}

impl Sighting {
    /// `Ok(None)` if the fields are not those of a node.
    pub fn of(fields: &Fields, place: &Span) -> churnsim_scenario::Result<Option<Self>> {
        let any = |keys: &[&str]| {
            keys.iter().find_map(|key| fields.get(*key)).map(String::as_str).filter(|it| !it.is_empty())
        };
        let word = |keys: &[&str]| any(keys).unwrap_or_default().to_lowercase();
        let Some((name, address)) = any(&["name", "node", "nodeid"]).zip(any(&["addr", "address"])) else {
            return Ok(None);
        };
        let (host, port) = address.rsplit_once(':').unwrap_or((address, any(&["port"]).unwrap_or_default()));
        if host.contains(':') {
            return Err(place.error("an IPv6 address is not modelled"));
        }
        if port == "8302" {
            return Err(place
                .error("these are the members of the WAN pool")
                .help("run `consul members` without `-wan`"));
        }
        let status = word(&["state", "status"]);
        let leads = status == "leader" || word(&["leader"]) == "true";
        let seat = match (&*status, &*word(&["voter"])) {
            ("leader", _) => Some(Seat::Leader),
            (_, "true") => Some(if leads { Seat::Leader } else { Seat::Voter }),
            ("voter", _) => Some(Seat::Voter),
            ("non-voter" | "staging", _) | (_, "false") => Some(Seat::Nonvoter),
            _ => None,
        };
        let silence = any(&["lastcontact"]).and_then(|it| parse_time(it).ok()).map(|it| it.as_secs_f64());
        let is_silent =
            word(&["healthy"]) == "false" && silence.is_none_or(|silence| silence == 0.0 || silence > SILENCE_SECS);
        let role = word(&["role", "type"]);
        let product = match (&*role, port) {
            ("consul" | "node" | "server" | "client", _) | (_, "8300" | "8301") => Some(Product::Consul),
            ("nomad", _) | (_, "4647" | "4648") => Some(Product::Nomad),
            _ if port == "8201" || seat.is_some() && any(&["id"]).is_none() => Some(Product::Vault),
            _ => None,
        };
        let health = match &*word(&["serfstatus", "nodestatus", "status"]) {
            "alive" | "left" if product == Some(Product::Vault) && is_silent => Some(Health::Failed),
            "alive" | "leaving" | "1" | "2" => Some(Health::Alive),
            "left" | "3" => Some(Health::Left),
            "failed" | "4" => Some(Health::Failed),
            _ if seat.is_some() => None,
            _ => {
                let help = "save the output of `members` or `list-peers` whole, with its status column";
                return Err(place.error("this node has no status that churnsim knows").help(help));
            }
        };
        Ok(Some(Self {
            place: place.clone(),
            product,
            name: Some(name).filter(|name| *name != "(unknown)").map(str::to_owned),
            address: host.to_owned(),
            // Before Raft protocol 3, a server's ID is its address.
            id: any(&["id"]).filter(|id| *id != address).map(str::to_owned),
            health,
            seat,
            leads,
            is_server: !["node", "client"].contains(&&*role),
            version: any(&["build", "version"]).and_then(release),
            expect: any(&["expect"]).map(str::to_owned),
        }))
    }
}
