//! `kubectl apply`. What it leads to is worked out when the step is read.

use churnsim_scenario::{Caveat, Node, Reader, Result};

use super::Kubernetes;
use crate::api::{Spec, Update};
use crate::cluster::{Cluster, Refusal, Runtime};
use crate::manifests::{Objects, Part, Release};
use crate::{Hosted, Role};

pub struct Apply<S: Hosted> {
    /// All the objects, as they are afterwards.
    release: Release<S>,
    /// The workloads that it names. It brings no other back from deletion.
    named: Vec<Role>,
    /// Otherwise it leaves what `scale` has set.
    sets_replicas: bool,
}

impl<S: Hosted> Apply<S> {
    pub fn read(reader: &mut Reader<S>, args: &Node) -> Result<Self> {
        let platform = reader.platform::<Kubernetes<S>>();
        let read = |objects: &Objects| Release::<S>::read(objects, platform.client_nodes, args);
        let befores: Vec<Objects> = reader.memories().iter().flatten().map(Objects::of_tree).collect();
        let loaded = (!args.is_map()).then(|| Objects::load(args)).transpose()?;
        let mut after = befores[0].clone();
        let given = change::<S>(&mut after, args, loaded.as_ref())?;
        let tree = after.to_tree(args);
        let release = read(&after)?;
        for before in &befores {
            let mut other = before.clone();
            change::<S>(&mut other, args, loaded.as_ref())?;
            if other.to_tree(args).digest() != tree.digest() {
                let error = args.error("what this leads to depends on which way an earlier `one_of` has taken");
                return Err(error.help("apply whole manifests here"));
            }
            let before = read(before)?;
            for (role, part) in release.parts() {
                admit(reader, role, before.part(role), part, args)?;
            }
        }
        *reader.memories() = vec![Some(tree)];
        let mut named = Vec::new();
        for (role, part) in release.parts() {
            platform.declare_pods(reader, role, part.spec.replicas, args)?;
            part.caveats.iter().for_each(|caveat| reader.caveat(caveat.clone()));
            named.extend(given.workload::<S>(role)?.map(|_| role));
        }
        if given.is_whole::<S>() && named == [Role::Server] && release.clients.is_some() {
            let error = args.error("this rendering has no DaemonSet, and the deletion of the old one is not modelled");
            reader.caveat(Caveat::refusal("dropped_clients", error));
        }
        let set = if args.is_map() { Some(args) } else { given.workload::<S>(Role::Server)? };
        reader.may_start_any();
        Ok(Self { release, named, sets_replicas: set.is_some_and(|set| set.at("spec.replicas").is_some()) })
    }

    pub fn carry_out(
        &self,
        cluster: &mut Cluster<S>,
        runtime: &mut dyn Runtime<S>,
    ) -> std::result::Result<(), Refusal> {
        for (role, part) in self.release.parts() {
            let mut spec = part.spec.clone();
            match cluster.find(&spec.name).and_then(|id| cluster.spec(id).ok()) {
                Some(live) if !self.sets_replicas => spec.replicas = live.replicas,
                None if !self.named.contains(&role) => continue,
                _ => {}
            }
            apply_part(cluster, runtime, part, spec)?;
        }
        Ok(())
    }
}

/// Applies a workload with that spec, and the part's budget and Services.
pub fn apply_part<S: Hosted>(
    cluster: &mut Cluster<S>,
    runtime: &mut dyn Runtime<S>,
    part: &Part<S>,
    spec: Spec<S>,
) -> std::result::Result<(), Refusal> {
    let id = cluster.apply(runtime, spec)?;
    cluster.set_budget(id, part.budget);
    cluster.set_services(runtime, id, part.services.clone());
    Ok(())
}

/// Checks what a step makes of one workload.
fn admit<S: Hosted>(
    reader: &mut Reader<S>,
    role: Role,
    old: Option<&Part<S>>,
    new: &Part<S>,
    step: &Node,
) -> Result<()> {
    if let Some(old) = old {
        if old.spec.template.revision != new.spec.template.revision {
            note_strategy(reader, new);
        }
        new.unread.refuse_changes_from(&old.unread, step).into_iter().for_each(|caveat| reader.caveat(caveat));
    }
    S::admit(reader, role, old.map(|old| &old.spec.template.program), &new.spec.template.program, step)
}

/// For a step that gives the workload a new template.
pub fn note_strategy<S: Hosted>(reader: &mut Reader<S>, part: &Part<S>) {
    if matches!(part.spec.update, Update::OnDelete) {
        let step = reader.step_number();
        reader
            .note(format!("the update strategy is `OnDelete`, so step {step} reaches a pod only when that is deleted"));
    }
}

/// A map is merged into its object, and loaded objects replace theirs. Returns the objects that were given.
fn change<S: Hosted>(objects: &mut Objects, args: &Node, loaded: Option<&Objects>) -> Result<Objects> {
    let given = match loaded {
        Some(loaded) => loaded.clone(),
        None => objects.patch::<S>(args)?,
    };
    if given.is_empty() {
        return Err(
            args.error("this has no StatefulSet, DaemonSet, ConfigMap, Service or budget, so it changes nothing")
        );
    }
    // Helm deletes what a rendering no longer has.
    if given.is_whole::<S>() {
        objects.remove_budgets();
    }
    objects.replace(&given);
    Ok(given)
}
