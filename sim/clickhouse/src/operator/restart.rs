//! When and how the operator restarts a server.

use std::sync::Arc;

use churnsim_kubernetes::cluster::PodStatus;

use super::claims::Data;
use super::io::Group::Core;
use super::pass::{Host, Pass, Phase, Place};
use super::release::{RestartNewHosts, Switch};
use super::stateful_set::Found;
use crate::branch::Branch;
use crate::config::Settings;
use crate::sql::Command;

impl Pass {
    pub fn has_new_image(&self, host: &Host) -> bool {
        host.ancestor.as_ref().is_some_and(|before| before.pod.image != host.spec.pod.image)
    }

    pub async fn must_restart(&self, host: &Host) -> bool {
        let (Some(ancestor), Some(before)) = (&self.ancestor, &host.ancestor) else { return false };
        let leaves_it_to_the_image = |switch| self.has_new_image(host) && self.policy.has(switch);
        let version = before.pod.template.program.version;
        let differs = |old: &Settings, new: &Settings| {
            let mut changed = old
                .values
                .keys()
                .chain(new.values.keys())
                .filter(|path| old.values.get(*path) != new.values.get(*path));
            old.keeper != new.keeper || changed.any(|path| self.policy.config.needs_restart(path, version))
        };
        match () {
            () if self.spec.is_stopped || ancestor.spec.is_stopped => false,
            () if self.spec.is_rolling_update => !leaves_it_to_the_image(Switch::ImageBeforeRollingUpdate),
            () if leaves_it_to_the_image(Switch::SkipRestartOnImageChange) => false,
            () if differs(&ancestor.spec.common, &self.spec.common) || differs(&before.config, &host.spec.config) => {
                true
            }
            () => {
                host.spec.pod.template.program.version.is_none()
                    && self.pod(host).await.is_some_and(|pod| pod.is_crashed)
            }
        }
    }

    async fn pod(&self, host: &Host) -> Option<PodStatus> {
        let handle = Arc::clone(&host.spec.handle);
        self.io.request(Core, 1, move |api| api.pod(&handle)).await
    }

    /// In its pod if that works, and else by scaling the StatefulSet to zero.
    pub async fn force_restart(&self, place: Place<'_>) {
        let host = place.host;
        let has_other_containers =
            host.ancestor.as_ref().is_some_and(|it| it.pod.environment != host.spec.pod.environment);
        if self.policy.has(Switch::SkipRestartOnPodChange)
            && (has_other_containers || self.find_set(host, 1).await == Found::Missing)
        {
            return;
        }
        self.enter(Some(host.id), Phase::Restart);
        if !self.restart_software(host).await {
            self.scale_down(place).await;
        }
    }

    async fn restart_software(&self, host: &Host) -> bool {
        self.io.reach(Branch::RestartsSoftware);
        let is_back = self.shut_down_and_wait(host).await.is_some();
        if !is_back {
            self.io.reach(Branch::FailsToRestart);
            self.io.warn(host.id, || "Host software restart abort".to_owned());
        }
        is_back
    }

    /// The pod, its address and its label stay. `None` if it has not come back.
    async fn shut_down_and_wait(&self, host: &Host) -> Option<()> {
        let before = self.pod(host).await?.restarts;
        if !self.is_cancelled() {
            self.io.sql(host.id, "SYSTEM SHUTDOWN", |server| server.submit(&Command::Shutdown, None)).await.ok()?;
        }
        let stages: [&dyn Fn(Option<PodStatus>) -> bool; 4] = [
            &|pod| pod.is_none_or(|pod| pod.restarts != before),
            &|pod| pod.is_some_and(|pod| pod.has_started),
            &|pod| pod.is_some_and(|pod| pod.has_address),
            &|pod| pod.is_some_and(|pod| pod.is_ready),
        ];
        for is_reached in stages {
            self.poll(async || is_reached(self.pod(host).await)).await.then_some(())?;
        }
        if !self.is_cancelled() {
            _ = self.io.sql(host.id, "read version", |_| Ok(())).await;
        }
        self.pod(host).await.filter(|pod| !pod.is_crashed)?;
        self.pod(host).await.filter(|pod| pod.is_ready).map(drop)
    }

    /// For a host that this pass has created, once the whole cluster is published. A failure is only logged.
    pub async fn restart_new_host(&self, place: Place<'_>) {
        let host = place.host;
        let is_due = match self.policy.behaviour.restart_new_hosts {
            _ if self.is_cancelled() => false,
            RestartNewHosts::Never => false,
            RestartNewHosts::OnError if self.is_in_new_cluster(host) => false,
            RestartNewHosts::OnError => {
                let errors = self
                    .io
                    .sql(host.id, "count CLUSTER_DOESNT_EXIST", |it| Ok(it.view().memory.missing_cluster_errors));
                errors.await.is_ok_and(|count| count > 0)
            }
            RestartNewHosts::Always => true,
        };
        if is_due {
            self.io.reach(Branch::RestartsNewHost);
            self.enter(Some(host.id), Phase::Restart);
            self.wait_for_propagation().await;
            if self.restart_software(host).await {
                self.migrate(place, Data::Intact).await;
            }
            self.leave(Some(host.id));
        }
    }
}
