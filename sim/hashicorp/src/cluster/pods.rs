//! A product on Kubernetes: what all of them do with a container's image and config.

use churnsim_engine::{Digest, HostId, NodeId};
use churnsim_kubernetes::api::{Address, Application};
use churnsim_kubernetes::manifests::{Container, Handler, Release};
use churnsim_kubernetes::{self as kubernetes, Hosted, Launch, Reading, Tenant};
use churnsim_scenario::{Caveat, Done, Node, Reader, Result, Settings, Value};

use super::admission::{self, UPGRADE_PATH};
use super::{Cluster, ClusterId, Clusters, Cue, Product, View, World, boot, past, setup};
use crate::config::{Config, Layer, Role};
use crate::release::{Edition, Version};

/// A product that can run in pods. The items are those of [`Hosted`].
pub trait PodProduct: Product {
    type Check: Send + Sync;

    const COMMAND: &[&str];
    const WRITTEN_LABELS: &[&str] = &[];
    const HARMLESS_INITS: &[&str] = &[];

    fn default_manifests(version: Version, servers: u32, clients: u32) -> String;

    fn read_container(container: &Container, role: Role) -> Result<Invocation<Self>>;

    fn read_check(handler: &Handler) -> Option<Self::Check>;

    fn passes(view: View<Self>, host: HostId, check: &Self::Check) -> bool;
}

