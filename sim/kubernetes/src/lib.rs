//! Kubernetes as a platform: it owns the lives of a system's hosts, and knows no product.
//!
//! [`api`] has the objects, and [`cluster`] the controllers and kubelets. [`platform`] runs them in a scenario, for a
//! system that implements [`Tenant`]. One that a chart deploys also implements [`Hosted`], and names [`Kubernetes::KIND`]
//! as its `PLATFORM`. One that has an operator writes its own objects, through [`platform::Run`].

#[allow(missing_docs, reason = "its items have the names of the Kubernetes API")]
pub mod api;
mod chart;
#[allow(missing_docs, reason = "its items have the names of the Kubernetes API and of `kubectl`")]
pub mod cluster;
mod hosted;
pub mod manifests;
pub mod platform;
mod tenant;

pub use self::chart::Kubernetes;
pub use self::hosted::{Hosted, Reading, Role};
pub use self::tenant::{Launch, PodVerb, Tenant, Watched, wipe_only_disk};
