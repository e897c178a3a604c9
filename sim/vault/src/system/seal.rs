//! The words that concern the seal and the active node, and how a new cluster is formed.

use churnsim_engine::{Duration, HostId};
use churnsim_hashicorp::cluster::boot::launch_one_of;
use churnsim_hashicorp::cluster::commands::{join_by_hand_if_needed, refused, submit};
use churnsim_hashicorp::cluster::{Absence, ClusterOps, Condition, Cue, Verb};
use churnsim_hashicorp::operator;
use churnsim_scenario::{Done, Kind, Nodes, Shape, Word};

use crate::Vault;
use crate::config::Seal;
use crate::node::{Node, Operation};

/// How long an operator waits for a new node to ask for its keys, and then for it to be unsealed.
const UNSEAL_PATIENCE: Duration = Duration::secs(15);

pub struct Sealed(pub Nodes);

pub const INIT: Word<Vault, Verb<Node>> = Word {
    name: "init",
    doc: "`vault operator init`: the node makes a new cluster of one",
    shape: Shape::NODE,
    read: |reader, args| Ok(Verb::Own((Operation::Init, reader.node(args)?))),
};

pub const UNSEAL: Word<Vault, Verb<Node>> = Word {
    name: "unseal",
    doc: "`vault operator unseal` with enough keys, until the node is unsealed. A new node gets 15 s to find its cluster",
    shape: Shape::NODE,
    read: |reader, args| Ok(Verb::Own((Operation::Unseal, reader.node(args)?))),
};

pub const SEAL: Word<Vault, Verb<Node>> = Word {
    name: "seal",
    doc: "`vault operator seal`, which a standby refuses",
    shape: Shape::NODE,
    read: |reader, args| Ok(Verb::Own((Operation::Seal, reader.node(args)?))),
};

pub const STEP_DOWN: Word<Vault, Verb<Node>> = Word {
    name: "step_down",
    doc: "`vault operator step-down`, through the node. It returns before another node is active",
    shape: Shape::NODE,
    read: |reader, args| Ok(Verb::Own((Operation::StepDown, reader.node(args)?))),
};

pub const SEALED: Word<Vault, Condition<Node>> = Word {
    name: "sealed",
    doc: "Each node runs and is sealed, as an uninitialised or removed one is too",
    shape: Shape::Value(Kind::Nodes),
    read: |reader, args| Ok(Condition::Own(Sealed(reader.nodes(args)?))),
};

pub async fn perform<D: ClusterOps<Node>>(cue: &Cue<'_, Node, D>, host: HostId, operation: Operation) -> Done {
    match operation {
        Operation::Unseal => unseal(cue, host).await,
        Operation::Seal => {
            submit(cue, host, operator::Operation::Own(operation)).await?;
            cue.until(|driver| driver.view().absence(host).is_some()).await;
            Ok(())
        }
        Operation::Init | Operation::StepDown => submit(cue, host, operator::Operation::Own(operation)).await.map(drop),
    }
}

async fn unseal<D: ClusterOps<Node>>(cue: &Cue<'_, Node, D>, host: HostId) -> Done {
    let has_found_cluster = |driver: &D| driver.view().absence(host) != Some(Absence::Uninitialised);
    // If it has not, Vault's own refusal follows.
    drop(cue.within(UNSEAL_PATIENCE, cue.until(has_found_cluster)).await);
    submit(cue, host, operator::Operation::Own(Operation::Unseal)).await?;
    let unsealed = cue.within(UNSEAL_PATIENCE, cue.until(|driver| driver.view().absence(host).is_none())).await;
    unsealed.or_else(|_| refused(format!("{} has its keys, but cannot join", cue.world().hosts().handle(host))))
}

/// Starts the nodes, initialises the first, and has the others join it.
pub async fn form_cluster<D: ClusterOps<Node>>(cue: &Cue<'_, Node, D>, servers: &[HostId]) -> Done {
    for &host in servers {
        launch_one_of(cue, host, servers.len()).await?;
    }
    let first = servers[0];
    perform(cue, first, Operation::Init).await?;
    for &host in servers {
        join_by_hand_if_needed(cue, host, first).await?;
        if cue.world().view().fleet[host].config.seal() == Seal::Shamir {
            unseal(cue, host).await?;
        }
        cue.until(|driver| driver.view().leading(first).is_some()).await;
    }
    Ok(())
}
