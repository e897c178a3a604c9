//! Everything that crosses a node's boundary: messages and timers, and who waits for what.

use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Stream};
use churnsim_hashicorp::operator::{Archive, Output};
use churnsim_hashicorp::raft::{self, Certificate, Configuration, Index, Server, ServerId, Term};
use churnsim_hashicorp::store::{Store, Write};
use churnsim_hashicorp::transport::CallError;
use churnsim_hashicorp::{Ticket, autopilot};
use derive_more::{Display, From};

use super::active::Stage;
use super::tables::{Tables, Tenure};

pub const NO_ACTIVE_NODE: &str = "local node not active but active cluster node not found";
pub const SEALED: &str = "Vault is sealed";

#[derive(From)]
pub enum Message {
    #[from]
    Raft(raft::Request<Store<Tables>>),
    #[from]
    RaftReply(raft::Reply),
    Api(Box<Request>),
    Forwarded(Box<Forwarded>),
    Answer(Box<Answer>),
}

/// A standby's request to the node that it takes for the active one.
pub struct Forwarded {
    pub tenure: Tenure,
    pub from: ServerId,
    pub request: Request,
}

/// What only the active node serves.
pub enum Request {
    Put(Write),
    Get(Arc<str>),
    RemovePeer(ServerId, Ip),
    SetAutopilot(autopilot::Config),
    StepDown,
    Save,
    Restore(Archive),
    /// The two halves of a join.
    /// With the joining node's kind of seal.
    Challenge(crate::config::Seal),
    Answer(Server),
    /// A standby's heartbeat, with the last entry that it has applied.
    Echo(ServerId, Term, Index),
}

pub enum Reply {
    Output(Output),
    Admitted(Rc<Configuration>, Certificate),
}

impl Reply {
    pub const DONE: Self = Self::Output(Output::Nothing);
}

pub type Answer = Result<Reply, Failure>;

#[derive(Display)]
pub enum Failure {
    #[display("{_1}")]
    Status(u16, String),
    #[display(
        "error during forwarding RPC request: rpc error: code = FailedPrecondition desc = node is not in HA cluster membership"
    )]
    NotAMember,
    Call(CallError),
}

impl Failure {
    pub fn new(status: u16, text: impl ToString) -> Self {
        Self::Status(status, text.to_string())
    }
}

/// Who gets the answer to a request.
#[derive(Clone, Copy)]
pub enum Caller {
    Operator(Ticket),
    /// A joining node.
    Remote(Stream),
    Standby(Stream),
    Echo,
}

/// What a call is for.
pub enum Purpose {
    /// With the number of the try at joining.
    Challenge(u32, Ip),
    Answer(Ip),
    Forward(Caller),
}

#[derive(Clone, Copy, From)]
pub enum Timer {
    #[from]
    Raft(raft::Timer),
    #[from]
    Autopilot(autopilot::Timer),
    EndOfLongTimeouts,
    RetryJoin,
    AwaitKeyring,
    Duty(Stage),
    Refresh,
    Echo,
    Audit,
    Calls,
}

/// Who waits for Raft.
#[derive(Clone, Copy, Default)]
pub enum Waiter {
    #[default]
    Nobody,
    Init(Ticket),
    Duty(Stage),
    Request(Caller),
    Removal(ServerId, Option<Caller>),
    Join(Server, Caller),
    Autopilot,
}
