//! What `fix` and `runbook` know of an installation.

use churnsim_engine::HostId;
use churnsim_scenario::{Detail, Given, Guide};

use super::state::{is_ready, look};
use super::{ClickHouse, World};
use crate::operator::release::changes_after;

pub fn add_to(guide: &mut Guide, system: &ClickHouse, handles: &[String]) {
    let spec = &system.first.spec;
    guide.remedies.push(include_str!("remedies.yaml"));
    guide.commands.extend([churnsim_kubernetes::platform::COMMANDS, include_str!("commands.yaml")]);
    guide.words.push(("installation", spec.name.to_string()));
    guide.later_releases = Some(("operator", changes_after(system.policy.version)));
    for handle in handles.iter().filter(|handle| handle.contains('-')) {
        let known = spec.hosts().find(|host| *host.handle == **handle).map(|host| host.service.to_string());
        let set = known.unwrap_or_else(|| format!("chi-{}-{handle}", spec.name));
        guide.given.push(Given { handle: handle.clone(), detail: Detail::Pod, text: format!("{set}-0") });
        guide.given.push(Given { handle: handle.clone(), detail: Detail::Name, text: set });
    }
}

pub fn standing(world: &World, host: HostId) -> Vec<&'static str> {
    let is_broken = look(world).server(host).is_some_and(|server| !server.failures.is_empty());
    match () {
        () if world.state.is_deployment(host) => Vec::new(),
        () if is_broken => vec!["broken"],
        () => Vec::from_iter(is_ready(world, host).then_some("contacts")),
    }
}
