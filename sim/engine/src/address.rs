//! Network addresses.

use std::fmt;
use std::net::{AddrParseError, Ipv4Addr};
use std::str::FromStr;

/// An IPv4 address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ip(pub(crate) u32);

/// A UDP or TCP port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port(pub u16);

/// An address and a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketAddr {
    /// The address.
    pub ip: Ip,
    /// The port.
    pub port: Port,
}

impl Ip {
    /// An address that no host holds.
    pub const NOWHERE: Self = Self(0);

    /// That port at this address.
    #[inline]
    pub const fn port(self, port: Port) -> SocketAddr {
        SocketAddr { ip: self, port }
    }
}

impl FromStr for Ip {
    type Err = AddrParseError;

    fn from_str(text: &str) -> Result<Self, AddrParseError> {
        text.parse::<Ipv4Addr>().map(|address| Self(address.into()))
    }
}

impl fmt::Display for Ip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv4Addr::from(self.0).fmt(f)
    }
}

impl fmt::Display for SocketAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.ip, self.port.0)
    }
}
