//! Reads the values that the products' configs have in common.

use churnsim_engine::{Duration, NodeId};
use churnsim_scenario::{Node, Result};

use super::Config;
use crate::memberlist::Key;

pub fn name(node: &Node) -> Result<Option<String>> {
    Ok(Some(node.text()?.to_owned()).filter(|name| !name.is_empty()))
}

pub fn node_id(node: &Node) -> Result<Option<NodeId>> {
    let text = node.text()?.trim();
    if text.is_empty() { Ok(None) } else { NodeId::parse(text).map(Some).ok_or_else(|| node.expected("a UUID")) }
}

pub fn interval(node: &Node) -> Result<Duration> {
    let interval = node.setting_duration()?;
    if interval >= Duration::millis(1) {
        Ok(interval)
    } else {
        Err(node.expected("at least 1ms, as less is not modelled"))
    }
}

/// The pause of a loop that tries again. None at all is taken as 10 ms, since a try takes no time in the model.
pub fn pause(node: &Node) -> Result<Duration> {
    Ok(node.setting_duration()?.max(Duration::millis(10)))
}

/// A number for which anything below 1 means off, or no limit. That is read as 0.
pub fn positive(node: &Node) -> Result<u32> {
    let number: i64 = node.key().trim().parse().map_err(|_| node.expected("a whole number"))?;
    Ok(number.clamp(0, u32::MAX.into()) as u32)
}

/// A value for which zero stands for the default.
pub fn unless_zero<T: Default + PartialEq>(value: Result<T>, default: T) -> Result<T> {
    value.map(|value| if value == T::default() { default } else { value })
}

pub fn gossip_key(node: &Node) -> Result<Key> {
    Ok(Key::of(node.text()?.trim()))
}

/// A template or `0.0.0.0` leaves the address to the host.
pub fn set_address(config: &mut impl Config, node: &Node) -> Result<()> {
    let (literal, _) = split_port(node.text()?.trim());
    let config = config.node_mut();
    config.address = literal.parse().ok().filter(|_| literal != "0.0.0.0").or(config.address);
    Ok(())
}

pub fn add_join_addresses(config: &mut impl Config, node: &Node) -> Result<()> {
    for item in node.one_or_many() {
        let text = item.text()?.trim();
        let address = match text.split_once("provider=") {
            // Cloud auto-join finds the servers. Its arguments can hold credentials, so only the provider is kept.
            Some((_, rest)) => {
                let provider: String = rest.chars().take_while(char::is_ascii_alphanumeric).collect();
                format!("provider={provider}")
            }
            None if text.starts_with("exec=") => "provider=exec".to_owned(),
            None if text.contains(['=', '@', ' ']) && !text.contains("{{") => {
                return Err(item.error("expected an address or a DNS name"));
            }
            None => split_port(text).0.to_owned(),
        };
        config.node_mut().retry_join.push(address);
    }
    Ok(())
}

pub fn split_port(address: &str) -> (&str, Option<&str>) {
    let split = address.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    split.map_or((address, None), |(host, port)| (host, Some(port)))
}
