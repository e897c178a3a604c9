//! The system's container as it is at its start: its variables, its files, and the command that its script ends in.

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::Digest;
use churnsim_scenario::{Caveat, Error, Node, Result, Source, mention};

use super::shell::{self, Variables, base_name};
use super::{Objects, items_at, need_at, text_at};
use crate::Hosted;
use crate::api::Storage;

/// What stands in a variable for the pod's name, which differs from pod to pod.
pub const POD_NAME: &str = "pod-name";
/// The same, for its node's name.
pub const NODE_NAME: &str = "node-name";
/// For its address.
pub const POD_IP: &str = "{{podIP}}";
/// For its node's address.
pub const HOST_IP: &str = "{{hostIP}}";

/// The commands of a start script that change nothing which is read.
const HARMLESS: [&str; 8] = ["mkdir", "chmod", "chown", "echo", "set", "ulimit", "umask", "true"];

/// The container that runs the system.
pub struct Container<'a> {
    /// For errors.
    pub place: &'a Node,
    /// The tag of its image.
    pub tag: &'a str,
    /// What follows [`Hosted::COMMAND`].
    pub options: Vec<String>,
    /// Its environment.
    pub variables: Variables,
    /// The commands of its preStop hook, apart from `sleep` and `kill`.
    pub hook: Vec<Vec<String>>,
    /// Whether it has its node's name and address.
    pub uses_host_network: bool,
    files: BTreeMap<String, String>,
    /// The directories whose files the manifests do not show.
    hidden: Vec<(&'a str, &'a Node)>,
    pub(super) caveats: std::cell::RefCell<Vec<Caveat>>,
}

/// The workload's container that runs the system.
pub(super) fn find<S: Hosted>(workload: &Node) -> Option<&Node> {
    items_at(workload, "spec.template.spec.containers").iter().find(|container| {
        let mut words = vec![image_parts(container).0];
        let given = ["command", "args"].into_iter().flat_map(|key| items_at(container, key));
        words.extend(given.flat_map(|word| word.key().split_whitespace()));
        position_after::<S>(&words).is_some()
    })
}

/// The name of a container's image, without `-enterprise`, and its tag.
pub(super) fn image_parts(container: &Node) -> (&str, &str) {
    let image = base_name(text_at(container, "image").split('@').next().unwrap_or_default());
    let (name, tag) = image.split_once(':').unwrap_or((image, ""));
    (name.trim_end_matches("-enterprise"), tag)
}

/// Where the system's options begin. An entrypoint script stands for the program.
fn position_after<S: Hosted>(words: &[impl AsRef<str>]) -> Option<usize> {
    let is_own = |(word, own): (&str, &&str)| base_name(word) == *own;
    let is_command = |window: &[_]| window.iter().map(AsRef::as_ref).zip(S::COMMAND).all(is_own);
    words.windows(S::COMMAND.len()).position(is_command).map(|start| start + S::COMMAND.len())
}

/// Stands for a secret value. Only whether it is the same as another can matter.
fn opaque(digest: Digest) -> String {
    format!("unknown-{:x}", digest.value())
}

fn is_within(path: &str, directory: &str) -> bool {
    std::path::Path::new(path).starts_with(directory)
}

impl<'a> Container<'a> {
    pub(super) fn read<S: Hosted>(objects: &Objects, workload: &'a Node) -> Result<Self> {
        let pod = need_at(workload, "spec.template.spec")?;
        let place = find::<S>(workload).expect("the workload runs the system");
        ["name", "image"].into_iter().filter_map(|key| place.get(key)).for_each(Node::disclose);
        let uses_host_network = pod.read("hostNetwork", Node::flag)?.unwrap_or(false);
        let host_name = if uses_host_network { NODE_NAME } else { POD_NAME };
        let mut container = Self {
            place,
            tag: image_parts(place).1,
            options: Vec::new(),
            variables: [("HOSTNAME".to_owned(), host_name.to_owned())].into(),
            hook: Vec::new(),
            uses_host_network,
            files: BTreeMap::new(),
            hidden: Vec::new(),
            caveats: Default::default(),
        };
        container.read_variables(objects, super::workload::namespace(workload))?;
        items_at(place, "volumeMounts").iter().try_for_each(|mount| container.mount::<S>(objects, pod, mount))?;
        container.options = container.run_script::<S>()?;
        Ok(container)
    }

