//! The game's callbacks around each fixed tick.

use crate::world::{Panic, catch};

type Hook<H> = Box<dyn FnMut(&mut H) + Send + Sync>;

pub(crate) struct TickHooks<H> {
    pub(crate) before: Vec<Hook<H>>,
    pub(crate) after: Vec<Hook<H>>,
}

impl<H> Default for TickHooks<H> {
    fn default() -> Self {
        Self { before: Vec::new(), after: Vec::new() }
    }
}

impl<H> TickHooks<H> {
    /// Runs the hooks that `list` finds in their host, and returns the first panic among them. A hook
    /// that they add first runs next time.
    pub(crate) fn run(host: &mut H, list: fn(&mut H) -> &mut Vec<Hook<H>>) -> Option<Panic> {
        let (mut hooks, mut first_panic) = (std::mem::take(list(host)), None);
        for hook in &mut hooks {
            let panic = catch(|| hook(host)).err();
            first_panic = first_panic.or(panic);
        }
        hooks.append(list(host));
        *list(host) = hooks;
        first_panic
    }
}

/// Declares what a server and a client offer around their loop, on `self.hooks` and `self.world`.
macro_rules! tick_hooks {
    () => {
        /// Calls `hook` at the start of each fixed tick, before timers and tick methods.
        pub fn before_tick(&mut self, hook: impl FnMut(&mut Self) + Send + Sync + 'static) {
            self.hooks.before.push(Box::new(hook));
        }

        /// Calls `hook` at the end of each fixed tick, before anything is sent. Unlike the step of
        /// [`Self::set_physics`], it does not run again in a rollback.
        pub fn after_tick(&mut self, hook: impl FnMut(&mut Self) + Send + Sync + 'static) {
            self.hooks.after.push(Box::new(hook));
        }

        /// Has `physics` stepped in each tick, in place of any earlier engine. It becomes a resource,
        /// so that the game can query it.
        pub fn set_physics(&mut self, physics: impl $crate::Physics) {
            $crate::world::physics::install(&mut self.world, physics);
        }

        /// What was spawned, changed and destroyed between the ends of the last two updates, in
        /// order. It is for an engine that mirrors the world.
        pub fn changes(&self) -> &[$crate::Change] {
            self.world.changes()
        }

        /// Takes the game's mistakes that had no caller to be returned to. The last 256 are kept,
        /// and each is also logged with `tracing`.
        pub fn drain_errors(&mut self) -> impl Iterator<Item = $crate::Error> + use<> {
            self.world.take_errors().into_iter()
        }

        /// Runs `update`, unless one is running or the world is broken, and raises any panic.
        pub(crate) fn guard_update(&mut self, update: impl FnOnce(&mut Self)) {
            if self.world.is_updating() {
                return self.world.report($crate::Error::NestedUpdate);
            }
            let _joins = self.closing_threads.defer_joins();
            if self.world.panics().is_broken() {
                self.world.report($crate::Error::Broken);
                return self.break_off();
            }
            self.world.set_updating(true);
            let outcome = $crate::world::catch(|| update(self));
            self.world.set_updating(false);
            if let Err(panic) = outcome {
                self.world.panics_mut().note_broken();
                self.break_off();
                std::panic::resume_unwind(panic);
            }
            self.world.panics_mut().raise();
        }

        fn run_tick(&mut self) {
            self.world.expire_replies();
            if self.world.time().is_standing() {
                return;
            }
            let before = $crate::session::TickHooks::run(self, |host| &mut host.hooks.before);
            $crate::world::moves::run_due_moves(&mut self.world);
            self.world.run_tick();
            $crate::world::physics::step(&mut self.world);
            let after = $crate::session::TickHooks::run(self, |host| &mut host.hooks.after);
            if let Some(panic) = before.or(after) {
                self.world.panics_mut().hold(panic);
            }
            self.world.batch(|_| ());
        }
    };
}

pub(crate) use tick_hooks;
