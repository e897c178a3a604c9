//! Versions, and the upstream changes that tell them apart.
//!
//! A library declares its changes with [`switches!`](crate::switches). A product says with
//! [`releases!`](crate::releases) which of its own releases first had each, and adds changes of its own.

use std::fmt;

use churnsim_scenario::{Definition, Node, Result, Topic};

/// A release of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u16, pub u16, pub u16);

impl Version {
    /// Reads `1.7.3`, `1.10` or `v1.15.4+ent`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim().trim_start_matches(['v', 'V']).split(['+', '-']).next()?;
        match numbers.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u16>>>()?[..] {
            [major, minor] => Some(Self(major, minor, 0)),
            [major, minor, patch] => Some(Self(major, minor, patch)),
            _ => None,
        }
    }

    /// Its major and minor number.
    pub fn series(self) -> (u16, u16) {
        (self.0, self.1)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}.{}", self.0, self.1, self.2))
    }
}

/// Enterprise has the same rules as the community edition, unless a setting turns on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    Community,
    Enterprise,
}

impl Edition {
    pub fn of(version: &Node) -> Self {
        if version.key().to_lowercase().contains("ent") { Self::Enterprise } else { Self::Community }
    }
}

/// The releases of a product that are modelled.
pub struct Releases {
    pub oldest: Version,
    /// The last release whose changes are known.
    pub newest: Version,
    /// The releases that the model has been compared with. The first serves as an example.
    pub recorded: &'static [Version],
    /// What the model of any other release rests on.
    pub basis: fn(Version) -> &'static str,
}

impl Releases {
    pub fn read(&self, node: &Node) -> Result<Version> {
        let version = Version::parse(node.key())
            .ok_or_else(|| node.expected(&format!("a version such as {}", self.recorded[0])))?;
        if version < self.oldest {
            return Err(node.error(format!("versions before {} are not modelled", self.oldest)));
        }
        if node.key().trim().trim_end_matches("+ent") == version.to_string() {
            node.disclose();
        }
        Ok(version)
    }

    /// What the model of that release rests on.
    pub fn evidence(&self, version: Version) -> String {
        if self.recorded.contains(&version) {
            "checked against the real binary".to_owned()
        } else if version > self.newest {
            format!("newer than is known, so modelled as {}", self.newest)
        } else {
            (self.basis)(version).to_owned()
        }
    }

    /// The reference's sections on switches and versions.
    pub fn reference<B: Behaviour>(&self) -> [(Topic, Vec<Definition>); 2] {
        let switches = B::SWITCHES.iter().map(|switch| {
            let releases: Vec<String> = [switch.since].iter().chain(switch.backports).map(Version::to_string).collect();
            Definition::plain(switch.name, releases.join(", "), switch.doc)
        });
        let by_switches = "Each release has the switches that are dated up to it. Nothing else tells releases apart";
        let recorded: Vec<String> = self.recorded.iter().map(Version::to_string).collect();
        let versions = vec![
            Definition::plain(
                recorded.join(", "),
                "recordings",
                "Outcomes and timings are checked against the real binary",
            ),
            Definition::plain(format!("{}..{}", self.oldest, self.newest), "upstream source", by_switches),
            Definition::plain("later", "none", format!("Modelled as {}, and the verdict says so", self.newest)),
        ];
        [(Topic::Switches, switches.collect()), (Topic::Versions, versions)]
    }
}

/// Why HashiCorp does not support an upgrade across that many series of releases, if it supports `most` at once.
pub fn unsupported_hop(from: Version, to: Version, hops: u32, most: u32) -> Option<String> {
    if to < from {
        return Some(format!("HashiCorp supports no downgrade, such as from {from} to {to}"));
    }
    (hops > most)
        .then(|| format!("from {from} to {to} is {hops} releases at once, and HashiCorp supports at most {most}"))
}

/// One upstream change, which `behaviour` can turn on or off by itself.
pub struct Switch<B> {
    /// Its key under `behaviour`.
    pub name: &'static str,
    /// The first release that has it.
    pub since: Version,
    /// The first patch release that has it, in each older series that got it.
    pub backports: &'static [Version],
    pub doc: &'static str,
    pub field: fn(&mut B) -> &mut bool,
}

impl<B> Switch<B> {
    /// Whether that release has the change.
    pub fn is_in(&self, version: Version) -> bool {
        let is_patched = |first: &Version| first.series() == version.series() && version >= *first;
        version >= self.since || self.backports.iter().any(is_patched)
    }
}

/// Which upstream changes an agent has, in its libraries and in itself.
pub trait Behaviour: Copy + Send + Sync + 'static {
    /// With every change.
    const LATEST: Self;
    /// The changes that some modelled release lacks.
    const SWITCHES: &[Switch<Self>];

    fn of(version: Version) -> Self {
        let mut behaviour = Self::LATEST;
        Self::SWITCHES.iter().for_each(|switch| *(switch.field)(&mut behaviour) = switch.is_in(version));
        behaviour
    }
}

/// Declares a library's `Rules`, with a flag for each change.
#[macro_export]
macro_rules! switches {
    ($($name:ident $doc:literal,)*) => {
        /// Which of the library's changes an agent has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Rules<T = bool> {
            $(#[doc = $doc] pub $name: T,)*
        }

        impl Rules {
            pub const LATEST: Self = Self { $($name: true,)* };
            pub const DOCS: Rules<&'static str> = Rules { $($name: $doc,)* };
        }
    };
}

/// Declares a product's `Behaviour`. After its libraries come their changes that no release of it has, the dates of
/// others, and then its own changes. Every release has the changes that are not named.
#[macro_export]
macro_rules! releases {
    (
        libraries: $($library:ident),*;
        lacks: $($other_layer:ident . $lacked:ident),*;
        $($layer:ident . $rule:ident $since:tt $(also $backport:tt)*),*;
        $($own:ident $own_since:tt $(also $own_backport:tt)* $doc:literal,)*
    ) => {
        /// Which upstream changes an agent has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Behaviour {
            $(pub $library: $crate::$library::Rules,)*
            $(#[doc = $doc] pub $own: bool,)*
        }

        impl $crate::release::Behaviour for Behaviour {
            const LATEST: Self = {
                let mut latest = Self { $($library: $crate::$library::Rules::LATEST,)* $($own: true,)* };
                $(latest.$other_layer.$lacked = false;)*
                latest
            };
            const SWITCHES: &[$crate::release::Switch<Self>] = &[
                $($crate::release::Switch {
                    name: stringify!($rule),
                    since: $crate::release::Version $since,
                    backports: &[$($crate::release::Version $backport),*],
                    doc: $crate::$layer::Rules::DOCS.$rule,
                    field: |behaviour| &mut behaviour.$layer.$rule,
                },)*
                $($crate::release::Switch {
                    name: stringify!($own),
                    since: $crate::release::Version $own_since,
                    backports: &[$($crate::release::Version $own_backport),*],
                    doc: $doc,
                    field: |behaviour| &mut behaviour.$own,
                },)*
            ];
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_point_ten_comes_after_one_point_nine() {
        assert!(Version::parse("1.10") > Version::parse("1.9.17"));
        assert_eq!(Version::parse("v1.15.4+ent"), Some(Version(1, 15, 4)));
        assert_eq!(["1", "1.x", "latest", "1.2.3.4"].map(Version::parse), [None; 4]);
    }
}
