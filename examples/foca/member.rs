//! The glue between foca and the engine. foca does no I/O, so it runs as published.

use std::net::Ipv4Addr;
use std::num::NonZeroU32;

use churnsim::engine::{Context, Duration, Ip, Port, Process, Time, log};
use foca::{Config, Foca, NoCustomBroadcast, Notification, PostcardCodec};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use serde::{Deserialize, Serialize};

/// The DNS name that follows the hosts.
pub const SEEDS: &str = "seeds.service";
const PORT: Port = Port(7946);
const JOIN_RETRY: Duration = Duration::secs(5);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id {
    address: Ipv4Addr,
    /// The process's start time in microseconds, plus one for each renewal.
    generation: u64,
    renews: bool,
}

impl Id {
    fn new(ip: Ip, generation: u64, renews: bool) -> Self {
        Self { address: ip.to_string().parse().expect("both are IPv4"), generation, renews }
    }

    fn ip(&self) -> Ip {
        self.address.to_string().parse().expect("both are IPv4")
    }
}

impl foca::Identity for Id {
    type Addr = Ipv4Addr;

    fn renew(&self) -> Option<Self> {
        self.renews.then(|| Self { generation: self.generation + 1, ..*self })
    }

    fn addr(&self) -> Ipv4Addr {
        self.address
    }

    fn win_addr_conflict(&self, adversary: &Self) -> bool {
        self.generation > adversary.generation
    }
}

pub enum Timer {
    Join,
    Foca(foca::Timer<Id>),
}

pub struct Member(Foca<Id, PostcardCodec, ChaCha8Rng, NoCustomBroadcast>);

impl Member {
    pub fn start(cx: &mut Context<Self>, cluster_size: NonZeroU32, renews: bool) -> Self {
        let id = Id::new(cx.ip(), (cx.now() - Time::ZERO).as_micros(), renews);
        let (rng, phase) = (ChaCha8Rng::seed_from_u64(cx.rng().bits()), cx.rng().up_to(Duration::secs(1)));
        cx.set_timer(phase, Timer::Join);
        Self(Foca::new(id, Config::new_lan(cluster_size), rng, PostcardCodec))
    }

    /// The addresses of the others that it takes to be up.
    pub fn others(&self) -> Vec<Ip> {
        self.0.iter_members().map(|member| member.id().ip()).collect()
    }

    fn join_if_alone(&mut self, cx: &mut Context<Self>) -> Result<(), foca::Error> {
        cx.set_timer(JOIN_RETRY, Timer::Join);
        if self.0.num_members() > 0 {
            return Ok(());
        }
        let own = cx.ip();
        let mut seeds = cx.resolve(SEEDS).into_iter().filter(|&seed| seed != own);
        seeds.try_for_each(|seed| self.0.announce(Id::new(seed, 0, false), Runtime(cx)))
    }
}

impl Process for Member {
    type Message = Vec<u8>;
    type Timer = Timer;
    type Disk = ();
    type Report = ();

    fn on_datagram(&mut self, cx: &mut Context<Self>, from: Ip, packet: Vec<u8>) {
        if let Err(error) = self.0.handle_data(&packet, Runtime(cx)) {
            log!(cx, Warn, "a packet from {from}: {error}");
        }
    }

    fn on_timer(&mut self, cx: &mut Context<Self>, timer: Timer) {
        let handled = match timer {
            Timer::Join => self.join_if_alone(cx),
            Timer::Foca(timer) => self.0.handle_timer(timer, Runtime(cx)),
        };
        if let Err(error) = handled {
            log!(cx, Warn, "a timer: {error}");
        }
    }

    fn disk(&self, _: Time) {}
}

struct Runtime<'a, 'b>(&'a mut Context<'b, Member>);

impl foca::Runtime<Id> for Runtime<'_, '_> {
    fn notify(&mut self, notification: Notification<'_, Id>) {
        log!(self.0, Info, "{notification:?}");
        self.0.report(());
        // Two defunct nodes that went on would answer each other's `TurnUndead` for ever.
        if notification == Notification::Defunct {
            self.0.exit();
        }
    }

    fn send_to(&mut self, to: Id, data: &[u8]) {
        self.0.send(to.ip().port(PORT), data.to_vec());
    }

    fn submit_after(&mut self, timer: foca::Timer<Id>, after: std::time::Duration) {
        self.0.set_timer(Duration::micros(after.as_micros() as u64), Timer::Foca(timer));
    }
}