    fn read_variables(&mut self, objects: &Objects, namespace: &str) -> Result<()> {
        for source in items_at(self.place, "envFrom").iter().filter_map(|source| source.get("configMapRef")) {
            let data = objects.named("ConfigMap", text_at(source, "name")).and_then(|map| map.get("data"));
            let entries = data.map_or(Ok(&[][..]), Node::entries)?.iter();
            self.variables.extend(entries.map(|(name, value)| (name.key().to_owned(), value.key().to_owned())));
        }
        for variable in items_at(self.place, "env") {
            let entry = |kind, source: &Node| {
                let object = objects.named(kind, text_at(source, "name"))?;
                ["stringData", "data"].into_iter().find_map(|data| object.get(data)?.get(text_at(source, "key")))
            };
            let value = match (text_at(variable, "valueFrom.fieldRef.fieldPath"), variable.get("valueFrom")) {
                ("metadata.name", _) => POD_NAME.to_owned(),
                ("metadata.namespace", _) => namespace.to_owned(),
                ("spec.nodeName", _) => NODE_NAME.to_owned(),
                ("status.podIP", _) if !self.uses_host_network => POD_IP.to_owned(),
                ("status.podIP" | "status.hostIP", _) => HOST_IP.to_owned(),
                (_, None) => shell::expand(text_at(variable, "value"), &self.variables),
                (_, Some(source)) => match source.get("configMapKeyRef").and_then(|it| entry("ConfigMap", it)) {
                    Some(value) => value.key().to_owned(),
                    None => {
                        opaque(source.get("secretKeyRef").and_then(|it| entry("Secret", it)).unwrap_or(source).digest())
                    }
                },
            };
            self.variables.insert(variable.need("name")?.text()?.to_owned(), value);
        }
        Ok(())
    }

    fn mount<S: Hosted>(&mut self, objects: &Objects, pod: &'a Node, mount: &'a Node) -> Result<()> {
        let path = mount.need("mountPath")?.text()?.trim_end_matches('/');
        let Some(volume) = volume_of(pod, mount) else { return Ok(()) };
        let is_harmless = |init: &Node| {
            let words = ["command", "args"].into_iter().flat_map(|key| items_at(init, key));
            words.flat_map(|word| word.key().split_whitespace()).any(|word| S::HARMLESS_INITS.contains(&word))
        };
        let Some(source) = volume.get("configMap") else {
            let is_written =
                items_at(pod, "initContainers").iter().any(|init| shares_volume(init, mount) && !is_harmless(init));
            self.hidden.extend((volume.get("emptyDir").is_none() || is_written).then_some((path, mount)));
            return Ok(());
        };
        let Some(map) = objects.named("ConfigMap", text_at(source, "name")) else {
            self.hidden.push((path, mount));
            return Ok(());
        };
        let renamings = items_at(source, "items");
        for (key, text) in map.get("data").map_or(Ok(&[][..]), Node::entries)? {
            let renamed = renamings.iter().find(|item| text_at(item, "key") == key.key());
            let file = match (renamed.map_or(key.key(), |item| text_at(item, "path")), text_at(mount, "subPath")) {
                _ if renamed.is_none() && !renamings.is_empty() => continue,
                (name, "") => format!("{path}/{name}"),
                (name, only) if name == only => path.to_owned(),
                _ => continue,
            };
            self.files.insert(file, text.key().to_owned());
        }
        Ok(())
    }

