//! How a platform's supervisor gets to act on a world.

use std::any::Any;

use super::World;
use crate::{Driver, Supervisor, System};

impl<S: System> World<S> {
    /// Whether a platform starts the processes.
    pub fn has_platform(&self) -> bool {
        self.platform.is_some()
    }

    /// The platform's supervisor, which must be of that type.
    pub fn supervisor<T: Supervisor<S>>(&self) -> &T {
        let supervisor: &dyn Any = self.supervisor.as_deref().expect("the run has a platform");
        supervisor.downcast_ref().expect("a platform knows its supervisor")
    }

    /// Lets the supervisor act on the world.
    pub fn with_supervisor<T: Supervisor<S>, R>(&mut self, act: impl FnOnce(&mut T, &mut Self) -> R) -> R {
        self.lend_supervisor(|supervisor, world| {
            act((supervisor as &mut dyn Any).downcast_mut().expect("a platform knows its supervisor"), world)
        })
    }

    fn lend_supervisor<R>(&mut self, act: impl FnOnce(&mut dyn Supervisor<S>, &mut Self) -> R) -> R {
        let mut supervisor = self.supervisor.take().expect("the run has a platform");
        let result = act(&mut *supervisor, self);
        self.supervisor_due = supervisor.next_due();
        self.supervisor = Some(supervisor);
        result
    }

    /// Runs the supervisor, and returns whether it has changed anything.
    pub(super) fn supervise(&mut self) -> bool {
        let revision = self.revision();
        let news = std::mem::take(&mut self.news);
        self.lend_supervisor(|supervisor, world| supervisor.run(world, news));
        self.absorb();
        self.revision() != revision
    }
}
