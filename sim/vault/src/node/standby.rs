//! A standby. It learns of the active node only from its own copy of the storage, and never from Raft.
//!
//! Follows `Leader` and `periodicLeaderRefresh` in Vault 1.20 `vault/ha.go`, and `vault/request_forwarding_rpc.go`.

use churnsim_engine::{Duration, StreamError, log};
use churnsim_hashicorp::operator::Report;
use churnsim_hashicorp::transport::{CallError, Mishap};

use super::tables::Advertisement;
use super::wire::{Caller, Forwarded, Message, Purpose, Request, Timer};
use super::{Cx, Node, Phase};

const REFRESH_INTERVAL: Duration = Duration::millis(2500);
pub const ECHO_INTERVAL: Duration = Duration::secs(5);
const ECHO_TIMEOUT: Duration = Duration::secs(2);
/// gRPC's keep-alive finds a silent connection after this long.
const FORWARD_TIMEOUT: Duration = Duration::secs(30);

impl Node {
    /// The node that it takes for the active one. That can be long dead.
    pub fn active_node(&self) -> Option<Advertisement> {
        let tables = &self.raft.as_ref().filter(|_| matches!(self.phase, Phase::Unsealed(_)))?.state().tables;
        let holds_lock = |advertisement: &Advertisement| Some(advertisement.tenure) == tables.lock;
        let is_other = |advertisement: &Advertisement| !advertisement.node.shares_address(self.me);
        self.connected_to.filter(holds_lock).or_else(|| tables.advertisement.filter(holds_lock).filter(is_other))
    }

    /// Whether its echoes go where its storage says.
    pub fn is_connected(&self) -> bool {
        self.active_node().is_none_or(|active| self.connected_to == Some(active))
    }

    /// Where its echoes go.
    pub fn connection(&self) -> Option<Advertisement> {
        self.connected_to
    }

    pub(super) fn begin_standby(&mut self, cx: &mut Cx) {
        log!(cx, Info, "core: entering standby mode");
        cx.report(Report::Local);
        cx.set_alarm(&mut self.alarms.refresh, REFRESH_INTERVAL, Timer::Refresh);
        self.on_leadership(cx);
    }

    pub(super) fn end_standby(&mut self, cx: &mut Cx) {
        cx.cancel(&mut self.alarms.refresh);
        self.disconnect(cx);
    }

    pub(super) fn on_refresh_timer(&mut self, cx: &mut Cx) {
        cx.set_alarm(&mut self.alarms.refresh, REFRESH_INTERVAL, Timer::Refresh);
        if self.tenure().is_none() && !self.is_changing_duty() {
            self.refresh(cx);
        }
    }

    /// Connects to the active node, if that is a new one.
    pub(super) fn refresh(&mut self, cx: &mut Cx) -> Option<Advertisement> {
        let active = self.active_node()?;
        if self.connected_to != Some(active) {
            self.disconnect(cx);
            self.connected_to = Some(active);
            cx.report(Report::ServerOrder);
            self.echo(cx);
        }
        Some(active)
    }

    pub(super) fn disconnect(&mut self, cx: &mut Cx) {
        cx.cancel(&mut self.alarms.echo);
        let Some(old) = self.connected_to.take() else { return };
        let error = CallError { to: old.node.address, cause: StreamError::Reset, mishap: Mishap::None };
        for purpose in self.forwarded_calls.close_all(cx) {
            self.on_call_failed(cx, purpose, error);
        }
    }

    /// It says how far its storage has got, and nothing of whether Raft still brings it entries.
    pub(super) fn echo(&mut self, cx: &mut Cx) {
        let (Some(active), Some(raft)) = (self.connected_to, &self.raft) else { return };
        let (term, index) = raft.applied();
        cx.set_alarm(&mut self.alarms.echo, ECHO_INTERVAL, Timer::Echo);
        self.forward(cx, active, Request::Echo(self.me.id, term, index), Caller::Echo);
    }

    pub(super) fn forward(&mut self, cx: &mut Cx, active: Advertisement, request: Request, caller: Caller) {
        let timeout = if matches!(caller, Caller::Echo) { ECHO_TIMEOUT } else { FORWARD_TIMEOUT };
        let message = Message::Forwarded(Box::new(Forwarded { tenure: active.tenure, from: self.me.id, request }));
        let ip = active.node.locate(|name| cx.locate(name));
        self.forwarded_calls.call(cx, ip, message, timeout, Purpose::Forward(caller));
    }
}