/// How a container runs the product.
pub struct Invocation<P: Product> {
    pub files: Layer<P::Config>,
    /// What its options and variables lay over the files.
    pub options: Layer<P::Config>,
    pub name: NameFrom,
    pub shutdown: Shutdown,
    pub data_directory: String,
    pub address: Address,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameFrom {
    Pod,
    Node,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shutdown {
    Sigterm,
    /// The preStop hook makes it leave.
    Leave,
}

pub struct Program<P: Product> {
    /// The tag of its image, as a value with a place.
    tag: Node,
    invocation: Invocation<P>,
}

impl<P: Product> Program<P> {
    fn layers(&self) -> [&Layer<P::Config>; 2] {
        [&self.invocation.files, &self.invocation.options]
    }

    fn unread_settings(&self) -> Settings {
        let mut settings = Settings::default();
        self.layers().into_iter().for_each(|layer| settings.overlay(&layer.unread));
        // That one bears only on an upgrade of Enterprise, which has its own check.
        settings.retain(|path| path != "autopilot.disable_upgrade_migration");
        settings
    }

    /// The first image stands for the block's version, whatever its tag.
    fn version(&self, cluster: &Cluster<P>) -> Version {
        let is_first = cluster.first_tag.as_deref() == Some(self.tag.key());
        Version::parse(self.tag.key()).filter(|_| !is_first).unwrap_or(cluster.version)
    }
}

fn role_of(role: kubernetes::Role) -> Role {
    if role == kubernetes::Role::Server { Role::Server } else { Role::Client }
}

/// A map with these keys, all at one place.
pub fn map_at(place: &Node, entries: impl IntoIterator<Item = (String, Node)>) -> Node {
    let entries = entries.into_iter().map(|(key, value)| (text_at(place, &key), value));
    Node::new(Value::Map(entries.collect()), place.span.clone())
}

pub fn text_at(place: &Node, text: &str) -> Node {
    Node::new(Value::Scalar(text.to_owned()), place.span.clone())
}

/// `{ a: { b: value } }` for the path `a.b`.
pub fn nested(path: &str, value: Node) -> Node {
    path.rsplit('.').fold(value, |inner, key| map_at(&inner.clone(), [(key.to_owned(), inner)]))
}

impl<P: PodProduct> Application for Clusters<P> {
    type Program = Program<P>;
    type Check = P::Check;
    type Config = ();
}

impl<P: PodProduct> Tenant for Clusters<P> {
    type Pods = Self;

    fn launch(world: &mut World<P>, host: HostId, launch: Launch<Self>) -> std::result::Result<(), String> {
        let World::<P> { system, sim, state, .. } = world;
        let cluster = &system.clusters[0];
        let invocation = &launch.program.invocation;
        let handle = sim.hosts().handle(host);
        let mut config = cluster.config_over(handle, [&launch.latest.invocation.files, &invocation.options]);
        if config.node().keeps_id {
            config.node_mut().id.get_or_insert(NodeId(Digest::of(handle).value()));
        }
        let name = if invocation.name == NameFrom::Node { Some(launch.node_name) } else { launch.pod_name.as_deref() };
        // The name of a DaemonSet's pod lasts as long as its address.
        if name.is_some() || sim.hosts()[host].boots == 0 || !sim.hosts()[host].is_bound() {
            sim.hosts_mut().rename(host, name);
        }
        state.fleet.install_image(sim, host, cluster, launch.program.version(cluster), config);
        let now = sim.now();
        if let Some(error) = P::start_error(&state.fleet[host], sim.disk_mut(host), now) {
            return Err(error);
        }
        state.fleet.start(sim, host);
        Ok(())
    }

    fn terminate(world: &mut World<P>, host: HostId, program: &Program<P>) {
        let command = if program.invocation.shutdown == Shutdown::Leave { P::leave } else { P::sigterm };
        world.invoke(host, command).expect("the process is running");
    }

    fn wipe(world: &mut World<P>, host: HostId, _: Option<&str>) {
        churnsim_kubernetes::wipe_only_disk(world, host);
        if world.state.fleet.is_server(host) {
            past::note_lost_disk(world, host);
        }
    }

    fn passes(world: &World<P>, host: HostId, check: &P::Check) -> bool {
        P::passes(View::of(world), host, check)
    }
}

impl<P: PodProduct> Hosted for Clusters<P> {
    const COMMAND: &[&str] = P::COMMAND;
    const WRITTEN_LABELS: &[&str] = P::WRITTEN_LABELS;
    const HARMLESS_INITS: &[&str] = P::HARMLESS_INITS;

    fn default_manifests(block: &Node) -> Result<String> {
        refuse_clusters(block)?;
        let cluster = &setup::read::<P>(block, &mut Vec::new())?.clusters[0];
        Ok(P::default_manifests(cluster.version, cluster.count(Role::Server), cluster.count(Role::Client)))
    }

    fn read_container(container: &Container, role: kubernetes::Role) -> Result<Reading<Self>> {
        let invocation = P::read_container(container, role_of(role))?;
        Ok(Reading {
            data_directory: invocation.data_directory.clone(),
            address: invocation.address,
            program: Program { tag: text_at(container.place.need("image")?, container.tag), invocation },
        })
    }

    fn read_check(handler: &Handler) -> Option<P::Check> {
        P::read_check(handler)
    }

    fn read_in_pods(block: &Node, release: &Release<Self>, notes: &mut Vec<String>) -> Result<Self> {
        refuse_clusters(block)?;
        if let Some(state) = block.get("state") {
            return Err(state
                .error("`state` is not modelled beside a `kubernetes` block")
                .help("leave that block out"));
        }
        let tag = &release.servers.spec.template.program.tag;
        let mut whole = map_at(block, [("version".to_owned(), tag.clone())]);
        if !block.entries()?.is_empty() {
            whole.merge(block);
        }
        for (key, role) in [("servers", kubernetes::Role::Server), ("clients", kubernetes::Role::Client)] {
            let count = release.count(role);
            if block.read(key, Node::count)?.is_some_and(|given| given != count as u64) {
                notes.push(format!("the manifests give {count} {key}, so `{}.{key}` is ignored", P::KEY));
            }
            whole.merge(&map_at(block, [(key.to_owned(), text_at(block, &count.to_string()))]));
        }
        let mut system = setup::read::<P>(&whole, notes)?;
        let cluster = &mut system.clusters[0];
        if let Some(other) = Version::parse(tag.key()).filter(|version| *version != cluster.version) {
            notes.push(format!("the manifests' image is {other}, and is taken to be {}", cluster.version));
        }
        cluster.first_tag = Some(tag.key().to_owned());
        for (role, part) in release.parts() {
            let layers = part.spec.template.program.layers().map(|layer| (role_of(role), layer.clone()));
            cluster.chart_layers.extend(layers);
        }
        Ok(system)
    }

    fn admit(
        reader: &mut Reader<Self>,
        role: kubernetes::Role,
        before: Option<&Program<P>>,
        after: &Program<P>,
        step: &Node,
    ) -> Result<()> {
        let system = reader.system();
        let cluster = &system.clusters[0];
        let role = role_of(role);
        let caveats = after.layers().into_iter().flat_map(|layer| cluster.caveats_of(layer, Some(role)));
        caveats.for_each(|caveat| reader.caveat(caveat));
        let Some(before) = before else { return Ok(()) };
        let [old, new] = [before, after].map(Program::unread_settings);
        let mut removed = old.clone();
        removed.retain(|path| new.get(path).is_none());
        let changes = [
            new.refuse_changes_from(&old, P::Config::UNREAD, step),
            removed.refuse_changes_from(&new, P::Config::UNREAD, step),
        ];
        changes.into_iter().flatten().for_each(|caveat| reader.caveat(caveat));
        if before.tag.key() != after.tag.key() && cluster.first_tag.as_deref() != Some(after.tag.key()) {
            P::RELEASES.read(&after.tag)?;
            P::admit_upgrade(cluster, &after.tag)?;
        }
        let [from, to] = [before, after].map(|program| program.version(cluster));
        let edition = cluster.edition_after(&after.tag);
        if let Some(why) = P::upgrade_obstacle(from, to, edition) {
            reader.caveat(Caveat::refusal(UPGRADE_PATH, step.error(why)));
        }
        if from != to && edition == Edition::Enterprise && role == Role::Server {
            admission::refuse_migration(reader, cluster, step);
        }
        Ok(())
    }

    fn add_host(world: &mut World<P>, role: kubernetes::Role, _: &str) -> HostId {
        world.state.fleet.add(&world.system, &mut world.sim, ClusterId(0), role_of(role))
    }

    async fn set_up(cue: &Cue<'_, P>) -> Done {
        boot::boot(cue).await
    }
}

fn refuse_clusters(block: &Node) -> Result<()> {
    block.get("clusters").map_or(Ok(()), |clusters| Err(clusters.error("only one cluster is modelled on Kubernetes")))
}