    /// Follows the commands up to the system's own, and returns its options.
    fn run_script<S: Hosted>(&mut self) -> Result<Vec<String>> {
        let place = self.place.get("command").or(self.place.get("args")).unwrap_or(self.place);
        let mut words = shell::words(items_at(self.place, "command"))?;
        // The image's entrypoint runs the program.
        words.extend(words.is_empty().then(|| S::COMMAND[0].to_owned()));
        words.extend(shell::words(items_at(self.place, "args"))?);
        let mut has_succeeded = true;
        let mut is_in_guard = false;
        for command in shell::commands(words, place)? {
            if command.needs_success && !has_succeeded {
                continue;
            }
            let words: Vec<String> = command.words.iter().map(|word| shell::expand(word, &self.variables)).collect();
            if let Some(start) = position_after::<S>(&words).filter(|_| !is_in_guard) {
                return Ok(words[start..].to_vec());
            }
            has_succeeded = true;
            let writes_file = |word: &String| word.contains('>') && word != ">&2";
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                // A chart's check of its own values, which can only print and exit.
                ["if", "grep", ..] => is_in_guard = true,
                ["grep" | "exit", ..] | ["then"] | ["then", "echo", ..] if is_in_guard => {}
                ["fi"] => is_in_guard = false,
                [program, ..] if HARMLESS.contains(&program) && !words.iter().any(writes_file) => {}
                [program, ..] if is_in_guard => self.refuse_command(place, program),
                ["[", "-n", text, "]"] => has_succeeded = !text.is_empty(),
                ["cp", from, to] if self.files.contains_key(from) => self.copy(from, to),
                ["sed", "-Ei" | "-i", script, file] if self.substitute(script, file).is_some() => {}
                [assignment] | ["export", assignment] if self.assign(assignment).is_some() => {}
                [assignment, file] | ["export", assignment, file] if assignment.ends_with("=`cat") => {
                    self.assign(&assignment.replace("`cat", &opaque(Digest::of(file))));
                }
                ref words => self.refuse_command(place, words[0]),
            }
        }
        Err(place.error(format!("cannot tell how this command comes to run `{}`", S::COMMAND.join(" "))))
    }

    fn refuse_command(&self, place: &Node, program: &str) {
        self.caveats.borrow_mut().push(Caveat::refusal("start_script", not_understood(place, program)));
    }

    fn copy(&mut self, from: &str, to: &str) {
        let to = if to.ends_with('/') { format!("{to}{}", base_name(from)) } else { to.to_owned() };
        self.files.insert(to, self.files[from].clone());
    }

    /// Only for `s|WORD|text|g`.
    fn substitute(&mut self, script: &str, file: &str) -> Option<()> {
        let separator = script.strip_prefix('s')?.chars().next()?;
        let ["s", word, text, "g"] = script.split(separator).collect::<Vec<_>>()[..] else { return None };
        let content = self.files.get_mut(file).filter(|_| shell::is_name(word))?;
        *content = content.replace(word, text);
        Some(())
    }

    fn assign(&mut self, assignment: &str) -> Option<()> {
        let (name, value) =
            assignment.split_once('=').filter(|(name, value)| shell::is_name(name) && !value.contains(['$', '`']))?;
        self.variables.insert(name.to_owned(), value.to_owned());
        Some(())
    }

    /// The file at that path, or those in that directory in order of name.
    pub fn files(&self, path: &str) -> Result<Vec<Arc<Source>>> {
        let path = path.trim_end_matches('/');
        let is_wanted =
            |file: &&String| *file == path || file.rsplit_once('/').is_some_and(|(folder, _)| folder == path);
        let origin = self.place.span.path().display();
        let source = |file: &String| Source::new(format!("{origin}, in the pod's {file}"), &self.files[file]);
        if let Some((_, mount)) = self.hidden.iter().find(|(folder, _)| is_within(path, folder)) {
            let error = mount.error("config is read from this volume, and the manifests do not show its files");
            self.caveats.borrow_mut().push(Caveat::refusal("hidden_config", error));
        }
        Ok(self.files.keys().filter(is_wanted).map(source).collect())
    }

    /// The mount that has all of the data directory.
    pub(super) fn data_mount(&self, directory: &str) -> Result<&'a Node> {
        let mounts = || items_at(self.place, "volumeMounts").iter();
        let around = mounts().filter(|mount| is_within(directory, text_at(mount, "mountPath")));
        let Some(mount) = around.max_by_key(|mount| text_at(mount, "mountPath").len()) else {
            return Err(self.place.error("the data directory is on no volume, which is not modelled"));
        };
        match mounts().find(|inner| !std::ptr::eq(*inner, mount) && is_within(text_at(inner, "mountPath"), directory)) {
            Some(inner) => Err(inner.error("a second volume within the data directory is not modelled")),
            None => Ok(mount),
        }
    }

    /// The pod's other containers.
    pub(super) fn sidecars(&self, pod: &'a Node) -> impl Iterator<Item = &'a Node> {
        items_at(pod, "containers").iter().filter(|other| !std::ptr::eq(*other, self.place))
    }

    /// Whether the image's entrypoint adds its default options.
    pub fn has_default_command(&self) -> bool {
        self.place.get("command").is_none()
    }

    /// The config that a variable holds.
    pub fn file_in(&self, variable: &str) -> Option<Arc<Source>> {
        Some(Source::new(format!("the variable {variable}"), self.variables.get(variable)?))
    }
}

/// What is behind a mount.
pub(super) fn storage(workload: &Node, mount: &Node) -> Result<Storage> {
    let is_claim = |claim: &Node| text_at(claim, "metadata.name") == text_at(mount, "name");
    let volume = workload.at("spec.template.spec").and_then(|pod| volume_of(pod, mount));
    let has = |kind| {
        volume.is_some_and(|volume| volume.entries().unwrap_or_default().iter().any(|(key, _)| key.key() == kind))
    };
    if items_at(workload, "spec.volumeClaimTemplates").iter().any(is_claim) {
        Ok(Storage::Claim)
    } else if has("emptyDir") {
        Ok(Storage::EmptyDir)
    } else if has("hostPath") && text_at(workload, "kind") == "DaemonSet" {
        Ok(Storage::HostPath)
    } else {
        Err(mount.error("data is modelled only on a claim template, an `emptyDir`, or a DaemonSet's `hostPath`"))
    }
}

/// Whether the container mounts the same volume.
pub(super) fn shares_volume(container: &Node, mount: &Node) -> bool {
    items_at(container, "volumeMounts").iter().any(|own| text_at(own, "name") == text_at(mount, "name"))
}

fn volume_of<'a>(pod: &'a Node, mount: &Node) -> Option<&'a Node> {
    items_at(pod, "volumes").iter().find(|volume| text_at(volume, "name") == text_at(mount, "name"))
}

pub(super) fn not_understood(place: &Node, program: &str) -> Error {
    place.error(format!("cannot interpret this use of {}, so its effect cannot be judged", mention(base_name(program))))
}
