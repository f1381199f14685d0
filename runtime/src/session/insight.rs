//! The diagnostics that a server and a client both offer.

/// Declares the methods that a server and a client both have, on `self.world`.
macro_rules! insight_access {
    () => {
        /// Starts to count bits by type, field and RPC, from zero; or stops.
        pub fn set_profiling(&mut self, is_on: bool) {
            self.world.diagnostics_mut().profile = is_on.then(Default::default);
            self.world.diagnostics_mut().revise();
        }

        /// What has been counted since [`Self::set_profiling`], up to the last update.
        pub fn profile(&self) -> Option<&$crate::insight::Profile> {
            self.world.diagnostics().profile.as_ref()
        }

        /// Takes the RPCs and moves that were dropped here, with the reasons. The last 256 are
        /// kept. A call that was never sent is in `drain_errors` instead.
        pub fn drain_dropped_calls(
            &mut self,
        ) -> impl Iterator<Item = $crate::insight::DroppedCall> + use<> {
            std::mem::take(&mut self.world.diagnostics_mut().dropped_calls).into_iter()
        }
    };
}

pub(crate) use insight_access;
