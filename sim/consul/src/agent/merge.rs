//! The merge veto. It never compares with the local table, so third parties accept a second name for a known ID.
//!
//! Follows Consul 1.7.3 `agent/consul/merge.go`.

use std::rc::Rc;

use churnsim_hashicorp::memberlist::Veto;
use churnsim_hashicorp::serf::MergeDelegate;

use churnsim_hashicorp::agent::{Peer, Rules, Tags, is_same_name};

pub struct LanMerge(pub Rules);

impl MergeDelegate<Tags> for LanMerge {
    fn veto<'a>(&self, me: &Peer, members: impl Iterator<Item = &'a Rc<Peer>> + Clone) -> Result<(), Veto> {
        let mut count = 0;
        for member in members.clone() {
            count += 1;
            if let Some(id) = member.meta.id.filter(|&id| Some(id) == me.meta.id && !is_same_name(member, me, &self.0))
            {
                return Err(format!("Member '{member}' has conflicting node ID '{id}' with this agent's ID").into());
            }
            if member.meta.datacenter != me.meta.datacenter {
                return Err(format!("Member '{member}' part of wrong datacenter '{}'", member.meta.datacenter).into());
            }
        }
        if count < 2 || me.meta.id.is_none() {
            return Ok(());
        }
        let mut ids: Vec<_> = members.filter_map(|member| Some((member.meta.id?, member))).collect();
        ids.sort_by_key(|(id, _)| *id);
        match ids.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some([(id, first), (_, second)]) => {
                Err(format!("Member '{second}' has conflicting node ID '{id}' with member '{first}'").into())
            }
            _ => Ok(()),
        }
    }
}
