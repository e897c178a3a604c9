//! Models of the libraries that HashiCorp's products are built on.
//!
//! Each layer is generic over what embeds it, along upstream's own seams, and imports only the layers below:
//! `transport`, then `memberlist` and `raft`, then `serf` and `autopilot`, then `store` and `operator`, then `agent`.
//! Beside them, `config` reads users' files, and `cluster` has the words and checks that the products share.

#![allow(missing_docs, reason = "only churnsim's own products build on this crate")]

pub mod agent;
pub mod autopilot;
pub mod cause_keys;
pub mod cluster;
pub mod config;
pub mod memberlist;
pub mod operator;
pub mod raft;
pub mod release;
pub mod serf;
pub mod store;
pub mod transport;

/// The number of one command of an operator, which its answer bears.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u32);
