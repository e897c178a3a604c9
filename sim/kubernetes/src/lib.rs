//! Kubernetes as a platform: it owns the lives of a system's hosts, and knows no product.
//!
//! [`api`] has the objects, and [`cluster`] the controllers and kubelets. [`manifests`] reads users' own files. A system
//! implements [`Hosted`], and names [`Kubernetes::KIND`] as its `PLATFORM`.

#[allow(missing_docs, reason = "its items have the names of the Kubernetes API")]
pub mod api;
#[allow(missing_docs, reason = "its items have the names of the Kubernetes API and of `kubectl`")]
pub mod cluster;
mod hosted;
pub mod manifests;
mod platform;

pub use self::hosted::{Hosted, Launch, Reading, Role};
pub use self::platform::Kubernetes;
