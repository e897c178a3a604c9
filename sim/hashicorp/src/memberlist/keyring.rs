//! The keys with which gossip is encrypted.
//!
//! Follows memberlist v0.2.2 `keyring.go`, and `ingestPacket` and `readStream` in `net.go`.

use churnsim_engine::{Digest, Ip, Protocol, log};

use super::{Cx, Delegate, Memberlist};

/// Stands for a gossip encryption key. All that matters is whether two are equal, so the key itself is not kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u32);

impl Key {
    /// Plain text.
    pub const NONE: Self = Self(0);

    pub fn of(secret: &str) -> Self {
        if secret.is_empty() { Self::NONE } else { Self((Digest::of(secret).value() >> 32) as u32 | 1) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyChange {
    Install(Key),
    Use(Key),
    Remove(Key),
}

#[derive(Clone, Copy, derive_more::Display)]
pub enum KeyError {
    #[display("No keyring to modify (encryption not enabled)")]
    NoKeyring,
    #[display("Requested key is not in the keyring")]
    Unknown,
    #[display("Removing the primary key is not allowed")]
    Primary,
}

/// The primary key comes first.
#[derive(Clone, Default)]
pub struct Keyring(Vec<Key>);

impl Keyring {
    pub fn of(key: Key) -> Self {
        Self(Vec::from_iter((key != Key::NONE).then_some(key)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn has(&self, key: Key) -> bool {
        self.0.contains(&key)
    }

    #[inline]
    pub fn primary(&self) -> Key {
        self.0.first().copied().unwrap_or(Key::NONE)
    }

    pub fn change(&mut self, change: KeyChange) -> Result<(), KeyError> {
        match change {
            _ if self.is_empty() => return Err(KeyError::NoKeyring),
            KeyChange::Install(key) => self.0.extend((!self.has(key)).then_some(key)),
            KeyChange::Use(key) => {
                let place = self.0.iter().position(|&held| held == key).ok_or(KeyError::Unknown)?;
                self.0[..=place].rotate_right(1);
            }
            KeyChange::Remove(key) if key == self.primary() => return Err(KeyError::Primary),
            KeyChange::Remove(key) => self.0.retain(|&held| held != key),
        }
        Ok(())
    }
}

impl<D: Delegate> Memberlist<D> {
    /// The key of all that it sends, replies too.
    #[inline]
    pub fn sending_key(&self) -> Key {
        if self.config.verifies_outgoing { self.keyring.primary() } else { Key::NONE }
    }

    /// Whether it can read what the other sends.
    pub fn understands(&self, other: &Self) -> bool {
        self.reads(other.sending_key())
    }

    #[inline]
    fn reads(&self, key: Key) -> bool {
        if key == Key::NONE { self.keyring.is_empty() || !self.config.verifies_incoming } else { self.keyring.has(key) }
    }

    /// Why it cannot read a stream under that key.
    pub(super) fn stream_error(&self, key: Key) -> Option<&'static str> {
        match key {
            _ if self.reads(key) => None,
            Key::NONE => Some("Encryption is configured but remote state is not encrypted"),
            _ if self.keyring.is_empty() => Some("Remote state is encrypted and encryption is not configured"),
            _ => Some("No installed keys could decrypt the message"),
        }
    }

    #[inline]
    pub(super) fn can_decrypt(&self, cx: &mut Cx<D>, key: Key, protocol: Protocol, from: Ip) -> bool {
        let Some(error) = self.stream_error(key) else { return true };
        let (what, error) = match protocol {
            Protocol::Tcp => ("failed to receive", error),
            Protocol::Udp if key == Key::NONE => ("Decrypt packet failed", "Unsupported encryption version 12"),
            Protocol::Udp if self.reads(Key::NONE) => ("Failed to decode indirect ping request", "codec.decoder"),
            Protocol::Udp => ("Decrypt packet failed", error),
        };
        log!(cx, Error, "{}{what}: {error} from={from}", self.config.log_prefix);
        false
    }
}
