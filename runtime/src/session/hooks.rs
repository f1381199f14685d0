//! The game's callbacks around each fixed tick.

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
    /// Runs the hooks that `list` finds in their host. One that they add first runs next time.
    pub(crate) fn run(host: &mut H, list: fn(&mut H) -> &mut Vec<Hook<H>>) {
        let mut hooks = std::mem::take(list(host));
        hooks.iter_mut().for_each(|hook| hook(host));
        hooks.append(list(host));
        *list(host) = hooks;
    }
}

/// Declares what a server and a client offer around their loop, on `self.hooks` and `self.world`.
macro_rules! tick_hooks {
    () => {
        /// Calls `hook` at the start of each fixed tick, before timers and tick methods.
        pub fn before_tick(&mut self, hook: impl FnMut(&mut Self) + Send + Sync + 'static) {
            self.hooks.before.push(Box::new(hook));
        }

        /// Calls `hook` at the end of each fixed tick, before anything is sent. Step physics here.
        pub fn after_tick(&mut self, hook: impl FnMut(&mut Self) + Send + Sync + 'static) {
            self.hooks.after.push(Box::new(hook));
        }

        /// What was spawned, changed and destroyed between the ends of the last two updates, in
        /// order. It is for an engine that mirrors the world.
        pub fn changes(&self) -> &[$crate::Change] {
            &self.world.feed.published
        }

        /// Takes the game's mistakes that had no caller to be returned to. The last 256 are kept,
        /// and each is also logged with `tracing`.
        pub fn drain_errors(&mut self) -> impl Iterator<Item = $crate::Error> + use<> {
            std::mem::take(&mut self.world.errors).into_iter()
        }

        fn run_tick(&mut self) {
            $crate::session::TickHooks::run(self, |host| &mut host.hooks.before);
            self.world.run_tick();
            $crate::session::TickHooks::run(self, |host| &mut host.hooks.after);
            self.world.batch(|_| ());
        }
    };
}

pub(crate) use tick_hooks;
